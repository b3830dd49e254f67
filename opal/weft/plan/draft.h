/* The builder's state. builder.c records a program, hazards.c finds its waits, and plan.c lays it
 * out as a plan. */
#ifndef WEFT_PLAN_DRAFT_H
#define WEFT_PLAN_DRAFT_H

#include "weft/base/arena.h"
#include "weft/plan/builder.h"

/* The user's buffers are the spaces numbered as in weft_buffer_t; scratch and pipes follow. */
typedef struct weft_space {
    size_t bytes;
    bool pipe;
    size_t offset; /* in its buffer, once placed */
    size_t wrap;
} weft_space_t;

/* Ranges that the action does not use are empty. */
typedef struct weft_draft_step {
    weft_action_t action;
    int32_t peer;
    int32_t route;
    bool received_first;
    weft_range_t target;
    weft_range_t source;
    weft_range_t other;
} weft_draft_step_t;

typedef struct weft_draft_wait {
    int32_t waiter;
    weft_wait_t wait;
} weft_draft_wait_t;

struct weft_builder {
    const weft_shape_t *shape;
    int size;
    int rank;
    size_t capacity;
    size_t fragment;
    bool follows_faults;
    bool shares_sums;
    int32_t lead;
    weft_status_t status;
    weft_range_t input;
    weft_range_t result;
    int32_t space_count;
    int32_t step_count;
    int32_t wait_count;
    int32_t route_count;

    weft_space_t *spaces;
    weft_draft_step_t *steps;
    weft_draft_wait_t *waits;
    weft_route_t *routes;
    weft_arena_t arena; /* for weft_plan_builder_alloc */
};

/* Appends a copy of `item` to one of the builder's arrays, and returns the array. Appends nothing
 * once the builder has failed. */
void *weft_plan_draft_append(weft_builder_t *builder, void *items, int32_t *count, const void *item,
                             size_t item_bytes);

/* Fills in the waits, once the spaces are placed. Those for earlier steps come first, by waiter. */
void weft_plan_draft_find_waits(weft_builder_t *builder);

/* Returns NULL if the builder has failed, or fails now. */
weft_plan_t *weft_plan_draft_lay_out(weft_builder_t *builder);

#endif
