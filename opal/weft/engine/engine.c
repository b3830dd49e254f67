/* The engine's life, its lock and its passes. */
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "weft/base/sparse.h"
#include "weft/engine/mismatch.h"
#include "weft/engine/state.h"

/* A net with ports of its own is polled by system calls, and is never at rest. While it has nothing
 * to do, it is left out of most turns of the application's own progress loop. */
enum { IDLE_SKIPS = 15 };

weft_engine_t *weft_engine_create(int job_size, int job_rank, weft_net_t *net, bool threaded)
{
    weft_engine_t *engine = aligned_alloc(_Alignof(weft_engine_t), sizeof *engine);
    weft_engine_peer_t *peers = weft_sparse_alloc(job_size, sizeof *peers);
    weft_front_t **fronts =
        calloc(weft_min((size_t) job_size, WEFT_MAX_WRITERS), sizeof(weft_front_t *));
    if (engine == NULL || peers == NULL || fronts == NULL) {
        free(fronts);
        free(engine);
        weft_sparse_free(peers, job_size, sizeof *peers);
        return NULL;
    }
    *engine = (weft_engine_t){.threaded = threaded,
                              .lock = net != NULL ? weft_net_get_lock(net) : &engine->own_lock,
                              .own_lock.mutex = PTHREAD_MUTEX_INITIALIZER,
                              .alarm = -1,
                              .job_rank = job_rank,
                              .job_size = job_size,
                              .peers = peers,
                              .shm.fronts = fronts,
                              .net = net};
    weft_engine_queue_init(&engine->handed);
    weft_engine_backlog_init(&engine->backlog);
    weft_index_init(&engine->listeners);
    weft_wait_queue_init(&engine->shm.drivers);
    weft_node_t *lists[] = {&engine->active,         &engine->failing,
                            &engine->finished,       &engine->polled,
                            &engine->ready,          &engine->sending,
                            &engine->failures.comms, &engine->failures.notices,
                            &engine->waiting_inline, &engine->deferred,
                            &engine->wait_queues};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        weft_node_init(lists[i]);
    }
    if (net != NULL) {
        weft_transport_net_attach(engine);
    }
    return engine;
}

void weft_engine_destroy(weft_engine_t *engine)
{
    if (engine == NULL) {
        return;
    }
    while (!weft_node_alone(&engine->active)) {
        weft_engine_run_abandon(WEFT_OWNER(engine->active.next, weft_run_t, node), WEFT_FAILED);
    }
    while (!weft_node_alone(&engine->failing)) {
        weft_engine_run_retire(WEFT_OWNER(engine->failing.next, weft_run_t, node));
    }
    weft_transport_shm_disconnect(engine);
    weft_engine_backlog_free(engine);
    weft_engine_failures_free(engine);
    weft_node_remove(&engine->wait_queues); /* the net's may outlive it */
    free(engine->shm.fronts);
    weft_sparse_free(engine->peers, engine->job_size, sizeof *engine->peers);
    free(engine);
}

void weft_engine_poll_always(weft_engine_t *engine, bool always)
{
    weft_engine_acquire(engine);
    engine->polls_always = always;
    weft_engine_release(engine);
}

bool weft_engine_has_runs(weft_engine_t *engine)
{
    weft_engine_lock(engine);
    const bool has_runs =
        !weft_node_alone(&engine->active) || !weft_engine_queue_is_empty(&engine->handed);
    weft_engine_unlock(engine);
    return has_runs;
}

bool weft_engine_uses_net(const weft_engine_t *engine)
{
    return atomic_load_explicit(&engine->net_is_used, memory_order_relaxed);
}

void weft_engine_lock(weft_engine_t *engine)
{
    weft_engine_acquire(engine);
}

/* Finished runs are handed back outside the lock, because their owners may start others. */
void weft_engine_unlock(weft_engine_t *engine)
{
    if (weft_node_alone(&engine->finished)) {
        weft_engine_release(engine);
        return;
    }
    weft_node_t finished;
    weft_list_move(&engine->finished, &finished);
    weft_engine_release(engine);
    for (weft_node_t *node; (node = weft_list_pop(&finished)) != NULL;) {
        weft_run_t *run = WEFT_OWNER(node, weft_run_t, node);
        run->finished(run, run->status);
    }
}

int weft_engine_take_handed(weft_engine_t *engine)
{
    int count = 0;
    for (; !weft_engine_queue_is_empty(&engine->handed); count++) {
        weft_engine_run_begin(engine, weft_engine_queue_pop(&engine->handed));
    }
    return count;
}

