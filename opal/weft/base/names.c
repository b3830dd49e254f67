#include "weft/base/names.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/hash.h"
#include "weft/base/minmax.h"

enum { FIRST_CAPACITY = 16 };

/* Every rank hashes every name of a site, so this mixes only once. */
static uint32_t hash_of(const char *text)
{
    uint64_t sum = 0;
    for (; *text != '\0'; text++) {
        sum = sum * 257 + (unsigned char) *text;
    }
    return (uint32_t) weft_hash(0, sum);
}

/* The slot that holds `text`, or the empty one where it belongs. */
static weft_name_t *slot_of(const weft_names_t *names, const char *text, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        weft_name_t *slot = &names->slots[i & (names->capacity - 1)];
        if (slot->text == NULL || (slot->hash == hash && strcmp(slot->text, text) == 0)) {
            return slot;
        }
    }
}

static bool grow(weft_names_t *names)
{
    weft_names_t larger = {names->count, weft_max(2 * names->capacity, FIRST_CAPACITY), NULL};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (larger.slots == NULL) {
        return false;
    }
    for (size_t i = 0; i < names->capacity; i++) {
        const weft_name_t *entry = &names->slots[i];
        if (entry->text != NULL) {
            *slot_of(&larger, entry->text, entry->hash) = *entry;
        }
    }
    free(names->slots);
    *names = larger;
    return true;
}

weft_name_t *weft_names_add(weft_names_t *names, const char *text, int value)
{
    if (2 * names->count >= names->capacity && !grow(names)) {
        return NULL;
    }
    const uint32_t hash = hash_of(text);
    weft_name_t *slot = slot_of(names, text, hash);
    if (slot->text == NULL) {
        *slot = (weft_name_t){strdup(text), hash, value};
        if (slot->text == NULL) {
            return NULL;
        }
        names->count++;
    }
    return slot;
}

const weft_name_t *weft_names_find(const weft_names_t *names, const char *text)
{
    if (names->count == 0) {
        return NULL;
    }
    const weft_name_t *slot = slot_of(names, text, hash_of(text));
    return slot->text != NULL ? slot : NULL;
}

void weft_names_clear(weft_names_t *names)
{
    for (size_t i = 0; i < names->capacity; i++) {
        free(names->slots[i].text);
    }
    free(names->slots);
    *names = (weft_names_t){0};
}
