/* From a call's arguments to its shape and the views of its two buffers. */
#ifndef COLL_WEFT_DATATYPE_LAYOUT_H
#define COLL_WEFT_DATATYPE_LAYOUT_H

#include "mpi_args.h"
#include "view.h"

/* Starts as zeros. The shape's blocks are the views'. */
typedef struct weft_layout {
    weft_shape_t shape;
    weft_view_t input;
    weft_view_t result;
    /* For each block of the result, where that is more than this rank sends. The shape then has the
     * size that is sent, as on the other ranks. Otherwise 0. */
    size_t room;
    bool empty; /* on every rank, some of which Open MPI may have let go without calling us */
} weft_layout_t;

/* Borrows none of the arguments' arrays. Leaves the shape's `ordered` and `inexact` false. */
weft_status_t weft_coll_layout_build(weft_layout_t *layout, ompi_communicator_t *comm,
                                     const weft_mpi_args_t *mpi_args);

/* For a layout with `room`: makes the result blocks of the shape's size, end to end. */
weft_status_t weft_coll_layout_narrow(weft_layout_t *layout, ompi_communicator_t *comm,
                                      const weft_mpi_args_t *mpi_args);

static inline bool weft_coll_layout_is_on_device(const weft_layout_t *layout)
{
    return weft_coll_view_is_on_device(&layout->input) ||
           weft_coll_view_is_on_device(&layout->result);
}

/* Readies it for the next build. */
void weft_coll_layout_clear(weft_layout_t *layout);

#endif
