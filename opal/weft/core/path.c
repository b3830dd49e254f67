#include "weft/core/path.h"

#include <stdio.h>
#include <stdlib.h>

#include "weft/base/clock.h"
#include "weft/base/debug.h"
#include "weft/net/ucx/ucx.h"

weft_roster_t weft_core_path_roster(const weft_job_t *job)
{
    return (weft_roster_t){job->size, job->rank, job->key, job->fabric, job->host_of};
}

static weft_net_config_t net_config(const weft_job_t *job)
{
    const weft_config_t *config = job->config;
    return (weft_net_config_t){
        .members = weft_core_path_roster(job),
        .controls = {&config->reinject, &config->reroute_timeout, &config->drop_timeout,
                     &config->partition_timeout},
        .adapts = config->adapt,
        .clock = weft_now_ns,
        .log = weft_log,
    };
}

/* `asked` says which parameter asks for UCX, or is NULL. Returns as weft_core_ucx_ports_connect. */
static weft_status_t connect_ucx(weft_path_t *path, weft_job_t *job, weft_discovery_t *discovery,
                                 const char *asked, bool with_rdma, weft_error_t *why_not)
{
    if (weft_core_discovery_resolve(discovery, job, with_rdma) != WEFT_OK) {
        return WEFT_NO_MEMORY;
    }
    if (job->config->observe) {
        return weft_error_set(why_not, WEFT_UNAVAILABLE, "coll_weft_observe is set");
    }
    if (job->config->path == WEFT_PATH_PML) {
        return weft_error_set(why_not, WEFT_UNAVAILABLE, "coll_weft_path is pml");
    }
    const char *gain =
        asked != NULL ? asked : weft_core_discovery_gain(discovery, job, false, why_not);
    if (gain == NULL) {
        return WEFT_UNAVAILABLE;
    }
    weft_debug(WEFT_LAYER_CORE, "trying UCX %s RDMA, %s", with_rdma ? "with any" : "without", gain);
    weft_error_t objection;
    const bool objects =
        asked == NULL && weft_core_discovery_gain(discovery, job, true, &objection) == NULL;
    const weft_net_config_t config = net_config(job);
    const weft_status_t status =
        weft_core_ucx_ports_connect(job, &config, with_rdma ? 0 : 1, objects ? &objection : NULL,
                                    &path->ucx, &path->net, why_not);
    if (status == WEFT_OK) {
        snprintf(path->summary, sizeof path->summary, "UCX %s on %s, %s", weft_net_ucx_version(),
                 weft_core_ucx_ports_names(path->ucx), gain);
    }
    return status;
}

static weft_status_t connect_pml(weft_path_t *path, const weft_job_t *job)
{
    weft_net_config_t config = net_config(job);
    weft_port_t *port = job->runtime->ops->open_pml(job->runtime);
    if (port == NULL) {
        return WEFT_NO_MEMORY;
    }
    path->pml = port;
    config.port_count = 1;
    config.ports = &path->pml;
    const weft_status_t status = weft_net_create(&config, &path->net);
    if (status != WEFT_OK) {
        port->ops->destroy(port);
        path->pml = NULL;
    }
    return status;
}

weft_status_t weft_core_path_connect(weft_path_t *path, weft_job_t *job,
                                     weft_discovery_t *discovery, bool for_btl)
{
    if (job->host_count == 1) {
        snprintf(path->summary, sizeof path->summary, "PML, where shared memory does not serve");
        return connect_pml(path, job);
    }
    weft_error_t why_not;
    const char *asked = for_btl ? "as coll_weft_point_to_point asks" : NULL;
    asked = job->config->path == WEFT_PATH_UCX ? "as coll_weft_path asks" : asked;
    weft_status_t status = connect_ucx(path, job, discovery, asked, true, &why_not);
    if (status == WEFT_UNREACHABLE && discovery->usage.rdma.found) {
        if (job->rank == 0) {
            weft_log("the job leaves out its RDMA ports: %s", why_not.text);
        }
        status = connect_ucx(path, job, discovery, asked, false, &why_not);
    }
    if (status != WEFT_UNAVAILABLE && status != WEFT_UNREACHABLE) {
        return status;
    }
    if ((asked != NULL || status == WEFT_UNREACHABLE) && job->config->verbose == 0 &&
        job->rank == 0) {
        weft_log("%sthe job takes the PML: %s",
                 job->config->path == WEFT_PATH_UCX ? "coll_weft_path is ucx, but " : "",
                 why_not.text);
    }
    snprintf(path->summary, sizeof path->summary,
             "PML, with no protection against link failure (%s)", why_not.text);
    status = weft_core_discovery_drop_unplugged(discovery, job);
    return status == WEFT_OK ? connect_pml(path, job) : status;
}

void weft_core_path_close(weft_path_t *path)
{
    weft_net_destroy(path->net);
    weft_core_ucx_ports_close(path->ucx);
    free(path->port_addresses.at);
    *path = (weft_path_t){0};
}
