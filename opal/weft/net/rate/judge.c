#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/debug.h"
#include "weft/base/minmax.h"
#include "weft/net/internal.h"

enum {
    /* A flow queues if this much of its round trips is spent so. A link that works as described may
     * queue for as long as its window lasts. */
    QUEUED_PERCENT = 40,
    MIN_QUEUE_US = 1000,
    MIN_BUSY_US = 15000, /* in one report */

    STRIKES = 3,          /* periods of blame before a rate is lowered */
    STRIKES_UNTRIED = 12, /* if no trial can be had */
    PERIODS_TO_FORGET = 64,
    PERIODS_OF_PROOF = 12,

    MIN_TRIAL_BYTES = 192 << 10,
    MAX_TRIAL_BYTES = 16 << 20,
    MIN_TRIAL_WINDOW = 32 << 10,
    MAX_TRIAL_WINDOW = 2 << 20,
    TRIAL_MS = 40,          /* at the expected rate */
    TRIAL_WINDOW_MS = 12,   /* many times that of other flows, so that it gets most of a link */
    PAUSE_PER_TRIAL = 32,   /* so that trials take little of a link's time */
    SLOW_LINK_PERIODS = 12, /* the longest pause between those of a link below its stated rate */
    OTHER_LINK_PERIODS = 128,
    TRIALS_PER_PERIOD = 16,
    MAX_REVERSALS = 3,
};

/* Against the believed rate. */
static const double FULL = 0.75;
static const double CLEARLY_MORE = 1.12;
static const double MORE_PER_REVERSAL = 0.4;

typedef struct report {
    char *flows;
    size_t bytes;
    uint64_t span_ns;
    uint64_t received_ns;
} report_t;

/* What the current reports say of a link. Rates are in kilobits per second, here and below. */
typedef struct evidence {
    double carried[2]; /* by direction */
    double busy[2];    /* the greatest share of its time that any sender kept it busy */
    uint32_t busy_us;
    uint32_t queued_us; /* by the flow that queued least: a slow link holds up all of them */
    int flows;
    bool blamed;

} evidence_t;

typedef struct link_file {
    evidence_t evidence;
    int strikes;
    uint64_t strike_period;
    double acquitted_rate; /* that its flows got when a trial last cleared it */
    uint64_t acquitted_period;
    double proved; /* the most, by the trials since `proved_period` */
    uint64_t proved_period;
    bool was_limit; /* that trial queued, so the links were its limit and not the processors */
    bool has_new_proof;
    double unconfirmed;    /* a higher rate that a second proof must bear out, or 0 */
    double carried_before; /* in the period before */
    bool has_risen;        /* at its latest change */
    int reversals;         /* times that it has fallen after rising, since it was last as stated */
    uint64_t tried_period; /* in which a trial last crossed it */
    uint64_t due_period;   /* of its next trial */
    uint64_t pause;        /* periods */
} link_file_t;

struct weft_judge {
    weft_net_t *net;
    uint64_t period; /* counts those in which a report came */
    uint64_t judged_ns;
    bool has_news;
    int trial_count;
    int trial_hosts[TRIALS_PER_PERIOD]; /* that run those of this period */
    report_t *reports;                  /* by rank: its latest */
    link_file_t files[];
};

weft_judge_t *weft_net_judge_create(weft_net_t *net)
{
    weft_judge_t *judge =
        calloc(1, sizeof *judge + (size_t) net->links.count * sizeof(link_file_t));
    report_t *reports = calloc((size_t) net->config.members.size, sizeof *reports);
    if (judge == NULL || reports == NULL) {
        free(judge);
        free(reports);
        return NULL;
    }
    judge->net = net;
    judge->reports = reports;
    return judge;
}

void weft_net_judge_destroy(weft_judge_t *judge)
{
    if (judge == NULL) {
        return;
    }
    for (int rank = 0; rank < judge->net->config.members.size; rank++) {
        free(judge->reports[rank].flows);
    }
    free(judge->reports);
    free(judge);
}

