#include "weft/diag/hang_report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/clock.h"
#include "weft/base/words.h"
#include "weft/net/counters.h"

enum { MAX_GROUPS = 8, MAX_RANGES = 24, NO_GROUP = -1 };

typedef struct phrase {
    char text[3600];
} phrase_t;

/* In the order in which they are named. */
typedef enum verdict {
    ABSENT,
    STRAYED, /* it made another call in this one's place */
    STALLED, /* it arrived, but no longer answers */
    UNKNOWN, /* absent or finished: the call does not wait for it yet */
    BLAMELESS
} verdict_t;

/* Ranks of which the same is said. */
typedef struct group {
    verdict_t verdict;
    int size;
    char label[192];
} group_t;

static bool has_root(weft_collective_t collective)
{
    return collective == WEFT_REDUCE || (collective >= WEFT_BCAST && collective <= WEFT_SCATTERV);
}

/* Whether no rank can finish until all have arrived. */
static bool needs_everybody(weft_collective_t collective)
{
    return collective == WEFT_BARRIER || collective == WEFT_ALLREDUCE ||
           collective == WEFT_ALLGATHER || collective == WEFT_ALLTOALL ||
           collective == WEFT_REDUCE_SCATTER_BLOCK;
}

static bool is_same_call(const weft_call_info_t *a, const weft_call_info_t *b)
{
    return a->collective == b->collective && a->root == b->root &&
           (a->bytes == b->bytes || weft_plan_collective_in(a->collective, WEFT_SIZELESS));
}

static void say_collective(phrase_t *phrase, const weft_call_info_t *call, bool with_size)
{
    WEFT_APPEND(phrase->text, "%s", weft_plan_collective_name(call->collective));
    if (with_size && call->collective != WEFT_BARRIER) {
        WEFT_APPEND(phrase->text, " of %" PRIu64 " bytes", call->bytes);
    }
    if (has_root(call->collective)) {
        WEFT_APPEND(phrase->text, " with root %d", call->root);
    }
}

static void say_number(phrase_t *phrase, const weft_call_info_t *call)
{
    WEFT_APPEND(phrase->text, "%s call %" PRIu64 " on %s", weft_form_name(call->form),
                (uint64_t) call->number + 1, call->communicator);
}

static verdict_t judge_absent(const weft_call_info_t *call, const weft_rank_state_t *where,
                              phrase_t *label)
{
    WEFT_APPEND(label->text, "Not arrived");
    if (where->finalizing) {
        WEFT_APPEND(label->text, ", but in MPI_Finalize");
    } else if (where->in_call) {
        WEFT_APPEND(label->text, ", but in %s (",
                    weft_plan_collective_name(where->call.collective));
        say_number(label, &where->call);
        WEFT_APPEND(label->text, ")");
    } else if (where->position != WEFT_SILENT) {
        WEFT_APPEND(label->text, ", but in another MPI call");
    } else if (call->form != WEFT_FORM_BLOCKING) {
        WEFT_APPEND(label->text, ", or outside MPI since starting it");
    }
    return ABSENT;
}

/* A silent rank is outside MPI, stopped or cut off, and known only by what others have seen. */
static verdict_t judge_rank(const weft_call_info_t *call, const weft_rank_state_t *where,
                            weft_sighting_t seen, bool out_of_reach, phrase_t *label)
{
    label->text[0] = '\0';
    if (where->position == WEFT_INSIDE) {
        WEFT_APPEND(label->text, "Called ");
        say_collective(label, &where->call,
                       !weft_plan_collective_in(where->call.collective, WEFT_SIZELESS));
        WEFT_APPEND(label->text, " instead");
        return is_same_call(call, &where->call) ? BLAMELESS : STRAYED;
    }
    if (seen.strayed) {
        WEFT_APPEND(label->text, "Called %s instead", weft_plan_collective_name(seen.collective));
        return STRAYED;
    }
    if (where->position == WEFT_PAST) {
        WEFT_APPEND(label->text, "Called something else, and went on");
        return seen.awaited ? STRAYED : BLAMELESS;
    }
    if (where->position == WEFT_SILENT && out_of_reach) {
        WEFT_APPEND(label->text, "Stopped or cut off");
        return STALLED;
    }
    if (seen.heard) {
        WEFT_APPEND(label->text, "Arrived, but now outside MPI or stopped");
        return seen.awaited ? STALLED : BLAMELESS;
    }
    if (where->position == WEFT_BEFORE || seen.awaited || needs_everybody(call->collective)) {
        return judge_absent(call, where, label);
    }
    WEFT_APPEND(label->text, "Not yet needed, and may have finished");
    return UNKNOWN;
}

