/* Weft's part of a communicator. Creating one costs no communication and no shared memory. */
#ifndef WEFT_CORE_COMMUNICATOR_H
#define WEFT_CORE_COMMUNICATOR_H

#include "weft/base/form.h"
#include "weft/core/context.h"
#include "weft/core/history.h"
#include "weft/core/sequence.h"

typedef enum weft_sequence_id {
    WEFT_BLOCKING_CALLS,
    WEFT_NONBLOCKING_CALLS,
    WEFT_CONTEXT_ID_CALLS, /* Open MPI's own, which MPI_Comm_idup makes between the user's */
    WEFT_FINALIZE_CALLS,   /* changes places with the blocking calls in MPI_Finalize */
    WEFT_SEQUENCE_COUNT
} weft_sequence_id_t;

typedef struct weft_communicator {
    weft_comm_t base; /* what the engine knows of it */
    weft_context_t *context;
    weft_node_t node;  /* among the context's */
    const char *label; /* the program's name for it, which may change; or NULL */
    weft_members_t *members;
    weft_sequence_t sequences[WEFT_SEQUENCE_COUNT];
    uint64_t persistent_requests;
    weft_history_t histories[WEFT_FORM_PERSISTENT]; /* by form */
} weft_communicator_t;

/* Sets up `comm`, which is zeros, and returns NULL. Or else returns, on all members alike, a
 * literal that describes the kind of communicator that Weft leaves to others. Borrows `label`.
 * Aborts the job when out of memory, since the other members would use Weft without this one. */
const char *weft_core_comm_open(weft_communicator_t *comm, weft_context_t *context,
                                const weft_rank_map_t *ranks, uint64_t context_id,
                                const char *label);

/* Once none of its calls is running. Accepts zeros. */
void weft_core_comm_close(weft_communicator_t *comm);

/* The sequence for the next persistent request. All members must ask in the same order. */
weft_sequence_t weft_core_comm_new_sequence(weft_communicator_t *comm);

/* Keeps the blocking calls from now on from being matched with earlier ones. */
void weft_core_comm_finalize(weft_communicator_t *comm);

/* Gives the caller a reference to this rank's plan for a call. Reports a failure. Any thread. */
weft_status_t weft_core_comm_plan(const weft_communicator_t *comm, const weft_shape_t *shape,
                                  weft_plan_t **plan);

/* The same for the next call of its form, which it counts. Sets the shape's `calls`. */
weft_status_t weft_core_comm_plan_next(weft_communicator_t *comm, weft_form_t form,
                                       weft_shape_t *shape, weft_plan_t **plan);

/* The communicator with this name, or NULL. Slow, and needs the context's lock. */
const weft_communicator_t *weft_core_comm_find(const weft_context_t *context, uint64_t name);

static inline const weft_communicator_t *weft_core_comm_of(const weft_run_args_t *args)
{
    return WEFT_OWNER(args->comm, weft_communicator_t, base);
}

/* Of a call that has been numbered. */
weft_form_t weft_core_form_of(const weft_run_args_t *args);

#endif
