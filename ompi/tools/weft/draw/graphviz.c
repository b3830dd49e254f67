/* Writes a diagram as DOT, and has Graphviz turn that into SVG. */
#include <gvc.h>
#include <math.h>
#include <string.h>

#include "cli/memory.h"
#include "draw/diagram.h"
#include "weft/base/minmax.h"
#include "weft/fabric/file/units.h"

enum {
    MAX_COLOURS = 6,
    MAX_LABELLED_EDGES = 40,
    /* Above this, `dot` mixes up a fat tree's pods, and in the end takes minutes. */
    MAX_DOT_EDGES = 64,
    MAX_DOT_EDGES_IF_FLAT = 500,      /* only `dot` can arch an edge within a tier */
    NEATO_BUDGET = 100 * 1000 * 1000, /* its iterations, times the pairs of boxes */
    MAX_ORDERED_TIERS = 4,
    CHARACTER_POINTS = 8,
    LABEL_WIDTH = 34,
    LABEL_HEIGHT = 15,
};

/* For kinds of edge; the last is for all that the legend has no room for. */
static const char *const COLOURS[MAX_COLOURS + 1] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                     "#e69f00", "#56b4e9", "#8c959f"};

static const struct {
    double below;
    const char *colour;
    const char *text;
} HEATS[] = {{0.005, "#c9d1d9", "idle"},
             {0.25, "#56b4e9", "under 25% busy"},
             {0.5, "#0072b2", "25 to 50%"},
             {0.8, "#e69f00", "50 to 80%"},
             {INFINITY, "#c62828", "over 80%"}};

typedef struct writer {
    FILE *out;
    const weft_tool_diagram_t *diagram;
    bool captioned;     /* every edge gets a label */
    bool places_labels; /* of loads, rather than leave that to Graphviz */
    double thinnest;    /* the least capacity of an edge, if any is known */
    int kind_count;     /* of edges, by caption; the one past MAX_COLOURS stands for the rest */
    const char *kinds[MAX_COLOURS + 1];
} writer_t;

static double edge_capacity(const weft_tool_diagram_t *diagram, const weft_tool_edge_t *edge)
{
    const uint64_t rate = diagram->fabric->links[edge->arc / 2].bits_per_second;
    return (double) rate * edge->cables;
}

/* Such as "2 × 100Gb/s"; empty for one cable of unknown rate. */
static const char *edge_caption(const weft_tool_diagram_t *diagram, const weft_tool_edge_t *edge)
{
    const uint64_t rate = diagram->fabric->links[edge->arc / 2].bits_per_second;
    if (edge->cables > 1) {
        return weft_tool_format("%d × %s", edge->cables,
                                rate != 0 ? weft_fabric_rate_text(rate).text : "cable");
    }
    return rate != 0 ? weft_tool_format("%s", weft_fabric_rate_text(rate).text) : "";
}

/* Also enters a new kind of edge in the legend. */
static const char *edge_colour(writer_t *writer, const weft_tool_edge_t *edge)
{
    int i = 0;
    if (writer->diagram->loads != NULL) {
        while (edge->load >= HEATS[i].below) {
            i++;
        }
        return HEATS[i].colour;
    }
    const char *caption = edge_caption(writer->diagram, edge);
    while (i < writer->kind_count && i < MAX_COLOURS && strcmp(writer->kinds[i], caption) != 0) {
        i++;
    }
    writer->kinds[i] = i < MAX_COLOURS ? caption : "others";
    writer->kind_count += i == writer->kind_count;
    return COLOURS[i];
}

/* Graphviz expands entities, and backslash escapes: once in a label, and twice in a tooltip. */
static void print_escaped(FILE *out, const char *text, const char *backslash)
{
    for (char *rest = weft_tool_format("%s", text); rest != NULL;
         fputs(rest != NULL ? backslash : "", out)) {
        weft_tool_xml_text(out, strsep(&rest, "\\"));
    }
}

static void print_tooltip_end(FILE *out, const weft_fabric_t *fabric, weft_arc_t arc)
{
    print_escaped(out, fabric->vertices[weft_fabric_arc_tail(fabric, arc)].name, "\\\\\\\\");
    if (weft_fabric_arc_port(fabric, arc) != NULL) {
        fputc(':', out);
        print_escaped(out, weft_fabric_arc_port(fabric, arc), "\\\\\\\\");
    }
}

static bool shows_loads(const weft_tool_diagram_t *diagram)
{
    return diagram->loads != NULL && diagram->edge_count <= MAX_LABELLED_EDGES;
}

