/* A frame is one eager active message, so no transfer touches a receiver's memory late. */
#include "weft/net/ucx.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include "weft/net/port.h"
#include "weft/net/ucx_library.h"

enum {
    MESSAGE_ID = 0,
    FIRST_PREFIXED_MINOR = 17, /* from this release, a transport's settings bear its name */
    POLLS_TO_CLOSE = 1000,
};

typedef struct endpoint {
    struct endpoint *next; /* to the same rank */
    int port;
    ucp_ep_h handle; /* NULL until needed */
    bool failed;
} endpoint_t;

/* Lives in UCX's request. */
typedef struct sending {
    struct sending *next;
    weft_packet_t *packet;
    ucs_status_t status;
} sending_t;

typedef struct ucx_port {
    weft_port_t base;
    weft_ucx_directory_t directory;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    size_t address_bytes;
    ucp_mem_h registration;
    const char *registered;
    size_t registered_bytes;
    endpoint_t **endpoints; /* by rank */
    int pending;
    sending_t *ended; /* UCX may end a send inside any call, but the net hears only in progress */
} ucx_port_t;

static void note_failure(void *endpoint, ucp_ep_h handle, ucs_status_t status)
{
    (void) handle;
    (void) status;
    ((endpoint_t *) endpoint)->failed = true;
}

static void close_endpoint(endpoint_t *endpoint)
{
    if (endpoint->handle != NULL) {
        const ucp_request_param_t forced = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                            .flags = UCP_EP_CLOSE_FLAG_FORCE};
        void *request = weft_ucp.ep_close_nbx(endpoint->handle, &forced);
        if (UCS_PTR_IS_PTR(request)) {
            weft_ucp.request_free(request);
        }
    }
    endpoint->handle = NULL;
    endpoint->failed = false;
}

static endpoint_t *find_endpoint(const ucx_port_t *port, weft_address_t to)
{
    endpoint_t *endpoint = port->endpoints[to.rank];
    while (endpoint != NULL && endpoint->port != to.port) {
        endpoint = endpoint->next;
    }
    return endpoint;
}

static ucp_ep_h connect_to(ucx_port_t *port, weft_address_t to)
{
    endpoint_t *endpoint = find_endpoint(port, to);
    if (endpoint == NULL) {
        endpoint = malloc(sizeof *endpoint);
        if (endpoint == NULL) {
            return NULL;
        }
        *endpoint = (endpoint_t){.next = port->endpoints[to.rank], .port = to.port};
        port->endpoints[to.rank] = endpoint;
    }
    if (endpoint->failed) {
        close_endpoint(endpoint);
    }
    if (endpoint->handle == NULL) {
        const ucp_ep_params_t params = {
            .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                          UCP_EP_PARAM_FIELD_ERR_HANDLER,
            .address = port->directory.address_of(port->directory.context, to.rank, to.port),
            .err_mode = UCP_ERR_HANDLING_MODE_PEER,
            .err_handler = {note_failure, endpoint},
        };
        if (weft_ucp.ep_create(port->worker, &params, &endpoint->handle) != UCS_OK) {
            endpoint->handle = NULL;
        }
    }
    return endpoint->handle;
}

static void note_sent(void *request, ucs_status_t status, void *owner)
{
    ucx_port_t *port = owner;
    sending_t *sending = request;
    sending->status = status;
    sending->next = port->ended;
    port->ended = sending;
}

static void *start_send(ucx_port_t *port, ucp_ep_h endpoint, const weft_packet_t *packet)
{
    ucp_request_param_t params = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_CALLBACK |
                        UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
        .flags = UCP_AM_SEND_FLAG_EAGER,
        .cb.send = note_sent,
        .user_data = port,
        .memory_type = UCS_MEMORY_TYPE_HOST,
    };
    if ((uintptr_t) packet->payload - (uintptr_t) port->registered < port->registered_bytes) {
        params.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        params.memh = port->registration;
    }
    const weft_frame_t *frame = &packet->frame;
    return weft_ucp.am_send_nbx(endpoint, MESSAGE_ID, frame,
                                weft_frame_header_bytes(frame->arc_count), packet->payload,
                                frame->bytes, &params);
}

