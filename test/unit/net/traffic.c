#include "traffic.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/hash.h"
#include "weft/base/list.h"

enum { FLOW, INDEX, BYTES, HANDED_BACK = 0xee };

/* The buffer of a fragment. It is spoiled when it is handed back, and kept to show a late read. */
typedef struct loan {
    struct loan *next;
    flow_t *flow;
    int index;
    size_t bytes;
    bool is_place; /* at the receiver, and lent to a port now */
    _Alignas(WEFT_PAYLOAD_ALIGNMENT) unsigned char data[];
} loan_t;

traffic_t traffic;

static loan_t *loans;
static loan_t *spare;
static int ranks[MAX_RANKS]; /* the clients' contexts */
static _Alignas(WEFT_PAYLOAD_ALIGNMENT) unsigned char landing_place[WEFT_MAX_PAYLOAD];

static unsigned char pattern_of(const weft_label_t *label)
{
    return (unsigned char) (weft_hash(label->words[FLOW], label->words[INDEX]) % HANDED_BACK);
}

/* A place belongs to its port until it is released, and must be before its fragment arrives. */
static void check_write(const void *place)
{
    const loan_t *loan = WEFT_OWNER(place, loan_t, data);
    wires_require(loan->is_place && loan->index >= loan->flow->received,
                  "a port wrote to a buffer that had been handed back");
}

static void *lend_place(const weft_label_t *label, size_t bytes, weft_net_loan_t *terms)
{
    loan_t *loan = malloc(sizeof *loan + bytes);
    assert(loan != NULL);
    *loan =
        (loan_t){loans, &traffic.flows[label->words[FLOW]], (int) label->words[INDEX], bytes, true};
    loans = loan;
    loan->flow->lent++;
    *terms = (weft_net_loan_t){loan, {loan->data, bytes}};
    return loan->data;
}

static void arrived(void *context, int peer, const weft_label_t *label, const void *data,
                    size_t bytes)
{
    flow_t *flow = &traffic.flows[label->words[FLOW]];
    const unsigned char *first = data;
    wires_require(flow->source == peer && flow->destination == *(int *) context,
                  "a fragment went astray");
    wires_require(label->words[INDEX] == (uint64_t) flow->received,
                  "a fragment was lost, repeated or out of order");
    wires_require(bytes == label->words[BYTES] &&
                      (bytes == 0 ||
                       (*first == pattern_of(label) && memcmp(first, first + 1, bytes - 1) == 0)),
                  "a fragment arrived with the wrong bytes");
    wires_require(bytes == 0 || (uintptr_t) data % WEFT_PAYLOAD_ALIGNMENT == 0,
                  "a fragment arrived misaligned");
    flow->received++;
    flow->bytes_received += bytes;
    flow->longest_gap = weft_max(flow->longest_gap, wires.now - flow->last_arrival);
    flow->last_arrival = wires.now;
}

static void *landing(void *context, int peer, const weft_label_t *label, size_t bytes,
                     weft_net_loan_t *loan)
{
    (void) context, (void) peer;
    wires_require(label->words[INDEX] >= (uint64_t) traffic.flows[label->words[FLOW]].received,
                  "a late copy was about to be written to its receiver's buffer");
    if (loan != NULL) {
        return traffic.flows[label->words[FLOW]].reduces ? NULL : lend_place(label, bytes, loan);
    }
    return bytes % 2 == 0 ? landing_place : NULL;
}

static void released(void *context, void *token, size_t bytes)
{
    (void) context;
    loan_t *loan = token;
    if (loan->is_place) {
        loan->is_place = false;
        loan->flow->lent--;
        return;
    }
    wires_require(bytes == loan->bytes && loan->index > loan->flow->last_released,
                  "a fragment was released twice or out of order");
    loan->flow->last_released = loan->index;
    loan->flow->lent--;
    memset(loan->data, HANDED_BACK, loan->bytes);
}

static void unreachable(void *context, int peer)
{
    (void) context;
    if (traffic.unreachable_at[peer] == 0) {
        traffic.unreachable_at[peer] = wires.now;
    }
}

static size_t next_size(const flow_t *flow)
{
    static const size_t mixture[] = {0, 0, 1, 8, 64, 255, 1000, 4097, WEFT_MAX_PAYLOAD};
    const size_t bytes =
        flow->bytes != 0 ? flow->bytes : mixture[wires_random(sizeof mixture / sizeof *mixture)];
    return weft_min(bytes, weft_net_stream_fragment_bytes(flow->stream));
}

