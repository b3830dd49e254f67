/* What the default plans move across each level of a large host, and between hosts. */
#include "scenes.h"
#include "weft/analysis/replay.h"
#include "weft/fabric/discover/topology.h"

enum { RANKS = 128, LINE = 64, IN_FLAG_LINE = 40, MIB = 1024 * 1024, MAX_POLLED = 12 };

typedef struct traffic {
    size_t lines[WEFT_LEVEL_COUNT]; /* that leave an object of the level */
    size_t bytes[WEFT_LEVEL_COUNT];
    size_t messages[WEFT_LEVEL_COUNT];
    int most_polled; /* the peers that one rank receives from */
} traffic_t;

/* With `dealt`, ranks alternate between the sockets, as with --map-by socket. */
static void place_on_two_sockets(weft_place_t *places, unsigned size, bool dealt)
{
    hwloc_topology_t topology = NULL;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, size == RANKS
                                                                ? "pack:2 numa:2 l3:4 core:8 pu:1"
                                                                : "pack:2 numa:4 l3:4 core:8 pu:1"),
                     0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    for (unsigned rank = 0; rank < size; rank++) {
        const unsigned core = dealt ? rank % 2 * (size / 2) + rank / 2 : rank;
        places[rank] = (weft_place_t){.at[WEFT_LEVEL_SWITCH] = WEFT_ANYWHERE};
        assert_int_equal(weft_fabric_place_from_cpuset(
                             topology,
                             hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, core)->cpuset,
                             &places[rank]),
                         WEFT_OK);
    }
    hwloc_topology_destroy(topology);
}

static void count_send(traffic_t *traffic, const weft_place_t *from, const weft_place_t *to,
                       size_t bytes)
{
    for (int level = 0; level < WEFT_LEVEL_COUNT; level++) {
        if (from->at[level] != to->at[level]) {
            traffic->lines[level] += 1 + (bytes > IN_FLAG_LINE ? (bytes + LINE - 1) / LINE : 0);
            traffic->bytes[level] += bytes;
            traffic->messages[level]++;
        }
    }
}

static traffic_t measure(const scene_t *scene, weft_collective_t collective, size_t bytes)
{
    play_t play = play_open(
        scene, (weft_shape_t){.collective = collective, .bytes = bytes, .root = scene->size - 3});
    traffic_t traffic = {0};
    for (int rank = 0; rank < scene->size; rank++) {
        bool polled[RANKS] = {false};
        int peers = 0;
        for (int32_t i = 0; i < play.plans[rank]->step_count; i++) {
            const weft_step_t *step = &play.plans[rank]->steps[i];
            if (step->action == WEFT_SEND) {
                count_send(&traffic, &scene->places[rank], &scene->places[step->peer], step->bytes);
            } else if (step->action == WEFT_RECV || step->action == WEFT_RECV_REDUCE) {
                peers += !polled[step->peer];
                polled[step->peer] = true;
            }
        }
        traffic.most_polled = peers > traffic.most_polled ? peers : traffic.most_polled;
    }
    print_message("%-20s %8zu B %-16s lines out of a cache %8zu, NUMA node %8zu, package %8zu, "
                  "host %8zu; polls %d\n",
                  weft_plan_collective_name(collective), bytes, play.plans[0]->algorithm,
                  traffic.lines[WEFT_LEVEL_CACHE], traffic.lines[WEFT_LEVEL_NUMA],
                  traffic.lines[WEFT_LEVEL_PACKAGE], traffic.lines[WEFT_LEVEL_HOST],
                  traffic.most_polled);
    play_close(&play);
    return traffic;
}