void weft_net_judge_take_report(weft_judge_t *judge, int rank, uint64_t span_ns, const void *flows,
                                size_t bytes)
{
    char *copy = malloc(bytes);
    if (copy != NULL) {
        free(judge->reports[rank].flows);
        judge->reports[rank] =
            (report_t){memcpy(copy, flows, bytes), bytes, span_ns, judge->net->config.clock()};
        judge->has_news = true;
    }
}

static bool has_proof(const weft_judge_t *judge, const link_file_t *file)
{
    return file->proved != 0 && judge->period - file->proved_period < PERIODS_OF_PROOF;
}

static void note_proof(const weft_judge_t *judge, link_file_t *file, double rate, bool was_limit)
{
    if (!has_proof(judge, file) || rate > file->proved) {
        file->proved = rate;
        file->proved_period = judge->period;
        file->was_limit = was_limit;
        file->has_new_proof = true;
    }
}

static double stated_rate(const weft_judge_t *judge, int link)
{
    return (double) judge->net->config.members.fabric->links[link].bits_per_second / WEFT_KILOBIT;
}

static double believed_rate(const weft_judge_t *judge, int link)
{
    const uint64_t rate = weft_net_link_rate(judge->net, link);
    return rate != 0 ? (double) rate / WEFT_KILOBIT : INFINITY;
}

/* A report counts until the next is overdue, or the links change. */
static size_t current_bytes(const weft_judge_t *judge, const report_t *report)
{
    const weft_net_t *net = judge->net;
    const uint64_t period_ns = weft_net_survey_period_ns(net->config.members.size);
    const bool is_current = report->received_ns + period_ns + period_ns / 2 >= judge->judged_ns &&
                            report->received_ns > net->links.changed_ns;
    return is_current ? report->bytes : 0;
}

/* The report's flow after this one, or its first after NULL. NULL at the end. */
static const weft_flow_report_t *next_flow(const weft_judge_t *judge, const report_t *report,
                                           const weft_flow_report_t *flow)
{
    const size_t at = flow == NULL ? 0
                                   : (size_t) ((const char *) flow - report->flows) +
                                         weft_net_flow_report_bytes(flow->length);
    return at < current_bytes(judge, report) ? (const weft_flow_report_t *) (report->flows + at)
                                             : NULL;
}

/* What the ranks other than `runner` send over an arc, which its trial cannot count. */
static double rate_of_others(const weft_judge_t *judge, int runner, weft_arc_t arc)
{
    double rate = 0;
    for (int rank = 0; rank < judge->net->config.members.size; rank++) {
        const report_t *report = &judge->reports[rank];
        for (const weft_flow_report_t *flow = NULL;
             rank != runner && (flow = next_flow(judge, report, flow)) != NULL;) {
            for (int i = 0; i < flow->length; i++) {
                rate += flow->links[i].arc == arc ? flow->kilobits_per_second : 0;
            }
        }
    }
    return rate;
}

void weft_net_judge_take_trial(weft_judge_t *judge, int rank, const weft_trial_spec_t *trial)
{
    bool is_explained = false; /* by a link that is full at its stated rate, mostly with it */
    double slowest = INFINITY; /* of those that are known to be slow */
    for (int i = 0; i < trial->length; i++) {
        const int link = trial->arcs[i] / 2;
        const double stated = stated_rate(judge, link);
        const double own = trial->kilobits_per_second[i];
        is_explained |= stated != 0 && own > stated / 2 &&
                        own + rate_of_others(judge, rank, trial->arcs[i]) >= FULL * stated;
        slowest = weft_net_link_measured(judge->net, link) != 0
                      ? fmin(slowest, believed_rate(judge, link))
                      : slowest;
    }
    for (int i = 0; i < trial->length; i++) {
        const int link = trial->arcs[i] / 2;
        const double rate = trial->kilobits_per_second[i];
        const bool is_behind_slower = stated_rate(judge, link) != 0 &&
                                      believed_rate(judge, link) > slowest && rate > 2 * slowest;
        weft_debug(WEFT_LAYER_NET, "link %d: a trial got %.0f kb/s, and queued for %" PRIu32 "%%",
                   link, rate, trial->queued_percent);
        note_proof(judge, &judge->files[link], rate,
                   trial->queued_percent >= QUEUED_PERCENT && !is_explained && !is_behind_slower);
    }
}

