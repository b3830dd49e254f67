/* The part of CUDA's driver API that fake_driver.c has. */
#ifndef TEST_FAKE_DRIVER_H
#define TEST_FAKE_DRIVER_H

#include <stddef.h>

#include "support/device.h"

/* CUDA_MEMCPY2D. */
typedef struct fake_copy_2d {
    struct {
        size_t x;
        size_t y;
        int memory_type;
        void *host;
        char *device;
        void *array;
        size_t pitch;
    } from, to;
    size_t width;
    size_t height;
} fake_copy_2d_t;

#pragma GCC visibility push(default)
extern fake_gpu_t fake_gpu;
int cuInit(unsigned flags);
int cuPointerGetAttributes(unsigned count, const int *attributes, void *const *values,
                           const void *address);
int cuCtxGetCurrent(void **context);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context);
int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags);
int cuMemHostUnregister(void *memory);
int cuMemcpy2DAsync_v2(const fake_copy_2d_t *copy, void *stream);
int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream);
int cuEventCreate(void **event, unsigned flags);
int cuEventRecord(void *event, void *stream);
int cuEventSynchronize(void *event);
int cuEventDestroy_v2(void *event);
#pragma GCC visibility pop

#endif
