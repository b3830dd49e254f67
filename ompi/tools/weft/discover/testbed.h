/* The job's hosts, their ports, and experiments between them. MPI carries only instructions and
 * figures, so it may be slow. Every function is collective over one rank from each host. */
#ifndef WEFT_TOOL_DISCOVER_TESTBED_H
#define WEFT_TOOL_DISCOVER_TESTBED_H

#include "discover/flow.h"
#include "discover/tomography.h"
#include "job/session.h"
#include "weft/fabric/discover/filter.h"

enum { WEFT_TESTBED_MAX_HOSTS = 512, WEFT_TESTBED_MAX_PORTS = 64 /* on a host */ };

typedef struct weft_testbed_host {
    char name[MPI_MAX_PROCESSOR_NAME];
} weft_testbed_host_t;

typedef struct weft_testbed_port {
    int host;
    bool routed; /* it has a gateway, and none of its gateways is a host of the job */
    weft_tool_endpoint_t endpoint;
} weft_testbed_port_t;

static inline bool weft_tool_ports_share_wire(const weft_testbed_port_t *a,
                                              const weft_testbed_port_t *b)
{
    return a->host == b->host && a->endpoint.interface.wire == b->endpoint.interface.wire;
}

typedef struct weft_testbed {
    weft_session_t leaders; /* the session as if each host had just one rank */
    double seconds;         /* of one experiment */
    int experiments_done;
    int experiments_expected;
    weft_testbed_host_t *hosts;
    int port_count;
    weft_testbed_port_t *ports; /* in the order of their hosts */
    unsigned char *reach;       /* [a * port_count + b] is set if the two ports can talk */
    weft_flow_server_t *server;
    weft_tool_flow_t *flows;
} weft_testbed_t;

/* Lists the ports and finds out who reaches whom. Borrows `comm`. Either way, the caller
 * stops the server. */
weft_exit_t weft_tool_testbed_open(weft_testbed_t *testbed, MPI_Comm comm,
                                   const weft_filter_t *filter, double seconds);

/* A wire may have both an interface and an RDMA port. This leaves in `reach` the RDMA ports of each
 * network on which they join all the wires, and the interfaces of the others. Not collective. */
void weft_tool_testbed_choose_transports(weft_testbed_t *testbed);

/* A weft_experiment_t whose context is the testbed. */
void weft_tool_testbed_experiment(void *context, weft_transfer_t *transfers, int count);

#endif
