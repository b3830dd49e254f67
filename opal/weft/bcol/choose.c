/* The cost model's choice between the default rules' algorithm and one that knows the fabric. */
#include "weft/bcol/schedule.h"

/* A schedule divides each block among its routes, and parts of a smaller one would be mostly
 * headers. Such a call is not worth even a look at the fabric. */
enum { MIN_PRICED_BYTES = 4096 };

enum { MIN_PIPELINED_BYTES = 64 * 1024, NONE = -1 };

static int first_with(const weft_choice_t *choices, int count, unsigned traits)
{
    for (int i = 0; i < count; i++) {
        if ((choices[i].entry->traits & (WEFT_NEEDS_FABRIC | WEFT_FOLLOWS_PACKING)) == traits) {
            return i;
        }
    }
    return NONE;
}

/* Whether a step of planning, which is due after so many calls, must still wait. Only calls that
 * are packed already get an epoch, and they never wait. */
static bool must_wait(const weft_call_t *call, uint32_t due)
{
    const bool waits = call->shape->calls < due && call->shape->epoch == NULL;
    if (due != 0 && due != WEFT_NEVER_DUE) {
        weft_bcol_limit_tenure(call, waits ? 0 : due, waits ? due : WEFT_NEVER_DUE);
    }
    return waits;
}

/* Predicts both times, and moves *best to the packed choice if that is faster. */
static weft_status_t compare_costs(weft_call_t call, weft_choice_t *choices, int packed, int *best)
{
    call.knobs = choices[packed].knobs;
    const uint64_t bytes = weft_bcol_vector_bytes(&call);
    if (must_wait(&call, weft_packing_first_look(call.group->setting->fabric, bytes))) {
        return WEFT_OK;
    }
    const weft_schedule_t *schedule = NULL;
    weft_status_t status = weft_bcol_schedule_get(&call, false, &schedule);
    if (status != WEFT_OK) {
        return status;
    }
    const uint64_t textbook_ns = weft_packing_cost_of_textbook(
        schedule->subgraph, &schedule->demand, schedule->bound_ns, bytes);
    choices[*best].predicted_us = (double) textbook_ns / 1000;
    if (weft_packing_cost_is_latency_bound(schedule->subgraph, textbook_ns) ||
        must_wait(&call, schedule->search.first_due)) {
        return WEFT_OK;
    }
    status = weft_bcol_schedule_get(&call, true, &schedule);
    if (status != WEFT_OK || schedule->packing == NULL) {
        return status;
    }
    const uint64_t packed_ns = weft_packing_cost(&schedule->profile, bytes, call.knobs.fragment).ns;
    choices[packed].predicted_us = (double) packed_ns / 1000;
    *best = packed_ns < textbook_ns ? packed : *best;
    return WEFT_OK;
}

/* Only then can two hosts have several routes. A job's fabric is connected. */
static bool has_cycle(const weft_fabric_t *fabric)
{
    return fabric->link_count >= fabric->vertex_count;
}

/* The whole buffer, a host's share of it, or in an alltoall what one host has for another. */
static uint64_t host_block_bytes(const weft_call_t *call)
{
    const weft_collective_t collective = call->shape->collective;
    const uint64_t hosts = (uint64_t) call->group->host_count;
    const uint64_t bytes = weft_bcol_vector_bytes(call);
    if (weft_plan_collective_in(collective, WEFT_WHOLE_VECTOR)) {
        return bytes;
    }
    return bytes / (weft_plan_collective_in(collective, WEFT_ALLTOALLS) ? hosts * hosts : hosts);
}

/* With one route between hosts, two ranks have nothing to pack. Nor has a bcast or reduce under
 * switches, whose default tree enters each switch once, until it is long enough for a pipeline. */
static bool is_worth_pricing(const weft_call_t *call, const weft_choice_t *packed)
{
    if (call->shape->unit == weft_bcol_vector_bytes(call)) { /* it cannot be divided */
        return false;
    }
    const uint64_t bytes = host_block_bytes(call);
    if (has_cycle(call->group->setting->fabric)) {
        return bytes >= MIN_PRICED_BYTES;
    }
    const bool has_good_tree =
        packed->bcol == WEFT_BCOL_SWITCHED &&
        weft_plan_collective_in(call->shape->collective,
                                WEFT_BIT(WEFT_BCAST) | WEFT_BIT(WEFT_REDUCE));
    return call->group->size > 2 &&
           bytes >= (has_good_tree ? MIN_PIPELINED_BYTES : MIN_PRICED_BYTES);
}

/* Whether to give a pairwise exchange source routes: only if there are several, and the cost model
 * has not already judged a packed schedule. */
static bool needs_routes(const weft_call_t *call, const weft_choice_t *packed)
{
    const weft_setting_t *setting = call->group->setting;
    const bool unsized = weft_plan_collective_in(call->shape->collective, WEFT_SIZELESS);
    return setting->source_routed && has_cycle(setting->fabric) &&
           (unsized || call->shape->bytes >= WEFT_MIN_SPREAD_BYTES) &&
           (packed == NULL || packed->predicted_us == 0);
}

weft_status_t weft_bcol_choose_by_cost(const weft_call_t *call, weft_choice_t *choices, int count,
                                       int *best)
{
    *best = 0;
    if ((choices[0].entry->traits & WEFT_NEEDS_FABRIC) != 0) {
        return WEFT_OK;
    }
    const int packed = first_with(choices, count, WEFT_NEEDS_FABRIC | WEFT_FOLLOWS_PACKING);
    if (packed != NONE && is_worth_pricing(call, &choices[packed])) {
        const weft_status_t status = compare_costs(*call, choices, packed, best);
        if (status != WEFT_OK) {
            return status == WEFT_UNREACHABLE ? WEFT_OK : status;
        }
    }
    const int routed = first_with(choices, count, WEFT_NEEDS_FABRIC);
    if (routed != NONE && needs_routes(call, packed == NONE ? NULL : &choices[packed])) {
        *best = routed;
    }
    return WEFT_OK;
}
