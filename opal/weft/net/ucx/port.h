/* The inside of a UCX port: open.c makes and ends one, send.c moves its frames, and rma.c registers
 * and reads memory. */
#ifndef WEFT_NET_UCX_PORT_H
#define WEFT_NET_UCX_PORT_H

#include "weft/base/list.h"
#include "weft/net/port.h"
#include "weft/net/ucx/library.h"
#include "weft/net/ucx/ucx.h"

enum { WEFT_UCX_MESSAGE_ID = 0 };

typedef struct weft_ucx_endpoint {
    struct weft_ucx_endpoint *next; /* to the same rank */
    struct weft_ucx_endpoint *next_blocked;
    int port;
    ucp_ep_h handle; /* NULL until needed */
    void *handshake; /* over RDMA, a flush that ends once the peer has answered; or NULL */
    bool failed;
    bool blocked;                /* in the port's list */
    weft_packet_queue_t backlog; /* what UCX had no room for, or waits for the handshake */
    void *address;               /* of a port that has woken since the job began, or NULL */
    char *reason;                /* why it last failed, or NULL */
} weft_ucx_endpoint_t;

/* Lives in UCX's request. */
typedef struct weft_ucx_request {
    struct weft_ucx_request *next;
    weft_packet_t *packet;
    ucs_status_t status;
} weft_ucx_request_t;

typedef struct weft_ucx_port {
    weft_port_t base;
    weft_ucx_site_t site;
    char *device;
    ucp_context_h context;

    /* Two workers, so that each connection carries one direction. UCX would otherwise share one
     * between both, and it crashes in several ways when such a connection is closed in use. */
    ucp_worker_h receiver;
    ucp_worker_h sender;
    unsigned polls_to_skip; /* before the sender is next polled, unless sends wait for it */
    ucp_address_t *address; /* the receiver's */
    size_t address_bytes;
    ucp_mem_h registration;
    char *exposed;
    size_t exposed_bytes;
    const char *registered;
    size_t registered_bytes;
    weft_node_t pins;

    /* Over TCP, sends end inside their call or are refused, and the port queues them itself. Any
     * other send starts a handshake, and UCX aborts if the connection breaks under that. */
    bool immediate;
    weft_ucx_endpoint_t **endpoints; /* by rank */
    weft_ucx_endpoint_t *blocked;
    int requests; /* that UCX holds */

    /* Sends may end inside any call, but the net hears of them only in progress. */
    weft_ucx_request_t *completed;
    weft_packet_queue_t abandoned; /* the backlogs of closed endpoints */
} weft_ucx_port_t;

/* The port's operations of the same names. */
weft_status_t weft_net_ucx_send(weft_port_t *base, weft_port_address_t to, weft_packet_t *packet);
int weft_net_ucx_progress(weft_port_t *base);
void weft_net_ucx_reset(weft_port_t *base, weft_port_address_t to);
bool weft_net_ucx_arm(weft_port_t *base);
void weft_net_ucx_learn(weft_port_t *base, weft_port_address_t owner, const void *address,
                        size_t bytes);
const char *weft_net_ucx_reason(weft_port_t *base, weft_port_address_t to);
void *weft_net_ucx_pin(weft_port_t *base, weft_region_t region);
void weft_net_ucx_unpin(weft_port_t *base, void *pin);
bool weft_net_ucx_write_key(weft_port_t *base, void *pin, weft_offer_t *offer);

/* Starts a read, and returns what ucp_get_nbx does. */
ucs_status_ptr_t weft_net_ucx_read(ucp_ep_h endpoint, weft_port_read_t *read,
                                   const ucp_request_param_t *params);
/* Frees what that took, once the packet has ended. Does nothing for a frame. */
void weft_net_ucx_read_clear(weft_packet_t *packet);

/* Frees every endpoint. Those still in their handshake are left open; returns whether there are
 * none. */
bool weft_net_ucx_disconnect(weft_ucx_port_t *port);

#endif
