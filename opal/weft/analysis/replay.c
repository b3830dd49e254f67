#include "weft/analysis/replay.h"

#include <stdlib.h>

#include "weft/analysis/checker.h"
#include "weft/base/cpu.h"
#include "weft/base/minmax.h"
#include "weft/packing/heap.h"
#include "weft/shm/ring.h"

enum {
    FRAGMENT = 16 << 10,
    MAX_FRAGMENT = 64 << 10,
    STEP_NS = 40, /* for each fragment */
    POST_NS = 25, /* for each further reader of one */
    OWN_BYTES_PER_NS = 40,
};

/* Between two cores, by the outermost level that divides them: none, a cache, a NUMA node or a
 * package. The first row is measured, and the others are typical of two-socket servers. */
static const struct distance {
    uint64_t latency_ns;
    uint64_t bytes_per_ns;
} distances[WEFT_LEVEL_HOST + 1] = {{60, 30}, {110, 14}, {130, 12}, {220, 8}};

typedef struct step_state {
    size_t started;
    size_t done;
    size_t arrived;  /* of a receive */
    size_t fragment; /* the most at a time */
    bool is_copied;  /* of a send: no earlier step has put its data in shared memory */
} step_state_t;

typedef struct model {
    weft_checker_t checker;
    const weft_place_t *places;
    step_state_t *states;
    uint64_t *free_ns;  /* by rank */
    weft_heap_t events; /* the ends of the turns that are under way */
} model_t;

static int distance_between(const weft_place_t *a, const weft_place_t *b)
{
    int distance = WEFT_LEVEL_HOST;
    while (distance > 0 && a->at[distance - 1] == b->at[distance - 1]) {
        distance--;
    }
    return distance;
}

static const struct distance *distance_of(const model_t *model, const weft_checked_step_t *checked)
{
    return &distances[distance_between(&model->places[checked->rank],
                                       &model->places[checked->step->peer])];
}

/* `first` is the first step of its multicast, or itself. */
static void count_send(const model_t *model, const weft_checked_step_t *first,
                       const weft_checked_step_t *send, weft_replay_t *replay)
{
    const size_t bytes = send->step->bytes;
    const weft_place_t *to = &model->places[send->step->peer];
    int nearest = distance_between(&model->places[send->rank], to);
    for (int level = 0; level < nearest; level++) {
        replay->lines[level]++;
    }
    for (const weft_checked_step_t *earlier = first; earlier < send; earlier++) {
        nearest =
            (int) weft_min(nearest, distance_between(&model->places[earlier->step->peer], to));
    }
    for (int level = 0; level < nearest; level++) {
        replay->crossed[level] += bytes;
        replay->lines[level] +=
            bytes > WEFT_CELL_PAYLOAD ? weft_round_up(bytes, WEFT_CACHE_LINE) / WEFT_CACHE_LINE : 0;
    }
}

static void count_steps(const model_t *model, weft_replay_t *replay)
{
    const weft_checker_t *checker = &model->checker;
    const weft_checked_step_t *first = checker->steps;
    for (int32_t i = 0; i < checker->step_count; i++) {
        const weft_checked_step_t *checked = &checker->steps[i];
        const weft_step_t *step = checked->step;
        step_state_t *state = &model->states[i];
        first = checked < first + first->step->multicast ? first : checked;
        state->fragment = weft_min(
            weft_max(FRAGMENT, (size_t) first->step->multicast * FRAGMENT / 4), MAX_FRAGMENT);
        if (step->action != WEFT_SEND) {
            state->fragment = MAX_FRAGMENT;
            replay->touched +=
                step->bytes * (step->action == WEFT_RECV || step->action == WEFT_COPY ? 2 : 3);
            replay->copied_out += step->action == WEFT_RECV ? step->bytes : 0;
            continue;
        }
        const bool is_forwarded = step->wait_count == 1 &&
                                  checker->plans[checked->rank]->steps[step->waits->step].forwards;
        state->is_copied = checked == first && !is_forwarded;
        replay->touched += state->is_copied ? 2 * step->bytes : 0;
        replay->copied_in += state->is_copied ? step->bytes : 0;
        count_send(model, first, checked, replay);
    }
}

