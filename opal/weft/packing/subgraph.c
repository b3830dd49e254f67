#include "weft/packing/subgraph.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/minmax.h"
#include "weft/base/sets.h"
#include "weft/fabric/route.h"

enum {
    TCP_PAYLOAD = 1448,
    ETHERNET_FRAME = 1514,
};

/* Which links may be used, from the fewest to the most. */
typedef enum scope { ONE_PORT, TERMINALS_ONLY, ANY_HOST, EVEN_IF_DOWN } scope_t;

static bool is_rdma_port(const char *port)
{
    const char *kind = weft_fabric_port_kind(port);
    return strcmp(kind, "ib") == 0 || strcmp(kind, "opa") == 0 || strcmp(kind, "hsn") == 0;
}

static const char *host_port(const weft_link_t *link)
{
    return link->port[0] != NULL ? link->port[0] : link->port[1];
}

/* Leaves bits per second in `rates`, or 0 where they are unknown. Returns what to assume there. */
static uint64_t read_rates(weft_subgraph_t *subgraph, const weft_epoch_t *epoch)
{
    const weft_fabric_t *fabric = subgraph->fabric;
    uint64_t assumed = UINT64_MAX;
    for (int i = 0; i < fabric->link_count; i++) {
        const weft_link_t *link = &fabric->links[i];
        subgraph->rates[i] = link->bits_per_second;
        if (link->bits_per_second != 0) {
            assumed = weft_min(assumed, link->bits_per_second);
            subgraph->rated = true;
        }
        subgraph->rdma |= host_port(link) != NULL && is_rdma_port(host_port(link));
    }
    assumed = subgraph->rated ? assumed : WEFT_ASSUMED_BITS_PER_SECOND;
    uint64_t fastest = 0;
    for (int i = 0; i < weft_fabric_epoch_count(epoch); i++) {
        const int link = epoch->links[i].link;
        subgraph->rates[link] = (uint64_t) epoch->links[i].kilobits_per_second * WEFT_KILOBIT;
        subgraph->down[link] = subgraph->rates[link] == 0;
        if (fabric->links[link].bits_per_second == 0) {
            fastest = weft_max(fastest, subgraph->rates[link]);
        }
    }
    subgraph->rated |= fastest != 0;
    return fastest != 0 ? fastest : assumed;
}

static void set_rates(weft_subgraph_t *subgraph, const weft_epoch_t *epoch)
{
    const uint64_t assumed = read_rates(subgraph, epoch);
    uint64_t last = 0;
    for (int i = 0; i < subgraph->fabric->link_count; i++) {
        const char *port = host_port(&subgraph->fabric->links[i]);
        uint64_t bits = subgraph->rates[i] != 0 ? subgraph->rates[i] : assumed;
        if (!subgraph->down[i]) {
            subgraph->uneven |= port == NULL || (last != 0 && bits != last);
            last = bits;
        }
        if (port != NULL ? !is_rdma_port(port) : !subgraph->rdma) {
            bits = weft_scale(bits, TCP_PAYLOAD, ETHERNET_FRAME);
        }
        subgraph->rates[i] = weft_max(bits / 8, 1);
    }
}

static bool is_on_a_switch(const weft_fabric_t *fabric, int host)
{
    const weft_vertex_t *vertex = &fabric->vertices[host];
    for (int i = 0; i < vertex->degree; i++) {
        if (!weft_fabric_is_host(fabric, weft_fabric_arc_head(fabric, vertex->arcs[i]))) {
            return true;
        }
    }
    return false;
}

/* Whether a sender that cannot choose its port may count on `arc`: the fastest way from a host to
 * the switches, or to a neighbour that the switches do not reach. */
static bool is_default_port(const weft_subgraph_t *subgraph, weft_arc_t arc)
{
    const weft_fabric_t *fabric = subgraph->fabric;
    const int tail = weft_fabric_arc_tail(fabric, arc);
    const int head = weft_fabric_arc_head(fabric, arc);
    if (!weft_fabric_is_host(fabric, tail)) {
        return true;
    }
    const bool cable = weft_fabric_is_host(fabric, head);
    if (cable && is_on_a_switch(fabric, tail) && is_on_a_switch(fabric, head)) {
        return false;
    }
    const uint64_t rate = subgraph->rates[arc / 2];
    for (int i = 0; i < fabric->vertices[tail].degree; i++) {
        const weft_arc_t other = fabric->vertices[tail].arcs[i];
        const int end = weft_fabric_arc_head(fabric, other);
        const uint64_t rival_rate = subgraph->rates[other / 2];
        if ((cable ? end == head : !weft_fabric_is_host(fabric, end)) &&
            (rival_rate > rate || (rival_rate == rate && other < arc))) {
            return false;
        }
    }
    return true;
}

