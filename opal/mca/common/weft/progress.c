#include "mca/common/weft/compat.h"

#include "mca/common/weft/progress.h"

#include <sched.h>
#include <sys/resource.h>

#include "weft/base/clock.h"
#include "weft/engine/inspect.h"

/* Open MPI's progress takes as long as a message between cores, so it would delay one. */
enum { SPINS_PER_PROGRESS = 32 };

/* In nanoseconds. Only a call that is long anyway naps, so that naps cost little and cannot
 * cause each other. */
enum { LONG_CALL = 2000 * 1000, LONG_IDLE = 40 * 1000, NAP = 100 * 1000 };

/* The spins of a call over which yields are judged. */
enum { FIRST_JUDGED = 16, JUDGED = 64 };

/* A wait in which nothing has happened for so long sleeps, this long at a time. */
enum { LATE_NS = 4 * WEFT_MS, SLEEP_NS = 200 * WEFT_US, PROGRESS_PER_SLEEP = 8 };

/* Low-priority turns between looks at whether Weft can leave the others. */
enum { TURNS_TO_DOZE = 64 };

weft_progress_t weft_common_progress;

static _Thread_local uint64_t waiting_since; /* first, in this call */
static _Thread_local uint64_t idle_since;    /* 0 while there is work */
static _Thread_local uint64_t quiet_since;
static _Thread_local long switches_before;
static _Thread_local bool yields_work;
static _Thread_local bool has_worked;  /* since the last spin */
static _Thread_local bool in_own_wait; /* for one turn of opal_progress */

int weft_common_progress_poll(void)
{
    const int events = weft_engine_progress(weft_common_progress.context->engine);
    if (events != 0 && weft_common_progress.context->job.host_count > 1) {
        idle_since = 0;
        has_worked = true;
    }
    return events;
}

static int run_hooks(void)
{
    int events = 0;
    for (int i = 0; i < WEFT_COMPONENT_COUNT; i++) {
        weft_progress_hook_t *hook = weft_common_progress.hooks[i];
        events += hook != NULL ? hook() : 0;
    }
    return events;
}

static int poll_and_complete(void)
{
    const int events = weft_common_progress_poll();
    return events + run_hooks();
}

/* Weft's own wait polls and yields for itself. Open MPI yields unless it is told of an event. */
static int progress(void)
{
    if (!in_own_wait) {
        return poll_and_complete();
    }
    in_own_wait = false;
    return 1 + run_hooks();
}

/* Ports of Weft's own need polling at any time. And only one thread may change the callbacks. */
static bool may_doze(const weft_context_t *context)
{
    return context->path.ucx == NULL && !context->job.runtime->thread_multiple;
}

void weft_common_progress_wake_slow(void)
{
    weft_common_progress.awake = opal_progress_register(progress) == OPAL_SUCCESS;
}

static void doze_if_idle(weft_engine_t *engine)
{
    static unsigned turns;
    if (++turns % TURNS_TO_DOZE == 0 && weft_engine_is_free(engine) &&
        !weft_engine_has_runs(engine)) {
        opal_progress_unregister(progress);
        weft_common_progress.awake = false;
    }
}

void weft_common_progress_diagnose(void)
{
    /* MPI_COMM_WORLD loses its collectives just before its PML. */
    if (weft_common_progress.hang != NULL && MPI_COMM_WORLD->c_coll != NULL) {
        weft_diag_hang_poll(weft_common_progress.hang);
        weft_diag_report_poll(weft_common_progress.reporter);
    }
}

/* One turn in eight. While Weft dozes, this is all that it adds to the program's own polling. */
static int progress_rarely(void)
{
    weft_common_progress_diagnose();
    if (weft_common_progress.awake) {
        if (may_doze(weft_common_progress.context)) {
            doze_if_idle(weft_common_progress.context->engine);
        }
        return 0;
    }
    const int events = poll_and_complete();
    if (events != 0) {
        weft_common_progress_wake();
    }
    return events;
}

void weft_common_progress_start(const weft_context_t *context)
{
    weft_common_progress.context = context;
    opal_progress_register_lp(progress_rarely);
    weft_common_progress_wake();
}

void weft_common_progress_stop(void)
{
    opal_progress_unregister(progress_rarely);
    opal_progress_unregister(progress);
    weft_common_progress = (weft_progress_t){0};
}

/* They work if most of them hand the processor to someone else. */
static void judge_yields(unsigned spins)
{
    struct rusage usage;
    if ((spins == FIRST_JUDGED || spins == FIRST_JUDGED + JUDGED) &&
        getrusage(RUSAGE_THREAD, &usage) == 0) {
        yields_work = spins != FIRST_JUDGED && usage.ru_nivcsw - switches_before > JUDGED * 3 / 4;
        switches_before = usage.ru_nivcsw;
    }
}

