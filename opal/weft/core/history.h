/* How often a sequence has lately made each kind of call whose plan improves as it recurs. All
 * ranks note the same calls in the same order, and so have the same counts. Threading: needs the
 * context's lock. */
#ifndef WEFT_CORE_HISTORY_H
#define WEFT_CORE_HISTORY_H

#include <stdint.h>

enum { WEFT_HISTORY_KINDS = 32 };

/* Starts as zeros. */
typedef struct weft_history {
    struct weft_call_count {
        uint32_t kind;
        uint32_t calls;
    } latest_first[WEFT_HISTORY_KINDS];
} weft_history_t;

uint32_t weft_core_history_count(const weft_history_t *history, uint32_t kind);

/* Counts one more. The kind that has been away longest may be forgotten. */
void weft_core_history_note(weft_history_t *history, uint32_t kind);

#endif
