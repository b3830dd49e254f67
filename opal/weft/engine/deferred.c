/* A program's op may take any time and may call MPI, and a device's driver may block. So both are
 * called without the engine's lock, while the monitor goes on answering and relaying.
 *
 * Transports see only host memory, and theirs is safe only under the lock. So a deferred receive
 * works from its buffered fragments, and a deferred send is staged through a pipe. */
#include "weft/engine/deferred.h"

#include <stdlib.h>

#include "weft/engine/state.h"

enum {
    /* An op that polls MPI comes back here, and would otherwise nest once for each call. */
    MAX_NESTING = 4,
    PIPE_BYTES = 8 * WEFT_TURN_BYTES,
    /* Enough where the transport copies each fragment at once, rather than borrow it. */
    SHORT_PIPE_BYTES = 2 * WEFT_TURN_BYTES,
};

static _Thread_local int nesting;

static weft_status_t apply_user_op(const weft_memory_op_t *op, void **request)
{
    (void) request;
    weft_engine_memory_op_perform(op);
    return WEFT_OK;
}

static const weft_memory_kind_t host_with_user_op = {.start = apply_user_op};

/* The table that does a step's work, or NULL if the engine does. */
static const weft_memory_kind_t *kind_of(const weft_run_args_t *args, const weft_step_t *step)
{
    const weft_memory_kind_t *kind = NULL;
    if (step->action != WEFT_SEND) {
        kind = args->buffers[step->target.buffer].kind;
    }
    if (kind == NULL && step->action != WEFT_RECV) {
        kind = args->buffers[step->source.buffer].kind;
    }
    if (kind == NULL && step->action == WEFT_REDUCE_LOCAL) {
        kind = args->buffers[step->other.buffer].kind;
    }
    const bool calls_user_op = args->reducer.app_thread_only && weft_engine_step_reduces(step);
    return kind == NULL && calls_user_op ? &host_with_user_op : kind;
}

/* A deferred step's scratch has its weft_deferred_t, after the pipe if it is a send. */
static size_t pipe_room(const weft_step_t *step)
{
    const size_t bytes = step->action == WEFT_SEND ? weft_min(step->bytes, PIPE_BYTES) : 0;
    return weft_round_up(bytes, WEFT_SCRATCH_ALIGNMENT);
}

static size_t scratch_of(const weft_step_t *step)
{
    return pipe_room(step) + weft_round_up(sizeof(weft_deferred_t), WEFT_SCRATCH_ALIGNMENT);
}

size_t weft_engine_deferred_scratch_bytes(const weft_run_args_t *args)
{
    size_t bytes = 0;
    for (int i = 0; i < args->plan->step_count; i++) {
        const weft_step_t *step = &args->plan->steps[i];
        bytes += kind_of(args, step) != NULL ? scratch_of(step) : 0;
    }
    return bytes;
}

/* It wraps between elements, so that fragments can hold whole ones. */
static weft_operand_t pipe_at(const weft_task_t *task, size_t offset)
{
    const weft_run_args_t *args = &task->run->args;
    const weft_engine_peer_t *peer = weft_engine_step_peer(task->run->engine, args, task->step);
    const size_t bytes = peer->tx->attr->user_buffers ? PIPE_BYTES : SHORT_PIPE_BYTES;
    const size_t unit = args->plan->unit <= WEFT_MAX_FUSED_UNIT ? args->plan->unit : 1;
    return (weft_operand_t){WEFT_BUFFER_SCRATCH, offset, weft_round_down(bytes, unit)};
}

void weft_engine_deferred_init(weft_run_t *run, size_t offset)
{
    char *scratch = run->args.buffers[WEFT_BUFFER_SCRATCH].base;
    for (int i = 0; i < run->args.plan->step_count; i++) {
        weft_task_t *task = &run->tasks[i];
        const weft_memory_kind_t *kind = kind_of(&run->args, task->step);
        if (kind == NULL) {
            continue;
        }
        task->deferred = (weft_deferred_t *) (scratch + offset + pipe_room(task->step));
        *task->deferred = (weft_deferred_t){.task = task, .kind = kind};
        weft_node_init(&task->deferred->node);
        if (task->step->action == WEFT_SEND) {
            task->deferred->pipe = pipe_at(task, offset);
        }
        offset += scratch_of(task->step);
    }
}

static weft_unexpected_t *oldest_buffered(const weft_task_t *task)
{
    assert(!weft_node_alone(&task->buffered));
    return WEFT_OWNER(task->buffered.next, weft_unexpected_t, node);
}

/* The size of the operation that the task could start now. */
static size_t next_bytes(const weft_task_t *task)
{
    const weft_step_t *step = task->step;
    if (step->action == WEFT_SEND) {
        const weft_deferred_t *send = task->deferred;
        const size_t end = weft_min(weft_engine_task_limit(task), task->done + send->pipe.wrap);
        const size_t bytes = weft_min(end - send->staged, WEFT_TURN_BYTES);
        return weft_engine_operand_span(&send->pipe, send->staged,
                                        weft_engine_step_span(step, send->staged, bytes));
    }
    if (!weft_plan_step_receives(step)) {
        return weft_engine_task_local_bytes(task);
    }
    if (weft_node_alone(&task->buffered)) {
        return 0;
    }
    const weft_unexpected_t *fragment = oldest_buffered(task);
    return weft_engine_step_span(
        step, task->done,
        weft_min(fragment->bytes - fragment->used, weft_engine_receive_usable(task)));
}

