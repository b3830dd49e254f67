/* Statistics, the summary, and the report. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "../core/ranks.h"
#include "weft/base/clock.h"
#include "weft/base/save.h"
#include "weft/diag/report.h"
#include "weft/diag/report_path.h"
#include "weft/diag/summary.h"

enum { BULK_WORDS = 1 << 17 };

static weft_reporter_t reporters[MAX_RANKS];
static char json[1 << 15]; /* without white space */

#define assert_has(text) assert_non_null(strstr(json, text))

static void calls_are_counted_and_not_timed_without_a_report(void **state)
{
    (void) state;
    ranks_create(2, 2);
    ranks[0].config.rules = ranks[1].config.rules = "allreduce use slices";
    char algorithm[WEFT_ALGORITHM_NAME_BYTES] = "";
    weft_stats_t *stats = &ranks[1].stats;
    stats->last_algorithm = algorithm;
    ranks_start();
    assert_int_equal(weft_diag_report_open(&reporters[1], &ranks[1].context, stats), WEFT_OK);
    for (size_t words = 1; words <= 3; words++) {
        ranks_allreduce(WEFT_BLOCKING_CALLS, 100 * words);
    }
    assert_int_equal(stats->counts[WEFT_ALLREDUCE].calls, 3);
    assert_int_equal(stats->counts[WEFT_ALLREDUCE].bytes, 2400);
    assert_int_equal(stats->counts[WEFT_BCAST].calls, 0);
    assert_non_null(strstr(algorithm, "slices"));
    assert_null(stats->ledger);
}

static void only_rank_0_prints_the_summary_and_each_choice_once(void **state)
{
    (void) state;
    ranks_create(4, 2);
    for (int i = 0; i < rank_count; i++) {
        ranks[i].config.verbose = 2;
    }
    ranks_start();
    for (int i = 0; i < rank_count; i++) {
        weft_diag_summary_print(&ranks[i].context);
        ranks_allreduce(WEFT_BLOCKING_CALLS, 2);
    }
    assert_said(1, "is active on 4 ranks and 2 hosts");
    assert_said(1, "levels: host; shared memory: on");
    assert_said(1, "path: UCX 0.0 on eth0,eth1");
    assert_said(1, "allreduce of 8 bytes on 4 ranks uses ");
}

/* Two small blocking calls and a bulk nonblocking one. */
static void run_measured_job(char *path)
{
    for (int i = 0; i < rank_count; i++) {
        ranks[i].config.report = path;
    }
    ranks_start();
    for (int i = 0; i < rank_count; i++) {
        assert_int_equal(weft_diag_report_open(&reporters[i], &ranks[i].context, &ranks[i].stats),
                         WEFT_OK);
    }
    ranks_allreduce(WEFT_BLOCKING_CALLS, 2);
    ranks_allreduce(WEFT_NONBLOCKING_CALLS, BULK_WORDS);
    ranks_allreduce(WEFT_BLOCKING_CALLS, 2);
}

static void close_reporters(void)
{
    for (int i = 0; i < rank_count; i++) {
        weft_diag_stats_set_ledger(&ranks[i].stats, NULL);
        weft_diag_report_close(&reporters[i]);
    }
}

/* Children come after their parents. */
static void finish(void)
{
    for (int i = rank_count - 1; i >= 0; i--) {
        assert_true(weft_diag_report_finish(&reporters[i]));
    }
    close_reporters();
}

static void take_json(const char *path)
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    char *end = json;
    for (int next; (next = fgetc(file)) != EOF && end < json + sizeof json - 1;) {
        *end = (char) next;
        end += !isspace(next);
    }
    *end = '\0';
    fclose(file);
    unlink(path);
}

static uint64_t sum_of(const char *key)
{
    uint64_t sum = 0;
    for (const char *at = json; (at = strstr(at, key)) != NULL; at++) {
        sum += strtoull(at + strlen(key), NULL, 10);
    }
    return sum;
}

static void the_report_adds_up_the_ranks(void **state)
{
    (void) state;
    char path[] = "/tmp/weft-report-XXXXXX";
    close(mkstemp(path));
    ranks_create(4, 2);
    ranks[0].config.report_interval = 60;
    run_measured_job(path);
    finish();
    take_json(path);
    assert_said(0, "report");
    assert_has("{\"format\":\"weft-report\",\"version\":1,");
    assert_has("\"ranks\":4,\"path\":\"ucx\",");
    assert_has("\"complete\":true,\"collectives\":{\"allreduce\":{\"calls\":12,\"bytes\":2097216,");
    assert_has("\"form\":\"blocking\",\"calls\":8,\"bytes\":64,");
    assert_has("\"form\":\"nonblocking\",\"calls\":4,\"bytes\":2097152,");
    /* Writing the first report is none of the program's messages. */
    assert_true(strtod(strstr(json, "message_seconds") + strlen("message_seconds\":"), NULL) == 0);
    assert_has("{\"name\":\"n1\",\"ranks\":2,\"energy\":{");
    assert_true(sum_of("\"name\":\"n0\",\"port\":\"eth0\",\"bytes_sent\":") +
                    sum_of("\"name\":\"n0\",\"port\":\"eth1\",\"bytes_sent\":") >=
                BULK_WORDS * sizeof(uint32_t));
}

