/* An intrusive hash table. Items with one hash stay in the order in which they were added. It does
 * not compare keys: the caller walks a bucket. Nothing fails: without memory, buckets get longer.
 */
#ifndef WEFT_BASE_INDEX_H
#define WEFT_BASE_INDEX_H

#include <stdint.h>

#include "weft/base/list.h"

typedef struct weft_index_node {
    weft_node_t node;
    uint64_t hash;
} weft_index_node_t;

enum { WEFT_FIRST_BUCKETS = 64 };

/* It must not move. */
typedef struct weft_index {
    weft_node_t *buckets;
    size_t bucket_count; /* a power of two */
    size_t count;
    weft_node_t first_buckets[WEFT_FIRST_BUCKETS];
} weft_index_t;

void weft_index_init(weft_index_t *index);
void weft_index_add(weft_index_t *index, weft_index_node_t *item, uint64_t hash);
void weft_index_remove(weft_index_t *index, weft_index_node_t *item);

/* Forgets all items, and frees what it has allocated. */
void weft_index_clear(weft_index_t *index);

/* The head of the list that has the items with this hash, among others. */
static inline weft_node_t *weft_index_bucket(const weft_index_t *index, uint64_t hash)
{
    return &index->buckets[hash & (index->bucket_count - 1)];
}

#endif
