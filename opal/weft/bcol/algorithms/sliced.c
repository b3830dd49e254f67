/* Reduce-scatter and allgather, and the collectives that are made of them. Each slice of the
 * data has an owner, and a tree that is rooted there: a reduce-scatter runs up these trees, and
 * an allgather down. Levels are flat by default. Radix 1 gives the ring algorithms, and radix 2
 * the exchanges of recursive halving and doubling.
 * Cost: for S bytes in a slice for each of N ranks, a rank sends S (N - 1) / N in each phase,
 * which is the least possible. A phase is one hop deep on a flat level, and N - 1 on a ring. It
 * suits large messages.
 * Source: Rabenseifner, "Optimization of collective reduction operations", 2004. To build all
 * the variants from trees is Weft's own. */
#include "weft/base/minmax.h"
#include "weft/bcol/patterns/subgroup.h"

enum { MIN_SLICE = 1024, NETWORK_SLICE = 256 * 1024, MAX_SLICES = 1024 };

typedef struct slice {
    int owner;
    weft_tree_t tree;
    weft_tree_t down_tree;
    weft_range_t input;
    weft_range_t result; /* empty where this rank has no room for it */
} slice_t;

static bool has_blocks(const weft_call_t *call)
{
    return weft_plan_collective_in(call->shape->collective, WEFT_ALLGATHERS | WEFT_REDUCE_SCATTERS);
}

/* The ranks of a host that own slices. If the data starts or ends at a root on the only host, just
 * those in the root's outermost object: other owners would take it across that level twice. */
static weft_subgroup_t owners_on(const weft_call_t *call, int host)
{
    const weft_subgroup_t all = weft_bcol_subgroup_host(call, host);
    const uint8_t split = weft_bcol_outermost_split(&all, 0, all.size);
    if (call->hierarchy->host_count > 1 || call->shape->collective == WEFT_ALLREDUCE ||
        split == 0) {
        return all;
    }
    int first = call->hierarchy->position[call->shape->root];
    int last = first + 1;
    while (all.splits[first] < split) {
        first--;
    }
    while (last < all.size && all.splits[last] < split) {
        last++;
    }
    return (weft_subgroup_t){last - first, WEFT_NOBODY, all.ranks + first, all.splits + first};
}

/* Between hosts a message costs more than a reduction, so a host has one slice unless it is long.
 */
static size_t count_slices(const weft_call_t *call)
{
    if (has_blocks(call)) {
        return (size_t) call->size;
    }
    if (call->knobs.trees != 0) {
        return call->knobs.trees;
    }
    const size_t bytes = call->shape->bytes;
    const size_t hosts = (size_t) call->hierarchy->host_count;
    const size_t wanted = hosts == 1 ? (size_t) owners_on(call, 0).size
                                     : hosts * weft_max(bytes / hosts / NETWORK_SLICE, 1);
    const size_t most = weft_min(weft_max(bytes / MIN_SLICE, 2), MAX_SLICES);
    return weft_min(weft_min(wanted, most), (size_t) call->size);
}

/* Spreads the slices evenly over the hosts, and a host's over its owners. */
static int owner_of(const weft_call_t *call, size_t index, size_t count)
{
    const size_t scaled = index * (size_t) call->hierarchy->host_count;
    const weft_subgroup_t owners = owners_on(call, (int) (scaled / count));
    return owners.ranks[scaled % count * (size_t) owners.size / count];
}

static slice_t make_slice(const weft_call_t *call, weft_builder_t *builder, size_t index,
                          size_t count)
{
    const weft_collective_t collective = call->shape->collective;
    const weft_subgroup_t all = weft_bcol_subgroup_all(call);
    slice_t slice = {.owner = has_blocks(call) ? all.ranks[index] : owner_of(call, index, count)};
    const bool mine = slice.owner == call->rank;
    if (weft_plan_collective_in(collective, WEFT_ALLGATHERS)) {
        slice.input = weft_plan_input(builder);
        slice.result = weft_plan_result_block(builder, slice.owner);
    } else if (weft_plan_collective_in(collective, WEFT_REDUCE_SCATTERS)) {
        slice.input = weft_plan_input_block(builder, slice.owner);
        slice.result = mine ? weft_plan_result(builder) : (weft_range_t){0};
    } else {
        slice.input = weft_plan_slice(builder, weft_plan_input(builder), index, count);
        slice.result = weft_plan_slice(builder, weft_plan_result(builder), index, count);
    }
    if (weft_plan_collective_in(collective, WEFT_REDUCTIONS)) {
        slice.tree = weft_bcol_spread_tree(call, builder, &all, slice.owner);
    }
    if (!weft_plan_collective_in(collective, WEFT_REDUCE_SCATTERS | WEFT_BIT(WEFT_REDUCE))) {
        slice.down_tree = weft_bcol_spread_down_tree(call, builder, &all, slice.owner);
    }
    return slice;
}

