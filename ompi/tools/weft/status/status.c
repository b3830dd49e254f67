/* weft status */
#include <limits.h>

#include "cli/memory.h"
#include "cli/output.h"
#include "cli/table.h"
#include "status/ranks.h"
#include "weft/base/words.h"

static struct {
    bool json;
    bool prometheus;
} settings;

static const char *const STATES[] = {[WEFT_DOING_WORK] = "computing",
                                     [WEFT_DOING_COLLECTIVE] = "collective",
                                     [WEFT_DOING_MPI] = "mpi",
                                     [WEFT_DOING_FINALIZE] = "finalize"};

/* NULL unless it is in one. */
static const char *collective_of(const weft_live_rank_t *rank)
{
    return rank->doing == WEFT_DOING_COLLECTIVE
               ? weft_plan_collective_name(rank->page.call.collective)
               : NULL;
}

static const char *doing_text(const weft_live_rank_t *rank)
{
    const weft_call_info_t *call = &rank->page.call;
    switch (rank->doing) {
    case WEFT_DOING_COLLECTIVE:
        return weft_tool_format(
            "%s%s (%s call %ju on %s)", collective_of(rank),
            call->collective == WEFT_BARRIER
                ? ""
                : weft_tool_format(" of %s", weft_tool_bytes_text((double) call->bytes)),
            weft_form_name(call->form), (uintmax_t) call->number + 1, call->communicator);
    case WEFT_DOING_MPI:
        return "other MPI calls";
    case WEFT_DOING_FINALIZE:
        return "MPI_Finalize";
    default:
        return "computing: not waiting in MPI";
    }
}

static void print_job(const weft_live_rank_t *first, const weft_live_rank_t *end)
{
    weft_tool_table_t table = {
        .title = weft_tool_format("Job %s: %d of its %d rank%s on %s", first->page.job,
                                  (int) (end - first), first->page.size,
                                  weft_plural(first->page.size), first->page.host),
        .headings = {">rank", ">pid", ">for", "in"}};
    for (const weft_live_rank_t *rank = first; rank < end; rank++) {
        weft_tool_table_add(&table, (const char *[]){weft_tool_count_text(rank->page.rank),
                                                     weft_tool_count_text(rank->page.pid),
                                                     weft_tool_format("%.1f s", rank->seconds),
                                                     doing_text(rank)});
    }
    weft_tool_table_print(stdout, &table, INT_MAX);
    for (const weft_live_rank_t *rank = first; rank < end; rank++) {
        if (weft_tool_live_rank_has_answered(rank)) {
            printf("Rank %d waits in %s. %s\n", rank->page.rank, collective_of(rank),
                   weft_tool_printable(rank->page.absentees.text));
        }
    }
}

static void print_absent_json(weft_json_t *json, const weft_live_rank_t *waiter)
{
    const weft_absentees_t *absentees = &waiter->page.absentees;
    for (int i = 0; i < absentees->count && i < WEFT_MAX_ABSENT; i++) {
        weft_json_open(json, NULL, '{');
        weft_json_count(json, "rank", absentees->at[i].rank);
        weft_json_string(json, "host", absentees->at[i].host);
        weft_json_count(json, "awaited_by", waiter->page.rank);
        weft_json_close(json, '}');
    }
}

