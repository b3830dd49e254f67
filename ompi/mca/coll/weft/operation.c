#include "operation.h"

#include "datatype/ops.h"
#include "short_message.h"

int weft_coll_status_to_mpi(weft_status_t status)
{
    switch (status) {
    case WEFT_OK:
        return MPI_SUCCESS;
    case WEFT_NO_MEMORY:
        return MPI_ERR_NO_MEM;
    case WEFT_MISMATCH:
        return MPI_ERR_TRUNCATE;
    case WEFT_UNREACHABLE:
        return MPI_ERR_OTHER;
    default:
        return MPI_ERR_INTERN;
    }
}

static weft_status_t prepare(weft_operation_t *operation, const weft_mpi_args_t *mpi_args,
                             weft_form_t form)
{
    weft_layout_t *layout = &operation->layout;
    weft_run_args_t *args = &operation->call.run.args;
    weft_status_t status = weft_coll_layout_build(layout, operation->module->ompi_comm, mpi_args);
    if (status != WEFT_OK || layout->empty) {
        return status;
    }
    if (mpi_args->op != NULL) {
        layout->shape.ordered = !ompi_op_is_commute(mpi_args->op);
        layout->shape.inexact = weft_coll_op_is_inexact(mpi_args->op, mpi_args->receive.type);
        status = weft_coll_reducer_open(mpi_args->op, mpi_args->receive.type, layout->shape.bytes,
                                        layout->shape.unit, &args->reducer);
    } else {
        args->reducer = weft_engine_reducer_nothing();
    }
    if (status == WEFT_OK) {
        status = weft_core_comm_plan_next(&operation->module->comm, form, &layout->shape,
                                          &operation->call.plan);
    }
    if (status == WEFT_OK && layout->room != 0) {
        status = weft_coll_short_message_prepare(operation->module, mpi_args, layout,
                                                 &operation->call.plan);
    }
    if (status != WEFT_OK) {
        return status;
    }

    operation->call.shape = &layout->shape;
    args->plan = operation->call.plan;
    args->bytes = weft_plan_shape_counted_bytes(&layout->shape);
    args->room = layout->room;
    args->root = mpi_args->root;
    args->buffers[WEFT_BUFFER_INPUT] = layout->input.buffer;
    args->buffers[WEFT_BUFFER_RESULT] = layout->result.buffer;
    return weft_core_call_prepare(&operation->call);
}

static weft_status_t repeat(weft_core_call_t *call, const weft_cached_call_t *cached)
{
    call->plan = weft_plan_retain(cached->plan);
    call->run.args = cached->args;
    return weft_core_call_prepare(call);
}

weft_status_t weft_coll_operation_prepare(weft_operation_t *operation, weft_module_t *module,
                                          const weft_mpi_args_t *mpi_args, weft_form_t form,
                                          weft_call_cache_t *cache)
{
    weft_core_call_t *call = &operation->call;
    operation->module = module;
    call->comm = &module->comm;
    const weft_cached_call_t *cached =
        cache != NULL ? weft_coll_call_cache_find(cache, mpi_args) : NULL;
    const weft_status_t status =
        cached != NULL ? repeat(call, cached) : prepare(operation, mpi_args, form);
    if (status != WEFT_OK) {
        weft_engine_fail(weft_common.context.engine, &module->comm.base, status);
    } else if (cache != NULL && cached == NULL && call->plan != NULL && call->update_plan == NULL) {
        weft_coll_call_cache_add(cache, mpi_args, &operation->layout, &call->run.args, call->plan);
    }
    return status;
}

static weft_status_t flush(weft_layout_t *layout, weft_status_t status)
{
    return weft_coll_view_flush(&layout->result, weft_coll_view_flush(&layout->input, status));
}

void weft_coll_operation_start(weft_operation_t *operation, weft_sequence_t *sequence)
{
    weft_core_call_t *call = &operation->call;
    if (call->plan == NULL) { /* it takes no number, as ranks that never reach us take none */
        atomic_store_explicit(&call->status, WEFT_OK, memory_order_relaxed);
        call->finished(call);
        return;
    }
    operation->started =
        weft_diag_stats_start(&weft_common.stats, &call->run.args,
                              sequence == &call->comm->sequences[WEFT_BLOCKING_CALLS]);
    weft_coll_view_load(&operation->layout.input);
    weft_coll_view_load(&operation->layout.result);
    if (weft_coll_layout_is_on_device(&operation->layout) &&
        flush(&operation->layout, WEFT_OK) != WEFT_OK) {
        weft_engine_fail(weft_common.context.engine, &call->comm->base, WEFT_FAILED);
    }
    weft_core_call_start(call, sequence);
}

int weft_coll_operation_complete(weft_operation_t *operation)
{
    weft_status_t status = atomic_load_explicit(&operation->call.status, memory_order_relaxed);
    if (operation->call.run.args.shortened != NULL) {
        status = weft_coll_short_message_complete(operation->module, &operation->call.run.args,
                                                  &operation->layout.result, status);
    }
    if (status == WEFT_OK) {
        weft_coll_view_store(&operation->layout.result);
    }
    status = flush(&operation->layout, status);
    if (operation->call.plan != NULL) {
        weft_diag_stats_end(&weft_common.stats, &operation->call.run.args, operation->started);
        weft_diag_hang_end(&weft_common.hang.reported, &operation->call.run.args, status);
    }
    return weft_coll_status_to_mpi(status);
}

void weft_coll_operation_clear(weft_operation_t *operation)
{
    weft_coll_layout_clear(&operation->layout);
    weft_coll_reducer_close(&operation->call.run.args.reducer);
    weft_core_call_clear(&operation->call);
}

void weft_coll_operation_free(weft_operation_t *operation)
{
    weft_coll_view_free(&operation->layout.input);
    weft_coll_view_free(&operation->layout.result);
    weft_core_call_free(&operation->call);
}
