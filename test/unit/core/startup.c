/* Whether Weft runs, and on which path: every rank must reach the same answer. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ranks.h"

enum { BULK_WORDS = 1 << 17 };

static void assert_all_run(bool on_ucx)
{
    for (const rank_t *rank = ranks; rank < ranks + rank_count; rank++) {
        assert_true(rank->active);
        assert_int_equal(rank->context.path.ucx != NULL, on_ucx);
        assert_int_equal(rank->context.job.key, ranks[0].context.job.key);
        assert_int_equal(rank->fences, ranks[0].fences);
    }
    ranks_allreduce(WEFT_BLOCKING_CALLS, 3);
    ranks_allreduce(WEFT_BLOCKING_CALLS, BULK_WORDS);
}

static void assert_all_step_aside(int speaker, const char *why)
{
    for (const rank_t *rank = ranks; rank < ranks + rank_count; rank++) {
        assert_false(rank->active);
        assert_null(rank->context.engine);
        assert_int_equal(rank->fences, 1);
        if (!rank->lacks_weft) {
            assert_int_equal(rank->speaker, speaker);
            assert_non_null(strstr(rank->why_not.text, why));
        }
    }
}

static void one_host_runs_on_shared_memory_with_no_second_fence(void **state)
{
    (void) state;
    ranks_create(3, 3);
    ranks_start();
    assert_all_run(false);
    assert_int_equal(ranks[0].fences, 1);
    assert_int_equal(ranks[2].context.job.host_count, 1);
    assert_int_equal(ranks[2].context.rings.peers, 2);
    assert_said(0, "");
}

static void hosts_with_two_rails_take_ucx(void **state)
{
    (void) state;
    ranks_create(4, 2);
    ranks_start();
    assert_all_run(true);
    for (int i = 0; i < rank_count; i++) {
        const weft_job_t *job = &ranks[i].context.job;
        assert_int_equal(job->host_count, 2);
        assert_string_equal(weft_core_own_host(job)->name, i < 2 ? "n0" : "n1");
        assert_int_equal(ranks[i].context.rings.peers, 1);
    }
}

static void one_rank_of_a_host_reads_the_cards_for_all(void **state)
{
    (void) state;
    ranks_create(4, 4);
    ranks_start();
    assert_all_run(false);
    /* Each but the first also finds the store. */
    assert_int_equal(ranks[0].lookups + ranks[1].lookups + ranks[2].lookups + ranks[3].lookups,
                     4 + 3);
}

static void ranks_that_cannot_open_the_store_decide_as_the_others_do(void **state)
{
    static const weft_error_t objection = {"this rank objects."};
    for (int lacking = 0; lacking < 8; lacking++) {
        const bool objects = lacking >= 4;
        ranks_create(4, 3);
        ranks[1].lacks_store = (lacking & 1) != 0;
        ranks[2].lacks_store = (lacking & 2) != 0;
        ranks[3].objection = objects ? &objection : NULL;
        ranks_start();
        if (objects) {
            assert_all_step_aside(0, "on n1: this rank objects.");
        } else {
            assert_all_run(true);
        }
        for (int i = 0; i < 3; i++) {
            assert_int_equal(ranks[i].context.store.sections[WEFT_SECTION_CENSUS].is_mapped,
                             !ranks[i].lacks_store);
        }
        ranks_destroy(state);
    }
}

static void ranks_step_aside_wherever_on_a_host_one_lacks_weft(void **state)
{
    for (int absent = 0; absent < 4; absent++) {
        ranks_create(4, 2);
        ranks[absent].lacks_weft = true;
        ranks_start();
        assert_all_step_aside(absent == 0, "lacks Weft");
        ranks_destroy(state);
    }
}

static void one_ranks_rdma_btl_keeps_the_messages_of_all(void **state)
{
    (void) state;
    ranks_create(4, 2);
    for (int i = 0; i < rank_count; i++) {
        ranks[i].config.path = WEFT_PATH_UCX;
        ranks[i].config.point_to_point = WEFT_P2P_AUTO;
        ranks[i].runtime.has_btl = true;
    }
    ranks[3].runtime.has_rdma_btl = true;
    ranks_start();
    assert_all_run(true);
    for (int i = 0; i < rank_count; i++) {
        assert_null(ranks[i].context.p2p);
        assert_non_null(strstr(ranks[i].context.no_p2p, "a BTL with RDMA"));
    }
}

