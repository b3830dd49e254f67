/* Small fragments travel as datagrams where they can. That spares them TCP's own acknowledgements,
 * and where the kernels forward packets over the fabric, the relays too.
 *
 * A datagram path is used only once a full-sized probe has got through it. If a fragment that took
 * it is not soon acknowledged, it is sent again over its connection, and the path rests. Datagrams
 * are no evidence for the failure detector, which judges connections. */
#ifndef WEFT_NET_DATAGRAM_H
#define WEFT_NET_DATAGRAM_H

#include "weft/net/pool.h"
#include "weft/net/port.h"
#include "weft/net/timer.h"

/* Over one hop, or to a peer by the kernels' routes. Starts as zeros. */
typedef struct weft_datagram_path {
    enum { WEFT_DATAGRAM_UNTRIED, WEFT_DATAGRAM_CLOSED, WEFT_DATAGRAM_OPEN } state;
    weft_port_t *port; /* NULL if either end has none */
    weft_port_address_t to;
    weft_net_time_t next_probe;
    uint64_t rest; /* the latest, in reroute timeouts */
} weft_datagram_path_t;

typedef struct weft_net_datagrams {
    int paths;   /* that have a port */
    int senders; /* that were admitted */
} weft_net_datagrams_t;

/* Whether a fragment that is about to leave should be a datagram. May send a probe. */
bool weft_net_datagram_suits(weft_stream_t *stream, const weft_net_buffer_t *buffer);

/* Sends a packet that is marked as a datagram, and takes it. If it cannot, it clears the mark and
 * returns false. */
bool weft_net_datagram_send(weft_net_t *net, weft_packet_t *packet);

/* Answers a probe, unless too many peers send datagrams here already. */
void weft_net_datagram_admit(weft_net_t *net, const weft_frame_t *probe);

/* Opens the path whose probe `answer` answers. */
void weft_net_datagram_confirm(weft_net_t *net, const weft_frame_t *answer);

/* Rests the paths that the stream's datagrams take. */
void weft_net_datagram_rest(weft_stream_t *stream);

#endif
