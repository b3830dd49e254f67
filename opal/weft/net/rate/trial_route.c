/* Finds a hop over which to try a link. */
#include "weft/base/hash.h"
#include "weft/fabric/route.h"
#include "weft/net/rate/judge.h"

enum { MAX_SIDE = (WEFT_MAX_TRIAL_ROUTE - 1) / 2, NO_ARC = -1 };

typedef struct walk {
    const weft_fabric_t *fabric;
    const weft_judge_t *judge;
    weft_link_merit_fn *merit;
    unsigned turn;
    int source; /* the host that it must not end at */
} walk_t;

/* The best way on from the switch that `arc` enters. A link to a host counts double. */
static weft_arc_t next_arc(const walk_t *walk, weft_arc_t arc)
{
    const weft_fabric_t *fabric = walk->fabric;
    const weft_vertex_t *at = &fabric->vertices[weft_fabric_arc_head(fabric, arc)];
    weft_arc_t best = NO_ARC;
    double best_score = 0;
    for (int i = 0; i < at->degree; i++) {
        const int link = at->arcs[i] / 2;
        const int head = weft_fabric_arc_head(fabric, at->arcs[i]);
        const double score = walk->merit(walk->judge, link) *
                             (1 + weft_fabric_is_host(fabric, head)) *
                             (double) (128 + weft_hash(walk->turn, link) % 64);
        if (link != arc / 2 && head != walk->source && score > best_score) {
            best = at->arcs[i];
            best_score = score;
        }
    }
    return best;
}

/* Writes the arcs from the head of `arc` on to a host, and returns their number; or -1. */
static int walk_to_host(const walk_t *walk, weft_arc_t arc, weft_arc_t *arcs)
{
    int count = 0;
    while (!weft_fabric_is_host(walk->fabric, weft_fabric_arc_head(walk->fabric, arc))) {
        if (count == MAX_SIDE || (arc = next_arc(walk, arc)) == NO_ARC) {
            return -1;
        }
        arcs[count++] = arc;
    }
    return count;
}

bool weft_net_trial_route(const weft_fabric_t *fabric, const weft_judge_t *judge,
                          weft_link_merit_fn *merit, int link, unsigned turn,
                          weft_trial_spec_t *trial)
{
    walk_t walk = {fabric, judge, merit, turn, WEFT_NO_VERTEX};
    const weft_arc_t arc = 2 * link + !weft_fabric_is_host(fabric, fabric->links[link].vertex[0]);
    weft_arc_t back[MAX_SIDE];
    const int before = walk_to_host(&walk, weft_fabric_arc_reverse(arc), back);
    if (before < 0) {
        return false;
    }
    weft_fabric_route_reversed(&(weft_route_t){before, back}, trial->arcs);
    trial->arcs[before] = arc;
    walk.source = weft_fabric_arc_tail(fabric, trial->arcs[0]);
    const int after = walk_to_host(&walk, arc, &trial->arcs[before + 1]);
    trial->length = before + 1 + after;
    return after >= 0;
}
