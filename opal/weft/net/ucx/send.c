/* Endpoints, made on demand, and the sends on them. A frame is one eager active message, so no
 * send touches a receiver's memory late.
 *
 * UCX crashes if an RDMA endpoint is closed during its handshake. So such an endpoint is given no
 * frames, and outlives a reset: UCX repeats the handshake until the peer answers. */
#include <stdlib.h>
#include <string.h>

#include "weft/net/ucx/port.h"

enum { SKIPPED_POLLS = 15, POLLS_TO_CLOSE = 1000 };

static void save_reason(weft_ucx_endpoint_t *endpoint, ucs_status_t status)
{
    free(endpoint->reason);
    endpoint->reason = strdup(weft_net_ucx_last_error(status));
}

static void on_endpoint_error(void *endpoint, ucp_ep_h handle, ucs_status_t status)
{
    (void) handle;
    save_reason(endpoint, status);
    ((weft_ucx_endpoint_t *) endpoint)->failed = true;
}

static void forget_handshake(weft_ucx_endpoint_t *endpoint)
{
    if (endpoint->handshake != NULL) {
        weft_net_ucp.request_free(endpoint->handshake);
        endpoint->handshake = NULL;
    }
}

static bool is_in_handshake(weft_ucx_endpoint_t *endpoint)
{
    if (endpoint->handshake != NULL &&
        (endpoint->failed ||
         weft_net_ucp.request_check_status(endpoint->handshake) != UCS_INPROGRESS)) {
        forget_handshake(endpoint);
    }
    return endpoint->handshake != NULL;
}

static void close_endpoint(weft_ucx_port_t *port, weft_ucx_endpoint_t *endpoint)
{
    if (endpoint->handle != NULL && !is_in_handshake(endpoint)) {
        const ucp_request_param_t forced = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                            .flags = UCP_EP_CLOSE_FLAG_FORCE};
        void *request = weft_net_ucp.ep_close_nbx(endpoint->handle, &forced);
        if (UCS_PTR_IS_PTR(request)) {
            weft_net_ucp.request_free(request);
        }
        endpoint->handle = NULL;
    }
    endpoint->failed = false;
    while (endpoint->backlog.first != NULL) {
        weft_packet_queue_push(&port->abandoned, weft_packet_queue_pop(&endpoint->backlog));
    }
}

static weft_ucx_endpoint_t *find_endpoint(const weft_ucx_port_t *port, weft_port_address_t to)
{
    weft_ucx_endpoint_t *endpoint = port->endpoints[to.rank];
    while (endpoint != NULL && endpoint->port != to.port) {
        endpoint = endpoint->next;
    }
    return endpoint;
}

/* NULL when out of memory. */
static weft_ucx_endpoint_t *get_endpoint(weft_ucx_port_t *port, weft_port_address_t to)
{
    weft_ucx_endpoint_t *endpoint = find_endpoint(port, to);
    if (endpoint == NULL && (endpoint = malloc(sizeof *endpoint)) != NULL) {
        *endpoint = (weft_ucx_endpoint_t){.next = port->endpoints[to.rank], .port = to.port};
        port->endpoints[to.rank] = endpoint;
    }
    return endpoint;
}

void weft_net_ucx_learn(weft_port_t *base, weft_port_address_t owner, const void *address,
                        size_t bytes)
{
    weft_ucx_endpoint_t *endpoint = get_endpoint((weft_ucx_port_t *) base, owner);
    if (endpoint != NULL && endpoint->address == NULL &&
        (endpoint->address = malloc(bytes)) != NULL) {
        memcpy(endpoint->address, address, bytes);
    }
}

static weft_ucx_endpoint_t *connect_to(weft_ucx_port_t *port, weft_port_address_t to)
{
    weft_ucx_endpoint_t *endpoint = port->base.is_dormant ? NULL : get_endpoint(port, to);
    if (endpoint == NULL) {
        return NULL;
    }
    if (endpoint->failed) {
        close_endpoint(port, endpoint);
    }
    if (endpoint->handle != NULL) {
        return endpoint;
    }
    const void *address = endpoint->address != NULL
                              ? endpoint->address
                              : port->site.address_of(port->site.context, to.rank, to.port);
    if (address == NULL) {
        return NULL;
    }
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = address,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_endpoint_error, endpoint},
    };
    ucp_ep_h handle = NULL;
    weft_net_ucx_last_error(UCS_OK); /* any earlier one was about another endpoint */
    const ucs_status_t status = weft_net_ucp.ep_create(port->sender, &params, &handle);
    if (status != UCS_OK) {
        save_reason(endpoint, status);
        return NULL;
    }
    endpoint->handle = handle;
    if (!port->immediate) {
        void *flush = weft_net_ucp.ep_flush_nbx(handle, &(ucp_request_param_t){0});
        endpoint->handshake = UCS_PTR_IS_PTR(flush) ? flush : NULL;
    }
    return endpoint;
}

