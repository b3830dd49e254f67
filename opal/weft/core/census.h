/* What the cards of all ranks add up to: whether Weft runs, and where each rank is. It is a section
 * of the host's store, so one rank of a host reads the cards for all. */
#ifndef WEFT_CORE_CENSUS_H
#define WEFT_CORE_CENSUS_H

#include "weft/core/job.h"

/* The same on all ranks. */
typedef struct weft_agreement {
    bool agreed; /* to run Weft */
    bool all_have_btl;
    int speaker; /* the lowest rank that has Weft */
    weft_error_t why_not;
} weft_agreement_t;

/* After the start-up fence, for a job that has its runtime, config and store. If the ranks agree,
 * fills in the job but for its fabric and world. The store owns the result; NULL when out of
 * memory.
 */
const weft_agreement_t *weft_core_census_take(weft_job_t *job);

#endif
