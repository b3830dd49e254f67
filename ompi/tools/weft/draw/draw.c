/* weft fabric draw */
#include <string.h>
#include <strings.h>

#include "cli/memory.h"
#include "draw/diagram.h"
#include "fabric/load.h"
#include "plan/preview.h"
#include "weft/base/size.h"
#include "weft/base/words.h"

enum { NO_COLLECTIVE = -1 };

static struct {
    const char *file;
    const char *output;
    const char *hosts;
    weft_preview_request_t call;
} settings = {.call.collective = NO_COLLECTIVE};

static bool has_extension(const char *extension)
{
    const char *dot = settings.output != NULL ? strrchr(basename(settings.output), '.') : NULL;
    return dot != NULL && strcasecmp(dot, extension) == 0;
}

static weft_exit_t draw(const weft_fabric_t *fabric, const double *loads, const char *subject)
{
    const char *title =
        weft_tool_format("%s: %s", basename(weft_tool_input_path(settings.file)), subject);
    weft_tool_diagram_t diagram = {.fabric = fabric, .title = title, .loads = loads};
    weft_tool_diagram_build(&diagram);
    if (!weft_tool_diagram_fits(&diagram)) {
        return weft_tool_fail("%s: the picture would have %d boxes and %d lines, and the limits "
                              "are %d and %d. Draw a part of the fabric with --hosts",
                              settings.file, diagram.box_count, diagram.edge_count, WEFT_MAX_BOXES,
                              WEFT_MAX_EDGES);
    }
    return weft_tool_diagram_save(&diagram, settings.output,
                                  has_extension(".dot") || has_extension(".gv"));
}

static weft_exit_t draw_wiring(const weft_fabric_t *fabric)
{
    const int hosts = fabric->host_count;
    const int switches = fabric->vertex_count - hosts;
    return draw(fabric, NULL,
                weft_tool_format("%d host%s, %d switch%s, %d link%s", hosts, weft_plural(hosts),
                                 switches, switches == 1 ? "" : "es", fabric->link_count,
                                 weft_plural(fabric->link_count)));
}

static weft_exit_t draw_call(const weft_fabric_t *fabric)
{
    weft_preview_t preview;
    weft_tool_preview(fabric, &settings.call, &preview);
    const weft_forecast_t *forecast = &preview.forecast;
    double *loads = weft_tool_alloc(2 * (size_t) fabric->link_count, sizeof *loads);
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count && forecast->predicted_ns > 0; arc++) {
        loads[arc] = (double) forecast->busy_ns[arc] / (double) forecast->predicted_ns;
    }
    const char *name = weft_tool_preview_collective(settings.call.collective);
    const bool sized = strcmp(name, "barrier") != 0;
    const char *subject = weft_tool_format(
        "%s%s%s on %d ranks, by %s%s", name, sized ? " of " : "",
        sized ? weft_size_text(settings.call.bytes, " ").text : "", preview.ranks,
        weft_tool_preview_choice(&preview)->algorithm, forecast->rated ? "" : "; rates assumed");
    weft_tool_preview_clear(&preview);
    return draw(fabric, loads, subject);
}

static weft_exit_t run(void)
{
    if (has_extension(".png") || has_extension(".pdf") || has_extension(".jpg")) {
        return weft_tool_fail_usage(
            "it writes .svg and .dot. rsvg-convert makes other formats from SVG");
    }
    const bool loaded = settings.call.collective != NO_COLLECTIVE;
    weft_fabric_t *fabric = loaded ? weft_tool_fabric_load_job(settings.file, settings.hosts)
                            : settings.hosts != NULL
                                ? weft_tool_fabric_load_part(settings.file, settings.hosts)
                                : weft_tool_fabric_load(settings.file);
    const weft_exit_t code = loaded ? draw_call(fabric) : draw_wiring(fabric);
    weft_fabric_destroy(fabric);
    return code;
}

/* clang-format off */
static const weft_option_t options[] = {
    {.value = "FILE", .file = &settings.file, .required = true,
     .help = "a fabric file, or - for standard input"},
    {.name = "output", .letter = 'o', .value = "FILE", .file = &settings.output,
     .help = "write there instead of to standard output; as DOT if it ends in .dot"},
    {.name = "hosts", .value = "LIST", .hosts = &settings.hosts,
     .help = "draw only what a job on these hosts uses, such as 'node[01-16]'"},
    {.name = "collective", .value = "NAME", .choice = &settings.call.collective,
     .choices = weft_tool_preview_collective,
     .help = "show how busy this collective keeps each link"},
    {.name = "bytes", .value = "N", .size = &settings.call.bytes, .preset = "4MiB",
     .help = "its size, as for weft plan"},
    {.name = "ranks-per-host", .value = "N", .count = &settings.call.ranks_per_host, .preset = "1",
     .least = 1, .help = "its ranks on each host"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_fabric_draw = {
    .name = "fabric draw",
    .summary = "draw a fabric as SVG",
    .description = "Draws hosts, switches and links. Parallel links are one line. Above 32 hosts, "
                   "those that are wired alike share a box, and so do switches if that leaves over "
                   "48 boxes. A browser shows each line's ports when "
                   "you point at it.\n"
                   "With --collective, a line shows the share of the call's predicted time for "
                   "which its busiest link is busy, in the busier direction.",
    .example = "weft fabric draw site.fabric -o site.svg\n"
               "weft fabric draw site.fabric --collective allreduce --bytes 64M -o load.svg",
    .options = options,
    .run = run,
};
