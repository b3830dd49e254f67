/* The search, in three passes, each of which shares its time evenly between its points:
 * the given rules against the defaults; algorithms and then their knobs at every third size; and
 * the thresholds between sizes whose winners differ. */
#include <math.h>

#include "cli/progress.h"
#include "job/tasks.h"
#include "tune/tune.h"
#include "weft/base/size.h"

enum {
    COMPARISON_CALLS = 10, /* the fewest that a comparison makes */
    USUAL_SAMPLES = 20,    /* for one point */
    MAX_VALUES = 6,
};

/* The parts of the budget by which the first two passes end. */
static const double DEFAULTS_SHARE = 0.3;
static const double ALGORITHMS_SHARE = 0.85;

static const weft_tool_config_t DEFAULTS = {.entry = &weft_bcol_default_entry};

typedef struct search {
    weft_tuner_t *tuner;
    double start;
    double budget;
} search_t;

/* The best that has been seen at a point. */
typedef struct scan {
    weft_tuner_t *tuner;
    const weft_point_t *point;
    double each; /* seconds for a sample */
    double deadline;
    weft_tool_config_t best;
    double cost;
} scan_t;

static void try_config(scan_t *scan, weft_tool_config_t config)
{
    if (weft_tool_tuner_clock(scan->tuner) < scan->deadline &&
        !weft_tool_configs_equal(&config, &scan->best)) {
        const double cost = weft_tool_tuner_sample(scan->tuner, scan->point, &config, scan->each);
        if (cost < scan->cost) {
            scan->cost = cost;
            scan->best = config;
        }
    }
}

/* Tries each value below `limit`. */
static void try_knob(scan_t *scan, weft_knob_t knob, const size_t values[MAX_VALUES], size_t limit)
{
    for (int i = 0; i < MAX_VALUES && values[i] != 0 && values[i] < limit; i++) {
        weft_tool_config_t config = scan->best;
        *weft_bcol_knob(&config.knobs, knob) = values[i];
        try_config(scan, config);
    }
}

static void try_knobs(scan_t *scan)
{
    static const size_t radixes[MAX_VALUES] = {1, 2, 4, 8, 16, 64};
    static const size_t trees[MAX_VALUES] = {1, 2, 4, 8};
    static const size_t fragments[MAX_VALUES] = {4 << 10,  16 << 10,  32 << 10,
                                                 64 << 10, 256 << 10, 1 << 20};
    const size_t hosts = (size_t) scan->tuner->session->host_count;
    const size_t local = (size_t) scan->tuner->session->most_on_a_host;
    try_knob(scan, WEFT_KNOB_FRAGMENT, fragments, scan->point->task.bytes);
    try_knob(scan, WEFT_KNOB_RADIX, radixes, hosts > 2 ? 2 * hosts : 0);
    try_knob(scan, WEFT_KNOB_HOST_RADIX, radixes, local > 2 ? 2 * local : 0);
    try_knob(scan, WEFT_KNOB_TREES, trees, hosts > 1 ? 2 * hosts : 0);
}

/* The scan picks up knobs by chance. Each stays only if the config wins against itself without it.
 */
static void drop_idle_knobs(scan_t *scan, double seconds)
{
    for (weft_knob_t knob = 0; knob < WEFT_KNOB_COUNT; knob++) {
        if (*weft_bcol_knob(&scan->best.knobs, knob) != 0) {
            weft_point_t without = {.task = scan->point->task, .config = scan->best, .before = NAN};
            *weft_bcol_knob(&without.config.knobs, knob) = 0;
            weft_tool_tuner_compare(scan->tuner, &without, &scan->best, seconds / WEFT_KNOB_COUNT);
            scan->best = without.config;
        }
    }
}

/* The nearest searched point of the same collective, in the direction of `step`; or NULL. */
static weft_point_t *neighbour(const weft_tuner_t *tuner, const weft_point_t *point, int step)
{
    for (int i = (int) (point - tuner->points) + step;
         i >= 0 && i < tuner->point_count &&
         tuner->points[i].task.collective == point->task.collective;
         i += step) {
        if (tuner->points[i].searched) {
            return &tuner->points[i];
        }
    }
    return NULL;
}

static void compare_with_defaults(weft_tuner_t *tuner, weft_point_t *point, double seconds)
{
    weft_tool_tuner_compare(tuner, point, &DEFAULTS, seconds);
}

/* Samples are short, and the least of many is biased low. So the best must also win a comparison.
 */
