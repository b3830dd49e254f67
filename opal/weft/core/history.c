#include "weft/core/history.h"

#include <string.h>

/* The last place, if the kind has none. */
static int place_of(const weft_history_t *history, uint32_t kind)
{
    int place = 0;
    while (place < WEFT_HISTORY_KINDS - 1 && history->latest_first[place].kind != kind) {
        place++;
    }
    return place;
}

uint32_t weft_core_history_count(const weft_history_t *history, uint32_t kind)
{
    const struct weft_call_count *entry = &history->latest_first[place_of(history, kind)];
    return entry->kind == kind ? entry->calls : 0;
}

void weft_core_history_note(weft_history_t *history, uint32_t kind)
{
    const uint32_t calls = weft_core_history_count(history, kind);
    struct weft_call_count *entries = history->latest_first;
    memmove(entries + 1, entries, (size_t) place_of(history, kind) * sizeof *entries);
    entries[0] = (struct weft_call_count){kind, calls + (calls < INT32_MAX)};
}
