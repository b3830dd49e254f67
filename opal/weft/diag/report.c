#include "weft/diag/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/clock.h"
#include "weft/base/minmax.h"
#include "weft/base/save.h"
#include "weft/diag/report_format.h"
#include "weft/diag/report_path.h"
#include "weft/diag/trace.h"
#include "weft/engine/inspect.h"

enum {
    TICK_NS = 20 * WEFT_MS,
    LEAD_NS = 100 * WEFT_MS, /* by which a rank sends before its parent does */
    PATIENCE_SECONDS = 10,   /* for each level of ranks below this one */
};

static int parent_of(int rank)
{
    return (rank - 1) / WEFT_REPORT_RADIX;
}

static int64_t first_child_of(int64_t rank)
{
    return rank * WEFT_REPORT_RADIX + 1;
}

static void read_links(weft_reporter_t *reporter, weft_figures_t *figures)
{
    const weft_context_t *context = reporter->context;
    weft_link_figures_t *links = weft_diag_figures_part(figures, WEFT_PART_LINKS);
    weft_engine_lock(context->engine);
    for (int i = 0; i < WEFT_NET_COUNTER_COUNT; i++) {
        figures->net[i] = weft_net_counter(context->path.net, (weft_net_counter_t) i);
    }
    for (int link = 0; link < figures->counts[WEFT_PART_LINKS]; link++) {
        links[link].counters = weft_net_link_counters(context->path.net, link);
    }
    weft_engine_unlock(context->engine);
    if (context->job.fabric != NULL) {
        weft_diag_tcp_flows_read(&reporter->flows, context, links);
    }
}

static bool has_all_final_figures(const weft_reporter_t *reporter)
{
    const weft_job_t *job = &reporter->context->job;
    for (int i = 0; i < WEFT_REPORT_RADIX && first_child_of(job->rank) + i < job->size; i++) {
        if (reporter->children[i] == NULL || !reporter->children[i]->is_final) {
            return false;
        }
    }
    return true;
}

/* Of this rank and all below it. NULL when out of memory. */
static weft_figures_t *sum_figures(weft_reporter_t *reporter, bool is_final)
{
    const weft_job_t *job = &reporter->context->job;
    const bool meters = weft_core_own_host(job)->first_rank == job->rank;
    weft_figures_t *all[1 + WEFT_REPORT_RADIX] = {
        weft_diag_ledger_read(reporter->ledger, weft_core_link_count(job), meters, is_final)};
    if (all[0] == NULL) {
        return NULL;
    }
    read_links(reporter, all[0]);
    if (meters) {
        *(weft_host_figures_t *) weft_diag_figures_part(all[0], WEFT_PART_HOSTS) =
            (weft_host_figures_t){weft_core_host_of(job, job->rank), reporter->meter,
                                  weft_probe_read(reporter->probe)};
    }
    memcpy(all + 1, reporter->children, sizeof reporter->children);
    weft_figures_t *sum = weft_diag_figures_merge(all, 1 + WEFT_REPORT_RADIX);
    free(all[0]);
    if (sum != NULL) {
        sum->is_final = is_final;
        sum->is_partial |= is_final && !has_all_final_figures(reporter);
    }
    return sum;
}

static const char *why_not_written(int error)
{
    return error == ENXIO || error == ETIMEDOUT ? "nothing is reading from it" : strerror(error);
}

static void say_not_written(const weft_reporter_t *reporter, const char *what, const char *path,
                            int error)
{
    if (error != 0) {
        weft_log("%s: the %s was not written to %s: %s.", reporter->context->job.runtime->host,
                 what, path, why_not_written(error));
    }
}

/* Returns an errno value for the report. A pipe or a device gets only the last one. */
static int write_files(const weft_reporter_t *reporter, weft_figures_t *figures)
{
    const weft_report_t report = {reporter->context, figures, reporter->link_log,
                                  weft_now_ns() - reporter->started_ns};
    if (reporter->trace_path != NULL && figures->is_final) {
        say_not_written(reporter, "trace", reporter->trace_path,
                        weft_save_in_job(reporter->trace_path, weft_diag_trace_print, &report));
    }
    if (reporter->report_path == NULL ||
        (!figures->is_final && weft_save_is_stream(reporter->report_path))) {
        return 0;
    }
    return weft_diag_report_save(&report, reporter->report_path);
}

