/* The receiving end of a flow: matching, buffering and credit. */
#include "weft/engine/mismatch.h"
#include "weft/engine/state.h"

enum {
    /* How far a sender may get ahead of a receive that has started but cannot go on. */
    MAX_WINDOW_BYTES = 1 << 20,
    WINDOW_BYTES_PER_CALL = 32 << 20,
};

static bool is_end_of_flow(const weft_task_t *task, weft_key_t key, bool sends)
{
    return weft_engine_key_equal(task->key, key) && (task->step->action == WEFT_SEND) == sends;
}

static weft_task_t *find_indexed(const weft_index_t *index, const weft_engine_peer_t *peer,
                                 weft_key_t key, bool sends)
{
    const weft_node_t *bucket = weft_index_bucket(index, weft_engine_flow_hash(peer, key));
    for (weft_node_t *node = bucket->next; node != bucket; node = node->next) {
        weft_task_t *task = WEFT_OWNER(node, weft_task_t, indexed.node);
        if (task->peer == peer && is_end_of_flow(task, key, sends)) {
            return task;
        }
    }
    return NULL;
}

/* The few listeners that are not indexed come first in their peer's list. */
static weft_task_t *find_listener(const weft_engine_peer_t *peer, weft_key_t key, bool sends)
{
    for (weft_node_t *node = peer->listeners.next; node != &peer->listeners; node = node->next) {
        weft_task_t *task = WEFT_OWNER(node, weft_task_t, listener);
        if (is_end_of_flow(task, key, sends)) {
            return task;
        }
        if (task->is_indexed) {
            return find_indexed(&task->run->engine->listeners, peer, key, sends);
        }
    }
    return NULL;
}

size_t weft_engine_receive_usable(const weft_task_t *task)
{
    const size_t bytes = weft_engine_task_limit(task) - task->done;
    const bool splits_elements =
        task->step->action == WEFT_RECV_REDUCE && task->done + bytes < task->step->bytes;
    return splits_elements ? weft_round_down(bytes, task->run->args.plan->unit) : bytes;
}

static inline void consume_data(weft_task_t *task, const char *data, size_t bytes)
{
    assert(task->deferred == NULL || bytes == 0);
    if (task->step->forwards && bytes != 0 && weft_engine_send_reduced(task, data, bytes)) {
        return;
    }
    for (size_t used = 0; used < bytes;) {
        const size_t span = weft_engine_step_span(task->step, task->done + used, bytes - used);
        weft_engine_run_perform(task->run, task->step, task->done + used, span, data + used);
        used += span;
    }
    if (bytes != 0) {
        weft_engine_task_advance(task, bytes);
    }
}

/* Uses buffered fragments as far as the task's waits allow, or has that done later. */
static void consume_buffered(weft_task_t *task)
{
    if (task->deferred != NULL) {
        weft_engine_deferred_queue(task);
        return;
    }
    bool more = true;
    for (weft_node_t *node = task->buffered.next; more && node != &task->buffered;) {
        weft_unexpected_t *fragment = WEFT_OWNER(node, weft_unexpected_t, node);
        node = node->next;
        const size_t bytes =
            weft_min(fragment->bytes - fragment->used, weft_engine_receive_usable(task));
        consume_data(task, fragment->data + fragment->used, bytes);
        more = weft_engine_unexpected_consume(fragment, bytes);
    }
}

/* Counts a fragment as arrived, or fails the comm. Returns whether it has data for the task. */
static inline bool accept_fragment(weft_task_t *task, const char *data, size_t bytes,
                                   unsigned flags)
{
    weft_run_t *run = task->run;
    const bool as_planned =
        flags == (unsigned) (WEFT_FLAG_LAST | task->is_block * WEFT_FLAG_BLOCK) &&
        task->moved + bytes == task->step->bytes;
    const weft_status_t status =
        as_planned ? WEFT_OK
                   : weft_engine_mismatch_check(&run->args, (int) (task - run->tasks), task->moved,
                                                bytes, flags, task->peer->rx->attr->in_order);
    if (status == WEFT_PENDING) {
        weft_engine_run_shorten(run);
    } else if (status != WEFT_OK) {
        weft_engine_comm_fail(run->engine, run->args.comm, status);
        weft_engine_task_stop_listening(task);
        return false;
    }
    if ((flags & WEFT_FLAG_RGET) != 0) {
        assert(bytes == sizeof task->rget);
        memcpy(&task->rget, data, sizeof task->rget);
        task->state = WEFT_TASK_RGET_READ;
        return false;
    }
    task->moved += bytes;
    if (task->step->bytes == 0) {
        weft_engine_task_drop(task);
    } else if ((flags & WEFT_FLAG_LAST) != 0) {
        weft_engine_task_stop_listening(task);
    } else if ((flags & WEFT_FLAG_RTS) != 0) {
        task->state = WEFT_TASK_RECV_CREDIT;
    }
    return bytes != 0;
}

