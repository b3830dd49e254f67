/* Bcast, reduce, allreduce, allgather and reduce-scatter over spanning trees that are packed
 * into the fabric (packing/packing.h). The data is divided among the trees, and a tree's part
 * among channels. A channel has one leader on each host. The packed tree joins the leaders, and
 * each is the root of a binary tree of its host's ranks, or on the way down multicasts to them.
 * Every piece is reduced toward the rank
 * that owns it, broadcast from there, or both, and all pieces flow at once.
 * Cost: the time of the busiest link, plus a fragment time for each hop of depth. The first call
 * also pays for the packing. It suits large messages.
 * Source: tree packing for collectives is Blink's (arXiv 1910.04940). The packer and the
 * channels are Weft's own. */
#include <stdlib.h>

#include "weft/base/minmax.h"
#include "weft/bcol/schedule.h"

enum {
    CHANNEL_BYTES_PER_SECOND = 2000000000, /* what one core can be expected to carry */
    UNRATED_CHANNELS = 4,
    MIN_CHANNEL_BYTES = 256 * 1024,
};

typedef struct neighbor {
    int peer;
    int32_t route;
    int tree_edge; /* of the packed tree, or WEFT_NO_EDGE inside the host */
    int height;    /* of the subtree beyond it */
} neighbor_t;

typedef struct context {
    const weft_call_t *call;
    const weft_hierarchy_t *hierarchy;
    weft_builder_t *builder;
    int host;
    int channels; /* how many ranks of a host share its network traffic */

    const weft_packing_tree_t *tree;
    weft_next_hop_t *next_hops; /* of that tree's hosts, from this one */
    neighbor_t *host_neighbors; /* in that tree, by rising height. Peers are hosts */
    int host_neighbor_count;

    neighbor_t parent; /* in the current piece's tree of ranks */
    neighbor_t *children;
    int child_count;
} context_t;

static int count_channels(const weft_call_t *call, const weft_subgraph_t *subgraph)
{
    uint64_t channels = subgraph->rated ? 1 : UNRATED_CHANNELS;
    for (int host = 0; subgraph->rated && host < subgraph->terminal_count; host++) {
        const uint64_t capacity =
            weft_packing_subgraph_capacity(subgraph, subgraph->vertex_of[host]);
        channels = weft_max(channels, capacity / CHANNEL_BYTES_PER_SECOND);
    }
    return (int) weft_min(channels, call->group->ranks_per_host);
}

static int by_height(const void *a, const void *b)
{
    const neighbor_t *left = a;
    const neighbor_t *right = b;
    return left->height != right->height ? left->height - right->height
                                         : left->tree_edge - right->tree_edge;
}

static void select_tree(context_t *ctx, const weft_packing_tree_t *tree)
{
    if (ctx->tree == tree) {
        return;
    }
    ctx->tree = tree;
    ctx->host_neighbor_count = 0;
    weft_packing_tree_next_hops(tree, ctx->host, ctx->next_hops);
    for (int i = 0; i < tree->edge_count; i++) {
        const weft_packing_edge_t *tree_edge = &tree->edges[i];
        const bool inward = tree_edge->to == ctx->host;
        if (!inward && tree_edge->from != ctx->host) {
            continue;
        }
        neighbor_t neighbor = {.peer = inward ? tree_edge->from : tree_edge->to, .tree_edge = i};
        neighbor.route =
            weft_bcol_add_route(ctx->builder, weft_packing_edge_route(tree, tree_edge), inward);
        for (int host = 0; host <= tree->edge_count; host++) {
            if (ctx->next_hops[host].edge == i && ctx->next_hops[host].distance > neighbor.height) {
                neighbor.height = ctx->next_hops[host].distance;
            }
        }
        ctx->host_neighbors[ctx->host_neighbor_count++] = neighbor;
    }
    qsort(ctx->host_neighbors, ctx->host_neighbor_count, sizeof *ctx->host_neighbors, by_height);
}

