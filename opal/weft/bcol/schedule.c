#include "weft/bcol/schedule.h"

#include <stdlib.h>

#include "weft/base/hash.h"
#include "weft/base/minmax.h"
#include "weft/fabric/route.h"

enum {
    GUESSED_BLOCK = 256 * 1024,
    /* Weights keep this many leading bits, so that calls with like counts share a schedule. */
    WEIGHT_BITS = 4,
    FULL_WEIGHT = 1 << 20,
};

/* Sets *pattern to a collective's, if it has one. */
static bool pattern_of(weft_collective_t collective, weft_pattern_t *pattern)
{
    static const uint32_t collectives[] = {
        [WEFT_PATTERN_BCAST] = WEFT_BIT(WEFT_BCAST) | WEFT_BIT(WEFT_REDUCE),
        [WEFT_PATTERN_ALLGATHER] = WEFT_ALLGATHERS | WEFT_REDUCE_SCATTERS,
        [WEFT_PATTERN_ALLREDUCE] = WEFT_BIT(WEFT_ALLREDUCE),
        [WEFT_PATTERN_SCATTER] = WEFT_GATHERS | WEFT_SCATTERS,
        [WEFT_PATTERN_ALLTOALL] = WEFT_ALLTOALLS,
    };
    for (*pattern = 0; *pattern < sizeof collectives / sizeof *collectives; ++*pattern) {
        if (weft_plan_collective_in(collective, collectives[*pattern])) {
            return true;
        }
    }
    return false;
}

static uint64_t vector_bytes(const weft_shape_t *shape, uint64_t ranks)
{
    switch (shape->collective) {
    case WEFT_ALLGATHER:
    case WEFT_REDUCE_SCATTER_BLOCK:
    case WEFT_GATHER:
    case WEFT_SCATTER:
        return weft_scale(shape->bytes, ranks, 1);
    case WEFT_ALLTOALL:
        return weft_scale(shape->bytes, ranks * ranks, 1);
    case WEFT_GATHERV:
    case WEFT_SCATTERV:
        return GUESSED_BLOCK * ranks;
    case WEFT_ALLTOALLV:
    case WEFT_ALLTOALLW:
        return GUESSED_BLOCK * ranks * ranks;
    default:
        return shape->bytes;
    }
}

uint64_t weft_bcol_vector_bytes(const weft_call_t *call)
{
    return vector_bytes(call->shape, call->size);
}

static bool has_uneven_blocks(const weft_shape_t *shape)
{
    return shape->collective == WEFT_ALLGATHERV || shape->collective == WEFT_REDUCE_SCATTER;
}

uint32_t weft_bcol_call_kind(const weft_shape_t *shape, int size)
{
    uint64_t kind = weft_hash(weft_hash(shape->collective, shape->root),
                              weft_packing_size_class(vector_bytes(shape, size)));
    for (int rank = 0; has_uneven_blocks(shape) && rank < size; rank++) {
        kind = weft_hash(kind, weft_plan_shape_block_bytes(shape, rank));
    }
    return (uint32_t) kind;
}

void weft_bcol_limit_tenure(const weft_call_t *call, uint32_t first, uint32_t end)
{
    weft_tenure_t *tenure = call->tenure;
    if (tenure != NULL) {
        *tenure = (weft_tenure_t){
            true, (uint32_t) weft_max(tenure->first, weft_min(first, call->shape->calls)),
            (uint32_t) weft_min(tenure->last, end == WEFT_NEVER_DUE ? end : end - 1)};
    }
}

size_t weft_bcol_host_bytes(const weft_call_t *call, int host)
{
    size_t bytes = 0;
    for (int i = 0; i < weft_bcol_ranks_on(call->hierarchy, host); i++) {
        bytes +=
            weft_plan_shape_block_bytes(call->shape, weft_bcol_rank_on(call->hierarchy, host, i));
    }
    return bytes;
}