static void on_send_done(void *handle, ucs_status_t status, void *owner)
{
    weft_ucx_port_t *port = owner;
    weft_ucx_request_t *request = handle;
    request->status = status;
    request->next = port->completed;
    port->completed = request;
}

static ucs_status_ptr_t send_frame(const weft_ucx_port_t *port, ucp_ep_h endpoint,
                                   const weft_packet_t *packet, ucp_request_param_t *params)
{
    params->op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    params->flags = UCP_AM_SEND_FLAG_EAGER;
    if (port->immediate) {
        params->op_attr_mask |= UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    }
    if ((uintptr_t) packet->payload - (uintptr_t) port->registered < port->registered_bytes) {
        params->op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        params->memh = port->registration;
    }
    const weft_frame_t *frame = &packet->frame;
    return weft_net_ucp.am_send_nbx(endpoint, WEFT_UCX_MESSAGE_ID, frame,
                                    weft_net_frame_header_bytes(frame->arc_count), packet->payload,
                                    frame->bytes, params);
}

/* WEFT_AGAIN during the handshake, or if an immediate send found no room. */
static weft_status_t try_send(weft_ucx_port_t *port, weft_ucx_endpoint_t *endpoint,
                              weft_packet_t *packet)
{
    if (is_in_handshake(endpoint)) {
        return WEFT_AGAIN;
    }
    ucp_request_param_t params = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                        UCP_OP_ATTR_FIELD_MEMORY_TYPE,
        .cb.send = on_send_done,
        .user_data = port,
        .memory_type = UCS_MEMORY_TYPE_HOST,
    };
    weft_ucx_request_t *request =
        packet->frame.kind == WEFT_FRAME_READ
            ? weft_net_ucx_read(endpoint->handle, (weft_port_read_t *) packet, &params)
            : send_frame(port, endpoint->handle, packet, &params);
    if (UCS_PTR_IS_ERR(request)) {
        return UCS_PTR_STATUS(request) == UCS_ERR_NO_RESOURCE ? WEFT_AGAIN : WEFT_UNREACHABLE;
    }
    if (request == NULL) {
        return WEFT_OK;
    }
    request->packet = packet;
    port->requests++;
    return WEFT_PENDING;
}

weft_status_t weft_net_ucx_send(weft_port_t *base, weft_port_address_t to, weft_packet_t *packet)
{
    weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    weft_net_ucx_muted = true;
    weft_ucx_endpoint_t *endpoint = connect_to(port, to);
    weft_status_t status = WEFT_UNREACHABLE;
    if (endpoint != NULL) {
        status = endpoint->backlog.first == NULL ? try_send(port, endpoint, packet) : WEFT_AGAIN;
    }
    weft_net_ucx_muted = false;
    base->is_quiet &= status == WEFT_OK;
    if (status != WEFT_AGAIN) {
        return status;
    }
    weft_packet_queue_push(&endpoint->backlog, packet);
    if (!endpoint->blocked) {
        endpoint->blocked = true;
        endpoint->next_blocked = port->blocked;
        port->blocked = endpoint;
    }
    return WEFT_PENDING;
}

static void complete_packet(const weft_ucx_port_t *port, weft_packet_t *packet,
                            weft_status_t status)
{
    if (port->base.net != NULL) {
        weft_net_sent(port->base.net, packet, status);
    }
}

static void flush_backlog(weft_ucx_port_t *port, weft_ucx_endpoint_t *endpoint)
{
    if (endpoint->failed) {
        close_endpoint(port, endpoint);
    }
    while (endpoint->backlog.first != NULL) {
        const weft_status_t status = try_send(port, endpoint, endpoint->backlog.first);
        if (status == WEFT_AGAIN) {
            return;
        }
        weft_packet_t *packet = weft_packet_queue_pop(&endpoint->backlog);
        if (status != WEFT_PENDING) {
            complete_packet(port, packet, status);
        }
    }
}

