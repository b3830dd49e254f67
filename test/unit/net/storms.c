/* Seeded storms of loss, duplication, reordering, delay, cuts and stopped ranks, on numbers that
 * wrap. WEFT_SEEDS=COUNT and WEFT_FIRST_SEED=N choose other seeds than the first few hundred. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "traffic.h"
#include "weft/fabric/route.h"
#include "weft/net/internal.h"

enum { SEEDS = 400, NO_LINK = -1 };

/* Bugs are planted by the linker, between the files of the real net. */
static enum { NO_BUG, ACKNOWLEDGES_ONE_MORE, KEEPS_NO_COPY, WRITES_LATE } planted;

__typeof__(weft_net_stream_acknowledge) __real_weft_net_stream_acknowledge,
    __wrap_weft_net_stream_acknowledge;
__typeof__(weft_net_buffer_copy) __real_weft_net_buffer_copy, __wrap_weft_net_buffer_copy;

void __wrap_weft_net_stream_acknowledge(weft_stream_t *stream, uint32_t psn, uint16_t held)
{
    const bool slips = planted == ACKNOWLEDGES_ONE_MORE && psn != stream->next_psn &&
                       psn < weft_net_first_psn(stream->net); /* only once it has wrapped */
    __real_weft_net_stream_acknowledge(stream, psn + slips, held);
}

weft_status_t __wrap_weft_net_buffer_copy(weft_pool_t *pool, weft_budget_t budget, const void *data,
                                          size_t bytes, weft_net_buffer_t **created)
{
    const weft_status_t status = __real_weft_net_buffer_copy(pool, budget, data, bytes, created);
    if (status == WEFT_OK && planted == KEEPS_NO_COPY && budget == WEFT_BUDGET_RETAINED) {
        (*created)->data = data;
    }
    return status;
}

static int any_below(int bound)
{
    return (int) wires_random((uint64_t) bound);
}

/* Half of them prefer a route that need not be a shortest one. */
static void add_flows(void)
{
    weft_router_t *router = weft_fabric_router_create(wires.fabric);
    assert_non_null(router);
    const int size = wires.members.size;
    for (int flows = 1 + any_below(10); flows > 0; flows--) {
        const int source = any_below(size);
        const int destination = (source + 1 + any_below(size - 1)) % size;
        const weft_link_set_t without = {1, (int32_t[]){any_below(wires.fabric->link_count)}};
        weft_route_t route;
        weft_fabric_router_search(router, wires.hosts[source], &without);
        assert_int_equal(weft_fabric_router_route(router, wires.hosts[destination], &route),
                         WEFT_OK);
        flow_t *flow =
            traffic_add((flow_t){.source = source,
                                 .destination = destination,
                                 .count = 1 + any_below(40),
                                 .route = any_below(2) ? &route : NULL,
                                 .traffic = (weft_traffic_t) any_below(WEFT_TRAFFIC_COUNT),
                                 .pause = any_below(3) ? wires_random(60 * MS) : 0});
        if (wires_rdma) {
            flow->bytes = any_below(2) ? WEFT_MAX_PAYLOAD : 0;
            flow->reduces = any_below(3) == 0;
        }
    }
    weft_fabric_router_destroy(router);
}

/* Returns the link that stays cut, if one does. */
static int make_trouble(bool source_routed)
{
    for (int events = any_below(8); events > 0; events--) {
        if (source_routed && any_below(4) > 0) {
            wires.cut[any_below(wires.fabric->link_count)] ^= true;
        } else {
            wires.stopped_until[any_below(wires.members.size)] =
                wires.now + wires_random(1500 * MS);
        }
        traffic_run_for(wires_random(any_below(2) ? 900 * MS : 5 * MS));
    }
    int dead = NO_LINK;
    for (int link = 0; link < wires.fabric->link_count; link++) {
        wires.cut[link] &= dead == NO_LINK;
        dead = wires.cut[link] ? link : dead;
    }
    return dead;
}

