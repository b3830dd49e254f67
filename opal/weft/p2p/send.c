/* Cuts messages into fragments, as credit and the net's windows allow. Peers take turns. */
#include <stdlib.h>
#include <string.h>

#include "weft/p2p/internal.h"

enum { UPDATES_PER_CREDIT = 4 };

/* Such a peer has nothing in flight to time out on, so to lose its credit is to lose messages. */
static bool awaits_credit(const weft_p2p_t *p2p, const weft_p2p_peer_t *peer,
                          weft_channel_t channel)
{
    const weft_channel_rx_t *rx = &peer->rx[channel];
    return rx->consumed != rx->advertised && rx->started - rx->advertised >= p2p->credit[channel];
}

/* Every fragment returns credit. */
static weft_status_t send_fragment(weft_p2p_t *p2p, weft_p2p_peer_t *peer, weft_p2p_header_t header,
                                   const weft_p2p_backlog_t *backlog, weft_fragment_t *fragment)
{
    for (int channel = 0; channel < WEFT_CHANNEL_COUNT; channel++) {
        header.consumed[channel] = peer->rx[channel].consumed;
    }
    memcpy(&fragment->label, &header, sizeof header);
    fragment->traffic = WEFT_TRAFFIC_POINT_TO_POINT;
    const bool matters =
        header.channel == WEFT_CHANNEL_EAGER || header.channel == WEFT_CHANNEL_BULK ||
        awaits_credit(p2p, peer, WEFT_CHANNEL_EAGER) || awaits_credit(p2p, peer, WEFT_CHANNEL_BULK);
    const bool may_lose_message =
        matters || (peer->may_lose_message && !weft_p2p_routes_are_idle(&peer->routes));
    const weft_status_t status =
        weft_p2p_routes_send(&peer->routes, p2p->net, &p2p->members, peer->rank, backlog, fragment);
    if (status == WEFT_OK || status == WEFT_PENDING) {
        peer->may_lose_message = may_lose_message;
        for (int channel = 0; channel < WEFT_CHANNEL_COUNT; channel++) {
            peer->rx[channel].advertised = header.consumed[channel];
        }
    } else if (status == WEFT_NO_MEMORY) {
        weft_p2p_post_failure(p2p, peer->rank, WEFT_P2P_NO_MEMORY);
    } else if (status != WEFT_AGAIN && matters) {
        weft_p2p_post_failure(p2p, peer->rank, WEFT_P2P_LOST);
    }
    return status;
}

void weft_p2p_return_credit(weft_p2p_t *p2p, const weft_message_t *message)
{
    weft_p2p_peer_t *peer = p2p->peers[message->peer];
    weft_channel_rx_t *rx = &peer->rx[message->channel];
    rx->consumed += weft_p2p_cost(message);
    if (rx->consumed - rx->advertised >= p2p->credit[message->channel] / UPDATES_PER_CREDIT) {
        send_fragment(p2p, peer, (weft_p2p_header_t){.channel = WEFT_CHANNEL_COUNT},
                      &(weft_p2p_backlog_t){0}, &(weft_fragment_t){.urgent = true});
    }
}

static void fill_with_head(const weft_fragment_t *fragment, void *copy)
{
    const weft_message_t *message = fragment->token;
    memcpy(mempcpy(copy, message->head, message->head_bytes), message->data,
           fragment->bytes - message->head_bytes);
}

/* Sends a fragment of the first message in a queue, and returns whether it could. A message takes
 * all of its credit at its start, and may overdraw it, so that one that has begun always ends. */
static bool advance(weft_p2p_t *p2p, weft_p2p_peer_t *peer, weft_message_t *message)
{
    weft_channel_tx_t *tx = &peer->tx[message->channel];
    const bool starts = message->moved == 0;
    const bool is_put = message->target != 0;
    if (starts && !is_put && tx->started - tx->consumed >= p2p->credit[message->channel]) {
        return false;
    }
    const bool is_bulk = message->channel == WEFT_CHANNEL_BULK;
    weft_p2p_header_t header = {.sequence = message->sequence,
                                .bytes = (uint32_t) message->bytes,
                                .offset = (uint32_t) message->moved,
                                .channel = (uint8_t) message->channel,
                                .tag = message->tag,
                                .is_put = is_put};
    const weft_p2p_backlog_t backlog = {message->bytes - message->moved, tx->queued_bytes, is_bulk};
    weft_fragment_t fragment = {.fill = starts && message->head_bytes > 0 ? fill_with_head : NULL,
                                .data = (const char *) message->data +
                                        (starts ? 0 : message->moved - message->head_bytes),
                                .copied = !is_bulk,
                                .token = message};
    if (is_put) {
        header.target = message->target;
        fragment.region = (weft_region_t){message->data, message->bytes};
    }
    const weft_status_t status = send_fragment(p2p, peer, header, &backlog, &fragment);
    if (status != WEFT_OK && status != WEFT_PENDING) {
        return false;
    }
    tx->started += starts && !is_put ? weft_p2p_cost(message) : 0;
    tx->queued_bytes -= fragment.bytes;
    message->moved += fragment.bytes;
    message->borrowed += status == WEFT_PENDING;
    return true;
}

