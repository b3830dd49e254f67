#include "mca/common/weft/compat.h"

#include "mca/common/weft/monitoring.h"

static struct {
    weft_ledger_t *ledger; /* NULL while it is off */
    mca_pml_base_module_t pml;
    ompi_request_fns_t requests;
} below;

static void enter(weft_activity_t activity)
{
    weft_diag_ledger_enter(below.ledger, activity);
}

static int leave(int error)
{
    weft_diag_ledger_leave(below.ledger);
    return error;
}

/* Collectives, Weft's and Open MPI's, use negative tags. */
static void count_message(size_t count, const ompi_datatype_t *type, int tag)
{
    if (tag >= 0) {
        weft_diag_ledger_add_message(below.ledger, count * type->super.size);
    }
}

static int counted_isend(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                         mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                         ompi_request_t **request)
{
    count_message(count, type, tag);
    return below.pml.pml_isend(buffer, count, type, rank, tag, mode, comm, request);
}

static int timed_send(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    count_message(count, type, tag);
    enter(WEFT_IN_SEND);
    return leave(below.pml.pml_send(buffer, count, type, rank, tag, mode, comm));
}

static int timed_recv(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                      ompi_communicator_t *comm, ompi_status_public_t *status)
{
    enter(WEFT_IN_RECEIVE);
    return leave(below.pml.pml_recv(buffer, count, type, rank, tag, comm, status));
}

static int timed_mrecv(void *buffer, size_t count, ompi_datatype_t *type,
                       struct ompi_message_t **message, ompi_status_public_t *status)
{
    enter(WEFT_IN_RECEIVE);
    return leave(below.pml.pml_mrecv(buffer, count, type, message, status));
}

static int timed_probe(int rank, int tag, ompi_communicator_t *comm, ompi_status_public_t *status)
{
    enter(WEFT_IN_PROBE);
    return leave(below.pml.pml_probe(rank, tag, comm, status));
}

static int timed_mprobe(int rank, int tag, ompi_communicator_t *comm,
                        struct ompi_message_t **message, ompi_status_public_t *status)
{
    enter(WEFT_IN_PROBE);
    return leave(below.pml.pml_mprobe(rank, tag, comm, message, status));
}

static int timed_iprobe(int rank, int tag, ompi_communicator_t *comm, int *matched,
                        ompi_status_public_t *status)
{
    enter(WEFT_IN_TEST);
    return leave(below.pml.pml_iprobe(rank, tag, comm, matched, status));
}

static int timed_improbe(int rank, int tag, ompi_communicator_t *comm, int *matched,
                         struct ompi_message_t **message, ompi_status_public_t *status)
{
    enter(WEFT_IN_TEST);
    return leave(below.pml.pml_improbe(rank, tag, comm, matched, message, status));
}

static int timed_wait(ompi_request_t **request, ompi_status_public_t *status)
{
    enter(WEFT_IN_WAIT);
    return leave(below.requests.req_wait(request, status));
}

static int timed_wait_any(size_t count, ompi_request_t **requests, int *index,
                          ompi_status_public_t *status)
{
    enter(WEFT_IN_WAIT);
    return leave(below.requests.req_wait_any(count, requests, index, status));
}

static int timed_wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *status)
{
    enter(WEFT_IN_WAIT);
    return leave(below.requests.req_wait_all(count, requests, status));
}

static int timed_wait_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                           ompi_status_public_t *status)
{
    enter(WEFT_IN_WAIT);
    return leave(below.requests.req_wait_some(count, requests, done, indices, status));
}

static int timed_test(ompi_request_t **request, int *done, ompi_status_public_t *status)
{
    enter(WEFT_IN_TEST);
    return leave(below.requests.req_test(request, done, status));
}

static int timed_test_any(size_t count, ompi_request_t **requests, int *index, int *done,
                          ompi_status_public_t *status)
{
    enter(WEFT_IN_TEST);
    return leave(below.requests.req_test_any(count, requests, index, done, status));
}

static int timed_test_all(size_t count, ompi_request_t **requests, int *done,
                          ompi_status_public_t *status)
{
    enter(WEFT_IN_TEST);
    return leave(below.requests.req_test_all(count, requests, done, status));
}

static int timed_test_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                           ompi_status_public_t *status)
{
    enter(WEFT_IN_TEST);
    return leave(below.requests.req_test_some(count, requests, done, indices, status));
}

void weft_common_monitoring_start(weft_ledger_t *ledger)
{
    below.ledger = ledger;
    below.pml = mca_pml;
    below.requests = ompi_request_functions;
    mca_pml.pml_isend = counted_isend;
    mca_pml.pml_send = timed_send;
    mca_pml.pml_recv = timed_recv;
    mca_pml.pml_mrecv = timed_mrecv;
    mca_pml.pml_probe = timed_probe;
    mca_pml.pml_mprobe = timed_mprobe;
    mca_pml.pml_iprobe = timed_iprobe;
    mca_pml.pml_improbe = timed_improbe;
    ompi_request_functions.req_wait = timed_wait;
    ompi_request_functions.req_wait_any = timed_wait_any;
    ompi_request_functions.req_wait_all = timed_wait_all;
    ompi_request_functions.req_wait_some = timed_wait_some;
    ompi_request_functions.req_test = timed_test;
    ompi_request_functions.req_test_any = timed_test_any;
    ompi_request_functions.req_test_all = timed_test_all;
    ompi_request_functions.req_test_some = timed_test_some;
}

void weft_common_monitoring_stop(void)
{
    if (below.ledger != NULL) {
        mca_pml = below.pml;
        ompi_request_functions = below.requests;
        below.ledger = NULL;
    }
}
