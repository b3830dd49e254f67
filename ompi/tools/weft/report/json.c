/* `weft report --json`. */
#include "cli/output.h"
#include "report/explain.h"

static void print_culprits(weft_json_t *json, const weft_job_report_t *report)
{
    weft_json_open(json, "late_ranks", '[');
    for (const weft_reported_rank_t *rank = report->rank_list;
         rank < report->rank_list + report->rank_count; rank++) {
        if (rank->late_seconds > 0) {
            weft_json_open(json, NULL, '{');
            weft_json_count(json, "rank", rank->rank);
            weft_json_string(json, "host", rank->host);
            weft_tool_json_real(json, "seconds", rank->late_seconds);
            weft_json_close(json, '}');
        }
    }
    weft_json_close(json, ']');
    weft_json_open(json, "slow_links", '[');
    for (int link = 0; link < report->fabric->link_count; link++) {
        if (report->links[link].is_slow) {
            weft_tool_json_open_link(json, report->fabric, 2 * link, NULL);
            weft_json_known(json, "measured_bits_per_second",
                            report->links[link].measured_bits_per_second);
            weft_json_close(json, '}');
        }
    }
    weft_json_close(json, ']');
}

static void print_calls(weft_json_t *json, const weft_job_report_t *report)
{
    weft_json_open(json, "call_list", '[');
    for (const weft_reported_call_t *call = report->calls;
         call < report->calls + report->call_count; call++) {
        weft_json_open(json, NULL, '{');
        weft_json_string(json, "collective", call->name);
        weft_json_string(json, "form", call->form);
        weft_json_string(json, "algorithm", call->algorithm);
        weft_json_string(json, "communicator", call->communicator);
        weft_json_known(json, "ranks", call->ranks);
        weft_json_count(json, "calls", call->calls);
        weft_json_count(json, "bytes", call->bytes);
        weft_tool_json_real(json, "seconds", call->seconds);
        weft_tool_json_real(json, "waiting_seconds", call->waiting_seconds);
        weft_tool_json_real(json, "bound_us", 1e6 * call->bound_seconds);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
}

static void print_comparison(weft_json_t *json, const weft_job_story_t *story)
{
    weft_json_open(json, "comparison", '{');
    weft_json_string(json, "job", story->before->job);
    weft_json_bool(json, "observed", story->before->observed);
    weft_tool_json_real(json, "seconds", story->before->seconds);
    weft_tool_json_real(json, "speedup", story->before->seconds / story->report->seconds);
    print_culprits(json, story->before);
    weft_json_open(json, "call_list", '[');
    for (const weft_compared_call_t *call = story->compared;
         call < story->compared + story->compared_count; call++) {
        weft_json_open(json, NULL, '{');
        weft_json_string(json, "collective", call->name);
        weft_json_count(json, "size_class", call->size_class);
        weft_tool_json_real(json, "before_us", 1e6 * call->seconds[0] / (double) call->calls[0]);
        weft_tool_json_real(json, "after_us", 1e6 * call->seconds[1] / (double) call->calls[1]);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
    weft_json_close(json, '}');
}

void weft_tool_story_print_json(FILE *out, const void *story)
{
    const weft_job_story_t *told = story;
    const weft_job_report_t *report = told->report;
    weft_json_t json = weft_tool_json_begin(out, "verdict", 1);
    weft_json_string(&json, "job", report->job);
    weft_json_count(&json, "ranks", report->ranks);
    weft_json_count(&json, "hosts", report->fabric->host_count);
    weft_tool_json_real(&json, "seconds", report->seconds);
    weft_json_bool(&json, "observed", report->observed);
    weft_json_bool(&json, "finished", report->finished);
    weft_json_open(&json, "verdict", '[');
    for (int i = 0; i < told->line_count; i++) {
        weft_json_string(&json, NULL, told->lines[i]);
    }
    weft_json_close(&json, ']');
    print_culprits(&json, report);
    print_calls(&json, report);
    if (told->before != NULL) {
        print_comparison(&json, told);
    } else {
        weft_json_literal(&json, "comparison", "null");
    }
    weft_json_close(&json, '}');
}
