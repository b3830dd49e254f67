#include <stdlib.h>

#include "weft/base/sparse.h"
#include "weft/p2p/internal.h"

/* What a rank that computes may be sent before its senders wait. Eager messages can come from every
 * peer at once, and so share a total. Bulk data comes only for receives that were posted. */
enum { MIN_CREDIT = 64 << 10, MAX_CREDIT = 4 << 20, EAGER_CREDIT_PER_RECEIVER = 128 << 20 };

weft_p2p_t *weft_p2p_create(weft_net_t *net, const weft_roster_t *members)
{
    weft_p2p_t *p2p = malloc(sizeof *p2p);
    weft_p2p_peer_t **peers = weft_sparse_alloc(members->size, sizeof *peers);
    if (p2p == NULL || peers == NULL) {
        free(p2p);
        weft_sparse_free(peers, members->size, sizeof *peers);
        return NULL;
    }
    const size_t share = EAGER_CREDIT_PER_RECEIVER / (size_t) members->size;
    *p2p = (weft_p2p_t){.net = net,
                        .mutex = &weft_net_get_lock(net)->mutex,
                        .members = *members,
                        .credit = {[WEFT_CHANNEL_OOB] = MIN_CREDIT,
                                   [WEFT_CHANNEL_EAGER] =
                                       (uint32_t) weft_max(MIN_CREDIT, weft_min(share, MAX_CREDIT)),
                                   [WEFT_CHANNEL_BULK] = MAX_CREDIT},
                        .peers = peers,
                        .failure.peer = -1};
    weft_node_t *lists[] = {&p2p->waiting, &p2p->borrowed, &p2p->events, &p2p->oob,
                            &p2p->failure.node};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        weft_node_init(lists[i]);
    }
    weft_net_attach(net, WEFT_NET_CLIENT_P2P,
                    &(weft_net_client_t){.context = p2p,
                                         .arrived = weft_p2p_on_arrived,
                                         .landing = weft_p2p_on_landing,
                                         .released = weft_p2p_on_released,
                                         .unreachable = weft_p2p_on_unreachable,
                                         .polled = weft_p2p_on_polled});
    return p2p;
}

static void free_messages(weft_node_t *list)
{
    for (weft_node_t *node; (node = weft_list_pop(list)) != NULL;) {
        free(weft_p2p_message_of(node));
    }
}

void weft_p2p_destroy(weft_p2p_t *p2p)
{
    if (p2p == NULL) {
        return;
    }
    for (int rank = 0; rank < p2p->members.size; rank++) {
        weft_p2p_peer_t *peer = p2p->peers[rank];
        for (int channel = 0; peer != NULL && channel < WEFT_CHANNEL_COUNT; channel++) {
            free_messages(&peer->tx[channel].queue);
            free_messages(&peer->rx[channel].arriving);
        }
        free(peer);
    }
    weft_node_remove(&p2p->failure.node);
    free_messages(&p2p->borrowed);
    free_messages(&p2p->events);
    free_messages(&p2p->oob);
    weft_sparse_free(p2p->peers, p2p->members.size, sizeof *p2p->peers);
    free(p2p);
}

bool weft_p2p_send(weft_p2p_t *p2p, weft_message_t *message, bool wants_event)
{
    assert(message->head_bytes <= WEFT_MAX_HEAD_BYTES && message->bytes <= WEFT_MAX_MESSAGE_BYTES);
    pthread_mutex_lock(p2p->mutex);
    const bool done = weft_p2p_enqueue(p2p, message);
    if (done && wants_event) {
        weft_p2p_post_event(p2p, message, WEFT_P2P_SENT);
    }
    pthread_mutex_unlock(p2p->mutex);
    return done && !wants_event;
}

bool weft_p2p_can_put(const weft_p2p_t *p2p)
{
    return weft_net_can_offer(p2p->net);
}

enum { ANY_TAG = -1 };

static weft_message_t *take_first(weft_p2p_t *p2p, weft_node_t *list, int tag)
{
    pthread_mutex_lock(p2p->mutex);
    weft_node_t *node = list->next;
    while (node != list && tag != ANY_TAG && weft_p2p_message_of(node)->tag != tag) {
        node = node->next;
    }
    weft_message_t *message = node != list ? weft_p2p_message_of(node) : NULL;
    if (message != NULL) {
        weft_node_remove(node);
    }
    if (message != NULL && message->event == WEFT_P2P_RECEIVED) {
        weft_p2p_return_credit(p2p, message);
    }
    atomic_store_explicit(&p2p->has_events, !weft_node_alone(&p2p->events), memory_order_relaxed);
    pthread_mutex_unlock(p2p->mutex);
    return message;
}

weft_message_t *weft_p2p_next_event(weft_p2p_t *p2p)
{
    const bool has_events = atomic_load_explicit(&p2p->has_events, memory_order_relaxed);
    return has_events ? take_first(p2p, &p2p->events, ANY_TAG) : NULL;
}

void weft_p2p_oob_send(weft_p2p_t *p2p, uint8_t tag, int rank, const void *data, size_t bytes)
{
    weft_message_t *message = malloc(sizeof *message + bytes);
    if (message == NULL) {
        return;
    }
    *message = (weft_message_t){.peer = rank,
                                .channel = WEFT_CHANNEL_OOB,
                                .tag = tag,
                                .data = memcpy(message + 1, data, bytes),
                                .bytes = bytes};
    if (weft_p2p_send(p2p, message, false)) {
        free(message);
    }
}

void *weft_p2p_oob_receive(weft_p2p_t *p2p, uint8_t tag, int *rank)
{
    weft_message_t *message = take_first(p2p, &p2p->oob, tag);
    if (message == NULL) {
        return NULL;
    }
    *rank = message->peer;
    return memmove(message, message->data, message->bytes);
}
