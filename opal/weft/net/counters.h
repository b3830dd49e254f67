/* What a net has done, and the controls that MPI_T offers. All is this process's own share.
 * Threading: hold the net's lock. */
#ifndef WEFT_NET_COUNTERS_H
#define WEFT_NET_COUNTERS_H

#include "weft/net/net.h"

typedef enum weft_net_counter {
    WEFT_NET_BYTES_SENT,
    WEFT_NET_BYTES_RECEIVED,
    WEFT_NET_ZERO_COPY_BYTES,
    WEFT_NET_BYTES_RELAYED,
    WEFT_NET_MESSAGE_BYTES_SENT,
    WEFT_NET_FRAGMENTS_SENT,
    WEFT_NET_ACKS_SENT,
    WEFT_NET_DATAGRAMS_SENT,
    WEFT_NET_STREAMS,
    WEFT_NET_REINJECTIONS,
    WEFT_NET_ROUTE_CHANGES,
    WEFT_NET_LINK_FAILURES,
    WEFT_NET_DUPLICATES,
    WEFT_NET_FRAMES_SHED,
    WEFT_NET_FRAMES_REJECTED,
    WEFT_NET_COUNTER_COUNT
} weft_net_counter_t;

typedef struct weft_net_counter_info {
    const char *name; /* as users see it */
    const char *description;
} weft_net_counter_info_t;

extern const weft_net_counter_info_t weft_net_counter_infos[WEFT_NET_COUNTER_COUNT];

typedef enum weft_link_status {
    WEFT_LINK_UP,
    WEFT_LINK_SUSPECT, /* silent for reroute_timeout: fragments go round it */
    WEFT_LINK_DOWN,    /* for drop_timeout, and shown to be at fault: schedules leave it out */
    WEFT_LINK_STATUS_COUNT
} weft_link_status_t;

/* Counted by a fragment's source, on every link of its route; so the processes' counts add up. */
typedef struct weft_link_counters {
    uint64_t bytes[2];      /* leaving the link's end 0, and its end 1 */
    uint64_t streams;       /* routed over it */
    uint64_t reinjections;  /* fragments that it failed to carry */
    uint64_t route_changes; /* streams that left it */
} weft_link_counters_t;

uint64_t weft_net_counter(const weft_net_t *net, weft_net_counter_t counter);

/* `link` is a link of the job's fabric. */
weft_link_counters_t weft_net_link_counters(const weft_net_t *net, int link);
weft_link_status_t weft_net_link_status(const weft_net_t *net, int link);

/* In bits per second: as measured, or else as stated; 0 if neither. */
uint64_t weft_net_link_rate(const weft_net_t *net, int link);

/* Whether a neighbour answers on no route, as its monitor thread would while it computes. */
bool weft_net_peer_is_silent(const weft_net_t *net, int rank);

/* "up", "suspect" or "down". */
const char *weft_net_link_status_name(weft_link_status_t status);

/* The fragments that wait for a link, because no route is left or their class is not reinjected. */
size_t weft_net_waiting(const weft_net_t *net);

/* Lets the fragments that wait now take any live route, whatever their class. */
void weft_net_flush(weft_net_t *net);

/* The bytes set aside for copies of payloads now. In a net that retransmits, at most the cap. */
enum { WEFT_NET_MEMORY_CAP = 33 * 1024 * 1024 };
size_t weft_net_memory(const weft_net_t *net);

#endif
