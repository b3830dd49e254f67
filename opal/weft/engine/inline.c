/* Small blocking calls on one host, where setting up a run would cost as much as the transfer.
 * For speed, they use the rings directly rather than through the transport's table. */
#include <stdlib.h>

#include "weft/engine/inspect.h"
#include "weft/engine/mismatch.h"
#include "weft/engine/state.h"
#include "weft/shm/hints.h"

enum {
    MAX_STEP_BYTES = 8 << 10,
    MAX_SCRATCH_BYTES = 32 << 10,
    MAX_COPIES = 3, /* of a multicast's data, which an inline call makes for each reader */
    BRIEF_POLLS = 64,
    SPINS_BEFORE_LISTING = 4,
    SPINS_PER_DRAIN = 32,
};

_Static_assert((int) MAX_STEP_BYTES <= (int) WEFT_MIN_EAGER, "inline flows need no credit");

typedef struct inline_call {
    weft_engine_t *engine;
    weft_run_args_t *args;
    weft_idle_fn *idle;
    size_t block_bytes; /* of the flows that are sent as WEFT_FLAG_BLOCK */
    uint64_t spins;
    weft_unfinished_t *entry; /* for reports of hangs; unset until it has waited for long */
} inline_call_t;

bool weft_engine_can_inline(const weft_engine_t *engine, const weft_plan_t *plan,
                            const weft_comm_t *comm)
{
    for (int i = 0; i < plan->step_count; i++) {
        const weft_step_t *step = &plan->steps[i];
        if (step->bytes > MAX_STEP_BYTES || step->multicast > MAX_COPIES ||
            (plan->scratch_bytes != 0 &&
             weft_engine_step_span(step, 0, step->bytes) < step->bytes)) {
            return false;
        }
        if (step->action == WEFT_SEND || weft_plan_step_receives(step)) {
            const weft_engine_peer_t *peer = &engine->peers[comm->job_ranks[step->peer]];
            if (!weft_transport_shm_is_attached(peer) ||
                step->bytes > weft_shm_ring_max_fragment(&peer->shm.to)) {
                return false;
            }
        }
    }
    return plan->scratch_bytes <= MAX_SCRATCH_BYTES;
}

static int index_of(const weft_run_args_t *args, const weft_step_t *step)
{
    return (int) (step - args->plan->steps);
}

static weft_status_t comm_status(const inline_call_t *call)
{
    return weft_engine_is_healthy(call->engine)
               ? WEFT_OK
               : weft_engine_comm_status(call->engine, call->args->comm);
}

/* The peer of a later step may be stuck in its send, behind fragments of calls that have not
 * started here, and this step may depend on what that peer does next. */
static void make_room_for_sender(const inline_call_t *call, const weft_step_t *step)
{
    weft_engine_peer_t *peer = weft_engine_step_peer(call->engine, call->args, step);
    const weft_key_t key = weft_engine_step_key(call->args, step);
    for (const weft_cell_t *cell; (cell = weft_shm_ring_peek(&peer->shm.from)) != NULL &&
                                  !weft_engine_key_equal(cell->key, key) &&
                                  weft_engine_backlog_find(call->engine, peer, key) == NULL;) {
        weft_transport_shm.poll(call->engine, peer, true);
    }
}

static void make_room_for_senders(const inline_call_t *call, const weft_step_t *current)
{
    const weft_plan_t *plan = call->args->plan;
    for (const weft_step_t *step = current + 1; step < plan->steps + plan->step_count; step++) {
        if (weft_plan_step_receives(step)) {
            make_room_for_sender(call, step);
        }
    }
}

