#include "runtime.h"

#include "progress.h"

#include <sched.h>

#include "hang.h"
#include "request.h"

/* Open MPI's progress takes as long as a message between cores, so it would delay one. */
enum { SPINS_PER_PROGRESS = 32 };

static int progress(void)
{
    const int events = weft_engine_progress(weft_runtime.engine);
    return events + weft_requests_complete();
}

void weft_progress_start(void)
{
    opal_progress_register(progress);
}

void weft_progress_stop(void)
{
    opal_progress_unregister(progress);
}

void weft_progress_idle(const weft_order_t *order, unsigned spins)
{
    (void) order;
    if (opal_progress_yield_when_idle || weft_engine_uses_net(weft_runtime.engine) ||
        spins % SPINS_PER_PROGRESS == SPINS_PER_PROGRESS - 1) {
        opal_progress();
    } else if (weft_job.crowded) {
        sched_yield();
        weft_hang_poll();
    }
}
