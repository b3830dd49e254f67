/* Tables, as text or as HTML. They are in the command's bookkeeping memory. */
#ifndef WEFT_TOOL_CLI_TABLE_H
#define WEFT_TOOL_CLI_TABLE_H

#include <stdint.h>
#include <stdio.h>

enum { WEFT_MAX_COLUMNS = 12 };

typedef struct weft_tool_table {
    const char *title;
    const char
        *headings[WEFT_MAX_COLUMNS]; /* up to a NULL. One that starts with '>' is of numbers */
    int row_count;
    struct weft_tool_row *first;
    struct weft_tool_row *last;
} weft_tool_table_t;

/* Adds a row, with a cell for each heading. Borrows the strings. */
void weft_tool_table_add(weft_tool_table_t *table, const char *const *cells);

/* Each prints nothing of an empty table, and says how many rows are past `most`. */
void weft_tool_table_print(FILE *out, const weft_tool_table_t *table, int most);
void weft_tool_table_print_html(FILE *out, const weft_tool_table_t *table, int most);

/* A copy that is safe for a terminal: no control characters, and only UTF-8. */
const char *weft_tool_printable(const char *text);

/* Rounded, for people. NaN becomes "-". */
const char *weft_tool_seconds_text(double seconds);
const char *weft_tool_bytes_text(double bytes);
const char *weft_tool_percent_text(double share);
const char *weft_tool_count_text(uint64_t count);

#endif
