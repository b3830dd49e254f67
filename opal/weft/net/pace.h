/* Flow control at the sender: the windows of streams and of links. */
#ifndef WEFT_NET_PACE_H
#define WEFT_NET_PACE_H

#include "weft/net/pool.h"

/* One direction of a link. */
typedef struct weft_link_window {
    size_t bytes; /* 0 until first used */
    size_t charged;
    atomic_int *senders;    /* the host's processes that have a charge on it; or NULL */
    uint64_t min_rtt_ns;    /* this and the next two adapt the window if the rate is unknown */
    uint64_t slow_until_ns; /* when the last slow round trip ended */
    int slow_rtts;          /* in a row */
    uint64_t busy_until_ns; /* a large fragment that does not scavenge has lately been sent on it */
} weft_link_window_t;

typedef struct weft_stream_pace {
    size_t fragment_bytes;
    size_t link_window; /* the narrowest on its path */
    uint64_t slowest;   /* the least rate of its links that is known, in bits per second; or 0 */
    double bytes_per_second; /* that, or else what the window implies */
    bool is_slowed;
    size_t window;
    size_t cwnd;           /* a congestion window, which caps `window` after a NACK; or 0 */
    uint32_t cwnd_cut_psn; /* the stream's next PSN when that was last halved */
    size_t in_flight;
    size_t unsignaled_bytes; /* sent since a fragment last asked for an acknowledgement */
    int unsignaled_count;
    size_t charged;             /* on each link of the path */
    uint64_t charge_changed_ns; /* when that charge began, or last fell */
    uint64_t yield_until_ns;    /* a relay has said that its route is busy */
    bool has_scavenged;         /* and been acknowledged, since it last found its route busy */
} weft_stream_pace_t;

typedef struct weft_net_pace {
    uint64_t rtt_ns;    /* smoothed over all streams */
    uint64_t expiry_ns; /* when to call weft_net_pace_expire; or 0 */
} weft_net_pace_t;

/* Sets the stream's window and fragment size from the links of its path. */
void weft_net_pace_resize(weft_stream_t *stream);
/* Takes a link's measured rate, or 0, and fits the windows to it. */
void weft_net_pace_set_rate(weft_net_t *net, int link, uint32_t kilobits_per_second);

bool weft_net_pace_admits(weft_stream_t *stream, size_t bytes);
/* Whether a fragment of this size should be sent from the client's buffer, rather than copied. */
bool weft_net_pace_is_zero_copy(const weft_stream_t *stream, size_t bytes);
bool weft_net_pace_wants_ack(const weft_stream_t *stream, size_t bytes);
/* Whether a fragment that scavenges may go now. */
bool weft_net_pace_may_scavenge(weft_stream_t *stream);
/* Notes a frame that this process sends or relays over `route`. Returns whether it scavenges, and
 * other fragments are using those links. */
bool weft_net_pace_note_use(weft_net_t *net, const weft_frame_t *frame, const weft_route_t *route);
/* Stops the stream from scavenging for a while. */
void weft_net_pace_yield(weft_stream_t *stream);
/* Charges a new fragment to the windows. */
void weft_net_pace_sent(weft_stream_t *stream, weft_net_buffer_t *buffer);
void weft_net_pace_acknowledged(weft_stream_t *stream, const weft_net_buffer_t *buffer);
/* Narrows the stream's window, since this fragment found no room on its way. */
void weft_net_pace_nacked(weft_stream_t *stream, const weft_net_buffer_t *buffer);
/* Takes the stream's fragments out of its links' windows, though not out of its own. */
void weft_net_pace_discharge(weft_stream_t *stream);
/* Discharges the streams whose peers are late, so that they do not keep others off their links. */
void weft_net_pace_expire(weft_net_t *net, uint64_t now_ns);

#endif
