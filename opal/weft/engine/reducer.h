/* How the engine combines packed elements. */
#ifndef WEFT_ENGINE_REDUCER_H
#define WEFT_ENGINE_REDUCER_H

#include <stdbool.h>
#include <stddef.h>

#include "weft/base/cpu.h"

typedef struct weft_reducer weft_reducer_t;

/* target = left op right, over whole elements. `target` may be `left` or `right`. */
typedef void weft_reduce_fn(const weft_reducer_t *reducer, void *target, const void *left,
                            const void *right, size_t bytes);

typedef enum weft_op {
    WEFT_OP_MAX,
    WEFT_OP_MIN,
    WEFT_OP_SUM,
    WEFT_OP_PROD,
    WEFT_OP_LAND,
    WEFT_OP_LOR,
    WEFT_OP_LXOR,
    WEFT_OP_BAND,
    WEFT_OP_BOR,
    WEFT_OP_BXOR,
    WEFT_OP_MAXLOC, /* these two are for packed pairs of a number and an int */
    WEFT_OP_MINLOC,
} weft_op_t;

typedef enum weft_number { WEFT_SIGNED, WEFT_UNSIGNED, WEFT_FLOATING } weft_number_t;

struct weft_reducer {
    weft_reduce_fn *apply;
    weft_op_t op;         /* for Weft's own kernels */
    bool app_thread_only; /* applied only by the application's threads, and outside the engine's
                             lock */
    void *context;        /* for any other */
};

/* Weft's vector kernel for numbers of `width` bytes. Its `apply` is NULL if there is none.
 * Integers wrap, and floats of two bytes are IEEE 754's binary16. */
weft_reducer_t weft_engine_reducer_kernel(weft_op_t op, weft_number_t number, size_t width);

/* A barrier's reducer. */
weft_reducer_t weft_engine_reducer_nothing(void);

enum { WEFT_LONG_REDUCTION_BYTES = 2048 };

/* Applies one of Weft's own kernels a few lines at a time, and prefetches in between. */
void weft_engine_reducer_apply_long(const weft_reducer_t *reducer, char *target, const char *left,
                                    const char *right, size_t bytes);

static inline void weft_engine_reducer_apply(const weft_reducer_t *reducer, char *target,
                                             const char *left, const char *right, size_t bytes)
{
    if (bytes >= WEFT_LONG_REDUCTION_BYTES && reducer->context == NULL &&
        reducer->op < WEFT_OP_MAXLOC && weft_cpu.needs_hints) {
        weft_engine_reducer_apply_long(reducer, target, left, right, bytes);
    } else {
        reducer->apply(reducer, target, left, right, bytes);
    }
}

#endif
