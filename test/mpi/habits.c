/* What MPI does not promise, but programs mostly see on stock Open MPI and come to expect. */
#include <stdlib.h>
#include <unistd.h>

#include "support/scenario.h"
#include "support/support.h"

#define WORLD MPI_COMM_WORLD

/* Returns whether there was a message. */
static bool take_message(bool matches)
{
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    if (matches) {
        MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    }
    if (found && matches) {
        MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    } else if (found) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    return found;
}

/* Two ranks. Rank 1 is late, so that it need not poll in the barrier. */
static void probe_after_barrier(void)
{
    for (int round = 0; round < 20; round++) {
        const int count = 1 + 3 * round;
        for (int i = 0; rank_in(WORLD) == 0 && i < count; i++) {
            MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
        }
        usleep(rank_in(WORLD) == 1 ? 2000 : 0);
        MPI_Barrier(WORLD);
        int taken = 0;
        while (rank_in(WORLD) == 1 && take_message(round % 2 == 1)) {
            taken++;
        }
        expect(rank_in(WORLD) == 0 || taken == count, "found %d messages of %d", taken, count);
        MPI_Barrier(WORLD);
    }
}

static int length;

static void add_whole(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    expect(*count == length, "the op got %d elements of %d", *count, length);
    for (int i = 0; i < length; i++) {
        ((int *) right)[i] += ((const int *) left)[i];
    }
}

static void whole_vectors(void)
{
    enum { MOST = 16 << 10, MOST_IF_COMMUTING = 2 << 10 };
    static int ones[MOST];
    static int sums[MOST];
    const int rank = rank_in(WORLD);
    const int size = size_of(WORLD);
    for (int commutes = 0; commutes < 2; commutes++) {
        MPI_Op op;
        MPI_Op_create(add_whole, commutes, &op);
        for (length = 4; length <= MOST; length *= 8) {
            const int last = length - 1;
            ones[last] = 1;
            MPI_Scan(ones, sums, length, MPI_INT, op, WORLD);
            expect(sums[last] == rank + 1, "MPI_Scan gave %d", sums[last]);
            MPI_Reduce(ones, sums, length, MPI_INT, op, 0, WORLD);
            expect(rank != 0 || sums[last] == size, "MPI_Reduce gave %d", sums[last]);
            if (!commutes || length <= MOST_IF_COMMUTING) {
                MPI_Allreduce(ones, sums, length, MPI_INT, op, WORLD);
                expect(sums[last] == size, "MPI_Allreduce gave %d", sums[last]);
            }
        }
        MPI_Op_free(&op);
    }
}

static void count_elements(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) left, (void) right, (void) type;
    expect(*count == length, "the op got %d padded elements of %d", *count, length);
}

static void whole_padded_vectors(void)
{
    enum { COUNT = 1000, STRIDE = 256 };
    static char input[COUNT * STRIDE];
    static char result[COUNT * STRIDE];
    MPI_Datatype padded;
    MPI_Op op;
    MPI_Type_create_resized(MPI_DOUBLE, 0, STRIDE, &padded);
    MPI_Type_commit(&padded);
    MPI_Op_create(count_elements, false, &op);
    length = COUNT;
    MPI_Reduce(input, result, COUNT, padded, op, 0, WORLD);
    MPI_Op_free(&op);
    MPI_Type_free(&padded);
}

int main(int argc, char **argv)
{
    (void) argc;
    static const scenario_t scenarios[] = {
        {"probe_after_barrier", probe_after_barrier},
        {"whole_vectors", whole_vectors},
        {"whole_padded_vectors", whole_padded_vectors},
    };
    return run_scenarios(scenarios, LENGTH(scenarios), argv);
}
