/* Stopped processes and blackouts: who is blamed, what is said, and how soon work goes on. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "traffic.h"

static int close_traffic(void **state)
{
    (void) state;
    traffic_close();
    return wires.violation != NULL;
}

#define WIDE_RAILS "version 1\nlink h[0-15]:f0 s0 400Mb/s\nlink h[0-15]:f1 s1 400Mb/s\n"

static void open_patiently(const char *fabric, int ranks_per_host)
{
    traffic_open(fabric, ranks_per_host, true, 1);
    wires.partition_timeout = 0;
    wires.weather.deferral = 30;
}

/* Every rank sends every other a few fragments, over a second. */
static void chat(void)
{
    const int size = wires.members.size;
    for (int pair = 0; pair < size * size; pair++) {
        if (pair / size != pair % size) {
            traffic_add((flow_t){.source = pair / size,
                                 .destination = pair % size,
                                 .count = 4,
                                 .bytes = 100,
                                 .pause = 250 * MS});
        }
    }
    traffic_run_for(100 * MS);
}

static void assert_no_link_was_blamed(void)
{
    traffic_run_for(6000 * MS);
    if (wires_said("link ") + wires_said("switch ") + wires_said("cable") > 0) {
        fail_msg("%s", wires.log);
    }
    for (int rank = 0; rank < wires.members.size; rank++) {
        assert_int_equal(weft_net_counter(wires.nets[rank], WEFT_NET_LINK_FAILURES), 0);
        assert_int_equal(weft_net_arm(wires.nets[rank]), WEFT_NET_NO_TIMEOUT);
    }
}

static void a_stopped_rank_is_named_at_growing_intervals(void **state)
{
    (void) state;
    open_patiently(WIDE_RAILS, 1);
    wires.reason = "Connection timed out";
    chat();
    wires.stopped_until[5] = wires.now + 200000 * MS;
    traffic_run_for(29000 * MS);
    assert_string_equal(wires.log, "");
    traffic_run_for(3000 * MS);
    assert_int_equal(wires_said("has heard nothing from rank 5 on h5 for 30 s. It may be stopped"),
                     1);
    assert_int_equal(wires_said("The transport says: Connection timed out."), 1);
    traffic_run_for(168000 * MS);
    assert_int_equal(wires_said("\n"), 3); /* after 30, 60 and 120 s */
    assert_in_range(wires.resets, 1, 800); /* every hop to it, every 750 ms, would make 8,000 */
    assert_true(traffic_finish(1500 * MS));
    assert_no_link_was_blamed();
    assert_int_equal(wires_said("rank 5 on h5 answers again, after 199 s."), 1);
    assert_int_equal(wires_said("\n"), 4);
}

static void no_pause_of_any_rank_blames_a_link(void **state)
{
    (void) state;
    static const char *const fabrics[] = {RAILS, RING, MIXED, STAR,
                                          "version 1\nlink h[0-1]:f0 s0\nlink h[0-1]:f1 s1\n"};
    for (int trial = 0; trial < 100; trial++) {
        if (trial > 0) {
            traffic_close();
        }
        open_patiently(fabrics[trial % 5], 1 + trial / 5 % 2);
        wires.random = (uint64_t) trial;
        chat();
        const uint64_t pause = (200 + wires_random(trial % 3 == 0 ? 20000 : 1500)) * MS;
        wires.stopped_until[wires_random((uint64_t) wires.members.size)] = wires.now + pause;
        assert_true(traffic_finish(pause + 2500 * MS));
        assert_no_link_was_blamed();
    }
}

static void a_stopped_relay_is_named_and_not_the_rank_behind_it(void **state)
{
    (void) state;
    open_patiently("version 1\nlink h0:f0 h1:f1\nlink h1:f0 h2:f1\nlink h2:f0 h3:f1\n", 1);
    traffic_trickle(0, 3, 1);
    traffic_run_for(500 * MS);
    wires.stopped_until[2] = wires.now + 40000 * MS;
    assert_true(traffic_finish(41500 * MS));
    assert_no_link_was_blamed();
    assert_int_equal(wires_said("heard nothing from rank 2 on h2"), 1);
    assert_int_equal(wires_said("\n"), 2);
}

/* Rank 3 relays for rank 0 on h1, which is the only way from h0 to h2. */
static void a_stopped_rank_takes_nothing_from_the_others_on_its_host(void **state)
{
    (void) state;
    open_patiently("version 1\nlink h0:f0 h1:f1\nlink h1:f0 h2:f1\n", 3);
    traffic_trickle(0, 3, 1);
    const flow_t *beside = traffic_trickle(1, 5, 35);
    const flow_t *through = traffic_trickle(0, 7, 35);
    traffic_run_for(500 * MS);
    wires.stopped_until[3] = wires.now + 36000 * MS;
    for (int second = 0; second < 35; second++) {
        traffic_run_for(1000 * MS);
        assert_int_equal(weft_net_link_status(wires.nets[1], 0), WEFT_LINK_UP);
    }
    assert_in_range(beside->longest_gap, 0, 50 * MS);
    assert_in_range(through->longest_gap, 0, 2500 * MS);
    assert_true(traffic_finish(4000 * MS));
    assert_no_link_was_blamed();
    assert_int_equal(wires_said("from rank 3 on h1 for 30 s. Other ranks on h1 answer"), 1);
}

