#include "weft/fabric/file/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "weft/base/text.h"

enum { UNIT_BYTES = 24 };

static const double MAX_BITS_PER_SECOND = 1e15;
static const double MAX_NS = 1e11;

static const char *scan_quantity(const char **text, double *value, char unit[UNIT_BYTES])
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", 0); /* built in, so it cannot fail */
    char *end = NULL;
    *value = strtod_l(*text, &end, plain);
    freelocale(plain);
    /* strtod also takes signs, hexadecimal and "inf". */
    if (end == *text || strchr("+-", **text) != NULL ||
        end > *text + strspn(*text, "0123456789.eE+-")) {
        return "it must start with a positive number";
    }
    *text = end;
    if (**text == ',') {
        return "write the number without commas, and with a decimal point if it needs one";
    }
    *text = weft_skip_blanks(*text);
    int length = 0;
    while (length < UNIT_BYTES - 1 && weft_skip_blanks(*text) == *text &&
           strchr("#\n", **text) == NULL) {
        unit[length++] = *(*text)++;
    }
    unit[length] = '\0';
    return NULL;
}

/* Moves *text past the first of `words` that it starts with, in any case. */
static bool take_any(const char **text, const char *const *words)
{
    for (; *words != NULL; words++) {
        if (strncasecmp(*text, *words, strlen(*words)) == 0) {
            *text += strlen(*words);
            return true;
        }
    }
    return false;
}

static double take_prefix(const char **unit)
{
    static const char prefixes[] = "kmgt";
    const char *found = **unit != '\0' ? strchr(prefixes, tolower((unsigned char) **unit)) : NULL;
    if (found == NULL) {
        return 1;
    }
    ++*unit;
    const bool binary = take_any(unit, (const char *const[]){"i", NULL});
    return pow(binary ? 1024 : 1000, (double) (found - prefixes + 1));
}

const char *weft_fabric_scan_rate(const char **text, uint64_t *bits_per_second)
{
    double value = 0;
    char spelling[UNIT_BYTES] = "";
    const char *problem = scan_quantity(text, &value, spelling);
    if (problem != NULL) {
        return problem;
    }

    const char *unit = spelling;
    value *= take_prefix(&unit);
    bool ambiguous = false;
    if (take_any(&unit, (const char *const[]){"bytes", "byte", NULL})) {
        value *= 8;
    } else if (!take_any(&unit, (const char *const[]){"bits", "bit", "be", NULL})) {
        const bool capital = *unit == 'B';
        take_any(&unit, (const char *const[]){"b", NULL});
        value *= capital ? 8 : 1;
        /* A capital B means bytes only where the writer is seen to use small letters too. */
        ambiguous = capital && strchr(unit, 's') == NULL;
    }
    const bool has_unit = unit != spelling;
    take_any(&unit, (const char *const[]){"/second", "/sec", "/s", "ps", NULL});

    if (!has_unit || *unit != '\0') {
        return "it needs a unit such as Mb/s or Gb/s";
    }
    if (ambiguous) {
        return "it could mean bits or bytes. Write Gb/s or Gbit/s for bits, and GB/s for bytes";
    }
    if (!(value >= 1 && value <= MAX_BITS_PER_SECOND)) {
        return "it must be from 1b/s to 1000Tb/s. Leave out a rate that is not known";
    }
    *bits_per_second = (uint64_t) llround(value);
    return NULL;
}

const char *weft_fabric_scan_latency(const char **text, uint64_t *ns)
{
    static const struct {
        const char *prefix;
        double ns;
    } units[] = {{"n", 1}, {"u", 1e3}, {"µ", 1e3}, {"μ", 1e3}, {"m", 1e6}, {"", 1e9}};

    double value = 0;
    char spelling[UNIT_BYTES] = "";
    const char *problem = scan_quantity(text, &value, spelling);
    if (problem != NULL) {
        return problem;
    }
    const char *unit = spelling;
    size_t i = 0;
    while (!take_any(&unit, (const char *const[]){units[i].prefix, NULL})) {
        i++;
    }
    if (!take_any(&unit, (const char *const[]){"secs", "sec", "s", NULL}) || *unit != '\0') {
        return "it needs a unit: ns, us, ms or s";
    }
    value *= units[i].ns;
    if (!(value <= MAX_NS)) {
        return "it must be at most 100s";
    }
    *ns = value < 1 ? 1 : (uint64_t) llround(value); /* 0 would mean unknown */
    return NULL;
}

/* `units` are a factor of 1000 apart. */
static weft_quantity_text_t format_quantity(uint64_t value, const char *const *units)
{
    weft_quantity_text_t result = {"unknown"};
    if (value == 0) {
        return result;
    }
    uint64_t scale = 1;
    for (; units[1] != NULL && value / scale >= 1000; units++) {
        scale *= 1000;
    }
    char *at = result.text + snprintf(result.text, sizeof result.text, "%" PRIu64 "%s",
                                      value / scale, value % scale != 0 ? "." : "");
    for (; value % scale != 0; scale /= 10) {
        *at++ = (char) ('0' + value % scale / (scale / 10));
    }
    memcpy(at, *units, strlen(*units) + 1);
    return result;
}

weft_quantity_text_t weft_fabric_rate_text(uint64_t bits_per_second)
{
    return format_quantity(bits_per_second,
                           (const char *const[]){"b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s", NULL});
}

weft_quantity_text_t weft_fabric_latency_text(uint64_t ns)
{
    return format_quantity(ns, (const char *const[]){"ns", "us", "ms", "s", NULL});
}
