/* The proof of the links at start-up, and the start that follows it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "traffic.h"

static int close_traffic(void **state)
{
    (void) state;
    traffic_close();
    return wires.violation != NULL;
}

static bool down[MAX_LINKS];

static weft_route_t route_to(int rank, int peer, int rail, weft_arc_t *arcs)
{
    arcs[0] = wires.fabric->vertices[wires.hosts[rank]].arcs[rail];
    arcs[1] = weft_fabric_arc_reverse(wires.fabric->vertices[wires.hosts[peer]].arcs[rail]);
    return (weft_route_t){2, arcs};
}

static void open_proving(const char *fabric)
{
    traffic_open(fabric, 1, true, 1);
    wires.weather.deferral = 100;
    for (int link = 0; link < MAX_LINKS; link++) {
        down[link] = false;
    }
    for (int rank = 0; rank < wires.members.size; rank++) {
        wires.proving[rank] = true;
    }
}

/* Each rank probes the next on both rails. Returns how many probes have been echoed. */
static int prove_with(uint64_t duration, bool padded)
{
    const int size = wires.members.size;
    weft_arc_t arcs[2];
    for (int i = 0; i < 2 * size; i++) {
        const weft_route_t route = route_to(i / 2, (i / 2 + 1) % size, i % 2, arcs);
        weft_net_prove(wires.nets[i / 2], (i / 2 + 1) % size, &route, padded);
    }
    traffic_run_for(duration);
    int proved = 0;
    for (int i = 0; i < 2 * size; i++) {
        const weft_route_t route = route_to(i / 2, (i / 2 + 1) % size, i % 2, arcs);
        proved += weft_net_proved(wires.nets[i / 2], (i / 2 + 1) % size, &route, padded);
    }
    return proved;
}

static int prove(uint64_t duration)
{
    return prove_with(duration, false);
}

static void begin(int first, int last)
{
    for (int rank = first; rank <= last; rank++) {
        wires.proving[rank] = false;
        weft_net_begin(wires.nets[rank], down);
    }
}

static void a_link_that_fails_starts_down_and_comes_back(void **state)
{
    (void) state;
    open_proving(RAILS);
    const int link = wires_link("h2", "s0");
    down[link] = wires.cut[link] = true;
    assert_int_equal(prove(3000 * MS), 6);
    begin(0, 3);
    assert_int_equal(weft_net_first_epoch(wires.nets[1])->links[0].link, link);
    const flow_t *flow = traffic_trickle(1, 2, 3);
    assert_true(traffic_finish(4000 * MS));
    assert_in_range(flow->longest_gap, 0, 20 * MS);
    assert_string_equal(wires.log, "");
    wires.cut[link] = false;
    traffic_run_for(1500 * MS);
    assert_string_equal(wires.log,
                        "link h2:f0 - s0 is up: it answers again, and is back in use.\n");
}

static void a_link_stays_down_while_it_loses_large_frames(void **state)
{
    (void) state;
    open_proving(RAILS);
    wires.weather.mtu = 9000;
    assert_int_equal(prove(10 * MS), 8);
    assert_int_equal(prove_with(100 * MS, true), 0);
    down[wires_link("h2", "s0")] = true;
    begin(0, 3);
    traffic_run_for(10000 * MS);
    assert_int_equal(wires_down_count(0, NULL), 1);
    assert_string_equal(wires.log, "");
    wires.weather.mtu = 0;
    traffic_run_for(1500 * MS);
    assert_string_equal(wires.log,
                        "link h2:f0 - s0 is up: it answers again, and is back in use.\n");
}

static void a_switch_that_fails_comes_back_as_one(void **state)
{
    (void) state;
    open_proving(RAILS);
    wires_cut_all("s0", true);
    assert_int_equal(prove(100 * MS), 4);
    memcpy(down, wires.cut, sizeof down);
    begin(0, 3);
    traffic_run_for(3000 * MS);
    assert_int_equal(wires_down_count(0, NULL), 4);
    wires_cut_all("s0", false);
    traffic_run_for(6000 * MS);
    assert_int_equal(wires_down_count(0, NULL), 0);
    assert_string_equal(wires.log, "switch s0 is up: it answers again, and is back in use.\n");
}

static void a_failed_connection_is_renewed(void **state)
{
    (void) state;
    open_proving(RAILS);
    wires.failing = true;
    assert_int_equal(prove(10 * MS), 0);
    wires.failing = false;
    assert_int_equal(prove(10 * MS), 8);
    assert_int_equal(wires.resets, 8);
}

static void unanswered_probes_raise_no_alarm(void **state)
{
    (void) state;
    open_proving(RAILS);
    wires_cut_all("s1", true);
    assert_int_equal(prove(1000 * MS), 4);
    begin(0, 3);
    const size_t frames = wires.frames;
    traffic_run_for(5000 * MS);
    assert_int_equal(wires.frames, frames);
    assert_string_equal(wires.log, "");
}

static void data_waits_for_a_rank_that_is_still_proving(void **state)
{
    (void) state;
    open_proving(FAST_RAILS);
    assert_int_equal(prove(10 * MS), 6);
    begin(0, 1);
    const flow_t *flow = traffic_add((flow_t){.destination = 2, .count = 100});
    traffic_add((flow_t){.source = 1, .destination = 2, .count = 20, .bytes = SIZE_MAX});
    traffic_run_for(20 * MS);
    assert_int_equal(flow->received, 0);
    begin(2, 2);
    assert_true(traffic_finish(50 * MS));
}

static void a_link_without_a_port_is_left_alone(void **state)
{
    (void) state;
    open_proving(RAILS);
    const int link = wires_link("h2", "s0");
    down[link] = wires.portless[wires.fabric->vertices[wires.hosts[2]].arcs[0]] = true;
    assert_int_equal(prove(10 * MS), 6);
    begin(0, 3);
    traffic_trickle_between_all(1);
    assert_true(traffic_finish(1100 * MS));
    traffic_run_for(1000 * MS);
    for (int rank = 0; rank < wires.members.size; rank++) {
        assert_int_equal(weft_net_arm(wires.nets[rank]), WEFT_NET_NO_TIMEOUT);
    }
    assert_string_equal(wires.log, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_link_that_fails_starts_down_and_comes_back, close_traffic),
        cmocka_unit_test_teardown(a_link_stays_down_while_it_loses_large_frames, close_traffic),
        cmocka_unit_test_teardown(a_switch_that_fails_comes_back_as_one, close_traffic),
        cmocka_unit_test_teardown(a_failed_connection_is_renewed, close_traffic),
        cmocka_unit_test_teardown(unanswered_probes_raise_no_alarm, close_traffic),
        cmocka_unit_test_teardown(data_waits_for_a_rank_that_is_still_proving, close_traffic),
        cmocka_unit_test_teardown(a_link_without_a_port_is_left_alone, close_traffic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
