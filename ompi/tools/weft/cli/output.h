/* What the commands write: files, JSON and XML text. Failures are reported here. */
#ifndef WEFT_TOOL_CLI_OUTPUT_H
#define WEFT_TOOL_CLI_OUTPUT_H

#include <stdint.h>
#include <stdio.h>

#include "cli/command.h"
#include "weft/base/json.h"
#include "weft/base/save.h"
#include "weft/fabric/fabric.h"

/* Prints to `path`, or to stdout if that is NULL or "-". A file that exists is replaced only by a
 * complete new one, which keeps its permissions. */
weft_exit_t weft_tool_output_save(const char *path, weft_printer_t *print, const void *subject);

/* A weft_printer_t of a string. */
void weft_tool_print_text(FILE *out, const void *text);

/* What `print` prints, for the caller to free. */
char *weft_tool_output_text(weft_printer_t *print, const void *subject);

/* Says before long work whether weft_tool_output_save() could write there. Changes nothing. */
weft_exit_t weft_tool_output_check(const char *path);

/* Whether both are paths of one file that exists. Accepts NULL. */
bool weft_tool_same_file(const char *a, const char *b);

/* Opens a document with "format": "weft-KIND" and its version. The caller closes the '{'. */
weft_json_t weft_tool_json_begin(FILE *out, const char *kind, int version);

/* A real number of twelve significant digits, or null for an infinity or a NaN. */
void weft_tool_json_real(weft_json_t *json, const char *key, double value);

/* An array's element that is an object of two strings. */
void weft_tool_json_pair(weft_json_t *json, const char *key1, const char *text1, const char *key2,
                         const char *text2);

/* Opens an object with the link of `arc`: its "ends" from the arc's tail, its rate and its latency.
 * The ends' `ports` are the fabric's if that is NULL. The caller closes the '{'. */
void weft_tool_json_open_link(weft_json_t *json, const weft_fabric_t *fabric, weft_arc_t arc,
                              const char *const *ports);

/* Prints text for an XML element or a quoted attribute. What XML forbids becomes U+FFFD. */
void weft_tool_xml_text(FILE *out, const char *text);

#endif
