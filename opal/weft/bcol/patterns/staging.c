#include "weft/bcol/patterns/staging.h"

bool weft_bcol_staging_fits(const weft_call_t *call)
{
    const bool summed = weft_plan_collective_in(
        call->shape->collective, WEFT_BIT(WEFT_ALLGATHERV) | WEFT_BIT(WEFT_REDUCE_SCATTER));
    return call->shape->bytes * (summed ? 1 : (size_t) call->size) <= WEFT_MAX_STAGED;
}

bool weft_bcol_staging_create(const weft_call_t *call, weft_builder_t *builder, int first, int last,
                              weft_staging_t *staging)
{
    size_t *offsets = weft_plan_builder_alloc(builder, (size_t) last + 1, sizeof *offsets);
    if (offsets == NULL) {
        return false;
    }
    for (int i = first; i < last; i++) {
        offsets[i + 1] = offsets[i] + weft_plan_shape_block_bytes(
                                          call->shape, call->hierarchy->ranks[i % call->size]);
    }
    *staging = (weft_staging_t){weft_plan_scratch(builder, offsets[last]), offsets, first};
    return true;
}

void weft_bcol_staging_copy_in(const weft_call_t *call, weft_builder_t *builder,
                               const weft_staging_t *staging)
{
    for (int i = staging->first; i < staging->first + call->size; i++) {
        weft_plan_copy(builder, weft_bcol_staging_part(staging, i, i + 1),
                       weft_plan_input_block(builder, call->hierarchy->ranks[i % call->size]));
    }
}

void weft_bcol_staging_copy_out(const weft_call_t *call, weft_builder_t *builder,
                                const weft_staging_t *staging)
{
    for (int i = staging->first; i < staging->first + call->size; i++) {
        weft_plan_copy(builder,
                       weft_plan_result_block(builder, call->hierarchy->ranks[i % call->size]),
                       weft_bcol_staging_part(staging, i, i + 1));
    }
}

weft_tree_t weft_bcol_staging_tree(const weft_call_t *call, weft_builder_t *builder,
                                   const weft_subgroup_t *subgroup, int root)
{
    weft_call_t branching = *call;
    branching.knobs.radix += call->knobs.radix == 1;
    branching.knobs.host_radix += call->knobs.host_radix == 1;
    weft_tree_t tree = weft_bcol_tree(&branching, builder, subgroup, root);

    const int start = call->hierarchy->position[subgroup->ranks[0]];
    weft_branch_t *children =
        weft_plan_builder_alloc(builder, (size_t) tree.child_count, sizeof *children);
    tree.child_count = children == NULL ? 0 : tree.child_count;
    for (int i = 0; i < tree.child_count; i++) {
        const weft_branch_t child = tree.children[i];
        children[i] = (weft_branch_t){child.rank, start + child.first, start + child.last};
    }
    tree.children = children;
    tree.me += start;
    tree.own.first += start;
    tree.own.last += start;
    return tree;
}

void weft_bcol_staging_gather(weft_builder_t *builder, const weft_tree_t *tree,
                              const weft_staging_t *staging)
{
    if (tree->child_count == 0 && tree->parent != WEFT_NOBODY) {
        weft_plan_send(builder, weft_plan_input(builder), tree->parent);
        return;
    }
    weft_plan_copy(builder, weft_bcol_staging_part(staging, tree->me, tree->me + 1),
                   weft_plan_input(builder));
    for (int i = 0; i < tree->child_count; i++) {
        const weft_branch_t *child = &tree->children[i];
        weft_plan_recv(builder, weft_bcol_staging_part(staging, child->first, child->last),
                       child->rank);
    }
    if (tree->parent != WEFT_NOBODY) {
        weft_plan_send(builder, weft_bcol_staging_part(staging, tree->own.first, tree->own.last),
                       tree->parent);
    }
}

void weft_bcol_staging_scatter(weft_builder_t *builder, const weft_tree_t *tree,
                               const weft_staging_t *staging)
{
    const weft_range_t result = weft_plan_result(builder);
    if (tree->child_count == 0 && tree->parent != WEFT_NOBODY) {
        weft_plan_recv(builder, result, tree->parent);
        return;
    }
    if (tree->parent != WEFT_NOBODY) {
        weft_plan_recv(builder, weft_bcol_staging_part(staging, tree->own.first, tree->own.last),
                       tree->parent);
    }
    for (int i = tree->child_count - 1; i >= 0; i--) {
        const weft_branch_t *child = &tree->children[i];
        weft_plan_send(builder, weft_bcol_staging_part(staging, child->first, child->last),
                       child->rank);
    }
    if (result.bytes > 0) {
        weft_plan_copy(builder, result, weft_bcol_staging_part(staging, tree->me, tree->me + 1));
    }
}

/* The results of an allgather are laid out alike, so only one rank need sort the blocks. */
void weft_bcol_staging_distribute(const weft_call_t *call, weft_builder_t *builder,
                                  const weft_subgroup_t *subgroup, const weft_staging_t *staging)
{
    const bool are_alike = call->shape->collective == WEFT_ALLGATHER;
    const weft_range_t data = are_alike ? weft_plan_result(builder) : staging->space;
    const weft_tree_t tree =
        weft_bcol_down_tree(call, builder, subgroup, subgroup->ranks[0], data.bytes);
    if (are_alike && subgroup->me == 0) {
        weft_bcol_staging_copy_out(call, builder, staging);
    }
    weft_bcol_fan_out(builder, &tree, data);
    if (!are_alike) {
        weft_bcol_staging_copy_out(call, builder, staging);
    }
}
