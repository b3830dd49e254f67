#include <stdlib.h>
#include <string.h>

#include "weft/net/internal.h"

static const weft_route_t no_route = {0, NULL};

/* A host's relays are its first two ranks, and those that continue their arithmetic sequence. When
 * ranks are mapped by slot or by node, that is all of them. */
static void find_relays(const weft_roster_t *members, weft_net_routing_t *routing)
{
    for (int rank = 0; rank < members->size; rank++) {
        int *first = &routing->relays[members->hosts[rank]];
        weft_relay_spread_t *spread = &routing->spreads[members->hosts[rank]];
        *first = spread->count == 0 ? rank : *first;
        spread->stride = spread->count <= 1 ? (rank > *first ? rank - *first : 1) : spread->stride;
        spread->count += rank == *first + spread->count * spread->stride;
    }
}

static weft_status_t search_from_near_ports(weft_net_t *net)
{
    const weft_net_config_t *config = &net->config;
    const int here = config->members.hosts[config->members.rank];
    const weft_vertex_t *host = &config->members.fabric->vertices[here];
    int32_t *links = calloc((size_t) host->degree + 1, sizeof *links);
    weft_link_set_t far = {.links = links};
    for (int i = 0; links != NULL && i < host->degree; i++) {
        const int port = config->port_of(config->context, config->members.rank, host->arcs[i]);
        if (port >= 0 && config->ports[port]->is_far) {
            links[far.count++] = host->arcs[i] / 2;
        }
    }
    weft_router_t *router =
        far.count > 0 ? weft_fabric_router_create(config->members.fabric) : NULL;
    if (router != NULL) {
        weft_fabric_router_search(router, here, &far);
    }
    net->routing.near_router = router;
    const bool has_failed = links == NULL || (far.count > 0 && router == NULL);
    free(links);
    return has_failed ? WEFT_NO_MEMORY : WEFT_OK;
}

weft_status_t weft_net_routing_init(weft_net_t *net)
{
    const weft_fabric_t *fabric = net->config.members.fabric;
    weft_net_routing_t *routing = &net->routing;
    routing->relays = calloc((size_t) fabric->vertex_count, sizeof *routing->relays);
    routing->spreads = calloc((size_t) fabric->vertex_count, sizeof *routing->spreads);
    routing->router = weft_fabric_router_create(fabric);
    if (routing->relays == NULL || routing->spreads == NULL || routing->router == NULL) {
        return WEFT_NO_MEMORY;
    }
    find_relays(&net->config.members, routing);
    return net->caps.source_routed ? search_from_near_ports(net) : WEFT_OK;
}

void weft_net_routing_clear(weft_net_routing_t *routing)
{
    weft_fabric_router_destroy(routing->router);
    weft_fabric_router_destroy(routing->near_router);
    free(routing->relays);
    free(routing->spreads);
}

bool weft_net_rank_relays(const weft_net_t *net, int rank)
{
    const int host = net->config.members.hosts[rank];
    const weft_relay_spread_t *spread = &net->routing.spreads[host];
    const int offset = rank - net->routing.relays[host];
    return offset >= 0 && offset % spread->stride == 0 && offset / spread->stride < spread->count;
}

/* The ranks of one host take different relays, if it is mapped as the relays' host is. */
static int relay_on(const weft_net_t *net, int host, int source, int destination)
{
    const weft_relay_spread_t *spread = &net->routing.spreads[host];
    const int lower = source < destination ? source : destination;
    return net->routing.relays[host] + lower / spread->stride % spread->count * spread->stride;
}

bool weft_net_route_equals(const weft_route_t *a, const weft_route_t *b)
{
    return a->length == b->length &&
           (a->length == 0 || memcmp(a->arcs, b->arcs, (size_t) a->length * sizeof *a->arcs) == 0);
}

static weft_route_t copy_route(const weft_route_t *route, weft_arc_t *arcs)
{
    for (int i = 0; i < route->length; i++) {
        arcs[i] = route->arcs[i];
    }
    return (weft_route_t){route->length, arcs};
}

weft_route_t weft_net_route_back(const weft_frame_t *frame, weft_arc_t arcs[WEFT_MAX_ROUTE])
{
    return weft_fabric_route_reversed(&(weft_route_t){frame->arcs_done, frame->arcs}, arcs);
}

static bool ends_hop(const weft_net_t *net, weft_arc_t arc)
{
    const weft_fabric_t *fabric = net->config.members.fabric;
    return weft_fabric_is_host(fabric, weft_fabric_arc_head(fabric, arc));
}

void weft_net_hop_move(const weft_net_t *net, weft_hop_t *hop, int first)
{
    const weft_net_config_t *config = &net->config;
    if (hop->route.length > 0 || !net->caps.source_routed || config->members.fabric == NULL) {
        return;
    }
    const weft_roster_t *members = &config->members;
    const weft_vertex_t *host = &members->fabric->vertices[members->hosts[members->rank]];
    for (int i = 0; i < host->degree; i++) {
        const int link = (first + i) % host->degree;
        const weft_arc_t arc = host->arcs[link];
        const int port = config->port_of(config->context, members->rank, arc);
        const int far_port = config->port_of(config->context, hop->to.rank, arc);
        if (port >= 0 && far_port >= 0 && !config->ports[port]->is_dormant) {
            hop->port = config->ports[port];
            hop->to.port = far_port;
            hop->link = link;
            break;
        }
    }
    hop->peer_link = hop->link;
}