void weft_engine_receive_begin(weft_task_t *task)
{
    weft_engine_peer_t *peer = task->peer;
    task->is_bundle = weft_engine_step_is_bundle(&task->run->args, task->step);
    weft_engine_task_listen(task);
    while (peer->backlog.count != 0 && !weft_node_alone(&task->listener)) {
        weft_unexpected_t *fragment = weft_engine_backlog_take(task->run->engine, peer, task->key);
        if (fragment == NULL) {
            break;
        }
        if (accept_fragment(task, fragment->data, fragment->bytes, fragment->flags)) {
            weft_list_append(&task->buffered, &fragment->node);
        } else {
            free(fragment);
        }
    }
    weft_engine_task_wake(task);
}

/* Gives credit for what could be used at once, or else for a window of buffered fragments. */
static weft_status_t send_credit(weft_task_t *task)
{
    const size_t total = task->step->bytes;
    const size_t steps = (size_t) task->run->args.plan->step_count;
    const size_t window =
        weft_max(WEFT_MIN_EAGER, weft_min(MAX_WINDOW_BYTES, WINDOW_BYTES_PER_CALL / steps));
    const size_t usable = task->deferred != NULL ? 0 : weft_engine_receive_usable(task);
    const size_t credit = weft_min(total, task->done + weft_max(window, usable));
    if (credit < total && credit < task->credit + window / 2) {
        return WEFT_PENDING;
    }
    const weft_status_t status = task->peer->tx->send_control(task->run->engine, task->peer,
                                                              task->key, WEFT_FLAG_CREDIT, credit);
    if (status == WEFT_OK) {
        task->credit = credit;
        task->state = credit < total ? WEFT_TASK_RECV_CREDIT : WEFT_TASK_RECV;
    }
    return status;
}

weft_status_t weft_engine_receive_turn(weft_task_t *task)
{
    const size_t before = task->done;
    consume_buffered(task);
    const weft_status_t status =
        task->state == WEFT_TASK_RECV_CREDIT ? send_credit(task) : WEFT_PENDING;
    return status == WEFT_PENDING && task->done != before ? WEFT_OK : status;
}

static bool receive_data(weft_engine_t *engine, weft_engine_peer_t *peer,
                         const weft_arrival_t *arrival, bool may_copy)
{
    weft_task_t *task = find_listener(peer, arrival->key, false);
    if (task == NULL) {
        if (may_copy) {
            weft_engine_backlog_add(engine, peer, arrival);
        }
        return may_copy;
    }
    if (!weft_node_alone(&task->buffered)) {
        consume_buffered(task);
    }
    const size_t wanted = weft_node_alone(&task->buffered)
                              ? weft_min(weft_engine_receive_usable(task), arrival->bytes)
                              : 0;
    if (wanted < arrival->bytes && !may_copy) {
        return false;
    }
    if (accept_fragment(task, arrival->data, arrival->bytes, arrival->flags)) {
        const size_t used = task->deferred != NULL ? 0 : wanted;
        consume_data(task, arrival->data, used);
        weft_unexpected_t *rest =
            used < arrival->bytes ? weft_engine_unexpected_create(engine, arrival) : NULL;
        if (rest != NULL) {
            rest->used = used;
            weft_list_append(&task->buffered, &rest->node);
        }
    }
    weft_engine_task_wake(task);
    return true;
}

bool weft_engine_receive(weft_engine_t *engine, weft_engine_peer_t *peer,
                         const weft_arrival_t *arrival, bool may_copy)
{
    if (engine->failures.fatal != WEFT_OK) { /* a fragment is missing, so later ones are useless */
        return true;
    }
    if ((arrival->flags & (WEFT_FLAG_FAILURE | WEFT_FLAG_CREDIT | WEFT_FLAG_RGET_ACK)) == 0) {
        return receive_data(engine, peer, arrival, may_copy);
    }
    if (arrival->flags == WEFT_FLAG_FAILURE) {
        weft_engine_comm_failed_elsewhere(engine, arrival->key.sequence, arrival->value);
        return true;
    }
    weft_task_t *task = find_listener(peer, arrival->key, true);
    if (task != NULL && arrival->flags == WEFT_FLAG_CREDIT) {
        weft_engine_send_credited(task, arrival->value);
    } else if (task != NULL) {
        weft_engine_rget_acknowledged(task, arrival->value);
    }
    return true;
}

void *weft_engine_receive_landing(weft_engine_peer_t *peer, weft_key_t key, size_t offset,
                                  size_t bytes, void **lender)
{
    weft_task_t *task = find_listener(peer, key, false);
    if (task == NULL || task->step->action != WEFT_RECV || task->deferred != NULL ||
        weft_engine_operand_is_mapped(&task->run->args, &task->step->target) ||
        offset < task->moved || offset + bytes > weft_engine_task_limit(task) ||
        weft_engine_operand_span(&task->step->target, offset, bytes) < bytes) {
        return NULL;
    }
    if (lender != NULL) {
        task->lent++;
        *lender = task;
    }
    return weft_engine_operand_address(&task->run->args, &task->step->target, offset);
}
