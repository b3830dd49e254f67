/* What real programs rely on because stock Open MPI allows it, whether or not MPI does. */
#include <fenv.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "support/scenario.h"
#include "support/support.h"

#define WORLD MPI_COMM_WORLD

/* The floating-point mode */

/* Rank 0 starts first and stays outside MPI, so that one of Weft's threads does its sum. */
static void finish_late(MPI_Request *request)
{
    usleep(rank_in(WORLD) == 0 ? 40000 : 0);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void start_late(void)
{
    MPI_Barrier(WORLD);
    usleep(rank_in(WORLD) == 0 ? 0 : 10000);
}

static double late_sum(double first, double second)
{
    const double mine = rank_in(WORLD) == 0 ? first : second;
    double sum = 0;
    MPI_Request request;
    start_late();
    MPI_Iallreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    finish_late(&request);
    return sum;
}

/* Two ranks. */
static void rounding(void)
{
    const long double mine = rank_in(WORLD) == 0 ? 1 : 1e-60L;
    long double sum = 0;
    MPI_Request request;
    PERSISTENT(Allreduce)(&mine, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 4; round++) {
        const bool up = round % 2 == 0;
        fesetround(up ? FE_UPWARD : FE_TONEAREST);
        expect((late_sum(1, 1e-30) > 1) == up, "a sum ignored the rounding mode");
        start_late();
        MPI_Start(&request);
        fesetround(FE_DOWNWARD);
        finish_late(&request);
        expect((sum > 1) == up, "a persistent sum was not rounded as at its start");
        expect(fegetround() == FE_DOWNWARD, "the program's mode has changed");
    }
    MPI_Request_free(&request);
    fesetround(FE_TONEAREST);
#ifdef __x86_64__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    const double tiny = late_sum(1.5 * DBL_MIN, -DBL_MIN);
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
    expect(tiny == 0, "a denormal sum was not flushed");
#endif
}

/* User ops */

typedef struct record {
    char before[200];
    long key;
    char after[200];
} record_t;

static long record_step; /* in records, from one element to the next */

static void lowest(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void) type;
    const record_t *left = in;
    record_t *right = inout;
    for (long i = 0; i < *count; i++) {
        if (left[i * record_step].key < right[i * record_step].key) {
            right[i * record_step] = left[i * record_step];
        }
    }
}

/* The op assigns whole records, of which the type names only the key. */
static void reduce_records(MPI_Aint extent, int count)
{
    enum { MOST = 100 };
    MPI_Datatype key;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){offsetof(record_t, key)}, MPI_LONG, &key);
    MPI_Type_create_resized(key, 0, extent, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(lowest, 1, &op);
    record_step = extent < 0 ? -1 : 1;
    static record_t mine[2 * MOST];
    static record_t least[2 * MOST];
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < count; i++) {
            mine[MOST + i * record_step].key = i + (rank_in(WORLD) + round) % size_of(WORLD);
        }
        MPI_Allreduce(&mine[MOST], &least[MOST], count, type, op, WORLD);
        for (int i = 0; i < count; i++) {
            expect(least[MOST + i * record_step].key == i, "record %d is wrong", i);
        }
    }
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Type_free(&key);
}

static void whole_struct(void)
{
    for (int count = 1; count <= 100; count *= 10) {
        reduce_records(sizeof(record_t), count);
        reduce_records(-(MPI_Aint) sizeof(record_t), count);
    }
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count; i++) {
        ((int *) inout)[i] += ((const int *) in)[i];
    }
}

static void huge_extent(void)
{
    MPI_Datatype type;
    MPI_Op op;
    MPI_Type_create_resized(MPI_INT, -((MPI_Aint) 1 << 50), (MPI_Aint) 1 << 51, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add, 1, &op);
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, type, op, WORLD);
    expect(sum == size_of(WORLD), "the sum is %d", sum);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
}

static useconds_t op_delay;

