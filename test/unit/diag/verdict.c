/* The figures of a large job, and who gets the blame. */
#include "weft/diag/verdict.h"

#include <stdio.h>
#include <stdlib.h>

#include "../fabric/support.h"
#include "weft/base/clock.h"
#include "weft/diag/ledger.h"

#define S ((uint64_t) WEFT_SECOND)

/* Returns a bit for each late rank, of those that spent so many milliseconds of ten seconds outside
 * MPI. */
static unsigned late_among(const int outside_ms[4])
{
    weft_rank_figures_t ranks[4];
    for (int i = 0; i < 4; i++) {
        ranks[i] = (weft_rank_figures_t){.rank = i, .elapsed_ns = 10 * S};
        ranks[i].ns[i] = 10 * S - (uint64_t) outside_ms[i] * WEFT_MS; /* in any activity */
    }
    weft_diag_ranks_sort(ranks, 4);
    unsigned late = 0;
    for (int i = 0; i < 4; i++) {
        late |= weft_diag_rank_late_seconds(ranks, 4, i) > 0 ? 1U << ranks[i].rank : 0;
    }
    return late;
}

static void a_rank_is_late_only_by_a_margin(void **state)
{
    (void) state;
    assert_int_equal(late_among((int[]){100, 300, 10, 120}), 0);
    assert_int_equal(late_among((int[]){100, 100, 1100, 100}), 1 << 2);
    assert_int_equal(late_among((int[]){5000, 100, 100, 3000}), 1 << 0 | 1 << 3);
    assert_int_equal(late_among((int[]){9000, 9600, 9000, 9000}), 0);
    assert_int_equal(late_among((int[]){10, 9000, 9000, 9000}), 0); /* a master and its workers */
}

enum { LINKS = 5, UPLINK = 4 };

/* A connection that ran for a second. Hosts 0 and 1 are on one switch, and 2 and 3 on the other. */
typedef struct flow {
    int from;
    int to;
    int megabits;
    bool queues;
} flow_t;

/* Returns a bit for each slow link. */
static unsigned slow_among(const flow_t *flows, int count, const weft_epoch_t *epoch)
{
    weft_fabric_t *fabric =
        fabric_from("link h[0-1]:e s 1Gb/s\nlink h[2-3]:e t 1Gb/s\nlink s t 200Mb/s");
    weft_link_figures_t links[LINKS] = {0};
    for (const flow_t *flow = flows; flow < flows + count; flow++) {
        const int arcs[] = {2 * flow->from, 2 * flow->to + 1, 2 * UPLINK + flow->from / 2};
        for (int i = 0; i < (flow->from / 2 == flow->to / 2 ? 2 : 3); i++) {
            weft_tcp_figures_t tcp = {.backlog_ns = flow->queues ? S : 0,
                                      .bits_per_second = (flow->queues ? 1 : 20) *
                                                         UINT64_C(1000000) * flow->megabits};
            tcp.bytes[arcs[i] % 2] = UINT64_C(125000) * flow->megabits;
            tcp.busy_ns[arcs[i] % 2] = S;
            weft_diag_tcp_figures_add(&links[arcs[i] / 2].tcp, &tcp);
        }
    }
    weft_link_log_t *log = weft_diag_link_log_create(LINKS);
    weft_diag_link_log_update(log, epoch);
    weft_diag_link_log_update(log, NULL);
    weft_link_verdict_t verdicts[LINKS];
    weft_diag_links_judge(fabric, links, log, verdicts);
    unsigned slow = 0;
    for (int i = 0; i < LINKS; i++) {
        slow |= verdicts[i].is_slow ? 1U << i : 0;
    }
    free(log);
    weft_fabric_destroy(fabric);
    return slow;
}

