/* What the engine keeps for each process of the job. Threading: needs the engine's lock. */
#ifndef WEFT_ENGINE_PEER_H
#define WEFT_ENGINE_PEER_H

#include "weft/base/wait_queue.h"
#include "weft/engine/transport.h"
#include "weft/engine/unexpected.h"
#include "weft/shm/outbox.h"

struct weft_engine_peer {
    /* They differ where only one of two processes could map the other's memory. */
    const weft_transport_t *tx;
    const weft_transport_t *rx;
    weft_node_t listeners; /* tasks that expect fragments or credit from it */
    int listener_count;
    weft_node_t polled; /* in the engine's list while it has listeners, if `rx` is polled */
    weft_engine_peer_t *next_pollable;
    size_t eager_sent;     /* since it last gave credit */
    uint64_t keepalive_ns; /* when it was last sent one */
    bool lost;
    weft_peer_backlog_t backlog;

    /* Each transport's own. */
    struct {
        weft_ring_t from;
        weft_ring_t to;
        weft_wait_queue_t wait_queue;
        weft_outbox_reader_t *reader; /* of this process's outbox; NULL if it cannot be one */
    } shm;
    struct {
        size_t fragment_bytes; /* the longest that its latest stream would take */
    } net;
};

/* `peer` starts as zeros. */
void weft_engine_peer_init(weft_engine_peer_t *peer);

/* Picks, for each direction, the transport of highest priority that reaches the peer. */
void weft_engine_peer_select_transports(weft_engine_peer_t *peer);

/* Polls each peer that has listeners, once. Returns the number of fragments. */
int weft_engine_peers_poll(weft_engine_t *engine, bool may_copy);

/* For a sender that finds no room. A peer whose comm has failed will never make any, and says so
 * in a queue that no task may be listening to. */
void weft_engine_peer_poll_unheard(weft_engine_t *engine, weft_engine_peer_t *peer);

/* As the transport's `peek`, which it need not have. */
static inline bool weft_engine_peer_peek(const weft_engine_peer_t *peer, uint32_t index,
                                         weft_arrival_t *arrival)
{
    return peer->rx->peek != NULL && peer->rx->peek(peer, index, arrival);
}

#endif