static void choose_ports(const weft_net_t *net, weft_hop_t *hop)
{
    const weft_net_config_t *config = &net->config;
    if (hop->route.length == 0) {
        hop->port = config->ports[0];
        weft_net_hop_move(net, hop, 0);
        return;
    }
    const weft_arc_t back = weft_fabric_arc_reverse(hop->arcs[hop->route.length - 1]);
    const int port = config->port_of(config->context, config->members.rank, hop->arcs[0]);
    hop->to.port = config->port_of(config->context, hop->to.rank, back);
    hop->port = port >= 0 && hop->to.port >= 0 ? config->ports[port] : NULL;
}

weft_hop_t *weft_net_hop_find(const weft_net_t *net, int rank, const weft_route_t *route)
{
    weft_hop_t *hop = net->peers[rank] != NULL ? net->peers[rank]->hops : NULL;
    while (hop != NULL && !weft_net_route_equals(&hop->route, route)) {
        hop = hop->sibling;
    }
    return hop;
}

static weft_hop_t *get_hop(weft_net_t *net, int rank, const weft_route_t *route)
{
    weft_hop_t *hop = weft_net_hop_find(net, rank, route);
    if (hop != NULL) {
        return hop;
    }
    weft_peer_t *peer = weft_net_peer_get(net, rank);
    hop = peer != NULL ? malloc(sizeof *hop + (size_t) route->length * sizeof(weft_arc_t)) : NULL;
    if (hop == NULL) {
        return NULL;
    }
    *hop = (weft_hop_t){.next = net->routing.hops, .sibling = peer->hops, .to.rank = rank};
    hop->route = copy_route(route, hop->arcs);
    choose_ports(net, hop);
    net->routing.hops = hop;
    peer->hops = hop;
    if (net->links.generation != 0) {
        weft_net_timer_start(net); /* it has link updates to carry */
    }
    return hop;
}

weft_hop_t *weft_net_hop_toward(weft_net_t *net, int destination, const weft_route_t *route)
{
    return weft_net_hop_between(net, net->config.members.rank, destination, route);
}

weft_hop_t *weft_net_hop_between(weft_net_t *net, int source, int destination,
                                 const weft_route_t *route)
{
    if (!net->caps.source_routed) {
        return get_hop(net, destination, &no_route);
    }
    for (int length = 1; length < route->length; length++) {
        const weft_arc_t last = route->arcs[length - 1];
        if (ends_hop(net, last)) {
            const int relay = relay_on(net, weft_fabric_arc_head(net->config.members.fabric, last),
                                       source, destination);
            return get_hop(net, relay, &(weft_route_t){length, route->arcs});
        }
    }
    return get_hop(net, destination, route);
}

weft_status_t weft_net_route_find(weft_net_t *net, int peer, const weft_link_set_t *avoided,
                                  weft_route_t *route)
{
    const weft_roster_t *members = &net->config.members;
    *route = no_route;
    if (members->hosts[peer] == members->hosts[members->rank]) {
        return WEFT_OK;
    }
    if (avoided != net->routing.searched_without) {
        weft_fabric_router_search(net->routing.router, members->hosts[members->rank], avoided);
        net->routing.searched_without = avoided;
    }
    const int distance = weft_fabric_router_distance(net->routing.router, members->hosts[peer]);
    if (distance == WEFT_NO_ROUTE || distance > WEFT_MAX_ROUTE) {
        return WEFT_UNREACHABLE;
    }
    return weft_fabric_router_route(net->routing.router, members->hosts[peer], route);
}

static uint64_t slowest_rate(const weft_net_t *net, const weft_route_t *route)
{
    uint64_t rate = UINT64_MAX;
    for (int i = 0; i < route->length; i++) {
        rate = weft_min(rate, weft_net_link_rate(net, route->arcs[i] / 2));
    }
    return rate;
}

void weft_net_route_prefer_near(weft_net_t *net, int peer, weft_route_t *route)
{
    weft_router_t *router = net->routing.near_router;
    weft_route_t near;
    if (router != NULL &&
        weft_fabric_router_route(router, net->config.members.hosts[peer], &near) == WEFT_OK &&
        near.length == route->length && slowest_rate(net, &near) >= slowest_rate(net, route)) {
        *route = near;
    }
}

weft_status_t weft_net_route_around(weft_net_t *net, int peer, const weft_hop_t *hop,
                                    weft_route_t *route)
{
    if (hop->route.length == 0 || !weft_net_route_is_live(net, &hop->route)) {
        return weft_net_route_find(net, peer, &net->links.out, route);
    }
    const int last = hop->arcs[hop->route.length - 1] / 2;
    const weft_link_set_t avoided =
        weft_net_links_collect(net, WEFT_LINK_SUSPECT, last, net->links.avoided_links);
    const weft_status_t status = weft_net_route_find(net, peer, &avoided, route);
    net->routing.searched_without = NULL;
    return status;
}

void weft_net_hop_set_avoided(weft_net_t *net, weft_hop_t *hop, bool avoided)
{
    net->links.generation += hop->avoided != avoided;
    hop->avoided = avoided;
}

weft_status_t weft_net_path_set(weft_net_t *net, weft_net_path_t *path, int peer,
                                const weft_route_t *route)
{
    weft_hop_t *first = weft_net_hop_toward(net, peer, route);
    weft_arc_t *arcs = calloc((size_t) route->length + 1, sizeof *arcs);
    if (first == NULL || arcs == NULL) {
        free(arcs);
        return WEFT_NO_MEMORY;
    }
    weft_net_path_t fresh = {copy_route(route, arcs), 1, first};
    for (int i = 0; i + 1 < route->length; i++) {
        fresh.hop_count += ends_hop(net, arcs[i]);
    }
    weft_net_path_clear(path);
    *path = fresh;
    return WEFT_OK;
}

void weft_net_path_clear(weft_net_path_t *path)
{
    free((void *) path->route.arcs);
    *path = (weft_net_path_t){0};
}
