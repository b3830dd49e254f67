#include "exchange.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/hash.h"

enum { MAX_MEMBERS = 8, MAX_MESSAGES = 1024, PIECE_BYTES = 256 * KIB, PATIENCE_S = 120 };

typedef struct sequence {
    int sent;
    int received;
    size_t sizes[MAX_MESSAGES];
} sequence_t;

member_t members[MAX_RANKS];

static sequence_t sequences[MAX_MEMBERS][MAX_MEMBERS][WEFT_CHANNEL_COUNT];
static int under_way;

/* Each message is a stretch of this, from a place of its own. */
static unsigned char noise[2 * MIB];

static const unsigned char *content(int source, int destination, weft_channel_t channel, int index)
{
    const uint64_t name = (uint64_t) (source * MAX_MEMBERS + destination) * WEFT_CHANNEL_COUNT;
    return noise + weft_hash(name + channel, (uint64_t) index) % MIB;
}

void exchange_open(const char *fabric, int ranks_per_host, uint64_t seed)
{
    static size_t filled;
    for (; filled < sizeof noise; filled++) {
        noise[filled] = (unsigned char) weft_hash(filled, 0);
    }
    wires_open(fabric, ranks_per_host, true, seed);
    assert_true(wires.members.size <= MAX_MEMBERS);
    memset(sequences, 0, sizeof sequences);
    under_way = 0;
    for (int rank = 0; rank < wires.members.size; rank++) {
        weft_roster_t roster = wires.members;
        roster.rank = rank;
        members[rank] =
            (member_t){.p2p = weft_p2p_create(wires.nets[rank], &roster), .lost_peer = -1};
        assert_non_null(members[rank].p2p);
    }
}

void exchange_close(void)
{
    wires_close();
    for (int rank = 0; rank < wires.members.size; rank++) {
        weft_p2p_destroy(members[rank].p2p);
    }
    assert_string_equal(wires.violation != NULL ? wires.violation : "", "");
}

/* Overwrites it first, so that a late reader is caught. */
static void discard(weft_message_t *message)
{
    explicit_bzero(message + 1, message->bytes);
    free(message);
}

/* The head lies after the data, so that the two cannot be read as one. */
void exchange_send(int source, int destination, weft_channel_t channel, size_t head_bytes,
                   size_t bytes)
{
    sequence_t *sequence = &sequences[source][destination][channel];
    const int index = sequence->sent++;
    assert_true(index < MAX_MESSAGES && bytes <= MIB);
    sequence->sizes[index] = bytes;
    weft_message_t *message = malloc(sizeof *message + bytes);
    assert_non_null(message);
    const unsigned char *from = content(source, destination, channel, index);
    char *data = (char *) (message + 1);
    char *head = mempcpy(data, from + head_bytes, bytes - head_bytes);
    *message = (weft_message_t){.peer = destination,
                                .channel = channel,
                                .tag = (uint8_t) index,
                                .head = memcpy(head, from, head_bytes),
                                .head_bytes = head_bytes,
                                .data = data,
                                .bytes = bytes};
    under_way++;
    const bool wants_event = index % 2 == 1;
    if (weft_p2p_send(members[source].p2p, message, wants_event)) {
        assert_false(wants_event);
        discard(message);
    } else {
        members[source].lent++;
    }
}

/* The target lies behind the data. */
void exchange_put(int source, int destination, size_t bytes)
{
    weft_message_t *message = calloc(1, sizeof *message + 2 * bytes);
    assert_non_null(message);
    char *data = memcpy(message + 1, noise + wires_random(MIB), bytes);
    *message = (weft_message_t){.peer = destination,
                                .channel = WEFT_CHANNEL_BULK,
                                .data = data,
                                .bytes = bytes,
                                .target = (uintptr_t) (data + bytes)};
    assert_false(weft_p2p_send(members[source].p2p, message, true));
    members[source].lent++;
}

void exchange_send_bulk(int source, int destination, size_t bytes)
{
    for (size_t sent = 0; sent < bytes; sent += PIECE_BYTES) {
        exchange_send(source, destination, WEFT_CHANNEL_BULK, 32, PIECE_BYTES);
    }
}

static void check_arrival(int rank, const weft_message_t *message)
{
    sequence_t *sequence = &sequences[message->peer][rank][message->channel];
    const int index = sequence->received++;
    assert_true(index < sequence->sent);
    assert_int_equal(message->tag, (uint8_t) index);
    assert_int_equal(message->bytes, sequence->sizes[index]);
    assert_int_equal((uintptr_t) message->data % 16, 0);
    assert_true(memcmp(message->data, content(message->peer, rank, message->channel, index),
                       message->bytes) == 0);
    members[rank].received++;
    under_way--;
}

static void take_events(int rank)
{
    member_t *member = &members[rank];
    for (weft_message_t *message;
         !member->computes && (message = weft_p2p_next_event(member->p2p)) != NULL;) {
        if (message->event == WEFT_P2P_RECEIVED) {
            check_arrival(rank, message);
            free(message);
        } else if (message->event == WEFT_P2P_SENT) {
            const char *data = message->data;
            assert_true(message->target == 0 ||
                        memcmp(data, data + message->bytes, message->bytes) == 0);
            assert_true(member->lent-- > 0);
            discard(message);
        } else {
            assert_int_equal(message->event, WEFT_P2P_LOST);
            assert_int_equal(member->lost_peer, -1);
            member->lost_peer = message->peer;
        }
    }
}

/* Returns whether anything is left to happen. */
static bool take_all_events(void)
{
    int lent = 0;
    for (int rank = 0; rank < wires.members.size; rank++) {
        take_events(rank);
        lent += members[rank].lent;
    }
    return lent > 0 || under_way > 0;
}

void exchange_run_for(uint64_t duration)
{
    take_all_events();
    for (const uint64_t end = wires.now + duration; wires.now < end;) {
        wires_step(end, take_events);
    }
}

uint64_t exchange_finish(void)
{
    const uint64_t start = wires.now;
    const uint64_t end = start + PATIENCE_S * (1000 * MS);
    while (take_all_events()) {
        assert_true(wires.now < end);
        wires_step(end, take_events);
    }
    return wires.now - start;
}
