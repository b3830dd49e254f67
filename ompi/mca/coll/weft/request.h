/* Nonblocking and persistent calls as MPI requests, and the pool that they come from. */
#ifndef COLL_WEFT_REQUEST_H
#define COLL_WEFT_REQUEST_H

#include "operation.h"

typedef struct weft_request {
    ompi_coll_base_nbc_request_t super; /* Open MPI's bindings write to it */
    weft_operation_t operation;
    weft_sequence_t sequence;  /* of a persistent request, whose starts no other call orders */
    weft_sequence_t *held_for; /* of a round that waits for its turn; see dups.h */
    struct weft_request *next; /* in the pool, or among those that are held or have finished */
    atomic_bool done;          /* of a blocking call */
} weft_request_t;

/* Takes a request from the pool and prepares its call. Returns an MPI error class. */
int weft_coll_request_get(weft_module_t *module, const weft_mpi_args_t *mpi_args, weft_form_t form,
                          weft_request_t **request);

/* Clears its call, and returns it to the pool. */
void weft_coll_request_put(weft_request_t *request);

/* As weft_coll_request_get, but as an MPI request that has not started. */
int weft_coll_request_create(weft_module_t *module, const weft_mpi_args_t *mpi_args,
                             bool persistent, ompi_request_t **handle);

/* Starts a nonblocking or persistent request as the next call of `sequence`. */
void weft_coll_request_start(weft_request_t *request, weft_sequence_t *sequence);

int weft_coll_nonblocking(mca_coll_base_module_t *module, const weft_mpi_args_t *mpi_args,
                          ompi_request_t **request);
int weft_coll_persistent(mca_coll_base_module_t *module, const weft_mpi_args_t *mpi_args,
                         ompi_request_t **request);

/* Completes the requests whose calls have finished, and returns their number. Only the
 * application's threads may, because Open MPI takes no locks unless it has several. */
int weft_coll_requests_complete(void);

bool weft_coll_request_is_ours(const ompi_request_t *request);

/* Drives Weft until a request may have completed; one must be under way. Returns false if one has
 * failed since the last return. Not for MPI_THREAD_MULTIPLE. */
bool weft_coll_requests_await(void);

void weft_coll_requests_close(void);

#endif
