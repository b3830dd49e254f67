/* From a call's shape to this rank's plan: selection, building and caching for one group of ranks.
 * Communicators with the same members share a planner.
 * Threading: one thread at a time for each planner. */
#ifndef WEFT_BCOL_PLANNER_H
#define WEFT_BCOL_PLANNER_H

#include "weft/bcol/bcol.h"
#include "weft/bcol/rules/table.h"

typedef struct weft_planner weft_planner_t;

/* Copies `places`, which has an entry for each rank, and borrows `setting`. Takes O(size log size)
 * time, and looks at the fabric only when a plan needs it. */
weft_status_t weft_bcol_planner_create(const weft_setting_t *setting, const weft_place_t *places,
                                       int size, int rank, weft_planner_t **planner);

/* The same in constant time, borrowing from `model`: see weft_bcol_group_init_like. */
weft_status_t weft_bcol_planner_create_like(const weft_setting_t *setting,
                                            const weft_group_t *model, int rank,
                                            weft_planner_t **planner);

/* Gives the caller a reference to the plan for `shape`. Borrows nothing from `shape`. */
weft_status_t weft_bcol_planner_get(weft_planner_t *planner, const weft_shape_t *shape,
                                    weft_plan_t **plan);

/* An entry that was considered for a call. */
typedef struct weft_verdict {
    weft_choice_t choice;
    const char *algorithm; /* "bcol/name" */
    const char *origin;    /* the rule's "file:line", or "" for an entry that no rule names */
    const char *lost;      /* why it was not chosen; NULL for the one that was */
} weft_verdict_t;

enum { WEFT_MAX_VERDICTS = 64 };

/* Its text lives as long as the table. */
typedef struct weft_explanation {
    int count;
    int chosen; /* an index of `verdicts` */
    weft_verdict_t verdicts[WEFT_MAX_VERDICTS];
} weft_explanation_t;

/* Builds the plan that `rank`, whose own shape `shape` is, would get, and says why it was chosen.
 * Caches nothing. *plan is the caller's, or NULL after a failure. */
weft_status_t weft_bcol_planner_build(weft_planner_t *planner, int rank, const weft_shape_t *shape,
                                      weft_explanation_t *explanation, weft_plan_t **plan);

/* The planner owns it. */
weft_group_t *weft_bcol_planner_group(weft_planner_t *planner);

/* False if the `bcols` parameter leaves none for this group, so that every call would fail. */
bool weft_bcol_planner_serves(weft_planner_t *planner);

/* Plans that are still referenced stay valid. Accepts NULL. */
void weft_bcol_planner_destroy(weft_planner_t *planner);

#endif
