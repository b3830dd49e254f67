/* A call as the planner sees it: counts of bytes, with no pointers, datatypes or ops. */
#ifndef WEFT_PLAN_SHAPE_H
#define WEFT_PLAN_SHAPE_H

#include <stdbool.h>
#include <stddef.h>

#include "weft/fabric/epoch.h"
#include "weft/fabric/fabric.h"

typedef enum weft_collective {
    WEFT_BARRIER,
    WEFT_BCAST,
    WEFT_GATHER,
    WEFT_GATHERV,
    WEFT_SCATTER,
    WEFT_SCATTERV,
    WEFT_ALLGATHER,
    WEFT_ALLGATHERV,
    WEFT_ALLTOALL,
    WEFT_ALLTOALLV,
    WEFT_ALLTOALLW,
    WEFT_REDUCE,
    WEFT_ALLREDUCE,
    WEFT_REDUCE_SCATTER,
    WEFT_REDUCE_SCATTER_BLOCK,
    WEFT_SCAN,
    WEFT_EXSCAN,
    WEFT_NEIGHBOR_ALLGATHER,
    WEFT_NEIGHBOR_ALLGATHERV,
    WEFT_NEIGHBOR_ALLTOALL,
    WEFT_NEIGHBOR_ALLTOALLV,
    WEFT_NEIGHBOR_ALLTOALLW,
    WEFT_COLLECTIVE_COUNT
} weft_collective_t;

#define WEFT_BIT(index) (1U << (index))

/* Sets of collectives. */
enum {
    WEFT_GATHERS = WEFT_BIT(WEFT_GATHER) | WEFT_BIT(WEFT_GATHERV),
    WEFT_SCATTERS = WEFT_BIT(WEFT_SCATTER) | WEFT_BIT(WEFT_SCATTERV),
    WEFT_ALLGATHERS = WEFT_BIT(WEFT_ALLGATHER) | WEFT_BIT(WEFT_ALLGATHERV),
    WEFT_ALLTOALLS = WEFT_BIT(WEFT_ALLTOALL) | WEFT_BIT(WEFT_ALLTOALLV) | WEFT_BIT(WEFT_ALLTOALLW),
    WEFT_REDUCE_SCATTERS = WEFT_BIT(WEFT_REDUCE_SCATTER) | WEFT_BIT(WEFT_REDUCE_SCATTER_BLOCK),
    WEFT_SCANS = WEFT_BIT(WEFT_SCAN) | WEFT_BIT(WEFT_EXSCAN),
    /* Those that move or combine one vector, with no blocks. */
    WEFT_WHOLE_VECTOR = WEFT_BIT(WEFT_BCAST) | WEFT_BIT(WEFT_REDUCE) | WEFT_BIT(WEFT_ALLREDUCE),
    /* Those in which a rank can send without hearing from its receiver. */
    WEFT_ONE_WAY =
        WEFT_BIT(WEFT_BCAST) | WEFT_BIT(WEFT_REDUCE) | WEFT_GATHERS | WEFT_SCATTERS | WEFT_SCANS,
    WEFT_REDUCTIONS =
        WEFT_BIT(WEFT_REDUCE) | WEFT_BIT(WEFT_ALLREDUCE) | WEFT_REDUCE_SCATTERS | WEFT_SCANS,
    WEFT_NEIGHBOR_COLLECTIVES = WEFT_BIT(WEFT_COLLECTIVE_COUNT) - WEFT_BIT(WEFT_NEIGHBOR_ALLGATHER),
    /* In place, the blocks that these send are in the result. */
    WEFT_SENT_FROM_RESULT = WEFT_ALLTOALLS | WEFT_REDUCE_SCATTERS,
    /* Those whose ranks have no size in common. */
    WEFT_SIZELESS = WEFT_BIT(WEFT_BARRIER) | WEFT_BIT(WEFT_GATHERV) | WEFT_BIT(WEFT_SCATTERV) |
                    WEFT_BIT(WEFT_ALLTOALLV) | WEFT_BIT(WEFT_ALLTOALLW) | WEFT_NEIGHBOR_COLLECTIVES,
};

static inline bool weft_plan_collective_in(weft_collective_t collective, uint32_t set)
{
    return (set & WEFT_BIT(collective)) != 0;
}

/* MPI's name in lower case, without its prefix. */
const char *weft_plan_collective_name(weft_collective_t collective);

/* The part of a buffer that goes to `peer`, or comes from it. It may be empty. Offsets may
 * differ between ranks, and blocks that are sent may overlap. */
