/* newer_calls SCENARIO...: what only some builds of Open MPI have. `list` names this one's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/scenario.h"
#include "support/support.h"

#include <mpi-ext.h>

#define WORLD MPI_COMM_WORLD

#ifdef MPIX_C_FLOAT16
/* The bits of a whole number from 1 to 2048. */
static uint16_t half_of(int number)
{
    const int exponent = 31 - __builtin_clz((unsigned) number);
    return (uint16_t) (((exponent + 14) << 10) + (number << 10 >> exponent));
}

static void halves(void)
{
    enum { COUNT = 30011 };
    static uint16_t input[COUNT];
    static uint16_t sums[COUNT];
    const int size = size_of(WORLD);
    for (int i = 0; i < COUNT; i++) {
        input[i] = half_of(1 + i % 199 + rank_in(WORLD));
    }
    MPI_Allreduce(input, sums, COUNT, MPIX_C_FLOAT16, MPI_SUM, WORLD);
    for (int i = 0; i < COUNT; i++) {
        expect(sums[i] == half_of((1 + i % 199) * size + size * (size - 1) / 2), "sum %d is %#x", i,
               sums[i]);
    }
}
#endif

#if OMPI_MAJOR_VERSION >= 6
enum { MAX_RANKS = 8 };

static void add(void *input, void *result, MPI_Count *count, MPI_Datatype *type)
{
    (void) type;
    for (MPI_Count i = 0; i < *count; i++) {
        ((int *) result)[i] += ((int *) input)[i];
    }
}

/* Arrays of MPI_Count and MPI_Aint, and an op that takes a big count. */
static void wide_arrays(void)
{
    const int size = size_of(WORLD);
    const int rank = rank_in(WORLD);
    MPI_Count counts[MAX_RANKS];
    MPI_Aint reversed[MAX_RANKS];
    MPI_Aint bytes[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    int input[MAX_RANKS];
    for (int i = 0; i < size; i++) {
        counts[i] = 1;
        reversed[i] = size - 1 - i;
        bytes[i] = i * (MPI_Aint) sizeof(int);
        types[i] = MPI_INT;
        input[i] = rank * 10 + i;
    }
    int gathered[MAX_RANKS];
    int swapped[MAX_RANKS];
    int sum = 0;
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create_c(add, true, &op);
    MPI_Allgatherv_c(input, 1, MPI_INT, gathered, counts, reversed, MPI_INT, WORLD);
    MPI_Alltoallw_c(input, counts, bytes, types, swapped, counts, bytes, types, WORLD);
    MPI_Reduce_scatter_c(input, &sum, counts, MPI_INT, op, WORLD);
    MPI_Op_free(&op);
    for (int i = 0; i < size; i++) {
        expect(gathered[size - 1 - i] == i * 10 && swapped[i] == i * 10 + rank, "block %d is wrong",
               i);
    }
    expect(sum == 5 * size * (size - 1) + size * rank, "the sum is %d", sum);
}

/* It has the arguments of the calls with which Open MPI agrees on a context id. */
static void both_iallreduces_match(void)
{
    const int rank = rank_in(WORLD);
    int largest = -1;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Iallreduce_c(&rank, &largest, 1, MPI_INT, MPI_MAX, WORLD, &request);
    } else {
        MPI_Iallreduce(&rank, &largest, 1, MPI_INT, MPI_MAX, WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(largest == size_of(WORLD) - 1, "the largest rank is %d", largest);
}

static void big_counts(void)
{
    wide_arrays();
    both_iallreduces_match();
}

/* On two ranks. The second block of the allgatherv starts past INT_MAX. */
static void past_int_max(void)
{
    enum { STEP = 4099 };
    const MPI_Count count = ((MPI_Count) 1 << 31) + STEP;
    uint8_t *data = allocate((size_t) count + 1, 1);
    for (MPI_Count i = count - 1; i >= 0; i -= STEP) {
        data[i] = (uint8_t) (i % 101 + rank_in(WORLD));
    }
    MPI_Allreduce_c(MPI_IN_PLACE, data, count, MPI_UINT8_T, MPI_SUM, WORLD);
    for (MPI_Count i = count - 1; i >= 0; i -= STEP) {
        expect(data[i] == i % 101 * 2 + 1, "sum %lld is %d", i, data[i]);
    }
    data[count - 1] = data[count] = (uint8_t) (7 + rank_in(WORLD));
    MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_BYTE, data, (MPI_Count[]){count, 1},
                     (MPI_Aint[]){0, count}, MPI_BYTE, WORLD);
    expect(data[count - 1] == 7 && data[count] == 8, "the blocks' ends are wrong");
    free(data);
}
#endif

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
#ifdef MPIX_C_FLOAT16
        {"halves", halves},
#endif
#if OMPI_MAJOR_VERSION >= 6
        {"big_counts", big_counts},
        {"past_int_max", past_int_max},
#endif
        {NULL, NULL}
    };
    if (argc != 2 || strcmp(argv[1], "list") != 0) {
        return run_scenarios(scenarios, LENGTH(scenarios) - 1, argv);
    }
    for (const scenario_t *scenario = scenarios; scenario->name != NULL; scenario++) {
        puts(scenario->name);
    }
    return EXIT_SUCCESS;
}
