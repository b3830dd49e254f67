/* The proof of the links at start-up: probes and echoes, before the failure detector runs. */
#include "weft/net/internal.h"

weft_status_t weft_net_prove(weft_net_t *net, int rank, const weft_route_t *route, bool padded)
{
    weft_hop_t *hop = weft_net_hop_toward(net, rank, route);
    if (hop == NULL) {
        return WEFT_NO_MEMORY;
    }
    if (hop->port == NULL) {
        return WEFT_UNREACHABLE;
    }
    weft_probing_t *probing = padded ? &hop->liveness.padded : &hop->liveness.plain;
    if (hop->failed) {
        hop->failed = false;
        hop->port->ops->reset(hop->port, hop->to);
    } else if (hop->pending > 0 && probing->sent) {
        return WEFT_OK; /* the last probe has yet to leave */
    }
    probing->sent = true;
    return padded ? weft_net_liveness_probe_padded(net, hop)
                  : weft_net_hop_send_control(net, hop, WEFT_FRAME_PROBE, 0, NULL);
}

bool weft_net_proved(const weft_net_t *net, int rank, const weft_route_t *route, bool padded)
{
    const weft_hop_t *hop = weft_net_hop_find(net, rank, route);
    return hop != NULL && (padded ? hop->liveness.padded : hop->liveness.plain).echoed;
}

int weft_net_answer(weft_net_t *net)
{
    /* Data comes only once all ranks have their answers, so the rest can wait in the ports. */
    if (weft_net_pool_is_low(&net->pool, WEFT_BUDGET_REORDER)) {
        return 0;
    }
    net->events = 0;
    net->proving = true;
    const int events = weft_net_poll_ports(net);
    net->proving = false;
    for (weft_hop_t *hop = net->routing.hops; net->events > 0 && hop != NULL; hop = hop->next) {
        weft_net_liveness_send_echo(net, hop);
    }
    net->timer.next_tick_ns = 0; /* a tick that is due would keep the caller from sleeping */
    return events + net->events;
}

bool weft_net_proof_defers(weft_net_t *net, const weft_frame_t *frame, const void *payload)
{
    const bool has_updates = frame->kind == WEFT_FRAME_PROBE && frame->bytes != 0;
    if (frame->kind != WEFT_FRAME_DATA && frame->kind != WEFT_FRAME_ACK && !has_updates) {
        return false;
    }
    weft_packet_t *packet = weft_net_packet_copy(net, NULL, WEFT_BUDGET_REORDER, frame, payload);
    if (packet == NULL) {
        net->counters[WEFT_NET_FRAMES_SHED]++;
    } else {
        weft_packet_queue_push(&net->deferred, packet);
    }
    return true;
}

void weft_net_proof_replay(weft_net_t *net)
{
    while (net->deferred.first != NULL) {
        weft_packet_t *packet = weft_packet_queue_pop(&net->deferred);
        const weft_frame_t *frame = &packet->frame;
        weft_net_received(net, frame, weft_net_frame_header_bytes(frame->arc_count),
                          packet->payload, frame->bytes);
        weft_net_packet_recycle(net, packet);
    }
}

void weft_net_begin(weft_net_t *net, const bool *down)
{
    for (weft_hop_t *hop = net->routing.hops; hop != NULL; hop = hop->next) {
        /* A padded probe that was lost blocks its connection, though the port has let go of it. */
        const weft_hop_liveness_t *live = &hop->liveness;
        if ((hop->pending > 0 && !live->plain.echoed) ||
            (live->padded.sent && !live->padded.echoed)) {
            hop->port->ops->reset(hop->port, hop->to);
        }
        weft_net_liveness_clear(net, hop);
    }
    net->timer.next_tick_ns = 0; /* so that the time which the proof took counts for nothing */
    weft_net_links_begin(net, down);
    if (net->deferred.first != NULL) {
        weft_net_timer_expedite(net);
    }
}
