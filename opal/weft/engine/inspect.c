#include "weft/engine/inspect.h"

#include "weft/engine/state.h"

bool weft_engine_is_free(weft_engine_t *engine)
{
    const bool free = weft_engine_try_lock(engine);
    if (free) {
        weft_engine_unlock(engine);
    }
    return free;
}

void weft_engine_visit(const weft_engine_t *engine, weft_visitor_fn *visit, void *context)
{
    for (weft_node_t *node = engine->waiting_inline.next; node != &engine->waiting_inline;
         node = node->next) {
        visit(context, WEFT_OWNER(node, weft_unfinished_t, node));
    }
    for (weft_node_t *node = engine->active.next; node != &engine->active; node = node->next) {
        const weft_run_t *run = WEFT_OWNER(node, weft_run_t, node);
        visit(context, &(weft_unfinished_t){.args = &run->args, .run = run});
    }
}

size_t weft_engine_unfinished_progress(const weft_unfinished_t *call)
{
    if (call->run == NULL) {
        return (size_t) (call->step - call->args->plan->steps);
    }
    size_t bytes = 0;
    for (int i = 0; i < call->args->plan->step_count; i++) {
        bytes += call->run->tasks[i].done + call->run->tasks[i].moved;
    }
    return bytes;
}

typedef void fragment_visitor_fn(void *context, weft_key_t key, unsigned flags);

/* Visits the fragments from a peer that no step has matched yet. */
static void visit_unmatched(const weft_engine_peer_t *peer, fragment_visitor_fn *visit,
                            void *context)
{
    const weft_node_t *const lists[] = {&peer->backlog.fragments, &peer->backlog.small_rts};
    for (int i = 0; i < 2; i++) {
        for (weft_node_t *node = lists[i]->next; node != lists[i]; node = node->next) {
            const weft_unexpected_t *fragment = WEFT_OWNER(node, weft_unexpected_t, node);
            visit(context, fragment->key, fragment->flags);
        }
    }
    weft_arrival_t queued;
    for (uint32_t i = 0; weft_engine_peer_peek(peer, i, &queued); i++) {
        visit(context, queued.key, queued.flags);
    }
}

typedef struct call_search {
    const weft_run_args_t *args;
    weft_sighting_t *sighting;
} call_search_t;

static void match_call(void *context, weft_key_t key, unsigned flags)
{
    (void) flags;
    const call_search_t *search = context;
    const weft_run_args_t *args = search->args;
    if (key.sequence != args->sequence || key.call != args->call + args->receive_skew) {
        return;
    }
    if (weft_engine_key_collective(key) == args->plan->collective) {
        search->sighting->heard = true;
    } else {
        search->sighting->strayed = true;
        search->sighting->collective = (uint8_t) weft_engine_key_collective(key);
    }
}

typedef struct flow_search {
    weft_key_t key;
    bool found;
} flow_search_t;

static void match_last_fragment(void *context, weft_key_t key, unsigned flags)
{
    flow_search_t *search = context;
    search->found |= weft_engine_key_equal(key, search->key) && (flags & WEFT_FLAG_LAST) != 0;
}

/* Whether a send has sent all of its flow, or a receive's peer has. */
static bool is_all_sent(const weft_engine_t *engine, const weft_unfinished_t *call, int index)
{
    const weft_step_t *step = &call->args->plan->steps[index];
    flow_search_t search = {.key = weft_engine_step_key(call->args, step)};
    if (weft_plan_step_receives(step)) {
        visit_unmatched(weft_engine_step_peer(engine, call->args, step), match_last_fragment,
                        &search);
    }
    if (search.found || (call->run == NULL && step < call->step)) {
        return true;
    }
    if (call->run == NULL) {
        return false;
    }
    const weft_task_t *task = &call->run->tasks[index];
    return task->step->bytes != 0
               ? task->moved == task->step->bytes
               : task->state == WEFT_TASK_SEND_REST || task->state == WEFT_TASK_DROPPED;
}

void weft_engine_unfinished_sight(const weft_engine_t *engine, const weft_unfinished_t *call,
                                  weft_sighting_t *sightings)
{
    const weft_run_args_t *args = call->args;
    for (int i = 0; i < args->plan->step_count; i++) {
        const weft_step_t *step = &args->plan->steps[i];
        if (step->action == WEFT_SEND || weft_plan_step_receives(step)) {
            weft_sighting_t *sighting = &sightings[args->comm->job_ranks[step->peer]];
            const bool all_sent = is_all_sent(engine, call, i);
            const weft_task_t *task = call->run != NULL ? &call->run->tasks[i] : NULL;
            const bool begun =
                task != NULL && (task->moved > 0 || task->state == WEFT_TASK_RECV_CREDIT ||
                                 task->state == WEFT_TASK_RGET_READ);
            sighting->heard |= weft_plan_step_receives(step) && (all_sent || begun);
            sighting->awaited |= !all_sent;
        }
    }
    for (int i = 0; i < args->comm->size; i++) {
        const int rank = args->comm->job_ranks[i];
        if (weft_engine_has_met(engine, rank)) {
            visit_unmatched(&engine->peers[rank], match_call,
                            &(call_search_t){args, &sightings[rank]});
        }
    }
}
