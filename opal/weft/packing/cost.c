#include "weft/packing/cost.h"

#include <stdlib.h>

#include "weft/base/clock.h"
#include "weft/base/minmax.h"

/* What a message costs, beside the latency of its links. docs/schedules.md says how these were
 * measured over TCP. Fast Ethernet's offloads are assumed to cut them, and RDMA further. */
enum {
    LATENCY_NS = 25000,
    OVERHEAD_NS = 10000,
    FAST_BYTES_PER_SECOND = 2000000000,
    FAST_SPEEDUP = 4,
    RDMA_SPEEDUP = 10,
    /* Host time and link time overlap, so at most a quarter of the shorter one is added. */
    EXPOSED_PART = 4,
    FRAGMENT_GRAIN = 16384, /* halved on links where it would take over a millisecond */
    MAX_FRAGMENT = 1024 * 1024,
    MAX_RING = 8,              /* hosts, as in the default rules */
    TEXTBOOK_FRAGMENT = 65536, /* what the net usually cuts a long flow into */
};

static uint64_t speedup(const weft_subgraph_t *subgraph)
{
    if (subgraph->rdma) {
        return RDMA_SPEEDUP;
    }
    const uint64_t capacity = weft_packing_subgraph_capacity(subgraph, subgraph->vertex_of[0]);
    return subgraph->rated && capacity >= FAST_BYTES_PER_SECOND ? FAST_SPEEDUP : 1;
}

static uint64_t message_latency_ns(const weft_subgraph_t *subgraph)
{
    return LATENCY_NS / speedup(subgraph);
}

static uint64_t square_root(uint64_t value)
{
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << 31; bit > 0; bit /= 2) {
        root += (root + bit) * (root + bit) <= value ? bit : 0;
    }
    return root;
}

typedef struct host_work {
    uint64_t flows;
    uint64_t bytes;
    uint64_t uplink_ns;
} host_work_t;

static void add_work(host_work_t *work, uint64_t flows, uint64_t bytes, weft_profile_t *profile)
{
    work->flows += flows;
    work->bytes += bytes;
    profile->host_flows = weft_max(profile->host_flows, work->flows);
    profile->host_bytes = weft_max(profile->host_bytes, work->bytes);
}

weft_profile_t weft_packing_profile_idle(const weft_subgraph_t *subgraph)
{
    return (weft_profile_t){.latency_ns = message_latency_ns(subgraph),
                            .overhead_ns = OVERHEAD_NS / speedup(subgraph)};
}

weft_status_t weft_packing_profile(const weft_subgraph_t *subgraph, const weft_packing_t *packing,
                                   weft_profile_t *profile)
{
    host_work_t *work = calloc(subgraph->terminal_count, sizeof *work);
    if (work == NULL) {
        return WEFT_NO_MEMORY;
    }
    *profile = weft_packing_profile_idle(subgraph);
    profile->peak_ns = packing->peak_ns;
    profile->depth = packing->depth;
    const uint64_t ways = packing->both_ways ? 2 : 1;
    const uint64_t sources =
        weft_max(packing->commodity_count / weft_max(packing->tree_count, 1), 1);
    uint64_t carried = 1;
    uint64_t carrying_ns = 0;
    for (const weft_packing_tree_t *tree = packing->trees;
         tree < packing->trees + packing->tree_count; tree++) {
        const uint64_t flows = tree->edge_count + 1 == subgraph->terminal_count ? sources : 1;
        profile->largest_share = weft_max(profile->largest_share, tree->share / flows);
        for (const weft_packing_edge_t *edge = tree->edges; edge < tree->edges + tree->edge_count;
             edge++) {
            add_work(&work[edge->from], ways * flows, ways * tree->share, profile);
            add_work(&work[edge->to], ways * flows, ways * tree->share, profile);
            const weft_route_t route = weft_packing_edge_route(tree, edge);
            uint64_t slowest_ns = 0;
            uint64_t route_ns = 0;
            for (int i = 0; i < route.length; i++) {
                slowest_ns = weft_max(
                    slowest_ns, weft_packing_subgraph_ns(subgraph, route.arcs[i], tree->share));
                route_ns += subgraph->fabric->links[route.arcs[i] / 2].latency_ns;
            }
            carried += tree->share;
            if (slowest_ns > weft_packing_subgraph_ns(subgraph, route.arcs[0], tree->share) &&
                slowest_ns >
                    weft_packing_subgraph_ns(subgraph, route.arcs[route.length - 1], tree->share)) {
                work[edge->from].uplink_ns += slowest_ns;
                work[edge->to].uplink_ns += packing->both_ways ? slowest_ns : 0;
                profile->uplink_ns =
                    weft_max(profile->uplink_ns,
                             weft_max(work[edge->from].uplink_ns, work[edge->to].uplink_ns));
            }
            carrying_ns += slowest_ns;
            profile->route_ns = weft_max(profile->route_ns, route_ns);
        }
    }
    profile->hop_ns = weft_scale(carrying_ns, WEFT_NOMINAL_BYTES, carried);
    free(work);
    return WEFT_OK;
}

