#include "observe.h"

#include "datatype/neighbors.h"
#include "datatype/pieces.h"
#include "weft/base/clock.h"

/* Open MPI's algorithms make calls of their own, on communicators of their own. */
static _Thread_local int nesting;

/* The call of this name, in the form that is asked for. */
#define BELOW(name, ...)                                                                           \
    (form == WEFT_FORM_BLOCKING ? below->coll_##name(__VA_ARGS__, below->coll_##name##_module)     \
     : form == WEFT_FORM_NONBLOCKING                                                               \
         ? below->coll_i##name(__VA_ARGS__, request, below->coll_i##name##_module)                 \
         : below->coll_##name##_init(__VA_ARGS__, MPI_INFO_NULL, request,                          \
                                     below->coll_##name##_init_module))

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one call for each collective
static int pass_on(const weft_module_t *module, const weft_mpi_args_t *a, weft_form_t form,
                   ompi_request_t **request)
{
    const mca_coll_base_comm_coll_t *below = module->observed;
    ompi_communicator_t *comm = module->ompi_comm;
    const weft_side_t *s = &a->send;
    const weft_side_t *r = &a->receive;
    const weft_lists_t *sends = a->send_lists;
    const weft_lists_t *receives = a->receive_lists;
    void *result = (void *) r->buffer;
    switch (a->collective) {
    case WEFT_BCAST:
        return BELOW(bcast, result, r->count, r->type, a->root, comm);
    case WEFT_GATHER:
        return BELOW(gather, s->buffer, s->count, s->type, result, r->count, r->type, a->root,
                     comm);
    case WEFT_GATHERV:
        return BELOW(gatherv, s->buffer, s->count, s->type, result, receives->counts,
                     receives->displacements, r->type, a->root, comm);
    case WEFT_SCATTER:
        return BELOW(scatter, s->buffer, s->count, s->type, result, r->count, r->type, a->root,
                     comm);
    case WEFT_SCATTERV:
        return BELOW(scatterv, s->buffer, sends->counts, sends->displacements, s->type, result,
                     r->count, r->type, a->root, comm);
    case WEFT_ALLGATHER:
        return BELOW(allgather, s->buffer, s->count, s->type, result, r->count, r->type, comm);
    case WEFT_ALLGATHERV:
        return BELOW(allgatherv, s->buffer, s->count, s->type, result, receives->counts,
                     receives->displacements, r->type, comm);
    case WEFT_ALLTOALL:
        return BELOW(alltoall, s->buffer, s->count, s->type, result, r->count, r->type, comm);
    case WEFT_ALLTOALLV:
        return BELOW(alltoallv, s->buffer, sends->counts, sends->displacements, s->type, result,
                     receives->counts, receives->displacements, r->type, comm);
    case WEFT_ALLTOALLW:
        return BELOW(alltoallw, s->buffer, sends->counts, sends->displacements, sends->types,
                     result, receives->counts, receives->displacements, receives->types, comm);
    case WEFT_REDUCE:
        return BELOW(reduce, s->buffer, result, r->count, r->type, a->op, a->root, comm);
    case WEFT_ALLREDUCE:
        return BELOW(allreduce, s->buffer, result, r->count, r->type, a->op, comm);
    case WEFT_REDUCE_SCATTER:
        return BELOW(reduce_scatter, s->buffer, result, receives->counts, r->type, a->op, comm);
    case WEFT_REDUCE_SCATTER_BLOCK:
        return BELOW(reduce_scatter_block, s->buffer, result, r->count, r->type, a->op, comm);
    case WEFT_SCAN:
        return BELOW(scan, s->buffer, result, r->count, r->type, a->op, comm);
    case WEFT_EXSCAN:
        return BELOW(exscan, s->buffer, result, r->count, r->type, a->op, comm);
    case WEFT_NEIGHBOR_ALLGATHER:
        return BELOW(neighbor_allgather, s->buffer, s->count, s->type, result, r->count, r->type,
                     comm);
    case WEFT_NEIGHBOR_ALLGATHERV:
        return BELOW(neighbor_allgatherv, s->buffer, s->count, s->type, result, receives->counts,
                     receives->displacements, r->type, comm);
    case WEFT_NEIGHBOR_ALLTOALL:
        return BELOW(neighbor_alltoall, s->buffer, s->count, s->type, result, r->count, r->type,
                     comm);
    case WEFT_NEIGHBOR_ALLTOALLV:
        return BELOW(neighbor_alltoallv, s->buffer, sends->counts, sends->displacements, s->type,
                     result, receives->counts, receives->displacements, r->type, comm);
    case WEFT_NEIGHBOR_ALLTOALLW:
        return BELOW(neighbor_alltoallw, s->buffer, sends->counts, sends->addresses, sends->types,
                     result, receives->counts, receives->addresses, receives->types, comm);

    default:
        return BELOW(barrier, comm);
    }
}

static uint64_t block_bytes(const weft_side_t *side, const weft_lists_t *lists, int index)
{
    const size_t count = weft_coll_count_at(side, lists, index);
    if (count == 0) {
        return 0;
    }
    return count * weft_coll_type_size(lists != NULL && lists->types != NULL ? lists->types[index]
                                                                             : side->type);
}

static uint64_t sum_of_blocks(const weft_side_t *side, const weft_lists_t *lists, int count)
{
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        bytes += block_bytes(side, lists, i);
    }
    return bytes;
}

