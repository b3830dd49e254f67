#include "weft/base/size.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

/* Moves *text past a unit, if one is there, and returns its bytes. */
static size_t scan_unit(const char **text)
{
    const char *word = *text + strspn(*text, " ");
    size_t length = 0;
    while (isalpha((unsigned char) word[length])) {
        length++;
    }
    for (size_t i = 0; length > 0 && i < sizeof units / sizeof *units; i++) {
        const bool whole = length == strlen(units[i]) && strncasecmp(word, units[i], length) == 0;
        const bool brief = length == 1 || (length == 2 && i > 0 && toupper(word[1]) == 'B');
        if (whole || (brief && toupper((unsigned char) word[0]) == units[i][0])) {
            *text = word + length;
            return (size_t) 1 << (10 * i);
        }
    }
    return 1;
}

bool weft_size_scan(const char **text, size_t *bytes)
{
    const char *at = *text;
    size_t digits = 0;
    size_t scale = 1;
    bool fraction = false;
    for (; isdigit((unsigned char) *at); at++) {
        if (__builtin_mul_overflow(digits, 10, &digits) ||
            __builtin_add_overflow(digits, *at - '0', &digits) ||
            __builtin_mul_overflow(scale, fraction ? 10 : 1, &scale)) {
            return false;
        }
        if (!fraction && at[1] == '.' && isdigit((unsigned char) at[2])) {
            fraction = true;
            at++;
        }
    }
    if (at == *text || __builtin_mul_overflow(digits, scan_unit(&at), &digits) ||
        digits % scale != 0) {
        return false;
    }
    *bytes = digits / scale;
    *text = at;
    return true;
}

weft_size_text_t weft_size_text(size_t bytes, const char *gap)
{
    int unit = 0;
    for (; bytes > 0 && bytes % 1024 == 0; bytes /= 1024) {
        unit++;
    }
    weft_size_text_t size;
    snprintf(size.text, sizeof size.text, "%zu%s%s", bytes, gap, units[unit]);
    return size;
}
