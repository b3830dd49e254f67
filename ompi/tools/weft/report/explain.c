#include "report/explain.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "cli/memory.h"
#include "weft/base/words.h"

enum { MAX_NAMED = 4 }; /* ranks or links, in the verdict */

static void say(weft_job_story_t *story, const char *line)
{
    assert(story->line_count < WEFT_MAX_VERDICT_LINES);
    story->lines[story->line_count++] = line;
}

static weft_tool_table_t *add_table(weft_job_story_t *story, weft_tool_table_t table)
{
    story->tables[story->table_count] = table;
    return &story->tables[story->table_count++];
}

static const char *rate_text(uint64_t bits_per_second)
{
    const double rate = (double) bits_per_second;
    return rate == 0        ? "-"
           : rate < 999.5e6 ? weft_tool_format("%.3g Mb/s", rate / 1e6)
                            : weft_tool_format("%.4g Gb/s", round(rate / 1e7) / 100);
}

static const char *link_text(const weft_fabric_t *fabric, int link)
{
    return weft_tool_format("%s", weft_fabric_link_name(fabric, link).text);
}

static const char *mean_size_text(uint64_t bytes, uint64_t calls)
{
    return weft_tool_bytes_text(round((double) bytes / (double) calls));
}

static const char *job_text(const weft_job_report_t *report)
{
    const int hosts = report->fabric->host_count;
    return weft_tool_format("Job %s: %d rank%s on %d host%s, %s%s.", report->job, report->ranks,
                            weft_plural(report->ranks), hosts, weft_plural(hosts),
                            weft_tool_seconds_text(report->seconds),
                            report->observed ? ", on Open MPI's own components" : "");
}

static void say_time(weft_job_story_t *story)
{
    const weft_job_report_t *report = story->report;
    const weft_reported_rank_t *totals = &report->totals;
    if (!report->finished) {
        say(story, weft_tool_format("It had not finished: it is still running, or was killed. The "
                                    "figures cover %d of its ranks.",
                                    totals->rank));
    } else if (!report->complete) {
        say(story, "The report is incomplete: some ranks were not heard from.");
    }
    if (totals->seconds > 0) {
        say(story, weft_tool_format(
                       "MPI took %s of the ranks' time: %s in collectives, %s in messages and "
                       "waits, %s in MPI_Finalize.",
                       weft_tool_percent_text(weft_tool_rank_mpi_seconds(totals) / totals->seconds),
                       weft_tool_percent_text(totals->collective_seconds / totals->seconds),
                       weft_tool_percent_text(totals->message_seconds / totals->seconds),
                       weft_tool_percent_text(totals->finalize_seconds / totals->seconds)));
    }
}

static int say_late_ranks(weft_job_story_t *story)
{
    const weft_job_report_t *report = story->report;
    int count = 0;
    for (const weft_reported_rank_t *rank = report->rank_list;
         rank < report->rank_list + report->rank_count; rank++) {
        if (rank->late_seconds > 0 && count++ < MAX_NAMED) {
            say(story,
                weft_tool_format("Rank %d on %s was late: the others waited %s for it.", rank->rank,
                                 rank->host, weft_tool_seconds_text(rank->late_seconds)));
        }
    }
    if (count > MAX_NAMED) {
        say(story, weft_tool_format("So were %d more.", count - MAX_NAMED));
    }
    return count;
}

static int say_bad_links(weft_job_story_t *story)
{
    const weft_job_report_t *report = story->report;
    int count = 0;
    for (int i = 0; i < report->fabric->link_count; i++) {
        const weft_reported_link_t *link = &report->links[i];
        const bool is_up = strcasecmp(link->status, "up") == 0;
        if ((is_up && !link->is_slow) || count++ >= MAX_NAMED) {
            continue;
        }
        const char *name = link_text(report->fabric, i);
        say(story, !is_up
                       ? weft_tool_format("Link %s was %s at the end.", name, link->status)
                       : weft_tool_format("Link %s was slow: it carried %s, and should carry %s.",
                                          name, rate_text(link->measured_bits_per_second),
                                          rate_text(report->fabric->links[i].bits_per_second)));
    }
    if (count > MAX_NAMED) {
        say(story, weft_tool_format("%d more were slow or down.", count - MAX_NAMED));
    }
    return count;
}

static void say_culprits(weft_job_story_t *story)
{
    const weft_job_report_t *report = story->report;
    const int late = say_late_ranks(story);
    const int bad = say_bad_links(story);
    bool has_rates = false;
    for (int i = 0; i < report->fabric->link_count; i++) {
        has_rates |= report->fabric->links[i].bits_per_second != 0;
    }
    if (isnan(report->totals.seconds)) {
        say(story,
            "This report is from Weft 1.0, which did not look for late ranks or slow links.");
        return;
    }
    if (late == 0) {
        say(story, "No rank was late.");
    }
    if (bad == 0 && report->fabric->link_count > 0) {
        say(story, has_rates ? "No link was found to be slow."
                             : "The links were not judged, since their rates are not known. A "
                               "fabric file can give them.");
    }
}

