#include "weft/base/index.h"

#include <stdlib.h>

static void use_buckets(weft_index_t *index, weft_node_t *buckets, size_t count)
{
    index->buckets = buckets;
    index->bucket_count = count;
    for (size_t i = 0; i < count; i++) {
        weft_node_init(&buckets[i]);
    }
}

void weft_index_init(weft_index_t *index)
{
    index->count = 0;
    use_buckets(index, index->first_buckets, WEFT_FIRST_BUCKETS);
}

static void grow_buckets(weft_index_t *index)
{
    weft_node_t *old = index->buckets;
    const size_t old_count = index->bucket_count;
    weft_node_t *buckets = reallocarray(NULL, 2 * old_count, sizeof *buckets);
    if (buckets == NULL) {
        return;
    }
    use_buckets(index, buckets, 2 * old_count);
    for (size_t i = 0; i < old_count; i++) {
        for (weft_node_t *node; (node = weft_list_pop(&old[i])) != NULL;) {
            const uint64_t hash = WEFT_OWNER(node, weft_index_node_t, node)->hash;
            weft_list_append(weft_index_bucket(index, hash), node);
        }
    }
    if (old != index->first_buckets) {
        free(old);
    }
}

void weft_index_add(weft_index_t *index, weft_index_node_t *item, uint64_t hash)
{
    if (++index->count > 2 * index->bucket_count) {
        grow_buckets(index);
    }
    item->hash = hash;
    weft_list_append(weft_index_bucket(index, hash), &item->node);
}

void weft_index_remove(weft_index_t *index, weft_index_node_t *item)
{
    weft_node_remove(&item->node);
    if (--index->count == 0 && index->buckets != index->first_buckets) {
        weft_index_clear(index);
    }
}

void weft_index_clear(weft_index_t *index)
{
    if (index->buckets != index->first_buckets) {
        free(index->buckets);
    }
    weft_index_init(index);
}
