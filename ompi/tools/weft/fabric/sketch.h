/* A fabric as it is drawn: parallel links are one line, and in a large fabric so are hosts that are
 * wired alike one box. */
#ifndef WEFT_TOOL_FABRIC_SKETCH_H
#define WEFT_TOOL_FABRIC_SKETCH_H

#include <stdio.h>

#include "weft/base/log.h"
#include "weft/fabric/fabric.h"

enum { WEFT_SKETCH_MAX_BOXES = 2000, WEFT_SKETCH_MAX_LINES = 50000 };

typedef struct weft_box {
    int vertex; /* the first that it stands for */
    int count;
    int tier; /* hosts are at 0 */
    double x; /* of its middle, in pixels */
    double y;
    double width;
} weft_box_t;

typedef struct weft_line {
    int box[2];
    weft_arc_t arc; /* the first that it stands for, from box[0] to box[1] */
    int cables;     /* between each pair of vertices */
    uint64_t bits_per_second;
    double load; /* of its busiest arc */
} weft_line_t;

typedef struct weft_sketch {
    const weft_fabric_t *fabric;
    const char *title;
    bool loaded;
    bool tiered; /* the boxes are in rows */
    double width;
    double height;
    int box_count;
    weft_box_t *boxes;
    int line_count;
    weft_line_t *lines;
} weft_sketch_t;

/* `loads` has, for each arc, the share of the time that it is busy; or is NULL. The caller sets the
 * title, and frees the sketch whatever the result. */
weft_status_t weft_sketch_make(const weft_fabric_t *fabric, const double *loads,
                               weft_sketch_t *sketch, weft_error_t *error);

void weft_sketch_free(weft_sketch_t *sketch);

/* Places the boxes: switched fabrics in tiers, and others so that distances follow routes. */
weft_status_t weft_sketch_lay_out(weft_sketch_t *sketch);

/* Printers of a sketch. SVG needs it laid out. */
void weft_sketch_print_svg(FILE *out, const void *subject);
void weft_sketch_print_dot(FILE *out, const void *subject);

typedef struct weft_caption {
    char text[64];
} weft_caption_t;

/* Such as "2 × 100Gb/s"; empty for one cable of unknown rate. */
weft_caption_t weft_line_caption(const weft_line_t *line);

#endif
