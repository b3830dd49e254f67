/* One collective call in packed bytes: prepared once, and run once or, if persistent, many times.
 * A bulk call also has an epoch update, and takes a detour while the fabric is not as described. */
#ifndef WEFT_CORE_CALL_H
#define WEFT_CORE_CALL_H

#include "weft/core/communicator.h"

/* Starts as zeros, and keeps some memory from one use to the next. */
typedef struct weft_core_call {
    /* The caller sets these, and the run's plan, bytes, root, buffers and reducer. The call owns a
     * reference to `plan`, and borrows `shape`. */
    weft_communicator_t *comm;
    const weft_shape_t *shape;
    weft_plan_t *plan; /* for the fabric as it is described */
    weft_run_t run;
    void (*finished)(struct weft_core_call *call); /* once for each start, on any thread */

    _Atomic weft_status_t status; /* valid once it has finished */
    atomic_int unfinished_runs;
    weft_plan_t *detour;      /* for the epoch, if that differs */
    weft_plan_t *update_plan; /* NULL unless the call is a bulk one */
    weft_epoch_update_t update;
} weft_core_call_t;

/* Allocates all that starting it needs. Clear the call even if this fails. */
weft_status_t weft_core_call_prepare(weft_core_call_t *call);

/* Runs a prepared call as the next of `sequence`, in the caller's floating-point mode. Never waits.
 */
void weft_core_call_start(weft_core_call_t *call, weft_sequence_t *sequence);

/* Readies a call that is not running for its next use. */
void weft_core_call_clear(weft_core_call_t *call);

/* Frees what a cleared call keeps. */
void weft_core_call_free(weft_core_call_t *call);

/* The call that one of its two runs belongs to. */
const weft_core_call_t *weft_core_call_of(const weft_run_t *run);

#endif
