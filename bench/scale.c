/* How planning grows with the fabric. For 64 to 4,096 hosts on links of 100 Gb/s, one rank plans
 * an allreduce of 1 GiB. Each row runs in a process of its own, so that its peak memory is its own.
 * Exits with 1 if a row takes a second or 64 MiB, or is predicted below 80% of the bound. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../test/unit/support/fabrics.h"
#include "weft/analysis/forecast.h"
#include "weft/fabric/select.h"

enum { GIB = 1 << 30, MAX_MIB = 64 };

typedef enum family { FAT_TREE, DRAGONFLY, TORUS, FAMILY_COUNT } family_t;

static const char *const family_names[] = {"fat tree", "dragonfly", "torus"};

/* Each has width^3 hosts. */
static weft_fabric_t *build_fabric(family_t family, int width)
{
    if (family == FAT_TREE) {
        return sample_fat_tree(width);
    }
    return family == DRAGONFLY ? sample_dragonfly(2 * width, width, width / 2)
                               : sample_torus(width, width, width);
}

static void require(bool done)
{
    if (!done) {
        fputs("scale: planning failed\n", stderr);
        _exit(2);
    }
}

/* Frees nothing, since its process ends with it. */
static bool run_row(family_t family, int width)
{
    const weft_fabric_t *fabric = build_fabric(family, width);
    const int hosts = sample_host_count(fabric);
    weft_place_t *places = calloc(hosts, sizeof *places);
    weft_table_t *table = NULL;
    weft_error_t error;
    require(places != NULL &&
            weft_bcol_table_create(&(weft_table_sources_t){0}, &table, &error) == WEFT_OK);
    for (int host = 0; host < hosts; host++) {
        places[host] = weft_fabric_place_unbound(fabric, host);
    }
    const weft_setting_t setting = {.table = table,
                                    .fabric = fabric,
                                    .levels = WEFT_BIT(WEFT_LEVEL_COUNT) - 1,
                                    .source_routed = true};
    const weft_shape_t shape = {
        .collective = WEFT_ALLREDUCE, .bytes = GIB, .unit = sizeof(float), .calls = UINT32_MAX};

    weft_planner_t *planner = NULL;
    weft_plan_t *plan = NULL;
    const clock_t start = clock();
    require(weft_bcol_planner_create(&setting, places, hosts, hosts / 2, &planner) == WEFT_OK &&
            weft_bcol_planner_get(planner, &shape, &plan) == WEFT_OK);
    const double seconds = (double) (clock() - start) / CLOCKS_PER_SEC;
    free(places);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    const double mib = (double) usage.ru_maxrss / 1024;

    weft_forecast_t forecast;
    require(weft_analysis_forecast(planner, &shape, &forecast) == WEFT_OK);
    const double share = (double) forecast.bound_ns / (double) forecast.predicted_ns;
    printf("%-10s %6d %9.3f %9.1f %6d %6d %6d %13.1f %8.0f%%\n", family_names[family], hosts,
           seconds, mib, forecast.trees, forecast.depth, plan->step_count,
           (double) forecast.predicted_ns / 1e6, 100 * share);
    return seconds < 1 && mib < MAX_MIB && share >= 0.8;
}

int main(void)
{
    static const int widths[] = {4, 6, 8, 12, 16};
    bool held = true;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%-10s %6s %9s %9s %6s %6s %6s %13s %9s\n", "fabric", "hosts", "CPU secs", "peak MiB",
           "trees", "depth", "steps", "predicted ms", "of bound");
    for (family_t family = 0; family < FAMILY_COUNT; family++) {
        for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
            const pid_t child = fork();
            if (child == 0) {
                _exit(run_row(family, widths[i]) ? 0 : 1);
            }
            int status = 1;
            held &= child > 0 && waitpid(child, &status, 0) == child && status == 0;
        }
    }
    return held ? 0 : 1;
}