static void a_blackout_gets_few_lines_and_ends_promptly(void **state)
{
    (void) state;
    open_patiently(WIDE_RAILS, 1);
    chat();
    wires_cut_all("s0", true);
    wires_cut_all("s1", true);
    traffic_run_for(35000 * MS);
    assert_int_equal(wires_said("No other host answers: the network may be down"), 2);
    wires_cut_all("s0", false);
    traffic_run_for(1200 * MS); /* the second switch takes longer to come up */
    wires_cut_all("s1", false);
    assert_true(traffic_finish(1000 * MS));
    assert_no_link_was_blamed();
    assert_int_equal(wires_said("answers again"), 2);
    assert_int_equal(wires_said("\n"), 4);
}

static void a_cable_that_stays_cut_after_a_blackout_is_blamed_once(void **state)
{
    (void) state;
    open_patiently(RAILS, 1);
    chat();
    wires_cut_all("s0", true);
    wires_cut_all("s1", true);
    traffic_run_for(10000 * MS);
    wires_cut_all("s0", false);
    wires_cut_all("s1", false);
    wires.cut[wires_link("h2", "s0")] = true;
    assert_true(traffic_finish(2000 * MS));
    traffic_run_for(8000 * MS);
    assert_int_equal(wires_said("link h2:f0 - s0 is down"), 1);
    assert_int_equal(wires_said(" is down"), 1);
}

/* Rank 1 gets a turn every 100 ms, and the first rail needs six turns to connect. */
static void a_slow_handshake_on_a_crowded_machine_is_not_reported(void **state)
{
    (void) state;
    open_patiently(RAILS, 1);
    wires.weather.deferral = 0;
    wires.cut[wires_link("h1", "s0")] = true;
    traffic_trickle(0, 1, 1);
    for (int turn = 0; turn < 12; turn++) {
        wires.stopped_until[1] = wires.now + 100 * MS;
        traffic_run_for(101 * MS);
        wires.cut[wires_link("h1", "s0")] = turn < 5;
    }
    assert_true(traffic_finish(1000 * MS));
    assert_true(weft_net_counter(wires.nets[0], WEFT_NET_ROUTE_CHANGES) > 0);
    assert_no_link_was_blamed();
}

static void one_blocked_port_of_one_rank_is_avoided(void **state)
{
    (void) state;
    open_patiently(RAILS, 2);
    wires.firewalled[3][0] = true;
    traffic_trickle(0, 3, 1);
    assert_true(traffic_finish(4000 * MS));
    assert_string_equal(wires.log, "");
}

static void a_class_that_is_held_back_is_explained(void **state)
{
    (void) state;
    open_patiently(RAILS, 1);
    wires.reinject = 0;
    wires.cut[wires_link("h1", "s0")] = true;
    traffic_trickle(0, 1, 1);
    traffic_run_for(35000 * MS);
    assert_int_equal(wires_said("coll_weft_reinject allows its fragments no other"), 1);
    assert_int_equal(wires_said("heard nothing"), 0);
}

static void a_route_that_loses_large_frames_is_explained(void **state)
{
    (void) state;
    open_patiently(STAR, 1);
    wires.weather.mtu = 1500;
    traffic_add((flow_t){.destination = 1, .count = 1, .bytes = 9000});
    traffic_run_for(35000 * MS);
    assert_int_equal(wires_said("a link may lose large frames"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_stopped_rank_is_named_at_growing_intervals, close_traffic),
        cmocka_unit_test_teardown(no_pause_of_any_rank_blames_a_link, close_traffic),
        cmocka_unit_test_teardown(a_stopped_relay_is_named_and_not_the_rank_behind_it,
                                  close_traffic),
        cmocka_unit_test_teardown(a_stopped_rank_takes_nothing_from_the_others_on_its_host,
                                  close_traffic),
        cmocka_unit_test_teardown(a_blackout_gets_few_lines_and_ends_promptly, close_traffic),
        cmocka_unit_test_teardown(a_cable_that_stays_cut_after_a_blackout_is_blamed_once,
                                  close_traffic),
        cmocka_unit_test_teardown(a_slow_handshake_on_a_crowded_machine_is_not_reported,
                                  close_traffic),
        cmocka_unit_test_teardown(one_blocked_port_of_one_rank_is_avoided, close_traffic),
        cmocka_unit_test_teardown(a_class_that_is_held_back_is_explained, close_traffic),
        cmocka_unit_test_teardown(a_route_that_loses_large_frames_is_explained, close_traffic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