typedef struct census {
    const weft_job_t *job;
    const weft_net_t *net; /* NULL if there is none */
    int count;
    group_t groups[MAX_GROUPS + BLAMELESS];
    signed char *group_of; /* by job rank */
    bool slow;             /* data is moving, and nobody is known to be missing */
    bool silent_afar;      /* a rank on another host is blamed without having answered */
} census_t;

/* Past the limit, the labels of a verdict become one. */
static int add_to_group(census_t *census, verdict_t verdict, const char *label)
{
    static const char *const vague[BLAMELESS] = {"Not arrived either", "Called something else too",
                                                 "Arrived, but silent", "Not yet needed"};
    int found = 0;
    while (found < census->count && strcmp(census->groups[found].label, label) != 0) {
        found++;
        if (found == census->count && found >= MAX_GROUPS && label != vague[verdict]) {
            label = vague[verdict];
            found = MAX_GROUPS;
        }
    }
    group_t *group = &census->groups[found];
    if (found == census->count) {
        census->count++;
        group->verdict = verdict;
        snprintf(group->label, sizeof group->label, "%.*s", (int) sizeof group->label - 1, label);
    }
    group->size++;
    return found;
}

static void take_census(census_t *census, const weft_call_info_t *call, const weft_comm_t *comm,
                        const weft_hang_replies_t *replies)
{
    const weft_job_t *job = census->job;
    bool advancing = false;
    bool missing = false;
    memset(census->group_of, NO_GROUP, (size_t) job->size);
    for (int i = 0; i < comm->size; i++) {
        const int rank = comm->job_ranks[i];
        const weft_rank_state_t *where = &replies->states[rank];
        phrase_t label;
        const bool out_of_reach = census->net != NULL && weft_net_peer_is_silent(census->net, rank);
        const verdict_t verdict =
            judge_rank(call, where, replies->sightings[rank], out_of_reach, &label);
        if (verdict != BLAMELESS) {
            census->group_of[rank] = (signed char) add_to_group(census, verdict, label.text);
        }
        advancing |= where->advancing;
        missing |= verdict <= STRAYED;
        census->silent_afar |= verdict <= STALLED && where->position == WEFT_SILENT &&
                               weft_core_host_of(job, rank) != weft_core_host_of(job, job->rank);
    }
    census->slow = advancing && !missing;
}

/* The end of the run of the group's ranks from `first`. */
static int end_of_range(const census_t *census, int first, bool on_one_host)
{
    const weft_job_t *job = census->job;
    int end = first + 1;
    while (end < job->size && census->group_of[end] == census->group_of[first] &&
           (!on_one_host || weft_core_host_of(job, end) == weft_core_host_of(job, first))) {
        end++;
    }
    return end;
}

/* The first host of a range, and the last other one, or else the same again. */
typedef struct hosts {
    int first;
    int last;
} hosts_t;

static hosts_t hosts_of(const weft_job_t *job, int first, int end)
{
    hosts_t hosts = {weft_core_host_of(job, first), weft_core_host_of(job, first)};
    for (int rank = first; rank < end; rank++) {
        hosts.last =
            weft_core_host_of(job, rank) != hosts.first ? weft_core_host_of(job, rank) : hosts.last;
    }
    return hosts;
}

