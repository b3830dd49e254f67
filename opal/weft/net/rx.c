/* The receiving end of a stream: drops duplicates, restores the order, and acknowledges. */
#include <stdlib.h>
#include <string.h>

#include "weft/net/internal.h"

static weft_net_rx_t *rx_get(weft_net_t *net, const weft_frame_t *frame)
{
    weft_peer_t *peer = weft_net_peer_get(net, frame->source);
    if (peer == NULL) {
        return NULL;
    }
    if (frame->stream >= peer->rx_count) {
        weft_net_rx_t **rxs = reallocarray(peer->rxs, frame->stream + 1U, sizeof *rxs);
        if (rxs == NULL) {
            return NULL;
        }
        peer->rxs = rxs;
        while (peer->rx_count <= frame->stream) {
            rxs[peer->rx_count++] = NULL;
        }
    }
    weft_net_rx_t *rx = peer->rxs[frame->stream];
    if (rx == NULL && (rx = malloc(sizeof *rx)) != NULL) {
        *rx = (weft_net_rx_t){.next = net->rxs,
                              .client = (weft_net_client_id_t) frame->client,
                              .peer = frame->source,
                              .id = frame->stream,
                              .expected_psn = weft_net_first_psn(net)};
        net->rxs = rx;
        peer->rxs[frame->stream] = rx;
    }
    return rx;
}

/* Acknowledgements go back the way that the latest transaction came. Late copies from an earlier
 * one must not draw them onto a route that the sender has left. */
static weft_status_t rx_update_ack_path(weft_net_t *net, weft_net_rx_t *rx,
                                        const weft_frame_t *frame)
{
    const uint16_t lead = (uint16_t) (frame->transaction - rx->transaction);
    if (rx->ack_path.first_hop != NULL && (lead == 0 || lead > INT16_MAX)) {
        return WEFT_OK;
    }
    weft_arc_t arcs[WEFT_MAX_ROUTE];
    const weft_route_t back = weft_net_route_back(frame, arcs);
    const weft_status_t status = weft_net_path_set(net, &rx->ack_path, rx->peer, &back);
    if (status == WEFT_OK) {
        rx->transaction = frame->transaction;
    }
    return status;
}

static void rx_schedule_ack(weft_net_t *net, weft_net_rx_t *rx)
{
    rx->owes_ack = true;
    if (!rx->due) {
        rx->due = true;
        rx->next_due = net->acks_due;
        net->acks_due = rx;
    }
}

static void rx_advance(weft_net_t *net, weft_net_rx_t *rx, size_t bytes)
{
    rx->expected_psn++;
    rx->owes_ack = true;
    net->counters[WEFT_NET_BYTES_RECEIVED] += rx->client != WEFT_NET_CLIENT_SURVEY ? bytes : 0;
}

static void rx_deliver(weft_net_t *net, weft_net_rx_t *rx, const weft_label_t *label,
                       const void *data, size_t bytes)
{
    const weft_net_client_t *client = &net->clients[rx->client];
    if (bytes > 0 && (uintptr_t) data % WEFT_PAYLOAD_ALIGNMENT != 0) {
        void *place = client->landing(client->context, rx->peer, label, bytes, NULL);
        data = place == data ? data : memcpy(place != NULL ? place : net->bounce, data, bytes);
    }
    rx_advance(net, rx, bytes);
    client->arrived(client->context, rx->peer, label, data, bytes);
}

void weft_net_rx_deliver_reordered(weft_net_t *net, weft_net_rx_t *rx)
{
    while (rx->out_of_order != NULL && rx->out_of_order->psn == rx->expected_psn &&
           (rx->out_of_order->read == NULL || rx->out_of_order->data != NULL)) {
        weft_net_buffer_t *buffer = rx->out_of_order;
        rx->out_of_order = buffer->next;
        if (buffer->read != NULL) {
            rx_advance(net, rx, buffer->bytes);
            weft_net_read_deliver(net, buffer);
        } else {
            rx_deliver(net, rx, &buffer->label, buffer->data, buffer->bytes);
        }
        if (buffer->wants_ack) {
            rx_schedule_ack(net, rx);
        }
        weft_net_buffer_release(&net->pool, buffer);
    }
}

