/* Sizes, as users type and read them. The locale has no say. */
#ifndef WEFT_BASE_SIZE_H
#define WEFT_BASE_SIZE_H

#include <stdbool.h>
#include <stddef.h>

/* Reads a whole number of bytes, such as 4096, 4k, 4 KB, 4KiB or 1.5M, and moves *text past it.
 * K is always 1024. */
bool weft_size_scan(const char **text, size_t *bytes);

typedef struct weft_size_text {
    char text[32];
} weft_size_text_t;

/* Exact, in the largest unit that divides it, after `gap`: "4MiB", "1000 B". */
weft_size_text_t weft_size_text(size_t bytes, const char *gap);

#endif
