#include "weft/core/members.h"

#include <assert.h>
#include <search.h>
#include <stdlib.h>

#include "weft/base/hash.h"

enum { MAX_UNUSED = 8 };

typedef struct name_count {
    uint64_t key;
    uint64_t count;
} name_count_t;

/* The items of both trees start with their key. */
static int compare_keys(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *) a;
    const uint64_t right = *(const uint64_t *) b;
    return (left > right) - (left < right);
}

static void *find_by_key(void *const *root, uint64_t key)
{
    void *const *node = tfind(&key, root, compare_keys);
    return node != NULL ? *node : NULL;
}

static void destroy_members(void *item)
{
    weft_members_t *members = item;
    weft_bcol_planner_destroy(members->planner);
    weft_core_policy_release(members->policy);
    free(members);
}

static weft_status_t list_members(const weft_job_t *job, const weft_setting_t *setting,
                                  const weft_rank_map_t *ranks, weft_members_t *members)
{
    weft_place_t *places = malloc((size_t) ranks->size * sizeof *places);
    if (places == NULL) {
        return WEFT_NO_MEMORY;
    }
    for (int rank = 0; rank < ranks->size; rank++) {
        members->own_ranks[rank] = ranks->job_rank_of(ranks->group, rank);
        places[rank] = job->places[members->own_ranks[rank]];
    }
    members->job_ranks = members->own_ranks;
    const weft_status_t status =
        weft_bcol_planner_create(setting, places, ranks->size, ranks->rank, &members->planner);
    free(places);
    return status;
}

static weft_status_t borrow_world(const weft_job_t *job, const weft_setting_t *setting,
                                  weft_members_t *members)
{
    members->job_ranks = job->world.hierarchies[WEFT_BY_RANK].ranks;
    return weft_bcol_planner_create_like(setting, &job->world, job->rank, &members->planner);
}

static weft_members_t *create_members(const weft_job_t *job, weft_policy_t *policy,
                                      const weft_rank_map_t *ranks, bool is_world)
{
    const int size = ranks->size;
    weft_members_t *members =
        calloc(1, sizeof *members + (is_world ? 0 : (size_t) size * sizeof(int)));
    if (members == NULL) {
        return NULL;
    }
    const weft_status_t status = is_world ? borrow_world(job, &policy->setting, members)
                                          : list_members(job, &policy->setting, ranks, members);
    if (status != WEFT_OK) {
        free(members);
        return NULL;
    }
    weft_node_init(&members->unused);
    members->size = size;
    members->policy = weft_core_policy_retain(policy);
    return members;
}

weft_status_t weft_core_members_get(weft_members_table_t *table, const weft_job_t *job,
                                    weft_policy_t *policy, const weft_rank_map_t *ranks,
                                    weft_members_t **members)
{
    uint64_t digest = 0;
    bool is_world = ranks->size == job->size;
    for (int rank = 0; rank < ranks->size; rank++) {
        const int job_rank = ranks->job_rank_of(ranks->group, rank);
        if (job_rank < 0) {
            return WEFT_UNAVAILABLE;
        }
        digest = weft_hash(digest, (uint64_t) job_rank);
        is_world &= job_rank == rank;
    }
    const uint64_t key = weft_hash(digest, (uintptr_t) policy);
    weft_members_t *shared = find_by_key(&table->by_key, key);
    if (shared == NULL) {
        shared = create_members(job, policy, ranks, is_world);
        if (shared == NULL) {
            return WEFT_NO_MEMORY;
        }
        shared->key = key;
        shared->digest = digest;
        if (tsearch(shared, &table->by_key, compare_keys) == NULL) {
            destroy_members(shared);
            return WEFT_NO_MEMORY;
        }
    }
    shared->references++;
    weft_lru_remove(&table->unused, &shared->unused);
    *members = shared;
    return WEFT_OK;
}

void weft_core_members_release(weft_members_table_t *table, weft_members_t *members)
{
    assert(members->references > 0);
    if (--members->references > 0) {
        return;
    }
    weft_lru_add(&table->unused, &members->unused);
    if (table->unused.count > MAX_UNUSED) {
        weft_members_t *oldest = WEFT_OWNER(weft_lru_evict(&table->unused), weft_members_t, unused);
        tdelete(oldest, &table->by_key, compare_keys);
        destroy_members(oldest);
    }
}

weft_status_t weft_core_members_name(weft_members_table_t *table, const weft_members_t *members,
                                     uint64_t context_id, uint64_t *name)
{
    const uint64_t key = weft_hash(members->digest, context_id);
    name_count_t *earlier = find_by_key(&table->name_counts, key);
    if (earlier == NULL) {
        earlier = malloc(sizeof *earlier);
        if (earlier == NULL) {
            return WEFT_NO_MEMORY;
        }
        *earlier = (name_count_t){.key = key};
        if (tsearch(earlier, &table->name_counts, compare_keys) == NULL) {
            free(earlier);
            return WEFT_NO_MEMORY;
        }
    }
    *name = weft_hash(key, earlier->count++);
    return WEFT_OK;
}

void weft_core_members_table_clear(weft_members_table_t *table)
{
    tdestroy(table->by_key, destroy_members);
    tdestroy(table->name_counts, free);
    *table = (weft_members_table_t){0};
}
