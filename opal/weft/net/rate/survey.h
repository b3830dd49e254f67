/* The survey of link rates: a client of the net, inside it.
 *
 * Only the sum of all senders' traffic shows a link's rate. So each process that sends much reports
 * its samples to rank 0 a few times a second. Rank 0 judges (judge.h), and floods its findings in
 * the link table. It may also order a trial: a short flow of filler over one hop, which shows what
 * the links there carry when they are asked for more.
 * Nothing waits for these messages, and their loss harms nothing. */
#ifndef WEFT_NET_RATE_SURVEY_H
#define WEFT_NET_RATE_SURVEY_H

#include "weft/net/rate/judge.h"
#include "weft/net/rate/sample.h"

typedef struct weft_trial {
    weft_stream_t *stream; /* NULL if none is under way */
    size_t unsent;
    size_t window;
    uint64_t started_ns;
    uint64_t bytes_before[WEFT_MAX_TRIAL_ROUTE]; /* acknowledged on each of its arcs */
} weft_trial_t;

typedef struct weft_net_survey {
    bool is_on;
    uint64_t drained_ns; /* the start of the latest poll that found nothing */
    uint64_t reported_ns;
    weft_trial_t trial;
    weft_trial_spec_t ordered; /* to start outside the port's callback, unless its length is 0 */
    weft_judge_t *judge;       /* on rank 0, once a report has come */
} weft_net_survey_t;

/* Turns it on, if the net is to adapt and can. */
void weft_net_survey_open(weft_net_t *net);

/* The survey's streams also carry the address of a port that has woken: see fault/carrier.c. */
void weft_net_survey_tell_address(weft_net_t *net, int rank, int port, const void *address,
                                  size_t bytes);

/* Reports and judges, when that is due. */
void weft_net_survey_tick(weft_net_t *net);

#endif
