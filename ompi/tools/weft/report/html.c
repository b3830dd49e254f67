/* `weft report --html`: one page, which loads nothing and runs nothing. */
#include <math.h>
#include <string.h>

#include "cli/memory.h"
#include "draw/diagram.h"
#include "report/explain.h"

enum { MAX_ROWS = 40 };

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; max-width: 70em; margin: 2em "
    "auto; padding: 0 1em }\n"
    "h1, p { overflow-wrap: anywhere } h1 { font-size: 1.5em } h2 { font-size: 1.1em; margin-top: "
    "2em }\n"
    ".verdict { background: #f6f8fa; border-left: 4px solid #0072b2; padding: .5em 1em }\n"
    ".verdict p { margin: .3em 0 } .wide { overflow-x: auto } svg { max-width: 100%; height: auto "
    "}\n"
    "table { border-collapse: collapse } th { text-align: left }\n"
    "th, td { padding: .2em .8em; border-bottom: 1px solid #d1d9e0; white-space: nowrap }\n"
    ".number { text-align: right; font-variant-numeric: tabular-nums }\n"
    "</style>\n";

static void print_fabric(FILE *out, const weft_job_report_t *report)
{
    const weft_fabric_t *fabric = report->fabric;
    double *loads = weft_tool_alloc(2 * (size_t) fabric->link_count, sizeof *loads);
    const char **faults = weft_tool_alloc(fabric->link_count, sizeof *faults);
    bool has_loads = false;
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count; arc++) {
        const weft_reported_link_t *link = &report->links[arc / 2];
        has_loads |= !isnan(weft_tool_story_load(report, arc));
        loads[arc] = fmax(0, weft_tool_story_load(report, arc));
        faults[arc / 2] = link->is_slow                         ? "slow"
                          : strcasecmp(link->status, "up") != 0 ? link->status
                                                                : NULL;
    }
    weft_tool_diagram_t diagram = {
        .fabric = fabric,
        .title = has_loads ? "The share of the job's time that each link was busy" : "The links",
        .loads = has_loads ? loads : NULL,
        .faults = faults};
    weft_tool_diagram_build(&diagram);
    char *svg = weft_tool_diagram_fits(&diagram) ? weft_tool_diagram_svg(&diagram) : NULL;
    const char *element = svg != NULL ? strstr(svg, "<svg") : NULL;
    fprintf(out, "<h2>The fabric</h2>\n%s",
            element != NULL
                ? element
                : "<p>It has too many unlike parts to draw, or Graphviz lacks its plugins.</p>\n");
    free(svg);
}

void weft_tool_story_print_html(FILE *out, const void *story)
{
    const weft_job_story_t *told = story;
    fputs(HEAD, out);
    for (const char *const *tag = (const char *const[]){"title", "h1", NULL}; *tag != NULL; tag++) {
        fprintf(out, "<%s>Weft: job ", *tag);
        weft_tool_xml_text(out, told->report->job);
        fprintf(out, "</%s>\n", *tag);
    }
    fputs("<div class=\"verdict\">\n", out);
    for (int i = 0; i < told->line_count; i++) {
        fputs("<p>", out);
        weft_tool_xml_text(out, told->lines[i]);
        fputs("</p>\n", out);
    }
    fputs("</div>\n", out);
    if (told->report->fabric->link_count > 0) {
        print_fabric(out, told->report);
    }
    for (int i = 0; i < told->table_count; i++) {
        weft_tool_table_print_html(out, &told->tables[i], MAX_ROWS);
    }
    fputs("</html>\n", out);
}