static weft_status_t wait_once(inline_call_t *call, const weft_step_t *step)
{
    weft_unfinished_t *entry = call->entry;
    if (call->spins == SPINS_BEFORE_LISTING) {
        *entry = (weft_unfinished_t){.args = call->args};
        weft_list_append(&call->engine->waiting_inline, &entry->node);
    }
    entry->step = step;
    if (call->spins % SPINS_PER_DRAIN == SPINS_PER_DRAIN - 1) {
        make_room_for_senders(call, step);
        if (step->action == WEFT_SEND) {
            weft_engine_peer_poll_unheard(call->engine,
                                          weft_engine_step_peer(call->engine, call->args, step));
        }
    }
    if (call->spins % WEFT_SPINS_PER_PLAN_CHECK == WEFT_SPINS_PER_PLAN_CHECK - 1) {
        weft_engine_mismatch_check_plans(call->engine);
    }
    weft_engine_unlock(call->engine);
    call->idle((unsigned) call->spins++);
    weft_engine_lock(call->engine);
    return comm_status(call);
}

/* Whether this is the last send before a receive. */
static bool precedes_wait(const weft_plan_t *plan, const weft_step_t *step)
{
    while (++step < plan->steps + plan->step_count && step->action != WEFT_SEND) {
        if (weft_plan_step_receives(step)) {
            return true;
        }
    }
    return false;
}

static weft_status_t inline_send(inline_call_t *call, const weft_step_t *step)
{
    weft_ring_t *ring = &weft_engine_step_peer(call->engine, call->args, step)->shm.to;
    while (!weft_shm_ring_has_room(ring, step->bytes)) {
        weft_shm_ring_notify_blocked(ring);
        const weft_status_t status = wait_once(call, step);
        if (status != WEFT_OK) {
            return status;
        }
    }
    weft_shm_ring_push(ring, weft_engine_step_key(call->args, step),
                       step->bytes == call->block_bytes ? WEFT_FLAG_LAST | WEFT_FLAG_BLOCK
                                                        : WEFT_FLAG_LAST,
                       weft_engine_operand_address(call->args, &step->source, 0), step->bytes);
    if (precedes_wait(call->args->plan, step)) {
        weft_shm_ring_hint_before_wait(ring, step->bytes);
    } else {
        weft_shm_ring_hint_after_push(ring, step->bytes);
    }
    return WEFT_OK;
}

/* As in deferred.c, the program's op runs without the lock. So `received` must not be in a ring. */
static void perform_unlocking(const inline_call_t *call, const weft_step_t *step, size_t at,
                              size_t bytes, const char *received)
{
    const bool unlocks = call->args->reducer.app_thread_only && weft_engine_step_reduces(step);
    if (unlocks) {
        weft_engine_unlock(call->engine);
    }
    weft_engine_step_perform(call->args, step, at, bytes, received);
    if (unlocks) {
        weft_engine_lock(call->engine);
    }
}

/* Uses a fragment, and moves *arrived past it. Returns as weft_engine_mismatch_check does. */
static inline weft_status_t consume_fragment(const inline_call_t *call, const weft_step_t *step,
                                             size_t *arrived, const weft_arrival_t *fragment,
                                             bool in_ring)
{
    weft_status_t status = WEFT_OK;
    if (*arrived + fragment->bytes != step->bytes || (fragment->flags & WEFT_FLAG_LAST) == 0) {
        status = weft_engine_mismatch_check(call->args, index_of(call->args, step), *arrived,
                                            fragment->bytes, fragment->flags,
                                            weft_transport_attr_shm.in_order);
        if (status != WEFT_OK && status != WEFT_PENDING) {
            weft_engine_comm_fail(call->engine, call->args->comm, status);
            return status;
        }
    }
    if (fragment->bytes == 0) { /* the buffer may be NULL */
        return status;
    }
    if (in_ring) {
        weft_engine_step_perform(call->args, step, *arrived, fragment->bytes, fragment->data);
    } else {
        perform_unlocking(call, step, *arrived, fragment->bytes, fragment->data);
    }
    *arrived += fragment->bytes;
    return status;
}

/* Polls for about as long as a cache line takes between cores. Returns whether a fragment came. */
static bool poll_briefly(const weft_ring_t *ring)
{
    for (int polls = 0; polls < BRIEF_POLLS; polls++) {
        if (weft_shm_ring_peek(ring) != NULL) {
            return true;
        }
    }
    return false;
}

/* A sender that needs no answer may be many calls ahead. */
static void prefetch_queued(const weft_ring_t *ring)
{
    const weft_cell_t *oldest = weft_shm_ring_peek(ring);
    if (oldest != NULL) {
        weft_shm_ring_read_ahead(ring, oldest);
    }
}

