/* Seeded random numbers, so that a failing case can be run again. */
#ifndef WEFT_TEST_RANDOM_H
#define WEFT_TEST_RANDOM_H

#include "weft/base/hash.h"

/* A number below `bound`, which moves *seed on. */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    *seed = weft_hash(*seed, 1);
    return *seed % bound; // NOLINT(clang-analyzer-core.DivideZero): no caller gives 0
}

#endif
