/* Reduce, bcast, or one after the other, along one tree that follows the hierarchy. Each level
 * is a k-nomial tree, or with radix 1 a chain.
 * Cost: over N ranks, a k-nomial tree takes ceil(log_k N) rounds with up to k - 1 whole messages
 * at the root in each, which suits small ones. A chain sends each byte once from each rank, and
 * is N - 1 hops deep, which suits large ones.
 * Source: the binomial trees of Thakur, Rabenseifner and Gropp, "Optimization of collective
 * communication operations in MPICH", 2005, with any radix. */
#include "weft/bcol/patterns/subgroup.h"

static const char *build_one_tree(const weft_call_t *call, weft_builder_t *builder)
{
    const int root = call->shape->root;
    const weft_subgroup_t all = weft_bcol_subgroup_all(call);
    const weft_range_t result = weft_plan_result(builder);
    if (call->shape->collective != WEFT_BCAST) {
        const weft_tree_t up = weft_bcol_tree(call, builder, &all, root);
        /* Sums in a pipe can go straight into shared memory. */
        const bool uses_result = call->rank == root || result.bytes < WEFT_FLAT_BYTES;
        const weft_range_t sum = weft_bcol_fan_in(builder, &up, weft_plan_input(builder),
                                                  uses_result ? result : (weft_range_t){0});
        if (call->rank == root) {
            weft_plan_copy(builder, result, sum);
        }
    }
    if (call->shape->collective != WEFT_REDUCE) {
        const weft_tree_t down = weft_bcol_down_tree(call, builder, &all, root, result.bytes);
        weft_bcol_fan_out(builder, &down, result);
    }
    return NULL;
}

const weft_entry_t weft_bcol_one_tree = {
    .name = "tree",
    .collectives = WEFT_BIT(WEFT_BARRIER) | WEFT_WHOLE_VECTOR,
    .bcols = WEFT_ALL_BCOLS,
    .traits = WEFT_KEEPS_ORDER | WEFT_REPRODUCES,
    .build = build_one_tree,
};
