#include "weft/base/json.h"

#include <assert.h>
#include <inttypes.h>

#include "weft/base/utf8.h"

static void quote(FILE *out, const char *text)
{
    fputc('"', out);
    while (*text != '\0') {
        unsigned character = 0;
        const size_t length = weft_utf8_decode(text, &character);
        if (length == 0) {
            fputs(WEFT_UTF8_REPLACEMENT, out);
        } else if (character < ' ' || character == '"' || character == '\\') {
            fprintf(out, "\\u%04x", character);
        } else {
            fwrite(text, 1, length, out);
        }
        text += length > 0 ? length : 1;
    }
    fputc('"', out);
}

static void new_line(const weft_json_t *json)
{
    fprintf(json->out, "\n%*s", 2 * json->depth, "");
}

static void begin_value(weft_json_t *json, const char *key)
{
    if (json->follows) {
        fputc(',', json->out);
    }
    if (json->depth > 0) {
        new_line(json);
    }
    if (key != NULL) {
        quote(json->out, key);
        fputs(": ", json->out);
    }
    json->follows = true;
}

void weft_json_open(weft_json_t *json, const char *key, char bracket)
{
    begin_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->follows = false;
}

void weft_json_close(weft_json_t *json, char bracket)
{
    assert(json->depth > 0);
    json->depth--;
    if (json->follows) {
        new_line(json);
    }
    fputc(bracket, json->out);
    if (json->depth == 0) {
        fputc('\n', json->out);
    }
    json->follows = true;
}

void weft_json_string(weft_json_t *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text != NULL) {
        quote(json->out, text);
    } else {
        fputs("null", json->out);
    }
}

void weft_json_count(weft_json_t *json, const char *key, uint64_t count)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRIu64, count);
}

void weft_json_known(weft_json_t *json, const char *key, uint64_t count)
{
    if (count != 0) {
        weft_json_count(json, key, count);
    } else {
        weft_json_string(json, key, NULL);
    }
}

/* Not with %f, whose decimal point is that of the application's locale. */
void weft_json_amount(weft_json_t *json, const char *key, double amount)
{
    enum { BILLION = 1000000000 };
    if (amount >= 0 && amount <= 1e19) {
        const uint64_t whole = (uint64_t) amount;
        const uint64_t billionths = (uint64_t) ((amount - (double) whole) * 2 * BILLION + 1) / 2;
        weft_json_count(json, key, whole + billionths / BILLION);
        fprintf(json->out, ".%09" PRIu64, billionths % BILLION);
    } else {
        weft_json_string(json, key, NULL);
    }
}

void weft_json_literal(weft_json_t *json, const char *key, const char *text)
{
    begin_value(json, key);
    fputs(text, json->out);
}

void weft_json_bool(weft_json_t *json, const char *key, bool value)
{
    weft_json_literal(json, key, value ? "true" : "false");
}
