/* The results of `weft bench`, as a table and as JSON. */
#include <math.h>
#include <string.h>

#include "bench/bench.h"
#include "cli/output.h"
#include "job/tasks.h"
#include "weft/base/words.h"
#include "weft_config.h"

enum { JSON_VERSION = 1, NAME_WIDTH = 22, BYTES_WIDTH = 10, GAP = 2, SPEEDUP_WIDTH = 9 };

typedef enum need { ALWAYS, NONBLOCKING, FULL, PERCENTILES, BOUND, ENERGY } need_t;

static const struct {
    const char *key;
    const char *heading;
    int decimals;
    need_t need;
} METRICS[WEFT_METRIC_COUNT] = {
    [WEFT_METRIC_OVERALL] = {"overall_us", "Overall(us)", 2, NONBLOCKING},
    [WEFT_METRIC_COMPUTE] = {"compute_us", "Compute(us)", 2, NONBLOCKING},
    [WEFT_METRIC_AVG] = {"avg_us", "Avg Latency(us)", 2, ALWAYS},
    [WEFT_METRIC_OVERLAP] = {"overlap_percent", "Overlap(%)", 2, NONBLOCKING},
    [WEFT_METRIC_MIN] = {"min_us", "Min Latency(us)", 2, FULL},
    [WEFT_METRIC_MAX] = {"max_us", "Max Latency(us)", 2, FULL},
    [WEFT_METRIC_ITERATIONS] = {"iterations", "Iterations", 0, FULL},
    [WEFT_METRIC_P50] = {"p50_us", "P50 Tail Lat(us)", 2, PERCENTILES},
    [WEFT_METRIC_P90] = {"p90_us", "P90 Tail Lat(us)", 2, PERCENTILES},
    [WEFT_METRIC_P99] = {"p99_us", "P99 Tail Lat(us)", 2, PERCENTILES},
    [WEFT_METRIC_SPREAD] = {"spread_percent", "+-(%)", 0, ALWAYS},
    [WEFT_METRIC_SHARE] = {"bound_percent", "Bound(%)", 0, BOUND},
    [WEFT_METRIC_ENERGY] = {"microjoules", "Energy(uJ)", 1, ENERGY},
    [WEFT_METRIC_POWER] = {"watts_per_host", "Power(W)", 1, ENERGY},
};

static bool compares(const weft_results_t *results)
{
    return results->libraries[WEFT_LIBRARY_WEFT] && results->libraries[WEFT_LIBRARY_STOCK];
}

static bool is_shown(const weft_results_t *results, const weft_bench_cell_t *cell, int metric)
{
    const bool met[] = {
        [ALWAYS] = true,
        [NONBLOCKING] = cell->task.form == WEFT_FORM_NONBLOCKING,
        [FULL] = results->full,
        [PERCENTILES] = results->method.percentiles,
        [BOUND] = results->bounded,
        [ENERGY] = results->method.energy,
    };
    return met[METRICS[metric].need];
}

static const char *heading_of(const weft_bench_cell_t *cell, int metric)
{
    const bool pure = metric == WEFT_METRIC_AVG && cell->task.form == WEFT_FORM_NONBLOCKING;
    return pure ? "Pure Comm.(us)" : METRICS[metric].heading;
}

static int width_of(const weft_bench_cell_t *cell, int metric)
{
    return GAP + (int) strlen(heading_of(cell, metric));
}

static void print_figure(int width, int decimals, double value)
{
    if (isnan(value)) {
        printf(" %*s", width - 1, "-");
    } else {
        printf(" %*.*f", width - 1, decimals, value);
    }
}

/* Rules off each library's columns with its name. */
static void print_libraries(const weft_results_t *results, const weft_bench_cell_t *cell)
{
    static const char *const names[] = {"Weft ", "Stock Open MPI "};
    for (int library = 0; library < WEFT_LIBRARIES; library++) {
        int left = results->libraries[library] ? -printf("%*s%s", GAP, "", names[library]) : 0;
        for (int metric = 0; metric < WEFT_METRIC_COUNT && results->libraries[library]; metric++) {
            left += is_shown(results, cell, metric) ? width_of(cell, metric) : 0;
        }
        for (; left > 0; left--) {
            putchar('-');
        }
    }
    putchar('\n');
}

static void print_headings(const weft_results_t *results, const weft_bench_cell_t *cell)
{
    if (results->compact) {
        printf("\n%-*s", NAME_WIDTH + BYTES_WIDTH, "#");
        print_libraries(results, cell);
        printf("%-*s%*s", NAME_WIDTH, "# Collective", BYTES_WIDTH, "Size");
    } else {
        printf("\n# %s\n%-*s", weft_tool_task_name(&cell->task), BYTES_WIDTH, "#");
        print_libraries(results, cell);
        printf("%-*s", BYTES_WIDTH, "# Size");
    }
    for (int library = 0; library < WEFT_LIBRARIES; library++) {
        for (int metric = 0; metric < WEFT_METRIC_COUNT && results->libraries[library]; metric++) {
            if (is_shown(results, cell, metric)) {
                printf("%*s", width_of(cell, metric), heading_of(cell, metric));
            }
        }
    }
    printf("%s%s\n", compares(results) ? "  Speedup" : "",
           results->libraries[WEFT_LIBRARY_WEFT] ? "  Algorithm" : "");
}

