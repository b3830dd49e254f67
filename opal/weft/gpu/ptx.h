/* The source of the reduction kernel, which the driver compiles for its GPU. */
#ifndef WEFT_GPU_PTX_H
#define WEFT_GPU_PTX_H

#include <stdint.h>

#include "weft/engine/reducer.h"

enum { WEFT_GPU_MAX_RANKS = 16 };

typedef struct weft_gpu_kernel_kind {
    weft_op_t op;
    weft_number_t number;
    size_t width;
} weft_gpu_kernel_kind_t;

/* The kernel's one parameter. Thread i takes the element at byte start + i * width, if that is
 * before `end`. It combines the inputs in their order, and only then writes each result. */
typedef struct weft_gpu_kernel_args {
    uint64_t start;
    uint64_t end;
    uint64_t ranks;
    struct {
        char *input;
        char *result;
    } at[WEFT_GPU_MAX_RANKS];
} weft_gpu_kernel_args_t;

typedef struct weft_ptx {
    char name[16]; /* of its entry, such as "sum_f32" */
    char text[2048];
} weft_ptx_t;

/* Max, min, sum and product, of floats and of integers of 4 and 8 bytes. */
bool weft_gpu_has_kernel(weft_gpu_kernel_kind_t kind);

void weft_gpu_ptx_write(weft_gpu_kernel_kind_t kind, weft_ptx_t *ptx);

#endif
