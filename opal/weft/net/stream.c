/* The sending end of a stream. */
#include <stdlib.h>
#include <string.h>

#include "weft/base/array.h"
#include "weft/net/internal.h"

static weft_status_t open_stream(weft_net_t *net, weft_net_client_id_t client, int rank,
                                 const weft_route_t *route, weft_stream_t **opened)
{
    weft_peer_t *peer = net->peers[rank];
    weft_stream_t **streams =
        weft_array_grow(peer->streams, (size_t) peer->stream_count, sizeof *streams);
    if (streams == NULL) {
        return WEFT_NO_MEMORY;
    }
    peer->streams = streams;
    weft_stream_t *stream = calloc(1, sizeof *stream);
    if (stream == NULL || weft_net_path_set(net, &stream->preferred, rank, route) != WEFT_OK) {
        free(stream);
        return WEFT_NO_MEMORY;
    }
    weft_wait_queue_init(&stream->wait_queue);
    stream->net = net;
    stream->client = client;
    stream->is_internal = net->clients[client].is_internal;
    stream->peer = rank;
    stream->id = (uint16_t) peer->stream_count;
    stream->next_psn = weft_net_first_psn(net);
    stream->acked_psn = stream->next_psn;
    stream->transaction = (uint16_t) stream->next_psn;
    weft_net_stream_set_path(stream, &stream->preferred);
    stream->next = net->streams;
    net->streams = stream;
    peer->streams[peer->stream_count++] = stream;
    net->counters[WEFT_NET_STREAMS]++;
    *opened = stream;
    return WEFT_OK;
}

static weft_stream_t *find_stream(const weft_peer_t *peer, weft_net_client_id_t client,
                                  const weft_route_t *route)
{
    for (int i = 0; i < peer->stream_count; i++) {
        if (peer->streams[i]->client == client &&
            weft_net_route_equals(&peer->streams[i]->preferred.route, route)) {
            return peer->streams[i];
        }
    }
    return NULL;
}

static weft_status_t open_shortest(weft_net_t *net, weft_net_client_id_t client, int rank)
{
    weft_peer_t *peer = net->peers[rank];
    static const weft_link_set_t none = {0};
    weft_route_t route;
    const weft_status_t status = weft_net_route_find(net, rank, &none, &route);
    if (status != WEFT_OK && net->caps.source_routed) {
        return status;
    }
    weft_net_route_prefer_near(net, rank, &route);
    weft_stream_t **shortest = &peer->shortest[client];
    *shortest = find_stream(peer, client, &route);
    return *shortest != NULL ? WEFT_OK : open_stream(net, client, rank, &route, shortest);
}

weft_status_t weft_net_stream_get(weft_net_t *net, weft_net_client_id_t client, int peer,
                                  const weft_route_t *route, weft_stream_t **stream)
{
    assert(peer >= 0 && peer < net->config.members.size);
    weft_peer_t *known = weft_net_peer_get(net, peer);
    if (known == NULL) {
        return WEFT_NO_MEMORY;
    }
    if (route != NULL && route->length > 0 && route->length <= WEFT_MAX_ROUTE) {
        *stream = find_stream(known, client, route);
        if (*stream != NULL) {
            return WEFT_OK;
        }
        /* The last ids are kept for the clients' shortest routes. */
        if (known->stream_count < WEFT_MAX_STREAMS - WEFT_NET_CLIENT_COUNT) {
            return open_stream(net, client, peer, route, stream);
        }
    }
    const weft_status_t status =
        known->shortest[client] == NULL ? open_shortest(net, client, peer) : WEFT_OK;
    *stream = known->shortest[client];
    return status;
}

void weft_net_stream_set_path(weft_stream_t *stream, const weft_net_path_t *path)
{
    assert(stream->pace.charged == 0); /* or the wrong links would be refunded */
    stream->path = path;
    stream->transaction++;
    stream->sample = (weft_stream_sample_t){.since_ns = stream->net->config.clock()};
    weft_net_pace_resize(stream);
    for (int i = 0; i < path->route.length; i++) {
        stream->net->links.states[path->route.arcs[i] / 2].counters.streams++;
    }
}

size_t weft_net_stream_fragment_bytes(const weft_stream_t *stream)
{
    return stream->pace.fragment_bytes;
}

