/* A plan: what one rank does in one call.
 *
 * Each step works through its bytes from first to last, a fragment at a time, and may run as far
 * as its waits allow. So all steps overlap, and a plan's size does not depend on the message's.
 * Running the steps whole, one after another, gives the same result if sends are buffered.
 *
 * Threading: a plan is immutable, and its reference count is atomic. */
#ifndef WEFT_PLAN_PLAN_H
#define WEFT_PLAN_PLAN_H

#include <stdatomic.h>
#include <stdint.h>

#include "weft/plan/shape.h"

enum {
    /* With elements up to this size, every fragment holds whole ones. Plans for larger elements
     * have no WEFT_RECV_REDUCE, and their fragments may end anywhere. */
    WEFT_MAX_FUSED_UNIT = 256,
    WEFT_SCRATCH_ALIGNMENT = 64,
    WEFT_SHORTEST_ROUTE = -1,
    WEFT_MIN_MULTICAST_BYTES = 1024, /* less is copied for each reader, beside its flag */
};

typedef enum weft_buffer {
    WEFT_BUFFER_INPUT, /* never written */
    WEFT_BUFFER_RESULT,
    WEFT_BUFFER_SCRATCH,
    WEFT_BUFFER_COUNT
} weft_buffer_t;

/* Byte i of a step is at offset + i in the buffer. In a pipe, which is scratch space that a longer
 * range passes through, it is at offset + i % wrap. */
typedef struct weft_operand {
    weft_buffer_t buffer;
    size_t offset;
    size_t wrap; /* a multiple of the unit; 0 if this is not a pipe */
} weft_operand_t;

/* In reductions, `target` may be `source` or `other`, but may not overlap them otherwise. */
typedef enum weft_action {
    WEFT_SEND,         /* source to peer */
    WEFT_RECV,         /* target = what peer sends */
    WEFT_RECV_REDUCE,  /* target = source op received, or the reverse if `received_first` */
    WEFT_REDUCE_LOCAL, /* target = source op other */
    WEFT_COPY,         /* target = source */
} weft_action_t;

/* A step may touch its byte i in [start, end) once `step` has finished i + shift + 1 bytes, or all
 * of its own. A pipe's writer waits in this way for later steps, with a shift of -wrap. */
typedef struct weft_wait {
    int32_t step;
    size_t start;
    size_t end;
    ptrdiff_t shift;
} weft_wait_t;

typedef struct weft_step {
    weft_action_t action;
    int32_t peer;  /* a rank of the group, never this one */
    uint32_t tag;  /* k on my k-th send to `peer`, and on its k-th receive from me */
    int32_t route; /* of a send: an index of the plan's routes, or WEFT_SHORTEST_ROUTE */
    bool received_first;
    bool
        forwards; /* it reduces into scratch that only one send reads, and so may write that send */
    /* Of the first of several sends in a row with one source, to different peers: their number.
     * They are a multicast, which a host's processes read from a single copy. Otherwise 0. */
    int32_t multicast;
    /* 0 only in a send or receive of a shape that `sends_empty`. A barrier reduces one byte of
     * scratch, with an op that does nothing. */
    size_t bytes;
    weft_operand_t target;
    weft_operand_t source;
    weft_operand_t other;
    int32_t wait_count;
    int32_t waiter_count;
    const weft_wait_t *waits;
    const int32_t *waiters; /* the steps that wait for this one */
} weft_step_t;

static inline bool weft_plan_operands_equal(const weft_operand_t *a, const weft_operand_t *b)
{
    return a->buffer == b->buffer && a->offset == b->offset && a->wrap == b->wrap;
}

static inline bool weft_plan_step_receives(const weft_step_t *step)
{
    return step->action == WEFT_RECV || step->action == WEFT_RECV_REDUCE;
}

/* Whether a send of those from `first` up to `send` has its peer too. */
static inline bool weft_plan_step_repeats_peer(const weft_step_t *first, const weft_step_t *send)
{
    for (const weft_step_t *step = first; send->tag != 0 && step < send; step++) {
        if (step->peer == send->peer) {
            return true;
        }
    }
    return false;
}

/* The values of a shape's `calls` for which its plan stays the same: from `first` to `last`. */
typedef struct weft_tenure {
    bool is_limited; /* or may be. This much is equal on all ranks; without it, the rest is unset */
    uint32_t first;
    uint32_t last;
} weft_tenure_t;

/* [min, max) */
typedef struct weft_interval {
    size_t min;
    size_t max;
} weft_interval_t;

typedef struct weft_plan {
    atomic_int references;
    weft_collective_t collective;
    const char *algorithm;  /* "bcol/name"; lives at least as long as the selection table */
    const char *unmet_rule; /* the "file:line" of a user's rule that could not serve, or NULL */
    const char *unmet_because;
    bool follows_faults; /* the same on all ranks: another epoch may change it */
    bool shares_sums;    /* they pass along chains, and so should start in an outbox */
    weft_tenure_t tenure;
    weft_interval_t resizable; /* the shape's bytes for which weft_plan_resize may be tried */
    int32_t lead; /* if not 0, flows between hosts run in lockstep, to within this many fragments */
    size_t unit;
    size_t fragment; /* the most to send at once, or 0 to leave that to the link */
    size_t scratch_bytes;
    size_t footprint; /* the bytes of the plan itself */
    int32_t step_count;
    int32_t route_count;
    const weft_step_t *steps;
    const weft_route_t *routes;
} weft_plan_t;

/* How many of its bytes `wait` allows a step to process, when the step that it waits for has
 * finished `done` of its `bytes`. */
static inline size_t weft_plan_wait_limit(const weft_wait_t *wait, size_t done, size_t bytes)
{
    const ptrdiff_t reached = (ptrdiff_t) done - wait->shift;
    if (done == bytes || reached >= (ptrdiff_t) wait->end) {
        return SIZE_MAX;
    }
    return reached > (ptrdiff_t) wait->start ? (size_t) reached : wait->start;
}

/* How far a send may go when its waits allow `limit`. A short one starts only when all of it is
 * ready, since a message more would cost more than the head start gains. */
static inline size_t weft_plan_send_limit(const weft_step_t *step, size_t limit)
{
    enum { SHORT_BYTES = 8 << 10 };
    const bool held = step->bytes <= SHORT_BYTES && step->source.wrap == 0 && limit < step->bytes;
    return held ? 0 : limit;
}

static inline weft_plan_t *weft_plan_retain(weft_plan_t *plan)
{
    atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
    return plan;
}

/* Frees the plan with its last reference. Accepts NULL. */
void weft_plan_release(weft_plan_t *plan);

/* Sets each step's `forwards` and `multicast`. */
void weft_plan_steps_mark(weft_step_t *steps, int32_t count);

/* A new plan with steps of its own, which borrows the waits and routes of `plan`. It has no lead,
 * and follows no faults. NULL when out of memory. */
weft_plan_t *weft_plan_copy_steps(const weft_plan_t *plan);

/* The plan that the same algorithm gives `rank` for `shape`, made from its plan for `old`. Both
 * shapes have lists of blocks by rank. NULL unless each step moves one whole block and waits for
 * none, and the same blocks are empty. It borrows nothing. Takes the caller's reference to `plan`,
 * and reuses its memory if that was the only one. */
weft_plan_t *weft_plan_resize(weft_plan_t *plan, int rank, const weft_shape_t *old,
                              const weft_shape_t *shape);

#endif
