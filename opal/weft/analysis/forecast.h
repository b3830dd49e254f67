/* What a call would do to the fabric, and how long it would take, worked out without a job. */
#ifndef WEFT_ANALYSIS_FORECAST_H
#define WEFT_ANALYSIS_FORECAST_H

#include "weft/bcol/planner.h"

typedef struct weft_forecast {
    weft_explanation_t explanation;
    uint64_t predicted_ns;
    uint64_t bound_ns;
    uint64_t *loads;   /* by arc: bytes */
    uint64_t *busy_ns; /* by arc */
    bool rated;        /* if not, the times assume 10 Gb/s */
    int trees;         /* or paths; 0 unless the algorithm follows a packing */
    int depth;         /* of those trees */
    size_t fragment;   /* 0 if that is left to the links */
} weft_forecast_t;

/* For a group on at least two hosts of a fabric, and a shape that serves every rank. Gives
 * WEFT_UNREACHABLE if the fabric does not connect them. Clear *forecast even after a failure. */
weft_status_t weft_analysis_forecast(weft_planner_t *planner, const weft_shape_t *shape,
                                     weft_forecast_t *forecast);

void weft_analysis_forecast_clear(weft_forecast_t *forecast);

/* Only the bound: the least time in which all the fabric's links could carry the call, with UCX or
 * the PML. It is 0 for collectives that have none, and if no rate is known. */
weft_status_t weft_analysis_forecast_bound(weft_planner_t *planner, const weft_shape_t *shape,
                                           uint64_t *ns);

#endif
