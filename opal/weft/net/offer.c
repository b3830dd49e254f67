/* The sending end of zero copy: see rdma.h. */
#include "weft/net/internal.h"

void weft_net_rdma_init(weft_net_t *net)
{
    for (int i = 0; i < net->config.port_count; i++) {
        net->rdma.reads |= net->config.ports[i]->reads;
        net->rdma.pins |= net->config.ports[i]->pins;
    }
}

bool weft_net_can_offer(const weft_net_t *net)
{
    return net->rdma.pins;
}

void weft_net_offer_unpin(weft_net_buffer_t *buffer)
{
    if (buffer->pin != NULL) {
        buffer->pinned_on->ops->unpin(buffer->pinned_on, buffer->pin);
        buffer->pin = NULL;
    }
}

/* If an earlier offer is read after its key has gone, the read fails and is repeated. */
bool weft_net_offer_pin(const weft_stream_t *stream, weft_net_buffer_t *buffer)
{
    weft_port_t *port = stream->path->first_hop->port;
    if (buffer->pin != NULL && buffer->pinned_on == port) {
        return true;
    }
    weft_net_offer_unpin(buffer);
    if (port == NULL || !port->pins || port->is_dormant) {
        return true;
    }
    buffer->pinned_on = port;
    buffer->pin = port->ops->pin(port, buffer->region);
    return buffer->pin != NULL;
}

/* A relay could not tell when its own offer has been read, so relayed fragments go whole. So do
 * those inside a host, whose two ends may be using different ports. */
static bool takes_offers(const weft_stream_t *stream)
{
    return stream->path->route.length > 0 && !weft_net_stream_is_relayed(stream) &&
           !stream->reinject.reads_fail && *stream->net->config.controls.partition_timeout <= 0;
}

weft_net_buffer_t *weft_net_offer_create(const weft_stream_t *stream, weft_net_buffer_t *buffer)
{
    weft_net_t *net = stream->net;
    if (buffer->region.bytes == 0 || !weft_net_offer_pin(stream, buffer) || buffer->pin == NULL ||
        buffer->bytes < WEFT_SMALLEST_OFFER || !takes_offers(stream)) {
        return NULL;
    }
    weft_offer_t offer = {.address = (uintptr_t) buffer->data, .bytes = buffer->bytes};
    weft_net_buffer_t *payload = NULL;
    if (buffer->pinned_on->ops->write_key(buffer->pinned_on, buffer->pin, &offer)) {
        weft_net_buffer_copy(&net->pool, WEFT_BUDGET_RETAINED, &offer, sizeof offer, &payload);
    }
    buffer->was_offered |= payload != NULL;
    return payload;
}

bool weft_net_offer_is_open(const weft_net_t *net, int rank)
{
    const weft_peer_t *peer = net->peers[rank];
    for (int i = 0; i < peer->stream_count; i++) {
        for (const weft_net_buffer_t *at = peer->streams[i]->oldest; at != NULL; at = at->next) {
            if (at->was_offered) {
                return true;
            }
        }
    }
    return false;
}
