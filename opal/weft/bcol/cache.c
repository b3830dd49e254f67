#include "weft/bcol/cache.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef struct cached {
    weft_node_t node;
    weft_shape_t shape;
    weft_plan_t *plan;
    size_t bytes;
    uint64_t epoch_id;
    weft_block_t blocks[];
} cached_t;

static bool is_in_tenure(const weft_tenure_t *tenure, uint32_t calls)
{
    return !tenure->is_limited || (tenure->first <= calls && calls <= tenure->last);
}

static bool matches(const cached_t *cached, const weft_shape_t *shape)
{
    return weft_plan_shapes_match(&cached->shape, shape) &&
           cached->epoch_id == weft_fabric_epoch_id(shape->epoch) &&
           is_in_tenure(&cached->plan->tenure, shape->calls);
}

weft_plan_t *weft_bcol_cache_find(weft_cache_t *cache, const weft_shape_t *shape)
{
    const weft_node_t *end = &cache->plans.items;
    for (weft_node_t *node = end->next; node != end; node = node->next) {
        const cached_t *cached = WEFT_OWNER(node, cached_t, node);
        if (matches(cached, shape)) {
            weft_lru_touch(&cache->plans, node);
            return cached->plan;
        }
    }
    return NULL;
}

weft_plan_t *weft_bcol_cache_latest(const weft_cache_t *cache, weft_collective_t collective,
                                    const weft_shape_t **shape)
{
    const weft_node_t *end = &cache->plans.items;
    for (weft_node_t *node = end->next; node != end; node = node->next) {
        const cached_t *cached = WEFT_OWNER(node, cached_t, node);
        if (cached->shape.collective == collective) {
            *shape = &cached->shape;
            return cached->plan;
        }
    }
    return NULL;
}

static void evict_plan(weft_cache_t *cache)
{
    cached_t *cached = WEFT_OWNER(weft_lru_evict(&cache->plans), cached_t, node);
    assert(cache->bytes >= cached->bytes);
    cache->bytes -= cached->bytes;
    weft_plan_release(cached->plan);
    free(cached);
}

static void copy_blocks(weft_blocks_t *list, weft_block_t *room)
{
    for (int i = 0; i < list->count; i++) {
        room[i] = list->at[i];
    }
    list->at = room;
}

void weft_bcol_cache_add(weft_cache_t *cache, const weft_shape_t *shape, weft_plan_t *plan)
{
    const size_t blocks = (size_t) shape->sends.count + (size_t) shape->receives.count;
    const size_t bytes = sizeof(cached_t) + blocks * sizeof(weft_block_t);
    cached_t *cached = malloc(bytes);
    if (cached == NULL) {
        return;
    }

    *cached = (cached_t){.shape = *shape,
                         .plan = weft_plan_retain(plan),
                         .bytes = bytes + plan->footprint,
                         .epoch_id = weft_fabric_epoch_id(shape->epoch)};
    copy_blocks(&cached->shape.sends, cached->blocks);
    copy_blocks(&cached->shape.receives, cached->blocks + shape->sends.count);
    weft_lru_add(&cache->plans, &cached->node);
    cache->bytes += cached->bytes;
    while (cache->plans.count > WEFT_CACHE_PLANS ||
           (cache->plans.count > 1 && cache->bytes > WEFT_CACHE_BYTES)) {
        evict_plan(cache);
    }
}

void weft_bcol_cache_clear(weft_cache_t *cache)
{
    while (cache->plans.count > 0) {
        evict_plan(cache);
    }
}
