/* What carries data between hosts, and inside a host that lacks shared memory: the PML or UCX. */
#ifndef WEFT_CORE_PATH_H
#define WEFT_CORE_PATH_H

#include "weft/core/discovery.h"
#include "weft/core/ucx_ports.h"

/* Starts as zeros. */
typedef struct weft_path {
    weft_net_t *net;
    /* One of these is NULL. Only over UCX do sends follow routes, and may threads drive the net. */
    weft_ucx_ports_t *ucx;
    weft_port_t *pml;
    weft_port_addresses_t port_addresses; /* only in a job that measures */
    char summary[1100];                   /* for `verbose`: which path and ports, and why */
} weft_path_t;

/* Sets job->fabric, and makes the same choice on every rank. Only a job that may take UCX talks,
 * and then through the modex. `for_btl` makes `auto` take UCX even where
 * collectives would gain nothing. Fails only for lack of memory. */
weft_status_t weft_core_path_connect(weft_path_t *path, weft_job_t *job,
                                     weft_discovery_t *discovery, bool for_btl);

/* Borrows from the job. */
weft_roster_t weft_core_path_roster(const weft_job_t *job);

/* Destroys the net and closes the ports, however far connect got. */
void weft_core_path_close(weft_path_t *path);

#endif
