/* CUDA's driver API, declared by its users so that a build needs no toolkit. */
#ifndef WEFT_GPU_CUDA_H
#define WEFT_GPU_CUDA_H

#include <stdbool.h>
#include <stddef.h>

enum {
    WEFT_CUDA_POINTER_CONTEXT = 1,
    WEFT_CUDA_POINTER_MEMORY_TYPE = 2,
    WEFT_CUDA_POINTER_IS_MANAGED = 8,
    WEFT_CUDA_POINTER_DEVICE_ORDINAL = 9,
    WEFT_CUDA_POINTER_RANGE_START = 11,
    WEFT_CUDA_MEMORY_DEVICE = 2,
    WEFT_CUDA_MEMORY_UNIFIED = 4,
};

/* CU_STREAM_LEGACY; and CU_STREAM_PER_THREAD, which waits for it as the program's own copies do. */
#define WEFT_CUDA_DEFAULT_STREAM ((void *) 1) // NOLINT(performance-no-int-to-ptr)
#define WEFT_CUDA_THREAD_STREAM ((void *) 2)  // NOLINT(performance-no-int-to-ptr)

/* Fills a struct of `count` pointers with the driver's functions. False if one is missing. */
bool weft_gpu_cuda_bind(void *functions, const char *const *names, size_t count);

#endif
