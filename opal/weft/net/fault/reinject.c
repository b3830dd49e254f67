#include <stdio.h>

#include "weft/net/internal.h"

/* A stream that stalls on a live route waits two reroute timeouts, by when a dead link would have
 * been named, and twice as long after each resend that brings nothing. */
enum { MAX_DOUBLINGS = 3 };

/* An acknowledgement may wait for a tick at its sender, and the first tick here may come at once.
 */
enum { DATAGRAM_TICKS = 3 };

static void mark_lost(weft_net_buffer_t *buffer)
{
    buffer->needs_send = true;
    buffer->wants_ack = true;
    buffer->is_resent = true;
}

void weft_net_reinject_all(weft_stream_t *stream)
{
    for (weft_net_buffer_t *buffer = stream->oldest; buffer != NULL; buffer = buffer->next) {
        mark_lost(buffer);
    }
    stream->pace.unsignaled_bytes = 0;
    stream->pace.unsignaled_count = 0;
    stream->transaction++;
    stream->reinject.last_resend = stream->net->timer.now;
}

static void count_route_change(const weft_stream_t *stream)
{
    weft_net_t *net = stream->net;
    const weft_route_t *route = &stream->path->route;
    net->counters[WEFT_NET_ROUTE_CHANGES]++;
    for (int i = 0; i < route->length; i++) {
        weft_link_state_t *link = &net->links.states[route->arcs[i] / 2];
        if (link->status != WEFT_LINK_UP) {
            link->counters.route_changes++;
            link->counters.reinjections += stream->next_psn - stream->acked_psn;
        }
    }
}

static bool is_usable(const weft_net_t *net, const weft_net_path_t *path)
{
    return weft_net_route_is_live(net, &path->route) && !path->first_hop->avoided;
}

void weft_net_reinject_reroute(weft_stream_t *stream)
{
    weft_net_t *net = stream->net;
    stream->reinject.generation = net->links.generation;
    const bool was_live = is_usable(net, stream->path);
    if (was_live &&
        stream->reinject.no_route) { /* its route is back, so it need not wait to resend */
        stream->reinject.resends = 0;
        weft_net_reinject_all(stream);
    }
    stream->reinject.no_route = false;
    const weft_net_path_t *next = &stream->preferred;
    weft_net_path_t detour = {0};
    if (!is_usable(net, next)) {
        if (was_live) {
            return;
        }
        weft_route_t route;
        const weft_hop_t *first = stream->path->first_hop;
        const weft_status_t status =
            first->avoided ? weft_net_route_around(net, stream->peer, first, &route)
                           : weft_net_route_find(net, stream->peer, &net->links.out, &route);
        if (status != WEFT_OK || weft_net_path_set(net, &detour, stream->peer, &route) != WEFT_OK) {
            stream->reinject.no_route = true;
            return;
        }
        next = &stream->reinject.detour;
    } else if (stream->path == next) {
        return;
    }
    weft_debug(WEFT_LAYER_NET, "stream %d to rank %d takes %s", stream->id, stream->peer,
               next == &stream->preferred ? "its own route again" : "a detour");
    count_route_change(stream);
    weft_net_pace_discharge(stream);
    weft_net_path_clear(&stream->reinject.detour);
    stream->reinject.detour = detour;
    stream->reinject.reads_fail = false;
    weft_net_stream_set_path(stream, next);
    if (!was_live) {
        weft_net_reinject_all(stream);
    }
}

static bool may_detour(const weft_stream_t *stream, const weft_net_buffer_t *buffer)
{
    return buffer->may_detour || stream->is_internal ||
           (*stream->net->config.controls.reinject >> buffer->traffic & 1);
}

bool weft_net_reinject_allows(const weft_stream_t *stream, const weft_net_buffer_t *buffer)
{
    return stream->path->first_hop->liveness.state != WEFT_HOP_PARKED &&
           (stream->path == &stream->preferred || may_detour(stream, buffer));
}

bool weft_net_reinject_holds_back(const weft_stream_t *stream)
{
    return stream->path != &stream->preferred && stream->oldest != NULL &&
           !may_detour(stream, stream->oldest);
}

