#include "weft/core/call.h"
#include "weft/base/minmax.h"

#include <assert.h>

enum { MAX_KEPT_BYTES = 4 << 20 };

static void run_finished(weft_core_call_t *call, weft_status_t status)
{
    if (status != WEFT_OK) {
        atomic_store(&call->status, status);
    }
    if (call->update_plan == NULL || atomic_fetch_sub(&call->unfinished_runs, 1) == 1) {
        call->finished(call);
    }
}

static void main_run_finished(weft_run_t *run, weft_status_t status)
{
    run_finished(WEFT_OWNER(run, weft_core_call_t, run), status);
}

static void update_finished(weft_epoch_update_t *update, weft_status_t status)
{
    run_finished(WEFT_OWNER(update, weft_core_call_t, update), status);
}

/* Starts the main run, in the epoch that all ranks agree on. */
static void start_main_run(weft_epoch_update_t *update, weft_aged_epoch_t epoch)
{
    weft_core_call_t *call = WEFT_OWNER(update, weft_core_call_t, update);
    weft_engine_t *engine = call->comm->context->engine;
    weft_plan_t *last_detour = call->detour;
    call->detour = NULL;
    if (weft_fabric_epoch_count(epoch.epoch) > 0) {
        weft_shape_t shape = *call->shape;
        shape.epoch = epoch.epoch;
        shape.calls = (uint32_t) weft_min(shape.calls, epoch.age);
        const weft_status_t status = weft_core_comm_plan(call->comm, &shape, &call->detour);
        if (status != WEFT_OK) {
            weft_engine_fail(engine, &call->comm->base, status);
        }
    }
    const weft_plan_t *plan = call->detour != NULL ? call->detour : call->plan;
    if (call->run.args.plan != plan) {
        /* The update is running, and the hang detector reaches these args through it. */
        weft_engine_lock(engine);
        call->run.args.plan = plan;
        weft_engine_unlock(engine);
    }
    weft_plan_release(last_detour);
    weft_engine_start(engine, &call->run);
}

/* Whether the call takes part in changes of epoch. That makes it wait for rank 0, so it leaves out
 * small one-way calls, whose senders must be able to run ahead. */
static bool is_bulk(const weft_core_call_t *call)
{
    return call->plan->follows_faults && call->comm->context->path.ucx != NULL &&
           (!weft_plan_collective_in(call->plan->collective, WEFT_ONE_WAY) ||
            call->run.args.bytes > WEFT_BUFFERED_BYTES);
}

static weft_status_t prepare_update(weft_core_call_t *call)
{
    const weft_shape_t shape = weft_core_epoch_shape();
    const weft_status_t status = weft_core_comm_plan(call->comm, &shape, &call->update_plan);
    if (status != WEFT_OK) {
        return status;
    }
    call->update.launch = start_main_run;
    call->update.finished = update_finished;
    return weft_core_epoch_update_prepare(&call->update, &call->comm->base, call->update_plan);
}

weft_status_t weft_core_call_prepare(weft_core_call_t *call)
{
    assert(call->run.args.plan == call->plan && call->update_plan == NULL);
    call->run.args.comm = &call->comm->base;
    call->run.finished = main_run_finished;
    const weft_status_t status = weft_engine_run_reserve(&call->run);
    return status == WEFT_OK && is_bulk(call) ? prepare_update(call) : status;
}

void weft_core_call_start(weft_core_call_t *call, weft_sequence_t *sequence)
{
    const weft_context_t *context = call->comm->context;
    atomic_store_explicit(&call->status, WEFT_OK, memory_order_relaxed);
    call->run.float_mode = weft_engine_float_mode_get();
    call->run.has_caller = sequence == &call->comm->sequences[WEFT_BLOCKING_CALLS];
    call->run.caller = pthread_self();
    weft_core_sequence_number(sequence, &call->run.args);
    if (call->update_plan != NULL) {
        atomic_store(&call->unfinished_runs, 2);
        weft_core_epoch_update_start(&call->update, &sequence->epochs, context->engine,
                                     context->path.net, &call->run.args);
    } else {
        weft_engine_start(context->engine, &call->run);
    }
}

void weft_core_call_clear(weft_core_call_t *call)
{
    weft_plan_release(call->plan);
    if (call->update_plan != NULL) {
        weft_plan_release(call->detour);
        weft_plan_release(call->update_plan);
    }
    call->plan = call->detour = call->update_plan = NULL;
    weft_engine_run_trim(&call->run, MAX_KEPT_BYTES);
}

void weft_core_call_free(weft_core_call_t *call)
{
    weft_engine_run_trim(&call->run, 0);
    weft_core_epoch_update_free(&call->update);
}

const weft_core_call_t *weft_core_call_of(const weft_run_t *run)
{
    const weft_epoch_update_t *update = weft_core_epoch_update_of(run);
    return update != NULL ? WEFT_OWNER(update, weft_core_call_t, update)
                          : WEFT_OWNER(run, weft_core_call_t, run);
}