static void search_algorithms(weft_tuner_t *tuner, weft_point_t *point, double seconds)
{
    const double scan_seconds = 0.5 * seconds;
    scan_t scan = {.tuner = tuner,
                   .point = point,
                   .each = scan_seconds / USUAL_SAMPLES,
                   .deadline = weft_tool_tuner_clock(tuner) + scan_seconds,
                   .cost = INFINITY};
    const weft_point_t *below = neighbour(tuner, point, -1);
    if (below != NULL && below->config.entry != NULL &&
        !weft_tool_configs_equal(&below->config, &DEFAULTS)) {
        try_config(&scan, below->config);
    }
    for (int i = 0; weft_bcol_entries[i] != NULL; i++) {
        if (weft_plan_collective_in(point->task.collective, weft_bcol_entries[i]->collectives)) {
            try_config(&scan, (weft_tool_config_t){.entry = weft_bcol_entries[i]});
        }
    }
    if (isfinite(scan.cost)) {
        try_knobs(&scan);
        drop_idle_knobs(&scan, 0.3 * seconds);
        weft_tool_tuner_compare(tuner, point, &scan.best, 0.3 * seconds);
    }
}

/* Of two configs, the one to keep unless it is beaten: the defaults, or else the given rules. */
static const weft_tool_config_t *safer_config(const weft_tool_config_t *a,
                                              const weft_tool_config_t *b)
{
    if (weft_tool_configs_equal(a, &DEFAULTS) || weft_tool_configs_equal(b, &DEFAULTS)) {
        return &DEFAULTS;
    }
    return b->entry == NULL ? b : a;
}

static void search_threshold(weft_tuner_t *tuner, weft_point_t *point, double seconds)
{
    const weft_tool_config_t *below = &neighbour(tuner, point, -1)->config;
    const weft_tool_config_t *above = &neighbour(tuner, point, 1)->config;
    weft_tool_tuner_compare(
        tuner, point, weft_tool_configs_equal(&point->config, below) ? above : below, seconds);
    point->before = point->after = NAN; /* the comparison was not against the given rules */
}

static bool is_searched(const weft_tuner_t *tuner, const weft_point_t *point)
{
    (void) tuner;
    return point->searched;
}

static bool is_at_threshold(const weft_tuner_t *tuner, const weft_point_t *point)
{
    return !point->searched && !weft_tool_configs_equal(&neighbour(tuner, point, -1)->config,
                                                        &neighbour(tuner, point, 1)->config);
}

/* The least time that a comparison at the point is likely to take. */
static double least_seconds(const weft_tuner_t *tuner, const weft_point_t *point)
{
    const weft_point_t *below = neighbour(tuner, point, -1);
    if (point->wall > 0 || below == NULL) {
        return COMPARISON_CALLS * point->wall;
    }
    const weft_point_t *further = neighbour(tuner, below, -1);
    const double growth = further != NULL ? fmax(0, below->wall - further->wall) : 0;
    const double scale = (double) point->task.bytes / (double) below->task.bytes;
    return below->wall > 0 ? COMPARISON_CALLS * (below->wall + growth * scale) : INFINITY;
}

static void run_pass(const search_t *search, double share,
                     bool (*wanted)(const weft_tuner_t *, const weft_point_t *),
                     void (*visit)(weft_tuner_t *, weft_point_t *, double))
{
    weft_tuner_t *tuner = search->tuner;
    weft_point_t *const end = tuner->points + tuner->point_count;
    int left = 0;
    for (const weft_point_t *point = tuner->points; point < end; point++) {
        left += wanted(tuner, point);
    }
    for (weft_point_t *point = tuner->points; point < end && !tuner->failed; point++) {
        if (!wanted(tuner, point)) {
            continue;
        }
        const double spent = weft_tool_tuner_clock(tuner) - search->start;
        const double spare = share * search->budget - spent;
        const double fair = spare / left--;
        const double least = least_seconds(tuner, point);
        weft_tool_progress_show(spent / search->budget, "%s, %s", weft_tool_task_name(&point->task),
                                weft_size_text(point->task.bytes, " ").text);
        /* A slow point may take more than its share, but must leave the others most of theirs. */
        if (spare > 0 && least < fmax(fair, spare / 4)) {
            visit(tuner, point, fmax(fair, least));
        }
    }
}

void weft_tool_tuner_search(weft_tuner_t *tuner, double budget)
{
    const search_t search = {tuner, weft_tool_tuner_clock(tuner), budget};
    if (tuner->given_rules[0] != '\0' || tuner->given_rules_file[0] != '\0') {
        run_pass(&search, DEFAULTS_SHARE, is_searched, compare_with_defaults);
    }
    run_pass(&search, ALGORITHMS_SHARE, is_searched, search_algorithms);
    for (weft_point_t *point = tuner->points; point < tuner->points + tuner->point_count; point++) {
        if (!point->searched) {
            point->config = *safer_config(&neighbour(tuner, point, -1)->config,
                                          &neighbour(tuner, point, 1)->config);
        }
    }
    run_pass(&search, 1, is_at_threshold, search_threshold);
    weft_tool_progress_clear();
}
