/* Windows, acknowledgements and memory, in the simulator's virtual time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "traffic.h"
#include "weft/net/internal.h"

static int close_traffic(void **state)
{
    (void) state;
    traffic_close();
    return wires.violation != NULL;
}

static flow_t *flood(int source, int destination)
{
    return traffic_add((flow_t){
        .source = source, .destination = destination, .count = INT32_MAX, .bytes = SIZE_MAX});
}

/* What a link of this rate carries in a tenth of a second. */
static size_t tenth_of(size_t megabits)
{
    return megabits * 1000000 / 8 / 10;
}

static void a_link_is_filled_both_ways(void **state)
{
    (void) state;
    traffic_open(STAR, 1, false, 1);
    const flow_t *flows[] = {flood(0, 1), flood(1, 0)};
    traffic_run_for(100 * MS);
    assert_in_range(flows[0]->bytes_received * 100 / tenth_of(400), 90, 100);
    assert_in_range(flows[1]->bytes_received * 100 / tenth_of(400), 90, 100);
}

static void fragments_grow_with_the_rate(void **state)
{
    (void) state;
    static const struct {
        const char *fabric;
        size_t kibibytes;
    } cases[] = {
        {"version 1\nlink h[0-1]:f0 s0 10Mb/s\n", 12},
        {"version 1\nlink h[0-1]:f0 s0 400Mb/s\n", 15},
        {"version 1\nlink h[0-1]:f0 s0 5Gb/s\n", 64},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        traffic_open(cases[i].fabric, 1, true, 1);
        weft_stream_t *stream = NULL;
        assert_int_equal(weft_net_stream_get(wires.nets[0], WEFT_NET_CLIENT_COLL, 1, NULL, &stream),
                         WEFT_OK);
        assert_int_equal(weft_net_stream_fragment_bytes(stream), cases[i].kibibytes << 10);
        traffic_close();
    }
}

static void acknowledgements_ride_on_what_goes_back(void **state)
{
    (void) state;
    traffic_open(RING, 1, true, 1);
    const flow_t *flow = flood(0, 1);
    traffic_add((flow_t){.source = 1, .bytes = SIZE_MAX, .answers = flow});
    traffic_run_for(100 * MS);
    assert_in_range(flow->bytes_received * 100 / tenth_of(200), 90, 100);
    assert_in_range(weft_net_counter(wires.nets[1], WEFT_NET_ACKS_SENT), 0, flow->received / 10);
}

static void a_stopped_peer_leaves_memory_for_the_others(void **state)
{
    (void) state;
    traffic_open(FAST_RAILS, 1, true, 1);
    wires.stopped_until[1] = wires.now + 1000 * MS;
    traffic_add((flow_t){.destination = 1, .count = 1000, .bytes = 8192});
    traffic_run_for(10 * MS);
    const flow_t *other = traffic_add((flow_t){.destination = 2, .count = 1000, .bytes = 8192});
    traffic_run_for(10 * MS);
    assert_int_equal(other->received, 1000);
}

static void a_relayed_route_is_filled(void **state)
{
    (void) state;
    traffic_open(RING, 1, true, 1);
    const flow_t *flow = flood(0, 2);
    traffic_run_for(100 * MS);
    assert_in_range(flow->bytes_received * 100 / tenth_of(200), 90, 100);
    assert_true(weft_net_counter(wires.nets[1], WEFT_NET_BYTES_RELAYED) >= flow->bytes_received);
}

static void streams_share_one_window(void **state)
{
    (void) state;
    traffic_open(STAR, 1, false, 1);
    const flow_t *flows[] = {flood(0, 1), flood(0, 2), flood(0, 3)};
    traffic_run_for(MS / 10);
    assert_in_range(flows[0]->sent + flows[1]->sent + flows[2]->sent, 2, 4);
}

static void a_late_peer_holds_up_no_other_stream(void **state)
{
    (void) state;
    traffic_open(STAR, 1, false, 1);
    wires.stopped_until[1] = UINT64_MAX;
    const flow_t *late = flood(0, 1);
    traffic_run_for(MS);
    const flow_t *prompt = flood(0, 2);
    traffic_run_for(100 * MS);
    assert_in_range(prompt->bytes_received * 100 / tenth_of(400), 80, 100);
    assert_in_range(late->sent, 2, 4);
    assert_string_equal(wires.log, "");
}

static void small_fragments_cost_one_frame_each(void **state)
{
    (void) state;
    traffic_open(STAR, 1, false, 1);
    traffic_add((flow_t){.source = 0, .destination = 1, .count = 500, .bytes = 64, .pause = MS});
    traffic_add((flow_t){.source = 1, .destination = 0, .count = 500, .bytes = 64, .pause = MS});
    assert_true(traffic_finish(1000 * MS));
    assert_int_equal(wires.frames, 1000);
    traffic_add((flow_t){.source = 2, .destination = 3, .count = 640, .bytes = 64});
    assert_true(traffic_finish(1000 * MS));
    assert_in_range(wires.frames - 1000, 640, 650);
    assert_int_equal(wires.most_memory, 0);
}

static void an_unknown_rate_is_filled_with_a_short_queue(void **state)
{
    (void) state;
    traffic_open(MIXED, 1, true, 1);
    const flow_t *flow = flood(0, 1);
    flood(2, 1);
    traffic_run_for(300 * MS);
    const size_t before = wires.carried[wires_link("h1", "s0")];
    traffic_run_for(100 * MS);
    assert_true(wires.carried[wires_link("h1", "s0")] - before > tenth_of(400) * 9 / 10);
    assert_in_range(flow->sent - flow->received, 1, 5);
    assert_string_equal(wires.log, "");
}

