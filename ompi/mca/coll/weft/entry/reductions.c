/* The entry points of the collectives that take an op. */
#include "entry.h"

#include "datatype/ops.h"
#include "device_reduce.h"
#include "dups.h"

static weft_mpi_args_t reduction(weft_collective_t collective, const void *sbuf, const void *rbuf,
                                 count_t count, ompi_datatype_t *type, ompi_op_t *op, int root)
{
    /* MPI forbids this, but Open MPI lets it pass, except at the root of a reduce. */
    if (sbuf == rbuf && collective != WEFT_REDUCE) {
        sbuf = MPI_IN_PLACE;
    }
    /* Built in place: to copy a struct that was just written stalls for as long as a small call. */
    return (weft_mpi_args_t){.collective = collective,
                             .root = root,
                             .op = op,
                             .send = {sbuf, type, count},
                             .receive = {rbuf, type, count}};
}

// NOLINTBEGIN(misc-unused-parameters)

static int reduce(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type, ompi_op_t *op,
                  int root, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_REDUCE, sbuf, rbuf, count, type, op, root);
    return weft_coll_blocking(module, &mpi_args);
}

static int ireduce(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                   ompi_op_t *op, int root, comm_t *comm, ompi_request_t **request,
                   module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_REDUCE, sbuf, rbuf, count, type, op, root);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int reduce_init(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                       ompi_op_t *op, int root, comm_t *comm, ompi_info_t *info,
                       ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_REDUCE, sbuf, rbuf, count, type, op, root);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int allreduce(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                     ompi_op_t *op, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_ALLREDUCE, sbuf, rbuf, count, type, op, 0);
    return weft_common.config.device_reduce_min > 0 ? weft_coll_device_allreduce(module, &mpi_args)
                                                    : weft_coll_blocking(module, &mpi_args);
}

static int iallreduce(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                      ompi_op_t *op, comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_ALLREDUCE, sbuf, rbuf, count, type, op, 0);
    return weft_coll_iallreduce(module, &mpi_args, sbuf, __builtin_return_address(0), request);
}

static int allreduce_init(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                          ompi_op_t *op, comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                          module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_ALLREDUCE, sbuf, rbuf, count, type, op, 0);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int reduce_scatter(const void *sbuf, void *rbuf, counts_t rcounts, ompi_datatype_t *type,
                          ompi_op_t *op, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_with_lists(reduction(WEFT_REDUCE_SCATTER, sbuf, rbuf, 0, type, op, 0), NULL,
                             &(weft_lists_t){.counts = rcounts});
    return weft_coll_blocking(module, &mpi_args);
}

static int ireduce_scatter(const void *sbuf, void *rbuf, counts_t rcounts, ompi_datatype_t *type,
                           ompi_op_t *op, comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_with_lists(reduction(WEFT_REDUCE_SCATTER, sbuf, rbuf, 0, type, op, 0), NULL,
                             &(weft_lists_t){.counts = rcounts});
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int reduce_scatter_init(const void *sbuf, void *rbuf, counts_t rcounts,
                               ompi_datatype_t *type, ompi_op_t *op, comm_t *comm,
                               ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_with_lists(reduction(WEFT_REDUCE_SCATTER, sbuf, rbuf, 0, type, op, 0), NULL,
                             &(weft_lists_t){.counts = rcounts});
    return weft_coll_persistent(module, &mpi_args, request);
}

static int reduce_scatter_block(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                                ompi_op_t *op, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        reduction(WEFT_REDUCE_SCATTER_BLOCK, sbuf, rbuf, count, type, op, 0);
    return weft_coll_blocking(module, &mpi_args);
}

static int ireduce_scatter_block(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                                 ompi_op_t *op, comm_t *comm, ompi_request_t **request,
                                 module_t *module)
{
    const weft_mpi_args_t mpi_args =
        reduction(WEFT_REDUCE_SCATTER_BLOCK, sbuf, rbuf, count, type, op, 0);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int reduce_scatter_block_init(const void *sbuf, void *rbuf, count_t count,
                                     ompi_datatype_t *type, ompi_op_t *op, comm_t *comm,
                                     ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        reduction(WEFT_REDUCE_SCATTER_BLOCK, sbuf, rbuf, count, type, op, 0);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int scan(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type, ompi_op_t *op,
                comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_SCAN, sbuf, rbuf, count, type, op, 0);
    return weft_coll_blocking(module, &mpi_args);
}

static int iscan(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type, ompi_op_t *op,
                 comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_SCAN, sbuf, rbuf, count, type, op, 0);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int scan_init(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                     ompi_op_t *op, comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                     module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_SCAN, sbuf, rbuf, count, type, op, 0);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int exscan(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type, ompi_op_t *op,
                  comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_EXSCAN, sbuf, rbuf, count, type, op, 0);
    return weft_coll_blocking(module, &mpi_args);
}

static int iexscan(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                   ompi_op_t *op, comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_EXSCAN, sbuf, rbuf, count, type, op, 0);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int exscan_init(const void *sbuf, void *rbuf, count_t count, ompi_datatype_t *type,
                       ompi_op_t *op, comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                       module_t *module)
{
    const weft_mpi_args_t mpi_args = reduction(WEFT_EXSCAN, sbuf, rbuf, count, type, op, 0);
    return weft_coll_persistent(module, &mpi_args, request);
}

// NOLINTEND(misc-unused-parameters)

void weft_coll_install_reductions(mca_coll_base_module_t *module)
{
    module->coll_reduce = reduce;
    module->coll_ireduce = ireduce;
    module->coll_reduce_init = reduce_init;
    module->coll_allreduce = allreduce;
    module->coll_iallreduce = iallreduce;
    module->coll_allreduce_init = allreduce_init;
    module->coll_reduce_scatter = reduce_scatter;
    module->coll_ireduce_scatter = ireduce_scatter;
    module->coll_reduce_scatter_init = reduce_scatter_init;
    module->coll_reduce_scatter_block = reduce_scatter_block;
    module->coll_ireduce_scatter_block = ireduce_scatter_block;
    module->coll_reduce_scatter_block_init = reduce_scatter_block_init;
    module->coll_scan = scan;
    module->coll_iscan = iscan;
    module->coll_scan_init = scan_init;
    module->coll_exscan = exscan;
    module->coll_iexscan = iexscan;
    module->coll_exscan_init = exscan_init;
    module->coll_reduce_local = weft_coll_reduce_local;
}