/* Returns an errno value if rank 0 cannot write the report. */
static int pass_on(weft_reporter_t *reporter, bool is_final)
{
    const weft_job_t *job = &reporter->context->job;
    weft_diag_ledger_enter(reporter->ledger, WEFT_IN_REPORT);
    weft_figures_t *figures = sum_figures(reporter, is_final);
    int error = 0;
    if (figures == NULL) {
        weft_log_no_memory("the report");
    } else if (job->rank != 0) {
        job->runtime->ops->oob_send(job->runtime, WEFT_OOB_REPORT, parent_of(job->rank), figures,
                                    weft_diag_figures_bytes(figures));
    } else {
        error = write_files(reporter, figures);
        say_not_written(reporter, "report", reporter->report_path, is_final ? error : 0);
        if (figures->is_partial && is_final) {
            weft_log(
                "the report is incomplete: some ranks were not heard from, or memory ran out.");
        }
    }
    free(figures);
    weft_diag_ledger_leave(reporter->ledger);
    return error;
}

/* False when out of memory. */
static bool name_file(const weft_job_t *job, const char *given, const char *ending, char **path)
{
    return !weft_core_is_set(given) || (*path = weft_diag_report_path(job, given, ending)) != NULL;
}

static weft_status_t prepare_to_write(weft_reporter_t *reporter)
{
    const weft_job_t *job = &reporter->context->job;
    reporter->link_log = weft_diag_link_log_create(weft_core_link_count(job));
    const bool ready = reporter->link_log != NULL &&
                       name_file(job, job->config->report, ".json", &reporter->report_path) &&
                       name_file(job, job->config->trace, ".trace.json", &reporter->trace_path);
    return ready ? WEFT_OK : WEFT_NO_MEMORY;
}

static bool rewrites(const weft_config_t *config)
{
    return weft_core_is_set(config->report) && config->report_interval > 0;
}

static void warn_unwritable(const weft_job_t *job, const char *what, const char *path, int error)
{
    if (error != 0) {
        weft_log("%s: cannot write the %s to %s: %s. The job goes on, and tries again later. Make "
                 "that path writable, or change coll_weft_%s.",
                 job->runtime->host, what, path, strerror(error), what);
    }
}

/* Writes the first report, if one is due, and checks the paths that are not written yet. */
static void try_paths(weft_reporter_t *reporter)
{
    const weft_job_t *job = &reporter->context->job;
    const char *report = reporter->report_path;
    const char *trace = reporter->trace_path;
    if (report != NULL) {
        warn_unwritable(job, "report", report,
                        rewrites(job->config) ? pass_on(reporter, false) : weft_save_check(report));
    }
    if (trace != NULL) {
        warn_unwritable(job, "trace", trace, weft_save_check(trace));
    }
}

/* The first rounds come sooner, so that a short job that is killed has something to show. */
static void schedule_round(weft_reporter_t *reporter, uint64_t elapsed_ns)
{
    const uint64_t interval_ns =
        (uint64_t) reporter->context->job.config->report_interval * WEFT_SECOND;
    while (reporter->round_ns <= elapsed_ns) {
        reporter->round_ns += weft_min(weft_max(reporter->round_ns, WEFT_SECOND), interval_ns);
    }
}