static void say_hosts(const weft_job_t *job, phrase_t *line, hosts_t hosts)
{
    WEFT_APPEND(line->text, " on %s", job->hosts[hosts.first].name);
    if (hosts.last != hosts.first) {
        WEFT_APPEND(line->text, " to %s", job->hosts[hosts.last].name);
    }
}

/* As in "0-3,6 on n1, 9 on n2". Ranges span hosts only where naming each would take too many. */
static void say_group(phrase_t *line, const census_t *census, int group)
{
    const weft_job_t *job = census->job;
    int ranges = 0;
    for (int rank = 0; rank < job->size; rank = end_of_range(census, rank, true)) {
        ranges += census->group_of[rank] == group;
    }
    int left = census->groups[group].size;
    WEFT_APPEND(line->text, " %s: rank%s ", census->groups[group].label, weft_plural(left));
    hosts_t earlier = {0};
    for (int rank = 0, end = 0, said = 0; left > 0 && said < MAX_RANGES; rank = end) {
        end = end_of_range(census, rank, ranges <= MAX_RANGES);
        if (census->group_of[rank] != group) {
            continue;
        }
        const hosts_t hosts = hosts_of(job, rank, end);
        if (said > 0 && (hosts.first != earlier.first || hosts.last != earlier.last)) {
            say_hosts(job, line, earlier);
            WEFT_APPEND(line->text, ", ");
        } else if (said > 0) {
            WEFT_APPEND(line->text, ",");
        }
        WEFT_APPEND(line->text, "%d", rank);
        if (end - rank > 1) {
            WEFT_APPEND(line->text, "-%d", end - 1);
        }
        earlier = hosts;
        left -= end - rank;
        said++;
    }
    say_hosts(job, line, earlier);
    if (left > 0) {
        WEFT_APPEND(line->text, " and %d more", left);
    }
    WEFT_APPEND(line->text, ".");
}

static void say_ranks(phrase_t *line, const census_t *census)
{
    bool blames = false;
    for (verdict_t verdict = ABSENT; verdict < BLAMELESS; verdict++) {
        if (verdict == UNKNOWN && !blames) {
            WEFT_APPEND(line->text,
                        " Every rank that it needs has arrived, but no data is moving.");
        }
        for (int group = 0; group < census->count; group++) {
            if (census->groups[group].verdict == verdict) {
                say_group(line, census, group);
                blames = true;
            }
        }
    }
}

/* Tells a late peer from a dead link, where the path can. */
static void say_links(phrase_t *line, const weft_path_t *path, const census_t *census)
{
    const weft_job_t *job = census->job;
    int out = 0;
    for (int link = 0; link < weft_core_link_count(job); link++) {
        out += weft_net_link_status(path->net, link) != WEFT_LINK_UP;
    }
    if (out > 0) {
        WEFT_APPEND(line->text, " Links that are silent or down: %d.", out);
    } else if (path->ucx != NULL) {
        WEFT_APPEND(line->text, " No link is known to be down.");
    } else if (census->silent_afar) {
        WEFT_APPEND(line->text, " On the PML path, a dead link looks the same.");
    }
}

static void say_call(const weft_job_t *job, phrase_t *line, const weft_call_info_t *call)
{
    char now[32] = "";
    struct tm utc;
    if (gmtime_r(&(time_t){time(NULL)}, &utc) != NULL) {
        strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &utc);
    }
    WEFT_APPEND(line->text, "%s job %s host %s rank %d: ", now, job->id,
                weft_core_own_host(job)->name, job->rank);
    say_collective(line, call, true);
    WEFT_APPEND(line->text, " (");
    say_number(line, call);
}

static void say_seconds_since(phrase_t *line, uint64_t since_ns)
{
    const uint64_t tenths = (weft_coarse_now_ns() - since_ns) / 100000000;
    WEFT_APPEND(line->text, "%" PRIu64 ".%" PRIu64 " s.", tenths / 10, tenths % 10);
}

