#include "weft/base/utf8.h"

#include <stdbool.h>

size_t weft_utf8_decode(const char *text, unsigned *character)
{
    static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *) text;
    *character = byte[0];
    if (byte[0] < 0x80) {
        return 1;
    }
    if (byte[0] < 0xc0 || byte[0] >= 0xf8) {
        return 0;
    }
    const size_t length = 2 + (size_t) (byte[0] >= 0xe0) + (size_t) (byte[0] >= 0xf0);
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((byte[i] & 0xc0) != 0x80) {
            return 0;
        }
        *character = *character << 6 | (byte[i] & 0x3fU);
    }
    const bool surrogate = *character >= 0xd800 && *character < 0xe000;
    return *character >= smallest[length] && *character <= 0x10ffff && !surrogate ? length : 0;
}
