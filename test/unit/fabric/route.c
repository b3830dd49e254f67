/* Shortest routes, and places from hwloc. */
#include "support.h"

#include "weft/base/hash.h"
#include "weft/fabric/discover/topology.h"
#include "weft/fabric/route.h"

enum { VERTICES = 12, FAR = 1000 };

static uint64_t least_rate(const weft_fabric_t *fabric, const weft_route_t *route)
{
    uint64_t least = UINT64_MAX;
    for (int hop = 0; hop < route->length; hop++) {
        const uint64_t rate = fabric->links[route->arcs[hop] / 2].bits_per_second;
        least = rate < least ? rate : least;
    }
    return least;
}

static void prefers_few_links_then_fast_ones(void **state)
{
    (void) state;
    weft_fabric_t *fabric = fabric_from("link a,b:eth0 slow 1G\n"
                                        "link a,b:ib0 fast 10G latency=1us\n"
                                        "link a:tb0 c:tb0 100G\n"
                                        "link c:eth1 fast 100G latency=1us\n");
    weft_router_t *router = weft_fabric_router_create(fabric);
    const int a = host_named(fabric, "a");
    const int b = host_named(fabric, "b");
    weft_route_t route;
    char name[12];

    weft_fabric_router_search(router, a, NULL);
    assert_int_equal(weft_fabric_router_route(router, b, &route), WEFT_OK);
    weft_fabric_route_name(fabric, &route, name, sizeof name);
    assert_string_equal(name, "ib-ib");
    assert_int_equal(least_rate(fabric, &route), 10000000000);
    assert_int_equal(weft_fabric_route_latency_ns(fabric, &route), 2000);

    const weft_link_set_t down = {2, (int32_t[]){0, 2}};
    weft_fabric_router_search(router, a, &down);
    assert_int_equal(weft_fabric_router_route(router, b, &route), WEFT_OK);
    weft_fabric_route_name(fabric, &route, name, sizeof name);
    assert_string_equal(name, "tb-eth-ib");
    assert_int_equal(weft_fabric_route_latency_ns(fabric, &route), 0);
    weft_fabric_route_name(fabric, &route, name, 5);
    assert_string_equal(name, "tb-e");

    int32_t links[8];
    weft_link_set_t to_b = {0, links};
    for (int link = 0; link < fabric->link_count; link++) {
        if (weft_fabric_arc_head(fabric, 2 * link) == b ||
            weft_fabric_arc_tail(fabric, 2 * link) == b) {
            links[to_b.count++] = link;
        }
    }
    weft_fabric_router_search(router, a, &to_b);
    assert_int_equal(weft_fabric_router_route(router, b, &route), WEFT_UNREACHABLE);
    assert_int_equal(weft_fabric_router_distance(router, host_named(fabric, "c")), 1);
    weft_fabric_router_destroy(router);
    weft_fabric_destroy(fabric);
}

static weft_fabric_t *random_fabric(uint64_t seed)
{
    weft_fabric_t *fabric = weft_fabric_create();
    for (int v = 0; v < VERTICES; v++) {
        const char name[] = {(char) ('a' + v), '\0'};
        int vertex = 0;
        assert_int_equal(weft_fabric_add_vertex(fabric, name, v % 2, &vertex), WEFT_OK);
    }
    for (uint64_t i = 0; i < 18; i++) {
        const uint64_t dice = weft_hash(seed, i);
        const int from = (int) (dice % VERTICES);
        const int to = (from + 1 + (int) ((dice >> 16) % (VERTICES - 1))) % VERTICES;
        const weft_link_t link = {{from, to}, .bits_per_second = 1 + (dice >> 32) % 4};
        assert_int_equal(weft_fabric_add_link(fabric, &link), WEFT_OK);
    }
    assert_int_equal(weft_fabric_finish(fabric), WEFT_OK);
    return fabric;
}

/* Bellman and Ford, over the links of at least `rate`. */
static int distance(const weft_fabric_t *fabric, int target, uint64_t rate)
{
    int distances[VERTICES] = {0};
    for (int v = 1; v < VERTICES; v++) {
        distances[v] = FAR;
    }
    for (int i = 0; i < VERTICES * 2 * fabric->link_count; i++) {
        const weft_arc_t arc = i % (2 * fabric->link_count);
        const int through = distances[weft_fabric_arc_tail(fabric, arc)] + 1;
        int *known = &distances[weft_fabric_arc_head(fabric, arc)];
        *known =
            fabric->links[arc / 2].bits_per_second >= rate && through < *known ? through : *known;
    }
    return distances[target];
}

static void routes_are_best_on_random_fabrics(void **state)
{
    (void) state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        weft_fabric_t *fabric = random_fabric(seed);
        weft_router_t *router = weft_fabric_router_create(fabric);
        weft_fabric_router_search(router, 0, NULL);
        for (int target = 1; target < VERTICES; target++) {
            weft_route_t route = {.length = FAR};
            const bool found = weft_fabric_router_route(router, target, &route) == WEFT_OK;
            assert_int_equal(route.length, distance(fabric, target, 0));
            int at = 0;
            for (int hop = 0; found && hop < route.length; hop++) {
                assert_int_equal(weft_fabric_arc_tail(fabric, route.arcs[hop]), at);
                at = weft_fabric_arc_head(fabric, route.arcs[hop]);
            }
            assert_true(!found ||
                        (at == target &&
                         distance(fabric, target, least_rate(fabric, &route) + 1) > route.length));
        }
        weft_fabric_router_destroy(router);
        weft_fabric_destroy(fabric);
    }
}

static void places_follow_the_binding(void **state)
{
    (void) state;
    static const struct {
        const char *cpus;
        int32_t at[3];
    } cases[] = {{"21", {5, 2, 1}},      {"20-23,999", {5, 2, 1}}, {"16-23", {-1, 2, 1}},
                 {"16,31", {-1, -1, 1}}, {"0-31", {-1, -1, -1}},   {"", {-1, -1, -1}}};
    hwloc_topology_t topology = NULL;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, "pack:2 numa:2 l3:2 l2:4 pu:1"), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    hwloc_cpuset_t cpuset = hwloc_bitmap_alloc();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        weft_place_t place = {.at[WEFT_LEVEL_HOST] = 7};
        hwloc_bitmap_list_sscanf(cpuset, cases[i].cpus);
        assert_int_equal(weft_fabric_place_from_cpuset(topology, cpuset, &place), WEFT_OK);
        assert_memory_equal(place.at, cases[i].at, sizeof cases[i].at);
        assert_int_equal(place.at[WEFT_LEVEL_HOST], 7);
    }
    hwloc_bitmap_free(cpuset);
    hwloc_topology_destroy(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefers_few_links_then_fast_ones),
        cmocka_unit_test(routes_are_best_on_random_fabrics),
        cmocka_unit_test(places_follow_the_binding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