static void only_the_link_that_holds_connections_up_is_slow(void **state)
{
    (void) state;
    const flow_t full_uplink[] = {{0, 2, 100, true}, {1, 3, 100, true}};
    const flow_t slow_uplink[] = {{0, 2, 5, true}, {1, 3, 5, true}};
    const flow_t idle_beside_it[] = {
        {0, 2, 5, true}, {1, 3, 5, true}, {0, 1, 10, false}, {2, 3, 10, false}};
    const flow_t slow_host[] = {
        {0, 1, 50, true}, {1, 2, 50, true}, {2, 3, 900, true}, {3, 0, 190, true}};
    const flow_t incast[] = {{1, 0, 15, true}, {2, 0, 15, true}, {3, 0, 15, true}};
    const flow_t chatter[] = {{0, 1, 1, false}, {2, 3, 1, false}};
    assert_int_equal(slow_among(full_uplink, 2, NULL), 0);
    assert_int_equal(slow_among(slow_uplink, 2, NULL), 1 << UPLINK);
    assert_int_equal(slow_among(idle_beside_it, 4, NULL), 1 << UPLINK);
    assert_int_equal(slow_among(slow_host, 4, NULL), 1 << 1);
    assert_int_equal(slow_among(incast, 3, NULL), 1 << 0);
    assert_int_equal(slow_among(chatter, 2, NULL), 0);
}

static void a_link_that_the_net_measured_stays_named_after_it_recovers(void **state)
{
    (void) state;
    weft_epoch_t *epoch = weft_fabric_epoch_create(2);
    epoch->links[epoch->count++] = (weft_link_rate_t){0, 0};
    epoch->links[epoch->count++] = (weft_link_rate_t){2, 50000};
    weft_fabric_epoch_seal(epoch);
    assert_int_equal(slow_among((flow_t[]){{0, 2, 50, true}}, 1, epoch), 1 << 2);
    weft_fabric_epoch_release(epoch);
}

static void any_number_of_communicators_and_calls_takes_bounded_room(void **state)
{
    (void) state;
    enum { KINDS = 3000, EVENTS = 10 };
    weft_figures_t *both[2];
    for (int rank = 0; rank < 2; rank++) {
        weft_ledger_t *ledger = weft_diag_ledger_create(rank, false, EVENTS);
        for (int i = 0; i < KINDS; i++) {
            char name[16];
            snprintf(name, sizeof name, "%d", i + 100 * rank);
            weft_diag_ledger_add_call(
                ledger, &(weft_timed_call_t){
                            .comm = (uint64_t) i << 32,
                            .communicator = name,
                            .comm_size = 2,
                            .algorithm = "a",
                            .bytes = 8,
                            .started_ns = weft_diag_ledger_enter(ledger, WEFT_IN_COLLECTIVE)});
        }
        both[rank] = weft_diag_ledger_read(ledger, 0, 0, true);
        weft_diag_ledger_destroy(ledger);
    }
    weft_figures_t *sum = weft_diag_figures_merge(both, 2);
    const weft_usage_t *usages = weft_diag_figures_part(sum, WEFT_PART_USAGES);
    uint64_t calls = 0;
    for (int i = 0; i < sum->counts[WEFT_PART_USAGES]; i++) {
        calls += usages[i].calls;
    }
    assert_int_equal(calls, 2 * KINDS);
    assert_in_range(sum->counts[WEFT_PART_USAGES], WEFT_MAX_USAGES, WEFT_MAX_USAGES + 1);
    assert_int_equal(sum->counts[WEFT_PART_EVENTS], 2 * EVENTS);
    assert_int_equal(sum->dropped_events, 2 * (KINDS - EVENTS));
    free(sum);
    free(both[0]);
    free(both[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_is_late_only_by_a_margin),
        cmocka_unit_test(only_the_link_that_holds_connections_up_is_slow),
        cmocka_unit_test(a_link_that_the_net_measured_stays_named_after_it_recovers),
        cmocka_unit_test(any_number_of_communicators_and_calls_takes_bounded_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
