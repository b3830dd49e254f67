/* The receiving end of zero copy: see rdma.h.
 *
 * A stream's reads start in order and with no gap before them, so the places and rooms that they
 * hold wait only for ports. The failure detector resets a port that keeps one for too long, as it
 * does for a frame. A read that fails is forgotten, and its sender offers the fragment again. */
#include <stdlib.h>
#include <string.h>

#include "weft/net/internal.h"

typedef enum read_state { WAITING, IN_PORT, DONE } read_state_t;

typedef struct weft_net_read {
    weft_port_read_t base; /* the packet's frame is the header of the latest copy to arrive */
    weft_net_rx_t *rx;
    weft_net_buffer_t *buffer;
    read_state_t state;
    bool owes_nack;    /* should it fail, the sender must be asked for the fragment again */
    bool is_bypassed;  /* a later copy came by another hop, and this one is yet to be reset */
    bool follows_loss; /* an earlier read has failed, and may need this one's room */
    weft_net_loan_t loan;
    void *pin;
    weft_net_buffer_t *room; /* if it has no place */
} read_t;

static weft_hop_t *hop_back(weft_net_t *net, const weft_frame_t *frame)
{
    weft_arc_t arcs[WEFT_MAX_ROUTE];
    const weft_route_t back = weft_net_route_back(frame, arcs);
    return weft_net_hop_toward(net, frame->source, &back);
}

static void keep_header(read_t *read, const weft_frame_t *frame)
{
    memcpy(&read->base.packet.frame, frame, weft_net_frame_header_bytes(frame->arc_count));
    read->base.packet.frame.kind = WEFT_FRAME_READ;
}

weft_status_t weft_net_read_create(weft_net_t *net, weft_net_rx_t *rx, const weft_frame_t *frame,
                                   const void *offer, weft_net_buffer_t **created)
{
    weft_hop_t *hop = hop_back(net, frame);
    read_t *read = hop != NULL ? calloc(1, sizeof *read) : NULL;
    if (read == NULL) {
        return WEFT_NO_MEMORY;
    }
    memcpy(&read->base.offer, offer, frame->bytes);
    const size_t bytes = read->base.offer.bytes;
    if (hop->port == NULL || !hop->port->reads || hop->to.rank != frame->source ||
        bytes < WEFT_SMALLEST_OFFER || bytes > WEFT_MAX_PAYLOAD) {
        free(read);
        return WEFT_BAD_INPUT;
    }
    *created = weft_net_buffer_create(&net->pool, NULL, bytes);
    if (*created == NULL) {
        free(read);
        return WEFT_NO_MEMORY;
    }
    keep_header(read, frame);
    read->base.packet.hop = hop;
    read->rx = rx;
    read->buffer = *created;
    read->buffer->read = read;
    return WEFT_OK;
}

void weft_net_read_free(weft_net_t *net, weft_net_buffer_t *buffer)
{
    if (buffer->read != NULL) {
        weft_net_buffer_release(&net->pool, buffer->read->room);
        free(buffer->read);
        buffer->read = NULL;
    }
}

bool weft_net_read_yields(weft_net_t *net, weft_net_buffer_t *buffer, const weft_frame_t *frame)
{
    read_t *read = buffer->read;
    if (read->state == WAITING) {
        return true;
    }
    const uint16_t lead = (uint16_t) (frame->transaction - read->base.packet.frame.transaction);
    if (lead <= INT16_MAX) {
        read->owes_nack = true;
        read->is_bypassed = read->state == IN_PORT && hop_back(net, frame) != read->base.packet.hop;
        keep_header(read, frame);
    }
    return false;
}

void weft_net_reads_schedule(weft_net_t *net, weft_net_rx_t *rx)
{
    if (!rx->is_reader) {
        rx->is_reader = true;
        rx->next_reader = net->rdma.readers;
        net->rdma.readers = rx;
    }
}

static void return_place(weft_net_t *net, read_t *read)
{
    const weft_net_client_t *client = &net->clients[read->rx->client];
    if (read->loan.token != NULL) {
        client->released(client->context, read->loan.token, 0);
        read->loan.token = NULL;
    }
}

/* Returns false if the read must wait for room. */
static bool find_place(weft_net_t *net, read_t *read)
{
    const weft_net_client_t *client = &net->clients[read->rx->client];
    const weft_net_buffer_t *buffer = read->buffer;
    weft_port_t *port = read->base.packet.hop->port;
    read->base.place = port->pins ? client->landing(client->context, read->rx->peer, &buffer->label,
                                                    buffer->bytes, &read->loan)
                                  : NULL;
    if (read->base.place != NULL && (read->pin = port->ops->pin(port, read->loan.region)) != NULL) {
        return true;
    }
    return_place(net, read);
    if (weft_net_buffer_copy(&net->pool, WEFT_BUDGET_READ, NULL, buffer->bytes, &read->room) !=
        WEFT_OK) {
        return false;
    }
    read->base.place = read->room->copy;
    return true;
}

