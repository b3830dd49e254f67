/* The figures of a large job, and who gets the blame. */
#include "weft/diag/verdict.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../fabric/support.h"
#include "weft/base/clock.h"
#include "weft/base/hash.h"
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

/* Even hosts are on one switch, and odd ones on the other. */
enum { HOSTS = 8, UPLINK = HOSTS, LINKS };

static const char SCATTERED[] = "link h0:e s 400M\nlink h1:e t 400M\nlink h2:e s 400M\n"
                                "link h3:e t 400M\nlink h4:e s 400M\nlink h5:e t 400M\n"
                                "link h6:e s 400M\nlink h7:e t 400M\nlink s t 100M";

typedef struct flow {
    int from;
    int to;
    double megabits;
    double seconds;
    bool is_idle; /* it was busy for that long, but never had a backlog */
} flow_t;

static weft_route_t route_of(const flow_t *flow, weft_arc_t arcs[3])
{
    arcs[0] = 2 * flow->from;
    arcs[1] = 2 * flow->to + 1;
    arcs[2] = 2 * UPLINK + flow->from % 2;
    return (weft_route_t){flow->from % 2 == flow->to % 2 ? 2 : 3, arcs};
}

/* Returns a bit for each slow link. */
static unsigned slow_among(const flow_t *flows, int count, const weft_epoch_t *epoch)
{
    weft_fabric_t *fabric = fabric_from(SCATTERED);
    weft_link_figures_t links[LINKS] = {0};
    for (const flow_t *flow = flows; flow < flows + count; flow++) {
        const uint64_t ns = (uint64_t) (flow->seconds * S);
        const double rate = 1e6 * flow->megabits / flow->seconds;
        weft_arc_t arcs[3];
        const weft_route_t route = route_of(flow, arcs);
        weft_diag_links_add_flow(
            links, &route,
            &(weft_tcp_flow_t){.bytes = (uint64_t) (125000 * flow->megabits),
                               .busy_ns = ns,
                               .backlog_ns = flow->is_idle ? 0 : ns,
                               .bits_per_second = (uint64_t) (flow->is_idle ? 20 * rate : rate)});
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
    const flow_t full_uplink[] = {{0, 1, 50, 1, false}, {2, 3, 50, 1, false}};
    const flow_t slow_uplink[] = {
        {0, 1, 2, 1, false}, {2, 3, 2, 1, false}, {0, 2, 4, 1, true}, {1, 3, 4, 1, true}};
    const flow_t slow_host[] = {
        {0, 2, 20, 1, false}, {2, 1, 20, 1, false}, {1, 3, 360, 1, false}, {3, 0, 95, 1, false}};
    const flow_t incast[] = {{2, 0, 6, 1, false}, {1, 0, 6, 1, false}, {3, 0, 6, 1, false}};
    const flow_t chatter[] = {{0, 2, 1, 1, true}, {1, 3, 1, 1, true}};
    const flow_t one_was_alone[] = {{0, 1, 1, 1, false},
                                    {2, 3, 1, 1, false},
                                    {4, 5, 1, 1, false},
                                    {6, 7, 1, 1, false},
                                    {0, 3, 4, 1, false}};
    const flow_t fixed_pair[] = {{0, 2, 20, 1, false}};
    assert_int_equal(slow_among(full_uplink, 2, NULL), 0);
    assert_int_equal(slow_among(slow_uplink, 2, NULL), 1 << UPLINK);
    assert_int_equal(slow_among(slow_uplink, 4, NULL), 1 << UPLINK);
    assert_int_equal(slow_among(slow_host, 4, NULL), 1 << 2);
    assert_int_equal(slow_among(incast, 3, NULL), 1 << 0);
    assert_int_equal(slow_among(chatter, 2, NULL), 0);
    assert_int_equal(slow_among(one_was_alone, 5, NULL), 1 << UPLINK);
    assert_int_equal(slow_among(fixed_pair, 1, NULL), 1 << 0 | 1 << 2);
}

/* Each host sends 25 Mb to the next, in so many seconds. That fills the uplink for one. */
static unsigned slow_in_shift(const double seconds[HOSTS])
{
    flow_t flows[HOSTS];
    for (int i = 0; i < HOSTS; i++) {
        flows[i] = (flow_t){i, (i + 1) % HOSTS, 25, seconds[i], false};
    }
    return slow_among(flows, HOSTS, NULL);
}

static void a_slow_host_is_told_from_its_share_of_a_full_uplink(void **state)
{
    (void) state;
    assert_int_equal(slow_in_shift((double[]){1.0, 1.6, 1.6, 0.7, 0.7, 0.6, 0.7, 0.7}), 1 << 2);
    /* Unfair shares; and the same of an uplink that another job takes half of. */
    assert_int_equal(slow_in_shift((double[]){0.4, 1.0, 1.0, 0.4, 0.7, 0.6, 0.7, 0.7}), 0);
    assert_int_equal(slow_in_shift((double[]){2.5, 2.8, 1.3, 1.3, 1.5, 2.5, 2.5, 1.7}), 0);
}

enum { MAX_FLOWS = 16 };

/* Raises the rates of the flows that have something `left` in proportion to their weights, each
 * until a link of its route is full. */
static void share_links(const flow_t *flows, const double *left, const double *weights,
                        const double capacities[LINKS], double *rates)
{
    double used[2 * LINKS] = {0};
    for (bool rose = true; rose;) {
        rose = false;
        for (int i = 0; i < MAX_FLOWS; i++) {
            weft_arc_t arcs[3];
            const int length = route_of(&flows[i], arcs).length;
            const double step = weights[i] * fmax(0.02, rates[i] / weights[i] / 16);
            double room = left[i] > 0 ? step : 0;
            for (int hop = 0; hop < length; hop++) {
                room = fmin(room, capacities[arcs[hop] / 2] - used[arcs[hop]]);
            }
            for (int hop = 0; hop < length; hop++) {
                used[arcs[hop]] += room;
            }
            rates[i] += room;
            rose |= room > 1e-9;
        }
    }
}

/* Times the flows, which start one by one and share the links unfairly. */
static void run_flows(flow_t *flows, const double capacities[LINKS], uint64_t seed)
{
    double left[MAX_FLOWS] = {0};
    double weights[MAX_FLOWS];
    for (int i = 0; i < MAX_FLOWS; i++) {
        weights[i] = 1 + (double) (weft_hash(seed, 100 + i) % 100) / 100;
    }
    for (int started = 0, running = 0, turn = 0; started < MAX_FLOWS || running > 0; turn++) {
        for (; started < MAX_FLOWS && (running == 0 || weft_hash(seed + turn, started) % 8 != 0);
             started++, running++) {
            left[started] = flows[started].megabits;
        }
        double rates[MAX_FLOWS] = {0};
        share_links(flows, left, weights, capacities, rates);
        double seconds = INFINITY;
        for (int i = 0; i < MAX_FLOWS; i++) {
            seconds = left[i] > 0 ? fmin(seconds, left[i] / rates[i]) : seconds;
        }
        running = 0;
        for (int i = 0; i < MAX_FLOWS; i++) {
            flows[i].seconds += left[i] > 0 ? seconds : 0;
            left[i] -= rates[i] * seconds + 1e-6;
            running += left[i] > 0;
        }
    }
}

/* The verdict on random traffic, while the links in `slowed` are at 5% of their rates. */
static unsigned slow_in_random_job(uint64_t seed, unsigned slowed)
{
    double capacities[LINKS];
    for (int link = 0; link < LINKS; link++) {
        capacities[link] = (link == UPLINK ? 100 : 400) * (slowed >> link & 1 ? 0.05 : 0.95);
    }
    flow_t flows[MAX_FLOWS];
    for (int i = 0; i < MAX_FLOWS; i++) {
        const uint64_t dice = weft_hash(seed, i);
        flows[i] = (flow_t){i % HOSTS, (i + 1 + (int) (dice % (HOSTS - 1))) % HOSTS,
                            (double) (20 + (dice >> 16) % 200), 0, false};
    }
    run_flows(flows, capacities, seed);
    return slow_among(flows, MAX_FLOWS, NULL);
}

static void random_traffic_blames_the_slow_link_and_never_a_sound_fabric(void **state)
{
    (void) state;
    enum { JOBS = 900 };
    int exact = 0;
    int wrong = 0;
    for (uint64_t seed = 0; seed < JOBS; seed++) {
        const unsigned slowed = 1U << seed % LINKS;
        const unsigned named = slow_in_random_job(seed, slowed);
        exact += named == slowed;
        wrong += (named & ~slowed) != 0;
        assert_int_equal(slow_in_random_job(seed, 0), 0);
    }
    assert_in_range(exact, JOBS * 85 / 100, JOBS);
    assert_in_range(wrong, 0, JOBS / 50);
}

static void a_link_that_the_net_measured_stays_named_after_it_recovers(void **state)
{
    (void) state;
    weft_epoch_t *epoch = weft_fabric_epoch_create(2);
    epoch->links[epoch->count++] = (weft_link_rate_t){0, 0};
    epoch->links[epoch->count++] = (weft_link_rate_t){2, 20000};
    weft_fabric_epoch_seal(epoch);
    assert_int_equal(slow_among((flow_t[]){{0, 4, 20, 1, false}}, 1, epoch), 1 << 2);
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
        cmocka_unit_test(a_slow_host_is_told_from_its_share_of_a_full_uplink),
        cmocka_unit_test(random_traffic_blames_the_slow_link_and_never_a_sound_fabric),
        cmocka_unit_test(a_link_that_the_net_measured_stays_named_after_it_recovers),
        cmocka_unit_test(any_number_of_communicators_and_calls_takes_bounded_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
