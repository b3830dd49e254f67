/* Two clients on one net, and the monitor thread. Two nets are joined by a socket pair. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "weft/base/log.h"
#include "weft/net/counters.h"
#include "weft/net/port.h"

enum {
    COLL = WEFT_NET_CLIENT_COLL,
    P2P = WEFT_NET_CLIENT_P2P,
    CLIENTS = P2P + 1,
    BORROWED_BYTES = 32 * 1024, /* the net does not copy so much */
    PATIENCE_MS = 60000,
};

typedef struct client {
    uint64_t id;
    weft_stream_t *stream;
    uint64_t sent;
    atomic_int arrived;
    atomic_int in_background; /* of those */
    atomic_int released;
    atomic_int unreachable;
    atomic_int turns; /* on the monitor thread */
    atomic_int misdelivered;
} client_t;

static struct rank {
    weft_port_t port;
    weft_net_t *net;
    client_t clients[CLIENTS];
} ranks[2];

static int partition_timeout;

static weft_status_t port_send(weft_port_t *port, weft_port_address_t to, weft_packet_t *packet)
{
    (void) to;
    struct iovec parts[] = {{&packet->frame, weft_net_frame_header_bytes(0)},
                            {(void *) packet->payload, packet->frame.bytes}};
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    return sendmsg(port->descriptor, &message, MSG_NOSIGNAL) >= 0 ? WEFT_OK : WEFT_FAILED;
}

static int port_progress(weft_port_t *port)
{
    const size_t header = weft_net_frame_header_bytes(0);
    char bytes[sizeof(weft_frame_t) + BORROWED_BYTES];
    for (ssize_t length; (length = recv(port->descriptor, bytes, sizeof bytes, 0)) > 0;) {
        weft_net_received(port->net, bytes, header, bytes + header, (size_t) length - header);
    }
    return 0;
}

static void port_destroy(weft_port_t *port)
{
    close(port->descriptor);
}

static void port_reset(weft_port_t *port, weft_port_address_t to)
{
    (void) port, (void) to;
}

static bool port_arm(weft_port_t *port)
{
    (void) port;
    return true;
}

static void port_expose(weft_port_t *port, void *memory, size_t bytes)
{
    (void) port, (void) memory, (void) bytes;
}

static void arrived(void *context, int peer, const weft_label_t *label, const void *data,
                    size_t bytes)
{
    (void) peer, (void) data, (void) bytes;
    client_t *client = context;
    client->misdelivered +=
        label->words[0] != client->id || label->words[1] != (uint64_t) client->arrived;
    client->in_background += weft_net_in_background;
    client->arrived++;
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
    (void) bytes;
    client_t *client = context;
    client->misdelivered += token != client;
    client->released++;
}

static void unreachable(void *context, int peer)
{
    (void) peer;
    ((client_t *) context)->unreachable++;
}

static uint64_t background(void *context, int net_events)
{
    (void) net_events;
    ((client_t *) context)->turns++;
    return WEFT_NET_NO_TIMEOUT;
}

static void attach(int rank, weft_net_client_id_t id)
{
    client_t *client = &ranks[rank].clients[id];
    client->id = id;
    weft_net_attach(ranks[rank].net, id,
                    &(weft_net_client_t){.context = client,
                                         .arrived = arrived,
                                         .landing = landing,
                                         .released = released,
                                         .unreachable = unreachable,
                                         .background = background});
    assert_int_equal(weft_net_stream_get(ranks[rank].net, id, 1 - rank, NULL, &client->stream),
                     WEFT_OK);
}

/* Rank 1's second client is left to each test. */
static int open_nets(void **state)
{
    (void) state;
    /* A full socket loses frames. */
    static const weft_port_ops_t ops = {.caps = {.max_payload = BORROWED_BYTES},
                                        .send = port_send,
                                        .progress = port_progress,
                                        .destroy = port_destroy,
                                        .reset = port_reset,
                                        .arm = port_arm,
                                        .expose = port_expose};
    static const int hosts[2];
    static const int reinject = -1;
    static const int reroute_timeout = 40;
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, sockets), 0);
    memset(ranks, 0, sizeof ranks);
    partition_timeout = 0;
    for (int rank = 0; rank < 2; rank++) {
        ranks[rank].port = (weft_port_t){.ops = &ops, .descriptor = sockets[rank]};
        weft_port_t *port = &ranks[rank].port;
        static weft_port_t *ports[2];
        ports[rank] = port;
        const weft_net_config_t config = {
            .members = {.size = 2, .rank = rank, .key = 7, .hosts = hosts},
            .port_count = 1,
            .ports = &ports[rank],
            .controls = {&reinject, &reroute_timeout, &reroute_timeout, &partition_timeout},
            .clock = weft_now_ns,
            .log = weft_log};
        assert_int_equal(weft_net_create(&config, &ranks[rank].net), WEFT_OK);
        attach(rank, WEFT_NET_CLIENT_COLL);
    }
    attach(0, WEFT_NET_CLIENT_P2P);
    return 0;
}

