/* What one process can tell of a call. The types have no pointers, so they can be sent. */
#ifndef WEFT_DIAG_RANK_STATE_H
#define WEFT_DIAG_RANK_STATE_H

#include "weft/core/communicator.h"
#include "weft/diag/call_info.h"
#include "weft/engine/inspect.h"

typedef enum weft_call_position {
    WEFT_SILENT,  /* has not answered */
    WEFT_BEFORE,  /* has yet to make a call of that number */
    WEFT_INSIDE,  /* is in one */
    WEFT_PAST,    /* has finished one */
    WEFT_OUTSIDE, /* is before it or past it */
} weft_call_position_t;

/* Where a process is, with regard to some call. */
typedef struct weft_rank_state {
    weft_call_position_t position;
    bool finalizing;
    bool advancing;
    bool in_call; /* in `call`, which has the same number if the position is WEFT_INSIDE */
    weft_call_info_t call;
} weft_rank_state_t;

/* The args that name a call: a bulk call has a second run, with a name of its own. */
const weft_run_args_t *weft_diag_call_args(const weft_unfinished_t *call);

/* Needs the engine's lock. */
weft_call_info_t weft_diag_call_info(const weft_run_args_t *args);

/* A rank that only receives in neighbour calls counts only its receives. */
static inline uint32_t weft_diag_call_number(const weft_run_args_t *args)
{
    return (int32_t) args->receive_skew > 0 ? args->call + args->receive_skew : args->call;
}

static inline bool weft_diag_call_is(const weft_call_info_t *call, const weft_run_args_t *args)
{
    return call->sequence == args->sequence && call->number == weft_diag_call_number(args);
}

/* Fills in `own`, but for `finalizing` and `advancing`. If this process is inside the call, adds
 * to `sightings`, by job rank, and returns its args; if not, NULL. Needs the engine's lock. */
const weft_run_args_t *weft_diag_rank_state(weft_context_t *context, const weft_call_info_t *call,
                                            weft_rank_state_t *own, weft_sighting_t *sightings);

#endif