/* A side that is busy for under half of the time seldom holds up the other. */
static uint64_t overlapped_ns(uint64_t wire_ns, uint64_t host_ns)
{
    const uint64_t longer = weft_max(wire_ns, host_ns);
    const uint64_t shorter = weft_min(wire_ns, host_ns);
    return longer + weft_min(shorter, weft_scale(shorter, 2 * shorter, longer + 1)) / EXPOSED_PART;
}

weft_cost_t weft_packing_cost(const weft_profile_t *profile, uint64_t bytes, size_t fragment)
{
    const uint64_t host_bytes = weft_scale(profile->host_bytes, bytes, WEFT_NOMINAL_BYTES);
    const uint64_t relays = profile->depth > 0 ? profile->depth - 1 : 0;
    const uint64_t relaying_ns = weft_scale(profile->hop_ns, relays, 1);
    if (fragment == 0) {
        /* Where the time to fill the pipeline equals the overhead of the messages. */
        const uint64_t overhead = weft_scale(host_bytes, profile->overhead_ns, EXPOSED_PART);
        fragment = square_root(weft_scale(overhead, WEFT_NOMINAL_BYTES, relaying_ns + 1));
        const bool slow = weft_scale(profile->hop_ns, FRAGMENT_GRAIN, WEFT_NOMINAL_BYTES) > WEFT_MS;
        fragment = weft_round_up(fragment + 1, slow ? FRAGMENT_GRAIN / 2 : FRAGMENT_GRAIN);
        fragment = weft_min(fragment, MAX_FRAGMENT);
    }
    const uint64_t largest = weft_scale(profile->largest_share, bytes, WEFT_NOMINAL_BYTES);
    const uint64_t messages = weft_max(profile->host_flows, host_bytes / fragment) +
                              weft_min(profile->host_flows, host_bytes / fragment) / 2;
    const uint64_t wire_ns = weft_scale(profile->peak_ns, bytes, WEFT_NOMINAL_BYTES);
    const uint64_t host_ns = weft_scale(profile->overhead_ns, messages, 1);
    const uint64_t fill_ns =
        weft_scale(relaying_ns, weft_min(fragment, largest), WEFT_NOMINAL_BYTES);
    return (weft_cost_t){
        .ns = overlapped_ns(wire_ns, host_ns) + fill_ns +
              weft_scale(profile->latency_ns + profile->route_ns, profile->depth, 1),
        .fill_ns = fill_ns,
        .fragment = fragment,
    };
}

int weft_packing_log_rounds(const weft_subgraph_t *subgraph)
{
    int rounds = 1;
    while (INT64_C(1) << rounds < subgraph->terminal_count) {
        rounds++;
    }
    return rounds;
}

bool weft_packing_cost_is_latency_bound(const weft_subgraph_t *subgraph, uint64_t ns)
{
    return ns < 2 * message_latency_ns(subgraph) * weft_packing_log_rounds(subgraph);
}

