#include "weft/diag/report_format.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "weft/base/clock.h"
#include "weft/base/json.h"
#include "weft/base/save.h"
#include "weft/diag/verdict.h"
#include "weft_config.h"

enum { MAX_LISTED_RANKS = 512 };

typedef struct judged_report {
    const weft_report_t *report;
    weft_link_verdict_t *verdicts; /* by link */
    weft_link_status_t *statuses;  /* likewise */
} judged_report_t;

static void print_seconds(weft_json_t *json, const char *key, uint64_t ns)
{
    weft_json_amount(json, key, (double) ns / WEFT_SECOND);
}

static void print_sums(weft_json_t *json, const weft_usage_t *first, const weft_usage_t *end)
{
    weft_usage_t sum = {0};
    for (const weft_usage_t *usage = first; usage < end; usage++) {
        sum.calls += usage->calls;
        sum.bytes += usage->bytes;
        sum.nanoseconds += usage->nanoseconds;
    }
    weft_json_count(json, "calls", sum.calls);
    weft_json_count(json, "bytes", sum.bytes);
    print_seconds(json, "seconds", sum.nanoseconds);
}

static void print_algorithms(weft_json_t *json, const weft_usage_t *first, const weft_usage_t *end)
{
    weft_json_open(json, "algorithms", '[');
    for (const weft_usage_t *next = first; first < end; first = next) {
        while (next < end && weft_diag_usage_key_compare_kinds(&first->key, &next->key) == 0) {
            next++;
        }
        weft_json_open(json, NULL, '{');
        weft_json_string(json, "name", first->key.algorithm);
        weft_json_string(json, "form", weft_form_name(first->key.form));
        print_sums(json, first, next);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
}

static void print_collectives(weft_json_t *json, const weft_usage_t *first, const weft_usage_t *end)
{
    weft_json_open(json, "collectives", '{');
    for (const weft_usage_t *next = first; first < end; first = next) {
        while (next < end && next->key.collective == first->key.collective) {
            next++;
        }
        weft_json_open(json, weft_plan_collective_name(first->key.collective), '{');
        print_sums(json, first, next);
        print_algorithms(json, first, next);
        weft_json_close(json, '}');
    }
    weft_json_close(json, '}');
}

static void print_calls(weft_json_t *json, const weft_usage_t *first, const weft_usage_t *end)
{
    weft_json_open(json, "call_list", '[');
    for (const weft_usage_t *usage = first; usage < end; usage++) {
        const weft_usage_key_t *key = &usage->key;
        const bool is_folded = key->comm_size == 0;
        const uint64_t moving_ns = usage->calls * usage->least_ns;
        weft_json_open(json, NULL, '{');
        weft_json_string(json, "collective", weft_plan_collective_name(key->collective));
        weft_json_string(json, "form", weft_form_name(key->form));
        weft_json_string(json, "algorithm", key->algorithm);
        weft_json_string(json, "communicator", is_folded ? NULL : key->communicator);
        weft_json_known(json, "ranks", (uint64_t) key->comm_size);
        if (is_folded) {
            weft_json_literal(json, "size_class", "null");
        } else {
            weft_json_count(json, "size_class", weft_diag_size_class_start(key->size_class));
        }
        print_sums(json, usage, usage + 1);
        weft_json_amount(json, "waiting_seconds",
                         is_folded ? NAN : (double) (usage->nanoseconds - moving_ns) / WEFT_SECOND);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
}

static void print_times(weft_json_t *json, const weft_rank_figures_t *rank)
{
    const uint64_t mpi_ns = weft_diag_rank_mpi_ns(rank) - rank->ns[WEFT_IN_REPORT];
    print_seconds(json, "seconds", rank->elapsed_ns);
    print_seconds(json, "collective_seconds", rank->ns[WEFT_IN_COLLECTIVE]);
    print_seconds(json, "message_seconds",
                  mpi_ns - rank->ns[WEFT_IN_COLLECTIVE] - rank->ns[WEFT_IN_FINALIZE]);
    print_seconds(json, "finalize_seconds", rank->ns[WEFT_IN_FINALIZE]);
    weft_json_count(json, "messages", rank->sent.calls);
    weft_json_count(json, "message_bytes", rank->sent.bytes);
}

static void print_totals(weft_json_t *json, const weft_rank_figures_t *ranks, int count)
{
    weft_rank_figures_t sum = {0};
    for (const weft_rank_figures_t *rank = ranks; rank < ranks + count; rank++) {
        sum.elapsed_ns += rank->elapsed_ns;
        sum.sent.calls += rank->sent.calls;
        sum.sent.bytes += rank->sent.bytes;
        for (int activity = 0; activity < WEFT_ACTIVITY_COUNT; activity++) {
            sum.ns[activity] += rank->ns[activity];
        }
    }
    weft_json_open(json, "totals", '{');
    weft_json_count(json, "ranks", (uint64_t) count);
    print_times(json, &sum);
    weft_json_close(json, '}');
}

/* In a large job, the half of the list that waited least is whole, and the rest is a sample. */
static void print_ranks(weft_json_t *json, const weft_job_t *job, const weft_rank_figures_t *ranks,
                        int count)
{
    enum { WHOLE = MAX_LISTED_RANKS / 2 };
    const int stride = count <= MAX_LISTED_RANKS ? 1 : (count - 1) / WHOLE;
    weft_json_open(json, "rank_list", '[');
    for (int i = 0; i < count; i++) {
        if (i >= WHOLE && (count - 1 - i) % stride != 0) {
            continue;
        }
        weft_json_open(json, NULL, '{');
        weft_json_count(json, "rank", (uint64_t) ranks[i].rank);
        weft_json_string(json, "host", job->hosts[weft_core_host_of(job, ranks[i].rank)].name);
        print_times(json, &ranks[i]);
        weft_json_amount(json, "late_seconds", weft_diag_rank_late_seconds(ranks, count, i));
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
}

static void print_messages(weft_json_t *json, const weft_figures_t *figures)
{
    weft_json_open(json, "message_list", '[');
    for (int i = 0; i < WEFT_SIZE_CLASSES; i++) {
        if (figures->sent[i].calls != 0) {
            weft_json_open(json, NULL, '{');
            weft_json_count(json, "size_class", weft_diag_size_class_start(i));
            weft_json_count(json, "messages", figures->sent[i].calls);
            weft_json_count(json, "bytes", figures->sent[i].bytes);
            weft_json_close(json, '}');
        }
    }
    weft_json_close(json, ']');
}

static void print_net(weft_json_t *json, const weft_figures_t *figures)
{
    weft_json_open(json, "net", '{');
    for (int i = 0; i < WEFT_NET_COUNTER_COUNT; i++) {
        weft_json_count(json, weft_net_counter_infos[i].name, figures->net[i]);
    }
    weft_json_close(json, '}');
}

static void print_link(weft_json_t *json, const judged_report_t *judged, int index)
{
    const weft_fabric_t *fabric = judged->report->context->job.fabric;
    const weft_link_t *link = &fabric->links[index];
    const weft_link_figures_t *links =
        weft_diag_figures_part(judged->report->figures, WEFT_PART_LINKS);
    const weft_link_counters_t *counters = &links[index].counters;
    weft_json_open(json, NULL, '{');
    weft_json_open(json, "ends", '[');
    for (int end = 0; end < 2; end++) {
        weft_json_open(json, NULL, '{');
        weft_json_string(json, "name", fabric->vertices[link->vertex[end]].name);
        weft_json_string(json, "port", link->port[end]);
        weft_json_count(json, "bytes_sent", counters->bytes[end]);
        weft_json_count(json, "tcp_bytes_sent", links[index].tcp.bytes[end]);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
    weft_json_known(json, "bits_per_second", link->bits_per_second);
    weft_json_known(json, "latency_ns", link->latency_ns);
    weft_json_known(json, "measured_bits_per_second", judged->verdicts[index].bits_per_second);
    weft_json_bool(json, "slow", judged->verdicts[index].is_slow);
    weft_json_string(json, "status", weft_net_link_status_name(judged->statuses[index]));
    weft_json_count(json, "bytes", counters->bytes[0] + counters->bytes[1]);
    weft_json_count(json, "streams", counters->streams);
    weft_json_count(json, "reinjections", counters->reinjections);
    weft_json_count(json, "route_changes", counters->route_changes);
    weft_json_close(json, '}');
}

static int by_host(const void *a, const void *b)
{
    return ((const weft_host_figures_t *) a)->host - ((const weft_host_figures_t *) b)->host;
}

static void print_host(weft_json_t *json, const weft_report_t *report, int index)
{
    const weft_host_t *host = &report->context->job.hosts[index];
    const weft_host_figures_t *figures =
        bsearch(&(weft_host_figures_t){.host = index},
                weft_diag_figures_part(report->figures, WEFT_PART_HOSTS),
                (size_t) report->figures->counts[WEFT_PART_HOSTS], sizeof *figures, by_host);
    weft_json_open(json, NULL, '{');
    weft_json_string(json, "name", host->name);
    weft_json_count(json, "ranks", (uint64_t) host->rank_count);
    weft_json_open(json, "energy", '{');
    weft_json_amount(json, "joules", figures != NULL ? figures->energy.joules : NAN);
    weft_json_amount(json, "watts", figures != NULL ? figures->energy.watts : NAN);
    weft_json_string(json, "state",
                     figures != NULL ? weft_probe_state_name(figures->meter.state) : NULL);
    weft_json_string(json, "detail", figures != NULL ? figures->meter.detail : NULL);
    weft_json_close(json, '}');
    weft_json_close(json, '}');
}

static void print_head(weft_json_t *json, const weft_report_t *report)
{
    const weft_job_t *job = &report->context->job;
    const char *path = report->context->path.ucx != NULL ? "ucx" : "pml";
    weft_json_string(json, "format", "weft-report");
    weft_json_count(json, "version", WEFT_REPORT_VERSION);
    weft_json_string(json, "weft_version", WEFT_VERSION);
    weft_json_string(json, "job", job->id);
    weft_json_count(json, "ranks", (uint64_t) job->size);
    weft_json_string(json, "path", job->host_count > 1 ? path : NULL);
    print_seconds(json, "seconds", report->elapsed_ns);
    weft_json_bool(json, "observed", job->config->observe);
    weft_json_bool(json, "finished", report->figures->is_final);
    weft_json_bool(json, "complete", report->figures->is_final && !report->figures->is_partial);
}

static void print_report(FILE *out, const void *subject)
{
    const judged_report_t *judged = subject;
    const weft_figures_t *figures = judged->report->figures;
    const weft_job_t *job = &judged->report->context->job;
    const weft_usage_t *usages = weft_diag_figures_part(figures, WEFT_PART_USAGES);
    const weft_rank_figures_t *ranks = weft_diag_figures_part(figures, WEFT_PART_RANKS);
    weft_json_t json = {.out = out};
    weft_json_open(&json, NULL, '{');
    print_head(&json, judged->report);
    print_collectives(&json, usages, usages + figures->counts[WEFT_PART_USAGES]);
    print_totals(&json, ranks, figures->counts[WEFT_PART_RANKS]);
    print_calls(&json, usages, usages + figures->counts[WEFT_PART_USAGES]);
    print_messages(&json, figures);
    print_ranks(&json, job, ranks, figures->counts[WEFT_PART_RANKS]);
    print_net(&json, figures);
    weft_json_open(&json, "link_list", '[');
    for (int link = 0; link < weft_core_link_count(job); link++) {
        print_link(&json, judged, link);
    }
    weft_json_close(&json, ']');
    weft_json_open(&json, "host_list", '[');
    for (int host = 0; host < job->host_count; host++) {
        print_host(&json, judged->report, host);
    }
    weft_json_close(&json, ']');
    weft_json_close(&json, '}');
}

static void judge(const judged_report_t *judged)
{
    const weft_context_t *context = judged->report->context;
    const weft_figures_t *figures = judged->report->figures;
    weft_diag_ranks_sort(weft_diag_figures_part(figures, WEFT_PART_RANKS),
                         figures->counts[WEFT_PART_RANKS]);
    qsort(weft_diag_figures_part(figures, WEFT_PART_HOSTS),
          (size_t) figures->counts[WEFT_PART_HOSTS], sizeof(weft_host_figures_t), by_host);
    if (context->job.fabric == NULL) {
        return;
    }
    weft_diag_links_judge(context->job.fabric, weft_diag_figures_part(figures, WEFT_PART_LINKS),
                          judged->report->link_log, judged->verdicts);
    weft_engine_lock(context->engine);
    for (int link = 0; link < context->job.fabric->link_count; link++) {
        judged->statuses[link] = weft_net_link_status(context->path.net, link);
    }
    weft_engine_unlock(context->engine);
}

int weft_diag_report_save(const weft_report_t *report, const char *path)
{
    const size_t links = (size_t) weft_core_link_count(&report->context->job) + 1;
    const judged_report_t judged = {report, calloc(links, sizeof *judged.verdicts),
                                    calloc(links, sizeof *judged.statuses)};
    int error = ENOMEM;
    if (judged.verdicts != NULL && judged.statuses != NULL) {
        judge(&judged);
        error = weft_save_in_job(path, print_report, &judged);
    }
    free(judged.verdicts);
    free(judged.statuses);
    return error;
}
