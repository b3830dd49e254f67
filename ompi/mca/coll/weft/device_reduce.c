#include "device_reduce.h"

#include "blocking.h"
#include "datatype/ops.h"
#include "operation.h"
#include "weft/gpu/allreduce.h"

static bool allgather(void *module, const void *own, void *all, int bytes)
{
    const weft_mpi_args_t mpi_args = {.collective = WEFT_ALLGATHER,
                                      .send = {own, MPI_BYTE, (weft_mpi_count_t) bytes},
                                      .receive = {all, MPI_BYTE, (weft_mpi_count_t) bytes}};
    return weft_coll_blocking(module, &mpi_args) == MPI_SUCCESS;
}

/* Whether its ranks are few, and share a host. */
static bool can_share_buffers(const weft_members_t *members)
{
    const weft_job_t *job = &weft_common.context.job;
    bool can = members->size >= 2 && members->size <= WEFT_GPU_MAX_RANKS;
    for (int rank = 0; can && rank < members->size; rank++) {
        can = weft_core_host_of(job, members->job_ranks[rank]) == weft_core_host_of(job, job->rank);
    }
    return can;
}

/* Goes only by what is equal on all ranks, and so not by the kind of memory. */
static bool find_kind(const weft_module_t *module, const weft_mpi_args_t *mpi_args,
                      weft_gpu_kernel_kind_t *kind)
{
    const weft_config_t *config = &weft_common.config;
    const weft_side_t *side = &mpi_args->receive;
    kind->width = weft_coll_type_size(side->type);
    return (size_t) side->count * kind->width >= (size_t) config->device_reduce_min &&
           !config->observe && !config->reproducible &&
           weft_coll_op_classify(mpi_args->op, side->type, &kind->op, &kind->number) &&
           weft_gpu_has_kernel(*kind) && can_share_buffers(module->comm.members);
}

int weft_coll_device_allreduce(mca_coll_base_module_t *module, const weft_mpi_args_t *mpi_args)
{
    const weft_module_t *own = (weft_module_t *) module;
    void *result = (void *) mpi_args->receive.buffer;
    weft_gpu_allreduce_t call = {
        .count = (size_t) mpi_args->receive.count,
        .input = mpi_args->send.buffer == MPI_IN_PLACE ? result : mpi_args->send.buffer,
        .result = result,
        .rank = own->comm.base.rank,
        .size = own->comm.base.size,
        .allgather = allgather,
        .context = module};
    const weft_status_t status =
        find_kind(own, mpi_args, &call.kind) ? weft_gpu_allreduce(&call) : WEFT_UNAVAILABLE;
    if (status == WEFT_UNAVAILABLE) {
        return weft_coll_blocking(module, mpi_args);
    }
    weft_diag_stats_count(&weft_common.stats, WEFT_ALLREDUCE, call.count * call.kind.width);
    return weft_coll_status_to_mpi(status);
}