static void list_calls(weft_job_story_t *story)
{
    const weft_job_report_t *report = story->report;
    weft_tool_table_t *table = add_table(
        story,
        (weft_tool_table_t){.title = "Collectives, with calls and time for the mean rank",
                            .headings = {"collective", ">size", ">calls", ">time", ">waiting",
                                         ">each", ">bound", "algorithm", "communicator"}});
    for (const weft_reported_call_t *call = report->calls;
         call < report->calls + report->call_count; call++) {
        const bool blocks = strcmp(call->form, "blocking") == 0;
        const double calls = (double) call->calls;
        weft_tool_table_add(
            table, (const char *[]){
                       blocks ? call->name : weft_tool_format("%s, %s", call->name, call->form),
                       mean_size_text(call->bytes, call->calls),
                       weft_tool_format("%.0f", ceil(calls / report->ranks)),
                       weft_tool_seconds_text(call->seconds / report->ranks),
                       weft_tool_percent_text(call->waiting_seconds / call->seconds),
                       weft_tool_seconds_text(call->seconds / calls),
                       weft_tool_seconds_text(call->bound_seconds), call->algorithm,
                       call->communicator != NULL
                           ? weft_tool_format("%s (%d)", call->communicator, call->ranks)
                           : "any"});
    }
}

static void list_messages(weft_job_story_t *story)
{
    const weft_job_report_t *report = story->report;
    weft_tool_table_t *table =
        add_table(story, (weft_tool_table_t){.title = "The program's own messages",
                                             .headings = {">size from", ">messages", ">bytes"}});
    for (int i = report->message_class_count - 1; i >= 0; i--) {
        const weft_reported_messages_t *sent = &report->messages[i];
        weft_tool_table_add(table, (const char *[]){weft_tool_bytes_text((double) sent->size_class),
                                                    weft_tool_count_text(sent->messages),
                                                    weft_tool_bytes_text((double) sent->bytes)});
    }
}

static void list_ranks(weft_job_story_t *story)
{
    const weft_job_report_t *report = story->report;
    weft_tool_table_t *table = add_table(
        story, (weft_tool_table_t){.title = "Ranks, from the one that waited least",
                                   .headings = {">rank", "host", ">outside MPI", ">collectives",
                                                ">messages", ">finalize", ">sent"}});
    for (const weft_reported_rank_t *rank = report->rank_list;
         rank < report->rank_list + report->rank_count; rank++) {
        weft_tool_table_add(
            table, (const char *[]){
                       weft_tool_count_text(rank->rank), rank->host,
                       weft_tool_seconds_text(rank->seconds - weft_tool_rank_mpi_seconds(rank)),
                       weft_tool_seconds_text(rank->collective_seconds),
                       weft_tool_seconds_text(rank->message_seconds),
                       weft_tool_seconds_text(rank->finalize_seconds),
                       weft_tool_bytes_text((double) rank->message_bytes)});
    }
}

double weft_tool_story_load(const weft_job_report_t *report, weft_arc_t arc)
{
    const weft_reported_link_t *link = &report->links[arc / 2];
    const uint64_t stated = report->fabric->links[arc / 2].bits_per_second;
    const uint64_t rate = link->is_slow || stated == 0 ? link->measured_bits_per_second : stated;
    return rate != 0 && report->seconds > 0
               ? fmin(1, 8 * (double) link->bytes[arc % 2] / (double) rate / report->seconds)
               : NAN;
}

static double link_load(const weft_job_report_t *report, int link)
{
    return fmax(weft_tool_story_load(report, 2 * link), weft_tool_story_load(report, 2 * link + 1));
}

static int by_falling_load(const void *left, const void *right, void *report)
{
    const double a = fmax(0, link_load(report, *(const int *) left));
    const double b = fmax(0, link_load(report, *(const int *) right));
    return a != b ? (a < b) - (a > b) : *(const int *) left - *(const int *) right;
}