/* Where the fragment goes among those that are out of order; or NULL if it is a duplicate. */
static weft_net_buffer_t **rx_find_place(weft_net_t *net, weft_net_rx_t *rx,
                                         const weft_frame_t *frame)
{
    weft_net_buffer_t **place = &rx->out_of_order;
    while (*place != NULL && weft_net_psn_precedes((*place)->psn, frame->psn)) {
        place = &(*place)->next;
    }
    weft_net_buffer_t *earlier = *place;
    if (earlier == NULL || earlier->psn != frame->psn) {
        return place;
    }
    if (earlier->read == NULL || !weft_net_read_yields(net, earlier, frame)) {
        return NULL;
    }
    *place = earlier->next;
    weft_net_read_free(net, earlier);
    weft_net_buffer_release(&net->pool, earlier);
    return place;
}

/* The fragment that is next in its stream comes here only as an offer, which has no budget. So a
 * full budget cannot stall it. */
static weft_status_t rx_hold(weft_net_t *net, weft_net_rx_t *rx, weft_net_buffer_t **place,
                             const weft_frame_t *frame, const void *payload)
{
    weft_net_buffer_t *buffer = NULL;
    const weft_status_t status =
        frame->kind == WEFT_FRAME_OFFER
            ? weft_net_read_create(net, rx, frame, payload, &buffer)
            : weft_net_buffer_copy(&net->pool, WEFT_BUDGET_REORDER, payload, frame->bytes, &buffer);
    if (status == WEFT_OK) {
        buffer->label = frame->label;
        buffer->psn = frame->psn;
        buffer->wants_ack = frame->flags & WEFT_FRAME_WANTS_ACK;
        buffer->next = *place;
        *place = buffer;
    }
    return status;
}

void weft_net_rx_note_signal(weft_net_t *net, weft_net_rx_t *rx, uint16_t held)
{
    rx->held = weft_net_sample_hold(net, held);
    rx->signaled_ns = net->config.clock();
}

static weft_status_t rx_accept(weft_net_t *net, const weft_frame_t *frame, const void *payload)
{
    weft_net_rx_t *rx = rx_get(net, frame);
    if (rx == NULL || rx_update_ack_path(net, rx, frame) != WEFT_OK) {
        return WEFT_NO_MEMORY;
    }
    if ((frame->flags & WEFT_FRAME_WANTS_ACK) && frame->kind == WEFT_FRAME_DATA) {
        weft_net_rx_note_signal(net, rx, frame->held);
    }
    if (weft_net_psn_precedes(frame->psn, rx->expected_psn)) {
        net->counters[WEFT_NET_DUPLICATES]++;
        rx_schedule_ack(net, rx);
        return WEFT_OK;
    }
    if (net->rdma.reads && (frame->kind == WEFT_FRAME_OFFER || rx->out_of_order != NULL)) {
        weft_net_reads_schedule(net, rx);
    }
    weft_net_buffer_t **place = rx_find_place(net, rx, frame);
    if (place == NULL) {
        net->counters[WEFT_NET_DUPLICATES]++;
        return WEFT_OK;
    }
    if (frame->psn != rx->expected_psn || frame->kind == WEFT_FRAME_OFFER) {
        return rx_hold(net, rx, place, frame, payload);
    }
    rx_deliver(net, rx, &frame->label, payload, frame->bytes);
    weft_net_rx_deliver_reordered(net, rx);
    if ((frame->flags & WEFT_FRAME_WANTS_ACK) || net->draining) {
        rx_schedule_ack(net, rx);
    }
    weft_net_timer_start(net);
    return WEFT_OK;
}

void weft_net_rx_receive(weft_net_t *net, const weft_frame_t *frame, const void *payload)
{
    if (net->clients[frame->client].arrived == NULL) {
        net->counters[WEFT_NET_FRAMES_REJECTED]++;
        return;
    }
    /* Tell a peer that was given up and is back, or it would wait for ever for what was dropped. */
    const weft_peer_t *peer = net->peers[frame->source];
    if (peer != NULL && peer->unreachable && net->retransmits) {
        weft_net_relay_reply(net, frame, WEFT_FRAME_REFUSED);
        return;
    }
    const weft_status_t status = rx_accept(net, frame, payload);
    if (status == WEFT_OK || status == WEFT_BAD_INPUT) {
        net->counters[WEFT_NET_FRAMES_REJECTED] += status == WEFT_BAD_INPUT;
        return;
    }
    net->counters[WEFT_NET_FRAMES_SHED]++;
    if (weft_net_frame_lost(net, frame->source, "there was no memory for what it sent")) {
        weft_net_relay_reply(net, frame, WEFT_FRAME_NACK);
    }
}

