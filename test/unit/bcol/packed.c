/* The fabric-aware algorithms: right by the checker, and close to the optimum by what their plans
 * really send over each link. */
#include <stdlib.h>
#include <string.h>

#include "../support/fabrics.h"
#include "../support/optimum.h"
#include "scenes.h"
#include "weft/analysis/forecast.h"
#include "weft/analysis/loads.h"
#include "weft/bcol/schedule.h"
#include "weft/fabric/select.h"

enum { SEEDS = 24, MAX_HOSTS = 10, MAX_RANKS = 400, KIB = 1024, MIB = 1024 * KIB };

static const weft_collective_t sized[] = {
    WEFT_BCAST,  WEFT_REDUCE,  WEFT_ALLREDUCE, WEFT_ALLGATHER,      WEFT_ALLGATHERV,
    WEFT_GATHER, WEFT_SCATTER, WEFT_ALLTOALL,  WEFT_REDUCE_SCATTER, WEFT_REDUCE_SCATTER_BLOCK,
};

/* Shuffled ranks, unevenly over some of the hosts of an irregular fabric. */
static void open_irregular(scene_t *scene, uint64_t seed, bool source_routed, const char *rules)
{
    *scene = (scene_t){.seed = seed, .source_routed = source_routed, .sources.rules = rules};
    const int hosts = 3 + sample_below(&seed, MAX_HOSTS - 2);
    const int most = 1 + sample_below(&seed, 5);
    weft_place_t places[MAX_RANKS];
    scene->fabric = sample_irregular(&seed, hosts);
    for (int host = 0; host < hosts; host++) {
        const bool member = host < 2 || sample_below(&seed, 5) > 0;
        for (int ranks = member ? 1 + sample_below(&seed, most) : 0; ranks > 0; ranks--) {
            const int rank = sample_below(&seed, scene->size + 1);
            places[scene->size] = weft_fabric_place_unbound(scene->fabric, host);
            places[scene->size++] = places[rank];
            places[rank] = weft_fabric_place_unbound(scene->fabric, host);
        }
    }
    scene->places = places;
    scene_open(scene);
    scene->places = NULL;
}

static void open_regular(scene_t *scene, weft_fabric_t *fabric, int ranks_per_host,
                         const char *rules)
{
    weft_place_t places[MAX_RANKS];
    *scene = (scene_t){.size = sample_host_count(fabric) * ranks_per_host,
                       .places = places,
                       .fabric = fabric,
                       .source_routed = true,
                       .sources.rules = rules};
    for (int rank = 0; rank < scene->size; rank++) {
        places[rank] = weft_fabric_place_unbound(fabric, rank / ranks_per_host);
    }
    scene_open(scene);
    scene->places = NULL;
}

static weft_call_t call_of(const play_t *play)
{
    weft_group_t *group = weft_bcol_planner_group(play->scene->planner);
    return (weft_call_t){.shape = play->shapes,
                         .group = group,
                         .hierarchy = weft_bcol_group_hierarchy(group, WEFT_BY_PLACE),
                         .size = group->size};
}

/* Every route must lead from the sender's host to the receiver's. */
static void check_routes(const play_t *play, int rank)
{
    const weft_fabric_t *fabric = play->scene->fabric;
    const weft_place_t *places = weft_bcol_planner_group(play->scene->planner)->places;
    const weft_plan_t *plan = play->plans[rank];
    for (const weft_step_t *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->action != WEFT_SEND || step->route == WEFT_SHORTEST_ROUTE) {
            continue;
        }
        int at = places[rank].at[WEFT_LEVEL_HOST];
        const weft_route_t *route = &plan->routes[step->route];
        for (int i = 0; i < route->length; i++) {
            assert_int_equal(weft_fabric_arc_tail(fabric, route->arcs[i]), at);
            at = weft_fabric_arc_head(fabric, route->arcs[i]);
        }
        assert_int_equal(at, places[step->peer].at[WEFT_LEVEL_HOST]);
    }
}

/* Checks the plans, and returns their bytes by arc for the caller to free. */
static uint64_t *measure(const play_t *play, const weft_subgraph_t *subgraph)
{
    play_check(play);
    uint64_t *loads = calloc(subgraph->fabric->link_count, 2 * sizeof *loads);
    weft_loads_t totals;
    assert_non_null(loads);
    assert_int_equal(
        weft_analysis_loads_open(&totals, subgraph, call_of(play).group->places, loads), WEFT_OK);
    for (int rank = 0; rank < play->scene->size; rank++) {
        check_routes(play, rank);
        assert_int_equal(weft_analysis_loads_add(&totals, rank, play->plans[rank]), WEFT_OK);
    }
    weft_analysis_loads_close(&totals);
    return loads;
}

