#include "blocking.h"

#include <stdlib.h>

#include "progress.h"
#include "request.h"
#include "runtime.h"
#include "tally.h"

static bool same_side(const weft_side_t *a, const weft_side_t *b)
{
    return a->type == b->type && a->count == b->count &&
           (a->buffer == MPI_IN_PLACE) == (b->buffer == MPI_IN_PLACE);
}

static bool leads_to(const weft_shortcut_t *shortcut, const weft_arguments_t *arguments)
{
    const weft_arguments_t *known = &shortcut->arguments;
    return known->root == arguments->root && known->op == arguments->op &&
           same_side(&known->send, &arguments->send) &&
           same_side(&known->receive, &arguments->receive);
}

/* Predefined types and ops are never freed, so their addresses identify them. */
static bool is_plain(const weft_view_t *view, const weft_side_t *side)
{
    return view->count == 0 || (view->stage == NULL && view->base == side->buffer &&
                                ompi_datatype_is_predefined(side->type));
}

/* Does nothing if the call needs more than its plan, its reducer and the user's two addresses. */
static void remember(weft_module_t *module, const weft_arguments_t *arguments,
                     const weft_operation_t *operation)
{
    const weft_layout_t *layout = &operation->layout;
    if (arguments->send_lists != NULL || arguments->receive_lists != NULL ||
        arguments->collective >= WEFT_NEIGHBOR_ALLGATHER ||
        operation->run.order.reducer.context != NULL ||
        !is_plain(&layout->input, &arguments->send) ||
        !is_plain(&layout->result, &arguments->receive)) {
        return;
    }
    weft_shortcut_t **slot = &module->shortcuts[arguments->collective];
    if (*slot == NULL && (*slot = calloc(1, sizeof **slot)) == NULL) {
        return;
    }
    weft_plan_release((*slot)->plan);
    **slot = (weft_shortcut_t){weft_plan_retain(operation->plan), operation->run.order.reducer,
                               *arguments, operation->run.order.bytes};
}

static int run_straight(weft_module_t *module, weft_order_t *order)
{
    weft_series_number(&module->series[WEFT_BLOCKING_CALLS], order);
    const uint64_t started = weft_tally_start(order);
    const weft_status_t status =
        weft_engine_run_straight(weft_runtime.engine, order, weft_progress_idle);
    weft_tally_end(order, started);
    return status == WEFT_OK ? MPI_SUCCESS : weft_status_to_mpi(status);
}

static void operation_finished(weft_operation_t *operation)
{
    atomic_store_explicit(&WEFT_OWNER(operation, weft_request_t, operation)->done, true,
                          memory_order_release);
}

static int run_in_engine(weft_request_t *request)
{
    weft_operation_t *operation = &request->operation;
    atomic_store_explicit(&request->done, false, memory_order_relaxed);
    operation->finished = operation_finished;
    weft_operation_start(operation, &operation->module->series[WEFT_BLOCKING_CALLS]);
    for (unsigned spins = 0; !atomic_load_explicit(&request->done, memory_order_acquire);) {
        if (weft_engine_progress(weft_runtime.engine) == 0) {
            weft_progress_idle(&operation->run.order, spins++);
        }
    }
    return weft_operation_conclude(operation);
}

static int prepare_and_run(weft_module_t *module, const weft_arguments_t *arguments)
{
    weft_request_t *request = NULL;
    int error = weft_request_take(module, arguments, &request);
    if (error != MPI_SUCCESS) {
        return error;
    }
    weft_operation_t *operation = &request->operation;
    if (operation->plan != NULL && operation->bulletin_plan == NULL &&
        operation->layout.input.stage == NULL && operation->layout.result.stage == NULL &&
        weft_engine_is_straight(weft_runtime.engine, operation->plan, &module->party)) {
        remember(module, arguments, operation);
        error = run_straight(module, &operation->run.order);
    } else {
        error = run_in_engine(request);
    }
    weft_request_give(request);
    return error;
}

int weft_blocking(mca_coll_base_module_t *module, weft_arguments_t arguments)
{
    weft_module_t *own = (weft_module_t *) module;
    const weft_shortcut_t *shortcut = own->shortcuts[arguments.collective];
    if (shortcut == NULL || !leads_to(shortcut, &arguments)) {
        return prepare_and_run(own, &arguments);
    }
    weft_order_t order = {.plan = shortcut->plan,
                          .party = &own->party,
                          .buffers = {[WEFT_BUFFER_INPUT] = (char *) arguments.send.buffer,
                                      [WEFT_BUFFER_RESULT] = (char *) arguments.receive.buffer},
                          .reducer = shortcut->reducer,
                          .bytes = shortcut->bytes,
                          .root = arguments.root};
    return run_straight(own, &order);
}
