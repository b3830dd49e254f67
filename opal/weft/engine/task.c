/* Runs and their tasks: which step may do how much, and whose turn it is. */
#include <stdlib.h>

#include "weft/base/debug.h"
#include "weft/engine/mismatch.h"
#include "weft/engine/state.h"

enum { FINAL_TURN_BYTES = 1 << 20, MAX_ASKING = 8 };

static size_t task_bytes(const weft_plan_t *plan)
{
    return weft_round_up((size_t) plan->step_count * sizeof(weft_task_t) + 1,
                         WEFT_SCRATCH_ALIGNMENT);
}

static size_t scratch_bytes(const weft_plan_t *plan)
{
    return weft_round_up(plan->scratch_bytes, WEFT_SCRATCH_ALIGNMENT);
}

__attribute__((cold, noinline)) static weft_status_t reallocate(weft_run_t *run, size_t bytes)
{
    weft_engine_run_trim(run, 0);
    run->tasks = aligned_alloc(WEFT_SCRATCH_ALIGNMENT, bytes);
    if (run->tasks == NULL) {
        weft_log("cannot allocate %zu KiB for %s. Free memory, or raise the job's limit.",
                 bytes >> 10, weft_plan_collective_name(run->args.plan->collective));
        return WEFT_NO_MEMORY;
    }
    run->capacity = bytes;
    return WEFT_OK;
}

static inline weft_status_t reserve(weft_run_t *run, bool may_defer)
{
    const weft_plan_t *plan = run->args.plan;
    const size_t bytes = task_bytes(plan) + scratch_bytes(plan) +
                         (may_defer ? weft_engine_deferred_scratch_bytes(&run->args) : 0);
    if (bytes > run->capacity && reallocate(run, bytes) != WEFT_OK) {
        return WEFT_NO_MEMORY;
    }
    run->args.buffers[WEFT_BUFFER_SCRATCH].base = (char *) run->tasks + task_bytes(plan);
    return WEFT_OK;
}

weft_status_t weft_engine_run_reserve(weft_run_t *run)
{
    return reserve(run, weft_engine_args_may_defer(&run->args));
}

void weft_engine_run_trim(weft_run_t *run, size_t keep)
{
    if (run->capacity > keep) {
        free(run->tasks);
        run->tasks = NULL;
        run->capacity = 0;
    }
}

static void run_finish(weft_run_t *run)
{
    weft_node_remove(&run->node);
    weft_list_append(&run->engine->finished, &run->node);
}

static void task_init(weft_run_t *run, weft_task_t *task, const weft_step_t *step)
{
    weft_node_init(&task->ready);
    weft_node_init(&task->listener);
    weft_node_init(&task->buffered);
    task->run = run;
    task->step = step;
    task->peer = NULL;
    task->stream = NULL;
    task->driver = NULL;
    task->done = task->moved = task->credit = 0;
    task->deferred = NULL;
    task->lent = 0;
    task->state = step->action == WEFT_SEND       ? WEFT_TASK_SEND_FIRST
                  : weft_plan_step_receives(step) ? WEFT_TASK_RECV
                                                  : WEFT_TASK_LOCAL;
    task->is_bundle = task->is_held = false;
    task->is_block = weft_engine_step_is_block(&run->args, step);
}

static void task_begin(weft_task_t *task)
{
    const weft_run_t *run = task->run;
    const weft_step_t *step = task->step;
    if (task->state == WEFT_TASK_LOCAL) {
        weft_engine_task_wake(task);
        return;
    }
    task->peer = weft_engine_step_peer(run->engine, &run->args, step);
    task->key = weft_engine_step_key(&run->args, step);
    if (task->state == WEFT_TASK_RECV) {
        weft_engine_receive_begin(task);
    } else if (task->state == WEFT_TASK_SEND_FIRST &&
               (step->bytes <= WEFT_RGET_THRESHOLD || task->driver != NULL ||
                !weft_engine_rget_begin(task))) {
        weft_engine_send_begin(task);
    }
}

