/* A rank whose call is overdue first sends a claim to the ranks 1, 2, 4, ... places above it. Ranks
 * that hear a better claim keep quiet, so as a rule only the lowest goes on to query them all. */
#include "weft/diag/hang.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/clock.h"

enum {
    TICK = 20 * WEFT_MS,
    CLAIM_WAIT = 100 * WEFT_MS,
    REPLY_WAIT = 400 * WEFT_MS, /* after the last message out or in */
    RECENTLY = 300 * WEFT_MS,
    MESSAGES_PER_TICK = 256,
    FREE_QUERIES = 8, /* those that a process makes or keeps quiet for */
    SECONDS_BETWEEN_LATER_ONES = 60,
};

static void send_message(const weft_hang_detector_t *hang, int rank,
                         const weft_hang_message_t *message)
{
    const weft_runtime_t *runtime = hang->context->job.runtime;
    runtime->ops->oob_send(runtime, WEFT_OOB_HANG, rank, message, sizeof *message);
}

static bool receive_message(const weft_hang_detector_t *hang, int *rank,
                            weft_hang_message_t *message)
{
    const weft_runtime_t *runtime = hang->context->job.runtime;
    weft_hang_message_t *received = runtime->ops->oob_receive(runtime, WEFT_OOB_HANG, rank);
    if (received == NULL) {
        return false;
    }
    *message = *received;
    free(received);
    return true;
}

static void end_round(weft_hang_detector_t *hang)
{
    free(hang->round.members);
    free(hang->round.replies.states);
    free(hang->round.replies.sightings);
    memset(&hang->round, 0, sizeof hang->round);
}

static void count_query(weft_hang_detector_t *hang)
{
    hang->queries++;
    hang->query_ns = hang->now_ns;
}

/* As weft_diag_rank_state, and likewise under the engine's lock. */
static const weft_run_args_t *describe_self(const weft_hang_detector_t *hang,
                                            const weft_call_info_t *call, weft_rank_state_t *own,
                                            weft_sighting_t *sightings)
{
    const weft_pending_call_t *pending = weft_diag_pending_find(&hang->pending, call);
    own->finalizing = hang->finalizing;
    own->advancing = pending != NULL && hang->now_ns - pending->moved_ns < RECENTLY;
    return weft_diag_rank_state(hang->context, call, own, sightings);
}

/* If not all fit, the ranks that may be to blame go first. */
static void add_sightings(const weft_hang_detector_t *hang, weft_hang_message_t *reply,
                          const weft_sighting_t *sightings, bool suspects)
{
    for (int rank = 0; rank < hang->context->job.size && reply->sighting_count < WEFT_MAX_SIGHTINGS;
         rank++) {
        const bool suspect = sightings[rank].awaited || sightings[rank].strayed;
        if (suspects ? suspect : !suspect && sightings[rank].heard) {
            reply->sightings[reply->sighting_count++] =
                (weft_peer_sighting_t){rank, sightings[rank]};
        }
    }
}

static void send_reply(const weft_hang_detector_t *hang, int asker,
                       const weft_hang_message_t *query)
{
    weft_sighting_t *sightings = calloc((size_t) hang->context->job.size, sizeof *sightings);
    if (sightings == NULL) {
        return;
    }
    weft_hang_message_t message = {.kind = WEFT_HANG_REPLY, .round = query->round};
    weft_engine_lock(hang->context->engine);
    describe_self(hang, &query->call, &message.state, sightings);
    weft_engine_unlock(hang->context->engine);
    add_sightings(hang, &message, sightings, true);
    add_sightings(hang, &message, sightings, false);
    free(sightings);
    send_message(hang, asker, &message);
}

/* A query beats a claim, and a lower rank a higher. So two ranks never yield to each other. */
static void yield_to(weft_hang_detector_t *hang, const weft_hang_message_t *theirs)
{
    const weft_hang_message_t *mine = &hang->round.message;
    if (hang->round.members != NULL && mine->call.comm == theirs->call.comm) {
        if (mine->kind != theirs->kind ? mine->kind > theirs->kind
                                       : mine->comm_rank < theirs->comm_rank) {
            return;
        }
        end_round(hang);
    }
    if (weft_diag_pending_defer(&hang->pending, theirs->call.comm, theirs->quiet_ns) &&
        theirs->kind == WEFT_HANG_QUERY) {
        count_query(hang);
    }
}