static weft_status_t send_packet(weft_port_t *base, weft_address_t to, weft_packet_t *packet)
{
    ucx_port_t *port = (ucx_port_t *) base;
    weft_ucx_muted = true;
    ucp_ep_h endpoint = connect_to(port, to);
    sending_t *sending = endpoint != NULL ? start_send(port, endpoint, packet) : NULL;
    weft_ucx_muted = false;
    if (endpoint == NULL || UCS_PTR_IS_ERR(sending)) {
        return WEFT_UNREACHABLE;
    }
    if (sending == NULL) {
        return WEFT_OK;
    }
    sending->packet = packet;
    port->pending++;
    return WEFT_PENDING;
}

static ucs_status_t receive(void *owner, const void *header, size_t header_bytes, void *data,
                            size_t bytes, const ucp_am_recv_param_t *params)
{
    const ucx_port_t *port = owner;
    const bool eager = !(params->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV);
    if (port->base.net != NULL) {
        weft_net_received(port->base.net, header, eager ? header_bytes : 0, data, bytes);
    }
    return UCS_OK;
}

static int progress(weft_port_t *base)
{
    ucx_port_t *port = (ucx_port_t *) base;
    weft_ucx_muted = true;
    const unsigned events = weft_ucp.worker_progress(port->worker);
    weft_ucx_muted = false;
    while (port->ended != NULL) {
        sending_t *sending = port->ended;
        port->ended = sending->next;
        port->pending--;
        if (base->net != NULL) {
            weft_net_sent(base->net, sending->packet,
                          sending->status == UCS_OK ? WEFT_OK : WEFT_UNREACHABLE);
        }
        weft_ucp.request_free(sending);
    }
    return events > 0;
}

static void reset(weft_port_t *base, weft_address_t to)
{
    endpoint_t *endpoint = find_endpoint((ucx_port_t *) base, to);
    if (endpoint != NULL) {
        weft_ucx_muted = true;
        close_endpoint(endpoint);
        weft_ucx_muted = false;
    }
}

static bool arm(weft_port_t *base)
{
    const ucx_port_t *port = (ucx_port_t *) base;
    return port->ended == NULL && weft_ucp.worker_arm(port->worker) == UCS_OK;
}

/* If this fails, UCX registers or copies each payload as it goes. */
static void expose(weft_port_t *base, void *memory, size_t bytes)
{
    ucx_port_t *port = (ucx_port_t *) base;
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = memory,
        .length = bytes,
    };
    weft_ucx_muted = true;
    if (weft_ucp.mem_map(port->context, &params, &port->registration) == UCS_OK) {
        port->registered = memory;
        port->registered_bytes = bytes;
    }
    weft_ucx_muted = false;
}

static void close_endpoints(ucx_port_t *port)
{
    for (int rank = 0; rank < port->directory.size; rank++) {
        while (port->endpoints[rank] != NULL) {
            endpoint_t *endpoint = port->endpoints[rank];
            port->endpoints[rank] = endpoint->next;
            close_endpoint(endpoint);
            free(endpoint);
        }
    }
    for (int i = 0; i < POLLS_TO_CLOSE && (progress(&port->base) > 0 || port->pending > 0); i++) {
    }
}

static void destroy(weft_port_t *base)
{
    ucx_port_t *port = (ucx_port_t *) base;
    base->net = NULL;
    weft_ucx_muted = true;
    if (port->address != NULL) {
        weft_ucp.worker_release_address(port->worker, port->address);
    }
    if (port->worker != NULL) {
        close_endpoints(port);
        weft_ucx_muted = true;
        weft_ucp.worker_destroy(port->worker);
    }
    if (port->registered != NULL) {
        weft_ucp.mem_unmap(port->context, port->registration);
    }
    if (port->context != NULL) {
        weft_ucp.cleanup(port->context);
    }
    weft_ucx_muted = false;
    weft_ucx_unlisten();
    free(port->endpoints);
    free(port);
}

