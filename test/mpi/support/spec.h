/* A test case: one collective call, described alike on all its ranks. */
#ifndef TEST_SPEC_H
#define TEST_SPEC_H

#include "buffer.h"

typedef enum collective {
    BARRIER,
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    COLLECTIVE_COUNT
} collective_t;

typedef enum trait {
    ROOTED = 1 << 0,
    REDUCES = 1 << 1,
    NEIGHBORLY = 1 << 2,
    HAS_IN_PLACE = 1 << 3,
    PERSONAL = 1 << 4,     /* each receiver gets a block of its own */
    UNEVEN = 1 << 5,       /* blocks have their own counts */
    TYPED_BLOCKS = 1 << 6, /* and their own datatypes */
} trait_t;

typedef enum form { FORM_BLOCKING, FORM_NONBLOCKING, FORM_PERSISTENT, FORM_COUNT } form_t;

/* The ways of deriving a communicator. From COMM_RING on they have a topology. */
typedef enum comm_kind {
    COMM_SAME,
    COMM_DUPLICATE,
    COMM_SHUFFLED,
    COMM_PARTS, /* shuffled and split in two, unevenly */
    COMM_RING,
    COMM_LINE,       /* with MPI_PROC_NULL past its ends */
    COMM_TORUS,      /* with periodic dimensions of size 1 and, if it can, 2 */
    COMM_GRAPH,      /* with self-loops, repeated edges and a rank that has no neighbours */
    COMM_DIST_GRAPH, /* likewise, and directed */
    COMM_KIND_COUNT
} comm_kind_t;

typedef enum axis {
    AXIS_COMM,
    AXIS_COLLECTIVE,
    AXIS_FORM,
    AXIS_TYPE, /* an index into item_types */
    AXIS_OP,
    AXIS_LAYOUT,
    AXIS_GROUP, /* items in an element of a derived type */
    AXIS_COUNT, /* groups in a block; uneven blocks have at most so many */
    AXIS_ROOT,  /* modulo the number of ranks */
    AXIS_IN_PLACE,
    AXIS_FREE_EARLY, /* datatypes and ops are freed as soon as MPI has them */
    AXIS_SEED,
    AXES
} axis_t;

typedef struct spec {
    int on[AXES];
} spec_t;

typedef struct spec_text {
    char text[ACTIVITY_BYTES];
} spec_text_t;

/* A call on `count` plain items, with root 0. Reductions sum them. */
spec_t spec_plain(collective_t collective, form_t form, int count);

const char *axis_name(axis_t axis);

/* The name of a value, or NULL past the last. Always NULL on the axes that are numbers. */
const char *axis_value_name(axis_t axis, int value);

bool spec_has(const spec_t *spec, trait_t trait);

/* Whether MPI allows the call. */
bool spec_is_valid(const spec_t *spec);

/* Whether the value on `axis` makes any difference to the call. */
bool spec_depends_on(const spec_t *spec, axis_t axis);

/* The arguments with which `collectives` runs this case alone. */
spec_text_t spec_format(const spec_t *spec);

#endif