static void list_links(weft_job_story_t *story)
{
    const weft_job_report_t *report = story->report;
    const weft_fabric_t *fabric = report->fabric;
    weft_tool_table_t *table =
        add_table(story, (weft_tool_table_t){.title = "Links, from the busiest",
                                             .headings = {"link", ">busy", ">bytes", ">rate",
                                                          ">measured", ">resent", "state"}});
    int *order = weft_tool_sets(fabric->link_count); /* 0, 1, 2, ... */
    qsort_r(order, (size_t) fabric->link_count, sizeof *order, by_falling_load, (void *) report);
    for (const int *index = order; index < order + fabric->link_count; index++) {
        const weft_reported_link_t *link = &report->links[*index];
        weft_tool_table_add(
            table,
            (const char *[]){
                link_text(fabric, *index), weft_tool_percent_text(link_load(report, *index)),
                weft_tool_bytes_text((double) link->bytes[0] + (double) link->bytes[1]),
                rate_text(fabric->links[*index].bits_per_second),
                rate_text(link->measured_bits_per_second), weft_tool_count_text(link->reinjections),
                link->is_slow ? "slow" : link->status});
    }
}

static int by_falling_time(const void *left, const void *right)
{
    const weft_compared_call_t *a = left;
    const weft_compared_call_t *b = right;
    const double difference =
        fmax(b->seconds[0], b->seconds[1]) - fmax(a->seconds[0], a->seconds[1]);
    return (difference > 0) - (difference < 0);
}

/* Release 1.0's reports have no size classes. */
static void match_calls(weft_job_story_t *story)
{
    const weft_job_report_t *both[] = {story->before, story->report};
    const bool has_sizes = !isnan(both[0]->totals.seconds) && !isnan(both[1]->totals.seconds);
    story->compared =
        weft_tool_alloc(both[0]->call_count + both[1]->call_count, sizeof *story->compared);
    weft_names_t kinds = {0};
    for (int side = 0; side < 2; side++) {
        for (const weft_reported_call_t *call = both[side]->calls;
             call < both[side]->calls + both[side]->call_count; call++) {
            const uint64_t size_class = has_sizes ? call->size_class : 0;
            const int index = *weft_tool_intern(
                &kinds, weft_tool_format("%ju %s", (uintmax_t) size_class, call->name),
                story->compared_count);
            story->compared_count += index == story->compared_count;
            weft_compared_call_t *compared = &story->compared[index];
            compared->name = call->name;
            compared->size_class = size_class;
            compared->calls[side] += call->calls;
            compared->bytes[side] += call->bytes;
            compared->seconds[side] += call->seconds;
        }
    }
    weft_names_clear(&kinds);
    qsort(story->compared, (size_t) story->compared_count, sizeof *story->compared,
          by_falling_time);
}

static const char *change_text(double before, double after)
{
    return weft_tool_format("%s in place of %s: %.2f times as fast", weft_tool_seconds_text(after),
                            weft_tool_seconds_text(before), before / after);
}

static void compare(weft_job_story_t *story)
{
    const weft_job_report_t *before = story->before;
    const weft_job_report_t *after = story->report;
    const bool shows_gain = before->observed && !after->observed;
    say(story, weft_tool_format("%s took %s.", shows_gain ? "With Weft, the job" : "The second job",
                                change_text(before->seconds, after->seconds)));
    const double mpi[] = {weft_tool_rank_mpi_seconds(&before->totals) / before->totals.rank,
                          weft_tool_rank_mpi_seconds(&after->totals) / after->totals.rank};
    if (mpi[0] > 0 && mpi[1] > 0) {
        say(story,
            weft_tool_format("The mean rank's time in MPI was %s.", change_text(mpi[0], mpi[1])));
    }
    if (!before->finished || !after->finished || before->ranks != after->ranks) {
        say(story, "The two jobs differ in their ranks, or did not both finish. Compare the time "
                   "of each call.");
    }
    match_calls(story);
    weft_tool_table_t *table = add_table(
        story,
        (weft_tool_table_t){.title = "The time of each call, in the first job and the second",
                            .headings = {"collective", ">size", ">first", ">second", ">speedup"}});
    for (const weft_compared_call_t *call = story->compared;
         call < story->compared + story->compared_count; call++) {
        const double each[] = {call->seconds[0] / (double) call->calls[0],
                               call->seconds[1] / (double) call->calls[1]};
        weft_tool_table_add(
            table,
            (const char *[]){
                call->name,
                mean_size_text(call->bytes[0] + call->bytes[1], call->calls[0] + call->calls[1]),
                weft_tool_seconds_text(each[0]), weft_tool_seconds_text(each[1]),
                isfinite(each[0] / each[1]) ? weft_tool_format("%.2f", each[0] / each[1]) : "-"});
    }
    say(story, weft_tool_format("First: %s", job_text(before)));
}

void weft_tool_story_tell(weft_job_story_t *story)
{
    if (story->before != NULL) {
        compare(story);
    }
    say(story,
        weft_tool_format("%s%s", story->before != NULL ? "Second: " : "", job_text(story->report)));
    say_culprits(story);
    say_time(story);
    list_calls(story);
    list_messages(story);
    list_ranks(story);
    list_links(story);
}
