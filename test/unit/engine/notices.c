/* How a failure reaches the ranks of a large job: real engines and nets, on a port of queues. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "weft/base/clock.h"
#include "weft/base/log.h"
#include "weft/engine/state.h"
#include "weft/net/port.h"

enum { RANKS = 300, LOG2_RANKS = 9, ORIGIN = 77 };

typedef struct rank {
    weft_port_t port;
    weft_port_t *ports[1];
    weft_packet_queue_t arrived;
    weft_engine_t *engine;
    int notices_sent;
    bool computes; /* so it does not poll */
} rank_t;

static rank_t ranks[RANKS];
static int job_ranks[RANKS];

static weft_status_t send_packet(weft_port_t *port, weft_port_address_t to, weft_packet_t *packet)
{
    assert_int_equal(packet->frame.bytes, 0);
    WEFT_OWNER(port, rank_t, port)->notices_sent += packet->frame.kind == WEFT_FRAME_DATA;
    weft_packet_t *copy = malloc(sizeof *copy);
    assert_non_null(copy);
    *copy = *packet;
    weft_packet_queue_push(&ranks[to.rank].arrived, copy);
    return WEFT_OK;
}

static int progress(weft_port_t *port)
{
    weft_packet_queue_t *arrived = &WEFT_OWNER(port, rank_t, port)->arrived;
    int events = 0;
    for (; arrived->first != NULL; events++) {
        weft_packet_t *packet = weft_packet_queue_pop(arrived);
        weft_net_received(port->net, &packet->frame, weft_net_frame_header_bytes(0), "", 0);
        free(packet);
    }
    return events;
}

static void destroy(weft_port_t *port)
{
    weft_packet_queue_t *arrived = &WEFT_OWNER(port, rank_t, port)->arrived;
    while (arrived->first != NULL) {
        free(weft_packet_queue_pop(arrived));
    }
}

static int create_ranks(void **state)
{
    (void) state;
    static const weft_port_ops_t ops = {.caps = {.reliable = true, .max_payload = 1024},
                                        .send = send_packet,
                                        .progress = progress,
                                        .destroy = destroy};
    static const int zeros[RANKS];
    for (int i = 0; i < RANKS; i++) {
        job_ranks[i] = i;
        ranks[i] = (rank_t){.port = {.ops = &ops, .descriptor = -1}, .ports = {&ranks[i].port}};
        const weft_net_config_t config = {.members = {.size = RANKS, .rank = i, .hosts = zeros},
                                          .port_count = 1,
                                          .ports = ranks[i].ports,
                                          .controls = {zeros, zeros, zeros, zeros},
                                          .clock = weft_now_ns,
                                          .log = weft_log};
        weft_net_t *net = NULL;
        assert_int_equal(weft_net_create(&config, &net), WEFT_OK);
        ranks[i].engine = weft_engine_create(RANKS, i, net, false);
    }
    return 0;
}

static int destroy_ranks(void **state)
{
    (void) state;
    for (rank_t *rank = ranks; rank < ranks + RANKS; rank++) {
        weft_net_destroy(rank->port.net);
        weft_engine_destroy(rank->engine);
    }
    return 0;
}

/* Fails the comm of the first `size` ranks, and checks that just its members that poll know. */
static void fail_comm(int size)
{
    weft_comm_t comm = {.name = 1, .size = size, .rank = ORIGIN, .job_ranks = job_ranks};
    weft_engine_fail(ranks[ORIGIN].engine, &comm, WEFT_MISMATCH);
    for (int turn = 0; turn < 2 * LOG2_RANKS; turn++) {
        for (int i = RANKS - 1; i >= 0; i--) {
            if (!ranks[i].computes) {
                weft_engine_progress(ranks[i].engine);
            }
        }
    }
    for (int i = 0; i < RANKS; i++) {
        assert_int_equal(weft_engine_is_healthy(ranks[i].engine), i >= size || ranks[i].computes);
        if (i < size && !ranks[i].computes) {
            comm.rank = i;
            assert_int_equal(weft_engine_comm_status(ranks[i].engine, &comm), WEFT_MISMATCH);
        }
    }
}

static void a_failure_of_the_whole_job_goes_down_trees(void **state)
{
    (void) state;
    fail_comm(RANKS);
    for (int i = 0; i < RANKS; i++) {
        assert_int_equal(ranks[i].notices_sent, LOG2_RANKS);
    }
}

static void ranks_that_compute_hide_it_from_no_other(void **state)
{
    (void) state;
    for (int i = 1; i <= 100; i++) {
        ranks[ORIGIN + i].computes = true;
    }
    fail_comm(RANKS);
}

static void a_failure_of_some_ranks_leaves_the_others_alone(void **state)
{
    (void) state;
    fail_comm(RANKS - 1);
}

#define RANKS_TEST(name) cmocka_unit_test_setup_teardown(name, create_ranks, destroy_ranks)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RANKS_TEST(a_failure_of_the_whole_job_goes_down_trees),
        RANKS_TEST(ranks_that_compute_hide_it_from_no_other),
        RANKS_TEST(a_failure_of_some_ranks_leaves_the_others_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
