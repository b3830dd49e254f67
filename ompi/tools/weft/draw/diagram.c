#include "draw/diagram.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "weft/base/hash.h"
#include "weft/fabric/select.h"

enum {
    MAX_SINGLE_HOSTS = 32,
    MAX_BOXES_WITH_SINGLE_SWITCHES = 48,
    MAX_ROUNDS = 16,
    KEY_BYTES = 64
};

/* Equal for vertices with like links, in any order, to neighbours that have the same `digests`. */
static uint64_t wiring_digest(const weft_tool_diagram_t *diagram, const uint64_t *digests,
                              int vertex)
{
    const weft_fabric_t *fabric = diagram->fabric;
    uint64_t sum = 0;
    for (int i = 0; i < fabric->vertices[vertex].degree; i++) {
        const weft_arc_t arc = fabric->vertices[vertex].arcs[i];
        const int head = weft_fabric_arc_head(fabric, arc);
        if (weft_fabric_is_host(fabric, vertex) && weft_fabric_is_host(fabric, head)) {
            return weft_hash(UINT64_MAX, (uint64_t) vertex); /* a relay is like no other */
        }
        sum += weft_hash(weft_hash(digests[head], weft_tool_diagram_fault(diagram, arc) != NULL),
                         fabric->links[arc / 2].bits_per_second);
    }
    return weft_hash(digests[vertex], sum);
}

/* Gives vertices with one digest one box. Returns the number of boxes. */
static int number_boxes(const weft_fabric_t *fabric, const uint64_t *digests, int *box_of)
{
    weft_names_t boxes = {0};
    for (int v = 0; v < fabric->vertex_count; v++) {
        char key[KEY_BYTES];
        snprintf(key, sizeof key, "%" PRIx64, digests[v]);
        box_of[v] = *weft_tool_intern(&boxes, key, (int) boxes.count);
    }
    const int count = (int) boxes.count;
    weft_names_clear(&boxes);
    return count;
}

/* Colour refinement: starts from as few boxes as there are kinds, and splits them until the
 * vertices in each have like neighbours. Each switch has its own box unless `merges_switches`. */
static int merge_vertices(const weft_tool_diagram_t *diagram, bool merges_switches, int *box_of)
{
    const weft_fabric_t *fabric = diagram->fabric;
    uint64_t *digests = weft_tool_alloc(fabric->vertex_count, sizeof *digests);
    uint64_t *next = weft_tool_alloc(fabric->vertex_count, sizeof *next);
    for (int v = 0; v < fabric->vertex_count; v++) {
        const bool is_host = weft_fabric_is_host(fabric, v);
        const bool merges = is_host ? fabric->host_count > MAX_SINGLE_HOSTS : merges_switches;
        digests[v] = merges ? is_host : weft_hash(0, (uint64_t) v);
    }
    int count = 0;
    for (int round = 0, before = -1; round < MAX_ROUNDS && count > before; round++) {
        for (int v = 0; v < fabric->vertex_count; v++) {
            next[v] = wiring_digest(diagram, digests, v);
        }
        memcpy(digests, next, fabric->vertex_count * sizeof *next);
        before = count;
        count = number_boxes(fabric, digests, box_of);
    }
    return count;
}

static void add_boxes(weft_tool_diagram_t *diagram, int *box_of)
{
    const weft_fabric_t *fabric = diagram->fabric;
    diagram->box_count = merge_vertices(diagram, false, box_of);
    if (diagram->box_count > MAX_BOXES_WITH_SINGLE_SWITCHES &&
        fabric->host_count > MAX_SINGLE_HOSTS) {
        diagram->box_count = merge_vertices(diagram, true, box_of);
    }
    int *heights = weft_tool_need(weft_fabric_heights(fabric));
    for (int v = 0; v < fabric->vertex_count; v++) {
        weft_tool_box_t *box = &diagram->boxes[box_of[v]];
        if (box->count++ == 0) {
            box->vertex = v;
            box->tier = heights[v] == INT_MAX ? 1 : heights[v];
        }
    }
    free(heights);
}

static void add_edges(weft_tool_diagram_t *diagram, const int *box_of)
{
    const weft_fabric_t *fabric = diagram->fabric;
    const double *loads = diagram->loads;
    weft_names_t bundles = {0};
    for (int i = 0; i < fabric->link_count; i++) {
        const weft_link_t *link = &fabric->links[i];
        const weft_arc_t arc = 2 * i + (box_of[link->vertex[0]] > box_of[link->vertex[1]]);
        const int from = box_of[weft_fabric_arc_tail(fabric, arc)];
        const int to = box_of[weft_fabric_arc_head(fabric, arc)];
        char key[KEY_BYTES];
        snprintf(key, sizeof key, "%d %d %d %" PRIu64, from, to,
                 weft_tool_diagram_fault(diagram, arc) != NULL, link->bits_per_second);
        const int index = *weft_tool_intern(&bundles, key, diagram->edge_count);
        if (index == diagram->edge_count) {
            diagram->edges[diagram->edge_count++] = (weft_tool_edge_t){{from, to}, arc, 0, 0};
        }
        weft_tool_edge_t *edge = &diagram->edges[index];
        edge->cables +=
            weft_fabric_arc_tail(fabric, arc) == weft_fabric_arc_tail(fabric, edge->arc) &&
            weft_fabric_arc_head(fabric, arc) == weft_fabric_arc_head(fabric, edge->arc);
        if (loads != NULL) {
            edge->load = fmax(edge->load, fmax(loads[arc], loads[weft_fabric_arc_reverse(arc)]));
        }
    }
    weft_names_clear(&bundles);
}

void weft_tool_diagram_build(weft_tool_diagram_t *diagram)
{
    diagram->boxes = weft_tool_alloc(diagram->fabric->vertex_count, sizeof *diagram->boxes);
    diagram->edges = weft_tool_alloc(diagram->fabric->link_count, sizeof *diagram->edges);
    int *box_of = weft_tool_alloc(diagram->fabric->vertex_count, sizeof *box_of);
    add_boxes(diagram, box_of);
    add_edges(diagram, box_of);
}
