#include "weft/analysis/forecast.h"

#include <stdlib.h>

#include "weft/analysis/loads.h"
#include "weft/bcol/schedule.h"
#include "weft/packing/bound.h"

enum { MAX_RANKS_ALL_PLANNED = 100 };

/* Rank 0's view of a call, and every link that could serve it. */
typedef struct view {
    weft_call_t call;
    weft_subgraph_t *subgraph;
} view_t;

static weft_status_t open_view(weft_planner_t *planner, const weft_shape_t *shape, view_t *view)
{
    weft_group_t *group = weft_bcol_planner_group(planner);
    *view = (view_t){.call = {.shape = shape,
                              .group = group,
                              .hierarchy = weft_bcol_group_hierarchy(group, WEFT_BY_PLACE),
                              .size = group->size}};
    if (view->call.hierarchy == NULL) {
        return WEFT_NO_MEMORY;
    }
    const weft_hierarchy_t *hierarchy = view->call.hierarchy;
    return weft_packing_subgraph_create(group->setting->fabric, hierarchy->host_vertex,
                                        hierarchy->host_count, shape->epoch, true, &view->subgraph);
}

static weft_status_t find_bound(const view_t *view, uint64_t *ns)
{
    const weft_schedule_t *schedule = NULL;
    uint64_t whole_ns = 0;
    weft_status_t status = weft_bcol_schedule_get(&view->call, false, &schedule);
    if (status == WEFT_OK) {
        status = weft_packing_bound(view->subgraph, &schedule->demand, true, &whole_ns);
    }
    *ns = weft_scale(whole_ns, weft_bcol_vector_bytes(&view->call), WEFT_NOMINAL_BYTES);
    return status == WEFT_UNAVAILABLE ? WEFT_OK : status;
}

weft_status_t weft_analysis_forecast_bound(weft_planner_t *planner, const weft_shape_t *shape,
                                           uint64_t *ns)
{
    view_t view;
    *ns = 0;
    weft_status_t status = open_view(planner, shape, &view);
    if (view.subgraph != NULL && view.subgraph->rated) {
        status = find_bound(&view, ns);
    }
    weft_packing_subgraph_destroy(view.subgraph);
    return status;
}

static weft_status_t read_packing(const view_t *view, weft_forecast_t *forecast)
{
    const weft_schedule_t *schedule = NULL;
    const weft_status_t status = weft_bcol_schedule_get(&view->call, true, &schedule);
    if (status != WEFT_OK) {
        return status;
    }
    const uint64_t bytes = weft_bcol_vector_bytes(&view->call);
    for (weft_arc_t arc = 0; arc < 2 * view->subgraph->fabric->link_count; arc++) {
        forecast->loads[arc] = weft_scale(schedule->packing->loads[arc], bytes, WEFT_NOMINAL_BYTES);
    }
    const weft_cost_t cost =
        weft_packing_cost(&schedule->profile, bytes, view->call.knobs.fragment);
    forecast->predicted_ns = cost.ns;
    forecast->fragment = schedule->subgraph->rated ? cost.fragment : view->call.knobs.fragment;
    forecast->trees = schedule->packing->tree_count;
    forecast->depth = schedule->packing->depth;
    return WEFT_OK;
}

/* Builds every rank's plan in turn. */
static int host_at(const weft_call_t *call, int position)
{
    return call->group->places[call->hierarchy->ranks[position]].at[WEFT_LEVEL_HOST];
}

static int ranks_from(const weft_call_t *call, int position)
{
    int end = position;
    while (end < call->size && host_at(call, end) == host_at(call, position)) {
        end++;
    }
    return end - position;
}

/* Whether two hosts have like links to the same switches. */
static bool are_twins(const weft_fabric_t *fabric, int a, int b)
{
    bool alike = fabric->vertices[a].degree == fabric->vertices[b].degree;
    for (int i = 0; alike && i < fabric->vertices[a].degree; i++) {
        const weft_arc_t x = fabric->vertices[a].arcs[i];
        const weft_arc_t y = fabric->vertices[b].arcs[i];
        alike = weft_fabric_arc_head(fabric, x) == weft_fabric_arc_head(fabric, y) &&
                !weft_fabric_is_host(fabric, weft_fabric_arc_head(fabric, x)) &&
                fabric->links[x / 2].bits_per_second == fabric->links[y / 2].bits_per_second;
    }
    return alike;
}

/* How many hosts in a row, from that of `position` on, send just what it does. */
static int count_twins(const view_t *view, const weft_choice_t *choice, int position)
{
    const weft_call_t *call = &view->call;
    const int ranks = ranks_from(call, position);
    const bool is_symmetric = call->size > MAX_RANKS_ALL_PLANNED &&
                              weft_plan_collective_in(call->shape->collective, WEFT_ALLTOALLS) &&
                              (choice->entry->traits & WEFT_SWAPS_BLOCKS) != 0;
    int count = 1;
    for (int next = position + ranks;
         is_symmetric && next < call->size && ranks_from(call, next) == ranks &&
         are_twins(view->subgraph->fabric, host_at(call, position), host_at(call, next));
         next += ranks) {
        count++;
    }
    return count;
}

