/* Staging through CUDA's driver. Weft keeps no stream or event between calls, so a program may
 * choose or reset its GPU at any time. */
#include "weft/gpu/cuda.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "weft/gpu/gpu.h"

enum { REGISTER_PORTABLE = 1, EVENT_DISABLE_TIMING = 2 };

/* Half of a CUDA_MEMCPY2D. */
typedef struct plane {
    size_t x;
    size_t y;
    int memory_type;
    void *host;
    char *device;
    void *array;
    size_t pitch;
} plane_t;

typedef struct copy_2d {
    plane_t from;
    plane_t to;
    size_t width;
    size_t height;
} copy_2d_t;

static struct {
    int (*pointer_attributes)(unsigned count, const int *attributes, void *const *values,
                              const void *address);
    int (*current_context)(void **context);
    int (*current_device)(int *device);
    int (*retain_primary_context)(void **context, int device);
    int (*release_primary_context)(int device);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*register_host)(void *memory, size_t bytes, unsigned flags);
    int (*unregister_host)(void *memory);
    int (*copy)(void *to, const void *from, size_t bytes, void *stream);
    int (*copy_2d)(const copy_2d_t *copy, void *stream);
    int (*create_event)(void **event, unsigned flags);
    int (*record_event)(void *event, void *stream);
    int (*synchronize_event)(void *event);
    int (*destroy_event)(void *event);
} cuda;

/* By device. Each is retained once, at first need: the last release would end its copies. */
static void *_Atomic primary_contexts[WEFT_GPU_MAX_DEVICES];

/* NULL on failure, which then fails the first copy. */
static void *primary_context(int device)
{
    if (device < 0 || device >= WEFT_GPU_MAX_DEVICES) {
        return NULL;
    }
    void *context = NULL;
    if (primary_contexts[device] == NULL && cuda.retain_primary_context(&context, device) == 0 &&
        atomic_exchange(&primary_contexts[device], context) != NULL) {
        cuda.release_primary_context(device); /* another thread came first */
    }
    return primary_contexts[device];
}

static void release_contexts(void)
{
    for (int device = 0; device < WEFT_GPU_MAX_DEVICES; device++) {
        if (atomic_exchange(&primary_contexts[device], NULL) != NULL) {
            cuda.release_primary_context(device);
        }
    }
}

/* Until the program has initialized the driver, the query fails, and all memory is the host's. */
static bool owns(const void *address, weft_gpu_device_t *device)
{
    static const int attributes[] = {WEFT_CUDA_POINTER_MEMORY_TYPE, WEFT_CUDA_POINTER_IS_MANAGED,
                                     WEFT_CUDA_POINTER_CONTEXT, WEFT_CUDA_POINTER_DEVICE_ORDINAL};
    unsigned type = 0;
    unsigned is_managed = 0;
    *device = (weft_gpu_device_t){0};
    void *const values[] = {&type, &is_managed, (void *) &device->context, &device->number};
    if (cuda.pointer_attributes(4, attributes, values, address) != 0 ||
        (type != WEFT_CUDA_MEMORY_DEVICE && is_managed == 0)) {
        return false;
    }
    /* Memory from a pool belongs to no context, but may be out of another device's reach. */
    int current = -1;
    if (device->context == NULL &&
        (cuda.current_device(&current) != 0 || current != device->number ||
         cuda.current_context(&device->context) != 0)) {
        device->context = primary_context(device->number);
    }
    return true;
}

/* Gives the thread its own context back, and returns `error`. */
static int leave_context(int error)
{
    void *context = NULL;
    cuda.pop_context(&context);
    return error;
}

static int pin(weft_gpu_device_t device, void *memory, size_t bytes)
{
    const int error = cuda.push_context(device.context);
    return error != 0 ? error : leave_context(cuda.register_host(memory, bytes, REGISTER_PORTABLE));
}

static int unpin(void *memory)
{
    return cuda.unregister_host(memory);
}

static bool is_pitch(ptrdiff_t stride, size_t bytes)
{
    return stride >= (ptrdiff_t) bytes && stride <= INT32_MAX;
}

static int copy(weft_gpu_device_t device, weft_strided_t to, weft_strided_t from, size_t count,
                size_t bytes, bool to_host)
{
    (void) to_host;
    int error = cuda.push_context(device.context);
    if (error != 0) {
        return error;
    }
    if (count > 1 && is_pitch(to.stride, bytes) && is_pitch(from.stride, bytes)) {
        const copy_2d_t rows = {
            {.memory_type = WEFT_CUDA_MEMORY_UNIFIED,
             .device = from.at,
             .pitch = (size_t) from.stride},
            {.memory_type = WEFT_CUDA_MEMORY_UNIFIED, .device = to.at, .pitch = (size_t) to.stride},
            bytes,
            count};
        /* The driver may refuse a shape that single copies can do. */
        if (cuda.copy_2d(&rows, WEFT_CUDA_THREAD_STREAM) == 0) {
            return leave_context(0);
        }
    }
    for (ptrdiff_t i = 0; i < (ptrdiff_t) count && error == 0; i++) {
        error = cuda.copy(to.at + i * to.stride, from.at + i * from.stride, bytes,
                          WEFT_CUDA_THREAD_STREAM);
    }
    return leave_context(error);
}

static int record(weft_gpu_device_t device, void **event)
{
    int error = cuda.push_context(device.context);
    if (error != 0) {
        return error;
    }
    error = cuda.create_event(event, EVENT_DISABLE_TIMING);
    return leave_context(error != 0 ? error : cuda.record_event(*event, WEFT_CUDA_THREAD_STREAM));
}

static int await(void *event)
{
    const int error = cuda.synchronize_event(event);
    cuda.destroy_event(event);
    return error;
}

bool weft_gpu_cuda_bind(void *functions, const char *const *names, size_t count)
{
    /* It stays loaded, since drivers do not expect to be unloaded. */
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < count; i++) {
        void *function = library != NULL ? dlsym(library, names[i]) : NULL;
        if (function == NULL) {
            return false;
        }
        memcpy((char *) functions + i * sizeof function, (const void *) &function, sizeof function);
    }
    return true;
}

const weft_gpu_ops_t *weft_gpu_cuda_load(void)
{
    static const weft_gpu_ops_t ops = {"CUDA", owns,   pin,   unpin,
                                       copy,   record, await, release_contexts};
    static const char *const names[] = {"cuPointerGetAttributes",
                                        "cuCtxGetCurrent",
                                        "cuCtxGetDevice",
                                        "cuDevicePrimaryCtxRetain",
                                        "cuDevicePrimaryCtxRelease_v2",
                                        "cuCtxPushCurrent_v2",
                                        "cuCtxPopCurrent_v2",
                                        "cuMemHostRegister_v2",
                                        "cuMemHostUnregister",
                                        "cuMemcpyAsync",
                                        "cuMemcpy2DAsync_v2",
                                        "cuEventCreate",
                                        "cuEventRecord",
                                        "cuEventSynchronize",
                                        "cuEventDestroy_v2"};
    _Static_assert(sizeof names == sizeof cuda, "a name for each function, in their order");
    return weft_gpu_cuda_bind(&cuda, names, sizeof names / sizeof *names) ? &ops : NULL;
}
