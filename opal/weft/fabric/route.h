/* Shortest routes, worked out on demand from one source at a time.
 * Of the routes with fewest links, the one whose thinnest link is fastest wins, then the one
 * whose links are faster in all, then the first in the order of the links. So equal fabrics give
 * equal routes. Threading: a router belongs to one thread at a time. */
#ifndef WEFT_FABRIC_ROUTE_H
#define WEFT_FABRIC_ROUTE_H

#include <stddef.h>

#include "weft/fabric/fabric.h"

enum { WEFT_NO_ROUTE = -1 };

typedef struct weft_router weft_router_t;

/* Borrows `fabric`, which must be finished. Returns NULL when out of memory. No other function
 * here allocates. */
weft_router_t *weft_fabric_router_create(const weft_fabric_t *fabric);

/* Accepts NULL. */
void weft_fabric_router_destroy(weft_router_t *router);

/* Finds the routes from `source` to every vertex, in time linear in the fabric. They avoid the
 * links in `down`, which may be NULL. */
void weft_fabric_router_search(weft_router_t *router, int source, const weft_link_set_t *down);

/* The length of the last search's route to `target`, or WEFT_NO_ROUTE. */
int weft_fabric_router_distance(const weft_router_t *router, int target);

/* The last search's route to `target`, or WEFT_UNREACHABLE. Its arcs are the router's, and valid
 * until this is called again. */
weft_status_t weft_fabric_router_route(weft_router_t *router, int target, weft_route_t *route);

/* Writes the reverse of `route` into `arcs`, and returns it. */
weft_route_t weft_fabric_route_reversed(const weft_route_t *route, weft_arc_t *arcs);

/* The link type that a port's name implies: ib, opa, hsn, tb, numa, eth, or net for "*". */
const char *weft_fabric_port_kind(const char *port);

/* The rest is linked into the command, and not into jobs. */

/* The sum of the links' latencies; 0 if one is unknown. */
uint64_t weft_fabric_route_latency_ns(const weft_fabric_t *fabric, const weft_route_t *route);

/* Joins the hops' kinds, as in "eth-eth", cutting the name short if it has to. */
void weft_fabric_route_name(const weft_fabric_t *fabric, const weft_route_t *route, char *name,
                            size_t bytes);

/* The kind of a route's hop: that of its port, or between switches that of the hop before. */
const char *weft_fabric_route_hop_kind(const weft_fabric_t *fabric, const weft_route_t *route,
                                       int hop);

#endif
