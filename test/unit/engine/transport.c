/* The engine obeys a transport's attributes. These tests give the net's functions other ones. */
#include "world.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "weft/engine/state.h"

static void a_peer_gets_the_best_transport_that_reaches_it_each_way(void **state)
{
    (void) state;
    world_t world;
    world_create(&world, 4, 2, 4096, false);
    weft_engine_t *engine = world.engines[0];
    assert_ptr_equal(engine->peers[2].tx, &weft_transport_shm);
    assert_ptr_equal(engine->peers[2].rx, &weft_transport_shm);
    assert_false(weft_engine_has_met(engine, 1));
    assert_ptr_equal(weft_engine_peer_get(engine, 1)->tx, &weft_transport_net);
    assert_ptr_equal(engine->peers[1].rx, &weft_transport_net);

    const weft_ring_t from =
        weft_shm_segment_ring(&world.segments[0], 1, (weft_ring_size_t){8, 4096});
    weft_engine_connect(engine, 1, from, (weft_ring_t){0});
    assert_ptr_equal(engine->peers[1].tx, &weft_transport_net);
    assert_ptr_equal(engine->peers[1].rx, &weft_transport_shm);
    world_destroy(&world);
}

static size_t longest;

static weft_status_t send_and_measure(weft_task_t *task, unsigned flags,
                                      const weft_buffer_desc_t *data, size_t bytes)
{
    static bool is_full; /* every other time, so that the task stays queued */
    longest = weft_max(longest, bytes);
    is_full = !is_full;
    return is_full ? WEFT_AGAIN : weft_transport_net.send(task, flags, data, bytes);
}

/* A bcast from rank 0 to rank 1. Returns whether its send was ever scheduled by its progress. */
static bool bcast_over(weft_transport_attr_t attr, size_t planned_fragment)
{
    weft_transport_t transport = weft_transport_net;
    transport.attr = &attr;
    transport.send = send_and_measure;
    longest = 0;
    world_t world;
    world_create_pair(&world, 2);
    weft_engine_peer_get(world.engines[0], 1)->tx = &transport;
    trial_t trials[2];
    for (int rank = 0; rank < 2; rank++) {
        trial_create(&trials[rank], &world, rank, WEFT_BCAST, 50000, 1, 0);
        trials[rank].plan->fragment = planned_fragment;
        weft_engine_start(world.engines[rank], &trials[rank].run);
    }
    bool by_progress = false;
    for (int turn = 0; trials[0].status == WEFT_PENDING || trials[1].status == WEFT_PENDING;
         turn++) {
        assert_true(turn < 1000000);
        weft_engine_progress(world.engines[turn % 2]);
        by_progress |= !weft_node_alone(&world.engines[0]->sending);
    }
    trial_check(&trials[1]);
    world_destroy(&world);
    trial_destroy(&trials[0]);
    trial_destroy(&trials[1]);
    return by_progress;
}

static void limits_size_the_fragments(void **state)
{
    (void) state;
    weft_transport_attr_t attr = weft_transport_attr_net;
    attr.min_fragment = 2000;
    attr.max_fragment = 3000;
    bcast_over(attr, 0);
    assert_int_equal(longest, 3000);
    bcast_over(attr, 2500);
    assert_int_equal(longest, 2500);
    bcast_over(attr, 1024);
    assert_int_equal(longest, 2000);
}

static void ordering_decides_how_sends_are_scheduled(void **state)
{
    (void) state;
    weft_transport_attr_t attr = weft_transport_attr_net;
    assert_true(bcast_over(attr, 0));
    attr.in_order = true;
    assert_false(bcast_over(attr, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_peer_gets_the_best_transport_that_reaches_it_each_way),
        cmocka_unit_test(limits_size_the_fragments),
        cmocka_unit_test(ordering_decides_how_sends_are_scheduled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
