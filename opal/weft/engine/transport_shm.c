/* The transport between processes of one host: a ring each way, an outbox for what is too long for
 * those, and single copy by the kernel. */
#include "weft/base/clock.h"
#include "weft/base/debug.h"
#include "weft/engine/state.h"
#include "weft/shm/hints.h"
#include "weft/shm/segment.h"
#include <stdlib.h>

enum {
    /* Enough fragments for the reader to overlap the writer, each long enough to stream. */
    FRAGMENTS_PER_FLOW = 8,
    FRAGMENT_GRAIN = 16 << 10,
    /* Peers attach within moments of each other, unless they cannot. */
    PASSES_TO_ATTACH = 4096,
    STUCK_NS = 10 * WEFT_MS,
};

void weft_engine_connect(weft_engine_t *engine, int job_rank, weft_ring_t from, weft_ring_t to)
{
    weft_engine_peer_t *peer = weft_engine_peer_get(engine, job_rank);
    peer->shm.from = from;
    peer->shm.from.fronts = engine->shm.fronts;
    peer->shm.to = to;
    if (from.header != NULL) {
        engine->shm.outbox.front = from.front;
        engine->backlog.doorbell = &from.front->doorbell;
        peer->next_pollable = engine->first_pollable;
        engine->first_pollable = peer;
    }
    if (to.header != NULL && from.header != NULL) {
        peer->shm.to.reader = from.writer;
        engine->shm.fronts[from.writer] = to.front;
        engine->shm.fronts[to.writer] = from.front;
        peer->shm.reader = from.front->has_outbox ? calloc(1, sizeof *peer->shm.reader) : NULL;
    }
    if (peer->shm.reader != NULL) {
        peer->shm.reader->ring = &peer->shm.to;
    }
    engine->shm.connected += from.header != NULL && to.header != NULL;
    weft_engine_peer_select_transports(peer);
    weft_debug(WEFT_LAYER_ENGINE, "rank %d: sending by %s, receiving by %s", job_rank,
               peer->tx->name, peer->rx->name);
}

void weft_transport_shm_disconnect(weft_engine_t *engine)
{
    for (int rank = 0; rank < engine->job_size; rank++) {
        weft_shm_segment_detach(&engine->peers[rank].shm.to);
        free(engine->peers[rank].shm.reader);
    }
}

void weft_engine_assume_cores(weft_engine_t *engine, weft_peer_read_fn *read_peer)
{
    engine->shm.read_peer = read_peer;
    engine->shm.has_cores = true;
}

bool weft_transport_shm_is_attached(const weft_engine_peer_t *peer)
{
    return peer->shm.to.header != NULL && peer->shm.from.header != NULL &&
           atomic_load_explicit(&peer->shm.from.front->attached[peer->shm.from.writer],
                                memory_order_relaxed);
}

bool weft_transport_shm_reads_outbox(const weft_engine_peer_t *peer)
{
    return peer->shm.reader != NULL && weft_transport_shm_is_attached(peer);
}

bool weft_transport_shm_outbox_is_stuck(const weft_engine_t *engine)
{
    return weft_shm_outbox_stuck_ns(&engine->shm.outbox) > STUCK_NS;
}

bool weft_engine_sleep(weft_engine_t *engine, uint64_t ns)
{
    static weft_front_t unheard;
    weft_front_t *front = engine->shm.outbox.front;
    return weft_shm_front_sleep(front != NULL ? front : &unheard, ns);
}

void weft_transport_shm_confirm(weft_engine_t *engine)
{
    int *rank = &engine->shm.confirmed;
    while (*rank < engine->job_size &&
           (*rank == engine->job_rank || weft_transport_shm_is_attached(&engine->peers[*rank]))) {
        ++*rank;
    }
    const bool used = *rank < engine->job_size && (engine->shm.connected < engine->job_size - 1 ||
                                                   ++engine->shm.passes > PASSES_TO_ATTACH);
    atomic_store_explicit(&engine->net_is_used, used && engine->net != NULL, memory_order_relaxed);
}

static bool shm_reaches(const weft_engine_peer_t *peer, weft_direction_t direction)
{
    return (direction == WEFT_TO_PEER ? peer->shm.to.header : peer->shm.from.header) != NULL;
}

static size_t shm_eager_limit(const weft_task_t *task)
{
    return weft_max(task->peer->shm.to.size.bank_bytes,
                    task->peer->shm.reader != NULL ? WEFT_MULTICAST_CHUNKS * WEFT_OUTBOX_CHUNK_BYTES
                                                   : 0);
}

/* Whether this rank also waits for data from the peer. */
static bool is_exchanging(const weft_engine_peer_t *peer)
{
    return !weft_node_alone(&peer->listeners) &&
           weft_plan_step_receives(WEFT_OWNER(peer->listeners.next, weft_task_t, listener)->step);
}

/* A multicast's driver must not be parked behind one late reader, since it serves the others too.
 */
static weft_wait_queue_t *shm_wait_queue(weft_task_t *task)
{
    return task->driver != NULL ? &task->run->engine->shm.drivers : &task->peer->shm.wait_queue;
}

