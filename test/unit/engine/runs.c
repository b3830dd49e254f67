/* Real plans on real data, with the ranks' engines taking turns at random. */
#include "world.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "../support/single_copy.h"
#include "weft/engine/state.h"

enum { MAX_TURNS = 5000000, CALLS = 4 };

static bool all_finished(const trial_t *trials, int count)
{
    for (int i = 0; i < count; i++) {
        if (trials[i].status == WEFT_PENDING) {
            return false;
        }
    }
    return true;
}

static void drive(world_t *world, const trial_t *trials, int count)
{
    for (int turn = 0; !all_finished(trials, count); turn++) {
        assert_true(turn < MAX_TURNS);
        weft_engine_progress(world->engines[draw((uint64_t) world->size)]);
    }
}

static void start(world_t *world, trial_t *trial)
{
    weft_engine_start(world->engines[trial->comm.rank], &trial->run);
}

static void destroy_all(world_t *world, trial_t *trials, int count)
{
    world_destroy(world);
    for (int i = 0; i < count; i++) {
        trial_destroy(&trials[i]);
    }
}

static void calls_that_start_in_any_order_are_right(void **state)
{
    (void) state;
    size_t offered_bytes = 0;
    for (uint64_t number = 0; number < 80; number++) {
        seed(number);
        const int size = 2 + (int) draw(MAX_RANKS - 1);
        world_t world;
        world_create(&world, size, 1 + (int) draw((uint64_t) size), 2048U << draw(7), false);
        world.can_offer = number >= 60;

        trial_t trials[CALLS * MAX_RANKS];
        const int count = CALLS * size;
        for (int call = 0; call < CALLS; call++) {
            const weft_collective_t collective = draw(2) == 0 ? WEFT_BCAST : WEFT_ALLREDUCE;
            const size_t elements = 1 + draw(1U << draw(20));
            for (int rank = 0; rank < size; rank++) {
                trial_create(&trials[call * size + rank], &world, rank, collective, elements, 1,
                             (uint32_t) call);
            }
        }
        bool started[CALLS * MAX_RANKS] = {false};
        for (int left = count; left > 0;) {
            const size_t next = draw((uint64_t) count);
            if (!started[next] && draw(20) == 0) {
                start(&world, &trials[next]);
                started[next] = true;
                left--;
            }
            weft_engine_progress(world.engines[draw((uint64_t) size)]);
        }
        drive(&world, trials, count);
        for (int i = 0; i < count; i++) {
            trial_check(&trials[i]);
        }
        offered_bytes += world.offered_bytes;
        destroy_all(&world, trials, count);
    }
    assert_true(offered_bytes > 0);
}

/* A ring's fragments carry no offset, so one that was started out of turn would land wrongly. */
static void outstanding_calls_keep_their_fragments_in_order_for_a_bcol_that_needs_it(void **state)
{
    (void) state;
    enum { SIZE = 4, COUNT = CALLS * SIZE };
    assert_true(weft_bcol_list[WEFT_BCOL_SHM].transport->in_order);
    world_t world;
    world_create(&world, SIZE, 1, 2048, false);
    trial_t trials[COUNT];
    for (int i = 0; i < COUNT; i++) {
        const int rank = i % SIZE;
        const int call = rank % 2 == 0 ? i / SIZE : CALLS - 1 - i / SIZE;
        trial_create(&trials[i], &world, rank, call % 2 == 0 ? WEFT_BCAST : WEFT_ALLREDUCE, 50000,
                     1, (uint32_t) call);
        assert_memory_equal(trials[i].plan->algorithm, "shm/", 4);
        start(&world, &trials[i]);
    }
    drive(&world, trials, COUNT);
    for (int i = 0; i < COUNT; i++) {
        trial_check(&trials[i]);
    }
    destroy_all(&world, trials, COUNT);
}

