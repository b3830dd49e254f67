/* Fragments for calls that have not started here.
 *
 * A full ring, or a spent allowance on the net, blocks a sender that runs many calls ahead. That
 * suits a receiver that computes, or is working through the same calls. But one that is in another
 * MPI call may be waiting for what the sender does next, and Open MPI's own collectives would
 * buffer small messages without limit. So the backlog may grow in proportion to the time that the
 * receiver has spent in MPI without using any of it. */
#include "weft/engine/unexpected.h"

#include "weft/base/clock.h"
#include "weft/base/debug.h"

#include "weft/engine/state.h"

enum {
    STALL_NS_PER_BYTE = 4,
    MIN_ROOM_BYTES = 32 << 10, /* so that a brief stall counts for nothing */
    MAX_GAP_NS = 4 * WEFT_MS,  /* more time between two checks was spent outside MPI */
};

weft_unexpected_t *weft_engine_unexpected_create(weft_engine_t *engine,
                                                 const weft_arrival_t *arrival)
{
    weft_unexpected_t *fragment = malloc(sizeof *fragment + arrival->bytes);
    if (fragment == NULL) {
        weft_engine_fail_all(engine, WEFT_NO_MEMORY);
        return NULL;
    }
    *fragment =
        (weft_unexpected_t){.key = arrival->key, .flags = arrival->flags, .bytes = arrival->bytes};
    if (arrival->bytes != 0) {
        memcpy(fragment->data, arrival->data, arrival->bytes);
    }
    return fragment;
}

void weft_engine_unexpected_free_all(weft_node_t *fragments)
{
    for (weft_node_t *node; (node = weft_list_pop(fragments)) != NULL;) {
        free(WEFT_OWNER(node, weft_unexpected_t, node));
    }
}

void weft_engine_backlog_init(weft_backlog_t *backlog)
{
    static atomic_bool silent; /* until a transport brings its own */
    backlog->doorbell = &silent;
    weft_node_init(&backlog->blocked);
    weft_index_init(&backlog->index);
}

void weft_engine_backlog_free(weft_engine_t *engine)
{
    for (int rank = 0; rank < engine->job_size; rank++) {
        if (weft_engine_has_met(engine, rank)) {
            weft_engine_unexpected_free_all(&engine->peers[rank].backlog.fragments);
            weft_engine_unexpected_free_all(&engine->peers[rank].backlog.small_rts);
        }
    }
    weft_index_clear(&engine->backlog.index);
}

static void note_blocked(weft_engine_t *engine, weft_engine_peer_t *peer)
{
    if (weft_node_alone(&peer->backlog.blocked)) {
        weft_list_append(&engine->backlog.blocked, &peer->backlog.blocked);
    }
}

void weft_engine_backlog_add(weft_engine_t *engine, weft_engine_peer_t *peer,
                             const weft_arrival_t *arrival)
{
    weft_unexpected_t *fragment = weft_engine_unexpected_create(engine, arrival);
    if (fragment == NULL) {
        return;
    }
    weft_backlog_t *backlog = &engine->backlog;

    backlog->bytes += sizeof *fragment + fragment->bytes;
    peer->backlog.count++;
    fragment->peer = peer;
    weft_index_add(&backlog->index, &fragment->indexed, weft_engine_flow_hash(peer, fragment->key));
    if ((fragment->flags & WEFT_FLAG_SMALL) != 0) {
        weft_list_append(&peer->backlog.small_rts, &fragment->node);
        note_blocked(engine, peer);
    } else {
        weft_list_append(&peer->backlog.fragments, &fragment->node);
    }
}

weft_unexpected_t *weft_engine_backlog_find(const weft_engine_t *engine,
                                            const weft_engine_peer_t *peer, weft_key_t key)
{
    const weft_node_t *bucket =
        weft_index_bucket(&engine->backlog.index, weft_engine_flow_hash(peer, key));
    for (weft_node_t *node = bucket->next; node != bucket; node = node->next) {
        weft_unexpected_t *fragment = WEFT_OWNER(node, weft_unexpected_t, indexed.node);
        if (fragment->peer == peer && weft_engine_key_equal(fragment->key, key)) {
            return fragment;
        }
    }
    return NULL;
}

