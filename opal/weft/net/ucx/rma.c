/* Registered memory, and RDMA reads. UCX caches registrations, so all but the first are cheap.
 *
 * A read goes through this port's own endpoint to the peer, so closing that ends it. UCX's
 * rendezvous would not do: it reads through an endpoint that only UCX may close. */
#include <stdlib.h>
#include <string.h>

#include "weft/net/ucx/port.h"

typedef struct pin {
    weft_node_t node;
    ucp_mem_h handle;
} pin_t;

void *weft_net_ucx_pin(weft_port_t *base, weft_region_t region)
{
    weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = (void *) region.base,
        .length = region.bytes,
        .memory_type = UCS_MEMORY_TYPE_HOST,
    };
    pin_t *pin = malloc(sizeof *pin);
    const bool was_muted = weft_net_ucx_muted;
    weft_net_ucx_muted = true;
    if (pin != NULL && weft_net_ucp.mem_map(port->context, &params, &pin->handle) == UCS_OK) {
        weft_list_append(&port->pins, &pin->node);
    } else {
        free(pin);
        pin = NULL;
    }
    weft_net_ucx_muted = was_muted;
    return pin;
}

void weft_net_ucx_unpin(weft_port_t *base, void *pin)
{
    weft_net_ucp.mem_unmap(((weft_ucx_port_t *) base)->context, ((pin_t *) pin)->handle);
    weft_node_remove(pin);
    free(pin);
}

bool weft_net_ucx_write_key(weft_port_t *base, void *pin, weft_offer_t *offer)
{
    const weft_ucx_port_t *port = (weft_ucx_port_t *) base;
    void *key = NULL;
    size_t bytes = 0;
    if (weft_net_ucp.rkey_pack(port->context, ((pin_t *) pin)->handle, &key, &bytes) != UCS_OK) {
        return false;
    }
    memcpy(offer->key, key, weft_min(bytes, sizeof offer->key));
    weft_net_ucp.rkey_buffer_release(key);
    return bytes <= sizeof offer->key;
}

ucs_status_ptr_t weft_net_ucx_read(ucp_ep_h endpoint, weft_port_read_t *read,
                                   const ucp_request_param_t *params)
{
    ucp_rkey_h key = NULL;
    const ucs_status_t status = weft_net_ucp.ep_rkey_unpack(endpoint, read->offer.key, &key);
    if (status != UCS_OK) {
        return UCS_STATUS_PTR(status);
    }
    read->key = key;
    ucs_status_ptr_t request = weft_net_ucp.get_nbx(endpoint, read->place, read->offer.bytes,
                                                    read->offer.address, key, params);
    if (!UCS_PTR_IS_PTR(request)) {
        weft_net_ucx_read_clear(&read->packet);
    }
    return request;
}

void weft_net_ucx_read_clear(weft_packet_t *packet)
{
    if (packet->frame.kind == WEFT_FRAME_READ) {
        weft_net_ucp.rkey_destroy(((weft_port_read_t *) packet)->key);
    }
}
