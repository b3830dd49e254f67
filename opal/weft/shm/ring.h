/* A one-way queue of fragments between two processes: a ring of cells, and a bank for payloads
 * that do not fit in a cell. Every cache line that carries data has one writer.
 * Threading: one thread at a time at each end. Nothing here waits. */
#ifndef WEFT_SHM_RING_H
#define WEFT_SHM_RING_H

#include <assert.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft/base/cpu.h"
#include "weft/base/minmax.h"
#include "weft/shm/copy.h"
#include "weft/shm/front.h"

enum {
    WEFT_CELL_PAYLOAD = 40,
    WEFT_RING_PARTS = 4,         /* a fragment fills one part of the bank at most */
    WEFT_WARM_BYTES = 256 << 10, /* the length of a lap that is cut short */
};

/* Names the flow that a fragment belongs to. */
typedef struct weft_key {
    uint64_t sequence;
    uint32_t call;
    uint32_t tag;
} weft_key_t;

/* The flag and a small payload share one cache line. */
typedef struct weft_cell {
    _Alignas(WEFT_CACHE_LINE) union {
        char payload[WEFT_CELL_PAYLOAD];
        struct { /* a longer payload's place */
            uint32_t
                start; /* `bytes_used` where it begins in the bank, or its offset in an outbox */
            uint16_t owner;    /* of that outbox: the writer, unless it is lent */
            bool is_lent;      /* see weft_shm_outbox_pass_on */
            bool is_exclusive; /* it has no other reader */
        };
    };
    weft_key_t key;
    uint32_t bytes : 23;
    uint32_t in_outbox : 1;
    uint32_t flags : 8;
    _Atomic uint32_t number; /* written last; counts from 1, so each lap differs from the last */
} weft_cell_t;

/* The start of a ring's memory, which begins as zeros. The lines are two apart because
 * prefetchers fetch them in pairs. */
typedef struct weft_ring_header {
    _Alignas(2 * WEFT_CACHE_LINE) _Atomic weft_copy_cost_t copy_cost;
    _Alignas(2 * WEFT_CACHE_LINE) atomic_bool blocked; /* see weft_shm_ring_notify_blocked */
    _Alignas(2 * WEFT_CACHE_LINE) _Atomic uint32_t cells_read;
    _Atomic uint32_t bytes_read;
    _Atomic weft_copy_cost_t rget_cost; /* see rget.h */
} weft_ring_header_t;

/* Both are powers of two. */
typedef struct weft_ring_size {
    uint32_t cells;
    uint32_t bank_bytes;
} weft_ring_size_t;

/* One end's private view. The counts wrap. */
typedef struct weft_ring {
    weft_ring_header_t *header; /* NULL if there is no ring */
    weft_cell_t *cells;
    char *bank;
    weft_front_t *front;         /* of the reader's segment */
    weft_front_t *const *fronts; /* at the reader: of the host's segments, by writer */
    int writer;                  /* its ends' places among the host's processes */
    int reader;                  /* known only at the writer, once it is connected */
    weft_ring_size_t size;
    uint32_t cells_used;
    uint32_t bytes_used;
    uint32_t cells_freed; /* what the writer last saw in the header, or the reader last put there */
    uint32_t bytes_freed;
    weft_copier_t copier;
    uint32_t rget_candidates; /* flows so far that could have taken a single copy */
    bool populated;
} weft_ring_t;

static inline size_t weft_shm_ring_bytes(weft_ring_size_t size)
{
    return sizeof(weft_ring_header_t) + size.cells * sizeof(weft_cell_t) + size.bank_bytes;
}

static inline size_t weft_shm_ring_max_fragment(const weft_ring_t *ring)
{
    return ring->size.bank_bytes / WEFT_RING_PARTS;
}

/* The triangular numbers visit each cell once in a lap, in an order that no prefetcher follows. One
 * that did would take cells from the writer just before it needs them. */
static inline weft_cell_t *weft_shm_ring_cell_at(const weft_ring_t *ring, uint32_t count)
{
    const uint32_t mask = ring->size.cells - 1;
    const uint32_t turn = count & mask;
    return &ring->cells[turn * (turn + 1) / 2 & mask];
}

/* The next to be written, or read. */
static inline weft_cell_t *weft_shm_ring_cell(const weft_ring_t *ring)
{
    return weft_shm_ring_cell_at(ring, ring->cells_used);
}

/* Where the next payload starts, as a count of the bank's bytes that wraps. It never straddles the
 * bank's end. */
