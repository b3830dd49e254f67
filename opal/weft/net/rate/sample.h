/* What a sender learns of its links from acknowledgements.
 *
 * A round trip is spent on the wires, in their queues, and in the ports of processes that are not
 * polling. Each process on the way says how long it may have held the frame, so a late rank or a
 * busy processor is never taken for a queue. */
#ifndef WEFT_NET_RATE_SAMPLE_H
#define WEFT_NET_RATE_SAMPLE_H

#include "weft/net/net.h"

/* The time for which signaled fragments were in flight. */
typedef struct weft_busy_time {
    uint64_t ns;
    uint64_t until_ns; /* the latest acknowledgement */
} weft_busy_time_t;

/* A stream's, since it was last reported. */
typedef struct weft_stream_sample {
    uint64_t bytes;
    uint64_t round_trip_ns; /* this and the next are sums over `count` acknowledgements */
    uint64_t queued_ns;
    uint32_t count;
    uint64_t
        since_ns; /* it is dropped when a link fails or heals, or the stream changes its path */
    uint64_t min_rtt_ns; /* ever, on this path */
} weft_stream_sample_t;

/* One direction of a link's. */
typedef struct weft_arc_sample {
    weft_busy_time_t busy; /* since it was last reported */
    uint64_t bytes;        /* ever acknowledged */
    uint64_t min_rtt_ns;   /* of any stream over it */
} weft_arc_sample_t;

/* What one acknowledgement covers. */
typedef struct weft_acknowledged {
    size_t bytes;
    uint64_t first_sent_ns; /* of its signaled fragments; 0 if it has none */
    uint64_t last_sent_ns;
} weft_acknowledged_t;

/* Adds to a frame's `held` the time since the ports were last found empty. */
uint16_t weft_net_sample_hold(const weft_net_t *net, uint16_t held);

/* Adds a time to it. */
uint16_t weft_net_held_plus(uint16_t held, uint64_t ns);

/* `held` is the acknowledgement's. */
void weft_net_sample_add(weft_stream_t *stream, const weft_acknowledged_t *acknowledged,
                         uint16_t held);

#endif
