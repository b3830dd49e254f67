/* A pairwise exchange with source routes, along which the net relays. A block is cut at offsets
 * that do not depend on its size, and its sender alone gives each piece a route. So this serves the
 * v and w variants, and follows link rates that the ranks have not agreed on.
 * If a sender's blocks are about equal, it takes the paths that are packed for equal blocks.
 * Otherwise it fills the shortest routes in proportion to their rates.
 * Cost: a message for each piece: one for 32 KiB, 20 for 4 MiB.
 * Source: Weft's own. */
#include "weft/base/hash.h"
#include "weft/base/scale.h"
#include "weft/bcol/patterns/subgroup.h"
#include "weft/bcol/schedule.h"

enum {
    MAX_PIECES = 160, /* of the largest block that there can be */
    MAX_PATHS = 64,
    /* The packing serves all of a group's calls, so they may take a while to repay it. */
    CALLS_TO_REPAY = 16,
};

typedef struct context {
    const weft_call_t *call;
    weft_builder_t *builder;
    bool gathers;
    bool scatters;
    const weft_schedule_t *schedule; /* NULL until the first large block is sent */
    const weft_packing_t *packing;   /* if that is NULL, there are these: */
    int *distances;                  /* by vertex: 1 + its links from this host, or 0 */
    uint64_t *widths;                /* by vertex: the rate of the shortest routes to it */
    uint64_t *loads;                 /* by arc */
} context_t;

static int vertex_of(const weft_call_t *call, int rank)
{
    return call->group->places[rank].at[WEFT_LEVEL_HOST];
}

static bool has_block(const context_t *ctx, int sender, int receiver)
{
    const int root = ctx->call->shape->root;
    return (!ctx->gathers || receiver == root) && (!ctx->scatters || sender == root);
}

/* Returns the number of pieces. Each has at most a fifth of the block, or else the minimum. */
static int cut_block(const context_t *ctx, weft_range_t block, int peer, weft_range_t *pieces)
{
    const bool is_local = vertex_of(ctx->call, peer) == vertex_of(ctx->call, ctx->call->rank);
    int count = 0;
    size_t at = 0;
    do {
        const size_t most = weft_round_down(weft_max(at / 4, WEFT_MIN_SPREAD_BYTES), 1024);
        const size_t bytes = is_local ? block.bytes : weft_min(most, block.bytes - at);
        pieces[count++] = weft_plan_subrange(block, at, bytes);
        at += bytes;
    } while (at < block.bytes);
    return count;
}

static bool are_blocks_even(const context_t *ctx)
{
    const weft_call_t *call = ctx->call;
    size_t total = 0;
    size_t largest = 0;
    size_t count = 0;
    for (int peer = 0; peer < call->size && !ctx->gathers; peer++) {
        if (vertex_of(call, peer) != vertex_of(call, call->rank)) {
            const size_t bytes = weft_bcol_block_to(call, ctx->builder, peer).bytes;
            total += bytes;
            largest = weft_max(largest, bytes);
            count++;
        }
    }
    return count == 0 || largest / 3 <= total / count / 2;
}

/* A breadth-first search from this host. */
static void measure_routes(context_t *ctx)
{
    const weft_subgraph_t *subgraph = ctx->schedule->subgraph;
    const weft_fabric_t *fabric = subgraph->fabric;
    weft_builder_t *builder = ctx->builder;
    int *queue = weft_plan_builder_alloc(builder, fabric->vertex_count, sizeof *queue);
    ctx->distances = weft_plan_builder_alloc(builder, fabric->vertex_count, sizeof *ctx->distances);
    ctx->widths = weft_plan_builder_alloc(builder, fabric->vertex_count, sizeof *ctx->widths);
    ctx->loads = weft_plan_builder_alloc(builder, fabric->link_count, 2 * sizeof *ctx->loads);
    if (ctx->loads == NULL) {
        return;
    }
    queue[0] = vertex_of(ctx->call, ctx->call->rank);
    ctx->distances[queue[0]] = 1;
    ctx->widths[queue[0]] = UINT64_MAX;
    for (int next = 0, end = 1; next < end; next++) {
        const int tail = queue[next];
        for (int i = 0; i < subgraph->out_arcs[tail].count; i++) {
            const weft_arc_t arc = subgraph->out_arcs[tail].arcs[i];
            const int head = weft_fabric_arc_head(fabric, arc);
            if (ctx->distances[head] == 0) {
                ctx->distances[head] = ctx->distances[tail] + 1;
                queue[end++] = head;
            }
            if (ctx->distances[head] == ctx->distances[tail] + 1) {
                ctx->widths[head] += weft_min(subgraph->rates[arc / 2], ctx->widths[tail]);
            }
        }
    }
}