static bool is_flat(const weft_tool_diagram_t *diagram, const weft_tool_edge_t *edge)
{
    return diagram->boxes[edge->box[0]].tier == diagram->boxes[edge->box[1]].tier;
}

static void print_edge(writer_t *writer, const weft_tool_edge_t *edge)
{
    FILE *out = writer->out;
    const weft_tool_diagram_t *diagram = writer->diagram;
    const bool rises = diagram->boxes[edge->box[0]].tier <= diagram->boxes[edge->box[1]].tier;
    const double weight = log2(fmax(1, edge_capacity(diagram, edge) / writer->thinnest));
    const char *caption = edge_caption(diagram, edge);
    fprintf(out, "    b%d -- b%d [color=\"%s\", penwidth=%.1f, tooltip=\"", edge->box[!rises],
            edge->box[rises], edge_colour(writer, edge), fmin(1.5 + 0.7 * weight, 5));
    print_tooltip_end(out, diagram->fabric, edge->arc);
    fputs(" – ", out);
    print_tooltip_end(out, diagram->fabric, weft_fabric_arc_reverse(edge->arc));
    const char *busy =
        diagram->loads != NULL ? weft_tool_format(", %.0f%% busy", 100 * edge->load) : "";
    fprintf(out, " %s%s\"", caption, busy);
    const char *fault = weft_tool_diagram_fault(diagram, edge->arc);
    if (fault != NULL) {
        fputs(", style=dashed, penwidth=3", out);
    }
    if (fault != NULL && !writer->places_labels) {
        fprintf(out, ", fontcolor=\"#c62828\", label=\"%s\"", fault);
    } else if (writer->captioned) {
        fprintf(out, ", label=\"%s%s\"", caption, busy);
    } else if (shows_loads(diagram) && !writer->places_labels) {
        /* Between tiers, near the lower end, since edges cross in the middle. Within a tier, in the
         * middle, where the layout makes room. */
        fprintf(out,
                ", %s=<<table border=\"0\" bgcolor=\"white\" cellpadding=\"0\"><tr><td>"
                "%.0f%%</td></tr></table>>",
                is_flat(diagram, edge) ? "label" : "labelangle=0, labeldistance=3, taillabel",
                100 * edge->load);
    }
    fputs("]\n", out);
}

static void print_box(const writer_t *writer, int index)
{
    const weft_tool_box_t *box = &writer->diagram->boxes[index];
    fprintf(writer->out, "    b%d [%s, label=\"", index,
            box->tier == 0 ? "style=\"rounded,filled\", fillcolor=\"#f6f8fa\""
                           : "style=filled, fillcolor=\"#32383f\", fontcolor=white");
    print_escaped(writer->out, writer->diagram->fabric->vertices[box->vertex].name, "\\\\");
    if (box->count > 1) {
        fprintf(writer->out, "\\nand %d more", box->count - 1);
    }
    /* Crossings within a group cost more, which keeps a fat tree's pods together. */
    fputs(box->tier <= 2 ? "\", group=pods]\n" : "\"]\n", writer->out);
}

static int by_key(const void *a, const void *b, void *keys)
{
    return ((int *) keys)[*(const int *) a] - ((int *) keys)[*(const int *) b];
}

/* An order in which the boxes of a rack or a pod are adjacent. Joins them tier by tier, and
 * after each sorts them stably by their connected component. */
static int *order_boxes(const weft_tool_diagram_t *diagram)
{
    const int count = diagram->box_count;
    int *sets = weft_tool_sets(count);
    int *keys = weft_tool_alloc(count, sizeof *keys);
    int *order = weft_tool_sets(count); /* 0, 1, 2, ... */
    for (int tier = 1; tier <= MAX_ORDERED_TIERS; tier++) {
        for (int i = 0; i < diagram->edge_count; i++) {
            const int *ends = diagram->edges[i].box;
            if (diagram->boxes[ends[0]].tier <= tier && diagram->boxes[ends[1]].tier <= tier) {
                weft_sets_join(sets, ends[0], ends[1]);
            }
        }
        for (int i = 0; i < count; i++) {
            keys[order[i]] = weft_sets_find(sets, order[i]) * count + i;
        }
        qsort_r(order, count, sizeof *order, by_key, keys);
    }
    return order;
}

