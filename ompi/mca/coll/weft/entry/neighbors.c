/* The entry points of the neighbour collectives. */
#include "entry.h"

// NOLINTBEGIN(misc-unused-parameters)

static int neighbor_allgather(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                              count_t rcount, ompi_datatype_t *rtype, comm_t *comm,
                              module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_NEIGHBOR_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_blocking(module, &mpi_args);
}

static int ineighbor_allgather(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                               count_t rcount, ompi_datatype_t *rtype, comm_t *comm,
                               ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_NEIGHBOR_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int neighbor_allgather_init(const void *sbuf, count_t scount, ompi_datatype_t *stype,
                                   void *rbuf, count_t rcount, ompi_datatype_t *rtype, comm_t *comm,
                                   ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_NEIGHBOR_ALLGATHER, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int neighbor_allgatherv(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                               counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype,
                               comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_blocking(module, &mpi_args);
}

static int ineighbor_allgatherv(const void *sbuf, count_t scount, ompi_datatype_t *stype,
                                void *rbuf, counts_t rcounts, displs_t rdispls,
                                ompi_datatype_t *rtype, comm_t *comm, ompi_request_t **request,
                                module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int neighbor_allgatherv_init(const void *sbuf, count_t scount, ompi_datatype_t *stype,
                                    void *rbuf, counts_t rcounts, displs_t rdispls,
                                    ompi_datatype_t *rtype, comm_t *comm, ompi_info_t *info,
                                    ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLGATHERV, sbuf, scount, stype, rbuf, 0, rtype, 0), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_persistent(module, &mpi_args, request);
}

static int neighbor_alltoall(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                             count_t rcount, ompi_datatype_t *rtype, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_blocking(module, &mpi_args);
}

static int ineighbor_alltoall(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                              count_t rcount, ompi_datatype_t *rtype, comm_t *comm,
                              ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int neighbor_alltoall_init(const void *sbuf, count_t scount, ompi_datatype_t *stype,
                                  void *rbuf, count_t rcount, ompi_datatype_t *rtype, comm_t *comm,
                                  ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALL, sbuf, scount, stype, rbuf, rcount, rtype, 0);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int neighbor_alltoallv(const void *sbuf, counts_t scounts, displs_t sdispls,
                              ompi_datatype_t *stype, void *rbuf, counts_t rcounts,
                              displs_t rdispls, ompi_datatype_t *rtype, comm_t *comm,
                              module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls},
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_blocking(module, &mpi_args);
}

static int ineighbor_alltoallv(const void *sbuf, counts_t scounts, displs_t sdispls,
                               ompi_datatype_t *stype, void *rbuf, counts_t rcounts,
                               displs_t rdispls, ompi_datatype_t *rtype, comm_t *comm,
                               ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls},
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int neighbor_alltoallv_init(const void *sbuf, counts_t scounts, displs_t sdispls,
                                   ompi_datatype_t *stype, void *rbuf, counts_t rcounts,
                                   displs_t rdispls, ompi_datatype_t *rtype, comm_t *comm,
                                   ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALLV, sbuf, 0, stype, rbuf, 0, rtype, 0),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls},
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_persistent(module, &mpi_args, request);
}

static int neighbor_alltoallw(const void *sbuf, counts_t scounts, addresses_t sdispls,
                              ompi_datatype_t *const *stypes, void *rbuf, counts_t rcounts,
                              addresses_t rdispls, ompi_datatype_t *const *rtypes, comm_t *comm,
                              module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
        &(weft_lists_t){
            .counts = scounts, .addresses = sdispls, .has_addresses = true, .types = stypes},
        &(weft_lists_t){
            .counts = rcounts, .addresses = rdispls, .has_addresses = true, .types = rtypes});
    return weft_coll_blocking(module, &mpi_args);
}

static int ineighbor_alltoallw(const void *sbuf, counts_t scounts, addresses_t sdispls,
                               ompi_datatype_t *const *stypes, void *rbuf, counts_t rcounts,
                               addresses_t rdispls, ompi_datatype_t *const *rtypes, comm_t *comm,
                               ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
        &(weft_lists_t){
            .counts = scounts, .addresses = sdispls, .has_addresses = true, .types = stypes},
        &(weft_lists_t){
            .counts = rcounts, .addresses = rdispls, .has_addresses = true, .types = rtypes});
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int neighbor_alltoallw_init(const void *sbuf, counts_t scounts, addresses_t sdispls,
                                   ompi_datatype_t *const *stypes, void *rbuf, counts_t rcounts,
                                   addresses_t rdispls, ompi_datatype_t *const *rtypes,
                                   comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                                   module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_NEIGHBOR_ALLTOALLW, sbuf, 0, NULL, rbuf, 0, NULL, 0),
        &(weft_lists_t){
            .counts = scounts, .addresses = sdispls, .has_addresses = true, .types = stypes},
        &(weft_lists_t){
            .counts = rcounts, .addresses = rdispls, .has_addresses = true, .types = rtypes});
    return weft_coll_persistent(module, &mpi_args, request);
}

// NOLINTEND(misc-unused-parameters)

void weft_coll_install_neighbors(mca_coll_base_module_t *module)
{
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
}