/* Channels are spread evenly along a host's ranks, and so over its caches and sockets. */
static int leader_index(const context_t *ctx, int host, int channel)
{
    return channel * weft_bcol_ranks_on(ctx->hierarchy, host) / ctx->channels;
}

static int leader(const context_t *ctx, int host, int channel)
{
    return weft_bcol_rank_on(ctx->hierarchy, host, leader_index(ctx, host, channel));
}

static void add_neighbor(context_t *ctx, neighbor_t neighbor, bool toward_owner)
{
    if (toward_owner) {
        ctx->parent = neighbor;
    } else {
        ctx->children[ctx->child_count++] = neighbor;
    }
}

/* The host's ranks form a binary tree, rooted at the channel's leader, from which indices count.
 * Each subtree is a range of indices, so few edges leave a cache or a socket. */
static void find_neighbors_on_host(context_t *ctx, int channel, int owner)
{
    const weft_hierarchy_t *hierarchy = ctx->hierarchy;
    const int ranks = weft_bcol_ranks_on(hierarchy, ctx->host);
    const int first = leader_index(ctx, ctx->host, channel);
    const int mine = (weft_bcol_index_on_host(hierarchy, ctx->call->rank) + ranks - first) % ranks;
    const int owner_index =
        hierarchy->host_of[owner] == ctx->host
            ? (weft_bcol_index_on_host(hierarchy, owner) + ranks - first) % ranks
            : 0;
    int parent = WEFT_NOBODY;
    int end = ranks;
    for (int node = 0; node != mine;) {
        const int middle = (node + end + 2) / 2;
        parent = node;
        node = mine < middle ? node + 1 : middle;
        end = mine < middle ? middle : end;
    }
    neighbor_t neighbor = {.route = WEFT_SHORTEST_ROUTE, .tree_edge = WEFT_NO_EDGE};
    const int bounds[] = {mine + 1, (mine + end + 2) / 2, end};
    for (int i = 0; i < 2 && bounds[i] < end; i++) {
        neighbor.peer = weft_bcol_rank_on(hierarchy, ctx->host, first + bounds[i]);
        add_neighbor(ctx, neighbor, bounds[i] <= owner_index && owner_index < bounds[i + 1]);
    }
    if (parent != WEFT_NOBODY) {
        neighbor.peer = weft_bcol_rank_on(hierarchy, ctx->host, first + parent);
        add_neighbor(ctx, neighbor, owner_index < mine || owner_index >= end);
    }
}

/* On the way down, the first of the host's ranks to have a piece multicasts it to the others. */
static void find_readers_on_host(context_t *ctx, int channel, int owner)
{
    const weft_hierarchy_t *hierarchy = ctx->hierarchy;
    const int source =
        hierarchy->host_of[owner] == ctx->host ? owner : leader(ctx, ctx->host, channel);
    neighbor_t neighbor = {.peer = source, .route = WEFT_SHORTEST_ROUTE, .tree_edge = WEFT_NO_EDGE};
    if (source != ctx->call->rank) {
        add_neighbor(ctx, neighbor, true);
        return;
    }
    for (int i = 0; i < weft_bcol_ranks_on(hierarchy, ctx->host); i++) {
        neighbor.peer = weft_bcol_rank_on(hierarchy, ctx->host, i);
        if (neighbor.peer != source) {
            add_neighbor(ctx, neighbor, false);
        }
    }
}

