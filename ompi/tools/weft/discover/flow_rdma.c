/* RDMA flows: reads from a buffer of the far port's into one of the near port's. No processor
 * touches the data, so they fill a link of any speed.
 *
 * UCX crashes if a connection is closed during its handshake, and one to a port that is out of
 * reach never gets further. So none is closed, and each serves all the flows between its ports. */
#include <string.h>

#include "cli/memory.h"
#include "discover/flow.h"
#include "weft/base/minmax.h"
#include "weft/net/ucx/library.h"
#include "weft/net/ucx/ucx.h"

enum {
    BUFFER_BYTES = 1 << 20,
    /* A read counts only once it is whole, so a request is made of several. */
    READS_PER_REQUEST = 4,
    MIN_READ_BYTES = 4096,
};

typedef struct weft_rdma_connection {
    struct weft_rdma_connection *next;
    const weft_tool_endpoint_t *far;
    const struct rdma_port *port;
    ucp_ep_h handle;
    ucp_rkey_h key;
    size_t requested; /* and not yet collected */
    size_t arrived;   /* of those */
    bool failed;
} connection_t;

typedef struct rdma_port {
    struct rdma_port *next;
    char name[WEFT_PORT_NAME_BYTES];
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_mem_h registration;
    char *buffer;
    connection_t *connections;
} rdma_port_t;

/* Lives in UCX's request. */
typedef struct read {
    size_t bytes;
} read_t;

static rdma_port_t *ports;

static ucs_status_t configure(const rdma_port_t *port, ucp_config_t *config)
{
    ucs_status_t status = weft_net_ucp.config_modify(config, "NET_DEVICES", port->name);
    if (status == UCS_OK) {
        status = weft_net_ucp.config_modify(config, "TLS", "ib");
    }
    /* UCX 1.13 aborts when a handshake times out. */
    if (status == UCS_OK && weft_net_ucp.minor == 13) {
        status = weft_net_ucp.config_modify(config, "UD_TIMEOUT", "100000000s");
    }
    return status;
}

static ucs_status_t open_worker(rdma_port_t *port)
{
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE,
        .features = UCP_FEATURE_RMA,
        .request_size = sizeof(read_t),
    };
    ucp_config_t *config = NULL;
    ucs_status_t status = weft_net_ucp.config_read(NULL, NULL, &config);
    if (status != UCS_OK) {
        return status;
    }
    status = configure(port, config);
    if (status == UCS_OK) {
        status = weft_net_ucp.init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config,
                                           &port->context);
    }
    weft_net_ucp.config_release(config);
    return status == UCS_OK
               ? weft_net_ucp.worker_create(port->context, &(ucp_worker_params_t){0}, &port->worker)
               : status;
}

static ucs_status_t expose_buffer(rdma_port_t *port, weft_tool_endpoint_t *endpoint)
{
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = port->buffer,
        .length = BUFFER_BYTES,
    };
    void *key = NULL;
    size_t bytes = 0;
    ucs_status_t status = weft_net_ucp.mem_map(port->context, &params, &port->registration);
    if (status == UCS_OK) {
        status = weft_net_ucp.rkey_pack(port->context, port->registration, &key, &bytes);
    }
    if (status != UCS_OK) {
        return status;
    }
    endpoint->rdma.memory = (uintptr_t) port->buffer;
    memcpy(endpoint->rdma.key, key, weft_min(bytes, sizeof endpoint->rdma.key));
    weft_net_ucp.rkey_buffer_release(key);
    return bytes <= sizeof endpoint->rdma.key ? UCS_OK : UCS_ERR_BUFFER_TOO_SMALL;
}

static ucs_status_t publish_worker(const rdma_port_t *port, weft_tool_endpoint_t *endpoint)
{
    ucp_address_t *address = NULL;
    size_t bytes = 0;
    const ucs_status_t status = weft_net_ucp.worker_get_address(port->worker, &address, &bytes);
    if (status != UCS_OK) {
        return status;
    }
    memcpy(endpoint->rdma.worker, address, weft_min(bytes, sizeof endpoint->rdma.worker));
    weft_net_ucp.worker_release_address(port->worker, address);
    return bytes <= sizeof endpoint->rdma.worker ? UCS_OK : UCS_ERR_BUFFER_TOO_SMALL;
}

