#include <assert.h>
#include <string.h>

#include "weft/base/array.h"
#include "weft/base/log.h"
#include "weft/base/minmax.h"
#include "weft/plan/draft.h"

void weft_plan_builder_fail(weft_builder_t *builder, weft_status_t status)
{
    if (builder->status == WEFT_OK) {
        builder->status = status;
    }
}

void *weft_plan_draft_append(weft_builder_t *builder, void *items, int32_t *count, const void *item,
                             size_t item_bytes)
{
    if (builder->status != WEFT_OK) {
        return items;
    }
    char *grown = *count < INT32_MAX ? weft_array_grow(items, (size_t) *count, item_bytes) : NULL;
    if (grown == NULL) {
        builder->status = WEFT_NO_MEMORY;
        return items;
    }
    memcpy(grown + (size_t) (*count)++ * item_bytes, item, item_bytes);
    return grown;
}

static weft_range_t add_space(weft_builder_t *builder, size_t bytes, bool pipe)
{
    const weft_range_t whole = {builder->space_count, 0, bytes};
    const weft_space_t space = {.bytes = bytes, .pipe = pipe};
    builder->spaces = weft_plan_draft_append(builder, builder->spaces, &builder->space_count,
                                             &space, sizeof space);
    return whole;
}

/* Such a plan leaves its sum in this rank's own block, and moves it to the front at the end. */
static bool scatters_in_place(const weft_builder_t *builder)
{
    return builder->shape->in_place &&
           weft_plan_collective_in(builder->shape->collective, WEFT_REDUCE_SCATTERS);
}

static void move_result_to_front(weft_builder_t *builder)
{
    weft_range_t sum = builder->result;
    if (sum.offset != 0 && sum.offset < sum.bytes) { /* it overlaps its place */
        sum = weft_plan_pipe(builder, sum.bytes);
        weft_plan_copy(builder, sum, builder->result);
    }
    weft_plan_copy(builder, (weft_range_t){WEFT_BUFFER_RESULT, 0, sum.bytes}, sum);
}

weft_builder_t *weft_plan_builder_create(const weft_shape_t *shape, int size, int rank,
                                         size_t capacity)
{
    assert(rank >= 0 && rank < size && shape->unit > 0);
    weft_builder_t *builder = malloc(sizeof *builder);
    if (builder == NULL) {
        return NULL;
    }
    *builder = (weft_builder_t){.shape = shape, .size = size, .rank = rank, .capacity = capacity};
    builder->input = add_space(builder, weft_plan_shape_input_bytes(shape, size, rank), false);
    builder->result = add_space(builder, weft_plan_shape_result_bytes(shape, size, rank), false);

    size_t offset = 0;
    if (shape->collective == WEFT_BARRIER) {
        builder->input = builder->result = weft_plan_scratch(builder, 1);
    } else if (weft_plan_shape_input_in_result(shape, rank, &offset)) {
        builder->input = weft_plan_subrange(builder->result, offset, builder->input.bytes);
    }
    if (scatters_in_place(builder) && builder->status == WEFT_OK) {
        builder->spaces[WEFT_BUFFER_RESULT].bytes = builder->input.bytes;
        builder->result = weft_plan_input_block(builder, rank);
    }
    return builder;
}

weft_status_t weft_plan_builder_finish(weft_builder_t *builder, weft_plan_t **plan)
{
    if (scatters_in_place(builder)) {
        move_result_to_front(builder);
    }
    *plan = weft_plan_draft_lay_out(builder);
    const weft_status_t status = builder->status;
    weft_arena_clear(&builder->arena);
    free(builder->routes);
    free(builder->waits);
    free(builder->steps);
    free(builder->spaces);
    free(builder);
    return status;
}

void *weft_plan_builder_alloc(weft_builder_t *builder, size_t count, size_t size)
{
    void *memory = weft_arena_alloc(&builder->arena, count, size);
    weft_plan_builder_fail(builder, memory == NULL ? WEFT_NO_MEMORY : WEFT_OK);
    return builder->status == WEFT_OK ? memory : NULL;
}

