/* What the plans cost on a large host, by the model in analysis/replay.h.
 *
 *   node TOPOLOGY [RULES [crowded]]      for example: node 'pack:2 l3:8 core:8 pu:1'
 *
 * TOPOLOGY is an hwloc synthetic description, with a rank on each core. Counts are in units of the
 * call's vector: bytes copied into shared memory, bytes copied out of it for each rank, bytes read
 * and written for each rank, and bytes that cross between packages. */
#include <stdio.h>
#include <stdlib.h>

#include "weft/analysis/replay.h"
#include "weft/bcol/planner.h"
#include "weft/bcol/rules/table.h"
#include "weft/fabric/discover/topology.h"

enum { MAX_RANKS = 1024 };

static weft_place_t places[MAX_RANKS];
static weft_error_t error = {"out of memory"};

static void require(bool done)
{
    if (!done) {
        fprintf(stderr, "node: %s\n", error.text);
        exit(EXIT_FAILURE);
    }
}

/* Returns the number of ranks. */
static int place_ranks(const char *description)
{
    hwloc_topology_t topology = NULL;
    require(hwloc_topology_init(&topology) == 0);
    const bool is_loaded = hwloc_topology_set_synthetic(topology, description) == 0 &&
                           hwloc_topology_load(topology) == 0;
    const int size = is_loaded ? hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) : 0;
    if (size < 2 || size > MAX_RANKS) {
        weft_error_set(&error, WEFT_BAD_INPUT,
                       "give a topology of 2 to %d cores, such as 'pack:2 l3:8 core:8 pu:1'.",
                       MAX_RANKS);
        require(false);
    }
    for (int rank = 0; rank < size; rank++) {
        places[rank].at[WEFT_LEVEL_SWITCH] = WEFT_ANYWHERE;
        hwloc_obj_t core = hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, (unsigned) rank);
        require(weft_fabric_place_from_cpuset(topology, core->cpuset, &places[rank]) == WEFT_OK);
    }
    hwloc_topology_destroy(topology);
    return size;
}

static void print_row(weft_planner_t *planner, int size, weft_collective_t collective,
                      size_t vector)
{
    static weft_shape_t shapes[MAX_RANKS];
    static weft_plan_t *plans[MAX_RANKS];
    const size_t unit = weft_plan_collective_in(collective, WEFT_REDUCTIONS) ? sizeof(float) : 1;
    const size_t blocks =
        weft_plan_collective_in(collective, WEFT_WHOLE_VECTOR) ? 1 : (size_t) size;
    const size_t bytes = vector / blocks / unit * unit;
    if (bytes == 0) {
        return;
    }
    for (int rank = 0; rank < size; rank++) {
        weft_explanation_t why;
        shapes[rank] = (weft_shape_t){.collective = collective, .bytes = bytes, .unit = unit};
        require(weft_bcol_planner_build(planner, rank, &shapes[rank], &why, &plans[rank]) ==
                WEFT_OK);
    }
    weft_replay_t replay;
    require(weft_analysis_replay(shapes, plans, places, size, &replay, &error) == WEFT_OK);
    const double whole = (double) (bytes * blocks);
    printf("%-20s %8zu %-14s %7.2f %7.2f %7.2f %7.2f %9ju %10.2f\n",
           weft_plan_collective_name(collective), vector, plans[0]->algorithm,
           (double) replay.copied_in / whole, (double) replay.copied_out / whole / size,
           (double) replay.touched / whole / size,
           (double) replay.crossed[WEFT_LEVEL_PACKAGE] / whole,
           (uintmax_t) replay.lines[WEFT_LEVEL_CACHE], (double) replay.critical_ns / 1000);
    for (int rank = 0; rank < size; rank++) {
        weft_plan_release(plans[rank]);
    }
}

int main(int argc, char **argv)
{
    static const weft_collective_t collectives[] = {WEFT_BCAST, WEFT_REDUCE, WEFT_ALLREDUCE,
                                                    WEFT_ALLGATHER, WEFT_REDUCE_SCATTER_BLOCK};
    const int size = place_ranks(argc > 1 ? argv[1] : "");
    weft_table_t *table = NULL;
    require(weft_bcol_table_create(&(weft_table_sources_t){.rules = argc > 2 ? argv[2] : NULL},
                                   &table, &error) == WEFT_OK);
    const weft_setting_t setting = {
        .table = table, .levels = WEFT_BIT(WEFT_LEVEL_COUNT) - 1, .crowded = argc > 3};
    weft_planner_t *planner = NULL;
    require(weft_bcol_planner_create(&setting, places, size, 0, &planner) == WEFT_OK);

    printf("%-20s %8s %-14s %7s %7s %7s %7s %9s %10s\n", "collective", "vector", "algorithm", "in",
           "out", "touched", "crossed", "L3 lines", "us");
    for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++) {
        for (size_t vector = 64; vector <= 16 << 20; vector *= 4) {
            print_row(planner, size, collectives[i], vector);
        }
    }
    weft_bcol_planner_destroy(planner);
    weft_bcol_table_destroy(table);
    return EXIT_SUCCESS;
}
