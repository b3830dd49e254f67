/* The entry points of the collectives in which every rank sends to every other. */
#include "entry.h"

// NOLINTBEGIN(misc-unused-parameters)

static int allgather(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                     count_t rcount, ompi_datatype_t *rtype, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_blocking(module, &mpi_args);
}

static int iallgather(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                      count_t rcount, ompi_datatype_t *rtype, comm_t *comm,
                      ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int allgather_init(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                          count_t rcount, ompi_datatype_t *rtype, comm_t *comm, ompi_info_t *info,
                          ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int allgatherv(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                      counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype, comm_t *comm,
                      module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_blocking(module, &mpi_args);
}

static int iallgatherv(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                       counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype, comm_t *comm,
                       ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int allgatherv_init(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                           counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype, comm_t *comm,
                           ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_persistent(module, &mpi_args, request);
}

static int alltoall(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                    count_t rcount, ompi_datatype_t *rtype, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_blocking(module, &mpi_args);
}

static int ialltoall(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                     count_t rcount, ompi_datatype_t *rtype, comm_t *comm, ompi_request_t **request,
                     module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int alltoall_init(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                         count_t rcount, ompi_datatype_t *rtype, comm_t *comm, ompi_info_t *info,
                         ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int alltoallv(const void *sbuf, counts_t scounts, displs_t sdispls, ompi_datatype_t *stype,
                     void *rbuf, counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype,
                     comm_t *comm, module_t *module)
{
    weft_mpi_args_t mpi_args =
        weft_coll_with_lists(weft_coll_transfer(WEFT_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                             &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                             &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    mpi_args.sends_empty = sbuf != MPI_IN_PLACE && weft_compat_alltoallv_sends_empty(comm);
    return weft_coll_blocking(module, &mpi_args);
}

static int ialltoallv(const void *sbuf, counts_t scounts, displs_t sdispls, ompi_datatype_t *stype,
                      void *rbuf, counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype,
                      comm_t *comm, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_with_lists(weft_coll_transfer(WEFT_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                             &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                             &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int alltoallv_init(const void *sbuf, counts_t scounts, displs_t sdispls,
                          ompi_datatype_t *stype, void *rbuf, counts_t rcounts, displs_t rdispls,
                          ompi_datatype_t *rtype, comm_t *comm, ompi_info_t *info,
                          ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_with_lists(weft_coll_transfer(WEFT_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
                             &(weft_lists_t){.counts = scounts, .displacements = sdispls},
                             &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_persistent(module, &mpi_args, request);
}

static int alltoallw(const void *sbuf, counts_t scounts, displs_t sdispls,
                     ompi_datatype_t *const *stypes, void *rbuf, counts_t rcounts, displs_t rdispls,
                     ompi_datatype_t *const *rtypes, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls, .types = stypes},
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls, .types = rtypes});
    return weft_coll_blocking(module, &mpi_args);
}

static int ialltoallw(const void *sbuf, counts_t scounts, displs_t sdispls,
                      ompi_datatype_t *const *stypes, void *rbuf, counts_t rcounts,
                      displs_t rdispls, ompi_datatype_t *const *rtypes, comm_t *comm,
                      ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls, .types = stypes},
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls, .types = rtypes});
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int alltoallw_init(const void *sbuf, counts_t scounts, displs_t sdispls,
                          ompi_datatype_t *const *stypes, void *rbuf, counts_t rcounts,
                          displs_t rdispls, ompi_datatype_t *const *rtypes, comm_t *comm,
                          ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls, .types = stypes},
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls, .types = rtypes});
    return weft_coll_persistent(module, &mpi_args, request);
}

// NOLINTEND(misc-unused-parameters)

void weft_coll_install_exchanges(mca_coll_base_module_t *module)
{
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
}
