/* The job's fabric: from the fabric file, and from the interfaces on the hosts' cards. */
#ifndef WEFT_CORE_DISCOVERY_H
#define WEFT_CORE_DISCOVERY_H

#include "weft/core/job.h"
#include "weft/fabric/discover/assemble.h"

/* What start-up needs until the path is chosen. Starts as zeros. */
typedef struct weft_discovery {
    weft_fabric_t *site;   /* from the fabric file, or NULL */
    weft_error_t left_out; /* the ports that the site's limits bar, or empty */
    weft_interfaces_t
        *hosts; /* from the first resolve on; their arrays are the job's, or else in: */
    weft_interface_t *without_rdma;
    weft_port_usage_t usage;
} weft_discovery_t;

/* Before the fence: reads the fabric file, if there is one, and sets the card's term for it. On the
 * first rank of each of several hosts, also sets the card's interfaces, which the caller frees. */
weft_status_t weft_core_discovery_open(weft_discovery_t *discovery, const weft_job_t *job,
                                       weft_card_t *card, weft_error_t *error);

/* After the fence, in a job of several hosts: sets job->fabric.
 * Every rank gets the same fabric, numbered alike. It fails only for lack of memory.
 * If RDMA ports cannot be opened or do not answer, call it again with `with_rdma` false: it then
 * replaces job->fabric with one on the ports' interfaces. Warnings are printed once. */
weft_status_t weft_core_discovery_resolve(weft_discovery_t *discovery, weft_job_t *job,
                                          bool with_rdma);

/* After resolve: replaces job->fabric with one that has no guessed link without a carrier. */
weft_status_t weft_core_discovery_drop_unplugged(weft_discovery_t *discovery, weft_job_t *job);

/* What Weft's own UCX ports would add to this job, such as "for a second port"; or NULL, with the
 * reason. Without `heed_pml` it assumes a PML over TCP and uses only what the hosts published, so
 * all ranks get the same answer. With it, this rank's real PML may turn a gain into NULL. */
const char *weft_core_discovery_gain(const weft_discovery_t *discovery, const weft_job_t *job,
                                     bool heed_pml, weft_error_t *why_not);

/* The IP addresses of the fabric's ports. */
typedef struct weft_port_addresses {
    int count;
    struct weft_arc_address {
        weft_address_t address;
        weft_arc_t arc; /* that leaves the port */
    } * at;
} weft_port_addresses_t;

/* After resolve: fills `addresses`, which are zeros. The caller frees the array, even on failure.
 */
weft_status_t weft_core_discovery_addresses(const weft_discovery_t *discovery,
                                            const weft_fabric_t *fabric,
                                            weft_port_addresses_t *addresses);

/* The job keeps its own fabric. May be called again. */
void weft_core_discovery_clear(weft_discovery_t *discovery);

#endif