static void a_call_that_has_not_started_starves_no_other(void **state)
{
    (void) state;
    for (int hosts = 1; hosts <= 2; hosts++) {
        world_t world;
        world_create(&world, 2, hosts, 4096, false);
        trial_t trials[4];
        for (int rank = 0; rank < 2; rank++) {
            trial_create(&trials[rank], &world, rank, WEFT_ALLREDUCE, 100000, 1, 0);
            trial_create(&trials[2 + rank], &world, rank, WEFT_BCAST, 4000000, 2, 0);
        }
        start(&world, &trials[2]);
        start(&world, &trials[0]);
        start(&world, &trials[1]);
        drive(&world, trials, 2);
        assert_int_equal(trials[2].status, WEFT_PENDING);
        assert_true(world_net_bytes(&world) < 2 << 20); /* the bcast's bulk has not moved */

        start(&world, &trials[3]);
        drive(&world, trials, 4);
        for (int i = 0; i < 4; i++) {
            trial_check(&trials[i]);
        }
        destroy_all(&world, trials, 4);
    }
}

static void run_ahead(int job_size, size_t most_bytes)
{
    world_t world;
    world_create_pair(&world, job_size);
    world.has_ports = true;
    trial_t trial;
    uint32_t call = 0;
    for (bool stopped = false; !stopped; call++) {
        assert_true(world_net_bytes(&world) < most_bytes);
        trial_create(&trial, &world, 0, WEFT_BCAST, 1000, 1, call);
        start(&world, &trial);
        for (int turn = 0; turn < 1000 && trial.status == WEFT_PENDING; turn++) {
            weft_net_in_background =
                turn % 2 == 1; /* the receiver computes, and its monitor drives */
            weft_engine_progress(world.engines[turn % 2]);
            weft_net_in_background = false;
        }
        stopped = trial.status == WEFT_PENDING;
        if (!stopped) {
            trial_destroy(&trial);
        }
    }

    for (uint32_t late = 0; late < call; late++) {
        trial_t receiver;
        trial_create(&receiver, &world, 1, WEFT_BCAST, 1000, 1, late);
        start(&world, &receiver);
        drive(&world, &receiver, 1);
        trial_check(&receiver);
        trial_destroy(&receiver);
    }
    drive(&world, &trial, 1);
    destroy_all(&world, &trial, 1);
}

/* In a large job, so that all senders together stay within what the receiver will hold. */
static void a_sender_cannot_run_far_ahead_of_a_stalled_receiver(void **state)
{
    (void) state;
    run_ahead(2, 5 << 20);
    run_ahead(1024, 160 << 10);
}

static int polls_in(world_t *world, int turns)
{
    const int before = world_net_polls(world, 0);
    for (int turn = 0; turn < turns; turn++) {
        weft_engine_progress(world->engines[0]);
    }
    return world_net_polls(world, 0) - before;
}

static void ports_are_polled_seldom_until_a_call_starts(void **state)
{
    (void) state;
    world_t world;
    world_create_pair(&world, 2);
    world.has_ports = true;
    assert_in_range(polls_in(&world, 100), 2, 10);

    trial_t trials[2];
    for (int rank = 0; rank < 2; rank++) {
        trial_create(&trials[rank], &world, rank, WEFT_ALLREDUCE, 10, 1, 0);
    }
    start(&world, &trials[0]);
    assert_int_equal(polls_in(&world, 100), 100);
    start(&world, &trials[1]);
    drive(&world, trials, 2);
    trial_check(&trials[0]);
    destroy_all(&world, trials, 2);
}

static void a_mismatch_fails_every_rank_and_later_calls_but_no_other_comm(void **state)
{
    (void) state;
    enum { SIZE = 6 };
    for (int hosts = 1; hosts <= 3; hosts++) {
        world_t world;
        world_create(&world, SIZE, hosts, 16384, false);
        trial_t trials[3 * SIZE];
        for (int i = 0; i < 3 * SIZE; i++) {
            trial_create(&trials[i], &world, i % SIZE, WEFT_ALLREDUCE, i == 3 ? 5 : 4,
                         i < 2 * SIZE ? 1 : 2, i >= SIZE);
            start(&world, &trials[i]);
            if (i % SIZE == SIZE - 1) {
                drive(&world, trials, i + 1);
            }
        }
        for (int i = 0; i < 2 * SIZE; i++) {
            assert_int_equal(trials[i].status, WEFT_MISMATCH);
        }
        for (int i = 2 * SIZE; i < 3 * SIZE; i++) {
            trial_check(&trials[i]);
        }
        destroy_all(&world, trials, 3 * SIZE);
    }
}

