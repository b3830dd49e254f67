#include "plan/bounds.h"

#include <math.h>

#include "cli/memory.h"

void weft_tool_bounds_open(weft_tool_bounds_t *bounds, const weft_fabric_t *fabric,
                           const int *hosts, int ranks)
{
    weft_place_t *places = weft_tool_alloc(ranks, sizeof *places);
    for (int rank = 0; rank < ranks; rank++) {
        places[rank] = (weft_place_t){
            {WEFT_ANYWHERE, WEFT_ANYWHERE, WEFT_ANYWHERE, hosts[rank], WEFT_ANYWHERE}};
    }
    *bounds = (weft_tool_bounds_t){
        .setting = {.fabric = fabric, .levels = WEFT_BIT(WEFT_LEVEL_HOST), .source_routed = true}};
    weft_tool_need_ok(
        weft_bcol_planner_create(&bounds->setting, places, ranks, 0, &bounds->planner) == WEFT_OK);
}

static weft_collective_t plain_form(weft_collective_t collective)
{
    switch (collective) {
    case WEFT_GATHERV:
        return WEFT_GATHER;
    case WEFT_SCATTERV:
        return WEFT_SCATTER;
    case WEFT_ALLGATHERV:
        return WEFT_ALLGATHER;
    case WEFT_ALLTOALLV:
    case WEFT_ALLTOALLW:
        return WEFT_ALLTOALL;
    case WEFT_REDUCE_SCATTER:
        return WEFT_REDUCE_SCATTER_BLOCK;
    default:
        return collective;
    }
}

double weft_tool_bounds_seconds(weft_tool_bounds_t *bounds, weft_collective_t collective,
                                uint64_t block_bytes)
{
    const weft_shape_t shape = {.collective = plain_form(collective), .bytes = 1 << 20, .unit = 1};
    double *per_byte = &bounds->seconds_per_byte[shape.collective];
    if (*per_byte == 0) {
        uint64_t ns = 0;
        if (!weft_plan_collective_in(shape.collective, WEFT_SIZELESS)) {
            weft_tool_need_ok(weft_analysis_forecast_bound(bounds->planner, &shape, &ns) !=
                              WEFT_NO_MEMORY);
        }
        *per_byte = ns > 0 ? 1e-9 * (double) ns / (double) shape.bytes : NAN;
    }
    return *per_byte * (double) block_bytes;
}

void weft_tool_bounds_close(weft_tool_bounds_t *bounds)
{
    weft_bcol_planner_destroy(bounds->planner);
}
