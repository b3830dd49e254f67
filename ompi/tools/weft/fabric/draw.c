/* weft fabric draw */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabric/common.h"
#include "fabric/sketch.h"

enum { TITLE_BYTES = 512 };

static struct {
    const char *file;
    const char *output;
    const char *hosts;
} settings;

static bool has_extension(const char *extension)
{
    const char *dot = settings.output != NULL ? strrchr(basename(settings.output), '.') : NULL;
    return dot != NULL && strcasecmp(dot, extension) == 0;
}

static void write_title(const weft_fabric_t *fabric, char title[TITLE_BYTES])
{
    int hosts = 0;
    for (int v = 0; v < fabric->vertex_count; v++) {
        hosts += weft_is_host(fabric, v);
    }
    const int switches = fabric->vertex_count - hosts;
    snprintf(title, TITLE_BYTES, "%s: %d host%s, %d switch%s, %d link%s",
             basename(weft_input_path(settings.file)), hosts, weft_plural(hosts), switches,
             switches == 1 ? "" : "es", fabric->link_count, weft_plural(fabric->link_count));
}

static weft_exit_t draw(const weft_fabric_t *fabric)
{
    char title[TITLE_BYTES];
    write_title(fabric, title);
    const double *loads = NULL;

    weft_sketch_t sketch;
    weft_error_t error;
    weft_exit_t code = WEFT_EXIT_OK;
    if (weft_sketch_make(fabric, loads, &sketch, &error) != WEFT_OK) {
        code = weft_fail("%s: %s", settings.file, error.text);
    }
    sketch.title = title;
    if (code == WEFT_EXIT_OK && (has_extension(".dot") || has_extension(".gv"))) {
        code = weft_output_save(settings.output, weft_sketch_print_dot, &sketch);
    } else if (code == WEFT_EXIT_OK) {
        code = weft_sketch_lay_out(&sketch) == WEFT_OK
                   ? weft_output_save(settings.output, weft_sketch_print_svg, &sketch)
                   : weft_fail("out of memory");
    }
    weft_sketch_free(&sketch);
    return code;
}

static weft_exit_t run(void)
{
    if (has_extension(".png") || has_extension(".pdf") || has_extension(".jpg")) {
        return weft_misuse("it writes .svg and .dot. rsvg-convert makes other formats from SVG");
    }
    if (weft_check_hosts_option(settings.hosts) != WEFT_EXIT_OK) {
        return WEFT_EXIT_USAGE;
    }
    weft_fabric_t *fabric = settings.hosts != NULL
                                ? weft_fabric_load_part(settings.file, settings.hosts)
                                : weft_fabric_load(settings.file);
    const weft_exit_t code = fabric != NULL ? draw(fabric) : WEFT_EXIT_FAILURE;
    weft_fabric_destroy(fabric);
    return code;
}

static const weft_option_t options[] = {
    {.value = "FILE",
     .help = "a fabric file, or - for standard input",
     .required = true,
     .file = &settings.file},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "write there instead of to standard output; as DOT if it ends in .dot",
     .file = &settings.output},
    {.name = "hosts",
     .value = "LIST",
     .help = "draw only what a job on these hosts uses, such as 'node[01-16]'",
     .text = &settings.hosts},
    {0},
};

const weft_command_t weft_command_fabric_draw = {
    .name = "fabric draw",
    .summary = "draw a fabric as SVG",
    .description = "Draws hosts, switches and links. Parallel links are one line. Above 32 hosts, "
                   "those that are wired alike share a box. A browser shows each line's ports when "
                   "you point at it.",
    .example = "weft fabric draw site.fabric -o site.svg",
    .options = options,
    .run = run,
};
