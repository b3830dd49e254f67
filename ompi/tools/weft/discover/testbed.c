#include "discover/testbed.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "cli/progress.h"
#include "weft/base/minmax.h"

/* Takes one address of each wire, and IPv4 where there is a choice; and its RDMA port. Returns how
 * many. */
static int choose_endpoints(const weft_interfaces_t *interfaces, weft_tool_endpoint_t *endpoints)
{
    int count = 0;
    for (int family = WEFT_FAMILY_IPV4; family <= WEFT_FAMILY_INFINIBAND; family++) {
        for (int i = 0; i < interfaces->count && count < WEFT_TESTBED_MAX_PORTS; i++) {
            const weft_interface_t *interface = &interfaces->at[i];
            const bool is_rdma = weft_fabric_interface_is(interface, WEFT_INTERFACE_RDMA);
            bool wanted =
                weft_fabric_interface_usable(interface) && interface->address.family == family;
            for (int taken = 0; taken < count; taken++) {
                wanted &= endpoints[taken].interface.wire != interface->wire ||
                          weft_tool_endpoint_is_rdma(&endpoints[taken]) != is_rdma;
            }
            if (wanted) {
                endpoints[count++] = (weft_tool_endpoint_t){.interface = *interface};
            }
        }
    }
    return count;
}

static void open_rdma_ports(const char *host, weft_tool_endpoint_t *endpoints, int count)
{
    for (weft_tool_endpoint_t *at = endpoints; at < endpoints + count; at++) {
        weft_error_t error;
        if (weft_tool_endpoint_is_rdma(at) && weft_tool_flow_rdma_listen(at, &error) != WEFT_OK) {
            weft_log("%s:%s is left out: %s", host, at->interface.name, error.text);
        }
    }
}

/* Returns the number of this host's endpoints, or -1 after saying what is wrong. */
static int open_endpoints(weft_testbed_t *testbed, const weft_filter_t *filter,
                          weft_tool_endpoint_t *endpoints)
{
    weft_interfaces_t interfaces = {.host = testbed->hosts[testbed->leaders.rank].name};
    weft_error_t error = {"cannot start a thread to listen on"};
    int count = -1;
    if (weft_fabric_interfaces_scan(&interfaces, &error) == WEFT_OK &&
        weft_fabric_filter_apply(filter, &interfaces, &error) == WEFT_OK) {
        count = choose_endpoints(&interfaces, endpoints);
        open_rdma_ports(interfaces.host, endpoints, count);
        testbed->server = weft_tool_flow_server_start(endpoints, count);
    }
    free(interfaces.at);
    int first_failure = testbed->server == NULL ? testbed->leaders.rank : testbed->leaders.size;
    MPI_Allreduce(MPI_IN_PLACE, &first_failure, 1, MPI_INT, MPI_MIN, testbed->leaders.control);
    if (first_failure == testbed->leaders.rank) {
        weft_log("%s", error.text);
    }
    return first_failure == testbed->leaders.size ? count : -1;
}

static weft_exit_t gather_hosts(weft_testbed_t *testbed)
{
    const weft_session_t *session = &testbed->leaders;
    testbed->hosts = weft_tool_alloc(session->size, sizeof *testbed->hosts);
    int length = 0;
    MPI_Get_processor_name(testbed->hosts[session->rank].name, &length);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, testbed->hosts, sizeof *testbed->hosts, MPI_BYTE,
                  session->control);
    for (int a = 0; a < session->size; a++) {
        for (int b = 0; b < a; b++) {
            if (strcmp(testbed->hosts[a].name, testbed->hosts[b].name) == 0) {
                return weft_tool_fail(
                    "two hosts are called '%s'. A fabric file needs a name for each.",
                    testbed->hosts[a].name);
            }
        }
    }
    return WEFT_EXIT_OK;
}

static void gather_ports(weft_testbed_t *testbed, const weft_tool_endpoint_t *endpoints, int count)
{
    const weft_session_t *session = &testbed->leaders;
    int end = 0;
    MPI_Scan(&count, &end, 1, MPI_INT, MPI_SUM, session->control);
    MPI_Allreduce(&count, &testbed->port_count, 1, MPI_INT, MPI_SUM, session->control);
    const size_t total = (size_t) testbed->port_count;
    testbed->ports = weft_tool_alloc(total, sizeof *testbed->ports);
    testbed->reach = weft_tool_alloc(total * total, 1);
    testbed->flows =
        weft_tool_alloc(weft_max(total, WEFT_MAX_SOURCES) * count, sizeof *testbed->flows);
    for (int i = 0; i < count; i++) {
        testbed->ports[end - count + i].host = session->rank;
        testbed->ports[end - count + i].endpoint = endpoints[i];
    }
}

