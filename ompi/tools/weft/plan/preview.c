#include "plan/preview.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "plan/bounds.h"
#include "weft/base/size.h"
#include "weft/fabric/select.h"

enum { MAX_RANKS = 1 << 20 };

#define MAX_BYTES ((size_t) 1 << 40)

static const struct {
    const char *name;
    weft_collective_t collective;
} KINDS[] = {{"barrier", WEFT_BARRIER},
             {"bcast", WEFT_BCAST},
             {"reduce", WEFT_REDUCE},
             {"allreduce", WEFT_ALLREDUCE},
             {"iallreduce", WEFT_ALLREDUCE},
             {"allgather", WEFT_ALLGATHER},
             {"reduce_scatter", WEFT_REDUCE_SCATTER_BLOCK},
             {"reduce_scatter_block", WEFT_REDUCE_SCATTER_BLOCK},
             {"alltoall", WEFT_ALLTOALL},
             {"gather", WEFT_GATHER},
             {"scatter", WEFT_SCATTER},
             {"scan", WEFT_SCAN},
             {"exscan", WEFT_EXSCAN},
             {"allgatherv", WEFT_ALLGATHERV},
             {"alltoallv", WEFT_ALLTOALLV},
             {"alltoallw", WEFT_ALLTOALLW},
             {"gatherv", WEFT_GATHERV},
             {"scatterv", WEFT_SCATTERV},
             {0}};

/* The collectives whose vector has a block for each rank, and those that have a root. */
static const uint32_t IN_BLOCKS =
    WEFT_ALLGATHERS | WEFT_REDUCE_SCATTERS | WEFT_ALLTOALLS | WEFT_GATHERS | WEFT_SCATTERS;
static const uint32_t ROOTED =
    WEFT_BIT(WEFT_BCAST) | WEFT_BIT(WEFT_REDUCE) | WEFT_GATHERS | WEFT_SCATTERS;

const char *weft_tool_preview_collective(int index)
{
    return KINDS[index].name;
}

/* Reductions are sums of floats. */
static weft_shape_t make_shape(const weft_preview_request_t *request, int ranks)
{
    const weft_collective_t collective = KINDS[request->collective].collective;
    const bool reduces = weft_plan_collective_in(collective, WEFT_REDUCTIONS);
    const size_t unit = reduces ? sizeof(float) : 1;
    const size_t least = unit * (weft_plan_collective_in(collective, IN_BLOCKS) ? ranks : 1);
    if (request->root >= ranks) {
        exit(weft_tool_fail_usage("--root must be below the number of ranks, %d", ranks));
    }
    if (collective != WEFT_BARRIER && (request->bytes < least || request->bytes > MAX_BYTES)) {
        exit(weft_tool_fail_usage("%s on %d ranks needs --bytes from %zu to %s",
                                  KINDS[request->collective].name, ranks, least,
                                  weft_size_text(MAX_BYTES, " ").text));
    }
    return (weft_shape_t){.collective = collective,
                          .calls = UINT32_MAX, /* the plan that it settles on */

                          .bytes = collective != WEFT_BARRIER ? request->bytes / least * unit : 0,
                          .root = weft_plan_collective_in(collective, ROOTED) ? request->root : 0,
                          .unit = unit,
                          .inexact = reduces};
}

bool weft_tool_preview_takes_ucx(const weft_fabric_t *fabric)
{
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count; arc++) {
        const char *port = weft_fabric_arc_port(fabric, arc);
        if (port != NULL && (fabric->vertices[weft_fabric_arc_tail(fabric, arc)].degree > 1 ||
                             strchr(port, ':') != NULL)) {
            return true;
        }
    }
    return false;
}

