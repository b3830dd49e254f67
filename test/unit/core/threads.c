/* Core, diagnostics, engine, p2p and net together on real threads, for ThreadSanitizer. Each rank
 * has a monitor, perhaps progress threads, and two application threads with a communicator each. A
 * link is cut under their calls, and is mended once both communicators plan around it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ranks.h"

enum {
    COMMS = 2,
    CALLS = 4, /* under way at once, so that one's epoch launches the next */
    KEPT = 2,  /* the first ones, which are prepared once */
    BULK_WORDS = 1 << 17,
    CUT_ROUND = 2,
    MESSAGE_BYTES = 40000,
};

/* An application thread. */
typedef struct app {
    rank_t *rank;
    bool leads; /* it is its rank's first */
    pthread_t thread;
    weft_communicator_t comm;
    allreduce_t calls[CALLS];
    int rounds;
    int detours;
    int background_finishes;
} app_t;

static atomic_int comms_around_cut;
static atomic_int messages_under_way; /* one for each event that is still to come */

/* Those of the last host, on the faster rail. */
static void cut_ports(bool cut)
{
    for (int i = ranks[rank_count - 1].runtime.first_local_rank; i < rank_count; i++) {
        ports_cut(i, 0, cut);
    }
}

/* To a rank on another host. */
static void send_message(const app_t *app)
{
    const int rank = app->comm.base.rank;
    weft_message_t *message = malloc(sizeof *message + MESSAGE_BYTES);
    if (message == NULL) {
        abort();
    }
    *message = (weft_message_t){.peer = (rank + 2) % rank_count,
                                .channel = app->leads ? WEFT_CHANNEL_EAGER : WEFT_CHANNEL_BULK,
                                .data = memset(message + 1, rank, MESSAGE_BYTES),
                                .bytes = MESSAGE_BYTES};
    atomic_fetch_add_explicit(&messages_under_way, 2, memory_order_relaxed);
    weft_p2p_send(app->rank->context.p2p, message, true);
}

static void take_events(const rank_t *rank)
{
    for (weft_message_t *message; (message = weft_p2p_next_event(rank->context.p2p)) != NULL;) {
        require(message->event == WEFT_P2P_SENT ||
                    (message->event == WEFT_P2P_RECEIVED &&
                     ((const char *) message->data)[MESSAGE_BYTES - 1] == message->peer),
                "a message is wrong");
        free(message);
        atomic_fetch_sub_explicit(&messages_under_way, 1, memory_order_relaxed);
    }
}

static void wait_for(app_t *app, allreduce_t *call, bool polls)
{
    while (!atomic_load_explicit(&call->finished, memory_order_acquire)) {
        weft_diag_hang_poll(&app->rank->hang);
        take_events(app->rank);
        if (!polls || weft_engine_progress(app->rank->context.engine) == 0) {
            usleep(polls ? 50 : 1000);
        }
    }
    require(allreduce_end(call) == WEFT_OK, "a call failed");
    app->background_finishes += call->finished_in_background;
}

/* Returns whether its last call took a detour, on which all ranks agree. Calls are freed at once,
 * so that a thread which still uses one is caught. */
static bool run_round(app_t *app)
{
    const int round = app->rounds++;
    for (int i = 0; i < CALLS; i++) {
        if (i >= KEPT) {
            allreduce_prepare(&app->calls[i], &app->comm, i == KEPT ? 3 : BULK_WORDS);
        }
        allreduce_start(&app->calls[i], &app->comm.sequences[WEFT_NONBLOCKING_CALLS]);
    }
    send_message(app);
    if (round == CUT_ROUND && app->leads && app->comm.base.rank == 0) {
        cut_ports(true);
    }
    if (round == CUT_ROUND + 1 && app->leads && app->rank->config.progress_threads > 1) {
        app->rank->config.progress_threads--;
        weft_core_context_shed_threads(&app->rank->context);
    }
    /* In the first round, and in turns after that, the work is left to Weft's own threads. */
    const bool polls = round > 0 && (round + app->comm.base.rank) % 3 != 0;
    bool detours = false;
    for (int i = 0; i < CALLS; i++) {
        wait_for(app, &app->calls[i], polls);
        detours = app->calls[i].call.detour != NULL;
        if (i >= KEPT) {
            allreduce_free(&app->calls[i]);
        }
    }
    app->detours += detours;
    return detours;
}

