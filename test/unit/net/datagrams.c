/* Small fragments as datagrams, on the simulator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "traffic.h"

static void open_traffic(const char *fabric, bool forwards, uint64_t seed)
{
    wires_datagrams = true;
    traffic_open(fabric, 1, true, seed);
    wires.forwards = forwards;
}

static int close_traffic(void **state)
{
    (void) state;
    traffic_close();
    return wires.violation != NULL;
}

static uint64_t count_at(int rank, weft_net_counter_t counter)
{
    return weft_net_counter(wires.nets[rank], counter);
}

static const flow_t *hundred_to(int destination, size_t bytes)
{
    return traffic_add(
        (flow_t){.destination = destination, .count = 100, .bytes = bytes, .pause = 10 * MS});
}

static void only_small_fragments_are_datagrams(void **state)
{
    (void) state;
    open_traffic(RAILS, false, 1);
    hundred_to(1, WEFT_MAX_DATAGRAM_PAYLOAD + 1);
    assert_true(traffic_finish(2000 * MS));
    assert_int_equal(count_at(0, WEFT_NET_DATAGRAMS_SENT), 0);
    hundred_to(1, WEFT_MAX_DATAGRAM_PAYLOAD);
    assert_true(traffic_finish(2000 * MS));
    assert_int_equal(count_at(0, WEFT_NET_DATAGRAMS_SENT), 99); /* the first went with the probe */
    assert_int_equal(count_at(0, WEFT_NET_REINJECTIONS), 0);
}

static void relays_pass_datagrams_on(void **state)
{
    (void) state;
    open_traffic(RING, false, 1);
    hundred_to(2, 8);
    assert_true(traffic_finish(2000 * MS));
    assert_int_equal(count_at(1, WEFT_NET_BYTES_RELAYED), 100 * 8);
    assert_int_equal(count_at(1, WEFT_NET_DATAGRAMS_SENT), 98);
}

static void kernels_that_forward_spare_the_relays(void **state)
{
    (void) state;
    open_traffic(RING, true, 1);
    hundred_to(2, 8);
    assert_true(traffic_finish(2000 * MS));
    assert_int_equal(count_at(1, WEFT_NET_BYTES_RELAYED), 8);
}

static void a_rank_takes_datagrams_from_32_peers(void **state)
{
    (void) state;
    open_traffic("version 1\nlink h[0-39]:f0 s0 1Gb/s\n", false, 1);
    for (int source = 1; source < 40; source++) {
        traffic_add((flow_t){.source = source, .count = 5, .bytes = 8, .pause = 10 * MS});
    }
    assert_true(traffic_finish(2000 * MS));
    int senders = 0;
    for (int source = 1; source < 40; source++) {
        senders += count_at(source, WEFT_NET_DATAGRAMS_SENT) > 0;
    }
    assert_int_equal(senders, 32);
}

/* As behind a firewall that drops UDP, or where the MTU is small. */
static void a_path_that_loses_its_probe_delays_nothing(void **state)
{
    (void) state;
    for (int long_only = 0; long_only < 2; long_only++) {
        open_traffic(RING, true, 1);
        wires.weather.datagram_loss = long_only ? 0 : 100;
        wires.weather.mtu = long_only ? 1400 : 0;
        const flow_t *flow = hundred_to(2, 8);
        assert_true(traffic_finish(2000 * MS));
        assert_int_equal(count_at(0, WEFT_NET_DATAGRAMS_SENT), 0);
        assert_in_range(flow->longest_gap, 0, 11 * MS);
        traffic_close();
    }
}

static void lost_datagrams_stall_once_and_blame_no_link(void **state)
{
    (void) state;
    open_traffic(RING, true, 1);
    const flow_t *flow = traffic_trickle(0, 2, 6);
    traffic_run_for(500 * MS);
    wires.weather.datagram_loss = 100;
    traffic_run_for(2000 * MS);
    assert_in_range(count_at(0, WEFT_NET_REINJECTIONS), 1, 15);
    const uint64_t sent = count_at(0, WEFT_NET_DATAGRAMS_SENT);
    wires.weather.datagram_loss = 0;
    assert_true(traffic_finish(5000 * MS));
    assert_in_range(flow->longest_gap, 0, 150 * MS);
    assert_true(count_at(0, WEFT_NET_DATAGRAMS_SENT) > sent + 200);
    assert_string_equal(wires.log, "");
}