static void add_through_mpi(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int size = 0;
    int found = 0;
    if (op_delay != 0) {
        usleep(op_delay);
        op_delay = 0;
    }
    MPI_Type_size(*type, &size);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Reduce_local(in, inout, *count * size / (int) sizeof(int), MPI_INT, MPI_SUM);
}

/* One blocking call among many that are outstanding. */
static void sum_through_mpi(int count)
{
    enum { CALLS = 12 };
    MPI_Op op;
    MPI_Op_create(add_through_mpi, 1, &op);
    int *data = allocate((size_t) count * CALLS, sizeof *data);
    for (int i = 0; i < count * CALLS; i++) {
        data[i] = i;
    }
    MPI_Request requests[CALLS] = {MPI_REQUEST_NULL};
    for (int i = 1; i < CALLS; i++) {
        MPI_Iallreduce(MPI_IN_PLACE, &data[(size_t) i * count], count, MPI_INT, op, WORLD,
                       &requests[i]);
    }
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, op, WORLD);
    MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count * CALLS; i++) {
        expect(data[i] == i * size_of(WORLD), "element %d is wrong", i);
    }
    free(data);
    MPI_Op_free(&op);
}

static void op_calls_mpi(void)
{
    sum_through_mpi(1);
    sum_through_mpi(30000);
}

static void slow_op(void)
{
    op_delay = rank_in(WORLD) == 1 ? 2000000 : 0;
    sum_through_mpi(1);
}

/* Senders that run ahead */

typedef enum kind { BCAST, SCATTER, SCATTERV, GATHER, GATHERV, REDUCE, SCAN, KINDS } kind_t;

static void one_way_call(kind_t kind, int count, int call, int *own, int *all)
{
    const int size = size_of(WORLD);
    const int rank = rank_in(WORLD);
    int counts[size];
    int starts[size];
    for (int i = 0; i < size; i++) {
        counts[i] = count;
        starts[i] = i * count;
        all[starts[i]] = kind <= SCATTERV ? call : -1;
    }
    own[0] = kind <= SCATTERV && rank != 0 ? -1 : call;
    if (kind == BCAST) {
        MPI_Bcast(own, count, MPI_INT, 0, WORLD);
    } else if (kind == SCATTER) {
        MPI_Scatter(all, count, MPI_INT, own, count, MPI_INT, 0, WORLD);
    } else if (kind == SCATTERV) {
        MPI_Scatterv(all, counts, starts, MPI_INT, own, count, MPI_INT, 0, WORLD);
    } else if (kind == GATHER) {
        MPI_Gather(own, count, MPI_INT, all, count, MPI_INT, 0, WORLD);
    } else if (kind == GATHERV) {
        MPI_Gatherv(own, count, MPI_INT, all, counts, starts, MPI_INT, 0, WORLD);
    } else if (kind == REDUCE) {
        MPI_Reduce(own, &all[starts[size - 1]], count, MPI_INT, MPI_MAX, 0, WORLD);
    } else {
        MPI_Scan(MPI_IN_PLACE, own, count, MPI_INT, MPI_MAX, WORLD);
    }
    const bool collects = kind >= GATHER && kind <= REDUCE && rank == 0;
    expect((collects ? all[starts[size - 1]] : own[0]) == call, "call %d of kind %d", call, kind);
}

/* The ranks that receive start only when the others have finished: they wait for a message, or in
 * a collective on another communicator. */
static void run_ahead(int count, int calls)
{
    const int size = size_of(WORLD);
    const int rank = rank_in(WORLD);
    int *own = allocate((size_t) count, sizeof *own);
    int *all = allocate((size_t) count * (size_t) size, sizeof *all);
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    for (kind_t kind = 0; kind < KINDS; kind++) {
        const bool to_root = kind >= GATHER && kind <= REDUCE;
        const bool waits = to_root == (rank == 0);
        if (waits && to_root) {
            MPI_Barrier(other);
        } else if (waits) {
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        }
        for (int call = 0; call < calls; call++) {
            one_way_call(kind, count, call, own, all);
        }
        if (!waits && to_root) {
            MPI_Barrier(other);
        }
        for (int to = 1; !waits && !to_root && to < size; to++) {
            MPI_Send(NULL, 0, MPI_INT, to, 0, WORLD);
        }
    }
    MPI_Comm_free(&other);
    free(all);
    free(own);
}