int32_t weft_plan_builder_route(weft_builder_t *builder, const weft_route_t *route)
{
    weft_arc_t *arcs = weft_plan_builder_alloc(builder, (size_t) route->length, sizeof *arcs);
    for (int i = 0; arcs != NULL && i < route->length; i++) {
        arcs[i] = route->arcs[i];
    }
    const weft_route_t copy = {route->length, arcs};
    builder->routes =
        weft_plan_draft_append(builder, builder->routes, &builder->route_count, &copy, sizeof copy);
    return builder->route_count - 1;
}

void weft_plan_builder_set_fragment(weft_builder_t *builder, size_t fragment)
{
    builder->fragment = fragment;
}

void weft_plan_builder_set_lead(weft_builder_t *builder, int32_t lead)
{
    builder->lead = lead;
}

void weft_plan_builder_set_follows_faults(weft_builder_t *builder)
{
    builder->follows_faults = true;
}

void weft_plan_builder_set_shares_sums(weft_builder_t *builder)
{
    builder->shares_sums = true;
}

weft_range_t weft_plan_input(const weft_builder_t *builder)
{
    return builder->input;
}

weft_range_t weft_plan_result(const weft_builder_t *builder)
{
    return builder->result;
}

weft_range_t weft_plan_input_block(const weft_builder_t *builder, int index)
{
    const weft_block_t block = weft_plan_shape_input_block(builder->shape, index);
    return weft_plan_subrange(builder->input, block.offset, block.bytes);
}

weft_range_t weft_plan_result_block(const weft_builder_t *builder, int index)
{
    const weft_block_t block = weft_plan_shape_result_block(builder->shape, index);
    return weft_plan_subrange(builder->result, block.offset, block.bytes);
}

weft_range_t weft_plan_scratch(weft_builder_t *builder, size_t bytes)
{
    return add_space(builder, bytes, false);
}

weft_range_t weft_plan_pipe(weft_builder_t *builder, size_t bytes)
{
    return add_space(builder, bytes, true);
}

weft_range_t weft_plan_slice(const weft_builder_t *builder, weft_range_t range, size_t index,
                             size_t parts)
{
    assert(index < parts);
    const size_t unit = builder->shape->unit;
    const size_t each = range.bytes / unit / parts;
    const size_t longer = range.bytes / unit % parts;
    const size_t start = index * each + weft_min(index, longer);
    const size_t count = index < longer ? each + 1 : each;
    return weft_plan_subrange(range, start * unit, count * unit);
}