weft_unexpected_t *weft_engine_backlog_take(weft_engine_t *engine, weft_engine_peer_t *peer,
                                            weft_key_t key)
{
    weft_unexpected_t *fragment = weft_engine_backlog_find(engine, peer, key);
    if (fragment == NULL) {
        return NULL;
    }
    weft_backlog_t *backlog = &engine->backlog;
    weft_peer_backlog_t *part = &peer->backlog;
    assert(part->count > 0 && backlog->index.count >= part->count);
    part->matched +=
        part->fragments.next == &fragment->node || part->small_rts.next == &fragment->node;
    part->count--;
    weft_node_remove(&fragment->node);
    weft_index_remove(&backlog->index, &fragment->indexed);
    backlog->bytes -= sizeof *fragment + fragment->bytes;
    if (backlog->index.count == 0) {
        assert(backlog->bytes == 0);
        backlog->room = 0;
    }
    return fragment;
}

/* Reading the peer's queue counts as progress, unless what the peer waits for is credit. */
static uint32_t stall_mark(const weft_engine_peer_t *peer)
{
    const bool reading_helps =
        peer->rx->consumed != NULL && weft_node_alone(&peer->backlog.small_rts);
    return peer->backlog.matched + (reading_helps ? peer->rx->consumed(peer) : 0);
}

static uint64_t time_stall(weft_engine_peer_t *peer, uint64_t now)
{
    weft_stall_t *stall = &peer->backlog.stall;
    const uint64_t gap = weft_min(now - stall->checked_ns, MAX_GAP_NS);
    const bool lasts = stall->mark == stall_mark(peer) && stall->checked_ns != 0;
    *stall = (weft_stall_t){stall_mark(peer), now, lasts ? stall->length_ns + gap : 0};
    return stall->length_ns;
}

static bool queue_is_blocked(const weft_engine_peer_t *peer)
{
    return peer->rx->is_blocked != NULL && peer->rx->is_blocked(peer);
}

/* Takes a queue's worth, and gives one flow credit. Any credit renews the sender's allowance. */
static int unblock_peer(weft_engine_t *engine, weft_engine_peer_t *peer)
{
    int events = queue_is_blocked(peer) ? peer->rx->drain(engine, peer) : 0;
    if (!weft_node_alone(&peer->backlog.small_rts)) {
        weft_unexpected_t *fragment =
            WEFT_OWNER(peer->backlog.small_rts.next, weft_unexpected_t, node);
        if (peer->tx->send_control(engine, peer, fragment->key, WEFT_FLAG_CREDIT, SIZE_MAX) !=
            WEFT_AGAIN) {
            fragment->flags &= ~(unsigned) (WEFT_FLAG_RTS | WEFT_FLAG_SMALL);
            weft_node_remove(&fragment->node);
            weft_list_append(&peer->backlog.fragments, &fragment->node);
            events++;
        }
    }
    return events;
}

static void answer_doorbell(weft_engine_t *engine)
{
    if (atomic_load_explicit(engine->backlog.doorbell, memory_order_relaxed) &&
        atomic_exchange(engine->backlog.doorbell, false)) {
        for (weft_engine_peer_t *peer = engine->first_pollable; peer != NULL;
             peer = peer->next_pollable) {
            if (queue_is_blocked(peer)) {
                note_blocked(engine, peer);
            }
        }
    }
}

int weft_engine_backlog_unblock(weft_engine_t *engine)
{
    answer_doorbell(engine);
    weft_backlog_t *backlog = &engine->backlog;
    const uint64_t now = weft_now_ns();
    int events = 0;
    weft_node_t peers;
    weft_list_move(&engine->backlog.blocked, &peers);
    for (weft_node_t *node; (node = weft_list_pop(&peers)) != NULL;) {
        weft_engine_peer_t *peer = WEFT_OWNER(node, weft_engine_peer_t, backlog.blocked);
        backlog->room = weft_max(backlog->room, time_stall(peer, now) / STALL_NS_PER_BYTE);
        if (backlog->bytes + MIN_ROOM_BYTES < backlog->room) {
            events += unblock_peer(engine, peer);
            peer->backlog.stall.mark = stall_mark(peer);
        }
        if (queue_is_blocked(peer) || !weft_node_alone(&peer->backlog.small_rts)) {
            note_blocked(engine, peer);
        }
    }
    return events;
}
