/* A route is a list of links. A hop is the part of one from a host to the next, through any
 * switches. A path is a route that is ready for use: its first hop is known. */
#ifndef WEFT_NET_PATH_H
#define WEFT_NET_PATH_H

#include "weft/fabric/route.h"
#include "weft/net/datagram.h"
#include "weft/net/fault/detector.h"

struct weft_hop {
    weft_hop_t *next;    /* of the net */
    weft_hop_t *sibling; /* to the same process */
    weft_port_t *port;   /* NULL if either end lacks its port */
    weft_port_address_t to;
    /* Inside a host, by index among its links: the one whose ports it uses, and the one that the
     * peer's last probe came by. */
    int link;
    int peer_link;
    int pending;  /* packets that the port holds */
    bool failed;  /* the port has lost a packet */
    bool avoided; /* by this process's streams: it is silent, but its links and peer answer */
    weft_hop_liveness_t liveness;
    weft_datagram_path_t datagrams;
    weft_route_t route;
    weft_arc_t arcs[];
};

typedef struct weft_net_path {
    weft_route_t route; /* owns its arcs */
    int hop_count;
    weft_hop_t *first_hop; /* NULL until the path is set */
} weft_net_path_t;

/* The ranks that relay for a host: `count` of them, `stride` apart. */
typedef struct weft_relay_spread {
    int stride;
    int count;
} weft_relay_spread_t;

typedef struct weft_net_routing {
    weft_hop_t *hops;
    int *relays;                  /* by vertex: the first rank that relays for a host */
    weft_relay_spread_t *spreads; /* likewise */
    weft_router_t *near_router;   /* has searched without the far ports; NULL if there are none */
    weft_router_t *router;
    const weft_link_set_t *searched_without; /* NULL if the router must search again */
} weft_net_routing_t;

/* For a net with a fabric. After a failure it must still be cleared. */
weft_status_t weft_net_routing_init(weft_net_t *net);
void weft_net_routing_clear(weft_net_routing_t *routing);
bool weft_net_rank_relays(const weft_net_t *net, int rank);

bool weft_net_route_equals(const weft_route_t *a, const weft_route_t *b);
/* The way back over the links that a frame has crossed, written in `arcs`. */
weft_route_t weft_net_route_back(const weft_frame_t *frame, weft_arc_t arcs[WEFT_MAX_ROUTE]);
/* A shortest route to `peer` without the links in `avoided`, valid until the next call. The search
 * is cached for as long as `avoided` is the same pointer, and no link changes its status. */
weft_status_t weft_net_route_find(weft_net_t *net, int peer, const weft_link_set_t *avoided,
                                  weft_route_t *route);
/* As weft_net_route_find, without the links that are out, and without `hop`. */
weft_status_t weft_net_route_around(weft_net_t *net, int peer, const weft_hop_t *hop,
                                    weft_route_t *route);

/* The hop to `rank` over exactly `route`, or NULL if it has never been used. */
weft_hop_t *weft_net_hop_find(const weft_net_t *net, int rank, const weft_route_t *route);
/* The first hop of `route`, which leads from this host to `destination`'s. NULL without memory. */
weft_hop_t *weft_net_hop_toward(weft_net_t *net, int destination, const weft_route_t *route);
/* The same for a frame of `source`'s. A pair has the same relays in both directions. */
weft_hop_t *weft_net_hop_between(weft_net_t *net, int source, int destination,
                                 const weft_route_t *route);
/* A hop inside a host has no detour, but any link's ports will do. This gives it those of the
 * first link from `first` on that are open, and leaves other hops alone. */
void weft_net_hop_move(const weft_net_t *net, weft_hop_t *hop, int first);

void weft_net_hop_set_avoided(weft_net_t *net, weft_hop_t *hop, bool avoided);

/* Copies `route`. On failure the path is unchanged. */
weft_status_t weft_net_path_set(weft_net_t *net, weft_net_path_t *path, int peer,
                                const weft_route_t *route);
void weft_net_path_clear(weft_net_path_t *path);

#endif
