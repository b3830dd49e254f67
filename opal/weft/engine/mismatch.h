/* Plans for receive buffers that have more room than is sent. MPI forbids that, but Open MPI's own
 * collectives mostly allow it, and programs count on that. */
#ifndef WEFT_ENGINE_MISMATCH_H
#define WEFT_ENGINE_MISMATCH_H

#include "weft/engine/engine.h"

/* Whether a plan for blocks of `bytes` receives each straight into its place in the result, and
 * passes none on. */
bool weft_engine_plan_is_direct(const weft_plan_t *plan, size_t bytes);

/* A copy of such a plan for a result that has `room` for each block, or NULL when out of memory. */
weft_plan_t *weft_engine_plan_widen(const weft_plan_t *plan, size_t bytes, size_t room);

/* Whether two plans exchange the same flows. */
bool weft_engine_plans_match(const weft_plan_t *a, const weft_plan_t *b);

/* The rest is private to the engine. */

/* The collectives in which only the two ends of a block know its size. */
enum { WEFT_PAIRED_SIZES = WEFT_SIZELESS & ~WEFT_BIT(WEFT_BARRIER) };

/* In those, the pieces of a block that is split over routes follow each other. */
static inline bool weft_engine_step_has_next_piece(const weft_plan_t *plan, const weft_step_t *step)
{
    return !weft_plan_collective_in(plan->collective, WEFT_NEIGHBOR_COLLECTIVES) &&
           step + 1 < plan->steps + plan->step_count && step[1].action == step->action &&
           step[1].peer == step->peer;
}

/* Whether a step of args->plan sends or receives one whole block of the call, or its last piece. */
static inline bool weft_engine_step_is_block(const weft_run_args_t *args, const weft_step_t *step)
{
    const weft_collective_t collective = args->plan->collective;
    if (!weft_plan_collective_in(collective, WEFT_PAIRED_SIZES)) {
        return step->bytes ==
               (args->room != 0 && step->action == WEFT_RECV ? args->room : args->bytes);
    }
    return weft_plan_collective_in(collective, WEFT_NEIGHBOR_COLLECTIVES) ||
           !weft_engine_step_has_next_piece(args->plan, step);
}

/* Whether a step receives several blocks of a scatter in one flow. Where each of them lies is only
 * known once all have come. */
static inline bool weft_engine_step_is_bundle(const weft_run_args_t *args, const weft_step_t *step)
{
    return args->plan->collective == WEFT_SCATTER && step->action == WEFT_RECV &&
           args->bytes != 0 && step->bytes > args->bytes && step->target.wrap == 0;
}

/* Checks a fragment of step `index`, of which `arrived` bytes came before, over a transport that is
 * or is not `in_order`. WEFT_OK: it fits.
 * WEFT_PENDING: it ends the flow early, and args->shortened now has the steps to go on with.
 * Otherwise, says why not. */
weft_status_t weft_engine_mismatch_check(weft_run_args_t *args, int index, size_t arrived,
                                         size_t bytes, unsigned flags, bool in_order);

/* Ranks that give different sizes may choose different plans, and then wait for ever. This fails
 * the calls that have been sent a flow which their plan lacks. It looks only now and then. */
enum { WEFT_SPINS_PER_PLAN_CHECK = 1024 };
void weft_engine_mismatch_check_plans(weft_engine_t *engine);

#endif
