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

/* CUipcMemHandle. */
typedef struct fake_handle {
    uint64_t process;
    uint64_t base;
    char unused[48];
} fake_handle_t;

#pragma GCC visibility push(default)
extern fake_gpu_t fake_gpu;
int cuInit(unsigned flags);
int cuPointerGetAttributes(unsigned count, const int *attributes, void *const *values,
                           const void *address);
int cuCtxGetCurrent(void **context);
int cuCtxGetDevice(int *device);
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
int cuStreamSynchronize(void *stream);
int cuIpcGetMemHandle(fake_handle_t *handle, void *base);
int cuIpcOpenMemHandle_v2(uintptr_t *base, fake_handle_t handle, unsigned flags);
int cuIpcCloseMemHandle(uintptr_t base);
int cuLibraryLoadData(void **library, const char *code, void *jit_options, void *jit_values,
                      unsigned jit_count, void *options, void *values, unsigned count);
int cuLibraryGetKernel(void **kernel, void *library, const char *name);
int cuLaunchKernel(void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z,
                   unsigned shared_bytes, void *stream, void **parameters, void **extra);
#pragma GCC visibility pop

#endif