size_t weft_net_stream_rendezvous_bytes(const weft_stream_t *stream, size_t ready)
{
    /* Below this, the handshake costs more than the two copies that it saves. */
    enum { SMALLEST_RENDEZVOUS = 512 * 1024 };
    const size_t bytes =
        weft_min(weft_min(ready, stream->pace.link_window / 2), WEFT_MAX_RENDEZVOUS);
    return stream->net->caps.rendezvous && bytes >= SMALLEST_RENDEZVOUS ? bytes : 0;
}

bool weft_net_stream_is_relayed(const weft_stream_t *stream)
{
    return stream->path->hop_count > 1;
}

/* Each relay holds a fragment until it has all of it. */
double weft_net_stream_delay(const weft_stream_t *stream, size_t bytes)
{
    const size_t relayed = (size_t) (stream->path->hop_count - 1) * stream->pace.fragment_bytes;
    return (double) (stream->pace.in_flight + bytes + relayed) / stream->pace.bytes_per_second;
}

bool weft_net_stream_is_live(const weft_stream_t *stream)
{
    return weft_net_route_is_live(stream->net, &stream->preferred.route) &&
           !stream->preferred.first_hop->avoided;
}

bool weft_net_stream_is_slowed(const weft_stream_t *stream)
{
    return stream->pace.is_slowed;
}

weft_wait_queue_t *weft_net_stream_wait_queue(weft_stream_t *stream)
{
    return &stream->wait_queue;
}

bool weft_net_stream_is_idle(const weft_stream_t *stream)
{
    return stream->oldest == NULL;
}

weft_status_t weft_net_stream_transmit(weft_stream_t *stream, weft_net_buffer_t *buffer)
{
    weft_net_t *net = stream->net;
    const weft_route_t *route = &stream->path->route;
    weft_net_buffer_t *offer = weft_net_offer_create(stream, buffer);
    weft_packet_t *packet = weft_net_packet_create(
        net, stream->path->first_hop, offer != NULL ? WEFT_FRAME_OFFER : WEFT_FRAME_DATA,
        stream->peer, route, offer != NULL ? offer : buffer);
    weft_net_buffer_release(&net->pool, offer);
    if (packet == NULL) {
        return WEFT_NO_MEMORY;
    }
    buffer->is_datagram = weft_net_datagram_suits(stream, buffer);
    weft_frame_t *frame = &packet->frame;
    frame->flags = (buffer->wants_ack ? WEFT_FRAME_WANTS_ACK : 0) |
                   (buffer->scavenges ? WEFT_FRAME_SCAVENGES : 0) |
                   (buffer->is_datagram ? WEFT_FRAME_DATAGRAM : 0);
    frame->client = (uint8_t) stream->client;
    frame->stream = stream->id;
    frame->transaction = stream->transaction;
    frame->psn = buffer->psn;
    frame->label = buffer->label;
    weft_net_rx_piggyback(net, frame);
    weft_net_pace_note_use(net, frame, route);
    const weft_status_t status = weft_net_packet_send(net, packet);
    if (status != WEFT_OK) {
        return status;
    }
    for (int i = 0; i < route->length && !stream->is_internal; i++) {
        net->links.states[route->arcs[i] / 2].counters.bytes[route->arcs[i] % 2] += buffer->bytes;
    }
    net->counters[WEFT_NET_REINJECTIONS] += buffer->was_sent;
    buffer->needs_send = false;
    buffer->was_sent = true;
    return WEFT_OK;
}

static weft_status_t copy_fragment(weft_pool_t *pool, const weft_fragment_t *fragment,
                                   weft_net_buffer_t **created)
{
    const weft_status_t status = weft_net_buffer_copy(
        pool, WEFT_BUDGET_RETAINED, fragment->fill == NULL ? fragment->data : NULL, fragment->bytes,
        created);
    if (status == WEFT_OK && fragment->fill != NULL) {
        fragment->fill(fragment, (*created)->copy);
    }
    return status;
}

