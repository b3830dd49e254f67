#include "weft/gpu/allreduce.h"

#include <pthread.h>

#include "weft/base/log.h"
#include "weft/gpu/cuda.h"

enum { BLOCK_THREADS = 256, LAZY_PEER_ACCESS = 1, MAX_WIDTH = 8 };

/* CUipcMemHandle, which names a whole allocation. */
typedef struct handle {
    char bytes[64];
} handle_t;

typedef struct shared_buffer {
    handle_t handle;
    size_t offset;
} shared_buffer_t;

/* What a rank tells the others. */
typedef struct offer {
    bool is_valid;
    bool in_place;
    shared_buffer_t input;
    shared_buffer_t result;
} offer_t;

/* The peers' allocations that a call has opened. */
typedef struct mappings {
    int count;
    char *bases[2 * WEFT_GPU_MAX_RANKS];
} mappings_t;

/* Libraries came with CUDA 12. Unlike modules, they outlive a context that the program resets. */
static struct {
    int (*pointer_attributes)(unsigned count, const int *attributes, void *const *values,
                              const void *address);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*synchronize_stream)(void *stream);
    int (*get_handle)(handle_t *handle, void *base);
    int (*open_handle)(char **base, handle_t handle, unsigned flags);
    int (*close_handle)(void *base);
    int (*load_library)(void **library, const void *code, void *jit_options, void *jit_values,
                        unsigned jit_count, void *options, void *values, unsigned count);
    int (*get_kernel)(void **kernel, void *library, const char *name);
    int (*launch)(void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                  unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                  void *stream, void **parameters, void **extra);
} cuda;

static bool has_driver;

static void load_driver(void)
{
    static const char *const names[] = {"cuPointerGetAttributes", "cuCtxPushCurrent_v2",
                                        "cuCtxPopCurrent_v2",     "cuStreamSynchronize",
                                        "cuIpcGetMemHandle",      "cuIpcOpenMemHandle_v2",
                                        "cuIpcCloseMemHandle",    "cuLibraryLoadData",
                                        "cuLibraryGetKernel",     "cuLaunchKernel"};
    _Static_assert(sizeof names == sizeof cuda, "a name for each function, in their order");
    has_driver = weft_gpu_cuda_bind(&cuda, names, sizeof names / sizeof *names);
}

/* Compiled at its first use, and kept. NULL if the driver refuses it. */
static void *kernel_of(weft_gpu_kernel_kind_t kind)
{
    static struct {
        void *library;
        void *kernel;
    } loaded[WEFT_OP_PROD + 1][WEFT_FLOATING + 1][MAX_WIDTH + 1];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    void **library = &loaded[kind.op][kind.number][kind.width].library;
    void **kernel = &loaded[kind.op][kind.number][kind.width].kernel;
    if (*library == NULL) {
        weft_ptx_t ptx;
        weft_gpu_ptx_write(kind, &ptx);
        if (cuda.load_library(library, ptx.text, NULL, NULL, 0, NULL, NULL, 0) == 0) {
            cuda.get_kernel(kernel, *library, ptx.name);
        }
    }
    void *found = *kernel;
    pthread_mutex_unlock(&lock);
    return found;
}

/* The context of device memory, with its allocation's start in *base; or NULL. */
static void *locate(const void *address, char **base)
{
    static const int attributes[] = {WEFT_CUDA_POINTER_MEMORY_TYPE, WEFT_CUDA_POINTER_CONTEXT,
                                     WEFT_CUDA_POINTER_RANGE_START};
    unsigned type = 0;
    void *context = NULL;
    void *const values[] = {&type, (void *) &context, (void *) base};
    return cuda.pointer_attributes(3, attributes, values, address) == 0 &&
                   type == WEFT_CUDA_MEMORY_DEVICE
               ? context
               : NULL;
}

/* The driver refuses managed memory, and that of pools. */
static bool share(const char *address, size_t width, const void *context, shared_buffer_t *shared)
{
    char *base = NULL;
    if ((uintptr_t) address % width != 0 || locate(address, &base) != context) {
        return false;
    }
    shared->offset = (size_t) (address - base);
    return cuda.get_handle(&shared->handle, base) == 0;
}

