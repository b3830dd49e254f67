/* Acknowledgements queue behind data, so a link is fastest with little in flight: about a
 * millisecond's worth, in two fragments or more.
 *
 * Each stream has a window, and so has each direction of a link, shared by this process's streams.
 * Over RDMA, the host's processes that are sending each take an equal part of that. One with
 * nothing in flight may always send, so none waits for another. Only a signaled fragment, which
 * asks for an acknowledgement, is charged to the links, together with the unsignaled ones before
 * it. So a small fragment never waits for a link's window, and costs no frame but its own. */
#include "weft/net/internal.h"

enum {
    KIB = 1024,
    SHORT_FRAGMENT = 16 * KIB, /* headers and an acknowledgement add a fortieth to it */
    /* It stays within 16 KiB with all its headers. A shaper with that burst passes no more. */
    HEADER_ROOM = KIB,
    SMALLEST_WINDOW = 16 * KIB,
    LARGEST_WINDOW = 4096 * KIB,
    /* What is offered takes no memory on its way. This is a third of a millisecond at 800 Gb/s. */
    LARGEST_RDMA_WINDOW = 32 * 1024 * KIB,
    SHORT_RDMA_FRAGMENT = 2 * WEFT_SMALLEST_OFFER,
    WINDOW_US = 1000,
    /* Messages follow no schedule, so their acknowledgements may queue behind several senders. */
    UNPLANNED_WINDOWS = 2,
    ACKS_PER_WINDOW = 4,
    MAX_UNSIGNALED = 64, /* fragments */
    MAX_IN_FLIGHT = 256, /* fragments */

    /* A fragment of this share of a window is always signaled, unless it is so short that the
     * acknowledgement would double its cost. */
    SMALL_PER_WINDOW = 16,
    SMALLEST_SIGNALED = 4 * KIB,

    /* A link of unknown rate has its window set by the round trips. */
    FIRST_ADAPTIVE_WINDOW = 256 * KIB,
    SMALLEST_ADAPTIVE_WINDOW = 32 * KIB,
    SHORT_RTT_NS = WEFT_MS,
    LONG_QUEUE_NS = 4 * WEFT_MS,
    SLOW_RTTS_TO_SHRINK = 3,

    /* Below these, waiting for the acknowledgement costs more than a copy. */
    SMALLEST_ZERO_COPY = 32 * KIB,
    SMALLEST_ZERO_COPY_WINDOW = 1024 * KIB,

    /* A peer is late after this many usual round trips, within these limits. */
    RTTS_TO_EXPIRE = 4,
    MIN_EXPIRY_NS = 5 * WEFT_MS,
    MAX_EXPIRY_NS = 200 * WEFT_MS,

    /* A fragment of this size marks its links as busy for a while. A scavenger that a relay has
     * turned away stays off for longer, since it must send a fragment to find out more. */
    SMALLEST_BUSY_FRAGMENT = 4 * KIB,
    BUSY_NS = 10 * WEFT_MS,
    YIELD_NS = 200 * WEFT_MS,
};

static const weft_link_t *link_of(const weft_net_t *net, weft_arc_t arc)
{
    return &net->config.members.fabric->links[arc / 2];
}

static weft_link_window_t *link_window_at(const weft_stream_t *stream, int index)
{
    const weft_arc_t arc = stream->path->route.arcs[index];
    return &stream->net->links.states[arc / 2].windows[arc % 2];
}

/* Only the slowest links of a path are charged, since that is where its fragments queue. A charge
 * on a faster link would keep out the streams that could fill it. */
static bool is_paced_by(const weft_stream_t *stream, int index)
{
    const uint64_t slowest = stream->pace.slowest;
    return weft_net_link_rate(stream->net, stream->path->route.arcs[index] / 2) <=
           slowest + slowest / 2;
}

void weft_net_share_windows(weft_net_t *net, atomic_int *senders, int count)
{
    if (!net->rdma.reads) {
        return;
    }
    const weft_net_config_t *config = &net->config;
    const weft_roster_t *members = &config->members;
    const weft_vertex_t *host = &members->fabric->vertices[members->hosts[members->rank]];
    for (int i = 0; i < host->degree && i < count; i++) {
        const weft_arc_t arc = host->arcs[i];
        const int port = config->port_of(config->context, members->rank, arc);
        weft_link_window_t *window = &net->links.states[arc / 2].windows[arc % 2];
        assert(window->charged == 0);
        window->senders = port >= 0 && config->ports[port]->reads ? &senders[i] : NULL;
    }
}

static size_t own_share(const weft_link_window_t *window)
{
    const int senders =
        window->senders != NULL ? atomic_load_explicit(window->senders, memory_order_relaxed) : 1;
    return senders > 1 ? window->bytes / (size_t) senders : window->bytes;
}

