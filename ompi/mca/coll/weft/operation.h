/* One collective call in any form: the core's call, and the user's buffers as it sees them. */
#ifndef COLL_WEFT_OPERATION_H
#define COLL_WEFT_OPERATION_H

#include "datatype/layout.h"
#include "module.h"
#include "weft/core/call.h"

/* Starts as zeros, and keeps some memory from one use to the next. */
typedef struct weft_operation {
    weft_module_t *module;
    weft_layout_t layout;
    weft_core_call_t call; /* has no plan if it is empty; the caller sets `finished` */
    uint64_t started;      /* for the stats */
} weft_operation_t;

/* Uses and adds to `cache`, unless that is NULL.
 * Borrows none of the arguments' arrays, types or op. On failure, the communicator's other members
 * are told. Either way the caller must clear the call. */
weft_status_t weft_coll_operation_prepare(weft_operation_t *operation, weft_module_t *module,
                                          const weft_mpi_args_t *mpi_args, weft_form_t form,
                                          weft_call_cache_t *cache);

/* Runs a prepared call as the next of its sequence. Never waits. */
void weft_coll_operation_start(weft_operation_t *operation, weft_sequence_t *sequence);

/* After `finished`, on an application's thread: delivers the result. Returns an MPI error class. */
int weft_coll_operation_complete(weft_operation_t *operation);

/* Readies a call that is not running for its next use. */
void weft_coll_operation_clear(weft_operation_t *operation);

/* Frees what a cleared call keeps. */
void weft_coll_operation_free(weft_operation_t *operation);

int weft_coll_status_to_mpi(weft_status_t status);

#endif
