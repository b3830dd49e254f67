/* A streaming writer of indented JSON, so that a job needs no library for its report.
 * `key` is NULL for an element of an array, and for the whole document. The caller checks `out`. */
#ifndef WEFT_BASE_JSON_H
#define WEFT_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Starts as zeros, but for `out`. */
typedef struct weft_json {
    FILE *out;
    int depth;
    bool follows; /* the open object or array has a value already */
} weft_json_t;

/* `bracket` is one of { [ and then the matching one of } ]. */
void weft_json_open(weft_json_t *json, const char *key, char bracket);
void weft_json_close(weft_json_t *json, char bracket);

/* Each byte that is not UTF-8 becomes U+FFFD. NULL becomes null. */
void weft_json_string(weft_json_t *json, const char *key, const char *text);

void weft_json_count(weft_json_t *json, const char *key, uint64_t count);

/* Null for 0, which stands for a figure that is not known. */
void weft_json_known(weft_json_t *json, const char *key, uint64_t count);

/* With nine decimals, in any locale. What is not a number from 0 to 10^19 becomes null. */
void weft_json_amount(weft_json_t *json, const char *key, double amount);

void weft_json_bool(weft_json_t *json, const char *key, bool value);

/* Writes `text`, which must be a JSON value already, such as "null". */
void weft_json_literal(weft_json_t *json, const char *key, const char *text);

#endif
