/* Reductions inside a host, into slices of shared memory. A slice's sum passes through every rank,
 * each of which adds its part from where the last one left it to where the next will read it. It
 * ends at the slice's owner, which in an allreduce multicasts it. The slices start at different
 * ranks, so that all work at once.
 * Cost: for S bytes, a rank reads and writes 3 S, and 2 S more to take an allreduce's result. A sum
 * enters each socket once. It takes a hop for each rank, so it suits large messages.
 * Source: the ring reduce-scatter, with an order that is Weft's own. */
#include "weft/base/minmax.h"
#include "weft/bcol/patterns/subgroup.h"

enum { MIN_SLICE = 8 * 1024 };

/* The positions in the hierarchy of one of the outermost objects that divide the host. */
typedef struct part {
    int first;
    int count;
} part_t;

static part_t part_at(const weft_subgroup_t *all, uint8_t split, int position)
{
    part_t part = {position, 1};
    for (; part.first > 0 && all->splits[part.first] < split; part.first--) {
        part.count++;
    }
    while (part.first + part.count < all->size && all->splits[part.first + part.count] < split) {
        part.count++;
    }
    return part;
}

/* The position after or before one, on the way of the slice whose owner is at `end`. A slice goes
 * through the parts in turn, and round each from the same place on. */
static int step_from(const weft_subgroup_t *all, uint8_t split, int end, int position, bool forward)
{
    const int turn = end - part_at(all, split, end).first + 1;
    const part_t part = part_at(all, split, position);
    const int next = (position - part.first + (forward ? 1 : part.count - 1)) % part.count;
    if ((forward ? next : position - part.first) != turn % part.count) {
        return part.first + next;
    }
    const int beside = forward ? part.first + part.count : part.first + all->size - 1;
    const part_t other = part_at(all, split, beside % all->size);
    return other.first + (turn - !forward) % other.count;
}

/* Leaves the sum of the ranks' `mine` in `result`, at the owner. */
static void reduce_slice(weft_builder_t *builder, const weft_subgroup_t *all, int end,
                         weft_range_t mine, weft_range_t result)
{
    const uint8_t split = weft_bcol_outermost_split(all, 0, all->size);
    const int before = step_from(all, split, end, all->me, false);
    weft_range_t sum = mine;
    if (before != end) {
        sum = all->me == end ? result : weft_plan_pipe(builder, mine.bytes);
        weft_plan_recv_reduce(builder, sum, mine, all->ranks[before], true);
    }
    if (all->me != end) {
        weft_plan_send(builder, sum, all->ranks[step_from(all, split, end, all->me, true)]);
    }
}

static size_t count_slices(const weft_call_t *call)
{
    const size_t wanted =
        call->knobs.trees != 0 ? call->knobs.trees : call->shape->bytes / MIN_SLICE;
    return weft_min(weft_max(wanted, 1), (size_t) call->size);
}

static void allreduce(const weft_call_t *call, weft_builder_t *builder, const weft_subgroup_t *all)
{
    const size_t count = count_slices(call);
    for (size_t i = 0; i < count; i++) {
        reduce_slice(builder, all, (int) (i * (size_t) all->size / count),
                     weft_plan_slice(builder, weft_plan_input(builder), i, count),
                     weft_plan_slice(builder, weft_plan_result(builder), i, count));
    }
    for (size_t i = 0; i < count; i++) {
        const int owner = all->ranks[i * (size_t) all->size / count];
        const weft_range_t slice = weft_plan_slice(builder, weft_plan_result(builder), i, count);
        if (owner != call->rank) {
            weft_plan_recv(builder, slice, owner);
        }
        for (int gap = 1; owner == call->rank && gap < all->size; gap++) {
            weft_plan_send(builder, slice, all->ranks[(all->me + gap) % all->size]);
        }
    }
}

static const char *build_shared_slices(const weft_call_t *call, weft_builder_t *builder)
{
    const weft_subgroup_t all = weft_bcol_subgroup_all(call);
    if (call->shape->collective == WEFT_ALLREDUCE) {
        allreduce(call, builder, &all);
        return NULL;
    }
    for (int end = 0; end < all.size; end++) {
        reduce_slice(builder, &all, end, weft_plan_input_block(builder, all.ranks[end]),
                     weft_plan_result(builder));
    }
    return NULL;
}

const weft_entry_t weft_bcol_shared_slices = {
    .name = "shared",
    .collectives = WEFT_BIT(WEFT_ALLREDUCE) | WEFT_REDUCE_SCATTERS,
    .bcols = WEFT_BIT(WEFT_BCOL_SHM),
    .ranks = {.min = 2},
    .build = build_shared_slices,
};
