/* A task is the state of one step in one run. Threading: needs the engine's lock. */
#ifndef WEFT_ENGINE_TASK_H
#define WEFT_ENGINE_TASK_H

#include "weft/base/index.h"
#include "weft/engine/deferred.h"
#include "weft/engine/transport.h"
#include "weft/shm/rget.h"

/* What a task does in one turn, so that steps find each other's data in the cache. */
enum { WEFT_TURN_BYTES = 64 << 10 };

/* In any of these, a task has finished once `done` equals its step's bytes. An empty send must also
 * have left SEND_FIRST, and an empty receive RECV. */
typedef enum weft_task_state {
    WEFT_TASK_LOCAL,       /* a copy or a local reduction */
    WEFT_TASK_SEND_FIRST,  /* its next fragment is the RTS, if it needs credit */
    WEFT_TASK_SEND_REST,   /* goes on as far as its credit */
    WEFT_TASK_RGET_EXPOSE, /* a send that has yet to send its descriptor */
    WEFT_TASK_RGET_WAIT,   /* and then waits for the acknowledgement */
    WEFT_TASK_RECV,        /* its sender needs no credit, or no more */
    WEFT_TASK_RECV_CREDIT, /* has had an RTS, and has more credit to give */
    WEFT_TASK_RGET_READ,   /* a receive that has had a descriptor */
    WEFT_TASK_DROPPED,     /* a short or empty message has left it nothing to do */
} weft_task_state_t;

struct weft_task {
    weft_node_t ready;    /* in the engine's `ready` or `sending`, or parked, if it may have work */
    weft_node_t listener; /* in its peer's `listeners` */
    weft_index_node_t indexed; /* if `is_indexed` */
    weft_node_t buffered;      /* copies of fragments that it has received and not yet used */
    weft_run_t *run;
    const weft_step_t *step;
    weft_engine_peer_t *peer;  /* NULL in a local step */
    weft_stream_t *stream;     /* the net transport's own */
    weft_task_t *driver;       /* the task that sends for it, while it is part of a multicast */
    weft_deferred_t *deferred; /* NULL if the engine does the step's work itself, at once */
    size_t done;               /* bytes that other steps may count on */
    size_t moved;              /* bytes sent, or arrived */
    size_t credit;             /* how far the sender may go */
    int lent; /* fragments, or places for them, that the transport has yet to release */
    weft_task_state_t state;
    bool is_held;    /* in its latest turn, by lockstep rather than for want of room */
    bool is_indexed; /* while it listens */
    bool is_block;   /* as planned, whether or not it has been shortened */
    bool is_bundle;  /* then the tasks that wait for it may not start before it has finished */
    weft_key_t key;
    union {
        weft_rget_desc_t rget; /* in the RGET states */
        struct {               /* in a driver */
            weft_task_t *end;  /* of the tasks among which its members are */
            int late;          /* members that could not take the latest fragment */
            uint64_t since_ns; /* that number has not changed */
        } multicast;
    };
};

void weft_engine_run_begin(weft_engine_t *engine, weft_run_t *run);

/* Moves the tasks on to the steps of args.shortened. */
void weft_engine_run_shorten(weft_run_t *run);

/* Finishes a task whose step has no bytes. */
void weft_engine_task_drop(weft_task_t *task);

/* Ends a run early, and moves it to the engine's `failing`. */
void weft_engine_run_abandon(weft_run_t *run, weft_status_t status);

/* Whether a transport or a deferred operation still uses an abandoned run's buffers. */
bool weft_engine_run_is_busy(const weft_run_t *run);

/* Frees an abandoned run's buffered fragments, and moves it to the engine's `finished`. */
void weft_engine_run_retire(weft_run_t *run);

/* How many of its bytes the task's waits allow it to have finished. */
size_t weft_engine_task_limit(const weft_task_t *task);

/* Records finished bytes, and wakes the tasks that wait for them. */
void weft_engine_task_advance(weft_task_t *task, size_t bytes);

/* Queues a task that may have work. */
void weft_engine_task_wake(weft_task_t *task);

/* How much a copy or a local reduction may do in this turn. */
size_t weft_engine_task_local_bytes(const weft_task_t *task);

/* Gives a turn to each task that is ready. Returns the number of events. */
int weft_engine_tasks_run(weft_engine_t *engine);

/* Serves the engine's `sending` until every window is full. Returns the number of fragments. */
int weft_engine_tasks_send(weft_engine_t *engine);

#endif