static weft_status_t inline_receive(inline_call_t *call, const weft_step_t *step)
{
    weft_engine_peer_t *peer = weft_engine_step_peer(call->engine, call->args, step);
    const weft_key_t key = weft_engine_step_key(call->args, step);
    if (weft_plan_collective_in(call->args->plan->collective, WEFT_ONE_WAY)) {
        prefetch_queued(&peer->shm.from);
    }
    weft_status_t status = WEFT_OK;
    size_t arrived = 0;
    for (bool ended = false; !ended && status == WEFT_OK;) {
        weft_unexpected_t *fragment =
            peer->backlog.count != 0 ? weft_engine_backlog_take(call->engine, peer, key) : NULL;
        const weft_cell_t *cell = weft_shm_ring_peek(&peer->shm.from);
        if (fragment != NULL) {
            status = consume_fragment(call, step, &arrived,
                                      &(weft_arrival_t){.flags = fragment->flags,
                                                        .data = fragment->data,
                                                        .bytes = fragment->bytes},
                                      false);
            free(fragment);
            ended = arrived == step->bytes;
        } else if (cell == NULL) {
            status = poll_briefly(&peer->shm.from) ? WEFT_OK : wait_once(call, step);
        } else if (weft_engine_key_equal(cell->key, key) && !call->args->reducer.app_thread_only) {
            const size_t bytes = cell->bytes;
            status = consume_fragment(
                call, step, &arrived,
                &(weft_arrival_t){.flags = cell->flags,
                                  .data = weft_shm_ring_payload(&peer->shm.from, bytes),
                                  .bytes = bytes},
                true);
            weft_shm_ring_pop(&peer->shm.from, bytes);
            ended = arrived == step->bytes;
        } else {
            weft_transport_shm.poll(call->engine, peer, true);
            status = comm_status(call);
        }
    }
    return status;
}

/* After a short message, the call goes on in the shortened plan. Returns its place there. */
__attribute__((cold)) static const weft_step_t *
follow_shortened(inline_call_t *call, const weft_plan_t *original, const weft_step_t *step)
{
    weft_run_args_t *args = call->args;
    const int index = index_of(args, step);
    args->plan = args->shortened;
    step = call->entry->step = &args->plan->steps[index];
    if (step->waiter_count > 0) { /* it is passed on */
        call->block_bytes = step->bytes * args->bytes / original->steps[index].bytes;
    }
    return step;
}

weft_status_t weft_engine_run_inline(weft_engine_t *engine, weft_run_args_t *args,
                                     weft_idle_fn *idle)
{
    assert(weft_engine_args_on_host(args));
    _Alignas(WEFT_SCRATCH_ALIGNMENT) char scratch[MAX_SCRATCH_BYTES];
    args->buffers[WEFT_BUFFER_SCRATCH].base = scratch;
    weft_unfinished_t entry;
    inline_call_t call = {
        .engine = engine, .args = args, .idle = idle, .block_bytes = args->bytes, .entry = &entry};

    weft_engine_acquire(engine);
    weft_status_t status = comm_status(&call);
    const weft_plan_t *plan = args->plan;
    const weft_step_t *step = plan->steps;
    for (int left = plan->step_count; left > 0 && status == WEFT_OK; left--, step++) {
        if (step->action == WEFT_SEND) {
            status = inline_send(&call, step);
        } else if (weft_plan_step_receives(step)) {
            status = inline_receive(&call, step);
            if (status == WEFT_PENDING) {
                step = follow_shortened(&call, plan, step);
                status = WEFT_OK;
            }
        } else {
            perform_unlocking(&call, step, 0, step->bytes, NULL);
        }
    }
    if (call.spins > SPINS_BEFORE_LISTING) {
        weft_node_remove(&entry.node);
    }
    args->plan = plan;
    if (status != WEFT_OK) {
        weft_engine_failures_handle(engine);
    }
    weft_engine_unlock(engine);
    args->buffers[WEFT_BUFFER_SCRATCH].base = NULL;
    return status;
}