static void one_rank_losing_a_peer_fails_all_that_wait(void **state)
{
    (void) state;
    enum { SIZE = 6 };
    world_t world;
    world_create(&world, SIZE, 3, 16384, false);
    trial_t trials[SIZE - 1];
    for (int rank = 0; rank < SIZE - 1; rank++) {
        trial_create(&trials[rank], &world, rank, WEFT_ALLREDUCE, 300000, 1, 0);
        start(&world, &trials[rank]);
    }
    world_lose(&world, 1, SIZE - 1);
    drive(&world, trials, SIZE - 1);
    for (int rank = 0; rank < SIZE - 1; rank++) {
        assert_int_equal(trials[rank].status, WEFT_UNREACHABLE);
    }
    destroy_all(&world, trials, SIZE - 1);
}

enum { RGET_COUNT = 100000 };

/* Starts the root of a bcast to two others, where copies into rings are known to be slow. */
static void start_rget(world_t *world, trial_t trials[3], size_t expected_by_last)
{
    world_create(world, 3, 1, 1 << 20, false);
    for (int rank = 0; rank < 3; rank++) {
        const weft_ring_t from_root =
            weft_shm_segment_ring(&world->segments[rank], 0, (weft_ring_size_t){.cells = 8});
        from_root.header->copy_cost = WEFT_MAX_COPY_COST;
        trial_create(&trials[rank], world, rank, WEFT_BCAST,
                     rank == 2 ? expected_by_last : RGET_COUNT, 1, 0);
    }
    ((weft_step_t *) trials[0].plan->steps)->multicast = 0; /* as if the blocks differed */
    start(world, &trials[0]);
}

static void a_single_copy_is_read_while_its_sender_is_away(void **state)
{
    (void) state;
    if (kernel_lacks_single_copy()) {
        skip();
    }
    world_t world;
    trial_t trials[3];
    start_rget(&world, trials, RGET_COUNT);
    for (int rank = 1; rank < 3; rank++) {
        start(&world, &trials[rank]);
        for (int turn = 0; turn < 100; turn++) {
            weft_engine_progress(world.engines[rank]);
        }
        trial_check(&trials[rank]);
    }
    assert_int_equal(trials[0].status, WEFT_PENDING);
    drive(&world, trials, 3);
    trial_check(&trials[0]);
    destroy_all(&world, trials, 3);
}

static void a_single_copy_of_another_size_is_a_mismatch(void **state)
{
    (void) state;
    const size_t counts[] = {sizeof(weft_rget_desc_t) / 4, RGET_COUNT - 1, RGET_COUNT + 1};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        world_t world;
        trial_t trials[3];
        start_rget(&world, trials, counts[i]);
        start(&world, &trials[1]);
        start(&world, &trials[2]);
        drive(&world, trials, 3);
        assert_int_equal(trials[2].status, WEFT_MISMATCH);
        destroy_all(&world, trials, 3);
    }
}

static void nothing_is_read_from_a_call_that_has_failed(void **state)
{
    (void) state;
    world_t world;
    trial_t trials[3];
    start_rget(&world, trials, RGET_COUNT);
    weft_engine_fail(world.engines[0], &trials[0].comm, WEFT_NO_MEMORY);
    assert_int_equal(trials[0].status, WEFT_NO_MEMORY);
    start(&world, &trials[1]);
    start(&world, &trials[2]);
    drive(&world, trials, 3);
    assert_int_equal(trials[1].status, WEFT_NO_MEMORY);
    assert_int_equal(trials[2].status, WEFT_NO_MEMORY);
    destroy_all(&world, trials, 3);
}

