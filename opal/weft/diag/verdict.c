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
    return tcp->backlog_ns >= MIN_BACKLOG_NS &&
           4 * tcp->backlog_ns >= weft_max(tcp->busy_ns[0], tcp->busy_ns[1]);
}

/* Every link on the route of a slow connection looks slow. The blame goes to a neighbour whose
 * connections are no faster, if it is full, has more of them, or has passed the blame on. */
static bool explains(const weft_tcp_figures_t *own, const weft_tcp_figures_t *other,
                     const weft_link_verdict_t *verdict)
{
    if (!has_backlog(other) || other->bits_per_second > 3 * own->bits_per_second) {
        return false;
    }
    if (verdict->is_slow) {
        return 4 * tcp_bytes(other) > 5 * tcp_bytes(own);
    }
    return 2 * tcp_bytes(other) > tcp_bytes(own);
}

static bool is_explained(const weft_fabric_t *fabric, const weft_link_figures_t *links,
                         const weft_link_verdict_t *verdicts, int link)
{
    for (int end = 0; end < 2; end++) {
        const weft_vertex_t *vertex = &fabric->vertices[fabric->links[link].vertex[end]];
        for (int i = 0; vertex->kind == WEFT_VERTEX_SWITCH && i < vertex->degree; i++) {
            const int other = vertex->arcs[i] / 2;
            const bool passes_on = verdicts[other].is_explained;
            /* The blame never comes back from a host's link, which ends the route. */
            if (passes_on &&
                weft_fabric_is_host(fabric, weft_fabric_arc_head(fabric, vertex->arcs[i]))) {
                continue;
            }
            if (passes_on && 4 * tcp_bytes(&links[other].tcp) < 3 * tcp_bytes(&links[link].tcp)) {
                continue;
            }
            if (other != link && explains(&links[link].tcp, &links[other].tcp, &verdicts[other])) {
                return true;
            }
        }
    }
    return false;
}

static void judge_by_tcp(const weft_fabric_t *fabric, const weft_link_figures_t *links,
                         weft_link_verdict_t *verdicts)
{
    uint64_t reachable = TCP_BITS_PER_SECOND;
    for (int link = 0; link < fabric->link_count; link++) {
        reachable = weft_max(reachable, links[link].tcp.bits_per_second);
    }
    for (int link = 0; link < fabric->link_count; link++) {
        const uint64_t stated = fabric->links[link].bits_per_second;
        const uint64_t together = tcp_rate(&links[link].tcp);
        const uint64_t rate = weft_max(together, links[link].tcp.bits_per_second);
        verdicts[link] = (weft_link_verdict_t){
            .bits_per_second = stated != 0 ? weft_min(rate, stated) : rate,
            .is_slow = has_backlog(&links[link].tcp) && rate <= 3 * together &&
                       3 * rate < weft_min(stated, reachable)};
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (int link = 0; link < fabric->link_count; link++) {
            if (verdicts[link].is_slow && is_explained(fabric, links, verdicts, link)) {
                verdicts[link].is_slow = false;
                verdicts[link].is_explained = changed = true;
            }
        }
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
