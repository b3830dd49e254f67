#include <stdlib.h>
#include <string.h>

#include "weft/net/internal.h"

static weft_packet_t *packet_allocate(weft_net_t *net, weft_hop_t *hop, weft_net_buffer_t *buffer)
{
    weft_packet_t *packet = weft_free_list_get(&net->packets.free);
    if (packet == NULL) {
        packet = malloc(sizeof *packet);
        if (packet == NULL) {
            return NULL;
        }
        packet->next_allocated = net->packets.all;
        net->packets.all = packet;
    }
    packet->hop = hop;
    packet->buffer = buffer;
    packet->payload = NULL;
    if (buffer != NULL) {
        buffer->references++;
        buffer->in_ports++;
        packet->payload = buffer->data;
    }
    return packet;
}

weft_packet_t *weft_net_packet_copy(weft_net_t *net, weft_hop_t *hop, weft_budget_t budget,
                                    const weft_frame_t *frame, const void *payload)
{
    weft_net_buffer_t *buffer = NULL;
    if (frame->bytes > 0 &&
        weft_net_buffer_copy(&net->pool, budget, payload, frame->bytes, &buffer) != WEFT_OK) {
        return NULL;
    }
    weft_packet_t *packet = packet_allocate(net, hop, buffer);
    weft_net_buffer_release(&net->pool, buffer);
    if (packet != NULL) {
        memcpy(&packet->frame, frame, weft_net_frame_header_bytes(frame->arc_count));
    }
    return packet;
}

weft_packet_t *weft_net_packet_create(weft_net_t *net, weft_hop_t *hop, weft_frame_kind_t kind,
                                      int destination, const weft_route_t *route,
                                      weft_net_buffer_t *payload)
{
    assert(!net->caps.source_routed || route->length <= WEFT_MAX_ROUTE);
    weft_packet_t *packet = hop != NULL ? packet_allocate(net, hop, payload) : NULL;
    if (packet == NULL) {
        return NULL;
    }
    const int arc_count = net->caps.source_routed ? route->length : 0;
    weft_frame_t *frame = &packet->frame;
    memset(frame, 0, weft_net_frame_header_bytes(arc_count));
    frame->key = net->config.members.key;
    frame->kind = (uint8_t) kind;
    frame->arc_count = (uint8_t) arc_count;
    frame->source = net->config.members.rank;
    frame->destination = destination;
    frame->bytes = packet->buffer != NULL ? (uint32_t) packet->buffer->bytes : 0;
    for (int i = 0; i < arc_count; i++) {
        frame->arcs[i] = route->arcs[i];
    }
    return packet;
}

void weft_net_packet_recycle(weft_net_t *net, weft_packet_t *packet)
{
    if (packet->buffer != NULL) {
        packet->buffer->in_ports--;
        weft_net_buffer_release(&net->pool, packet->buffer);
        packet->buffer = NULL;
    }
    weft_free_list_put(&net->packets.free, packet);
}

weft_status_t weft_net_packet_send(weft_net_t *net, weft_packet_t *packet)
{
    weft_hop_t *hop = packet->hop;
    weft_frame_t *frame = &packet->frame;
    if (weft_net_frame_is_datagram(frame) && weft_net_datagram_send(net, packet)) {
        return WEFT_OK;
    }
    frame->arcs_done = (uint8_t) (frame->arcs_done + hop->route.length);
    if (net->retransmits) {
        if (frame->kind == WEFT_FRAME_DATA || frame->kind == WEFT_FRAME_OFFER ||
            frame->kind == WEFT_FRAME_PROBE || (frame->flags & WEFT_FRAME_WANTS_ACK)) {
            weft_net_liveness_await(net, hop);
        }
        weft_net_timer_start(net);
    }
    const weft_status_t status =
        hop->port != NULL ? hop->port->ops->send(hop->port, hop->to, packet) : WEFT_UNREACHABLE;
    if (status == WEFT_PENDING) {
        hop->pending++;
        net->packets.pending++;
        return WEFT_OK;
    }
    hop->failed |= status != WEFT_OK;
    weft_net_packet_recycle(net, packet);
    return status;
}

weft_status_t weft_net_hop_send_control(weft_net_t *net, weft_hop_t *hop, weft_frame_kind_t kind,
                                        uint32_t generation, weft_net_buffer_t *payload)
{
    weft_packet_t *packet =
        weft_net_packet_create(net, hop, kind, hop->to.rank, &hop->route, payload);
    if (packet == NULL) {
        return WEFT_NO_MEMORY;
    }
    packet->frame.psn = generation;
    packet->frame.label.words[0] = (uint64_t) hop->link;
    return weft_net_packet_send(net, packet);
}

void weft_net_lost(weft_net_t *net, int rank)
{
    weft_net_frame_lost(net, rank, "Open MPI's transport failed");
}

void weft_net_sent(weft_net_t *net, weft_packet_t *packet, weft_status_t status)
{
    weft_stream_t *pending_on = packet->buffer != NULL ? packet->buffer->pending_on : NULL;
    const int destination = packet->frame.destination;
    assert(packet->hop->pending > 0);
    packet->hop->pending--;
    packet->hop->liveness.stuck_since = 0;
    packet->hop->failed |= status != WEFT_OK;
    net->packets.pending--;
    net->events++;
    if (packet->frame.kind == WEFT_FRAME_READ) {
        weft_net_read_end(net, packet, status);
        return;
    }
    weft_net_packet_recycle(net, packet);
    /* The client must learn of the loss first, or it would take the release for a success. */
    if (status != WEFT_OK) {
        weft_net_lost(net, destination);
    }
    if (pending_on != NULL) {
        weft_net_stream_release(pending_on);
    }
}

void weft_net_packets_destroy(weft_net_t *net)
{
    while (net->packets.all != NULL) {
        weft_packet_t *packet = net->packets.all;
        net->packets.all = packet->next_allocated;
        weft_net_buffer_release(&net->pool, packet->buffer);
        free(packet);
    }
}
