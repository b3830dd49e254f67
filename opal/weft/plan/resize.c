/* Plans for calls that differ from an earlier one only in their counts and displacements. */
#include <stdlib.h>
#include <string.h>

#include "weft/plan/plan.h"

static bool are_empty_alike(const weft_blocks_t *a, const weft_blocks_t *b)
{
    bool alike = a->count == b->count;
    for (int i = 0; alike && i < a->count; i++) {
        alike = (a->at[i].bytes == 0) == (b->at[i].bytes == 0);
    }
    return alike;
}

/* Moves an operand from the old shape's block for `rank` to the new one's, and returns that block's
 * size; or SIZE_MAX if the operand was not that whole block. A list of one block serves any rank.
 */
static inline size_t move_operand(weft_operand_t *operand, size_t bytes, int rank,
                                  const weft_shape_t *old, const weft_shape_t *shape)
{
    const bool is_input = operand->buffer == WEFT_BUFFER_INPUT;
    const weft_blocks_t *before = is_input ? &old->sends : &old->receives;
    const int index = before->count == 1 ? 0 : rank;
    if (index >= before->count || before->at[index].bytes != bytes ||
        (bytes != 0 && before->at[index].offset != operand->offset)) {
        return SIZE_MAX;
    }
    const weft_block_t *after = &(is_input ? shape->sends : shape->receives).at[index];
    operand->offset = bytes != 0 ? after->offset : 0;
    return after->bytes;
}

static bool resize_step(weft_step_t *step, int rank, const weft_shape_t *old,
                        const weft_shape_t *shape)
{
    const size_t bytes = step->bytes;
    if (step->wait_count != 0) {
        return false;
    }
    if (step->action == WEFT_RECV) {
        step->bytes = move_operand(&step->target, bytes, step->peer, old, shape);
        return step->bytes != SIZE_MAX;
    }
    const bool is_own = step->action == WEFT_COPY || shape->collective == WEFT_ALLGATHERV;
    step->bytes = move_operand(&step->source, bytes, is_own ? rank : step->peer, old, shape);
    return step->bytes != SIZE_MAX &&
           (step->action == WEFT_SEND ||
            move_operand(&step->target, bytes, rank, old, shape) == step->bytes);
}

static bool may_resize(const weft_plan_t *plan, const weft_shape_t *old, const weft_shape_t *shape)
{
    return shape->bytes >= plan->resizable.min && shape->bytes < plan->resizable.max &&
           plan->scratch_bytes == 0 && plan->route_count == 0 && old->root == shape->root &&
           old->in_place == shape->in_place && old->sends_empty == shape->sends_empty &&
           (shape->collective != WEFT_ALLGATHERV || shape->sends.count <= 1) &&
           are_empty_alike(&old->sends, &shape->sends) &&
           are_empty_alike(&old->receives, &shape->receives);
}

/* Takes the caller's reference. NULL when out of memory. */
static weft_plan_t *unshare(weft_plan_t *plan)
{
    if (atomic_load_explicit(&plan->references, memory_order_acquire) == 1) {
        return plan;
    }
    weft_plan_t *copy = weft_plan_copy_steps(plan);
    weft_plan_release(plan);
    return copy;
}

weft_plan_t *weft_plan_resize(weft_plan_t *plan, int rank, const weft_shape_t *old,
                              const weft_shape_t *shape)
{
    bool fits = may_resize(plan, old, shape) && (plan = unshare(plan)) != NULL;
    bool may_multicast = false;
    for (int i = 0; fits && i < plan->step_count; i++) {
        weft_step_t *step = (weft_step_t *) &plan->steps[i];
        fits = resize_step(step, rank, old, shape);
        may_multicast |= step->multicast != 0 || step->bytes >= WEFT_MIN_MULTICAST_BYTES;
    }
    if (!fits) {
        weft_plan_release(plan);
        return NULL;
    }
    if (may_multicast) {
        weft_plan_steps_mark((weft_step_t *) plan->steps, plan->step_count);
    }
    return plan;
}

weft_plan_t *weft_plan_copy_steps(const weft_plan_t *plan)
{
    const size_t bytes = sizeof *plan + (size_t) plan->step_count * sizeof *plan->steps;
    weft_plan_t *copy = malloc(bytes);
    if (copy == NULL) {
        return NULL;
    }
    *copy = (weft_plan_t){.references = 1,
                          .collective = plan->collective,
                          .algorithm = plan->algorithm,
                          .tenure = plan->tenure,
                          .resizable = plan->resizable,
                          .unit = plan->unit,
                          .fragment = plan->fragment,
                          .scratch_bytes = plan->scratch_bytes,
                          .footprint = bytes,
                          .step_count = plan->step_count,
                          .route_count = plan->route_count,
                          .steps = memcpy(copy + 1, plan->steps, bytes - sizeof *plan),
                          .routes = plan->routes};
    return copy;
}
