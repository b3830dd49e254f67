/* Routes are found greedily: a shortest one, then a shortest one over the capacity that it leaves,
 * and so on. That is the augmenting-path method without its backward arcs, so it may fall short of
 * the maximum flow. Each costs one search of the fabric. */
#include "weft/p2p/routes.h"

#include <math.h>
#include <stdlib.h>

#include "weft/fabric/route.h"

/* By link, in bits per second. A link of unknown rate serves one route. */
static void take_capacity(const weft_route_t *route, uint64_t *left)
{
    uint64_t thinnest = UINT64_MAX;
    for (int i = 0; i < route->length; i++) {
        thinnest = weft_min(thinnest, left[route->arcs[i] / 2]);
    }
    for (int i = 0; i < route->length; i++) {
        uint64_t *capacity = &left[route->arcs[i] / 2];
        *capacity = *capacity == UINT64_MAX ? 0 : *capacity - thinnest;
    }
}

static weft_link_set_t full_links(const weft_fabric_t *fabric, const uint64_t *left, int32_t *room)
{
    weft_link_set_t full = {.links = room};
    for (int link = 0; link < fabric->link_count; link++) {
        if (left[link] == 0) {
            room[full.count++] = link;
        }
    }
    return full;
}

/* Short of memory, it makes do with those that it has. */
static void find_all(weft_p2p_routes_t *routes, weft_net_t *net, const weft_roster_t *members,
                     int peer)
{
    const weft_fabric_t *fabric = members->fabric;
    weft_router_t *router = weft_fabric_router_create(fabric);
    uint64_t *left = calloc((size_t) fabric->link_count, sizeof *left);
    int32_t *room = calloc((size_t) fabric->link_count, sizeof *room);
    const bool ready = router != NULL && left != NULL && room != NULL;
    for (int link = 0; ready && link < fabric->link_count; link++) {
        const uint64_t rate = fabric->links[link].bits_per_second;
        left[link] = rate != 0 ? rate : UINT64_MAX;
    }
    for (int i = 0; ready && i < WEFT_MAX_P2P_ROUTES; i++) {
        const weft_link_set_t full = full_links(fabric, left, room);
        weft_route_t route;
        weft_stream_t *stream = NULL;
        weft_fabric_router_search(router, members->hosts[members->rank], &full);
        if (weft_fabric_router_route(router, members->hosts[peer], &route) != WEFT_OK ||
            route.length == 0 || route.length > WEFT_MAX_ROUTE) {
            break;
        }
        if (i == 0) { /* small messages keep to it */
            weft_net_route_prefer_near(net, peer, &route);
        }
        if (weft_net_stream_get(net, WEFT_NET_CLIENT_P2P, peer, &route, &stream) != WEFT_OK) {
            break;
        }
        take_capacity(&route, left);
        routes->streams[i] = stream;
        routes->lengths[i] = route.length;
        routes->count = i + 1;
    }
    routes->complete = true;
    weft_fabric_router_destroy(router);
    free(left);
    free(room);
}

/* A relay holds a fragment until it has all of it, so a short message goes in smaller ones. */
static size_t fragment_limit(const weft_stream_t *stream, const weft_p2p_backlog_t *backlog)
{
    const size_t bytes = weft_net_stream_fragment_bytes(stream);
    return weft_net_stream_is_relayed(stream) && !backlog->is_bulk ? bytes / 2 : bytes;
}

static weft_status_t send_on(weft_stream_t *stream, const weft_p2p_backlog_t *backlog,
                             weft_fragment_t *fragment)
{
    fragment->bytes = weft_min(backlog->message_bytes, fragment_limit(stream, backlog));
    return weft_net_stream_send(stream, fragment);
}

/* Sets when each route would deliver the next fragment; never, if it may not be used. Returns the
 * length of the shortest live one, or -1. */
static int estimate(const weft_p2p_routes_t *routes, const weft_p2p_backlog_t *backlog,
                    double *delays)
{
    int shortest = -1;
    for (int i = 0; i < routes->count; i++) {
        const weft_stream_t *stream = routes->streams[i];
        const bool live = weft_net_stream_is_live(stream);
        shortest = shortest < 0 && live ? routes->lengths[i] : shortest;
        const size_t bytes = weft_min(backlog->message_bytes, fragment_limit(stream, backlog));
        const bool usable = live && (routes->lengths[i] == shortest || backlog->is_bulk);
        delays[i] = usable ? weft_net_stream_delay(stream, bytes) : INFINITY;
    }
    return shortest;
}

/* If the best route has no room now, a worse one is taken, unless the best would have delivered the
 * whole backlog first. So a slow rail never holds up the end of a message. */
static weft_status_t send_soonest(const weft_p2p_routes_t *routes,
                                  const weft_p2p_backlog_t *backlog, weft_fragment_t *fragment)
{
    double delays[WEFT_MAX_P2P_ROUTES] = {0};
    const int shortest = estimate(routes, backlog, delays);
    if (shortest < 0) { /* the stream finds a detour, or waits for one */
        return send_on(routes->streams[0], backlog, fragment);
    }
    for (double deadline = INFINITY;;) {
        int best = 0;
        for (int i = 1; i < routes->count; i++) {
            best = delays[i] < delays[best] ? i : best;
        }
        if (delays[best] >= deadline) {
            return WEFT_AGAIN;
        }
        weft_stream_t *stream = routes->streams[best];
        fragment->scavenges = routes->lengths[best] > shortest;
        const weft_status_t status = send_on(stream, backlog, fragment);
        if (status != WEFT_AGAIN) {
            return status;
        }
        delays[best] = INFINITY;
        if (!fragment->scavenges) {
            deadline = fmin(deadline, weft_net_stream_delay(stream, backlog->total_bytes));
        }
    }
}

weft_status_t weft_p2p_routes_send(weft_p2p_routes_t *routes, weft_net_t *net,
                                   const weft_roster_t *members, int peer,
                                   const weft_p2p_backlog_t *backlog, weft_fragment_t *fragment)
{
    if (routes->count == 0) {
        const weft_status_t status =
            weft_net_stream_get(net, WEFT_NET_CLIENT_P2P, peer, NULL, &routes->streams[0]);
        if (status != WEFT_OK) {
            return status;
        }
        routes->count = 1;
    }
    /* Small messages keep to one route, so that they carry each other's acknowledgements. */
    weft_stream_t *first = routes->streams[0];
    if (backlog->total_bytes <= fragment_limit(first, backlog) && weft_net_stream_is_live(first) &&
        !weft_net_stream_is_slowed(first)) {
        return send_on(first, backlog, fragment);
    }
    if (!routes->complete) {
        find_all(routes, net, members, peer);
    }
    return send_soonest(routes, backlog, fragment);
}

bool weft_p2p_routes_are_idle(const weft_p2p_routes_t *routes)
{
    for (int i = 0; i < routes->count; i++) {
        if (!weft_net_stream_is_idle(routes->streams[i])) {
            return false;
        }
    }
    return true;
}
