#include "wait.h"

#include "request.h"

static ompi_request_wait_fn_t next_wait;
static ompi_request_wait_all_fn_t next_wait_all;

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    weft_coll_request_await(*request);
    return next_wait(request, status);
}

static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    for (size_t i = 0; i < count; i++) {
        weft_coll_request_await(requests[i]);
    }
    return next_wait_all(count, requests, statuses);
}

void weft_coll_wait_hook(void)
{
    next_wait = ompi_request_functions.req_wait;
    next_wait_all = ompi_request_functions.req_wait_all;
    ompi_request_functions.req_wait = wait_one;
    ompi_request_functions.req_wait_all = wait_all;
}

void weft_coll_wait_unhook(void)
{
    if (ompi_request_functions.req_wait == wait_one) {
        ompi_request_functions.req_wait = next_wait;
        ompi_request_functions.req_wait_all = next_wait_all;
    }
}