void *weft_net_borrow_place(weft_net_t *net, const weft_frame_t *frame, void **token)
{
    assert(!net->retransmits && frame->client < WEFT_NET_CLIENT_COUNT);
    const weft_net_client_t *client = &net->clients[frame->client];
    weft_net_loan_t loan = {0};
    void *place =
        client->landing(client->context, frame->source, &frame->label, frame->bytes, &loan);
    *token = loan.token;
    return place;
}

void weft_net_return_place(weft_net_t *net, const weft_frame_t *frame, void *token)
{
    const weft_net_client_t *client = &net->clients[frame->client];
    client->released(client->context, token, 0);
}

static void write_ack(const weft_net_t *net, weft_net_rx_t *rx, weft_frame_t *frame)
{
    frame->flags |= WEFT_FRAME_HAS_ACK;
    frame->ack_stream = rx->id;
    frame->ack_psn = rx->expected_psn;
    frame->ack_held = rx->signaled_ns != 0
                          ? weft_net_held_plus(rx->held, net->config.clock() - rx->signaled_ns)
                          : UINT16_MAX;
    rx->signaled_ns = 0;
    rx->owes_ack = false;
}

/* An acknowledgement that is due has priority, but rides only on its own path: another may be
 * slower, or dead. */
void weft_net_rx_piggyback(weft_net_t *net, weft_frame_t *frame)
{
    const weft_peer_t *peer = net->peers[frame->destination];
    const weft_route_t route = {frame->arc_count, frame->arcs};
    weft_net_rx_t *chosen = NULL;
    for (int i = 0; i < peer->rx_count; i++) {
        weft_net_rx_t *rx = peer->rxs[i];
        if (rx != NULL && rx->owes_ack &&
            (rx->due ? weft_net_route_equals(&rx->ack_path.route, &route) : chosen == NULL)) {
            chosen = rx;
        }
    }
    if (chosen != NULL) {
        write_ack(net, chosen, frame);
    }
}

bool weft_net_rx_schedule_acks(weft_net_t *net)
{
    for (weft_net_rx_t *rx = net->rxs; rx != NULL; rx = rx->next) {
        if (rx->owes_ack) {
            rx_schedule_ack(net, rx);
        }
    }
    return net->acks_due != NULL;
}

void weft_net_rx_repeat_acks(weft_net_t *net, int rank)
{
    const weft_peer_t *peer = net->peers[rank];
    for (int i = 0; i < peer->rx_count; i++) {
        if (peer->rxs[i] != NULL && peer->rxs[i]->ack_path.first_hop != NULL) {
            rx_schedule_ack(net, peer->rxs[i]);
        }
    }
}

static weft_status_t send_ack(weft_net_t *net, weft_net_rx_t *rx)
{
    weft_route_t detour;
    if (!weft_net_route_is_live(net, &rx->ack_path.route) &&
        weft_net_route_find(net, rx->peer, &net->links.out, &detour) == WEFT_OK) {
        weft_net_path_set(net, &rx->ack_path, rx->peer, &detour);
    }
    if (rx->ack_path.first_hop->liveness.state == WEFT_HOP_PARKED) {
        return WEFT_UNREACHABLE;
    }
    weft_packet_t *packet = weft_net_packet_create(net, rx->ack_path.first_hop, WEFT_FRAME_ACK,
                                                   rx->peer, &rx->ack_path.route, NULL);
    if (packet == NULL) {
        return WEFT_NO_MEMORY;
    }
    write_ack(net, rx, &packet->frame);
    net->counters[WEFT_NET_ACKS_SENT]++;
    return weft_net_packet_send(net, packet);
}

void weft_net_rx_send_acks(weft_net_t *net)
{
    weft_net_rx_t *next = net->acks_due;
    net->acks_due = NULL;
    while (next != NULL) {
        weft_net_rx_t *rx = next;
        next = rx->next_due;
        rx->due = false;
        if (rx->owes_ack && send_ack(net, rx) != WEFT_OK) {
            weft_net_frame_lost(net, rx->peer, "an acknowledgement could not be sent");
        }
    }
}

void weft_net_rx_destroy(weft_net_t *net, weft_net_rx_t *rx)
{
    for (weft_net_buffer_t *buffer = rx->out_of_order; buffer != NULL; buffer = buffer->next) {
        weft_net_read_free(net, buffer);
    }
    weft_net_buffers_release(&net->pool, rx->out_of_order);
    weft_net_path_clear(&rx->ack_path);
    free(rx);
}
