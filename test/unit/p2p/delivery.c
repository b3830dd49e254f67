/* Order, credit, the out-of-band channel, and peers that are given up. */
#include "../net/traffic.h"
#include "exchange.h"
#include <stdlib.h>

enum { SEEDS = 12, RDMA_SEEDS = 4, CREDIT = 4 * MIB, EAGER_BYTES = 64 * KIB, TIMEOUT_MS = 2000 };

static void send_at_random(void)
{
    static const size_t largest[] = {1, 300, 20 * KIB, 300 * KIB};
    const uint64_t size = (uint64_t) wires.members.size;
    const uint64_t source = wires_random(size);
    const uint64_t destination = (source + 1 + wires_random(size - 1)) % size;
    for (uint64_t burst = 1 + wires_random(4); burst > 0; burst--) {
        const size_t bytes = wires_random(largest[wires_random(4)]);
        const size_t head_bytes = wires_random(2) * wires_random(WEFT_MAX_HEAD_BYTES + 1);
        exchange_send((int) source, (int) destination,
                      wires_random(2) == 0 ? WEFT_CHANNEL_EAGER : WEFT_CHANNEL_BULK, head_bytes,
                      head_bytes + bytes);
        if (wires_rdma) {
            exchange_put((int) source, (int) destination, 1 + wires_random(MIB / 2));
        }
    }
}

/* On the fast rails, bulk data is borrowed rather than copied. */
static void messages_arrive_once_whole_and_in_order_through_storms(void **state)
{
    (void) state;
    static const char *const fabrics[] = {RAILS, RING, FAST_RAILS, MIXED};
    uint64_t reinjections = 0;
    uint64_t duplicates = 0;
    uint64_t zero_copy = 0;
    for (uint64_t seed = 0; seed < SEEDS + RDMA_SEEDS; seed++) {
        wires_rdma = seed >= SEEDS;
        exchange_open(fabrics[seed % 4], 1, seed);
        wires.partition_timeout *= !wires_rdma;
        wires.weather = (weather_t){.loss = (int) wires_random(4),
                                    .duplication = 5,
                                    .delay = 10,
                                    .deferral = 20,
                                    .longest_delay = 3 * MS,
                                    .queueing = seed % 3 == 0};
        for (int round = 0; round < 8; round++) {
            const uint64_t link = wires_random((uint64_t) wires.fabric->link_count);
            for (int i = 0; i < 12; i++) {
                send_at_random();
                exchange_run_for(wires_random(MS));
                wires.cut[link] = i >= 4;
            }
            exchange_run_for(wires_random(1200 * MS));
            wires.cut[link] = false;
        }
        exchange_finish();
        for (int rank = 0; rank < wires.members.size; rank++) {
            assert_int_equal(members[rank].lost_peer, -1);
            reinjections += weft_net_counter(wires.nets[rank], WEFT_NET_REINJECTIONS);
            duplicates += weft_net_counter(wires.nets[rank], WEFT_NET_DUPLICATES);
            zero_copy += weft_net_counter(wires.nets[rank], WEFT_NET_ZERO_COPY_BYTES);
        }
        exchange_close();
    }
    wires_rdma = false;
    assert_true(reinjections > 0 && duplicates > 0 && zero_copy > 0);
}

static void borrowed_data_is_kept_until_it_has_arrived(void **state)
{
    (void) state;
    exchange_open(FAST_RAILS, 1, 1);
    wires_cut_all("h1", true);
    exchange_send(0, 1, WEFT_CHANNEL_BULK, 0, 64 * KIB);
    exchange_run_for(3000 * MS);
    assert_int_equal(members[0].lent, 1);
    wires_cut_all("h1", false);
    exchange_finish();
    exchange_close();
}

static void an_eager_message_passes_bulk_data(void **state)
{
    (void) state;
    exchange_open(STAR, 1, 1);
    exchange_send_bulk(0, 1, 2 * MIB);
    exchange_send(0, 1, WEFT_CHANNEL_EAGER, 16, 100);
    exchange_run_for(4 * MS); /* a piece of the bulk data takes over 5 */
    assert_int_equal(members[1].received, 1);
    exchange_finish();
    exchange_close();
}

static void send_eagerly(int source, int destination, size_t bytes)
{
    for (size_t sent = 0; sent < bytes; sent += EAGER_BYTES) {
        exchange_send(source, destination, WEFT_CHANNEL_EAGER, 16, EAGER_BYTES);
    }
}

static void credit_bounds_a_rank_that_computes_and_others_go_on(void **state)
{
    (void) state;
    exchange_open(RAILS, 1, 1);
    members[1].computes = true;
    send_eagerly(0, 1, 3 * CREDIT);
    exchange_send_bulk(0, 1, 3 * CREDIT);
    exchange_run_for(2000 * MS);
    assert_in_range(weft_net_counter(wires.nets[1], WEFT_NET_BYTES_RECEIVED), 2 * CREDIT - 64 * KIB,
                    2 * CREDIT + EAGER_BYTES + 256 * KIB);

    send_eagerly(0, 2, 2 * CREDIT);
    exchange_run_for(2000 * MS);
    assert_int_equal(members[2].received, 2 * CREDIT / EAGER_BYTES);
    members[1].computes = false;
    exchange_finish();
    exchange_close();
}

