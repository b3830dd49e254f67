/* Ports on UCX, which is loaded at run time: each has a context, a worker that sends and one
 * that receives. */
#ifndef WEFT_NET_UCX_H
#define WEFT_NET_UCX_H

#include <stddef.h>

#include "weft/base/log.h"

struct weft_port;

/* Loads the library, if that is not done yet. WEFT_UNAVAILABLE if it is absent, broken or too old,
 * or if Weft was built without it. Changes the environment for a moment. */
weft_status_t weft_ucx_load(weft_error_t *error);

/* Such as "1.13.1", once loaded. */
const char *weft_ucx_version(void);

/* Where the other processes' ports are. */
typedef struct weft_ucx_directory {
    int size; /* of the job */
    const void *(*address_of)(void *context, int rank, int port);
    void *context;
} weft_ucx_directory_t;

/* Opens an interface such as "eth0", or an RDMA device such as "mlx5_0:1". Copies `directory`,
 * which is first asked when the port first sends. */
weft_status_t weft_ucx_open(const char *device, const weft_ucx_directory_t *directory,
                            struct weft_port **opened, weft_error_t *error);

/* What others need to reach the port. It lives as long as the port. */
const void *weft_ucx_address(const struct weft_port *port, size_t *bytes);

#endif