/* Returns false if the plan has failed. */
static bool prepare_routes(context_t *ctx)
{
    if (ctx->schedule != NULL) {
        return ctx->packing != NULL || ctx->loads != NULL;
    }
    weft_status_t status = weft_bcol_schedule_get(ctx->call, false, &ctx->schedule);
    const bool packs = status == WEFT_OK && are_blocks_even(ctx) &&
                       ctx->schedule->search.first_due <= CALLS_TO_REPAY;
    if (packs) {
        weft_shape_t shape = *ctx->call->shape;
        shape.calls = CALLS_TO_REPAY;
        weft_call_t uncounted = *ctx->call;
        uncounted.shape = &shape;
        uncounted.tenure = NULL;
        status = weft_bcol_schedule_get(&uncounted, true, &ctx->schedule);
    }
    if (status != WEFT_OK) {
        weft_plan_builder_fail(ctx->builder, status);
        return false;
    }
    if (packs) {
        ctx->packing = ctx->schedule->packing;
        return true;
    }
    measure_routes(ctx);
    return ctx->loads != NULL;
}

/* When a way that has `load` would have carried half of a piece more. The head start, which `salt`
 * draws, spreads the blocks that have only one piece. */
static uint64_t midpoint(uint64_t load, size_t bytes, uint64_t rate, uint64_t salt)
{
    const uint64_t lead = load == 0 && bytes <= WEFT_MIN_SPREAD_BYTES ? salt % bytes : bytes / 2;
    return weft_scale(load + lead, UINT64_C(1) << 36, rate);
}

/* Walks back from the peer, each time over the least busy link that leads nearer to this host. */
static int32_t take_shortest_route(const context_t *ctx, int peer, size_t bytes)
{
    const weft_subgraph_t *subgraph = ctx->schedule->subgraph;
    int vertex = vertex_of(ctx->call, peer);
    const int length = ctx->distances[vertex] - 1;
    weft_arc_t *arcs = weft_plan_builder_alloc(ctx->builder, length, sizeof *arcs);
    if (arcs == NULL) {
        return WEFT_SHORTEST_ROUTE;
    }
    const uint64_t salt = weft_hash(ctx->call->rank, peer);
    for (int hop = length - 1; hop >= 0; hop--) {
        uint64_t soonest = UINT64_MAX;
        for (int i = 0; i < subgraph->out_arcs[vertex].count; i++) {
            const weft_arc_t arc = weft_fabric_arc_reverse(subgraph->out_arcs[vertex].arcs[i]);
            const int tail = weft_fabric_arc_tail(subgraph->fabric, arc);
            if (ctx->distances[tail] != hop + 1) {
                continue;
            }
            const uint64_t rate = weft_min(subgraph->rates[arc / 2], ctx->widths[tail]);
            const uint64_t time = midpoint(ctx->loads[arc], bytes, rate, weft_hash(salt, arc));
            arcs[hop] = time < soonest ? arc : arcs[hop];
            soonest = weft_min(soonest, time);
        }
        ctx->loads[arcs[hop]] += bytes;
        vertex = weft_fabric_arc_tail(subgraph->fabric, arcs[hop]);
    }
    return weft_plan_builder_route(ctx->builder, &(weft_route_t){length, arcs});
}