/* Peers' kernels are not ordered behind this rank's work, so that must end first. */
static void make_offer(const weft_gpu_allreduce_t *call, const void *context, offer_t *offer)
{
    offer->in_place = call->input == call->result;
    offer->is_valid = share(call->input, call->kind.width, context, &offer->input) &&
                      share(call->result, call->kind.width, context, &offer->result) &&
                      kernel_of(call->kind) != NULL &&
                      cuda.synchronize_stream(WEFT_CUDA_DEFAULT_STREAM) == 0 &&
                      cuda.synchronize_stream(WEFT_CUDA_THREAD_STREAM) == 0;
}

/* NULL on failure, as between GPUs that have no peer access. */
static char *map(mappings_t *mappings, const shared_buffer_t *shared)
{
    char *base = NULL;
    if (cuda.open_handle(&base, shared->handle, LAZY_PEER_ACCESS) != 0) {
        return NULL;
    }
    mappings->bases[mappings->count++] = base;
    return base + shared->offset;
}

static bool map_peers(const weft_gpu_allreduce_t *call, const offer_t *offers, mappings_t *mappings,
                      weft_gpu_kernel_args_t *args)
{
    for (int rank = 0; rank < call->size; rank++) {
        const bool is_own = rank == call->rank;
        char *result = is_own ? call->result : map(mappings, &offers[rank].result);
        char *input = offers[rank].in_place ? result
                      : is_own              ? (char *) call->input
                                            : map(mappings, &offers[rank].input);
        if (input == NULL || result == NULL) {
            return false;
        }
        args->at[rank].input = input;
        args->at[rank].result = result;
    }
    return true;
}

/* Slices are whole blocks, so that the last ranks may have none. */
static weft_status_t reduce_slice(const weft_gpu_allreduce_t *call, weft_gpu_kernel_args_t *args)
{
    const size_t per_round = (size_t) call->size * BLOCK_THREADS;
    const size_t blocks = (call->count + per_round - 1) / per_round;
    args->start = (size_t) call->rank * blocks * BLOCK_THREADS * call->kind.width;
    args->end = call->count * call->kind.width;
    args->ranks = (uint64_t) call->size;
    int error = cuda.launch(kernel_of(call->kind), (unsigned) blocks, 1, 1, BLOCK_THREADS, 1, 1, 0,
                            WEFT_CUDA_THREAD_STREAM, (void *[]){args}, NULL);
    error = error == 0 ? cuda.synchronize_stream(WEFT_CUDA_THREAD_STREAM) : error;
    if (error != 0) {
        weft_log(
            "a reduction on the GPU failed, with error %d of CUDA. Check the buffers' sizes, or "
            "set coll_weft_device_reduce_min=0.",
            error);
    }
    return error == 0 ? WEFT_OK : WEFT_FAILED;
}

/* The first status of any rank that is not WEFT_OK. */
static weft_status_t agree(const weft_gpu_allreduce_t *call, weft_status_t own)
{
    weft_status_t all[WEFT_GPU_MAX_RANKS];
    if (!call->allgather(call->context, &own, all, sizeof own)) {
        return WEFT_FAILED;
    }
    for (int rank = 0; rank < call->size; rank++) {
        if (all[rank] != WEFT_OK) {
            return all[rank];
        }
    }
    return WEFT_OK;
}

static weft_status_t exchange_and_reduce(const weft_gpu_allreduce_t *call, const offer_t *own)
{
    offer_t offers[WEFT_GPU_MAX_RANKS];
    if (!call->allgather(call->context, own, offers, sizeof *own)) {
        return WEFT_FAILED;
    }
    for (int rank = 0; rank < call->size; rank++) {
        if (!offers[rank].is_valid) {
            return WEFT_UNAVAILABLE;
        }
    }
    mappings_t mappings = {0};
    weft_gpu_kernel_args_t args = {0};
    weft_status_t status =
        agree(call, map_peers(call, offers, &mappings, &args) ? WEFT_OK : WEFT_UNAVAILABLE);
    status = status == WEFT_OK ? reduce_slice(call, &args) : status;
    while (mappings.count > 0) {
        cuda.close_handle(mappings.bases[--mappings.count]);
    }
    return agree(call, status); /* nobody returns while a peer still has its buffers */
}

weft_status_t weft_gpu_allreduce(const weft_gpu_allreduce_t *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    offer_t offer = {0};
    void *context = has_driver ? locate(call->result, &(char *){NULL}) : NULL;
    if (context == NULL || cuda.push_context(context) != 0) {
        return exchange_and_reduce(call, &offer);
    }
    make_offer(call, context, &offer);
    const weft_status_t status = exchange_and_reduce(call, &offer);
    cuda.pop_context(&context);
    return status;
}
