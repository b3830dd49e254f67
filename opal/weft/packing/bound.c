#include "weft/packing/bound.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/arena.h"
#include "weft/base/minmax.h"
#include "weft/fabric/select.h"
#include "weft/packing/heap.h"

enum { MAX_EXHAUSTIVE_VERTICES = 22, QUICK_REGIONS = 2, THOROUGH_REGIONS = 32 };

/* One side of a cut, which changes a vertex at a time. */
typedef struct cut {
    const weft_subgraph_t *subgraph;
    const weft_demand_t *demand;
    bool *inside;       /* by vertex */
    uint64_t *widening; /* by vertex: 2^63 + the capacity that it would add; 0 if not adjacent */
    weft_heap_t frontier;
    int terminals;
    uint64_t weight;
    uint64_t capacity;
    uint64_t tightest_ns;
} cut_t;

static uint64_t crossing_bytes(const cut_t *cut)
{
    const weft_demand_t *demand = cut->demand;
    const uint64_t near = weft_scale(WEFT_NOMINAL_BYTES, cut->weight, demand->total_weight);
    const uint64_t far = WEFT_NOMINAL_BYTES - near;
    switch (demand->pattern) {
    case WEFT_PATTERN_ALLGATHER:
        return weft_max(near, far);
    case WEFT_PATTERN_SCATTER:
        return cut->inside[cut->subgraph->vertex_of[demand->root]] ? far : near;
    case WEFT_PATTERN_ALLTOALL:
        return near * far / WEFT_NOMINAL_BYTES;
    default:
        return WEFT_NOMINAL_BYTES;
    }
}

/* Moves a vertex to the other side, and takes the bound of the cut that results. */
static void flip_vertex(cut_t *cut, int vertex)
{
    const weft_subgraph_t *subgraph = cut->subgraph;
    const bool entering = !cut->inside[vertex];
    cut->inside[vertex] = entering;
    for (int i = 0; i < subgraph->out_arcs[vertex].count; i++) {
        const weft_arc_t arc = subgraph->out_arcs[vertex].arcs[i];
        const uint64_t rate = subgraph->rates[arc / 2];
        const bool joined = cut->inside[weft_fabric_arc_head(subgraph->fabric, arc)] == entering;
        cut->capacity = joined ? cut->capacity - rate : cut->capacity + rate;
    }
    const int terminal = subgraph->terminal_of[vertex];
    if (terminal != WEFT_JUNCTION) {
        const uint64_t weight = cut->demand->weights[terminal];
        cut->terminals += entering ? 1 : -1;
        cut->weight = entering ? cut->weight + weight : cut->weight - weight;
    }
    if (cut->capacity > 0 && cut->terminals > 0 && cut->terminals < subgraph->terminal_count) {
        const uint64_t ns = weft_scale(crossing_bytes(cut), WEFT_SECOND, cut->capacity);
        cut->tightest_ns = weft_max(cut->tightest_ns, ns);
    }
}

/* Grows the inside from `start`, and then empties it. The next vertex is the one that adds least
 * capacity or, given `heights`, the lowest: that fills each branch of a tree before it climbs. */
static void try_region(cut_t *cut, int start, const int *heights)
{
    const weft_subgraph_t *subgraph = cut->subgraph;
    const int vertex_count = subgraph->fabric->vertex_count;
    memset(cut->widening, 0, vertex_count * sizeof *cut->widening);
    weft_packing_heap_push(&cut->frontier, 0, start);
    while (cut->frontier.count > 0) {
        const int vertex = weft_packing_heap_pop(&cut->frontier).item;
        if (cut->inside[vertex]) {
            continue;
        }
        flip_vertex(cut, vertex);
        for (int i = 0; i < subgraph->out_arcs[vertex].count; i++) {
            const weft_arc_t arc = subgraph->out_arcs[vertex].arcs[i];
            const int head = weft_fabric_arc_head(subgraph->fabric, arc);
            if (cut->widening[head] == 0) {
                cut->widening[head] =
                    UINT64_MAX / 2 + weft_packing_subgraph_capacity(subgraph, head);
            }
            cut->widening[head] -= 2 * subgraph->rates[arc / 2];
            weft_packing_heap_push(&cut->frontier,
                                   heights != NULL ? (uint64_t) heights[head] : cut->widening[head],
                                   head);
        }
    }
    memset(cut->inside, 0, vertex_count * sizeof *cut->inside);
    cut->terminals = 0;
    cut->weight = 0;
}

/* `heights` is NULL unless it is to be thorough. */
static void try_cuts(cut_t *cut, const int *heights)
{
    const bool thorough = heights != NULL;
    const weft_subgraph_t *subgraph = cut->subgraph;
    const int vertex_count = subgraph->fabric->vertex_count;
    if (thorough && vertex_count <= MAX_EXHAUSTIVE_VERTICES) {
        /* A Gray code. The last vertex stays outside: a cut and its complement are the same. */
        for (unsigned code = 1; code < 1U << (vertex_count - 1); code++) {
            flip_vertex(cut, __builtin_ctz(code));
        }
        return;
    }
    for (int t = 0; t < subgraph->terminal_count; t++) {
        flip_vertex(cut, subgraph->vertex_of[t]);
        flip_vertex(cut, subgraph->vertex_of[t]);
    }
    const int regions = thorough ? THOROUGH_REGIONS : QUICK_REGIONS;
    for (int i = 0; i < regions; i++) {
        const int start = subgraph->vertex_of[i * (subgraph->terminal_count - 1) / (regions - 1)];
        try_region(cut, start, NULL);
        if (thorough) {
            try_region(cut, start, heights);
        }
    }
}

static uint64_t allreduce_ports_ns(const weft_subgraph_t *subgraph)
{
    uint64_t capacity = 0;
    for (int t = 0; t < subgraph->terminal_count; t++) {
        capacity += weft_packing_subgraph_capacity(subgraph, subgraph->vertex_of[t]);
    }
    const uint64_t vectors = 2 * (uint64_t) (subgraph->terminal_count - 1);
    return weft_scale(vectors * WEFT_NOMINAL_BYTES, WEFT_SECOND, weft_max(capacity, 1));
}

weft_status_t weft_packing_bound(const weft_subgraph_t *subgraph, const weft_demand_t *demand,
                                 bool thorough, uint64_t *ns)
{
    const weft_fabric_t *fabric = subgraph->fabric;
    weft_arena_t arena = {0};
    cut_t cut = {
        .subgraph = subgraph,
        .demand = demand,
        .inside = weft_arena_alloc(&arena, fabric->vertex_count, sizeof *cut.inside),
        .widening = weft_arena_alloc(&arena, fabric->vertex_count, sizeof *cut.widening),
        .frontier.at =
            weft_arena_alloc(&arena, 2 * fabric->link_count + 1, sizeof *cut.frontier.at),
        .tightest_ns = demand->pattern == WEFT_PATTERN_ALLREDUCE ? allreduce_ports_ns(subgraph) : 0,
    };
    int *heights = thorough ? weft_fabric_heights(fabric) : NULL;
    const bool allocated = !arena.failed && (heights != NULL || !thorough);
    if (allocated) {
        try_cuts(&cut, heights);
        *ns = cut.tightest_ns;
    }
    free(heights);
    weft_arena_clear(&arena);
    return allocated ? WEFT_OK : WEFT_NO_MEMORY;
}
