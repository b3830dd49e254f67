/* Copies into and out of shared memory. Source and target never overlap. */
#ifndef WEFT_SHM_COPY_H
#define WEFT_SHM_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    WEFT_LONG_COPY_BYTES = 2048,
    WEFT_UNCACHED_BYTES = 4 << 20, /* a range this long does not stay in a core's share of cache */
};

/* In nanoseconds per MiB. 0 until the first copy has been timed. */
typedef uint32_t weft_copy_cost_t;
enum { WEFT_MAX_COPY_COST = 1 << 22 };

/* An estimate, updated by one more timing. */
weft_copy_cost_t weft_shm_copy_cost_after(weft_copy_cost_t cost, uint64_t ns, size_t bytes);

/* What one ring's writer has learnt. A store to a line that the reader has cached must first take
 * it away, which between dies is several times slower than going through memory. A virtual CPU may
 * move at any time, so the writer keeps timing both ways. Starts as zeros. */
typedef struct weft_copier {
    uint32_t copies;
    weft_copy_cost_t costs[2]; /* through the caches, and past them */
} weft_copier_t;

/* Memory has to win threefold, as it does between dies. It also slows the reader, and while it is
 * in use, a trial through the caches finds them cold and takes twice as long as it would later. */
static inline bool weft_shm_copier_prefers_memory(const weft_copier_t *copier)
{
    return copier->costs[false] > 3 * copier->costs[true];
}

/* Through the caches, in the way that suits this processor for lines that another core has. */
void weft_shm_copy_long(char *target, const char *source, size_t bytes);

/* Non-temporal stores, where the CPU has them. */
void weft_shm_copy_past_caches(char *target, const char *source, size_t bytes);

/* Whichever of those two is faster just now. */
void weft_shm_copy_adaptively(weft_copier_t *copier, char *target, const char *source,
                              size_t bytes);
weft_copy_cost_t weft_shm_copier_cost(const weft_copier_t *copier);

static inline void weft_shm_copy_bytes(char *target, const char *source, size_t bytes)
{
    if (bytes >= 8 && bytes <= 16) {
        memcpy(target, source, 8);
        memcpy(target + bytes - 8, source + bytes - 8, 8);
    } else if (bytes == 4) {
        memcpy(target, source, 4);
    } else if (bytes == 1) {
        memcpy(target, source, 1);
    } else if (bytes >= WEFT_LONG_COPY_BYTES) {
        weft_shm_copy_long(target, source, bytes);
    } else if (bytes != 0) { /* an empty block may have no buffer */
        memcpy(target, source, bytes);
    }
}

/* A writer's copy of any length. */
static inline void weft_shm_copier_copy(weft_copier_t *copier, char *target, const char *source,
                                        size_t bytes)
{
    if (bytes < WEFT_LONG_COPY_BYTES) {
        weft_shm_copy_bytes(target, source, bytes);
    } else {
        weft_shm_copy_adaptively(copier, target, source, bytes);
    }
}

#endif
