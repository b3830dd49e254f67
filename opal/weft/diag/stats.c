#include "weft/diag/stats.h"

#include <string.h>

#include "weft/base/clock.h"
#include "weft/core/communicator.h"

uint64_t weft_diag_stats_start_slow(weft_stats_t *stats, const weft_run_args_t *args, bool blocks)
{
    const weft_plan_t *plan = args->plan;
    if (weft_core_comm_of(args)->context->job.runtime->thread_multiple) {
        weft_diag_stats_count(stats, plan->collective, args->bytes);
    } else {
        stats->counts[plan->collective].calls++;
        stats->counts[plan->collective].bytes += args->bytes;
        if (stats->last_algorithm != NULL) {
            const size_t length = strnlen(plan->algorithm, WEFT_ALGORITHM_NAME_BYTES - 1);
            *(char *) mempcpy(stats->last_algorithm, plan->algorithm, length) = '\0';
        }
        stats->algorithm = stats->ledger != NULL ? NULL : plan->algorithm;
    }
    if (stats->ledger == NULL) {
        return 0;
    }
    return blocks ? weft_diag_ledger_enter(stats->ledger, WEFT_IN_COLLECTIVE) : weft_now_ns();
}

void weft_diag_stats_end_slow(weft_stats_t *stats, const weft_run_args_t *args, uint64_t started)
{
    if (stats->ledger != NULL) {
        weft_diag_ledger_add_call(
            stats->ledger, &(weft_timed_call_t){.comm = args->comm->name,
                                                .communicator = weft_core_comm_of(args)->label,
                                                .comm_size = args->comm->size,
                                                .collective = args->plan->collective,
                                                .form = weft_core_form_of(args),
                                                .algorithm = args->plan->algorithm,
                                                .bytes = args->bytes,
                                                .started_ns = started});
    }
}
