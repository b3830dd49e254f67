/* Two nets in one process, on real UCX ports over the loopback interface. */
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "weft/base/clock.h"
#include "weft/net/counters.h"
#include "weft/net/port.h"
#include "weft/net/ucx/port.h"

enum { RANKS = 2, FRAGMENTS = 300, SKIPPED = 77, PATIENCE_MS = 20000 };

typedef struct rank {
    weft_port_t *port;
    weft_net_t *net;
    weft_stream_t *stream;
    int sent;
    int received;
    int lent;
} rank_t;

static rank_t ranks[RANKS];
static unsigned char source[WEFT_MAX_PAYLOAD + FRAGMENTS];

static size_t size_of(uint64_t index)
{
    static const size_t sizes[] = {0, 1, 100, 4097, 20000, WEFT_MAX_PAYLOAD};
    return sizes[index % (sizeof sizes / sizeof *sizes)];
}

static void arrived(void *context, int peer, const weft_label_t *label, const void *data,
                    size_t bytes)
{
    rank_t *rank = context;
    assert_int_equal(peer, 1 - (rank - ranks));
    assert_int_equal(label->words[0], rank->received);
    assert_int_equal(bytes, size_of(label->words[0]));
    assert_true(bytes == 0 || memcmp(data, source + rank->received, bytes) == 0);
    rank->received++;
}

static void *landing(void *context, int peer, const weft_label_t *label, size_t bytes,
                     weft_net_loan_t *loan)
{
    (void) loan;
    (void) context, (void) peer, (void) label, (void) bytes;
    return NULL;
}

static void released(void *context, void *token, size_t bytes)
{
    (void) token, (void) bytes;
    ((rank_t *) context)->lent--;
}

static void unreachable(void *context, int peer)
{
    (void) context;
    fail_msg("rank %d is unreachable", peer);
}

static const void *address_of(void *context, int rank, int port)
{
    (void) context, (void) port;
    size_t bytes = 0;
    return weft_net_ucx_address(ranks[rank].port, &bytes);
}

static const weft_ucx_site_t site = {.size = RANKS, .local_ranks = RANKS, .address_of = address_of};

static void open_ports(void)
{
    for (int i = 0; i < RANKS; i++) {
        ranks[i] = (rank_t){0};
        weft_error_t error;
        if (weft_net_ucx_open("lo", &site, &ranks[i].port, &error) != WEFT_OK) {
            fail_msg("%s", error.text);
        }
    }
}

static void open_nets(uint64_t second_key)
{
    static const int hosts[RANKS] = {0, 0};
    static const int reinject = 0;
    static const int timeout = 50;
    static const int patience = PATIENCE_MS;
    for (int i = 0; i < RANKS; i++) {
        rank_t *rank = &ranks[i];
        const weft_net_config_t config = {
            .members = {RANKS, i, i == 0 ? 1 : second_key, NULL, hosts},
            .port_count = 1,
            .ports = &rank->port,
            .controls = {&reinject, &timeout, &patience, &patience},
            .clock = weft_now_ns,
            .log = weft_log,
        };
        assert_int_equal(weft_net_create(&config, &rank->net), WEFT_OK);
        weft_net_attach(rank->net, WEFT_NET_CLIENT_COLL,
                        &(weft_net_client_t){.context = rank,
                                             .arrived = arrived,
                                             .landing = landing,
                                             .released = released,
                                             .unreachable = unreachable});
        assert_int_equal(
            weft_net_stream_get(rank->net, WEFT_NET_CLIENT_COLL, 1 - i, NULL, &rank->stream),
            WEFT_OK);
    }
}

static void open_ranks(uint64_t second_key)
{
    open_ports();
    open_nets(second_key);
}

static int close_ranks(void **state)
{
    (void) state;
    for (int i = 0; i < RANKS; i++) {
        weft_net_destroy(ranks[i].net);
    }
    return 0;
}

static void send_up_to(rank_t *rank, int count)
{
    while (rank->sent < count) {
        const weft_fragment_t fragment = {.label = {{(uint64_t) rank->sent}},
                                          .data = source + rank->sent,
                                          .bytes = size_of((uint64_t) rank->sent)};
        const weft_status_t status = weft_net_stream_send(rank->stream, &fragment);
        if (status == WEFT_AGAIN) {
            return;
        }
        assert_in_range(status, WEFT_OK, WEFT_PENDING);
        rank->lent += status == WEFT_PENDING;
        rank->sent++;
    }
}

