/* Single copy: a sender says where its data lies, and the receiver has the kernel read it. */
#ifndef WEFT_SHM_RGET_H
#define WEFT_SHM_RGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft/base/status.h"
#include "weft/shm/ring.h"

/* The addresses are the sender's. It keeps the original in place until it withdraws it. */
typedef struct weft_rget_desc {
    const struct weft_rget_desc *original;
    const char *data;
    size_t bytes; /* 0 once it is withdrawn */
    uint64_t serial;
    int64_t pid;
} weft_rget_desc_t;

/* Sender: whether a single copy costs the two ends less, just now, than a copy into the ring and
 * one out of it. Now and then it gives the other answer, so that both ways stay timed. */
bool weft_shm_rget_pays(weft_ring_t *to, const weft_ring_t *from);

void weft_shm_rget_expose(weft_rget_desc_t *desc, const char *data, size_t bytes);

/* After this, the sender may reuse the data's memory. */
void weft_shm_rget_withdraw(weft_rget_desc_t *desc);

/* Copies from another process's memory by some other means than CMA. A failure leaves it to CMA. */
typedef weft_status_t weft_peer_read_fn(int job_rank, void *target, const void *source,
                                        size_t bytes);

typedef struct weft_remote_reader {
    weft_peer_read_fn *read; /* or NULL */
    int job_rank;
} weft_remote_reader_t;

/* Receiver: copies `bytes` from `at`. Returns false, perhaps with rubbish in the target, if the
 * kernel refuses or the descriptor is withdrawn. */
bool weft_shm_rget_read(weft_ring_t *ring, weft_remote_reader_t reader,
                        const weft_rget_desc_t *desc, size_t at, char *target, size_t bytes);

#endif