/* Memory that cannot be registered, as when it is read-only, is copied. */
static weft_status_t pin_fragment(weft_stream_t *stream, const weft_fragment_t *fragment,
                                  weft_net_buffer_t **created)
{
    weft_pool_t *pool = &stream->net->pool;
    *created = weft_net_buffer_create(pool, fragment->data, fragment->bytes);
    if (*created == NULL) {
        return WEFT_NO_MEMORY;
    }
    (*created)->region = fragment->region;
    if (weft_net_offer_pin(stream, *created)) {
        return WEFT_OK;
    }
    weft_net_buffer_release(pool, *created);
    return copy_fragment(pool, fragment, created);
}

/* Where frames can be lost, the bytes must outlive the call: in a copy, or borrowed. */
static weft_status_t buffer_for_fragment(weft_stream_t *stream, const weft_fragment_t *fragment,
                                         weft_net_buffer_t **created)
{
    weft_net_t *net = stream->net;
    const bool retained = net->retransmits && fragment->bytes > 0;
    weft_net_buffer_t *buffer = NULL;
    if (fragment->region.bytes != 0) {
        const weft_status_t status = pin_fragment(stream, fragment, &buffer);
        if (status != WEFT_OK) {
            return status;
        }
        buffer->borrowed = buffer->wants_ack = true;
    } else if (fragment->fill != NULL ||
               (retained &&
                (fragment->copied || !weft_net_pace_is_zero_copy(stream, fragment->bytes)))) {
        const weft_status_t status = copy_fragment(&net->pool, fragment, &buffer);
        if (status != WEFT_OK) {
            return status;
        }
        buffer->wants_ack = weft_net_pool_is_low(&net->pool, WEFT_BUDGET_RETAINED);
    } else {
        buffer = weft_net_buffer_create(&net->pool, fragment->data, fragment->bytes);
        if (buffer == NULL) {
            return WEFT_NO_MEMORY;
        }
        buffer->borrowed = retained;
        buffer->wants_ack = retained;
    }
    buffer->label = fragment->label;
    buffer->psn = stream->next_psn;
    buffer->traffic = fragment->traffic;
    buffer->token = fragment->token;
    buffer->scavenges = fragment->scavenges;
    buffer->may_detour = fragment->urgent; /* fragments of any class may be waiting for it */
    buffer->needs_send = true;
    buffer->wants_ack |= net->draining || fragment->scavenges || stream->is_internal ||
                         weft_net_pace_wants_ack(stream, fragment->bytes);
    *created = buffer;
    return WEFT_OK;
}

static void append_unacked(weft_stream_t *stream, weft_net_buffer_t *buffer)
{
    weft_net_t *net = stream->net;
    if (stream->oldest == NULL) {
        stream->oldest = buffer;
        stream->reinject.last_ack = net->timer.now;
        stream->reinject.last_resend = net->timer.now;
        weft_net_timer_start(net);
    } else {
        stream->newest->next = buffer;
    }
    stream->newest = buffer;
    stream->next_psn++;
    weft_net_pace_sent(stream, buffer);
    if (stream->is_internal) {
        return;
    }
    net->counters[WEFT_NET_FRAGMENTS_SENT]++;
    net->counters[WEFT_NET_BYTES_SENT] += buffer->bytes;
    if (stream->client == WEFT_NET_CLIENT_P2P) {
        net->counters[WEFT_NET_MESSAGE_BYTES_SENT] += buffer->bytes;
    }
}

/* Whether the client must go on waiting for a fragment: because its buffer is borrowed, or because
 * a reliable port still holds it, and no monitor would finish that send. */
static bool needs_client(const weft_stream_t *stream, const weft_net_buffer_t *buffer)
{
    if (buffer->borrowed) {
        return buffer->in_ports > 0 || !weft_net_psn_precedes(buffer->psn, stream->acked_psn);
    }
    return buffer->in_ports > 0 && !stream->net->retransmits;
}

static void append_pending(weft_stream_t *stream, weft_net_buffer_t *buffer)
{
    buffer->references++;
    buffer->pending_on = stream;
    *(stream->oldest_pending == NULL ? &stream->oldest_pending
                                     : &stream->newest_pending->next_pending) = buffer;
    stream->newest_pending = buffer;
}

