#include "units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char PREFIXES[] = "KMGT";
static const double LARGEST_EXACT = 0x1p53;

bool weft_size_parse(const char *text, size_t *bytes)
{
    char *unit = NULL;
    double value = strtod(text, &unit);
    if (!isdigit((unsigned char) text[0]) || unit != text + strspn(text, "0123456789.")) {
        return false;
    }
    unit += strspn(unit, " ");
    const char *prefix = *unit != '\0' ? strchr(PREFIXES, toupper((unsigned char) *unit)) : NULL;
    if (prefix != NULL) {
        value = ldexp(value, 10 * (int) (prefix - PREFIXES + 1));
        unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
    }
    if ((*unit != '\0' && strcasecmp(unit, "B") != 0) || value >= LARGEST_EXACT ||
        value != floor(value)) {
        return false;
    }
    *bytes = (size_t) value;
    return true;
}

weft_size_text_t weft_size_label(size_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes > 0 && bytes % 1024 == 0; bytes /= 1024) {
        unit++;
    }
    weft_size_text_t label;
    snprintf(label.text, sizeof label.text, "%zu %s", bytes, units[unit]);
    return label;
}