static void check_calm(int dead)
{
    wires_require(wires.pins == 0, "a region was left pinned");
    for (int rank = 0; rank < wires.members.size; rank++) {
        weft_net_t *net = wires.nets[rank];
        wires_require(weft_net_drained(net), "a fragment was never acknowledged");
        wires_require(weft_net_memory(net) < 4096, "copies were left over");
        wires_require(weft_net_counter(net, WEFT_NET_FRAMES_REJECTED) == 0, "a frame was rejected");
        for (int link = 0; link < wires.fabric->link_count; link++) {
            wires_require(link == dead || weft_net_link_status(net, link) == WEFT_LINK_UP,
                          "a sound link was not taken back");
            wires_require(net->links.states[link].windows[0].charged +
                                  net->links.states[link].windows[1].charged ==
                              0,
                          "a window was left charged");
        }
    }
}

/* Returns what went wrong, or NULL. */
static const char *weather_storm(uint64_t seed)
{
    static const char *const fabrics[] = {RAILS, FAST_RAILS, RING, MIXED};
    const bool source_routed = seed % 7 != 0;
    traffic_open(fabrics[seed % 4], 1 + (seed % 3 == 0), source_routed, seed);
    wires.weather =
        (weather_t){.loss = source_routed && any_below(2) ? any_below(10) : 0,
                    .duplication = source_routed ? any_below(20) : 0,
                    .delay = any_below(40),
                    .deferral = any_below(60),
                    .longest_delay = 1 + wires_random(any_below(4) ? 5 * MS : 600 * MS)};
    wires.weather.unpinnable = wires_rdma && any_below(4) == 0 ? 20 : 0;
    wires.writes_late = planted == WRITES_LATE;
    wires.partition_timeout = 0;
    add_flows();
    const int dead = make_trouble(source_routed);
    wires_require(traffic_finish(300000 * MS), "the streams stalled");
    wires_require(wires.most_memory <= WEFT_NET_MEMORY_CAP, "memory passed the cap");
    wires.weather = (weather_t){0};
    traffic_run_for(8000 * MS);
    check_calm(dead);
    traffic_close();
    return wires.violation;
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text != NULL ? strtoull(text, NULL, 10) : otherwise;
}

/* Returns how many reads were cancelled. */
static size_t weather_storms(void)
{
    size_t cancelled = 0;
    const uint64_t first = setting("WEFT_FIRST_SEED", 0);
    for (uint64_t seed = first; seed < first + setting("WEFT_SEEDS", SEEDS); seed++) {
        const char *violation = weather_storm(seed);
        if (violation != NULL) {
            fail_msg("seed %llu: %s\n%s", (unsigned long long) seed, violation, wires.log);
        }
        cancelled += wires.cancelled_reads;
    }
    return cancelled;
}

static void every_fragment_arrives_once_and_in_order(void **state)
{
    (void) state;
    weather_storms();
}

static void no_read_outlasts_a_buffer(void **state)
{
    (void) state;
    wires_rdma = true;
    print_message("%zu reads were cancelled\n", weather_storms());
    wires_rdma = false;
}

static void planted_bugs_are_found(void **state)
{
    (void) state;
    for (planted = ACKNOWLEDGES_ONE_MORE; planted <= WRITES_LATE; planted++) {
        wires_rdma = planted == WRITES_LATE;
        uint64_t seed = 0;
        while (seed < SEEDS && weather_storm(seed) == NULL) {
            seed++;
        }
        assert_true(seed < SEEDS);
        print_message("bug %d, seed %d: %s\n", (int) planted, (int) seed, wires.violation);
    }
    planted = NO_BUG;
    wires_rdma = false;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fragment_arrives_once_and_in_order),
        cmocka_unit_test(no_read_outlasts_a_buffer),
        cmocka_unit_test(planted_bugs_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
