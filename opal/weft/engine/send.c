/* The sending end of a flow. */
#include "weft/engine/state.h"

enum { EAGER_BYTES_PER_CALL = 16 << 20 }; /* what all of a call's flows may bring to one rank */

static size_t eager_bytes(const weft_task_t *task)
{
    const size_t limit = task->peer->tx->eager_limit(task);
    if (limit == 0) {
        return 0;
    }
    if (task->step->bytes <= WEFT_MIN_EAGER) {
        return WEFT_MIN_EAGER;
    }
    /* Each flow of such a call is its share of one vector. */
    const weft_run_args_t *args = &task->run->args;
    const bool divides = args->plan->shares_sums ||
                         (task->driver != NULL &&
                          weft_plan_collective_in(args->plan->collective, WEFT_WHOLE_VECTOR));
    const size_t flows =
        divides ? weft_max(args->bytes / task->step->bytes, 1) : (size_t) args->comm->size;
    const size_t share = EAGER_BYTES_PER_CALL / flows;
    return weft_max(WEFT_MIN_EAGER, weft_min(limit, share));
}

void weft_engine_send_begin(weft_task_t *task)
{
    assert(task->state == WEFT_TASK_SEND_FIRST);
    task->credit = weft_min(task->moved + eager_bytes(task), task->step->bytes);
    task->peer->eager_sent += task->credit + sizeof(weft_unexpected_t);
    if (task->credit < task->step->bytes) {
        weft_engine_task_listen(task);
    }
    weft_engine_task_wake(task);
}

void weft_engine_send_credited(weft_task_t *task, size_t credit)
{
    task->peer->eager_sent = 0;
    task->credit = weft_max(task->credit, credit);
    if (task->credit >= task->step->bytes) {
        weft_engine_task_stop_listening(task);
    }
    weft_engine_task_wake(task);
}

static const weft_operand_t *source_of(const weft_task_t *task)
{
    return task->deferred != NULL ? &task->deferred->pipe : &task->step->source;
}

size_t weft_engine_send_fragment_bytes(const weft_task_t *task, size_t bytes)
{
    const weft_plan_t *plan = task->run->args.plan;
    const weft_transport_attr_t *attr = task->peer->tx->attr;
    bytes = weft_min(bytes, attr->max_fragment);
    if (plan->fragment != 0) {
        bytes = weft_min(bytes, weft_max(plan->fragment, attr->min_fragment));
    }
    bytes = weft_engine_operand_span(source_of(task), task->moved, bytes);
    const bool whole = task->moved + bytes == task->step->bytes;
    return whole || plan->unit > WEFT_MAX_FUSED_UNIT ? bytes : weft_round_down(bytes, plan->unit);
}

unsigned weft_engine_send_flags(const weft_task_t *task, size_t bytes)
{
    if (task->moved + bytes == task->step->bytes) {
        return WEFT_FLAG_LAST | task->is_block * WEFT_FLAG_BLOCK;
    }
    if (task->state == WEFT_TASK_SEND_FIRST && task->credit < task->step->bytes) {
        return WEFT_FLAG_RTS | weft_engine_send_is_small(task) * WEFT_FLAG_SMALL;
    }
    return 0;
}

void weft_engine_send_moved(weft_task_t *task, size_t bytes)
{
    task->state = WEFT_TASK_SEND_REST;
    task->moved += bytes;
    if (task->lent == 0) {
        weft_engine_task_advance(task, bytes);
    }
}

bool weft_engine_send_reduced(weft_task_t *receive, const char *received, size_t bytes)
{
    const weft_run_t *run = receive->run;
    const weft_step_t *step = receive->step;
    weft_task_t *send = &run->tasks[step->waiters[0]];
    const size_t at = receive->done;
    if (send->peer == NULL || send->peer->tx->claim == NULL || send->moved != at ||
        at + bytes > send->credit || weft_engine_operand_span(&step->source, at, bytes) < bytes) {
        return false;
    }
    const weft_transport_t *transport = send->peer->tx;
    const bool in_place = transport->can_pass_on(receive, send, received, bytes);
    char *place = in_place ? (char *) received : transport->claim(send, bytes);
    if (place == NULL) {
        return false;
    }

    weft_memory_op_t op = weft_engine_step_op(&run->args, step, at, bytes, received);
    op.target = (weft_buffer_desc_t){.base = place};
    const weft_float_mode_t own = weft_engine_float_mode_enter(run->float_mode);
    weft_engine_memory_op_perform(&op);
    weft_engine_float_mode_leave(own);
    if (in_place) {
        transport->pass_on(receive, send, weft_engine_send_flags(send, bytes));
    } else {
        transport->publish(send, place, weft_engine_send_flags(send, bytes), bytes);
    }
    weft_engine_send_moved(send, bytes);
    weft_engine_task_advance(receive, bytes);
    return true;
}

weft_status_t weft_engine_send_turn(weft_task_t *task)
{
    size_t ready = 0;
    if (task->deferred != NULL) {
        weft_engine_deferred_queue(task);
        ready = task->deferred->staged;
    } else {
        ready = weft_engine_task_limit(task);
    }
    const size_t end = weft_min(weft_plan_send_limit(task->step, ready), task->credit);
    /* A bare RTS, or an empty block. */
    const bool sends_no_data = task->credit == 0 && task->state == WEFT_TASK_SEND_FIRST;
    if (end <= task->moved && !sends_no_data) {
        return WEFT_PENDING;
    }

    const weft_transport_t *transport = task->peer->tx;
    size_t best = 0;
    weft_status_t status = transport->prepare(task, end - task->moved, &best);
    if (status != WEFT_OK) {
        return status;
    }
    task->is_held = !transport->attr->in_order && weft_engine_lockstep_holds(task, best);
    if (task->is_held) {
        return WEFT_AGAIN;
    }
    const size_t bytes = weft_engine_send_fragment_bytes(task, weft_min(end - task->moved, best));
    if (bytes == 0 && !sends_no_data) {
        return WEFT_PENDING;
    }

    const weft_buffer_desc_t data =
        weft_engine_operand_desc(&task->run->args, source_of(task), task->moved);
    assert(data.kind == NULL);
    status = transport->send(task, weft_engine_send_flags(task, bytes), &data, bytes);
    if (status == WEFT_PENDING) {
        assert(transport->attr->user_buffers);
        task->lent++;
    } else if (status != WEFT_OK) {
        return status;
    }
    weft_engine_send_moved(task, bytes);
    return WEFT_OK;
}

void weft_engine_send_released(weft_task_t *task, size_t bytes)
{
    assert(task->lent > 0);
    task->lent--;
    /* What is released after the peer was lost may never have arrived. The task stays unfinished,
     * so that weft_engine_failures_handle fails its run. */
    if (task->run->status != WEFT_OK || task->peer->lost) {
        return;
    }
    /* The last release also covers the fragments in between that the transport copied. */
    weft_engine_task_advance(task, task->lent == 0 ? task->moved - task->done : bytes);
    if (task->deferred != NULL) { /* its pipe has room again */
        weft_engine_deferred_queue(task);
    }
}