/* Drives both nets as a monitor thread would. Work that does not wake it fails the test. */
static void work_or_sleep(void)
{
    struct pollfd descriptors[RANKS];
    uint64_t rest = WEFT_NET_NO_TIMEOUT;
    for (int i = 0; i < RANKS; i++) {
        rest = weft_min(rest, weft_net_progress(ranks[i].net) > 0 ? 0 : weft_net_arm(ranks[i].net));
        descriptors[i] = (struct pollfd){weft_net_descriptor(ranks[i].net), POLLIN, 0};
    }
    const int timeout = (int) weft_min(rest / 1000000, PATIENCE_MS);
    assert_true(poll(descriptors, RANKS, timeout) > 0 || timeout < PATIENCE_MS);
}

static void exchange(int count)
{
    while (ranks[0].received < count || ranks[1].received < count ||
           ranks[0].lent + ranks[1].lent > 0) {
        send_up_to(&ranks[0], count);
        send_up_to(&ranks[1], count);
        work_or_sleep();
    }
}

static void reset(int i)
{
    ranks[i].port->ops->reset(ranks[i].port, (weft_port_address_t){1 - i, 0});
}

static void fragments_of_every_size_cross_both_ways(void **state)
{
    (void) state;
    open_ranks(1);
    exchange(FRAGMENTS);
    while (!weft_net_drained(ranks[0].net) || !weft_net_drained(ranks[1].net)) {
        work_or_sleep();
    }
}

static void closing_a_busy_connection_loses_nothing(void **state)
{
    (void) state;
    open_ranks(1);
    for (int count = FRAGMENTS / 6; count <= FRAGMENTS; count += FRAGMENTS / 6) {
        const int i = count / (FRAGMENTS / 6) % RANKS;
        send_up_to(&ranks[i], count);
        reset(i);
        exchange(count);
    }
    assert_true(weft_net_counter(ranks[1].net, WEFT_NET_REINJECTIONS) > 0);
}

/* On a port that has no net yet. */
static void send_bare(int i)
{
    static weft_packet_t packets[RANKS];
    packets[i] = (weft_packet_t){.payload = source, .frame.bytes = WEFT_MAX_PAYLOAD};
    ranks[i].port->ops->send(ranks[i].port, (weft_port_address_t){1 - i, 0}, &packets[i]);
}

/* The pause lets the kernel, and the thread on which UCX accepts connections, do their part. */
static void step(int i)
{
    ranks[i].port->ops->progress(ranks[i].port);
    poll(NULL, 0, 1);
}

/* One end closes at each stage of a connection in turn, and then both must still work. */
static void close_at_each_stage(bool both_start)
{
    enum { STAGES = 8 };
    open_ports();
    for (int round = 0; round < RANKS * STAGES; round++) {
        const int closer = round % RANKS;
        send_bare(closer);
        if (both_start) {
            send_bare(1 - closer);
        }
        step(closer);
        for (int stage = 0; stage < round / RANKS; stage++) {
            step((closer + stage + 1) % RANKS);
        }
        reset(closer);
        step(closer);
        if (!both_start) {
            send_bare(1 - closer);
        }
        for (int i = 0; i < 2 * STAGES; i++) {
            step(i % RANKS);
        }
        reset(1 - closer);
        step(1 - closer);
    }
    open_nets(1);
    exchange(FRAGMENTS / 6);
}

/* UCX aborts on `pending_count == 0` if a send has started its handshake. */
static void a_peer_may_close_while_both_connect(void **state)
{
    (void) state;
    close_at_each_stage(true);
}

/* UCX aborts on `ON_MATCH_CTX` if an endpoint adopts the peer's dead connection. */
static void a_peer_may_close_just_before_the_first_send(void **state)
{
    (void) state;
    close_at_each_stage(false);
}

/* On a connection that carries both directions, UCX frees its endpoint on reading that the peer has
 * closed too, and then goes on to write what was left. */
static void both_may_close_with_a_send_half_done(void **state)
{
    (void) state;
    enum { ROUNDS = 8, SENDS_TO_FILL = 100, STEPS = 16 };
    static weft_packet_t packets[SENDS_TO_FILL];
    open_ports();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS; i++) {
            if (i < RANKS) {
                send_bare(i);
            }
            step(i % RANKS);
        }
        for (int i = 0; i < SENDS_TO_FILL; i++) {
            packets[i] = (weft_packet_t){.payload = source, .frame.bytes = WEFT_MAX_PAYLOAD};
            ranks[0].port->ops->send(ranks[0].port, (weft_port_address_t){1, 0}, &packets[i]);
        }
        for (int i = 0; i < RANKS * STEPS; i++) {
            if (i % STEPS == 0) {
                reset(i / STEPS);
            }
            step(i / STEPS);
        }
        step(0);
    }
    open_nets(1);
    exchange(FRAGMENTS / 6);
}

