/* Puts messages together from fragments that come over several streams, and restores their order.
 * Nothing is refused: the senders' credit bounds the memory. */
#include <stdlib.h>

#include "weft/p2p/internal.h"

static weft_p2p_header_t header_of(const weft_label_t *label)
{
    weft_p2p_header_t header;
    memcpy(&header, label, sizeof header);
    return header;
}

static weft_message_t *create_message(int rank, const weft_p2p_header_t *header)
{
    const size_t offset = weft_round_up(sizeof(weft_message_t), WEFT_PAYLOAD_ALIGNMENT);
    weft_message_t *message = malloc(offset + header->bytes);
    if (message != NULL) {
        *message = (weft_message_t){.peer = rank,
                                    .channel = (weft_channel_t) header->channel,
                                    .tag = header->tag,
                                    .data = (char *) message + offset,
                                    .bytes = header->bytes,
                                    .event = WEFT_P2P_RECEIVED,
                                    .sequence = header->sequence};
    }
    return message;
}

/* The message that a fragment belongs to. NULL, after a failure event, when out of memory. */
static weft_message_t *find_message(weft_p2p_t *p2p, weft_p2p_peer_t *peer,
                                    const weft_p2p_header_t *header)
{
    assert(header->channel < WEFT_CHANNEL_COUNT && header->bytes <= WEFT_MAX_MESSAGE_BYTES);
    weft_node_t *list = &peer->rx[header->channel].arriving;
    weft_node_t *place = list->previous;
    while (place != list &&
           weft_net_psn_precedes(header->sequence, weft_p2p_message_of(place)->sequence)) {
        place = place->previous;
    }
    if (place != list && weft_p2p_message_of(place)->sequence == header->sequence) {
        return weft_p2p_message_of(place);
    }
    weft_message_t *message = create_message(peer->rank, header);
    if (message == NULL) {
        weft_p2p_post_failure(p2p, peer->rank, WEFT_P2P_NO_MEMORY);
        return NULL;
    }
    weft_node_insert_after(place, &message->node);
    peer->rx[header->channel].started += weft_p2p_cost(message);
    return message;
}

static char *target_of(const weft_p2p_header_t *header)
{
    return (char *) (uintptr_t) header->target; /* NOLINT(performance-no-int-to-ptr) */
}

/* Only a put's place is lent. Its owner keeps it until the sender has seen all of it arrive. */
void *weft_p2p_on_landing(void *context, int rank, const weft_label_t *label, size_t bytes,
                          weft_net_loan_t *loan)
{
    (void) bytes;
    const weft_p2p_header_t header = header_of(label);
    if (loan != NULL) {
        loan->region = (weft_region_t){target_of(&header), header.bytes};
    }
    if (header.is_put || loan != NULL) {
        return header.is_put ? target_of(&header) + header.offset : NULL;
    }
    weft_p2p_peer_t *peer = weft_p2p_peer_get(context, rank);
    const weft_message_t *message = peer != NULL ? find_message(context, peer, &header) : NULL;
    return message != NULL ? (char *) message->data + header.offset : NULL;
}

static void hand_up(weft_p2p_t *p2p, weft_channel_rx_t *rx)
{
    while (!weft_node_alone(&rx->arriving)) {
        weft_message_t *message = weft_p2p_message_of(rx->arriving.next);
        if (message->sequence != rx->sequence || message->moved < message->bytes) {
            return;
        }
        rx->sequence++;
        weft_node_remove(&message->node);
        if (message->channel == WEFT_CHANNEL_OOB) {
            weft_list_append(&p2p->oob, &message->node);
        } else {
            weft_p2p_post_event(p2p, message, WEFT_P2P_RECEIVED);
        }
    }
}

/* Fragments overtake each other, so a header's figures may be old. */
static void take_credit(weft_p2p_peer_t *peer, const weft_p2p_header_t *header)
{
    for (int channel = 0; channel < WEFT_CHANNEL_COUNT; channel++) {
        weft_channel_tx_t *tx = &peer->tx[channel];
        if (header->consumed[channel] - tx->consumed <= tx->started - tx->consumed) {
            tx->consumed = header->consumed[channel];
        }
    }
}

static void place_fragment(char *message, const weft_p2p_header_t *header, const void *data,
                           size_t bytes)
{
    assert(header->offset + bytes <= header->bytes);
    if (bytes > 0 && data != message + header->offset) {
        memcpy(message + header->offset, data, bytes);
    }
}

void weft_p2p_on_arrived(void *context, int rank, const weft_label_t *label, const void *data,
                         size_t bytes)
{
    weft_p2p_t *p2p = context;
    const weft_p2p_header_t header = header_of(label);
    weft_p2p_peer_t *peer = weft_p2p_peer_get(p2p, rank);
    if (peer == NULL) {
        return;
    }
    take_credit(peer, &header);
    if (header.is_put) {
        place_fragment(target_of(&header), &header, data, bytes);
        return;
    }
    weft_message_t *message =
        header.channel < WEFT_CHANNEL_COUNT ? find_message(p2p, peer, &header) : NULL;
    if (message == NULL) {
        return;
    }
    place_fragment((char *) message->data, &header, data, bytes);
    message->moved += bytes;
    hand_up(p2p, &peer->rx[header.channel]);
}