static void set_charge(weft_link_window_t *window, size_t charged)
{
    const int joins = (charged != 0) - (window->charged != 0);
    if (window->senders != NULL && joins != 0) {
        atomic_fetch_add_explicit(window->senders, joins, memory_order_relaxed);
    }
    window->charged = charged;
}

static size_t largest_link_window(const weft_net_t *net)
{
    return net->rdma.pins ? LARGEST_RDMA_WINDOW : LARGEST_WINDOW;
}

static size_t first_window(const weft_net_t *net, weft_arc_t arc)
{
    const uint64_t rate = weft_net_link_rate(net, arc / 2);
    if (rate == 0) {
        return FIRST_ADAPTIVE_WINDOW;
    }
    const double seconds = WINDOW_US * 1e-6 + 4e-9 * (double) link_of(net, arc)->latency_ns;
    const double bytes = seconds * (double) rate / 8;
    const size_t largest = largest_link_window(net);
    return bytes < (double) largest ? weft_max((size_t) bytes, SMALLEST_WINDOW) : largest;
}

static bool starts_on_rdma(const weft_net_path_t *path)
{
    return path->first_hop->port != NULL && path->first_hop->port->pins;
}

static size_t fragment_for_window(const weft_net_path_t *path, size_t window)
{
    size_t fragment = SHORT_FRAGMENT;
    while (fragment * (fragment < WEFT_LARGEST_COPY ? 4 : 16) <= window) {
        fragment *= 2;
    }
    if (starts_on_rdma(path) && path->hop_count == 1) {
        return weft_max(fragment, SHORT_RDMA_FRAGMENT);
    }
    if (starts_on_rdma(path)) { /* so that relays forward it from their registered arenas */
        fragment = weft_min(fragment, WEFT_LARGEST_COPY);
    }
    if (fragment >= window) { /* a second must follow while the first is acknowledged */
        fragment -= fragment / 4;
    }
    return fragment == SHORT_FRAGMENT ? fragment - HEADER_ROOM : fragment;
}

void weft_net_pace_resize(weft_stream_t *stream)
{
    const weft_net_path_t *path = stream->path;
    const size_t largest =
        starts_on_rdma(path) && path->hop_count == 1 ? LARGEST_RDMA_WINDOW : LARGEST_WINDOW;
    size_t narrowest = largest;
    uint64_t rate = 0;
    stream->pace.is_slowed = false;
    for (int i = 0; i < path->route.length; i++) {
        const weft_arc_t arc = path->route.arcs[i];
        weft_link_window_t *window = link_window_at(stream, i);
        if (window->bytes == 0) {
            window->bytes = first_window(stream->net, arc);
        }
        narrowest = weft_min(narrowest, window->bytes);
        const uint64_t known = weft_net_link_rate(stream->net, arc / 2);
        rate = known != 0 && (rate == 0 || known < rate) ? known : rate;
        stream->pace.is_slowed |= known < link_of(stream->net, arc)->bits_per_second;
    }
    stream->pace.fragment_bytes =
        weft_min(fragment_for_window(path, narrowest), stream->net->caps.max_payload);
    stream->pace.link_window = narrowest;
    stream->pace.slowest = rate;
    stream->pace.bytes_per_second =
        rate != 0 ? (double) rate / 8 : (double) narrowest / (WINDOW_US * 1e-6);
    stream->pace.window = weft_min(narrowest * (size_t) path->hop_count,
                                   stream->pace.cwnd != 0 ? stream->pace.cwnd : largest);
}

void weft_net_pace_set_rate(weft_net_t *net, int link, uint32_t kilobits_per_second)
{
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        weft_net_pace_discharge(stream); /* while the same links pace it */
    }
    weft_link_state_t *state = &net->links.states[link];
    state->measured = kilobits_per_second;
    state->windows[0].bytes = state->windows[1].bytes = 0;
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        weft_net_pace_resize(stream);
    }
}

static bool counts_on_links(const weft_stream_t *stream, size_t bytes)
{
    /* Or a full fragment would pass for a small one, in a wider window. */
    const size_t window = weft_min(stream->pace.link_window, LARGEST_WINDOW);
    return bytes >= weft_max(window / SMALL_PER_WINDOW, SMALLEST_SIGNALED) ||
           stream->pace.unsignaled_bytes + bytes >=
               weft_max(window / ACKS_PER_WINDOW, 2 * SMALLEST_SIGNALED);
}

bool weft_net_pace_wants_ack(const weft_stream_t *stream, size_t bytes)
{
    return counts_on_links(stream, bytes) || stream->pace.unsignaled_count + 1 >= MAX_UNSIGNALED;
}

