/* Zero copy. Over one hop, a sender offers a long fragment (offer.c), and the receiver's port reads
 * it into the place that the client lends, or else into the net's registered arena (read.c).
 *
 * Only the receiver ever has its memory written, and it can end that alone, by resetting its own
 * connection. It neither delivers nor acknowledges a fragment while a port holds a read of it, and
 * reads none that it has delivered. So no read outlasts either end's buffer, on any route. */
#ifndef WEFT_NET_RDMA_H
#define WEFT_NET_RDMA_H

#include "weft/net/stream.h"

enum { WEFT_SMALLEST_OFFER = 16 * 1024 }; /* UCX would copy a shorter read */

typedef struct weft_net_rdma {
    bool reads; /* this and the next: some port does */
    bool pins;
    weft_net_rx_t *readers; /* that have reads to start or to cancel */
} weft_net_rdma_t;

/* offer.c */

void weft_net_rdma_init(weft_net_t *net);
/* Registers the buffer's region with the stream's port, if that pins. False if it fails to. */
bool weft_net_offer_pin(const weft_stream_t *stream, weft_net_buffer_t *buffer);
void weft_net_offer_unpin(weft_net_buffer_t *buffer);
/* The payload of a frame that offers the fragment, or NULL if the fragment itself must go. */
weft_net_buffer_t *weft_net_offer_create(const weft_stream_t *stream, weft_net_buffer_t *buffer);
/* Whether the peer may still read a buffer. An offer cannot be taken back, so such a peer must not
 * be given up. */
bool weft_net_offer_is_open(const weft_net_t *net, int rank);

/* read.c. An offered fragment waits among those that are out of order, as a buffer with a `read`,
 * which has `data` once it has been read. */

/* WEFT_BAD_INPUT if this offer could never be read. */
weft_status_t weft_net_read_create(weft_net_t *net, weft_net_rx_t *rx, const weft_frame_t *frame,
                                   const void *offer, weft_net_buffer_t **created);
/* The fragment has come again. Returns whether that copy should take this one's place. */
bool weft_net_read_yields(weft_net_t *net, weft_net_buffer_t *buffer, const weft_frame_t *frame);
/* Has weft_net_reads_start look at the stream, since a port's callbacks may not send. */
void weft_net_reads_schedule(weft_net_t *net, weft_net_rx_t *rx);
void weft_net_reads_start(weft_net_t *net);
/* Takes back a packet of kind WEFT_FRAME_READ from its port. */
void weft_net_read_end(weft_net_t *net, weft_packet_t *packet, weft_status_t status);
/* Gives a fragment that has been read to its client. */
void weft_net_read_deliver(weft_net_t *net, weft_net_buffer_t *buffer);
/* Tells no client and no port. */
void weft_net_read_free(weft_net_t *net, weft_net_buffer_t *buffer);

#endif
