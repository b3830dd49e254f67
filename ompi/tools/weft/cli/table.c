#include "cli/table.h"

#include <math.h>
#include <string.h>

#include "cli/memory.h"
#include "cli/output.h"
#include "weft/base/minmax.h"
#include "weft/base/utf8.h"

typedef struct weft_tool_row {
    struct weft_tool_row *next;
    const char *cells[WEFT_MAX_COLUMNS];
} row_t;

void weft_tool_table_add(weft_tool_table_t *table, const char *const *cells)
{
    row_t *row = weft_tool_alloc(1, sizeof *row);
    for (int i = 0; table->headings[i] != NULL; i++) {
        row->cells[i] = cells[i];
    }
    *(table->row_count++ == 0 ? &table->first : &table->last->next) = row;
    table->last = row;
}

const char *weft_tool_printable(const char *text)
{
    char *copy = weft_tool_alloc(strlen(text) + 1, 1);
    for (char *end = copy; *text != '\0';) {
        unsigned character = 0;
        const size_t length = weft_utf8_decode(text, &character);
        const bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
        end = length == 0 || is_control ? mempcpy(end, "?", 1) : mempcpy(end, text, length);
        text += weft_max(length, 1);
    }
    return copy;
}

static bool is_numeric(const weft_tool_table_t *table, int column)
{
    return table->headings[column][0] == '>';
}

/* The headings, as the row before the first. */
static row_t head_of(const weft_tool_table_t *table)
{
    row_t head = {.next = table->first};
    for (int i = 0; table->headings[i] != NULL; i++) {
        head.cells[i] = table->headings[i] + is_numeric(table, i);
    }
    return head;
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text != '\0'; text++) {
        width += (*text & 0xc0) != 0x80;
    }
    return width;
}

static void print_row(FILE *out, const weft_tool_table_t *table, const row_t *row,
                      const int *widths)
{
    for (int i = 0; table->headings[i] != NULL; i++) {
        const char *cell = weft_tool_printable(row->cells[i]);
        const int gap = widths[i] - width_of(cell);
        const bool pads = !is_numeric(table, i) && table->headings[i + 1] != NULL;
        fprintf(out, "  %*s%s%*s", is_numeric(table, i) ? gap : 0, "", cell, pads ? gap : 0, "");
    }
    fputc('\n', out);
}

void weft_tool_table_print(FILE *out, const weft_tool_table_t *table, int most)
{
    if (table->row_count == 0) {
        return;
    }
    const row_t head = head_of(table);
    int widths[WEFT_MAX_COLUMNS] = {0};
    int left = most;
    for (const row_t *row = &head; row != NULL && left-- >= 0; row = row->next) {
        for (int i = 0; table->headings[i] != NULL; i++) {
            widths[i] = (int) weft_max(widths[i], width_of(weft_tool_printable(row->cells[i])));
        }
    }
    fprintf(out, "\n%s\n", weft_tool_printable(table->title));
    left = most;
    for (const row_t *row = &head; row != NULL && left-- >= 0; row = row->next) {
        print_row(out, table, row, widths);
    }
    if (table->row_count > most) {
        fprintf(out, "  and %d more\n", table->row_count - most);
    }
}

void weft_tool_table_print_html(FILE *out, const weft_tool_table_t *table, int most)
{
    if (table->row_count == 0) {
        return;
    }
    fputs("<h2>", out);
    weft_tool_xml_text(out, table->title);
    fputs("</h2>\n<div class=\"wide\"><table>\n", out);
    const row_t head = head_of(table);
    int left = most;
    for (const row_t *row = &head; row != NULL && left-- >= 0; row = row->next) {
        const char *tag = row == &head ? "th" : "td";
        fputs("<tr>", out);
        for (int i = 0; table->headings[i] != NULL; i++) {
            fprintf(out, "<%s%s>", tag, is_numeric(table, i) ? " class=\"number\"" : "");
            weft_tool_xml_text(out, row->cells[i]);
            fprintf(out, "</%s>", tag);
        }
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
    if (table->row_count > most) {
        fprintf(out, "<p>and %d more</p>\n", table->row_count - most);
    }
}

/* Three digits, in the largest of the units that leaves a whole part. */
static const char *scaled_text(double value, double step, const char *const *units)
{
    if (!isfinite(value)) {
        return "-";
    }
    for (; value >= step && units[1] != NULL; units++) {
        value /= step;
    }
    return weft_tool_format(value < 999.5 ? "%.3g %s" : "%.0f %s", value, *units);
}

const char *weft_tool_seconds_text(double seconds)
{
    return seconds < 1e-9
               ? "0"
               : scaled_text(1e6 * seconds, 1000, (const char *const[]){"us", "ms", "s", NULL});
}

const char *weft_tool_bytes_text(double bytes)
{
    return scaled_text(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

const char *weft_tool_percent_text(double share)
{
    return isfinite(share) ? weft_tool_format("%.0f%%", 100 * share) : "-";
}

const char *weft_tool_count_text(uint64_t count)
{
    return weft_tool_format("%ju", (uintmax_t) count);
}
