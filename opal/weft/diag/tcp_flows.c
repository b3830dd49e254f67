#include "weft/diag/tcp_flows.h"

#include <dirent.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/array.h"
#include "weft/base/clock.h"
#include "weft/base/minmax.h"
#include "weft/base/scale.h"
#include "weft/fabric/route.h"

enum {
    SHORTEST_PERIOD_NS = 50 * WEFT_MS,
    PERIOD_PER_COST = 200,
    BACKLOG_BYTES = 8 << 10,
    BULK_BYTES = 128 << 10,
    JIFFY_US = 4000, /* the kernel times in these */
};

/* Moves on to the next TCP socket among the open descriptors. Returns it, or -1 at the end. */
static int next_socket(DIR *descriptors, struct tcp_info *info)
{
    for (const struct dirent *entry;
         descriptors != NULL && (entry = readdir(descriptors)) != NULL;) {
        const int descriptor = (int) strtol(entry->d_name, NULL, 10);
        *info = (struct tcp_info){0};
        if (entry->d_name[0] != '.' &&
            getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, info, &(socklen_t){sizeof *info}) == 0) {
            return descriptor;
        }
    }
    if (descriptors != NULL) {
        closedir(descriptors);
    }
    return -1;
}

static void add_backlog(weft_tcp_flows_t *flows, int descriptor, uint64_t ns)
{
    if (descriptor >= flows->capacity) {
        const int capacity = 2 * descriptor + 1;
        uint64_t *grown = reallocarray(flows->backlog_ns, (size_t) capacity, sizeof *grown);
        if (grown == NULL) {
            return;
        }
        memset(grown + flows->capacity, 0, (size_t) (capacity - flows->capacity) * sizeof *grown);
        flows->backlog_ns = grown;
        flows->capacity = capacity;
    }
    flows->backlog_ns[descriptor] += ns;
}

void weft_diag_tcp_flows_sample(weft_tcp_flows_t *flows)
{
    const uint64_t now_ns = weft_now_ns();
    if (now_ns < flows->due_ns) {
        return;
    }
    /* A sample that comes late says nothing of the time outside MPI before it. */
    const uint64_t covered_ns =
        weft_min(now_ns - flows->sampled_ns, 2 * (flows->due_ns - flows->sampled_ns));
    const uint64_t cpu_ns = weft_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    DIR *descriptors = opendir("/proc/self/fd");
    struct tcp_info info;
    for (int descriptor; (descriptor = next_socket(descriptors, &info)) >= 0;) {
        const uint64_t queued =
            (uint64_t) info.tcpi_unacked * info.tcpi_snd_mss + info.tcpi_notsent_bytes;
        if (info.tcpi_unacked > 1 && queued >= BACKLOG_BYTES) {
            add_backlog(flows, descriptor, covered_ns);
        }
    }
    const uint64_t cost_ns = weft_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    flows->sampled_ns = now_ns;
    flows->due_ns = now_ns + weft_max(SHORTEST_PERIOD_NS, PERIOD_PER_COST * cost_ns);
}

/* The arc that leaves the port at one end of a connection, or -1 if that is not on the fabric. */
static weft_arc_t arc_at(const weft_path_t *path, int descriptor, bool is_own)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } end = {0};
    socklen_t length = sizeof end;
    if ((is_own ? getsockname(descriptor, &end.any, &length)
                : getpeername(descriptor, &end.any, &length)) != 0) {
        return -1;
    }
    uint8_t bytes[WEFT_ADDRESS_BYTES] = {0};
    if (end.any.sa_family == AF_INET) {
        memcpy(bytes, &end.v4.sin_addr, sizeof end.v4.sin_addr);
    } else {
        memcpy(bytes, &end.v6.sin6_addr, sizeof end.v6.sin6_addr);
    }
    for (int i = 0; i < path->port_addresses.count; i++) {
        if (memcmp(path->port_addresses.at[i].address.bytes, bytes, sizeof bytes) == 0) {
            return path->port_addresses.at[i].arc;
        }
    }
    return -1;
}