/* A host's part of the vector. */
static uint64_t host_weight(const weft_call_t *call, int host)
{
    const weft_shape_t *shape = call->shape;
    if (!has_uneven_blocks(shape)) {
        return weft_bcol_ranks_on(call->hierarchy, host);
    }
    const uint64_t bytes = weft_bcol_host_bytes(call, host);
    if (bytes == 0) {
        return shape->bytes == 0;
    }
    uint64_t weight = weft_scale(bytes, FULL_WEIGHT, shape->bytes) + 1;
    int dropped = 0;
    for (; weight >= 1U << WEIGHT_BITS; dropped++) {
        weight /= 2;
    }
    return weight << dropped;
}

weft_status_t weft_bcol_schedule_get(const weft_call_t *call, bool packed,
                                     const weft_schedule_t **schedule)
{
    const weft_hierarchy_t *hierarchy = call->hierarchy;
    weft_schedule_args_t args = {
        .fabric = call->group->setting->fabric,
        .hosts = hierarchy->host_vertex,
        .host_count = hierarchy->host_count,
        .epoch = call->shape->epoch,
        .source_routed = call->group->setting->source_routed,
        .demand.root = hierarchy->host_of[call->shape->root],
        .bytes = weft_bcol_vector_bytes(call),
        .trees = call->knobs.trees,
        .ranks_per_host = call->group->ranks_per_host,
        .crowded = call->group->setting->crowded,
        .calls = call->shape->calls,
    };
    if (!pattern_of(call->shape->collective, &args.demand.pattern)) {
        return WEFT_UNAVAILABLE;
    }
    uint64_t *weights = calloc(args.host_count, sizeof *weights);
    if (weights == NULL) {
        return WEFT_NO_MEMORY;
    }
    for (int host = 0; host < args.host_count; host++) {
        weights[host] = host_weight(call, host);
        args.demand.total_weight += weights[host];
    }
    args.demand.weights = weights;
    const weft_status_t status =
        weft_packing_schedule_get(&call->group->schedules, &args, packed, schedule);
    free(weights);
    if (status == WEFT_OK && packed && (*schedule)->packing != NULL) {
        weft_bcol_limit_tenure(call, (*schedule)->first_call, (*schedule)->end_call);
    }
    return status;
}

const weft_schedule_t *weft_bcol_schedule_begin(const weft_call_t *call, weft_builder_t *builder,
                                                const char **declined)
{
    const weft_schedule_t *schedule = NULL;
    const weft_status_t status = weft_bcol_schedule_get(call, true, &schedule);
    if (status == WEFT_UNREACHABLE) {
        *declined = "the fabric does not connect these hosts";
        return NULL;
    }
    if (status != WEFT_OK) {
        weft_plan_builder_fail(builder, status);
        return NULL;
    }
    if (schedule->packing == NULL) {
        *declined = "packing paths for this many hosts would take too long";
        return NULL;
    }
    /* On links of unknown rate, only the net can tell how long a fragment takes. */
    if (call->knobs.fragment == 0 && schedule->subgraph->rated) {
        const weft_cost_t cost =
            weft_packing_cost(&schedule->profile, weft_bcol_vector_bytes(call), 0);
        weft_plan_builder_set_fragment(builder, cost.fragment);
    }
    /* Where rates differ, fast flows would crowd slow ones off a shared link, so they run in
     * lockstep. The lead allows a fragment for each hop. Elsewhere it would only spread delays. */
    if (schedule->subgraph->uneven &&
        (!schedule->packing->is_rings || schedule->packing->both_ways)) {
        weft_plan_builder_set_lead(builder,
                                   (int32_t) weft_max((size_t) schedule->profile.depth, 2));
    }
    weft_plan_builder_set_follows_faults(builder);
    return schedule;
}

int32_t weft_bcol_add_route(weft_builder_t *builder, weft_route_t route, bool backwards)
{
    if (!backwards) {
        return weft_plan_builder_route(builder, &route);
    }
    weft_arc_t *arcs = weft_plan_builder_alloc(builder, route.length, sizeof *arcs);
    if (arcs == NULL) {
        return WEFT_SHORTEST_ROUTE;
    }
    const weft_route_t reversed = weft_fabric_route_reversed(&route, arcs);
    return weft_plan_builder_route(builder, &reversed);
}
