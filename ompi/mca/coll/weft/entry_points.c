/* Open MPI's 66 signatures, each turned into weft_arguments_t and passed on by its form. */
#include "module.h"

#include "blocking.h"
#include "ops.h"
#include "request.h"

/* The signatures are Open MPI's, and a module knows its own communicator. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

typedef ompi_communicator_t comm_t;
typedef mca_coll_base_module_t module_t;

static weft_arguments_t exchange(weft_collective_t collective, const void *sbuf, int scount,
                                 ompi_datatype_t *stype, const void *rbuf, int rcount,
                                 ompi_datatype_t *rtype, int root)
{
    return (weft_arguments_t){.collective = collective,
                              .root = root,
                              .send = {sbuf, stype, scount},
                              .receive = {rbuf, rtype, rcount}};
}

static weft_arguments_t reduction(weft_collective_t collective, const void *sbuf, const void *rbuf,
                                  int count, ompi_datatype_t *type, ompi_op_t *op, int root)
{
    /* MPI forbids this, but Open MPI lets it pass, except at the root of a reduce. */
    if (sbuf == rbuf && collective != WEFT_REDUCE) {
        sbuf = MPI_IN_PLACE;
    }
    weft_arguments_t arguments = exchange(collective, sbuf, count, type, rbuf, count, type, root);
    arguments.op = op;
    return arguments;
}

static weft_arguments_t with_lists(weft_arguments_t arguments, const weft_lists_t *send,
                                   const weft_lists_t *receive)
{
    arguments.send_lists = send;
    arguments.receive_lists = receive;
    return arguments;
}

static int barrier(comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments = {.collective = WEFT_BARRIER};
    return weft_blocking(module, &arguments);
}

static int ibarrier(comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments = {.collective = WEFT_BARRIER};
    return weft_nonblocking(module, &arguments, request);
}

static int barrier_init(comm_t *comm, ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments = {.collective = WEFT_BARRIER};
    return weft_persistent(module, &arguments, request);
}

static int bcast(void *buffer, int count, ompi_datatype_t *type, int root, comm_t *comm,
                 module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_BCAST, NULL, count, type, buffer, count, type, root);
    return weft_blocking(module, &arguments);
}

static int ibcast(void *buffer, int count, ompi_datatype_t *type, int root, comm_t *comm,
                  ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_BCAST, NULL, count, type, buffer, count, type, root);
    return weft_nonblocking(module, &arguments, request);
}

static int bcast_init(void *buffer, int count, ompi_datatype_t *type, int root, comm_t *comm,
                      ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_BCAST, NULL, count, type, buffer, count, type, root);
    return weft_persistent(module, &arguments, request);
}

static int gather(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                  ompi_datatype_t *rtype, int root, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_GATHER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_blocking(module, &arguments);
}

static int igather(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                   ompi_datatype_t *rtype, int root, comm_t *comm, ompi_request_t **request,
                   module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_GATHER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_nonblocking(module, &arguments, request);
}

static int gather_init(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                       ompi_datatype_t *rtype, int root, comm_t *comm, ompi_info_t *info,
                       ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_GATHER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_persistent(module, &arguments, request);
}

static int gatherv(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                   const int *rcounts, const int *rdispls, ompi_datatype_t *rtype, int root,
                   comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_GATHERV, sbuf, scount, stype, rbuf, 0, rtype, root), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_blocking(module, &arguments);
}

static int igatherv(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                    const int *rcounts, const int *rdispls, ompi_datatype_t *rtype, int root,
                    comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_GATHERV, sbuf, scount, stype, rbuf, 0, rtype, root), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_nonblocking(module, &arguments, request);
}

static int gatherv_init(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                        const int *rcounts, const int *rdispls, ompi_datatype_t *rtype, int root,
                        comm_t *comm, ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_GATHERV, sbuf, scount, stype, rbuf, 0, rtype, root), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_persistent(module, &arguments, request);
}

static int scatter(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                   ompi_datatype_t *rtype, int root, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_SCATTER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_blocking(module, &arguments);
}

static int iscatter(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                    ompi_datatype_t *rtype, int root, comm_t *comm, ompi_request_t **request,
                    module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_SCATTER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_nonblocking(module, &arguments, request);
}

