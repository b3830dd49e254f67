/* For inline calls that the call cache cannot keep, since they have lists or derived types. The
 * next call of the collective is laid out afresh, and then needs no request and no planner if it
 * has the same shape, or differs only in its counts. */
#ifndef COLL_WEFT_SHAPE_CACHE_H
#define COLL_WEFT_SHAPE_CACHE_H

#include "datatype/layout.h"
#include "mca/common/weft/common.h"
#include "weft/engine/engine.h"

typedef struct weft_shaped_call {
    weft_layout_t layout;
    weft_run_args_t args;
    weft_plan_t *plan;  /* NULL if it is not to be repeated */
    weft_shape_t shape; /* the plan's, with its blocks below */
    weft_mpi_args_t mpi_args;
    size_t capacity;
    weft_block_t *blocks;
} weft_shaped_call_t;

typedef struct weft_shape_cache {
    weft_shaped_call_t *latest[WEFT_COLLECTIVE_COUNT];
} weft_shape_cache_t;

/* Does nothing if the call has room to spare, or a reducer that must be closed. */
void weft_coll_shape_cache_add(weft_shape_cache_t *cache, const weft_mpi_args_t *mpi_args,
                               const weft_layout_t *layout, const weft_run_args_t *args,
                               weft_plan_t *plan);

void weft_coll_shape_cache_clear(weft_shape_cache_t *cache);

/* Makes the call's layout and args those of `mpi_args`, ready to run inline; or returns
 * WEFT_UNAVAILABLE. Other failures are the layout's. Whatever it returns, the caller must clear the
 * layout. */
weft_status_t weft_coll_shaped_call_repeat(weft_shaped_call_t *call, ompi_communicator_t *comm,
                                           const weft_mpi_args_t *mpi_args);

#endif
