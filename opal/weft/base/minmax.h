/* Arithmetic on sizes. */
#ifndef WEFT_BASE_MINMAX_H
#define WEFT_BASE_MINMAX_H

#include <stddef.h>

static inline size_t weft_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t weft_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t weft_round_down(size_t value, size_t unit)
{
    return value - value % unit;
}

static inline size_t weft_round_up(size_t value, size_t unit)
{
    return weft_round_down(value + unit - 1, unit);
}

#endif
