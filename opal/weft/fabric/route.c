#include "weft/fabric/route.h"

#include <assert.h>
#include <stdlib.h>

#include "weft/base/arena.h"
#include "weft/base/words.h"

/* The best route so far to one vertex. */
typedef struct best_route {
    int length;
    weft_arc_t last;
    uint64_t thinnest;
    double seconds_per_bit;
} best_route_t;

struct weft_router {
    const weft_fabric_t *fabric;
    best_route_t *routes;
    int *queue;
    weft_arc_t *arcs;
    weft_arena_t arena;
};

weft_router_t *weft_fabric_router_create(const weft_fabric_t *fabric)
{
    weft_router_t *router = calloc(1, sizeof *router);
    if (router == NULL) {
        return NULL;
    }
    const size_t count = (size_t) fabric->vertex_count;
    router->fabric = fabric;
    router->routes = weft_arena_alloc(&router->arena, count, sizeof *router->routes);
    router->queue = weft_arena_alloc(&router->arena, count, sizeof *router->queue);
    router->arcs = weft_arena_alloc(&router->arena, count, sizeof *router->arcs);
    if (router->arena.failed) {
        weft_fabric_router_destroy(router);
        return NULL;
    }
    return router;
}

void weft_fabric_router_destroy(weft_router_t *router)
{
    if (router != NULL) {
        weft_arena_clear(&router->arena);
        free(router);
    }
}

static best_route_t extend_route(const weft_fabric_t *fabric, best_route_t best, weft_arc_t arc)
{
    const uint64_t rate = fabric->links[arc / 2].bits_per_second;
    best.length++;
    best.last = arc;
    if (rate != 0) {
        best.thinnest = rate < best.thinnest ? rate : best.thinnest;
        best.seconds_per_bit += 1 / (double) rate;
    }
    return best;
}

static bool is_faster(const best_route_t *a, const best_route_t *b)
{
    return a->thinnest != b->thinnest ? a->thinnest > b->thinnest
                                      : a->seconds_per_bit < b->seconds_per_bit;
}

void weft_fabric_router_search(weft_router_t *router, int source, const weft_link_set_t *down)
{
    const weft_fabric_t *fabric = router->fabric;
    best_route_t *routes = router->routes;
    for (int v = 0; v < fabric->vertex_count; v++) {
        routes[v].length = WEFT_NO_ROUTE;
    }
    routes[source] = (best_route_t){.thinnest = UINT64_MAX};
    router->queue[0] = source;

    for (int next = 0, queued = 1; next < queued; next++) {
        const int tail = router->queue[next];
        for (int i = 0; i < fabric->vertices[tail].degree; i++) {
            const weft_arc_t arc = fabric->vertices[tail].arcs[i];
            const int head = weft_fabric_arc_head(fabric, arc);
            const bool unseen = routes[head].length == WEFT_NO_ROUTE;
            if ((!unseen && routes[head].length <= routes[tail].length) ||
                weft_fabric_link_set_has(down, arc / 2)) {
                continue;
            }
            const best_route_t best = extend_route(fabric, routes[tail], arc);
            if (unseen) {
                router->queue[queued++] = head;
            }
            if (unseen || is_faster(&best, &routes[head])) {
                routes[head] = best;
            }
        }
    }
}

int weft_fabric_router_distance(const weft_router_t *router, int target)
{
    return router->routes[target].length;
}

weft_status_t weft_fabric_router_route(weft_router_t *router, int target, weft_route_t *route)
{
    const int length = router->routes[target].length;
    if (length == WEFT_NO_ROUTE) {
        return WEFT_UNREACHABLE;
    }
    for (int hop = length - 1, at = target; hop >= 0; hop--) {
        router->arcs[hop] = router->routes[at].last;
        at = weft_fabric_arc_tail(router->fabric, router->arcs[hop]);
    }
    assert(length == 0 ||
           weft_fabric_arc_tail(router->fabric, router->arcs[0]) == router->queue[0]);
    *route = (weft_route_t){length, router->arcs};
    return WEFT_OK;
}

weft_route_t weft_fabric_route_reversed(const weft_route_t *route, weft_arc_t *arcs)
{
    for (int i = 0; i < route->length; i++) {
        arcs[i] = weft_fabric_arc_reverse(route->arcs[route->length - 1 - i]);
    }
    return (weft_route_t){route->length, arcs};
}

const char *weft_fabric_port_kind(const char *port)
{
    static const struct {
        const char *prefix;
        const char *kind;
    } kinds[] = {{"*", "net"},   {"ib", "ib"},   {"mlx", "ib"},         {"mthca", "ib"},
                 {"qib", "ib"},  {"hfi", "opa"}, {"opa", "opa"},        {"hsn", "hsn"},
                 {"cxi", "hsn"}, {"tb", "tb"},   {"thunderbolt", "tb"}, {"numa", "numa"}};

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (weft_starts_with(port, kinds[i].prefix)) {
            return kinds[i].kind;
        }
    }
    return "eth";
}
