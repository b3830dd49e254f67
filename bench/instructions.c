/* Repeats one small call on one host, for callgrind to count what rank 0 executes in it.
 *
 *   instructions barrier|bcast|allreduce|iallreduce|start CALLS
 *
 * Rank 0 pauses before each call, so that its peer is there first and no spinning is counted. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#if MPI_VERSION < 4
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

enum kind { BARRIER, BCAST, ALLREDUCE, IALLREDUCE, START, KINDS };

static double input;
static double result;

static void call(enum kind kind, MPI_Request *persistent)
{
    MPI_Request request = MPI_REQUEST_NULL;
    switch (kind) {
    case BARRIER:
        MPI_Barrier(MPI_COMM_WORLD);
        break;
    case BCAST:
        MPI_Bcast(&result, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        break;
    case ALLREDUCE:
        MPI_Allreduce(&input, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        break;
    case IALLREDUCE:
        MPI_Iallreduce(&input, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    default:
        MPI_Start(persistent);
        MPI_Wait(persistent, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    }
}

int main(int argc, char **argv)
{
    static const char *const names[KINDS] = {"barrier", "bcast", "allreduce", "iallreduce",
                                             "start"};
    enum kind kind = BARRIER;
    while (argc == 3 && kind < KINDS && strcmp(argv[1], names[kind]) != 0) {
        kind++;
    }
    if (argc != 3 || kind == KINDS) {
        fprintf(stderr, "usage: instructions barrier|bcast|allreduce|iallreduce|start CALLS\n");
        return 2;
    }

    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Request persistent = MPI_REQUEST_NULL;
    MPI_Allreduce_init(&input, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &persistent);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int warm = 0; warm < 3; warm++) {
        call(kind, &persistent);
    }
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        if (rank == 0) {
            usleep(2000);
        }
        CALLGRIND_TOGGLE_COLLECT;
        call(kind, &persistent);
        CALLGRIND_TOGGLE_COLLECT;
    }
    MPI_Request_free(&persistent);
    return MPI_Finalize();
}