static void ahead(void)
{
    run_ahead(1, 2000);
    run_ahead(1000, 1200);
}

static void far_ahead(void)
{
    run_ahead(16000, 80);
}

/* Receive buffers that are larger than the message */

typedef enum shape {
    SHAPE_BCAST,
    SHAPE_GATHER,
    SHAPE_GATHERV,
    SHAPE_SCATTER,
    SHAPE_SCATTERV,
    SHAPE_ALLGATHER,
    SHAPE_ALLGATHERV,
    SHAPE_ALLTOALLV,
    SHAPE_ALLTOALLW,
    SHAPE_NEIGHBORS,
    SHAPES
} shape_t;

enum { UNTOUCHED = -1, MAX_RANKS = 16 };

typedef enum form { BLOCKING, NONBLOCKING, PERSISTS } form_t;

typedef struct oversized {
    shape_t shape;
    int sent; /* ints in each block */
    int room;
    bool uneven; /* rank r sends r more */
    int stride;  /* of the receive buffer, in ints */
    form_t form;
} oversized_t;

#define CALL(Name, name, ...)                                                                      \
    (call->form == BLOCKING      ? MPI_##Name(__VA_ARGS__)                                         \
     : call->form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, request)                               \
                                 : PERSISTENT(Name)(__VA_ARGS__, MPI_INFO_NULL, request))

static int sent_by(const oversized_t *call, int rank)
{
    return call->sent + (call->uneven ? rank : 0);
}

/* `ring` has each rank as its own neighbour, and the next as well. */
static int start_oversized(const oversized_t *call, int *out, int *in, MPI_Datatype type,
                           MPI_Comm ring, MPI_Request *request)
{
    const int sent = sent_by(call, rank_in(WORLD));
    const int room = call->room;
    /* These must last as long as the request. */
    static int counts[MAX_RANKS];
    static int starts[MAX_RANKS];
    static int rooms[MAX_RANKS];
    static int places[MAX_RANKS];
    static int start_bytes[MAX_RANKS];
    static int place_bytes[MAX_RANKS];
    static MPI_Datatype ints[MAX_RANKS];
    static MPI_Datatype types[MAX_RANKS];
    for (int i = 0; i < MAX_RANKS; i++) {
        counts[i] = sent;
        starts[i] = i * sent;
        /* Open MPI's bindings refuse an alltoall whose receive count for a rank's own block is
         * larger. */
        rooms[i] = (call->shape == SHAPE_ALLTOALLV || call->shape == SHAPE_ALLTOALLW) &&
                           i == rank_in(WORLD)
                       ? sent
                       : room;
        places[i] = i * room;
        start_bytes[i] = starts[i] * (int) sizeof(int);
        place_bytes[i] = places[i] * call->stride * (int) sizeof(int);
        ints[i] = MPI_INT;
        types[i] = type;
    }
    switch (call->shape) {
    case SHAPE_BCAST:
        return rank_in(WORLD) == 0 ? CALL(Bcast, bcast, out, sent, MPI_INT, 0, WORLD)
                                   : CALL(Bcast, bcast, in, room, type, 0, WORLD);
    case SHAPE_GATHER:
        return CALL(Gather, gather, out, sent, MPI_INT, in, room, type, 0, WORLD);
    case SHAPE_GATHERV:
        return CALL(Gatherv, gatherv, out, sent, MPI_INT, in, rooms, places, type, 0, WORLD);
    case SHAPE_SCATTER:
        return CALL(Scatter, scatter, out, sent, MPI_INT, in, room, type, 0, WORLD);
    case SHAPE_SCATTERV:
        return CALL(Scatterv, scatterv, out, counts, starts, MPI_INT, in, room, type, 0, WORLD);
    case SHAPE_ALLGATHER:
        return CALL(Allgather, allgather, out, sent, MPI_INT, in, room, type, WORLD);
    case SHAPE_ALLGATHERV:
        return CALL(Allgatherv, allgatherv, out, sent, MPI_INT, in, rooms, places, type, WORLD);
    case SHAPE_ALLTOALLV:
        return CALL(Alltoallv, alltoallv, out, counts, starts, MPI_INT, in, rooms, places, type,
                    WORLD);
    case SHAPE_ALLTOALLW:
        return CALL(Alltoallw, alltoallw, out, counts, start_bytes, ints, in, rooms, place_bytes,
                    types, WORLD);
    default:
        return CALL(Neighbor_alltoallv, neighbor_alltoallv, out, counts, starts, MPI_INT, in, rooms,
                    places, type, ring);
    }
}