/* The room that a box takes in a row. */
static int box_points(const weft_tool_diagram_t *diagram, const weft_tool_box_t *box)
{
    const size_t length = strlen(diagram->fabric->vertices[box->vertex].name);
    return (int) (weft_max(length, box->count > 1 ? strlen("and 999 more") : 3) + 3) *
           CHARACTER_POINTS;
}

typedef struct point {
    double x;
    double y;
} point_t;

/* How far it is from the nearest of the others, in the size of a label. */
static double clearance(point_t label, const point_t *others, int count)
{
    double least = 1;
    for (const point_t *other = others; other < others + count; other++) {
        least = fmin(least, fmax(fabs(label.x - other->x) / LABEL_WIDTH,
                                 fabs(label.y - other->y) / LABEL_HEIGHT));
    }
    return least;
}

/* Each goes on its edge, as low as it finds room. */
static void print_labels(FILE *out, const weft_tool_diagram_t *diagram, const point_t *boxes)
{
    point_t *labels = weft_tool_alloc(diagram->edge_count, sizeof *labels);
    for (int i = 0; i < diagram->edge_count; i++) {
        const weft_tool_edge_t *edge = &diagram->edges[i];
        const bool rises = boxes[edge->box[0]].y <= boxes[edge->box[1]].y;
        const point_t low = boxes[edge->box[!rises]];
        const point_t high = boxes[edge->box[rises]];
        double best = -1;
        for (int percent = 30; percent <= 75; percent += 3) {
            const point_t at = {low.x + (high.x - low.x) * percent / 100,
                                low.y + (high.y - low.y) * percent / 100};
            if (clearance(at, labels, i) > best) {
                best = clearance(at, labels, i);
                labels[i] = at;
            }
        }
        const char *fault = weft_tool_diagram_fault(diagram, edge->arc);
        fprintf(out,
                "    l%d [pos=\"%.0f,%.0f\", shape=plain, style=filled, fillcolor=white, width=0, "
                "height=0, fontsize=10, fontcolor=\"%s\", label=\"%s\"]\n",
                i, labels[i].x, labels[i].y, fault != NULL ? "#c62828" : "black",
                fault != NULL ? fault : weft_tool_format("%.0f%%", 100 * edge->load));
    }
}

/* Fixes the boxes' places: each tier is spread over the picture's width. */
static void print_rows(const writer_t *writer)
{
    FILE *out = writer->out;
    const weft_tool_diagram_t *diagram = writer->diagram;
    point_t *points = weft_tool_alloc(diagram->box_count, sizeof *points);
    int *sizes = weft_tool_alloc(diagram->box_count + 1, sizeof *sizes);
    int *placed = weft_tool_alloc(diagram->box_count + 1, sizeof *placed);
    int *order = order_boxes(diagram);
    double width = writer->places_labels ? diagram->edge_count * LABEL_WIDTH : 0;
    for (int b = 0; b < diagram->box_count; b++) {
        const weft_tool_box_t *box = &diagram->boxes[b];
        sizes[box->tier] += box_points(diagram, box);
        width = fmax(width, sizes[box->tier]);
    }
    fputs("    layout=nop splines=line\n", out);
    for (int i = 0; i < diagram->box_count; i++) {
        const weft_tool_box_t *box = &diagram->boxes[order[i]];
        placed[box->tier] += box_points(diagram, box);
        points[order[i]] = (point_t){
            (placed[box->tier] - box_points(diagram, box) / 2.0) * width / sizes[box->tier],
            box->tier * fmax(writer->places_labels ? 120 : 100, width / 12)};
        fprintf(out, "    b%d [pos=\"%.0f,%.0f\"]\n", order[i], points[order[i]].x,
                points[order[i]].y);
    }
    if (writer->places_labels) {
        print_labels(out, diagram, points);
    }
}

/* `flat` edges lie within a tier. They must arch over its boxes, so tiers suit only a few. */
static void print_layout(const writer_t *writer, int flat)
{
    FILE *out = writer->out;
    const weft_tool_diagram_t *diagram = writer->diagram;
    if (3 * flat > diagram->edge_count) {
        fprintf(out,
                "    layout=neato start=regular overlap=scale sep=\"+24\" pack=true maxiter=%.0f\n",
                fmin(300, NEATO_BUDGET / pow(diagram->box_count, 2)));
    } else if (flat > 0 ? diagram->edge_count > MAX_DOT_EDGES_IF_FLAT
                        : diagram->edge_count > MAX_DOT_EDGES || shows_loads(diagram)) {
        print_rows(writer); /* `dot` would also pack the spines too close for labels */
    } else {
        fprintf(out, "    layout=dot nodesep=0.2 ranksep=%.1f nslimit=20 splines=%s\n",
                fmax(1, diagram->box_count / 40.0), flat > 0 ? "true" : "line");
        for (int b = 0; b < diagram->box_count; b++) {
            fprintf(out, "    subgraph tier%d { rank=same b%d }\n", diagram->boxes[b].tier, b);
        }
    }
}

