/* The rank that sees a fault tells every member of the comm. But a rank polls only the peers that
 * it is waiting for. So each rank that hears of the fault also tells the members that poll it.
 *
 * In a large comm of the whole job, the notices go down trees instead: each rank that hears tells,
 * over the net, those 1, 2, 4 and so on after it. That is a binomial tree from every rank at once,
 * so the news goes round ranks that are late or lost, and none sends more than log2(n). */
#include "weft/engine/failure.h"

#include <inttypes.h>
#include <stdlib.h>

#include "weft/base/clock.h"
#include "weft/base/debug.h"
#include "weft/engine/state.h"

enum {
    KEEPALIVE_INTERVAL_NS = 500 * WEFT_MS,
    MAX_DIRECT_NOTICES = 256, /* over the net */
    RELAY = 1 << 16,          /* in a notice, beside the status */
};

typedef struct failure {
    weft_node_t node;
    uint64_t name;
    weft_status_t status;
    bool passed_on;
    bool relayed;
} failure_t;

typedef struct notice {
    weft_node_t node;
    weft_engine_peer_t *peer;
    const failure_t *failure;
    bool relays;
} notice_t;

void weft_engine_fail_all(weft_engine_t *engine, weft_status_t status)
{
    if (engine->failures.fatal == WEFT_OK) {
        weft_log("cannot keep a message: %s. All collectives fail from now on. Free memory, or "
                 "raise the job's limit.",
                 weft_status_text(status));
        engine->failures.fatal = status;
    }
    engine->failures.health = WEFT_FAILURES_NEW;
}

void weft_engine_peer_lost(weft_engine_t *engine, int job_rank)
{
    weft_debug(WEFT_LAYER_ENGINE, "rank %d is lost", job_rank);
    engine->peers[job_rank].lost = true;
    engine->failures.health = WEFT_FAILURES_NEW;
}

static failure_t *find_failure(const weft_engine_t *engine, uint64_t name)
{
    for (weft_node_t *node = engine->failures.comms.next; node != &engine->failures.comms;
         node = node->next) {
        failure_t *failure = WEFT_OWNER(node, failure_t, node);
        if (failure->name == name) {
            return failure;
        }
    }
    return NULL;
}

static failure_t *record_failure(weft_engine_t *engine, uint64_t name, weft_status_t status)
{
    failure_t *failure = malloc(sizeof *failure);
    if (failure == NULL) {
        weft_engine_fail_all(engine, WEFT_NO_MEMORY);
        return NULL;
    }
    weft_debug(WEFT_LAYER_ENGINE, "comm %016" PRIx64 " fails: %s", name, weft_status_text(status));
    *failure = (failure_t){.name = name, .status = status};
    weft_list_append(&engine->failures.comms, &failure->node);
    engine->failures.health = WEFT_FAILURES_NEW;
    return failure;
}

static void queue_notice(weft_engine_t *engine, const failure_t *failure, int job_rank, bool relays)
{
    if (job_rank == engine->job_rank || engine->peers[job_rank].lost) {
        return;
    }
    notice_t *notice = malloc(sizeof *notice);
    if (notice == NULL) {
        weft_engine_fail_all(engine, WEFT_NO_MEMORY);
        return;
    }
    *notice = (notice_t){
        .peer = weft_engine_peer_get(engine, job_rank), .failure = failure, .relays = relays};
    weft_list_append(&engine->failures.notices, &notice->node);
}

static bool polls_this_rank(const weft_engine_t *engine, int job_rank)
{
    return weft_engine_has_met(engine, job_rank) && engine->peers[job_rank].tx->poll != NULL;
}

static void queue_notices(weft_engine_t *engine, const weft_comm_t *comm, failure_t *failure,
                          bool everybody)
{
    failure->passed_on = true;
    for (int i = 0; i < comm->size; i++) {
        if (everybody || polls_this_rank(engine, comm->job_ranks[i])) {
            queue_notice(engine, failure, comm->job_ranks[i], false);
        }
    }
}

static void relay_failure(weft_engine_t *engine, failure_t *failure)
{
    for (int gap = 1; !failure->relayed && gap < engine->job_size; gap *= 2) {
        queue_notice(engine, failure, (engine->job_rank + gap) % engine->job_size, true);
    }
    failure->relayed = true;
}

void weft_engine_comm_fail(weft_engine_t *engine, const weft_comm_t *comm, weft_status_t status)
{
    failure_t *failure = find_failure(engine, comm->name) == NULL
                             ? record_failure(engine, comm->name, status)
                             : NULL;
    if (failure == NULL) {
        return;
    }
    const bool by_tree =
        comm->size == engine->job_size && comm->size - engine->shm.connected > MAX_DIRECT_NOTICES;
    if (by_tree) {
        relay_failure(engine, failure);
    }
    queue_notices(engine, comm, failure, !by_tree);
}

