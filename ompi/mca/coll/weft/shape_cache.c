#include "shape_cache.h"

#include <stdlib.h>

static void copy_blocks(weft_blocks_t *copy, const weft_blocks_t *list, weft_block_t *room)
{
    for (int i = 0; i < list->count; i++) {
        room[i] = list->at[i];
    }
    *copy = (weft_blocks_t){list->count, room};
}

static void keep_sizes(weft_shaped_call_t *call, const weft_shape_t *shape)
{
    copy_blocks(&call->shape.sends, &shape->sends, call->blocks);
    copy_blocks(&call->shape.receives, &shape->receives, call->blocks + shape->sends.count);
    call->shape.bytes = shape->bytes;
    call->args.bytes = weft_plan_shape_counted_bytes(shape);
}

static bool reserve_blocks(weft_shaped_call_t *call, const weft_shape_t *shape)
{
    const size_t count = (size_t) shape->sends.count + (size_t) shape->receives.count + 1;
    if (count > call->capacity) {
        free(call->blocks);
        call->blocks = malloc(count * sizeof *call->blocks);
        call->capacity = call->blocks != NULL ? count : 0;
    }
    return call->blocks != NULL;
}

void weft_coll_shape_cache_add(weft_shape_cache_t *cache, const weft_mpi_args_t *mpi_args,
                               const weft_layout_t *layout, const weft_run_args_t *args,
                               weft_plan_t *plan)
{
    if (layout->room != 0 || args->reducer.context != NULL || plan->tenure.is_limited ||
        (mpi_args->op != NULL && !ompi_datatype_is_predefined(mpi_args->receive.type))) {
        return;
    }
    weft_shaped_call_t **slot = &cache->latest[mpi_args->collective];
    weft_shaped_call_t *call = *slot = *slot != NULL ? *slot : calloc(1, sizeof **slot);
    if (call == NULL) {
        return;
    }
    weft_plan_release(call->plan);
    call->plan = reserve_blocks(call, &layout->shape) ? weft_plan_retain(plan) : NULL;
    if (call->plan != NULL) {
        call->mpi_args = *mpi_args;
        call->args = *args;
        call->shape = layout->shape;
        keep_sizes(call, &layout->shape);
    }
}

void weft_coll_shape_cache_clear(weft_shape_cache_t *cache)
{
    for (int i = 0; i < WEFT_COLLECTIVE_COUNT; i++) {
        weft_shaped_call_t *call = cache->latest[i];
        if (call != NULL) {
            weft_coll_view_free(&call->layout.input);
            weft_coll_view_free(&call->layout.result);
            weft_plan_release(call->plan);
            free(call->blocks);
            free(call);
            cache->latest[i] = NULL;
        }
    }
}

/* The op and its type fix the reducer. The rest only saves a layout that would be in vain. */
static bool may_repeat(const weft_shaped_call_t *call, const weft_mpi_args_t *mpi_args)
{
    const weft_mpi_args_t *old = &call->mpi_args;
    return call->plan != NULL && old->root == mpi_args->root && old->op == mpi_args->op &&
           (mpi_args->op == NULL || old->receive.type == mpi_args->receive.type) &&
           (mpi_args->send_lists != NULL || mpi_args->receive_lists != NULL ||
            old->receive.count == mpi_args->receive.count);
}

static void drop_plan(weft_shaped_call_t *call)
{
    weft_plan_release(call->plan);
    call->plan = NULL;
}

static bool resize(weft_shaped_call_t *call, const weft_shape_t *shape)
{
    const weft_comm_t *comm = call->args.comm;
    call->args.plan = call->plan = weft_plan_resize(call->plan, comm->rank, &call->shape, shape);
    if (call->plan == NULL) {
        return false;
    }
    if (!weft_engine_can_inline(weft_common.context.engine, call->plan, comm)) {
        drop_plan(call);
        return false;
    }
    keep_sizes(call, shape);
    return true;
}

weft_status_t weft_coll_shaped_call_repeat(weft_shaped_call_t *call, ompi_communicator_t *comm,
                                           const weft_mpi_args_t *mpi_args)
{
    if (!may_repeat(call, mpi_args)) {
        return WEFT_UNAVAILABLE;
    }
    weft_layout_t *layout = &call->layout;
    const weft_status_t status = weft_coll_layout_build(layout, comm, mpi_args);
    if (status != WEFT_OK) {
        return status;
    }
    layout->shape.ordered = call->shape.ordered;
    layout->shape.inexact = call->shape.inexact;
    call->args.buffers[WEFT_BUFFER_INPUT] = layout->input.buffer;
    call->args.buffers[WEFT_BUFFER_RESULT] = layout->result.buffer;
    if (weft_engine_args_have_map(&call->args) || weft_coll_layout_is_on_device(layout)) {
        drop_plan(call); /* or every such call would be laid out twice */
        return WEFT_UNAVAILABLE;
    }
    const bool fits =
        !layout->empty && layout->room == 0 &&
        (weft_plan_shapes_match(&call->shape, &layout->shape) || resize(call, &layout->shape));
    return fits ? WEFT_OK : WEFT_UNAVAILABLE;
}