static void print_title(const writer_t *writer)
{
    const bool loaded = writer->diagram->loads != NULL;
    const int count = loaded ? (int) (sizeof HEATS / sizeof *HEATS) : writer->kind_count;
    fputs("    label=<<font point-size=\"14\">", writer->out);
    print_escaped(writer->out, writer->diagram->title, "\\\\");
    fputs("</font><br/> <br/>", writer->out);
    for (int i = 0; i < count; i++) {
        const char *text = loaded ? HEATS[i].text : writer->kinds[i];
        fprintf(writer->out, "<font color=\"%s\">■</font> %s     ",
                loaded ? HEATS[i].colour : COLOURS[i], text[0] != '\0' ? text : "rate unknown");
    }
    fputs("<br/> >\n", writer->out);
}

static void print_graph(FILE *out, const weft_tool_diagram_t *diagram, bool captioned)
{
    writer_t writer = {out, diagram, captioned, .thinnest = INFINITY};
    int flat = 0;
    for (const weft_tool_edge_t *e = diagram->edges; e < diagram->edges + diagram->edge_count;
         e++) {
        flat += is_flat(diagram, e);
        if (edge_capacity(diagram, e) > 0) {
            writer.thinnest = fmin(writer.thinnest, edge_capacity(diagram, e));
        }
    }
    writer.places_labels = flat == 0 && !captioned && shows_loads(diagram);
    fputs("graph fabric {\n    fontname=\"sans-serif\" fontsize=12 rankdir=BT labelloc=t pad=0.25 "
          "outputorder=edgesfirst\n"
          "    node [shape=box, height=0.36, width=0.5, fontname=\"sans-serif\", fontsize=12, "
          "color=\"#57606a\", tooltip=\" \"]\n    edge [fontname=\"sans-serif\", fontsize=10, "
          "len=1.5]\n",
          out);
    for (int b = 0; b < diagram->box_count; b++) {
        print_box(&writer, b);
    }
    for (int i = 0; i < diagram->edge_count; i++) {
        print_edge(&writer, &diagram->edges[i]);
    }
    print_layout(&writer, flat);
    print_title(&writer);
    fputs("}\n", out);
}

static void print_dot(FILE *out, const void *diagram)
{
    print_graph(out, diagram, true);
}

static void print_dot_for_svg(FILE *out, const void *diagram)
{
    print_graph(out, diagram, false);
}

typedef struct drawing {
    GVC_t *context;
    Agraph_t *graph;
} drawing_t;

static void print_svg(FILE *out, const void *subject)
{
    const drawing_t *drawing = subject;
    gvRender(drawing->context, drawing->graph, "svg", out);
}

char *weft_tool_diagram_svg(const weft_tool_diagram_t *diagram)
{
    /* Never freed: Graphviz's Pango plugin keeps a pointer to the context's last font name. */
    static GVC_t *context;
    if (context == NULL) {
        context = weft_tool_need(gvContext());
    }
    char *text = weft_tool_output_text(print_dot_for_svg, diagram);
    drawing_t drawing = {.context = context};
    drawing.graph = weft_tool_need(agmemread(text));
    free(text);
    const bool laid_out =
        gvLayout(drawing.context, drawing.graph, agget(drawing.graph, "layout")) == 0;
    char *svg = laid_out ? weft_tool_output_text(print_svg, &drawing) : NULL;
    gvFreeLayout(drawing.context, drawing.graph);
    agclose(drawing.graph);
    return svg;
}

weft_exit_t weft_tool_diagram_save(const weft_tool_diagram_t *diagram, const char *path, bool dot)
{
    if (dot) {
        return weft_tool_output_save(path, print_dot, diagram);
    }
    char *svg = weft_tool_diagram_svg(diagram);
    const weft_exit_t code =
        svg != NULL ? weft_tool_output_save(path, weft_tool_print_text, svg)
                    : weft_tool_fail("Graphviz cannot lay out the picture. Install the graphviz "
                                     "package, which has its plugins, or write a .dot file");
    free(svg);
    return code;
}
