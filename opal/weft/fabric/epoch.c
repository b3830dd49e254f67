#include "weft/fabric/epoch.h"

#include <stdlib.h>

#include "weft/base/hash.h"

weft_epoch_t *weft_fabric_epoch_create(int capacity)
{
    weft_epoch_t *epoch = calloc(1, sizeof *epoch + (size_t) capacity * sizeof *epoch->links);
    if (epoch != NULL) {
        atomic_init(&epoch->references, 1);
    }
    return epoch;
}

void weft_fabric_epoch_seal(weft_epoch_t *epoch)
{
    for (const weft_link_rate_t *at = epoch->links; at < epoch->links + epoch->count; at++) {
        epoch->id = weft_hash(epoch->id, (uint64_t) at->link << 32 | at->kilobits_per_second);
    }
}

weft_epoch_t *weft_fabric_epoch_retain(weft_epoch_t *epoch)
{
    if (epoch != NULL) {
        atomic_fetch_add_explicit(&epoch->references, 1, memory_order_relaxed);
    }
    return epoch;
}

void weft_fabric_epoch_release(weft_epoch_t *epoch)
{
    if (epoch != NULL &&
        atomic_fetch_sub_explicit(&epoch->references, 1, memory_order_acq_rel) == 1) {
        free(epoch);
    }
}
