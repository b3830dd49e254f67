#include "weft/diag/verdict.h"

#include <stdlib.h>

#include "weft/base/clock.h"
#include "weft/base/minmax.h"
#include "weft/base/scale.h"

enum { MIN_BACKLOG_NS = 200 * WEFT_MS };

/* Above this, a TCP connection may be held back by its processor. */
static const uint64_t TCP_BITS_PER_SECOND = UINT64_C(10000000000);

uint64_t weft_diag_rank_mpi_ns(const weft_rank_figures_t *rank)
{
    uint64_t ns = 0;
    for (int activity = 0; activity < WEFT_ACTIVITY_COUNT; activity++) {
        ns += rank->ns[activity];
    }
    return ns;
}

/* A share, since a running job's ranks are not all read at one moment. */
static double outside_share(const weft_rank_figures_t *rank)
{
    return 1 - (double) weft_diag_rank_mpi_ns(rank) / (double) (rank->elapsed_ns + 1);
}

static int by_falling_share(const void *left, const void *right)
{
    const double a = outside_share(left);
    const double b = outside_share(right);
    return (a < b) - (a > b);
}

void weft_diag_ranks_sort(weft_rank_figures_t *ranks, int count)
{
    qsort(ranks, (size_t) count, sizeof *ranks, by_falling_share);
}

/* All ranks end together. So while one is outside MPI for longer, the others are inside, waiting.
 */
double weft_diag_rank_late_seconds(const weft_rank_figures_t *ranks, int count, int index)
{
    const double median = outside_share(&ranks[count / 2]);
    const double excess = outside_share(&ranks[index]) - median;
    const double seconds = excess * (double) ranks[index].elapsed_ns / WEFT_SECOND;
    return seconds >= 0.075 && excess >= 0.05 && excess >= 0.1 * median ? seconds : 0;
}

/* What a link's connections got together, if they ran at the same time. */
static uint64_t tcp_rate(const weft_tcp_figures_t *tcp)
{
    uint64_t rate = 0;
    for (int end = 0; end < 2; end++) {
        rate = weft_max(rate, weft_scale(8 * tcp->bytes[end], WEFT_SECOND, tcp->busy_ns[end] + 1));
    }
    return rate;
}

static uint64_t tcp_bytes(const weft_tcp_figures_t *tcp)
{
    return tcp->bytes[0] + tcp->bytes[1];
}

static bool has_backlog(const weft_tcp_figures_t *tcp)
{
    return tcp->backlog.ns >= MIN_BACKLOG_NS &&
           4 * tcp->backlog.ns >= weft_max(tcp->busy_ns[0], tcp->busy_ns[1]);
}

typedef struct evidence {
    const weft_fabric_t *fabric;
    const weft_link_figures_t *links;
    uint64_t reachable; /* the rate that a connection is known to be capable of */
} evidence_t;

static uint64_t shown_rate(const weft_tcp_figures_t *tcp)
{
    return weft_max(tcp_rate(tcp), tcp->bits_per_second);
}

/* Every link on the route of a slow connection may look so. */
static bool looks_slow(const evidence_t *evidence, int link)
{
    const weft_tcp_figures_t *tcp = &evidence->links[link].tcp;
    const uint64_t stated = evidence->fabric->links[link].bits_per_second;
    return has_backlog(tcp) && shown_rate(tcp) <= 3 * tcp_rate(tcp) &&
           3 * shown_rate(tcp) < weft_min(stated, evidence->reachable);
}

/* A connection waits only while some link of its route is full, and a sound link is full for no
 * longer than its bytes take at its rate. A tenth is added for headers. */
static bool load_explains(const evidence_t *evidence, const weft_tcp_backlog_t *backlog)
{
    uint64_t full_ns = 0;
    for (const weft_arc_t *arc = backlog->arcs; arc < backlog->arcs + backlog->length; arc++) {
        const weft_tcp_figures_t *tcp = &evidence->links[*arc / 2].tcp;
        const uint64_t stated = evidence->fabric->links[*arc / 2].bits_per_second;
        full_ns += stated != 0 ? weft_scale(8 * tcp->bytes[*arc % 2], WEFT_SECOND, stated) : 0;
    }
    return backlog->length == 0 || backlog->ns <= full_ns + full_ns / 10;
}

/* Whether `fast` let a connection go so much faster than any of `slow` that unfair sharing does
 * not explain it. That takes less if the link's connections add up to its rate. Between switches,
 * where they add up to little, the fastest may just have had a slow link to itself. */
