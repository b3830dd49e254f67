/* Usages: the finished calls of one kind, added up. They have no pointers, so they can be sent. */
#ifndef WEFT_DIAG_USAGE_H
#define WEFT_DIAG_USAGE_H

#include "weft/base/form.h"
#include "weft/plan/shape.h"

enum {
    WEFT_ALGORITHM_NAME_BYTES = 64,
    WEFT_SIZE_CLASSES = 48,
    WEFT_MAX_USAGES = 256, /* that are not folded */
};

/* Unused bytes are 0. Communicators with one name and size count as one. */
typedef struct weft_usage_key {
    weft_collective_t collective;
    weft_form_t form;
    char algorithm[WEFT_ALGORITHM_NAME_BYTES];
    /* These are zeros in a folded usage, which stands for any communicator and size. */
    int comm_size;
    int size_class;
    char communicator[64];
} weft_usage_key_t;

typedef struct weft_usage {
    weft_usage_key_t key;
    uint64_t calls;
    uint64_t bytes;
    uint64_t nanoseconds;
    uint64_t least_ns; /* the mean time of a call, on the rank where that is least */
} weft_usage_t;

/* Class k has the sizes from 2^(k - 1) up to 2^k, and class 0 only 0. */
static inline int weft_diag_size_class(uint64_t bytes)
{
    const int bits = bytes == 0 ? 0 : 64 - __builtin_clzll(bytes);
    return bits < WEFT_SIZE_CLASSES ? bits : WEFT_SIZE_CLASSES - 1;
}

static inline uint64_t weft_diag_size_class_start(int size_class)
{
    return (UINT64_C(1) << size_class) / 2;
}

void weft_diag_usage_key_fold(weft_usage_key_t *key);

uint64_t weft_diag_usage_key_digest(const weft_usage_key_t *key);

/* Orders keys by collective, algorithm and form, and by nothing else. */
int weft_diag_usage_key_compare_kinds(const weft_usage_key_t *a, const weft_usage_key_t *b);

/* Adds up usages that have one key, folds all but the WEFT_MAX_USAGES that took longest, and sorts
 * them by kind. Returns how many are left. */
int weft_diag_usages_compact(weft_usage_t *usages, int count);

#endif
