/* Ports that had no carrier when the job began. Their links start as down. Once such a port opens,
 * its address goes to every other host's ranks, and the usual retries then bring the link in. */
#include "weft/base/clock.h"
#include "weft/base/debug.h"
#include "weft/net/internal.h"

static void wake_port(weft_net_t *net, int index)
{
    const weft_roster_t *members = &net->config.members;
    weft_port_t *port = net->config.ports[index];
    size_t bytes = 0;
    const void *address = port->ops->wake(port, &bytes);
    if (address == NULL) {
        return;
    }
    weft_debug(WEFT_LAYER_NET, "port %d has gained its carrier", index);
    for (int rank = 0; rank < members->size; rank++) {
        if (members->hosts[rank] != members->hosts[members->rank]) {
            weft_net_survey_tell_address(net, rank, index, address, bytes);
        }
    }
}

bool weft_net_carrier_tick(weft_net_t *net)
{
    const bool is_due = net->timer.now - net->detector.last_wake >= WEFT_SECOND / 2;
    net->detector.last_wake = is_due ? net->timer.now : net->detector.last_wake;
    bool any = false;
    for (int i = 0; i < net->config.port_count; i++) {
        any |= net->config.ports[i]->is_dormant;
        if (net->config.ports[i]->is_dormant && is_due && !net->report.retired) {
            wake_port(net, i);
        }
    }
    return any;
}

void weft_net_carrier_learn(weft_net_t *net, weft_port_address_t owner, const void *address,
                            size_t bytes)
{
    for (int i = 0; i < net->config.port_count; i++) {
        weft_port_t *port = net->config.ports[i];
        if (port->ops->learn != NULL) {
            port->ops->learn(port, owner, address, bytes);
        }
    }
}
