#include "weft/core/communicator.h"

#include <inttypes.h>
#include <string.h>

#include "weft/base/debug.h"
#include "weft/bcol/schedule.h"

const char *weft_core_comm_open(weft_communicator_t *comm, weft_context_t *context,
                                const weft_rank_map_t *ranks, uint64_t context_id,
                                const char *label)
{
    const char *declined = NULL;
    weft_members_t *members = NULL;
    uint64_t name = 0;
    weft_core_lock(context);
    weft_core_policy_refresh(&context->policy, &context->job);
    weft_status_t status =
        weft_core_members_get(&context->members, &context->job, context->policy, ranks, &members);
    if (status == WEFT_UNAVAILABLE) {
        declined = "communicators that span jobs";
    } else if (status == WEFT_OK && !weft_bcol_planner_serves(members->planner)) {
        declined = "communicators that coll_weft_bcols leaves no bcol for";
        weft_core_members_release(&context->members, members);
    } else if (status == WEFT_OK) {
        status = weft_core_members_name(&context->members, members, context_id, &name);
    }
    if (status == WEFT_OK && declined == NULL) {
        *comm = (weft_communicator_t){.base = {name, ranks->size, ranks->rank, members->job_ranks},
                                      .context = context,
                                      .label = label,
                                      .members = members};
        for (int i = 0; i < WEFT_SEQUENCE_COUNT; i++) {
            comm->sequences[i].name = weft_hash(name, (uint64_t) i);
        }
        weft_list_append(&context->communicators, &comm->node);
        weft_debug(WEFT_LAYER_CORE, "communicator %016" PRIx64 ": context id %" PRIu64 ", %d ranks",
                   name, context_id, ranks->size);
    }
    weft_core_unlock(context);
    if (status == WEFT_NO_MEMORY) {
        weft_core_job_abort(&context->job, "out of memory while creating a communicator.");
    }
    return declined;
}

void weft_core_comm_close(weft_communicator_t *comm)
{
    if (comm->context == NULL) {
        return;
    }
    for (int i = 0; i < WEFT_SEQUENCE_COUNT; i++) {
        weft_core_epoch_chain_clear(&comm->sequences[i].epochs);
    }
    weft_core_lock(comm->context);
    weft_node_remove(&comm->node);
    weft_core_members_release(&comm->context->members, comm->members);
    weft_core_unlock(comm->context);
}

weft_sequence_t weft_core_comm_new_sequence(weft_communicator_t *comm)
{
    const uint64_t number = WEFT_SEQUENCE_COUNT + comm->persistent_requests++;
    return (weft_sequence_t){.name = weft_hash(comm->base.name, number)};
}

void weft_core_comm_finalize(weft_communicator_t *comm)
{
    const weft_sequence_t blocking = comm->sequences[WEFT_BLOCKING_CALLS];
    comm->sequences[WEFT_BLOCKING_CALLS] = comm->sequences[WEFT_FINALIZE_CALLS];
    comm->sequences[WEFT_FINALIZE_CALLS] = blocking;
}

/* Says, once, that a rule was passed over for a call and, at level 2, which algorithm serves it. */
static void say_choice(weft_context_t *context, const weft_shape_t *shape, const weft_plan_t *plan,
                       int ranks)
{
    const char *collective = weft_plan_collective_name(shape->collective);
    const uint64_t kind = weft_hash(shape->collective, (uint64_t) ranks);
    if (context->job.config->verbose >= 2 &&
        weft_core_context_say_once(
            context, weft_hash_bytes(kind, plan->algorithm, strlen(plan->algorithm)))) {
        weft_log("%s of %zu bytes on %d ranks uses %s", collective, shape->bytes, ranks,
                 plan->algorithm);
    }
    if (plan->unmet_rule != NULL &&
        weft_core_context_say_once(context, weft_hash(kind, (uintptr_t) plan->unmet_rule))) {
        weft_log("%s of %zu bytes on %d ranks uses %s, and not the rule at %s: %s", collective,
                 shape->bytes, ranks, plan->algorithm, plan->unmet_rule, plan->unmet_because);
    }
}

weft_status_t weft_core_comm_plan(const weft_communicator_t *comm, const weft_shape_t *shape,
                                  weft_plan_t **plan)
{
    weft_context_t *context = comm->context;
    weft_core_lock(context);
    const weft_status_t status = weft_bcol_planner_get(comm->members->planner, shape, plan);
    if (status == WEFT_OK && context->job.config->verbose >= 1 && context->job.rank == 0) {
        say_choice(context, shape, *plan, comm->base.size);
    }
    weft_core_unlock(context);
    if (status != WEFT_OK) {
        weft_log("cannot plan %s of %zu bytes on %d ranks: %s",
                 weft_plan_collective_name(shape->collective), shape->bytes, comm->base.size,
                 weft_status_text(status));
    }
    return status;
}

/* Only senders choose the routes of such a call, so each goes by what it knows. */
static weft_status_t plan_sizeless(const weft_communicator_t *comm, const weft_shape_t *shape,
                                   weft_plan_t **plan)
{
    weft_context_t *context = comm->context;
    if (context->path.ucx == NULL || shape->collective == WEFT_BARRIER) {
        return weft_core_comm_plan(comm, shape, plan);
    }
    weft_epoch_t *epoch = weft_core_epoch_current(context->engine, context->path.net);
    weft_shape_t current = *shape;
    current.epoch = epoch;
    const weft_status_t status = weft_core_comm_plan(comm, &current, plan);
    weft_fabric_epoch_release(epoch);
    return status;
}

weft_status_t weft_core_comm_plan_next(weft_communicator_t *comm, weft_form_t form,
                                       weft_shape_t *shape, weft_plan_t **plan)
{
    enum { EXPECTED_STARTS = 256 }; /* of a persistent request */
    weft_context_t *context = comm->context;
    if (weft_plan_collective_in(shape->collective, WEFT_SIZELESS)) {
        return plan_sizeless(comm, shape, plan);
    }
    if (form == WEFT_FORM_PERSISTENT || context->job.host_count == 1) {
        shape->calls = EXPECTED_STARTS;
        return weft_core_comm_plan(comm, shape, plan);
    }
    const uint32_t kind = weft_bcol_call_kind(shape, comm->base.size);
    weft_core_lock(context);
    shape->calls = weft_core_history_count(&comm->histories[form], kind);
    weft_core_unlock(context);
    const weft_status_t status = weft_core_comm_plan(comm, shape, plan);
    if (status == WEFT_OK && (*plan)->tenure.is_limited) {
        weft_core_lock(context);
        weft_core_history_note(&comm->histories[form], kind);
        weft_core_unlock(context);
    }
    return status;
}

const weft_communicator_t *weft_core_comm_find(const weft_context_t *context, uint64_t name)
{
    const weft_node_t *head = &context->communicators;
    for (const weft_node_t *node = head->next; node != head; node = node->next) {
        const weft_communicator_t *comm = WEFT_OWNER(node, weft_communicator_t, node);
        if (comm->base.name == name) {
            return comm;
        }
    }
    return NULL;
}

weft_form_t weft_core_form_of(const weft_run_args_t *args)
{
    for (int i = 0; i < WEFT_SEQUENCE_COUNT; i++) {
        const weft_sequence_t *sequence = &weft_core_comm_of(args)->sequences[i];
        if (args->sequence == sequence->name ||
            args->sequence == weft_core_sequence_edge_name(sequence)) {
            return i == WEFT_BLOCKING_CALLS ? WEFT_FORM_BLOCKING : WEFT_FORM_NONBLOCKING;
        }
    }
    return WEFT_FORM_PERSISTENT;
}
