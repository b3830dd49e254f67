/* Where this process's time goes, in a job that writes a report or a trace.
 * Threading: the application's threads. */
#ifndef WEFT_DIAG_LEDGER_H
#define WEFT_DIAG_LEDGER_H

#include "weft/diag/figures.h"

typedef struct weft_ledger weft_ledger_t;

/* A finished collective call. Strings are borrowed. */
typedef struct weft_timed_call {
    uint64_t comm;            /* differs between communicators */
    const char *communicator; /* may be NULL */
    int comm_size;
    weft_collective_t collective;
    weft_form_t form;
    const char *algorithm; /* stays where it is while the communicator lives */
    uint64_t bytes;
    uint64_t started_ns;
} weft_timed_call_t;

/* Starts the clock. It keeps the latest `event_capacity` calls for a trace. NULL when out of
 * memory. */
weft_ledger_t *weft_diag_ledger_create(int rank, bool thread_multiple, int event_capacity);

/* Accepts NULL. */
void weft_diag_ledger_destroy(weft_ledger_t *ledger);

/* A thread enters MPI. Of calls that nest or overlap, the first gets all the time. Returns the
 * time. */
uint64_t weft_diag_ledger_enter(weft_ledger_t *ledger, weft_activity_t activity);

void weft_diag_ledger_leave(weft_ledger_t *ledger);

/* Records a call that has just ended. A blocking one has entered MPI, and leaves it here. */
void weft_diag_ledger_add_call(weft_ledger_t *ledger, const weft_timed_call_t *call);

/* Records one of the program's own sends. */
void weft_diag_ledger_add_message(weft_ledger_t *ledger, uint64_t bytes);

/* The figures so far, with zeros for so many links and hosts. Only final ones have events.
 * NULL when out of memory. */
weft_figures_t *weft_diag_ledger_read(weft_ledger_t *ledger, int links, int hosts, bool is_final);

#endif
