/* Arrays that grow by one item at a time. */
#ifndef WEFT_BASE_ARRAY_H
#define WEFT_BASE_ARRAY_H

#include <stdlib.h>

/* Returns `items`, perhaps moved, with room for item number `count`; or NULL, with `items` intact.
 * The array must have started as NULL and grown only here: its capacity follows from its count. */
static inline void *weft_array_grow(void *items, size_t count, size_t item_bytes)
{
    if ((count & (count - 1)) != 0) {
        return items;
    }
    return reallocarray(items, count == 0 ? 1 : 2 * count, item_bytes);
}

#endif
