#include "short_message.h"

#include "weft/base/log.h"
#include "weft/bcol/schedule.h"
#include "weft/engine/mismatch.h"

weft_status_t weft_coll_short_message_prepare(const weft_module_t *module,
                                              const weft_mpi_args_t *mpi_args,
                                              weft_layout_t *layout, weft_plan_t **plan)
{
    if (!weft_engine_plan_is_direct(*plan, layout->shape.bytes)) {
        layout->room = 0;
        return weft_coll_layout_narrow(layout, module->ompi_comm, mpi_args);
    }
    /* Then each rank may send as much as it likes. A stage must keep what none of them sends. */
    layout->result.loads = true;
    weft_plan_t *wide = weft_engine_plan_widen(*plan, layout->shape.bytes, layout->room);
    weft_plan_release(*plan);
    *plan = wide;
    return wide != NULL ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status_t refuse_size(const weft_module_t *module, const weft_run_args_t *args,
                                 size_t sent)
{
    weft_log("%s: rank %d of the communicator has room for %zu bytes and was sent %zu, which "
             "take different plans. Give all ranks counts and types that match.",
             weft_plan_collective_name(args->plan->collective), module->comm.base.rank, args->bytes,
             sent);
    return WEFT_MISMATCH;
}

/* Whether ranks that plan for these two sizes count the call alike, if they count it. */
static bool are_of_one_kind(const weft_module_t *module, weft_shape_t shape, size_t bytes)
{
    const uint32_t kind = weft_bcol_call_kind(&shape, module->comm.base.size);
    shape.bytes = bytes;
    return weft_bcol_call_kind(&shape, module->comm.base.size) == kind;
}

/* The receivers of a bcast or a scatter chose their plan without knowing the root's size. */
static weft_status_t check_plan(const weft_module_t *module, const weft_run_args_t *args)
{
    const weft_plan_t *run = args->shortened;
    const weft_tenure_t *tenure = &args->plan->tenure;
    weft_shape_t shape = {
        .collective = run->collective, .root = args->root, .unit = 1, .calls = tenure->first};
    for (int i = 0; i < run->step_count; i++) {
        if (run->steps[i].action != WEFT_SEND &&
            run->steps[i].target.buffer == WEFT_BUFFER_RESULT) {
            shape.bytes = run->steps[i].bytes;
        }
    }
    weft_plan_t *right = NULL;
    weft_core_lock(&weft_common.context);
    weft_status_t status = weft_bcol_planner_get(module->comm.members->planner, &shape, &right);
    weft_core_unlock(&weft_common.context);
    if (status == WEFT_OK &&
        (!weft_engine_plans_match(run, right) || tenure->is_limited != right->tenure.is_limited ||
         (tenure->is_limited && !are_of_one_kind(module, shape, args->bytes)))) {
        status = refuse_size(module, args, shape.bytes);
    }
    weft_plan_release(right);
    return status;
}

/* Ranks that send different amounts would count the call differently, and switch plans apart. */
static weft_status_t check_senders(const weft_module_t *module, const weft_run_args_t *args)
{
    const weft_plan_t *run = args->shortened;
    for (int i = 0; i < run->step_count; i++) {
        if (run->steps[i].action == WEFT_RECV && run->steps[i].bytes != args->bytes) {
            return refuse_size(module, args, run->steps[i].bytes);
        }
    }
    return WEFT_OK;
}

/* The whole stage is stored, so what was not sent must be in it as the caller's buffer has it. */
static void fill_gaps(const weft_run_args_t *args, const weft_view_t *result)
{
    for (int i = 0; i < args->plan->step_count; i++) {
        const weft_step_t *step = &args->plan->steps[i];
        const size_t sent = args->shortened->steps[i].bytes;
        if (step->action != WEFT_SEND && step->target.buffer == WEFT_BUFFER_RESULT) {
            const size_t gap = step->target.offset + sent;
            weft_engine_typemap_pack(&result->map, gap, result->stage + gap, step->bytes - sent);
        }
    }
}

weft_status_t weft_coll_short_message_complete(const weft_module_t *module, weft_run_args_t *args,
                                               const weft_view_t *result, weft_status_t status)
{
    const weft_collective_t collective = args->plan->collective;
    if (status == WEFT_OK && (collective == WEFT_BCAST || collective == WEFT_SCATTER)) {
        status = check_plan(module, args);
    } else if (status == WEFT_OK && args->plan->tenure.is_limited) {
        status = check_senders(module, args);
    }
    if (status == WEFT_OK && result != NULL && result->staged_bytes != 0) {
        fill_gaps(args, result);
    }
    if (status != WEFT_OK) {
        weft_engine_fail(weft_common.context.engine, &module->comm.base, status);
    }
    weft_plan_release(args->shortened);
    args->shortened = NULL;
    return status;
}