static bool is_cleared(const evidence_t *evidence, int fast, int slow)
{
    const weft_link_t *cable = &evidence->fabric->links[fast];
    const weft_tcp_figures_t *own = &evidence->links[fast].tcp;
    const uint64_t sum = weft_max(own->rates[0], own->rates[1]);
    if (cable->port[0] == NULL && cable->port[1] == NULL &&
        3 * sum < weft_min(cable->bits_per_second, evidence->reachable)) {
        return false;
    }
    const uint64_t factor = cable->bits_per_second != 0 && sum >= cable->bits_per_second ? 2 : 3;
    return own->bits_per_second > factor * evidence->links[slow].tcp.bits_per_second;
}

/* For how long a link can have been full, at the rate that it has shown. */
static uint64_t longest_full_ns(const weft_tcp_figures_t *tcp)
{
    return weft_scale(8 * weft_max(tcp->bytes[0], tcp->bytes[1]), WEFT_SECOND, shown_rate(tcp) + 1);
}

/* Gives 0 for two that are within a quarter of each other. */
static int compare_roughly(uint64_t a, uint64_t b)
{
    return (a > b + b / 4) - (b > a + a / 4);
}

/* Whether `other` is more likely than `link`, which looks slow, to have held up a connection that
 * crosses both. */
static bool is_likelier(const evidence_t *evidence, int other, int link)
{
    if (is_cleared(evidence, other, link)) {
        return false;
    }
    if (is_cleared(evidence, link, other) || !looks_slow(evidence, other)) {
        return true;
    }
    const weft_tcp_figures_t *own = &evidence->links[link].tcp;
    const weft_tcp_figures_t *its = &evidence->links[other].tcp;
    int order = compare_roughly(longest_full_ns(its), longest_full_ns(own));
    order = order != 0 ? order : compare_roughly(tcp_bytes(its), tcp_bytes(own));
    return order != 0 ? order > 0 : its->bits_per_second < own->bits_per_second;
}

/* Judges by the link's connection that waited longest. */
static bool is_to_blame(const evidence_t *evidence, int link)
{
    const weft_tcp_backlog_t *backlog = &evidence->links[link].tcp.backlog;
    bool blamed = looks_slow(evidence, link) && !load_explains(evidence, backlog);
    for (int i = 0; blamed && i < backlog->length; i++) {
        blamed = !is_likelier(evidence, backlog->arcs[i] / 2, link);
    }
    return blamed;
}

static void judge_by_tcp(const weft_fabric_t *fabric, const weft_link_figures_t *links,
                         weft_link_verdict_t *verdicts)
{
    evidence_t evidence = {fabric, links, TCP_BITS_PER_SECOND};
    for (int link = 0; link < fabric->link_count; link++) {
        evidence.reachable = weft_max(evidence.reachable, links[link].tcp.bits_per_second);
    }
    for (int link = 0; link < fabric->link_count; link++) {
        const uint64_t stated = fabric->links[link].bits_per_second;
        const uint64_t rate = shown_rate(&links[link].tcp);
        verdicts[link] =
            (weft_link_verdict_t){.bits_per_second = stated != 0 ? weft_min(rate, stated) : rate,
                                  .is_slow = is_to_blame(&evidence, link)};
    }
}

void weft_diag_links_judge(const weft_fabric_t *fabric, const weft_link_figures_t *links,
                           const weft_link_log_t *log, weft_link_verdict_t *verdicts)
{
    judge_by_tcp(fabric, links, verdicts);
    /* The net's own trials tell more than inference can. */
    bool has_found = false;
    for (int link = 0; link < fabric->link_count; link++) {
        const uint64_t lowest = (uint64_t) log->links[link].lowest * WEFT_KILOBIT;
        has_found |= 2 * lowest < fabric->links[link].bits_per_second;
    }
    for (int link = 0; link < fabric->link_count; link++) {
        const weft_link_record_t *record = &log->links[link];
        const uint64_t lowest = (uint64_t) record->lowest * WEFT_KILOBIT;
        if (has_found) {
            verdicts[link].is_slow = 2 * lowest < fabric->links[link].bits_per_second;
        }
        if (has_found && verdicts[link].is_slow) {
            verdicts[link].bits_per_second = lowest;
        } else if (record->latest != WEFT_AS_DESCRIBED && record->latest != 0) {
            verdicts[link].bits_per_second = (uint64_t) record->latest * WEFT_KILOBIT;
        }
    }
}
