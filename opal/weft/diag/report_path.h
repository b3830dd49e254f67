/* The files that coll_weft_report and coll_weft_trace name. */
#ifndef WEFT_DIAG_REPORT_PATH_H
#define WEFT_DIAG_REPORT_PATH_H

#include "weft/core/job.h"

/* The absolute path that `given` means for this job, for the caller to free; or NULL when out of
 * memory. In a directory, the file's name ends with `ending`. */
char *weft_diag_report_path(const weft_job_t *job, const char *given, const char *ending);

#endif
