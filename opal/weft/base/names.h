/* A table from strings to numbers. All zero is an empty table. */
#ifndef WEFT_BASE_NAMES_H
#define WEFT_BASE_NAMES_H

#include <stddef.h>
#include <stdint.h>

typedef struct weft_name {
    char *text; /* the table's copy, which stays where it is until the table is cleared */
    uint32_t hash;
    int value;
} weft_name_t;

typedef struct weft_names {
    size_t count;
    size_t capacity;
    weft_name_t *slots;
} weft_names_t;

/* The entry for `text`, added with `value` if it is new; or NULL when out of memory. Entries move
 * when another is added. */
weft_name_t *weft_names_add(weft_names_t *names, const char *text, int value);

/* The entry for `text`, or NULL. */
const weft_name_t *weft_names_find(const weft_names_t *names, const char *text);

void weft_names_clear(weft_names_t *names);

#endif
