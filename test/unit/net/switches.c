/* Dead switches, and more dead links than any small array would hold. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "traffic.h"

static int close_traffic(void **state)
{
    (void) state;
    traffic_close();
    return wires.violation != NULL;
}

enum { HOSTS = 34 };

#define WIDE_RAILS "version 1\nlink h[0-33]:f0 s0 400Mb/s\nlink h[0-33]:f1 s1 400Mb/s\n"

/* Link updates reach rank 0, which plans for all, and the ranks that send. */
static void assert_all_know_down(int count)
{
    for (int rank = 0; rank < wires.members.size; rank++) {
        const bool cares = rank == 0 || weft_net_counter(wires.nets[rank], WEFT_NET_STREAMS) > 0;
        if (cares && wires_down_count(rank, NULL) != count) {
            fail_msg("rank %d has %d links down, not %d\n%s", rank, wires_down_count(rank, NULL),
                     count, wires.log);
        }
    }
}

static void send_between_all(void)
{
    const int size = wires.members.size;
    for (int pair = 0; pair < size * size; pair++) {
        if (pair / size != pair % size) {
            traffic_add((flow_t){
                .source = pair / size, .destination = pair % size, .count = 1, .bytes = 8});
        }
    }
}

/* `links` go down in one step, and come back in one. */
static void fail_and_heal(const char *name, int links)
{
    char line[64];
    wires_cut_all(name, true);
    for (int i = 0; i < 300; i++) {
        traffic_run_for(10 * MS);
        const int count = wires_down_count(0, NULL);
        assert_true(count == 0 || count == links);
    }
    assert_all_know_down(links);
    assert_true(traffic_finish(1000 * MS));
    snprintf(line, sizeof line, "switch %s is down", name);
    assert_int_equal(wires_said(line), 1);

    /* Each host tries its link once in 750 ms, however many hops it has behind it. */
    const size_t frames = wires.frames;
    const size_t resets = wires.resets;
    traffic_run_for(7500 * MS);
    assert_in_range(wires.resets - resets, 1, 25 * (size_t) wires.members.size);
    assert_in_range(wires.frames - frames, 1, 100 * (size_t) wires.members.size);

    wires_cut_all(name, false);
    traffic_run_for(1500 * MS);
    assert_all_know_down(0);
    traffic_run_for(6000 * MS);
    assert_all_know_down(0);
    snprintf(line, sizeof line, "switch %s is up", name);
    assert_int_equal(wires_said(line), 1);
    assert_int_equal(wires_said("\n"), 2);
}

static void a_dead_rail_is_one_line(void **state)
{
    (void) state;
    traffic_open(WIDE_RAILS, 1, true, 1);
    wires.weather.deferral = 20;
    send_between_all();
    fail_and_heal("s0", HOSTS);
}

static void a_dead_switch_that_two_hosts_use_is_one_line(void **state)
{
    (void) state;
    traffic_open(WIDE_RAILS, 1, true, 1);
    traffic_trickle(20, 30, 1);
    fail_and_heal("s0", HOSTS);
}

static void a_dead_leaf_takes_its_uplink_with_it(void **state)
{
    (void) state;
    traffic_open("version 1\nlink h[0-3]:f0 leaf0 1Gb/s\nlink h[4-7]:f0 leaf1 1Gb/s\n"
                 "link leaf0 leaf1 1Gb/s\nlink h[0-3]:f1 s0 100Mb/s\nlink h[4-7]:f1 s1 100Mb/s\n"
                 "link s0 s1 100Mb/s\n",
                 2, true, 1);
    send_between_all();
    fail_and_heal("leaf1", 5);
}

static void a_dead_spine_is_one_line(void **state)
{
    (void) state;
    traffic_open("version 1\nlink h[0-2]:f0 leaf0\nlink h[3-5]:f0 leaf1\nlink h[6-8]:f0 leaf2\n"
                 "link leaf[0-2] spine0\nlink leaf[0-2] spine1\n",
                 1, true, 1);
    send_between_all();
    fail_and_heal("spine0", 3);
}

static void a_live_switch_is_not_blamed_for_its_cables(void **state)
{
    (void) state;
    traffic_open(WIDE_RAILS, 1, true, 1);
    for (int host = 0; host < HOSTS - 2; host++) {
        wires.cut[host] = true;
    }
    send_between_all();
    assert_true(traffic_finish(5000 * MS));
    traffic_run_for(20000 * MS);
    assert_all_know_down(HOSTS - 2);
    assert_int_equal(wires_said("switch"), 0);
    assert_int_equal(wires_said(" is down"), HOSTS - 2);
}

/* Only rank 0 knows of these links, and they take more than one probe to tell. */
static void any_number_of_link_updates_get_through(void **state)
{
    (void) state;
    enum { DEAD = 1100 };
    static bool down[MAX_LINKS];
    traffic_open("version 1\nlink h[0-1]:f0 s0\nlink h2:f0 s1\nlink s0 s1\n"
                 "link s0 x[0-549]\nlink s1 x[0-549]\n",
                 1, true, 1);
    assert_int_equal(wires.fabric->link_count, 4 + DEAD);
    for (int link = 4; link < 4 + DEAD; link++) {
        down[link] = wires.cut[link] = true;
    }
    weft_net_begin(wires.nets[0], down);
    traffic_trickle(0, 2, 1);
    assert_true(traffic_finish(2000 * MS));
    assert_all_know_down(DEAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_dead_rail_is_one_line, close_traffic),
        cmocka_unit_test_teardown(a_dead_switch_that_two_hosts_use_is_one_line, close_traffic),
        cmocka_unit_test_teardown(a_dead_leaf_takes_its_uplink_with_it, close_traffic),
        cmocka_unit_test_teardown(a_dead_spine_is_one_line, close_traffic),
        cmocka_unit_test_teardown(a_live_switch_is_not_blamed_for_its_cables, close_traffic),
        cmocka_unit_test_teardown(any_number_of_link_updates_get_through, close_traffic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