/* The size that a call has when Weft serves it. */
static uint64_t size_of(ompi_communicator_t *comm, const weft_mpi_args_t *a)
{
    const int size = ompi_comm_size(comm);
    const bool is_root = ompi_comm_rank(comm) == a->root;
    const bool in_place = a->send.buffer == MPI_IN_PLACE;
    switch (a->collective) {
    case WEFT_GATHER:
        return block_bytes(is_root ? &a->receive : &a->send, NULL, 0);
    case WEFT_GATHERV:
        return in_place ? 0 : block_bytes(&a->send, NULL, 0);
    case WEFT_SCATTER:
        return block_bytes(is_root ? &a->send : &a->receive, NULL, 0);
    case WEFT_SCATTERV:
        return sum_of_blocks(&a->send, a->send_lists, is_root ? size : 0);
    case WEFT_ALLTOALLV:
    case WEFT_ALLTOALLW:
        return in_place ? sum_of_blocks(&a->receive, a->receive_lists, size)
                        : sum_of_blocks(&a->send, a->send_lists, size);
    default:
        if (a->collective >= WEFT_NEIGHBOR_ALLGATHER) {
            return sum_of_blocks(&a->send, a->send_lists, weft_coll_neighbor_count(comm, true));
        }
        return sum_of_blocks(&a->receive, a->receive_lists, a->receive_lists != NULL ? size : 1);
    }
}

/* A call that does not block, and so may outlive its communicator. */
typedef struct started_call {
    /* If the binding retains types or an op, it passes the callback its data in place of the
     * request. */
    ompi_request_t stand_in;
    weft_timed_call_t call;
    char communicator[MPI_MAX_OBJECT_NAME];

    /* A persistent request's own functions, in whose place ours stand. */
    ompi_request_start_fn_t start;
    ompi_request_free_fn_t free;
} started_call_t;

/* NULL when out of memory. */
static started_call_t *copy_call(const weft_timed_call_t *call)
{
    started_call_t *started = malloc(sizeof *started);
    if (started != NULL) {
        started->stand_in.req_complete_cb_data = started;
        started->call = *call;
        started->call.communicator = started->communicator;
        snprintf(started->communicator, sizeof started->communicator, "%s",
                 call->communicator != NULL ? call->communicator : "");
    }
    return started;
}

static int record_completion(ompi_request_t *request)
{
    started_call_t *started = request->req_complete_cb_data;
    if (weft_common.stats.ledger != NULL) {
        weft_diag_ledger_add_call(weft_common.stats.ledger, &started->call);
    }
    if (started->call.form != WEFT_FORM_PERSISTENT) {
        free(started);
    }
    return 0;
}

