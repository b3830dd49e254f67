#include "weft/net/internal.h"

enum {
    /* Nothing stops senders that overrun a socket. Its usual buffer holds three long datagrams from
     * each of so many peers. A stream may fill only a share of it, going by its own socket's. */
    MOST_SENDERS = 32,
    MOST_PATHS = 2 * MOST_SENDERS, /* from this process, which bounds its probes */
    SHARES = 8,
    KERNEL_OVERHEAD = 1024, /* of a datagram */
    MOST_BYTES = 32 * 1024, /* since switches have buffers too */

    /* In reroute timeouts. A rest doubles unless the path has served for as long as the longest. */
    FIRST_REST = 10,
    LONGEST_REST = 32 * FIRST_REST,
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
    const weft_net_timer_t *timer = &net->timer;
    if (path->rest == 0 || timer->now > path->next_probe + LONGEST_REST * timer->reroute_ns) {
        path->rest = FIRST_REST;
    }
    path->state = WEFT_DATAGRAM_CLOSED;
    path->next_probe = timer->now + path->rest * timer->reroute_ns;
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
        const weft_status_t status = path->port->ops->send(path->port, path->to, packet);
        weft_debug(WEFT_LAYER_NET, "a datagram probe %s rank %d",
                   status == WEFT_OK ? "leaves for" : "cannot be sent to", path->to.rank);
        weft_net_packet_recycle(net, packet);
    }
    path->rest = weft_min(2 * path->rest, LONGEST_REST);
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

/* The kernels' routes are taken to be the shortest, and to heed no link that is out or slow. */
static bool may_take_kernel_route(const weft_stream_t *stream)
{
    const weft_net_t *net = stream->net;
    return stream->path->hop_count > 1 && stream->path->first_hop->datagrams.port != NULL &&
           stream == net->peers[stream->peer]->shortest[stream->client] &&
           !stream->pace.is_slowed && net->links.out.count == 0;
}

static weft_datagram_path_t *open_over_hop(weft_net_t *net, weft_hop_t *hop)
{
    return net->config.datagram_port_of != NULL && hop->route.length > 0
               ? find_open(net, hop, hop->to.rank, &hop->route)
               : NULL;
}

static weft_datagram_path_t *open_for_stream(weft_stream_t *stream)
{
    const weft_net_path_t *path = stream->path;
    weft_datagram_path_t *over_hop = open_over_hop(stream->net, path->first_hop);
    weft_datagram_path_t *routed =
        may_take_kernel_route(stream)
            ? find_open(stream->net, path->first_hop, stream->peer, &path->route)
            : NULL;
    return routed != NULL ? routed : over_hop;
}

bool weft_net_datagram_suits(weft_stream_t *stream, const weft_net_buffer_t *buffer)
{
    if (buffer->bytes > WEFT_MAX_DATAGRAM_PAYLOAD || buffer->was_sent || buffer->scavenges ||
        stream->pace.in_flight >= MOST_BYTES) {
        return false;
    }
    const weft_datagram_path_t *path = open_for_stream(stream);
    const size_t unacknowledged = stream->next_psn - stream->acked_psn;
    return path != NULL && stream->pace.in_flight + unacknowledged * KERNEL_OVERHEAD <
                               path->port->buffer_bytes / SHARES;
}

bool weft_net_datagram_send(weft_net_t *net, weft_packet_t *packet)
{
    weft_frame_t *frame = &packet->frame;
    const uint8_t done = frame->arcs_done;
    const weft_datagram_path_t *path =
        frame->source == net->config.members.rank
            ? open_for_stream(net->peers[frame->destination]->streams[frame->stream])
            : open_over_hop(net, packet->hop);
    if (path != NULL) {
        frame->arcs_done = path == &packet->hop->datagrams
                               ? (uint8_t) (done + packet->hop->route.length)
                               : frame->arc_count;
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
    weft_datagram_path_t *paths[] = {&stream->path->first_hop->datagrams,
                                     &stream->net->peers[stream->peer]->datagrams};
    for (int i = 0; i < 2; i++) {
        if (paths[i]->state == WEFT_DATAGRAM_OPEN) {
            rest(stream->net, paths[i]);
        }
    }
}