/* A poll is a system call. With no send pending, the sending worker has at most the tail of a
 * frame left to write, so most of its polls are skipped. */
static unsigned poll_sender(weft_ucx_port_t *port)
{
    if (port->polls_to_skip > 0 && port->blocked == NULL && port->requests == 0) {
        port->polls_to_skip--;
        return 0;
    }
    const unsigned events = weft_net_ucp.worker_progress(port->sender);
    port->polls_to_skip = events > 0 ? 0 : SKIPPED_POLLS;
    return events;
}

int weft_net_ucx_progress(weft_port_t *base)
{
    weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    if (base->is_dormant) {
        return 0;
    }
    weft_net_ucx_muted = true;
    const unsigned events = weft_net_ucp.worker_progress(port->receiver) + poll_sender(port);
    for (weft_ucx_endpoint_t **place = &port->blocked; *place != NULL;) {
        weft_ucx_endpoint_t *endpoint = *place;
        flush_backlog(port, endpoint);
        endpoint->blocked = endpoint->backlog.first != NULL;
        if (endpoint->blocked) {
            place = &endpoint->next_blocked;
        } else {
            *place = endpoint->next_blocked;
        }
    }
    weft_net_ucx_muted = false;
    while (port->abandoned.first != NULL) {
        complete_packet(port, weft_packet_queue_pop(&port->abandoned), WEFT_UNREACHABLE);
    }
    while (port->completed != NULL) {
        weft_ucx_request_t *request = port->completed;
        port->completed = request->next;
        port->requests--;
        weft_net_ucx_read_clear(request->packet);
        complete_packet(port, request->packet,
                        request->status == UCS_OK ? WEFT_OK : WEFT_UNREACHABLE);
        weft_net_ucp.request_free(request);
    }
    base->is_quiet = port->immediate && events == 0 && port->blocked == NULL && port->requests == 0;
    return events > 0;
}

void weft_net_ucx_reset(weft_port_t *base, weft_port_address_t to)
{
    weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    weft_ucx_endpoint_t *endpoint = find_endpoint(port, to);
    if (endpoint != NULL) {
        weft_net_ucx_muted = true;
        close_endpoint(port, endpoint);
        weft_net_ucx_muted = false;
        port->polls_to_skip = 0;
        base->is_quiet = false;
    }
}

const char *weft_net_ucx_reason(weft_port_t *base, weft_port_address_t to)
{
    const weft_ucx_endpoint_t *endpoint = find_endpoint((weft_ucx_port_t *) base, to);
    return endpoint != NULL ? endpoint->reason : NULL;
}

bool weft_net_ucx_arm(weft_port_t *base)
{
    weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    port->polls_to_skip = 0;
    if (base->is_dormant) {
        return true;
    }
    return port->completed == NULL && port->abandoned.first == NULL &&
           weft_net_ucp.worker_arm(port->receiver) == UCS_OK &&
           weft_net_ucp.worker_arm(port->sender) == UCS_OK;
}

bool weft_net_ucx_disconnect(weft_ucx_port_t *port)
{
    port->blocked = NULL;
    for (int rank = 0; rank < port->site.size; rank++) {
        for (const weft_ucx_endpoint_t *at = port->endpoints[rank]; at != NULL; at = at->next) {
            weft_net_ucx_reset(&port->base, (weft_port_address_t){rank, at->port});
        }
    }
    int polls = 0;
    while (port->sender != NULL && polls < POLLS_TO_CLOSE &&
           (weft_net_ucx_progress(&port->base) > 0 || port->requests > 0)) {
        polls++;
    }
    /* Only now, since a poll may report the failure of one that is still open. */
    bool all_closed = true;
    for (int rank = 0; rank < port->site.size; rank++) {
        while (port->endpoints[rank] != NULL) {
            weft_ucx_endpoint_t *endpoint = port->endpoints[rank];
            port->endpoints[rank] = endpoint->next;
            all_closed &= !is_in_handshake(endpoint);
            forget_handshake(endpoint);
            free(endpoint->address);
            free(endpoint->reason);
            free(endpoint);
        }
    }
    return all_closed;
}