static uint64_t turn_ns(const model_t *model, int32_t index, size_t bytes)
{
    const weft_checked_step_t *checked = &model->checker.steps[index];
    if (weft_plan_step_receives(checked->step)) {
        return STEP_NS + bytes / distance_of(model, checked)->bytes_per_ns;
    }
    const bool copies = checked->step->action != WEFT_SEND || model->states[index].is_copied;
    return copies ? STEP_NS + bytes / OWN_BYTES_PER_NS : POST_NS;
}

/* Gives the step a turn, if it has work and none is under way. */
static void offer_turn(model_t *model, int32_t index, uint64_t now_ns)
{
    const weft_checked_step_t *checked = &model->checker.steps[index];
    const weft_step_t *step = checked->step;
    step_state_t *state = &model->states[index];
    const int32_t base = model->checker.first_step[checked->rank];
    size_t limit = weft_plan_step_receives(step) ? state->arrived : step->bytes;
    for (const weft_wait_t *wait = step->waits; wait < step->waits + step->wait_count; wait++) {
        limit = weft_min(limit,
                         weft_plan_wait_limit(wait, model->states[base + wait->step].done,
                                              model->checker.steps[base + wait->step].step->bytes));
    }
    limit = step->action == WEFT_SEND ? weft_plan_send_limit(step, limit) : limit;
    if (state->started == state->done && limit > state->done) {
        state->started = weft_min(limit, state->done + state->fragment);
        uint64_t *free_ns = &model->free_ns[checked->rank];
        *free_ns = weft_max(*free_ns, now_ns) + turn_ns(model, index, state->started - state->done);
        weft_packing_heap_push(&model->events, *free_ns, index);
    }
}

static void end_turn(model_t *model, int32_t index, uint64_t now_ns)
{
    const weft_checked_step_t *checked = &model->checker.steps[index];
    model->states[index].done = model->states[index].started;
    if (checked->step->action == WEFT_SEND) {
        model->states[checked->match].arrived = model->states[index].done;
        offer_turn(model, checked->match, now_ns + distance_of(model, checked)->latency_ns);
    }
    for (int32_t i = 0; i < checked->step->waiter_count; i++) {
        offer_turn(model, model->checker.first_step[checked->rank] + checked->step->waiters[i],
                   now_ns);
    }
    offer_turn(model, index, now_ns);
}

weft_status_t weft_analysis_replay(const weft_shape_t *shapes, weft_plan_t *const *plans,
                                   const weft_place_t *places, int size, weft_replay_t *replay,
                                   weft_error_t *error)
{
    weft_arena_t arena = {0};
    model_t model = {.checker = {shapes, plans, size, .error = error, .arena = &arena},
                     .places = places};
    weft_status_t status = weft_analysis_checker_link(&model.checker);
    const size_t steps = (size_t) model.checker.step_count;
    model.states = weft_arena_alloc(&arena, steps, sizeof *model.states);
    model.free_ns = weft_arena_alloc(&arena, (size_t) size, sizeof *model.free_ns);
    model.events.at = weft_arena_alloc(&arena, steps, sizeof *model.events.at);
    status = status == WEFT_OK && arena.failed ? WEFT_NO_MEMORY : status;

    *replay = (weft_replay_t){0};
    if (status == WEFT_OK) {
        count_steps(&model, replay);
        for (int32_t i = 0; i < model.checker.step_count; i++) {
            offer_turn(&model, i, 0);
        }
    }
    while (model.events.count > 0) {
        const weft_heap_entry_t event = weft_packing_heap_pop(&model.events);
        replay->critical_ns = event.key;
        end_turn(&model, event.item, event.key);
    }
    weft_arena_clear(&arena);
    return status;
}