/* Takes a message that is all sent from its queue. Returns whether the net has done with it. */
static bool dequeue(weft_p2p_t *p2p, weft_message_t *message)
{
    weft_node_remove(&message->node);
    if (message->borrowed > 0) {
        weft_list_append(&p2p->borrowed, &message->node);
    }
    return message->borrowed == 0;
}

bool weft_p2p_enqueue(weft_p2p_t *p2p, weft_message_t *message)
{
    weft_p2p_peer_t *peer = weft_p2p_peer_get(p2p, message->peer);
    if (peer == NULL) {
        return true;
    }
    weft_channel_tx_t *tx = &peer->tx[message->channel];
    const bool is_first = weft_node_alone(&tx->queue);
    message->sequence = tx->sequence;
    tx->sequence += message->target == 0;
    message->moved = 0;
    message->borrowed = 0;
    tx->queued_bytes += message->bytes;
    weft_list_append(&tx->queue, &message->node);
    while (is_first && advance(p2p, peer, message)) {
        if (message->moved == message->bytes) {
            return dequeue(p2p, message);
        }
    }
    if (weft_node_alone(&peer->waiting)) {
        weft_list_append(&p2p->waiting, &peer->waiting);
    }
    return false;
}

/* Sends one fragment. WEFT_AGAIN if it cannot, and WEFT_UNAVAILABLE if there is none. */
static weft_status_t take_turn(weft_p2p_t *p2p, weft_p2p_peer_t *peer)
{
    weft_status_t status = WEFT_UNAVAILABLE;
    for (int channel = 0; channel < WEFT_CHANNEL_COUNT; channel++) {
        if (weft_node_alone(&peer->tx[channel].queue)) {
            continue;
        }
        weft_message_t *message = weft_p2p_message_of(peer->tx[channel].queue.next);
        if (!advance(p2p, peer, message)) {
            status = WEFT_AGAIN;
            continue;
        }
        if (message->moved == message->bytes && dequeue(p2p, message)) {
            if (channel == WEFT_CHANNEL_OOB) {
                free(message);
            } else {
                weft_p2p_post_event(p2p, message, WEFT_P2P_SENT);
            }
        }
        return WEFT_OK;
    }
    return status;
}

/* Those that could not send stay ahead of those that could. */
void weft_p2p_on_polled(void *context)
{
    weft_p2p_t *p2p = context;
    weft_node_t turns;
    weft_list_move(&p2p->waiting, &turns);
    for (weft_node_t *node; (node = weft_list_pop(&turns)) != NULL;) {
        const weft_status_t status = take_turn(p2p, WEFT_OWNER(node, weft_p2p_peer_t, waiting));
        if (status != WEFT_UNAVAILABLE) {
            weft_list_append(status == WEFT_OK ? &turns : &p2p->waiting, node);
        }
    }
}

void weft_p2p_on_released(void *context, void *token, size_t bytes)
{
    (void) bytes;
    weft_message_t *message = token;
    if (--message->borrowed == 0 && message->moved == message->bytes) {
        weft_node_remove(&message->node);
        weft_p2p_post_event(context, message, WEFT_P2P_SENT);
    }
}

void weft_p2p_on_unreachable(void *context, int rank)
{
    weft_p2p_t *p2p = context;
    const weft_p2p_peer_t *peer = p2p->peers[rank];
    if (peer != NULL && ((peer->may_lose_message && !weft_p2p_routes_are_idle(&peer->routes)) ||
                         !weft_node_alone(&peer->tx[WEFT_CHANNEL_EAGER].queue) ||
                         !weft_node_alone(&peer->tx[WEFT_CHANNEL_BULK].queue))) {
        weft_p2p_post_failure(p2p, rank, WEFT_P2P_LOST);
    }
}