/* Rank 0 answers each of rank 1's fragments, and so acknowledges it, with a datagram. */
static void an_acknowledgement_is_not_lost_with_its_datagram(void **state)
{
    (void) state;
    open_traffic(STAR, false, 1);
    const flow_t *asks =
        traffic_add((flow_t){.source = 1, .count = 200, .bytes = 3000, .pause = MS});
    traffic_add((flow_t){.destination = 1, .count = 200, .bytes = 8, .answers = asks});
    traffic_run_for(50 * MS);
    wires.firewalled[1][1] = true;
    assert_true(traffic_finish(2000 * MS));
    assert_in_range(asks->longest_gap, 0, 150 * MS);
}

static void a_burst_fills_only_a_share_of_the_socket(void **state)
{
    (void) state;
    open_traffic(STAR, false, 1);
    hundred_to(1, 8);
    assert_true(traffic_finish(2000 * MS));
    wires.stopped_until[1] = wires.now + 20 * MS;
    traffic_add((flow_t){.destination = 1, .count = 200, .bytes = 8});
    traffic_run_for(10 * MS);
    assert_in_range(count_at(0, WEFT_NET_DATAGRAMS_SENT) - 99, 40, 52);
    assert_true(traffic_finish(2000 * MS));
}

static void a_dead_link_is_found_under_datagrams_alone(void **state)
{
    (void) state;
    for (int round = 0; round < 10; round++) {
        const int link = round / 2;
        open_traffic(RING, round % 2, (uint64_t) round);
        traffic_trickle_between_all(4);
        traffic_run_for(200 * MS);
        wires.cut[link] = true;
        traffic_run_for(1600 * MS);
        int first = 0;
        assert_int_equal(wires_down_count(0, &first), 1);
        assert_int_equal(first, link);
        assert_true(traffic_finish(3000 * MS));
        for (int i = 0; i < traffic.flow_count; i++) {
            assert_in_range(traffic.flows[i].longest_gap, 0, 700 * MS);
        }
        traffic_close();
    }
}

static void mixed_sizes_arrive_once_and_in_order_in_any_weather(void **state)
{
    (void) state;
    for (uint64_t seed = 0; seed < 24; seed++) {
        open_traffic(seed % 3 == 0 ? MIXED : RING, seed % 2, seed);
        wires.weather = (weather_t){.datagram_loss = (int) wires_random(20),
                                    .duplication = (int) wires_random(10),
                                    .delay = (int) wires_random(30),
                                    .deferral = (int) wires_random(50),
                                    .longest_delay = 5 * MS};
        for (int source = 0; source < 5; source++) {
            traffic_add((flow_t){.source = source,
                                 .destination = (source + 1 + (int) wires_random(4)) % 5,
                                 .count = 150,
                                 .pause = wires_random(MS)});
        }
        assert_true(traffic_finish(10000 * MS));
        assert_null(wires.violation);
        traffic_close();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(only_small_fragments_are_datagrams, close_traffic),
        cmocka_unit_test_teardown(relays_pass_datagrams_on, close_traffic),
        cmocka_unit_test_teardown(kernels_that_forward_spare_the_relays, close_traffic),
        cmocka_unit_test_teardown(a_rank_takes_datagrams_from_32_peers, close_traffic),
        cmocka_unit_test(a_path_that_loses_its_probe_delays_nothing),
        cmocka_unit_test_teardown(lost_datagrams_stall_once_and_blame_no_link, close_traffic),
        cmocka_unit_test_teardown(an_acknowledgement_is_not_lost_with_its_datagram, close_traffic),
        cmocka_unit_test_teardown(a_burst_fills_only_a_share_of_the_socket, close_traffic),
        cmocka_unit_test(a_dead_link_is_found_under_datagrams_alone),
        cmocka_unit_test(mixed_sizes_arrive_once_and_in_order_in_any_weather),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
