/* A message is cut into fragments, each of which takes the route that will deliver it soonest
 * (routes.c, send.c), and is put together and in order at the other end (receive.c).
 * Threading: everything here needs the net's lock. */
#ifndef WEFT_P2P_INTERNAL_H
#define WEFT_P2P_INTERNAL_H

#include <assert.h>
#include <string.h>

#include "weft/p2p/p2p.h"
#include "weft/p2p/routes.h"

/* A fragment's label. */
typedef struct weft_p2p_header {
    union {
        uint32_t sequence; /* of the message, in its channel */
        uint64_t target;   /* of a put, which has no place in the order, and takes no credit */
    };
    uint32_t bytes; /* of the message */
    uint32_t offset;
    uint8_t channel; /* WEFT_CHANNEL_COUNT if the fragment only returns credit */
    uint8_t tag;
    bool is_put;
    uint32_t consumed[WEFT_CHANNEL_COUNT];
} weft_p2p_header_t;

_Static_assert(sizeof(weft_p2p_header_t) <= sizeof(weft_label_t), "a header fits in a label");

/* Credit is counted by weft_p2p_cost, from the start of the job, and wraps. */
typedef struct weft_channel_tx {
    weft_node_t queue;   /* messages that have fragments left to send */
    size_t queued_bytes; /* of those fragments */
    uint32_t sequence;
    uint32_t started;
    uint32_t consumed; /* as the peer last said */
} weft_channel_tx_t;

typedef struct weft_channel_rx {
    weft_node_t arriving; /* messages that are incomplete, or behind one; by sequence */
    uint32_t sequence;    /* of the next to hand up */
    uint32_t started;
    uint32_t consumed;
    uint32_t advertised; /* as the peer was last told */
} weft_channel_rx_t;

typedef struct weft_p2p_peer {
    int rank;
    weft_node_t waiting;   /* in that list while it has a queue */
    bool may_lose_message; /* one was sent since its streams were last seen idle */
    weft_p2p_routes_t routes;
    weft_channel_tx_t tx[WEFT_CHANNEL_COUNT];
    weft_channel_rx_t rx[WEFT_CHANNEL_COUNT];
} weft_p2p_peer_t;

struct weft_p2p {
    weft_net_t *net;
    pthread_mutex_t *mutex; /* the net's */
    weft_roster_t members;
    uint32_t credit[WEFT_CHANNEL_COUNT]; /* that each peer has, at first */
    weft_p2p_peer_t **peers;             /* by rank; NULL until met */
    weft_node_t waiting;                 /* peers, in turn */
    weft_node_t borrowed;                /* messages that are all sent, but that the net reads */
    weft_node_t events;
    atomic_bool has_events; /* may be read without the lock */
    weft_node_t oob;        /* received */
    weft_message_t failure; /* the first */
};

/* About the memory that a message takes at its receiver. */
static inline uint32_t weft_p2p_cost(const weft_message_t *message)
{
    return (uint32_t) (sizeof *message + message->bytes);
}

static inline weft_message_t *weft_p2p_message_of(weft_node_t *node)
{
    return WEFT_OWNER(node, weft_message_t, node);
}

/* peer.c */

/* NULL, after a failure event, when out of memory. */
weft_p2p_peer_t *weft_p2p_peer_get(weft_p2p_t *p2p, int rank);
void weft_p2p_post_event(weft_p2p_t *p2p, weft_message_t *message, weft_p2p_event_t event);
void weft_p2p_post_failure(weft_p2p_t *p2p, int rank, weft_p2p_event_t event);

/* send.c. The first three are callbacks of the net. */

void weft_p2p_on_polled(void *context);
void weft_p2p_on_released(void *context, void *token, size_t bytes);
void weft_p2p_on_unreachable(void *context, int rank);
/* Returns whether it has done with the message already. */
bool weft_p2p_enqueue(weft_p2p_t *p2p, weft_message_t *message);
/* Counts a received message as taken, and tells its sender if that may be waiting for credit. */
void weft_p2p_return_credit(weft_p2p_t *p2p, const weft_message_t *message);

/* receive.c: callbacks of the net. */

void *weft_p2p_on_landing(void *context, int rank, const weft_label_t *label, size_t bytes,
                          weft_net_loan_t *loan);
void weft_p2p_on_arrived(void *context, int rank, const weft_label_t *label, const void *data,
                         size_t bytes);

#endif
