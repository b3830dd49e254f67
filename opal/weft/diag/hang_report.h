/* From the replies to a query to the lines that users read: "hang", and later "hang over". */
#ifndef WEFT_DIAG_HANG_REPORT_H
#define WEFT_DIAG_HANG_REPORT_H

#include "weft/diag/rank_state.h"
#include "weft/diag/status_page.h"

/* Both arrays have an entry for each rank of the job. */
typedef struct weft_hang_replies {
    weft_rank_state_t *states;
    weft_sighting_t *sightings; /* by any rank that is inside the call */
} weft_hang_replies_t;

enum { WEFT_MAX_REPORTED_HANGS = 16 };

/* The reported calls that have not ended. Starts as zeros, and is under the context's lock. */
typedef struct weft_reported_hangs {
    atomic_int count;
    struct weft_reported_hang {
        weft_call_info_t call;
        uint64_t since_ns;
    } at[WEFT_MAX_REPORTED_HANGS];
} weft_reported_hangs_t;

/* Reports a call that has waited since `since_ns`, unless it is only slow. Needs the engine's lock.
 */
void weft_diag_hang_report(weft_reported_hangs_t *reported, const weft_run_args_t *args,
                           uint64_t since_ns, const weft_hang_replies_t *replies);

/* Says the same to `weft status`. Needs the engine's lock. */
void weft_diag_hang_explain(const weft_run_args_t *args, const weft_hang_replies_t *replies,
                            weft_absentees_t *absentees);

void weft_diag_hang_end_slow(weft_reported_hangs_t *reported, const weft_run_args_t *args,
                             weft_status_t status);

/* Says that a call has ended, if it was reported. */
static inline void weft_diag_hang_end(weft_reported_hangs_t *reported, const weft_run_args_t *args,
                                      weft_status_t status)
{
    if (atomic_load_explicit(&reported->count, memory_order_relaxed) != 0) {
        weft_diag_hang_end_slow(reported, args, status);
    }
}

#endif