/* Takes the path that is furthest below its share of the block. `loads` is by path. */
static int32_t take_packed_path(const context_t *ctx, int peer, size_t bytes, uint64_t *loads)
{
    const weft_hierarchy_t *hierarchy = ctx->call->hierarchy;
    const int from = hierarchy->host_of[ctx->call->rank];
    const int to = hierarchy->host_of[peer];
    const int index = ctx->gathers ? from : ctx->scatters ? to : from * hierarchy->host_count + to;
    const weft_commodity_t *commodity = &ctx->packing->commodities[index];
    const weft_packing_tree_t *paths = &ctx->packing->trees[commodity->first];
    const uint64_t salt = weft_hash(ctx->call->rank, peer);
    int best = 0;
    uint64_t soonest = UINT64_MAX;
    for (int i = 0; i < commodity->count; i++) {
        const uint64_t time = midpoint(loads[i], bytes, paths[i].share, weft_hash(salt, i));
        best = time < soonest ? i : best;
        soonest = weft_min(soonest, time);
    }
    loads[best] += bytes;
    return weft_bcol_add_route(ctx->builder, weft_packing_tree_arcs(&paths[best]), ctx->gathers);
}

static void send_block(context_t *ctx, weft_range_t block, int peer)
{
    const weft_call_t *call = ctx->call;
    if (block.bytes < WEFT_MIN_SPREAD_BYTES ||
        vertex_of(call, peer) == vertex_of(call, call->rank) || !prepare_routes(ctx)) {
        weft_plan_send(ctx->builder, block, peer);
        return;
    }
    weft_range_t pieces[MAX_PIECES];
    int32_t routes[MAX_PIECES];
    uint64_t loads[MAX_PATHS] = {0};
    const int count = cut_block(ctx, block, peer, pieces);
    for (int i = count - 1; i >= 0; i--) { /* the small ones last, to even the loads out */
        routes[i] = ctx->packing != NULL ? take_packed_path(ctx, peer, pieces[i].bytes, loads)
                                         : take_shortest_route(ctx, peer, pieces[i].bytes);
    }
    for (int i = 0; i < count; i++) {
        weft_plan_send_via(ctx->builder, pieces[i], peer, routes[i]);
    }
}

static void receive_block(const context_t *ctx, weft_range_t block, int peer)
{
    weft_range_t pieces[MAX_PIECES];
    const int count = cut_block(ctx, block, peer, pieces);
    for (int i = 0; i < count; i++) {
        weft_plan_recv(ctx->builder, pieces[i], peer);
    }
}

static const char *build_spread_routes(const weft_call_t *call, weft_builder_t *builder)
{
    if (!call->group->setting->source_routed) {
        return "routes cannot be chosen on the PML path";
    }
    const weft_collective_t collective = call->shape->collective;
    context_t ctx = {
        .call = call,
        .builder = builder,
        .gathers = weft_plan_collective_in(collective, WEFT_GATHERS),
        .scatters = weft_plan_collective_in(collective, WEFT_SCATTERS),
    };
    const int me = call->rank;
    for (int gap = 1; gap < call->size; gap++) {
        const int peer = (me + gap) % call->size;
        if (has_block(&ctx, me, peer)) {
            send_block(&ctx, weft_bcol_block_to(call, builder, peer), peer);
        }
    }
    if (has_block(&ctx, me, me)) {
        weft_bcol_keep_own_block(call, builder);
    }
    for (int gap = 1; gap < call->size; gap++) {
        const int peer = (me + call->size - gap) % call->size;
        if (has_block(&ctx, peer, me)) {
            receive_block(&ctx, weft_bcol_block_from(call, builder, peer), peer);
        }
    }
    return NULL;
}

const weft_entry_t weft_bcol_spread_routes = {
    .name = "spread_routes",
    .collectives = WEFT_GATHERS | WEFT_SCATTERS | WEFT_ALLTOALLS,
    .bcols = WEFT_NETWORK_BCOLS,
    .traits = WEFT_NEEDS_FABRIC | WEFT_SWAPS_BLOCKS,
    .build = build_spread_routes,
};
