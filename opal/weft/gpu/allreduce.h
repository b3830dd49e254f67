/* An allreduce that stays on CUDA's devices, among ranks of one host.
 *
 * Each rank maps the others' buffers through IPC. One kernel then reduces its slice of all inputs,
 * in rank order, and writes that slice of all results. So a rank reads and writes one vector's
 * worth, and no kernel waits for another. Nothing stays mapped after the call, since the program
 * may then free its buffers: the cost of mapping makes this a method for large calls.
 * Threading: the application's threads, any number at once. */
#ifndef WEFT_GPU_ALLREDUCE_H
#define WEFT_GPU_ALLREDUCE_H

#include "weft/base/status.h"
#include "weft/gpu/ptx.h"

typedef struct weft_gpu_allreduce {
    weft_gpu_kernel_kind_t kind; /* one that has a kernel */
    size_t count;
    const void *input; /* in any kind of memory; it may be the result */
    void *result;
    int rank;
    int size; /* from 2 to WEFT_GPU_MAX_RANKS */

    /* A blocking allgather of host memory, among the same ranks. Returns false if it fails. */
    bool (*allgather)(void *context, const void *own, void *all, int bytes);
    void *context;
} weft_gpu_allreduce_t;

/* Blocks, and has the same outcome on all ranks unless an allgather fails. WEFT_UNAVAILABLE: some
 * rank could not share or map a buffer, or load the kernel, and nothing was written. */
weft_status_t weft_gpu_allreduce(const weft_gpu_allreduce_t *call);

#endif
