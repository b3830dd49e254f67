#include "request.h"

#include <string.h>

#include "mca/common/weft/progress.h"
#include "observe.h"
#include "weft/base/free_list.h"

enum { MAX_POOLED = 16 };

static weft_free_list_t pool; /* of `next` fields, since a request starts with its class */
static int pooled;
static weft_request_t *_Atomic finished;
static atomic_bool any_finished; /* since the last wait; set once it is in that list */
static atomic_bool any_failed;

static void construct(weft_request_t *request)
{
    memset((char *) request + sizeof request->super, 0, sizeof *request - sizeof request->super);
}

static void destruct(weft_request_t *request)
{
    weft_coll_operation_free(&request->operation);
}

static OBJ_CLASS_INSTANCE(weft_request_t, ompi_coll_base_nbc_request_t, construct, destruct);

/* NULL if the pool is empty. */
static weft_request_t *take_from_pool(void)
{
    void *link = weft_free_list_get(&pool);
    if (link == NULL) {
        return NULL;
    }
    pooled--;
    return WEFT_OWNER(link, weft_request_t, next);
}

int weft_coll_request_get(weft_module_t *module, const weft_mpi_args_t *mpi_args, weft_form_t form,
                          weft_request_t **request)
{
    weft_core_lock(&weft_common.context);
    weft_request_t *taken = take_from_pool();
    weft_core_unlock(&weft_common.context);

    taken = taken != NULL ? taken : OBJ_NEW(weft_request_t);
    if (taken == NULL) {
        weft_log_no_memory("a request");
        weft_engine_fail(weft_common.context.engine, &module->comm.base, WEFT_NO_MEMORY);
        return MPI_ERR_NO_MEM;
    }
    /* With threads, Open MPI may make its own calls on the communicator at the same time. */
    weft_call_cache_t *cache = ompi_mpi_thread_multiple ? NULL : &module->engine_calls;
    const weft_status_t status =
        weft_coll_operation_prepare(&taken->operation, module, mpi_args, form, cache);
    if (status != WEFT_OK) {
        weft_coll_request_put(taken);
        return weft_coll_status_to_mpi(status);
    }
    *request = taken;
    return MPI_SUCCESS;
}

void weft_coll_request_put(weft_request_t *request)
{
    weft_coll_operation_clear(&request->operation);
    weft_core_lock(&weft_common.context);
    const bool kept = pooled < MAX_POOLED;
    if (kept) {
        weft_free_list_put(&pool, (void *) &request->next);
        pooled++;
    }
    weft_core_unlock(&weft_common.context);
    if (!kept) {
        OBJ_RELEASE(request);
    }
}

void weft_coll_requests_close(void)
{
    for (weft_request_t *request; (request = take_from_pool()) != NULL;) {
        OBJ_RELEASE(request);
    }
}

static void call_finished(weft_core_call_t *call)
{
    weft_request_t *request = WEFT_OWNER(call, weft_request_t, operation.call);
    request->next = atomic_load_explicit(&finished, memory_order_relaxed);
    if (!weft_common.context.threaded) {
        atomic_store_explicit(&finished, request, memory_order_relaxed);
    } else {
        while (!atomic_compare_exchange_weak(&finished, &request->next, request)) {
        }
    }
    atomic_store_explicit(&any_finished, true, memory_order_release);
}

int weft_coll_requests_complete(void)
{
    weft_request_t *request = atomic_load_explicit(&finished, memory_order_relaxed);
    if (request == NULL) {
        return 0;
    }
    if (weft_common.context.threaded) {
        request = atomic_exchange(&finished, NULL);
    } else {
        atomic_store_explicit(&finished, NULL, memory_order_relaxed);
    }

    int count = 0;
    for (weft_request_t *next = NULL; request != NULL; request = next, count++) {
        next = request->next;
        ompi_request_t *base = &request->super.super;
        base->req_status.MPI_ERROR = weft_coll_operation_complete(&request->operation);
        if (base->req_status.MPI_ERROR != MPI_SUCCESS) {
            any_failed = true;
        }
        ompi_request_complete(base, true);
    }
    return count;
}

bool weft_coll_requests_await(void)
{
    weft_common_progress_wait(&any_finished);
    if (weft_common.context.threaded) {
        atomic_exchange(&any_finished, false);
    } else {
        atomic_store_explicit(&any_finished, false, memory_order_relaxed);
    }
    weft_coll_requests_complete();
    return !any_failed || !atomic_exchange(&any_failed, false);
}