static int value_from(int rank, int index)
{
    return index * MAX_RANKS + rank;
}

/* What this rank must find at `index` of block `block`. */
static int expected(const oversized_t *call, int block, int index)
{
    const int size = size_of(WORLD);
    const int rank = rank_in(WORLD);
    const shape_t shape = call->shape;
    int from = block;
    int part = 0; /* of the sender's blocks */
    if (shape == SHAPE_BCAST || shape == SHAPE_SCATTER || shape == SHAPE_SCATTERV) {
        from = block == 0 && (shape != SHAPE_BCAST || rank != 0) ? 0 : -1;
        part = shape == SHAPE_BCAST ? 0 : rank;
    } else if (shape == SHAPE_GATHER || shape == SHAPE_GATHERV) {
        from = rank == 0 ? block : -1;
    } else if (shape == SHAPE_NEIGHBORS) {
        from = block < 2 ? (rank + size - block) % size : -1;
        part = block;
    } else if (shape >= SHAPE_ALLTOALLV) {
        part = rank;
    }
    return from >= 0 && index < sent_by(call, from)
               ? value_from(from, part * sent_by(call, from) + index)
               : UNTOUCHED;
}

/* Returns the call's error class, and has checked its result if there is none. */
static int try_oversized(const oversized_t *call, MPI_Comm ring)
{
    const int size = size_of(WORLD);
    const int out_count = size * sent_by(call, size);
    const int in_count = size * call->room * call->stride;
    int *out = allocate((size_t) out_count, sizeof *out);
    int *in = allocate((size_t) in_count, sizeof *in);
    for (int i = 0; i < out_count; i++) {
        out[i] = value_from(rank_in(WORLD), i);
    }
    memset(in, UNTOUCHED, (size_t) in_count * sizeof *in);
    MPI_Datatype type = MPI_INT;
    if (call->stride > 1) {
        MPI_Type_create_resized(MPI_INT, 0, call->stride * (MPI_Aint) sizeof(int), &type);
        MPI_Type_commit(&type);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    int error = start_oversized(call, out, in, type, ring, &request);
    if (call->form == PERSISTS) {
        for (int run = 0; run < 2; run++) {
            memset(in, UNTOUCHED, (size_t) in_count * sizeof *in);
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Request_free(&request);
    } else if (error == MPI_SUCCESS) {
        error = MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < in_count && error == MPI_SUCCESS; i++) {
        const int at = i / call->stride;
        const int right =
            i % call->stride == 0 ? expected(call, at / call->room, at % call->room) : UNTOUCHED;
        expect(in[i] == right, "shape %d, %d of %d, stride %d: element %d is %d, not %d",
               call->shape, call->sent, call->room, call->stride, i, in[i], right);
    }
    if (call->stride > 1) {
        MPI_Type_free(&type);
    }
    free(in);
    free(out);
    MPI_Error_class(error, &error);
    return error;
}

/* A blocking call is made twice, since a repeated one comes from the call cache. */
static void sweep_oversized(unsigned shapes, int sent, int room, bool uneven)
{
    const int size = size_of(WORLD);
    const int rank = rank_in(WORLD);
    const int weights[] = {1, 1};
    MPI_Comm ring;
    MPI_Dist_graph_create_adjacent(WORLD, 2, (int[]){rank, (rank + size - 1) % size}, weights, 2,
                                   (int[]){rank, (rank + 1) % size}, weights, MPI_INFO_NULL, 0,
                                   &ring);
    for (shape_t shape = 0; shape < SHAPES; shape++) {
        for (int variant = 0; variant < 8 && (shapes >> shape & 1) != 0; variant++) {
            const oversized_t call = {shape,
                                      sent,
                                      room,
                                      uneven,
                                      1 + variant / 4,
                                      variant % 4 == 0 ? BLOCKING : variant % 4 - 1};
            expect(try_oversized(&call, ring) == MPI_SUCCESS, "shape %d failed", shape);
        }
    }
    MPI_Comm_free(&ring);
}

enum {
    ALL_SHAPES = (1U << SHAPES) - 1,
    VECTOR_SHAPES = 1U << SHAPE_GATHERV | 1U << SHAPE_SCATTERV | 1U << SHAPE_ALLGATHERV |
                    1U << SHAPE_ALLTOALLV | 1U << SHAPE_ALLTOALLW | 1U << SHAPE_NEIGHBORS,
};

static void oversized(void)
{
    sweep_oversized(ALL_SHAPES, 2, 64, false);
    sweep_oversized(VECTOR_SHAPES, 1, 64, true);
    sweep_oversized(ALL_SHAPES & ~(1U << SHAPE_BCAST | 1U << SHAPE_SCATTER), 3, 20000, false);
}

/* On one host, where blocks are not forwarded. */
static void oversized_uneven(void)
{
    sweep_oversized(ALL_SHAPES, 1, 64, true);
    sweep_oversized(ALL_SHAPES, 30000, 40000, true);
}

/* Blocks that are empty, whether or not their receiver offers room */

typedef enum sparse_shape {
    SPARSE_ALLTOALLV,
    SPARSE_ALLGATHERV,
    SPARSE_NEIGHBOR_ALLTOALLV,
    SPARSE_NEIGHBOR_ALLTOALLW,
    SPARSE_NEIGHBOR_ALLGATHERV,
    SPARSE_SHAPES
} sparse_shape_t;

typedef struct sparse {
    sparse_shape_t shape;
    int room;
    int stride;
    form_t form;
    int round; /* shifts the pattern */
} sparse_t;

/* How many ints `from` puts in its block `part`. */
static int sparse_count(const sparse_t *call, int from, int part)
{
    const bool uniform =
        call->shape == SPARSE_ALLGATHERV || call->shape == SPARSE_NEIGHBOR_ALLGATHERV;
    const int sizes[] = {0, call->room, 0, 1};
    return sizes[(from + (uniform ? 0 : part) + call->round) % LENGTH(sizes)];
}

/* In `graph`, each rank sends twice to every rank. Entry i of a list is about rank i % size. */
static void try_sparse(const sparse_t *call, MPI_Comm graph)
{
    enum { MOST = 2 * MAX_RANKS };
    const int size = size_of(WORLD);
    const int rank = rank_in(WORLD);
    const int room = call->room;
    const sparse_shape_t shape = call->shape;
    const int blocks = shape <= SPARSE_ALLGATHERV ? size : 2 * size;
    const bool gathers = shape == SPARSE_ALLGATHERV || shape == SPARSE_NEIGHBOR_ALLGATHERV;
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, call->stride * (MPI_Aint) sizeof(int), &type);
    MPI_Type_commit(&type);
    int counts[MOST];
    int due[MOST] = {0};
    int rooms[MOST];
    int places[MOST];
    MPI_Aint start_bytes[MOST];
    MPI_Aint place_bytes[MOST];
    MPI_Datatype ints[MOST];
    MPI_Datatype types[MOST];
    for (int i = 0; i < blocks; i++) {
        counts[i] = sparse_count(call, rank, i);
        due[i] = sparse_count(call, i % size, i - i % size + rank);
        const bool exact = shape == SPARSE_ALLTOALLV && i == rank;
        const bool may_be_exact = shape != SPARSE_ALLGATHERV && (i + call->round / 4) % 2 == 0;
        rooms[i] = exact || may_be_exact ? due[i] : room;
        places[i] = i * room;
        start_bytes[i] = places[i] * (MPI_Aint) sizeof(int);
        place_bytes[i] = start_bytes[i] * call->stride;
        ints[i] = MPI_INT;
        types[i] = type;
    }
    const int in_count = blocks * room * call->stride;
    int *out = allocate((size_t) blocks * (size_t) room, sizeof *out);
    int *in = allocate((size_t) in_count, sizeof *in);
    for (int i = 0; i < blocks * room; i++) {
        out[i] = value_from(rank, i);
    }
    memset(in, UNTOUCHED, (size_t) in_count * sizeof *in);

    MPI_Request request[] = {MPI_REQUEST_NULL};
    if (shape == SPARSE_ALLTOALLV) {
        MPI_Alltoallv(out, counts, places, MPI_INT, in, rooms, places, type, WORLD);
    } else if (shape == SPARSE_ALLGATHERV) {
        MPI_Allgatherv(out, counts[0], MPI_INT, in, rooms, places, type, WORLD);
    } else if (shape == SPARSE_NEIGHBOR_ALLTOALLV) {
        CALL(Neighbor_alltoallv, neighbor_alltoallv, out, counts, places, MPI_INT, in, rooms,
             places, type, graph);
    } else if (shape == SPARSE_NEIGHBOR_ALLTOALLW) {
        CALL(Neighbor_alltoallw, neighbor_alltoallw, out, counts, start_bytes, ints, in, rooms,
             place_bytes, types, graph);
    } else {
        CALL(Neighbor_allgatherv, neighbor_allgatherv, out, counts[0], MPI_INT, in, rooms, places,
             type, graph);
    }
    if (call->form == PERSISTS && *request != MPI_REQUEST_NULL) {
        MPI_Start(request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
        MPI_Request_free(request);
    }
    MPI_Wait(request, MPI_STATUS_IGNORE);

    for (int i = 0; i < in_count; i++) {
        const int block = i / call->stride / room;
        const int index = i / call->stride % room;
        const int part = gathers ? 0 : block - block % size + rank;
        const int right = i % call->stride == 0 && index < due[block]
                              ? value_from(block % size, part * room + index)
                              : UNTOUCHED;
        expect(in[i] == right, "shape %d, round %d, room %d: element %d is %d, not %d", shape,
               call->round, room, i, in[i], right);
    }
    MPI_Type_free(&type);
    free(in);
    free(out);
}

static void empty_blocks(void)
{
    const int size = size_of(WORLD);
    int peers[2 * MAX_RANKS];
    int weights[2 * MAX_RANKS];
    for (int i = 0; i < 2 * size; i++) {
        peers[i] = i % size;
        weights[i] = 1;
    }
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(WORLD, 2 * size, peers, weights, 2 * size, peers, weights,
                                   MPI_INFO_NULL, 0, &graph);
    /* Later releases hang in an alltoallv of this kind themselves. */
    const int release =
        (OMPI_MAJOR_VERSION * 100 + OMPI_MINOR_VERSION) * 100 + OMPI_RELEASE_VERSION;
    const bool with_alltoallv = release < (size < 4 ? 50003 : 40106);
    for (sparse_shape_t shape = !with_alltoallv; shape < SPARSE_SHAPES; shape++) {
        for (int round = 0; round < 24; round++) {
            const int room = round < 16 ? 5 : 70000;
            try_sparse(&(sparse_t){shape, room, 1 + round / 8 % 2, round % 3, round}, graph);
        }
    }
    MPI_Comm_free(&graph);
}

/* Every rank but the last has room for an int, and is sent none. Only libnbc allows this. */
static void try_empty_rooted(const sparse_t *call)
{
    const int last = size_of(WORLD) - 1;
    const int sent = rank_in(WORLD) == last;
    int rooms[MAX_RANKS];
    int counts[MAX_RANKS];
    int places[MAX_RANKS];
    int all[MAX_RANKS] = {0};
    for (int i = 0; i <= last; i++) {
        rooms[i] = 1;
        counts[i] = i == last;
        places[i] = i;
    }
    int mine = 7;
    for (int scatters = 0; scatters < 2; scatters++) {
        MPI_Request request[] = {MPI_REQUEST_NULL};
        if (scatters) {
            mine = 0;
            CALL(Scatterv, scatterv, all, counts, places, MPI_INT, &mine, 1, MPI_INT, 0, WORLD);
        } else {
            CALL(Gatherv, gatherv, &mine, sent, MPI_INT, all, rooms, places, MPI_INT, 0, WORLD);
        }
        if (call->form == PERSISTS) {
            MPI_Start(request);
            MPI_Wait(request, MPI_STATUS_IGNORE);
            MPI_Request_free(request);
        }
        MPI_Wait(request, MPI_STATUS_IGNORE);
    }
    expect(mine == 7 * sent && all[0] == 0, "%d came back", mine);
}

static void empty_rooted(void)
{
    try_empty_rooted(&(sparse_t){.form = NONBLOCKING});
    try_empty_rooted(&(sparse_t){.form = PERSISTS});
}

/* The root passes the others' send count, but only collects. */
static void idle_root(void)
{
    const int size = size_of(WORLD);
    int counts[MAX_RANKS] = {0};
    int places[MAX_RANKS] = {0};
    for (int i = 1; i < size; i++) {
        counts[i] = 1;
        places[i] = i;
    }
    for (int round = 1; round < 3; round++) {
        const int mine = 10 * round + rank_in(WORLD);
        int all[MAX_RANKS] = {0};
        MPI_Gatherv(&mine, 1, MPI_INT, all, counts, places, MPI_INT, 0, WORLD);
        for (int i = 0; rank_in(WORLD) == 0 && i < size; i++) {
            expect(all[i] == (i == 0 ? 0 : 10 * round + i), "block %d holds %d", i, all[i]);
        }
    }
}

/* A rank on which the call succeeds has the right result, and hears of the error in the next. */
static void expect_refusal(oversized_t call)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int error = try_oversized(&call, MPI_COMM_NULL);
    if (error == MPI_SUCCESS) {
        MPI_Error_class(MPI_Barrier(WORLD), &error);
    }
    expect(error == MPI_ERR_TRUNCATE, "error %d", error);
}

static void other_plan(void)
{
    expect_refusal((oversized_t){SHAPE_BCAST, 2, 1000000, false, 1, BLOCKING});
}

/* The last rank waits for one that the root's plan does not tell to send. */
static void other_plan_on_one_rank(void)
{
    const bool last = rank_in(WORLD) == size_of(WORLD) - 1;
    expect_refusal((oversized_t){SHAPE_BCAST, 2, last ? 1000000 : 2, false, 1, BLOCKING});
}

static void too_long(void)
{
    const int room = rank_in(WORLD) == 0 ? 9 : 8;
    expect_refusal((oversized_t){SHAPE_SCATTERV, 9, room, false, 1, BLOCKING});
}

int main(int argc, char **argv)
{
    (void) argc;
    static const scenario_t scenarios[] = {
        {"rounding", rounding},
        {"whole_struct", whole_struct},
        {"huge_extent", huge_extent},
        {"op_calls_mpi", op_calls_mpi},
        {"slow_op", slow_op},
        {"ahead", ahead},
        {"far_ahead", far_ahead},
        {"oversized", oversized},
        {"oversized_uneven", oversized_uneven},
        {"empty_blocks", empty_blocks},
        {"empty_rooted", empty_rooted},
        {"idle_root", idle_root},
        {"other_plan", other_plan},
        {"other_plan_on_one_rank", other_plan_on_one_rank},
        {"too_long", too_long},
    };
    return run_scenarios(scenarios, LENGTH(scenarios), argv);
}
