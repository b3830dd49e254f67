#include "weft/core/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/array.h"
#include "weft/fabric/discover/ucx_gain.h"
#include "weft/fabric/file/file.h"

static weft_filter_t site_limits(const weft_runtime_t *runtime)
{
    return (weft_filter_t){.btl_include = runtime->site.btl_include,
                           .btl_exclude = runtime->site.btl_exclude,
                           .ucx_devices = getenv("UCX_NET_DEVICES")};
}

static weft_status_t find_interfaces(weft_discovery_t *discovery, const weft_job_t *job,
                                     weft_interfaces_t *interfaces, weft_error_t *error)
{
    interfaces->host = job->runtime->host;
    weft_status_t status = weft_fabric_interfaces_scan(interfaces, error);
    if (status != WEFT_OK) {
        return status;
    }
    if (discovery->site != NULL &&
        weft_fabric_trust_site_ports(discovery->site, interfaces) != WEFT_OK) {
        return weft_error_set(error, WEFT_NO_MEMORY, "out of memory for the fabric");
    }
    weft_filter_t filter = site_limits(job->runtime);
    filter.include = job->config->if_include;
    filter.exclude = job->config->if_exclude;
    filter.launcher = job->runtime->site.launcher_include;
    status = weft_fabric_filter_apply(&filter, interfaces, error);
    if (!weft_fabric_filter_left_out(&filter, interfaces, &discovery->left_out)) {
        discovery->left_out.text[0] = '\0';
    }
    if (status == WEFT_OK && weft_fabric_interfaces_trim(interfaces) != WEFT_OK) {
        return weft_error_set(error, WEFT_NO_MEMORY, "out of memory for the interfaces");
    }
    return status;
}

weft_status_t weft_core_discovery_open(weft_discovery_t *discovery, const weft_job_t *job,
                                       weft_card_t *card, weft_error_t *error)
{
    if (weft_core_is_set(job->config->fabric)) {
        const weft_status_t status = weft_fabric_read(job->config->fabric, &discovery->site, error);
        if (status != WEFT_OK) {
            return status;
        }
        card->terms[WEFT_TERM_FABRIC] = weft_fabric_digest(discovery->site);
    }
    const weft_runtime_t *runtime = job->runtime;
    return runtime->spans_hosts && runtime->rank == runtime->first_local_rank
               ? find_interfaces(discovery, job, &card->interfaces, error)
               : WEFT_OK;
}

static void report_lists(const weft_discovery_t *discovery, const weft_job_t *job)
{
    char item[WEFT_FILTER_ITEM_BYTES];
    if (weft_fabric_filter_unmatched(job->config->if_include, discovery->hosts, job->host_count,
                                     item)) {
        weft_log("coll_weft_if_include: no host of this job has '%s'. Check its spelling", item);
    }
    if (job->config->verbose >= 1 && discovery->left_out.text[0] != '\0') {
        weft_log("%s", discovery->left_out.text);
    }
}

static weft_status_t list_hosts(weft_discovery_t *discovery, const weft_job_t *job, bool with_rdma)
{
    size_t count = 0;
    for (int host = 0; host < job->host_count; host++) {
        count += (size_t) job->hosts[host].interface_count;
    }
    free(discovery->hosts);
    discovery->hosts = calloc((size_t) job->host_count + 1, sizeof *discovery->hosts);
    weft_interface_t *next = (weft_interface_t *) job->interfaces;
    if (!with_rdma) { /* the job's are read-only */
        next = discovery->without_rdma = calloc(count + 1, sizeof *next);
    }
    if (discovery->hosts == NULL || next == NULL) {
        return WEFT_NO_MEMORY;
    }
    if (!with_rdma) {
        memcpy(next, job->interfaces, count * sizeof *next);
    }
    for (int i = 0; i < job->host_count; i++) {
        const weft_host_t *host = &job->hosts[i];
        discovery->hosts[i] =
            (weft_interfaces_t){.host = host->name, .count = host->interface_count, .at = next};
        next += host->interface_count;
        if (!with_rdma) {
            weft_fabric_interfaces_forgo_rdma(&discovery->hosts[i]);
        }
    }
    return WEFT_OK;
}

