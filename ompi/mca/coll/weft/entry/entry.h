/* What the files of this folder share. They hold Open MPI's 66 signatures, each turned into
 * weft_mpi_args_t and passed on by its form. */
#ifndef COLL_WEFT_ENTRY_ENTRY_H
#define COLL_WEFT_ENTRY_ENTRY_H

#include "blocking.h"
#include "install.h"
#include "request.h"

/* The signatures are Open MPI's, and a module knows its own communicator. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef ompi_communicator_t comm_t;
typedef mca_coll_base_module_t module_t;
typedef weft_mpi_count_t count_t;
typedef weft_mpi_counts_t counts_t;
typedef weft_mpi_displacements_t displs_t;
typedef weft_mpi_addresses_t addresses_t;

static inline weft_mpi_args_t weft_coll_transfer(weft_collective_t collective, const void *sbuf,
                                                 count_t scount, ompi_datatype_t *stype,
                                                 const void *rbuf, count_t rcount,
                                                 ompi_datatype_t *rtype, int root)
{
    return (weft_mpi_args_t){.collective = collective,
                             .root = root,
                             .send = {sbuf, stype, scount},
                             .receive = {rbuf, rtype, rcount}};
}

static inline weft_mpi_args_t weft_coll_with_lists(weft_mpi_args_t mpi_args,
                                                   const weft_lists_t *send,
                                                   const weft_lists_t *receive)
{
    mpi_args.send_lists = send;
    mpi_args.receive_lists = receive;
    return mpi_args;
}

#endif
