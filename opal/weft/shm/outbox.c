#include "weft/shm/outbox.h"

#include "weft/base/clock.h"
#include "weft/shm/hints.h"

enum {
    RESERVED_CHUNKS = 2,
    SWEEP_INTERVAL_NS = 1000, /* so that hundreds of waiting sends do not each look */
};

/* Returns whether it has let go of any. */
static bool release_chunks(weft_outbox_reader_t *reader)
{
    const uint32_t before = reader->held;
    const uint32_t read =
        atomic_load_explicit(&reader->ring->header->cells_read, memory_order_acquire);
    for (uint32_t left = before; left != 0; left &= left - 1) {
        const int chunk = __builtin_ctz(left);
        if ((int32_t) (read - reader->cells[chunk]) >= 0) {
            reader->held &= ~(1U << chunk);
        }
    }
    return reader->held != before;
}

static void sweep_holders(weft_outbox_t *outbox)
{
    outbox->held = 0;
    for (weft_outbox_reader_t **link = &outbox->holders; *link != NULL;) {
        weft_outbox_reader_t *reader = *link;
        outbox->stuck_ns = release_chunks(reader) ? 0 : outbox->stuck_ns;
        outbox->held |= reader->held;
        if (reader->held == 0) {
            *link = reader->next;
        } else {
            link = &reader->next;
        }
    }
}

/* Takes the first that is free, so that as few as possible are kept in the caches. */
static bool open_chunk(weft_outbox_t *outbox, const weft_outbox_reader_t *reader)
{
    const uint64_t now_ns = weft_now_ns();
    const bool sweeps = now_ns - outbox->swept_ns >= SWEEP_INTERVAL_NS;
    if (sweeps) {
        sweep_holders(outbox);
    }
    const int free_chunks = WEFT_OUTBOX_CHUNKS - __builtin_popcount(outbox->held);
    if (free_chunks <= (reader->held != 0 ? RESERVED_CHUNKS : 0)) {
        outbox->swept_ns = sweeps ? now_ns : outbox->swept_ns;
        outbox->stuck_ns = outbox->stuck_ns != 0 ? outbox->stuck_ns : outbox->swept_ns;
        return false;
    }
    outbox->next = (uint32_t) __builtin_ctz(~outbox->held) * WEFT_OUTBOX_CHUNK_BYTES;
    outbox->room = WEFT_OUTBOX_CHUNK_BYTES;
    return true;
}

char *weft_shm_outbox_claim(weft_outbox_t *outbox, const weft_outbox_reader_t *reader, size_t bytes)
{
    assert(bytes <= WEFT_OUTBOX_CHUNK_BYTES);
    return bytes <= outbox->room || open_chunk(outbox, reader) ? outbox->memory + outbox->next
                                                               : NULL;
}

void weft_shm_outbox_post(weft_outbox_t *outbox, weft_outbox_reader_t *reader, weft_key_t key,
                          unsigned flags, size_t bytes)
{
    weft_ring_t *ring = reader->ring;
    assert(bytes > WEFT_CELL_PAYLOAD && bytes <= outbox->room && weft_shm_ring_fits(ring, 0));
    weft_shm_ring_cell(ring)->start = outbox->next;
    weft_shm_ring_post(ring, key, flags, bytes, true);
    weft_shm_ring_hint_after_push(ring, 0);

    if (reader->held == 0) {
        reader->next = outbox->holders;
        outbox->holders = reader;
    }
    const uint32_t chunk = outbox->next / WEFT_OUTBOX_CHUNK_BYTES;
    reader->held |= 1U << chunk;
    outbox->held |= 1U << chunk;
    reader->cells[chunk] = ring->cells_used;
}

void weft_shm_outbox_commit(weft_outbox_t *outbox, size_t bytes)
{
    const uint32_t taken = (uint32_t) weft_round_up(bytes, WEFT_CACHE_LINE);
    outbox->next += taken;
    outbox->room -= taken;
    outbox->bytes_written += bytes;
}