/* Lists the children in the order in which their data can be expected. */
static void find_neighbors(context_t *ctx, int channel, int owner, bool goes_up)
{
    ctx->parent.peer = WEFT_NOBODY;
    ctx->child_count = 0;
    if (goes_up) {
        find_neighbors_on_host(ctx, channel, owner);
    } else {
        find_readers_on_host(ctx, channel, owner);
    }
    if (leader(ctx, ctx->host, channel) != ctx->call->rank) {
        return;
    }
    const int toward_owner = ctx->next_hops[ctx->hierarchy->host_of[owner]].edge;
    for (int i = 0; i < ctx->host_neighbor_count; i++) {
        neighbor_t neighbor = ctx->host_neighbors[i];
        neighbor.peer = leader(ctx, neighbor.peer, channel);
        add_neighbor(ctx, neighbor, neighbor.tree_edge == toward_owner);
    }
}

/* Adds the children's sums to `mine`, in `sum`, and passes that on. */
static void reduce_up(const context_t *ctx, weft_range_t mine, weft_range_t sum)
{
    for (int i = 0; i < ctx->child_count; i++) {
        weft_plan_recv_reduce(ctx->builder, sum, mine, ctx->children[i].peer, false);
        mine = sum;
    }
    if (ctx->parent.peer != WEFT_NOBODY) {
        weft_plan_send_via(ctx->builder, mine, ctx->parent.peer, ctx->parent.route);
    }
}

static void reduce_to_owner(const context_t *ctx, weft_range_t mine, weft_extent_t piece)
{
    weft_range_t sum = mine;
    if (ctx->parent.peer == WEFT_NOBODY) {
        sum = weft_bcol_extent_of(weft_plan_result(ctx->builder), piece);
    } else if (ctx->child_count > 0) {
        sum = weft_plan_pipe(ctx->builder, piece.bytes);
    }
    reduce_up(ctx, mine, sum);
}

static void bcast_down(const context_t *ctx, weft_range_t data)
{
    if (ctx->parent.peer != WEFT_NOBODY) {
        weft_plan_recv(ctx->builder, data, ctx->parent.peer);
    }
    for (int i = ctx->child_count - 1; i >= 0; i--) {
        weft_plan_send_via(ctx->builder, data, ctx->children[i].peer, ctx->children[i].route);
    }
}

static void move_piece(context_t *ctx, int channel, int owner, weft_extent_t piece)
{
    const weft_builder_t *builder = ctx->builder;
    if (piece.bytes == 0) {
        return;
    }
    find_neighbors(ctx, channel, owner,
                   weft_plan_collective_in(ctx->call->shape->collective, WEFT_REDUCTIONS));
    switch (ctx->call->shape->collective) {
    case WEFT_BCAST:
        bcast_down(ctx, weft_bcol_extent_of(weft_plan_result(builder), piece));
        break;
    case WEFT_REDUCE:
        reduce_to_owner(ctx, weft_bcol_extent_of(weft_plan_input(builder), piece), piece);
        break;
    case WEFT_ALLREDUCE:
        reduce_up(ctx, weft_bcol_extent_of(weft_plan_input(builder), piece),
                  weft_bcol_extent_of(weft_plan_result(builder), piece));
        find_neighbors(ctx, channel, owner, false);
        bcast_down(ctx, weft_bcol_extent_of(weft_plan_result(builder), piece));
        break;
    case WEFT_ALLGATHER:
    case WEFT_ALLGATHERV:
        bcast_down(ctx, weft_bcol_extent_of(owner == ctx->call->rank
                                                ? weft_plan_input(builder)
                                                : weft_plan_result_block(builder, owner),
                                            piece));
        break;
    default:
        reduce_to_owner(ctx, weft_bcol_extent_of(weft_plan_input_block(builder, owner), piece),
                        piece);
    }
}

