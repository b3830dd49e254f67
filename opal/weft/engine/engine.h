/* The engine runs plans, over shared memory and a net. There is one in a process.
 * Threading: any thread may call a `threaded` engine, and one at a time drives it. */
#ifndef WEFT_ENGINE_ENGINE_H
#define WEFT_ENGINE_ENGINE_H

#include <pthread.h>

#include "weft/base/list.h"
#include "weft/engine/float_mode.h"
#include "weft/engine/memory.h"
#include "weft/net/net.h"
#include "weft/plan/plan.h"
#include "weft/shm/rget.h"
#include "weft/shm/ring.h"

typedef struct weft_engine weft_engine_t;

/* Open MPI's highest eager limit, which is that of TCP. Programs
 * count on a sender's call with blocks up to this size to end before its receivers start. */
enum { WEFT_BUFFERED_BYTES = 64 << 10 };

/* A communicator. Once one of its calls has failed, they all do, on every member. */
typedef struct weft_comm {
    uint64_t name; /* the same on all members, and never used again */
    int size;
    int rank; /* of this process */
    const int *job_ranks;
} weft_comm_t;

/* What to run. `sequence` and `call` are the same on all ranks, and together name no other run. */
typedef struct weft_run_args {
    const weft_plan_t *plan;
    const weft_comm_t *comm;
    uint64_t sequence;
    uint32_t call;
    uint32_t receive_skew; /* added to `call` in receives, where senders count otherwise */
    weft_buffer_desc_t buffers[WEFT_BUFFER_COUNT]; /* the engine provides the scratch */
    weft_reducer_t reducer;
    size_t bytes; /* the shape's, if it has any */
    size_t room;  /* for each block that is received, where that is more than `bytes`; else 0 */
    /* Starts as NULL. If a message was shorter than its room, the engine leaves the plan as it was
     * really run here. The caller releases it, and resets this, after the run. */
    weft_plan_t *shortened;
    int root;
} weft_run_args_t;

static inline bool weft_engine_args_have_map(const weft_run_args_t *args)
{
    return args->buffers[WEFT_BUFFER_INPUT].map != NULL ||
           args->buffers[WEFT_BUFFER_RESULT].map != NULL;
}

/* See lockstep.c. */
typedef struct weft_lockstep {
    bool enforced;
    const struct weft_task *slowest; /* NULL until it has been looked for */
    size_t moved;                    /* by that one, when it was found */
    uint64_t since_ns;
} weft_lockstep_t;

/* Starts as zeros, and may be started any number of times. */
typedef struct weft_run {
    weft_run_args_t args;
    weft_float_mode_t float_mode; /* in which it reduces, whichever thread does that */
    bool has_caller;              /* which waits for it, and alone may apply the program's op */
    pthread_t caller;
    /* Called once for each start, by any thread that drives, and perhaps inside weft_engine_start.
     * It may call the engine, which no longer touches the run or its buffers. */
    void (*finished)(struct weft_run *run, weft_status_t status);

    /* The engine's own. */
    weft_engine_t *engine;
    weft_node_t node;
    weft_status_t status;
    int unfinished_tasks;
    bool overdue; /* it was active at the last look for peers that need a keepalive */
    bool in_op;   /* a thread is in one of its deferred operations, without the lock */
    bool has_regions;
    weft_region_t regions[WEFT_BUFFER_COUNT]; /* what its sends and receives span of each buffer */
    weft_lockstep_t lockstep;
    struct weft_task *tasks; /* followed by the scratch */
    size_t capacity;
} weft_run_t;

/* Borrows `net`, which may be NULL if rings reach every peer. Returns NULL when out of memory. */
weft_engine_t *weft_engine_create(int job_size, int job_rank, weft_net_t *net, bool threaded);

/* Gives the engine its rings from and to a peer, before any run starts. Either may lack a header;
 * what has no ring goes over the net. The engine detaches `to` when it is destroyed. */
void weft_engine_connect(weft_engine_t *engine, int job_rank, weft_ring_t from, weft_ring_t to);

/* Says that each process has a core. Flows over rings are then cut short enough for their ends to
 * overlap, and large ones may take a single copy, whose sender waits for the receiver. The
 * application's threads make it with `read_peer`, unless that is NULL. */
void weft_engine_assume_cores(weft_engine_t *engine, weft_peer_read_fn *read_peer);

/* Abandons unfinished runs. Accepts NULL. */
void weft_engine_destroy(weft_engine_t *engine);

/* Makes room for args.plan, so that starting it allocates nothing. */
weft_status_t weft_engine_run_reserve(weft_run_t *run);

/* Frees a run's memory, if there is more than `keep` bytes of it. */
void weft_engine_run_trim(weft_run_t *run, size_t keep);

/* Starts a run, and borrows all that its args point to until it has finished. Never waits. */
void weft_engine_start(weft_engine_t *engine, weft_run_t *run);

/* Advances every run as far as one pass takes it, unless the engine is being driven already.
 * For the application's threads. Returns the number of events. */
int weft_engine_progress(weft_engine_t *engine);

/* Has weft_engine_progress poll the net every time, for another client that the application may
 * be waiting for. */
void weft_engine_poll_always(weft_engine_t *engine, bool always);

/* Sleeps for `ns`, which is short, or until a fragment comes in a ring. Returns whether one did.
 * Takes no lock. */
bool weft_engine_sleep(weft_engine_t *engine, uint64_t ns);

/* Whether a run is unfinished. Takes the lock. */
bool weft_engine_has_runs(weft_engine_t *engine);

/* Whether what the runs wait for may come over the net. */
bool weft_engine_uses_net(const weft_engine_t *engine);

/* Fails a comm for a reason that only this rank knows of. */
void weft_engine_fail(weft_engine_t *engine, const weft_comm_t *comm, weft_status_t status);

/* Keeps other threads from driving, so that the caller may use the net. */
void weft_engine_lock(weft_engine_t *engine);
void weft_engine_unlock(weft_engine_t *engine);

/* What a blocking call does each time that it finds nothing to do. `spins` counts from 0. */
typedef void weft_idle_fn(unsigned spins);

/* Whether a plan is small enough, and all its peers have rings, for weft_engine_run_inline. */
bool weft_engine_can_inline(const weft_engine_t *engine, const weft_plan_t *plan,
                            const weft_comm_t *comm);

/* Runs the steps one after another, with no run state, and returns when they are done. The buffers
 * must be contiguous, and in host memory. Peers need not run inline too. `idle` must call
 * weft_engine_progress now and then. */
weft_status_t weft_engine_run_inline(weft_engine_t *engine, weft_run_args_t *args,
                                     weft_idle_fn *idle);

#endif
