#include "weft/engine/peer.h"

#include "weft/engine/state.h"

static const weft_transport_t *const transports[] = {&weft_transport_shm, &weft_transport_net};

static const weft_transport_t *best_transport(const weft_engine_peer_t *peer,
                                              weft_direction_t direction)
{
    const weft_transport_t *best = NULL;
    for (size_t i = 0; i < sizeof transports / sizeof(const weft_transport_t *); i++) {
        if (transports[i]->reaches(peer, direction) &&
            (best == NULL || transports[i]->attr->priority > best->attr->priority)) {
            best = transports[i];
        }
    }
    assert(best != NULL);
    return best;
}

void weft_engine_peer_select_transports(weft_engine_peer_t *peer)
{
    assert(weft_node_alone(&peer->listeners));
    peer->tx = best_transport(peer, WEFT_TO_PEER);
    peer->rx = best_transport(peer, WEFT_FROM_PEER);
}

void weft_engine_peer_init(weft_engine_peer_t *peer)
{
    weft_node_init(&peer->listeners);
    weft_node_init(&peer->polled);
    weft_wait_queue_init(&peer->shm.wait_queue);
    weft_node_init(&peer->backlog.fragments);
    weft_node_init(&peer->backlog.small_rts);
    weft_node_init(&peer->backlog.blocked);
    weft_engine_peer_select_transports(peer);
}

/* Copying the oldest fragment out of the queue gains nothing if its task can use none of it yet,
 * and no other task waits for what may be behind it. */
static bool copy_would_help(const weft_engine_peer_t *peer)
{
    weft_arrival_t oldest;
    if (!peer->rx->peek(peer, 0, &oldest)) {
        return false;
    }
    if (peer->listeners.next != peer->listeners.previous) {
        return true;
    }
    const weft_task_t *task = WEFT_OWNER(peer->listeners.next, weft_task_t, listener);
    return !weft_plan_step_receives(task->step) || !weft_engine_key_equal(task->key, oldest.key) ||
           (oldest.flags & WEFT_FLAG_RTS) != 0 || weft_engine_task_limit(task) != task->done;
}

int weft_engine_peers_poll(weft_engine_t *engine, bool may_copy)
{
    int events = 0;
    for (weft_node_t *node = engine->polled.next, *next; node != &engine->polled; node = next) {
        next = node->next;
        weft_engine_peer_t *peer = WEFT_OWNER(node, weft_engine_peer_t, polled);
        assert(!weft_node_alone(&peer->listeners));
        if (!may_copy || copy_would_help(peer)) {
            events += peer->rx->poll(engine, peer, may_copy);
        }
        if (weft_node_alone(next)) { /* a short message has taken it out of the list */
            break;
        }
    }
    return events;
}

void weft_engine_peer_poll_unheard(weft_engine_t *engine, weft_engine_peer_t *peer)
{
    if (peer->rx->poll != NULL && weft_node_alone(&peer->listeners)) {
        peer->rx->poll(engine, peer, true);
    }
}
