#include "cli/output.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/memory.h"
#include "weft/base/utf8.h"
#include "weft/base/words.h"

static bool means_stdout(const char *path)
{
    return path == NULL || strcmp(path, "-") == 0;
}

static weft_exit_t outcome(const char *path, int error)
{
    return error == 0 ? WEFT_EXIT_OK : weft_tool_fail("cannot write %s: %s", path, strerror(error));
}

weft_exit_t weft_tool_output_check(const char *path)
{
    return means_stdout(path) ? WEFT_EXIT_OK : outcome(path, weft_save_check(path));
}

weft_exit_t weft_tool_output_save(const char *path, weft_printer_t *print, const void *subject)
{
    if (means_stdout(path)) {
        print(stdout, subject); /* main() checks stdout */
        return WEFT_EXIT_OK;
    }
    return outcome(path, weft_save(path, print, subject));
}

void weft_tool_print_text(FILE *out, const void *text)
{
    fputs(text, out);
}

char *weft_tool_output_text(weft_printer_t *print, const void *subject)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *out = weft_tool_need(open_memstream(&text, &bytes));
    print(out, subject);
    weft_tool_need_ok(ferror(out) == 0 && fclose(out) == 0);
    return text;
}

bool weft_tool_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return a != NULL && b != NULL && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

weft_json_t weft_tool_json_begin(FILE *out, const char *kind, int version)
{
    weft_json_t json = {.out = out};
    weft_json_open(&json, NULL, '{');
    weft_json_string(&json, "format", weft_tool_format("weft-%s", kind));
    weft_json_count(&json, "version", version);
    return json;
}

/* The command never leaves the C locale. ".0" keeps a whole number a real for typed readers. */
void weft_tool_json_real(weft_json_t *json, const char *key, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.12g", value);
    WEFT_APPEND(text, "%s", strpbrk(text, ".e") == NULL ? ".0" : "");
    weft_json_literal(json, key, isfinite(value) ? text : "null");
}

void weft_tool_json_pair(weft_json_t *json, const char *key1, const char *text1, const char *key2,
                         const char *text2)
{
    weft_json_open(json, NULL, '{');
    weft_json_string(json, key1, text1);
    weft_json_string(json, key2, text2);
    weft_json_close(json, '}');
}

void weft_tool_json_open_link(weft_json_t *json, const weft_fabric_t *fabric, weft_arc_t arc,
                              const char *const *ports)
{
    weft_json_open(json, NULL, '{');
    weft_json_open(json, "ends", '[');
    for (int end = 0; end < 2; end++, arc = weft_fabric_arc_reverse(arc)) {
        weft_tool_json_pair(json, "name", fabric->vertices[weft_fabric_arc_tail(fabric, arc)].name,
                            "port", ports != NULL ? ports[end] : weft_fabric_arc_port(fabric, arc));
    }
    weft_json_close(json, ']');
    weft_json_known(json, "bits_per_second", fabric->links[arc / 2].bits_per_second);
    weft_json_known(json, "latency_ns", fabric->links[arc / 2].latency_ns);
}

void weft_tool_xml_text(FILE *out, const char *text)
{
    while (*text != '\0') {
        unsigned character = 0;
        const size_t length = weft_utf8_decode(text, &character);
        if (length == 0 || character < ' ' || character == 0xfffe || character == 0xffff) {
            fputs(WEFT_UTF8_REPLACEMENT, out);
        } else if (length == 1 && strchr("<>&\"'", *text) != NULL) {
            fprintf(out, "&#%u;", character);
        } else {
            fwrite(text, 1, length, out);
        }
        text += length > 0 ? length : 1;
    }
}