static bool is_foreign_host(const weft_subgraph_t *subgraph, int vertex)
{
    return weft_fabric_is_host(subgraph->fabric, vertex) &&
           subgraph->terminal_of[vertex] == WEFT_JUNCTION && !subgraph->is_shortcut[vertex];
}

static bool is_usable(const weft_subgraph_t *subgraph, weft_arc_t arc, scope_t scope)
{
    const weft_link_t *link = &subgraph->fabric->links[arc / 2];
    if (scope < EVEN_IF_DOWN && subgraph->down[arc / 2]) {
        return false;
    }
    if (scope < ANY_HOST && (is_foreign_host(subgraph, link->vertex[0]) ||
                             is_foreign_host(subgraph, link->vertex[1]))) {
        return false;
    }
    return scope > ONE_PORT || (is_default_port(subgraph, arc) &&
                                is_default_port(subgraph, weft_fabric_arc_reverse(arc)));
}

static void list_out_arcs(weft_subgraph_t *subgraph, scope_t scope)
{
    const weft_fabric_t *fabric = subgraph->fabric;
    weft_arc_t *next = subgraph->arcs;
    for (int v = 0; v < fabric->vertex_count; v++) {
        weft_out_arcs_t out_arcs = {.arcs = next};
        for (int i = 0; i < fabric->vertices[v].degree; i++) {
            const weft_arc_t arc = fabric->vertices[v].arcs[i];
            if (!is_usable(subgraph, arc, scope)) {
                continue;
            }
            out_arcs.arcs[out_arcs.count++] = arc;
            if (subgraph->terminal_of[weft_fabric_arc_head(fabric, arc)] == WEFT_JUNCTION) {
                out_arcs.arcs[out_arcs.count - 1] = out_arcs.arcs[out_arcs.to_junctions];
                out_arcs.arcs[out_arcs.to_junctions++] = arc;
            }
        }
        subgraph->out_arcs[v] = out_arcs;
        next += out_arcs.count;
    }
}

/* `sets` is scratch space, by vertex. */
static bool connects_terminals(const weft_subgraph_t *subgraph, int *sets)
{
    weft_sets_reset(sets, subgraph->fabric->vertex_count);
    for (int v = 0; v < subgraph->fabric->vertex_count; v++) {
        for (int i = 0; i < subgraph->out_arcs[v].count; i++) {
            weft_sets_join(sets, v,
                           weft_fabric_arc_head(subgraph->fabric, subgraph->out_arcs[v].arcs[i]));
        }
    }
    for (int t = 1; t < subgraph->terminal_count; t++) {
        if (weft_sets_join(sets, subgraph->vertex_of[0], subgraph->vertex_of[t])) {
            return false;
        }
    }
    return true;
}

/* Sets the links from `source` to each vertex, or vertex_count where there is no route. Returns the
 * farthest terminal's vertex. `queue` is scratch space, by vertex. */
static int measure_distances(const weft_subgraph_t *subgraph, int source, int *distances,
                             int *queue)
{
    const int vertices = subgraph->fabric->vertex_count;
    for (int v = 0; v < vertices; v++) {
        distances[v] = v == source ? 0 : vertices;
    }
    int farthest = queue[0] = source;
    for (int next = 0, count = 1; next < count; next++) {
        const int at = queue[next];
        farthest = subgraph->terminal_of[at] != WEFT_JUNCTION ? at : farthest;
        for (int i = 0; i < subgraph->out_arcs[at].count; i++) {
            const int head = weft_fabric_arc_head(subgraph->fabric, subgraph->out_arcs[at].arcs[i]);
            if (distances[head] == vertices) {
                distances[head] = distances[at] + 1;
                queue[count++] = head;
            }
        }
    }
    return farthest;
}

static bool has_cable_to_foreign_host(const weft_subgraph_t *subgraph)
{
    const weft_fabric_t *fabric = subgraph->fabric;
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count; arc++) {
        if (subgraph->terminal_of[weft_fabric_arc_tail(fabric, arc)] != WEFT_JUNCTION &&
            is_foreign_host(subgraph, weft_fabric_arc_head(fabric, arc))) {
            return true;
        }
    }
    return false;
}

/* Most of a ring is a line, whose ends would be far apart. So other hosts are let in where they
 * give the group's two ends a route that is no longer: plain messages would take it too. */