static bool can_do_without(const weft_subgraph_t *subgraph, int link)
{
    const weft_out_arcs_t *out_arcs = &subgraph->out_arcs[subgraph->fabric->links[link].vertex[0]];
    bool used = false;
    for (int i = 0; i < out_arcs->count; i++) {
        used |= out_arcs->arcs[i] / 2 == link;
    }
    return !used;
}

static double share_of_optimum(const scene_t *scene, weft_shape_t shape)
{
    play_t play = play_open(scene, shape);
    const weft_call_t call = call_of(&play);
    const weft_schedule_t *schedule = NULL;
    assert_int_equal(weft_bcol_schedule_get(&call, false, &schedule), WEFT_OK);
    assert_true(play.plans[0]->follows_faults);
    uint64_t *loads = measure(&play, schedule->subgraph);
    if (shape.epoch != NULL && can_do_without(schedule->subgraph, shape.epoch->links[0].link)) {
        const weft_arc_t arc = 2 * shape.epoch->links[0].link;
        assert_int_equal(loads[arc] + loads[weft_fabric_arc_reverse(arc)], 0);
    }
    const double least_ns = optimum_ns(schedule->subgraph, &schedule->demand) *
                            (double) weft_bcol_vector_bytes(&call) / WEFT_NOMINAL_BYTES;
    const double share =
        least_ns / (double) weft_packing_subgraph_peak_ns(schedule->subgraph, loads);
    free(loads);
    play_close(&play);
    return share;
}

/* Fails if any call comes below `least`, and returns the mean. */
static double share_of_optimum_after(uint32_t calls, double least)
{
    double sum = 0;
    int count = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        scene_t scene;
        open_irregular(&scene, seed, seed % 4 != 0, NULL);
        weft_epoch_t *down = weft_fabric_epoch_create(1);
        assert_non_null(down);
        down->links[down->count++].link = (int32_t) (seed % scene.fabric->link_count);
        weft_fabric_epoch_seal(down);
        for (size_t i = 0; i < LENGTH(sized); i++) {
            const bool reduces = weft_plan_collective_in(sized[i], WEFT_REDUCTIONS);
            const weft_shape_t shape = {.collective = sized[i],
                                        .root = (int) (seed % scene.size),
                                        .bytes = (size_t) 4 * MIB,
                                        .unit = reduces ? 4 : 1,
                                        .in_place = seed % 2 == 0 && sized[i] != WEFT_ALLTOALL,
                                        .calls = calls,
                                        .epoch = seed % 3 == 0 ? down : NULL};
            const double share = share_of_optimum(&scene, shape);
            if (share < least || share > 1.1) { /* uneven counts are rounded to a few bits */
                fail_msg("%s, seed %ju: %.2f of the optimum", weft_plan_collective_name(sized[i]),
                         (uintmax_t) seed, share);
            }
            sum += share;
            count++;
        }
        weft_fabric_epoch_release(down);
        scene_close(&scene);
    }
    print_message("after %u calls: %.3f of the optimum\n", calls, sum / count);
    return sum / count;
}

static void large_calls_come_near_the_optimum(void **state)
{
    (void) state;
    assert_true(share_of_optimum_after(UINT32_MAX, 0.85) > 0.98);
}

static void so_does_a_call_that_never_recurs(void **state)
{
    (void) state;
    assert_true(share_of_optimum_after(0, 0.5) > 0.93);
}

static void unequal_rails_are_filled_from_the_first_call(void **state)
{
    (void) state;
    static const weft_collective_t collectives[] = {WEFT_ALLREDUCE, WEFT_REDUCE_SCATTER_BLOCK,
                                                    WEFT_ALLGATHER};
    for (int rails = 3; rails <= 4; rails++) {
        scene_t scene;
        open_regular(&scene, sample_rails(4, rails), 1, NULL);
        for (size_t i = 0; i < LENGTH(collectives); i++) {
            const weft_shape_t shape = {
                .collective = collectives[i], .bytes = (size_t) 4 * MIB, .unit = i < 2 ? 4 : 1};
            assert_true(share_of_optimum(&scene, shape) > 0.98);
        }
        scene_close(&scene);
    }
}

static void odd_sizes_and_elements_are_right(void **state)
{
    (void) state;
    static const size_t units[] = {1, 12, 1000};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        scene_t scene;
        open_irregular(&scene, seed, seed % 2 == 0,
                       "all use packed_trees trees=5; all use split_flows");
        for (size_t i = 0; i < LENGTH(sized); i++) {
            const size_t unit =
                weft_plan_collective_in(sized[i], WEFT_REDUCTIONS) ? units[seed % 3] : 1;
            play_t play = play_open(&scene, (weft_shape_t){.collective = sized[i],
                                                           .root = scene.size - 1,
                                                           .bytes = unit * (1 + seed * seed * 7),
                                                           .unit = unit});
            assert_true(play.plans[0]->follows_faults);
            play_check(&play);
            play_close(&play);
        }
        scene_close(&scene);
    }
}

