/* The two ends of a stream. Fragments bear packet sequence numbers (PSNs), and acknowledgements
 * are cumulative. Over a reliable port those only restore the order and return credit. */
#ifndef WEFT_NET_STREAM_H
#define WEFT_NET_STREAM_H

#include "weft/net/fault/reinject.h"
#include "weft/net/pace.h"
#include "weft/net/rate/sample.h"

/* The sending end. */
struct weft_stream {
    weft_stream_t *next; /* of the net */
    weft_net_t *net;
    weft_net_client_id_t client;
    bool is_internal; /* as its client is */
    int peer;
    uint16_t id;
    uint16_t transaction;
    weft_net_path_t preferred;
    const weft_net_path_t *path; /* that one, or the detour */

    uint32_t acked_psn; /* all before this one are acknowledged */
    uint32_t next_psn;
    weft_net_buffer_t *oldest; /* the unacknowledged fragments, in order */
    weft_net_buffer_t *newest;
    weft_net_buffer_t *oldest_pending; /* those that await the client's `released`, in order */
    weft_net_buffer_t *newest_pending;

    weft_wait_queue_t wait_queue;
    weft_stream_pace_t pace;
    weft_stream_sample_t sample;
    weft_stream_reinject_t reinject; /* idle unless the net retransmits */
};

/* Starts a new transaction on `path`, which is one of the stream's own. */
void weft_net_stream_set_path(weft_stream_t *stream, const weft_net_path_t *path);
/* Sends one of the stream's fragments along its path. */
weft_status_t weft_net_stream_transmit(weft_stream_t *stream, weft_net_buffer_t *buffer);
/* Frees the fragments before `psn`. `held` is a frame's `ack_held`. */
void weft_net_stream_acknowledge(weft_stream_t *stream, uint32_t psn, uint16_t held);
/* Hands back to the client the fragments that nothing reads any more. */
void weft_net_stream_release(weft_stream_t *stream);
void weft_net_stream_destroy(weft_stream_t *stream);

/* The receiving end. */
typedef struct weft_net_rx {
    struct weft_net_rx *next; /* of the net */
    struct weft_net_rx *next_due;
    struct weft_net_rx *next_reader;
    weft_net_client_id_t client;
    int peer;
    uint16_t id;
    uint16_t transaction;
    uint32_t expected_psn;
    bool owes_ack;  /* which may wait for a fragment to ride on, or for the tick */
    bool due;       /* in the net's list of those that may not wait */
    bool is_reader; /* in the net's list of those */
    uint16_t held;  /* this and the next are of the latest signaled fragment */
    uint64_t signaled_ns;
    weft_net_buffer_t *out_of_order; /* sorted */
    weft_net_path_t ack_path;
} weft_net_rx_t;

void weft_net_rx_receive(weft_net_t *net, const weft_frame_t *frame, const void *payload);
/* Notes that a fragment that asks for an acknowledgement has arrived now. */
void weft_net_rx_note_signal(weft_net_t *net, weft_net_rx_t *rx, uint16_t held);
/* Delivers the fragments that were out of order, as far as they follow on and have been read. */
void weft_net_rx_deliver_reordered(weft_net_t *net, weft_net_rx_t *rx);
/* Lets an acknowledgement ride on a frame, if one is owed to its destination. */
void weft_net_rx_piggyback(weft_net_t *net, weft_frame_t *frame);
/* Makes every acknowledgement that is owed due. Returns whether there was one. */
bool weft_net_rx_schedule_acks(weft_net_t *net);
/* Makes one due for each stream from `rank`. */
void weft_net_rx_repeat_acks(weft_net_t *net, int rank);
/* Sends the acknowledgements that are due. */
void weft_net_rx_send_acks(weft_net_t *net);
void weft_net_rx_destroy(weft_net_t *net, weft_net_rx_t *rx);

#endif
