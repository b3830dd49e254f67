/* The job's UCX ports: this process's own, and what the others published of theirs. */
#ifndef COLL_WEFT_PATH_UCX_H
#define COLL_WEFT_PATH_UCX_H

#include "job.h"
#include "weft/base/log.h"
#include "weft/net/port.h"

/* Before the fence: opens the named ports and publishes them, or the reason that there is none. */
void weft_ucx_ports_open(const char *const *names, int count);

/* After the fence: reads every rank's ports, and closes those here that the fabric does not use.
 * WEFT_UNAVAILABLE, alike on all ranks, if they do not join all hosts. */
weft_status_t weft_ucx_ports_gather(const weft_job_t *job, weft_error_t *why);

/* After gathering: creates a net over the ports from the rest of `config`, and names them. */
weft_status_t weft_ucx_ports_create_net(weft_net_config_t *config, weft_net_t **net, char *names,
                                        size_t capacity);

/* After the net is destroyed, or if there is none. */
void weft_ucx_ports_close(void);

#endif
