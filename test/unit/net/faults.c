/* What users are promised when links fail, on the simulator. */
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

static void assert_all_know_down(int count, int link)
{
    for (int rank = 0; rank < wires.members.size; rank++) {
        int first = 0;
        const int down = wires_down_count(rank, &first);
        if (down != count || first != link) {
            fail_msg("rank %d has %d links down, from %d, not %d from %d\n%s", rank, down, first,
                     count, link, wires.log);
        }
    }
}

static void fail_and_heal(const char *fabric, int link, uint64_t sound_for)
{
    traffic_open(fabric, 1, true, (uint64_t) link);
    traffic_trickle_between_all(4);
    traffic_run_for(sound_for);
    wires.cut[link] = true;
    traffic_run_for(1500 * MS);
    const bool used = wires_said("link ") > 0;
    assert_all_know_down(used, used ? link : 0);
    wires.cut[link] = false;
    traffic_run_for(1500 * MS);
    assert_all_know_down(0, 0);
    const size_t carried = wires.carried[link];
    assert_true(traffic_finish(2000 * MS));
    assert_true(used == (wires.carried[link] > carried));
    assert_int_equal(wires_said(" is suspect: "), used);
    assert_int_equal(wires_said(" is down: "), used);
    assert_int_equal(wires_said(" is up: "), used);
    for (int i = 0; i < traffic.flow_count; i++) {
        assert_in_range(traffic.flows[i].longest_gap, 0, 600 * MS);
    }
    traffic_close();
}

static void any_link_is_blamed_rightly_once_and_taken_back(void **state)
{
    (void) state;
    static const struct {
        const char *text;
        int links;
    } fabrics[] = {{RAILS, 8}, {RING, 5}, {MIXED, 10}};
    for (size_t i = 0; i < sizeof fabrics / sizeof *fabrics; i++) {
        for (int link = 0; link < fabrics[i].links; link++) {
            fail_and_heal(fabrics[i].text, link, 200 * MS);
            fail_and_heal(fabrics[i].text, link, 0);
        }
    }
}

/* Rank 0 goes on hearing rank 1 over the link, while its port holds on to borrowed buffers. */
static void a_link_that_is_dead_one_way_holds_no_buffer(void **state)
{
    (void) state;
    traffic_open(FAST_RAILS, 1, true, 1);
    wires.weather.deferral = 100;
    traffic_trickle_between_all(3);
    traffic_run_for(100 * MS);
    wires.jammed[2 * (size_t) wires_link("h0", "s0")] = true;
    const flow_t *flow = traffic_add((flow_t){.destination = 1, .count = 4, .bytes = SIZE_MAX});
    traffic_run_for(10 * MS);
    assert_int_equal(flow->lent, 4);
    assert_true(traffic_finish(10000 * MS));
}

static void lines_name_both_ends_and_the_new_route(void **state)
{
    (void) state;
    traffic_open(RAILS, 1, true, 1);
    wires.cut[wires_link("h1", "s0")] = true;
    traffic_trickle(0, 1, 2);
    assert_true(traffic_finish(3000 * MS));
    assert_int_equal(wires_said("link h1:f0 - s0 is down: h0:f0 has not heard from h1:f0 for "), 1);
    assert_int_equal(wires_said("the route is now h0:f1 s1 h1:f1."), 2);
}

/* Ranks that are stopped for a while stand for handshakes on busy hosts. */
static void a_new_hop_may_take_longer_where_others_have(void **state)
{
    (void) state;
    traffic_open("version 1\nlink h[0-5]:f0 s0 300Mb/s\nlink h[0-5]:f1 s1 100Mb/s\n", 1, true, 1);
    wires.stopped_until[1] = wires.now + 160 * MS;
    traffic_add((flow_t){.destination = 1, .count = 1, .bytes = 100});
    assert_true(traffic_finish(1000 * MS));
    traffic_run_for(100 * MS);

    wires.stopped_until[5] = wires.now + 450 * MS;
    traffic_add((flow_t){.destination = 5, .count = 1, .bytes = 100});
    assert_true(traffic_finish(1000 * MS));
    assert_int_equal(weft_net_counter(wires.nets[0], WEFT_NET_ROUTE_CHANGES), 0);
}

static void counters_follow_a_reinjection(void **state)
{
    (void) state;
    traffic_open(RAILS, 1, true, 1);
    const int cut = wires_link("h1", "s0");
    const int spare = wires_link("h1", "s1");
    weft_net_t *net = wires.nets[0];
    wires.cut[cut] = true;
    traffic_add((flow_t){.destination = 1, .count = 3, .bytes = 100});
    assert_true(traffic_finish(400 * MS));
    assert_int_equal(weft_net_link_status(net, cut), WEFT_LINK_SUSPECT);
    assert_int_equal(weft_net_counter(net, WEFT_NET_BYTES_SENT), 300);
    assert_int_equal(weft_net_counter(net, WEFT_NET_REINJECTIONS), 3);
    assert_int_equal(weft_net_counter(net, WEFT_NET_ROUTE_CHANGES), 1);
    assert_int_equal(weft_net_link_counters(net, cut).reinjections, 3);
    assert_int_equal(weft_net_link_counters(net, spare).bytes[1], 300);
    assert_int_equal(weft_net_link_counters(net, spare).streams, 1);
}

