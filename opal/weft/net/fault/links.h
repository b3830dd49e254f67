/* The link table: versioned records that are flooded to all processes, as in link-state routing.
 * A link is "out" if it is suspect or down. */
#ifndef WEFT_NET_FAULT_LINKS_H
#define WEFT_NET_FAULT_LINKS_H

#include "weft/net/counters.h"
#include "weft/net/fault/detector.h"
#include "weft/net/pace.h"
#include "weft/net/rate/sample.h"

enum {
    WEFT_NO_LINK = -1,
    /* Two would not do: the hosts at both ends of one cut may each suspect their own link. */
    WEFT_LINKS_TO_BLAME_SWITCH = 3,
    WEFT_SILENCE_ROUNDS = 12, /* the last is repeated, after eight and a half hours */
};

/* What a probe carries. The higher version wins.
 *
 *   subjects, in this order   value
 *   each link                 its weft_link_status_t
 *   each vertex               a switch's weft_link_status_t, or the rank that relays for a host
 *   each link again           its measured rate in kilobits per second, or 0
 *   one more                  the round of reports of a long silence, or 0 if there is none */
typedef struct weft_link_update {
    int32_t subject;
    uint32_t version;
    int32_t value;
    int32_t author; /* a rank */
} weft_link_update_t;

/* The latest update of a subject, and what this process has seen of it. */
typedef struct weft_record {
    weft_link_update_t update;
    uint32_t generation; /* in which it came */
    weft_net_time_t since;
    weft_net_time_t last_heard;
    int echoes;                  /* since it was last silent */
    int failures;                /* ever */
    weft_link_status_t reported; /* what this process last printed of it */
    unsigned reports;
} weft_record_t;

typedef struct weft_link_state {
    weft_link_window_t windows[2]; /* by direction */
    weft_arc_sample_t samples[2];
    weft_link_counters_t counters;
    uint32_t measured;         /* its rate record's value */
    weft_link_status_t status; /* its record's, or down if a switch at its end is */
    weft_hop_t *next_retry;    /* scratch, for choosing one of the parked hops behind it */
} weft_link_state_t;

/* Empty in a job with no fabric. */
typedef struct weft_link_table {
    int count;
    weft_link_state_t *states;
    int record_count;
    weft_record_t *records; /* by subject */
    uint32_t generation;    /* local; rises with every update, and whenever streams must reroute */
    uint64_t changed_ns;    /* when a status last did */
    weft_link_set_t out;
    int32_t *out_links; /* owns the next too; each has room for all links */
    int32_t *avoided_links;
    weft_epoch_t *first_epoch;
    weft_epoch_t *epoch;
    uint32_t epoch_generation;
} weft_link_table_t;

/* Clear the table even if this fails. */
weft_status_t weft_net_links_init(weft_link_table_t *table, const weft_fabric_t *fabric);
void weft_net_links_clear(weft_link_table_t *table);
/* Takes as down the links that failed their proof. */
void weft_net_links_begin(weft_net_t *net, const bool *down);

/* The first link of `route` whose status is `least` or worse, or WEFT_NO_LINK. */
int weft_net_route_first_fault(const weft_net_t *net, const weft_route_t *route,
                               weft_link_status_t least);
bool weft_net_route_is_live(const weft_net_t *net, const weft_route_t *route);
/* A host counts as up. */
weft_link_status_t weft_net_switch_status(const weft_net_t *net, int vertex);
/* The links whose status is `least` or worse, and `also`, written in `room`. */
weft_link_set_t weft_net_links_collect(const weft_net_t *net, weft_link_status_t least, int also,
                                       int32_t *room);

/* Changes a record, with this process as the author. */
void weft_net_record_publish(weft_net_t *net, const weft_record_t *record, int value);
/* Publishes a link's rate, and says so if it is slow or has recovered. */
void weft_net_link_set_measured(weft_net_t *net, int link, uint32_t kilobits_per_second);

/* Applies the updates in a probe's payload. False if it is malformed. */
bool weft_net_links_merge(weft_net_t *net, const void *payload, size_t bytes);
/* Sets *buffer to a probe's worth of the updates since generation `confirmed`, if there are any and
 * there is room. Returns the generation that it reaches. */
uint32_t weft_net_links_pack(weft_net_t *net, uint32_t confirmed, weft_net_buffer_t **buffer);

#endif
