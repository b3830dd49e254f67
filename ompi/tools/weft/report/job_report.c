#include "report/job_report.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "cli/memory.h"
#include "plan/bounds.h"
#include "weft/base/minmax.h"
#include "weft/base/text.h"
#include "weft/base/words.h"

enum { NEWEST_VERSION = 1, MAX_MIB = 256, MAX_RANKS = 1 << 24 };

/* These give a neutral value for a key that is absent or has another type. */
static const char *text_at(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? weft_tool_format("%s", text) : otherwise;
}

static double real_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) && json_number_value(value) >= 0 ? json_number_value(value) : NAN;
}

static uint64_t count_at(const json_t *object, const char *key)
{
    return isnan(real_at(object, key)) ? 0 : (uint64_t) fmin(real_at(object, key), 1e19);
}

static int ranks_at(const json_t *object, const char *key)
{
    return (int) weft_min(count_at(object, key), MAX_RANKS);
}

static void add_call(weft_job_report_t *report, const json_t *entry, const char *name,
                     const char *algorithm)
{
    weft_collective_t collective = 0;
    while (collective < WEFT_COLLECTIVE_COUNT &&
           strcmp(name, weft_plan_collective_name(collective)) != 0) {
        collective++;
    }
    const weft_reported_call_t call = {.name = name,
                                       .collective = collective,
                                       .form = text_at(entry, "form", ""),
                                       .algorithm = algorithm,
                                       .communicator = text_at(entry, "communicator", NULL),
                                       .ranks = ranks_at(entry, "ranks"),
                                       .size_class = count_at(entry, "size_class"),
                                       .calls = count_at(entry, "calls"),
                                       .bytes = count_at(entry, "bytes"),
                                       .seconds = fmax(0, real_at(entry, "seconds")),
                                       .waiting_seconds = real_at(entry, "waiting_seconds"),
                                       .bound_seconds = NAN};
    if (call.calls > 0) {
        report->calls[report->call_count++] = call;
    }
}

static int by_falling_time(const void *left, const void *right)
{
    const weft_reported_call_t *a = left;
    const weft_reported_call_t *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

/* Release 1.0 tells calls apart only by their algorithms. */
static void read_calls(const json_t *root, weft_job_report_t *report)
{
    const json_t *list = json_object_get(root, "call_list");
    json_t *collectives = list == NULL ? json_object_get(root, "collectives") : NULL;
    const char *name = NULL;
    const json_t *collective = NULL;
    size_t count = json_array_size(list);
    json_object_foreach(collectives, name, collective)
    {
        count += json_array_size(json_object_get(collective, "algorithms"));
    }
    report->calls = weft_tool_alloc(count, sizeof *report->calls);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        add_call(report, entry, text_at(entry, "collective", ""), text_at(entry, "algorithm", ""));
    }
    json_object_foreach(collectives, name, collective)
    {
        const json_t *algorithms = json_object_get(collective, "algorithms");
        for (size_t i = 0; i < json_array_size(algorithms); i++) {
            const json_t *entry = json_array_get(algorithms, i);
            add_call(report, entry, weft_tool_format("%s", name), text_at(entry, "name", ""));
        }
    }
    qsort(report->calls, (size_t) report->call_count, sizeof *report->calls, by_falling_time);
}

static weft_reported_rank_t read_rank(const json_t *entry, const char *number)
{
    return (weft_reported_rank_t){.rank = ranks_at(entry, number),
                                  .host = text_at(entry, "host", ""),
                                  .seconds = real_at(entry, "seconds"),
                                  .collective_seconds = real_at(entry, "collective_seconds"),
                                  .message_seconds = real_at(entry, "message_seconds"),
                                  .finalize_seconds = real_at(entry, "finalize_seconds"),
                                  .late_seconds = real_at(entry, "late_seconds"),
                                  .messages = count_at(entry, "messages"),
                                  .message_bytes = count_at(entry, "message_bytes")};
}

static void read_ranks(const json_t *root, weft_job_report_t *report)
{
    report->totals = read_rank(json_object_get(root, "totals"), "ranks");
    const json_t *ranks = json_object_get(root, "rank_list");
    report->rank_list = weft_tool_alloc(json_array_size(ranks), sizeof *report->rank_list);
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        report->rank_list[report->rank_count++] = read_rank(json_array_get(ranks, i), "rank");
    }
    const json_t *classes = json_object_get(root, "message_list");
    report->messages = weft_tool_alloc(json_array_size(classes), sizeof *report->messages);
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *entry = json_array_get(classes, i);
        report->messages[report->message_class_count++] = (weft_reported_messages_t){
            count_at(entry, "size_class"), count_at(entry, "messages"), count_at(entry, "bytes")};
    }
}

