/* Arrays of zeros that take memory only for the pages that are written, such as those with an entry
 * for each rank of the job. calloc promises no such thing, least of all with huge pages. */
#ifndef WEFT_BASE_SPARSE_H
#define WEFT_BASE_SPARSE_H

#include <stddef.h>
#include <sys/mman.h>

/* `count` is above 0. Returns NULL when out of memory. */
static inline void *weft_sparse_alloc(int count, size_t item_bytes)
{
    const size_t bytes = (size_t) count * item_bytes;
    void *items = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (items == MAP_FAILED) {
        return NULL;
    }
    madvise(items, bytes, MADV_NOHUGEPAGE);
    return items;
}

/* Accepts NULL. */
static inline void weft_sparse_free(void *items, int count, size_t item_bytes)
{
    if (items != NULL) {
        munmap(items, (size_t) count * item_bytes);
    }
}

#endif
