/* Copies of fragments that came before they could be used, and the backlog of those whose call has
 * not started here. Threading: needs the engine's lock. */
#ifndef WEFT_ENGINE_UNEXPECTED_H
#define WEFT_ENGINE_UNEXPECTED_H

#include <stdlib.h>

#include "weft/base/index.h"
#include "weft/engine/transport.h"

typedef struct weft_unexpected {
    weft_node_t node;          /* in a list of its peer's backlog, or in its task's `buffered` */
    weft_index_node_t indexed; /* while it is in the backlog */
    const weft_engine_peer_t *peer;
    weft_key_t key;
    unsigned flags;
    size_t bytes;
    size_t used;
    _Alignas(max_align_t) char data[];
} weft_unexpected_t;

typedef struct weft_backlog {
    size_t bytes;
    size_t room;           /* the bytes up to which blocked senders are let go on */
    weft_node_t blocked;   /* peers that wait for this rank to take their data */
    atomic_bool *doorbell; /* set when a polled peer may have become one; never NULL */
    weft_index_t index;    /* by peer and key */
} weft_backlog_t;

/* How long this rank has been in MPI without using any of what a blocked peer has sent. */
typedef struct weft_stall {
    uint32_t mark; /* changes when it uses some */
    uint64_t checked_ns;
    uint64_t length_ns;
} weft_stall_t;

/* One peer's part of the backlog. */
typedef struct weft_peer_backlog {
    weft_node_t fragments;
    weft_node_t small_rts; /* those with WEFT_FLAG_SMALL, kept apart until they get credit */
    size_t count;          /* in both lists */
    uint32_t matched;      /* counts the times that the oldest of a list was taken */
    weft_node_t blocked;   /* in the backlog's list */
    weft_stall_t stall;
} weft_peer_backlog_t;

/* A copy of the fragment, in no list. Fails every comm, and returns NULL, when out of memory. */
weft_unexpected_t *weft_engine_unexpected_create(weft_engine_t *engine,
                                                 const weft_arrival_t *arrival);

/* Counts more of a task's buffered fragment as used. Frees it, and returns true, at its end. */
static inline bool weft_engine_unexpected_consume(weft_unexpected_t *fragment, size_t bytes)
{
    fragment->used += bytes;
    if (fragment->used < fragment->bytes) {
        return false;
    }
    weft_node_remove(&fragment->node);
    free(fragment);
    return true;
}

void weft_engine_unexpected_free_all(weft_node_t *fragments);

void weft_engine_backlog_init(weft_backlog_t *backlog);
void weft_engine_backlog_free(weft_engine_t *engine);

/* Keeps a copy of a fragment whose call has not started here. */
void weft_engine_backlog_add(weft_engine_t *engine, weft_engine_peer_t *peer,
                             const weft_arrival_t *arrival);

/* The oldest such copy with this key, or NULL. */
weft_unexpected_t *weft_engine_backlog_find(const weft_engine_t *engine,
                                            const weft_engine_peer_t *peer, weft_key_t key);

/* The same, but the caller then owns it. */
weft_unexpected_t *weft_engine_backlog_take(weft_engine_t *engine, weft_engine_peer_t *peer,
                                            weft_key_t key);

static inline bool weft_engine_backlog_blocks_senders(const weft_backlog_t *backlog)
{
    return atomic_load_explicit(backlog->doorbell, memory_order_relaxed) ||
           !weft_node_alone(&backlog->blocked);
}

/* Lets blocked senders go on, if the application seems to be waiting for something else. Only for
 * its threads. Returns the number of events. */
int weft_engine_backlog_unblock(weft_engine_t *engine);

#endif
