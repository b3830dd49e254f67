/* From a call's shape to this rank's plan: selection, building and caching for one group of ranks.
 * Communicators with the same members share a planner.
 * Threading: one thread at a time for each planner. */
#ifndef WEFT_BCOL_PLANNER_H
#define WEFT_BCOL_PLANNER_H

#include "weft/bcol/table.h"
#include "weft/fabric/place.h"
#include "weft/plan/plan.h"

/* What all the groups of a job have in common. The same on every rank. */
typedef struct weft_setting {
    const weft_table_t *table;
    const weft_fabric_t *fabric; /* holds no host that is outside the job; NULL on one host */
    unsigned levels;             /* bit l is set if the hierarchy may use weft_level_t l */
    bool steerable;              /* sends follow their routes and any host relays: the UCX path */
    bool crowded;                /* some host has more ranks than cores */
    bool reproducible;
} weft_setting_t;

typedef struct weft_planner weft_planner_t;

/* Copies `places`, which has an entry for each rank, and borrows `setting`. Takes O(size log size)
 * time, and looks at the fabric only when a plan needs it. */
weft_status_t weft_planner_create(const weft_setting_t *setting, const weft_place_t *places,
                                  int size, int rank, weft_planner_t **planner);

/* Gives the caller a reference to the plan for `shape`. Borrows nothing from `shape`. */
weft_status_t weft_planner_get(weft_planner_t *planner, const weft_shape_t *shape,
                               weft_plan_t **plan);

/* Plans that are still referenced stay valid. Accepts NULL. */
void weft_planner_destroy(weft_planner_t *planner);

#endif