static world_t *idling;

static void drive_everybody(unsigned spins)
{
    assert_true(spins < MAX_TURNS);
    weft_engine_progress(idling->engines[draw((uint64_t) idling->size)]);
}

static void an_inline_rank_works_with_scheduled_ones(void **state)
{
    (void) state;
    enum { SIZE = 5 };
    world_t world;
    world_create(&world, SIZE, 1, 4096, false);
    idling = &world;
    for (uint32_t call = 0; call < 200; call++) {
        trial_t trials[SIZE];
        const size_t count = 1 + draw(100);
        trial_t *inlined = &trials[call % SIZE];
        for (int rank = 0; rank < SIZE; rank++) {
            trial_create(&trials[rank], &world, rank, WEFT_ALLREDUCE, count, 1, call);
            if (&trials[rank] != inlined) {
                start(&world, &trials[rank]);
            }
        }
        weft_engine_t *engine = world.engines[call % SIZE];
        assert_true(weft_engine_can_inline(engine, inlined->plan, &inlined->comm));
        inlined->status = weft_engine_run_inline(engine, &inlined->run.args, drive_everybody);
        drive(&world, trials, SIZE);
        for (int rank = 0; rank < SIZE; rank++) {
            trial_check(&trials[rank]);
            trial_destroy(&trials[rank]);
        }
    }
    world_destroy(&world);
    idling = NULL;
}

static void a_send_that_the_net_gives_up_fails_its_run(void **state)
{
    (void) state;
    int borrowed = 0;
    for (uint64_t number = 0; number < 20; number++) {
        seed(number);
        world_t world;
        world_create_pair(&world, 2);
        trial_t root;
        trial_create(&root, &world, 0, WEFT_BCAST, 50, 1, 0);
        start(&world, &root);
        if (root.status == WEFT_PENDING) {
            borrowed++;
            world_lose(&world, 0, 1);
            weft_engine_progress(world.engines[0]);
            assert_int_equal(root.status, WEFT_UNREACHABLE);
        }
        destroy_all(&world, &root, 1);
    }
    assert_true(borrowed > 0);
}

static void bcast_alone(world_t *world, int rank, size_t count, uint32_t call)
{
    trial_t trial;
    trial_create(&trial, world, rank, WEFT_BCAST, count, 1, call);
    start(world, &trial);
    drive(world, &trial, 1);
    trial_check(&trial);
    trial_destroy(&trial);
}

/* Far more than a ring or the net's allowance holds, and taken in the reverse order. */
static void a_receiver_that_waits_for_something_else_buffers_small_calls(void **state)
{
    (void) state;
    enum { BYTES = 6 << 20 };
    for (int hosts = 1; hosts <= 2; hosts++) {
        for (size_t count = 256; count <= 16384; count *= 8) {
            world_t world;
            world_create(&world, 2, hosts, 4096, false);
            const uint32_t calls = (uint32_t) (BYTES / (count * sizeof(uint32_t)));
            for (uint32_t call = 0; call < calls; call++) {
                bcast_alone(&world, 0, count, call);
            }
            for (uint32_t call = calls; call-- > 0;) {
                bcast_alone(&world, 1, count, call);
            }
            assert_int_equal(world.engines[1]->backlog.bytes, 0);
            world_destroy(&world);
        }
    }
}

/* The receiver polls MPI once after each call, and the sender whenever it can. */
static void a_receiver_that_works_through_the_calls_holds_its_sender_back(void **state)
{
    (void) state;
    world_t world;
    world_create(&world, 2, 1, 4096, false);
    trial_t root;
    uint32_t sent = 0;
    trial_create(&root, &world, 0, WEFT_BCAST, 1, 1, sent);
    start(&world, &root);
    for (uint32_t call = 0; call < 1000; call++) {
        while (weft_engine_progress(world.engines[0]) != 0 || root.status != WEFT_PENDING) {
            trial_destroy(&root);
            trial_create(&root, &world, 0, WEFT_BCAST, 1, 1, ++sent);
            start(&world, &root);
        }
        weft_engine_progress(world.engines[1]);
        bcast_alone(&world, 1, 1, call);
        assert_true(sent - call <= 16);
    }
    destroy_all(&world, &root, 1);
}