/* Gives all ranks all of `data`, of which each has filled in its own part and left the rest 0. */
static void allreduce_or(const weft_testbed_t *testbed, void *data, size_t bytes)
{
    MPI_Allreduce(MPI_IN_PLACE, data, (int) bytes, MPI_BYTE, MPI_BOR, testbed->leaders.control);
}

/* A barrier in which this host accepts connections. */
static void serve_until_all_arrive(const weft_testbed_t *testbed)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(testbed->leaders.control, &request);
    for (int done = 0; !done; sched_yield()) {
        weft_tool_flow_rdma_progress();
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

/* Whether some port of `host`, or of any host if that is -1, has this address. */
static bool is_address_of(const weft_testbed_t *testbed, int host, const weft_address_t *address)
{
    for (int i = 0; i < testbed->port_count; i++) {
        const weft_address_t *own = &testbed->ports[i].endpoint.interface.address;
        if ((host < 0 || testbed->ports[i].host == host) && own->family == address->family &&
            memcmp(own->bytes, address->bytes, sizeof own->bytes) == 0) {
            return true;
        }
    }
    return false;
}

/* Lines of /proc/net/route start with an interface, a destination and a gateway. */
static bool is_routed(const weft_testbed_t *testbed, const char *interface)
{
    FILE *routes = fopen("/proc/net/route", "re");
    bool has_gateway = false;
    bool through_host = false;
    char line[256];
    while (routes != NULL && fgets(line, sizeof line, routes) != NULL) {
        char *field = line;
        if (strcmp(strsep(&field, "\t"), interface) == 0 && strsep(&field, "\t") && field != NULL) {
            const uint32_t gateway = (uint32_t) strtoul(field, NULL, 16);
            weft_address_t address = {.family = WEFT_FAMILY_IPV4};
            memcpy(address.bytes, &gateway, sizeof gateway);
            has_gateway = has_gateway || gateway != 0;
            through_host = through_host || is_address_of(testbed, -1, &address);
        }
    }
    if (routes != NULL) {
        fclose(routes);
    }
    return has_gateway && !through_host;
}

/* A RoCE port has the routes of its interface. */
static void find_routed_ports(weft_testbed_t *testbed)
{
    const weft_testbed_port_t *end = testbed->ports + testbed->port_count;
    for (const weft_testbed_port_t *port = testbed->ports; port < end; port++) {
        if (port->host == testbed->leaders.rank &&
            is_routed(testbed, port->endpoint.interface.name)) {
            for (weft_testbed_port_t *other = testbed->ports; other < end; other++) {
                other->routed |= weft_tool_ports_share_wire(port, other);
            }
        }
    }
}

/* Routers count as switches, but only between ports of one name, or they would join every rail. */
static bool may_be_routed(const weft_testbed_port_t *a, const weft_testbed_port_t *b)
{
    return a->routed && b->routed &&
           strcmp(a->endpoint.interface.name, b->endpoint.interface.name) == 0;
}

static bool is_worth_trying(const weft_testbed_t *testbed, const weft_testbed_port_t *near,
                            const weft_testbed_port_t *far)
{
    const weft_address_t *here = &near->endpoint.interface.address;
    const weft_address_t *there = &far->endpoint.interface.address;
    const weft_address_t subnet = weft_fabric_address_subnet(here);
    return near->endpoint.is_open && far->endpoint.is_open &&
           weft_tool_endpoint_is_rdma(&near->endpoint) ==
               weft_tool_endpoint_is_rdma(&far->endpoint) &&
           here->family == there->family &&
           (weft_fabric_subnet_has(&subnet, there) || may_be_routed(near, far)) &&
           !is_address_of(testbed, near->host, there);
}

static weft_tool_flow_t flow_for(const weft_testbed_t *testbed, int from, int to)
{
    return (weft_tool_flow_t){
        .near = &testbed->ports[to].endpoint,
        .far = &testbed->ports[from].endpoint,
        .routed = may_be_routed(&testbed->ports[from], &testbed->ports[to]),
    };
}

static size_t port_of(const weft_testbed_t *testbed, const weft_tool_endpoint_t *endpoint)
{
    return (size_t) ((const char *) endpoint - (const char *) testbed->ports) /
           sizeof *testbed->ports;
}

/* Each pair of ports is tried once, by the host that comes first. */
static void find_reach(weft_testbed_t *testbed)
{
    const size_t total = (size_t) testbed->port_count;
    size_t count = 0;
    for (int near = 0; near < testbed->port_count; near++) {
        for (int far = near + 1;
             far < testbed->port_count && testbed->ports[near].host == testbed->leaders.rank;
             far++) {
            if (is_worth_trying(testbed, &testbed->ports[near], &testbed->ports[far])) {
                testbed->flows[count++] = flow_for(testbed, far, near);
            }
        }
    }
    for (size_t first = 0; first < count; first += WEFT_MAX_FLOWS) {
        weft_tool_flow_t *batch = &testbed->flows[first];
        const int size = (int) weft_min(count - first, WEFT_MAX_FLOWS);
        weft_tool_flow_connect_all(batch, size);
        for (int i = 0; i < size; i++) {
            const size_t a = port_of(testbed, batch[i].near);
            const size_t b = port_of(testbed, batch[i].far);
            testbed->reach[a * total + b] = testbed->reach[b * total + a] = batch[i].is_open;
        }
        weft_tool_flow_close_all(batch, size);
    }
    serve_until_all_arrive(testbed);
    allreduce_or(testbed, testbed->reach, total * total);
}

weft_exit_t weft_tool_testbed_open(weft_testbed_t *testbed, MPI_Comm comm,
                                   const weft_filter_t *filter, double seconds)
{
    *testbed = (weft_testbed_t){.leaders.control = comm, .seconds = seconds};
    MPI_Comm_rank(comm, &testbed->leaders.rank);
    MPI_Comm_size(comm, &testbed->leaders.size);
    if (gather_hosts(testbed) != WEFT_EXIT_OK) {
        return WEFT_EXIT_FAILURE;
    }
    weft_tool_endpoint_t endpoints[WEFT_TESTBED_MAX_PORTS];
    const int count = open_endpoints(testbed, filter, endpoints);
    if (count < 0) {
        return WEFT_EXIT_FAILURE;
    }
    gather_ports(testbed, endpoints, count);
    const size_t bytes = (size_t) testbed->port_count * sizeof *testbed->ports;
    allreduce_or(testbed, testbed->ports, bytes);
    find_routed_ports(testbed);
    allreduce_or(testbed, testbed->ports, bytes);
    weft_tool_progress_show(0, "finding who reaches whom");
    find_reach(testbed);
    weft_tool_testbed_choose_transports(testbed);
    return WEFT_EXIT_OK;
}

static bool is_mine(const weft_testbed_t *testbed, const weft_transfer_t *transfer)
{
    return testbed->ports[transfer->to].host == testbed->leaders.rank &&
           testbed->reach[(size_t) transfer->from * (size_t) testbed->port_count +
                          (size_t) transfer->to];
}

void weft_tool_testbed_experiment(void *context, weft_transfer_t *transfers, int count)
{
    weft_testbed_t *testbed = context;
    weft_tool_progress_show((double) testbed->experiments_done++ / testbed->experiments_expected,
                            "measuring %s", testbed->ports[transfers->to].endpoint.interface.name);
    int mine = 0;
    for (int i = 0; i < count && mine < WEFT_MAX_FLOWS; i++) {
        if (is_mine(testbed, &transfers[i])) {
            testbed->flows[mine++] = flow_for(testbed, transfers[i].from, transfers[i].to);
        }
    }
    weft_tool_flow_connect_all(testbed->flows, mine);
    weft_tool_flow_ping_all(testbed->flows, mine);
    serve_until_all_arrive(testbed);
    weft_tool_flow_run_all(testbed->flows, mine, testbed->seconds);
    weft_tool_flow_close_all(testbed->flows, mine);
    serve_until_all_arrive(testbed);
    for (int i = 0, done = 0; i < count && done < mine; i++) {
        if (is_mine(testbed, &transfers[i])) {
            transfers[i].bits_per_second = testbed->flows[done].bits_per_second;
            transfers[i].latency_ns = testbed->flows[done++].latency_ns;
        }
    }
    allreduce_or(testbed, transfers, (size_t) count * sizeof *transfers);
}