static int close_nets(void **state)
{
    (void) state;
    int misdelivered = 0;
    for (int rank = 0; rank < 2; rank++) {
        weft_net_destroy(ranks[rank].net);
        misdelivered += ranks[rank].clients[COLL].misdelivered;
        misdelivered += ranks[rank].clients[P2P].misdelivered;
    }
    return misdelivered;
}

static weft_status_t send_from_rank_0(int id, size_t bytes)
{
    static const char data[BORROWED_BYTES];
    client_t *client = &ranks[0].clients[id];
    const weft_fragment_t fragment = {
        .label = {{client->id, client->sent}}, .data = data, .bytes = bytes, .token = client};
    pthread_mutex_t *mutex = &weft_net_get_lock(ranks[0].net)->mutex;
    pthread_mutex_lock(mutex);
    const weft_status_t status = weft_net_stream_send(client->stream, &fragment);
    pthread_mutex_unlock(mutex);
    client->sent += status == WEFT_OK || status == WEFT_PENDING;
    return status;
}

/* Drives the first `driven` ranks meanwhile. */
static void await(const atomic_int *count, int wanted, int driven)
{
    for (int waited = 0; *count < wanted; waited++) {
        assert_true(waited < PATIENCE_MS);
        for (int rank = 0; rank < driven; rank++) {
            weft_net_progress(ranks[rank].net);
        }
        usleep(1000);
    }
    assert_int_equal(*count, wanted);
}

static void each_client_gets_its_own_fragments_and_releases(void **state)
{
    (void) state;
    attach(1, WEFT_NET_CLIENT_P2P);
    assert_ptr_not_equal(ranks[0].clients[COLL].stream, ranks[0].clients[P2P].stream);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(send_from_rank_0(P2P, BORROWED_BYTES), WEFT_PENDING);
        assert_int_equal(send_from_rank_0(COLL, 8), WEFT_OK);
        assert_int_equal(send_from_rank_0(COLL, 0), WEFT_OK);
    }
    await(&ranks[1].clients[COLL].arrived, 6, 2);
    await(&ranks[1].clients[P2P].arrived, 3, 2);
    await(&ranks[0].clients[P2P].released, 3, 2);
    assert_int_equal(ranks[0].clients[COLL].released, 0);
}

static void a_client_that_is_stalled_holds_up_no_other(void **state)
{
    (void) state;
    while (send_from_rank_0(P2P, 8) == WEFT_OK) {
        weft_net_progress(ranks[1].net);
    }
    assert_true(weft_net_counter(ranks[1].net, WEFT_NET_FRAMES_REJECTED) > 0);
    assert_int_equal(send_from_rank_0(COLL, 8), WEFT_OK);
    await(&ranks[1].clients[COLL].arrived, 1, 2);
    attach(1, WEFT_NET_CLIENT_P2P);
    await(&ranks[1].clients[P2P].arrived, (int) ranks[0].clients[P2P].sent, 2);
}

static void every_client_hears_of_a_lost_peer(void **state)
{
    (void) state;
    partition_timeout = 20;
    assert_int_equal(send_from_rank_0(P2P, BORROWED_BYTES), WEFT_PENDING);
    await(&ranks[0].clients[P2P].released, 1, 1);
    assert_int_equal(ranks[0].clients[COLL].unreachable, 1);
    assert_int_equal(ranks[0].clients[P2P].unreachable, 1);
    assert_int_equal(send_from_rank_0(COLL, 8), WEFT_UNREACHABLE);
}

static void monitors_serve_every_client_while_the_application_computes(void **state)
{
    (void) state;
    attach(1, WEFT_NET_CLIENT_P2P);
    for (int rank = 0; rank < 2; rank++) {
        assert_int_equal(weft_net_monitor_start(ranks[rank].net), 0);
    }
    for (int id = 0; id < CLIENTS; id++) {
        assert_int_equal(send_from_rank_0(id, BORROWED_BYTES), WEFT_PENDING);
        await(&ranks[0].clients[id].released, 1, 0);
        assert_int_equal(ranks[1].clients[id].in_background, 1);
    }
    weft_net_monitor_stop(ranks[1].net);
    assert_true(ranks[1].clients[COLL].turns > 0);
    assert_int_equal(ranks[1].clients[COLL].turns, ranks[1].clients[P2P].turns);
    assert_int_equal(send_from_rank_0(COLL, 8), WEFT_OK);
    usleep(20 * 1000);
    assert_int_equal(ranks[1].clients[COLL].arrived, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_nets, close_nets)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_client_gets_its_own_fragments_and_releases),
        TEST(a_client_that_is_stalled_holds_up_no_other),
        TEST(every_client_hears_of_a_lost_peer),
        TEST(monitors_serve_every_client_while_the_application_computes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