static void print_job_json(weft_json_t *json, const weft_live_rank_t *first,
                           const weft_live_rank_t *end)
{
    weft_json_open(json, NULL, '{');
    weft_json_string(json, "job", first->page.job);
    weft_json_count(json, "ranks", first->page.size);
    weft_json_open(json, "absent_ranks", '[');
    for (const weft_live_rank_t *rank = first; rank < end; rank++) {
        if (weft_tool_live_rank_has_answered(rank)) {
            print_absent_json(json, rank);
        }
    }
    weft_json_close(json, ']');
    weft_json_open(json, "rank_list", '[');
    for (const weft_live_rank_t *rank = first; rank < end; rank++) {
        weft_json_open(json, NULL, '{');
        weft_json_count(json, "rank", rank->page.rank);
        weft_json_string(json, "host", rank->page.host);
        weft_json_count(json, "pid", rank->page.pid);
        weft_json_string(json, "state", STATES[rank->doing]);
        weft_tool_json_real(json, "seconds", rank->seconds);
        weft_json_count(json, "calls", rank->page.calls);
        weft_json_string(json, "collective", collective_of(rank));
        weft_json_string(json, "communicator",
                         collective_of(rank) != NULL ? rank->page.call.communicator : NULL);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
    weft_json_close(json, '}');
}

static void print_label(const char *name, const char *value)
{
    printf(",%s=\"", name);
    for (const char *at = weft_tool_printable(value != NULL ? value : ""); *at != '\0'; at++) {
        printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    putchar('"');
}

/* Prometheus keeps the label `job` for itself. The pid tells apart the steps of a batch job. */
static void open_sample(const char *metric, const weft_live_rank_t *rank)
{
    printf("%s{rank=\"%d\",pid=\"%d\"", metric, rank->page.rank, rank->page.pid);
    print_label("mpi_job", rank->page.job);
    print_label("host", rank->page.host);
}

static void print_metrics(const weft_live_ranks_t *ranks)
{
    puts("# HELP weft_rank_state_seconds How long the rank has been in its present state.\n"
         "# TYPE weft_rank_state_seconds gauge");
    for (int i = 0; i < ranks->count; i++) {
        const weft_live_rank_t *rank = &ranks->at[i];
        open_sample("weft_rank_state_seconds", rank);
        print_label("state", STATES[rank->doing]);
        print_label("collective", collective_of(rank));
        print_label("communicator",
                    collective_of(rank) != NULL ? rank->page.call.communicator : NULL);
        printf("} %.3f\n", rank->seconds);
    }
    puts("# HELP weft_rank_collectives_total The collective calls that the rank has started.\n"
         "# TYPE weft_rank_collectives_total counter");
    for (int i = 0; i < ranks->count; i++) {
        open_sample("weft_rank_collectives_total", &ranks->at[i]);
        printf("} %ju\n", (uintmax_t) ranks->at[i].page.calls);
    }
}

static void print_jobs(const weft_live_ranks_t *ranks, weft_json_t *json)
{
    for (int first = 0, end = 0; first < ranks->count; first = end) {
        while (end < ranks->count &&
               weft_tool_live_ranks_compare_jobs(&ranks->at[first], &ranks->at[end]) == 0) {
            end++;
        }
        if (json != NULL) {
            print_job_json(json, ranks->at + first, ranks->at + end);
        } else {
            print_job(ranks->at + first, ranks->at + end);
        }
    }
}

static weft_exit_t run(void)
{
    if (settings.json && settings.prometheus) {
        return weft_tool_fail_usage("give --json or --prometheus, not both");
    }
    weft_live_ranks_t ranks = weft_tool_live_ranks_find();
    if (settings.prometheus) {
        print_metrics(&ranks);
    } else if (settings.json) {
        weft_tool_live_ranks_ask(&ranks);
        weft_json_t json = weft_tool_json_begin(stdout, "status", 1);
        weft_json_open(&json, "jobs", '[');
        print_jobs(&ranks, &json);
        weft_json_close(&json, ']');
        weft_json_close(&json, '}');
    } else if (ranks.count > 0) {
        weft_tool_live_ranks_ask(&ranks);
        print_jobs(&ranks, NULL);
    } else {
        puts("None of your ranks on this host is running Weft.");
    }
    free(ranks.at);
    return WEFT_EXIT_OK;
}

/* clang-format off */
static const weft_option_t options[] = {
    {.name = "json", .flag = &settings.json, .help = "print JSON"},
    {.name = "prometheus", .flag = &settings.prometheus,
     .help = "print Prometheus's text format, and ask the ranks nothing"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_status = {
    .name = "status",
    .summary = "show what your running jobs' ranks on this host are doing",
    .description =
        "Shows what each of your ranks on this host is in, and for how long. If a collective has "
        "waited for a second, it also names the ranks that it waits for, on any host.\n"
        "It works for every job that runs Weft, with no setting and no socket.",
    .example = "weft status\n"
               "weft status --prometheus > weft.prom",
    .options = options,
    .run = run,
};
