/* The file that coll_weft_trace names: a timeline in the Trace Event format. */
#ifndef WEFT_DIAG_TRACE_H
#define WEFT_DIAG_TRACE_H

#include <stdio.h>

#include "weft/diag/report_format.h"

/* How many of its latest calls this rank keeps. A large job traces a sample of its ranks. */
int weft_diag_trace_capacity(const weft_job_t *job);

/* A weft_printer_t of a weft_report_t. */
void weft_diag_trace_print(FILE *out, const void *report);

#endif
