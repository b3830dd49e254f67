/* Zero copy, which storms.c tries in bad weather, and how the ranks of a host share its ports. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "traffic.h"
#include "weft/net/pool.h"

enum { MIB = 1 << 20 };

static int close_traffic(void **state)
{
    (void) state;
    traffic_close();
    return wires.violation != NULL;
}

static void open_fabric(const char *fabric)
{
    traffic_open(fabric, 1, true, 1);
    wires.partition_timeout = 0;
}

static flow_t *add_bulk(int source, int destination, int count, bool reduces)
{
    return traffic_add((flow_t){.source = source,
                                .destination = destination,
                                .count = count,
                                .bytes = WEFT_MAX_PAYLOAD,
                                .reduces = reduces});
}

static uint64_t zero_copy_bytes(int rank)
{
    return weft_net_counter(wires.nets[rank], WEFT_NET_ZERO_COPY_BYTES);
}

static void only_what_lands_in_its_place_counts_as_zero_copy(void **state)
{
    (void) state;
    open_fabric(FAST_RAILS);
    add_bulk(0, 1, 64, false);
    add_bulk(0, 2, 64, true);
    assert_true(traffic_finish(1000 * MS));
    assert_int_equal(zero_copy_bytes(1), 16 * MIB);
    assert_int_equal(zero_copy_bytes(2), 0);
    assert_int_equal(wires.pins, 0);
}

/* A round trip here is 80 us, which holds 8 MB. */
static void one_stream_fills_800_gigabits(void **state)
{
    (void) state;
    open_fabric("version 1\nlink h[0-1]:f0 s0 800Gb/s\n");
    const uint64_t start = wires.now;
    const flow_t *flow = add_bulk(0, 1, 400, false);
    assert_true(traffic_finish(1000 * MS));
    assert_in_range(flow->bytes_received * 8 / (flow->last_arrival - start), 720, 800);
}

static void many_reductions_share_the_room_for_reads(void **state)
{
    (void) state;
    open_fabric("version 1\nlink h[0-23]:f0 s0 100Gb/s\n");
    for (int source = 1; source < wires.members.size; source++) {
        add_bulk(source, 0, 4, true);
    }
    assert_true(traffic_finish(10 * MS));
}

static void a_read_on_a_cut_link_does_not_wait_for_the_drop_timeout(void **state)
{
    (void) state;
    open_fabric(FAST_RAILS);
    wires.drop_timeout = 60000;
    add_bulk(0, 1, 100, false);
    traffic_run_for(MS / 2);
    wires.cut[wires_link("h1", "s0")] = true;
    assert_true(traffic_finish(600 * MS));
    assert_true(wires.cancelled_reads > 0);
    assert_int_equal(zero_copy_bytes(1), 25 * MIB);
}

static void fragments_go_whole_where_reads_always_fail(void **state)
{
    (void) state;
    open_fabric(FAST_RAILS);
    wires.weather.unreadable = true;
    add_bulk(0, 1, 200, false);
    assert_true(traffic_finish(10000 * MS));
    assert_int_equal(zero_copy_bytes(1), 0);
}

static void reads_are_tried_again_on_another_route(void **state)
{
    fragments_go_whole_where_reads_always_fail(state);
    wires.weather.unreadable = false;
    wires.cut[wires_link("h1", "s0")] = true;
    add_bulk(0, 1, 200, false);
    assert_true(traffic_finish(5000 * MS));
    assert_true(zero_copy_bytes(1) > 0);
}

static void the_ranks_of_a_host_go_round_a_dead_port(void **state)
{
    (void) state;
    traffic_open(FAST_RAILS, 2, true, 1);
    wires.firewalled[0][0] = wires.firewalled[1][0] = true;
    add_bulk(0, 1, 4, false);
    assert_true(traffic_finish(5000 * MS));
}

static void a_relay_is_sent_what_fits_its_arena(void **state)
{
    (void) state;
    open_fabric("version 1\nlink h0:f0 h1:f1 100Gb/s\nlink h1:f0 h2:f1 100Gb/s\n");
    const flow_t *flow = add_bulk(0, 2, 20, false);
    assert_true(traffic_finish(1000 * MS));
    assert_int_equal(flow->bytes_received, 20 * WEFT_LARGEST_COPY);
}

/* It would read a buffer that the sender has taken back, when it goes on. */
static void a_peer_with_an_offer_is_not_given_up(void **state)
{
    (void) state;
    open_fabric(FAST_RAILS);
    wires.stopped_until[1] = wires.now + 5000 * MS;
    add_bulk(0, 1, 4, false);
    traffic_run_for(100 * MS);
    wires.partition_timeout = 1000;
    assert_true(traffic_finish(10000 * MS));
    assert_int_equal(traffic.unreachable_at[1], 0);
}