static inline uint32_t weft_shm_ring_bank_start(const weft_ring_t *ring, size_t bytes)
{
    const uint32_t left = ring->size.bank_bytes - (ring->bytes_used & (ring->size.bank_bytes - 1));
    return bytes <= left ? ring->bytes_used : ring->bytes_used + left;
}

static inline uint32_t weft_shm_ring_bank_end(const weft_ring_t *ring, size_t bytes)
{
    if (bytes <= WEFT_CELL_PAYLOAD) {
        return ring->bytes_used;
    }
    return weft_shm_ring_bank_start(ring, bytes) + (uint32_t) weft_round_up(bytes, WEFT_CACHE_LINE);
}

static inline char *weft_shm_ring_bank_at(const weft_ring_t *ring, uint32_t start)
{
    return ring->bank + (start & (ring->size.bank_bytes - 1));
}

/* Reader: where the oldest fragment's payload is, if it has this many bytes. */
static inline const char *weft_shm_ring_payload(const weft_ring_t *ring, size_t bytes)
{
    weft_cell_t *cell = weft_shm_ring_cell(ring);
    if (bytes <= WEFT_CELL_PAYLOAD) {
        return cell->payload;
    }
    return cell->in_outbox ? weft_shm_outbox_of(ring->fronts[cell->owner]) + cell->start
                           : weft_shm_ring_bank_at(ring, cell->start);
}

static inline bool weft_shm_ring_fits(const weft_ring_t *ring, size_t bytes)
{
    return ring->cells_used - ring->cells_freed < ring->size.cells &&
           weft_shm_ring_bank_end(ring, bytes) - ring->bytes_freed <= ring->size.bank_bytes;
}

/* Writer: whether the next fragment may have this many bytes. */
static inline bool weft_shm_ring_has_room(weft_ring_t *ring, size_t bytes)
{
    if (weft_shm_ring_fits(ring, bytes)) {
        return true;
    }
    ring->cells_freed = atomic_load_explicit(&ring->header->cells_read, memory_order_acquire);
    ring->bytes_freed = atomic_load_explicit(&ring->header->bytes_read, memory_order_acquire);
    return weft_shm_ring_fits(ring, bytes);
}

/* Writer: says that it cannot go on until the ring is read. The doorbell tells a reader that polls
 * none of its rings to look for `blocked` ones. The reader clears both. */
static inline void weft_shm_ring_notify_blocked(const weft_ring_t *ring)
{
    if (!atomic_exchange(&ring->header->blocked, true)) {
        atomic_store(&ring->front->doorbell, true);
    }
}

/* A lap is one pass through the bank. Cutting it short keeps the bank from pushing the caller's
 * data out of the caches. But the writer then has to take each line back from the reader, which on
 * AMD costs more, unless it writes past the caches. */
static inline bool weft_shm_ring_prefers_short_laps(const weft_ring_t *ring)
{
    return weft_cpu.prefers_short_laps || weft_shm_copier_prefers_memory(&ring->copier);
}

/* Writer: goes back to the start of the bank early, if the reader has kept up.
 * Must be followed by a payload of at most half of WEFT_WARM_BYTES, which tells the reader. */
static inline void weft_shm_ring_rewind(weft_ring_t *ring)
{
    const uint32_t at = ring->bytes_used & (ring->size.bank_bytes - 1);
    if (at >= WEFT_WARM_BYTES) {
        ring->bytes_freed = atomic_load_explicit(&ring->header->bytes_read, memory_order_acquire);
        if (ring->bytes_used - ring->bytes_freed <= WEFT_WARM_BYTES / 2) {
            ring->bytes_used += ring->size.bank_bytes - at;
        }
    }
}

/* Maps all of the ring's pages at this end, where they would otherwise fault in the first lap. */
void weft_shm_ring_populate(weft_ring_t *ring);

/* Writer: where to put the payload of a fragment for which there is room. */
static inline char *weft_shm_ring_claim(weft_ring_t *ring, size_t bytes)
{
    assert(bytes <= weft_shm_ring_max_fragment(ring) && weft_shm_ring_fits(ring, bytes));
    if (bytes > WEFT_CELL_PAYLOAD && !ring->populated) {
        weft_shm_ring_populate(ring);
    }
    if (bytes >= WEFT_LONG_COPY_BYTES && bytes <= WEFT_WARM_BYTES / 2 &&
        weft_shm_ring_prefers_short_laps(ring)) {
        weft_shm_ring_rewind(ring);
    }
    return bytes <= WEFT_CELL_PAYLOAD
               ? weft_shm_ring_cell(ring)->payload
               : weft_shm_ring_bank_at(ring, weft_shm_ring_bank_start(ring, bytes));
}