static void small_calls_poll_few_peers_and_cross_sockets_once_each_way(void **state)
{
    (void) state;
    static const weft_collective_t collectives[] = {
        WEFT_BARRIER, WEFT_BCAST,   WEFT_REDUCE,    WEFT_ALLREDUCE,
        WEFT_GATHER,  WEFT_SCATTER, WEFT_ALLGATHER, WEFT_REDUCE_SCATTER_BLOCK};
    for (int dealt = 0; dealt < 2; dealt++) {
        weft_place_t places[RANKS];
        place_on_two_sockets(places, RANKS, dealt);
        scene_t scene = {.size = RANKS, .places = places};
        scene_open(&scene);
        for (size_t i = 0; i < LENGTH(collectives); i++) {
            const traffic_t traffic = measure(&scene, collectives[i], 8);
            assert_in_range(traffic.most_polled, 1, MAX_POLLED);
            assert_in_range(traffic.messages[WEFT_LEVEL_PACKAGE], 1, 2);
            assert_in_range(traffic.messages[WEFT_LEVEL_CACHE], 15, 30); /* there are 16 caches */
        }
        assert_in_range(measure(&scene, WEFT_SCAN, 8).most_polled, 1, MAX_POLLED);
        scene_close(&scene);
    }
}

typedef struct least {
    weft_collective_t collective;
    size_t crossings; /* of the shape's bytes */
} least_t;

static void expect_least(const scene_t *scene, weft_level_t level, const least_t *cases,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(measure(scene, cases[i].collective, MIB).bytes[level],
                         cases[i].crossings * MIB);
    }
}

static weft_replay_t replay(const scene_t *scene, weft_collective_t collective, size_t bytes)
{
    play_t play = play_open(
        scene, (weft_shape_t){.collective = collective, .bytes = bytes, .root = scene->size - 3});
    weft_replay_t result;
    weft_error_t error;
    assert_int_equal(
        weft_analysis_replay(play.shapes, play.plans, scene->places, scene->size, &result, &error),
        WEFT_OK);
    play_close(&play);
    return result;
}

static void large_data_is_copied_no_more_than_it_must(void **state)
{
    (void) state;
    for (int i = 0; i < 4; i++) {
        const size_t size = i < 2 ? RANKS : 2 * RANKS;
        weft_place_t places[2 * RANKS];
        place_on_two_sockets(places, size, i % 2);
        scene_t scene = {.size = (int) size, .places = places};
        scene_open(&scene);
        const weft_replay_t bcast = replay(&scene, WEFT_BCAST, MIB);
        assert_int_equal(bcast.copied_in, MIB);
        assert_int_equal(bcast.copied_out, (size - 1) * MIB);
        const weft_replay_t allreduce = replay(&scene, WEFT_ALLREDUCE, MIB);
        assert_in_range(allreduce.touched, 4 * size * MIB, 5 * size * MIB);
        assert_int_equal(allreduce.crossed[WEFT_LEVEL_PACKAGE], 2 * MIB);
        assert_in_range(allreduce.critical_ns, bcast.critical_ns, 10 * bcast.critical_ns);
        scene_close(&scene);
    }
}

static void large_data_crosses_sockets_no_more_than_it_must(void **state)
{
    (void) state;
    static const least_t cases[] = {
        {WEFT_BCAST, 1},
        {WEFT_REDUCE, 1},
        {WEFT_ALLREDUCE, 2},
        {WEFT_GATHER, RANKS / 2},
        {WEFT_SCATTER, RANKS / 2},
        {WEFT_ALLGATHER, RANKS},
        {WEFT_REDUCE_SCATTER_BLOCK, RANKS},
        {WEFT_ALLTOALL, RANKS * RANKS / 2},
    };
    for (int dealt = 0; dealt < 2; dealt++) {
        weft_place_t places[RANKS];
        place_on_two_sockets(places, RANKS, dealt);
        scene_t scene = {.size = RANKS, .places = places};
        scene_open(&scene);
        for (size_t i = 0; i < LENGTH(cases); i++) {
            assert_int_equal(replay(&scene, cases[i].collective, MIB).crossed[WEFT_LEVEL_PACKAGE],
                             cases[i].crossings * MIB);
        }
        /* A prefix must cross wherever rank order does. */
        expect_least(&scene, WEFT_LEVEL_PACKAGE, &(least_t){WEFT_SCAN, dealt ? RANKS - 1 : 1}, 1);
        scene_close(&scene);
    }
}

