/* What the commands write: files, JSON and XML text. Failures are reported here. */
#ifndef WEFT_TOOL_OUTPUT_H
#define WEFT_TOOL_OUTPUT_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "command.h"
#include "weft/base/save.h"
#include "weft/fabric/fabric.h"

/* Prints to `path`, or to stdout if that is NULL or "-". A file that exists is replaced only by a
 * complete new one, which keeps its permissions. */
weft_exit_t weft_output_save(const char *path, weft_printer_t *print, const void *subject);

/* Says before long work whether weft_output_save() could write there. Changes nothing. */
weft_exit_t weft_output_check(const char *path);

/* A JSON string, in which each byte that is not UTF-8 has become U+FFFD; JSON's null for NULL.
 * Returns NULL when out of memory. Use it for every name, with "o" in json_pack(). */
json_t *weft_json_text(const char *text);

/* A JSON number, or null for an infinity or a NaN. */
json_t *weft_json_number(double value);

/* A JSON integer, or null for 0, which stands for a figure that is not known. */
json_t *weft_json_known(uint64_t value);

/* The link of `arc`: its "ends", from the arc's tail, its rate and its latency, and then the
 * members of the object `more`, which is freed. Returns NULL if that is NULL or memory runs out. */
json_t *weft_json_link(const weft_fabric_t *fabric, weft_arc_t arc, json_t *more);

/* Appends `item` to *array. If either is NULL or memory runs out, frees both and clears *array,
 * so that the failure reaches weft_json_save() through json_pack(). */
void weft_json_append(json_t **array, json_t *item);

/* Saves the members of the object `body` after "format": "weft-KIND" and "version", and frees
 * `body`. A NULL `body` means that memory ran out. `path` is as for weft_output_save(). */
weft_exit_t weft_json_save(const char *path, const char *kind, int version, json_t *body);

/* Prints text for an XML element or a quoted attribute. What XML forbids becomes U+FFFD. */
void weft_xml_text(FILE *out, const char *text);

#endif
