/* The least time in which a fabric's links could carry the calls of one group of ranks. */
#ifndef WEFT_TOOL_PLAN_BOUNDS_H
#define WEFT_TOOL_PLAN_BOUNDS_H

#include "weft/analysis/forecast.h"

/* It must not move. */
typedef struct weft_tool_bounds {
    weft_setting_t setting;
    weft_planner_t *planner;
    double seconds_per_byte[WEFT_COLLECTIVE_COUNT]; /* 0 until it is known */
} weft_tool_bounds_t;

/* `hosts` has each rank's vertex. Borrows the fabric. */
void weft_tool_bounds_open(weft_tool_bounds_t *bounds, const weft_fabric_t *fabric,
                           const int *hosts, int ranks);

/* For a call whose blocks all have these bytes, and whose root is rank 0. NaN if there is none. */
double weft_tool_bounds_seconds(weft_tool_bounds_t *bounds, weft_collective_t collective,
                                uint64_t block_bytes);

void weft_tool_bounds_close(weft_tool_bounds_t *bounds);

#endif
