/* Counts and times the program's own messages, whichever PML and BTL carry them. It stands in front
 * of the PML's functions and of those that wait for requests, and only in a job that measures. */
#ifndef COMMON_WEFT_MONITORING_H
#define COMMON_WEFT_MONITORING_H

#include "weft/diag/ledger.h"

/* Borrows `ledger`. No other thread may be in MPI during either. */
void weft_common_monitoring_start(weft_ledger_t *ledger);

/* Does nothing unless it has started. */
void weft_common_monitoring_stop(void);

#endif
