/* A port carries frames to other processes' ports. A net is built over ports of one type,
 * which ports for datagrams may follow.
 * Threading: only the thread that is driving the port's net calls it. Nothing here waits. */
#ifndef WEFT_NET_PORT_H
#define WEFT_NET_PORT_H

#include "weft/net/frame.h"

typedef struct weft_port weft_port_t;
typedef struct weft_hop weft_hop_t;

typedef struct weft_port_address {
    int rank;
    int port; /* among that rank's ports */
} weft_port_address_t;

/* A frame on its way into a port. */
typedef struct weft_packet {
    struct weft_packet *next;           /* for whoever holds it */
    struct weft_packet *next_allocated; /* this and the next two are the net's own */
    weft_hop_t *hop;
    struct weft_net_buffer *buffer;
    const void *payload;
    weft_frame_t frame;
} weft_packet_t;

/* A packet that has its port fetch a fragment from the peer, rather than send a frame. */
typedef struct weft_port_read {
    weft_packet_t packet; /* of kind WEFT_FRAME_READ */
    weft_offer_t offer;
    void *place; /* in memory that is exposed or pinned */
    void *key;   /* the port's own; NULL at first */
} weft_port_read_t;

/* First in, first out. All zero is empty. */
typedef struct weft_packet_queue {
    weft_packet_t *first;
    weft_packet_t *last;
} weft_packet_queue_t;

static inline void weft_packet_queue_push(weft_packet_queue_t *queue, weft_packet_t *packet)
{
    packet->next = NULL;
    *(queue->first == NULL ? &queue->first : &queue->last->next) = packet;
    queue->last = packet;
}

/* The queue must not be empty. */
static inline weft_packet_t *weft_packet_queue_pop(weft_packet_queue_t *queue)
{
    weft_packet_t *packet = queue->first;
    queue->first = packet->next;
    return packet;
}

/* What a type of port offers. */
typedef struct weft_port_caps {
    /* It neither loses nor repeats a frame, though it may reorder them, and it reports a failure.
     */
    bool reliable;
    /* It is one end of a link, and reaches only the hosts that switches join to that link. Frames
     * carry their routes, and the net relays them. Otherwise one port reaches every rank. */
    bool source_routed;
    size_t max_payload; /* from 256 to WEFT_MAX_PAYLOAD */
    bool rendezvous; /* it takes up to WEFT_MAX_RENDEZVOUS too, without a copy, if the peer polls */
} weft_port_caps_t;

typedef struct weft_port_ops {
    weft_port_caps_t caps;
    /* WEFT_OK: the port has done with the packet. WEFT_PENDING: it will call weft_net_sent from
     * `progress`. Anything else: the frame is lost. */
    weft_status_t (*send)(weft_port_t *port, weft_port_address_t to, weft_packet_t *packet);
    /* Returns the number of events. */
    int (*progress)(weft_port_t *port);
    /* Ends the port's use of every packet, without calling the net, and frees the port. */
    void (*destroy)(weft_port_t *port);

    /* The rest are needed only if the port is unreliable or source-routed; for datagrams, only
     * `arm` is. */

    /* Gives up the connection to `to`. Its pending packets come back soon, whatever the wire does,
     * and the next send makes a new one. */
    void (*reset)(weft_port_t *port, weft_port_address_t to);
    /* False if there is work now. Otherwise work will make `descriptor` readable. */
    bool (*arm)(weft_port_t *port);
    /* Says once where the net keeps its copies of payloads, so that a device can register it. */
    void (*expose)(weft_port_t *port, void *memory, size_t bytes);
    /* The transport's own words for why it last refused or lost a connection to `to`; or NULL.
     * May itself be NULL. */
    const char *(*reason)(weft_port_t *port, weft_port_address_t to);

    /* These three are needed only if the port `pins`. Its callbacks may call them. */

    /* Registers a region until `unpin`, or until the port is destroyed. NULL if it cannot. */
    void *(*pin)(weft_port_t *port, weft_region_t region);
    void (*unpin)(weft_port_t *port, void *pin);
    /* Writes the key by which peers read a region, unless it cannot. */
    bool (*write_key)(weft_port_t *port, void *pin, weft_offer_t *offer);

    /* These two may be NULL if no port of the type is ever dormant. */

    /* Opens a dormant port if it can, and then returns its address. Otherwise NULL. */
    const void *(*wake)(weft_port_t *port, size_t *bytes);

    /* Copies the address of another process's port that was dormant. Any port's callback may call
     * it. */
    void (*learn)(weft_port_t *port, weft_port_address_t owner, const void *address, size_t bytes);
} weft_port_ops_t;

struct weft_port {
    const weft_port_ops_t *ops;
    weft_net_t *net; /* set by weft_net_create */
    int descriptor;  /* or -1, if only the application's threads may drive it */
    bool is_dormant; /* it has no carrier, and so no address; it loses what it is given */
    /* Set by a port whose polls are system calls: it has no work until `descriptor` is readable. */
    bool is_quiet;
    size_t buffer_bytes; /* of a port for datagrams: what the kernel queues for it */
    bool is_far;         /* its adapter hangs off another NUMA node than this process runs on */
    bool reads; /* `send` takes reads too. Once one is back, nothing more of it is written */
    bool pins;  /* it reads, and may register the clients' memory */
};

/* Settings that may change at any time. Timeouts are in milliseconds. */
typedef struct weft_net_controls {
    const volatile int *reinject; /* a bit for each weft_traffic_t */
    const volatile int *reroute_timeout;
    const volatile int *drop_timeout;
    const volatile int *partition_timeout; /* 0 for never */
} weft_net_controls_t;

enum { WEFT_KERNEL_ROUTED = -1 };

typedef struct weft_net_config {
    weft_roster_t members;
    int port_count;
    weft_port_t *const *ports;
    /* If source-routed: which of `rank`'s ports `arc` leaves through, or -1 if it has no such port.
     */
    int (*port_of)(void *context, int rank, weft_arc_t arc);
    /* The same for datagrams; or NULL. In place of an arc it takes WEFT_KERNEL_ROUTED, for a port
     * whose packets the kernels forward over the fabric. */
    int (*datagram_port_of)(void *context, int rank, weft_arc_t arc);
    void *context;
    weft_net_controls_t controls;
    bool adapts;             /* it measures its links, if it is source-routed */
    uint64_t (*clock)(void); /* nanoseconds */
    void (*log)(const char *format, ...) __attribute__((format(printf, 1, 2)));
} weft_net_config_t;

/* Copies `config` and borrows what it points to. On success the net owns the ports. */
weft_status_t weft_net_create(const weft_net_config_t *config, weft_net_t **created);

/* For ports, from `progress`. The bytes are valid during the call, at any alignment. Neither of
 * these calls a port. */
void weft_net_received(weft_net_t *net, const void *header, size_t header_bytes,
                       const void *payload, size_t bytes);
void weft_net_sent(weft_net_t *net, weft_packet_t *packet, weft_status_t status);

/* Likewise: a reliable port has failed to receive a frame from `rank`, or to send all of one. */
void weft_net_lost(weft_net_t *net, int rank);

/* For a reliable port that has a frame's header before its payload: where the client wants that, or
 * NULL. The port must call weft_net_return_place, just before weft_net_received. */
void *weft_net_borrow_place(weft_net_t *net, const weft_frame_t *frame, void **token);
void weft_net_return_place(weft_net_t *net, const weft_frame_t *frame, void *token);

#endif