static void take_reply(weft_hang_detector_t *hang, int rank, const weft_hang_message_t *message)
{
    weft_hang_round_t *round = &hang->round;
    if (round->members == NULL || message->round != round->message.round) {
        return;
    }
    round->replies.states[rank] = message->state;
    for (const weft_peer_sighting_t *seen = message->sightings;
         seen < message->sightings + message->sighting_count; seen++) {
        weft_sighting_t *sighting = &round->replies.sightings[seen->rank];
        sighting->awaited |= seen->sighting.awaited;
        sighting->heard |= seen->sighting.heard;
        if (seen->sighting.strayed) {
            sighting->strayed = true;
            sighting->collective = seen->sighting.collective;
        }
    }
    round->answered++;
    round->deadline_ns = hang->now_ns + REPLY_WAIT;
}

static void receive_messages(weft_hang_detector_t *hang)
{
    int rank = 0;
    weft_hang_message_t message;
    for (int i = 0; i < 2 * MESSAGES_PER_TICK && receive_message(hang, &rank, &message); i++) {
        if (message.kind == WEFT_HANG_REPLY) {
            take_reply(hang, rank, &message);
            continue;
        }
        if (message.quiet_ns != 0) {
            yield_to(hang, &message);
        }
        if (message.kind == WEFT_HANG_QUERY) {
            send_reply(hang, rank, &message);
        }
    }
}

/* Returns NULL if the communicator is gone, or when out of memory. */
static int *copy_members(weft_context_t *context, const weft_pending_call_t *pending)
{
    const size_t bytes = (size_t) pending->comm_size * sizeof(int);
    weft_core_lock(context);
    const weft_communicator_t *comm = weft_core_comm_find(context, pending->call.comm);
    int *members = comm != NULL ? malloc(bytes) : NULL;
    if (members != NULL) {
        memcpy(members, comm->base.job_ranks, bytes);
    }
    weft_core_unlock(context);
    return members;
}

static void begin_round(weft_hang_detector_t *hang, const weft_pending_call_t *pending)
{
    hang->round = (weft_hang_round_t){.message = {.round = ++hang->rounds,
                                                  .comm_rank = pending->comm_rank,
                                                  .call = pending->call},
                                      .members = copy_members(hang->context, pending),
                                      .member_count = pending->comm_size};
}

static void send_claims(weft_hang_detector_t *hang, const weft_pending_call_t *pending)
{
    weft_hang_round_t *round = &hang->round;
    begin_round(hang, pending);
    round->message.kind = WEFT_HANG_CLAIM;
    round->message.quiet_ns = WEFT_SECOND;
    round->deadline_ns = hang->now_ns + CLAIM_WAIT;
    for (int64_t gap = 1; round->members != NULL && pending->comm_rank + gap < pending->comm_size;
         gap *= 2) {
        send_message(hang, round->members[pending->comm_rank + gap], &round->message);
    }
}

static void begin_query(weft_hang_detector_t *hang)
{
    weft_hang_round_t *round = &hang->round;
    round->message.kind = WEFT_HANG_QUERY;
    round->replies = (weft_hang_replies_t){
        .states = calloc((size_t) hang->context->job.size, sizeof(weft_rank_state_t)),
        .sightings = calloc((size_t) hang->context->job.size, sizeof(weft_sighting_t))};
    if (round->members == NULL || round->replies.states == NULL ||
        round->replies.sightings == NULL) {
        end_round(hang);
    }
}

/* The next report comes when the call has waited twice as long. */
static void take_claim(weft_hang_detector_t *hang, const weft_pending_call_t *pending)
{
    const uint64_t interval = weft_max(pending->waited_ns, 2 * (uint64_t) WEFT_SECOND);
    weft_diag_pending_defer(&hang->pending, pending->call.comm, interval);
    count_query(hang);
    hang->round.message.quiet_ns = interval + WEFT_SECOND;
    begin_query(hang);
}

/* For `weft status`. */
static void take_question(weft_hang_detector_t *hang)
{
    weft_status_page_t *page = &hang->status.page;
    const weft_pending_call_t *pending = weft_diag_status_call(&hang->pending);
    if (pending == NULL || hang->finalizing) {
        page->absentees = (weft_absentees_t){0};
        page->answered = page->question;
        return;
    }
    begin_round(hang, pending);
    hang->round.question = page->question;
    begin_query(hang);
}

