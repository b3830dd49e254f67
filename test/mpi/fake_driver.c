/* Stands in for libcuda.so.1, and is as strict as its contract allows. A copy is made only when
 * someone waits for it, so a missing wait gives stale data. It aborts on a call with no context, on
 * host memory that is not pinned, and on cuInit: a program may choose its GPU after MPI_Init. */
#include "fake_driver.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "weft/gpu/ptx.h"

enum { INVALID_CONTEXT = 201, PEER_ACCESS_UNSUPPORTED = 217, NOT_FOUND = 500, LAUNCH_FAILED = 719 };

/* A copy, or else an event, in one thread's stream. */
typedef struct work {
    struct work *next;
    pthread_t thread;
    fake_copy_2d_t copy;
} work_t;

fake_gpu_t fake_gpu;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static work_t *queue;
static work_t **queue_end = &queue;
static char *pinned;
static _Thread_local int contexts;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "fake driver: %s\n", what);
        abort();
    }
}

static bool is_device(const void *address)
{
    return (uintptr_t) address / DEVICE_BASE == 1;
}

static char *reachable(char *address)
{
    return is_device(address) ? (char *) ((uintptr_t) address - DEVICE_BASE)
                              : address; // NOLINT(performance-no-int-to-ptr)
}

int cuInit(unsigned flags)
{
    (void) flags;
    abort();
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void *const *values,
                           const void *address)
{
    __atomic_fetch_add(&fake_gpu.host_queries, !is_device(address), __ATOMIC_RELAXED);
    /* Every other page is managed memory from a pool, which has no context. */
    const bool is_managed = (uintptr_t) address / 4096 % 2 == 0;
    for (unsigned i = 0; i < count && is_device(address); i++) {
        if (attributes[i] == 1) {
            *(void **) values[i] = is_managed ? NULL : &fake_gpu;
        } else if (attributes[i] == 11) {
            *(uintptr_t *) values[i] = (uintptr_t) address / 4096 * 4096;
        } else {
            *(int *) values[i] =
                attributes[i] == 2 ? 2 - is_managed : attributes[i] == 8 && is_managed;
        }
    }
    return 0;
}

int cuCtxGetCurrent(void **context)
{
    *context = contexts > 0 ? (void *) &fake_gpu : fake_gpu.is_on_second ? (void *) &lock : NULL;
    return 0;
}

int cuCtxGetDevice(int *device)
{
    *device = contexts == 0;
    return contexts > 0 || fake_gpu.is_on_second ? 0 : INVALID_CONTEXT;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = device == 0 ? &fake_gpu : NULL;
    __atomic_fetch_add(&fake_gpu.retained, 1, __ATOMIC_RELAXED);
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    require(device == 0 && __atomic_fetch_sub(&fake_gpu.retained, 1, __ATOMIC_RELAXED) > 0,
            "no context to release");
    return 0;
}

int cuCtxPushCurrent_v2(void *context)
{
    require(context == &fake_gpu && contexts++ == 0, "a wrong context, or one left behind");
    return 0;
}

int cuCtxPopCurrent_v2(void **context)
{
    *context = &fake_gpu;
    require(contexts-- > 0, "no context to pop");
    return 0;
}

int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags)
{
    require(contexts > 0 && pinned == NULL && flags == 1,
            "pinning with no context, twice, or for one context");
    pinned = memory;
    fake_gpu.pinned_bytes = bytes;
    return 0;
}

int cuMemHostUnregister(void *memory)
{
    require(memory == pinned && queue == NULL && fake_gpu.events == 0, "copies or events are left");
    pinned = NULL;
    return fake_gpu.was_reset ? INVALID_CONTEXT : 0;
}

static void enqueue(work_t *work)
{
    work->thread = pthread_self();
    *queue_end = work;
    queue_end = &work->next;
}

int cuMemcpy2DAsync_v2(const fake_copy_2d_t *copy, void *stream)
{
    const bool to_host = (uintptr_t) copy->to.device - (uintptr_t) pinned < fake_gpu.pinned_bytes;
    require(contexts > 0 && stream != NULL, "a copy with no context");
    require(to_host || (uintptr_t) copy->from.device - (uintptr_t) pinned < fake_gpu.pinned_bytes,
            "an asynchronous copy of memory that is not pinned");
    require(copy->from.pitch >= copy->width && copy->to.pitch >= copy->width, "a bad pitch");
    pthread_mutex_lock(&lock);
    const bool fails = fake_gpu.copies_left == 1;
    fake_gpu.copies_left -= fake_gpu.copies_left > 1;
    if (!fails) {
        *(to_host ? &fake_gpu.bytes_to_host : &fake_gpu.bytes_to_device) +=
            copy->width * copy->height;
        work_t *work = calloc(1, sizeof *work);
        work->copy = *copy;
        enqueue(work);
    }
    pthread_mutex_unlock(&lock);
    return fails ? LAUNCH_FAILED : 0;
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream)
{
    return cuMemcpy2DAsync_v2(
        &(fake_copy_2d_t){
            {.device = (char *) from, .pitch = bytes}, {.device = to, .pitch = bytes}, bytes, 1},
        stream);
}

int cuEventCreate(void **event, unsigned flags)
{
    (void) flags;
    require(contexts > 0, "an event with no context");
    *event = calloc(1, sizeof(work_t));
    __atomic_fetch_add(&fake_gpu.events, 1, __ATOMIC_RELAXED);
    return 0;
}

int cuEventRecord(void *event, void *stream)
{
    (void) stream;
    pthread_mutex_lock(&lock);
    enqueue(event);
    pthread_mutex_unlock(&lock);
    return 0;
}