static void hosts_that_share_a_name_go_by_the_launchers(void **state)
{
    (void) state;
    ranks_create(3, 1);
    ranks[2].runtime.host = "n0";
    ranks_start();
    assert_string_equal(ranks[1].context.job.hosts[0].name, "node0");
    assert_string_equal(ranks[1].context.job.hosts[1].name, "n1");
    assert_string_equal(ranks[1].context.job.hosts[2].name, "node2");
}

static void a_rank_of_another_build_makes_all_step_aside(void **state)
{
    (void) state;
    ranks_create(4, 2);
    ranks[3].runtime.build = "that build";
    ranks_start();
    for (const rank_t *rank = ranks; rank < ranks + rank_count; rank++) {
        assert_false(rank->active);
        assert_int_equal(rank->speaker, 0);
    }
    assert_non_null(strstr(ranks[0].why_not.text, "rank 3 on n1 has another build of Weft"));
}

static void an_objection_makes_all_step_aside(void **state)
{
    (void) state;
    ranks_create(4, 2);
    ranks[2].objection = &(weft_error_t){"this rank objects."};
    ranks_start();
    assert_all_step_aside(0, "on n1: this rank objects.");
}

static void a_file_that_one_rank_lacks_makes_all_step_aside(void **state)
{
    (void) state;
    ranks_create(3, 1);
    ranks[1].config.rules_file = "/nonexistent/site.rules";
    ranks_start();
    assert_all_step_aside(0, "/nonexistent/site.rules");
}

static void the_lowest_rank_that_has_weft_speaks_of_one_that_lacks_it(void **state)
{
    for (int absent = 0; absent < 3; absent++) {
        ranks_create(3, 1);
        ranks[absent].lacks_weft = true;
        ranks_start();
        char why[] = "rank # on node# lacks Weft";
        why[5] = why[14] = (char) ('0' + absent);
        assert_all_step_aside(absent == 0, why);
        ranks_destroy(state);
    }
}

