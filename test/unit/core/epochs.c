/* The engine, the real net and schedule switching together, under faults. A call gives right data
 * or an error. WEFT_SEEDS=COUNT and WEFT_FIRST_SEED=N choose other seeds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "../net/traffic.h"
#include "job.h"

enum { SEEDS = 30, BULK = 512 * 1024 };

#define FAST_PAIR "version 1\nlink h[0-1]:f0 s0 100Gb/s\n"
#define SLOW_RAILS "version 1\nlink h[0-4]:f0 s0 60Mb/s\nlink h[0-4]:f1 s1 60Mb/s\n"
#define SLOW_RING                                                                                  \
    "version 1\nlink h0:f0 h1:f1 60Mb/s\nlink h1:f0 h2:f1 60Mb/s\nlink h2:f0 h3:f1 60Mb/s\n"       \
    "link h3:f0 h0:f1 60Mb/s\n"

static int close_job(void **state)
{
    (void) state;
    job_close();
    return wires.violation != NULL;
}

static const call_t *allreduce(void)
{
    const call_t *call = job_add((call_t){.collective = WEFT_ALLREDUCE, .bytes = BULK});
    assert_true(job_finish(5000 * MS));
    assert_int_equal(job_errors(), 0);
    assert_true(call->launched);
    return call;
}

/* The fragment is not copied, so the root waits for it, and gets it back when the net gives up. */
static void a_bcast_to_a_cut_off_peer_fails(void **state)
{
    (void) state;
    job_open(FAST_PAIR, 1, true, 1);
    wires.partition_timeout = 2000;
    wires_cut_all("h1", true);
    const call_t *call = job_add((call_t){.collective = WEFT_BCAST, .bytes = 64 << 10});
    assert_true(job_finish(5000 * MS));
    assert_int_equal(wires_said("rank 0 on h0 cannot reach rank 1"), 1);
    assert_int_equal(call->statuses[0], WEFT_UNREACHABLE);
    assert_int_equal(call->statuses[1], WEFT_UNREACHABLE);
}

static void a_failed_send_on_a_reliable_port_fails_the_call(void **state)
{
    (void) state;
    job_open(FAST_PAIR, 1, false, 1);
    wires.weather.deferral = 100;
    wires.failing = true;
    const call_t *call = job_add((call_t){.collective = WEFT_BCAST, .bytes = 1024});
    job_run_for(100 * MS);
    assert_int_equal(call->statuses[0], WEFT_UNREACHABLE);
}

static void a_rank_that_returns_too_late_gets_the_error(void **state)
{
    (void) state;
    job_open(FAST_PAIR, 1, true, 1);
    wires.partition_timeout = 2000;
    wires.stopped_until[1] = 3000 * MS;
    const call_t *call = job_add((call_t){.collective = WEFT_ALLREDUCE, .bytes = BULK});
    assert_true(job_finish(3100 * MS));
    assert_int_equal(call->statuses[1], WEFT_UNREACHABLE);
    assert_int_equal(wires_said("it has given up waiting for this rank"), 1);
}

static void schedules_leave_a_dead_switch_and_return_to_it(void **state)
{
    (void) state;
    job_open(RAILS, 1, true, 1);
    assert_int_equal(allreduce()->links_avoided, 0);
    wires_cut_all("s0", true);
    allreduce();
    job_run_for(1500 * MS);
    assert_int_equal(allreduce()->links_avoided, 0); /* it carries the next epoch */
    assert_int_equal(allreduce()->links_avoided, 4);
    wires_cut_all("s0", false);
    job_run_for(2000 * MS);
    assert_int_equal(allreduce()->links_avoided, 4);
    assert_int_equal(allreduce()->links_avoided, 0);
}

static void every_call_avoids_the_links_that_start_down(void **state)
{
    (void) state;
    enum { SOUND = 8, DEAD = 1100 };
    static bool down[MAX_LINKS];
    job_open(RAILS "link s0 x[0-549]\nlink s1 x[0-549]\n", 1, true, 1);
    for (int link = SOUND; link < SOUND + DEAD; link++) {
        down[link] = wires.cut[link] = true;
    }
    for (int rank = 0; rank < wires.members.size; rank++) {
        weft_net_begin(wires.nets[rank], down);
    }
    const call_t *first = allreduce();
    assert_int_equal(first->links_avoided, DEAD);
    assert_int_equal(allreduce()->epoch_digest, first->epoch_digest);
}

static void a_call_waits_when_the_links_down_leave_no_route(void **state)
{
    (void) state;
    static bool down[MAX_LINKS];
    job_open(RAILS, 1, true, 1);
    down[wires_link("h2", "s0")] = down[wires_link("h2", "s1")] = true;
    for (int rank = 0; rank < wires.members.size; rank++) {
        weft_net_begin(wires.nets[rank], down);
    }
    wires_cut_all("h2", true);
    const call_t *call = job_add((call_t){.collective = WEFT_ALLREDUCE, .bytes = BULK});
    assert_false(job_finish(35000 * MS));
    wires_cut_all("h2", false);
    assert_true(job_finish(2000 * MS));
    assert_int_equal(call->links_avoided, 2);
    assert_int_equal(job_errors(), 0);
}

static int any_below(int bound)
{
    return (int) wires_random((uint64_t) bound);
}

static const call_t *add_any_call(void)
{
    static const weft_collective_t collectives[] = {WEFT_BCAST, WEFT_ALLREDUCE, WEFT_ALLGATHER,
                                                    WEFT_ALLTOALL};
    static const size_t sizes[] = {8, 64 << 10, BULK, BULK};
    const int kind = any_below(4);
    const size_t bytes = sizes[any_below(4)];
    const int root = any_below(wires.members.size);
    const bool overlaps = any_below(2);
    return job_add((call_t){.collective = collectives[kind],
                            .bytes = kind < 2 ? bytes : bytes / 2,
                            .root = root,
                            .overlaps = overlaps,
                            .delay = any_below(2) ? wires_random(1500 * MS) : 0});
}

