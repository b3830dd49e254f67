/* MPI's ops as reducers of packed elements. */
#ifndef COLL_WEFT_DATATYPE_OPS_H
#define COLL_WEFT_DATATYPE_OPS_H

#include "compat.h"

#include "weft/base/status.h"
#include "weft/engine/reducer.h"

/* Sets *reducer to Weft's own kernel where there is one, and otherwise to one that calls the op,
 * and retains the op and the type. `bytes` is the most that it will be given at once, and
 * `unit` the least. */
weft_status_t weft_coll_reducer_open(ompi_op_t *op, ompi_datatype_t *type, size_t bytes,
                                     size_t unit, weft_reducer_t *reducer);

/* Accepts zeros, and leaves them. */
void weft_coll_reducer_close(weft_reducer_t *reducer);

/* False unless both are predefined, and the type is a plain number. */
bool weft_coll_op_classify(ompi_op_t *op, const ompi_datatype_t *type, weft_op_t *own_op,
                           weft_number_t *number);

/* Whether regrouping the operands may change the bits of the result. */
bool weft_coll_op_is_inexact(ompi_op_t *op, const ompi_datatype_t *type);

/* MPI_Reduce_local. */
int weft_coll_reduce_local(const void *input, void *result, weft_mpi_count_t count,
                           ompi_datatype_t *type, ompi_op_t *op, mca_coll_base_module_t *module);

#endif