static void a_setting_that_differs_makes_all_step_aside(void **state)
{
    static const struct {
        weft_config_t config;
        const char *name;
    } cases[] = {
        {{.priority = 1}, "coll_weft_priority"},
        {{.rules = "allreduce use tree"}, "coll_weft_rules"},
        {{.bcols = "^shm"}, "coll_weft_bcols"},
        {{.hierarchy = "host"}, "coll_weft_hierarchy"},
        {{.path = WEFT_PATH_PML}, "coll_weft_path"},
        {{.progress_threads = 1}, "coll_weft_progress_threads"},
        {{.reproducible = true}, "coll_weft_reproducible"},
        {{.report = "report.json"}, "coll_weft_report"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ranks_create(3, 1);
        const weft_config_t *other = &cases[i].config;
        weft_config_t *config = &ranks[1].config;
        config->priority += other->priority;
        config->rules = other->rules;
        config->bcols = other->bcols;
        config->hierarchy = other->hierarchy;
        config->path = other->path;
        config->progress_threads = other->progress_threads;
        config->reproducible = other->reproducible;
        config->report = other->report;
        ranks_start();
        assert_all_step_aside(0, "rank 1 on n1 has another");
        assert_all_step_aside(0, cases[i].name);
        ranks_destroy(state);
    }
}

static void settings_of_a_ranks_own_may_differ(void **state)
{
    (void) state;
    ranks_create(2, 2);
    ranks[0].config.progress_threads = 1;
    ranks[1].config.progress_threads = 2;
    ranks[1].config.verbose = 1;
    ranks[1].config.hang_timeout = 0;
    ranks_start();
    assert_all_run(false);
}

static void assert_all_take_the_pml(const char *why)
{
    assert_all_run(false);
    for (const rank_t *rank = ranks; rank < ranks + rank_count; rank++) {
        assert_non_null(strstr(rank->context.path.summary, why));
    }
}

static void a_record_that_a_later_fence_loses_makes_all_take_the_pml(void **state)
{
    for (int i = 0; i < 8; i++) {
        const int fence = 2 + i / 4;
        ranks_create(4, 2);
        ranks[i % 4].lost_fence = fence;
        ranks[i % 4].lacks_store = true; /* or its host's first rank would publish for it */
        ranks_start();
        assert_int_equal(ranks[0].fences, fence);
        assert_all_take_the_pml(fence == 2 ? "the launcher did not pass on" : "has no memory");
        ranks_destroy(state);
    }
}

static void a_launcher_with_one_fence_makes_all_take_the_pml(void **state)
{
    (void) state;
    ranks_create(4, 2);
    ranks_fence_locally = true;
    ranks_start();
    assert_all_take_the_pml("the launcher did not pass on");
}

static void a_rank_without_ucx_makes_all_take_the_pml(void **state)
{
    (void) state;
    ranks_create(4, 2);
    ports_lacking_ucx = 1 << 3;
    for (int i = 0; i < rank_count; i++) {
        ranks[i].config.path = WEFT_PATH_UCX;
    }
    ranks_start();
    assert_all_take_the_pml("on n1, there is no UCX.");
    assert_said(1, "coll_weft_path is ucx, but the job takes the PML");
}

static void a_host_that_answers_no_probe_makes_all_take_the_pml(void **state)
{
    (void) state;
    ranks_create(2, 1);
    ranks[0].config.drop_timeout = ranks[1].config.drop_timeout = 250;
    ports_cut(1, 0, true);
    ports_cut(1, 1, true);
    ranks_start();
    assert_all_take_the_pml("no working link leads from n0 to n1");
    assert_said(1, "a firewall is likely");
}

static void a_context_closes_at_any_stage_and_opens_again(void **state)
{
    (void) state;
    ranks_create(2, 2);
    weft_context_t *context = &ranks[0].context;
    weft_core_context_close(context);
    ranks[0].lost_fence = 1;
    weft_core_context_open(context, &ranks[0].runtime, &ranks[0].config, NULL);
    weft_core_context_close(context);
    weft_core_context_close(context);
    ranks[0].lost_fence = 0;
    ranks_start();
    assert_all_run(false);
}

/* The others have agreed to run, and would wait for it. */
static void a_rank_that_fails_after_the_agreement_aborts_the_job(void **state)
{
    (void) state;
    const pid_t child = fork();
    if (child == 0) {
        ranks_create(2, 2);
        ranks[1].lacks_pml = true;
        ranks_start();
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, W_EXITCODE(ABORTED, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_that_fails_after_the_agreement_aborts_the_job),
        JOB_TEST(one_host_runs_on_shared_memory_with_no_second_fence),
        JOB_TEST(hosts_with_two_rails_take_ucx),
        JOB_TEST(one_rank_of_a_host_reads_the_cards_for_all),
        cmocka_unit_test(ranks_that_cannot_open_the_store_decide_as_the_others_do),
        cmocka_unit_test(ranks_step_aside_wherever_on_a_host_one_lacks_weft),
        JOB_TEST(one_ranks_rdma_btl_keeps_the_messages_of_all),
        JOB_TEST(hosts_that_share_a_name_go_by_the_launchers),
        JOB_TEST(a_rank_of_another_build_makes_all_step_aside),
        JOB_TEST(an_objection_makes_all_step_aside),
        JOB_TEST(a_file_that_one_rank_lacks_makes_all_step_aside),
        cmocka_unit_test(the_lowest_rank_that_has_weft_speaks_of_one_that_lacks_it),
        cmocka_unit_test(a_setting_that_differs_makes_all_step_aside),
        JOB_TEST(settings_of_a_ranks_own_may_differ),
        cmocka_unit_test(a_record_that_a_later_fence_loses_makes_all_take_the_pml),
        JOB_TEST(a_launcher_with_one_fence_makes_all_take_the_pml),
        JOB_TEST(a_rank_without_ucx_makes_all_take_the_pml),
        JOB_TEST(a_host_that_answers_no_probe_makes_all_take_the_pml),
        JOB_TEST(a_context_closes_at_any_stage_and_opens_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
