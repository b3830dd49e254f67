#include "weft/bcol/group.h"

#include <stdlib.h>
#include <string.h>

#include "weft/packing/schedule.h"

/* A rank and its objects, from the outermost in. */
typedef struct member {
    int32_t keys[WEFT_LEVEL_COUNT];
    int rank;
} member_t;

static int by_keys(const void *left, const void *right)
{
    const member_t *a = left;
    const member_t *b = right;
    for (int level = WEFT_LEVEL_COUNT - 1; level >= 0; level--) {
        if (a->keys[level] != b->keys[level]) {
            return a->keys[level] < b->keys[level] ? -1 : 1;
        }
    }
    return a->rank - b->rank;
}

/* Keeps only the objects at `levels`. Without the host level, each rank has a host of its own. */
static member_t *list_members(const weft_group_t *group, unsigned levels, bool sorted)
{
    member_t *members = calloc((size_t) group->size, sizeof *members);
    if (members == NULL) {
        return NULL;
    }
    for (int rank = 0; rank < group->size; rank++) {
        members[rank].rank = rank;
        members[rank].keys[WEFT_LEVEL_HOST] = rank;
        for (int level = 0; level < WEFT_LEVEL_COUNT; level++) {
            if (levels & (1U << level)) {
                members[rank].keys[level] = group->places[rank].at[level];
            }
        }
    }
    if (sorted) {
        qsort(members, (size_t) group->size, sizeof *members, by_keys);
    }
    return members;
}

static uint8_t split_between(const member_t *a, const member_t *b)
{
    uint8_t split = WEFT_LEVEL_COUNT;
    while (split > 0 && a->keys[split - 1] == b->keys[split - 1]) {
        split--;
    }
    return split;
}

weft_status_t weft_bcol_group_init(weft_group_t *group, const weft_setting_t *setting,
                                   const weft_place_t *places, int size)
{
    *group = (weft_group_t){.setting = setting, .size = size};
    weft_lru_init(&group->schedules);
    group->places = reallocarray(NULL, (size_t) size, sizeof *places);
    if (group->places == NULL) {
        return WEFT_NO_MEMORY;
    }
    memcpy(group->places, places, (size_t) size * sizeof *places);
    member_t *members = list_members(group, 1U << WEFT_LEVEL_HOST, true);
    if (members == NULL) {
        free(group->places);
        return WEFT_NO_MEMORY;
    }
    for (int i = 0, on_host = 0; i < size; i++) {
        on_host = i > 0 && split_between(&members[i - 1], &members[i]) == 0 ? on_host + 1 : 1;
        group->host_count += on_host == 1;
        group->ranks_per_host = on_host > group->ranks_per_host ? on_host : group->ranks_per_host;
    }
    free(members);
    return WEFT_OK;
}

void weft_bcol_group_init_like(weft_group_t *group, const weft_setting_t *setting,
                               const weft_group_t *model)
{
    *group = *model;
    group->setting = setting;
    group->borrows = true;
    weft_lru_init(&group->schedules);
}

/* `numbers` has room for all of the hierarchy's arrays. */
static void fill_hierarchy(weft_hierarchy_t *hierarchy, const weft_group_t *group,
                           const member_t *members, int *numbers)
{
    const int size = group->size;
    hierarchy->ranks = numbers;
    hierarchy->position = hierarchy->ranks + size;
    hierarchy->host_of = hierarchy->position + size;
    hierarchy->host_vertex = hierarchy->host_of + size;
    hierarchy->host_start = hierarchy->host_vertex + size;
    hierarchy->splits = (uint8_t *) (hierarchy->host_start + size + 1);
    for (int i = 0; i < size; i++) {
        const int rank = members[i].rank;
        hierarchy->splits[i] =
            i == 0 ? WEFT_LEVEL_COUNT : split_between(&members[i - 1], &members[i]);
        if (hierarchy->splits[i] > WEFT_LEVEL_HOST) {
            hierarchy->host_vertex[hierarchy->host_count] = group->places[rank].at[WEFT_LEVEL_HOST];
            hierarchy->host_start[hierarchy->host_count++] = i;
        }
        hierarchy->ranks[i] = rank;
        hierarchy->position[rank] = i;
        hierarchy->host_of[rank] = hierarchy->host_count - 1;
    }
    hierarchy->host_start[hierarchy->host_count] = size;
}

const weft_hierarchy_t *weft_bcol_group_hierarchy(weft_group_t *group,
                                                  weft_arrangement_t arrangement)
{
    weft_hierarchy_t *hierarchy = &group->hierarchies[arrangement];
    if (hierarchy->ranks != NULL) {
        return hierarchy;
    }
    unsigned levels = arrangement == WEFT_BY_RANK ? 0 : group->setting->levels;
    if (group->host_count == 1 && arrangement != WEFT_BY_RANK) {
        levels |= 1U << WEFT_LEVEL_HOST; /* it splits nothing, and the levels inside it count */
    }
    member_t *members = list_members(group, levels, arrangement == WEFT_BY_PLACE);
    int *numbers = members == NULL ? NULL : calloc((size_t) group->size + 1, 5 * sizeof(int) + 1);
    if (numbers != NULL) {
        fill_hierarchy(hierarchy, group, members, numbers);
    }
    free(members);
    return numbers == NULL ? NULL : hierarchy;
}

bool weft_bcol_group_is_cabled(const weft_group_t *group)
{
    const weft_fabric_t *fabric = group->setting->fabric;
    for (int rank = 0; fabric != NULL && rank < group->size; rank++) {
        const weft_vertex_t *host = &fabric->vertices[group->places[rank].at[WEFT_LEVEL_HOST]];
        for (int i = 0; i < host->degree; i++) {
            if (fabric->vertices[weft_fabric_arc_head(fabric, host->arcs[i])].kind ==
                WEFT_VERTEX_HOST) {
                return true;
            }
        }
    }
    return false;
}

void weft_bcol_group_clear(weft_group_t *group)
{
    weft_packing_schedules_trim(&group->schedules, 0);
    if (group->borrows) {
        return;
    }
    for (int i = 0; i < WEFT_ARRANGEMENT_COUNT; i++) {
        free(group->hierarchies[i].ranks);
    }
    free(group->places);
}