static weft_tcp_flow_t flow_of(const struct tcp_info *info, uint64_t backlog_ns)
{
    const uint64_t busy_us =
        info->tcpi_busy_time - weft_min(info->tcpi_busy_time, info->tcpi_rwnd_limited);
    const uint64_t busy_ns = weft_max(busy_us, JIFFY_US) * WEFT_US;
    /* Delayed acknowledgements keep a connection busy too. One with no backlog was quicker. */
    const uint64_t sending_ns = weft_min(busy_ns, 2 * backlog_ns + SHORTEST_PERIOD_NS);
    return (weft_tcp_flow_t){.bytes = info->tcpi_bytes_acked,
                             .busy_ns = busy_ns,
                             .backlog_ns = weft_min(backlog_ns, busy_ns),
                             .bits_per_second =
                                 weft_scale(8 * info->tcpi_bytes_acked, WEFT_SECOND, sending_ns)};
}

typedef struct connection {
    weft_arc_t ends[2]; /* those that leave this host and the peer's */
    weft_tcp_flow_t flow;
} connection_t;

typedef struct connections {
    size_t count;
    connection_t *at;
} connections_t;

/* Those that have carried bulk data to another host of the fabric. */
static connections_t list_connections(const weft_tcp_flows_t *flows, const weft_context_t *context)
{
    const weft_fabric_t *fabric = context->job.fabric;
    connections_t connections = {0};
    DIR *descriptors = opendir("/proc/self/fd");
    struct tcp_info info;
    for (int descriptor; (descriptor = next_socket(descriptors, &info)) >= 0;) {
        if (info.tcpi_bytes_acked < BULK_BYTES) {
            continue;
        }
        const weft_arc_t own = arc_at(&context->path, descriptor, true);
        const weft_arc_t far = arc_at(&context->path, descriptor, false);
        if (own < 0 || far < 0 ||
            weft_fabric_arc_tail(fabric, own) == weft_fabric_arc_tail(fabric, far)) {
            continue;
        }
        connection_t *grown = weft_array_grow(connections.at, connections.count, sizeof *grown);
        if (grown != NULL) {
            const uint64_t backlog_ns =
                descriptor < flows->capacity ? flows->backlog_ns[descriptor] : 0;
            grown[connections.count++] = (connection_t){{own, far}, flow_of(&info, backlog_ns)};
            connections.at = grown;
        }
    }
    return connections;
}

static int by_own_port(const void *left, const void *right)
{
    return ((const connection_t *) left)->ends[0] - ((const connection_t *) right)->ends[0];
}

/* The router has searched from beyond the first end. `arcs` has room for any route. */
static weft_route_t route_between(const weft_fabric_t *fabric, weft_router_t *router,
                                  const weft_arc_t ends[2], weft_arc_t *arcs)
{
    int length = 0;
    arcs[length++] = ends[0];
    if (ends[0] != weft_fabric_arc_reverse(ends[1])) {
        weft_route_t middle = {0};
        weft_fabric_router_route(router, weft_fabric_arc_head(fabric, ends[1]), &middle);
        for (int i = 0; i < middle.length; i++) {
            arcs[length++] = middle.arcs[i];
        }
        arcs[length++] = weft_fabric_arc_reverse(ends[1]);
    }
    return (weft_route_t){length, arcs};
}

void weft_diag_tcp_flows_read(const weft_tcp_flows_t *flows, const weft_context_t *context,
                              weft_link_figures_t *links)
{
    const weft_fabric_t *fabric = context->job.fabric;
    const connections_t connections = list_connections(flows, context);
    if (connections.count == 0) {
        return;
    }
    qsort(connections.at, connections.count, sizeof *connections.at, by_own_port);
    weft_router_t *router = weft_fabric_router_create(fabric);
    weft_arc_t *arcs = calloc((size_t) fabric->vertex_count + 1, sizeof *arcs);
    for (size_t i = 0; router != NULL && arcs != NULL && i < connections.count; i++) {
        const connection_t *next = &connections.at[i];
        if (i == 0 || next->ends[0] != next[-1].ends[0]) {
            weft_fabric_router_search(router, weft_fabric_arc_head(fabric, next->ends[0]), NULL);
        }
        const weft_route_t route = route_between(fabric, router, next->ends, arcs);
        weft_diag_links_add_flow(links, &route, &next->flow);
    }
    free(arcs);
    weft_fabric_router_destroy(router);
    free(connections.at);
}

void weft_diag_tcp_flows_clear(weft_tcp_flows_t *flows)
{
    free(flows->backlog_ns);
    *flows = (weft_tcp_flows_t){0};
}
