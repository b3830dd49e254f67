/* Times collectives with derived types or changing counts, in a job that has Weft on. The tests
 * check their results.
 *
 * Prints "NAME BYTES RATIO": Weft's speed over stock's, by the median turn. BYTES is the
 * whole vector, packed. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum kind {
    STRIDED_BCAST,
    PIECED_BCAST,
    STRIDED_ALLGATHER,
    PIECED_ALLGATHER,
    TRANSPOSE,
    SUBARRAYS,
    MAXLOC,
    CHANGING_COUNTS,
    KINDS
};

static const char *const names[KINDS] = {
    "bcast_strided",       "bcast_pieces",        "allgather_strided", "allgather_pieces",
    "alltoallw_transpose", "alltoallw_subarrays", "allreduce_maxloc",  "allgatherv"};

enum {
    MAX_RANKS = 8,
    TURNS = 9,
    LAPS = 4,
    SMALL_BYTES = 4096,
    SMALL_CALLS = 200,
    PIECE_DOUBLES = 512
};

typedef struct cell {
    enum kind kind;
    int doubles;
    MPI_Comm comm;
    MPI_Datatype sent;
    MPI_Datatype received;
    int step; /* of an alltoallw: the bytes from one peer's block to the next */
} cell_t;

static int rank;
static int size;
static double *input;
static double *result;

static MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

/* Runs of `run` doubles, with gaps as long. */
static MPI_Datatype with_gaps(int doubles, int run)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    run = run < doubles ? run : (doubles + 1) / 2;
    MPI_Type_vector(doubles / run, run, 2 * run, MPI_DOUBLE, &type);
    return committed(type);
}

/* Each rank has some rows of a matrix, and a block of their columns for each peer. */
static void lay_out_matrix(cell_t *cell)
{
    int rows = 1;
    while (4 * rows * rows * size <= cell->doubles) {
        rows *= 2;
    }
    const int columns = cell->doubles / size / rows;
    cell->step = columns * (int) sizeof(double);
    MPI_Type_create_subarray(2, (int[]){rows, columns * size}, (int[]){rows, columns},
                             (int[]){0, 0}, MPI_ORDER_C, MPI_DOUBLE, &cell->sent);
    MPI_Type_commit(&cell->sent);
    if (cell->kind == SUBARRAYS) {
        cell->received = cell->sent;
        return;
    }
    MPI_Datatype column = MPI_DATATYPE_NULL;
    MPI_Type_vector(rows, 1, columns * size, MPI_DOUBLE, &column);
    MPI_Type_create_hvector(columns, 1, sizeof(double), column, &cell->received);
    MPI_Type_commit(&cell->received);
}

static cell_t make_cell(enum kind kind, int doubles)
{
    cell_t cell = {.kind = kind, .doubles = doubles};
    if (kind <= PIECED_ALLGATHER) {
        const int run = kind == PIECED_BCAST || kind == PIECED_ALLGATHER ? PIECE_DOUBLES : 1;
        cell.sent = with_gaps(kind <= PIECED_BCAST ? doubles : doubles / size, run);
    } else if (kind <= SUBARRAYS) {
        lay_out_matrix(&cell);
    }
    return cell;
}

static void exchange_blocks(const cell_t *cell)
{
    int ones[MAX_RANKS];
    int offsets[MAX_RANKS];
    MPI_Datatype sent[MAX_RANKS];
    MPI_Datatype received[MAX_RANKS];
    for (int peer = 0; peer < size; peer++) {
        ones[peer] = 1;
        offsets[peer] = peer * cell->step;
        sent[peer] = cell->sent;
        received[peer] = cell->received;
    }
    MPI_Alltoallw(input, ones, offsets, sent, result, ones, offsets, received, cell->comm);
}

