/* Calls whose ranks give different sizes.
 *
 * A flow that is shorter than its receive is accepted only where its bytes cannot be misplaced: if
 * both ends take it for one whole block, or for a bundle of a scatter's equal blocks. The steps
 * that pass it on are shortened with it. Anything else fails the call. */
#include "weft/engine/mismatch.h"

#include <stdlib.h>

#include "weft/base/clock.h"
#include "weft/base/log.h"
#include "weft/engine/inspect.h"
#include "weft/engine/state.h"

enum { PLAN_CHECK_INTERVAL_NS = 100 * WEFT_MS, MAX_CHECKED_RUNS = 16 };

static const char advice[] = "Give all ranks the same root, and counts and types that match.";

static weft_plan_t *copy_plan(const weft_plan_t *plan)
{
    weft_plan_t *copy = weft_plan_copy_steps(plan);
    if (copy == NULL) {
        weft_log_no_memory("a plan for a short message");
    }
    return copy;
}

static weft_step_t *steps_of(weft_plan_t *copy)
{
    return (weft_step_t *) (copy + 1);
}

bool weft_engine_plan_is_direct(const weft_plan_t *plan, size_t bytes)
{
    bool direct = !plan->follows_faults && plan->route_count == 0 && plan->scratch_bytes == 0;
    for (int i = 0; i < plan->step_count && direct; i++) {
        const weft_step_t *step = &plan->steps[i];
        direct = step->bytes == bytes && step->wait_count == 0 && step->waiter_count == 0 &&
                 (step->action == WEFT_RECV ? step->target.offset == (size_t) step->peer * bytes
                                            : step->source.buffer == WEFT_BUFFER_INPUT);
    }
    return direct;
}

weft_plan_t *weft_engine_plan_widen(const weft_plan_t *plan, size_t bytes, size_t room)
{
    weft_plan_t *wide = copy_plan(plan);
    for (int i = 0; wide != NULL && i < wide->step_count; i++) {
        weft_step_t *step = &steps_of(wide)[i];
        step->target.offset = step->target.offset / bytes * room;
        step->bytes = step->action == WEFT_RECV ? room : bytes;
    }
    return wide;
}

bool weft_engine_plans_match(const weft_plan_t *a, const weft_plan_t *b)
{
    bool match = a->step_count == b->step_count;
    for (int i = 0; i < a->step_count && match; i++) {
        match = a->steps[i].action == b->steps[i].action && a->steps[i].peer == b->steps[i].peer &&
                a->steps[i].bytes == b->steps[i].bytes;
    }
    return match;
}

/* Refuses unless all that depends on the step passes the block on as it is. */
static bool shorten_block(weft_plan_t *plan, int index, size_t bytes)
{
    weft_step_t *steps = steps_of(plan);
    weft_step_t *step = &steps[index];
    if (step->target.buffer != WEFT_BUFFER_RESULT) {
        return false;
    }
    for (int i = 0; i < step->waiter_count; i++) {
        const weft_step_t *next = &steps[step->waiters[i]];
        if (next->action != WEFT_SEND || next->source.buffer != WEFT_BUFFER_RESULT ||
            next->source.offset != step->target.offset || next->bytes != step->bytes ||
            next->waiter_count != 0) {
            return false;
        }
    }
    for (int i = 0; i < step->waiter_count; i++) {
        steps[step->waiters[i]].bytes = bytes;
    }
    step->bytes = bytes;
    return true;
}

/* The block ends in this piece. */
static void shorten_pieces(weft_plan_t *plan, int index, size_t bytes)
{
    weft_step_t *step = &steps_of(plan)[index];
    for (step->bytes = bytes; weft_engine_step_has_next_piece(plan, step); step++) {
        step[1].bytes = 0;
    }
}

/* The plan's other steps deal out the bundle, whose blocks have `room` each. */
static bool shorten_bundle(weft_plan_t *plan, int index, size_t bytes, size_t room)
{
    weft_step_t *steps = steps_of(plan);
    const size_t blocks = steps[index].bytes / room;
    if (index != 0 || steps->bytes % room != 0 || bytes % blocks != 0 ||
        steps->target.offset != 0 || steps->waiter_count != plan->step_count - 1) {
        return false;
    }
    for (int i = 1; i < plan->step_count; i++) {
        if (steps[i].source.offset % room != 0 || steps[i].bytes % room != 0) {
            return false;
        }
    }
    for (int i = 0; i < plan->step_count; i++) {
        steps[i].source.offset = steps[i].source.offset / room * (bytes / blocks);
        steps[i].bytes = steps[i].bytes / room * (bytes / blocks);
    }
    return true;
}