static void mend_all(void)
{
    for (int link = 0; link < wires.fabric->link_count; link++) {
        wires.cut[link] = false;
    }
}

/* Cutting all of a vertex's links makes a dead switch, or a partition. */
static void make_trouble(void)
{
    const weft_fabric_t *fabric = wires.fabric;
    const int kind = any_below(6);
    if (kind < 2) {
        wires.cut[any_below(fabric->link_count)] ^= true;
    } else if (kind < 4) {
        wires_cut_all(fabric->vertices[any_below(fabric->vertex_count)].name, true);
    } else if (kind == 4) {
        const int rank = any_below(wires.members.size);
        wires.stopped_until[rank] = wires.now + wires_random(4000 * MS);
    } else {
        mend_all();
    }
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text != NULL ? strtoull(text, NULL, 10) : otherwise;
}

static void storms_give_right_data_or_an_error(void **state)
{
    (void) state;
    static const char *const fabrics[] = {RAILS, FAST_RAILS, RING, MIXED};
    int switches = 0;
    int errors = 0;
    const uint64_t first = setting("WEFT_FIRST_SEED", 0);
    for (uint64_t seed = first; seed < first + setting("WEFT_SEEDS", SEEDS); seed++) {
        job_open(fabrics[seed % 4], 1 + (seed % 5 == 0), true, seed);
        wires.partition_timeout = seed % 3 == 0 ? 2000 : 0;
        wires.weather = (weather_t){.duplication = 5, .delay = 10, .longest_delay = 3 * MS};
        wires.weather.deferral = any_below(50);
        const call_t *calls[12];
        for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
            calls[i] = add_any_call();
        }
        for (int events = 2 + any_below(5); events > 0; events--) {
            job_run_for(wires_random(any_below(3) ? 2500 * MS : 20 * MS));
            make_trouble();
        }
        job_run_for(wires_random(3000 * MS));
        if (wires.partition_timeout == 0 || any_below(2)) {
            mend_all();
        }
        wires_require(job_finish(40000 * MS), "a call never finished");
        wires_require(job_errors() == 0 || wires.partition_timeout != 0, "a call failed");
        if (wires.violation != NULL) {
            fail_msg("seed %llu: %s\n%s", (unsigned long long) seed, wires.violation, wires.log);
        }
        for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
            switches += calls[i]->links_avoided > 0;
        }
        errors += job_errors();
        job_close();
    }
    print_message("%d calls avoided links, and %d ended in errors\n", switches, errors);
    assert_true(switches > 0 && errors > 0);
}

static int busiest_link(void)
{
    int busiest = 0;
    for (int link = 0; link < wires.fabric->link_count; link++) {
        busiest = wires.carried[link] > wires.carried[busiest] ? link : busiest;
    }
    return busiest;
}

/* Sums the same floats while a link is sound, slow, down and healed. It changes in mid-call.
 * Returns how many of the ranks' results differ from the first. */
static int count_changed_sums(uint64_t seed, bool reproducible)
{
    enum { SLOW = 2, DOWN = 8, HEALED = 12, CALLS = 18 };
    wires_adapt = true;
    job_open(seed % 2 == 0 ? SLOW_RAILS : SLOW_RING, 1 + (seed % 3 == 2), true, seed);
    wires_adapt = false;
    if (reproducible) {
        job_reproduce();
    }
    const call_t sum = {.collective = WEFT_ALLREDUCE, .bytes = BULK, .rounds = true};
    const call_t *first = job_add(sum);
    assert_true(job_finish(5000 * MS));
    const int link = busiest_link();
    int changed = 0;
    for (int i = 1; i < CALLS; i++) {
        const call_t *call = job_add(sum);
        job_run_for(wires_random(20 * MS));
        wires.rates[link] = i >= SLOW && i < DOWN ? 8000000 : 0;
        wires.cut[link] = i >= DOWN && i < HEALED;
        assert_true(job_finish(20000 * MS));
        job_run_for(i >= DOWN ? 300 * MS : 0);
        for (int rank = 0; rank < wires.members.size; rank++) {
            changed += call->result_digests[rank] != first->result_digests[0];
        }
    }
    assert_true(wires_said("is slow") > 0 && wires_said("is down") > 0 && wires_said("is up") > 0);
    assert_int_equal(job_errors(), 0);
    job_close();
    return changed;
}

static void reproducible_sums_keep_their_bits_whatever_a_link_does(void **state)
{
    (void) state;
    assert_true(count_changed_sums(1, false) > 0);
    const uint64_t first = setting("WEFT_FIRST_SEED", 1);
    for (uint64_t seed = first; seed < first + setting("WEFT_SEEDS", 2); seed++) {
        assert_int_equal(count_changed_sums(seed, true), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_bcast_to_a_cut_off_peer_fails, close_job),
        cmocka_unit_test_teardown(a_failed_send_on_a_reliable_port_fails_the_call, close_job),
        cmocka_unit_test_teardown(a_rank_that_returns_too_late_gets_the_error, close_job),
        cmocka_unit_test_teardown(schedules_leave_a_dead_switch_and_return_to_it, close_job),
        cmocka_unit_test_teardown(every_call_avoids_the_links_that_start_down, close_job),
        cmocka_unit_test_teardown(a_call_waits_when_the_links_down_leave_no_route, close_job),
        cmocka_unit_test(storms_give_right_data_or_an_error),
        cmocka_unit_test(reproducible_sums_keep_their_bits_whatever_a_link_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
