/* Packs trees or paths into the subgraph, so that a demand loads its busiest link as little as can
 * be found. The result depends only on the arguments, so every rank finds the same. */
#ifndef WEFT_PACKING_PACKING_H
#define WEFT_PACKING_PACKING_H

#include "weft/base/minmax.h"
#include "weft/packing/demand.h"
#include "weft/packing/prices.h"

/* Past this many terminals, an allgather's terminals share a few trees. */
enum { WEFT_MAX_OWN_TREES = 64 };

/* A commodity is the data of one source, or of one pair of terminals. These trees divide it. */
typedef struct weft_commodity {
    int first;
    int count; /* 0 if there is no such data, or if it stays on its host */
} weft_commodity_t;

/* Bcast and allreduce have one commodity. Allgather has one for each source, which may be anywhere
 * in its trees, and scatter one for each sink. Alltoall's is at source * terminals + sink. */
typedef struct weft_packing {
    int commodity_count;
    int tree_count;
    weft_commodity_t *commodities;
    weft_packing_tree_t *trees;
    uint64_t *loads;  /* by arc, for a vector of WEFT_NOMINAL_BYTES bytes */
    uint64_t peak_ns; /* the busiest arc's time for that vector */
    bool both_ways;   /* data goes up each tree and down again */
    bool is_rings;    /* see rails.h */
    int depth;        /* the most hops that a byte makes, one after another */
} weft_packing_t;

typedef struct weft_packing_goal {
    int parts;  /* the most trees for a commodity; with shared trees, in all */
    int passes; /* how often each tree is grown */
    /* Shares fall from tree to tree, so that each fills the gaps that the last ones left. Then
     * one pass comes close, but the packing has many trees. */
    bool tapered;
    uint64_t bound_ns;    /* a time that no packing can beat, from weft_packing_bound */
    uint64_t hop_penalty; /* a hop of depth's time, as a fixed-point fraction of the bound */
} weft_packing_goal_t;

/* Roughly how many arcs a pass looks at, for each of the goal's parts. */
uint64_t weft_packing_effort(const weft_subgraph_t *subgraph, const weft_demand_t *demand);

weft_status_t weft_packing_create(const weft_subgraph_t *subgraph, const weft_demand_t *demand,
                                  const weft_packing_goal_t *goal, weft_packing_t **packing);

/* Whether it is within a hundredth of the bound, which is as good as can be told. */
static inline bool weft_packing_is_at_bound(const weft_packing_t *packing,
                                            const weft_packing_goal_t *goal)
{
    return packing->peak_ns <= goal->bound_ns + goal->bound_ns / 100;
}

/* Accepts NULL. */
void weft_packing_destroy(weft_packing_t *packing);

typedef struct weft_extent {
    size_t offset;
    size_t bytes;
} weft_extent_t;

/* A commodity's `bytes` are laid end to end, and divided among its trees by their shares. This is
 * what its tree number `index` carries, in whole elements of `unit` bytes. */
weft_extent_t weft_packing_tree_extent(const weft_packing_t *packing,
                                       const weft_commodity_t *commodity, int index, size_t bytes,
                                       size_t unit);

/* The part of `block` that lies in `other`, from the block's start. It may be empty. */
static inline weft_extent_t weft_packing_extent_within(weft_extent_t block, weft_extent_t other)
{
    const size_t start = weft_max(block.offset, other.offset);
    const size_t end = weft_min(block.offset + block.bytes, other.offset + other.bytes);
    return start < end ? (weft_extent_t){start - block.offset, end - start} : (weft_extent_t){0, 0};
}

#endif
