/* Weft's coll module: one for each communicator that it serves, and for MPI_COMM_WORLD. */
#ifndef COLL_WEFT_MODULE_H
#define COLL_WEFT_MODULE_H

#include "call_cache.h"
#include "mca/common/weft/common.h"
#include "shape_cache.h"

typedef struct weft_module {
    mca_coll_base_module_t super;
    ompi_communicator_t *ompi_comm;
    weft_communicator_t comm;       /* zeros if Weft does not serve it */
    weft_call_cache_t inline_calls; /* blocking calls that need no run */
    weft_shape_cache_t inline_shapes;
    weft_call_cache_t engine_calls;
    mca_coll_base_comm_coll_t
        *observed; /* under coll_weft_observe, what serves the calls; else NULL */
} weft_module_t;

/* A module with no functions. Aborts the job when out of memory. */
weft_module_t *weft_coll_module_create(ompi_communicator_t *comm);

/* While it is being enabled: sets `observed` to the functions below it. False when out of memory.
 */
bool weft_coll_module_observe(weft_module_t *module);

/* MPI_COMM_WORLD's, or NULL once Open MPI has let go of it. */
weft_module_t *weft_coll_module_of_world(void);

#endif