static void memory_is_capped_with_stalled_receivers(void **state)
{
    (void) state;
    traffic_open(FAST_RAILS, 6, true, 1);
    wires.reroute_timeout = 10000;
    for (int rank = 6; rank < wires.members.size; rank++) {
        wires.stopped_until[rank] = 500 * MS;
        traffic_add((flow_t){.destination = rank, .count = 300, .bytes = 16000});
    }
    traffic_run_for(400 * MS);
    assert_in_range(weft_net_memory(wires.nets[0]), WEFT_NET_MEMORY_CAP / 4, WEFT_NET_MEMORY_CAP);
    assert_true(traffic_finish(1000 * MS));
}

/* Each host has one relay, which is full, and waits on the next in a cycle. */
static void a_cycle_of_full_relays_drains(void **state)
{
    (void) state;
    traffic_open("version 1\nlink h0:f0 h1:f1 100Gb/s\nlink h1:f0 h2:f1 100Gb/s\n"
                 "link h2:f0 h0:f1 100Gb/s\n",
                 4, true, 1);
    wires.weather.deferral = 100;
    for (int rank = 0; rank < wires.members.size; rank++) {
        const int host = wires.hosts[rank];
        const weft_arc_t arcs[] = {2 * host, 2 * ((host + 1) % 3)};
        for (int relay = 0; relay < wires.members.size; relay += 4) {
            weft_net_relay_appoint(wires.nets[rank], relay);
        }
        traffic_add((flow_t){.source = rank,
                             .destination = (rank + 8) % 12,
                             .count = 200,
                             .bytes = 5000,
                             .route = &(weft_route_t){2, arcs}});
    }
    assert_true(traffic_finish(20000 * MS));
    assert_true(weft_net_counter(wires.nets[0], WEFT_NET_FRAMES_SHED) > 0);
    assert_true(wires.most_memory <= WEFT_NET_MEMORY_CAP);
}

/* Each sender's window is 4 MiB, and all of it queues at the relay's one way on. */
static void a_relay_that_overflows_stays_busy(void **state)
{
    (void) state;
    for (int senders = 3; senders <= 12; senders += 9) {
        char fabric[128];
        snprintf(fabric, sizeof fabric,
                 "version 1\nlink h[0-%d]:f0 s0 100Gb/s\nlink h%d:f1 h%d:f0 40Gb/s\n", senders,
                 senders, senders + 1);
        traffic_open(fabric, 1, true, 1);
        wires.weather.queueing = true;
        for (int rank = 0; rank < senders; rank++) {
            traffic_add((flow_t){.source = rank,
                                 .destination = senders + 1,
                                 .count = 480 / senders,
                                 .bytes = SIZE_MAX});
        }
        assert_true(traffic_finish(30 * MS)); /* 120 MiB keep the wire busy for 25 ms */
        assert_true(weft_net_counter(wires.nets[senders], WEFT_NET_FRAMES_SHED) > 0);
        assert_true(wires.most_memory <= WEFT_NET_MEMORY_CAP);
        traffic_close();
    }
}

static void an_acknowledgement_that_a_relay_sheds_is_repeated(void **state)
{
    (void) state;
    traffic_open("version 1\nlink h0:f0 h1:f0 100Gb/s\nlink h1:f1 h2:f0 100Gb/s\n", 1, true, 1);
    const flow_t *flow = traffic_add((flow_t){.source = 2, .count = 1, .bytes = SIZE_MAX});
    traffic_add((flow_t){.destination = 2, .bytes = SIZE_MAX, .answers = flow});
    weft_net_t *relay = wires.nets[1];
    size_t *budget = &relay->pool.limits[WEFT_BUDGET_RELAYED];
    const size_t whole = *budget;
    for (int us = 0; weft_net_counter(relay, WEFT_NET_FRAMES_SHED) == 0; us++) {
        assert_true(us < 10000);
        *budget = weft_net_counter(relay, WEFT_NET_BYTES_RELAYED) == 0 ? whole : 0;
        traffic_run_for(MS / 1000);
    }
    *budget = whole;
    traffic_run_for(50 * MS);
    assert_true(weft_net_stream_is_idle(flow->stream));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_link_is_filled_both_ways, close_traffic),
        cmocka_unit_test(fragments_grow_with_the_rate),
        cmocka_unit_test_teardown(acknowledgements_ride_on_what_goes_back, close_traffic),
        cmocka_unit_test_teardown(a_stopped_peer_leaves_memory_for_the_others, close_traffic),
        cmocka_unit_test_teardown(a_relayed_route_is_filled, close_traffic),
        cmocka_unit_test_teardown(streams_share_one_window, close_traffic),
        cmocka_unit_test_teardown(a_late_peer_holds_up_no_other_stream, close_traffic),
        cmocka_unit_test_teardown(small_fragments_cost_one_frame_each, close_traffic),
        cmocka_unit_test_teardown(an_unknown_rate_is_filled_with_a_short_queue, close_traffic),
        cmocka_unit_test_teardown(memory_is_capped_with_stalled_receivers, close_traffic),
        cmocka_unit_test_teardown(a_cycle_of_full_relays_drains, close_traffic),
        cmocka_unit_test(a_relay_that_overflows_stays_busy),
        cmocka_unit_test_teardown(an_acknowledgement_that_a_relay_sheds_is_repeated, close_traffic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
