/* Measures links with flows, each end tied to one port. The receiver asks for so many bytes, again
 * and again, and times them: over TCP as iperf does, and over RDMA by reading the far end's memory.
 * Nothing here knows MPI. */
#ifndef WEFT_TOOL_DISCOVER_FLOW_H
#define WEFT_TOOL_DISCOVER_FLOW_H

#include <netinet/in.h>

#include "weft/fabric/discover/interface.h"

/* Where a port can be measured. Published as it is. */
typedef struct weft_tool_endpoint {
    weft_interface_t interface;
    bool is_open;
    union {
        struct {
            uint64_t key; /* random: it keeps strangers out, and proves who answered */
            uint16_t port;
        } tcp;
        struct {
            uint64_t memory;
            char key[256];
            char worker[768];
        } rdma;
    };
} weft_tool_endpoint_t;

static inline bool weft_tool_endpoint_is_rdma(const weft_tool_endpoint_t *endpoint)
{
    return weft_fabric_interface_is(&endpoint->interface, WEFT_INTERFACE_RDMA);
}

/* A connection that pulls bytes from `far` to `near`, which is on this host. */
typedef struct weft_tool_flow {
    const weft_tool_endpoint_t *near;
    const weft_tool_endpoint_t *far;
    bool routed; /* it may pass routers */
    bool is_open;
    double latency_ns; /* half of the shortest round trip */
    double bits_per_second;

    /* The transport's own. */
    int fd;
    bool sent_key;
    struct weft_rdma_connection *connection;
} weft_tool_flow_t;

enum { WEFT_MAX_FLOWS = 128 };

/* Each of these works on up to WEFT_MAX_FLOWS, and returns within seconds whatever the network
 * does. A flow that fails is closed, and passed over from then on. */
void weft_tool_flow_connect_all(weft_tool_flow_t *flows, int count);
void weft_tool_flow_ping_all(weft_tool_flow_t *flows, int count);

/* Runs all at once, at full rate, for `seconds` after a warm-up. Leaves nothing queued. */
void weft_tool_flow_run_all(weft_tool_flow_t *flows, int count, double seconds);
void weft_tool_flow_close_all(weft_tool_flow_t *flows, int count);

/* A flow's transport. Those that return false have failed, and the flow must be closed. */
typedef struct weft_flow_ops {
    double timeout_seconds;
    /* Starts to connect, and asks for one byte. */
    bool (*open)(weft_tool_flow_t *flow);
    bool (*request)(weft_tool_flow_t *flow, size_t bytes);
    /* Adds what has come to `bytes`, without waiting. */
    bool (*collect)(weft_tool_flow_t *flow, size_t *bytes);
    /* The bytes on the wire for each one of payload. NULL if that is not known. */
    double (*overhead)(const weft_tool_flow_t *flow);
    void (*close)(weft_tool_flow_t *flow);
} weft_flow_ops_t;

/* RDMA, through UCX. Its ports and connections last until the command ends. */

extern const weft_flow_ops_t weft_tool_flow_rdma;

/* Opens an endpoint's port, and fills in the rest of it. */
weft_status_t weft_tool_flow_rdma_listen(weft_tool_endpoint_t *endpoint, weft_error_t *error);

/* Moves this host's flows on, and accepts others'. Call it whenever another host may be connecting.
 */
void weft_tool_flow_rdma_progress(void);

/* TCP. The whole protocol is that a client gives a key, and then numbers of bytes. */

extern const weft_flow_ops_t weft_tool_flow_tcp;

typedef struct weft_flow_server weft_flow_server_t;

/* Listens on each endpoint that is not for RDMA, from threads of its own, and fills in the rest of
 * those that it could open. Returns NULL when out of resources. */
weft_flow_server_t *weft_tool_flow_server_start(weft_tool_endpoint_t *endpoints, int count);

/* Accepts NULL. */
void weft_tool_flow_server_stop(weft_flow_server_t *server);

enum { WEFT_FLOW_CHUNK = 256 * 1024 };

typedef union weft_socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} weft_socket_address_t;

/* A nonblocking TCP socket on the interface and its address; or -1. */
int weft_tool_flow_socket(const weft_interface_t *interface);

#endif