weft_status_t weft_tool_flow_rdma_listen(weft_tool_endpoint_t *endpoint, weft_error_t *error)
{
    const char *name = endpoint->interface.name;
    const weft_ucx_site_t site = {.size = 1, .local_ranks = 1};
    if (weft_net_ucx_check_limits(&name, 1, &site, error) != WEFT_OK ||
        weft_net_ucx_load(false, error) != WEFT_OK) {
        return WEFT_UNAVAILABLE;
    }
    rdma_port_t *port = weft_tool_alloc(1, sizeof *port);
    memcpy(port->name, name, sizeof port->name);
    port->buffer = weft_tool_alloc(BUFFER_BYTES, 1);
    weft_net_ucx_log_hook();
    weft_net_ucx_muted = true; /* for good: its errors would land in the fabric file */
    ucs_status_t status = open_worker(port);
    if (status == UCS_OK) {
        status = expose_buffer(port, endpoint);
    }
    if (status == UCS_OK) {
        status = publish_worker(port, endpoint);
    }
    if (status != UCS_OK) {
        return weft_error_set(error, WEFT_UNAVAILABLE, "UCX cannot open it: %s",
                              weft_net_ucx_last_error(status));
    }
    port->next = ports;
    ports = port;
    endpoint->is_open = true;
    return WEFT_OK;
}

void weft_tool_flow_rdma_progress(void)
{
    for (const rdma_port_t *port = ports; port != NULL; port = port->next) {
        weft_net_ucp.worker_progress(port->worker);
    }
}

static void on_error(void *connection, ucp_ep_h handle, ucs_status_t status)
{
    (void) handle;
    (void) status;
    ((connection_t *) connection)->failed = true;
}

static connection_t *connect_to(rdma_port_t *port, const weft_tool_endpoint_t *far)
{
    connection_t *connection = weft_tool_alloc(1, sizeof *connection);
    *connection = (connection_t){.next = port->connections, .far = far, .port = port};
    port->connections = connection;
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const ucp_address_t *) far->rdma.worker,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_error, connection},
    };
    connection->failed =
        weft_net_ucp.ep_create(port->worker, &params, &connection->handle) != UCS_OK ||
        weft_net_ucp.ep_rkey_unpack(connection->handle, far->rdma.key, &connection->key) != UCS_OK;
    return connection;
}

static void on_read(void *request, ucs_status_t status, void *owner)
{
    connection_t *connection = owner;
    connection->arrived += status == UCS_OK ? ((read_t *) request)->bytes : 0;
    connection->failed |= status != UCS_OK;
    weft_net_ucp.request_free(request);
}

static void start_read(connection_t *connection, size_t bytes)
{
    const ucp_request_param_t params = {
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMH,
        .cb.send = on_read,
        .user_data = connection,
        .memh = connection->port->registration,
    };
    read_t *read = weft_net_ucp.get_nbx(connection->handle, connection->port->buffer, bytes,
                                        connection->far->rdma.memory, connection->key, &params);
    if (UCS_PTR_IS_ERR(read)) {
        connection->failed = true;
    } else if (read == NULL) {
        connection->arrived += bytes;
    } else {
        read->bytes = bytes;
    }
}

static bool request(weft_tool_flow_t *flow, size_t bytes)
{
    const size_t most = weft_min(weft_max(bytes / READS_PER_REQUEST, MIN_READ_BYTES), BUFFER_BYTES);
    flow->connection->requested += bytes;
    for (size_t done = 0; done < bytes && !flow->connection->failed; done += most) {
        start_read(flow->connection, weft_min(bytes - done, most));
    }
    return !flow->connection->failed;
}

static bool open_flow(weft_tool_flow_t *flow)
{
    rdma_port_t *port = ports;
    while (strcmp(port->name, flow->near->interface.name) != 0) {
        port = port->next;
    }
    connection_t *known = port->connections;
    while (known != NULL && known->far != flow->far) {
        known = known->next;
    }
    flow->connection = known != NULL ? known : connect_to(port, flow->far);
    return request(flow, 1);
}

static bool collect(weft_tool_flow_t *flow, size_t *bytes)
{
    *bytes += flow->connection->arrived;
    flow->connection->requested -= flow->connection->arrived;
    flow->connection->arrived = 0;
    return !flow->connection->failed;
}

/* Late reads must not count for the next flow. */
static void close_flow(weft_tool_flow_t *flow)
{
    flow->connection->failed |= flow->connection->requested > 0;
}

const weft_flow_ops_t weft_tool_flow_rdma = {
    .timeout_seconds = 8, /* a handshake takes several turns, and each may wait for ARP */
    .open = open_flow,
    .request = request,
    .collect = collect,
    .close = close_flow,
};
