/* A process's shared memory: one unnamed segment, with its outbox and a ring for each process
 * that writes to it. None of those takes memory before it is used.
 * It goes away with the last process that has it mapped, however that ends. */
#ifndef WEFT_SHM_SEGMENT_H
#define WEFT_SHM_SEGMENT_H

#include "weft/base/status.h"
#include "weft/shm/ring.h"

/* A segment counts as a file, and is smaller where `ulimit -f` demands it. */
enum { WEFT_SEGMENT_BYTES = 16 << 20 };

/* What a peer on the same host needs to attach. A `pid` of 0 means that there is no segment. */
typedef struct weft_segment_address {
    int32_t pid;
    int32_t descriptor;
    uint64_t cookie; /* tells the segment from whatever has these numbers in another namespace */
    uint64_t bytes;
} weft_segment_address_t;

typedef struct weft_segment {
    weft_segment_address_t address;
    char *memory;
} weft_segment_t;

/* A sparse file in memory, of the kind that a segment is. It begins with its cookie. The caller
 * closes its descriptor. On failure, sets errno and leaves *created unchanged. */
weft_status_t weft_shm_file_create(const char *name, size_t bytes, weft_segment_address_t *created);

/* Returns a descriptor for another process's file, or -1 and sets errno. */
int weft_shm_file_open(weft_segment_address_t address);

/* Takes no memory until it is touched. On failure, sets errno and leaves zeros in *segment. */
weft_status_t weft_shm_segment_create(weft_segment_t *segment);

/* Has its pages come from the NUMA node that this thread is on, whoever touches them first. Does
 * nothing where the kernel refuses. Accepts zeros. */
void weft_shm_segment_place_here(const weft_segment_t *segment);

/* Rings that others have attached to stay valid. Accepts zeros. */
void weft_shm_segment_destroy(weft_segment_t *segment);

/* The size of a segment's rings on a host with this many processes; zeros if they are too many. */
weft_ring_size_t weft_shm_segment_ring_size(weft_segment_address_t address, int processes);

/* The reading end of the ring from the host's `writer`-th process. It has no header if the size is
 * zeros. */
weft_ring_t weft_shm_segment_ring(const weft_segment_t *segment, int writer, weft_ring_size_t size);

/* Maps the writing end of that ring in another process's segment, and that process's outbox.
 * On failure, sets errno. */
weft_status_t weft_shm_segment_attach(weft_segment_address_t address, int writer,
                                      weft_ring_size_t size, weft_ring_t *ring);

/* Accepts a ring with no header. */
void weft_shm_segment_detach(weft_ring_t *ring);

#endif
