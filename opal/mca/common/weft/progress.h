/* Weft inside Open MPI's progress loop, and Open MPI's inside Weft's waits. */
#ifndef COMMON_WEFT_PROGRESS_H
#define COMMON_WEFT_PROGRESS_H

#include "weft/diag/hang.h"
#include "weft/diag/report.h"

/* Completes a component's requests, after each poll. Returns the number of events. */
typedef int weft_progress_hook_t(void);

typedef enum weft_component { WEFT_BTL, WEFT_COLL, WEFT_COMPONENT_COUNT } weft_component_t;

typedef struct weft_progress {
    const weft_context_t *context;
    weft_hang_detector_t *hang; /* NULL while its messages have nothing to travel on */
    weft_reporter_t *reporter;  /* set with that */
    weft_progress_hook_t *hooks[WEFT_COMPONENT_COUNT]; /* or NULL */
    bool awake; /* polled in every turn of opal_progress, and not just as a low priority */
} weft_progress_t;

extern weft_progress_t weft_common_progress;

/* Borrows `context`, which is active. */
void weft_common_progress_start(const weft_context_t *context);
void weft_common_progress_stop(void);

void weft_common_progress_wake_slow(void);

/* For a call that is to advance inside opal_progress. It would without this, but more slowly. */
static inline void weft_common_progress_wake(void)
{
    if (!weft_common_progress.awake) {
        weft_common_progress_wake_slow();
    }
}

/* Looks for hangs and rewrites the report, if either is due. */
void weft_common_progress_diagnose(void);

/* Drives the engine once. Returns the number of events. */
int weft_common_progress_poll(void);

/* Drives the engine and Open MPI until *done is set. */
void weft_common_progress_wait(const atomic_bool *done);

/* Drives them until the net has had the acknowledgements that it expects, or for so long. */
void weft_common_progress_drain(uint64_t limit_ns);

/* Hands the PML what has arrived for it, without waiting or yielding. */
void weft_common_progress_catch_up(void);

/* A weft_idle_fn. */
void weft_common_progress_idle(unsigned spins);

#endif