/* Whether frames go through ports of Weft's own, rather than through Open MPI. */
static bool uses_own_ports(const weft_engine_t *engine)
{
    return weft_engine_uses_net(engine) && weft_net_descriptor(engine->net) >= 0;
}

int weft_engine_pass(weft_engine_t *engine)
{
    if (engine->shm.confirmed < engine->job_size) {
        weft_transport_shm_confirm(engine);
    }
    const bool drives_net = weft_engine_uses_net(engine) && weft_engine_owns_net(engine);
    return weft_engine_pass_local(engine, drives_net ? weft_net_progress(engine->net) : 0);
}

int weft_engine_pass_local(weft_engine_t *engine, int events)
{
    events += weft_engine_peers_poll(engine, false);
    events += weft_engine_tasks_run(engine);
    if (events == 0) {
        /* Only now is it worth copying fragments that are in the way of others. */
        events = weft_engine_peers_poll(engine, true);
    }
    if (events == 0 && uses_own_ports(engine)) {
        weft_engine_keepalive(engine);
    }
    if (!weft_engine_is_healthy(engine)) {
        weft_engine_failures_handle(engine);
    }
    return events;
}

/* Keeps the cost to the application's own messages down to a few instructions. */
static bool is_at_rest(const weft_engine_t *engine)
{
    return weft_node_alone(&engine->active) && engine->shm.confirmed == engine->job_size &&
           weft_engine_is_healthy(engine) && weft_engine_queue_is_empty(&engine->handed) &&
           !weft_engine_backlog_blocks_senders(&engine->backlog);
}

int weft_engine_progress(weft_engine_t *engine)
{
    const int skips = atomic_load_explicit(&engine->skips, memory_order_relaxed);
    if (skips > 0) { /* with no heartbeat, so that the monitor steps in if the turns are slow */
        atomic_store_explicit(&engine->skips, skips - 1, memory_order_relaxed);
        return 0;
    }
    if (engine->threaded) {
        weft_net_lock_heartbeat(engine->lock);
    } else if (is_at_rest(engine)) {
        return 0;
    }
    if (!weft_engine_try_lock(engine)) {
        return 0;
    }
    int events = weft_engine_take_handed(engine) + weft_engine_pass(engine);
    if (!weft_node_alone(&engine->deferred) && !weft_net_in_background &&
        weft_engine_deferred_progress(engine)) {
        events += 1 + weft_engine_tasks_run(engine);
    }
    if (events == 0 && weft_engine_backlog_blocks_senders(&engine->backlog) &&
        !weft_net_in_background) {
        events = weft_engine_backlog_unblock(engine);
    }
    if (events == 0 && ++engine->idle_passes % WEFT_SPINS_PER_PLAN_CHECK == 0) {
        weft_engine_mismatch_check_plans(engine);
    }
    if (events == 0 && !engine->polls_always && weft_node_alone(&engine->active) &&
        uses_own_ports(engine)) {
        atomic_store_explicit(&engine->skips, IDLE_SKIPS, memory_order_relaxed);
    }
    weft_engine_unlock(engine);
    return events;
}

static bool start_here(weft_engine_t *engine, weft_run_t *run)
{
    if (!weft_engine_try_lock(engine)) {
        return false;
    }
    weft_engine_take_handed(engine);
    weft_engine_run_begin(engine, run);
    weft_engine_tasks_run(engine);
    weft_engine_peers_poll(engine, false);
    if (!weft_engine_is_healthy(engine)) {
        weft_engine_failures_handle(engine);
    }
    weft_engine_unlock(engine);
    return true;
}

void weft_engine_start(weft_engine_t *engine, weft_run_t *run)
{
    const bool delegates = atomic_load_explicit(&engine->delegates, memory_order_relaxed);
    const bool handed = delegates || !start_here(engine, run);
    while (handed && !weft_engine_queue_push(&engine->handed, run) && !start_here(engine, run)) {
        sched_yield();
    }
    /* The monitor may have held the lock on its way to sleep. */
    if (handed && !delegates && engine->net != NULL) {
        weft_net_monitor_wake(engine->net);
    }
    /* A read-modify-write, so that a thread that is falling asleep sees the run or is seen. */
    if (engine->alarm >= 0 && atomic_fetch_add(&engine->sleepers, 0) > 0) {
        eventfd_write(engine->alarm, 1);
    }
}

void weft_engine_fail(weft_engine_t *engine, const weft_comm_t *comm, weft_status_t status)
{
    weft_engine_lock(engine);
    weft_engine_comm_fail(engine, comm, status);
    weft_engine_failures_handle(engine);
    weft_engine_unlock(engine);
}
