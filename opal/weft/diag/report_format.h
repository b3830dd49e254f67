/* The report's JSON. docs/reports.md has the schema. */
#ifndef WEFT_DIAG_REPORT_FORMAT_H
#define WEFT_DIAG_REPORT_FORMAT_H

#include "weft/core/context.h"
#include "weft/diag/figures.h"
#include "weft/diag/link_log.h"

/* Rises when a key goes away or changes its meaning, but not when one is added. */
enum { WEFT_REPORT_VERSION = 1 };

/* What rank 0 knows of the whole job. */
typedef struct weft_report {
    const weft_context_t *context;
    weft_figures_t *figures;
    const weft_link_log_t *link_log;
    uint64_t elapsed_ns;
} weft_report_t;

/* Returns an errno value, or 0. Reorders the figures' ranks and hosts, and takes the engine's lock.
 */
int weft_diag_report_save(const weft_report_t *report, const char *path);

#endif