bool weft_net_pace_is_zero_copy(const weft_stream_t *stream, size_t bytes)
{
    return bytes >= SMALLEST_ZERO_COPY && stream->pace.link_window >= SMALLEST_ZERO_COPY_WINDOW;
}

bool weft_net_pace_admits(weft_stream_t *stream, size_t bytes)
{
    /* If the window has shrunk, what is in flight may hold no request for an acknowledgement. */
    const bool ack_is_coming = stream->pace.in_flight > stream->pace.unsignaled_bytes;
    weft_net_t *net = stream->net;
    /* A silent peer's stream must leave memory for the others. */
    const bool is_low = weft_net_pool_is_low(&net->pool, WEFT_BUDGET_RETAINED);
    const uint32_t most = is_low ? MAX_UNSIGNALED : MAX_IN_FLIGHT;
    if ((stream->pace.in_flight >= stream->pace.window && ack_is_coming) ||
        stream->next_psn - stream->acked_psn >= most) {
        return false;
    }
    const size_t windows = stream->client == WEFT_NET_CLIENT_P2P ? UNPLANNED_WINDOWS : 1;
    for (int i = 0; i < stream->path->route.length && counts_on_links(stream, bytes); i++) {
        const weft_link_window_t *window = link_window_at(stream, i);
        if (window->charged >= windows * own_share(window) && is_paced_by(stream, i)) {
            if (net->pace.expiry_ns == 0) {
                net->pace.expiry_ns = net->config.clock() + MIN_EXPIRY_NS / 2;
            }
            return false;
        }
    }
    return true;
}

static uint64_t *busy_until(const weft_net_t *net, weft_arc_t arc)
{
    return &net->links.states[arc / 2].windows[arc % 2].busy_until_ns;
}

static bool is_busy(const weft_net_t *net, const weft_route_t *route, uint64_t now_ns)
{
    for (int i = 0; i < route->length; i++) {
        if (now_ns < *busy_until(net, route->arcs[i])) {
            return true;
        }
    }
    return false;
}

/* One fragment tries the route first, so that little is in the way if a relay turns out busy. */
bool weft_net_pace_may_scavenge(weft_stream_t *stream)
{
    const uint64_t now_ns = stream->net->config.clock();
    if (now_ns < stream->pace.yield_until_ns ||
        is_busy(stream->net, &stream->path->route, now_ns)) {
        stream->pace.has_scavenged = false;
        return false;
    }
    return stream->pace.has_scavenged || stream->oldest == NULL;
}

bool weft_net_pace_note_use(weft_net_t *net, const weft_frame_t *frame, const weft_route_t *route)
{
    if ((frame->bytes < SMALLEST_BUSY_FRAGMENT && frame->kind != WEFT_FRAME_OFFER) ||
        !net->caps.source_routed) {
        return false;
    }
    const uint64_t now_ns = net->config.clock();
    if (frame->flags & WEFT_FRAME_SCAVENGES) {
        return is_busy(net, route, now_ns);
    }
    for (int i = 0; i < route->length; i++) {
        *busy_until(net, route->arcs[i]) = now_ns + BUSY_NS;
    }
    return false;
}

void weft_net_pace_yield(weft_stream_t *stream)
{
    stream->pace.yield_until_ns = stream->net->config.clock() + YIELD_NS;
}

void weft_net_pace_sent(weft_stream_t *stream, weft_net_buffer_t *buffer)
{
    stream->pace.in_flight += buffer->bytes;
    stream->pace.unsignaled_bytes += buffer->bytes;
    stream->pace.unsignaled_count++;
    if (!buffer->wants_ack) {
        return;
    }
    /* A relayed fragment spends only part of its round trip on each link. */
    buffer->charge = stream->pace.unsignaled_bytes / (size_t) stream->path->hop_count;
    buffer->sent_ns = stream->net->config.clock();
    stream->pace.unsignaled_bytes = 0;
    stream->pace.unsignaled_count = 0;
    if (stream->pace.charged == 0) {
        stream->pace.charge_changed_ns = buffer->sent_ns;
    }
    stream->pace.charged += buffer->charge;
    for (int i = 0; i < stream->path->route.length; i++) {
        weft_link_window_t *window = link_window_at(stream, i);
        set_charge(window, window->charged + (is_paced_by(stream, i) ? buffer->charge : 0));
    }
}

static void refund_charge(weft_stream_t *stream, size_t charge)
{
    assert(charge <= stream->pace.charged);
    stream->pace.charged -= charge;
    for (int i = 0; i < stream->path->route.length; i++) {
        weft_link_window_t *window = link_window_at(stream, i);
        set_charge(window, window->charged - (is_paced_by(stream, i) ? charge : 0));
    }
}

