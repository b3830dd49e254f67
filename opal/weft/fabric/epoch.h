/* An epoch: how a fabric differs, for a time, from its description.
 * Threading: immutable once sealed, and its reference count is atomic. */
#ifndef WEFT_FABRIC_EPOCH_H
#define WEFT_FABRIC_EPOCH_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { WEFT_KILOBIT = 1000 };

typedef struct weft_link_rate {
    int32_t link;
    uint32_t kilobits_per_second; /* as measured; 0 if the link is down */
} weft_link_rate_t;

/* Wherever one is taken, NULL is the epoch in which all is as described. */
typedef struct weft_epoch {
    atomic_int references;
    int count;
    uint64_t id;              /* a digest of the rest, and so the same on all ranks */
    weft_link_rate_t links[]; /* in rising order */
} weft_epoch_t;

/* An epoch with no links, and room for `capacity`. NULL when out of memory. */
weft_epoch_t *weft_fabric_epoch_create(int capacity);

/* Sets the id, once the links are filled in. */
void weft_fabric_epoch_seal(weft_epoch_t *epoch);

weft_epoch_t *weft_fabric_epoch_retain(weft_epoch_t *epoch);
void weft_fabric_epoch_release(weft_epoch_t *epoch);

static inline int weft_fabric_epoch_count(const weft_epoch_t *epoch)
{
    return epoch != NULL ? epoch->count : 0;
}

static inline uint64_t weft_fabric_epoch_id(const weft_epoch_t *epoch)
{
    return epoch != NULL ? epoch->id : 0;
}

#endif
