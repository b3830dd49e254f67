/* A UCX port's context and workers. */
#include <hwloc/linux.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "weft/base/sparse.h"
#include "weft/net/ucx/port.h"

enum {
    FIRST_MINOR_TO_END_HANDSHAKE = 14, /* before it, UCX aborts on ending one that got no answer */
    FIRST_PREFIXED_MINOR = 17,         /* from this release, a transport's settings bear its name */
};

static ucs_status_t receive(void *owner, const void *header, size_t header_bytes, void *data,
                            size_t bytes, const ucp_am_recv_param_t *params)
{
    const weft_ucx_port_t *port = owner;
    const bool eager = !(params->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV);
    if (port->base.net != NULL) {
        weft_net_received(port->base.net, header, eager ? header_bytes : 0, data, bytes);
    }
    return UCS_OK;
}

/* If this fails, UCX registers or copies each payload as it goes. */
static void expose(weft_port_t *base, void *memory, size_t bytes)
{
    weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    port->exposed = memory;
    port->exposed_bytes = bytes;
    if (base->is_dormant) {
        return;
    }
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = memory,
        .length = bytes,
    };
    weft_net_ucx_muted = true;
    if (weft_net_ucp.mem_map(port->context, &params, &port->registration) == UCS_OK) {
        port->registered = memory;
        port->registered_bytes = bytes;
    }
    weft_net_ucx_muted = false;
}

static void destroy(weft_port_t *base)
{
    weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    base->net = NULL;
    weft_net_ucx_muted = true;
    if (port->address != NULL) {
        weft_net_ucp.worker_release_address(port->receiver, port->address);
    }
    /* A worker whose handshake cannot be ended is never polled again, and lasts until the exit. */
    const bool keeps_sender =
        !weft_net_ucx_disconnect(port) && weft_net_ucp.minor < FIRST_MINOR_TO_END_HANDSHAKE;
    weft_net_ucx_muted = true;
    if (port->sender != NULL && !keeps_sender) {
        weft_net_ucp.worker_destroy(port->sender);
    }
    if (port->receiver != NULL) {
        weft_net_ucp.worker_destroy(port->receiver);
    }
    if (base->descriptor >= 0) {
        close(base->descriptor);
    }
    while (!weft_node_alone(&port->pins)) {
        weft_net_ucx_unpin(base, port->pins.next);
    }
    if (port->registered != NULL) {
        weft_net_ucp.mem_unmap(port->context, port->registration);
    }
    if (port->context != NULL && !keeps_sender) {
        weft_net_ucp.cleanup(port->context);
    }
    weft_net_ucx_muted = false;
    weft_net_ucx_log_unhook();
    weft_sparse_free(port->endpoints, port->site.size, sizeof *port->endpoints);
    free(port->device);
    free(port);
}

typedef struct setting {
    const char *key;
    const char *value;
    bool of_tcp; /* rather than of UCP */
} setting_t;

/* Weft has probes of its own. A connect must not block on a cut link. A segment holds a whole
 * frame, which then goes from its buffer to the socket in one call, with no copy between. With
 * UCX's newer protocols, only small sends could be immediate. */
static const setting_t tcp_settings[] = {
    {"TLS", "tcp", false},          {"KEEPALIVE_INTERVAL", "inf", false},
    {"ZCOPY_THRESH", "inf", false}, {"RNDV_THRESH", "inf", false},
    {"CONN_NB", "y", true},         {"TX_SEG_SIZE", "260k", true},
    {"RX_SEG_SIZE", "260k", true},  {"PROTO_ENABLE", "n", false},
};

/* UCX would pin 4,095 receive buffers and 1,024 to send, for each transport of each worker. Past
 * 256 peers, on an adapter that has no DC, it would give up RC and imitate reads over UD. It would
 * repeat a handshake, which goes over UD, after as long as its silence, and not a tenth of that. */
static const setting_t rdma_defaults[] = {
    {"IB_RX_QUEUE_LEN", "512", false},  {"IB_RX_BUFS_GROW", "128", false},
    {"IB_TX_BUFS_GROW", "128", false},  {"RC_MAX_NUM_EPS", "inf", false},
    {"UD_TIMER_BACKOFF", "1.1", false},
};

static ucs_status_t apply_setting(ucp_config_t *config, const setting_t *setting)
{
    const bool prefixed = setting->of_tcp && weft_net_ucp.minor >= FIRST_PREFIXED_MINOR;
    char key[32];
    snprintf(key, sizeof key, "%s%s", prefixed ? "TCP_" : "", setting->key);
    return weft_net_ucp.config_modify(config, key, setting->value);
}