static bool send_next(flow_t *flow)
{
    const size_t bytes = next_size(flow);
    loan_t *loan = spare;
    *loan = (loan_t){loans, flow, flow->sent, bytes, false};
    const weft_fragment_t fragment = {
        .label = {{(uint64_t) (flow - traffic.flows), (uint64_t) flow->sent, bytes}},
        .data = loan->data,
        .bytes = bytes,
        .traffic = flow->traffic,
        .urgent = bytes == 0 && wires_random(2) == 0,
        .region = {loan->data,
                   weft_net_can_offer(wires.nets[flow->source]) && bytes > 1000 ? bytes : 0},
        .token = loan,
    };
    memset(loan->data, pattern_of(&fragment.label), bytes);
    const weft_status_t status = weft_net_stream_send(flow->stream, &fragment);
    if (status == WEFT_PENDING) {
        flow->lent++;
        loans = loan;
        spare = malloc(sizeof *spare + WEFT_MAX_PAYLOAD);
        assert(spare != NULL);
    } else {
        memset(loan->data, HANDED_BACK, bytes);
    }
    flow->refused = status == WEFT_UNREACHABLE;
    if (status != WEFT_OK && status != WEFT_PENDING) {
        wires_require(status == WEFT_AGAIN || flow->refused, "a send failed");
        return false;
    }
    flow->sent++;
    flow->next_send = wires.now + flow->pause;
    return true;
}

static bool wants_to_send(const flow_t *flow)
{
    const int count = flow->answers != NULL ? flow->answers->received : flow->count;
    return flow->sent < count && !flow->refused;
}

/* The flows of a rank take turns, from a seeded start. */
static void pump(int rank)
{
    const int count = traffic.flow_count;
    for (bool moved = count > 0 && wires.now >= wires.stopped_until[rank]; moved;) {
        moved = false;
        const int first = (int) wires_random((uint64_t) count);
        for (int i = first; i < first + count; i++) {
            flow_t *flow = &traffic.flows[i % count];
            if (flow->source == rank && wants_to_send(flow) && flow->next_send <= wires.now) {
                moved |= send_next(flow);
            }
        }
    }
}

static void reply(void *context)
{
    pump(*(int *) context);
}

void traffic_open(const char *fabric, int ranks_per_host, bool source_routed, uint64_t seed)
{
    wires_open(fabric, ranks_per_host, source_routed, seed);
    wires.writing = check_write;
    traffic = (traffic_t){0};
    spare = malloc(sizeof *spare + WEFT_MAX_PAYLOAD);
    assert(spare != NULL);
    for (int rank = 0; rank < wires.members.size; rank++) {
        ranks[rank] = rank;
        weft_net_attach(wires.nets[rank], WEFT_NET_CLIENT_COLL,
                        &(weft_net_client_t){.context = &ranks[rank],
                                             .arrived = arrived,
                                             .landing = landing,
                                             .released = released,
                                             .unreachable = unreachable,
                                             .reply = reply});
    }
}

void traffic_close(void)
{
    wires_close();
    free(spare);
    while (loans != NULL) {
        loan_t *loan = loans;
        loans = loan->next;
        free(loan);
    }
}

flow_t *traffic_add(flow_t flow)
{
    flow.last_released = -1;
    flow.last_arrival = wires.now;
    flow.next_send = wires.now + 1;
    wires_require(weft_net_stream_get(wires.nets[flow.source], WEFT_NET_CLIENT_COLL,
                                      flow.destination, flow.route, &flow.stream) == WEFT_OK,
                  "a stream could not be opened");
    traffic.flows[traffic.flow_count] = flow;
    return &traffic.flows[traffic.flow_count++];
}

flow_t *traffic_trickle(int source, int destination, int seconds)
{
    return traffic_add((flow_t){.source = source,
                                .destination = destination,
                                .count = 100 * seconds,
                                .bytes = 100,
                                .pause = 10 * MS});
}

void traffic_trickle_between_all(int seconds)
{
    for (int source = 0; source < wires.members.size; source++) {
        for (int step = 1; step < wires.members.size; step++) {
            traffic_trickle(source, (source + step) % wires.members.size, seconds);
        }
    }
}

/* A flow that was refused is tried again only when its rank's net has had an event. */
static void step(uint64_t limit)
{
    const uint64_t before = wires.now;
    uint64_t wakes[MAX_FLOWS];
    const int count = traffic.flow_count;
    for (int i = 0; i < count; i++) {
        const flow_t *flow = &traffic.flows[i];
        wakes[i] = weft_max(flow->next_send, wires.stopped_until[flow->source]);
        if (wants_to_send(flow) && wakes[i] > before) {
            limit = weft_min(limit, wakes[i]);
        }
    }
    wires_step(limit, pump);
    for (int i = 0; i < count; i++) {
        if (wakes[i] > before && wakes[i] <= wires.now) {
            pump(traffic.flows[i].source);
        }
    }
}

void traffic_run_for(uint64_t duration)
{
    for (const uint64_t end = wires.now + duration; wires.now < end && wires.violation == NULL;) {
        step(end);
    }
}

static bool is_finished(void)
{
    for (int i = 0; i < traffic.flow_count; i++) {
        if (traffic.flows[i].received < traffic.flows[i].count || traffic.flows[i].lent > 0) {
            return false;
        }
    }
    return true;
}

bool traffic_finish(uint64_t patience)
{
    const uint64_t end = wires.now + patience;
    while (!is_finished() && wires.now < end && wires.violation == NULL) {
        step(end);
    }
    return is_finished() && wires.violation == NULL;
}