static int scatter_init(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                        int rcount, ompi_datatype_t *rtype, int root, comm_t *comm,
                        ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_SCATTER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_persistent(module, &arguments, request);
}

static int scatterv(const void *sbuf, const int *scounts, const int *sdispls,
                    ompi_datatype_t *stype, void *rbuf, int rcount, ompi_datatype_t *rtype,
                    int root, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_SCATTERV, sbuf, 0, stype, rbuf, rcount, rtype, root),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls}, NULL);
    return weft_blocking(module, &arguments);
}

static int iscatterv(const void *sbuf, const int *scounts, const int *sdispls,
                     ompi_datatype_t *stype, void *rbuf, int rcount, ompi_datatype_t *rtype,
                     int root, comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_SCATTERV, sbuf, 0, stype, rbuf, rcount, rtype, root),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls}, NULL);
    return weft_nonblocking(module, &arguments, request);
}

static int scatterv_init(const void *sbuf, const int *scounts, const int *sdispls,
                         ompi_datatype_t *stype, void *rbuf, int rcount, ompi_datatype_t *rtype,
                         int root, comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                         module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_SCATTERV, sbuf, 0, stype, rbuf, rcount, rtype, root),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls}, NULL);
    return weft_persistent(module, &arguments, request);
}

static int allgather(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                     ompi_datatype_t *rtype, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_blocking(module, &arguments);
}

static int iallgather(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                      ompi_datatype_t *rtype, comm_t *comm, ompi_request_t **request,
                      module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_nonblocking(module, &arguments, request);
}

static int allgather_init(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                          int rcount, ompi_datatype_t *rtype, comm_t *comm, ompi_info_t *info,
                          ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_persistent(module, &arguments, request);
}

static int allgatherv(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                      const int *rcounts, const int *rdispls, ompi_datatype_t *rtype, comm_t *comm,
                      module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_blocking(module, &arguments);
}

static int iallgatherv(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                       const int *rcounts, const int *rdispls, ompi_datatype_t *rtype, comm_t *comm,
                       ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_nonblocking(module, &arguments, request);
}

static int allgatherv_init(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                           const int *rcounts, const int *rdispls, ompi_datatype_t *rtype,
                           comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                           module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_persistent(module, &arguments, request);
}

static int alltoall(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                    ompi_datatype_t *rtype, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_blocking(module, &arguments);
}

static int ialltoall(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf, int rcount,
                     ompi_datatype_t *rtype, comm_t *comm, ompi_request_t **request,
                     module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_nonblocking(module, &arguments, request);
}

static int alltoall_init(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                         int rcount, ompi_datatype_t *rtype, comm_t *comm, ompi_info_t *info,
                         ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_persistent(module, &arguments, request);
}

static int alltoallv(const void *sbuf, const int *scounts, const int *sdispls,
                     ompi_datatype_t *stype, void *rbuf, const int *rcounts, const int *rdispls,
                     ompi_datatype_t *rtype, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_blocking(module, &arguments);
}

static int ialltoallv(const void *sbuf, const int *scounts, const int *sdispls,
                      ompi_datatype_t *stype, void *rbuf, const int *rcounts, const int *rdispls,
                      ompi_datatype_t *rtype, comm_t *comm, ompi_request_t **request,
                      module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_nonblocking(module, &arguments, request);
}

static int alltoallv_init(const void *sbuf, const int *scounts, const int *sdispls,
                          ompi_datatype_t *stype, void *rbuf, const int *rcounts,
                          const int *rdispls, ompi_datatype_t *rtype, comm_t *comm,
                          ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_persistent(module, &arguments, request);
}

static int alltoallw(const void *sbuf, const int *scounts, const int *sdispls,
                     ompi_datatype_t *const *stypes, void *rbuf, const int *rcounts,
                     const int *rdispls, ompi_datatype_t *const *rtypes, comm_t *comm,
                     module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls, .types = stypes},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls, .types = rtypes});
    return weft_blocking(module, &arguments);
}