static ucs_status_t configure_tcp(weft_ucx_port_t *port, ucp_config_t *config)
{
    port->immediate = true;
    ucs_status_t status = UCS_OK;
    for (size_t i = 0; status == UCS_OK && i < sizeof tcp_settings / sizeof *tcp_settings; i++) {
        status = apply_setting(config, &tcp_settings[i]);
    }
    if (status == UCS_OK && port->site.last_tcp_port != 0 && getenv("UCX_TCP_PORT_RANGE") == NULL) {
        char range[32];
        snprintf(range, sizeof range, "%d-%d", port->site.first_tcp_port, port->site.last_tcp_port);
        status = apply_setting(config, &(setting_t){"PORT_RANGE", range, true});
    }
    return status;
}

static ucs_status_t configure_rdma(const weft_ucx_port_t *port, ucp_config_t *config)
{
    ucs_status_t status = weft_net_ucp.config_modify(config, "TLS", "ib");
    /* While it might need a rendezvous, UCX reads only through adapters that can revoke keys. */
    if (status == UCS_OK) {
        status = weft_net_ucp.config_modify(config, "RNDV_THRESH", "inf");
    }
    for (size_t i = 0; status == UCS_OK && i < sizeof rdma_defaults / sizeof *rdma_defaults; i++) {
        char variable[64];
        snprintf(variable, sizeof variable, "UCX_%s", rdma_defaults[i].key);
        status = getenv(variable) == NULL ? apply_setting(config, &rdma_defaults[i]) : UCS_OK;
    }
    /* A handshake must never time out. Old releases abort then. In new ones the end that was asked
     * keeps the broken connection, and answers the next handshake over it, which so never ends. */
    if (status == UCS_OK) {
        status = weft_net_ucp.config_modify(config, "UD_TIMEOUT", "100000000s");
    }
    return status != UCS_OK || port->base.pins
               ? status
               : weft_net_ucp.config_modify(config, "ZCOPY_THRESH", "inf");
}

static ucs_status_t open_context(weft_ucx_port_t *port, const char *device)
{
    ucp_config_t *config = NULL;
    ucs_status_t status = weft_net_ucp.config_read(NULL, NULL, &config);
    if (status != UCS_OK) {
        return status;
    }
    status = weft_net_ucp.config_modify(config, "NET_DEVICES", device);
    if (status == UCS_OK) {
        /* Or a worker with no endpoint is not polled, and each arrival wakes a thread of UCX's. */
        status = weft_net_ucp.config_modify(config, "ADAPTIVE_PROGRESS", "n");
    }
    if (status == UCS_OK) {
        status = port->base.reads ? configure_rdma(port, config) : configure_tcp(port, config);
    }
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | (port->base.reads ? UCP_FEATURE_RMA : 0),
        .request_size = sizeof(weft_ucx_request_t),
        /* With many, UCX moves from RC to DC, which needs no queue pair for each peer. */
        .estimated_num_eps = (size_t) (port->site.size - port->site.local_ranks),
    };
    if (status == UCS_OK) {
        status = weft_net_ucp.init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config,
                                           &port->context);
    }
    weft_net_ucp.config_release(config);
    return status;
}

static ucs_status_t open_workers(weft_ucx_port_t *port)
{
    const ucp_worker_params_t params = {
        .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_EVENT_FD,
        .thread_mode = UCS_THREAD_MODE_SERIALIZED,
        .event_fd = port->base.descriptor,
    };
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = WEFT_UCX_MESSAGE_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = receive,
        .arg = port,
    };
    ucs_status_t status = weft_net_ucp.worker_create(port->context, &params, &port->receiver);
    if (status == UCS_OK) {
        status = weft_net_ucp.worker_set_am_recv_handler(port->receiver, &handler);
    }
    if (status == UCS_OK) {
        status = weft_net_ucp.worker_create(port->context, &params, &port->sender);
    }
    if (status == UCS_OK) {
        status =
            weft_net_ucp.worker_get_address(port->receiver, &port->address, &port->address_bytes);
    }
    return status;
}

