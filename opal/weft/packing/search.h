/* The search for the packing with the least predicted time. It tries one packing after another, and
 * each try falls due when the calls so far have lost several times what it costs. So a call that
 * never recurs pays little, and one that does gets better trees as it goes on.
 * Effort is counted, never timed, so every rank has the same packing at the same call. */
#ifndef WEFT_PACKING_SEARCH_H
#define WEFT_PACKING_SEARCH_H

#include "weft/packing/cost.h"

#define WEFT_NEVER_DUE UINT32_MAX

/* A packing that beat all before it. */
typedef struct weft_search_result {
    uint32_t due; /* the number of earlier calls at which it was found */
    weft_packing_t *packing;
    weft_profile_t profile;
} weft_search_result_t;

typedef struct weft_search {
    /* The caller sets these, and leaves the rest as zeros. */
    const weft_subgraph_t *subgraph;
    const weft_demand_t *demand;
    uint64_t bound_ns;
    uint64_t bytes;
    size_t parts; /* trees for each commodity, or 0 to try several numbers */
    int sharers;  /* ranks that search on one core */

    uint32_t first_due; /* WEFT_NEVER_DUE if even the least packing would take too long */
    uint32_t next_due;  /* likewise, once there is nothing left to try */
    weft_packing_goal_t next;
    int round;      /* of tries, each with more effort than the last */
    int variant;    /* of the price of depth */
    int misses;     /* numbers of trees in a row that have brought nothing */
    uint64_t debt;  /* the calls that pay for the tries so far and the next, in fixed point */
    uint64_t spent; /* nanoseconds, by count */
    uint64_t textbook_ns;
    uint64_t best_ns;
    int result_count;
    weft_search_result_t *results;
} weft_search_t;

/* After how many calls of `bytes` it repays even to find their subgraph and bound. */
uint32_t weft_packing_first_look(const weft_fabric_t *fabric, uint64_t bytes);

/* Works out the first try, and when it is due. */
void weft_packing_search_begin(weft_search_t *search);

/* Sets *result to the best after `calls` earlier calls, and *end to the least number of calls that
 * might give another. It makes the first try even if that is not due, but there must be one.
 * The result is valid until the next call. */
weft_status_t weft_packing_search_result(weft_search_t *search, uint32_t calls,
                                         const weft_search_result_t **result, uint32_t *end);

void weft_packing_search_clear(weft_search_t *search);

#endif
