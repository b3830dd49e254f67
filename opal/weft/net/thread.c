#include "weft/net/thread.h"

#include <fenv.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "weft/base/minmax.h"

_Thread_local bool weft_net_in_background;

void weft_net_thread_sleep(int descriptor, int alarm, uint64_t timeout_ns)
{
    struct pollfd fds[] = {{.fd = descriptor, .events = POLLIN}, {.fd = alarm, .events = POLLIN}};
    const struct timespec timeout = {.tv_nsec = (long) weft_min(timeout_ns, WEFT_LONGEST_SLEEP_NS)};
    if (ppoll(fds, 2, &timeout, NULL) > 0 && fds[1].revents != 0) {
        eventfd_t count = 0;
        eventfd_read(alarm, &count);
    }
}

/* A program that polls only now and then, between stretches of work, would hold up all that this
 * process relays. So it counts as polling only if its heartbeats are close together. */
static bool is_polling(unsigned beats, uint64_t elapsed_ns)
{
    enum { LONGEST_BEAT_NS = 250 * WEFT_US };
    return beats > 1 + elapsed_ns / LONGEST_BEAT_NS;
}

static void *thread_main(void *argument)
{
    weft_net_thread_t *thread = argument;
    weft_net_in_background = true;
    /* Signals are blocked here, so an inherited floating-point trap would kill the process. */
    fesetenv(FE_DFL_ENV);

    uint64_t backoff_ns = thread->nap_ns;
    uint64_t last_ns = weft_now_ns();
    for (unsigned last_beat = 0; !atomic_load(&thread->stop);) {
        const unsigned beat = atomic_load_explicit(&thread->lock->heartbeat, memory_order_relaxed);
        const uint64_t now_ns = weft_now_ns();
        const bool yields = is_polling(beat - last_beat, now_ns - last_ns);
        last_beat = beat;
        last_ns = now_ns;
        if (!yields && pthread_mutex_trylock(&thread->lock->mutex) == 0) {
            backoff_ns = thread->nap_ns;
            thread->drive(thread->context);
        } else {
            weft_net_thread_sleep(-1, -1, backoff_ns);
            backoff_ns = weft_min(2 * backoff_ns, WEFT_LONGEST_NAP_NS);
        }
    }
    return NULL;
}

int weft_net_thread_start(weft_net_thread_t *thread)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&thread->id, NULL, thread_main, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error == 0) {
        pthread_setname_np(thread->id, thread->name);
    }
    return error;
}

void weft_net_thread_stop(weft_net_thread_t *thread)
{
    atomic_store(&thread->stop, true);
    eventfd_write(thread->alarm, 1);
    pthread_join(thread->id, NULL);
}
