/* Gather and scatter along one k-nomial tree, with a subtree's blocks in one message. Allgather
 * is a gather and a bcast, and reduce-scatter a reduce and a scatter.
 * Cost: for N ranks, N - 1 messages in about log_k N rounds, or twice both for the last two. The
 * root stages all blocks, so it suits small ones.
 * Source: the binomial gather and scatter of MPICH and Open MPI, with any radix. */
#include "weft/bcol/patterns/staging.h"

static const char *build_block_tree(const weft_call_t *call, weft_builder_t *builder)
{
    if (!weft_bcol_staging_fits(call)) {
        return WEFT_TOO_LARGE_TO_STAGE;
    }
    const weft_collective_t collective = call->shape->collective;
    const weft_subgroup_t all = weft_bcol_subgroup_all(call);
    const int top =
        weft_plan_collective_in(collective, WEFT_ALLGATHERS) ? all.ranks[0] : call->shape->root;
    const weft_tree_t tree = weft_bcol_staging_tree(call, builder, &all, top);
    const bool whole =
        call->rank == top ||
        weft_plan_collective_in(collective, WEFT_BIT(WEFT_ALLGATHERV) | WEFT_REDUCE_SCATTERS);
    weft_staging_t staging;
    if (!weft_bcol_staging_create(call, builder, whole ? 0 : tree.own.first,
                                  whole ? call->size : tree.own.last, &staging)) {
        return NULL;
    }

    if (weft_plan_collective_in(collective, WEFT_GATHERS | WEFT_ALLGATHERS)) {
        weft_bcol_staging_gather(builder, &tree, &staging);
        if (collective != WEFT_GATHER) {
            weft_bcol_staging_distribute(call, builder, &all, &staging);
        } else if (whole) {
            weft_bcol_staging_copy_out(call, builder, &staging);
        }
    } else {
        if (whole) {
            weft_bcol_staging_copy_in(call, builder, &staging);
        }
        if (collective != WEFT_SCATTER) {
            weft_bcol_fan_in(builder, &tree, staging.space, staging.space);
        }
        weft_bcol_staging_scatter(builder, &tree, &staging);
    }
    return NULL;
}

const weft_entry_t weft_bcol_block_tree = {
    .name = "tree",
    .collectives =
        WEFT_BIT(WEFT_GATHER) | WEFT_BIT(WEFT_SCATTER) | WEFT_ALLGATHERS | WEFT_REDUCE_SCATTERS,
    .bcols = WEFT_ALL_BCOLS,
    .traits = WEFT_KEEPS_ORDER | WEFT_REPRODUCES,
    .build = build_block_tree,
};
