/* How the links have changed during the job, as one rank has seen it. */
#ifndef WEFT_DIAG_LINK_LOG_H
#define WEFT_DIAG_LINK_LOG_H

#include "weft/fabric/epoch.h"

#define WEFT_AS_DESCRIBED UINT32_MAX

enum { WEFT_MAX_LINK_EVENTS = 4096 };

typedef struct weft_link_event {
    uint64_t time_ns;      /* by the real-time clock */
    weft_link_rate_t rate; /* or WEFT_AS_DESCRIBED */
} weft_link_event_t;

/* Rates are in kilobits per second, or WEFT_AS_DESCRIBED. */
typedef struct weft_link_record {
    uint32_t latest; /* 0 while it is down */
    uint32_t lowest; /* while it was up */
} weft_link_record_t;

typedef struct weft_link_log {
    uint64_t epoch_id;
    int event_count;
    weft_link_event_t events[WEFT_MAX_LINK_EVENTS]; /* the first */
    int link_count;
    weft_link_record_t links[];
} weft_link_log_t;

/* For the caller to free; NULL when out of memory. */
weft_link_log_t *weft_diag_link_log_create(int link_count);

/* Notes what has changed since the last epoch. */
void weft_diag_link_log_update(weft_link_log_t *log, const weft_epoch_t *epoch);

#endif
