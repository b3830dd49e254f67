/* The fabric file's writer. */
#include "weft/fabric/file/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "weft/fabric/file/units.h"

enum { MAX_DIGITS = 9 };

/* A name cut around its last number. */
typedef struct numbered {
    const char *name;
    int prefix_length;
    int digits; /* 0 if the name cannot join a list */
    long number;
} numbered_t;

static bool is_plain(const char *text, const char *also)
{
    const char *at = text;
    while (isalnum((unsigned char) *at) || (*at != '\0' && strchr(also, *at) != NULL)) {
        at++;
    }
    return *at == '\0';
}

/* A name that starts like a number could be taken for a rate. */
static bool is_plain_name(const char *name)
{
    return is_plain(name, "-_./+@") && !isdigit((unsigned char) *name) && *name != '.';
}

static void write_text(FILE *out, const char *text, bool plain)
{
    if (plain) {
        fputs(text, out);
        return;
    }
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *) text; *c != '\0'; c++) {
        if (*c < ' ' || *c == 0x7f) {
            fprintf(out, "\\x%02x", *c);
        } else {
            fprintf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
        }
    }
    fputc('"', out);
}

static numbered_t first_end(const weft_fabric_t *fabric, int link)
{
    const char *name = fabric->vertices[fabric->links[link].vertex[0]].name;
    int end = (int) strcspn(name, ".");
    while (end > 0 && !isdigit((unsigned char) name[end - 1])) {
        end--;
    }
    int start = end;
    while (start > 0 && isdigit((unsigned char) name[start - 1])) {
        start--;
    }
    if (end - start > MAX_DIGITS || !is_plain_name(name)) {
        return (numbered_t){.name = name};
    }
    return (numbered_t){name, start, end - start, strtol(name + start, NULL, 10)};
}

static const char *suffix_of(const numbered_t *name)
{
    return name->name + name->prefix_length + name->digits;
}

static bool same_port(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* Whether two links differ only in the numbers in their first ends' names. */
static bool share_a_line(const weft_fabric_t *fabric, int first, int other)
{
    const weft_link_t *a = &fabric->links[first];
    const weft_link_t *b = &fabric->links[other];
    const numbered_t x = first_end(fabric, first);
    const numbered_t y = first_end(fabric, other);
    return a->vertex[1] == b->vertex[1] && same_port(a->port[0], b->port[0]) &&
           same_port(a->port[1], b->port[1]) && a->bits_per_second == b->bits_per_second &&
           a->latency_ns == b->latency_ns && x.digits > 0 && y.digits > 0 &&
           x.prefix_length == y.prefix_length &&
           strncmp(x.name, y.name, (size_t) x.prefix_length) == 0 &&
           strcmp(suffix_of(&x), suffix_of(&y)) == 0;
}

/* Whether a range that starts at `first` would spell `name` in its place `step`. */
static bool continues(const numbered_t *first, const numbered_t *name, int step)
{
    return name->number == first->number + step &&
           name->digits == snprintf(NULL, 0, "%0*ld", first->digits, name->number);
}

static void write_list(const weft_fabric_t *fabric, int begin, int end, FILE *out)
{
    const numbered_t pattern = first_end(fabric, begin);
    fprintf(out, "%.*s", pattern.prefix_length, pattern.name);
    for (int link = begin; link < end;) {
        const numbered_t first = first_end(fabric, link);
        fprintf(out, "%c%0*ld", link == begin ? '[' : ',', first.digits, first.number);
        int length = 1;
        for (link++; link < end; link++, length++) {
            const numbered_t next = first_end(fabric, link);
            if (!continues(&first, &next, length)) {
                break;
            }
        }
        if (length > 1) {
            fprintf(out, "-%0*ld", first.digits, first.number + length - 1);
        }
    }
    fprintf(out, "]%s", suffix_of(&pattern));
}

void weft_fabric_write_port(const char *port, FILE *out)
{
    if (port != NULL) {
        fputc(':', out);
        write_text(out, port, is_plain(port, "-_./+@:*"));
    }
}

void weft_fabric_write_name(const char *name, FILE *out)
{
    write_text(out, name, is_plain_name(name));
}

void weft_fabric_write_end(const weft_fabric_t *fabric, weft_arc_t arc, FILE *out)
{
    weft_fabric_write_name(fabric->vertices[weft_fabric_arc_tail(fabric, arc)].name, out);
    weft_fabric_write_port(weft_fabric_arc_port(fabric, arc), out);
}

/* Writes links [begin, end) as one statement. */
static void write_statement(const weft_fabric_t *fabric, int begin, int end, FILE *out)
{
    const weft_link_t *link = &fabric->links[begin];
    fputs("link ", out);
    if (end - begin > 1) {
        write_list(fabric, begin, end, out);
        weft_fabric_write_port(link->port[0], out);
    } else {
        weft_fabric_write_end(fabric, 2 * begin, out);
    }
    fputc(' ', out);
    weft_fabric_write_end(fabric, 2 * begin + 1, out);
    if (link->bits_per_second != 0) {
        fprintf(out, " %s", weft_fabric_rate_text(link->bits_per_second).text);
    }
    if (link->latency_ns != 0) {
        fprintf(out, " latency=%s", weft_fabric_latency_text(link->latency_ns).text);
    }
    fputc('\n', out);
}

void weft_fabric_write(const weft_fabric_t *fabric, FILE *out)
{
    fputs("version 1\n", out);
    for (int begin = 0, end = 1; begin < fabric->link_count; begin = end++) {
        /* Parallel cables are easier to see on lines of their own. */
        while (end < fabric->link_count && share_a_line(fabric, begin, end) &&
               fabric->links[end].vertex[0] != fabric->links[end - 1].vertex[0]) {
            end++;
        }
        write_statement(fabric, begin, end, out);
    }
}