/* Bcast, reduce and allreduce: each tree's part of the vector is divided among the channels. */
static void move_vector(context_t *ctx, const weft_packing_t *packing)
{
    const weft_shape_t *shape = ctx->call->shape;
    for (int t = 0; t < packing->tree_count; t++) {
        const weft_packing_tree_t *tree = &packing->trees[t];
        const weft_extent_t extent =
            weft_packing_tree_extent(packing, packing->commodities, t, shape->bytes, shape->unit);
        const size_t slices = weft_min(extent.bytes / MIN_CHANNEL_BYTES + 1, ctx->channels);
        const weft_range_t whole = {.offset = extent.offset, .bytes = extent.bytes};
        select_tree(ctx, tree);
        for (size_t i = 0; i < slices; i++) {
            const weft_range_t slice = weft_plan_slice(ctx->builder, whole, i, slices);
            const int channel = (int) ((t * slices + i) % ctx->channels);
            const int owner = packing->both_ways ? leader(ctx, tree->root, channel) : shape->root;
            move_piece(ctx, channel, owner, (weft_extent_t){slice.offset, slice.bytes});
        }
    }
}

/* Allgather and reduce-scatter: the blocks of one host's ranks, over that host's trees. */
static void move_blocks(context_t *ctx, const weft_packing_t *packing, int host)
{
    const weft_shape_t *shape = ctx->call->shape;
    const weft_commodity_t *commodity = &packing->commodities[host];
    const int ranks = weft_bcol_ranks_on(ctx->hierarchy, host);
    const size_t bytes = weft_bcol_host_bytes(ctx->call, host);
    for (int t = 0; t < commodity->count; t++) {
        const weft_extent_t extent =
            weft_packing_tree_extent(packing, commodity, t, bytes, shape->unit);
        weft_extent_t block = {0, 0};
        select_tree(ctx, &packing->trees[commodity->first + t]);
        for (int i = 0; i < ranks; i++) {
            const int owner = weft_bcol_rank_on(ctx->hierarchy, host, i);
            block = (weft_extent_t){block.offset + block.bytes,
                                    weft_plan_shape_block_bytes(shape, owner)};
            const int channel = (i * ctx->channels / ranks + (ranks < ctx->channels ? host : 0));
            move_piece(ctx, channel % ctx->channels, owner,
                       weft_packing_extent_within(block, extent));
        }
    }
}

static const char *build_packed_trees(const weft_call_t *call, weft_builder_t *builder)
{
    const char *declined = NULL;
    const weft_schedule_t *schedule = weft_bcol_schedule_begin(call, builder, &declined);
    if (schedule == NULL) {
        return declined;
    }
    const int hosts = call->hierarchy->host_count;
    context_t ctx = {
        .call = call,
        .hierarchy = call->hierarchy,
        .builder = builder,
        .host = call->hierarchy->host_of[call->rank],
        .channels = count_channels(call, schedule->subgraph),
        .next_hops = weft_plan_builder_alloc(builder, hosts, sizeof *ctx.next_hops),
        .host_neighbors = weft_plan_builder_alloc(builder, hosts, sizeof *ctx.host_neighbors),
        .children = weft_plan_builder_alloc(builder, hosts + call->group->ranks_per_host + 1,
                                            sizeof *ctx.children),
    };
    if (ctx.next_hops == NULL || ctx.host_neighbors == NULL || ctx.children == NULL) {
        return NULL;
    }
    if (schedule->demand.pattern != WEFT_PATTERN_ALLGATHER) {
        move_vector(&ctx, schedule->packing);
        return NULL;
    }
    for (int host = 0; host < hosts; host++) {
        move_blocks(&ctx, schedule->packing, host);
    }
    if (weft_plan_collective_in(call->shape->collective, WEFT_ALLGATHERS)) {
        weft_plan_copy(builder, weft_plan_result_block(builder, call->rank),
                       weft_plan_input(builder));
    }
    return NULL;
}

const weft_entry_t weft_bcol_packed_trees = {
    .name = "packed_trees",
    .collectives = WEFT_WHOLE_VECTOR | WEFT_ALLGATHERS | WEFT_REDUCE_SCATTERS,
    .bcols = WEFT_NETWORK_BCOLS,
    .traits = WEFT_NEEDS_FABRIC | WEFT_FOLLOWS_PACKING,
    .build = build_packed_trees,
};