/* The file also stays where it was asked for, and apart from that of the job that spawned this. */
static void a_job_that_does_not_finish_leaves_a_report(void **state)
{
    (void) state;
    char directory[] = "/tmp/weft-report-XXXXXX";
    assert_int_equal(chdir(mkdtemp(directory)), 0);
    ranks_create(2, 2);
    ranks[0].runtime.spawned = true;
    ranks[0].config.report_interval = 60;
    run_measured_job("report");
    assert_int_equal(chdir("/"), 0);
    close_reporters();
    char path[sizeof directory + 16];
    snprintf(path, sizeof path, "%s/report.77", directory);
    take_json(path);
    assert_int_equal(rmdir(directory), 0);
    assert_has("\"ranks\":2,\"path\":null,");
    assert_has("\"finished\":false,\"complete\":false,");
    assert_has("\"link_list\":[]");
}

static void a_path_that_cannot_be_written_is_reported_at_both_ends(void **state)
{
    (void) state;
    ranks_create(2, 2);
    run_measured_job("/dev/null/report");
    assert_said(1, "n0: cannot write the report to /dev/null/report");
    finish();
    assert_said(1, "n0: the report was not written to /dev/null/report");
}

static void a_silent_rank_is_given_up_and_the_report_says_so(void **state)
{
    (void) state;
    char path[] = "/tmp/weft-report-XXXXXX";
    close(mkstemp(path));
    ranks_create(3, 3);
    run_measured_job(path);
    assert_true(weft_diag_report_finish(&reporters[1]));
    assert_false(weft_diag_report_finish(&reporters[0]));
    assert_in_range(reporters[0].give_up_ns - weft_now_ns(), 1, UINT64_C(10) * WEFT_SECOND);
    assert_said(0, "report is incomplete");
    reporters[0].give_up_ns = weft_now_ns();
    assert_true(weft_diag_report_finish(&reporters[0]));
    close_reporters();
    take_json(path);
    assert_said(1, "report is incomplete");
    assert_has("\"finished\":true,\"complete\":false,");
    assert_has("\"totals\":{\"ranks\":2,");
}

static void print_lines(FILE *out, const void *count)
{
    for (int i = 0; i < *(const int *) count; i++) {
        fputs("a line\n", out);
    }
}

static void ignore_signal(int number)
{
    (void) number;
}

static void a_pipe_is_written_only_while_it_is_read(void **state)
{
    (void) state;
    char path[] = "/tmp/weft-report-XXXXXX";
    close(mkstemp(path));
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_int_equal(weft_save_in_job(path, print_lines, &(int){1}), ENXIO);
    const int reader = open(path, O_RDONLY | O_NONBLOCK);
    assert_int_equal(weft_save_in_job(path, print_lines, &(int){2}), 0);
    assert_int_equal(read(reader, json, sizeof json), strlen("a line\na line\n"));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal},
              NULL); /* as a profiler's */
    setitimer(ITIMER_REAL, &(struct itimerval){{1, 0}, {1, 0}}, NULL);
    assert_int_equal(weft_save_in_job(path, print_lines, &(int){1 << 18}), ETIMEDOUT);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    close(reader);
    unlink(path);
}

static void names_are_filled_in_and_stay_in_their_directory(void **state)
{
    (void) state;
    ranks_create(1, 1);
    ranks_start();
    weft_job_t *job = &ranks[0].context.job;
    snprintf(job->id, sizeof job->id, "../7");
    char *path = weft_diag_report_path(job, "/x/%j-%h-%%j-%q%", ".json");
    assert_string_equal(path, "/x/_._7-n0-%j-%q%");
    free(path);
    path = weft_diag_report_path(job, "/tmp", ".json");
    assert_int_equal(fnmatch("/tmp/weft-_._7-20??????T??????Z-*.json", path, FNM_PATHNAME), 0);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(calls_are_counted_and_not_timed_without_a_report),
        JOB_TEST(only_rank_0_prints_the_summary_and_each_choice_once),
        JOB_TEST(the_report_adds_up_the_ranks),
        JOB_TEST(a_job_that_does_not_finish_leaves_a_report),
        JOB_TEST(names_are_filled_in_and_stay_in_their_directory),
        JOB_TEST(a_path_that_cannot_be_written_is_reported_at_both_ends),
        JOB_TEST(a_silent_rank_is_given_up_and_the_report_says_so),
        cmocka_unit_test(a_pipe_is_written_only_while_it_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
