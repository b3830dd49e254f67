/* Sends of the same data to several processes of this host. Each is still a flow of its own, with
 * its own credit. But one task, the driver, moves them all together, and puts each fragment in the
 * outbox once. A reader that holds the others up for long is left to its own task. */
#include "weft/base/clock.h"
#include "weft/engine/flow.h"
#include "weft/engine/perform.h"
#include "weft/engine/state.h"

enum {
    PATIENCE_NS = 10 * WEFT_MS,
    /* A fragment costs the driver a cell for each reader, so it grows with their number. */
    BYTES_PER_READER = 4 << 10,
    MIN_FRAGMENT = 16 << 10,
};

/* Gives the members in [first, end) a driver, or none if they are fewer than two. */
static void elect_driver(weft_task_t *first, weft_task_t *end)
{
    weft_task_t *driver = NULL;
    int members = 0;
    for (weft_task_t *task = first; task < end; task++) {
        if (task->driver != NULL) {
            driver = members++ == 0 ? task : driver;
            task->driver = driver;
        }
    }
    if (members == 1) {
        driver->driver = NULL;
    } else if (members > 1) {
        driver->multicast.end = end;
        driver->multicast.late = 0;
    }
}

void weft_engine_multicast_begin(weft_task_t *first)
{
    const weft_run_t *run = first->run;
    weft_task_t *end = first + run->args.plan->steps[first - run->tasks].multicast;
    for (weft_task_t *task = first; task < end; task++) {
        const weft_engine_peer_t *peer = weft_engine_step_peer(run->engine, &run->args, task->step);
        const bool joins = task->deferred == NULL && task->state == WEFT_TASK_SEND_FIRST &&
                           weft_transport_shm_reads_outbox(peer);
        task->driver = joins ? first : NULL;
    }
    elect_driver(first, end);
}

static bool can_take(weft_task_t *task, size_t bytes)
{
    weft_ring_t *ring = &task->peer->shm.to;
    const bool has_room = weft_shm_ring_has_room(ring, 0);
    if (!has_room && weft_engine_send_is_small(task)) {
        weft_shm_ring_notify_blocked(ring);
    }
    return has_room && task->moved + bytes <= task->credit;
}

/* Leaves the members that cannot take so many bytes to themselves. */
static void drop_members(weft_task_t *driver, size_t bytes)
{
    weft_task_t *end = driver->multicast.end;
    for (weft_task_t *task = driver; task < end; task++) {
        if (task->driver != NULL) {
            task->driver = bytes <= task->step->bytes && can_take(task, bytes) ? driver : NULL;
            weft_engine_task_wake(task);
        }
    }
    elect_driver(driver, end);
}

/* WEFT_OK once all members can take the fragment. */
static weft_status_t await_members(weft_task_t *driver, size_t bytes)
{
    int late = 0;
    for (weft_task_t *task = driver; task < driver->multicast.end; task++) {
        late += task->driver != NULL && !can_take(task, bytes);
    }
    const bool has_changed = late != driver->multicast.late;
    driver->multicast.late = late;
    if (late == 0) {
        return WEFT_OK;
    }
    const uint64_t now_ns = weft_now_ns();
    if (has_changed) {
        driver->multicast.since_ns = now_ns;
    } else if (now_ns - driver->multicast.since_ns > PATIENCE_NS) {
        drop_members(driver, bytes);
    }
    return WEFT_AGAIN;
}

static weft_status_t await_outbox(weft_task_t *driver)
{
    if (weft_transport_shm_outbox_is_stuck(driver->run->engine)) {
        drop_members(driver, SIZE_MAX);
        return WEFT_AGAIN;
    }
    for (weft_task_t *task = driver;
         task < driver->multicast.end && weft_engine_send_is_small(driver); task++) {
        if (task->driver != NULL && task->peer->shm.reader->held != 0) {
            weft_shm_ring_notify_blocked(&task->peer->shm.to);
        }
    }
    return WEFT_AGAIN;
}

static void post_fragment(weft_task_t *driver, weft_outbox_t *outbox, size_t bytes)
{
    for (weft_task_t *task = driver; task < driver->multicast.end; task++) {
        if (task->driver == NULL) {
            continue;
        }
        const unsigned flags = weft_engine_send_flags(task, bytes);
        if (bytes > WEFT_CELL_PAYLOAD) {
            weft_shm_outbox_post(outbox, task->peer->shm.reader, task->key, flags, bytes, false);
        } else {
            weft_shm_ring_push(&task->peer->shm.to, task->key, flags,
                               weft_shm_outbox_of(outbox->front) + outbox->next, bytes);
        }
        if ((flags & WEFT_FLAG_SMALL) != 0) {
            weft_shm_ring_notify_blocked(&task->peer->shm.to);
        }
        weft_engine_send_moved(task, bytes);
    }
    weft_shm_outbox_commit(outbox, bytes);
}

/* It ends where the driver's credit does, which at first is where all members' does. */
static size_t next_fragment_bytes(const weft_task_t *driver)
{
    const size_t readers = (size_t) (driver->multicast.end - driver);
    const size_t wanted = driver->run->engine->shm.has_cores
                              ? weft_max(readers * BYTES_PER_READER, MIN_FRAGMENT)
                              : SIZE_MAX;
    const size_t end = weft_plan_send_limit(driver->step, weft_engine_task_limit(driver));
    if (end <= driver->moved) {
        return 0;
    }
    const size_t bytes = weft_min(end - driver->moved, weft_min(wanted, WEFT_OUTBOX_CHUNK_BYTES));
    const size_t credited =
        weft_engine_send_fragment_bytes(driver, weft_min(bytes, driver->credit - driver->moved));
    return credited != 0 ? credited : weft_engine_send_fragment_bytes(driver, bytes);
}

weft_status_t weft_engine_multicast_turn(weft_task_t *task)
{
    if (task != task->driver) {
        weft_engine_task_wake(task->driver);
        return WEFT_PENDING;
    }
    const size_t bytes = next_fragment_bytes(task);
    const weft_status_t status = bytes != 0 ? await_members(task, bytes) : WEFT_PENDING;
    if (status != WEFT_OK) {
        return status;
    }
    weft_outbox_t *outbox = &task->run->engine->shm.outbox;
    char *place =
        weft_shm_outbox_claim(outbox, task->peer->shm.reader, WEFT_MULTICAST_CHUNKS, bytes);
    if (place == NULL) {
        return await_outbox(task);
    }
    const weft_buffer_desc_t data =
        weft_engine_operand_desc(&task->run->args, &task->step->source, task->moved);
    if (data.map != NULL) {
        weft_engine_typemap_pack(data.map, data.offset, place, bytes);
    } else {
        weft_shm_copier_copy(&outbox->copier, place, data.base, bytes);
    }
    post_fragment(task, outbox, bytes);
    return WEFT_OK;
}
