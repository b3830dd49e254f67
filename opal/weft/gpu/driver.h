/* The drivers whose buffers Weft can reach only through Open MPI 5's accelerator framework.
 * None is initialized to find it: a program may choose its GPU after MPI_Init. */
#ifndef WEFT_GPU_DRIVER_H
#define WEFT_GPU_DRIVER_H

typedef enum weft_gpu_driver {
    WEFT_GPU_NONE,
    WEFT_GPU_ROCM,
    WEFT_GPU_LEVEL_ZERO,
    WEFT_GPU_DRIVER_COUNT
} weft_gpu_driver_t;

/* The first driver that this process has or could load. May take tens of milliseconds. */
weft_gpu_driver_t weft_gpu_find_driver(void);

const char *weft_gpu_driver_name(weft_gpu_driver_t driver);

#endif