/* Widens while round trips show no queue. Narrows after several slow ones that do not overlap in
 * time: those that do may all have met the same late peer. */
static void adapt_window(weft_link_window_t *window, uint64_t sent_ns, uint64_t rtt_ns)
{
    if (window->min_rtt_ns == 0 || rtt_ns < window->min_rtt_ns) {
        window->min_rtt_ns = rtt_ns;
    }
    const uint64_t queued_ns = rtt_ns - window->min_rtt_ns;
    if (queued_ns <= LONG_QUEUE_NS) {
        window->slow_rtts = 0;
    } else if (sent_ns >= window->slow_until_ns) {
        window->slow_rtts++;
        window->slow_until_ns = sent_ns + rtt_ns;
    }
    size_t bytes = window->bytes;
    if (window->slow_rtts == SLOW_RTTS_TO_SHRINK) {
        window->slow_rtts = 0;
        bytes /= 2;
    } else if (rtt_ns < SHORT_RTT_NS / 4) {
        bytes *= 2;
    } else if (rtt_ns < SHORT_RTT_NS || queued_ns < window->min_rtt_ns / 4) {
        bytes += bytes / 8;
    }
    window->bytes = weft_min(weft_max(bytes, SMALLEST_ADAPTIVE_WINDOW), LARGEST_WINDOW);
}

static uint64_t charge_lifetime(const weft_net_t *net)
{
    return weft_min(weft_max(RTTS_TO_EXPIRE * net->pace.rtt_ns, MIN_EXPIRY_NS), MAX_EXPIRY_NS);
}

static void sample_rtt(weft_stream_t *stream, uint64_t sent_ns)
{
    weft_net_t *net = stream->net;
    stream->pace.charge_changed_ns = net->config.clock();
    const uint64_t rtt_ns = stream->pace.charge_changed_ns - sent_ns;
    net->pace.rtt_ns = (7 * net->pace.rtt_ns + weft_min(rtt_ns, charge_lifetime(net))) / 8;
    const weft_net_path_t *path = stream->path;
    for (int i = 0; i < path->route.length; i++) {
        if (weft_net_link_rate(net, path->route.arcs[i] / 2) == 0) {
            adapt_window(link_window_at(stream, i), sent_ns, rtt_ns / (uint64_t) path->hop_count);
        }
    }
    weft_net_pace_resize(stream);
}

void weft_net_pace_acknowledged(weft_stream_t *stream, const weft_net_buffer_t *buffer)
{
    assert(buffer->bytes <= stream->pace.in_flight);
    stream->pace.in_flight -= buffer->bytes;
    if (stream->next_psn - buffer->psn <= (uint32_t) stream->pace.unsignaled_count) {
        stream->pace.unsignaled_bytes -= buffer->bytes;
        stream->pace.unsignaled_count--;
    }
    refund_charge(stream, buffer->charge);
    stream->pace.has_scavenged |= buffer->scavenges;
    /* Additive increase: a fragment for each window that gets through. */
    if (stream->pace.cwnd != 0) {
        stream->pace.cwnd += buffer->bytes * stream->pace.fragment_bytes / stream->pace.cwnd;
        stream->pace.cwnd =
            stream->pace.cwnd < largest_link_window(stream->net) ? stream->pace.cwnd : 0;
    }
    if (buffer->sent_ns != 0 && !buffer->is_resent) {
        sample_rtt(stream, buffer->sent_ns);
    }
}

/* Halves once for all the fragments that were in flight together, as TCP does. */
void weft_net_pace_nacked(weft_stream_t *stream, const weft_net_buffer_t *buffer)
{
    if (stream->pace.cwnd == 0 || !weft_net_psn_precedes(buffer->psn, stream->pace.cwnd_cut_psn)) {
        stream->pace.cwnd = weft_max(stream->pace.window / 2, stream->pace.fragment_bytes);
        stream->pace.cwnd_cut_psn = stream->next_psn;
        weft_debug(WEFT_LAYER_NET, "stream %d to rank %d: NACK, congestion window %zu", stream->id,
                   stream->peer, stream->pace.cwnd);
        weft_net_pace_resize(stream);
    }
}

void weft_net_pace_discharge(weft_stream_t *stream)
{
    refund_charge(stream, stream->pace.charged);
    for (weft_net_buffer_t *buffer = stream->oldest; buffer != NULL; buffer = buffer->next) {
        buffer->charge = 0;
    }
}

void weft_net_pace_expire(weft_net_t *net, uint64_t now_ns)
{
    net->pace.expiry_ns = 0;
    net->events++; /* so that a client that was refused asks again */
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        if (stream->pace.charged > 0 &&
            now_ns > stream->pace.charge_changed_ns + charge_lifetime(net)) {
            weft_net_pace_discharge(stream);
        }
    }
}
