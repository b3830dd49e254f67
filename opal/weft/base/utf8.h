/* UTF-8, for writers of formats that allow nothing else. */
#ifndef WEFT_BASE_UTF8_H
#define WEFT_BASE_UTF8_H

#include <stddef.h>

/* U+FFFD, which stands for a byte that is not UTF-8. */
#define WEFT_UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the character at `text`, or 0 if there is none. */
size_t weft_utf8_decode(const char *text, unsigned *character);

#endif
