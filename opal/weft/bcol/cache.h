/* The plans used most recently, by shape. Start from all zero, and weft_lru_init.
 * Threading: one thread at a time for each cache. */
#ifndef WEFT_BCOL_CACHE_H
#define WEFT_BCOL_CACHE_H

#include "weft/base/lru.h"
#include "weft/plan/plan.h"

/* A cache holds no more than this, except that it keeps the latest plan whatever its size. */
enum { WEFT_CACHE_PLANS = 128, WEFT_CACHE_BYTES = 4 * 1024 * 1024 };

typedef struct weft_cache {
    weft_lru_t plans;
    size_t bytes;
} weft_cache_t;

/* The cache's own reference, or NULL. */
weft_plan_t *weft_bcol_cache_find(weft_cache_t *cache, const weft_shape_t *shape);

/* The latest plan of a collective and its shape, both the cache's own; or NULL. */
weft_plan_t *weft_bcol_cache_latest(const weft_cache_t *cache, weft_collective_t collective,
                                    const weft_shape_t **shape);

/* Copies `shape` and retains `plan`; or, with no memory, does nothing. */
void weft_bcol_cache_add(weft_cache_t *cache, const weft_shape_t *shape, weft_plan_t *plan);

void weft_bcol_cache_clear(weft_cache_t *cache);

#endif
