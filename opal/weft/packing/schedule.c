#include "weft/packing/schedule.h"

#include <inttypes.h>
#include <string.h>

#include "weft/base/debug.h"
#include "weft/base/hash.h"
#include "weft/packing/bound.h"

#include "weft/base/minmax.h"

/* A small fabric's cache has room for every root, at several sizes. */
enum { MIN_CACHED = 16, MAX_CACHED = 256, CACHED_LINKS = 16384 };

uint64_t weft_packing_size_class(uint64_t bytes)
{
    uint64_t size = 1;
    while (size <= bytes / 2) {
        size *= 4;
    }
    return size;
}

static uint64_t key_of(const weft_schedule_args_t *args)
{
    uint64_t key = weft_hash(args->demand.pattern, args->demand.root);
    key = weft_hash(weft_hash(key, weft_packing_size_class(args->bytes)), args->trees);
    for (int host = 0; host < args->host_count; host++) {
        key = weft_hash(key, args->demand.weights[host]);
    }
    return weft_hash(key, weft_fabric_epoch_id(args->epoch));
}

static void destroy_schedule(weft_schedule_t *schedule)
{
    weft_packing_search_clear(&schedule->search);
    weft_packing_subgraph_destroy(schedule->subgraph);
    free(schedule);
}

void weft_packing_schedules_trim(weft_lru_t *cache, int keep)
{
    while (cache->count > keep) {
        destroy_schedule(WEFT_OWNER(weft_lru_evict(cache), weft_schedule_t, node));
    }
}

static weft_status_t find_or_create(weft_lru_t *cache, const weft_schedule_args_t *args,
                                    weft_schedule_t **schedule)
{
    const uint64_t key = key_of(args);
    for (weft_node_t *node = cache->items.next; node != &cache->items; node = node->next) {
        *schedule = WEFT_OWNER(node, weft_schedule_t, node);
        if ((*schedule)->key == key) {
            weft_lru_touch(cache, node);
            return WEFT_OK;
        }
    }
    const size_t weight_bytes = args->host_count * sizeof *args->demand.weights;
    weft_schedule_t *made = malloc(sizeof *made + weight_bytes);
    if (made == NULL) {
        return WEFT_NO_MEMORY;
    }
    *made = (weft_schedule_t){.key = key, .demand = args->demand};
    made->demand.weights = memcpy(made->weights, args->demand.weights, weight_bytes);
    weft_status_t status =
        weft_packing_subgraph_create(args->fabric, args->hosts, args->host_count, args->epoch,
                                     args->source_routed, &made->subgraph);
    if (status == WEFT_OK) {
        status = weft_packing_bound(made->subgraph, &made->demand, false, &made->bound_ns);
    }
    if (status != WEFT_OK) {
        destroy_schedule(made);
        return status;
    }
    made->search = (weft_search_t){.subgraph = made->subgraph,
                                   .demand = &made->demand,
                                   .bound_ns = made->bound_ns,
                                   .bytes = weft_packing_size_class(args->bytes),
                                   .parts = args->trees,
                                   .sharers = args->crowded ? args->ranks_per_host : 1};
    weft_packing_search_begin(&made->search);
    const size_t room = CACHED_LINKS / (size_t) args->fabric->link_count;
    weft_packing_schedules_trim(cache, (int) weft_min(weft_max(room, MIN_CACHED), MAX_CACHED) - 1);
    weft_lru_add(cache, &made->node);
    *schedule = made;
    return WEFT_OK;
}

static weft_status_t pack_trees(const weft_schedule_args_t *args, weft_schedule_t *schedule)
{
    const weft_search_result_t *result = NULL;
    const weft_status_t status =
        weft_packing_search_result(&schedule->search, args->calls, &result, &schedule->end_call);
    if (status != WEFT_OK || result->packing == schedule->packing) {
        return status;
    }
    schedule->packing = result->packing;
    schedule->profile = result->profile;
    schedule->first_call = result->due;
    /* Where the vector is made of the ranks' blocks, each block is a flow of its own. */
    const weft_pattern_t pattern = schedule->demand.pattern;
    if (pattern != WEFT_PATTERN_BCAST && pattern != WEFT_PATTERN_ALLREDUCE) {
        schedule->profile.host_flows *= args->ranks_per_host;
    }
    weft_debug(WEFT_LAYER_BCOL,
               "packed %d trees of depth %d on %d hosts, after %" PRIu32 " calls: %" PRIu64
               "%% of the bound",
               schedule->packing->tree_count, schedule->packing->depth, args->host_count,
               args->calls, weft_scale(schedule->bound_ns, 100, schedule->packing->peak_ns + 1));
    return WEFT_OK;
}

weft_status_t weft_packing_schedule_get(weft_lru_t *cache, const weft_schedule_args_t *args,
                                        bool packed, const weft_schedule_t **schedule)
{
    weft_schedule_t *found = NULL;
    weft_status_t status = find_or_create(cache, args, &found);
    if (status == WEFT_OK && packed && found->search.first_due != WEFT_NEVER_DUE) {
        status = pack_trees(args, found);
    }
    *schedule = status == WEFT_OK ? found : NULL;
    return status;
}
