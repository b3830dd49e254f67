/* Plans one call without starting a job: on every host of a fabric, each with as many ranks. */
#ifndef WEFT_TOOL_PLAN_PREVIEW_H
#define WEFT_TOOL_PLAN_PREVIEW_H

#include "cli/command.h"
#include "weft/analysis/forecast.h"

typedef struct weft_preview_request {
    int collective; /* an index of weft_tool_preview_collective */
    size_t bytes;   /* the whole vector; for alltoall, one rank's input */
    int ranks_per_host;
    int root;
    bool pml; /* rather than the UCX path */
    weft_table_sources_t sources;
} weft_preview_request_t;

typedef struct weft_preview {
    int ranks;
    size_t rule_bytes; /* the size that rules compare; 0 for a barrier */
    weft_table_t *table;
    weft_forecast_t forecast;
} weft_preview_t;

/* The names that a request may give, for an option's `choices`. */
const char *weft_tool_preview_collective(int index);

/* The fabric's hosts must come first, as weft_fabric_select leaves them. Says why and exits if the
 * call cannot be planned. */
void weft_tool_preview(const weft_fabric_t *fabric, const weft_preview_request_t *request,
                       weft_preview_t *preview);

/* Whether a job would, as far as the file can tell: a host has a second port, or one for RDMA. */
bool weft_tool_preview_takes_ucx(const weft_fabric_t *fabric);

void weft_tool_preview_clear(weft_preview_t *preview);

static inline const weft_verdict_t *weft_tool_preview_choice(const weft_preview_t *preview)
{
    return &preview->forecast.explanation.verdicts[preview->forecast.explanation.chosen];
}

#endif