void weft_engine_run_begin(weft_engine_t *engine, weft_run_t *run)
{
    const weft_plan_t *plan = run->args.plan;
    const bool may_defer = weft_engine_args_may_defer(&run->args);
    run->engine = engine;
    run->overdue = run->has_regions = false;
    run->lockstep = (weft_lockstep_t){.enforced = plan->lead != 0};
    weft_list_append(&engine->active, &run->node);
    atomic_store_explicit(&engine->skips, 0, memory_order_relaxed);

    run->status =
        weft_engine_is_healthy(engine) ? WEFT_OK : weft_engine_comm_status(engine, run->args.comm);
    if (run->status == WEFT_OK) {
        run->status = reserve(run, may_defer);
    }
    if (run->status != WEFT_OK) {
        weft_engine_comm_fail(engine, run->args.comm, run->status);
    }
    if (run->status != WEFT_OK || plan->step_count == 0) {
        run_finish(run);
        return;
    }
    run->unfinished_tasks = plan->step_count;
    for (int i = 0; i < plan->step_count; i++) {
        task_init(run, &run->tasks[i], &plan->steps[i]);
    }
    if (may_defer) {
        weft_engine_deferred_init(run, scratch_bytes(plan));
    }
    /* In a loop of its own, since a receive that finds a short message shortens other tasks. */
    for (int i = 0; i < plan->step_count; i++) {
        if (plan->steps[i].multicast != 0) {
            weft_engine_multicast_begin(&run->tasks[i]);
        }
        task_begin(&run->tasks[i]);
    }
}

void weft_engine_task_drop(weft_task_t *task)
{
    weft_engine_task_stop_listening(task);
    if (task->state != WEFT_TASK_DROPPED) {
        task->state = WEFT_TASK_DROPPED;
        weft_engine_task_advance(task, 0);
    }
}

void weft_engine_run_shorten(weft_run_t *run)
{
    const weft_plan_t *plan = run->args.shortened;
    for (int i = 0; i < plan->step_count; i++) {
        weft_task_t *task = &run->tasks[i];
        task->step = &plan->steps[i];
        const bool sends =
            task->state == WEFT_TASK_SEND_FIRST || task->state == WEFT_TASK_SEND_REST;
        if (task->step->bytes == 0 && run->args.plan->steps[i].bytes != 0) {
            weft_engine_task_drop(task);
        } else if (sends && task->credit >= task->step->bytes) {
            weft_engine_task_stop_listening(task);
        }
    }
}

void weft_engine_run_abandon(weft_run_t *run, weft_status_t status)
{
    weft_debug(WEFT_LAYER_ENGINE, "abandoning %s, call %u: %s",
               weft_plan_collective_name(run->args.plan->collective), run->args.call,
               weft_status_text(status));
    for (int i = 0; i < run->args.plan->step_count; i++) {
        weft_task_t *task = &run->tasks[i];
        weft_node_remove(&task->ready);
        weft_engine_task_stop_listening(task);
        if (task->state == WEFT_TASK_RGET_EXPOSE || task->state == WEFT_TASK_RGET_WAIT) {
            task->peer->tx->rget_withdraw(task);
        }
        if (task->deferred != NULL && task->deferred->in_flight == 0) {
            weft_node_remove(&task->deferred->node);
        }
    }
    run->status = status;
    weft_node_remove(&run->node);
    weft_list_append(&run->engine->failing, &run->node);
}

bool weft_engine_run_is_busy(const weft_run_t *run)
{
    for (int i = 0; i < run->args.plan->step_count; i++) {
        const weft_task_t *task = &run->tasks[i];
        if (task->lent != 0 || (task->deferred != NULL && task->deferred->in_flight != 0)) {
            return true;
        }
    }
    return false;
}

void weft_engine_run_retire(weft_run_t *run)
{
    for (int i = 0; i < run->args.plan->step_count; i++) {
        weft_engine_unexpected_free_all(&run->tasks[i].buffered);
    }
    run_finish(run);
}

