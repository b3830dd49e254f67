/* Passes on frames that are for other hosts.
 * A relay never waits for room, so a cycle of relays cannot deadlock. When it is full, it sheds the
 * frame and NACKs it to the source, which narrows its window and sends that frame again. */
#include "weft/net/internal.h"

void weft_net_relay_reply(weft_net_t *net, const weft_frame_t *frame, uint8_t flags)
{
    weft_arc_t arcs[WEFT_MAX_ROUTE];
    const weft_route_t back = weft_net_route_back(frame, arcs);
    weft_hop_t *hop = weft_net_hop_toward(net, frame->source, &back);
    weft_packet_t *packet =
        weft_net_packet_create(net, hop, WEFT_FRAME_ACK, frame->source, &back, NULL);
    if (packet != NULL) {
        packet->frame.flags = flags;
        packet->frame.stream = frame->stream;
        packet->frame.psn = frame->psn;
        packet->frame.label.words[0] = (uint64_t) frame->destination;
        weft_packet_queue_push(&net->relayed, packet);
    }
}

void weft_net_relay_forward(weft_net_t *net, const weft_frame_t *frame, const void *payload)
{
    const weft_route_t rest = {frame->arc_count - frame->arcs_done, frame->arcs + frame->arcs_done};
    weft_hop_t *hop = weft_net_hop_between(net, frame->source, frame->destination, &rest);
    const bool usable = hop != NULL && hop->liveness.state != WEFT_HOP_PARKED;
    weft_packet_t *packet =
        usable ? weft_net_packet_copy(net, hop, WEFT_BUDGET_RELAYED, frame, payload) : NULL;
    if (packet != NULL) {
        net->counters[WEFT_NET_BYTES_RELAYED] += frame->bytes;
        packet->frame.held = weft_net_sample_hold(net, frame->held);
        packet->frame.ack_held = weft_net_sample_hold(net, frame->ack_held);
        weft_packet_queue_push(&net->relayed, packet);
        if (weft_net_pace_note_use(net, frame, &hop->route)) {
            weft_net_relay_reply(net, frame, WEFT_FRAME_BUSY);
        }
        return;
    }
    net->counters[WEFT_NET_FRAMES_SHED]++;
    if (usable && frame->kind == WEFT_FRAME_DATA) {
        weft_net_relay_reply(net, frame, WEFT_FRAME_NACK);
    }
}

void weft_net_relay_flush(weft_net_t *net)
{
    while (net->relayed.first != NULL) {
        weft_net_packet_send(net, weft_packet_queue_pop(&net->relayed));
    }
}

static void update_first_hop(weft_net_t *net, weft_net_path_t *path, int peer)
{
    weft_hop_t *first =
        path->first_hop != NULL ? weft_net_hop_toward(net, peer, &path->route) : NULL;
    path->first_hop = first != NULL ? first : path->first_hop;
}

void weft_net_relay_appoint(weft_net_t *net, int rank)
{
    weft_debug(WEFT_LAYER_NET, "rank %d now relays for its host", rank);
    net->routing.relays[net->config.members.hosts[rank]] = rank;
    net->routing.spreads[net->config.members.hosts[rank]].count = 1;
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        const weft_hop_t *before = stream->path->first_hop;
        update_first_hop(net, &stream->preferred, stream->peer);
        update_first_hop(net, &stream->reinject.detour, stream->peer);
        if (stream->path->first_hop != before) {
            weft_net_reinject_all(stream);
        }
    }
    for (weft_net_rx_t *rx = net->rxs; rx != NULL; rx = rx->next) {
        update_first_hop(net, &rx->ack_path, rx->peer);
    }
}