/* Returns the share of the fabric's arcs that the call loads. */
static double share_of_arcs(const scene_t *scene, weft_collective_t collective, size_t bytes,
                            const char *algorithm)
{
    play_t play = play_open(
        scene, (weft_shape_t){.collective = collective, .bytes = bytes, .calls = UINT32_MAX});
    assert_non_null(strstr(play.plans[0]->algorithm, algorithm));
    const weft_call_t call = call_of(&play);
    weft_subgraph_t *subgraph = NULL;
    assert_int_equal(weft_packing_subgraph_create(scene->fabric, call.hierarchy->host_vertex,
                                                  call.hierarchy->host_count, NULL, true,
                                                  &subgraph),
                     WEFT_OK);
    uint64_t *loads = measure(&play, subgraph);
    int used = 0;
    for (weft_arc_t arc = 0; arc < 2 * scene->fabric->link_count; arc++) {
        used += loads[arc] > 0;
    }
    free(loads);
    weft_packing_subgraph_destroy(subgraph);
    play_close(&play);
    return used / 2.0 / scene->fabric->link_count;
}

static void uneven_blocks_are_spread_over_routes(void **state)
{
    (void) state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        scene_t scene;
        open_irregular(&scene, seed, true, "all use spread_routes");
        share_of_arcs(&scene, WEFT_ALLTOALLV, (size_t) 100 * KIB, "spread_routes");
        share_of_arcs(&scene, WEFT_GATHERV, (size_t) 100 * KIB, "spread_routes");
        share_of_arcs(&scene, WEFT_SCATTERV, (size_t) 100 * KIB, "spread_routes");
        scene_close(&scene);
    }
    scene_t scene;
    open_regular(&scene, sample_rails(4, 3), 1, NULL);
    assert_true(share_of_arcs(&scene, WEFT_ALLTOALLV, MIB, "spread_routes") > 0.9);
    scene_close(&scene);
}

/* Split flows cannot swap blocks, so the defaults must find something else. */
static void an_alltoall_in_place_is_right(void **state)
{
    (void) state;
    int spread = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        scene_t scene;
        open_irregular(&scene, seed, seed % 4 != 0, NULL);
        play_t play = play_open(
            &scene,
            (weft_shape_t){.collective = WEFT_ALLTOALL, .bytes = MIB, .unit = 1, .in_place = true});
        play_check(&play);
        for (int rank = 0; rank < scene.size; rank++) {
            check_routes(&play, rank);
        }
        spread += strstr(play.plans[0]->algorithm, "spread_routes") != NULL;
        play_close(&play);
        scene_close(&scene);
    }
    assert_true(spread > 0);
}

/* These take the shortcuts for large groups: Prim's order, shared trees and drawn routes. */
static void large_groups_are_right(void **state)
{
    (void) state;
    weft_fabric_t *fabrics[] = {sample_torus(5, 4, 4), sample_dragonfly(6, 4, 3)};
    for (size_t i = 0; i < LENGTH(fabrics); i++) {
        scene_t scene;
        open_regular(&scene, fabrics[i], 1, NULL);
        assert_true(share_of_arcs(&scene, WEFT_ALLREDUCE, (size_t) 64 * MIB, "packed") > 0.5);
        assert_true(share_of_arcs(&scene, WEFT_ALLGATHER, MIB, "packed") > 0.5);
        assert_true(share_of_arcs(&scene, WEFT_REDUCE_SCATTER_BLOCK, MIB, "packed") > 0.5);
        scene_close(&scene);
    }
    scene_t scene;
    open_regular(&scene, sample_fat_tree(5), 1, NULL);
    assert_true(share_of_arcs(&scene, WEFT_ALLTOALL, (size_t) 64 * KIB, "spread_routes") == 1);
    scene_close(&scene);
}

static void fast_links_are_shared_among_a_hosts_ranks(void **state)
{
    (void) state;
    scene_t scene;
    open_regular(&scene, sample_star(4), 5, NULL);
    play_t play =
        play_open(&scene, (weft_shape_t){.collective = WEFT_ALLREDUCE, .bytes = (size_t) 64 * MIB});
    play_check(&play);
    for (int rank = 0; rank < scene.size; rank++) {
        bool leaves_host = false;
        for (int i = 0; i < play.plans[rank]->step_count; i++) {
            leaves_host |= play.plans[rank]->steps[i].peer / 5 != rank / 5;
        }
        assert_true(leaves_host);
    }
    play_close(&play);
    scene_close(&scene);
}

