/* A group of ranks and its hierarchy. Nothing here depends on which rank is looking.
 * Threading: one thread at a time for each group. */
#ifndef WEFT_BCOL_GROUP_H
#define WEFT_BCOL_GROUP_H

#include "weft/base/lru.h"
#include "weft/fabric/fabric.h"
#include "weft/fabric/place.h"

/* What all the groups of a job have in common. The same on every rank. */
typedef struct weft_setting {
    const struct weft_table *table;
    const weft_fabric_t *fabric; /* holds no host that is outside the job; NULL on one host */
    const struct weft_epoch *first_epoch; /* the links that were down at the start */
    unsigned levels;                      /* bit l is set if the hierarchy may use weft_level_t l */
    bool source_routed; /* sends follow their routes and any host relays: the UCX path */
    bool crowded;       /* some host has more ranks than cores */
    bool reproducible;
} weft_setting_t;

typedef enum weft_arrangement {
    WEFT_BY_PLACE, /* ranks that share an object are brought together */
    WEFT_BY_RUNS,  /* rank order is kept: consecutive ranks on one host count as a host */
    WEFT_BY_RANK,  /* places are ignored, so each rank counts as a host */
    WEFT_ARRANGEMENT_COUNT
} weft_arrangement_t;

/* An ordering of the ranks in which those of each cache, NUMA node, package, host and switch are
 * consecutive.
 * Without the host level, each rank counts as a host. */
typedef struct weft_hierarchy {
    int host_count;
    int *ranks;       /* by position */
    int *position;    /* by rank */
    int *host_of;     /* by rank: hosts are numbered in that order */
    int *host_start;  /* by host: its first position; then the group's size */
    int *host_vertex; /* by host: its vertex in the fabric */
    uint8_t *splits;  /* by position: 1 + the outermost level that changes there, or 0 */
} weft_hierarchy_t;

static inline int weft_bcol_ranks_on(const weft_hierarchy_t *hierarchy, int host)
{
    return hierarchy->host_start[host + 1] - hierarchy->host_start[host];
}

/* Rank number `index` of a host, modulo their count. */
static inline int weft_bcol_rank_on(const weft_hierarchy_t *hierarchy, int host, int index)
{
    return hierarchy
        ->ranks[hierarchy->host_start[host] + index % weft_bcol_ranks_on(hierarchy, host)];
}

static inline int weft_bcol_index_on_host(const weft_hierarchy_t *hierarchy, int rank)
{
    return hierarchy->position[rank] - hierarchy->host_start[hierarchy->host_of[rank]];
}

typedef struct weft_group {
    const weft_setting_t *setting;
    int size;
    int host_count;
    int ranks_per_host; /* on the fullest */
    bool borrows;       /* its places and hierarchies */
    weft_place_t *places;
    weft_hierarchy_t hierarchies[WEFT_ARRANGEMENT_COUNT]; /* through weft_bcol_group_hierarchy */
    weft_lru_t schedules;                                 /* the cache of packing/schedule.h */
} weft_group_t;

/* Copies `places` and borrows `setting`. The group must not move. A failure allocates nothing. */
weft_status_t weft_bcol_group_init(weft_group_t *group, const weft_setting_t *setting,
                                   const weft_place_t *places, int size);

/* The same, but borrows the places and hierarchies of `model`, which has them all. */
void weft_bcol_group_init_like(weft_group_t *group, const weft_setting_t *setting,
                               const weft_group_t *model);

/* Made on first use and owned by the group. NULL when out of memory. */
const weft_hierarchy_t *weft_bcol_group_hierarchy(weft_group_t *group,
                                                  weft_arrangement_t arrangement);

/* Whether some host of the group is cabled straight to another host. */
bool weft_bcol_group_is_cabled(const weft_group_t *group);

void weft_bcol_group_clear(weft_group_t *group);

#endif
