/* Small blocks, one for each rank, staged end to end in the hierarchy's order. The blocks of a host
 * or a branch then travel as one message, however the ranks are placed. */
#ifndef WEFT_BCOL_PATTERNS_STAGING_H
#define WEFT_BCOL_PATTERNS_STAGING_H

#include "weft/bcol/patterns/subgroup.h"

/* The most that an algorithm may stage in one piece of scratch. */
enum { WEFT_MAX_STAGED = 4 * 1024 * 1024 };

#define WEFT_TOO_LARGE_TO_STAGE "it would stage more than 4 MiB"

/* Holds the blocks from the hierarchy's position `first` on. Positions wrap around: with N ranks,
 * N + i is the same as i. */
typedef struct weft_staging {
    weft_range_t space;
    const size_t *offsets; /* by position */
    int first;
} weft_staging_t;

/* Whether a block for every rank comes to no more than that. */
bool weft_bcol_staging_fits(const weft_call_t *call);

/* Makes scratch for positions [first, last), where last <= 2 N. False if the builder fails. */
bool weft_bcol_staging_create(const weft_call_t *call, weft_builder_t *builder, int first, int last,
                              weft_staging_t *staging);

static inline weft_range_t weft_bcol_staging_part(const weft_staging_t *staging, int first,
                                                  int last)
{
    return weft_plan_subrange(staging->space,
                              staging->offsets[first] - staging->offsets[staging->first],
                              staging->offsets[last] - staging->offsets[first]);
}

/* Copy every rank's block from the input, or to the result. The staging must hold them all. */
void weft_bcol_staging_copy_in(const weft_call_t *call, weft_builder_t *builder,
                               const weft_staging_t *staging);
void weft_bcol_staging_copy_out(const weft_call_t *call, weft_builder_t *builder,
                                const weft_staging_t *staging);

/* weft_bcol_tree without chains, for a subgroup whose positions in the hierarchy are consecutive.
 * Its branches are ranges of those positions. */
weft_tree_t weft_bcol_staging_tree(const weft_call_t *call, weft_builder_t *builder,
                                   const weft_subgroup_t *subgroup, int root);

/* Gathers the members' inputs in the root's staging. Each staging must hold its rank's subtree. */
void weft_bcol_staging_gather(weft_builder_t *builder, const weft_tree_t *tree,
                              const weft_staging_t *staging);

/* Scatters the root's staging to the members' results. */
void weft_bcol_staging_scatter(weft_builder_t *builder, const weft_tree_t *tree,
                               const weft_staging_t *staging);

/* Ends an allgather: fills the members' results from the staging of the subgroup's first rank. In
 * an allgatherv, every member's staging must hold all blocks. */
void weft_bcol_staging_distribute(const weft_call_t *call, weft_builder_t *builder,
                                  const weft_subgroup_t *subgroup, const weft_staging_t *staging);

#endif