/* The time for WEFT_NOMINAL_BYTES bytes through the best port of the worst-connected terminal. */
static uint64_t one_port_ns(const weft_subgraph_t *subgraph)
{
    uint64_t worst = 0;
    for (int t = 0; t < subgraph->terminal_count; t++) {
        const weft_out_arcs_t *out_arcs = &subgraph->out_arcs[subgraph->vertex_of[t]];
        uint64_t best = UINT64_MAX;
        for (int i = 0; i < out_arcs->count; i++) {
            best = weft_min(
                best, weft_packing_subgraph_ns(subgraph, out_arcs->arcs[i], WEFT_NOMINAL_BYTES));
        }
        worst = weft_max(worst, best);
    }
    return worst;
}

static uint64_t textbook_wire_ns(const weft_subgraph_t *subgraph, const weft_demand_t *demand,
                                 uint64_t bound_ns, uint64_t bytes)
{
    const uint64_t terminals = subgraph->terminal_count;
    const int rounds = weft_packing_log_rounds(subgraph);
    const uint64_t latency_ns = rounds * message_latency_ns(subgraph);
    const uint64_t vector_ns = weft_scale(one_port_ns(subgraph), bytes, WEFT_NOMINAL_BYTES);
    const uint64_t parts_ns = vector_ns - vector_ns / terminals;
    const uint64_t least_ns = weft_scale(bound_ns, bytes, WEFT_NOMINAL_BYTES);
    /* Flows that collide at random take 1.5 times as long as planned ones. */
    const uint64_t exchange_ns = weft_scale(weft_max(least_ns, parts_ns), 3, 2);
    switch (demand->pattern) {
    case WEFT_PATTERN_BCAST:
    case WEFT_PATTERN_ALLREDUCE:
        return weft_min(latency_ns + weft_scale(weft_max(least_ns, vector_ns), rounds, 1),
                        2 * (latency_ns + exchange_ns));
    case WEFT_PATTERN_ALLTOALL:
        return latency_ns + weft_scale(weft_max(least_ns, parts_ns / terminals), 3, 2);
    case WEFT_PATTERN_ALLGATHER: /* on one switch, no two flows of a ring collide */
        if (subgraph->fabric->link_count == subgraph->terminal_count &&
            subgraph->fabric->vertex_count == subgraph->terminal_count + 1 &&
            terminals <= MAX_RING) {
            return weft_min(latency_ns + exchange_ns,
                            latency_ns + weft_scale(weft_max(least_ns, parts_ns), 9, 8));
        }
        return latency_ns + exchange_ns;
    default:
        return latency_ns + exchange_ns;
    }
}

uint64_t weft_packing_cost_of_textbook(const weft_subgraph_t *subgraph, const weft_demand_t *demand,
                                       uint64_t bound_ns, uint64_t bytes)
{
    const uint64_t host_bytes =
        demand->pattern == WEFT_PATTERN_ALLTOALL ? bytes / subgraph->terminal_count : bytes;
    const uint64_t messages =
        2 * (weft_packing_log_rounds(subgraph) + host_bytes / TEXTBOOK_FRAGMENT);
    return textbook_wire_ns(subgraph, demand, bound_ns, bytes) +
           weft_scale(OVERHEAD_NS / speedup(subgraph), messages, EXPOSED_PART);
}

uint64_t weft_packing_cost_of_hop(const weft_subgraph_t *subgraph, uint64_t least_ns)
{
    const uint64_t overhead_ns = OVERHEAD_NS / speedup(subgraph);
    const uint64_t fragment_ns =
        square_root(weft_scale(least_ns, overhead_ns, 1 + square_root(subgraph->terminal_count)));
    const uint64_t hop_ns = message_latency_ns(subgraph) + fragment_ns;
    return weft_min(weft_scale(hop_ns, WEFT_FIXED_ONE, least_ns + 1), WEFT_FIXED_ONE);
}
