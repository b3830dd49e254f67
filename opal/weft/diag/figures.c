#include "weft/diag/figures.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/minmax.h"

static const size_t item_bytes[WEFT_PART_COUNT] = {[WEFT_PART_LINKS] = sizeof(weft_link_figures_t),
                                                   [WEFT_PART_RANKS] = sizeof(weft_rank_figures_t),
                                                   [WEFT_PART_HOSTS] = sizeof(weft_host_figures_t),
                                                   [WEFT_PART_EVENTS] = sizeof(weft_trace_event_t),
                                                   [WEFT_PART_USAGES] = sizeof(weft_usage_t)};

static size_t offset_of(const int counts[WEFT_PART_COUNT], int part)
{
    size_t offset = sizeof(weft_figures_t);
    for (int i = 0; i < part; i++) {
        offset += (size_t) counts[i] * item_bytes[i];
    }
    return offset;
}

weft_figures_t *weft_diag_figures_create(const int counts[WEFT_PART_COUNT])
{
    weft_figures_t *figures = calloc(1, offset_of(counts, WEFT_PART_COUNT));
    if (figures != NULL) {
        memcpy(figures->counts, counts, sizeof figures->counts);
    }
    return figures;
}

void *weft_diag_figures_part(const weft_figures_t *figures, weft_figures_part_t part)
{
    return (char *) figures + offset_of(figures->counts, (int) part);
}

size_t weft_diag_figures_bytes(const weft_figures_t *figures)
{
    return offset_of(figures->counts, WEFT_PART_COUNT);
}

static void add_tcp_figures(weft_tcp_figures_t *sum, const weft_tcp_figures_t *more)
{
    for (int end = 0; end < 2; end++) {
        sum->bytes[end] += more->bytes[end];
        sum->rates[end] += more->rates[end];
        sum->busy_ns[end] = weft_max(sum->busy_ns[end], more->busy_ns[end]);
    }
    sum->bits_per_second = weft_max(sum->bits_per_second, more->bits_per_second);
    if (more->backlog.ns > sum->backlog.ns) {
        sum->backlog = more->backlog;
    }
}

void weft_diag_links_add_flow(weft_link_figures_t *links, const weft_route_t *route,
                              const weft_tcp_flow_t *flow)
{
    weft_tcp_backlog_t backlog = {.ns = flow->backlog_ns};
    if (route->length <= WEFT_TCP_MAX_ARCS) {
        backlog.length = route->length;
        memcpy(backlog.arcs, route->arcs, (size_t) route->length * sizeof *route->arcs);
    }
    for (const weft_arc_t *arc = route->arcs; arc < route->arcs + route->length; arc++) {
        weft_tcp_figures_t tcp = {.bits_per_second = flow->bits_per_second, .backlog = backlog};
        tcp.bytes[*arc % 2] = flow->bytes;
        tcp.rates[*arc % 2] = flow->bits_per_second;
        tcp.busy_ns[*arc % 2] = flow->busy_ns;
        add_tcp_figures(&links[*arc / 2].tcp, &tcp);
    }
}

static void add_totals(weft_figures_t *sum, const weft_figures_t *more)
{
    sum->is_partial |= more->is_partial;
    sum->dropped_events += more->dropped_events;
    for (int i = 0; i < WEFT_NET_COUNTER_COUNT; i++) {
        sum->net[i] += more->net[i];
    }
    for (int i = 0; i < WEFT_SIZE_CLASSES; i++) {
        sum->sent[i].calls += more->sent[i].calls;
        sum->sent[i].bytes += more->sent[i].bytes;
    }
    weft_link_figures_t *link = weft_diag_figures_part(sum, WEFT_PART_LINKS);
    const weft_link_figures_t *other = weft_diag_figures_part(more, WEFT_PART_LINKS);
    for (int i = 0; i < sum->counts[WEFT_PART_LINKS]; i++, link++, other++) {
        link->counters.bytes[0] += other->counters.bytes[0];
        link->counters.bytes[1] += other->counters.bytes[1];
        link->counters.streams += other->counters.streams;
        link->counters.reinjections += other->counters.reinjections;
        link->counters.route_changes += other->counters.route_changes;
        add_tcp_figures(&link->tcp, &other->tcp);
    }
}

weft_figures_t *weft_diag_figures_merge(weft_figures_t *const *all, int count)
{
    int counts[WEFT_PART_COUNT] = {[WEFT_PART_LINKS] = all[0]->counts[WEFT_PART_LINKS]};
    for (int i = 0; i < count; i++) {
        for (int part = WEFT_PART_RANKS; all[i] != NULL && part < WEFT_PART_COUNT; part++) {
            counts[part] += all[i]->counts[part];
        }
    }
    weft_figures_t *sum = weft_diag_figures_create(counts);
    if (sum == NULL) {
        return NULL;
    }

    size_t filled[WEFT_PART_COUNT] = {0};
    for (int i = 0; i < count; i++) {
        if (all[i] == NULL) {
            continue;
        }
        add_totals(sum, all[i]);
        for (weft_figures_part_t part = WEFT_PART_RANKS; part < WEFT_PART_COUNT; part++) {
            const size_t bytes = (size_t) all[i]->counts[part] * item_bytes[part];
            memcpy((char *) weft_diag_figures_part(sum, part) + filled[part],
                   weft_diag_figures_part(all[i], part), bytes);
            filled[part] += bytes;
        }
    }
    /* They are the last part, so nothing moves when there are fewer. */
    sum->counts[WEFT_PART_USAGES] = weft_diag_usages_compact(
        weft_diag_figures_part(sum, WEFT_PART_USAGES), counts[WEFT_PART_USAGES]);
    return sum;
}
