/* Send and receive buffers that overlap. MPI forbids that, but Open MPI lets these calls pass,
 * and gets most of them right. */
#include <stdlib.h>
#include <unistd.h>

#include "support/scenario.h"
#include "support/support.h"

#define WORLD MPI_COMM_WORLD

enum { BLOCK = 1 << 20, WIDE = 100 };

static void reductions(void)
{
    const int rank = rank_in(WORLD);
    const int size = size_of(WORLD);
    int apart = 0;
    int value = 1 << rank;
    MPI_Allreduce(&value, &apart, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Allreduce(&value, &value, 1, MPI_INT, MPI_SUM, WORLD);
    expect(value == (1 << size) - 1, "MPI_Allreduce gave %#x", value);
    value = 1 << rank;
    MPI_Scan(&value, &value, 1, MPI_INT, MPI_SUM, WORLD);
    expect(value == (2 << rank) - 1, "MPI_Scan gave %#x", value);
    value = 1 << rank;
    MPI_Exscan(&value, &value, 1, MPI_INT, MPI_SUM, WORLD);
    expect(rank == 0 || value == (1 << rank) - 1, "MPI_Exscan gave %#x", value);

    int *values = allocate(size, sizeof *values);
    for (int i = 0; i < size; i++) {
        values[i] = (i + 1) << rank;
    }
    MPI_Reduce_scatter_block(values, values, 1, MPI_INT, MPI_SUM, WORLD);
    expect(values[0] == (rank + 1) * apart, "MPI_Reduce_scatter_block gave %#x", values[0]);
    free(values);
}

static void add_wide(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count * WIDE; i++) {
        ((int *) right)[i] += ((const int *) left)[i];
    }
}

/* The result takes the place of the rank's own block, as in NCCL. */
static void into_own_block(void)
{
    const int rank = rank_in(WORLD);
    const int size = size_of(WORLD);
    MPI_Datatype wide;
    MPI_Op op;
    MPI_Type_contiguous(WIDE, MPI_INT, &wide);
    MPI_Type_commit(&wide);
    MPI_Op_create(add_wide, 1, &op);
    int(*values)[WIDE] = allocate(size, sizeof *values);
    for (int i = 0; i < size; i++) {
        values[i][0] = 1 << rank;
    }
    MPI_Reduce_scatter_block(values, values[rank], 1, wide, op, WORLD);
    expect(values[rank][0] == (1 << size) - 1, "the sum is %#x", values[rank][0]);
    free(values);
    MPI_Op_free(&op);
    MPI_Type_free(&wide);
}

static void fill(int *block, int value)
{
    for (int i = 0; i < BLOCK; i++) {
        block[i] = value;
    }
}

static void verify(const int *block, int value, const char *call)
{
    for (int i = 0; i < BLOCK; i++) {
        expect(block[i] == value, "%s gave %d for %d", call, block[i], value);
    }
}

/* Each rank is late in turn. The first round has no alias, and leaves its calls in the caches. */
static void blocks(void)
{
    const int rank = rank_in(WORLD);
    const int size = size_of(WORLD);
    const int root = size - 1;
    int(*all)[BLOCK] = allocate(size + 1, sizeof *all);
    for (int late = -1; late < size; late++) {
        int *own = all[late < 0 ? size : 0];
        const unsigned delay = rank == late ? 30000 : 0;
        fill(own, rank);
        usleep(delay);
        MPI_Allgather(own, BLOCK, MPI_INT, all, BLOCK, MPI_INT, WORLD);
        for (int i = 0; i < size; i++) {
            verify(all[i], i, "MPI_Allgather");
        }
        usleep(delay);
        MPI_Scatter(all, BLOCK, MPI_INT, own, BLOCK, MPI_INT, root, WORLD);
        verify(own, rank, "MPI_Scatter");
        usleep(delay);
        MPI_Gather(own, BLOCK, MPI_INT, all, BLOCK, MPI_INT, root, WORLD);
        for (int i = 0; rank == root && i < size; i++) {
            verify(all[i], i, "MPI_Gather");
        }
    }
    free(all);
}

static void exchange(void)
{
    const int rank = rank_in(WORLD);
    const int size = size_of(WORLD);
    int *values = allocate(size, sizeof *values);
    for (int late = 0; late < size; late++) {
        for (int i = 0; i < size; i++) {
            values[i] = rank * size + i;
        }
        usleep(rank == late ? 30000 : 0);
        MPI_Alltoall(values, 1, MPI_INT, values, 1, MPI_INT, WORLD);
        for (int i = 0; i < size; i++) {
            expect(values[i] == i * size + rank, "block %d holds %d", i, values[i]);
        }
    }
    free(values);
}

int main(int argc, char **argv)
{
    (void) argc;
    static const scenario_t scenarios[] = {
        {"reductions", reductions},
        {"into_own_block", into_own_block},
        {"blocks", blocks},
        {"exchange", exchange},
    };
    return run_scenarios(scenarios, LENGTH(scenarios), argv);
}
