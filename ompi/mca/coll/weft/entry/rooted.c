/* The entry points of barrier and of the collectives that move data to or from a root. */
#include "entry.h"

static const weft_mpi_args_t barrier_arguments = {.collective = WEFT_BARRIER};

// NOLINTBEGIN(misc-unused-parameters)

static int barrier(comm_t *comm, module_t *module)
{
    return weft_coll_blocking(module, &barrier_arguments);
}

static int ibarrier(comm_t *comm, ompi_request_t **request, module_t *module)
{
    return weft_coll_nonblocking(module, &barrier_arguments, request);
}

static int barrier_init(comm_t *comm, ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    return weft_coll_persistent(module, &barrier_arguments, request);
}

static int bcast(void *buffer, count_t count, ompi_datatype_t *type, int root, comm_t *comm,
                 module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_BCAST, NULL, count, type, buffer, count, type, root);
    return weft_coll_blocking(module, &mpi_args);
}

static int ibcast(void *buffer, count_t count, ompi_datatype_t *type, int root, comm_t *comm,
                  ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_BCAST, NULL, count, type, buffer, count, type, root);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int bcast_init(void *buffer, count_t count, ompi_datatype_t *type, int root, comm_t *comm,
                      ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_BCAST, NULL, count, type, buffer, count, type, root);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int gather(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                  count_t rcount, ompi_datatype_t *rtype, int root, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_GATHER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_coll_blocking(module, &mpi_args);
}

static int igather(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                   count_t rcount, ompi_datatype_t *rtype, int root, comm_t *comm,
                   ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_GATHER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int gather_init(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                       count_t rcount, ompi_datatype_t *rtype, int root, comm_t *comm,
                       ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_GATHER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int gatherv(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                   counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype, int root,
                   comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_GATHERV, sbuf, scount, stype, rbuf, 0, rtype, root), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    return weft_coll_blocking(module, &mpi_args);
}

static int igatherv(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                    counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype, int root,
                    comm_t *comm, ompi_request_t **request, module_t *module)
{
    weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_GATHERV, sbuf, scount, stype, rbuf, 0, rtype, root), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    mpi_args.sends_empty = true;
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int gatherv_init(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                        counts_t rcounts, displs_t rdispls, ompi_datatype_t *rtype, int root,
                        comm_t *comm, ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_GATHERV, sbuf, scount, stype, rbuf, 0, rtype, root), NULL,
        &(weft_lists_t){.counts = rcounts, .displacements = rdispls});
    mpi_args.sends_empty = true;
    return weft_coll_persistent(module, &mpi_args, request);
}

static int scatter(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                   count_t rcount, ompi_datatype_t *rtype, int root, comm_t *comm, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_SCATTER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_coll_blocking(module, &mpi_args);
}

static int iscatter(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                    count_t rcount, ompi_datatype_t *rtype, int root, comm_t *comm,
                    ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_SCATTER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int scatter_init(const void *sbuf, count_t scount, ompi_datatype_t *stype, void *rbuf,
                        count_t rcount, ompi_datatype_t *rtype, int root, comm_t *comm,
                        ompi_info_t *info, ompi_request_t **request, module_t *module)
{
    const weft_mpi_args_t mpi_args =
        weft_coll_transfer(WEFT_SCATTER, sbuf, scount, stype, rbuf, rcount, rtype, root);
    return weft_coll_persistent(module, &mpi_args, request);
}

static int scatterv(const void *sbuf, counts_t scounts, displs_t sdispls, ompi_datatype_t *stype,
                    void *rbuf, count_t rcount, ompi_datatype_t *rtype, int root, comm_t *comm,
                    module_t *module)
{
    const weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_SCATTERV, sbuf, 0, stype, rbuf, rcount, rtype, root),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls}, NULL);
    return weft_coll_blocking(module, &mpi_args);
}

static int iscatterv(const void *sbuf, counts_t scounts, displs_t sdispls, ompi_datatype_t *stype,
                     void *rbuf, count_t rcount, ompi_datatype_t *rtype, int root, comm_t *comm,
                     ompi_request_t **request, module_t *module)
{
    weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_SCATTERV, sbuf, 0, stype, rbuf, rcount, rtype, root),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls}, NULL);
    mpi_args.sends_empty = true;
    return weft_coll_nonblocking(module, &mpi_args, request);
}

static int scatterv_init(const void *sbuf, counts_t scounts, displs_t sdispls,
                         ompi_datatype_t *stype, void *rbuf, count_t rcount, ompi_datatype_t *rtype,
                         int root, comm_t *comm, ompi_info_t *info, ompi_request_t **request,
                         module_t *module)
{
    weft_mpi_args_t mpi_args = weft_coll_with_lists(
        weft_coll_transfer(WEFT_SCATTERV, sbuf, 0, stype, rbuf, rcount, rtype, root),
        &(weft_lists_t){.counts = scounts, .displacements = sdispls}, NULL);
    mpi_args.sends_empty = true;
    return weft_coll_persistent(module, &mpi_args, request);
}

// NOLINTEND(misc-unused-parameters)

void weft_coll_install_rooted(mca_coll_base_module_t *module)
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
}
