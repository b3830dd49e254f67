/* Flows that take a single copy. The sender sends a descriptor of its data. The receiver reads by
 * that, and acknowledges how much it has read. Whatever is left is sent like any other flow. */
#include "weft/base/debug.h"
#include "weft/engine/state.h"

/* Of data that is passed on: enough to hide the system call, and little enough to stay cached. */
enum { RELAYED_TURN_BYTES = 256 << 10 };

/* A single copy saves work, but leaves all the rest to the receiver. So it does not suit a sender
 * that has nothing else to do, nor a receiver that would reduce straight out of the transport. The
 * acknowledgement comes only at the end, so no other step may wait for this one. */
static bool suits_rget(const weft_task_t *task)
{
    const weft_step_t *step = task->step;
    const weft_plan_t *plan = task->run->args.plan;
    return task->peer->tx->rget_expose != NULL && task->deferred == NULL && step->wait_count == 0 &&
           step->waiter_count == 0 && step->source.wrap == 0 && plan->step_count > 1 &&
           !weft_plan_collective_in(plan->collective, WEFT_REDUCTIONS);
}

bool weft_engine_rget_begin(weft_task_t *task)
{
    const weft_buffer_desc_t data =
        weft_engine_operand_desc(&task->run->args, &task->step->source, 0);
    if (data.map != NULL || !suits_rget(task) || !task->peer->tx->rget_expose(task, &data)) {
        return false;
    }
    task->state = WEFT_TASK_RGET_EXPOSE;
    weft_engine_task_listen(task);
    weft_engine_task_wake(task);
    return true;
}

weft_status_t weft_engine_rget_expose_turn(weft_task_t *task)
{
    const weft_buffer_desc_t descriptor = {.base = (char *) &task->rget};
    const weft_status_t status =
        task->peer->tx->send(task, WEFT_FLAG_RGET, &descriptor, sizeof task->rget);
    if (status == WEFT_OK) {
        task->state = WEFT_TASK_RGET_WAIT;
    }
    return status;
}

void weft_engine_rget_acknowledged(weft_task_t *task, size_t bytes)
{
    assert(task->state == WEFT_TASK_RGET_WAIT);
    task->peer->tx->rget_withdraw(task);
    weft_engine_task_stop_listening(task);
    task->state = WEFT_TASK_SEND_FIRST;
    task->moved = bytes;
    if (bytes < task->step->bytes) {
        weft_debug(WEFT_LAYER_ENGINE, "rank %d read %zu of %zu bytes: sending the rest",
                   weft_engine_peer_rank(task->run->engine, task->peer), bytes, task->step->bytes);
        weft_engine_send_begin(task);
    }
    weft_engine_task_advance(task, bytes);
}

/* Refuses a flow of another size than the receive's, which is then judged as its fragments come. */
static weft_status_t read_from_sender(weft_task_t *task, size_t bytes)
{
    const weft_step_t *step = task->step;
    if (step->action != WEFT_RECV || task->deferred != NULL || task->rget.bytes != step->bytes ||
        weft_engine_operand_is_mapped(&task->run->args, &step->target)) {
        return WEFT_UNAVAILABLE;
    }
    const weft_buffer_desc_t target =
        weft_engine_operand_desc(&task->run->args, &step->target, task->done);
    return task->peer->rx->rget_read(task, &target, bytes);
}

weft_status_t weft_engine_rget_read_turn(weft_task_t *task)
{
    const size_t turn = task->step->waiter_count > 0 ? RELAYED_TURN_BYTES : WEFT_UNCACHED_BYTES;
    const size_t allowed = weft_min(weft_engine_task_limit(task) - task->done, turn);
    if (allowed == 0) {
        return WEFT_PENDING;
    }
    const size_t bytes = weft_engine_operand_span(&task->step->target, task->done, allowed);
    const weft_status_t status = read_from_sender(task, bytes);
    if (status == WEFT_AGAIN) {
        return status;
    }
    task->moved += status == WEFT_OK ? bytes : 0;
    if (status != WEFT_OK || task->moved == task->step->bytes) {
        const weft_status_t sent = task->peer->tx->send_control(
            task->run->engine, task->peer, task->key, WEFT_FLAG_RGET_ACK, task->moved);
        if (sent != WEFT_OK) {
            assert(status != WEFT_OK); /* a read has made sure of room */
            return sent;
        }
        task->state = WEFT_TASK_RECV;
    }
    if (task->moved == task->step->bytes) {
        weft_engine_task_stop_listening(task);
    }
    weft_engine_task_advance(task, task->moved - task->done);
    return WEFT_OK;
}
