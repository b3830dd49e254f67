/* The start of a segment: a page of flags, and then the outbox if there is one. */
#ifndef WEFT_SHM_FRONT_H
#define WEFT_SHM_FRONT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "weft/base/cpu.h"

enum {
    WEFT_FRONT_BYTES = 4096,
    WEFT_MAX_WRITERS = 3072,
    WEFT_SHARED_LINKS = 16,
    WEFT_OUTBOX_CHUNK_BYTES = 64 << 10, /* the longest fragment; short ones share a chunk */
    WEFT_OUTBOX_CHUNKS = 12,
    WEFT_OUTBOX_BYTES = WEFT_OUTBOX_CHUNKS * WEFT_OUTBOX_CHUNK_BYTES,
};

typedef struct weft_front {
    uint64_t cookie;
    bool has_outbox;
    /* In the host's first segment only: see weft_net_share_windows. */
    _Alignas(WEFT_CACHE_LINE) atomic_int link_senders[WEFT_SHARED_LINKS];
    _Alignas(2 * WEFT_CACHE_LINE) atomic_bool doorbell; /* see weft_shm_ring_notify_blocked */
    _Atomic uint32_t asleep;                            /* a futex */
    /* By chunk. The low half counts its fragments that readers have passed on, and that are still
     * unread. The high half counts their hops. */
    _Alignas(2 * WEFT_CACHE_LINE) struct {
        _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t count;
    } loans[WEFT_OUTBOX_CHUNKS];
    atomic_bool attached[WEFT_MAX_WRITERS]; /* by writer: it has mapped the segment */
} weft_front_t;

_Static_assert(sizeof(weft_front_t) <= WEFT_FRONT_BYTES, "the outbox follows");

static inline char *weft_shm_outbox_of(weft_front_t *front)
{
    return (char *) front + WEFT_FRONT_BYTES;
}

static inline _Atomic uint64_t *weft_shm_front_loans(weft_front_t *front, uint32_t offset)
{
    return &front->loans[offset / WEFT_OUTBOX_CHUNK_BYTES].count;
}

/* The owner sleeps until a fragment comes in any of its rings, or for `ns`. One that comes just as
 * it falls asleep may not wake it, so keep `ns` short. Returns whether one did. */
bool weft_shm_front_sleep(weft_front_t *front, uint64_t ns);

void weft_shm_front_wake(weft_front_t *front);

#endif
