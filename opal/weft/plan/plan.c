/* Lays a draft out as a plan, in one allocation. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/minmax.h"
#include "weft/plan/draft.h"

typedef struct peer {
    uint32_t sends;
    uint32_t receives;
    int32_t last_send; /* the step that it follows */
} peer_t;

/* A step's place in the plan: after the draft's step `follows`, in the draft's order. */
typedef struct sort_key {
    int32_t follows;
    int32_t step;
} sort_key_t;

static size_t pipe_total(const weft_builder_t *builder, size_t capacity)
{
    size_t total = 0;
    for (int32_t i = 0; i < builder->space_count; i++) {
        total += builder->spaces[i].pipe ? weft_min(builder->spaces[i].bytes, capacity) : 0;
    }
    return total;
}

/* Returns the bytes of scratch that the plan needs. */
static size_t place_spaces(weft_builder_t *builder)
{
    size_t capacity = builder->capacity;
    while (capacity / 2 >= WEFT_MIN_PIPE_BYTES &&
           pipe_total(builder, capacity) > WEFT_PIPE_BUDGET) {
        capacity /= 2;
    }
    capacity = weft_max(weft_round_down(capacity, builder->shape->unit), builder->shape->unit);

    size_t end = 0;
    for (int32_t i = WEFT_BUFFER_SCRATCH; i < builder->space_count; i++) {
        weft_space_t *space = &builder->spaces[i];
        space->offset = weft_round_up(end, WEFT_SCRATCH_ALIGNMENT);
        space->wrap = space->pipe && space->bytes > capacity ? capacity : 0;
        end = space->offset + (space->wrap != 0 ? capacity : space->bytes);
    }
    return end;
}

static int by_sort_key(const void *left, const void *right)
{
    const sort_key_t *a = left;
    const sort_key_t *b = right;
    return a->follows != b->follows ? a->follows - b->follows : a->step - b->step;
}

/* Has the sends of a multicast that starts at step `first` all follow one step, so that they stay
 * together. Returns the step after them. */
static int32_t align_multicast(const weft_builder_t *builder, peer_t *peers, int32_t first)
{
    const weft_draft_step_t *steps = builder->steps;
    int32_t end = first;
    int32_t follows = 0;
    for (; end < builder->step_count && steps[end].action == WEFT_SEND &&
           steps[end].source.bytes >= WEFT_MIN_MULTICAST_BYTES &&
           weft_plan_range_same(steps[end].source, steps[first].source);
         end++) {
        follows = (int32_t) weft_max(follows, peers[steps[end].peer].last_send);
    }
    for (int32_t i = first; i < end; i++) {
        peers[steps[i].peer].last_send = follows;
    }
    return end;
}

/* Sets each step's index in the plan. A send moves up to just after the last step that it waits
 * for, but not past another send to its peer. */
static void order_steps(const weft_builder_t *builder, peer_t *peers, sort_key_t *keys,
                        int32_t *index)
{
    const weft_draft_wait_t *waits = builder->waits;
    for (int32_t i = 0, w = 0, aligned = 0; i < builder->step_count; i++) {
        aligned = i < aligned ? aligned : align_multicast(builder, peers, i);
        const weft_draft_step_t *step = &builder->steps[i];
        int32_t follows = step->action == WEFT_SEND ? peers[step->peer].last_send : i + 1;
        for (; w < builder->wait_count && waits[w].waiter == i && waits[w].wait.step < i; w++) {
            follows = waits[w].wait.step >= follows ? waits[w].wait.step + 1 : follows;
        }
        if (step->action == WEFT_SEND) {
            peers[step->peer].last_send = follows;
        }
        keys[i] = (sort_key_t){follows, i};
    }
    qsort(keys, (size_t) builder->step_count, sizeof *keys, by_sort_key);
    for (int32_t i = 0; i < builder->step_count; i++) {
        index[keys[i].step] = i;
    }
}

static weft_operand_t operand(const weft_builder_t *builder, weft_range_t range)
{
    if (range.space < WEFT_BUFFER_SCRATCH) {
        return (weft_operand_t){(weft_buffer_t) range.space, range.offset, 0};
    }
    const weft_space_t *space = &builder->spaces[range.space];
    return (weft_operand_t){WEFT_BUFFER_SCRATCH, space->offset + range.offset, space->wrap};
}

static void write_steps(const weft_builder_t *builder, const int32_t *index, peer_t *peers,
                        weft_step_t *steps)
{
    for (int32_t i = 0; i < builder->step_count; i++) {
        const weft_draft_step_t *draft = &builder->steps[i];
        weft_step_t *step = &steps[index[i]];
        *step = (weft_step_t){
            .action = draft->action,
            .peer = draft->peer,
            .route = draft->action == WEFT_SEND ? draft->route : WEFT_SHORTEST_ROUTE,
            .received_first = draft->received_first,
            .bytes = weft_max(draft->target.bytes, draft->source.bytes),
            .target = operand(builder, draft->target),
            .source = operand(builder, draft->source),
            .other = operand(builder, draft->other),
        };
        if (draft->action == WEFT_SEND) {
            step->tag = peers[draft->peer].sends++;
        } else if (draft->action == WEFT_RECV || draft->action == WEFT_RECV_REDUCE) {
            step->tag = peers[draft->peer].receives++;
        }
    }
}