/* What it carries while it is busy. Senders that take turns make that too high, never too low. */
static double seen_rate(const evidence_t *evidence)
{
    const int way = evidence->carried[1] > evidence->carried[0];
    return evidence->carried[way] / fmin(fmax(evidence->busy[way], 1e-6), 1);
}

static evidence_t *evidence_at(weft_judge_t *judge, const weft_flow_report_t *flow, int index)
{
    return &judge->files[flow->links[index].arc / 2].evidence;
}

static void weigh_flow(weft_judge_t *judge, const weft_flow_report_t *flow, uint64_t span_ns)
{
    const uint32_t queued_us = flow->queued_percent >= QUEUED_PERCENT ? flow->queued_us : 0;
    for (int i = 0; i < flow->length; i++) {
        evidence_t *evidence = evidence_at(judge, flow, i);
        const int way = flow->links[i].arc % 2;
        const uint32_t busy_us = flow->links[i].busy_us;
        evidence->carried[way] += flow->kilobits_per_second;
        evidence->busy[way] =
            fmax(evidence->busy[way], (double) busy_us * WEFT_US / (double) span_ns);
        if (flow->is_trial) {
            continue;
        }
        evidence->busy_us = (uint32_t) weft_max(evidence->busy_us, busy_us);
        evidence->queued_us = evidence->flows++ == 0
                                  ? queued_us
                                  : (uint32_t) weft_min(evidence->queued_us, queued_us);
    }
}

/* Whether a link may be where a flow queues. `longest_us` is the longest queue on its route. */
static bool is_candidate(const weft_judge_t *judge, int link, uint32_t longest_us)
{
    const link_file_t *file = &judge->files[link];
    const bool has_alibi = file->strikes > 0 && has_proof(judge, file) &&
                           file->proved > 2 * seen_rate(&file->evidence);
    return file->evidence.queued_us > longest_us / 2 && !has_alibi;
}

/* Unless a link of its route is simply full, blames those that hold up the most flows. */
static void blame_flow(weft_judge_t *judge, const weft_flow_report_t *flow, uint64_t span_ns)
{
    (void) span_ns;
    if (flow->is_trial) {
        return;
    }
    uint32_t longest_us = 0;
    for (int i = 0; i < flow->length; i++) {
        longest_us = (uint32_t) weft_max(longest_us, evidence_at(judge, flow, i)->queued_us);
    }
    int most = 0;

    for (int i = 0; i < flow->length; i++) {
        const int link = flow->links[i].arc / 2;
        const evidence_t *evidence = evidence_at(judge, flow, i);
        if (!is_candidate(judge, link, longest_us)) {
            continue;
        }
        if (seen_rate(evidence) >= FULL * believed_rate(judge, link)) {
            return;
        }

        most = (int) weft_max(most, evidence->flows);
    }
    for (int i = 0; i < flow->length; i++) {
        evidence_t *evidence = evidence_at(judge, flow, i);
        if (is_candidate(judge, flow->links[i].arc / 2, longest_us) && evidence->flows == most) {
            evidence->blamed = true;
        }
    }
}

static void visit_flows(weft_judge_t *judge,
                        void (*visit)(weft_judge_t *, const weft_flow_report_t *, uint64_t))
{
    const weft_net_t *net = judge->net;
    for (int rank = 0; rank < net->config.members.size; rank++) {
        const report_t *report = &judge->reports[rank];
        for (const weft_flow_report_t *flow = NULL;
             (flow = next_flow(judge, report, flow)) != NULL;) {
            visit(judge, flow, report->span_ns);
        }
    }
}

