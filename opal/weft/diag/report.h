/* The files that coll_weft_report and coll_weft_trace name.
 *
 * Now and then each rank adds its children's latest figures to its own, and sends the sum to its
 * parent, out of band. Rank 0 writes what it has. No rank waits for another until MPI_Finalize, so
 * a stuck job goes on reporting.
 * Threading: the application's threads. */
#ifndef WEFT_DIAG_REPORT_H
#define WEFT_DIAG_REPORT_H

#include <stdatomic.h>

#include "weft/diag/link_log.h"
#include "weft/diag/stats.h"
#include "weft/diag/tcp_flows.h"

enum { WEFT_REPORT_RADIX = 16 };

/* Starts as zeros, and stays so unless one of the files is wanted. */
typedef struct weft_reporter {
    const weft_context_t *context;
    weft_ledger_t *ledger;
    weft_probe_t *probe;
    weft_probe_status_t meter;
    uint64_t started_ns;
    _Atomic uint64_t next_tick_ns;
    atomic_flag ticking; /* guards the rest */
    uint64_t round_ns;   /* when rank 0 is next to write, from the start */
    uint64_t give_up_ns; /* on the children's last figures; 0 until those are awaited */
    weft_tcp_flows_t flows;
    weft_figures_t *children[WEFT_REPORT_RADIX]; /* the latest of each, or NULL */

    /* Only on rank 0. A path is NULL if that file is not wanted. */
    char *report_path;
    char *trace_path;
    weft_link_log_t *link_log;
} weft_reporter_t;

/* Once Weft is active: has `stats` time the calls. Rank 0 writes a first report, or says that it
 * cannot. */
weft_status_t weft_diag_report_open(weft_reporter_t *reporter, const weft_context_t *context,
                                    weft_stats_t *stats);

/* Does what is due, if anything. May be called from inside itself or the engine. */
void weft_diag_report_poll(weft_reporter_t *reporter);

/* In MPI_Finalize, again and again until it returns true: passes the last figures on, or writes
 * the files. Ranks that stay silent are given up after some seconds. */
bool weft_diag_report_finish(weft_reporter_t *reporter);

/* `stats` must no longer have its ledger. */
void weft_diag_report_close(weft_reporter_t *reporter);

#endif
