/* A fabric, reduced to what is drawn: parallel links become one edge, and in a large fabric hosts
 * and switches that are wired alike become one box. Graphviz does the layout and the drawing. */
#ifndef WEFT_TOOL_DRAW_DIAGRAM_H
#define WEFT_TOOL_DRAW_DIAGRAM_H

#include "cli/output.h"

typedef struct weft_tool_box {
    int vertex; /* the first that it stands for */
    int count;
    int tier; /* hosts are at 0 */
} weft_tool_box_t;

typedef struct weft_tool_edge {
    int box[2];
    weft_arc_t arc; /* the first that it stands for, from box[0] to box[1] */
    int cables;     /* between each pair of vertices */
    double load;    /* of its busiest arc */
} weft_tool_edge_t;

typedef struct weft_tool_diagram {
    const weft_fabric_t *fabric;
    const char *title;
    const double *loads;       /* for each arc, the share of the time that it is busy; or NULL */
    const char *const *faults; /* for each link, a word such as "slow", or NULL; or NULL */

    int box_count;
    weft_tool_box_t *boxes;
    int edge_count;
    weft_tool_edge_t *edges;
} weft_tool_diagram_t;

/* Adds the boxes and edges to a diagram whose first four fields are set. */
void weft_tool_diagram_build(weft_tool_diagram_t *diagram);

enum { WEFT_MAX_BOXES = 2000, WEFT_MAX_EDGES = 50000 };

static inline bool weft_tool_diagram_fits(const weft_tool_diagram_t *diagram)
{
    return diagram->box_count <= WEFT_MAX_BOXES && diagram->edge_count <= WEFT_MAX_EDGES;
}

static inline const char *weft_tool_diagram_fault(const weft_tool_diagram_t *diagram,
                                                  weft_arc_t arc)
{
    return diagram->faults != NULL ? diagram->faults[arc / 2] : NULL;
}

/* For the caller to free; NULL if Graphviz cannot lay it out. */
char *weft_tool_diagram_svg(const weft_tool_diagram_t *diagram);

/* Saves it as DOT, or else as SVG. `path` is as for weft_tool_output_save(). */
weft_exit_t weft_tool_diagram_save(const weft_tool_diagram_t *diagram, const char *path, bool dot);

#endif