static void expect_oob(int rank, int source, int value)
{
    int from = -1;
    int *received = weft_p2p_oob_receive(members[rank].p2p, 0, &from);
    assert_non_null(received);
    assert_int_equal(from, source);
    assert_int_equal(*received, value);
    free(received);
}

/* More of them than their credit covers, to the sender's own host and to another. */
static void out_of_band_messages_need_no_events_and_pass_a_full_channel(void **state)
{
    (void) state;
    enum { COUNT = 2000, BATCH = 100 };
    exchange_open(RAILS, 2, 1);
    members[1].computes = members[2].computes = true;
    send_eagerly(0, 2, 2 * CREDIT);
    for (int i = 0; i < COUNT; i++) {
        weft_p2p_oob_send(members[0].p2p, 0, 1, &i, sizeof i);
        weft_p2p_oob_send(members[0].p2p, 0, 2, &i, sizeof i);
    }
    for (int i = 0; i < COUNT; i++) {
        exchange_run_for(i % BATCH == 0 ? 200 * MS : 0);
        expect_oob(1, 0, i);
        expect_oob(2, 0, i);
    }
    assert_null(weft_p2p_next_event(members[1].p2p));

    int from = -1;
    int value = 7;
    weft_p2p_oob_send(members[3].p2p, 1, 1, "another tag", sizeof "another tag");
    weft_p2p_oob_send(members[3].p2p, 0, 1, &value, sizeof value);
    exchange_run_for(200 * MS);
    expect_oob(1, 3, 7);
    assert_null(weft_p2p_oob_receive(members[1].p2p, 0, &from));
    char *other = weft_p2p_oob_receive(members[1].p2p, 1, &from);
    assert_string_equal(other, "another tag");
    free(other);
    exchange_close();
}

static void open_with_timeout(void)
{
    exchange_open(RAILS, 1, 1);
    wires.partition_timeout = TIMEOUT_MS;
}

static void run_past_timeout(void)
{
    exchange_run_for(TIMEOUT_MS * (3 * MS));
    assert_true(wires_said("cannot reach") > 0);
}

static void a_message_that_is_given_up_is_an_event(void **state)
{
    (void) state;
    for (weft_channel_t channel = WEFT_CHANNEL_EAGER; channel <= WEFT_CHANNEL_BULK; channel++) {
        open_with_timeout();
        wires_cut_all("h1", true);
        exchange_send(0, 1, channel, 16, 100);
        weft_p2p_oob_send(members[0].p2p, 0, 1, "", 1);
        run_past_timeout();
        assert_int_equal(members[0].lost_peer, 1);
        exchange_close();
    }
}

static void a_lost_peer_is_no_event_until_a_message_is_sent_to_it(void **state)
{
    (void) state;
    open_with_timeout();
    exchange_send_bulk(0, 1, MIB);
    exchange_finish();
    exchange_run_for(500 * MS);
    wires_cut_all("h1", true);
    weft_p2p_oob_send(members[0].p2p, 0, 1, "", 1);
    run_past_timeout();
    assert_int_equal(members[0].lost_peer, -1);
    exchange_send(0, 1, WEFT_CHANNEL_EAGER, 16, 100);
    exchange_run_for(MS);
    assert_int_equal(members[0].lost_peer, 1);
    exchange_close();
}

/* Returns the peer that rank 1 loses a message with, when its credit for these cannot go back. */
static int lose_credit_for(size_t bytes)
{
    open_with_timeout();
    members[1].computes = true;
    send_eagerly(0, 1, bytes);
    exchange_run_for(1000 * MS);
    wires_cut_all("h1", true);
    members[1].computes = false;
    run_past_timeout();
    exchange_close();
    return members[1].lost_peer;
}

/* Such a sender has nothing in flight, so it would never time out itself. */
static void lost_credit_is_an_event_if_the_sender_may_be_waiting_for_it(void **state)
{
    (void) state;
    assert_int_equal(lose_credit_for(2 * CREDIT), 0);
    assert_int_equal(lose_credit_for(CREDIT / 2), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_arrive_once_whole_and_in_order_through_storms),
        cmocka_unit_test(borrowed_data_is_kept_until_it_has_arrived),
        cmocka_unit_test(an_eager_message_passes_bulk_data),
        cmocka_unit_test(credit_bounds_a_rank_that_computes_and_others_go_on),
        cmocka_unit_test(out_of_band_messages_need_no_events_and_pass_a_full_channel),
        cmocka_unit_test(a_message_that_is_given_up_is_an_event),
        cmocka_unit_test(a_lost_peer_is_no_event_until_a_message_is_sent_to_it),
        cmocka_unit_test(lost_credit_is_an_event_if_the_sender_may_be_waiting_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
