/* Rank 0's part in the survey: finds the links that hold traffic up, and at what rates.
 *
 * The job's own traffic accuses a link: all the flows over it queue, for several periods, and
 * together get well under its believed rate. A trial then sets the new rate, or clears it. Only
 * what a link has really carried raises its rate, since one that is lightly loaded looks fast
 * whatever its rate. A rate that has gone up and down again needs more to raise it. Those two rules
 * keep plans from swinging. A link of unknown rate is tried as soon as it is busy. */
#ifndef WEFT_NET_RATE_JUDGE_H
#define WEFT_NET_RATE_JUDGE_H

#include "weft/base/clock.h"
#include "weft/net/net.h"

enum { WEFT_MAX_TRIAL_ROUTE = 8 };

typedef struct weft_arc_report {
    weft_arc_t arc;
    uint32_t busy_us; /* with any of the reporter's flows */
} weft_arc_report_t;

/* A report is a list of these. */
typedef struct weft_flow_report {
    uint32_t kilobits_per_second; /* over all the time that the report covers */
    uint32_t queued_us;           /* of a round trip, on average */
    uint16_t queued_percent;
    bool is_trial; /* then only its rate counts */
    int32_t length;
    weft_arc_report_t links[];
} weft_flow_report_t;

static inline size_t weft_net_flow_report_bytes(int length)
{
    return sizeof(weft_flow_report_t) + (size_t) length * sizeof(weft_arc_report_t);
}

/* An order has the route, `bytes` and `window`. A result has the route and the rest. */
typedef struct weft_trial_spec {
    int32_t length;
    weft_arc_t arcs[WEFT_MAX_TRIAL_ROUTE];
    uint32_t bytes;
    uint32_t window; /* the most to have in flight */
    uint32_t queued_percent;
    uint32_t kilobits_per_second[WEFT_MAX_TRIAL_ROUTE];
} weft_trial_spec_t;

/* It grows with the job, so that rank 0 gets at most 2,000 reports a second. */
static inline uint64_t weft_net_survey_period_ns(int ranks)
{
    enum { SHORTEST_NS = 150 * WEFT_MS, NS_PER_RANK = 500 * WEFT_US };
    const uint64_t ns = (uint64_t) ranks * NS_PER_RANK;
    return ns > SHORTEST_NS ? ns : SHORTEST_NS;
}

typedef struct weft_judge weft_judge_t;

/* NULL when out of memory. */
weft_judge_t *weft_net_judge_create(weft_net_t *net);

/* These only take note, and so may be called from a port. They copy what they are given. */
void weft_net_judge_take_report(weft_judge_t *judge, int rank, uint64_t span_ns, const void *flows,
                                size_t bytes);
void weft_net_judge_take_trial(weft_judge_t *judge, int rank, const weft_trial_spec_t *trial);

/* Once in a period: changes rates, and orders trials. */
void weft_net_judge_tick(weft_judge_t *judge);

/* Accepts NULL. */
void weft_net_judge_destroy(weft_judge_t *judge);

/* How well a link would serve in a trial of another: the higher the better, and 0 not at all. */
typedef double weft_link_merit_fn(const weft_judge_t *judge, int link);

/* trial_route.c: sets the route of a trial, over one hop through `link`. `turn` varies the choice
 * among links of like merit. Returns false if it finds none. */
bool weft_net_trial_route(const weft_fabric_t *fabric, const weft_judge_t *judge,
                          weft_link_merit_fn *merit, int link, unsigned turn,
                          weft_trial_spec_t *trial);

/* survey.c: has the host at the start of its route run a trial. */
void weft_net_survey_order_trial(weft_net_t *net, const weft_trial_spec_t *trial);

#endif