static int ialltoallw(const void *sbuf, const int *scounts, const int *sdispls,
                      ompi_datatype_t *const *stypes, void *rbuf, const int *rcounts,
                      const int *rdispls, ompi_datatype_t *const *rtypes, comm_t *comm,
                      ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls, .types = stypes},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls, .types = rtypes});
    return weft_nonblocking(module, &arguments, request);
}

static int alltoallw_init(const void *sbuf, const int *scounts, const int *sdispls,
                          ompi_datatype_t *const *stypes, void *rbuf, const int *rcounts,
                          const int *rdispls, ompi_datatype_t *const *rtypes, comm_t *comm,
                          ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls, .types = stypes},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls, .types = rtypes});
    return weft_persistent(module, &arguments, request);
}

static int reduce(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                  int root, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_REDUCE, sbuf, rbuf, count, type, op, root);
    return weft_blocking(module, &arguments);
}

static int ireduce(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                   int root, comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_REDUCE, sbuf, rbuf, count, type, op, root);
    return weft_nonblocking(module, &arguments, request);
}

static int reduce_init(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type,
                       ompi_op_t *op, int root, comm_t *comm, ompi_info_t *info,
                       ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_REDUCE, sbuf, rbuf, count, type, op, root);
    return weft_persistent(module, &arguments, request);
}

static int allreduce(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                     comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_ALLREDUCE, sbuf, rbuf, count, type, op, 0);
    return weft_blocking(module, &arguments);
}

static int iallreduce(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                      comm_t *comm, ompi_request_t **request, module_t *module)
{
    weft_arguments_t arguments = reduction(WEFT_ALLREDUCE, sbuf, rbuf, count, type, op, 0);
    arguments.caller = __builtin_return_address(0);
    return weft_nonblocking(module, &arguments, request);
}

static int allreduce_init(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type,
                          ompi_op_t *op, comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                          module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_ALLREDUCE, sbuf, rbuf, count, type, op, 0);
    return weft_persistent(module, &arguments, request);
}

static int reduce_scatter(const void *sbuf, void *rbuf, const int *rcounts, ompi_datatype_t *type,
                          ompi_op_t *op, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(reduction(WEFT_REDUCE_SCATTER, sbuf, rbuf, 0, type, op, 0), NULL,
                   &(weft_lists_t){.counts = rcounts});
    return weft_blocking(module, &arguments);
}

static int ireduce_scatter(const void *sbuf, void *rbuf, const int *rcounts, ompi_datatype_t *type,
                           ompi_op_t *op, comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(reduction(WEFT_REDUCE_SCATTER, sbuf, rbuf, 0, type, op, 0), NULL,
                   &(weft_lists_t){.counts = rcounts});
    return weft_nonblocking(module, &arguments, request);
}

static int reduce_scatter_init(const void *sbuf, void *rbuf, const int *rcounts,
                               ompi_datatype_t *type, ompi_op_t *op, comm_t *comm,
                               ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(reduction(WEFT_REDUCE_SCATTER, sbuf, rbuf, 0, type, op, 0), NULL,
                   &(weft_lists_t){.counts = rcounts});
    return weft_persistent(module, &arguments, request);
}

static int reduce_scatter_block(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type,
                                ompi_op_t *op, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        reduction(WEFT_REDUCE_SCATTER_BLOCK, sbuf, rbuf, count, type, op, 0);
    return weft_blocking(module, &arguments);
}

static int ireduce_scatter_block(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type,
                                 ompi_op_t *op, comm_t *comm, ompi_request_t **request,
                                 module_t *module)
{
    const weft_arguments_t arguments =
        reduction(WEFT_REDUCE_SCATTER_BLOCK, sbuf, rbuf, count, type, op, 0);
    return weft_nonblocking(module, &arguments, request);
}

static int reduce_scatter_block_init(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type,
                                     ompi_op_t *op, comm_t *comm, ompi_info_t *info,
                                     ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        reduction(WEFT_REDUCE_SCATTER_BLOCK, sbuf, rbuf, count, type, op, 0);
    return weft_persistent(module, &arguments, request);
}

static int scan(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_SCAN, sbuf, rbuf, count, type, op, 0);
    return weft_blocking(module, &arguments);
}

static int iscan(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                 comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_SCAN, sbuf, rbuf, count, type, op, 0);
    return weft_nonblocking(module, &arguments, request);
}