static weft_status_t shorten_plan(weft_run_args_t *args, int index, size_t bytes, bool is_block)
{
    const weft_collective_t collective = args->plan->collective;
    const weft_step_t *step = &args->plan->steps[index];
    if (step->action != WEFT_RECV || step->wait_count != 0 ||
        (bytes == 0 && !weft_plan_collective_in(collective, WEFT_PAIRED_SIZES)) ||
        weft_plan_collective_in(collective, WEFT_REDUCTIONS | WEFT_BIT(WEFT_ALLGATHERV))) {
        return WEFT_MISMATCH;
    }
    if (args->shortened == NULL && (args->shortened = copy_plan(args->plan)) == NULL) {
        return WEFT_NO_MEMORY;
    }
    bool accepted = false;
    if (!is_block) {
        accepted = weft_engine_step_is_bundle(args, step) &&
                   shorten_bundle(args->shortened, index, bytes, args->bytes);
    } else if (weft_engine_step_is_block(args, step)) {
        accepted = shorten_block(args->shortened, index, bytes);
    } else if (weft_plan_collective_in(collective, WEFT_PAIRED_SIZES)) {
        shorten_pieces(args->shortened, index, bytes);
        accepted = true;
    }
    return accepted ? WEFT_PENDING : WEFT_MISMATCH;
}

weft_status_t weft_engine_mismatch_check(weft_run_args_t *args, int index, size_t arrived,
                                         size_t bytes, unsigned flags, bool in_order)
{
    const weft_step_t *step = &args->plan->steps[index];
    const size_t end = arrived + ((flags & WEFT_FLAG_RGET) != 0 ? WEFT_RGET_THRESHOLD : bytes);
    if ((flags & WEFT_FLAG_LAST) == 0 && end < step->bytes) {
        return WEFT_OK;
    }
    /* Inline calls do not set WEFT_FLAG_BLOCK in the v and w forms. But an `in_order` transport has
     * one route, so there each flow of those forms is a whole block. */
    const bool is_block =
        (flags & WEFT_FLAG_BLOCK) != 0 ||
        (in_order && weft_plan_collective_in(args->plan->collective, WEFT_PAIRED_SIZES));
    const bool is_longer = end > step->bytes || (flags & WEFT_FLAG_LAST) == 0;
    if (!is_longer && end == step->bytes && is_block == weft_engine_step_is_block(args, step)) {
        return WEFT_OK;
    }
    const weft_status_t status =
        is_longer ? WEFT_MISMATCH : shorten_plan(args, index, end, is_block);
    if (status == WEFT_MISMATCH) {
        weft_log("%s: rank %d of the communicator sent %s the %zu bytes expected of it. %s",
                 weft_plan_collective_name(args->plan->collective), step->peer,
                 is_longer           ? "more than"
                 : end < step->bytes ? "fewer than"
                                     : "another part of the data than",
                 step->bytes, advice);
    }
    return status;
}

static bool has_arrived(const weft_engine_t *engine, const weft_engine_peer_t *peer, weft_key_t key)
{
    weft_arrival_t queued;
    for (uint32_t i = 0; weft_engine_peer_peek(peer, i, &queued); i++) {
        if (weft_engine_key_equal(queued.key, key)) {
            return true;
        }
    }
    return weft_engine_backlog_find(engine, peer, key) != NULL;
}

/* A peer's flows are numbered from 0, so the first extra one has the number after the plan's last.
 */
static void check_for_extra_flows(weft_engine_t *engine, const weft_run_args_t *args)
{
    const weft_plan_t *plan = args->plan;
    const weft_comm_t *comm = args->comm;
    if (weft_plan_collective_in(plan->collective, WEFT_REDUCTIONS | WEFT_SIZELESS)) {
        return;
    }
    uint32_t *flows = calloc((size_t) comm->size, sizeof *flows);
    for (int i = 0; flows != NULL && i < plan->step_count; i++) {
        if (weft_plan_step_receives(&plan->steps[i])) {
            flows[plan->steps[i].peer]++;
        }
    }
    for (int rank = 0; flows != NULL && rank < comm->size; rank++) {
        const weft_step_t extra = {.action = WEFT_RECV, .peer = rank, .tag = flows[rank]};
        if (weft_engine_has_met(engine, comm->job_ranks[rank]) &&
            has_arrived(engine, weft_engine_step_peer(engine, args, &extra),
                        weft_engine_step_key(args, &extra))) {
            weft_log("%s: rank %d of the communicator follows another plan than rank %d does for "
                     "%zu bytes. %s",
                     weft_plan_collective_name(plan->collective), rank, comm->rank, args->bytes,
                     advice);
            weft_engine_comm_fail(engine, comm, WEFT_MISMATCH);
            break;
        }
    }
    free(flows);
}

void weft_engine_mismatch_check_plans(weft_engine_t *engine)
{
    const uint64_t now = weft_coarse_now_ns();
    if (now - engine->plan_check_ns < PLAN_CHECK_INTERVAL_NS) {
        return;
    }
    engine->plan_check_ns = now;
    for (weft_node_t *node = engine->waiting_inline.next; node != &engine->waiting_inline;
         node = node->next) {
        check_for_extra_flows(engine, WEFT_OWNER(node, weft_unfinished_t, node)->args);
    }
    int left = MAX_CHECKED_RUNS;
    for (weft_node_t *node = engine->active.next; node != &engine->active && left-- > 0;
         node = node->next) {
        check_for_extra_flows(engine, &WEFT_OWNER(node, weft_run_t, node)->args);
    }
}