/* Writer: completes the next cell. The reader polls it, so it is touched only now. */
static inline void weft_shm_ring_post(weft_ring_t *ring, weft_key_t key, unsigned flags,
                                      size_t bytes, bool in_outbox)
{
    weft_cell_t *cell = weft_shm_ring_cell(ring);
    cell->key = key;
    cell->bytes = (uint32_t) bytes;
    cell->in_outbox = in_outbox;
    cell->flags = flags;
    atomic_store_explicit(&cell->number, ++ring->cells_used, memory_order_release);
    if (atomic_load_explicit(&ring->front->asleep, memory_order_relaxed) != 0) {
        weft_shm_front_wake(ring->front);
    }
}

/* Writer: sends the fragment that it has claimed a place for. */
static inline void weft_shm_ring_publish(weft_ring_t *ring, weft_key_t key, unsigned flags,
                                         size_t bytes)
{
    if (bytes > WEFT_CELL_PAYLOAD) {
        weft_shm_ring_cell(ring)->start = weft_shm_ring_bank_start(ring, bytes);
    }
    ring->bytes_used = weft_shm_ring_bank_end(ring, bytes);
    weft_shm_ring_post(ring, key, flags, bytes, false);
}

/* Writer: copies a payload to where its reader will find it, and says what such copies cost. */
static inline void weft_shm_ring_fill(weft_ring_t *ring, char *place, const void *data,
                                      size_t bytes)
{
    weft_shm_copier_copy(&ring->copier, place, data, bytes);
    if (bytes >= WEFT_LONG_COPY_BYTES) {
        atomic_store_explicit(&ring->header->copy_cost, weft_shm_copier_cost(&ring->copier),
                              memory_order_relaxed);
    }
}

/* Writer: claims, fills and publishes. */
static inline void weft_shm_ring_push(weft_ring_t *ring, weft_key_t key, unsigned flags,
                                      const void *data, size_t bytes)
{
    weft_shm_ring_fill(ring, weft_shm_ring_claim(ring, bytes), data, bytes);
    weft_shm_ring_publish(ring, key, flags, bytes);
}

/* Reader: the cell of the index-th oldest fragment, or NULL. */
static inline const weft_cell_t *weft_shm_ring_peek_at(const weft_ring_t *ring, uint32_t index)
{
    const uint32_t count = ring->cells_used + index;
    const weft_cell_t *cell = weft_shm_ring_cell_at(ring, count);
    return atomic_load_explicit(&cell->number, memory_order_acquire) == count + 1 ? cell : NULL;
}

static inline const weft_cell_t *weft_shm_ring_peek(const weft_ring_t *ring)
{
    return weft_shm_ring_peek_at(ring, 0);
}

/* Reader: drops the oldest fragment, which has this many bytes. The writer is told a part at a
 * time, which still leaves room for the largest fragment in a ring that has been read. It is told
 * at once of a fragment in its outbox, which others may be waiting to use. */
static inline void weft_shm_ring_pop(weft_ring_t *ring, size_t bytes)
{
    assert(weft_shm_ring_peek(ring) != NULL);
    const weft_cell_t *cell = weft_shm_ring_cell(ring);
    const bool in_outbox = bytes > WEFT_CELL_PAYLOAD && cell->in_outbox;
    if (in_outbox && cell->is_lent) {
        atomic_fetch_sub(weft_shm_front_loans(ring->fronts[cell->owner], cell->start), 1);
    } else if (bytes > WEFT_CELL_PAYLOAD && !in_outbox) {
        ring->bytes_used = cell->start + (uint32_t) weft_round_up(bytes, WEFT_CACHE_LINE);
        if (!ring->populated) {
            weft_shm_ring_populate(ring);
        }
    }
    ring->cells_used++;
    const size_t part = weft_min(ring->size.bank_bytes / WEFT_RING_PARTS, WEFT_WARM_BYTES / 4);
    if (in_outbox || ring->cells_used - ring->cells_freed >= ring->size.cells / WEFT_RING_PARTS ||
        ring->bytes_used - ring->bytes_freed >= part) {
        ring->cells_freed = ring->cells_used;
        ring->bytes_freed = ring->bytes_used;
        atomic_store_explicit(&ring->header->bytes_read, ring->bytes_used, memory_order_release);
        atomic_store_explicit(&ring->header->cells_read, ring->cells_used, memory_order_release);
    }
}

#endif