static void a_class_that_is_off_waits_for_a_flush_or_the_link(void **state)
{
    (void) state;
    for (int cure = 0; cure < 3; cure++) {
        traffic_open(RAILS, 1, true, 1);
        wires.reinject &= ~(1 << WEFT_TRAFFIC_NEIGHBOR);
        wires.cut[wires_link("h1", "s0")] = true;
        const flow_t *off = traffic_add(
            (flow_t){.destination = 1, .count = 3, .bytes = 8, .traffic = WEFT_TRAFFIC_NEIGHBOR});
        const flow_t *on = traffic_trickle(2, 1, 1);
        assert_false(traffic_finish(3000 * MS));
        assert_int_equal(on->received, on->count);
        assert_int_equal(off->received, 0);
        assert_int_equal(weft_net_waiting(wires.nets[0]), 3);
        if (cure == 0) {
            weft_net_flush(wires.nets[0]);
        } else if (cure == 1) {
            wires.reinject |= 1 << WEFT_TRAFFIC_NEIGHBOR;
        } else {
            wires.cut[wires_link("h1", "s0")] = false;
        }
        assert_true(traffic_finish(1000 * MS));
        assert_int_equal(weft_net_waiting(wires.nets[0]), 0);
        traffic_close();
    }
}

static void an_urgent_label_detours_whatever_its_class(void **state)
{
    (void) state;
    traffic_open(RAILS, 1, true, 1);
    wires.reinject = 0;
    wires.cut[wires_link("h1", "s0")] = true;
    const flow_t *flow = traffic_add((flow_t){.destination = 1});
    assert_int_equal(weft_net_stream_send(flow->stream, &(weft_fragment_t){.urgent = true}),
                     WEFT_OK);
    traffic_run_for(400 * MS);
    assert_int_equal(flow->received, 1);
}

static void an_isolated_host_is_given_up_with_a_dump(void **state)
{
    (void) state;
    traffic_open(FAST_RAILS, 1, true, 1);
    wires.weather.deferral = 50;
    const flow_t *flow = traffic_add((flow_t){.destination = 2, .count = 1000, .bytes = SIZE_MAX});
    wires.cut[wires_link("h2", "s0")] = true;
    wires.cut[wires_link("h2", "s1")] = true;
    traffic_run_for(1000 * MS);
    assert_true(flow->lent > 0);
    wires.partition_timeout = 3000; /* as MPI_T would */
    traffic_run_for(4000 * MS);
    assert_in_range(traffic.unreachable_at[2], 3000 * MS, 3100 * MS);
    assert_true(flow->refused);
    assert_int_equal(flow->lent, 0);
    assert_true(weft_net_drained(wires.nets[0]));
    assert_int_equal(wires_said("rank 0 on h0 cannot reach rank 2 on h2"), 1);
    assert_int_equal(wires_said("outstanding: 16, of 4194304 bytes"), 1);
    assert_int_equal(wires_said("Links out: h2:f0 - s0, h2:f1 - s1."), 1);
}

static void a_flapping_link_does_not_flood_the_log(void **state)
{
    (void) state;
    traffic_open(RING, 1, true, 1);
    traffic_trickle(0, 1, 200);
    for (int flap = 0; flap < 100; flap++) {
        wires.cut[0] = !wires.cut[0];
        traffic_run_for(2000 * MS);
    }
    assert_true(traffic_finish(2000 * MS));
    assert_in_range(wires_said("\n"), 16, 20);
    assert_true(wires_said("flapping") > 0);
}

static void a_process_that_was_stopped_blames_no_link(void **state)
{
    (void) state;
    traffic_open(RAILS, 1, true, 1);
    wires.partition_timeout = 3000;
    traffic_trickle_between_all(1);
    traffic_run_for(500 * MS);
    for (int rank = 0; rank < wires.members.size; rank++) {
        wires.stopped_until[rank] = wires.now + 60000 * MS + (uint64_t) rank * 20 * MS;
    }
    assert_true(traffic_finish(70000 * MS));
    assert_string_equal(wires.log, "");
}

static void an_idle_net_sets_no_timer(void **state)
{
    (void) state;
    traffic_open(RING, 1, true, 1);
    traffic_trickle_between_all(1);
    traffic_run_for(2000 * MS);
    for (int rank = 0; rank < wires.members.size; rank++) {
        assert_int_equal(weft_net_arm(wires.nets[rank]), WEFT_NET_NO_TIMEOUT);
    }
}

/* Or it would suspect, again and again, a link that its host's other ranks are using. */
static void a_rank_that_has_finished_still_opens_its_ports(void **state)
{
    (void) state;
    traffic_open(RAILS, 2, true, 1);
    weft_port_t *port = wires.nets[0]->config.ports[1];
    port->is_dormant = true;
    weft_net_drained(wires.nets[0]);
    traffic_trickle(0, 2, 1);
    traffic_run_for(2000 * MS);
    assert_false(port->is_dormant);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_link_is_blamed_rightly_once_and_taken_back),
        cmocka_unit_test_teardown(a_link_that_is_dead_one_way_holds_no_buffer, close_traffic),
        cmocka_unit_test_teardown(lines_name_both_ends_and_the_new_route, close_traffic),
        cmocka_unit_test_teardown(a_new_hop_may_take_longer_where_others_have, close_traffic),
        cmocka_unit_test_teardown(counters_follow_a_reinjection, close_traffic),
        cmocka_unit_test(a_class_that_is_off_waits_for_a_flush_or_the_link),
        cmocka_unit_test_teardown(an_urgent_label_detours_whatever_its_class, close_traffic),
        cmocka_unit_test_teardown(an_isolated_host_is_given_up_with_a_dump, close_traffic),
        cmocka_unit_test_teardown(a_flapping_link_does_not_flood_the_log, close_traffic),
        cmocka_unit_test_teardown(a_process_that_was_stopped_blames_no_link, close_traffic),
        cmocka_unit_test_teardown(an_idle_net_sets_no_timer, close_traffic),
        cmocka_unit_test_teardown(a_rank_that_has_finished_still_opens_its_ports, close_traffic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
