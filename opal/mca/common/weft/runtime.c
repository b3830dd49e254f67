#include "mca/common/weft/runtime.h"

#include <semaphore.h>
#include <stdlib.h>

#include "mca/common/weft/params.h"
#include "mca/common/weft/pml_port.h"
#include "weft/gpu/host_memory.h"

/* Weft's release, Open MPI's, and a checksum of the sources. Makefile.inc writes it. */
extern const char weft_common_build_id[];

static weft_ompi_runtime_t *owner_of(const weft_runtime_t *runtime)
{
    return WEFT_OWNER(runtime, weft_ompi_runtime_t, base);
}

static void publish(const weft_runtime_t *runtime, const char *key, const void *data, size_t bytes)
{
    (void) runtime;
    weft_compat_modex_put(key, data, bytes);
}

static void fence_ended(int status, void *ended)
{
    (void) status;
    sem_post(ended);
}

void weft_common_runtime_fence(bool collects)
{
    sem_t ended;
    sem_init(&ended, 0, 0);
    if (weft_compat_fence_start(collects, fence_ended, &ended)) {
        while (sem_wait(&ended) != 0) {
        }
    }
}

static void fence(const weft_runtime_t *runtime)
{
    (void) runtime;
    weft_common_runtime_fence(true);
}

static void *lookup(const weft_runtime_t *runtime, int rank, const char *key, size_t *bytes)
{
    const opal_process_name_t name = {.jobid = runtime->job_number, .vpid = (opal_vpid_t) rank};
    *bytes = 0;
    return weft_compat_modex_get(&name, key, bytes);
}

static char *host_of(const weft_runtime_t *runtime, int rank)
{
    (void) runtime;
    return weft_compat_host_of(rank);
}

static void oob_send(const weft_runtime_t *runtime, weft_oob_topic_t topic, int rank,
                     const void *data, size_t bytes)
{
    weft_ompi_runtime_t *owner = owner_of(runtime);
    if (owner->context->p2p != NULL) { /* the PML would only lead back to Weft */
        weft_p2p_oob_send(owner->context->p2p, (uint8_t) topic, rank, data, bytes);
    } else {
        weft_common_oob_send(&owner->oob[topic], rank, data, bytes);
    }
}

static void *oob_receive(const weft_runtime_t *runtime, weft_oob_topic_t topic, int *rank)
{
    weft_ompi_runtime_t *owner = owner_of(runtime);
    return owner->context->p2p != NULL
               ? weft_p2p_oob_receive(owner->context->p2p, (uint8_t) topic, rank)
               : weft_common_oob_receive(&owner->oob[topic], rank);
}

static weft_port_t *open_pml(const weft_runtime_t *runtime)
{
    return weft_common_pml_open(owner_of(runtime)->context);
}

static void abort_job(const weft_runtime_t *runtime)
{
    (void) runtime;
    ompi_mpi_abort(MPI_COMM_WORLD, 1);
}

void weft_common_runtime_open(weft_ompi_runtime_t *runtime, const weft_context_t *context)
{
    static const weft_runtime_ops_t ops = {.publish = publish,
                                           .fence = fence,
                                           .lookup = lookup,
                                           .host_of = host_of,
                                           .oob_send = oob_send,
                                           .oob_receive = oob_receive,
                                           .open_pml = open_pml,
                                           .read_peer = weft_compat_smsc_read,
                                           .abort = abort_job};
    const weft_gpu_ops_t *accelerator = weft_compat_accelerator();
    const bool has_ucc = weft_compat_coll_flag("ucc", "enable");
    *runtime = (weft_ompi_runtime_t){
        .base = {.ops = &ops,
                 .rank = (int) OMPI_PROC_MY_NAME->vpid,
                 .size = (int) ompi_process_info.num_procs,
                 .first_local_rank = weft_compat_first_local_rank(),
                 .spawned = getenv("OMPI_PARENT_PORT") != NULL,
                 .job_number = OMPI_PROC_MY_NAME->jobid,
                 .host = weft_compat_hostname(),
                 .build = weft_common_build_id,
                 .topology = weft_compat_topology(),
                 .has_ucc = has_ucc,
                 .gpu = accelerator != NULL ? accelerator : weft_gpu_cuda_load(),
                 .may_take_other_gpus =
                     accelerator == NULL &&
                     (has_ucc || weft_compat_has_pml("ucx") || weft_compat_has_pml("cm"))},
        .context = context};
    if (runtime->base.gpu != NULL) {
        weft_gpu_host_memory_find();
    }
    runtime->base.spans_hosts = weft_compat_spans_hosts();
    if (runtime->base.spans_hosts) {
        runtime->base.site = weft_common_params_site_limits();
    }
}

void weft_common_runtime_start(weft_ompi_runtime_t *runtime)
{
    runtime->base.pml = weft_compat_pml_name();
    runtime->base.has_rdma_btl = weft_compat_has_rdma_btl();
    runtime->base.hooks_memory = weft_compat_hooks_memory();
    runtime->base.thread_multiple = ompi_mpi_thread_multiple;
}

void weft_common_runtime_join_world(weft_ompi_runtime_t *runtime)
{
    ompi_communicator_t *comm = weft_compat_private_world();
    const int tag =
        ompi_coll_base_nbc_reserve_tags(MPI_COMM_WORLD, WEFT_OOB_TOPIC_COUNT + WEFT_PML_PORT_TAGS);
    for (int topic = 0; topic < WEFT_OOB_TOPIC_COUNT; topic++) {
        runtime->oob[topic] = (weft_oob_t){.comm = comm, .tag = tag - topic};
    }
    weft_port_t *port = runtime->context->path.pml;
    if (port != NULL && comm == NULL) {
        weft_core_job_abort(&runtime->context->job, "out of memory while starting. Raise this "
                                                    "process's limit (ulimit -v).");
    }
    if (port != NULL) {
        weft_common_pml_join(port, comm, tag - WEFT_OOB_TOPIC_COUNT);
    }
}

void weft_common_runtime_close(weft_ompi_runtime_t *runtime)
{
    for (int topic = 0; topic < WEFT_OOB_TOPIC_COUNT; topic++) {
        weft_common_oob_close(&runtime->oob[topic]);
    }
    free(runtime->base.site.btl_include);
    free(runtime->base.site.btl_exclude);
    free(runtime->base.site.launcher_include);
    *runtime = (weft_ompi_runtime_t){0};
}