static void await_completion(ompi_request_t *request, const weft_timed_call_t *call)
{
    started_call_t *started =
        request->req_complete_cb == NULL && !REQUEST_COMPLETE(request) ? copy_call(call) : NULL;
    if (started == NULL) {
        weft_diag_ledger_add_call(weft_common.stats.ledger, call);
    } else {
        ompi_request_set_callback(request, record_completion, started);
    }
}

static weft_timed_call_t describe(const weft_module_t *module, const weft_mpi_args_t *mpi_args,
                                  weft_form_t form)
{
    return (weft_timed_call_t){.comm = module->comm.base.name,
                               .communicator = module->comm.label,
                               .comm_size = module->comm.base.size,
                               .collective = mpi_args->collective,
                               .form = form,
                               .algorithm = "stock",
                               .bytes = size_of(module->ompi_comm, mpi_args)};
}

int weft_coll_observe(const weft_module_t *module, const weft_mpi_args_t *mpi_args,
                      ompi_request_t **request)
{
    weft_ledger_t *ledger = nesting == 0 ? weft_common.stats.ledger : NULL;
    weft_timed_call_t call =
        describe(module, mpi_args, request == NULL ? WEFT_FORM_BLOCKING : WEFT_FORM_NONBLOCKING);
    if (nesting == 0) {
        weft_diag_stats_count(&weft_common.stats, call.collective, call.bytes);
    }
    if (ledger != NULL) {
        call.started_ns =
            request == NULL ? weft_diag_ledger_enter(ledger, WEFT_IN_COLLECTIVE) : weft_now_ns();
    }

    /* Algorithms call, and coll/han even changes, the communicator's own table. */
    mca_coll_base_comm_coll_t *table = module->ompi_comm->c_coll;
    if (request == NULL) {
        module->ompi_comm->c_coll = module->observed;
    }
    nesting++;
    const int error = pass_on(module, mpi_args, call.form, request);
    nesting--;
    if (request == NULL) {
        module->ompi_comm->c_coll = table;
    }

    if (ledger != NULL && request == NULL) {
        weft_diag_ledger_add_call(ledger, &call);
        weft_diag_report_poll(&weft_common.reporter);
    } else if (ledger != NULL && error == MPI_SUCCESS) {
        await_completion(*request, &call);
    }
    return error;
}

/* Completion clears a request's callback, but leaves its data. */
static int start_persistent(size_t count, ompi_request_t **requests)
{
    int error = MPI_SUCCESS;
    for (size_t i = 0; i < count && error == MPI_SUCCESS; i++) {
        started_call_t *started = requests[i]->req_complete_cb_data;
        weft_diag_stats_count(&weft_common.stats, started->call.collective, started->call.bytes);
        started->call.started_ns = weft_now_ns();
        requests[i]->req_complete_cb = record_completion;
        error = started->start(1, &requests[i]);
    }
    return error;
}

/* The component below uses its requests again, so it gets this one back as it was. */
static int free_persistent(ompi_request_t **handle)
{
    ompi_request_t *request = *handle;
    if (!REQUEST_COMPLETE(request)) {
        return MPI_ERR_REQUEST;
    }
    started_call_t *started = request->req_complete_cb_data;
    request->req_start = started->start;
    request->req_free = started->free;
    request->req_complete_cb = NULL;
    request->req_complete_cb_data = NULL;
    free(started);
    return request->req_free(handle);
}

int weft_coll_observe_init(const weft_module_t *module, const weft_mpi_args_t *mpi_args,
                           ompi_request_t **request)
{
    const weft_timed_call_t call = describe(module, mpi_args, WEFT_FORM_PERSISTENT);
    const int error = pass_on(module, mpi_args, call.form, request);
    started_call_t *started = error == MPI_SUCCESS ? copy_call(&call) : NULL;
    if (started != NULL) {
        started->start = (*request)->req_start;
        started->free = (*request)->req_free;
        (*request)->req_start = start_persistent;
        (*request)->req_free = free_persistent;
        (*request)->req_complete_cb_data = started;
    }
    return error;
}
