#include "weft/core/world.h"

#include "weft/base/sparse.h"
#include "weft/fabric/select.h"

typedef struct counts {
    int hosts;
    int ranks_per_host;
    int arranged_hosts[WEFT_ARRANGEMENT_COUNT];
} counts_t;

static weft_status_t init_group(const weft_job_t *job, weft_group_t *group)
{
    weft_place_t *places = weft_sparse_alloc(job->size, sizeof *places);
    if (places == NULL) {
        return WEFT_NO_MEMORY;
    }
    int leaf = WEFT_NO_VERTEX;
    for (int rank = 0; rank < job->size; rank++) {
        if (job->fabric != NULL && (rank == 0 || job->host_of[rank] != job->host_of[rank - 1])) {
            leaf = weft_fabric_switch_of(job->fabric, job->host_of[rank]);
        }
        places[rank] = job->places[rank];
        places[rank].at[WEFT_LEVEL_SWITCH] = leaf != WEFT_NO_VERTEX ? leaf : WEFT_ANYWHERE;
    }
    const weft_status_t status = weft_bcol_group_init(group, job->world.setting, places, job->size);
    weft_sparse_free(places, job->size, sizeof *places);
    return status;
}

static void write_hierarchy(FILE *out, const weft_hierarchy_t *hierarchy, int size)
{
    weft_core_section_put(out, hierarchy->ranks, size, sizeof(int));
    weft_core_section_put(out, hierarchy->position, size, sizeof(int));
    weft_core_section_put(out, hierarchy->host_of, size, sizeof(int));
    weft_core_section_put(out, hierarchy->host_start, hierarchy->host_count + 1, sizeof(int));
    weft_core_section_put(out, hierarchy->host_vertex, hierarchy->host_count, sizeof(int));
    weft_core_section_put(out, hierarchy->splits, size, sizeof(uint8_t));
}

static weft_hierarchy_t read_hierarchy(const char **cursor, int size, int host_count)
{
    weft_hierarchy_t hierarchy = {.host_count = host_count};
    hierarchy.ranks = (int *) weft_core_section_take(cursor, size, sizeof(int));
    hierarchy.position = (int *) weft_core_section_take(cursor, size, sizeof(int));
    hierarchy.host_of = (int *) weft_core_section_take(cursor, size, sizeof(int));
    hierarchy.host_start = (int *) weft_core_section_take(cursor, host_count + 1, sizeof(int));
    hierarchy.host_vertex = (int *) weft_core_section_take(cursor, host_count, sizeof(int));
    hierarchy.splits = (uint8_t *) weft_core_section_take(cursor, size, sizeof(uint8_t));
    return hierarchy;
}

static weft_status_t write_group(weft_group_t *group, FILE *out)
{
    counts_t counts = {.hosts = group->host_count, .ranks_per_host = group->ranks_per_host};
    for (weft_arrangement_t i = 0; i < WEFT_ARRANGEMENT_COUNT; i++) {
        const weft_hierarchy_t *hierarchy = weft_bcol_group_hierarchy(group, i);
        if (hierarchy == NULL) {
            return WEFT_NO_MEMORY;
        }
        counts.arranged_hosts[i] = hierarchy->host_count;
    }
    weft_core_section_put(out, &counts, 1, sizeof counts);
    weft_core_section_put(out, group->places, group->size, sizeof *group->places);
    for (int i = 0; i < WEFT_ARRANGEMENT_COUNT; i++) {
        write_hierarchy(out, &group->hierarchies[i], group->size);
    }
    return WEFT_OK;
}

static weft_status_t build_world(const void *job, FILE *out)
{
    weft_group_t group;
    weft_status_t status = init_group(job, &group);
    if (status == WEFT_OK) {
        status = write_group(&group, out);
        weft_bcol_group_clear(&group);
    }
    return status;
}

weft_status_t weft_core_world_open(weft_job_t *job, const weft_setting_t *setting)
{
    weft_group_t *world = &job->world;
    *world = (weft_group_t){.setting = setting, .size = job->size};
    const weft_section_t *section =
        weft_core_store_get(job->store, WEFT_SECTION_WORLD, build_world, job);
    if (section == NULL) {
        return WEFT_NO_MEMORY;
    }
    const char *cursor = section->at;
    const counts_t *counts = weft_core_section_take(&cursor, 1, sizeof *counts);
    world->host_count = counts->hosts;
    world->ranks_per_host = counts->ranks_per_host;
    job->places = weft_core_section_take(&cursor, job->size, sizeof *job->places);
    world->places = (weft_place_t *) job->places;
    for (int i = 0; i < WEFT_ARRANGEMENT_COUNT; i++) {
        world->hierarchies[i] = read_hierarchy(&cursor, job->size, counts->arranged_hosts[i]);
    }
    return WEFT_OK;
}
