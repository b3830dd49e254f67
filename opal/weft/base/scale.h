/* Proportions in whole numbers, which come out the same on every rank. */
#ifndef WEFT_BASE_SCALE_H
#define WEFT_BASE_SCALE_H

#include <stdint.h>

/* value * numerator / denominator, rounded down. Stops at 2^60, so that a few results can be
 * added without overflow. */
static inline uint64_t weft_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    const uint64_t most = UINT64_C(1) << 60;
    const __uint128_t exact = (__uint128_t) value * numerator / denominator;
    return exact < most ? (uint64_t) exact : most;
}

#endif
