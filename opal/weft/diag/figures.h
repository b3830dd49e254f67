/* What some of a job's ranks have measured so far. Figures are one block from malloc, with no
 * pointers, so that they can be sent as they are. */
#ifndef WEFT_DIAG_FIGURES_H
#define WEFT_DIAG_FIGURES_H

#include "weft/diag/usage.h"
#include "weft/fabric/fabric.h"
#include "weft/net/counters.h"
#include "weft/probe/probe.h"

/* What a rank does inside MPI. */
typedef enum weft_activity {
    WEFT_IN_COLLECTIVE, /* a blocking one */
    WEFT_IN_SEND,
    WEFT_IN_RECEIVE,
    WEFT_IN_PROBE,
    WEFT_IN_WAIT,
    WEFT_IN_TEST,
    WEFT_IN_FINALIZE,
    WEFT_IN_REPORT, /* Weft's own work, so that a slow disk makes no rank late */
    WEFT_ACTIVITY_COUNT
} weft_activity_t;

typedef struct weft_count {
    uint64_t calls;
    uint64_t bytes;
} weft_count_t;

typedef struct weft_rank_figures {
    int rank;
    uint64_t elapsed_ns;
    uint64_t ns[WEFT_ACTIVITY_COUNT];
    weft_count_t sent; /* the program's own messages */
} weft_rank_figures_t;

/* From the first rank of each host. */
typedef struct weft_host_figures {
    int host;
    weft_probe_status_t meter;
    weft_energy_t energy;
} weft_host_figures_t;

enum { WEFT_TCP_MAX_ARCS = 11 };

/* For how long a connection had more in flight than a delayed acknowledgement explains. */
typedef struct weft_tcp_backlog {
    uint64_t ns;
    int length; /* of its route; 0 if that is too long to keep */
    weft_arc_t arcs[WEFT_TCP_MAX_ARCS];
} weft_tcp_backlog_t;

/* What the kernel says of the TCP connections over a link. */
typedef struct weft_tcp_figures {
    /* Sums, by direction. */
    uint64_t bytes[2];
    uint64_t rates[2]; /* of each connection while it was sending, in bits per second */
    /* The most of any one connection. */
    uint64_t busy_ns[2]; /* with data in flight, and room at the receiver */
    uint64_t bits_per_second;
    weft_tcp_backlog_t backlog;
} weft_tcp_figures_t;

typedef struct weft_link_figures {
    weft_link_counters_t counters;
    weft_tcp_figures_t tcp;
} weft_link_figures_t;

/* One call, for the trace. */
typedef struct weft_trace_event {
    int rank;
    weft_activity_t activity;
    weft_collective_t collective;
    weft_form_t form;
    uint64_t usage; /* the digest of its key */
    uint64_t bytes;
    uint64_t start_ns;
    uint64_t ns;
} weft_trace_event_t;

/* The arrays that follow a weft_figures_t. */
typedef enum weft_figures_part {
    WEFT_PART_LINKS, /* one for each link of the fabric */
    WEFT_PART_RANKS,
    WEFT_PART_HOSTS,
    WEFT_PART_EVENTS, /* timed by the real-time clock */
    WEFT_PART_USAGES,
    WEFT_PART_COUNT
} weft_figures_part_t;

typedef struct weft_figures {
    bool is_final;   /* its sender will send no more */
    bool is_partial; /* some rank's last figures are missing, or memory ran out */
    int counts[WEFT_PART_COUNT];
    uint64_t dropped_events;
    uint64_t net[WEFT_NET_COUNTER_COUNT];
    weft_count_t sent[WEFT_SIZE_CLASSES];
} weft_figures_t;

/* Zeros, with so many of each part. NULL when out of memory. */
weft_figures_t *weft_diag_figures_create(const int counts[WEFT_PART_COUNT]);

void *weft_diag_figures_part(const weft_figures_t *figures, weft_figures_part_t part);

size_t weft_diag_figures_bytes(const weft_figures_t *figures);

/* The sum of all those that are not NULL, as the first is not. NULL when out of memory. */
weft_figures_t *weft_diag_figures_merge(weft_figures_t *const *all, int count);

/* What one TCP connection has sent. */
typedef struct weft_tcp_flow {
    uint64_t bytes;
    uint64_t busy_ns;
    uint64_t backlog_ns;
    uint64_t bits_per_second;
} weft_tcp_flow_t;

/* Adds it to each link of its route. */
void weft_diag_links_add_flow(weft_link_figures_t *links, const weft_route_t *route,
                              const weft_tcp_flow_t *flow);

#endif