typedef struct weft_block {
    int peer;
    size_t offset;
    size_t bytes;
} weft_block_t;

typedef struct weft_blocks {
    int count;
    const weft_block_t *at;
} weft_blocks_t;

/* What the two buffers hold, with B for `bytes` and N for the number of ranks:
 *
 *                         input               result              in place, the input is
 *   bcast                 -                   B                   -
 *   gather                B                   N * B at the root   the root's block of the result
 *   gatherv               sends[0]            receives, at root   the root's block of the result
 *   scatter               N * B at the root   B                   (the root has no result)
 *   scatterv              sends, at root      receives[0]         (the root has no result)
 *   allgather             B                   N * B               my block of the result
 *   allgatherv            my block's bytes    receives            my block of the result
 *   alltoall              N * B               N * B               the result
 *   alltoallv, w          sends               receives            the result
 *   reduce                B                   B at the root       the result
 *   allreduce, (ex)scan   B                   B                   the result
 *   reduce_scatter_block  N * B               B                   where the result starts
 *   reduce_scatter        sends, end to end   my block's bytes    where the result starts
 *   neighbor_*            sends               receives            -
 *
 * Lists with a block for every rank are in rank order. In a neighbour collective, my k-th block
 * for a peer is that peer's k-th from me, and a peer may be this rank. For allgatherv and
 * reduce_scatter, `bytes` is the sum of the blocks; other collectives with lists leave it 0. */
typedef struct weft_shape {
    weft_collective_t collective;
    int root; /* 0 where there is none */
    size_t bytes;
    size_t unit;   /* bytes of a reduction that its op must get together; otherwise 1 */
    bool ordered;  /* the op does not commute, so operands go in rank order */
    bool inexact;  /* regrouping the operands may change the bits: floats and user ops */
    bool in_place; /* may differ between ranks, except in alltoall; so it must not change what is
                      sent */
    /* An empty block is a message too, since its receiver may have offered room. Equal on all
     * ranks, and only where blocks have lists of counts. */
    bool sends_empty;
    weft_blocks_t sends;
    weft_blocks_t receives;
    /* How many like it came before, which is what planning may be charged to. Equal on all ranks.
     */
    uint32_t calls;
    const weft_epoch_t *epoch; /* equal on all ranks too, unless the collective is WEFT_SIZELESS */
} weft_shape_t;

static inline bool weft_plan_blocks_equal(const weft_blocks_t *a, const weft_blocks_t *b)
{
    bool same = a->count == b->count;
    for (int i = 0; same && i < a->count; i++) {
        same = a->at[i].bytes == b->at[i].bytes && a->at[i].offset == b->at[i].offset &&
               a->at[i].peer == b->at[i].peer;
    }
    return same;
}

/* Whether they are equal, but for `calls` and `epoch`. */
static inline bool weft_plan_shapes_match(const weft_shape_t *a, const weft_shape_t *b)
{
    return a->bytes == b->bytes && a->collective == b->collective && a->root == b->root &&
           a->unit == b->unit && a->ordered == b->ordered && a->inexact == b->inexact &&
           a->in_place == b->in_place && a->sends_empty == b->sends_empty &&
           weft_plan_blocks_equal(&a->sends, &b->sends) &&
           weft_plan_blocks_equal(&a->receives, &b->receives);
}

/* What counters take for a call's size: the one that rules see, or else what this rank sends. */
static inline size_t weft_plan_shape_counted_bytes(const weft_shape_t *shape)
{
    size_t bytes = shape->bytes;
    for (int i = 0; shape->bytes == 0 && i < shape->sends.count; i++) {
        bytes += shape->sends.at[i].bytes;
    }
    return bytes;
}

/* How far the buffers of `rank` among `size` reach; 0 where it has none. */
size_t weft_plan_shape_input_bytes(const weft_shape_t *shape, int size, int rank);
size_t weft_plan_shape_result_bytes(const weft_shape_t *shape, int size, int rank);

/* Block `index` of a buffer that has several, whether they are equal or listed. */
weft_block_t weft_plan_shape_input_block(const weft_shape_t *shape, int index);
weft_block_t weft_plan_shape_result_block(const weft_shape_t *shape, int index);

/* The size of a rank's block, in a collective where all ranks know it. */
size_t weft_plan_shape_block_bytes(const weft_shape_t *shape, int rank);

/* Whether the input lies in the result, and if so at what offset. */
bool weft_plan_shape_input_in_result(const weft_shape_t *shape, int rank, size_t *offset);

#endif
