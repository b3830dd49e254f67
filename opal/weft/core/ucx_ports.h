/* The job's UCX ports: this process's own, and what the others published of theirs. */
#ifndef WEFT_CORE_UCX_PORTS_H
#define WEFT_CORE_UCX_PORTS_H

#include "weft/core/job.h"

typedef struct weft_ucx_ports weft_ucx_ports_t;

/* All ranks call this together, first with `attempt` 0 and then perhaps with 1. Opens the ports
 * that job->fabric gives this host, proves its links, and creates a net from `config`. Unless
 * memory runs out, all ranks get the same status: WEFT_UNAVAILABLE if one lacks UCX or has an
 * `objection`, and WEFT_UNREACHABLE if the links that work do not join the hosts. Then nothing is
 * left open. */
weft_status_t weft_core_ucx_ports_connect(const weft_job_t *job, const weft_net_config_t *config,
                                          int attempt, const weft_error_t *objection,
                                          weft_ucx_ports_t **connected, weft_net_t **net,
                                          weft_error_t *why_not);

/* The names of this process's open ports, as a list. */
const char *weft_core_ucx_ports_names(const weft_ucx_ports_t *table);

/* Whether Open MPI has a BTL with RDMA on some rank. The cards are published too early to say. */
bool weft_core_ucx_ports_any_rdma_btl(const weft_ucx_ports_t *table);

/* Likewise, whether some rank has `btl_is_late`. */
bool weft_core_ucx_ports_any_late_btl(const weft_ucx_ports_t *table);

/* After the net is destroyed. Accepts NULL. */
void weft_core_ucx_ports_close(weft_ucx_ports_t *table);

#endif