static void *run_app(void *argument)
{
    app_t *app = argument;
    require(ranks_open_comm(app->rank, &app->comm, rank_count == 3 ? "012" : "0123",
                            3 + (uint64_t) app->leads, NULL) == NULL,
            "no communicator");
    for (int i = 0; i < KEPT; i++) {
        allreduce_prepare(&app->calls[i], &app->comm, BULK_WORDS);
        require(app->calls[i].call.update_plan != NULL, "the call would never take a detour");
    }
    while (!run_round(app) || app->rounds <= CUT_ROUND + 1) {
    }
    if (app->comm.base.rank == 0 &&
        atomic_fetch_add_explicit(&comms_around_cut, 1, memory_order_relaxed) == COMMS - 1) {
        cut_ports(false);
    }
    while (run_round(app)) {
    }
    for (int i = 0; i < KEPT; i++) {
        allreduce_free(&app->calls[i]);
    }
    weft_core_comm_close(&app->comm);
    return NULL;
}

static void run_job(bool has_progress_threads)
{
    for (int i = 0; i < rank_count; i++) {
        ranks[i].runtime.thread_multiple = true;
        ranks[i].runtime.has_btl = true;
        ranks[i].config.point_to_point = WEFT_P2P_AUTO;
        ranks[i].config.progress_threads = has_progress_threads ? 1 + (i == 1) : 0;
        ranks[i].config.hang_timeout = 1;
        weft_diag_stats_set_ledger(&ranks[i].stats, weft_diag_ledger_create(i, true, CALLS));
    }
    ranks_start();
    for (rank_t *rank = ranks; rank < ranks + rank_count; rank++) {
        assert_non_null(rank->context.p2p);
        weft_engine_lock(rank->context.engine);
        rank->config.reroute_timeout = 100;
        rank->config.drop_timeout = 300;
        weft_engine_unlock(rank->context.engine);
    }

    static app_t apps[COMMS * MAX_RANKS];
    comms_around_cut = 0;
    for (int i = 0; i < COMMS * rank_count; i++) {
        apps[i] = (app_t){.rank = &ranks[i / COMMS], .leads = i % COMMS == 0};
        require(pthread_create(&apps[i].thread, NULL, run_app, &apps[i]) == 0, "no thread");
    }
    int background_finishes = 0;
    for (int i = 0; i < COMMS * rank_count; i++) {
        pthread_join(apps[i].thread, NULL);
        background_finishes += apps[i].background_finishes;
    }
    for (int i = 0; messages_under_way > 0; i++) {
        take_events(&ranks[i % rank_count]);
        usleep(50);
    }

    assert_true(background_finishes > 0);
    for (int i = 0; i < COMMS * rank_count; i++) {
        assert_true(apps[i].detours > 0);
        assert_int_equal(apps[i].detours, apps[i % COMMS].detours);
    }
    const int calls = CALLS * (apps[0].rounds + apps[1].rounds);
    for (rank_t *rank = ranks; rank < ranks + rank_count; rank++) {
        weft_figures_t *figures = weft_diag_ledger_read(rank->stats.ledger, 0, 0, true);
        const weft_usage_t *usages = weft_diag_figures_part(figures, WEFT_PART_USAGES);
        uint64_t ended = 0;
        for (int i = 0; i < figures->counts[WEFT_PART_USAGES]; i++) {
            ended += usages[i].calls;
        }
        free(figures);
        weft_diag_ledger_destroy(rank->stats.ledger);
        assert_int_equal(ended, calls);
        assert_int_equal(rank->stats.counts[WEFT_ALLREDUCE].calls, calls);
    }
}

static void calls_leave_a_cut_link_and_return_with_monitors_alone(void **state)
{
    (void) state;
    ranks_create(4, 2);
    run_job(false);
}

static void calls_leave_a_cut_link_and_return_with_progress_threads(void **state)
{
    (void) state;
    ranks_create(3, 1);
    run_job(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(calls_leave_a_cut_link_and_return_with_monitors_alone),
        JOB_TEST(calls_leave_a_cut_link_and_return_with_progress_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
