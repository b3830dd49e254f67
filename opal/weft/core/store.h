/* What a host keeps once for all its ranks: sections that follow from the modex alone. The first
 * rank that asks for a section builds it in a file that the others map. A rank that cannot open the
 * file builds its own copy, and so reaches the same decisions. None waits but for a build under
 * way. Threading: one thread at a time. */
#ifndef WEFT_CORE_STORE_H
#define WEFT_CORE_STORE_H

#include <stdio.h>

#include "weft/shm/segment.h"

/* Of the modex, after the runtime's own: two for each attempt at the UCX path. */
enum { WEFT_ROUNDS = 4 };

typedef enum weft_section_id {
    WEFT_SECTION_CENSUS,
    WEFT_SECTION_WORLD,
    WEFT_SECTION_FIRST_ROUND,
    WEFT_SECTION_COUNT = WEFT_SECTION_FIRST_ROUND + WEFT_ROUNDS
} weft_section_id_t;

typedef struct weft_section {
    const char *at; /* aligned for any item */
    size_t bytes;
    bool is_mapped;
} weft_section_t;

/* Starts as zeros, which is a store that shares nothing. */
typedef struct weft_store {
    weft_segment_address_t address; /* zeros unless this process created the file */
    bool is_shared;
    int descriptor;
    weft_section_t sections[WEFT_SECTION_COUNT];
} weft_store_t;

/* Before the start-up fence, on a host's first rank. */
void weft_core_store_create(weft_store_t *store);

/* After it, on the others. */
void weft_core_store_attach(weft_store_t *store, weft_segment_address_t address);

/* Writes a section, which must not depend on the rank that does so. Need not check its writes. */
typedef weft_status_t weft_section_build_fn(const void *argument, FILE *out);

/* Once for each section, which lasts until the store is closed. NULL when out of memory. */
const weft_section_t *weft_core_store_get(weft_store_t *store, weft_section_id_t id,
                                          weft_section_build_fn *build, const void *argument);

/* Writes one of the arrays that a section consists of. */
void weft_core_section_put(FILE *out, const void *items, int count, size_t item_bytes);

/* Returns the array at *cursor, and moves that to the next. */
const void *weft_core_section_take(const char **cursor, int count, size_t item_bytes);

/* Each rank must make one of these two calls in each round that the job reaches.
 * The first leaves bytes for the file's creator, and returns false if that will not get them. The
 * second is the creator's: it waits for the ranks that have attached, and writes what they left. */
bool weft_core_store_deposit(weft_store_t *store, int round, const void *data, size_t bytes);
void weft_core_store_collect(weft_store_t *store, int round, FILE *out);

void weft_core_store_close(weft_store_t *store);

#endif
