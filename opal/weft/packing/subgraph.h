/* The part of a fabric that a group of hosts can load. The group's hosts are its terminals. Every
 * other vertex is a junction, which passes data on but neither copies nor reduces it.
 * Threading: immutable once created. */
#ifndef WEFT_PACKING_SUBGRAPH_H
#define WEFT_PACKING_SUBGRAPH_H

#include "weft/base/arena.h"
#include "weft/base/clock.h"
#include "weft/base/scale.h"
#include "weft/fabric/epoch.h"
#include "weft/fabric/fabric.h"

enum { WEFT_JUNCTION = -1 };

/* At this rate small calls keep the textbook algorithms, and medium ones are packed. */
#define WEFT_ASSUMED_BITS_PER_SECOND UINT64_C(10000000000)

typedef struct weft_out_arcs {
    weft_arc_t *arcs; /* the usable arcs that leave a vertex, those to junctions first */
    int count;
    int to_junctions;
} weft_out_arcs_t;

typedef struct weft_subgraph {
    const weft_fabric_t *fabric;
    int terminal_count;
    int *vertex_of;            /* by terminal */
    int *terminal_of;          /* by vertex; or WEFT_JUNCTION */
    weft_out_arcs_t *out_arcs; /* by vertex */
    weft_arc_t *arcs;          /* storage for `out_arcs` */
    uint64_t *rates;           /* by link: bytes of payload a second. Never 0 */
    bool *down;                /* by link */
    bool *is_shortcut;         /* by vertex: if it is another group's host, it may relay */
    bool rdma;                 /* some port is not Ethernet */
    bool rated;                /* some link's rate is known */
    bool uneven;               /* rates differ, or switches have uplinks */
    weft_arena_t arena;
} weft_subgraph_t;

/* Terminal i is the host hosts[i]; there are at least two. Borrows `fabric`.
 *
 * Links that are down in `epoch` are left out. So are other hosts, whose own groups probably need
 * their links at the same time, unless they are on as short a route between the group's ends; and
 * unless `source_routed`, links that only a choice of port would reach. These limits are relaxed as
 * far as it takes to connect the terminals, and WEFT_UNREACHABLE means that the fabric itself does
 * not connect them.
 *
 * A link of unknown rate counts as the fastest such link that has been measured; or else as the
 * slowest of known rate; or else as 10 Gb/s. */
weft_status_t weft_packing_subgraph_create(const weft_fabric_t *fabric, const int *hosts, int count,
                                           const weft_epoch_t *epoch, bool source_routed,
                                           weft_subgraph_t **subgraph);

/* Accepts NULL. */
void weft_packing_subgraph_destroy(weft_subgraph_t *subgraph);

/* The time for which `bytes` keep an arc busy. */
static inline uint64_t weft_packing_subgraph_ns(const weft_subgraph_t *subgraph, weft_arc_t arc,
                                                uint64_t bytes)
{
    return weft_scale(bytes, WEFT_SECOND, subgraph->rates[arc / 2]);
}

/* The longest of those times, for `loads` by arc. */
uint64_t weft_packing_subgraph_peak_ns(const weft_subgraph_t *subgraph, const uint64_t *loads);

/* The sum of the rates of a vertex's usable links. */
uint64_t weft_packing_subgraph_capacity(const weft_subgraph_t *subgraph, int vertex);

#endif