static void another_job_is_not_heard(void **state)
{
    (void) state;
    open_ranks(2);
    send_up_to(&ranks[0], 3);
    while (weft_net_counter(ranks[1].net, WEFT_NET_FRAMES_REJECTED) < 3) {
        work_or_sleep();
    }
    assert_int_equal(ranks[1].received, 0);
}

/* Stands in for an RDMA endpoint's handshake, which ends when the test says. */
static struct {
    weft_ucp_t real;
    bool answered;
    int sends;
    int closes;
} handshake;

static ucs_status_ptr_t start_handshake(ucp_ep_h endpoint, const ucp_request_param_t *params)
{
    (void) endpoint, (void) params;
    return &handshake;
}

static ucs_status_t check_handshake(void *request)
{
    assert_ptr_equal(request, &handshake);
    return handshake.answered ? UCS_OK : UCS_INPROGRESS;
}

static void free_request(void *request)
{
    if (request != &handshake) {
        handshake.real.request_free(request);
    }
}

static ucs_status_ptr_t count_send(ucp_ep_h endpoint, unsigned id, const void *header,
                                   size_t header_bytes, const void *data, size_t bytes,
                                   const ucp_request_param_t *params)
{
    (void) endpoint, (void) id, (void) header, (void) header_bytes, (void) data, (void) bytes;
    (void) params;
    handshake.sends++;
    return NULL;
}

static ucs_status_ptr_t count_close(ucp_ep_h endpoint, const ucp_request_param_t *params)
{
    handshake.closes++;
    return handshake.real.ep_close_nbx(endpoint, params);
}

static void an_endpoint_is_not_closed_during_its_handshake(void **state)
{
    (void) state;
    open_ports();
    weft_ucx_port_t *port = (weft_ucx_port_t *) ranks[0].port;
    port->immediate = false;
    handshake.real = weft_net_ucp;
    weft_net_ucp.ep_flush_nbx = start_handshake;
    weft_net_ucp.request_check_status = check_handshake;
    weft_net_ucp.request_free = free_request;
    weft_net_ucp.am_send_nbx = count_send;
    weft_net_ucp.ep_close_nbx = count_close;

    send_bare(0);
    reset(0);
    assert_non_null(port->abandoned.first);
    step(0);
    send_bare(0);
    step(0);
    assert_int_equal(handshake.sends + handshake.closes, 0);

    handshake.answered = true;
    step(0);
    assert_int_equal(handshake.sends, 1);
    reset(0);
    assert_int_equal(handshake.closes, 1);

    handshake.answered = false;
    send_bare(0);
    assert_false(weft_net_ucx_disconnect(port));
    assert_int_equal(handshake.closes, 1);
    weft_net_ucp = handshake.real;
    for (int i = 0; i < RANKS; i++) {
        ranks[i].port->ops->destroy(ranks[i].port);
    }
}

static void a_missing_device_is_named(void **state)
{
    (void) state;
    weft_port_t *port = NULL;
    weft_error_t error;
    assert_int_equal(weft_net_ucx_open("absent0:1", &site, &port, &error), WEFT_UNAVAILABLE);
    assert_non_null(strstr(error.text, "UCX cannot open absent0:1: "));
}

int main(void)
{
    weft_error_t error;
    if (weft_net_ucx_load(true, &error) != WEFT_OK) {
        puts(error.text);
        return SKIPPED;
    }
    for (size_t i = 0; i < sizeof source; i++) {
        source[i] = (unsigned char) (i * 2654435761U >> 13);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(fragments_of_every_size_cross_both_ways, close_ranks),
        cmocka_unit_test_teardown(closing_a_busy_connection_loses_nothing, close_ranks),
        cmocka_unit_test_teardown(a_peer_may_close_while_both_connect, close_ranks),
        cmocka_unit_test_teardown(a_peer_may_close_just_before_the_first_send, close_ranks),
        cmocka_unit_test_teardown(both_may_close_with_a_send_half_done, close_ranks),
        cmocka_unit_test_teardown(another_job_is_not_heard, close_ranks),
        cmocka_unit_test(an_endpoint_is_not_closed_during_its_handshake),
        cmocka_unit_test(a_missing_device_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
