/* A writer's outbox: payloads that any number of the host's processes read where they lie. Each
 * reader is told of one by a cell in its ring, and its count of cells read is its progress.
 * Nothing depends on an outbox: while late readers keep it full, fragments go through the rings.
 * Threading: one thread at a time. Nothing here waits. */
#ifndef WEFT_SHM_OUTBOX_H
#define WEFT_SHM_OUTBOX_H

#include "weft/shm/ring.h"

enum {
    /* One to read while the other is written. More would only push data out of the caches. */
    WEFT_UNICAST_CHUNKS = 2,
    WEFT_MULTICAST_CHUNKS = WEFT_OUTBOX_CHUNKS - WEFT_UNICAST_CHUNKS,
};

/* What the writer knows of one reader. Starts as zeros, but for `ring`. */
typedef struct weft_outbox_reader {
    struct weft_outbox_reader *next; /* among those that hold a chunk */
    weft_ring_t *ring;
    uint32_t held;                      /* a bit for each chunk */
    uint32_t cells[WEFT_OUTBOX_CHUNKS]; /* it lets go of the chunk once it has read so many */
} weft_outbox_reader_t;

/* Starts as zeros, but for `front`. */
typedef struct weft_outbox {
    weft_front_t *front;
    uint64_t loan_sum; /* of its counts, at the last look */
    weft_outbox_reader_t *holders;
    uint32_t held;     /* by any of them, or lent */
    uint32_t next;     /* the offset of the next payload */
    uint32_t room;     /* from there to the end of its chunk */
    uint64_t swept_ns; /* when it last looked at the holders in vain */
    uint64_t stuck_ns; /* since when it has been full and none has moved, or 0 */
    uint64_t bytes_written;
    weft_copier_t copier;
} weft_outbox_t;

/* Where to put a payload for `reader`, and perhaps for others; or NULL if there is no room, or if
 * the reader would hold more than `most` chunks. Asking again gives the same place. */
char *weft_shm_outbox_claim(weft_outbox_t *outbox, const weft_outbox_reader_t *reader, int most,
                            size_t bytes);

static inline bool weft_shm_outbox_is_claimed(const weft_outbox_t *outbox, const char *place)
{
    return outbox->room != 0 && place == weft_shm_outbox_of(outbox->front) + outbox->next;
}

/* After a claim has failed: for how long no reader has let go of anything. */
static inline uint64_t weft_shm_outbox_stuck_ns(const weft_outbox_t *outbox)
{
    return outbox->stuck_ns != 0 ? outbox->swept_ns - outbox->stuck_ns : 0;
}

/* Sends the claimed payload, of more than WEFT_CELL_PAYLOAD bytes, to a reader whose ring has a
 * free cell. */
void weft_shm_outbox_post(weft_outbox_t *outbox, weft_outbox_reader_t *reader, weft_key_t key,
                          unsigned flags, size_t bytes, bool is_exclusive);

/* Ends the claim, once all its readers have been sent it. */
void weft_shm_outbox_commit(weft_outbox_t *outbox, size_t bytes);

/* Reader: whether it may write over the oldest fragment of `from`, and send it on through `to`. */
bool weft_shm_outbox_can_pass_on(const weft_ring_t *from, weft_ring_t *to);

/* Sends that fragment where it lies, before it is popped. Its chunk is then lent, until a reader
 * pops it without passing it on. */
void weft_shm_outbox_pass_on(const weft_ring_t *from, weft_ring_t *to, weft_key_t key,
                             unsigned flags);

#endif