static void forget_read(weft_net_t *net, read_t *read)
{
    weft_net_buffer_t *buffer = read->buffer;
    weft_net_buffer_t **place = &read->rx->out_of_order;
    while (*place != buffer) {
        place = &(*place)->next;
    }
    *place = buffer->next;
    return_place(net, read);
    if (read->owes_nack) {
        weft_net_relay_reply(net, &read->base.packet.frame, WEFT_FRAME_NACK);
    }
    weft_net_read_free(net, buffer);
    weft_net_buffer_release(&net->pool, buffer);
}

static void fail_read(weft_net_t *net, read_t *failed)
{
    for (weft_net_buffer_t *buffer = failed->buffer->next, *next; buffer != NULL; buffer = next) {
        next = buffer->next;
        read_t *read = buffer->read;
        if (read == NULL || read->state == WAITING) {
            continue;
        }
        read->follows_loss = read->owes_nack = true;
        if (read->state == DONE) {
            forget_read(net, read);
        }
    }
    forget_read(net, failed);
}

void weft_net_read_end(weft_net_t *net, weft_packet_t *packet, weft_status_t status)
{
    read_t *read = (read_t *) packet;
    weft_net_rx_t *rx = read->rx;
    assert(read->state == IN_PORT);
    if (read->pin != NULL) {
        packet->hop->port->ops->unpin(packet->hop->port, read->pin);
    }
    /* A peer that hears that it was given up takes its buffers back. */
    if (status != WEFT_OK || read->follows_loss || net->peers[rx->peer]->unreachable) {
        fail_read(net, read);
        return;
    }
    read->state = DONE;
    read->buffer->data = read->base.place;
    if (read->buffer->wants_ack) {
        weft_net_rx_note_signal(net, rx, packet->frame.held);
    }
    weft_net_rx_deliver_reordered(net, rx);
    weft_net_timer_start(net);
}

void weft_net_read_deliver(weft_net_t *net, weft_net_buffer_t *buffer)
{
    read_t *read = buffer->read;
    const weft_net_client_t *client = &net->clients[read->rx->client];
    assert(read->state == DONE);
    net->counters[WEFT_NET_ZERO_COPY_BYTES] += read->room == NULL ? buffer->bytes : 0;
    return_place(net, read);
    client->arrived(client->context, read->rx->peer, &buffer->label, buffer->data, buffer->bytes);
    weft_net_read_free(net, buffer);
}

/* Returns false if the read has ended already. A parked hop is reset too seldom to be given one. */
static bool start_read(weft_net_t *net, read_t *read)
{
    weft_packet_t *packet = &read->base.packet;
    weft_hop_t *hop = packet->hop;
    read->state = IN_PORT;
    packet->frame.held = weft_net_sample_hold(net, packet->frame.held);
    const weft_status_t status = hop->liveness.state != WEFT_HOP_PARKED
                                     ? hop->port->ops->send(hop->port, hop->to, packet)
                                     : WEFT_UNREACHABLE;
    if (status != WEFT_PENDING) {
        weft_net_read_end(net, packet, status);
        return false;
    }
    hop->pending++;
    net->packets.pending++;
    weft_net_timer_start(net);
    return true;
}

/* The sender has left the hop, so the read is not worth waiting for. */
static void cancel_bypassed(const weft_net_rx_t *rx)
{
    for (const weft_net_buffer_t *buffer = rx->out_of_order; buffer != NULL;
         buffer = buffer->next) {
        read_t *read = buffer->read;
        if (read != NULL && read->is_bypassed && read->state == IN_PORT) {
            const weft_hop_t *hop = read->base.packet.hop;
            hop->port->ops->reset(hop->port, hop->to);
            read->is_bypassed = false;
        }
    }
}

/* Returns false if some read must wait for room. */
static bool start_in_order(weft_net_t *net, weft_net_rx_t *rx)
{
    uint32_t psn = rx->expected_psn;
    for (weft_net_buffer_t *buffer = rx->out_of_order; buffer != NULL && buffer->psn == psn;) {
        read_t *read = buffer->read;
        const bool waits = read != NULL && read->state == WAITING;
        if (waits && !find_place(net, read)) {
            return false;
        }
        if (waits && !start_read(net, read)) {
            psn = rx->expected_psn;
            buffer = rx->out_of_order;
        } else {
            psn++;
            buffer = buffer->next;
        }
    }
    return true;
}

void weft_net_reads_start(weft_net_t *net)
{
    weft_net_rx_t *next = net->rdma.readers;
    net->rdma.readers = NULL;
    while (next != NULL) {
        weft_net_rx_t *rx = next;
        next = rx->next_reader;
        rx->is_reader = false;
        cancel_bypassed(rx);
        if (!start_in_order(net, rx)) {
            weft_net_reads_schedule(net, rx);
        }
    }
}
