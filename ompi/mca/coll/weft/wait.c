#include "wait.h"

#include "request.h"

static ompi_request_fns_t next;

static bool is_active(const ompi_request_t *request)
{
    return request->req_state != OMPI_REQUEST_INACTIVE;
}

static bool is_pending(const ompi_request_t *request)
{
    return is_active(request) && !REQUEST_COMPLETE(request);
}

static bool is_ours_and_pending(const ompi_request_t *request)
{
    return weft_coll_request_is_ours(request) && is_pending(request);
}

static void await_any(size_t count, ompi_request_t *const *requests)
{
    for (;;) {
        bool waits = false;
        for (size_t i = 0; i < count; i++) {
            if (is_active(requests[i]) && !is_ours_and_pending(requests[i])) {
                return;
            }
            waits |= is_active(requests[i]);
        }
        if (!waits) {
            return;
        }
        weft_coll_requests_await();
    }
}

/* MPI_Waitall must return as soon as one has failed. */
static void await_all(size_t count, ompi_request_t *const *requests)
{
    for (size_t i = 0; i < count; i++) {
        const ompi_request_t *request = requests[i];
        if (is_pending(request)
                ? !weft_coll_request_is_ours(request)
                : is_active(request) && request->req_status.MPI_ERROR != MPI_SUCCESS) {
            return;
        }
    }
    for (size_t i = 0; i < count; i++) {
        while (is_pending(requests[i])) {
            if (!weft_coll_requests_await()) {
                return;
            }
        }
    }
}

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    while (is_ours_and_pending(*request)) {
        weft_coll_requests_await();
    }
    return next.req_wait(request, status);
}

static int wait_any(size_t count, ompi_request_t **requests, int *index,
                    ompi_status_public_t *status)
{
    await_any(count, requests);
    return next.req_wait_any(count, requests, index, status);
}

static int wait_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                     ompi_status_public_t *statuses)
{
    await_any(count, requests);
    return next.req_wait_some(count, requests, done, indices, statuses);
}

static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    await_all(count, requests);
    return next.req_wait_all(count, requests, statuses);
}

void weft_coll_wait_hook(void)
{
    if (!ompi_mpi_thread_multiple) {
        next = ompi_request_functions;
        ompi_request_functions.req_wait = wait_one;
        ompi_request_functions.req_wait_any = wait_any;
        ompi_request_functions.req_wait_some = wait_some;
        ompi_request_functions.req_wait_all = wait_all;
    }
}

void weft_coll_wait_unhook(void)
{
    if (ompi_request_functions.req_wait == wait_one) {
        ompi_request_functions = next;
    }
}