/* 0 goes back to the stated rate. */
static void set_rate(weft_judge_t *judge, int link, double rate)
{
    link_file_t *file = &judge->files[link];
    const double before = weft_net_link_measured(judge->net, link);
    const bool reverses = file->has_risen && rate < before && file->reversals < MAX_REVERSALS;
    file->reversals = rate != 0 ? file->reversals + reverses : 0;
    file->has_risen = before != 0 && rate > before;
    file->strikes = 0;
    file->pause = 1;
    file->due_period = judge->period + file->pause;
    weft_net_link_set_measured(judge->net, link, (uint32_t) fmin(ceil(rate), INT32_MAX));
}

/* A trial shows only the slowest link of its route, and only its share of that. */
static double merit_in_trial(const weft_judge_t *judge, int link)
{
    const link_file_t *file = &judge->files[link];
    if (judge->net->links.states[link].status != WEFT_LINK_UP ||
        file->tried_period == judge->period) {
        return 0;
    }
    return file->strikes > 0 ? seen_rate(&file->evidence) / 2 + 1
                             : fmin(believed_rate(judge, link), INT32_MAX);
}

/* Takes the route and its first host for this period, unless another trial has. */
static bool claim_route(weft_judge_t *judge, const weft_trial_spec_t *trial)
{
    const int host = weft_fabric_arc_tail(judge->net->config.members.fabric, trial->arcs[0]);
    for (int i = 0; i < judge->trial_count; i++) {
        if (judge->trial_hosts[i] == host) {
            return false;
        }
    }
    judge->trial_hosts[judge->trial_count++] = host;
    for (int i = 0; i < trial->length; i++) {
        judge->files[trial->arcs[i] / 2].tried_period = judge->period;
    }
    return true;
}

static void try_link(weft_judge_t *judge, int link, double expected)
{
    const weft_roster_t *members = &judge->net->config.members;
    link_file_t *file = &judge->files[link];
    const double bytes_per_ms = expected / 8;
    weft_trial_spec_t trial = {
        .bytes =
            (uint32_t) fmin(fmax(bytes_per_ms * TRIAL_MS, MIN_TRIAL_BYTES) * (1 + file->reversals),
                            MAX_TRIAL_BYTES),
        .window = (uint32_t) fmin(fmax(bytes_per_ms * TRIAL_WINDOW_MS, MIN_TRIAL_WINDOW),
                                  MAX_TRIAL_WINDOW)};
    if (judge->trial_count == TRIALS_PER_PERIOD || merit_in_trial(judge, link) == 0 ||
        !weft_net_trial_route(members->fabric, judge, merit_in_trial, link,
                              (unsigned) judge->period, &trial) ||
        !claim_route(judge, &trial)) {
        return;
    }
    const bool is_stated = stated_rate(judge, link) != 0;
    const double periods =
        trial.bytes / bytes_per_ms * WEFT_MS / (double) weft_net_survey_period_ns(members->size);
    file->pause = weft_min(2 * file->pause + 1, is_stated ? SLOW_LINK_PERIODS : OTHER_LINK_PERIODS);
    file->due_period =
        judge->period +
        weft_max(file->pause, file->pause > 3 ? (uint64_t) (PAUSE_PER_TRIAL * periods) : 0);
    weft_net_survey_order_trial(judge->net, &trial);
}

/* Returns whether a new proof has raised the link's rate, or has given it its first. */
static bool raise_rate(weft_judge_t *judge, int link)
{
    link_file_t *file = &judge->files[link];
    const double stated = stated_rate(judge, link);
    const double measured = weft_net_link_measured(judge->net, link);
    /* A trial misses what other processes send. Two periods in a row rule out a burst. */
    const double carried = fmax(file->evidence.carried[0], file->evidence.carried[1]);
    if (measured != 0 && fmin(carried, file->carried_before) > measured) {
        note_proof(judge, file, fmin(carried, file->carried_before), true);
    }
    file->carried_before = carried;

    const double margin = CLEARLY_MORE + MORE_PER_REVERSAL * file->reversals;
    const double needed = fmin(margin * measured, stated != 0 ? FULL * stated : INFINITY);
    if (!file->has_new_proof) {
        return false;
    }
    file->has_new_proof = false;
    const double earlier = file->unconfirmed;
    file->unconfirmed = 0;
    if (measured != 0 ? file->proved <= needed : stated != 0 || !file->was_limit) {
        return false;
    }

    if (stated != 0 &&
        (file->proved > FULL * stated || (!file->was_limit && file->proved > 2 * measured))) {
        set_rate(judge, link, 0);
    } else if (measured == 0 || earlier != 0) {
        set_rate(judge, link, measured == 0 ? file->proved : fmin(earlier, file->proved));
    } else { /* a link that loses packets has lucky spells */
        file->unconfirmed = file->proved;
        file->proved = 0;
        file->due_period = judge->period;
        return false;
    }
    return true;
}