/* Adds the loads of `count` twins, given those of the `first`, and clears those. */
static void add_twins(const view_t *view, int position, int count, uint64_t *first, uint64_t *loads)
{
    const weft_fabric_t *fabric = view->subgraph->fabric;
    const int ranks = ranks_from(&view->call, position);
    const weft_vertex_t *host = &fabric->vertices[host_at(&view->call, position)];
    for (int i = 0; i < host->degree; i++) {
        const uint64_t out = first[host->arcs[i]];
        const uint64_t in = first[weft_fabric_arc_reverse(
            fabric->vertices[host_at(&view->call, position + ranks)].arcs[i])];
        for (int twin = 0; twin < count; twin++) {
            const weft_arc_t arc =
                fabric->vertices[host_at(&view->call, position + twin * ranks)].arcs[i];
            loads[arc] += out;
            loads[weft_fabric_arc_reverse(arc)] += in * (count - 1);
            first[arc] = first[weft_fabric_arc_reverse(arc)] = 0;
        }
    }
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count; arc++) {
        loads[arc] += count * first[arc];
        first[arc] = 0;
    }
}

static weft_status_t read_host(const view_t *view, const weft_choice_t *choice, int first,
                               weft_loads_t *totals, size_t *fragment)
{
    weft_call_t call = view->call;
    const int end = first + ranks_from(&call, first);
    weft_status_t status = WEFT_OK;
    for (int position = first; position < end && status == WEFT_OK; position++) {
        weft_plan_t *plan = NULL;
        const char *declined = NULL;
        call.rank = call.hierarchy->ranks[position];
        status = weft_bcol_choice_build(choice, &call, &plan, &declined);
        if (status == WEFT_OK) {
            *fragment = plan->fragment;
            status = weft_analysis_loads_add(totals, call.rank, plan);
        }
        weft_plan_release(plan);
    }
    return status;
}

/* Builds every rank's plan in turn. In a large alltoall, one host stands for its twins. */
static weft_status_t read_plans(const view_t *view, const weft_choice_t *choice,
                                weft_forecast_t *forecast)
{
    const weft_call_t *call = &view->call;
    uint64_t *first = forecast->busy_ns; /* zeros, until the loads are known */
    weft_loads_t totals;
    weft_status_t status =
        weft_analysis_loads_open(&totals, view->subgraph, call->group->places, forecast->loads);
    for (int position = 0, twins = 0; position < call->size && status == WEFT_OK;
         position += twins * ranks_from(call, position)) {
        twins = count_twins(view, choice, position);
        totals.loads = twins > 1 ? first : forecast->loads;
        status = read_host(view, choice, position, &totals, &forecast->fragment);
        if (twins > 1) {
            add_twins(view, position, twins, first, forecast->loads);
        }
    }
    totals.loads = forecast->loads;
    if (status == WEFT_OK) {
        forecast->predicted_ns = weft_analysis_loads_ns(&totals, forecast->fragment);
    }
    weft_analysis_loads_close(&totals);
    return status;
}

static weft_status_t predict(view_t *view, weft_forecast_t *forecast)
{
    const int arc_count = 2 * view->subgraph->fabric->link_count;
    forecast->rated = view->subgraph->rated;
    forecast->loads = calloc(arc_count, sizeof *forecast->loads);
    forecast->busy_ns = calloc(arc_count, sizeof *forecast->busy_ns);
    if (forecast->loads == NULL || forecast->busy_ns == NULL) {
        return WEFT_NO_MEMORY;
    }
    const weft_explanation_t *explanation = &forecast->explanation;
    const weft_choice_t *choice = &explanation->verdicts[explanation->chosen].choice;
    view->call.knobs = choice->knobs;
    const weft_status_t status = (choice->entry->traits & WEFT_FOLLOWS_PACKING) != 0
                                     ? read_packing(view, forecast)
                                     : read_plans(view, choice, forecast);
    for (weft_arc_t arc = 0; arc < arc_count; arc++) {
        forecast->busy_ns[arc] =
            weft_packing_subgraph_ns(view->subgraph, arc, forecast->loads[arc]);
    }
    return status == WEFT_OK ? find_bound(view, &forecast->bound_ns) : status;
}

weft_status_t weft_analysis_forecast(weft_planner_t *planner, const weft_shape_t *shape,
                                     weft_forecast_t *forecast)
{
    view_t view;
    *forecast = (weft_forecast_t){0};
    weft_status_t status = open_view(planner, shape, &view);
    if (view.subgraph == NULL) {
        return status;
    }
    weft_plan_t *plan = NULL;
    status = weft_bcol_planner_build(planner, 0, shape, &forecast->explanation, &plan);
    weft_plan_release(plan);
    if (status == WEFT_OK) {
        status = predict(&view, forecast);
    }
    weft_packing_subgraph_destroy(view.subgraph);
    return status;
}

void weft_analysis_forecast_clear(weft_forecast_t *forecast)
{
    free(forecast->loads);
    free(forecast->busy_ns);
}