/* UCX does not list such a device. One that does not exist is left for it to refuse. */
static bool lacks_carrier(const char *device)
{
    char path[PATH_MAX];
    const char *colon = strchr(device, ':');
    if (weft_net_ucx_is_tcp(device)) {
        snprintf(path, sizeof path, "/sys/class/net/%s/operstate", device);
    } else {
        snprintf(path, sizeof path, "/sys/class/infiniband/%.*s/ports/%s/state",
                 (int) (colon - device), device, colon + 1);
    }
    char state[32] = "";
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return false;
    }
    const bool is_down =
        fgets(state, sizeof state, file) != NULL && strcasestr(state, "down") != NULL;
    fclose(file);
    return is_down;
}

/* Of an RDMA port. A process that is not bound is judged by where it runs now. */
static bool is_far(const char *device)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/sys/class/infiniband/%.*s/device/local_cpus",
             (int) strcspn(device, ":"), device);
    hwloc_bitmap_t near = hwloc_bitmap_alloc();
    const bool far = near != NULL && hwloc_linux_read_path_as_cpumask(path, near) == 0 &&
                     !hwloc_bitmap_isset(near, (unsigned) sched_getcpu());
    hwloc_bitmap_free(near);
    return far;
}

static ucs_status_t open_device(weft_ucx_port_t *port)
{
    weft_net_ucx_muted = true;
    ucs_status_t status = open_context(port, port->device);
    if (status == UCS_OK) {
        status = open_workers(port);
    }
    weft_net_ucx_muted = false;
    return status;
}

/* A port that gets only halfway stays dormant. */
static const void *wake(weft_port_t *base, size_t *bytes)
{
    weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    if (port->context != NULL || lacks_carrier(port->device) || open_device(port) != UCS_OK) {
        return NULL;
    }
    base->is_dormant = false;
    expose(base, port->exposed, port->exposed_bytes);
    return weft_net_ucx_address(base, bytes);
}

static const weft_port_ops_t ops = {
    /* UCX itself is reliable, but a connection that is reset loses what it held. */
    .caps = {.reliable = false, .source_routed = true, .max_payload = WEFT_MAX_PAYLOAD},
    .send = weft_net_ucx_send,
    .progress = weft_net_ucx_progress,
    .destroy = destroy,
    .reset = weft_net_ucx_reset,
    .arm = weft_net_ucx_arm,
    .expose = expose,
    .reason = weft_net_ucx_reason,
    .pin = weft_net_ucx_pin,
    .unpin = weft_net_ucx_unpin,
    .write_key = weft_net_ucx_write_key,
    .wake = wake,
    .learn = weft_net_ucx_learn,
};

weft_status_t weft_net_ucx_open(const char *device, const weft_ucx_site_t *site,
                                weft_port_t **opened, weft_error_t *error)
{
    if (weft_net_ucx_load(false, error) != WEFT_OK) {
        return WEFT_UNAVAILABLE;
    }
    weft_ucx_port_t *port = malloc(sizeof *port);
    weft_ucx_endpoint_t **endpoints = weft_sparse_alloc(site->size, sizeof *endpoints);
    char *name = strdup(device);
    if (port == NULL || endpoints == NULL || name == NULL) {
        free(name);
        free(port);
        weft_sparse_free(endpoints, site->size, sizeof *endpoints);
        return weft_error_set(error, WEFT_NO_MEMORY, "there is no memory for port %s", device);
    }
    *port =
        (weft_ucx_port_t){.base.ops = &ops, .site = *site, .device = name, .endpoints = endpoints};
    weft_node_init(&port->pins);
    port->base.reads = !weft_net_ucx_is_tcp(device);
    port->base.is_far = port->base.reads && is_far(device);
    port->base.pins = port->base.reads && weft_net_ucx_may_pin_all() && weft_net_ucx_sees_munmap();
    port->base.descriptor = epoll_create1(EPOLL_CLOEXEC);
    weft_net_ucx_log_hook();
    port->base.is_dormant = lacks_carrier(device);
    ucs_status_t status = port->base.descriptor < 0 ? UCS_ERR_IO_ERROR : UCS_OK;
    if (status == UCS_OK && !port->base.is_dormant) {
        status = open_device(port);
    }
    if (status != UCS_OK) {
        weft_error_set(error, WEFT_UNAVAILABLE, "UCX cannot open %s: %s", device,
                       weft_net_ucx_last_error(status));
        destroy(&port->base);
        return WEFT_UNAVAILABLE;
    }
    *opened = &port->base;
    return WEFT_OK;
}

const void *weft_net_ucx_address(const weft_port_t *port, size_t *bytes)
{
    *bytes = ((const weft_ucx_port_t *) port)->address_bytes;
    return ((const weft_ucx_port_t *) port)->address;
}
