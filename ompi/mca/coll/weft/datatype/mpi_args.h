/* The arguments of any collective, as MPI gave them. */
#ifndef COLL_WEFT_DATATYPE_MPI_ARGS_H
#define COLL_WEFT_DATATYPE_MPI_ARGS_H

#include "compat.h"

#include "weft/plan/shape.h"

/* A buffer and its layout. Only what the collective has is set, and what MPI says is ignored on
 * this rank may be anything. */
typedef struct weft_side {
    const void *buffer;
    ompi_datatype_t *type;
    weft_mpi_count_t count;
} weft_side_t;

/* The arrays of the v and w forms. */
typedef struct weft_lists {
    weft_mpi_counts_t counts;
    weft_mpi_displacements_t displacements; /* in extents, or in bytes if there are `types` */
    weft_mpi_addresses_t addresses;         /* instead of those, in neighbor_alltoallw */
    bool has_addresses;
    ompi_datatype_t *const *types;
} weft_lists_t;

/* The count of a side's `index`-th block. `lists` may be NULL. */
static inline size_t weft_coll_count_at(const weft_side_t *side, const weft_lists_t *lists,
                                        int index)
{
    return lists != NULL ? weft_compat_count_at(lists->counts, index) : (size_t) side->count;
}

typedef struct weft_mpi_args {
    weft_collective_t collective;
    int root;
    ompi_op_t *op;
    weft_side_t send; /* in reductions and bcast, both sides have the count and type */
    weft_side_t receive;
    const weft_lists_t *send_lists; /* NULL where one count and type serve all blocks */
    const weft_lists_t *receive_lists;
    bool sends_empty; /* Open MPI's own would send the empty blocks */
} weft_mpi_args_t;

#endif