/* Brings the slice to its owner, and in a reduce on to the root. */
static void collect_slice(const weft_call_t *call, weft_builder_t *builder, const slice_t *slice)
{
    const weft_shape_t *shape = call->shape;
    if (shape->collective == WEFT_BCAST) {
        weft_bcol_move(call, builder, slice->result, slice->owner, slice->result, shape->root);
    } else if (weft_plan_collective_in(shape->collective, WEFT_REDUCTIONS)) {
        const weft_range_t sum =
            weft_bcol_fan_in(builder, &slice->tree, slice->input, slice->result);
        const int to = shape->collective == WEFT_REDUCE ? shape->root : slice->owner;
        weft_bcol_move(call, builder, slice->result, to, sum, slice->owner);
    }
}

/* Fans out, but sends nothing to the root, which had it first. */
static void rebroadcast(const weft_call_t *call, weft_builder_t *builder, const slice_t *slice)
{
    const int root = call->shape->root;
    if (slice->down_tree.parent != WEFT_NOBODY && call->rank != root) {
        weft_plan_recv(builder, slice->result, slice->down_tree.parent);
    }
    for (int i = slice->down_tree.child_count - 1; i >= 0; i--) {
        if (slice->down_tree.children[i].rank != root) {
            weft_plan_send(builder, slice->result, slice->down_tree.children[i].rank);
        }
    }
}

static void distribute_slice(const weft_call_t *call, weft_builder_t *builder, const slice_t *slice)
{
    const weft_collective_t collective = call->shape->collective;
    const bool gathers = weft_plan_collective_in(collective, WEFT_ALLGATHERS);
    if (collective == WEFT_BCAST) {
        rebroadcast(call, builder, slice);
    } else if (gathers && slice->owner == call->rank) {
        weft_bcol_fan_out(builder, &slice->down_tree, slice->input);
    } else if (gathers || collective == WEFT_ALLREDUCE) {
        weft_bcol_fan_out(builder, &slice->down_tree, slice->result);
    }
}

static const char *build_sliced(const weft_call_t *call, weft_builder_t *builder)
{
    weft_call_t flat = *call;
    flat.knobs.radix = call->knobs.radix != 0 ? call->knobs.radix : WEFT_UNBOUNDED;
    flat.knobs.host_radix = call->knobs.host_radix != 0 ? call->knobs.host_radix : WEFT_UNBOUNDED;

    if (weft_plan_collective_in(call->shape->collective, WEFT_ALLGATHERS)) {
        weft_plan_copy(builder, weft_plan_result_block(builder, call->rank),
                       weft_plan_input(builder));
    }
    const size_t count = count_slices(call);
    slice_t *slices = weft_plan_builder_alloc(builder, count, sizeof *slices);
    for (size_t i = 0; slices != NULL && i < count; i++) {
        slices[i] = make_slice(&flat, builder, i, count);
        collect_slice(call, builder, &slices[i]);
    }
    for (size_t i = 0; slices != NULL && i < count; i++) {
        distribute_slice(call, builder, &slices[i]);
    }
    return NULL;
}

const weft_entry_t weft_bcol_sliced = {
    .name = "slices",
    .collectives = WEFT_WHOLE_VECTOR | WEFT_ALLGATHERS | WEFT_REDUCE_SCATTERS,
    .bcols = WEFT_ALL_BCOLS,
    .traits = WEFT_KEEPS_ORDER | WEFT_REPRODUCES,
    .build = build_sliced,
};