size_t weft_engine_task_limit(const weft_task_t *task)
{
    const weft_step_t *step = task->step;
    size_t limit = step->bytes;
    for (int i = 0; i < step->wait_count; i++) {
        const weft_task_t *awaited = &task->run->tasks[step->waits[i].step];
        if (awaited->is_bundle && awaited->done < awaited->step->bytes) {
            return 0;
        }
        limit = weft_min(
            limit, weft_plan_wait_limit(&step->waits[i], awaited->done, awaited->step->bytes));
    }
    return limit;
}

static double share_sent(const weft_task_t *task)
{
    return (double) task->moved / (double) weft_max(task->step->bytes, 1);
}

/* A link's window goes to the flow that is furthest behind, so that all end together. */
static void queue_by_progress(weft_node_t *sending, weft_task_t *task)
{
    const double share = share_sent(task);
    weft_node_t *place = sending->previous;
    while (place != sending && share_sent(WEFT_OWNER(place, weft_task_t, ready)) > share) {
        place = place->previous;
    }
    weft_node_insert_after(place, &task->ready);
}

void weft_engine_task_wake(weft_task_t *task)
{
    const weft_step_t *step = task->step;
    if (!weft_node_alone(&task->ready) ||
        (task->done == step->bytes && (step->bytes != 0 || task->state != WEFT_TASK_SEND_FIRST))) {
        return;
    }
    weft_engine_t *engine = task->run->engine;
    if (step->action == WEFT_SEND && !task->peer->tx->attr->in_order) {
        queue_by_progress(&engine->sending, task);
    } else if (task->state != WEFT_TASK_RECV || !weft_node_alone(&task->buffered)) {
        weft_list_append(&engine->ready, &task->ready);
    }
}

void weft_engine_task_advance(weft_task_t *task, size_t bytes)
{
    const weft_step_t *step = task->step;
    weft_run_t *run = task->run;
    task->done += bytes;
    assert(task->done <= step->bytes && run->status == WEFT_OK);
    for (int i = 0; i < step->waiter_count; i++) {
        weft_engine_task_wake(&run->tasks[step->waiters[i]]);
    }
    if (task->done == step->bytes) {
        weft_node_remove(&task->ready);
        if (--run->unfinished_tasks == 0) {
            run_finish(run);
        }
    }
}

/* A step that nobody waits for takes longer turns, to finish before the others push its source out
 * of the cache. But not if a link would stand idle meanwhile. */
static size_t local_turn_bytes(const weft_task_t *task)
{
    const bool hurries = task->step->waiter_count == 0 && task->step->bytes < WEFT_UNCACHED_BYTES &&
                         !weft_engine_uses_net(task->run->engine);
    return hurries ? FINAL_TURN_BYTES : WEFT_TURN_BYTES;
}

size_t weft_engine_task_local_bytes(const weft_task_t *task)
{
    const weft_plan_t *plan = task->run->args.plan;
    const bool reduces = task->step->action == WEFT_REDUCE_LOCAL;
    const size_t unit = reduces || plan->unit <= WEFT_MAX_FUSED_UNIT ? plan->unit : 1;
    const size_t turn = local_turn_bytes(task);
    const size_t bytes = weft_min(weft_engine_task_limit(task) - task->done, weft_max(turn, unit));
    return weft_round_down(weft_engine_step_span(task->step, task->done, bytes), unit);
}

static weft_status_t local_turn(weft_task_t *task)
{
    const size_t bytes = weft_engine_task_local_bytes(task);
    if (bytes == 0) {
        return WEFT_PENDING;
    }
    if (task->deferred != NULL) {
        weft_engine_deferred_queue(task);
        return WEFT_PENDING;
    }
    weft_engine_run_perform(task->run, task->step, task->done, bytes, NULL);
    weft_engine_task_advance(task, bytes);
    return WEFT_OK;
}

