#include "fabrics.h"

#include <stdio.h>
#include <stdlib.h>

#include "random.h"

enum { FAST_MBPS = 100000 };

static void require(bool done)
{
    if (!done) {
        abort();
    }
}

int sample_below(uint64_t *seed, int limit)
{
    return (int) random_below(seed, (uint64_t) limit);
}

static weft_fabric_t *begin(int hosts, int switches)
{
    weft_fabric_t *fabric = weft_fabric_create();
    require(fabric != NULL);
    for (int i = 0; i < hosts + switches; i++) {
        char name[16];
        int vertex = 0;
        snprintf(name, sizeof name, "%c%d", i < hosts ? 'h' : 's', i < hosts ? i : i - hosts);
        const weft_vertex_kind_t kind = i < hosts ? WEFT_VERTEX_HOST : WEFT_VERTEX_SWITCH;
        require(weft_fabric_add_vertex(fabric, name, kind, &vertex) == WEFT_OK);
    }
    return fabric;
}

static void join(weft_fabric_t *fabric, int a, int b, uint64_t megabits)
{
    char port[16];
    snprintf(port, sizeof port, "eth%d", fabric->link_count);
    const weft_link_t link = {
        .vertex = {a, b},
        .port = {weft_fabric_is_host(fabric, a) ? port : NULL,
                 weft_fabric_is_host(fabric, b) ? port : NULL},
        .bits_per_second = megabits * 1000000,
    };
    require(weft_fabric_add_link(fabric, &link) == WEFT_OK);
}

static weft_fabric_t *end(weft_fabric_t *fabric)
{
    require(weft_fabric_finish(fabric) == WEFT_OK);
    return fabric;
}

static void join_at_random_rate(weft_fabric_t *fabric, int a, int b, uint64_t *seed)
{
    static const uint64_t megabits[] = {50, 100, 100, 150, 200, 200, 300, 400};
    if (a != b) {
        join(fabric, a, b, megabits[sample_below(seed, sizeof megabits / sizeof *megabits)]);
    }
}

weft_fabric_t *sample_irregular(uint64_t *seed, int hosts)
{
    const int switches = sample_below(seed, 2) == 0 ? 0 : 1 + sample_below(seed, 3);
    const bool cables = switches == 0 || sample_below(seed, 2) == 0;
    weft_fabric_t *fabric = begin(hosts, switches);
    for (int s = 1; s < switches; s++) {
        join_at_random_rate(fabric, hosts + s, hosts + sample_below(seed, s), seed);
    }
    const int first = sample_below(seed, hosts);
    for (int i = 0; i < hosts; i++) {
        const int host = (first + i) % hosts;
        if (switches > 0 && (i == 0 || !cables || sample_below(seed, 3) > 0)) {
            join_at_random_rate(fabric, host, hosts + sample_below(seed, switches), seed);
        } else if (i > 0) {
            join_at_random_rate(fabric, host, (first + sample_below(seed, i)) % hosts, seed);
        }
    }
    for (int extra = sample_below(seed, 2 * hosts); extra > 0; extra--) {
        const int host = sample_below(seed, hosts);
        const int other =
            cables ? sample_below(seed, hosts + switches) : hosts + sample_below(seed, switches);
        join_at_random_rate(fabric, host, other, seed);
    }
    return end(fabric);
}

weft_fabric_t *sample_rails(int hosts, int rails)
{
    weft_fabric_t *fabric = begin(hosts, rails);
    for (int i = 0; i < hosts * rails; i++) {
        join(fabric, i / rails, hosts + i % rails, 50 * (uint64_t) (i % rails + 1));
    }
    return end(fabric);
}

weft_fabric_t *sample_star(int hosts)
{
    weft_fabric_t *fabric = begin(hosts, 1);
    for (int h = 0; h < hosts; h++) {
        join(fabric, h, hosts, FAST_MBPS);
    }
    return end(fabric);
}

weft_fabric_t *sample_torus(int x, int y, int z)
{
    const int sides[] = {x, y, z};
    weft_fabric_t *fabric = begin(x * y * z, 0);
    for (int h = 0; h < x * y * z; h++) {
        for (int d = 0, stride = 1; d < 3; stride *= sides[d++]) {
            const int at = h / stride % sides[d];
            if (sides[d] > 1) {
                join(fabric, h, h + ((at + 1) % sides[d] - at) * stride, FAST_MBPS);
            }
        }
    }
    return end(fabric);
}

weft_fabric_t *sample_fat_tree(int width)
{
    const int level = width * width;
    const int hosts = level * width;
    weft_fabric_t *fabric = begin(hosts, 3 * level);
    for (int h = 0; h < hosts; h++) {
        const int below = h / width;
        const int up = h % width;
        join(fabric, h, hosts + below, FAST_MBPS);
        join(fabric, hosts + below, hosts + level + below / width * width + up, FAST_MBPS);
        join(fabric, hosts + level + below, hosts + 2 * level + below % width * width + up,
             FAST_MBPS);
    }
    return end(fabric);
}

weft_fabric_t *sample_dragonfly(int groups, int routers, int hosts)
{
    const int first = groups * routers * hosts;
    weft_fabric_t *fabric = begin(first, groups * routers);
    for (int h = 0; h < first; h++) {
        join(fabric, h, first + h / hosts, FAST_MBPS);
    }
    for (int r = 0; r < groups * routers; r++) {
        for (int earlier = r - r % routers; earlier < r; earlier++) {
            join(fabric, first + earlier, first + r, FAST_MBPS);
        }
    }
    for (int a = 0; a < groups; a++) {
        for (int b = a + 1; b < groups; b++) {
            join(fabric, first + a * routers + (b - 1) % routers, first + b * routers + a % routers,
                 FAST_MBPS);
        }
    }
    return end(fabric);
}

int sample_host_count(const weft_fabric_t *fabric)
{
    int count = 0;
    while (count < fabric->vertex_count && weft_fabric_is_host(fabric, count)) {
        count++;
    }
    return count;
}
