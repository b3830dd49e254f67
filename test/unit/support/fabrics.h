/* Generated fabrics for tests and benchmarks. Hosts are the first vertices, as in a job's fabric.
 * Each function aborts when out of memory, and the caller destroys what it returns. */
#ifndef WEFT_TEST_FABRICS_H
#define WEFT_TEST_FABRICS_H

#include "weft/fabric/fabric.h"

/* A number below `limit`, from a sequence that *seed determines. */
int sample_below(uint64_t *seed, int limit);

/* Connected and irregular, with mixed rates: cables only, switches only or both, as the seed has
 * it. Has at most three switches. */
weft_fabric_t *sample_irregular(uint64_t *seed, int hosts);

/* Each host is on every switch. Rail r has (r + 1) * 50 Mb/s. */
weft_fabric_t *sample_rails(int hosts, int rails);

/* These have links of 100 Gb/s. */
weft_fabric_t *sample_star(int hosts);
weft_fabric_t *sample_torus(int x, int y, int z);
/* Three levels with full bisection bandwidth, and width^3 hosts. */
weft_fabric_t *sample_fat_tree(int width);
/* Groups of `routers` switches with `hosts` each. Every two routers of a group are linked, and
 * every two groups. */
weft_fabric_t *sample_dragonfly(int groups, int routers, int hosts);

int sample_host_count(const weft_fabric_t *fabric);

#endif
