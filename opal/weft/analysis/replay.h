/* A model of one large host: replays all ranks' plans for a call, a fragment at a time.
 *
 * Each rank has a core, and works on one fragment at a time, in the order in which they become
 * ready. Readers are never late, so every multicast and every forwarded sum takes its short way. A
 * line that several ranks of a cache, NUMA node or package read enters it once. Memory's own
 * bandwidth is not modelled. */
#ifndef WEFT_ANALYSIS_REPLAY_H
#define WEFT_ANALYSIS_REPLAY_H

#include "weft/base/log.h"
#include "weft/fabric/place.h"
#include "weft/plan/plan.h"

typedef struct weft_replay {
    uint64_t copied_in;                /* bytes, into shared memory */
    uint64_t copied_out;               /* of it, without a reduction */
    uint64_t touched;                  /* bytes read and bytes written, by all ranks */
    uint64_t crossed[WEFT_LEVEL_HOST]; /* payload bytes that left an object of the level */
    uint64_t lines[WEFT_LEVEL_HOST];   /* cache lines that did, with those of flags */
    uint64_t critical_ns;              /* until the last rank ends */
} weft_replay_t;

/* `shapes`, `plans` and `places` have an entry for each rank. */
weft_status_t weft_analysis_replay(const weft_shape_t *shapes, weft_plan_t *const *plans,
                                   const weft_place_t *places, int size, weft_replay_t *replay,
                                   weft_error_t *error);

#endif
