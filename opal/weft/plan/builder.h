/* Turns a sequential program into a plan.
 *
 * Write one rank's steps as if each ran whole, in order, and sends never blocked. The builder works
 * out which steps must wait for which, numbers the messages, drops steps that do nothing, joins
 * copies and moves sends as early as they can go. Sends of one range, in a row, become a multicast.
 * Both ends must list the messages between them in
 * the same order and with the same sizes. An empty one is dropped, unless the shape `sends_empty`.
 *
 * The builder remembers its first failure and ignores what follows, so calls need no checks.
 * Threading: one thread at a time for each builder. */
#ifndef WEFT_PLAN_BUILDER_H
#define WEFT_PLAN_BUILDER_H

#include "weft/plan/plan.h"

enum {
    WEFT_HOST_PIPE_BYTES = 256 * 1024,
    WEFT_NETWORK_PIPE_BYTES = 1024 * 1024,
    /* Pipes shrink until all of a plan's fit in this, but not below the minimum or one element. */
    WEFT_PIPE_BUDGET = 32 * 1024 * 1024,
    WEFT_MIN_PIPE_BYTES = 4096,
};

typedef struct weft_builder weft_builder_t;

/* Bytes of the input, the result, a piece of scratch or a pipe. */
typedef struct weft_range {
    int32_t space;
    size_t offset;
    size_t bytes;
} weft_range_t;

/* Starts the plan of `rank` among `size`, whose pipes hold up to `capacity` bytes. Borrows `shape`.
 * Returns NULL when out of memory. */
weft_builder_t *weft_plan_builder_create(const weft_shape_t *shape, int size, int rank,
                                         size_t capacity);

/* Frees the builder, and gives the caller a new plan or the first failure. */
weft_status_t weft_plan_builder_finish(weft_builder_t *builder, weft_plan_t **plan);

/* Makes the plan fail with `status`, unless that is WEFT_OK. */
void weft_plan_builder_fail(weft_builder_t *builder, weft_status_t status);

/* Zeroed memory that lives as long as the builder. NULL means that the plan has failed. */
void *weft_plan_builder_alloc(weft_builder_t *builder, size_t count, size_t size);

/* Copies a route into the plan, and returns its index for weft_plan_send_via. */
int32_t weft_plan_builder_route(weft_builder_t *builder, const weft_route_t *route);

/* Set the plan's fields of the same names. */
void weft_plan_builder_set_fragment(weft_builder_t *builder, size_t fragment);
void weft_plan_builder_set_follows_faults(weft_builder_t *builder);
void weft_plan_builder_set_shares_sums(weft_builder_t *builder);
void weft_plan_builder_set_lead(weft_builder_t *builder, int32_t lead);

/* This rank's buffers, as in shape.h; empty where it has none. In place, the input is the right
 * part of the result. In a barrier both are the same byte of scratch. */
weft_range_t weft_plan_input(const weft_builder_t *builder);
weft_range_t weft_plan_result(const weft_builder_t *builder);

/* Block `index` of a buffer that has several, whether they are equal or listed. */
weft_range_t weft_plan_input_block(const weft_builder_t *builder, int index);
weft_range_t weft_plan_result_block(const weft_builder_t *builder, int index);

/* Scratch space that is allocated at its full size, so only for small messages. */
weft_range_t weft_plan_scratch(weft_builder_t *builder, size_t bytes);

/* A ring buffer, through which a range of any length passes. Every step must take a pipe whole, and
 * its writer runs at most its capacity ahead of its readers: so make one for each piece that flows
 * on its own. */
weft_range_t weft_plan_pipe(weft_builder_t *builder, size_t bytes);

static inline weft_range_t weft_plan_subrange(weft_range_t range, size_t offset, size_t bytes)
{
    return (weft_range_t){range.space, range.offset + offset, bytes};
}

static inline bool weft_plan_range_same(weft_range_t a, weft_range_t b)
{
    return a.space == b.space && a.offset == b.offset && a.bytes == b.bytes;
}

/* Whether `next` starts where `range` ends. */
static inline bool weft_plan_range_follows(weft_range_t range, weft_range_t next)
{
    return range.space == next.space && range.offset + range.bytes == next.offset;
}

/* One part of `range`, cut into `parts` nearly equal runs of whole elements. */
weft_range_t weft_plan_slice(const weft_builder_t *builder, weft_range_t range, size_t index,
                             size_t parts);

/* The steps. The ranges of one step are equally long, and either the same or apart. */
void weft_plan_send(weft_builder_t *builder, weft_range_t source, int peer);
void weft_plan_send_via(weft_builder_t *builder, weft_range_t source, int peer, int32_t route);
void weft_plan_recv(weft_builder_t *builder, weft_range_t target, int peer);
void weft_plan_copy(weft_builder_t *builder, weft_range_t target, weft_range_t source);

/* target = left op right */
void weft_plan_reduce(weft_builder_t *builder, weft_range_t target, weft_range_t left,
                      weft_range_t right);

/* target = source op received, or the reverse if `received_first` */
void weft_plan_recv_reduce(weft_builder_t *builder, weft_range_t target, weft_range_t source,
                           int peer, bool received_first);

#endif