void weft_net_reinject_nacked(weft_stream_t *stream, uint32_t psn)
{
    for (weft_net_buffer_t *buffer = stream->oldest; buffer != NULL; buffer = buffer->next) {
        if (buffer->psn == psn) {
            mark_lost(buffer);
            weft_net_pace_nacked(stream, buffer);
            weft_net_rx_repeat_acks(stream->net, stream->peer); /* one may have ridden on it */
            weft_net_timer_expedite(stream->net);
        }
    }
}

static bool has_timed_out(const weft_stream_t *stream)
{
    const weft_net_t *net = stream->net;
    const weft_hop_t *hop = stream->path->first_hop;
    const uint64_t timeout = net->timer.reroute_ns << (1 + stream->reinject.resends);
    const bool hop_answers = weft_net_hop_silence(net, hop) < net->timer.reroute_ns;
    return hop_answers && net->timer.now - stream->reinject.last_resend >= timeout;
}

static void check_datagrams(weft_stream_t *stream)
{
    const weft_net_timer_t *timer = &stream->net->timer;
    if (timer->now - stream->reinject.last_ack < DATAGRAM_TICKS * timer->tick_ns) {
        return;
    }
    bool any = false;
    for (weft_net_buffer_t *buffer = stream->oldest; buffer != NULL; buffer = buffer->next) {
        if (buffer->is_datagram) {
            buffer->is_datagram = false;
            mark_lost(buffer);
            any = true;
        }
    }
    if (any) {
        weft_net_datagram_rest(stream);
        weft_net_rx_repeat_acks(stream->net, stream->peer); /* they may have ridden on those */
    }
}

/* Under a congestion window, only the fragments within the window go, or they would be shed again.
 */
static void resend_lost(weft_stream_t *stream)
{
    size_t ahead = 0;
    stream->reinject.throttled = false;
    for (weft_net_buffer_t *buffer = stream->oldest; buffer != NULL; buffer = buffer->next) {
        if (buffer->needs_send && weft_net_reinject_allows(stream, buffer)) {
            stream->reinject.throttled = stream->pace.cwnd != 0 && ahead >= stream->pace.window;
            if (stream->reinject.throttled || weft_net_stream_transmit(stream, buffer) != WEFT_OK) {
                return;
            }
        }
        ahead += buffer->bytes;
    }
}

bool weft_net_reinject_tick(weft_stream_t *stream)
{
    weft_net_t *net = stream->net;
    if (stream->oldest == NULL) {
        return false;
    }
    const uint64_t stalled = net->timer.now - stream->reinject.last_ack;
    if (net->timer.partition_ns != 0 && !stream->is_internal &&
        stalled >= net->timer.partition_ns && !weft_net_offer_is_open(net, stream->peer)) {
        char why[64];
        snprintf(why, sizeof why, "nothing was acknowledged for %llu ms",
                 (unsigned long long) (stalled / WEFT_MS));
        weft_net_peer_give_up(net, stream->peer, why);
        return false;
    }
    if (stream->reinject.generation != net->links.generation) {
        weft_net_reinject_reroute(stream);
    }
    if (has_timed_out(stream)) {
        weft_debug(WEFT_LAYER_NET, "stream %d to rank %d timed out at PSN %u", stream->id,
                   stream->peer, stream->acked_psn);
        stream->reinject.reads_fail |=
            stream->reinject.resends == MAX_DOUBLINGS && stream->oldest->was_offered;
        stream->reinject.resends += stream->reinject.resends < MAX_DOUBLINGS;
        stream->reinject.generation =
            net->links.generation - 1; /* reroute again, in case memory was short */
        weft_net_reinject_all(stream);
    }
    check_datagrams(stream);
    resend_lost(stream);
    return true;
}

size_t weft_net_waiting(const weft_net_t *net)
{
    size_t count = 0;
    for (const weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        for (const weft_net_buffer_t *buffer = stream->oldest; buffer != NULL;
             buffer = buffer->next) {
            count += buffer->needs_send;
        }
    }
    return count;
}

void weft_net_flush(weft_net_t *net)
{
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        for (weft_net_buffer_t *buffer = stream->oldest; buffer != NULL; buffer = buffer->next) {
            buffer->may_detour |= buffer->needs_send;
        }
    }
    weft_net_timer_expedite(net);
}