static void small_and_ordered_calls_keep_the_textbook(void **state)
{
    (void) state;
    scene_t scene;
    open_regular(&scene, sample_torus(3, 3, 1), 2, NULL);
    const weft_shape_t shapes[] = {
        {.collective = WEFT_ALLREDUCE, .bytes = 64},
        {.collective = WEFT_BCAST, .bytes = (size_t) 4 * KIB},
        {.collective = WEFT_ALLREDUCE, .bytes = (size_t) 4 * MIB, .ordered = true},
    };
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        play_t play = play_open(&scene, shapes[i]);
        assert_false(play.plans[0]->follows_faults);
        play_close(&play);
    }
    scene_close(&scene);
}

/* The first `members` hosts are the group. */
static int ring_arcs_used(int hosts, int members)
{
    weft_place_t places[MAX_RANKS];
    scene_t scene = {.size = members,
                     .places = places,
                     .fabric = sample_torus(hosts, 1, 1),
                     .source_routed = true};
    for (int rank = 0; rank < members; rank++) {
        places[rank] = weft_fabric_place_unbound(scene.fabric, rank);
    }
    scene_open(&scene);
    const double share = share_of_arcs(&scene, WEFT_ALLTOALL, MIB, "split_flows");
    scene_close(&scene);
    return (int) (share * 2 * hosts + 0.5);
}

static void only_most_of_a_ring_uses_all_of_it(void **state)
{
    (void) state;
    for (int hosts = 7; hosts <= 8; hosts++) {
        for (int members = 3; members <= hosts; members++) {
            assert_int_equal(ring_arcs_used(hosts, members),
                             2 * (members <= 4 ? members - 1 : hosts));
        }
    }
}

static void open_slow(scene_t *scene, weft_fabric_t *fabric)
{
    open_regular(scene, fabric, 1, NULL);
    for (int link = 0; link < fabric->link_count; link++) {
        fabric->links[link].bits_per_second = 100000000;
    }
}

static void a_short_bcast_under_switches_keeps_its_tree(void **state)
{
    (void) state;
    scene_t scene;
    open_slow(&scene, sample_star(16));
    share_of_arcs(&scene, WEFT_BCAST, (size_t) 63 * KIB, "switched/tree");
    share_of_arcs(&scene, WEFT_BCAST, (size_t) 64 * KIB, "packed_trees");
    scene_close(&scene);
}

static void a_short_alltoall_round_a_ring_is_levelled(void **state)
{
    (void) state;
    scene_t scene;
    open_slow(&scene, sample_torus(8, 1, 1));
    share_of_arcs(&scene, WEFT_ALLTOALL, (size_t) 3 * KIB, "pairwise");
    share_of_arcs(&scene, WEFT_ALLTOALL, (size_t) 4 * KIB, "split_flows");
    scene_close(&scene);
}

/* Four hosts on a switch: an allreduce sends one and a half vectors out of each. */
static void forecasts_match_closed_forms(void **state)
{
    (void) state;
    const char *const rules[] = {NULL, "allreduce use slices"};
    const weft_shape_t shape = {
        .collective = WEFT_ALLREDUCE, .bytes = 64000000, .unit = 4, .calls = UINT32_MAX};
    for (size_t i = 0; i < LENGTH(rules); i++) {
        scene_t scene;
        open_regular(&scene, sample_star(4), 2, rules[i]);
        weft_forecast_t forecast;
        assert_int_equal(weft_analysis_forecast(scene.planner, &shape, &forecast), WEFT_OK);
        const uint64_t wire_ns = UINT64_C(96000000) * 8 / 100 * 1514 / 1448;
        assert_in_range(forecast.bound_ns, wire_ns - 10, wire_ns + 10);
        assert_in_range(forecast.predicted_ns, wire_ns, wire_ns + wire_ns / 10);
        assert_in_range(forecast.loads[0], 95999000, 96001000);
        assert_int_equal(forecast.trees > 0, rules[i] == NULL);
        weft_analysis_forecast_clear(&forecast);
        scene_close(&scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_calls_come_near_the_optimum),
        cmocka_unit_test(so_does_a_call_that_never_recurs),
        cmocka_unit_test(unequal_rails_are_filled_from_the_first_call),
        cmocka_unit_test(odd_sizes_and_elements_are_right),
        cmocka_unit_test(uneven_blocks_are_spread_over_routes),
        cmocka_unit_test(an_alltoall_in_place_is_right),
        cmocka_unit_test(large_groups_are_right),
        cmocka_unit_test(fast_links_are_shared_among_a_hosts_ranks),
        cmocka_unit_test(small_and_ordered_calls_keep_the_textbook),
        cmocka_unit_test(only_most_of_a_ring_uses_all_of_it),
        cmocka_unit_test(a_short_bcast_under_switches_keeps_its_tree),
        cmocka_unit_test(a_short_alltoall_round_a_ring_is_levelled),
        cmocka_unit_test(forecasts_match_closed_forms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
