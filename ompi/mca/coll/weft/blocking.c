#include "blocking.h"

#include "mca/common/weft/progress.h"
#include "observe.h"
#include "probe.h"
#include "request.h"
#include "short_message.h"

static inline weft_status_t run_steps(weft_run_args_t *args)
{
    return weft_engine_run_inline(weft_common.context.engine, args, weft_common_progress_idle);
}

__attribute__((cold)) static weft_status_t count_and_run_steps(weft_run_args_t *args)
{
    const uint64_t started = weft_diag_stats_start_slow(&weft_common.stats, args, true);
    const weft_status_t status = run_steps(args);
    weft_diag_stats_end(&weft_common.stats, args, started);
    if (started != 0) {
        weft_diag_report_poll(&weft_common.reporter); /* such calls may never wait */
    }
    return status;
}

/* `result` is as for weft_coll_short_message_complete. */
static inline int run_inline(weft_module_t *module, weft_run_args_t *args,
                             const weft_view_t *result)
{
    weft_core_sequence_number(&module->comm.sequences[WEFT_BLOCKING_CALLS], args);
    weft_status_t status = weft_diag_stats_start_fast(&weft_common.stats, args)
                               ? run_steps(args)
                               : count_and_run_steps(args);
    if (args->shortened != NULL) {
        status = weft_coll_short_message_complete(module, args, result, status);
    }
    weft_diag_hang_end(&weft_common.hang.reported, args, status);
    return status == WEFT_OK ? MPI_SUCCESS : weft_coll_status_to_mpi(status);
}

static int run_laid_out(weft_module_t *module, weft_run_args_t *args, const weft_layout_t *layout)
{
    weft_coll_view_load(&layout->input);
    weft_coll_view_load(&layout->result);
    const int error = run_inline(module, args, &layout->result);
    if (error == MPI_SUCCESS) {
        weft_coll_view_store(&layout->result);
    }
    return error;
}

static void call_finished(weft_core_call_t *call)
{
    atomic_store_explicit(&WEFT_OWNER(call, weft_request_t, operation.call)->done, true,
                          memory_order_release);
}

static int run_in_engine(weft_request_t *request)
{
    weft_operation_t *operation = &request->operation;
    atomic_store_explicit(&request->done, false, memory_order_relaxed);
    operation->call.finished = call_finished;
    weft_coll_operation_start(operation, &operation->module->comm.sequences[WEFT_BLOCKING_CALLS]);
    weft_common_progress_wait(&request->done);
    return weft_coll_operation_complete(operation);
}

static int prepare_and_run(weft_module_t *module, const weft_mpi_args_t *mpi_args)
{
    if (module->observed != NULL) {
        return weft_coll_observe(module, mpi_args, NULL);
    }
    weft_request_t *request = NULL;
    int error = weft_coll_request_get(module, mpi_args, WEFT_FORM_BLOCKING, &request);
    if (error != MPI_SUCCESS) {
        return error;
    }
    weft_operation_t *operation = &request->operation;
    if (operation->call.plan != NULL && operation->call.update_plan == NULL &&
        !weft_engine_args_have_map(&operation->call.run.args) &&
        !weft_coll_layout_is_on_device(&operation->layout) &&
        weft_engine_can_inline(weft_common.context.engine, operation->call.plan,
                               &module->comm.base)) {
        weft_run_args_t *args = &operation->call.run.args;
        if (!weft_coll_call_cache_add(&module->inline_calls, mpi_args, &operation->layout, args,
                                      operation->call.plan)) {
            weft_coll_shape_cache_add(&module->inline_shapes, mpi_args, &operation->layout, args,
                                      operation->call.plan);
        }
        error = run_laid_out(module, args, &operation->layout);
    } else {
        error = run_in_engine(request);
    }
    weft_coll_request_put(request);
    return error;
}

__attribute__((noinline)) static int lay_out_and_run(weft_module_t *module,
                                                     const weft_mpi_args_t *mpi_args)
{
    weft_shaped_call_t *call = module->inline_shapes.latest[mpi_args->collective];
    if (call == NULL) {
        return prepare_and_run(module, mpi_args);
    }
    const weft_status_t status = weft_coll_shaped_call_repeat(call, module->ompi_comm, mpi_args);
    const int error = status == WEFT_OK ? run_laid_out(module, &call->args, &call->layout)
                                        : weft_coll_status_to_mpi(status);
    weft_coll_layout_clear(&call->layout);
    if (status == WEFT_UNAVAILABLE) {
        return prepare_and_run(module, mpi_args);
    }
    if (status != WEFT_OK) {
        weft_engine_fail(weft_common.context.engine, &module->comm.base, status);
    }
    return error;
}

int weft_coll_blocking(mca_coll_base_module_t *module, const weft_mpi_args_t *mpi_args)
{
    weft_module_t *own = (weft_module_t *) module;
    weft_cached_call_t *cached = weft_coll_call_cache_find(&own->inline_calls, mpi_args);
    const int error =
        cached != NULL ? run_inline(own, &cached->args, NULL) : lay_out_and_run(own, mpi_args);
    atomic_store_explicit(&weft_coll_probe_lag, WEFT_PROBES_MAY_LAG, memory_order_relaxed);
    return error;
}