static weft_status_t task_turn(weft_task_t *task)
{
    switch (task->state) {
    case WEFT_TASK_SEND_FIRST:
    case WEFT_TASK_SEND_REST:
        return task->driver != NULL ? weft_engine_multicast_turn(task)
                                    : weft_engine_send_turn(task);
    case WEFT_TASK_RECV:
    case WEFT_TASK_RECV_CREDIT:
        return weft_engine_receive_turn(task);
    case WEFT_TASK_LOCAL:
        return local_turn(task);
    case WEFT_TASK_RGET_EXPOSE:
        return weft_engine_rget_expose_turn(task);
    case WEFT_TASK_RGET_READ:
        return weft_engine_rget_read_turn(task);
    default:
        return WEFT_PENDING;
    }
}

/* A few of the tasks that want the same room ask for it in every pass. The others are parked, so a
 * pass takes no longer with thousands of calls outstanding. Returns whether this one is. */
static bool park_task(weft_engine_t *engine, weft_task_t *task)
{
    assert(weft_node_alone(&task->ready));
    weft_wait_queue_t *queue = task->is_held ? NULL : task->peer->tx->wait_queue(task);
    if (queue == NULL) {
        return false;
    }
    if (weft_node_alone(&queue->node)) {
        weft_list_append(&engine->wait_queues, &queue->node);
    }
    const bool parks = ++queue->asking > MAX_ASKING;
    if (parks) {
        weft_list_append(&queue->parked, &task->ready);
    }
    return parks;
}

/* After a pass: wakes a parked task wherever none was refused. Returns how many. */
static int unpark_tasks(weft_engine_t *engine)
{
    int count = 0;
    for (weft_node_t *node = engine->wait_queues.next, *next; node != &engine->wait_queues;
         node = next) {
        next = node->next;
        weft_wait_queue_t *queue = WEFT_OWNER(node, weft_wait_queue_t, node);
        if (queue->asking == 0 && !weft_node_alone(&queue->parked)) {
            count++;
            weft_engine_task_wake(WEFT_OWNER(weft_list_pop(&queue->parked), weft_task_t, ready));
        }
        queue->asking = 0;
        if (weft_node_alone(&queue->parked)) {
            weft_node_remove(node);
        }
    }
    return count;
}

/* Gives turns until `queue` is empty. Tasks that find no room go to `refused`, or if that is NULL
 * are woken again. Returns the number of events. */
static inline int serve_queue(weft_engine_t *engine, weft_node_t *queue, weft_node_t *refused)
{
    int events = 0;
    for (weft_node_t *node; (node = weft_list_pop(queue)) != NULL;) {
        weft_task_t *task = WEFT_OWNER(node, weft_task_t, ready);
        const weft_status_t status = task_turn(task);
        events += status == WEFT_OK;
        /* A transport that refuses a task may poll, and so wake it. It is then queued already. */
        if (status == WEFT_AGAIN && (!weft_node_alone(&task->ready) || park_task(engine, task))) {
            continue;
        }
        if (status == WEFT_AGAIN && refused != NULL) {
            queue_by_progress(refused, task);
        } else if (status == WEFT_OK || status == WEFT_AGAIN) {
            weft_engine_task_wake(task);
        } else if (status != WEFT_PENDING) {
            weft_engine_comm_fail(engine, task->run->args.comm, status);
        }
    }
    return events;
}

int weft_engine_tasks_send(weft_engine_t *engine)
{
    weft_node_t refused;
    weft_node_init(&refused);
    const int events = serve_queue(engine, &engine->sending, &refused);
    weft_list_move(&refused, &engine->sending);
    return events;
}

int weft_engine_tasks_run(weft_engine_t *engine)
{
    int events = 0;
    if (!weft_node_alone(&engine->ready)) {
        weft_node_t turns; /* one each: those that are woken meanwhile wait for the next pass */
        weft_list_move(&engine->ready, &turns);
        events += serve_queue(engine, &turns, NULL);
    }
    if (!weft_node_alone(&engine->sending)) {
        events += weft_engine_tasks_send(engine);
    }
    if (!weft_node_alone(&engine->wait_queues)) {
        events += unpark_tasks(engine);
    }
    return events;
}
