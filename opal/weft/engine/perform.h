/* What a step does to host memory, in a run or inline. Other memory is for deferred.h. */
#ifndef WEFT_ENGINE_PERFORM_H
#define WEFT_ENGINE_PERFORM_H

#include "weft/engine/engine.h"

/* The address of a step's byte `at`. */
static inline char *weft_engine_operand_address(const weft_run_args_t *args,
                                                const weft_operand_t *operand, size_t at)
{
    return args->buffers[operand->buffer].base + operand->offset +
           (operand->wrap == 0 ? at : at % operand->wrap);
}

/* The same, as a descriptor. */
static inline weft_buffer_desc_t weft_engine_operand_desc(const weft_run_args_t *args,
                                                          const weft_operand_t *operand, size_t at)
{
    weft_buffer_desc_t desc = args->buffers[operand->buffer];
    if (desc.map != NULL) {
        desc.offset = operand->offset + at;
    } else {
        desc.base = weft_engine_operand_address(args, operand, at);
    }
    return desc;
}

static inline bool weft_engine_operand_is_mapped(const weft_run_args_t *args,
                                                 const weft_operand_t *operand)
{
    return args->buffers[operand->buffer].map != NULL;
}

/* How many of the `bytes` from `at` lie next to each other. */
static inline size_t weft_engine_operand_span(const weft_operand_t *operand, size_t at,
                                              size_t bytes)
{
    return operand->wrap == 0 ? bytes : weft_min(bytes, operand->wrap - at % operand->wrap);
}

static inline void weft_engine_step_copy(const weft_step_t *step, char *target, const char *source,
                                         size_t bytes)
{
    if (step->bytes >= WEFT_UNCACHED_BYTES && step->waiter_count == 0) {
        weft_shm_copy_past_caches(target, source, bytes);
    } else if (step->action == WEFT_COPY) { /* the C library is best with this core's own data */
        memcpy(target, source, bytes);
    } else {
        weft_shm_copy_bytes(target, source, bytes);
    }
}

static inline bool weft_engine_step_reduces(const weft_step_t *step)
{
    return step->action == WEFT_RECV_REDUCE || step->action == WEFT_REDUCE_LOCAL;
}

/* Does a step that is not a send, for `bytes` from `at` that are contiguous in each operand. */
static inline void weft_engine_step_perform(const weft_run_args_t *args, const weft_step_t *step,
                                            size_t at, size_t bytes, const char *received)
{
    const weft_reducer_t *reducer = &args->reducer;
    char *target = weft_engine_operand_address(args, &step->target, at);
    const char *source =
        step->action == WEFT_RECV ? received : weft_engine_operand_address(args, &step->source, at);

    if (step->action == WEFT_RECV_REDUCE) {
        weft_engine_reducer_apply(reducer, target, step->received_first ? received : source,
                                  step->received_first ? source : received, bytes);
    } else if (step->action == WEFT_REDUCE_LOCAL) {
        weft_engine_reducer_apply(reducer, target, source,
                                  weft_engine_operand_address(args, &step->other, at), bytes);
    } else if (target != source) {
        weft_engine_step_copy(step, target, source, bytes);
    }
}

/* The same work, as an operation on descriptors. */
static inline weft_memory_op_t weft_engine_step_op(const weft_run_args_t *args,
                                                   const weft_step_t *step, size_t at, size_t bytes,
                                                   const char *received)
{
    weft_memory_op_t op = {.target = weft_engine_operand_desc(args, &step->target, at),
                           .bytes = bytes,
                           .reducer = weft_engine_step_reduces(step) ? &args->reducer : NULL,
                           .unit = args->plan->unit};
    if (step->action != WEFT_RECV) {
        op.left = weft_engine_operand_desc(args, &step->source, at);
    }
    if (step->action == WEFT_REDUCE_LOCAL) {
        op.right = weft_engine_operand_desc(args, &step->other, at);
    } else if (weft_plan_step_receives(step)) {
        const weft_buffer_desc_t fragment = {.base = (char *) received};
        const bool is_left = step->action == WEFT_RECV || step->received_first;
        op.right = is_left ? op.left : fragment;
        op.left = is_left ? fragment : op.left;
    }
    return op;
}

/* Returns false, and does nothing, if no operand of the step has a map. */
bool weft_engine_step_perform_mapped(const weft_run_args_t *args, const weft_step_t *step,
                                     size_t at, size_t bytes, const char *received);

/* weft_engine_step_perform for a run, which any thread may do at any time after the call. */
static inline void weft_engine_run_perform(const weft_run_t *run, const weft_step_t *step,
                                           size_t at, size_t bytes, const char *received)
{
    const weft_float_mode_t own =
        weft_engine_float_mode_enter(weft_engine_step_reduces(step) ? run->float_mode : 0);
    if (!weft_engine_args_have_map(&run->args) ||
        !weft_engine_step_perform_mapped(&run->args, step, at, bytes, received)) {
        weft_engine_step_perform(&run->args, step, at, bytes, received);
    }
    weft_engine_float_mode_leave(own);
}

/* The most of `bytes` from `at` that weft_engine_step_perform can take at once. */
static inline size_t weft_engine_step_span(const weft_step_t *step, size_t at, size_t bytes)
{
    bytes = weft_engine_operand_span(&step->target, at, bytes);
    bytes = weft_engine_operand_span(&step->source, at, bytes);
    return weft_engine_operand_span(&step->other, at, bytes);
}

#endif
