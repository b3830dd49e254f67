/* What `weft report` says of one job, or of two. */
#ifndef WEFT_TOOL_REPORT_EXPLAIN_H
#define WEFT_TOOL_REPORT_EXPLAIN_H

#include "cli/table.h"
#include "report/job_report.h"

enum { WEFT_MAX_VERDICT_LINES = 32, WEFT_MAX_TABLES = 5 };

/* Calls of one collective and size class, in two jobs. */
typedef struct weft_compared_call {
    const char *name;
    uint64_t size_class;
    uint64_t calls[2];
    uint64_t bytes[2];
    double seconds[2];
} weft_compared_call_t;

typedef struct weft_job_story {
    const weft_job_report_t *report;
    const weft_job_report_t *before; /* the job that it is compared with, or NULL */
    int compared_count;
    weft_compared_call_t *compared;
    int line_count;
    const char *lines[WEFT_MAX_VERDICT_LINES];
    int table_count;
    weft_tool_table_t tables[WEFT_MAX_TABLES];
} weft_job_story_t;

/* Fills in a story whose first two fields are set. */
void weft_tool_story_tell(weft_job_story_t *story);

/* The share of the job's time for which an arc was busy, or NaN if its rate is not known. */
double weft_tool_story_load(const weft_job_report_t *report, weft_arc_t arc);

/* Printers of a story. */
void weft_tool_story_print_json(FILE *out, const void *story);
void weft_tool_story_print_html(FILE *out, const void *story);

#endif