static weft_status_t assemble(weft_discovery_t *discovery, weft_job_t *job, bool warns,
                              bool without_unplugged)
{
    const weft_job_hosts_t hosts = {.count = job->host_count,
                                    .at = discovery->hosts,
                                    .site = discovery->site,
                                    .site_path = job->config->fabric,
                                    .warn = warns ? weft_log : NULL,
                                    .usage = &discovery->usage,
                                    .without_unplugged = without_unplugged};
    weft_fabric_destroy(job->fabric);
    job->fabric = NULL;
    return weft_fabric_assemble(&hosts, &job->fabric);
}

weft_status_t weft_core_discovery_resolve(weft_discovery_t *discovery, weft_job_t *job,
                                          bool with_rdma)
{
    const bool warns = discovery->hosts == NULL && job->rank == 0;
    if (list_hosts(discovery, job, with_rdma) != WEFT_OK) {
        return WEFT_NO_MEMORY;
    }
    if (warns) {
        report_lists(discovery, job);
    }
    return assemble(discovery, job, warns, false);
}

weft_status_t weft_core_discovery_drop_unplugged(weft_discovery_t *discovery, weft_job_t *job)
{
    return discovery->usage.unplugged.found ? assemble(discovery, job, false, true) : WEFT_OK;
}

const char *weft_core_discovery_gain(const weft_discovery_t *discovery, const weft_job_t *job,
                                     bool heed_pml, weft_error_t *why_not)
{
    const weft_pml_facts_t pml = {.host = weft_core_host_of(job, job->rank),
                                  .name = job->runtime->pml,
                                  .has_rdma_btl = job->runtime->has_rdma_btl,
                                  .ucx_tls = getenv("UCX_TLS"),
                                  .limits = site_limits(job->runtime)};
    const weft_job_facts_t facts = {.hosts = discovery->hosts,
                                    .fabric = job->fabric,
                                    .usage = &discovery->usage,
                                    .progress_threads = job->config->progress_threads > 0,
                                    .pml = heed_pml ? &pml : NULL};
    return weft_fabric_ucx_gain(&facts, why_not);
}

/* An RDMA port's traffic shares its wire with that of the interface. */
static weft_status_t add_addresses(const weft_interfaces_t *host, const char *port, weft_arc_t arc,
                                   weft_port_addresses_t *addresses)
{
    int wire = -1;
    for (int i = 0; i < host->count; i++) {
        wire = strcmp(host->at[i].name, port) == 0 ? host->at[i].wire : wire;
    }
    for (const weft_interface_t *interface = host->at; interface < host->at + host->count;
         interface++) {
        const weft_family_t family = interface->address.family;
        if (interface->wire != wire || (family != WEFT_FAMILY_IPV4 && family != WEFT_FAMILY_IPV6)) {
            continue;
        }
        struct weft_arc_address *grown =
            weft_array_grow(addresses->at, (size_t) addresses->count, sizeof *grown);
        if (grown == NULL) {
            return WEFT_NO_MEMORY;
        }
        addresses->at = grown;
        grown[addresses->count++] = (struct weft_arc_address){interface->address, arc};
    }
    return WEFT_OK;
}

weft_status_t weft_core_discovery_addresses(const weft_discovery_t *discovery,
                                            const weft_fabric_t *fabric,
                                            weft_port_addresses_t *addresses)
{
    weft_status_t status = WEFT_OK;
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count && status == WEFT_OK; arc++) {
        const int host = weft_fabric_arc_tail(fabric, arc);
        if (weft_fabric_is_host(fabric, host) && discovery->hosts[host].count > 0) {
            status = add_addresses(&discovery->hosts[host], weft_fabric_arc_port(fabric, arc), arc,
                                   addresses);
        }
    }
    return status;
}

void weft_core_discovery_clear(weft_discovery_t *discovery)
{
    weft_fabric_destroy(discovery->site); /* it may be far larger than the job */
    free(discovery->hosts);
    free(discovery->without_rdma);
    *discovery = (weft_discovery_t){0};
}
