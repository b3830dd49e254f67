/* Small things that parsers and messages do with strings. */
#ifndef WEFT_BASE_WORDS_H
#define WEFT_BASE_WORDS_H

#include <stdbool.h>
#include <string.h>

static inline bool weft_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The ending of a noun that follows `count`. */
static inline const char *weft_plural(int count)
{
    return count == 1 ? "" : "s";
}

/* Turns control characters into '?', so that users' text cannot break a line. */
static inline void weft_mask_controls(char *text)
{
    for (; *text != '\0'; text++) {
        if ((unsigned char) *text < ' ' || *text == '\x7f') {
            *text = '?';
        }
    }
}

#endif
