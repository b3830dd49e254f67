/* The engine object, which joins the parts. Private to this directory.
 * Threading: everything here needs the engine's lock, unless it is atomic. */
#ifndef WEFT_ENGINE_STATE_H
#define WEFT_ENGINE_STATE_H

#include <assert.h>
#include <pthread.h>

#include "weft/engine/failure.h"
#include "weft/engine/flow.h"
#include "weft/engine/perform.h"
#include "weft/engine/queue.h"

struct weft_engine {
    weft_queue_t handed; /* runs to start, from threads that are not driving */

    bool threaded;
    bool driven;           /* stands in for the lock in an engine that is not threaded */
    weft_net_lock_t *lock; /* the net's, or `own_lock` if there is no net */
    weft_net_lock_t own_lock;
    atomic_int skips;        /* calls of weft_engine_progress that are to do nothing */
    bool polls_always;       /* so it skips none */
    atomic_bool delegates;   /* progress threads start the runs */
    atomic_int sleepers;     /* threads to wake, through `alarm`, when a run starts */
    int alarm;               /* an eventfd, or -1 while there are no threads */
    atomic_bool net_is_used; /* on one host, only if somebody could not attach */

    int job_size;
    int job_rank;
    weft_engine_peer_t *peers;          /* by rank; zeros until weft_engine_peer_get meets one */
    weft_engine_peer_t *first_pollable; /* of those whose `rx` is polled */
    weft_net_t *net;

    weft_node_t active;   /* runs */
    weft_node_t failing;  /* runs whose buffers a transport or an operation may still be using */
    weft_node_t finished; /* runs to hand back once the lock is released */
    weft_node_t waiting_inline; /* inline calls that have waited for long */
    weft_node_t polled;         /* peers */
    weft_node_t ready;          /* tasks, in turn */
    weft_node_t sending;     /* sends whose transport is not `in_order`, the least advanced first */
    weft_node_t wait_queues; /* of transports that have refused tasks */
    weft_node_t deferred;    /* see deferred.h */

    unsigned idle_passes;
    uint64_t plan_check_ns; /* when weft_engine_mismatch_check_plans last looked */
    weft_failures_t failures;
    weft_backlog_t backlog;
    weft_index_t listeners; /* those that were not among their peer's first few */

    struct {                       /* the shared-memory transport's own */
        weft_outbox_t outbox;      /* its front is NULL without rings */
        weft_front_t **fronts;     /* by place on the host; NULL where not mapped */
        weft_wait_queue_t drivers; /* of multicasts */
        bool has_cores;
        weft_peer_read_fn *read_peer;
        int connected;   /* peers whose rings are both mapped here */
        int confirmed;   /* all ranks below this one are known to use them */
        uint64_t passes; /* while some are not */
    } shm;
};

static inline bool weft_engine_is_healthy(const weft_engine_t *engine)
{
    return engine->failures.health == WEFT_HEALTHY;
}

static inline void weft_engine_acquire(weft_engine_t *engine)
{
    if (engine->threaded) {
        pthread_mutex_lock(&engine->lock->mutex);
    } else {
        engine->driven = true;
    }
}

/* Unlike weft_engine_unlock, hands back no finished runs. */
static inline void weft_engine_release(weft_engine_t *engine)
{
    if (engine->threaded) {
        pthread_mutex_unlock(&engine->lock->mutex);
    } else {
        engine->driven = false;
    }
}

static inline bool weft_engine_try_lock(weft_engine_t *engine)
{
    if (engine->threaded) {
        return pthread_mutex_trylock(&engine->lock->mutex) == 0;
    }
    const bool free = !engine->driven;
    engine->driven = true;
    return free;
}

/* Whether the driving thread may use the net. */
static inline bool weft_engine_owns_net(const weft_engine_t *engine)
{
    return !weft_net_in_background || weft_net_descriptor(engine->net) >= 0;
}

static inline int weft_engine_peer_rank(const weft_engine_t *engine, const weft_engine_peer_t *peer)
{
    return (int) (peer - engine->peers);
}

static inline bool weft_engine_has_met(const weft_engine_t *engine, int job_rank)
{
    return engine->peers[job_rank].tx != NULL;
}

static inline weft_engine_peer_t *weft_engine_peer_get(const weft_engine_t *engine, int job_rank)
{
    if (!weft_engine_has_met(engine, job_rank)) {
        weft_engine_peer_init(&engine->peers[job_rank]);
    }
    return &engine->peers[job_rank];
}

static inline weft_engine_peer_t *weft_engine_step_peer(const weft_engine_t *engine,
                                                        const weft_run_args_t *args,
                                                        const weft_step_t *step)
{
    return weft_engine_peer_get(engine, args->comm->job_ranks[step->peer]);
}

enum { WEFT_UNINDEXED_LISTENERS = 4 };

/* Has the engine match the peer's fragments with the task, and poll for them. */
static inline void weft_engine_task_listen(weft_task_t *task)
{
    weft_engine_peer_t *peer = task->peer;
    assert(weft_node_alone(&task->listener));
    weft_list_append(&peer->listeners, &task->listener);
    const weft_node_t *before = task->listener.previous;
    task->is_indexed =
        peer->listener_count++ >= WEFT_UNINDEXED_LISTENERS ||
        (before != &peer->listeners && WEFT_OWNER(before, weft_task_t, listener)->is_indexed);
    if (task->is_indexed) {
        weft_index_add(&task->run->engine->listeners, &task->indexed,
                       weft_engine_flow_hash(peer, task->key));
    }
    if (peer->rx->poll != NULL && weft_node_alone(&peer->polled)) {
        weft_list_append(&task->run->engine->polled, &peer->polled);
    }
}

static inline void weft_engine_task_stop_listening(weft_task_t *task)
{
    if (!weft_node_alone(&task->listener)) {
        weft_node_remove(&task->listener);
        if (task->is_indexed) {
            weft_index_remove(&task->run->engine->listeners, &task->indexed);
        }
        if (--task->peer->listener_count == 0) {
            weft_node_remove(&task->peer->polled);
        }
    }
}

/* One pass over the transports and the tasks. Returns the number of events. */
int weft_engine_pass(weft_engine_t *engine);

/* The rest of a pass, once the net has been driven and has had `events`. */
int weft_engine_pass_local(weft_engine_t *engine, int events);

/* Starts the runs that other threads have handed over, and returns their number. */
int weft_engine_take_handed(weft_engine_t *engine);

#endif
