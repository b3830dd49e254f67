/* A schedule is a demand on a subgraph, with its lower bound and the packing that meets it. Packing
 * is slow, so it is done only when asked for, and schedules are cached.
 * Threading: one thread at a time for each cache. */
#ifndef WEFT_PACKING_SCHEDULE_H
#define WEFT_PACKING_SCHEDULE_H

#include "weft/base/lru.h"
#include "weft/packing/cost.h"
#include "weft/packing/search.h"

/* The first five are as for weft_packing_subgraph_create. In one cache, only `epoch` may vary. */
typedef struct weft_schedule_args {
    const weft_fabric_t *fabric;
    const int *hosts;
    int host_count;
    const weft_epoch_t *epoch;
    bool source_routed;
    weft_demand_t demand;
    uint64_t bytes;     /* of the vector. A schedule serves a fourfold range of sizes */
    size_t trees;       /* for each commodity, or 0 to search for the best number */
    int ranks_per_host; /* on the fullest */
    bool crowded;       /* they take turns on the cores */
    uint32_t calls;     /* like this one, that came before it */
} weft_schedule_args_t;

typedef struct weft_schedule {
    weft_node_t node; /* in the cache */
    uint64_t key;
    weft_subgraph_t *subgraph;
    weft_demand_t demand;
    uint64_t bound_ns; /* a quick one, for a vector of WEFT_NOMINAL_BYTES bytes */
    weft_search_t search;

    /* These are for the `calls` of the latest request for a packing. */
    const weft_packing_t *packing; /* NULL if it would take too long to find */
    weft_profile_t profile;
    uint32_t first_call; /* it is the same for `calls` in [first_call, end_call) */
    uint32_t end_call;

    uint64_t weights[]; /* the demand's */
} weft_schedule_t;

/* The power of four that stands for sizes from half of it to twice it. */
uint64_t weft_packing_size_class(uint64_t bytes);

/* Finds or makes a schedule, and if `packed` its packing too. The cache owns it, and may free it in
 * the next call. Gives WEFT_UNREACHABLE if the fabric does not connect the hosts. */
weft_status_t weft_packing_schedule_get(weft_lru_t *cache, const weft_schedule_args_t *args,
                                        bool packed, const weft_schedule_t **schedule);

/* Frees all but the `keep` most recently used. */
void weft_packing_schedules_trim(weft_lru_t *cache, int keep);

#endif