/* The root sends `sent` bytes to each rank, and the others have room for `room`. */
static void send_short(world_t *world, weft_collective_t collective, size_t sent, size_t room)
{
    trial_t trials[MAX_RANKS];
    for (int rank = 0; rank < world->size; rank++) {
        trial_t *trial = &trials[rank];
        trial_create(trial, world, rank, WEFT_BCAST, MAX_RANKS * room, 1, 0);
        const weft_shape_t shape = {
            .collective = collective, .bytes = rank == 0 ? sent : room, .unit = 1};
        weft_plan_release(trial->plan);
        assert_int_equal(weft_bcol_planner_get(world->planners[rank], &shape, &trial->plan),
                         WEFT_OK);
        trial->run.args.plan = trial->plan;
        trial->run.args.bytes = shape.bytes;
    }
    const int first = (int) draw((uint64_t) world->size);
    for (int i = 0; i < world->size; i++) {
        start(world, &trials[(first + i) % world->size]);
        for (uint64_t turns = draw(50); turns > 0; turns--) {
            weft_engine_progress(world->engines[draw((uint64_t) world->size)]);
        }
    }
    drive(world, trials, world->size);
    for (int rank = 1; rank < world->size; rank++) {
        const char *result = (const char *) trials[rank].result;
        assert_int_equal(trials[rank].status, WEFT_OK);
        assert_memory_equal(result,
                            collective == WEFT_BCAST
                                ? (char *) trials[0].result
                                : (char *) trials[0].input + (size_t) rank * sent,
                            sent);
        for (size_t i = sent; i < room; i++) {
            assert_int_equal(result[i], 0);
        }
    }
    destroy_all(world, trials, world->size);
}

/* In several fragments, which may come before their receiver has started. */
static void short_messages_are_passed_down_a_tree(void **state)
{
    (void) state;
    for (uint64_t number = 0; number < 200; number++) {
        seed(number);
        const int size = 2 + (int) draw(MAX_RANKS - 1);
        world_t world;
        if (number % 2 == 0) {
            world_create(&world, size, 1, 2048U << draw(7), false);
            send_short(&world, WEFT_BCAST, 40000 + draw(160000), 200000);
        } else {
            world_create(&world, size, 2 + (int) draw((uint64_t) size - 1), 2048, false);
            send_short(&world, number % 4 == 1 ? WEFT_BCAST : WEFT_SCATTER, 1 + draw(2000), 2000);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_that_start_in_any_order_are_right),
        cmocka_unit_test(outstanding_calls_keep_their_fragments_in_order_for_a_bcol_that_needs_it),
        cmocka_unit_test(a_call_that_has_not_started_starves_no_other),
        cmocka_unit_test(a_sender_cannot_run_far_ahead_of_a_stalled_receiver),
        cmocka_unit_test(ports_are_polled_seldom_until_a_call_starts),
        cmocka_unit_test(a_mismatch_fails_every_rank_and_later_calls_but_no_other_comm),
        cmocka_unit_test(one_rank_losing_a_peer_fails_all_that_wait),
        cmocka_unit_test(a_single_copy_is_read_while_its_sender_is_away),
        cmocka_unit_test(a_single_copy_of_another_size_is_a_mismatch),
        cmocka_unit_test(nothing_is_read_from_a_call_that_has_failed),
        cmocka_unit_test(an_inline_rank_works_with_scheduled_ones),
        cmocka_unit_test(a_send_that_the_net_gives_up_fails_its_run),
        cmocka_unit_test(a_receiver_that_waits_for_something_else_buffers_small_calls),
        cmocka_unit_test(a_receiver_that_works_through_the_calls_holds_its_sender_back),
        cmocka_unit_test(short_messages_are_passed_down_a_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
