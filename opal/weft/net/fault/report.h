/* The lines that tell users of faults (report.c), and who prints those of a long wait (silence.c).
 */
#ifndef WEFT_NET_FAULT_REPORT_H
#define WEFT_NET_FAULT_REPORT_H

#include "weft/net/fault/links.h"

/* A long wait for a process. */
typedef struct weft_net_wait {
    int rank;
    weft_net_time_t since;
    int silent_count;            /* processes that answer nothing, that one among them */
    const weft_stream_t *stream; /* if there are none: the one that is stalled */
} weft_net_wait_t;

typedef struct weft_silence {
    weft_net_time_t checked;
    bool claimed;  /* a round, at that check */
    bool reported; /* `last_reported`, and has yet to report its end */
    weft_net_wait_t last_reported;
} weft_silence_t;

typedef struct weft_net_report {
    weft_silence_t silence;
    int dumps;
    atomic_bool retired; /* the job is ending, so nothing is printed */
} weft_net_report_t;

/* Returns whether it needs more ticks. */
bool weft_net_silence_tick(weft_net_t *net);

/* Prints the status of a link or switch that keeps `hop` silent, unless that is done already. */
void weft_net_report_fault(weft_net_t *net, weft_record_t *record, const weft_hop_t *hop);
/* Prints a line if this process reported the fault. */
void weft_net_report_healed(weft_net_t *net, weft_record_t *record);
/* Prints that a link with a stated rate has become slow, or has recovered. */
void weft_net_report_rate(weft_net_t *net, int link);

/* Prints who is awaited, and why that may be. Every neighbour was probed at `probed`. */
void weft_net_report_wait(weft_net_t *net, const weft_net_wait_t *wait, weft_net_time_t probed);
void weft_net_report_return(weft_net_t *net, const weft_net_wait_t *wait);
/* Prints what is outstanding to a peer that is being given up. */
void weft_net_report_unreachable(weft_net_t *net, int peer, const char *why);

#endif