static bool overlap(weft_range_t a, weft_range_t b)
{
    return a.space == b.space && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

static const char *range_problem(const weft_builder_t *builder, weft_range_t range,
                                 weft_range_t target)
{
    if (range.bytes == 0) {
        return NULL;
    }
    assert(range.space >= 0 && range.space < builder->space_count);
    const weft_space_t *space = &builder->spaces[range.space];
    if (range.offset + range.bytes > space->bytes) {
        return "reaches past the end of a buffer";
    }
    if (space->pipe && range.bytes != space->bytes) {
        return "takes only part of a pipe";
    }
    if (overlap(range, target) && range.offset != target.offset) {
        return "overlaps its own target";
    }
    return NULL;
}

static const char *step_problem(const weft_builder_t *builder, const weft_draft_step_t *step)
{
    const bool local = step->action == WEFT_COPY || step->action == WEFT_REDUCE_LOCAL;
    const bool both = step->action != WEFT_SEND && step->action != WEFT_RECV;
    if (!local && (step->peer < 0 || step->peer >= builder->size || step->peer == builder->rank)) {
        return "names no other rank";
    }
    if ((both && step->source.bytes != step->target.bytes) ||
        (step->action == WEFT_REDUCE_LOCAL && step->other.bytes != step->target.bytes)) {
        return "has ranges of different lengths";
    }
    if (step->target.bytes > 0 && step->target.space == WEFT_BUFFER_INPUT) {
        return "writes the input";
    }
    const char *problem = range_problem(builder, step->target, step->target);
    problem = problem != NULL ? problem : range_problem(builder, step->source, step->target);
    return problem != NULL ? problem : range_problem(builder, step->other, step->target);
}

/* Makes the last step do this copy as well, if their ranges are contiguous. */
static bool extend_copy(weft_builder_t *builder, const weft_draft_step_t *copy)
{
    if (copy->action != WEFT_COPY || builder->step_count == 0) {
        return false;
    }
    weft_draft_step_t *last = &builder->steps[builder->step_count - 1];
    if (last->action != WEFT_COPY || !weft_plan_range_follows(last->target, copy->target) ||
        !weft_plan_range_follows(last->source, copy->source) ||
        copy->target.space == copy->source.space) {
        return false;
    }
    last->target.bytes += copy->target.bytes;
    last->source.bytes += copy->source.bytes;
    return true;
}

static void add_step(weft_builder_t *builder, weft_draft_step_t step)
{
    const bool is_empty = step.target.bytes == 0 && step.source.bytes == 0;
    const bool stays_if_empty =
        builder->shape->sends_empty && (step.action == WEFT_SEND || step.action == WEFT_RECV);
    if (builder->status != WEFT_OK || (is_empty && !stays_if_empty)) {
        return;
    }
    if (is_empty) { /* its block may lie anywhere */
        step.target.offset = step.source.offset = 0;
    }
    const char *problem = step_problem(builder, &step);
    if (problem != NULL) {
        weft_log("step %d of rank %d's %s %s. This is a bug in the algorithm: choose another with "
                 "coll_weft_rules.",
                 builder->step_count, builder->rank,
                 weft_plan_collective_name(builder->shape->collective), problem);
        builder->status = WEFT_FAILED;
    } else if (!extend_copy(builder, &step)) {
        builder->steps = weft_plan_draft_append(builder, builder->steps, &builder->step_count,
                                                &step, sizeof step);
    }
}

void weft_plan_send(weft_builder_t *builder, weft_range_t source, int peer)
{
    weft_plan_send_via(builder, source, peer, WEFT_SHORTEST_ROUTE);
}

void weft_plan_send_via(weft_builder_t *builder, weft_range_t source, int peer, int32_t route)
{
    add_step(builder, (weft_draft_step_t){
                          .action = WEFT_SEND, .source = source, .peer = peer, .route = route});
}

void weft_plan_recv(weft_builder_t *builder, weft_range_t target, int peer)
{
    add_step(builder, (weft_draft_step_t){.action = WEFT_RECV, .target = target, .peer = peer});
}

void weft_plan_copy(weft_builder_t *builder, weft_range_t target, weft_range_t source)
{
    if (!weft_plan_range_same(target, source)) {
        add_step(builder,
                 (weft_draft_step_t){.action = WEFT_COPY, .target = target, .source = source});
    }
}

void weft_plan_reduce(weft_builder_t *builder, weft_range_t target, weft_range_t left,
                      weft_range_t right)
{
    add_step(builder,
             (weft_draft_step_t){
                 .action = WEFT_REDUCE_LOCAL, .target = target, .source = left, .other = right});
}

void weft_plan_recv_reduce(weft_builder_t *builder, weft_range_t target, weft_range_t source,
                           int peer, bool received_first)
{
    if (builder->shape->unit <= WEFT_MAX_FUSED_UNIT) {
        add_step(builder, (weft_draft_step_t){.action = WEFT_RECV_REDUCE,
                                              .target = target,
                                              .source = source,
                                              .peer = peer,
                                              .received_first = received_first});
        return;
    }
    const weft_range_t received =
        weft_plan_range_same(target, source) ? weft_plan_pipe(builder, target.bytes) : target;
    weft_plan_recv(builder, received, peer);
    weft_plan_reduce(builder, target, received_first ? received : source,
                     received_first ? source : received);
}