/* Returns false unless it has a status, joins two things, and names only hosts of the job. */
static bool read_link(const json_t *entry, weft_fabric_t *fabric, weft_reported_link_t *figures)
{
    weft_link_t link = {.bits_per_second = count_at(entry, "bits_per_second"),
                        .latency_ns = count_at(entry, "latency_ns")};
    *figures = (weft_reported_link_t){.measured_bits_per_second =
                                          count_at(entry, "measured_bits_per_second"),
                                      .reinjections = count_at(entry, "reinjections"),
                                      .is_slow = json_is_true(json_object_get(entry, "slow")),
                                      .status = text_at(entry, "status", "up")};
    if (!weft_matches_any(figures->status, (const char *const[]){"up", "suspect", "down", NULL})) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        const json_t *end = json_array_get(json_object_get(entry, "ends"), (size_t) i);
        const char *name = text_at(end, "name", NULL);
        if (name == NULL) {
            return false;
        }
        link.port[i] = (char *) text_at(end, "port", NULL);
        link.vertex[i] = link.port[i] != NULL
                             ? weft_fabric_find(fabric, name, WEFT_VERTEX_HOST)
                             : weft_tool_add_vertex(fabric, name, WEFT_VERTEX_SWITCH);
        figures->bytes[i] = weft_max(count_at(end, "bytes_sent"), count_at(end, "tcp_bytes_sent"));
    }
    if (link.vertex[0] == WEFT_NO_VERTEX || link.vertex[1] == WEFT_NO_VERTEX ||
        link.vertex[0] == link.vertex[1]) {
        return false;
    }
    weft_tool_add_link(fabric, link);
    return true;
}

static weft_status_t read_fabric(const json_t *root, const weft_source_t *source,
                                 weft_job_report_t *report)
{
    const json_t *hosts = json_object_get(root, "host_list");
    const json_t *links = json_object_get(root, "link_list");
    report->fabric = weft_tool_need(weft_fabric_create());
    report->host_ranks = weft_tool_alloc(json_array_size(hosts), sizeof *report->host_ranks);
    report->links = weft_tool_alloc(json_array_size(links), sizeof *report->links);
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *entry = json_array_get(hosts, i);
        const int host =
            weft_tool_add_vertex(report->fabric, text_at(entry, "name", ""), WEFT_VERTEX_HOST);
        report->host_ranks[host] = ranks_at(entry, "ranks");
    }
    for (size_t i = 0; i < json_array_size(links); i++) {
        if (!read_link(json_array_get(links, i), report->fabric, &report->links[i])) {
            return weft_source_fail(source,
                                    "link_list[%zu] needs two of the job's hosts or switches, and "
                                    "a status of up, suspect or down. Was the report edited?",
                                    i);
        }
    }
    weft_tool_need_ok(weft_fabric_finish(report->fabric) == WEFT_OK);
    return WEFT_OK;
}

static weft_status_t read_root(const json_t *root, const weft_source_t *source,
                               weft_job_report_t *report)
{
    if (strcmp(text_at(root, "format", ""), "weft-report") != 0) {
        return weft_source_fail(source,
                                "this JSON is not a job's report. Set coll_weft_report to get one");
    }
    if (count_at(root, "version") > NEWEST_VERSION) {
        return weft_source_fail(
            source, "the report is of version %ju, and this Weft reads up to %d. Use a newer Weft",
            (uintmax_t) count_at(root, "version"), NEWEST_VERSION);
    }
    report->job = text_at(root, "job", "");
    report->ranks = ranks_at(root, "ranks");
    report->seconds = real_at(root, "seconds");
    if (report->ranks == 0 || isnan(report->seconds)) {
        return weft_source_fail(
            source, "the report lacks its \"ranks\" or its \"seconds\". Was it edited?");
    }
    report->observed = json_is_true(json_object_get(root, "observed"));
    report->finished = !json_is_false(json_object_get(root, "finished"));
    report->complete = json_is_true(json_object_get(root, "complete"));
    read_calls(root, report);
    read_ranks(root, report);
    return read_fabric(root, source, report);
}

weft_status_t weft_tool_job_report_read(const char *path, weft_job_report_t *report,
                                        weft_error_t *error)
{
    *report = (weft_job_report_t){0};
    char *text = NULL;
    weft_status_t status = weft_text_read(path, MAX_MIB, &text, error);
    if (status != WEFT_OK) {
        return status;
    }
    json_error_t fault;
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &fault);
    free(text);
    if (root == NULL) {
        return weft_source_fail(&(weft_source_t){path, fault.line, error},
                                "a report is JSON, and this is not, or is cut short: %s",
                                fault.text);
    }
    status = read_root(root, &(weft_source_t){path, 0, error}, report);
    json_decref(root);
    return status;
}

void weft_tool_job_report_bound(weft_job_report_t *report)
{
    const weft_fabric_t *fabric = report->fabric;
    int64_t ranks = 0;
    for (int host = 0; host < fabric->host_count; host++) {
        ranks += report->host_ranks[host];
    }
    if (fabric->host_count < 2 || fabric->link_count == 0 || ranks != report->ranks) {
        return;
    }
    int *hosts = weft_tool_alloc(report->ranks, sizeof *hosts);
    for (int host = 0, rank = 0; host < fabric->host_count; host++) {
        for (int i = 0; i < report->host_ranks[host]; i++) {
            hosts[rank++] = host;
        }
    }
    weft_tool_bounds_t bounds;
    weft_tool_bounds_open(&bounds, fabric, hosts, report->ranks);
    for (weft_reported_call_t *call = report->calls; call < report->calls + report->call_count;
         call++) {
        if (call->ranks == report->ranks && call->collective < WEFT_COLLECTIVE_COUNT &&
            !weft_plan_collective_in(call->collective, WEFT_SIZELESS)) {
            const bool is_summed =
                call->collective == WEFT_ALLGATHERV || call->collective == WEFT_REDUCE_SCATTER;
            call->bound_seconds =
                weft_tool_bounds_seconds(&bounds, call->collective,
                                         call->bytes / call->calls / (is_summed ? call->ranks : 1));
        }
    }
    weft_tool_bounds_close(&bounds);
}
