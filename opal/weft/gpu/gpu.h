/* What Weft needs of a GPU's driver. Threading: the application's threads, any number at once. */
#ifndef WEFT_GPU_GPU_H
#define WEFT_GPU_GPU_H

#include "weft/engine/typemap.h"

enum { WEFT_GPU_MAX_DEVICES = 64 };

/* Where a buffer is. Only the driver's functions know what this means. */
typedef struct weft_gpu_device {
    void *context;
    int number;
} weft_gpu_device_t;

/* Those that return an int return 0, or else the driver's code for an error. */
typedef struct weft_gpu_ops {
    const char *name;

    /* Whether any value, even one that is no address, points to device or managed memory. */
    bool (*owns)(const void *address, weft_gpu_device_t *device);

    int (*pin)(weft_gpu_device_t device, void *memory, size_t bytes);
    int (*unpin)(void *memory);

    /* Queues a copy of `count` blocks, behind the program's work on the default stream. */
    int (*copy)(weft_gpu_device_t device, weft_strided_t to, weft_strided_t from, size_t count,
                size_t bytes, bool to_host);

    /* Marks the end of the copies that this thread has queued. */
    int (*record)(weft_gpu_device_t device, void **event);

    /* Waits for those copies, and frees the event. */
    int (*wait)(void *event);

    /* Releases what the others have kept, once no copy is under way. */
    void (*close)(void);
} weft_gpu_ops_t;

/* CUDA's, or NULL if there is no such driver. It is loaded, but left for the program to initialize.
 */
const weft_gpu_ops_t *weft_gpu_cuda_load(void);

#endif
