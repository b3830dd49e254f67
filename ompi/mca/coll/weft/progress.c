#include "runtime.h"

#include "progress.h"

#include <sched.h>

#include "hang.h"
#include "request.h"
#include "weft/base/clock.h"

/* Open MPI's progress takes as long as a message between cores, so it would delay one. */
enum { SPINS_PER_PROGRESS = 32 };

enum { IDLE_NS_BEFORE_NAP = 100 * 1000, NAP_NS = 100 * 1000 };

static _Thread_local uint64_t idle_since_ns; /* 0 while there is work */

static int progress(void)
{
    const int events = weft_engine_progress(weft_runtime.engine);
    if (events != 0) {
        idle_since_ns = 0;
    }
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

/* Linux yields only within a session's or a container's share of the processor. A rank that waits
 * for a wire would spend that share spinning, while a rank of another has a fragment to pass on. */
static void nap_if_long_idle(unsigned spins)
{
    const uint64_t now_ns = weft_now_ns();
    if (spins == 0 || idle_since_ns == 0) {
        idle_since_ns = now_ns;
    } else if (now_ns - idle_since_ns >= IDLE_NS_BEFORE_NAP) {
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
}

void weft_progress_idle(const weft_order_t *order, unsigned spins)
{
    (void) order;
    if (opal_progress_yield_when_idle && weft_job.host_count > 1) {
        nap_if_long_idle(spins);
    }
    if (opal_progress_yield_when_idle || weft_engine_uses_net(weft_runtime.engine) ||
        spins % SPINS_PER_PROGRESS == SPINS_PER_PROGRESS - 1) {
        opal_progress();
    } else if (weft_job.crowded) {
        sched_yield();
        weft_hang_poll();
    }
}