void weft_tool_results_print_head(const weft_results_t *results)
{
    printf("# Weft " WEFT_VERSION " on %s\n", results->mpi);
    printf("# %d ranks on %d host%s, %s\n", results->ranks, results->hosts,
           weft_plural(results->hosts), results->binding);
    printf("# Datatype: %s%s. Every call has new data, and its result is checked.\n",
           results->element, results->in_place ? ", in place" : "");
    if (results->energy.detail[0] != '\0') {
        printf("# Energy %s%s\n",
               results->method.energy ? "from " : "is unavailable: ", results->energy.detail);
    }
}

void weft_tool_results_print_row(const weft_results_t *results, int index)
{
    const weft_bench_cell_t *cell = &results->cells[index];
    if (index == 0 || !(results->compact || weft_tool_cells_in_series(cell, cell - 1))) {
        print_headings(results, cell);
    }
    if (results->compact) {
        printf("%-*s%*zu", NAME_WIDTH, weft_tool_task_name(&cell->task), BYTES_WIDTH,
               cell->task.bytes);
    } else {
        printf("%-*zu", BYTES_WIDTH, cell->task.bytes);
    }
    for (int library = 0; library < WEFT_LIBRARIES; library++) {
        for (int metric = 0; metric < WEFT_METRIC_COUNT && results->libraries[library]; metric++) {
            if (is_shown(results, cell, metric)) {
                print_figure(width_of(cell, metric), METRICS[metric].decimals,
                             cell->figures[library][metric]);
            }
        }
    }
    if (compares(results)) {
        print_figure(SPEEDUP_WIDTH, 2, weft_tool_cell_speedup(cell));
    }
    printf("%s%s\n", cell->algorithm != NULL ? "  " : "",
           cell->algorithm != NULL ? cell->algorithm : "");
    fflush(stdout);
}

/* The geometric mean over the *count cells that have a speedup. */
static double mean_speedup(const weft_results_t *results, int *count)
{
    double sum = 0;
    *count = 0;
    for (int i = 0; i < results->cell_count; i++) {
        const double speedup = weft_tool_cell_speedup(&results->cells[i]);
        if (isfinite(speedup)) {
            sum += log(speedup);
            ++*count;
        }
    }
    return *count > 0 ? exp(sum / *count) : NAN;
}

void weft_tool_results_print_foot(const weft_results_t *results)
{
    int count = 0;
    const double mean = mean_speedup(results, &count);
    if (count > 1) {
        printf("\n# Weft has %.2f times stock's speed, as a geometric mean of %d rows.\n", mean,
               count);
    }
    bool beats_bound = false;
    for (int i = 0; i < results->cell_count * WEFT_LIBRARIES; i++) {
        beats_bound |=
            results->cells[i / WEFT_LIBRARIES].figures[i % WEFT_LIBRARIES][WEFT_METRIC_SHARE] > 100;
    }
    if (beats_bound) {
        puts("# Above 100% of the bound, the links are faster than the fabric file says, or let "
             "bursts\n# through, or the data took links that the file lacks.");
    }
    if (compares(results) && count < results->cell_count) {
        puts("# A time of '-' would have taken too long. Sizes given with -m are all measured.");
    }
}

static void print_figures_json(weft_json_t *json, const char *key, const double *figures)
{
    if (isnan(figures[WEFT_METRIC_AVG])) {
        weft_json_literal(json, key, "null");
        return;
    }
    weft_json_open(json, key, '{');
    for (int metric = 0; metric < WEFT_METRIC_COUNT; metric++) {
        if (metric == WEFT_METRIC_ITERATIONS) {
            weft_json_count(json, METRICS[metric].key, (uint64_t) figures[metric]);
        } else {
            weft_tool_json_real(json, METRICS[metric].key, figures[metric]);
        }
    }
    weft_json_close(json, '}');
}

void weft_tool_results_print_json(FILE *out, const void *subject)
{
    const weft_results_t *results = subject;
    weft_json_t json = weft_tool_json_begin(out, "bench", JSON_VERSION);
    weft_json_string(&json, "weft_version", WEFT_VERSION);
    weft_json_string(&json, "mpi", results->mpi);
    weft_json_count(&json, "ranks", results->ranks);
    weft_json_count(&json, "hosts", results->hosts);
    weft_json_string(&json, "binding", results->binding);
    weft_json_string(&json, "datatype", results->element);
    weft_json_bool(&json, "in_place", results->in_place);
    if (results->energy.detail[0] == '\0') { /* it was not asked for */
        weft_json_literal(&json, "energy", "null");
    } else {
        weft_json_open(&json, "energy", '{');
        weft_json_string(&json, "state", weft_probe_state_name(results->energy.state));
        weft_json_string(&json, "detail", results->energy.detail);
        weft_json_close(&json, '}');
    }
    weft_tool_json_real(&json, "mean_speedup", mean_speedup(results, &(int){0}));
    weft_json_open(&json, "cells", '[');
    for (int i = 0; i < results->cell_count; i++) {
        const weft_bench_cell_t *cell = &results->cells[i];
        weft_json_open(&json, NULL, '{');
        weft_json_string(&json, "collective", weft_plan_collective_name(cell->task.collective));
        weft_json_string(&json, "form", weft_form_name(cell->task.form));
        weft_json_count(&json, "bytes", cell->task.bytes);
        weft_json_string(&json, "algorithm", cell->algorithm);
        weft_tool_json_real(&json, "speedup", weft_tool_cell_speedup(cell));
        weft_tool_json_real(&json, "bound_us", cell->bound_us);
        print_figures_json(&json, "weft", cell->figures[WEFT_LIBRARY_WEFT]);
        print_figures_json(&json, "stock", cell->figures[WEFT_LIBRARY_STOCK]);
        weft_json_close(&json, '}');
    }
    weft_json_close(&json, ']');
    weft_json_close(&json, '}');
}
