/* Jobs for link_faults.test and roce.test, which break their links while they run.
 *
 *   link_faults rounds FILE [COUNT]     every collective, in rounds, until FILE exists
 *   link_faults brief FILE              shorter rounds, of three collectives and a message
 *   link_faults compute FILE SECONDS    rank 1 stays outside MPI while 0 and 2 need it as a relay
 *   link_faults finalize FILE           every collective, and MPI_Finalize once FILE exists
 *   link_faults partition               allreduces until one fails; later calls must fail too */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/call.h"
#include "support/comm.h"

enum { LARGE_COUNT = 20000, BRIEF_COUNT = 100000 };

static void say(const char *text)
{
    puts(text);
    fflush(stdout);
}

/* Ends a round, and returns whether it was the last. */
static bool end_round(const char *stop_file)
{
    int stop = 0;
    if (rank_in(MPI_COMM_WORLD) == 0) {
        say("round");
        stop = access(stop_file, F_OK) == 0;
    }
    MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return stop;
}

static void run_rounds(const char *stop_file, int count)
{
    printf("rank %d is process %d\n", rank_in(MPI_COMM_WORLD), (int) getpid());
    fflush(stdout);
    for (int round = 0, stop = 0; !stop; round++) {
        const comm_kind_t kind = round % 2 == 0 ? COMM_DUPLICATE : COMM_PARTS;
        MPI_Comm comm = comm_derive(MPI_COMM_WORLD, kind, (uint64_t) round);
        run_every_collective(comm, round % 3 == 0 ? 3 : count);
        MPI_Comm_free(&comm);
        stop = end_round(stop_file);
    }
}

static void expect_series(const int *got, int count, int first, int step, const char *call)
{
    for (int i = 0; i < count; i++) {
        if (got[i] != first + i * step) {
            fail("item %d of %s is %d, not %d", i, call, got[i], first + i * step);
        }
    }
}

/* Item i of rank r is round + r + i. The message goes to the rank that is opposite on a ring. */
static void run_brief_round(int round, int *mine, int *got)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    const int size = size_of(MPI_COMM_WORLD);
    const int opposite = (rank + size / 2) % size;
    const int block = BRIEF_COUNT / size;
    for (int i = 0; i < BRIEF_COUNT; i++) {
        mine[i] = round + rank + i;
    }
    MPI_Allreduce(mine, got, BRIEF_COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect_series(got, BRIEF_COUNT, round * size + size * (size - 1) / 2, size, "allreduce");
    MPI_Alltoall(mine, block, MPI_INT, got, block, MPI_INT, MPI_COMM_WORLD);
    for (int from = 0; from < size; from++) {
        expect_series(got + (size_t) from * block, block, round + from + rank * block, 1,
                      "alltoall");
    }
    MPI_Sendrecv(mine, BRIEF_COUNT, MPI_INT, opposite, 0, got, BRIEF_COUNT, MPI_INT, opposite, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_series(got, BRIEF_COUNT, round + opposite, 1, "sendrecv");
    MPI_Bcast(mine, BRIEF_COUNT, MPI_INT, round % size, MPI_COMM_WORLD);
    expect_series(mine, BRIEF_COUNT, round + round % size, 1, "bcast");
}

static void run_brief_rounds(const char *stop_file)
{
    int *mine = allocate(BRIEF_COUNT, sizeof *mine);
    int *got = allocate(BRIEF_COUNT, sizeof *got);
    for (int round = 0, stop = 0; !stop; round++) {
        run_brief_round(round, mine, got);
        stop = end_round(stop_file);
    }
    free(mine);
    free(got);
}

static void finalize_late(const char *go_file)
{
    run_every_collective(MPI_COMM_WORLD, 3);
    MPI_Barrier(MPI_COMM_WORLD);
    say("round");
    while (access(go_file, F_OK) != 0) {
        usleep(1000);
    }
}

static void compute(const char *done_file, unsigned seconds)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2 == 0 ? 0 : MPI_UNDEFINED, 0, &pair);
    if (rank == 1) {
        sleep(seconds);
        while (access(done_file, F_OK) != 0) {
            usleep(1000);
        }
    } else if (pair != MPI_COMM_NULL) {
        run_every_collective(pair, LARGE_COUNT);
        MPI_Comm_free(&pair);
        FILE *done = fopen(done_file, "w");
        expect(done != NULL && fclose(done) == 0, "cannot create %s", done_file);
    }
    run_every_collective(MPI_COMM_WORLD, 3);
}

static void partition(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int *data = allocate(LARGE_COUNT, sizeof *data);
    for (int calls = 0; MPI_Allreduce(MPI_IN_PLACE, data, LARGE_COUNT, MPI_INT, MPI_SUM,
                                      MPI_COMM_WORLD) == MPI_SUCCESS;
         calls++) {
        if (calls == 0) {
            say("round");
        }
    }
    free(data);
    expect(MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS, "a call after the failure succeeded");
    say("got the error");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc >= 3 && strcmp(argv[1], "rounds") == 0) {
        run_rounds(argv[2], argc > 3 ? (int) parse_number(argv[3]) : LARGE_COUNT);
    } else if (argc == 3 && strcmp(argv[1], "brief") == 0) {
        run_brief_rounds(argv[2]);
    } else if (argc == 3 && strcmp(argv[1], "finalize") == 0) {
        finalize_late(argv[2]);
    } else if (argc == 4 && strcmp(argv[1], "compute") == 0) {
        compute(argv[2], (unsigned) parse_number(argv[3]));
    } else {
        expect(argc == 2 && strcmp(argv[1], "partition") == 0, "unknown arguments");
        partition();
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