weft_status_t weft_net_stream_send(weft_stream_t *stream, const weft_fragment_t *fragment)
{
    weft_net_t *net = stream->net;
    if (net->peers[stream->peer]->unreachable) {
        return WEFT_UNREACHABLE;
    }
    if (fragment->bytes > (net->caps.rendezvous ? WEFT_MAX_RENDEZVOUS : net->caps.max_payload)) {
        return WEFT_BAD_INPUT;
    }
    if (stream->reinject.generation != net->links.generation) {
        weft_net_reinject_reroute(stream);
    }
    if (!fragment->urgent && (!weft_net_pace_admits(stream, fragment->bytes) ||
                              (fragment->scavenges && !weft_net_pace_may_scavenge(stream)))) {
        return WEFT_AGAIN;
    }
    weft_net_buffer_t *buffer = NULL;
    weft_status_t status = buffer_for_fragment(stream, fragment, &buffer);
    if (status != WEFT_OK) {
        return status;
    }
    status = weft_net_reinject_allows(stream, buffer) ? weft_net_stream_transmit(stream, buffer)
                                                      : WEFT_OK;
    if (status != WEFT_OK && !net->retransmits) { /* otherwise the tick tries again */
        weft_net_buffer_release(&net->pool, buffer);
        return status;
    }
    append_unacked(stream, buffer);
    if (needs_client(stream, buffer) ||
        (stream->oldest_pending != NULL && !fragment->urgent && !fragment->copied)) {
        append_pending(stream, buffer);
        return WEFT_PENDING;
    }
    return WEFT_OK;
}

void weft_net_stream_release(weft_stream_t *stream)
{
    weft_net_t *net = stream->net;
    while (stream->oldest_pending != NULL && !needs_client(stream, stream->oldest_pending)) {
        weft_net_buffer_t *buffer = stream->oldest_pending;
        stream->oldest_pending = buffer->next_pending;
        buffer->pending_on = NULL;
        weft_net_offer_unpin(buffer);
        const weft_net_client_t *client = &net->clients[stream->client];
        client->released(client->context, buffer->token, buffer->bytes);
        weft_net_buffer_release(&net->pool, buffer);
    }
}

void weft_net_stream_acknowledge(weft_stream_t *stream, uint32_t psn, uint16_t held)
{
    if (!weft_net_psn_precedes(stream->acked_psn, psn) ||
        weft_net_psn_precedes(stream->next_psn, psn)) {
        return;
    }
    weft_acknowledged_t acknowledged = {0};
    while (stream->oldest != NULL && weft_net_psn_precedes(stream->oldest->psn, psn)) {
        weft_net_buffer_t *buffer = stream->oldest;
        stream->oldest = buffer->next;
        acknowledged.bytes += buffer->bytes;
        if (buffer->sent_ns != 0) {
            acknowledged.first_sent_ns =
                acknowledged.first_sent_ns != 0 ? acknowledged.first_sent_ns : buffer->sent_ns;
            acknowledged.last_sent_ns = buffer->sent_ns;
        }
        weft_net_pace_acknowledged(stream, buffer);
        weft_net_buffer_release(&stream->net->pool, buffer);
    }
    if (acknowledged.first_sent_ns != 0 && stream->net->survey.is_on) {
        weft_net_sample_add(stream, &acknowledged, held);
    }
    assert(stream->oldest != NULL || (psn == stream->next_psn && stream->pace.in_flight == 0));
    stream->acked_psn = psn;
    stream->reinject.last_ack = stream->net->timer.now;
    stream->reinject.last_resend = stream->net->timer.now;
    stream->reinject.resends = 0;
    if (stream->reinject.throttled) {
        weft_net_timer_expedite(stream->net);
    }
    weft_net_stream_release(stream);
}

void weft_net_stream_destroy(weft_stream_t *stream)
{
    weft_wait_queue_unlink(&stream->wait_queue);
    weft_pool_t *pool = &stream->net->pool;
    while (stream->oldest_pending != NULL) {
        weft_net_buffer_t *buffer = stream->oldest_pending;
        stream->oldest_pending = buffer->next_pending;
        weft_net_buffer_release(pool, buffer);
    }
    weft_net_buffers_release(pool, stream->oldest);
    weft_net_path_clear(&stream->preferred);
    weft_net_path_clear(&stream->reinject.detour);
    free(stream);
}
