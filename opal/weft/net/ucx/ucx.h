/* Ports on UCX, which is loaded at run time: each has a context, a worker that sends and one
 * that receives. */
#ifndef WEFT_NET_UCX_UCX_H
#define WEFT_NET_UCX_UCX_H

#include <stdbool.h>
#include <stddef.h>

#include "weft/base/log.h"

struct weft_port;

/* Loads the library, if that is not done yet. WEFT_UNAVAILABLE if it is absent, broken or too old,
 * or if Weft was built without it. Changes the environment for a moment.
 * If nobody has loaded UCX before, it hooks munmap, as zero-copy RDMA needs, only if `may_hook`. */
weft_status_t weft_net_ucx_load(bool may_hook, weft_error_t *error);

/* Such as "1.13.1", once loaded. */
const char *weft_net_ucx_version(void);

/* The job around a port, and what its site allows. */
typedef struct weft_ucx_site {
    int size;        /* of the job */
    int local_ranks; /* on this host */
    /* Where another process's port is. First asked when a port first sends. NULL if it began
     * dormant. */
    const void *(*address_of)(void *context, int rank, int port);
    void *context;
    /* Where to listen, unless UCX_TCP_PORT_RANGE says; 0 and 0 for anywhere. */
    int first_tcp_port;
    int last_tcp_port;
} weft_ucx_site_t;

typedef struct weft_port_range {
    int first;
    int last;
} weft_port_range_t;

/* Where to listen; 0 and 0 for anywhere. */
weft_port_range_t weft_net_ucx_port_range(const weft_ucx_site_t *site);

/* Whether a device is an interface such as "eth0", rather than an RDMA port such as "mlx5_0:1". */
bool weft_net_ucx_is_tcp(const char *device);

/* Whether there are descriptors, memory to pin and TCP ports enough to open these devices and talk
 * to the whole job. WEFT_UNAVAILABLE, with the limit to raise, if not. Does not load UCX. */
weft_status_t weft_net_ucx_check_limits(const char *const *devices, int count,
                                        const weft_ucx_site_t *site, weft_error_t *error);

/* Whether the limit on locked memory lets this process register any of its buffers. UCX keeps them
 * registered, and under a lower limit would find none left for itself. */
bool weft_net_ucx_may_pin_all(void);

/* Opens a device, and loads UCX first if need be. Copies `site`. A device with no carrier gives a
 * dormant port, whose address has no bytes. */
weft_status_t weft_net_ucx_open(const char *device, const weft_ucx_site_t *site,
                                struct weft_port **opened, weft_error_t *error);

/* What others need to reach the port. It lives as long as the port. */
const void *weft_net_ucx_address(const struct weft_port *port, size_t *bytes);

#endif
