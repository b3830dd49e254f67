#include "weft/shm/outbox.h"

#include "weft/base/clock.h"
#include "weft/shm/hints.h"

enum {
    SWEEP_INTERVAL_NS = 1000, /* so that hundreds of waiting sends do not each look */
};

/* Returns whether it has let go of any. */
static bool release_chunks(weft_outbox_reader_t *reader)
{
    const uint32_t before = reader->held;
    const uint32_t read =
        atomic_load_explicit(&reader->ring->header->cells_read, memory_order_acquire);
    const uint32_t written = reader->ring->cells_used;
    for (uint32_t left = before; left != 0; left &= left - 1) {
        const int chunk = __builtin_ctz(left);
        if (written - reader->cells[chunk] >= written - read) {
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

    /* After the readers, each of which counts a loan before it lets go. */
    uint64_t sum = 0;
    for (int chunk = 0; chunk < WEFT_OUTBOX_CHUNKS; chunk++) {
        const uint64_t loans = atomic_load(&outbox->front->loans[chunk].count);
        outbox->held |= (uint32_t) ((uint32_t) loans != 0) << chunk;
        sum += loans;
    }
    outbox->stuck_ns = sum != outbox->loan_sum ? 0 : outbox->stuck_ns;
    outbox->loan_sum = sum;
}

/* Takes the first that is free, so that as few as possible are kept in the caches. */
static bool open_chunk(weft_outbox_t *outbox, const weft_outbox_reader_t *reader, int most)
{
    const uint64_t now_ns = weft_now_ns();
    const bool sweeps = now_ns - outbox->swept_ns >= SWEEP_INTERVAL_NS;
    if (sweeps) {
        sweep_holders(outbox);
    }
    if (outbox->held + 1 == 1U << WEFT_OUTBOX_CHUNKS || __builtin_popcount(reader->held) >= most) {
        outbox->swept_ns = sweeps ? now_ns : outbox->swept_ns;
        outbox->stuck_ns = outbox->stuck_ns != 0 ? outbox->stuck_ns : outbox->swept_ns;
        return false;
    }
    outbox->next = (uint32_t) __builtin_ctz(~outbox->held) * WEFT_OUTBOX_CHUNK_BYTES;
    outbox->room = WEFT_OUTBOX_CHUNK_BYTES;
    return true;
}

char *weft_shm_outbox_claim(weft_outbox_t *outbox, const weft_outbox_reader_t *reader, int most,
                            size_t bytes)
{
    assert(bytes <= WEFT_OUTBOX_CHUNK_BYTES);
    return bytes <= outbox->room || open_chunk(outbox, reader, most)
               ? weft_shm_outbox_of(outbox->front) + outbox->next
               : NULL;
}

void weft_shm_outbox_post(weft_outbox_t *outbox, weft_outbox_reader_t *reader, weft_key_t key,
                          unsigned flags, size_t bytes, bool is_exclusive)
{
    weft_ring_t *ring = reader->ring;
    assert(bytes > WEFT_CELL_PAYLOAD && bytes <= outbox->room && weft_shm_ring_fits(ring, 0));
    weft_cell_t *cell = weft_shm_ring_cell(ring);
    cell->start = outbox->next;
    cell->owner = (uint16_t) ring->writer;
    cell->is_lent = false;
    cell->is_exclusive = is_exclusive;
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

bool weft_shm_outbox_can_pass_on(const weft_ring_t *from, weft_ring_t *to)
{
    const weft_cell_t *cell = weft_shm_ring_cell(from);
    return cell->in_outbox && cell->is_exclusive && weft_shm_ring_has_room(to, 0) &&
           (from->fronts[cell->owner] == to->front ||
            atomic_load(&from->fronts[cell->owner]->attached[to->reader]));
}

void weft_shm_outbox_pass_on(const weft_ring_t *from, weft_ring_t *to, weft_key_t key,
                             unsigned flags)
{
    const weft_cell_t *oldest = weft_shm_ring_cell(from);
    atomic_fetch_add(weft_shm_front_loans(from->fronts[oldest->owner], oldest->start),
                     (UINT64_C(1) << 32) + 1);
    weft_cell_t *cell = weft_shm_ring_cell(to);
    cell->start = oldest->start;
    cell->owner = oldest->owner;
    cell->is_lent = cell->is_exclusive = true;
    weft_shm_ring_post(to, key, flags, oldest->bytes, true);
    weft_shm_ring_hint_after_push(to, 0);
}