static const weft_port_ops_t ops = {send_packet, progress, destroy, reset, arm, expose};

/* A connect must not block on a cut link. A segment holds a whole frame, which then goes from its
 * buffer to the socket in one call. Sends that outlive their call are off, because closing an
 * endpoint under one can crash UCX 1.13. */
static ucs_status_t configure_tcp(ucp_config_t *config)
{
    static const char *const settings[][2] = {
        {"CONN_NB", "y"}, {"TX_SEG_SIZE", "68k"}, {"RX_SEG_SIZE", "68k"}};
    ucs_status_t status = weft_ucp.config_modify(config, "ZCOPY_THRESH", "inf");
    for (size_t i = 0; status == UCS_OK && i < sizeof settings / sizeof *settings; i++) {
        char key[32];
        snprintf(key, sizeof key, "%s%s", weft_ucp.minor >= FIRST_PREFIXED_MINOR ? "TCP_" : "",
                 settings[i][0]);
        status = weft_ucp.config_modify(config, key, settings[i][1]);
    }
    return status;
}

static ucs_status_t open_context(ucx_port_t *port, const char *device)
{
    ucp_config_t *config = NULL;
    ucs_status_t status = weft_ucp.config_read(NULL, NULL, &config);
    if (status != UCS_OK) {
        return status;
    }
    const bool tcp = if_nametoindex(device) != 0;
    status = weft_ucp.config_modify(config, "NET_DEVICES", device);
    if (status == UCS_OK) {
        status = weft_ucp.config_modify(config, "TLS", tcp ? "tcp" : "ib");
    }
    if (status == UCS_OK && tcp) {
        status = configure_tcp(config);
    }
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE,
        .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP,
        .request_size = sizeof(sending_t),
    };
    if (status == UCS_OK) {
        status =
            weft_ucp.init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, &port->context);
    }
    weft_ucp.config_release(config);
    return status;
}

static ucs_status_t open_worker(ucx_port_t *port)
{
    const ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = MESSAGE_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = receive,
        .arg = port,
    };
    ucs_status_t status = weft_ucp.worker_create(port->context, &params, &port->worker);
    if (status == UCS_OK) {
        status = weft_ucp.worker_set_am_recv_handler(port->worker, &handler);
    }
    if (status == UCS_OK) {
        status = weft_ucp.worker_get_efd(port->worker, &port->base.descriptor);
    }
    if (status == UCS_OK) {
        status = weft_ucp.worker_get_address(port->worker, &port->address, &port->address_bytes);
    }
    return status;
}

weft_status_t weft_ucx_open(const char *device, const weft_ucx_directory_t *directory,
                            weft_port_t **opened, weft_error_t *error)
{
    if (weft_ucx_load(error) != WEFT_OK) {
        return WEFT_UNAVAILABLE;
    }
    ucx_port_t *port = malloc(sizeof *port);
    endpoint_t **endpoints = calloc((size_t) directory->size, sizeof *endpoints);
    if (port == NULL || endpoints == NULL) {
        free(port);
        free(endpoints);
        return weft_error_set(error, WEFT_NO_MEMORY, "there is no memory for port %s", device);
    }
    *port = (ucx_port_t){.base.ops = &ops, .directory = *directory, .endpoints = endpoints};
    weft_ucx_listen();
    weft_ucx_muted = true;
    ucs_status_t status = open_context(port, device);
    if (status == UCS_OK) {
        status = open_worker(port);
    }
    weft_ucx_muted = false;
    if (status != UCS_OK) {
        weft_error_set(error, WEFT_UNAVAILABLE, "UCX cannot open %s: %s", device,
                       weft_ucx_complaint(status));
        destroy(&port->base);
        return WEFT_UNAVAILABLE;
    }
    *opened = &port->base;
    return WEFT_OK;
}

const void *weft_ucx_address(const weft_port_t *port, size_t *bytes)
{
    *bytes = ((const ucx_port_t *) port)->address_bytes;
    return ((const ucx_port_t *) port)->address;
}
