/* Times collectives of floats on any MPI library, with fresh input, and checks every result.
 *
 *   lap NAME[,NAME...] BYTES[,BYTES...]
 *
 * Prints "NAME BYTES MICROSECONDS": the median time of a call on the slowest rank. BYTES is the
 * whole vector. "communicator" duplicates MPI_COMM_WORLD, does one allreduce and frees it.
 * "overlap" is an iallreduce with a sleep before its wait; the sleep is not counted. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum kind {
    BARRIER,
    COMMUNICATOR,
    BCAST,
    REDUCE,
    ALLREDUCE,
    IALLREDUCE,
    ALLGATHER,
    REDUCE_SCATTER,
    ALLTOALL,
    OVERLAP,
    KINDS
};

static const char *const names[KINDS] = {"barrier",   "communicator", "bcast",     "reduce",
                                         "allreduce", "iallreduce",   "allgather", "reduce_scatter",
                                         "alltoall",  "overlap"};

/* Small calls are too short to time singly. */
enum { MIN_LAPS = 3, MAX_LAPS = 1000, SMALL_BYTES = 4096, SMALL_CALLS = 200 };
enum { SLEEP_US = 500000 };
static const double SECONDS_PER_CELL = 0.03;

static int rank;
static int size;
static float *input;
static float *result;
static double slept;

static float element(int owner, int index, int lap)
{
    return (float) ((owner * 31 + index % 509 + lap) % 997);
}

static void call(enum kind kind, int count)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Request request = MPI_REQUEST_NULL;
    const int block = count / size;
    switch (kind) {
    case COMMUNICATOR:
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Allreduce(input, result, count, MPI_FLOAT, MPI_SUM, comm);
        MPI_Comm_free(&comm);
        break;
    case BCAST:
        MPI_Bcast(rank == 0 ? input : result, count, MPI_FLOAT, 0, comm);
        break;
    case REDUCE:
        MPI_Reduce(input, result, count, MPI_FLOAT, MPI_SUM, 0, comm);
        break;
    case ALLREDUCE:
        MPI_Allreduce(input, result, count, MPI_FLOAT, MPI_SUM, comm);
        break;
    case IALLREDUCE:
        MPI_Iallreduce(input, result, count, MPI_FLOAT, MPI_SUM, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case OVERLAP:
        MPI_Iallreduce(input, result, count, MPI_FLOAT, MPI_SUM, comm, &request);
        slept -= MPI_Wtime();
        usleep(SLEEP_US);
        slept += MPI_Wtime();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case ALLGATHER:
        MPI_Allgather(input, block, MPI_FLOAT, result, block, MPI_FLOAT, comm);
        break;
    case REDUCE_SCATTER:
        MPI_Reduce_scatter_block(input, result, block, MPI_FLOAT, MPI_SUM, comm);
        break;
    case ALLTOALL:
        MPI_Alltoall(input, block, MPI_FLOAT, result, block, MPI_FLOAT, comm);
        break;
    default:
        MPI_Barrier(comm);
    }
}

static int result_count(enum kind kind, int count)
{
    if (kind == BARRIER || (kind == BCAST && rank == 0) || (kind == REDUCE && rank != 0)) {
        return 0;
    }
    if (kind == REDUCE_SCATTER) {
        return count / size;
    }
    return kind == ALLGATHER || kind == ALLTOALL ? count / size * size : count;
}

static float expected(enum kind kind, int count, int index, int lap)
{
    const int block = count / size;
    if (kind == BCAST) {
        return element(0, index, lap);
    }
    if (kind == ALLGATHER || kind == ALLTOALL) {
        return element(index / block, (kind == ALLTOALL ? rank * block : 0) + index % block, lap);
    }
    float sum = 0;
    for (int owner = 0; owner < size; owner++) {
        sum += element(owner, (kind == REDUCE_SCATTER ? rank * block : 0) + index, lap);
    }
    return sum;
}

static double run_lap(enum kind kind, int count, int lap)
{
    for (int i = 0; i < count; i++) {
        input[i] = element(rank, i, lap);
    }
    const int calls = (size_t) count * sizeof(float) < SMALL_BYTES ? SMALL_CALLS : 1;
    MPI_Barrier(MPI_COMM_WORLD);
    slept = 0;
    const double start = MPI_Wtime();
    for (int i = 0; i < calls; i++) {
        call(kind, count);
    }
    double seconds = (MPI_Wtime() - start - slept) / calls;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

    for (int i = 0, end = result_count(kind, count); i < end; i++) {
        if (result[i] != expected(kind, count, i, lap)) {
            fprintf(stderr, "lap: %s gave rank %d a wrong element %d\n", names[kind], rank, i);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    return seconds;
}

static int by_time(const void *a, const void *b)
{
    return (*(const double *) a > *(const double *) b) -
           (*(const double *) a < *(const double *) b);
}

static void measure(enum kind kind, long bytes)
{
    const int count = (int) (bytes / (long) sizeof(float));
    input = calloc((size_t) count + 1, sizeof(float));
    result = calloc((size_t) count + 1, sizeof(float));
    if (input == NULL || result == NULL) {
        perror("lap");
        exit(EXIT_FAILURE);
    }
    static double times[MAX_LAPS];
    int laps = 0;
    run_lap(kind, count, MAX_LAPS);
    const double start = MPI_Wtime();
    for (int more = 1; more != 0;) {
        times[laps] = run_lap(kind, count, laps);
        laps++;
        more = laps < MIN_LAPS || (laps < MAX_LAPS && MPI_Wtime() - start < SECONDS_PER_CELL);
        MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    qsort(times, (size_t) laps, sizeof *times, by_time);
    if (rank == 0) {
        printf("%s %ld %.3f\n", names[kind], bytes, times[laps / 2] * 1e6);
    }
    free(input);
    free(result);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: lap NAME[,NAME...] BYTES[,BYTES...]\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (char *name = strtok(argv[1], ","); name != NULL; name = strtok(NULL, ",")) {
        enum kind kind = BARRIER;
        while (kind < KINDS && strcmp(name, names[kind]) != 0) {
            kind++;
        }
        if (kind == KINDS) {
            fprintf(stderr, "lap: no collective is called %s\n", name);
            MPI_Abort(MPI_COMM_WORLD, 2);
        }
        char *sizes = kind == BARRIER ? "0" : argv[2];
        do {
            measure(kind, strtol(sizes, &sizes, 10));
        } while (*sizes++ == ',');
    }
    return MPI_Finalize();
}