/* Each count is between a half and the whole of its share, and differs from the last call's. */
static void gather_changing(const cell_t *cell, unsigned calls)
{
    const unsigned half = (unsigned) (cell->doubles / size / 2);
    int counts[MAX_RANKS];
    int offsets[MAX_RANKS];
    for (int peer = 0, at = 0; peer < size; at += counts[peer++]) {
        counts[peer] = (int) (half + (calls * 7919 + (unsigned) peer * 104729) % (half + 1));
        offsets[peer] = at;
    }
    MPI_Allgatherv(input, counts[rank], MPI_DOUBLE, result, counts, offsets, MPI_DOUBLE,
                   cell->comm);
}

static void call(const cell_t *cell, unsigned calls)
{
    if (cell->kind <= PIECED_BCAST) {
        MPI_Bcast(input, 1, cell->sent, 0, cell->comm);
    } else if (cell->kind <= PIECED_ALLGATHER) {
        MPI_Allgather(input, 1, cell->sent, result, 1, cell->sent, cell->comm);
    } else if (cell->kind <= SUBARRAYS) {
        exchange_blocks(cell);
    } else if (cell->kind == MAXLOC) {
        MPI_Allreduce(input, result, cell->doubles / 2, MPI_DOUBLE_INT, MPI_MAXLOC, cell->comm);
    } else {
        gather_changing(cell, calls);
    }
}

static int by_value(const void *a, const void *b)
{
    const double difference = *(const double *) a - *(const double *) b;
    return (difference > 0) - (difference < 0);
}

/* Larger calls come singly, each with fresh input. */
static double run_lap(const cell_t *cell, int lap)
{
    const size_t bytes = (size_t) cell->doubles * sizeof(double);
    const int calls = bytes < SMALL_BYTES ? SMALL_CALLS : 1;
    memset(input, lap + rank, 2 * bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int i = 0; i < calls; i++) {
        call(cell, (unsigned) (lap * calls + i));
    }
    double seconds = (MPI_Wtime() - start) / calls;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

/* The two take turns, so that both meet the same placement of the cores. */
static double speed_up(cell_t cell, MPI_Comm stock)
{
    double ratios[TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        double seconds[2] = {0};
        for (int lap = 0; lap < 2 * LAPS; lap++) {
            cell.comm = lap < LAPS ? MPI_COMM_WORLD : stock;
            const double took = run_lap(&cell, turn * LAPS + lap % LAPS);
            seconds[lap / LAPS] += lap % LAPS > 0 ? took : 0;
        }
        ratios[turn] = seconds[1] / seconds[0];
    }
    qsort(ratios, TURNS, sizeof *ratios, by_value);
    return ratios[TURNS / 2];
}

static MPI_Comm stock_communicator(void)
{
    int index = 0;
    MPI_T_cvar_handle enable = MPI_T_CVAR_HANDLE_NULL;
    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0}) != MPI_SUCCESS ||
        MPI_T_cvar_get_index("coll_weft_enable", &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, NULL, &enable, &(int){0}) != MPI_SUCCESS ||
        MPI_T_cvar_write(enable, &(int){0}) != MPI_SUCCESS) {
        fputs("types: Weft is not loaded\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_T_cvar_handle_free(&enable);
    MPI_T_finalize();
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return comm;
}

int main(int argc, char **argv)
{
    enum { LARGEST = 16 << 20 };
    static const int sizes[] = {64, 1024, 16384, 65536, 1 << 20, LARGEST};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    input = calloc(2, LARGEST);
    result = calloc(2, LARGEST);
    if (input == NULL || result == NULL || size > MAX_RANKS) {
        fprintf(stderr, "types: it needs 64 MiB, and at most %d ranks\n", MAX_RANKS);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Comm stock = stock_communicator();
    for (enum kind kind = 0; kind < KINDS; kind++) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            const double ratio = speed_up(make_cell(kind, sizes[i] / (int) sizeof(double)), stock);
            if (rank == 0) {
                printf("%-24s %9d %6.2f\n", names[kind], sizes[i], ratio);
            }
        }
    }
    free(input);
    free(result);
    return MPI_Finalize();
}
