/* The survey of link rates, in the simulator's virtual time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "traffic.h"

#define SLOW_RAILS "version 1\nlink h[0-3]:f0 s0 60Mb/s\nlink h[0-3]:f1 s1 20Mb/s\n"
#define UPLINK "version 1\nlink h[0-2]:f0 s0 80Mb/s\nlink h[3-5]:f0 s1 80Mb/s\nlink s0 s1 60Mb/s\n"

enum { MEGABIT = 1000000, SEEDS = 8 };

static int close_traffic(void **state)
{
    (void) state;
    traffic_close();
    return wires.violation != NULL;
}

static void flood(int source, int destination)
{
    if (wires.hosts[source] != wires.hosts[destination]) {
        traffic_add((flow_t){
            .source = source, .destination = destination, .count = INT32_MAX, .bytes = SIZE_MAX});
    }
}

/* From each rank to the one `gap` places on. */
static void flood_around(int gap)
{
    for (int rank = 0; rank < wires.members.size; rank++) {
        flood(rank, (rank + gap) % wires.members.size);
    }
}

/* As the last rank believes it, in percent of the link's true rate. */
static uint64_t believed_percent(int link)
{
    return weft_net_link_rate(wires.nets[wires.members.size - 1], link) * 100 / wires.rates[link];
}

/* Runs for so long, and counts the epochs that begin meanwhile. */
static int count_epochs(int seconds)
{
    int count = 0;
    for (int i = 0; i < 10 * seconds; i++) {
        const uint64_t before = weft_fabric_epoch_id(weft_net_epoch(wires.nets[0]));
        traffic_run_for(100 * MS);
        count += weft_fabric_epoch_id(weft_net_epoch(wires.nets[0])) != before;
    }
    return count;
}

static void any_slow_link_is_named_and_settles_and_recovers(void **state)
{
    (void) state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        traffic_open(seed % 2 == 0 ? UPLINK : SLOW_RAILS, 1 + (seed % 3 == 0), true, seed);
        flood_around(2);
        flood_around(3);
        traffic_run_for(500 * MS);
        const int link =
            seed % 4 == 2 ? wires_link("s0", "s1") : wires_link(seed % 6 < 3 ? "h1" : "h2", "s0");
        /* Slow enough to hold the flows up, but not for its queue to outlast reroute_timeout. */
        wires.rates[link] = (10 + wires_random(7)) * MEGABIT;
        traffic_run_for(4000 * MS);
        assert_in_range(believed_percent(link), 80, 115);
        assert_in_range(count_epochs(3), 0, 1);
        assert_int_equal(count_epochs(6), 0);
        assert_int_equal(wires_said("is slow: stated at"), 1);
        assert_int_equal(weft_net_epoch(wires.nets[0])->count, 1);

        wires.rates[link] = 0;
        traffic_run_for(20000 * MS);
        assert_int_equal(wires_said("has recovered"), 1);
        assert_int_equal(weft_net_epoch(wires.nets[1])->count, 0);
        assert_null(wires.violation);
        traffic_close();
    }
}

/* Its one flow cannot tell the two links apart, but a trial to a third host can. */
static void the_right_link_of_a_hop_is_named(void **state)
{
    (void) state;
    for (int end = 0; end < 2; end++) {
        traffic_open(SLOW_RAILS, 1, true, 1);
        wires.rates[wires_link(end == 0 ? "h1" : "h2", "s0")] = UINT64_C(10) * MEGABIT;
        flood(1, 2);
        traffic_run_for(4000 * MS);
        assert_int_equal(wires_said("is slow"), 1);
        assert_int_equal(wires_said(end == 0 ? "h1:f0 - s0 is slow" : "h2:f0 - s0 is slow"), 1);
        traffic_close();
    }
}

static void unknown_rates_are_found_without_a_word(void **state)
{
    (void) state;
    traffic_open("version 1\nlink h[0-3]:f0 s0\n", 1, true, 1);
    for (int link = 0; link < 4; link++) {
        wires.rates[link] = (uint64_t) (link == 2 ? 20 : 50) * MEGABIT;
    }
    flood_around(1);
    traffic_run_for(8000 * MS);
    for (int link = 0; link < 4; link++) {
        assert_in_range(believed_percent(link), 75, 115);
    }
    assert_in_range(count_epochs(10), 0, 2);
    assert_string_equal(wires.log, "");
}

static void a_link_that_loses_packets_is_slow_and_does_not_swing(void **state)
{
    (void) state;
    int epochs = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        traffic_open(SLOW_RAILS, 1, true, seed);
        wires.stalls[wires_link("h1", "s0")] = 30;
        flood_around(1);
        traffic_run_for(5000 * MS);
        assert_int_equal(wires_said("h1:f0 - s0 is slow"), 1);
        assert_in_range(count_epochs(20), 0, 6);
        epochs += count_epochs(10);
        assert_int_equal(wires_said("link "), 1);
        traffic_close();
    }
    assert_in_range(epochs, 0, SEEDS); /* of 66 periods in each run */
}

static void full_links_and_late_ranks_are_not_slow(void **state)
{
    (void) state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        traffic_open(seed % 2 == 0 ? UPLINK : SLOW_RAILS, 1 + (seed % 3 == 0), true, seed);
        for (int rank = 1; rank < wires.members.size; rank++) {
            flood(rank, 0);
            flood(rank - 1, rank);
        }
        for (int turn = 0; turn < 200; turn++) {
            const uint64_t rank = wires_random((uint64_t) wires.members.size);
            wires.stopped_until[rank] = wires.now + wires_random(seed % 4 < 2 ? 100 * MS : 20 * MS);
            traffic_run_for(wires_random(40 * MS));
        }
        assert_string_equal(wires.log, "");
        assert_int_equal(weft_fabric_epoch_count(weft_net_epoch(wires.nets[0])), 0);
        traffic_close();
    }
}

int main(void)
{
    wires_adapt = true;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_slow_link_is_named_and_settles_and_recovers),
        cmocka_unit_test(the_right_link_of_a_hop_is_named),
        cmocka_unit_test_teardown(unknown_rates_are_found_without_a_word, close_traffic),
        cmocka_unit_test(a_link_that_loses_packets_is_slow_and_does_not_swing),
        cmocka_unit_test(full_links_and_late_ranks_are_not_slow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
