/* Digests that are the same on every rank. They guard against accidents, not adversaries. */
#ifndef WEFT_BASE_HASH_H
#define WEFT_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Folds `value` into `digest`, with SplitMix64's finalizer. */
static inline uint64_t weft_hash(uint64_t digest, uint64_t value)
{
    uint64_t x = digest * 0xd1342543de82ef95U + value + 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t weft_hash_bytes(uint64_t digest, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        digest = weft_hash(digest, ((const unsigned char *) data)[i]);
    }
    return weft_hash(digest, bytes);
}

#endif
