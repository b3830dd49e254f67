#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "weft/analysis/checker.h"
#include "weft/base/minmax.h"
#include "weft/plan/spans.h"

const weft_operand_t *weft_analysis_step_operand(const weft_step_t *step, weft_role_t role)
{
    if (role == WEFT_SOURCE) {
        return step->action == WEFT_RECV ? NULL : &step->source;
    }
    if (role == WEFT_OTHER) {
        return step->action == WEFT_REDUCE_LOCAL ? &step->other : NULL;
    }
    return step->action == WEFT_SEND ? NULL : &step->target;
}

weft_status_t weft_analysis_check_fail(const weft_checker_t *checker, int32_t index,
                                       const char *format, ...)
{
    char problem[sizeof checker->error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    const int rank = checker->steps[index].rank;
    return weft_error_set(checker->error, WEFT_FAILED, "step %d of rank %d %s",
                          index - checker->first_step[rank], rank, problem);
}

static bool is_waiter(const weft_step_t *awaited, int32_t waiter)
{
    bool found = false;
    for (int32_t i = 0; i < awaited->waiter_count && !found; i++) {
        found = awaited->waiters[i] == waiter;
    }
    return found;
}

/* The engine moves a multicast by its first step's waits, and writes no scratch that is forwarded.
 */
static const char *shortcut_problem(const weft_plan_t *plan, int32_t index)
{
    const weft_step_t *step = &plan->steps[index];
    for (int32_t i = 0; i < step->multicast; i++) {
        if (index + i >= plan->step_count || step[i].action != WEFT_SEND ||
            step[i].bytes != step->bytes ||
            !weft_plan_operands_equal(&step[i].source, &step->source) ||
            step[i].wait_count != step->wait_count) {
            return "starts a multicast of unlike steps";
        }
        if (weft_plan_step_repeats_peer(step, &step[i])) {
            return "starts a multicast that names a reader twice";
        }
    }
    if (!step->forwards) {
        return NULL;
    }
    const weft_step_t *send = step->waiter_count == 1 ? &plan->steps[step->waiters[0]] : step;
    const bool is_sent = send->action == WEFT_SEND && send->bytes == step->bytes &&
                         send->wait_count == 1 &&
                         weft_plan_operands_equal(&send->source, &step->target);
    return is_sent && step->target.buffer == WEFT_BUFFER_SCRATCH ? NULL
                                                                 : "forwards what others read";
}

static const char *step_problem(const weft_checker_t *checker, int rank, int32_t index)
{
    const weft_plan_t *plan = checker->plans[rank];
    const weft_step_t *step = &plan->steps[index];
    const bool talks = step->action == WEFT_SEND || weft_plan_step_receives(step);
    const bool may_be_empty = talks && checker->shapes[rank].sends_empty;
    if ((step->bytes == 0 && !may_be_empty) || step->bytes % plan->unit != 0) {
        return "is not one or more whole elements long";
    }
    if (talks && (step->peer < 0 || step->peer >= checker->size || step->peer == rank)) {
        return "names no other rank";
    }
    if (step->action == WEFT_SEND &&
        (step->route < WEFT_SHORTEST_ROUTE || step->route >= plan->route_count)) {
        return "names no route";
    }
    if (step->action == WEFT_RECV_REDUCE && plan->unit > WEFT_MAX_FUSED_UNIT) {
        return "reduces elements that may not fit a fragment";
    }
    if (step->action != WEFT_SEND && step->target.buffer == WEFT_BUFFER_INPUT) {
        return "writes the input";
    }
    for (int32_t i = 0; i < step->wait_count; i++) {
        const int32_t awaited = step->waits[i].step;
        if (awaited < 0 || awaited >= plan->step_count ||
            !is_waiter(&plan->steps[awaited], index)) {
            return "waits for a step that will not wake it";
        }
    }
    return shortcut_problem(plan, index);
}

/* Gives out one rank's addresses. */
typedef struct memory {
    size_t starts[WEFT_BUFFER_COUNT + 1];
    size_t end;
    weft_spans_t users; /* of scratch: 1 + the first use of each span, as step * roles + role */
} memory_t;

/* A pipe's memory is its own, and its steps all take it whole. */
static weft_status_t place_scratch(weft_checker_t *checker, memory_t *memory, int32_t index,
                                   weft_role_t role)
{
    weft_checked_step_t *checked = &checker->steps[index];
    const weft_operand_t *operand = weft_analysis_step_operand(checked->step, role);
    const size_t bytes = checked->step->bytes;
    size_t first = 0;
    size_t last = 0;
    if (!weft_plan_spans_cut(&memory->users, operand->offset,
                             operand->offset + (operand->wrap != 0 ? operand->wrap : bytes), &first,
                             &last)) {
        return WEFT_NO_MEMORY;
    }
    if (operand->wrap != 0) {
        checked->address[role] = memory->end;
        memory->end += bytes;
    }
    for (size_t i = first; i < last; i++) {
        int32_t *use = &memory->users.at[i].value;
        *use = *use != 0 ? *use : 1 + index * WEFT_ROLE_COUNT + (int32_t) role;
        const weft_checked_step_t *user = &checker->steps[(*use - 1) / WEFT_ROLE_COUNT];
        const weft_role_t its_role = (weft_role_t) ((*use - 1) % WEFT_ROLE_COUNT);
        const weft_operand_t *its = weft_analysis_step_operand(user->step, its_role);
        if (its->wrap != operand->wrap ||
            (its->wrap != 0 && (its->offset != operand->offset || user->step->bytes != bytes))) {
            return weft_analysis_check_fail(checker, index, "shares part of a pipe's memory");
        }
        if (operand->wrap != 0) {
            checked->address[role] = user->address[its_role];
        }
    }
    return WEFT_OK;
}

static weft_status_t place_step(weft_checker_t *checker, memory_t *memory, int32_t index)
{
    weft_checked_step_t *checked = &checker->steps[index];
    const weft_step_t *step = checked->step;
    weft_status_t status = WEFT_OK;
    for (weft_role_t role = 0; role < WEFT_ROLE_COUNT && status == WEFT_OK; role++) {
        const weft_operand_t *operand = weft_analysis_step_operand(step, role);
        if (operand == NULL) {
            continue;
        }
        checked->address[role] = memory->starts[operand->buffer] + operand->offset;
        const size_t reach = operand->wrap != 0 ? operand->wrap : step->bytes;
        if (checked->address[role] + reach > memory->starts[operand->buffer + 1]) {
            return weft_analysis_check_fail(checker, index, "reaches past the end of a buffer");
        }
        if (operand->wrap % checker->plans[checked->rank]->unit != 0 ||
            (operand->wrap != 0 && operand->buffer != WEFT_BUFFER_SCRATCH)) {
            return weft_analysis_check_fail(checker, index,
                                            "has a pipe that is not whole elements of scratch");
        }
        if (operand->buffer == WEFT_BUFFER_SCRATCH) {
            status = place_scratch(checker, memory, index, role);
        }
    }
    return status;
}

static weft_status_t check_rank_steps(weft_checker_t *checker, int rank)
{
    const weft_shape_t *shape = &checker->shapes[rank];
    const weft_plan_t *plan = checker->plans[rank];
    size_t offset = 0;
    const bool has_input = !weft_plan_shape_input_in_result(shape, rank, &offset);
    memory_t memory = {0};
    memory.starts[WEFT_BUFFER_RESULT] =
        has_input ? weft_plan_shape_input_bytes(shape, checker->size, rank) : 0;
    const size_t in_result =
        has_input ? 0 : offset + weft_plan_shape_input_bytes(shape, checker->size, rank);
    memory.starts[WEFT_BUFFER_SCRATCH] =
        memory.starts[WEFT_BUFFER_RESULT] +
        weft_max(weft_plan_shape_result_bytes(shape, checker->size, rank), in_result);
    memory.starts[WEFT_BUFFER_COUNT] = memory.starts[WEFT_BUFFER_SCRATCH] + plan->scratch_bytes;
    memory.end = memory.starts[WEFT_BUFFER_COUNT];

    weft_status_t status = WEFT_OK;
    for (int32_t i = 0; i < plan->step_count && status == WEFT_OK; i++) {
        const int32_t index = checker->first_step[rank] + i;
        checker->steps[index] = (weft_checked_step_t){&plan->steps[i], rank, .match = -1};
        const char *problem = step_problem(checker, rank, i);
        status = problem != NULL ? weft_analysis_check_fail(checker, index, "%s", problem)
                                 : place_step(checker, &memory, index);
    }
    free(memory.users.at);
    return status;
}

/* One end of a flow. */
typedef struct end {
    int32_t keys[4]; /* sender, receiver, tag, and 1 at the receiver */
    int32_t index;
} end_t;

static int by_flow(const void *left, const void *right)
{
    const end_t *a = left;
    const end_t *b = right;
    int key = 0;
    while (key < 3 && a->keys[key] == b->keys[key]) {
        key++;
    }
    return (a->keys[key] > b->keys[key]) - (a->keys[key] < b->keys[key]);
}

static weft_status_t pair_up(weft_checker_t *checker, const end_t *ends, size_t count)
{
    for (size_t i = 0; i < count; i += 2) {
        end_t wanted = ends[i];
        wanted.keys[3]++;
        if (i + 1 == count || by_flow(&wanted, &ends[i + 1]) != 0) {
            return weft_analysis_check_fail(checker, ends[i].index, "has no match at its peer");
        }
        weft_checked_step_t *send = &checker->steps[ends[i].index];
        weft_checked_step_t *receive = &checker->steps[ends[i + 1].index];
        if (send->step->bytes != receive->step->bytes) {
            return weft_analysis_check_fail(checker, ends[i].index,
                                            "sends %zu bytes where %zu are expected",
                                            send->step->bytes, receive->step->bytes);
        }
        send->match = ends[i + 1].index;
        receive->match = ends[i].index;
    }
    return WEFT_OK;
}

static weft_status_t match_flows(weft_checker_t *checker)
{
    end_t *ends = weft_arena_alloc(checker->arena, (size_t) checker->step_count, sizeof *ends);
    if (ends == NULL) {
        return WEFT_NO_MEMORY;
    }
    size_t count = 0;
    for (int32_t i = 0; i < checker->step_count; i++) {
        const weft_step_t *step = checker->steps[i].step;
        const int rank = checker->steps[i].rank;
        if (step->action == WEFT_SEND) {
            ends[count++] = (end_t){{rank, step->peer, (int32_t) step->tag, 0}, i};
        } else if (weft_plan_step_receives(step)) {
            ends[count++] = (end_t){{step->peer, rank, (int32_t) step->tag, 1}, i};
        }
    }
    qsort(ends, count, sizeof *ends, by_flow);
    return pair_up(checker, ends, count);
}

weft_status_t weft_analysis_checker_link(weft_checker_t *checker)
{
    for (int rank = 0; rank < checker->size; rank++) {
        checker->step_count += checker->plans[rank]->step_count;
    }
    const size_t steps = (size_t) checker->step_count;
    checker->first_step =
        weft_arena_alloc(checker->arena, (size_t) checker->size + 1, sizeof *checker->first_step);
    checker->steps = weft_arena_alloc(checker->arena, steps, sizeof *checker->steps);
    checker->order = weft_arena_alloc(checker->arena, steps, sizeof *checker->order);
    weft_status_t status = checker->arena->failed ? WEFT_NO_MEMORY : WEFT_OK;
    for (int rank = 0; rank < checker->size && status == WEFT_OK; rank++) {
        checker->first_step[rank + 1] =
            checker->first_step[rank] + checker->plans[rank]->step_count;
        status = check_rank_steps(checker, rank);
    }
    return status == WEFT_OK ? match_flows(checker) : status;
}

static weft_status_t run_checks(weft_checker_t *checker)
{
    weft_status_t status = weft_analysis_checker_link(checker);
    for (int rank = 0; rank < checker->size && status == WEFT_OK; rank++) {
        status = weft_analysis_check_races(checker, rank);
    }
    status = status == WEFT_OK ? weft_analysis_check_progress(checker) : status;
    return status == WEFT_OK ? weft_analysis_check_results(checker) : status;
}

weft_status_t weft_analysis_check(const weft_shape_t *shapes, weft_plan_t *const *plans, int size,
                                  bool reproducible, weft_error_t *error)
{
    weft_arena_t arena = {0};
    weft_checker_t checker = {shapes, plans, size, reproducible, .error = error, .arena = &arena};
    const weft_status_t status = run_checks(&checker);
    weft_arena_clear(&arena);
    return status != WEFT_NO_MEMORY ? status
                                    : weft_error_set(error, status, "no memory to check the plans");
}
