/* Which of a wire's ports to measure. The choice is a job's: RDMA if a whole network has it. */
#include <string.h>

#include "cli/memory.h"
#include "discover/testbed.h"

static bool is_rdma(const weft_testbed_t *testbed, int port)
{
    return weft_tool_endpoint_is_rdma(&testbed->ports[port].endpoint);
}

/* The open RDMA port on this one's wire, or -1. */
static int rdma_port_of(const weft_testbed_t *testbed, int port)
{
    for (int other = 0; other < testbed->port_count; other++) {
        if (is_rdma(testbed, other) && testbed->ports[other].endpoint.is_open &&
            weft_tool_ports_share_wire(&testbed->ports[port], &testbed->ports[other])) {
            return other;
        }
    }
    return -1;
}

/* A job would try these ports, whichever names the file has. */
static void report_gap(const weft_testbed_t *testbed, int a, int b)
{
    const weft_testbed_port_t *ports = testbed->ports;
    if (testbed->leaders.rank == 0) {
        weft_log("%s:%s reaches %s:%s by TCP but not by RDMA, so their network is measured with "
                 "TCP. Check the ports' GIDs and MTUs, or name them in coll_weft_if_exclude.",
                 testbed->hosts[ports[a].host].name, ports[a].endpoint.interface.name,
                 testbed->hosts[ports[b].host].name, ports[b].endpoint.interface.name);
    }
}

/* Whether RDMA joins all the wires of the network whose first port this is. */
static bool has_rdma(const weft_testbed_t *testbed, int first, int *networks, int *lans)
{
    const int anchor = rdma_port_of(testbed, first);
    int apart = -1;
    for (int port = first; port < testbed->port_count; port++) {
        if (weft_sets_find(networks, port) == first) {
            const int rdma = rdma_port_of(testbed, port);
            if (rdma < 0) {
                return false;
            }
            apart = weft_sets_find(lans, rdma) != weft_sets_find(lans, anchor) ? rdma : apart;
        }
    }
    if (apart >= 0) {
        report_gap(testbed, anchor, apart);
    }
    return apart < 0;
}

void weft_tool_testbed_choose_transports(weft_testbed_t *testbed)
{
    const int total = testbed->port_count;
    int *lans = weft_tool_sets(total);     /* ports that reach each other */
    int *networks = weft_tool_sets(total); /* and those on the same wires */
    for (int a = 0; a < total; a++) {
        for (int b = 0; b < a; b++) {
            const bool reaches = testbed->reach[(size_t) a * total + b];
            if (reaches) {
                weft_sets_join(lans, a, b);
            }
            if (reaches || weft_tool_ports_share_wire(&testbed->ports[a], &testbed->ports[b])) {
                weft_sets_join(networks, a, b);
            }
        }
    }
    bool *takes_rdma = weft_tool_alloc(total, sizeof *takes_rdma);
    for (int port = 0; port < total; port++) {
        const int first = weft_sets_find(networks, port);
        takes_rdma[port] =
            first == port ? has_rdma(testbed, first, networks, lans) : takes_rdma[first];
        if (takes_rdma[port] != is_rdma(testbed, port)) {
            memset(&testbed->reach[(size_t) port * total], 0, (size_t) total);
        }
    }
}