static int find_reported(const weft_reported_hangs_t *reported, const weft_run_args_t *args)
{
    int index = 0;
    while (index < reported->count && !weft_diag_call_is(&reported->at[index].call, args)) {
        index++;
    }
    return index;
}

static void list_absentees(const census_t *census, weft_absentees_t *absentees)
{
    const weft_job_t *job = census->job;
    for (int rank = 0; rank < job->size; rank++) {
        if (census->group_of[rank] == NO_GROUP ||
            census->groups[census->group_of[rank]].verdict >= UNKNOWN) {
            continue;
        }
        if (absentees->count < WEFT_MAX_ABSENT) {
            struct weft_absentee *absentee = &absentees->at[absentees->count];
            absentee->rank = rank;
            snprintf(absentee->host, sizeof absentee->host, "%.*s", (int) sizeof absentee->host - 1,
                     job->hosts[weft_core_host_of(job, rank)].name);
        }
        absentees->count++;
    }
}

/* Adds to `line` whom the call waits for, and to `absentees` unless that is NULL. Returns false if
 * the call is only slow. */
static bool say_census(phrase_t *line, const weft_run_args_t *args,
                       const weft_hang_replies_t *replies, weft_absentees_t *absentees)
{
    const weft_context_t *context = weft_core_comm_of(args)->context;
    const weft_call_info_t call = weft_diag_call_info(args);
    census_t census = {.job = &context->job,
                       .net = context->path.net,
                       .group_of = malloc((size_t) context->job.size)};
    if (census.group_of == NULL) {
        return true;
    }
    take_census(&census, &call, args->comm, replies);
    say_ranks(line, &census);
    say_links(line, &context->path, &census);
    if (absentees != NULL && !census.slow) {
        list_absentees(&census, absentees);
    }
    free(census.group_of);
    return !census.slow;
}

void weft_diag_hang_explain(const weft_run_args_t *args, const weft_hang_replies_t *replies,
                            weft_absentees_t *absentees)
{
    phrase_t line = {""};
    *absentees = (weft_absentees_t){0};
    const bool is_stuck = say_census(&line, args, replies, absentees);
    WEFT_APPEND(absentees->text, "%s",
                is_stuck ? line.text + (line.text[0] == ' ') : "Its data is moving.");
}

void weft_diag_hang_report(weft_reported_hangs_t *reported, const weft_run_args_t *args,
                           uint64_t since_ns, const weft_hang_replies_t *replies)
{
    weft_context_t *context = weft_core_comm_of(args)->context;
    const weft_job_t *job = &context->job;
    const weft_call_info_t call = weft_diag_call_info(args);
    phrase_t line = {""};
    say_call(job, &line, &call);
    WEFT_APPEND(line.text, ", %d ranks, %s) has waited ", args->comm->size, args->plan->algorithm);
    say_seconds_since(&line, since_ns);
    if (!say_census(&line, args, replies, NULL)) {
        return;
    }
    weft_log("hang: %s", line.text);
    weft_core_lock(context);
    const int index = find_reported(reported, args);
    if (index == reported->count && index < WEFT_MAX_REPORTED_HANGS) {
        reported->at[index] = (struct weft_reported_hang){call, since_ns};
        reported->count++;
    }
    weft_core_unlock(context);
}

void weft_diag_hang_end_slow(weft_reported_hangs_t *reported, const weft_run_args_t *args,
                             weft_status_t status)
{
    weft_context_t *context = weft_core_comm_of(args)->context;
    const weft_job_t *job = &context->job;
    weft_core_lock(context);
    const int index = find_reported(reported, args);
    if (index < reported->count) {
        phrase_t line = {""};
        say_call(job, &line, &reported->at[index].call);
        WEFT_APPEND(line.text, ") %s after ", status == WEFT_OK ? "completed" : "failed");
        say_seconds_since(&line, reported->at[index].since_ns);
        weft_log("hang over: %s", line.text);
        reported->at[index] = reported->at[--reported->count];
    }
    weft_core_unlock(context);
}