void weft_engine_comm_failed_elsewhere(weft_engine_t *engine, uint64_t name, uint64_t notice)
{
    const uint64_t status = notice & ~(uint64_t) RELAY;
    failure_t *failure = find_failure(engine, name);
    if (failure == NULL) {
        const bool is_error = status > WEFT_AGAIN && status < WEFT_FAILED;
        failure = record_failure(engine, name, is_error ? (weft_status_t) status : WEFT_FAILED);
    }
    if (failure != NULL && (notice & RELAY) != 0) {
        relay_failure(engine, failure);
    }
}

weft_status_t weft_engine_comm_status(weft_engine_t *engine, const weft_comm_t *comm)
{
    failure_t *failure = find_failure(engine, comm->name);
    if (failure != NULL) {
        if (!failure->passed_on) {
            queue_notices(engine, comm, failure, false);
        }
        return failure->status;
    }
    weft_status_t status = engine->failures.fatal;
    for (int i = 0; i < comm->size && status == WEFT_OK; i++) {
        status = engine->peers[comm->job_ranks[i]].lost ? WEFT_UNREACHABLE : WEFT_OK;
    }
    if (status != WEFT_OK) {
        weft_engine_comm_fail(engine, comm, status);
    }
    return status;
}

static void abandon_failed_runs(weft_engine_t *engine)
{
    for (weft_node_t *node = engine->active.next, *next; node != &engine->active; node = next) {
        next = node->next;
        weft_run_t *run = WEFT_OWNER(node, weft_run_t, node);
        const weft_status_t status = weft_engine_comm_status(engine, run->args.comm);
        if (status != WEFT_OK) {
            weft_engine_run_abandon(run, status);
        }
    }
}

static void send_notices(weft_engine_t *engine)
{
    weft_node_t waiting;
    weft_list_move(&engine->failures.notices, &waiting);
    for (weft_node_t *node; (node = weft_list_pop(&waiting)) != NULL;) {
        notice_t *notice = WEFT_OWNER(node, notice_t, node);
        const weft_key_t key = {.sequence = notice->failure->name};
        const weft_transport_t *transport = notice->relays ? &weft_transport_net : notice->peer->tx;
        const weft_status_t status =
            transport->send_control(engine, notice->peer, key, WEFT_FLAG_FAILURE,
                                    notice->failure->status | (notice->relays ? RELAY : 0));
        if (status == WEFT_AGAIN) {
            weft_list_append(&engine->failures.notices, node);
        } else {
            free(notice);
        }
    }
}

static void send_keepalives(weft_engine_t *engine, const weft_run_t *run, uint64_t now)
{
    for (int i = 0; i < run->args.plan->step_count; i++) {
        weft_engine_peer_t *peer = run->tasks[i].peer;
        if (!weft_node_alone(&run->tasks[i].listener) && peer->tx->keepalive != NULL &&
            peer->keepalive_ns != now) {
            peer->keepalive_ns = now;
            peer->tx->keepalive(engine, peer);
        }
    }
}

void weft_engine_keepalive(weft_engine_t *engine)
{
    const uint64_t now = weft_now_ns();
    if (now - engine->failures.keepalive_ns < KEEPALIVE_INTERVAL_NS) {
        return;
    }
    engine->failures.keepalive_ns = now;
    for (weft_node_t *node = engine->active.next; node != &engine->active; node = node->next) {
        weft_run_t *run = WEFT_OWNER(node, weft_run_t, node);
        if (run->overdue) {
            send_keepalives(engine, run, now);
        }
        run->overdue = true;
    }
}

void weft_engine_failures_handle(weft_engine_t *engine)
{
    if (engine->failures.health == WEFT_FAILURES_NEW) {
        engine->failures.health = WEFT_FAILURES_HANDLED;
        abandon_failed_runs(engine);
    }
    send_notices(engine);
    for (weft_node_t *node = engine->failing.next, *next; node != &engine->failing; node = next) {
        next = node->next;
        weft_run_t *run = WEFT_OWNER(node, weft_run_t, node);
        if (!weft_engine_run_is_busy(run)) {
            weft_engine_run_retire(run);
        }
    }
}

void weft_engine_failures_free(weft_engine_t *engine)
{
    for (weft_node_t *node; (node = weft_list_pop(&engine->failures.notices)) != NULL;) {
        free(WEFT_OWNER(node, notice_t, node));
    }
    for (weft_node_t *node; (node = weft_list_pop(&engine->failures.comms)) != NULL;) {
        free(WEFT_OWNER(node, failure_t, node));
    }
}