static void nothing_is_offered_under_a_partition_timeout(void **state)
{
    (void) state;
    traffic_open(FAST_RAILS, 1, true, 1);
    wires.partition_timeout = 1000;
    wires.stopped_until[1] = wires.now + 5000 * MS;
    const flow_t *flow = add_bulk(0, 1, 4, false);
    traffic_run_for(4000 * MS);
    assert_true(traffic.unreachable_at[1] != 0 && flow->lent == 0);
}

/* A window is 12.5 MB, and each of the 8 would fill one if it were alone. */
static void the_ranks_of_a_host_share_a_window(void **state)
{
    (void) state;
    enum { RANKS = 8, COUNT = 60, WINDOW = 48 };
    static atomic_int senders[1];
    traffic_open("version 1\nlink h[0-1]:f0 s0 100Gb/s\n", RANKS, true, 1);
    wires.partition_timeout = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        weft_net_share_windows(wires.nets[rank], senders, 1);
        add_bulk(rank, RANKS + rank, COUNT, false);
    }
    traffic_run_for(5 * MS);
    int in_flight = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        in_flight += traffic.flows[rank].sent - traffic.flows[rank].received;
    }
    assert_in_range(in_flight, WINDOW - RANKS, WINDOW + RANKS);
    assert_true(traffic_finish(6 * MS)); /* the link needs 10.07 in all */
    assert_int_equal(senders[0], 0);
}

static void all_the_ranks_of_a_host_relay(void **state)
{
    (void) state;
    enum { RANKS = 4 };
    traffic_open("version 1\nlink h0:f0 h1:f1\nlink h1:f0 h2:f1\nlink h2:f0 h3:f1\n", RANKS, true,
                 1);
    for (int rank = 0; rank < RANKS; rank++) {
        traffic_trickle(rank, 3 * RANKS + rank, 1);
    }
    assert_true(traffic_finish(2000 * MS));
    for (int rank = RANKS; rank < 3 * RANKS; rank++) {
        assert_int_equal(weft_net_counter(wires.nets[rank], WEFT_NET_BYTES_RELAYED), 100 * 100);
    }
}

/* Returns the bytes that the second rail carries. */
static size_t trickle_with_far_ports(const char *fabric, int source)
{
    wires_far = true;
    traffic_open(fabric, 2, true, 1);
    wires_far = false;
    traffic_trickle(source, 2, 1);
    assert_true(traffic_finish(2000 * MS));
    const size_t bytes = wires.carried[wires_link("h0", "s1")];
    traffic_close();
    return bytes;
}

static void a_rank_prefers_its_near_port_unless_that_is_slower(void **state)
{
    (void) state;
    const char *equal = "version 1\nlink h[0-1]:f0 s0 100Gb/s\nlink h[0-1]:f1 s1 100Gb/s\n";
    assert_int_equal(trickle_with_far_ports(equal, 0), 0);
    assert_int_equal(trickle_with_far_ports(equal, 1), 100 * 100);
    assert_int_equal(trickle_with_far_ports(FAST_RAILS, 1), 0);
}

int main(void)
{
    wires_rdma = true;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(only_what_lands_in_its_place_counts_as_zero_copy, close_traffic),
        cmocka_unit_test_teardown(one_stream_fills_800_gigabits, close_traffic),
        cmocka_unit_test_teardown(many_reductions_share_the_room_for_reads, close_traffic),
        cmocka_unit_test_teardown(a_read_on_a_cut_link_does_not_wait_for_the_drop_timeout,
                                  close_traffic),
        cmocka_unit_test_teardown(fragments_go_whole_where_reads_always_fail, close_traffic),
        cmocka_unit_test_teardown(reads_are_tried_again_on_another_route, close_traffic),
        cmocka_unit_test_teardown(the_ranks_of_a_host_go_round_a_dead_port, close_traffic),
        cmocka_unit_test_teardown(a_relay_is_sent_what_fits_its_arena, close_traffic),
        cmocka_unit_test_teardown(a_peer_with_an_offer_is_not_given_up, close_traffic),
        cmocka_unit_test_teardown(nothing_is_offered_under_a_partition_timeout, close_traffic),
        cmocka_unit_test_teardown(the_ranks_of_a_host_share_a_window, close_traffic),
        cmocka_unit_test_teardown(all_the_ranks_of_a_host_relay, close_traffic),
        cmocka_unit_test(a_rank_prefers_its_near_port_unless_that_is_slower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
