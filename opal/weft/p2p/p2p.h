/* Whole messages between the processes of a job, over every route that helps. This is what the BTL
 * sends through: it leaves matching to the caller.
 * Threading: any thread may call these, without the net's lock, which they take. */
#ifndef WEFT_P2P_P2P_H
#define WEFT_P2P_P2P_H

#include "weft/base/list.h"
#include "weft/net/frame.h"

typedef struct weft_p2p weft_p2p_t;

/* Each channel to a peer keeps its order, and has its own credit. An earlier one is sent first. */
typedef enum weft_channel {
    WEFT_CHANNEL_OOB,   /* Weft's own */
    WEFT_CHANNEL_EAGER, /* copied, so that a send does not wait for the receiver */
    WEFT_CHANNEL_BULK,  /* may be sent from where it lies, and over longer routes */
    WEFT_CHANNEL_COUNT
} weft_channel_t;

enum { WEFT_MAX_HEAD_BYTES = 128, WEFT_MAX_MESSAGE_BYTES = 1 << 30 };

typedef enum weft_p2p_event {
    WEFT_P2P_SENT,      /* the message is the caller's again */
    WEFT_P2P_RECEIVED,  /* the caller must free it */
    WEFT_P2P_LOST,      /* the net has given up `peer`, and messages to it with that */
    WEFT_P2P_NO_MEMORY, /* a message to or from `peer` is lost for that reason */
} weft_p2p_event_t;

/* Always the start of a block from malloc, except in the two events that tell of a failure. */
typedef struct weft_message {
    int peer;
    weft_channel_t channel;
    uint8_t tag;
    const void *head; /* is sent before `data`; a received message has none */
    size_t head_bytes;
    const void *data; /* once received, aligned to 16 bytes */
    size_t bytes;     /* of both */
    /* If not 0, the message is a put: it is bulk data with no head, and is written at this address
     * of the peer's, who gets no event. It is sent once it is all there. See weft_p2p_can_put. */
    uint64_t target;
    weft_p2p_event_t event;

    /* Private. */
    weft_node_t node;
    uint32_t sequence;
    size_t moved;
    int borrowed; /* fragments that the net still reads */
} weft_message_t;

/* Attaches to `net`, which must retransmit, and borrows it and what `members` points to. Returns
 * NULL when out of memory. */
weft_p2p_t *weft_p2p_create(weft_net_t *net, const weft_roster_t *members);

/* Once the net is destroyed. Frees every message that it still has. Accepts NULL. */
void weft_p2p_destroy(weft_p2p_t *p2p);

/* Returns true if it has done with the message, unless `wants_event`. Otherwise it borrows the
 * message and its bytes until weft_p2p_next_event returns it. Failures come as events too. */
bool weft_p2p_send(weft_p2p_t *p2p, weft_message_t *message, bool wants_event);

/* Whether a put would save a copy. Any process takes them, but only such a one may send them. */
bool weft_p2p_can_put(const weft_p2p_t *p2p);

/* The oldest event, or NULL, which costs no lock. The net must be driven for there to be any.
 * Taking a received message returns its credit to the sender. */
weft_message_t *weft_p2p_next_event(weft_p2p_t *p2p);

/* WEFT_CHANNEL_OOB, which has no events. Sending copies, and may drop. Receiving returns the oldest
 * message with this tag, for the caller to free; or NULL. */
void weft_p2p_oob_send(weft_p2p_t *p2p, uint8_t tag, int rank, const void *data, size_t bytes);
void *weft_p2p_oob_receive(weft_p2p_t *p2p, uint8_t tag, int *rank);

#endif