static void write_waits(const weft_builder_t *builder, const int32_t *index, weft_step_t *steps,
                        weft_wait_t *waits, int32_t *waiters)
{
    for (int32_t i = 0; i < builder->wait_count; i++) {
        steps[index[builder->waits[i].waiter]].wait_count++;
        steps[index[builder->waits[i].wait.step]].waiter_count++;
    }
    for (int32_t i = 0, wait_end = 0, waiter_end = 0; i < builder->step_count; i++) {
        steps[i].waits = waits + wait_end;
        steps[i].waiters = waiters + waiter_end;
        wait_end += steps[i].wait_count;
        waiter_end += steps[i].waiter_count;
        steps[i].wait_count = steps[i].waiter_count = 0;
    }
    for (int32_t i = 0; i < builder->wait_count; i++) {
        const int32_t waiter = index[builder->waits[i].waiter];
        weft_wait_t wait = builder->waits[i].wait;
        wait.step = index[wait.step];
        waits[steps[waiter].waits - waits + steps[waiter].wait_count++] = wait;

        weft_step_t *awaited = &steps[wait.step];
        if (awaited->waiter_count == 0 || awaited->waiters[awaited->waiter_count - 1] != waiter) {
            waiters[awaited->waiters - waiters + awaited->waiter_count++] = waiter;
        }
    }
}

static void write_routes(const weft_builder_t *builder, weft_route_t *routes, weft_arc_t *arcs)
{
    for (int32_t i = 0; i < builder->route_count; i++) {
        const weft_route_t *route = &builder->routes[i];
        routes[i] = (weft_route_t){route->length, arcs};
        memcpy(arcs, route->arcs, (size_t) route->length * sizeof *arcs);
        arcs += route->length;
    }
}

static bool send_alike(const weft_step_t *a, const weft_step_t *b)
{
    return a->action == WEFT_SEND && b->action == WEFT_SEND && a->bytes == b->bytes &&
           a->bytes >= WEFT_MIN_MULTICAST_BYTES && weft_plan_operands_equal(&a->source, &b->source);
}

static bool is_only_sent(const weft_step_t *steps, const weft_step_t *step)
{
    if (step->action != WEFT_RECV_REDUCE || step->target.buffer != WEFT_BUFFER_SCRATCH ||
        step->waiter_count != 1) {
        return false;
    }
    const weft_step_t *next = &steps[step->waiters[0]];
    return next->action == WEFT_SEND && next->wait_count == 1 && next->bytes == step->bytes &&
           weft_plan_operands_equal(&next->source, &step->target);
}

void weft_plan_steps_mark(weft_step_t *steps, int32_t count)
{
    for (int32_t i = 0, first = 0; i < count; i++) {
        const bool joins = send_alike(&steps[first], &steps[i]) &&
                           !weft_plan_step_repeats_peer(&steps[first], &steps[i]);
        first = joins ? first : i;
        steps[i].multicast = 0;
        steps[first].multicast = i > first ? i - first + 1 : 0;
        steps[i].forwards = is_only_sent(steps, &steps[i]);
    }
}

static size_t plan_bytes(const weft_builder_t *builder)
{
    size_t bytes = sizeof(weft_plan_t) + (size_t) builder->step_count * sizeof(weft_step_t) +
                   (size_t) builder->wait_count * (sizeof(weft_wait_t) + sizeof(int32_t));
    for (int32_t i = 0; i < builder->route_count; i++) {
        bytes += sizeof(weft_route_t) + (size_t) builder->routes[i].length * sizeof(weft_arc_t);
    }
    return bytes;
}

weft_plan_t *weft_plan_draft_lay_out(weft_builder_t *builder)
{
    const size_t scratch_bytes = place_spaces(builder);
    weft_plan_draft_find_waits(builder);
    peer_t *peers = weft_plan_builder_alloc(builder, (size_t) builder->size, sizeof *peers);
    sort_key_t *keys = weft_plan_builder_alloc(builder, (size_t) builder->step_count, sizeof *keys);
    int32_t *index = weft_plan_builder_alloc(builder, (size_t) builder->step_count, sizeof *index);
    const size_t bytes = plan_bytes(builder);
    weft_plan_t *plan = builder->status == WEFT_OK ? calloc(1, bytes) : NULL;
    if (plan == NULL) {
        weft_plan_builder_fail(builder, WEFT_NO_MEMORY);
        return NULL;
    }

    weft_step_t *steps = (weft_step_t *) (plan + 1);
    weft_wait_t *waits = (weft_wait_t *) (steps + builder->step_count);
    weft_route_t *routes = (weft_route_t *) (waits + builder->wait_count);
    int32_t *waiters = (int32_t *) (routes + builder->route_count);
    order_steps(builder, peers, keys, index);
    write_steps(builder, index, peers, steps);
    write_waits(builder, index, steps, waits, waiters);
    write_routes(builder, routes, waiters + builder->wait_count);
    weft_plan_steps_mark(steps, builder->step_count);
    *plan = (weft_plan_t){
        .references = 1,
        .collective = builder->shape->collective,
        .algorithm = "",
        .follows_faults = builder->follows_faults,
        .shares_sums = builder->shares_sums,
        .lead = builder->lead,
        .unit = builder->shape->unit,
        .fragment = builder->fragment,
        .scratch_bytes = scratch_bytes,
        .footprint = bytes,
        .step_count = builder->step_count,
        .route_count = builder->route_count,
        .steps = steps,
        .routes = routes,
    };
    return plan;
}

void weft_plan_release(weft_plan_t *plan)
{
    assert(plan == NULL || atomic_load(&plan->references) > 0);
    if (plan != NULL &&
        atomic_fetch_sub_explicit(&plan->references, 1, memory_order_acq_rel) == 1) {
        free(plan);
    }
}