static weft_status_t refuse_fragment(weft_task_t *task)
{
    if (weft_engine_send_is_small(task) || !weft_node_alone(&shm_wait_queue(task)->parked)) {
        weft_shm_ring_notify_blocked(&task->peer->shm.to);
    }
    weft_engine_peer_poll_unheard(task->run->engine, task->peer);
    return WEFT_AGAIN;
}

/* A fragment goes there if it is too long for the ring, as on a host with many processes; or if it
 * is a partial sum, which its reader may add to in place. */
static bool needs_outbox(const weft_task_t *task, size_t bytes)
{
    return bytes > weft_shm_ring_max_fragment(&task->peer->shm.to) ||
           (bytes > WEFT_CELL_PAYLOAD && task->run->args.plan->shares_sums &&
            weft_transport_shm_reads_outbox(task->peer) &&
            !weft_transport_shm_outbox_is_stuck(task->run->engine));
}

static inline char *shm_claim(weft_task_t *task, size_t bytes)
{
    weft_engine_peer_t *peer = task->peer;
    if (!needs_outbox(task, bytes)) {
        return weft_shm_ring_has_room(&peer->shm.to, bytes)
                   ? weft_shm_ring_claim(&peer->shm.to, bytes)
                   : NULL;
    }
    const bool fits = bytes <= WEFT_OUTBOX_CHUNK_BYTES && weft_transport_shm_reads_outbox(peer) &&
                      weft_shm_ring_has_room(&peer->shm.to, 0);
    const int most =
        task->run->args.plan->shares_sums ? WEFT_MULTICAST_CHUNKS : WEFT_UNICAST_CHUNKS;
    return fits ? weft_shm_outbox_claim(&task->run->engine->shm.outbox, peer->shm.reader, most,
                                        bytes)
                : NULL;
}

/* Goes by the place: needs_outbox may answer otherwise by now, as the peer may have attached. */
static inline void shm_publish(weft_task_t *task, const char *place, unsigned flags, size_t bytes)
{
    weft_engine_peer_t *peer = task->peer;
    weft_ring_t *ring = &peer->shm.to;
    weft_outbox_t *outbox = &task->run->engine->shm.outbox;
    if (peer->shm.reader != NULL && weft_shm_outbox_is_claimed(outbox, place)) {
        weft_shm_outbox_post(outbox, peer->shm.reader, task->key, flags, bytes, true);
        weft_shm_outbox_commit(outbox, bytes);
    } else if ((flags & WEFT_FLAG_LAST) != 0 && is_exchanging(peer)) {
        weft_shm_ring_publish(ring, task->key, flags, bytes);
        weft_shm_ring_hint_before_wait(ring, bytes);
    } else {
        weft_shm_ring_publish(ring, task->key, flags, bytes);
        weft_shm_ring_hint_after_push(ring, bytes);
    }
    if ((flags & WEFT_FLAG_SMALL) != 0) {
        weft_shm_ring_notify_blocked(ring);
    }
}

/* A peer that sends too has work of its own, and gains nothing from short fragments. Nor does one
 * that must wait for a core. */
static weft_status_t shm_prepare(weft_task_t *task, size_t ready, size_t *fragment_bytes)
{
    weft_engine_peer_t *peer = task->peer;
    size_t bytes = weft_min(ready, WEFT_TURN_BYTES);
    if (task->step->bytes > FRAGMENT_GRAIN && !is_exchanging(peer) &&
        task->run->engine->shm.has_cores) {
        bytes =
            weft_min(bytes, weft_round_up(task->step->bytes / FRAGMENTS_PER_FLOW, FRAGMENT_GRAIN));
    }
    if (needs_outbox(task, bytes) && shm_claim(task, bytes) == NULL) {
        if (weft_transport_shm_reads_outbox(peer) &&
            !weft_transport_shm_outbox_is_stuck(task->run->engine)) {
            return refuse_fragment(task);
        }
        bytes = weft_min(bytes, weft_shm_ring_max_fragment(&peer->shm.to));
    }
    *fragment_bytes = bytes;
    return WEFT_OK;
}

static weft_status_t shm_send(weft_task_t *task, unsigned flags, const weft_buffer_desc_t *data,
                              size_t bytes)
{
    char *place = shm_claim(task, bytes);
    if (place == NULL) {
        return refuse_fragment(task);
    }
    if (data->map != NULL) {
        weft_engine_typemap_pack(data->map, data->offset, place, bytes);
    } else {
        weft_shm_ring_fill(&task->peer->shm.to, place, data->base, bytes);
    }
    shm_publish(task, place, flags, bytes);
    return WEFT_OK;
}

static bool shm_can_pass_on(const weft_task_t *receive, weft_task_t *send, const char *data,
                            size_t bytes)
{
    const weft_ring_t *from = &receive->peer->shm.from;
    const weft_cell_t *cell =
        receive->peer->rx == &weft_transport_shm ? weft_shm_ring_peek(from) : NULL;
    return cell != NULL && cell->bytes == bytes && weft_shm_ring_payload(from, bytes) == data &&
           weft_transport_shm_is_attached(send->peer) &&
           weft_shm_outbox_can_pass_on(from, &send->peer->shm.to);
}

