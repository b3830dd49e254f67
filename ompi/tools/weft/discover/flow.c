/* The receiving end of flows, which requests bytes and times them. */
#include "discover/flow.h"

#include <assert.h>
#include <math.h>
#include <sched.h>

#include "weft/base/clock.h"

enum { PINGS = 16, MIN_WINDOW = 4096 };

/* A flow keeps as much requested as it has received in about this time. That keeps a link full,
 * but not a slow one's queue, which would take seconds to empty. */
static const double WINDOW_SECONDS = 0.02;
static const double WARM_UP_SECONDS = 0.05;

typedef struct counters {
    size_t requested; /* and not yet received */
    size_t arrived;   /* in the last wait */
    double recent;
    double counted;
} counters_t;

static double now_seconds(void)
{
    return 1e-9 * (double) weft_now_ns();
}

static const weft_flow_ops_t *ops_of(const weft_tool_flow_t *flow)
{
    return weft_tool_endpoint_is_rdma(flow->near) ? &weft_tool_flow_rdma : &weft_tool_flow_tcp;
}

static void close_flow(weft_tool_flow_t *flow)
{
    if (flow->is_open) {
        ops_of(flow)->close(flow);
    }
    flow->is_open = false;
}

static void request(weft_tool_flow_t *flow, counters_t *counters, size_t bytes)
{
    counters->requested += bytes;
    if (flow->is_open && !ops_of(flow)->request(flow, bytes)) {
        close_flow(flow);
    }
}

/* Waits for any of what has been requested, and closes the flows on which it is overdue. Returns
 * false once none is left. It spins, since a core that sleeps may wake late, by milliseconds in a
 * virtual machine. */
static bool wait_for_data(weft_tool_flow_t *flows, counters_t *counters, int count)
{
    const double start = now_seconds();
    for (bool expected = true; expected; sched_yield()) {
        const double waited = now_seconds() - start;
        bool arrived = false;
        expected = false;
        weft_tool_flow_rdma_progress();
        for (int i = 0; i < count; i++) {
            counters[i].arrived = 0;
            if (!flows[i].is_open || counters[i].requested == 0) {
                continue;
            }
            const weft_flow_ops_t *ops = ops_of(&flows[i]);
            if (!ops->collect(&flows[i], &counters[i].arrived) ||
                (counters[i].arrived == 0 && waited > ops->timeout_seconds)) {
                close_flow(&flows[i]);
            }
            counters[i].requested -= counters[i].arrived;
            arrived |= counters[i].arrived > 0;
            expected = true;
        }
        if (arrived) {
            return true;
        }
    }
    return false;
}

void weft_tool_flow_connect_all(weft_tool_flow_t *flows, int count)
{
    assert(count <= WEFT_MAX_FLOWS);
    counters_t counters[WEFT_MAX_FLOWS] = {{0}};
    for (int i = 0; i < count; i++) {
        counters[i].requested = 1;
        flows[i].is_open = true;
        if (!ops_of(&flows[i])->open(&flows[i])) {
            close_flow(&flows[i]);
        }
        weft_tool_flow_rdma_progress(); /* opening may block for a second on a dead RoCE link */
    }
    while (wait_for_data(flows, counters, count)) {
    }
}

void weft_tool_flow_ping_all(weft_tool_flow_t *flows, int count)
{
    for (weft_tool_flow_t *flow = flows; flow < flows + count; flow++) {
        double shortest = INFINITY;
        for (int i = 0; i < PINGS && flow->is_open; i++) {
            counters_t counters = {0};
            const double start = now_seconds();
            request(flow, &counters, 1);
            wait_for_data(flow, &counters, 1);
            shortest = fmin(shortest, now_seconds() - start);
        }
        flow->latency_ns = flow->is_open ? 1e9 * shortest / 2 : 0;
    }
}

static void fill_window(weft_tool_flow_t *flow, counters_t *counters)
{
    const double window = fmax(MIN_WINDOW, counters->recent);
    const double more = window - (double) counters->requested;
    if (more >= window / 8) {
        request(flow, counters, (size_t) more);
    }
}

static double with_headers(const weft_tool_flow_t *flow, double bytes)
{
    const weft_flow_ops_t *ops = ops_of(flow);
    return ops->overhead != NULL ? bytes * ops->overhead(flow) : bytes;
}

void weft_tool_flow_run_all(weft_tool_flow_t *flows, int count, double seconds)
{
    assert(count <= WEFT_MAX_FLOWS);
    counters_t counters[WEFT_MAX_FLOWS] = {{0}};
    double before = now_seconds();
    const double begin = before + WARM_UP_SECONDS;
    const double end = begin + seconds;
    for (;;) {
        for (int i = 0; i < count && before < end; i++) {
            fill_window(&flows[i], &counters[i]);
        }
        if (!wait_for_data(flows, counters, count)) {
            break;
        }
        /* What has come is taken to have come evenly since the last wait. */
        const double after = now_seconds();
        const double inside = fmax(0, fmin(after, end) - fmax(before, begin)) / (after - before);
        const double decay = exp((before - after) / WINDOW_SECONDS);
        for (int i = 0; i < count; i++) {
            counters[i].recent = counters[i].recent * decay + (double) counters[i].arrived;
            counters[i].counted += (double) counters[i].arrived * inside;
        }
        before = after;
    }
    for (int i = 0; i < count; i++) {
        flows[i].bits_per_second =
            flows[i].is_open ? 8 * with_headers(&flows[i], counters[i].counted) / seconds : 0;
    }
}

void weft_tool_flow_close_all(weft_tool_flow_t *flows, int count)
{
    for (int i = 0; i < count; i++) {
        close_flow(&flows[i]);
    }
}
