#include <sys/eventfd.h>

#include "weft/net/internal.h"

enum {
    TICKS_PER_REROUTE = 8,
    SHORTEST_TICK_NS = WEFT_MS,
    LONGEST_TICK_NS = 50 * WEFT_MS, /* delayed acknowledgements and new controls wait for a tick */
};

static uint64_t read_timeout(const volatile int *milliseconds)
{
    const int value = *milliseconds;
    return value > 0 ? (uint64_t) value * WEFT_MS : 0;
}

void weft_net_timer_read_controls(weft_net_t *net)
{
    const weft_net_controls_t *controls = &net->config.controls;
    weft_net_timer_t *timer = &net->timer;
    timer->reroute_ns =
        weft_max(read_timeout(controls->reroute_timeout), TICKS_PER_REROUTE * SHORTEST_TICK_NS);
    timer->tick_ns = weft_min(timer->reroute_ns / TICKS_PER_REROUTE, LONGEST_TICK_NS);
    timer->drop_ns = weft_max(read_timeout(controls->drop_timeout), timer->reroute_ns);
    timer->partition_ns = read_timeout(controls->partition_timeout);
}

void weft_net_timer_start(weft_net_t *net)
{
    if (net->timer.next_tick_ns != 0 || !net->retransmits) {
        return;
    }
    net->timer.last_tick_ns = net->config.clock();
    net->timer.next_tick_ns = net->timer.last_tick_ns + net->timer.tick_ns;
    if (net->timer.sleeper) {
        net->timer.sleeper = false;
        net->timer.alarmed = eventfd_write(net->timer.alarm, 1) == 0;
    }
}

void weft_net_timer_expedite(weft_net_t *net)
{
    weft_net_timer_start(net);
    if (net->timer.next_tick_ns != 0) {
        net->timer.next_tick_ns = 1; /* long past */
    }
}

static void tick(weft_net_t *net, uint64_t now_ns)
{
    weft_net_timer_read_controls(net);
    net->timer.now += weft_min(now_ns - net->timer.last_tick_ns, 2 * net->timer.tick_ns);
    if (now_ns - net->timer.last_tick_ns >= net->timer.drop_ns) { /* this process was stopped */
        net->detector.grace_until = weft_net_grace_end(net);
    }
    net->timer.last_tick_ns = now_ns;
    const uint64_t next_ns = now_ns + net->timer.tick_ns;
    net->timer.next_tick_ns = next_ns;

    weft_net_survey_tick(net);
    bool busy = weft_net_rx_schedule_acks(net);
    busy |= weft_net_liveness_tick(net);
    busy |= weft_net_carrier_tick(net);
    busy |= net->links.records != NULL && weft_net_silence_tick(net);
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        busy |= weft_net_reinject_tick(stream);
    }
    if (!busy && net->timer.next_tick_ns == next_ns) { /* and nothing has expedited the next */
        net->timer.next_tick_ns = 0;
    }
}

void weft_net_timer_run(weft_net_t *net)
{
    const uint64_t now_ns = net->config.clock();
    if (net->pace.expiry_ns != 0 && now_ns >= net->pace.expiry_ns) {
        weft_net_pace_expire(net, now_ns);
    }
    if (net->timer.next_tick_ns != 0 && now_ns >= net->timer.next_tick_ns) {
        tick(net, now_ns);
    }
}

static uint64_t time_until(uint64_t due_ns, uint64_t now_ns)
{
    if (due_ns == 0) {
        return WEFT_NET_NO_TIMEOUT;
    }
    return due_ns > now_ns ? due_ns - now_ns : 0;
}

uint64_t weft_net_arm(weft_net_t *net)
{
    if (net->timer.alarmed) {
        eventfd_t count;
        net->timer.alarmed = eventfd_read(net->timer.alarm, &count) != 0;
    }
    for (int i = 0; i < net->config.port_count; i++) {
        weft_port_t *port = net->config.ports[i];
        if (port->ops->arm == NULL || !port->ops->arm(port)) {
            port->is_quiet = false; /* arming may have used up what made its descriptor readable */
            return 0;
        }
    }
    net->timer.sleeper = net->timer.next_tick_ns == 0 && net->timer.alarm >= 0;
    const uint64_t now_ns = net->config.clock();
    return weft_min(time_until(net->timer.next_tick_ns, now_ns),
                    time_until(net->pace.expiry_ns, now_ns));
}
