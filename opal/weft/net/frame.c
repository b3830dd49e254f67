#include "weft/net/frame.h"

#include <string.h>

static bool is_rank(const weft_roster_t *members, int32_t rank)
{
    return rank >= 0 && rank < members->size;
}

static bool has_valid_fields(const weft_roster_t *members, const weft_frame_t *frame)
{
    const bool bare = frame->kind == WEFT_FRAME_ACK || frame->kind == WEFT_FRAME_ECHO;
    const uint32_t longest = frame->arc_count == 0 ? WEFT_MAX_RENDEZVOUS : WEFT_MAX_PAYLOAD;
    return frame->key == members->key && frame->kind < WEFT_FRAME_KIND_COUNT &&
           frame->flags <= WEFT_FRAME_FLAGS && frame->arc_count <= WEFT_MAX_ROUTE &&
           frame->arcs_done <= frame->arc_count && is_rank(members, frame->source) &&
           is_rank(members, frame->destination) && frame->source != members->rank &&
           frame->stream < WEFT_MAX_STREAMS && frame->client < WEFT_NET_CLIENT_COUNT &&
           frame->bytes <= (bare ? 0 : longest) &&
           (frame->kind != WEFT_FRAME_OFFER || frame->bytes == sizeof(weft_offer_t));
}

static bool has_valid_route(const weft_roster_t *members, const weft_frame_t *frame)
{
    const weft_fabric_t *fabric = members->fabric;
    int vertex = members->hosts[frame->source];
    for (int i = 0; i < frame->arc_count; i++) {
        const weft_arc_t arc = frame->arcs[i];
        if (arc < 0 || arc / 2 >= fabric->link_count ||
            weft_fabric_arc_tail(fabric, arc) != vertex) {
            return false;
        }
        vertex = weft_fabric_arc_head(fabric, arc);
        if (i + 1 == frame->arcs_done && vertex != members->hosts[members->rank]) {
            return false;
        }
    }
    return vertex == members->hosts[frame->destination] &&
           (frame->arcs_done > 0 || frame->arc_count == 0);
}

bool weft_net_frame_decode(const weft_roster_t *members, bool routed, const void *header,
                           size_t header_bytes, size_t payload_bytes, weft_frame_t *frame)
{
    if (header_bytes < weft_net_frame_header_bytes(0) || header_bytes > sizeof *frame) {
        return false;
    }
    memcpy(frame, header, header_bytes);
    if (!has_valid_fields(members, frame) || frame->bytes != payload_bytes ||
        header_bytes != weft_net_frame_header_bytes(frame->arc_count)) {
        return false;
    }
    if (!(routed ? has_valid_route(members, frame) : frame->arc_count == 0)) {
        return false;
    }
    if (frame->arcs_done == frame->arc_count) {
        return frame->destination == members->rank;
    }
    return frame->kind == WEFT_FRAME_DATA || frame->kind == WEFT_FRAME_ACK;
}