/* With no fabric, and ranks dealt round-robin. */
static void hosts_send_each_byte_once_and_bundle_small_ones(void **state)
{
    (void) state;
    enum { HOSTS = 4, SIZE = 12 };
    static const least_t cases[] = {
        {WEFT_BCAST, HOSTS - 1},
        {WEFT_REDUCE, HOSTS - 1},
        {WEFT_ALLREDUCE, 2 * (size_t) (HOSTS - 1)},
        {WEFT_ALLGATHER, SIZE * (HOSTS - 1)},
        {WEFT_REDUCE_SCATTER_BLOCK, SIZE * (HOSTS - 1)},
    };
    weft_place_t places[SIZE];
    for (int rank = 0; rank < SIZE; rank++) {
        places[rank] = (weft_place_t){.at[WEFT_LEVEL_HOST] = rank % HOSTS};
    }
    scene_t scene = {.size = SIZE, .places = places};
    scene_open(&scene);
    scene.setting.fabric = NULL;
    expect_least(&scene, WEFT_LEVEL_HOST, cases, LENGTH(cases));
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_in_range(measure(&scene, cases[i].collective, 8).messages[WEFT_LEVEL_HOST],
                        HOSTS - 1, HOSTS * (HOSTS - 1));
    }
    assert_in_range(measure(&scene, WEFT_ALLTOALL, 8).messages[WEFT_LEVEL_HOST], 1,
                    HOSTS * (HOSTS - 1));
    scene_close(&scene);
}

/* Rank 1's steps, a letter for each weft_action_t. */
static void expect_steps(const scene_t *scene, weft_collective_t collective, size_t bytes,
                         const char *expected)
{
    play_t play =
        play_open(scene, (weft_shape_t){.collective = collective, .bytes = bytes, .root = 1});
    const weft_plan_t *plan = play.plans[1];
    char steps[16] = "";
    assert_in_range(plan->step_count, 1, sizeof steps - 1);
    for (int32_t i = 0; i < plan->step_count; i++) {
        steps[i] = "srRLc"[plan->steps[i].action];
    }
    assert_string_equal(steps, expected);
    assert_int_equal(plan->scratch_bytes, collective == WEFT_BARRIER);
    play_close(&play);
}

static void two_ranks_do_the_least_possible(void **state)
{
    (void) state;
    scene_t scene = {.size = 2};
    scene_open(&scene);
    expect_steps(&scene, WEFT_BARRIER, 0, "sR");
    expect_steps(&scene, WEFT_ALLREDUCE, 8, "sR");
    expect_steps(&scene, WEFT_ALLREDUCE, 16 * (size_t) MIB, "sRsr");
    for (size_t bytes = 8; bytes <= 16 * (size_t) MIB; bytes *= 8) {
        expect_steps(&scene, WEFT_BCAST, bytes, "s");
        expect_steps(&scene, WEFT_REDUCE, bytes, "R");
        expect_steps(&scene, WEFT_GATHER, bytes, "cr");
        expect_steps(&scene, WEFT_SCATTER, bytes, "sc");
        expect_steps(&scene, WEFT_ALLGATHER, bytes, "scr");
        expect_steps(&scene, WEFT_ALLTOALL, bytes, "scr");
        expect_steps(&scene, WEFT_REDUCE_SCATTER_BLOCK, bytes, "sR");
        expect_steps(&scene, WEFT_SCAN, bytes, "R");
        expect_steps(&scene, WEFT_EXSCAN, bytes, "r");
    }
    scene_close(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_calls_poll_few_peers_and_cross_sockets_once_each_way),
        cmocka_unit_test(large_data_is_copied_no_more_than_it_must),
        cmocka_unit_test(large_data_crosses_sockets_no_more_than_it_must),
        cmocka_unit_test(hosts_send_each_byte_once_and_bundle_small_ones),
        cmocka_unit_test(two_ranks_do_the_least_possible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
