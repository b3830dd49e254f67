#include "weft/net/internal.h"

enum {
    /* Nothing stops senders that overrun a socket. Its usual buffer holds three long datagrams from
     * each of so many peers, or what a few streams may have unacknowledged. */
    MOST_SENDERS = 32,
    MOST_BYTES = 32 * 1024,
    MOST_PATHS = 2 * MOST_SENDERS, /* from this process, which bounds its probes */

    /* In reroute timeouts. A path that always loses datagrams then costs 4% of the time. */
    REST = 10,
};

static bool is_one_hop(const weft_hop_t *hop, const weft_route_t *route)
{
    return hop->route.length == route->length;
}

/* `hop` is the first of `route`, which leads to `rank`. */
static weft_datagram_path_t *path_over(weft_net_t *net, weft_hop_t *hop, int rank,
                                       const weft_route_t *route)
{
    return is_one_hop(hop, route) ? &hop->datagrams : &net->peers[rank]->datagrams;
}

static void choose_ports(weft_net_t *net, weft_datagram_path_t *path, const weft_hop_t *hop,
                         int rank, const weft_route_t *route)
{
    const weft_net_config_t *config = &net->config;
    const bool one_hop = is_one_hop(hop, route);
    const weft_arc_t out = one_hop ? route->arcs[0] : WEFT_KERNEL_ROUTED;
    const weft_arc_t back =
        one_hop ? weft_fabric_arc_reverse(route->arcs[route->length - 1]) : WEFT_KERNEL_ROUTED;
    const int port = config->datagram_port_of(config->context, config->members.rank, out);
    path->to = (weft_port_address_t){rank, config->datagram_port_of(config->context, rank, back)};
    if (port >= 0 && path->to.port >= 0 && net->datagrams.paths < MOST_PATHS) {
        path->port = config->ports[port];
        net->datagrams.paths++;
    }
    path->state = WEFT_DATAGRAM_CLOSED;
}

static void rest(const weft_net_t *net, weft_datagram_path_t *path)
{
    path->state = path->state == WEFT_DATAGRAM_OPEN ? WEFT_DATAGRAM_CLOSED : path->state;
    path->next_probe = net->timer.now + REST * net->timer.reroute_ns;
}

static void send_probe(weft_net_t *net, weft_datagram_path_t *path, weft_hop_t *hop,
                       const weft_route_t *route)
{
    static const char padding[WEFT_MAX_DATAGRAM_PAYLOAD];
    weft_packet_t *packet =
        weft_net_packet_create(net, hop, WEFT_FRAME_PADDED_PROBE, path->to.rank, route, NULL);
    if (packet != NULL) {
        packet->frame.flags = WEFT_FRAME_DATAGRAM;
        packet->frame.arcs_done = packet->frame.arc_count;
        packet->frame.bytes = sizeof padding;
        packet->payload = padding;
        path->port->ops->send(path->port, path->to, packet);
        weft_net_packet_recycle(net, packet);
    }
    rest(net, path);
}

/* The path for `route`, if it is open. If not, probes it when that is due. */
static weft_datagram_path_t *find_open(weft_net_t *net, weft_hop_t *hop, int rank,
                                       const weft_route_t *route)
{
    weft_datagram_path_t *path = path_over(net, hop, rank, route);
    if (path->state == WEFT_DATAGRAM_OPEN) {
        return path;
    }
    if (path->state == WEFT_DATAGRAM_UNTRIED) {
        choose_ports(net, path, hop, rank, route);
    }
    if (path->port != NULL && net->timer.now >= path->next_probe) {
        send_probe(net, path, hop, route);
    }
    return NULL;
}

/* The kernels know nothing of the links that are out, so their routes serve only while none is. */
static weft_datagram_path_t *choose_path(weft_net_t *net, weft_hop_t *hop, int source,
                                         int destination, const weft_route_t *route)
{
    weft_datagram_path_t *path = NULL;
    if (source == net->config.members.rank && !is_one_hop(hop, route) &&
        net->links.out.count == 0) {
        path = find_open(net, hop, destination, route);
    }
    return path != NULL ? path : find_open(net, hop, hop->to.rank, &hop->route);
}

bool weft_net_datagram_suits(weft_stream_t *stream, const weft_net_buffer_t *buffer)
{
    weft_net_t *net = stream->net;
    const weft_net_path_t *path = stream->path;
    return net->config.datagram_port_of != NULL && path->route.length > 0 &&
           buffer->bytes <= WEFT_MAX_DATAGRAM_PAYLOAD && !buffer->was_sent && !buffer->scavenges &&
           stream->pace.in_flight < MOST_BYTES &&
           choose_path(net, path->first_hop, net->config.members.rank, stream->peer,
                       &path->route) != NULL;
}

bool weft_net_datagram_send(weft_net_t *net, weft_packet_t *packet)
{
    weft_frame_t *frame = &packet->frame;
    const uint8_t done = frame->arcs_done;
    const weft_route_t ahead = {frame->arc_count - done, frame->arcs + done};
    const weft_datagram_path_t *path =
        net->config.datagram_port_of != NULL
            ? choose_path(net, packet->hop, frame->source, frame->destination, &ahead)
            : NULL;
    if (path != NULL) {
        const int arcs = path == &packet->hop->datagrams ? packet->hop->route.length : ahead.length;
        frame->arcs_done = (uint8_t) (done + arcs);
        if (path->port->ops->send(path->port, path->to, packet) == WEFT_OK) {
            net->counters[WEFT_NET_DATAGRAMS_SENT]++;
            weft_net_packet_recycle(net, packet);
            return true;
        }
    }
    frame->arcs_done = done;
    frame->flags &= (uint8_t) ~WEFT_FRAME_DATAGRAM;
    return false;
}

void weft_net_datagram_admit(weft_net_t *net, const weft_frame_t *probe)
{
    weft_peer_t *peer = weft_net_peer_get(net, probe->source);
    if (peer != NULL && !peer->sends_datagrams && net->datagrams.senders < MOST_SENDERS) {
        peer->sends_datagrams = true;
        net->datagrams.senders++;
    }
    if (peer != NULL && peer->sends_datagrams) {
        weft_net_relay_reply(net, probe, WEFT_FRAME_DATAGRAM);
    }
}

void weft_net_datagram_confirm(weft_net_t *net, const weft_frame_t *answer)
{
    weft_arc_t arcs[WEFT_MAX_ROUTE];
    const weft_route_t route = weft_net_route_back(answer, arcs);
    weft_hop_t *hop = weft_net_hop_toward(net, answer->source, &route);
    if (hop != NULL && net->peers[answer->source] != NULL) {
        weft_datagram_path_t *path = path_over(net, hop, answer->source, &route);
        path->state = path->port != NULL ? WEFT_DATAGRAM_OPEN : path->state;
    }
}

void weft_net_datagram_rest(weft_stream_t *stream)
{
    weft_debug(WEFT_LAYER_NET, "stream %d to rank %d: a datagram is late", stream->id,
               stream->peer);
    rest(stream->net, &stream->path->first_hop->datagrams);
    rest(stream->net, &stream->net->peers[stream->peer]->datagrams);
}