static void strike(weft_judge_t *judge, int link)
{
    link_file_t *file = &judge->files[link];
    const double seen = seen_rate(&file->evidence);
    if (judge->period - file->acquitted_period < PERIODS_TO_FORGET &&
        seen > file->acquitted_rate / 2 && file->acquitted_rate != 0) {
        return;
    }
    if (file->strikes == 0 || judge->period - file->strike_period > PERIODS_TO_FORGET) {
        file->strikes = 0;
        file->proved = 0; /* that was before */
    }
    file->strike_period = judge->period;
    const bool is_tried = has_proof(judge, file);
    if (++file->strikes < (is_tried ? STRIKES : STRIKES_UNTRIED)) {
        if (file->strikes >= STRIKES - 1) {
            try_link(judge, link, seen);
        }
        return;
    }
    const double rate = fmax(is_tried ? fmax(file->proved, seen) : seen, 1);
    if (rate < FULL * believed_rate(judge, link) && (!is_tried || file->was_limit)) {
        set_rate(judge, link, rate);
    } else if (is_tried) {
        file->strikes = 0;
        file->acquitted_rate = seen;
        file->acquitted_period = judge->period;
    }
}

static void judge_link(weft_judge_t *judge, int link)
{
    link_file_t *file = &judge->files[link];
    const evidence_t *evidence = &file->evidence;
    const bool is_stated = stated_rate(judge, link) != 0;
    const bool is_busy = evidence->busy_us >= MIN_BUSY_US;
    if (evidence->flows > 0) {
        weft_debug(WEFT_LAYER_NET,
                   "link %d: %d flows get %.0f kb/s, and queue for %" PRIu32 " us%s", link,
                   evidence->flows, seen_rate(evidence), evidence->queued_us,
                   evidence->blamed ? ": blamed" : "");
    }
    if (raise_rate(judge, link)) {
        return;
    }
    if (evidence->blamed && is_busy && evidence->queued_us >= MIN_QUEUE_US &&
        isfinite(believed_rate(judge, link))) {
        strike(judge, link);
        return;
    }
    file->strikes -= is_busy && file->strikes > 0;
    if (judge->period < file->due_period) {
        return;
    }
    if (weft_net_link_measured(judge->net, link) != 0) {
        try_link(judge, link, believed_rate(judge, link));
    } else if (!is_stated && is_busy) {
        try_link(judge, link, fmax(seen_rate(evidence), 1));
    }
}

void weft_net_judge_tick(weft_judge_t *judge)
{
    const weft_net_t *net = judge->net;
    const uint64_t now_ns = net->config.clock();
    const uint64_t period_ns = weft_net_survey_period_ns(net->config.members.size);
    if (!judge->has_news || now_ns - judge->judged_ns < period_ns) {
        return;
    }
    judge->has_news = false;
    judge->judged_ns = now_ns;
    judge->period++;
    for (int link = 0; link < net->links.count; link++) {
        judge->files[link].evidence = (evidence_t){0};
    }
    visit_flows(judge, weigh_flow);
    visit_flows(judge, blame_flow);
    judge->trial_count = 0;
    for (int i = 0; i < net->links.count; i++) { /* from a new start, so that all get trials */
        judge_link(judge, (int) ((judge->period * TRIALS_PER_PERIOD + i) % net->links.count));
    }
}
