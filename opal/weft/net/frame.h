/* What travels between nets: a header, then a payload. All hosts of a job share a byte order. */
#ifndef WEFT_NET_FRAME_H
#define WEFT_NET_FRAME_H

#include "weft/base/minmax.h"
#include "weft/net/net.h"

enum {
    WEFT_MAX_PAYLOAD = 256 * 1024,
    WEFT_MAX_RENDEZVOUS = 1024 * 1024, /* a longer payload, which only a reliable port takes */
    WEFT_MAX_DATAGRAM_PAYLOAD = 4096,
    WEFT_PAYLOAD_ALIGNMENT = 16,
    WEFT_MAX_ROUTE = 254,    /* arcs */
    WEFT_MAX_STREAMS = 4096, /* from one process to another */
    WEFT_HELD_UNIT_NS = 16000,
};

typedef enum weft_frame_kind {
    WEFT_FRAME_DATA, /* a fragment */
    WEFT_FRAME_ACK,  /* no payload; with WANTS_ACK a query, and with no flag its answer */
    /* Over one hop. The payload is link updates, and `psn` their generation. Inside a host, the
     * label's first word is the hop's `link`. */
    WEFT_FRAME_PROBE,
    WEFT_FRAME_ECHO, /* answers a probe, and repeats its `psn` */
    /* The same pair with padding and no updates, to show that a hop carries data too. */
    WEFT_FRAME_PADDED_PROBE,
    WEFT_FRAME_PADDED_ECHO,
    WEFT_FRAME_OFFER, /* as DATA, over one hop, with a weft_offer_t in place of the fragment */
    WEFT_FRAME_KIND_COUNT,
    WEFT_FRAME_READ /* never sent: it marks a packet as a weft_port_read_t */
} weft_frame_kind_t;

/* Where a fragment lies in its sender's memory. */
typedef struct weft_offer {
    uint64_t address;
    uint64_t bytes;
    char key[112]; /* the port's own */
} weft_offer_t;

enum {
    WEFT_FRAME_HAS_ACK = 1,   /* the ack fields are set */
    WEFT_FRAME_WANTS_ACK = 2, /* at once, not with the next fragment that goes back */
    /* In an ACK: fragment `psn` of `stream` was shed for want of room, on its way to the rank in
     * the label's first word. */
    WEFT_FRAME_NACK = 4,
    WEFT_FRAME_REFUSED = 8,    /* in an ACK: its source has given up on its destination */
    WEFT_FRAME_SCAVENGES = 16, /* in DATA: see weft_fragment_t */
    /* In an ACK, with the fields of a NACK: that fragment, which scavenges, was passed on over a
     * link that others are using. */
    WEFT_FRAME_BUSY = 32,
    /* In DATA or a PADDED_PROBE: it travels as a datagram. In an ACK: such a probe has arrived. */
    WEFT_FRAME_DATAGRAM = 64,
    WEFT_FRAME_FLAGS = 127,
};

/* Only the first `arc_count` arcs are sent, padded to the payload's alignment. */
typedef struct weft_frame {
    uint64_t key; /* the job's */
    uint8_t kind;
    uint8_t flags;
    uint8_t arc_count; /* 0 inside a host, and unless the port is source-routed */
    uint8_t arcs_done; /* how many of them it has crossed when it arrives */
    int32_t source;
    int32_t destination;
    uint32_t bytes;
    uint16_t stream;
    uint16_t transaction; /* rises, and wraps, whenever the stream resends or changes route */
    uint32_t psn;         /* packet sequence number, within its stream; wraps */
    uint16_t ack_stream;
    uint8_t client;   /* of a fragment: a weft_net_client_id_t */
    uint8_t port_tag; /* the port's own */
    uint32_t ack_psn; /* the first that has not arrived */
    weft_label_t label;
    /* How long processes that were not polling may have held this frame so far; and the fragment
     * that it acknowledges, together with the acknowledgement. UINT16_MAX stands for any time. */
    uint16_t held;
    uint16_t ack_held;
    weft_arc_t arcs[WEFT_MAX_ROUTE];
    char padding[WEFT_PAYLOAD_ALIGNMENT]; /* room for that of the longest route */
} weft_frame_t;

/* The processes that frames can come from and go to. */
typedef struct weft_roster {
    int size;
    int rank;
    uint64_t key;                /* random, and the same in the whole job */
    const weft_fabric_t *fabric; /* may be NULL if all are on one host */
    const int *hosts;            /* by rank: a vertex of the fabric */
} weft_roster_t;

static inline size_t weft_net_frame_header_bytes(int arc_count)
{
    return weft_round_up(offsetof(weft_frame_t, arcs) + (size_t) arc_count * sizeof(weft_arc_t),
                         WEFT_PAYLOAD_ALIGNMENT);
}

static inline bool weft_net_frame_is_datagram(const weft_frame_t *frame)
{
    return (frame->flags & WEFT_FRAME_DATAGRAM) != 0 && frame->kind != WEFT_FRAME_ACK;
}

/* Whether PSN `a` comes before `b`. They must be less than 2^31 apart. */
static inline bool weft_net_psn_precedes(uint32_t a, uint32_t b)
{
    return a - b > INT32_MAX;
}

/* Reads a header from any bytes, at any alignment. False if the frame is truncated, oversized or
 * from another job, or if its route does not lead from its source through here to its
 * destination. Frames have routes between hosts if and only if `routed`. */
bool weft_net_frame_decode(const weft_roster_t *members, bool routed, const void *header,
                           size_t header_bytes, size_t payload_bytes, weft_frame_t *frame);

#endif