static weft_memory_op_t next_op(const weft_task_t *task)
{
    const weft_run_args_t *args = &task->run->args;
    const weft_step_t *step = task->step;
    if (step->action == WEFT_SEND) {
        const size_t at = task->deferred->staged;
        return (weft_memory_op_t){.target =
                                      weft_engine_operand_desc(args, &task->deferred->pipe, at),
                                  .left = weft_engine_operand_desc(args, &step->source, at),
                                  .bytes = next_bytes(task)};
    }
    const weft_unexpected_t *fragment =
        weft_plan_step_receives(step) ? oldest_buffered(task) : NULL;
    return weft_engine_step_op(args, step, task->done, next_bytes(task),
                               fragment != NULL ? fragment->data + fragment->used : NULL);
}

void weft_engine_deferred_queue(weft_task_t *task)
{
    weft_deferred_t *deferred = task->deferred;
    if (deferred->in_flight == 0 && weft_node_alone(&deferred->node) && next_bytes(task) != 0) {
        weft_list_append(&task->run->engine->deferred, &deferred->node);
    }
}

/* A run's reducer has room for one batch of operands, and so serves one thread at a time. An op may
 * count on its caller's thread-local state, as Java's do. */
static bool may_serve(const weft_run_t *run)
{
    return !run->in_op && (!run->has_caller || !run->args.reducer.app_thread_only ||
                           pthread_equal(run->caller, pthread_self()));
}

static weft_deferred_t *dequeue(weft_engine_t *engine)
{
    for (weft_node_t *node = engine->deferred.next; node != &engine->deferred; node = node->next) {
        weft_deferred_t *deferred = WEFT_OWNER(node, weft_deferred_t, node);
        if (may_serve(deferred->task->run)) {
            weft_node_remove(node);
            return deferred;
        }
    }
    return NULL;
}

/* Starts `op`, or tests the one in flight if that is NULL. The run may fail meanwhile, but is not
 * handed back while an operation is in flight. */
static weft_status_t call_unlocked(weft_deferred_t *deferred, const weft_memory_op_t *op)
{
    weft_run_t *run = deferred->task->run;
    run->in_op = true;
    nesting++;
    weft_engine_unlock(run->engine);
    const weft_float_mode_t own = weft_engine_float_mode_enter(run->float_mode);
    const weft_status_t status = op != NULL ? deferred->kind->start(op, &deferred->request)
                                            : deferred->kind->test(deferred->request);
    weft_engine_float_mode_leave(own);
    weft_engine_lock(run->engine);
    nesting--;
    run->in_op = false;
    return status;
}

static void add_hints(const weft_task_t *task, weft_memory_op_t *op)
{
    const weft_step_t *step = task->step;
    const size_t at = step->action == WEFT_SEND ? task->deferred->staged : task->done;
    op->step_bytes = step->bytes - at;
    op->ready_bytes = weft_max(weft_engine_task_limit(task), at + op->bytes) - at;
    op->is_last_write = true;
    for (int i = 0; i < step->waiter_count; i++) {
        const weft_step_t *later = task->run->tasks[step->waiters[i]].step;
        op->is_last_write &=
            later->action == WEFT_SEND || later->target.buffer != step->target.buffer;
    }
}

static bool is_same_place(const weft_buffer_desc_t *a, const weft_buffer_desc_t *b)
{
    return a->base == b->base && a->kind == b->kind && a->map == b->map && a->offset == b->offset;
}

static weft_status_t start_op(weft_deferred_t *deferred)
{
    weft_memory_op_t op = next_op(deferred->task);
    add_hints(deferred->task, &op);
    assert(op.bytes != 0);
    deferred->in_flight = op.bytes;
    const bool is_in_place = op.reducer == NULL && is_same_place(&op.target, &op.left);
    return is_in_place ? WEFT_OK : call_unlocked(deferred, &op);
}

static void complete_op(weft_task_t *task, size_t bytes)
{
    if (weft_plan_step_receives(task->step)) {
        weft_engine_unexpected_consume(oldest_buffered(task), bytes);
    }
    if (task->step->action == WEFT_SEND) {
        task->deferred->staged += bytes;
    } else {
        weft_engine_task_advance(task, bytes);
    }
    weft_engine_task_wake(task);
}

bool weft_engine_deferred_progress(weft_engine_t *engine)
{
    weft_deferred_t *deferred = nesting < MAX_NESTING ? dequeue(engine) : NULL;
    if (deferred == NULL) {
        return false;
    }
    const weft_status_t status =
        deferred->in_flight != 0 ? call_unlocked(deferred, NULL) : start_op(deferred);
    if (status == WEFT_PENDING) {
        weft_list_append(&engine->deferred, &deferred->node);
        return false;
    }
    weft_task_t *task = deferred->task;
    const size_t bytes = deferred->in_flight;
    deferred->in_flight = 0;
    if (task->run->status != WEFT_OK) {
        return true;
    }
    if (status == WEFT_OK) {
        complete_op(task, bytes);
    } else if (status == WEFT_AGAIN) {
        weft_engine_deferred_queue(task);
    } else {
        weft_engine_comm_fail(engine, task->run->args.comm, status);
    }
    return status != WEFT_AGAIN;
}