static void perform(const fake_copy_2d_t *copy)
{
    for (size_t row = 0; row < copy->height; row++) {
        memcpy(reachable(copy->to.device) + row * copy->to.pitch,
               reachable(copy->from.device) + row * copy->from.pitch, copy->width);
    }
}

int cuEventSynchronize(void *event)
{
    const work_t *awaited = event;
    pthread_mutex_lock(&lock);
    work_t **place = &queue;
    while (*place != awaited) {
        work_t *work = *place;
        if (work->copy.height == 0 || !pthread_equal(work->thread, awaited->thread)) {
            place = &work->next;
            continue;
        }
        perform(&work->copy);
        *place = work->next;
        free(work);
    }
    *place = awaited->next;
    queue_end = *place == NULL ? place : queue_end;
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuEventDestroy_v2(void *event)
{
    free(event);
    __atomic_fetch_sub(&fake_gpu.events, 1, __ATOMIC_RELAXED);
    return 0;
}

/* IPC and kernels, for one thread. A peer's memory is at a further multiple of DEVICE_BASE. */

enum { MAX_MAPPINGS = 2 * WEFT_GPU_MAX_RANKS };

static pid_t mapped[MAX_MAPPINGS];
static weft_gpu_kernel_args_t launched; /* it runs only when someone waits for it */

int cuIpcGetMemHandle(fake_handle_t *handle, void *base)
{
    require(contexts > 0 && (uintptr_t) base % 4096 == 0, "a handle with no context or allocation");
    prctl(PR_SET_PTRACER, getppid()); /* Yama then lets in the launcher's other children */
    *handle = (fake_handle_t){.process = (uint64_t) getpid(), .base = (uintptr_t) base};
    return 0;
}

int cuIpcOpenMemHandle_v2(uintptr_t *base, fake_handle_t handle, unsigned flags)
{
    require(contexts > 0 && flags == 1 && (pid_t) handle.process != getpid(),
            "a mapping with no context or peer access, or of the process's own memory");
    if (fake_gpu.lacks_peer_access) {
        return PEER_ACCESS_UNSUPPORTED;
    }
    mapped[fake_gpu.mappings++] = (pid_t) handle.process;
    *base = handle.base + fake_gpu.mappings * DEVICE_BASE;
    return 0;
}

int cuIpcCloseMemHandle(uintptr_t base)
{
    require(contexts > 0 && launched.ranks == 0 && mapped[base / DEVICE_BASE - 2] != 0,
            "a mapping is closed twice, or under a kernel");
    mapped[base / DEVICE_BASE - 2] = 0;
    fake_gpu.mappings--;
    return 0;
}

// NOLINTBEGIN(misc-unused-parameters)
#pragma GCC diagnostic ignored "-Wunused-parameter"

int cuLibraryLoadData(void **library, const char *code, void *jit_options, void *jit_values,
                      unsigned jit_count, void *options, void *values, unsigned count)
{
    require(strstr(code, "ret;\n}") != NULL, "the PTX is cut short");
    *library = &fake_gpu;
    return 0;
}

/* Only this kernel has a twin here. */
int cuLibraryGetKernel(void **kernel, void *library, const char *name)
{
    *kernel = strcmp(name, "sum_s32") == 0 ? &launched : NULL;
    return *kernel != NULL ? 0 : NOT_FOUND;
}

int cuLaunchKernel(void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z,
                   unsigned shared_bytes, void *stream, void **parameters, void **extra)
{
    require(contexts > 0 && kernel == &launched && blocks_x > 0, "a bad launch");
    launched = *(weft_gpu_kernel_args_t *) parameters[0];
    const uint64_t reach = launched.start + (uint64_t) blocks_x * threads_x * sizeof(int);
    launched.end = reach < launched.end ? reach : launched.end;
    return 0;
}

// NOLINTEND(misc-unused-parameters)

static void access_slice(const char *buffer, struct iovec own, bool writes)
{
    const uintptr_t space = (uintptr_t) buffer / DEVICE_BASE;
    const pid_t process = space == 1 ? getpid() : mapped[space - 2];
    const struct iovec other = {(void *) ((uintptr_t) buffer % DEVICE_BASE + launched.start),
                                own.iov_len}; // NOLINT(performance-no-int-to-ptr)
    require((writes ? process_vm_writev : process_vm_readv)(process, &own, 1, &other, 1, 0) ==
                (ssize_t) own.iov_len,
            "a kernel cannot reach its buffers");
}

static void sum_s32(void)
{
    const size_t bytes = launched.end - launched.start;
    int *sums = calloc(1, bytes);
    int *next = calloc(1, bytes);
    for (uint64_t rank = 0; rank < launched.ranks; rank++) {
        access_slice(launched.at[rank].input, (struct iovec){next, bytes}, false);
        for (size_t i = 0; i < bytes / sizeof(int); i++) {
            sums[i] += next[i];
        }
    }
    for (uint64_t rank = 0; rank < launched.ranks; rank++) {
        access_slice(launched.at[rank].result, (struct iovec){sums, bytes}, true);
    }
    free(sums);
    free(next);
}

int cuStreamSynchronize(void *stream)
{
    require(contexts > 0 && stream != NULL, "a wait with no context");
    const bool fails = launched.ranks != 0 && fake_gpu.kernels_fail;
    if (launched.start < launched.end && !fails) {
        sum_s32();
    }
    fake_gpu.kernels += launched.ranks != 0;
    launched = (weft_gpu_kernel_args_t){0};
    return fails ? LAUNCH_FAILED : 0;
}
