/* Counts of the calls that Weft has served in this process, and their way into its ledger.
 * Threading: any thread that MPI allows to call a collective. */
#ifndef WEFT_DIAG_STATS_H
#define WEFT_DIAG_STATS_H

#include "weft/core/communicator.h"
#include "weft/diag/ledger.h"

/* Starts as zeros. */
typedef struct weft_stats {
    /* That of the latest call. NULL if every call needs more than two plain additions. */
    const char *algorithm;
    /* Not _Atomic, which would lengthen the single-threaded path. Threads use __atomic built-ins.
     */
    weft_count_t counts[WEFT_COLLECTIVE_COUNT];
    char *last_algorithm; /* if not NULL, room for a copy of its name, which MPI_T reads */

    weft_ledger_t *ledger; /* NULL unless calls are timed */
} weft_stats_t;

/* Has calls timed in `ledger`, which it borrows, or no longer if that is NULL. No blocking call may
 * be under way. */
static inline void weft_diag_stats_set_ledger(weft_stats_t *stats, weft_ledger_t *ledger)
{
    stats->ledger = ledger;
    stats->algorithm = NULL;
}

/* Counts a call, on any thread. */
static inline void weft_diag_stats_count(weft_stats_t *stats, weft_collective_t collective,
                                         uint64_t bytes)
{
    __atomic_fetch_add(&stats->counts[collective].calls, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&stats->counts[collective].bytes, bytes, __ATOMIC_RELAXED);
}

/* The slow paths of weft_diag_stats_start and weft_diag_stats_end. */
uint64_t weft_diag_stats_start_slow(weft_stats_t *stats, const weft_run_args_t *args, bool blocks);
void weft_diag_stats_end_slow(weft_stats_t *stats, const weft_run_args_t *args, uint64_t started);

static inline uint64_t weft_diag_count_read(const uint64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

/* Counts a call that is starting, unless it needs the slow path. */
static inline bool weft_diag_stats_start_fast(weft_stats_t *stats, const weft_run_args_t *args)
{
    if (args->plan->algorithm != stats->algorithm) {
        return false;
    }
    weft_count_t *count = &stats->counts[args->plan->collective];
    count->calls++;
    count->bytes += args->bytes;
    return true;
}

/* Counts any call that is starting. Returns what to give weft_diag_stats_end. */
static inline uint64_t weft_diag_stats_start(weft_stats_t *stats, const weft_run_args_t *args,
                                             bool blocks)
{
    return weft_diag_stats_start_fast(stats, args)
               ? 0
               : weft_diag_stats_start_slow(stats, args, blocks);
}

static inline void weft_diag_stats_end(weft_stats_t *stats, const weft_run_args_t *args,
                                       uint64_t started)
{
    if (started != 0) {
        weft_diag_stats_end_slow(stats, args, started);
    }
}

#endif