static void shm_pass_on(const weft_task_t *receive, weft_task_t *send, unsigned flags)
{
    weft_shm_outbox_pass_on(&receive->peer->shm.from, &send->peer->shm.to, send->key, flags);
    if ((flags & WEFT_FLAG_SMALL) != 0) {
        weft_shm_ring_notify_blocked(&send->peer->shm.to);
    }
}

static weft_status_t shm_send_control(weft_engine_t *engine, weft_engine_peer_t *peer,
                                      weft_key_t key, unsigned flags, uint64_t value)
{
    (void) engine;
    const bool fits = weft_shm_ring_has_room(&peer->shm.to, sizeof value);
    if (fits) {
        weft_shm_ring_push(&peer->shm.to, key, flags, &value, sizeof value);
    }
    if (flags == WEFT_FLAG_FAILURE) { /* the peer may be polling only ranks that have finished */
        weft_shm_ring_notify_blocked(&peer->shm.to);
    }
    return fits ? WEFT_OK : WEFT_AGAIN;
}

static bool shm_poll(weft_engine_t *engine, weft_engine_peer_t *peer, bool may_copy)
{
    weft_ring_t *ring = &peer->shm.from;
    const weft_cell_t *cell = weft_shm_ring_peek(ring);
    if (cell == NULL) {
        return false;
    }
    if ((cell->flags & WEFT_FLAG_LAST) == 0) {
        weft_shm_ring_read_ahead(ring, cell);
    }
    weft_arrival_t arrival = {.key = cell->key,
                              .flags = cell->flags,
                              .data = weft_shm_ring_payload(ring, cell->bytes),
                              .bytes = cell->bytes};
    memcpy(&arrival.value, cell->payload, sizeof arrival.value);
    if (!weft_engine_receive(engine, peer, &arrival, may_copy)) {
        return false;
    }
    weft_shm_ring_pop(ring, arrival.bytes);
    return true;
}

static bool shm_peek(const weft_engine_peer_t *peer, uint32_t index, weft_arrival_t *arrival)
{
    const weft_cell_t *cell = weft_shm_ring_peek_at(&peer->shm.from, index);
    if (cell != NULL) {
        arrival->key = cell->key;
        arrival->flags = cell->flags;
    }
    return cell != NULL;
}

static uint32_t shm_consumed(const weft_engine_peer_t *peer)
{
    return peer->shm.from.cells_used;
}

static bool shm_is_blocked(const weft_engine_peer_t *peer)
{
    return atomic_load(&peer->shm.from.header->blocked);
}

static int shm_drain(weft_engine_t *engine, weft_engine_peer_t *peer)
{
    int count = 0;
    atomic_exchange(&peer->shm.from.header->blocked, false);
    while (count < (int) peer->shm.from.size.cells && shm_poll(engine, peer, true)) {
        count++;
    }
    return count;
}

/* The kernel would copy a very long flow through the caches. */
static bool shm_rget_expose(weft_task_t *task, const weft_buffer_desc_t *data)
{
    weft_engine_peer_t *peer = task->peer;
    const bool pays = task->step->bytes < WEFT_UNCACHED_BYTES && task->run->engine->shm.has_cores &&
                      weft_transport_shm_is_attached(peer) &&
                      weft_shm_rget_pays(&peer->shm.to, &peer->shm.from);
    if (pays) {
        weft_shm_rget_expose(&task->rget, data->base, task->step->bytes);
    }
    return pays;
}

static void shm_rget_withdraw(weft_task_t *task)
{
    weft_shm_rget_withdraw(&task->rget);
}

static weft_status_t shm_rget_read(weft_task_t *task, const weft_buffer_desc_t *target,
                                   size_t bytes)
{
    if (!weft_shm_ring_has_room(&task->peer->shm.to, sizeof(uint64_t))) {
        return WEFT_AGAIN;
    }
    const weft_engine_t *engine = task->run->engine;
    const weft_remote_reader_t reader = {weft_net_in_background ? NULL : engine->shm.read_peer,
                                         weft_engine_peer_rank(engine, task->peer)};
    return weft_shm_rget_read(&task->peer->shm.from, reader, &task->rget, task->done, target->base,
                              bytes)
               ? WEFT_OK
               : WEFT_UNAVAILABLE;
}

const weft_transport_t weft_transport_shm = {
    .name = "shm",
    .attr = &weft_transport_attr_shm,
    .reaches = shm_reaches,
    .eager_limit = shm_eager_limit,
    .prepare = shm_prepare,
    .send = shm_send,
    .can_pass_on = shm_can_pass_on,
    .pass_on = shm_pass_on,
    .claim = shm_claim,
    .publish = shm_publish,
    .send_control = shm_send_control,
    .wait_queue = shm_wait_queue,
    .poll = shm_poll,
    .peek = shm_peek,
    .consumed = shm_consumed,
    .is_blocked = shm_is_blocked,
    .drain = shm_drain,
    .rget_expose = shm_rget_expose,
    .rget_withdraw = shm_rget_withdraw,
    .rget_read = shm_rget_read,
};
