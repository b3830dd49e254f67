/* Sizes, as users type and read them. */
#ifndef WEFT_TOOL_UNITS_H
#define WEFT_TOOL_UNITS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct weft_size_text {
    char text[32];
} weft_size_text_t;

/* Takes a whole number of bytes, such as 4096, 4k, 4 KB, 4KiB or 1.5M. K is always 1024. */
bool weft_size_parse(const char *text, size_t *bytes);

/* Exact, in the largest unit that divides it: "4 MiB", "1000 B". */
weft_size_text_t weft_size_label(size_t bytes);

#endif
