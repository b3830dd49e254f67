#include "weft/base/minmax.h"
#include "weft/net/internal.h"

uint16_t weft_net_held_plus(uint16_t held, uint64_t ns)
{
    return (uint16_t) weft_min(held + (ns + WEFT_HELD_UNIT_NS - 1) / WEFT_HELD_UNIT_NS, UINT16_MAX);
}

uint16_t weft_net_sample_hold(const weft_net_t *net, uint16_t held)
{
    return net->survey.is_on
               ? weft_net_held_plus(held, net->config.clock() - net->survey.drained_ns)
               : UINT16_MAX;
}

void weft_net_sample_add(weft_stream_t *stream, const weft_acknowledged_t *acknowledged,
                         uint16_t held)
{
    weft_net_t *net = stream->net;
    weft_stream_sample_t *sample = &stream->sample;
    const uint64_t now_ns = net->config.clock();
    for (int i = 0; i < stream->path->route.length; i++) {
        weft_net_arc_sample(net, stream->path->route.arcs[i])->bytes += acknowledged->bytes;
    }
    if (sample->since_ns < net->links.changed_ns) {
        *sample = (weft_stream_sample_t){.since_ns = net->links.changed_ns,
                                         .min_rtt_ns = sample->min_rtt_ns};
    }
    if (acknowledged->first_sent_ns < sample->since_ns) {
        return;
    }

    const uint64_t rtt_ns = now_ns - acknowledged->last_sent_ns;
    sample->min_rtt_ns = sample->min_rtt_ns == 0 ? rtt_ns : weft_min(sample->min_rtt_ns, rtt_ns);
    held = weft_net_sample_hold(net, held);
    const uint64_t unqueued_ns =
        held == UINT16_MAX ? rtt_ns : sample->min_rtt_ns + (uint64_t) held * WEFT_HELD_UNIT_NS;
    sample->bytes += acknowledged->bytes;
    sample->round_trip_ns += rtt_ns;
    sample->queued_ns += rtt_ns - weft_min(rtt_ns, unqueued_ns);
    sample->count++;

    for (int i = 0; i < stream->path->route.length; i++) {
        weft_arc_sample_t *arc = weft_net_arc_sample(net, stream->path->route.arcs[i]);

        arc->busy.ns += now_ns - weft_max(arc->busy.until_ns, acknowledged->first_sent_ns);
        arc->busy.until_ns = now_ns;
        arc->min_rtt_ns = arc->min_rtt_ns == 0 ? rtt_ns : weft_min(arc->min_rtt_ns, rtt_ns);
    }
}
