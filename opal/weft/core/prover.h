/* The start-up proof: each rank probes its host's links, and all agree on which of them work. */
#ifndef WEFT_CORE_PROVER_H
#define WEFT_CORE_PROVER_H

#include "weft/core/job.h"

/* All ranks call this together, with a `round` of the exchange that is new. `net` was made from
 * `config`, or is NULL where that failed. No rank waits for a link that is `unplugged`. On entry
 * `why` says why some port did not open, or is empty. If the links that work join all hosts, begins
 * the net without the others, which rank 0 reports. If not, returns WEFT_UNREACHABLE on all ranks,
 * and `why` has the likely cause. */
weft_status_t weft_core_prove_links(const weft_job_t *job, const weft_net_config_t *config,
                                    weft_net_t *net, const bool *unplugged, int round,
                                    weft_error_t *why);

#endif
