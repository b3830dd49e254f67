#include "weft/diag/usage.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/hash.h"
#include "weft/base/minmax.h"

void weft_diag_usage_key_fold(weft_usage_key_t *key)
{
    key->comm_size = key->size_class = 0;
    memset(key->communicator, 0, sizeof key->communicator);
}

uint64_t weft_diag_usage_key_digest(const weft_usage_key_t *key)
{
    return weft_hash_bytes(0, key, sizeof *key);
}

int weft_diag_usage_key_compare_kinds(const weft_usage_key_t *a, const weft_usage_key_t *b)
{
    if (a->collective != b->collective) {
        return (int) a->collective - (int) b->collective;
    }
    const int order = strcmp(a->algorithm, b->algorithm);
    return order != 0 ? order : (int) a->form - (int) b->form;
}

static int by_key(const void *left, const void *right)
{
    const weft_usage_key_t *a = &((const weft_usage_t *) left)->key;
    const weft_usage_key_t *b = &((const weft_usage_t *) right)->key;
    int order = weft_diag_usage_key_compare_kinds(a, b);
    order = order != 0 ? order : strcmp(a->communicator, b->communicator);
    order = order != 0 ? order : a->comm_size - b->comm_size;
    return order != 0 ? order : a->size_class - b->size_class;
}

static int by_falling_time(const void *left, const void *right)
{
    const weft_usage_t *a = left;
    const weft_usage_t *b = right;
    return (a->nanoseconds < b->nanoseconds) - (a->nanoseconds > b->nanoseconds);
}

static int add_up(weft_usage_t *usages, int count)
{
    qsort(usages, (size_t) count, sizeof *usages, by_key);
    int kept = 0;
    for (const weft_usage_t *usage = usages; usage < usages + count; usage++) {
        if (kept == 0 || by_key(&usages[kept - 1], usage) != 0) {
            usages[kept++] = *usage;
            continue;
        }
        weft_usage_t *sum = &usages[kept - 1];
        sum->calls += usage->calls;
        sum->bytes += usage->bytes;
        sum->nanoseconds += usage->nanoseconds;
        sum->least_ns = weft_min(sum->least_ns, usage->least_ns);
    }
    return kept;
}

int weft_diag_usages_compact(weft_usage_t *usages, int count)
{
    count = add_up(usages, count);
    qsort(usages, (size_t) count, sizeof *usages, by_falling_time);
    for (int i = WEFT_MAX_USAGES; i < count; i++) {
        weft_diag_usage_key_fold(&usages[i].key);
    }
    return add_up(usages, count);
}