static int scan_init(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                     comm_t *comm, ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_SCAN, sbuf, rbuf, count, type, op, 0);
    return weft_persistent(module, &arguments, request);
}

static int exscan(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                  comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_EXSCAN, sbuf, rbuf, count, type, op, 0);
    return weft_blocking(module, &arguments);
}

static int iexscan(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type, ompi_op_t *op,
                   comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_EXSCAN, sbuf, rbuf, count, type, op, 0);
    return weft_nonblocking(module, &arguments, request);
}

static int exscan_init(const void *sbuf, void *rbuf, int count, ompi_datatype_t *type,
                       ompi_op_t *op, comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                       module_t *module)
{
    const weft_arguments_t arguments = reduction(WEFT_EXSCAN, sbuf, rbuf, count, type, op, 0);
    return weft_persistent(module, &arguments, request);
}

static int neighbor_allgather(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                              int rcount, ompi_datatype_t *rtype, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_NEIGHBOR_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_blocking(module, &arguments);
}

static int ineighbor_allgather(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                               int rcount, ompi_datatype_t *rtype, comm_t *comm,
                               ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_NEIGHBOR_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_nonblocking(module, &arguments, request);
}

static int neighbor_allgather_init(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                                   int rcount, ompi_datatype_t *rtype, comm_t *comm,
                                   ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_NEIGHBOR_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_persistent(module, &arguments, request);
}

static int neighbor_allgatherv(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                               const int *rcounts, const int *rdispls, ompi_datatype_t *rtype,
                               comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_blocking(module, &arguments);
}

static int ineighbor_allgatherv(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                                const int *rcounts, const int *rdispls, ompi_datatype_t *rtype,
                                comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_nonblocking(module, &arguments, request);
}

static int neighbor_allgatherv_init(const void *sbuf, int scount, ompi_datatype_t *stype,
                                    void *rbuf, const int *rcounts, const int *rdispls,
                                    ompi_datatype_t *rtype, comm_t *comm, ompi_info_t *info,
                                    ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_persistent(module, &arguments, request);
}

static int neighbor_alltoall(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                             int rcount, ompi_datatype_t *rtype, comm_t *comm, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_NEIGHBOR_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_blocking(module, &arguments);
}

static int ineighbor_alltoall(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                              int rcount, ompi_datatype_t *rtype, comm_t *comm,
                              ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_NEIGHBOR_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_nonblocking(module, &arguments, request);
}

static int neighbor_alltoall_init(const void *sbuf, int scount, ompi_datatype_t *stype, void *rbuf,
                                  int rcount, ompi_datatype_t *rtype, comm_t *comm,
                                  ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        exchange(WEFT_NEIGHBOR_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_persistent(module, &arguments, request);
}

static int neighbor_alltoallv(const void *sbuf, const int *scounts, const int *sdispls,
                              ompi_datatype_t *stype, void *rbuf, const int *rcounts,
                              const int *rdispls, ompi_datatype_t *rtype, comm_t *comm,
                              module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_blocking(module, &arguments);
}

static int ineighbor_alltoallv(const void *sbuf, const int *scounts, const int *sdispls,
                               ompi_datatype_t *stype, void *rbuf, const int *rcounts,
                               const int *rdispls, ompi_datatype_t *rtype, comm_t *comm,
                               ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_nonblocking(module, &arguments, request);
}

static int neighbor_alltoallv_init(const void *sbuf, const int *scounts, const int *sdispls,
                                   ompi_datatype_t *stype, void *rbuf, const int *rcounts,
                                   const int *rdispls, ompi_datatype_t *rtype, comm_t *comm,
                                   ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                   &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                   &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_persistent(module, &arguments, request);
}

static int neighbor_alltoallw(const void *sbuf, const int *scounts, const MPI_Aint *sdispls,
                              ompi_datatype_t *const *stypes, void *rbuf, const int *rcounts,
                              const MPI_Aint *rdispls, ompi_datatype_t *const *rtypes, comm_t *comm,
                              module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
                   &(weft_lists_t){.counts = scounts, .addresses = sdispls, .types = stypes},
                   &(weft_lists_t){.counts = rcounts, .addresses = rdispls, .types = rtypes});
    return weft_blocking(module, &arguments);
}

