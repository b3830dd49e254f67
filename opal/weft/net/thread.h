/* The lock of a net and its clients, and the threads that take it while the application computes:
 * the net's monitor, and a client's progress threads. */
#ifndef WEFT_NET_THREAD_H
#define WEFT_NET_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "weft/base/clock.h"

enum {
    WEFT_LONGEST_NAP_NS = 2 * WEFT_MS, /* between looks at something that has no descriptor */
    WEFT_LONGEST_SLEEP_NS = 500 * WEFT_MS,
};

/* Clients guard their own state with this too, so their callbacks need no second lock, and there is
 * no lock order to keep. */
typedef struct weft_net_lock {
    pthread_mutex_t mutex;
    atomic_uint heartbeat;
} weft_net_lock_t;

/* The application's threads call this each time that they poll. Background threads leave the lock
 * alone for as long as they do so often. */
static inline void weft_net_lock_heartbeat(weft_net_lock_t *lock)
{
    const unsigned beat = atomic_load_explicit(&lock->heartbeat, memory_order_relaxed);
    atomic_store_explicit(&lock->heartbeat, beat + 1, memory_order_relaxed);
}

/* Whether the caller is one of these threads, which must not call Open MPI or the user's code. */
extern _Thread_local bool weft_net_in_background;

typedef struct weft_net_thread {
    const char *name;
    weft_net_lock_t *lock;
    uint64_t nap_ns; /* the first wait after seeing a heartbeat; later ones double */
    int alarm;       /* an eventfd that `drive` sleeps on; borrowed */
    /* Called again and again with the lock held. Releases it, and then sleeps if it is idle. */
    void (*drive)(void *context);
    void *context;

    /* Private. */
    pthread_t id;
    atomic_bool stop;
} weft_net_thread_t;

/* Starts the thread with all signals blocked. `thread` must not move. Returns an errno value. */
int weft_net_thread_start(weft_net_thread_t *thread);

/* Waits for the thread to end. The caller must not hold the lock. */
void weft_net_thread_stop(weft_net_thread_t *thread);

/* Sleeps until either descriptor is readable, and clears `alarm`. Either may be -1. */
void weft_net_thread_sleep(int descriptor, int alarm, uint64_t timeout_ns);

#endif