/* Gives a v or w form equal blocks of the shape's bytes, in lists that serve every rank. */
static void list_blocks(weft_shape_t *shape, int ranks)
{
    weft_block_t *blocks = weft_tool_alloc(ranks + 1, sizeof *blocks);
    for (int rank = 0; rank < ranks; rank++) {
        blocks[rank] = (weft_block_t){rank, rank * shape->bytes, shape->bytes};
    }
    blocks[ranks] = (weft_block_t){shape->root, 0, shape->bytes};
    const weft_blocks_t all = {ranks, blocks};
    const weft_blocks_t own = {1, &blocks[ranks]};
    shape->sends =
        shape->collective == WEFT_GATHERV || shape->collective == WEFT_ALLGATHERV ? own : all;
    shape->receives = shape->collective == WEFT_SCATTERV ? own : all;
    shape->bytes *= shape->collective == WEFT_ALLGATHERV ? ranks : 0;
}

/* The planner only guesses the size of a call whose ranks share none. */
static uint64_t bound_ns(const weft_fabric_t *fabric, int ranks_per_host,
                         weft_collective_t collective, size_t block_bytes)
{
    const int ranks = fabric->host_count * ranks_per_host;
    int *hosts = weft_tool_alloc(ranks, sizeof *hosts);
    for (int rank = 0; rank < ranks; rank++) {
        hosts[rank] = rank / ranks_per_host;
    }
    weft_tool_bounds_t bounds;
    weft_tool_bounds_open(&bounds, fabric, hosts, ranks);
    const double seconds = weft_tool_bounds_seconds(&bounds, collective, block_bytes);
    weft_tool_bounds_close(&bounds);
    return (uint64_t) (1e9 * fmax(0, seconds));
}

void weft_tool_preview(const weft_fabric_t *fabric, const weft_preview_request_t *request,
                       weft_preview_t *preview)
{
    if (fabric->host_count < 2) {
        exit(weft_tool_fail("a collective uses the fabric only if there are two hosts or more"));
    }
    if (request->ranks_per_host > MAX_RANKS / fabric->host_count) {
        exit(weft_tool_fail_usage("%d hosts with %d ranks each are past the limit of %d ranks",
                                  fabric->host_count, request->ranks_per_host, MAX_RANKS));
    }
    const int ranks = fabric->host_count * request->ranks_per_host;
    weft_shape_t shape = make_shape(request, ranks);
    const size_t block_bytes = shape.bytes;
    const bool is_sizeless =
        block_bytes > 0 && weft_plan_collective_in(shape.collective, WEFT_SIZELESS);
    if (is_sizeless || shape.collective == WEFT_ALLGATHERV) {
        list_blocks(&shape, ranks);
    }
    *preview = (weft_preview_t){.ranks = ranks, .rule_bytes = shape.bytes};
    weft_error_t error;
    if (weft_bcol_table_create(&request->sources, &preview->table, &error) != WEFT_OK) {
        exit(weft_tool_fail("%s", error.text));
    }

    weft_place_t *places = weft_tool_alloc(ranks, sizeof *places);
    for (int rank = 0; rank < ranks; rank++) {
        places[rank] = weft_fabric_place_unbound(fabric, rank / request->ranks_per_host);
    }
    const weft_setting_t setting = {.table = preview->table,
                                    .fabric = fabric,
                                    .levels = WEFT_BIT(WEFT_LEVEL_COUNT) - 1,
                                    .source_routed = !request->pml};
    weft_planner_t *planner = NULL;
    weft_tool_need_ok(weft_bcol_planner_create(&setting, places, ranks, 0, &planner) == WEFT_OK);
    const weft_status_t status = weft_analysis_forecast(planner, &shape, &preview->forecast);
    weft_bcol_planner_destroy(planner);
    if (status == WEFT_UNREACHABLE) {
        exit(weft_tool_fail("the fabric does not connect all its hosts. `weft fabric check` shows "
                            "the islands, and --hosts chooses among the hosts"));
    }
    if (status != WEFT_OK) {
        exit(weft_tool_fail("%s", weft_status_text(status)));
    }
    if (is_sizeless) {
        preview->forecast.bound_ns =
            bound_ns(fabric, request->ranks_per_host, shape.collective, block_bytes);
    }
}

void weft_tool_preview_clear(weft_preview_t *preview)
{
    weft_analysis_forecast_clear(&preview->forecast);
    weft_bcol_table_destroy(preview->table);
}