/* Some kernels yield only within a session's or a container's share of the processor. A rank that
 * waits for a wire would spend that share spinning, while a rank of another has a fragment to pass
 * on. Elsewhere naps only do harm: a hypervisor may be slow to return a CPU that went idle.
 */
static void nap_if_long_idle(unsigned spins)
{
    const uint64_t now = weft_now_ns();
    if (spins == 0) {
        waiting_since = now;
    }
    if (idle_since == 0) {
        idle_since = now;
    }
    if (now - waiting_since >= LONG_CALL && now - idle_since >= LONG_IDLE) {
        nanosleep(&(struct timespec){.tv_nsec = NAP}, NULL);
    }
}

/* One turn of opal_progress, which does not yield. */
static void poll_open_mpi(void)
{
    weft_common_progress_wake();
    in_own_wait = true;
    opal_progress();
    in_own_wait = false;
}

/* Open MPI would yield after it has read its sockets, even with a frame in hand. So the yield waits
 * for the next spin. On the PML path, it also waits until those sockets have been found empty. */
static void progress_between_hosts(unsigned spins)
{
    const bool is_idle =
        weft_common_progress.context->path.ucx != NULL || (spins > 0 && !has_worked);
    if (opal_progress_yield_when_idle && is_idle) {
        sched_yield();
    }
    has_worked = false;
    poll_open_mpi();
}

void weft_common_progress_catch_up(void)
{
    enum { MOST_TURNS = 1024 }; /* since more may keep coming */
    poll_open_mpi();
    for (int turn = 0; turn < MOST_TURNS && weft_compat_btls_progress() + run_hooks() > 0; turn++) {
    }
}

static void spin(unsigned spins)
{
    if (opal_progress_yield_when_idle && weft_common_progress.context->job.host_count > 1 &&
        !yields_work) {
        judge_yields(spins);
        nap_if_long_idle(spins);
    }
    if (weft_engine_uses_net(weft_common_progress.context->engine)) {
        progress_between_hosts(spins);
    } else if (opal_progress_yield_when_idle ||
               spins % SPINS_PER_PROGRESS == SPINS_PER_PROGRESS - 1) {
        opal_progress();
    } else if (weft_common_progress.context->job.crowded) {
        sched_yield();
        weft_common_progress_diagnose();
    }
}

/* Gives up the core while a peer is late. `spins` counts those since the last event. Another rank's
 * one-sided calls may need this one's progress at any time, so it stays awake while it has a
 * window. */
static void sleep_if_late(unsigned spins)
{
    const uint64_t now = weft_now_ns();
    if (spins < SPINS_PER_PROGRESS) {
        quiet_since = now;
    }
    if (now - quiet_since < LATE_NS || weft_compat_has_windows()) {
        return;
    }
    if (weft_engine_sleep(weft_common_progress.context->engine, SLEEP_NS) ||
        weft_compat_btls_progress() + weft_common_progress_poll() > 0) {
        quiet_since = now;
        return;
    }
    for (int i = 0; i < PROGRESS_PER_SLEEP; i++) {
        opal_progress();
    }
}

void weft_common_progress_idle(unsigned spins)
{
    spin(spins);
    if (spins % SPINS_PER_PROGRESS == SPINS_PER_PROGRESS - 1) {
        sleep_if_late(spins);
    }
    if (weft_engine_uses_net(weft_common_progress.context->engine)) {
        weft_common_progress_poll();
    }
}

void weft_common_progress_wait(const atomic_bool *done)
{
    for (unsigned spins = 0, quiet_spins = 0; !atomic_load_explicit(done, memory_order_acquire);) {
        if (weft_common_progress_poll() != 0) {
            quiet_spins = 0;
            continue;
        }
        spin(spins++);
        if (quiet_spins++ % SPINS_PER_PROGRESS == SPINS_PER_PROGRESS - 1 && !atomic_load(done)) {
            sleep_if_late(quiet_spins - 1);
        }
    }
}

static bool is_drained(const weft_context_t *context)
{
    weft_engine_lock(context->engine);
    const bool drained = weft_net_drained(context->path.net);
    weft_engine_unlock(context->engine);
    return drained;
}

void weft_common_progress_drain(uint64_t limit_ns)
{
    const uint64_t start_ns = weft_now_ns();
    while (!is_drained(weft_common_progress.context) && weft_now_ns() - start_ns < limit_ns) {
        opal_progress();
    }
}