static weft_status_t add_shortcuts(weft_subgraph_t *subgraph, int *queue)
{
    const int vertices = subgraph->fabric->vertex_count;
    int *from_first = weft_arena_alloc(&subgraph->arena, vertices, sizeof *from_first);
    int *from_last = weft_arena_alloc(&subgraph->arena, vertices, sizeof *from_last);
    if (subgraph->arena.failed) {
        return WEFT_NO_MEMORY;
    }
    const int first = measure_distances(subgraph, subgraph->vertex_of[0], from_first, queue);
    const int last = measure_distances(subgraph, first, from_first, queue);
    const int length = from_first[last];
    list_out_arcs(subgraph, ANY_HOST);
    measure_distances(subgraph, first, from_first, queue);
    measure_distances(subgraph, last, from_last, queue);
    for (int v = 0; v < vertices; v++) {
        subgraph->is_shortcut[v] = from_first[v] + from_last[v] <= length;
    }
    list_out_arcs(subgraph, TERMINALS_ONLY);
    return WEFT_OK;
}

static weft_status_t init_subgraph(weft_subgraph_t *subgraph, const int *hosts,
                                   const weft_epoch_t *epoch, bool source_routed)
{
    const weft_fabric_t *fabric = subgraph->fabric;
    subgraph->vertex_of =
        weft_arena_alloc(&subgraph->arena, subgraph->terminal_count, sizeof *subgraph->vertex_of);
    subgraph->terminal_of =
        weft_arena_alloc(&subgraph->arena, fabric->vertex_count, sizeof *subgraph->terminal_of);
    subgraph->out_arcs =
        weft_arena_alloc(&subgraph->arena, fabric->vertex_count, sizeof *subgraph->out_arcs);
    subgraph->arcs =
        weft_arena_alloc(&subgraph->arena, fabric->link_count, 2 * sizeof *subgraph->arcs);
    subgraph->rates =
        weft_arena_alloc(&subgraph->arena, fabric->link_count, sizeof *subgraph->rates);
    subgraph->down = weft_arena_alloc(&subgraph->arena, fabric->link_count, sizeof *subgraph->down);
    subgraph->is_shortcut =
        weft_arena_alloc(&subgraph->arena, fabric->vertex_count, sizeof *subgraph->is_shortcut);
    int *sets = weft_arena_alloc(&subgraph->arena, fabric->vertex_count, sizeof *sets);
    if (subgraph->arena.failed) {
        return WEFT_NO_MEMORY;
    }
    for (int v = 0; v < fabric->vertex_count; v++) {
        subgraph->terminal_of[v] = WEFT_JUNCTION;
    }
    for (int t = 0; t < subgraph->terminal_count; t++) {
        subgraph->vertex_of[t] = hosts[t];
        subgraph->terminal_of[hosts[t]] = t;
    }
    set_rates(subgraph, epoch);

    for (scope_t scope = source_routed ? TERMINALS_ONLY : ONE_PORT; scope <= EVEN_IF_DOWN;
         scope++) {
        list_out_arcs(subgraph, scope);
        if (connects_terminals(subgraph, sets)) {
            return source_routed && scope == TERMINALS_ONLY && has_cable_to_foreign_host(subgraph)
                       ? add_shortcuts(subgraph, sets)
                       : WEFT_OK;
        }
    }
    return WEFT_UNREACHABLE;
}

weft_status_t weft_packing_subgraph_create(const weft_fabric_t *fabric, const int *hosts, int count,
                                           const weft_epoch_t *epoch, bool source_routed,
                                           weft_subgraph_t **subgraph)
{
    weft_subgraph_t *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return WEFT_NO_MEMORY;
    }
    made->fabric = fabric;
    made->terminal_count = count;
    const weft_status_t status = init_subgraph(made, hosts, epoch, source_routed);
    if (status != WEFT_OK) {
        weft_packing_subgraph_destroy(made);
        return status;
    }
    *subgraph = made;
    return WEFT_OK;
}

void weft_packing_subgraph_destroy(weft_subgraph_t *subgraph)
{
    if (subgraph != NULL) {
        weft_arena_clear(&subgraph->arena);
        free(subgraph);
    }
}

uint64_t weft_packing_subgraph_peak_ns(const weft_subgraph_t *subgraph, const uint64_t *loads)
{
    uint64_t peak = 0;
    for (weft_arc_t arc = 0; arc < 2 * subgraph->fabric->link_count; arc++) {
        peak = weft_max(peak, weft_packing_subgraph_ns(subgraph, arc, loads[arc]));
    }
    return peak;
}

uint64_t weft_packing_subgraph_capacity(const weft_subgraph_t *subgraph, int vertex)
{
    uint64_t capacity = 0;
    for (int i = 0; i < subgraph->out_arcs[vertex].count; i++) {
        capacity += subgraph->rates[subgraph->out_arcs[vertex].arcs[i] / 2];
    }
    return capacity;
}
