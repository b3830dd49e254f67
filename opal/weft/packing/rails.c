#include "weft/packing/rails.h"

#include <stdlib.h>

#include "weft/packing/packer.h"

enum { MAX_RAILS = 8, MAX_HOSTS = 16 };

typedef struct rail {
    weft_arc_t arcs[MAX_HOSTS]; /* by terminal: from the switch to it */
    uint64_t rate;              /* of its slowest link */
} rail_t;

/* Whether the vertex is a switch with one link to each terminal. */
static bool find_rail(const weft_subgraph_t *subgraph, int vertex, rail_t *rail)
{
    const weft_out_arcs_t *out = &subgraph->out_arcs[vertex];
    unsigned reached = 0;
    rail->rate = UINT64_MAX;
    for (int i = out->to_junctions; i < out->count; i++) {
        const int terminal =
            subgraph->terminal_of[weft_fabric_arc_head(subgraph->fabric, out->arcs[i])];
        reached |= 1U << terminal;
        rail->arcs[terminal] = out->arcs[i];
        rail->rate = weft_min(rail->rate, subgraph->rates[out->arcs[i] / 2]);
    }
    return subgraph->terminal_of[vertex] == WEFT_JUNCTION &&
           out->count - out->to_junctions == subgraph->terminal_count &&
           reached + 1 == 1U << subgraph->terminal_count;
}

/* Returns their number, or 0 if the first terminal has another kind of link too. */
static int find_rails(const weft_subgraph_t *subgraph, rail_t *rails)
{
    const weft_out_arcs_t *ports = &subgraph->out_arcs[subgraph->vertex_of[0]];
    bool all = subgraph->terminal_count <= MAX_HOSTS && ports->count <= MAX_RAILS;
    for (int i = 0; all && i < ports->count; i++) {
        all =
            find_rail(subgraph, weft_fabric_arc_head(subgraph->fabric, ports->arcs[i]), &rails[i]);
    }
    return all ? ports->count : 0;
}

/* Adds the tree that goes round the rail from `start`. */
static weft_status_t add_chain(weft_packing_t *packing, const rail_t *rail, int hosts, int start,
                               uint64_t share)
{
    weft_packing_edge_t edges[MAX_HOSTS];
    weft_arc_t arcs[2 * MAX_HOSTS];
    weft_packing_tree_t chain = {start, hosts - 1, weft_max(share, 1), hosts - 1, 0, edges, arcs};
    for (int i = 0; i < hosts - 1; i++) {
        edges[i] = (weft_packing_edge_t){(start + i) % hosts, (start + i + 1) % hosts, 2 * i, 2};
        arcs[chain.arc_count++] = weft_fabric_arc_reverse(rail->arcs[edges[i].from]);
        arcs[chain.arc_count++] = rail->arcs[edges[i].to];
    }
    for (int i = 0; i < chain.arc_count; i++) {
        packing->loads[arcs[i]] += chain.share;
        packing->loads[weft_fabric_arc_reverse(arcs[i])] += packing->both_ways ? chain.share : 0;
    }
    if (packing->both_ways) {
        weft_next_hop_t next_hops[MAX_HOSTS];
        weft_packing_tree_centre(&chain, next_hops);
    }
    packing->depth = (packing->both_ways ? 2 : 1) * chain.depth;
    const weft_status_t status =
        weft_packing_tree_copy(&chain, &packing->trees[packing->tree_count]);
    packing->tree_count += status == WEFT_OK;
    return status;
}

/* The share of the vector whose chains start at a terminal. */
static uint64_t share_from(const weft_demand_t *demand, int hosts, int start)
{
    if (demand->pattern == WEFT_PATTERN_ALLGATHER) {
        return weft_packing_part_of(demand, start, WEFT_NOMINAL_BYTES);
    }
    if (demand->pattern == WEFT_PATTERN_ALLREDUCE) {
        return WEFT_NOMINAL_BYTES / hosts;
    }
    return start == demand->root ? WEFT_NOMINAL_BYTES : 0;
}

static weft_status_t add_chains(weft_packing_t *packing, const weft_demand_t *demand, int hosts,
                                const rail_t *rails, int count)
{
    uint64_t total_rate = 0;
    for (int i = 0; i < count; i++) {
        total_rate += rails[i].rate;
    }
    weft_status_t status = WEFT_OK;
    for (int start = 0; start < hosts; start++) {
        const uint64_t share = share_from(demand, hosts, start);
        weft_commodity_t *commodity = &packing->commodities[start % packing->commodity_count];
        commodity->first = packing->commodity_count > 1 ? packing->tree_count : 0;
        for (int i = 0; i < count && share > 0 && status == WEFT_OK; i++) {
            status = add_chain(packing, &rails[i], hosts, start,
                               weft_scale(share, rails[i].rate, total_rate));
            commodity->count++;
        }
    }
    return status;
}

weft_status_t weft_packing_rails_create(const weft_subgraph_t *subgraph,
                                        const weft_demand_t *demand, weft_packing_t **packing)
{
    *packing = NULL;
    rail_t rails[MAX_RAILS] = {0};
    const int count = weft_packing_takes_paths(demand) ? 0 : find_rails(subgraph, rails);
    if (count < 2) {
        return WEFT_OK;
    }
    weft_packing_t *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return WEFT_NO_MEMORY;
    }
    const int hosts = subgraph->terminal_count;
    made->is_rings = true;
    made->both_ways = demand->pattern == WEFT_PATTERN_ALLREDUCE;
    made->commodity_count = demand->pattern == WEFT_PATTERN_ALLGATHER ? hosts : 1;
    made->commodities = calloc(made->commodity_count, sizeof *made->commodities);
    made->trees = calloc((size_t) hosts * count, sizeof *made->trees);
    made->loads = calloc(subgraph->fabric->link_count, 2 * sizeof *made->loads);
    if (made->commodities == NULL || made->trees == NULL || made->loads == NULL ||
        add_chains(made, demand, hosts, rails, count) != WEFT_OK) {
        weft_packing_destroy(made);
        return WEFT_NO_MEMORY;
    }
    made->peak_ns = weft_packing_subgraph_peak_ns(subgraph, made->loads);
    *packing = made;
    return WEFT_OK;
}
