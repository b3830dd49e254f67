/* What communicators with the same members, in the same order, share: their job ranks and their
 * planner. This is why a new communicator costs so little.
 * Threading: needs the context's lock. */
#ifndef WEFT_CORE_MEMBERS_H
#define WEFT_CORE_MEMBERS_H

#include "weft/base/lru.h"
#include "weft/core/policy.h"

typedef struct weft_members {
    uint64_t key;       /* of the ranks and the policy */
    uint64_t digest;    /* of the ranks */
    weft_node_t unused; /* among those that are kept for a later communicator */
    int references;
    weft_policy_t *policy;
    weft_planner_t *planner;
    int size;
    const int *job_ranks; /* the next, unless the members are the world's */
    int own_ranks[];
} weft_members_t;

/* Starts as zeros, with `unused` initialized. The roots are tsearch's. */
typedef struct weft_members_table {
    void *by_key;
    void *name_counts;
    weft_lru_t unused;
} weft_members_table_t;

/* A communicator's group, which need not be an array. */
typedef struct weft_rank_map {
    int size;
    int rank;
    int (*job_rank_of)(void *group, int rank); /* negative for a process of another job */
    void *group;
} weft_rank_map_t;

/* Gives the caller a reference. WEFT_UNAVAILABLE: some member is in another job. */
weft_status_t weft_core_members_get(weft_members_table_t *table, const weft_job_t *job,
                                    weft_policy_t *policy, const weft_rank_map_t *ranks,
                                    weft_members_t **members);

void weft_core_members_release(weft_members_table_t *table, weft_members_t *members);

/* Names a new communicator, alike on all its members and unlike any before it: context ids recur,
 * so the name also counts the earlier communicators with this id and these members. */
weft_status_t weft_core_members_name(weft_members_table_t *table, const weft_members_t *members,
                                     uint64_t context_id, uint64_t *name);

void weft_core_members_table_clear(weft_members_table_t *table);

#endif