void weft_coll_request_start(weft_request_t *request, weft_sequence_t *sequence)
{
    if (weft_common.config.progress_threads < weft_common.context.progress_threads) {
        weft_core_context_shed_threads(&weft_common.context);
    }
    ompi_request_t *base = &request->super.super;
    base->req_state = OMPI_REQUEST_ACTIVE;
    base->req_complete = REQUEST_PENDING;
    weft_common_progress_wake();
    weft_coll_operation_start(&request->operation, sequence);
    weft_coll_requests_complete();
}

static int start_persistent(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        weft_request_t *request = (weft_request_t *) requests[i];
        if (!REQUEST_COMPLETE(requests[i])) {
            return MPI_ERR_REQUEST;
        }
        weft_coll_request_start(request, &request->sequence);
    }
    return MPI_SUCCESS;
}

static int free_request(ompi_request_t **handle)
{
    ompi_request_t *base = *handle;
    if (!REQUEST_COMPLETE(base)) {
        return MPI_ERR_REQUEST;
    }
    weft_request_t *request = (weft_request_t *) base;
    ompi_communicator_t *comm = request->operation.module->ompi_comm;
    if (base->req_persistent) {
        weft_core_epoch_chain_clear(&request->sequence.epochs);
    }
    OMPI_REQUEST_FINI(base);
    weft_coll_request_put(request);
    OBJ_RELEASE(comm);
    *handle = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

bool weft_coll_request_is_ours(const ompi_request_t *request)
{
    return request->req_free == free_request;
}

static int cancel_request(ompi_request_t *request, int complete)
{
    (void) request, (void) complete;
    return MPI_ERR_REQUEST;
}

int weft_coll_request_create(weft_module_t *module, const weft_mpi_args_t *mpi_args,
                             bool persistent, ompi_request_t **handle)
{
    weft_request_t *request = NULL;
    const weft_form_t form = persistent ? WEFT_FORM_PERSISTENT : WEFT_FORM_NONBLOCKING;
    const int error = weft_coll_request_get(module, mpi_args, form, &request);
    if (request == NULL) {
        *handle = MPI_REQUEST_NULL;
        return error;
    }
    request->operation.call.finished = call_finished;
    memset(&request->super.cb, 0,
           sizeof request->super - offsetof(ompi_coll_base_nbc_request_t, cb));

    ompi_request_t *base = &request->super.super;
    OMPI_REQUEST_INIT(base, persistent);
    base->req_type = OMPI_REQUEST_COLL;
    const bool has_types =
        mpi_args->receive_lists != NULL && mpi_args->receive_lists->types != NULL;
    base->req_mpi_object.comm =
        has_types ? weft_compat_alltoallw_comm(module->ompi_comm) : module->ompi_comm;
    base->req_status = ompi_status_empty;
    base->req_start = start_persistent;
    base->req_free = free_request;
    base->req_cancel = cancel_request;
    OBJ_RETAIN(module->ompi_comm);
    *handle = base;
    return MPI_SUCCESS;
}

int weft_coll_nonblocking(mca_coll_base_module_t *module, const weft_mpi_args_t *mpi_args,
                          ompi_request_t **request)
{
    weft_module_t *own = (weft_module_t *) module;
    if (own->observed != NULL) {
        return weft_coll_observe(own, mpi_args, request);
    }
    const int error = weft_coll_request_create(own, mpi_args, false, request);
    if (error == MPI_SUCCESS) {
        weft_coll_request_start((weft_request_t *) *request,
                                &own->comm.sequences[WEFT_NONBLOCKING_CALLS]);
    }
    return error;
}

int weft_coll_persistent(mca_coll_base_module_t *module, const weft_mpi_args_t *mpi_args,
                         ompi_request_t **request)
{
    weft_module_t *own = (weft_module_t *) module;
    if (own->observed != NULL) {
        return weft_coll_observe_init(own, mpi_args, request);
    }
    const weft_sequence_t sequence = weft_core_comm_new_sequence(&own->comm);
    const int error = weft_coll_request_create(own, mpi_args, true, request);
    if (error == MPI_SUCCESS) {
        ((weft_request_t *) *request)->sequence = sequence;
    }
    return error;
}
