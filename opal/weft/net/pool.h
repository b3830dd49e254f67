/* Net buffers, which are payloads with a reference count, and the memory for their copies. */
#ifndef WEFT_NET_POOL_H
#define WEFT_NET_POOL_H

#include "weft/base/free_list.h"
#include "weft/net/frame.h"

enum { WEFT_LARGEST_COPY = 64 * 1024 }; /* that the arena holds */

/* Each use of memory has a budget of its own, so that none can starve another. */
typedef enum weft_budget {
    WEFT_BUDGET_RETAINED, /* sent, and kept until acknowledged */
    WEFT_BUDGET_RELAYED,
    WEFT_BUDGET_REORDER, /* arrived before an earlier fragment */
    WEFT_BUDGET_UPDATES, /* link updates, in probes */
    WEFT_BUDGET_READ,    /* room for reads that have no place, as those of reductions */
    WEFT_BUDGET_COUNT
} weft_budget_t;

typedef struct weft_net_buffer {
    struct weft_net_buffer *next;
    int references;
    weft_budget_t budget;
    size_t cost; /* to its budget */
    void *copy;
    const void *data;
    size_t bytes;
    weft_label_t label;
    uint32_t psn;
    struct weft_net_read *read; /* at its receiver, if it was offered */

    /* The rest is for a fragment at its source. */
    weft_traffic_t traffic;
    int in_ports;  /* packets of it that ports hold */
    bool borrowed; /* the client waits for the acknowledgement, as it must if `data` is its own */
    bool wants_ack;
    bool needs_send; /* on the stream's present path */
    bool was_sent;   /* on some path */
    bool may_detour; /* whatever its traffic class */
    bool scavenges;
    bool is_datagram;          /* as it was last sent */
    size_t charge;             /* on the window of each link of the path */
    uint64_t sent_ns;          /* first, if it was signaled then; or 0 */
    bool is_resent;            /* so an acknowledgement could be for either copy */
    weft_stream_t *pending_on; /* until it is released to the client */
    struct weft_net_buffer *next_pending;
    void *token;
    weft_region_t region; /* around `data`, if that may be offered */
    struct weft_port *pinned_on;
    void *pin;
    bool was_offered;
} weft_net_buffer_t;

/* All zero is a pool with no arena and no limits. */
typedef struct weft_pool {
    char *arena; /* slots for the large copies that ports send from */
    size_t arena_bytes;
    size_t arena_touched;
    weft_free_list_t free_slots;
    weft_free_list_t free_rooms; /* longer slots, for reads */
    weft_free_list_t free_buffers;
    size_t used[WEFT_BUDGET_COUNT];
    size_t limits[WEFT_BUDGET_COUNT];
} weft_pool_t;

/* Reserves the arena, and puts the budgets in force. Reads have one only if `reads`. */
weft_status_t weft_net_pool_reserve(weft_pool_t *pool, bool reads);

/* Every buffer must have been released. */
void weft_net_pool_clear(weft_pool_t *pool);

/* Whether more than half of a budget is spent. */
bool weft_net_pool_is_low(const weft_pool_t *pool, weft_budget_t budget);

/* A buffer that points to `data`, with one reference; or NULL when out of memory. */
weft_net_buffer_t *weft_net_buffer_create(weft_pool_t *pool, const void *data, size_t bytes);

/* A buffer with an aligned copy of `data`, or room for one if that is NULL. WEFT_AGAIN if the
 * budget is spent. */
weft_status_t weft_net_buffer_copy(weft_pool_t *pool, weft_budget_t budget, const void *data,
                                   size_t bytes, weft_net_buffer_t **created);

/* Accepts NULL. */
void weft_net_buffer_release(weft_pool_t *pool, weft_net_buffer_t *buffer);

/* Releases `first` and the buffers that follow it. */
void weft_net_buffers_release(weft_pool_t *pool, weft_net_buffer_t *first);

#endif
