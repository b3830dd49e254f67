/* Takes streams round the links that are out, sends again what may be lost, and gives up on peers
 * that cannot be reached. */
#include <stdio.h>

#include "weft/net/state.h"

/* A stream that stalls on a live route waits two reroute timeouts, by when a dead link would have
 * been named, and twice as long after each resend that brings nothing. */
enum { MAX_DOUBLINGS = 3 };

void weft_reinject_all(weft_stream_t *stream)
{
    for (weft_parcel_t *parcel = stream->oldest; parcel != NULL; parcel = parcel->next) {
        parcel->waiting = true;
        parcel->wants_ack = true;
        parcel->sent_ns = 0;
    }
    stream->unasked_bytes = 0;
    stream->unasked_count = 0;
    stream->transaction++;
    stream->resent = stream->net->moment;
}

static void count_departure(const weft_stream_t *stream)
{
    weft_net_t *net = stream->net;
    const weft_route_t *route = &stream->course->route;
    net->counters[WEFT_NET_ROUTE_CHANGES]++;
    for (int i = 0; i < route->length; i++) {
        weft_link_state_t *link = &net->links[route->arcs[i] / 2];
        if (link->news.status != WEFT_LINK_UP) {
            link->counters.route_changes++;
            link->counters.reinjections += stream->sequence - stream->acknowledged;
        }
    }
}

void weft_reinject_steer(weft_stream_t *stream)
{
    weft_net_t *net = stream->net;
    stream->generation = net->generation;
    const bool was_live = weft_route_is_live(net, &stream->course->route);
    const weft_course_t *next = &stream->preferred;
    weft_course_t detour = {0};
    if (!weft_route_is_live(net, &next->route)) {
        weft_route_t route;
        if (was_live || weft_net_route(net, stream->peer, &net->out, &route) != WEFT_OK ||
            weft_course_set(net, &detour, stream->peer, &route) != WEFT_OK) {
            return;
        }
        next = &stream->detour;
    } else if (stream->course == next) {
        return;
    }
    count_departure(stream);
    weft_pace_discharge(stream);
    weft_course_clear(&stream->detour);
    stream->detour = detour;
    weft_stream_follow(stream, next);
    if (!was_live) {
        weft_reinject_all(stream);
    }
}

static bool may_detour(const weft_stream_t *stream, const weft_parcel_t *parcel)
{
    return parcel->flushed || (*stream->net->config.controls.reinject >> parcel->traffic & 1);
}

bool weft_reinject_allows(const weft_stream_t *stream, const weft_parcel_t *parcel)
{
    return stream->course->first->renewed == 0 &&
           (stream->course == &stream->preferred || may_detour(stream, parcel));
}

void weft_reinject_give_up(weft_net_t *net, int peer, const char *why)
{
    weft_peer_t *known = weft_net_peer(net, peer);
    if (known != NULL && known->unreachable) {
        return;
    }
    weft_notice_unreachable(net, peer, why);
    if (known != NULL) {
        known->unreachable = true;
        for (int i = 0; i < known->stream_count; i++) {
            weft_reinject_all(known->streams[i]); /* so that they measure no round trip */
        }
    }
    net->events++;
    net->client.unreachable(net->client.context, peer);
    for (int i = 0; known != NULL && i < known->stream_count; i++) {
        weft_stream_acknowledge(known->streams[i], known->streams[i]->sequence);
    }
}

static bool is_overdue(const weft_stream_t *stream)
{
    const weft_net_t *net = stream->net;
    const weft_hop_t *hop = stream->course->first;
    const uint64_t patience = net->timeouts.reroute << (1 + stream->resends);
    const bool hop_answers = hop->asked == 0 || net->moment - hop->asked < net->timeouts.reroute;
    return hop_answers && net->moment - stream->resent >= patience;
}

bool weft_reinject_tick(weft_stream_t *stream)
{
    weft_net_t *net = stream->net;
    if (stream->oldest == NULL) {
        return false;
    }
    const uint64_t stalled = net->moment - stream->progressed;
    if (net->timeouts.partition != 0 && stalled >= net->timeouts.partition) {
        char why[64];
        snprintf(why, sizeof why, "nothing was acknowledged for %llu ms",
                 (unsigned long long) (stalled / WEFT_MS));
        weft_reinject_give_up(net, stream->peer, why);
        return false;
    }
    if (stream->generation != net->generation) {
        weft_reinject_steer(stream);
    }
    if (is_overdue(stream)) {
        stream->resends += stream->resends < MAX_DOUBLINGS;
        stream->generation = net->generation - 1; /* steer again, in case memory was short */
        weft_reinject_all(stream);
    }
    for (weft_parcel_t *parcel = stream->oldest; parcel != NULL; parcel = parcel->next) {
        if (parcel->waiting && weft_reinject_allows(stream, parcel) &&
            weft_stream_transmit(stream, parcel) != WEFT_OK) {
            break;
        }
    }
    return true;
}

size_t weft_net_waiting(const weft_net_t *net)
{
    size_t count = 0;
    for (const weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        for (const weft_parcel_t *parcel = stream->oldest; parcel != NULL; parcel = parcel->next) {
            count += parcel->waiting;
        }
    }
    return count;
}

void weft_net_flush(weft_net_t *net)
{
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        for (weft_parcel_t *parcel = stream->oldest; parcel != NULL; parcel = parcel->next) {
            parcel->flushed |= parcel->waiting;
        }
    }
    weft_net_hasten(net);
}