static void send_some_queries(weft_hang_detector_t *hang)
{
    weft_hang_round_t *round = &hang->round;
    for (int i = 0; i < MESSAGES_PER_TICK && round->asked < round->member_count; i++) {
        const int comm_rank = round->asked++;
        if (comm_rank != round->message.comm_rank) {
            send_message(hang, round->members[comm_rank], &round->message);
        }
    }
    round->deadline_ns = hang->now_ns + REPLY_WAIT;
}

static void report_round(weft_hang_detector_t *hang, const weft_pending_call_t *pending)
{
    const weft_hang_replies_t *replies = &hang->round.replies;
    weft_engine_lock(hang->context->engine);
    const weft_run_args_t *args = describe_self(
        hang, &pending->call, &replies->states[hang->context->job.rank], replies->sightings);
    if (args != NULL && hang->round.question != 0) {
        weft_diag_hang_explain(args, replies, &hang->status.page.absentees);
        hang->status.page.answered = hang->round.question;
    } else if (args != NULL) {
        weft_diag_hang_report(&hang->reported, args, pending->since_ns, replies);
    }
    weft_engine_unlock(hang->context->engine);
    end_round(hang);
}

static void advance_round(weft_hang_detector_t *hang)
{
    const weft_hang_round_t *round = &hang->round;
    const weft_pending_call_t *pending =
        weft_diag_pending_find(&hang->pending, &round->message.call);
    const bool waits = hang->now_ns < round->deadline_ns;
    if (pending == NULL) {
        end_round(hang);
    } else if (round->message.kind == WEFT_HANG_CLAIM) {
        if (!waits) {
            take_claim(hang, pending);
        }
    } else if (round->asked < round->member_count) {
        send_some_queries(hang);
    } else if (!waits || round->answered == round->member_count - 1) {
        report_round(hang, pending);
    }
}

static void tick(weft_hang_detector_t *hang, uint64_t timeout_ns)
{
    weft_diag_pending_update(&hang->pending, hang->context, hang->stats, hang->now_ns);
    receive_messages(hang);
    const bool may_report =
        timeout_ns > 0 && !hang->finalizing &&
        (hang->queries < FREE_QUERIES ||
         (hang->now_ns - hang->query_ns) / WEFT_SECOND >= SECONDS_BETWEEN_LATER_ONES);
    const weft_pending_call_t *overdue = weft_diag_pending_overdue(&hang->pending, timeout_ns);
    if (hang->round.members != NULL) {
        advance_round(hang);
    } else if (overdue != NULL && may_report) {
        send_claims(hang, overdue);
    } else if (hang->status.page.question != hang->status.page.answered) {
        take_question(hang);
    }
    weft_diag_status_update(&hang->status, &hang->pending, hang->finalizing);
}

void weft_diag_hang_poll(weft_hang_detector_t *hang)
{
    const int timeout_ms = hang->context->job.config->hang_timeout;
    const uint64_t now_ns = weft_coarse_now_ns();
    if (now_ns < atomic_load_explicit(&hang->next_tick_ns, memory_order_relaxed) ||
        atomic_flag_test_and_set(&hang->ticking)) {
        return;
    }
    if (now_ns >= hang->next_tick_ns && weft_engine_is_free(hang->context->engine)) {
        hang->next_tick_ns = now_ns + TICK;
        hang->now_ns = now_ns;
        tick(hang, timeout_ms > 0 ? (uint64_t) timeout_ms * WEFT_MS : 0);
    }
    atomic_flag_clear(&hang->ticking);
}

/* Old queries go unanswered, since their askers may be gone before a reply arrives. */
void weft_diag_hang_finalize(weft_hang_detector_t *hang)
{
    hang->finalizing = true;
    if (!atomic_flag_test_and_set(&hang->ticking)) {
        int rank = 0;
        weft_hang_message_t message;
        /* A runtime may see what has come only when it has been asked once. */
        receive_message(hang, &rank, &message);
        while (receive_message(hang, &rank, &message)) {
        }
        end_round(hang);
        atomic_flag_clear(&hang->ticking);
    }
}

void weft_diag_hang_close(weft_hang_detector_t *hang)
{
    end_round(hang);
    weft_diag_status_close(&hang->status);
    *hang = (weft_hang_detector_t){0};
}
