/* Reductions inside a host, into slices of shared memory. A slice's sum passes through every rank,
 * each of which adds its part where it lies. It
 * ends at the slice's owner, which in an allreduce multicasts it. The slices start at different
 * ranks, so that all work at once. `host_radix` cuts the way into so many shorter chains.
 * Cost: for S bytes, a rank reads and writes 3 S, and 2 S more to take an allreduce's result. A sum
 * enters each socket once. It takes a hop for each rank, so it suits large messages.
 * Source: the ring reduce-scatter, with an order that is Weft's own. */
#include "weft/base/minmax.h"
#include "weft/bcol/patterns/subgroup.h"
enum { MIN_SLICE = 8 * 1024 };

typedef struct context {
    weft_builder_t *builder;
    weft_subgroup_t all;
    uint8_t split; /* between the parts: the outermost objects that divide the host */
    int chains;
    int *way; /* of the current slice: ranks, the owner last */
} context_t;

static int end_of_part(const context_t *ctx, int position)
{
    do {
        position++;
    } while (position < ctx->all.size && ctx->all.splits[position] < ctx->split);
    return position;
}

/* The slice whose owner is at position `end` goes through the parts in turn, and round each from
 * the same place on. Returns this rank's place on the way. */
static int find_way(const context_t *ctx, int end)
{
    const weft_subgroup_t *all = &ctx->all;
    int turn = 1;
    while (turn <= end && all->splits[end + 1 - turn] < ctx->split) {
        turn++;
    }
    int mine = 0;
    for (int length = 0, first = end_of_part(ctx, end) % all->size; length < all->size;) {
        const int count = end_of_part(ctx, first) - first;
        for (int i = 0; i < count; i++) {
            const int position = first + (turn + i) % count;
            mine = position == all->me ? length : mine;
            ctx->way[length++] = all->ranks[position];
        }
        first = (first + count) % all->size;
    }
    return mine;
}

/* Leaves the sum of the ranks' `mine` in `result`, at the owner. With several chains, the way is
 * cut into pieces of equal length, each of which ends at the owner. */
static void reduce_slice(const context_t *ctx, int end, weft_range_t mine, weft_range_t result)
{
    const int place = find_way(ctx, end);
    const int last = ctx->all.size - 1;
    const int length = (int) weft_max((last + ctx->chains - 1) / ctx->chains, 1);
    if (place == last) {
        for (int tail = length - 1; tail < last + length - 1; tail += length) {
            weft_plan_recv_reduce(ctx->builder, result, mine,
                                  ctx->way[tail < last ? tail : last - 1], true);
            mine = result;
        }
        return;
    }
    weft_range_t sum = mine;
    if (place % length != 0) {
        sum = weft_plan_pipe(ctx->builder, mine.bytes);
        weft_plan_recv_reduce(ctx->builder, sum, mine, ctx->way[place - 1], true);
    }
    weft_plan_send(ctx->builder, sum, ctx->way[(place + 1) % length != 0 ? place + 1 : last]);
}

static size_t count_slices(const weft_call_t *call)
{
    const size_t wanted =
        call->knobs.trees != 0 ? call->knobs.trees : call->shape->bytes / MIN_SLICE;
    return weft_min(weft_max(wanted, 1), (size_t) call->size);
}

static void allreduce(const weft_call_t *call, const context_t *ctx)
{
    weft_builder_t *builder = ctx->builder;
    const weft_subgroup_t *all = &ctx->all;
    const size_t count = count_slices(call);
    for (size_t i = 0; i < count; i++) {
        reduce_slice(ctx, (int) (i * (size_t) all->size / count),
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
    const context_t ctx = {
        .builder = builder,
        .all = all,
        .split = weft_bcol_outermost_split(&all, 0, all.size),
        .chains = (int) weft_min(weft_max(call->knobs.host_radix, 1), (size_t) all.size),
        .way = weft_plan_builder_alloc(builder, (size_t) all.size, sizeof(int))};
    if (ctx.way == NULL) {
        return NULL;
    }
    weft_plan_builder_set_shares_sums(builder);
    if (call->shape->collective == WEFT_ALLREDUCE) {
        allreduce(call, &ctx);
        return NULL;
    }
    for (int end = 0; end < all.size; end++) {
        reduce_slice(&ctx, end, weft_plan_input_block(builder, all.ranks[end]),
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