weft_status_t weft_diag_report_open(weft_reporter_t *reporter, const weft_context_t *context,
                                    weft_stats_t *stats)
{
    const weft_job_t *job = &context->job;
    if (!weft_core_measures(job->config)) {
        return WEFT_OK;
    }
    reporter->context = context;
    const bool meters = weft_core_own_host(job)->first_rank == job->rank;
    if ((meters && weft_probe_open(&reporter->probe, &reporter->meter) != WEFT_OK) ||
        (job->rank == 0 && prepare_to_write(reporter) != WEFT_OK)) {
        return WEFT_NO_MEMORY;
    }
    reporter->ledger = weft_diag_ledger_create(job->rank, job->runtime->thread_multiple,
                                               weft_diag_trace_capacity(job));
    if (reporter->ledger == NULL) {
        return WEFT_NO_MEMORY;
    }
    weft_probe_start(reporter->probe);
    reporter->started_ns = weft_now_ns();
    if (rewrites(job->config)) {
        schedule_round(reporter, 0);
    }
    try_paths(reporter);
    weft_diag_stats_set_ledger(stats, reporter->ledger);
    return WEFT_OK;
}

static void listen_and_look(weft_reporter_t *reporter)
{
    const weft_context_t *context = reporter->context;
    const weft_runtime_t *runtime = context->job.runtime;
    int rank = 0;
    for (weft_figures_t *figures;
         (figures = runtime->ops->oob_receive(runtime, WEFT_OOB_REPORT, &rank)) != NULL;) {
        weft_figures_t **latest = &reporter->children[rank - first_child_of(runtime->rank)];
        free(*latest);
        *latest = figures;
    }
    if (context->job.fabric != NULL) {
        weft_diag_tcp_flows_sample(&reporter->flows);
    }
    if (reporter->link_log != NULL && context->path.ucx != NULL) {
        weft_engine_lock(context->engine);
        weft_diag_link_log_update(reporter->link_log, weft_net_epoch(context->path.net));
        weft_engine_unlock(context->engine);
    }
}

static void tick(weft_reporter_t *reporter, uint64_t now_ns)
{
    const weft_job_t *job = &reporter->context->job;
    listen_and_look(reporter);
    uint64_t elapsed_ns = now_ns - weft_min(now_ns, reporter->started_ns);
    for (int rank = job->rank; rank != 0; rank = parent_of(rank)) {
        elapsed_ns += LEAD_NS;
    }
    if (rewrites(job->config) && elapsed_ns >= reporter->round_ns) {
        schedule_round(reporter, elapsed_ns);
        pass_on(reporter, false);
    }
}

void weft_diag_report_poll(weft_reporter_t *reporter)
{
    if (reporter->ledger == NULL) {
        return;
    }
    const uint64_t now_ns = weft_coarse_now_ns();
    if (now_ns < atomic_load_explicit(&reporter->next_tick_ns, memory_order_relaxed) ||
        atomic_flag_test_and_set(&reporter->ticking)) {
        return;
    }
    if (weft_engine_is_free(reporter->context->engine)) {
        reporter->next_tick_ns = now_ns + TICK_NS;
        tick(reporter, now_ns);
    }
    atomic_flag_clear(&reporter->ticking);
}

bool weft_diag_report_finish(weft_reporter_t *reporter)
{
    const weft_job_t *job = &reporter->context->job;
    if (reporter->give_up_ns == 0) {
        reporter->next_tick_ns = UINT64_MAX;
        reporter->give_up_ns = weft_now_ns();
        for (int64_t rank = first_child_of(job->rank); rank < job->size;
             rank = first_child_of(rank)) {
            reporter->give_up_ns += (uint64_t) PATIENCE_SECONDS * WEFT_SECOND;
        }
    }
    listen_and_look(reporter);
    if (!has_all_final_figures(reporter) && weft_now_ns() < reporter->give_up_ns) {
        return false;
    }
    pass_on(reporter, true);
    return true;
}

void weft_diag_report_close(weft_reporter_t *reporter)
{
    weft_diag_ledger_destroy(reporter->ledger);
    weft_probe_close(reporter->probe);
    weft_diag_tcp_flows_clear(&reporter->flows);
    for (int i = 0; i < WEFT_REPORT_RADIX; i++) {
        free(reporter->children[i]);
    }
    free(reporter->report_path);
    free(reporter->trace_path);
    free(reporter->link_log);
    *reporter = (weft_reporter_t){0};
}