static int ineighbor_alltoallw(const void *sbuf, const int *scounts, const MPI_Aint *sdispls,
                               ompi_datatype_t *const *stypes, void *rbuf, const int *rcounts,
                               const MPI_Aint *rdispls, ompi_datatype_t *const *rtypes,
                               comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
                   &(weft_lists_t){.counts = scounts, .addresses = sdispls, .types = stypes},
                   &(weft_lists_t){.counts = rcounts, .addresses = rdispls, .types = rtypes});
    return weft_nonblocking(module, &arguments, request);
}

static int neighbor_alltoallw_init(const void *sbuf, const int *scounts, const MPI_Aint *sdispls,
                                   ompi_datatype_t *const *stypes, void *rbuf, const int *rcounts,
                                   const MPI_Aint *rdispls, ompi_datatype_t *const *rtypes,
                                   comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                                   module_t *module)
{
    const weft_arguments_t arguments =
        with_lists(exchange(WEFT_NEIGHBOR_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
                   &(weft_lists_t){.counts = scounts, .addresses = sdispls, .types = stypes},
                   &(weft_lists_t){.counts = rcounts, .addresses = rdispls, .types = rtypes});
    return weft_persistent(module, &arguments, request);
}

// NOLINTEND(misc-unused-parameters)

void weft_entry_points_install(mca_coll_base_module_t *module)
{
    module->coll_barrier = barrier;
    module->coll_ibarrier = ibarrier;
    module->coll_barrier_init = barrier_init;
    module->coll_bcast = bcast;
    module->coll_ibcast = ibcast;
    module->coll_bcast_init = bcast_init;
    module->coll_gather = gather;
    module->coll_igather = igather;
    module->coll_gather_init = gather_init;
    module->coll_gatherv = gatherv;
    module->coll_igatherv = igatherv;
    module->coll_gatherv_init = gatherv_init;
    module->coll_scatter = scatter;
    module->coll_iscatter = iscatter;
    module->coll_scatter_init = scatter_init;
    module->coll_scatterv = scatterv;
    module->coll_iscatterv = iscatterv;
    module->coll_scatterv_init = scatterv_init;
    module->coll_allgather = allgather;
    module->coll_iallgather = iallgather;
    module->coll_allgather_init = allgather_init;
    module->coll_allgatherv = allgatherv;
    module->coll_iallgatherv = iallgatherv;
    module->coll_allgatherv_init = allgatherv_init;
    module->coll_alltoall = alltoall;
    module->coll_ialltoall = ialltoall;
    module->coll_alltoall_init = alltoall_init;
    module->coll_alltoallv = alltoallv;
    module->coll_ialltoallv = ialltoallv;
    module->coll_alltoallv_init = alltoallv_init;
    module->coll_alltoallw = alltoallw;
    module->coll_ialltoallw = ialltoallw;
    module->coll_alltoallw_init = alltoallw_init;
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
    module->coll_neighbor_allgather = neighbor_allgather;
    module->coll_ineighbor_allgather = ineighbor_allgather;
    module->coll_neighbor_allgather_init = neighbor_allgather_init;
    module->coll_neighbor_allgatherv = neighbor_allgatherv;
    module->coll_ineighbor_allgatherv = ineighbor_allgatherv;
    module->coll_neighbor_allgatherv_init = neighbor_allgatherv_init;
    module->coll_neighbor_alltoall = neighbor_alltoall;
    module->coll_ineighbor_alltoall = ineighbor_alltoall;
    module->coll_neighbor_alltoall_init = neighbor_alltoall_init;
    module->coll_neighbor_alltoallv = neighbor_alltoallv;
    module->coll_ineighbor_alltoallv = ineighbor_alltoallv;
    module->coll_neighbor_alltoallv_init = neighbor_alltoallv_init;
    module->coll_neighbor_alltoallw = neighbor_alltoallw;
    module->coll_ineighbor_alltoallw = ineighbor_alltoallw;
    module->coll_neighbor_alltoallw_init = neighbor_alltoallw_init;
    module->coll_reduce_local = weft_reduce_local;
}
