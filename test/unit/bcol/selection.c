/* Rules, the table and the planner's choices. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenes.h"
#include "weft/bcol/cache.h"

static char path[] = "/tmp/weft-rules-XXXXXX";

static const char *save(const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

static uint64_t digest_of(weft_table_sources_t sources)
{
    scene_t scene = {.size = 1, .sources = sources};
    scene_open(&scene);
    const uint64_t digest = weft_bcol_table_digest(scene.table);
    scene_close(&scene);
    return digest;
}

static void expect_error(weft_table_sources_t sources, const char *text)
{
    weft_table_t *table = NULL;
    weft_error_t error = {""};
    assert_int_not_equal(weft_bcol_table_create(&sources, &table, &error), WEFT_OK);
    assert_null(table);
    if (strstr(error.text, text) == NULL) {
        fail_msg("\"%s\" does not say \"%s\"", error.text, text);
    }
}

static void expect_choice(scene_t scene, weft_shape_t call, const char *algorithm)
{
    scene_open(&scene);
    play_t play = play_open(&scene, call);
    assert_string_equal(play.plans[0]->algorithm, algorithm);
    play_close(&play);
    scene_close(&scene);
}

static void rules_mean_the_same_however_they_are_typed(void **state)
{
    (void) state;
    const uint64_t clean = digest_of((weft_table_sources_t){
        .rules = "bcast,reduce hosts=2.. bytes=1536..1048576 use tree radix=3; scan use chain"});
    assert_int_not_equal(clean, digest_of((weft_table_sources_t){0}));
    static const char *const files[] = {
        "version 1\nbcast,reduce hosts=2.. bytes=1536..1MiB use tree radix=3\nscan use chain",
        ("\xEF\xBB\xBF# tuned; twice\r\n\r\nVERSION\t1 \r\nMPI_Bcast, Reduce\tHosts = 2..  "
         "Bytes=1.5 kB .. 1 mb "
         "USE Tree Radix=3 # why\r\nScan use=chain\r\n"),
        ("version 1; bcast use tree radix=3 bytes=1536B..1024k hosts=2..\n"
         "reduce\xC2\xA0hosts=2.. bytes=1536..1M use tree radix=3;;\n  scan use chain\n\n"),
    };
    for (size_t i = 0; i < LENGTH(files); i++) {
        assert_int_equal(digest_of((weft_table_sources_t){.rules_file = save(files[i])}), clean);
    }
    assert_int_equal(digest_of((weft_table_sources_t){.rules = "\"scan use chain\""}),
                     digest_of((weft_table_sources_t){.rules = "scan use chain"}));
}

static void a_later_table_keeps_the_file_as_it_was(void **state)
{
    (void) state;
    weft_table_sources_t sources = {.rules_file = save("version 1\nscan use chain")};
    weft_table_t *first = NULL;
    weft_error_t error;
    assert_int_equal(weft_bcol_table_create(&sources, &first, &error), WEFT_OK);
    sources.rules_file = save("version 1");
    weft_table_t *later = NULL;
    assert_int_equal(weft_bcol_table_revise(first, &sources, &later, &error), WEFT_OK);
    assert_int_equal(weft_bcol_table_digest(later), weft_bcol_table_digest(first));
    weft_bcol_table_destroy(later);
    weft_bcol_table_destroy(first);
}

static void a_bad_rule_gets_its_place_and_cause(void **state)
{
    (void) state;
    static const char *const cases[][2] = {
        {"alreduce use tree", "\"alreduce\": expected a collective"},
        {"bcast use ring", "bcast has no algorithm \"ring\": it has "},
        {"all use ring", "\"ring\": expected an algorithm"},
        {"bcast bytes=..4KiB", "ends early: expected \"use ALGORITHM\""},
        {"bcast size=4 use tree", "\"size=4\": expected a condition"},
        {"bcast bytes<4 use tree", "NAME=VALUE"},
        {"bcast bytes=4-8 use tree", "\"4-8\": expected a size or a range"},
        {"bcast bytes=4Kbit use tree", "expected a size"},
        {"bcast bytes=1,024 use tree", "expected a size"},
        {"bcast bytes=1.5 use tree", "expected a size"},
        {"bcast bytes=99999999999999999999 use tree", "expected a size"},
        {"bcast bytes=.. use tree", "expected a size"},
        {"bcast ranks=4k use tree", "expected a number"},
        {"bcast ranks=8..8 use tree", "includes its start and not its end"},
        {"bcast hosts=..1 use tree", "no call has such hosts"},
        {"bcast hosts=1 hosts=2 use tree", "\"hosts\" appears twice"},
        {"bcast crowded=maybe use tree", "yes or no"},
        {"bcast use tree radix=0", "a number from 1 up"},
        {"bcast use slices trees=5000", "at most 1024"},
        {"bcast use tree fragment=8", "fragment must be from 1KiB to 1MiB"},
        {"bcast use sm/tree", "shm, direct or switched"},
        {"gatherv bytes=8 use pairwise", "no size that all ranks know"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char text[200];
        snprintf(text, sizeof text, "version 1\r\n# comment\r\n%s\r\n", cases[i][0]);
        expect_error((weft_table_sources_t){.rules_file = save(text)}, cases[i][1]);
        snprintf(text, sizeof text, "%s:3: ", path);
        expect_error((weft_table_sources_t){.rules_file = path}, text);
    }
    expect_error((weft_table_sources_t){.rules = "scan use chain; scan"}, "coll_weft_rules:2: ");
    expect_error((weft_table_sources_t){.rules_file = save("scan use chain")}, "\"version 1\"");
    expect_error((weft_table_sources_t){.rules_file = save("version 2")},
                 "all that this Weft reads");
    expect_error((weft_table_sources_t){.rules_file = save("")}, "empty");
    expect_error((weft_table_sources_t){.rules_file = "/no/such/rules"}, "/no/such/rules");
    expect_error((weft_table_sources_t){.bcols = "shm,sm"}, "\"sm\" is unknown");
    expect_error((weft_table_sources_t){.bcols = "^shm,direct,switched"}, "leaves no bcol");
}

static void too_many_rules_are_refused(void **state)
{
    (void) state;
    FILE *file = fopen(save("version 1\n"), "a");
    assert_non_null(file);
    for (int bytes = 0; bytes <= 10000; bytes++) {
        fprintf(file, "bcast bytes=%d use tree\n", bytes);
    }
    assert_int_equal(fclose(file), 0);
    expect_error((weft_table_sources_t){.rules_file = path}, ":10002: more than 10000 rules");
}

static void the_printed_table_reads_back(void **state)
{
    (void) state;
    const char *rule = "bcast ranks=3 hosts=..4 crowded=no bytes=1000B..2MiB use shm/tree "
                       "host_radix=2 fragment=8KiB";
    scene_t scene = {.size = 1, .sources.rules = rule};
    scene_open(&scene);
    char *text = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&text, &bytes);
    assert_non_null(out);
    weft_bcol_table_print(out, scene.table);
    assert_int_equal(fclose(out), 0);
    assert_non_null(strstr(text, rule));
    assert_non_null(strstr(text, "# coll_weft_rules:1\n"));
    digest_of((weft_table_sources_t){.rules_file = save(text)});
    free(text);
    scene_close(&scene);
}

static void conditions_are_half_open_and_the_first_rule_wins(void **state)
{
    (void) state;
    scene_t scene = {
        .size = 6,
        .placement = TWO_PER_HOST,
        .sources = {.rules = "allreduce hosts=3 ranks_per_host=2 bytes=8..16 use slices; allreduce "
                             "crowded=yes use recursive",
                    .rules_file = save("version 1\nallreduce use tree")},
    };
    weft_shape_t call = {.collective = WEFT_ALLREDUCE};
    for (call.bytes = 7; call.bytes <= 16; call.bytes++) {
        expect_choice(scene, call,
                      call.bytes == 7 || call.bytes == 16 ? "switched/tree" : "switched/slices");
    }
    call.bytes = 8;
    scene.placement = HOST_EACH;
    expect_choice(scene, call, "switched/tree");
    scene.crowded = true;
    expect_choice(scene, call, "switched/recursive");
}

static void the_bcol_suits_the_group(void **state)
{
    (void) state;
    const weft_shape_t call = {.collective = WEFT_BARRIER};
    scene_t scene = {.size = 4, .sources.rules = "barrier use tree"};
    expect_choice(scene, call, "shm/tree");
    scene.sources.bcols = "^SHM";
    expect_choice(scene, call, "switched/tree");
    scene.placement = HOST_EACH;
    scene.cabled = true;
    expect_choice(scene, call, "direct/tree");
    scene.sources.bcols = "shm, switched";
    expect_choice(scene, call, "switched/tree");

    scene.sources.bcols = "shm";
    scene_open(&scene);
    assert_false(weft_bcol_planner_serves(scene.planner));
    scene_close(&scene);
}

static void fragments_stay_within_the_bcols_limits(void **state)
{
    (void) state;
    scene_t scene = {.size = 2, .sources.rules = "bcast use tree fragment=1MiB"};
    scene_open(&scene);
    play_t play = play_open(&scene, (weft_shape_t){.collective = WEFT_BCAST, .bytes = 8});
    assert_int_equal(play.plans[0]->fragment, weft_transport_attr_shm.max_fragment);
    play_close(&play);
    scene_close(&scene);
}

static void a_rule_keeps_to_its_entrys_ranges(void **state)
{
    (void) state;
    const weft_entry_t entry = {.bcols = WEFT_ALL_BCOLS, .ranks = {.min = 4}, .bytes = {0, 1024}};
    weft_rule_t rule = weft_bcol_rule_always();
    rule.collective = WEFT_BCAST;
    rule.entry = &entry;
    rule.bcols = entry.bcols;
    assert_true(weft_bcol_rule_narrow(&rule));

    size_t facts[WEFT_FACT_COUNT] = {[WEFT_FACT_RANKS] = 4, [WEFT_FACT_BYTES] = 1023};
    assert_true(weft_bcol_rule_applies(&rule, facts));
    facts[WEFT_FACT_BYTES] = 1024;
    assert_false(weft_bcol_rule_applies(&rule, facts));
    facts[WEFT_FACT_BYTES] = 0;
    facts[WEFT_FACT_RANKS] = 3;
    assert_false(weft_bcol_rule_applies(&rule, facts));

    rule.when[WEFT_FACT_BYTES] = (weft_interval_t){1024, WEFT_UNBOUNDED};
    assert_false(weft_bcol_rule_narrow(&rule));
}

static void a_rule_that_cannot_serve_falls_through_and_says_why(void **state)
{
    (void) state;
    scene_t scene = {
        .size = 3,
        .reproducible = true,
        .sources.rules =
            "allreduce use direct/tree; allreduce use recursive; allreduce use slices"};
    scene_open(&scene);
    const weft_shape_t call = {
        .collective = WEFT_ALLREDUCE, .bytes = 8, .unit = 4, .inexact = true};
    weft_explanation_t why;
    weft_plan_t *plan = NULL;
    assert_int_equal(weft_bcol_planner_build(scene.planner, 0, &call, &why, &plan), WEFT_OK);
    weft_plan_release(plan);
    assert_non_null(strstr(why.verdicts[0].lost, "bcol"));
    assert_non_null(strstr(why.verdicts[1].lost, "power of two"));
    assert_int_equal(why.chosen, 2);
    assert_string_equal(why.verdicts[2].origin, "coll_weft_rules:3");
    assert_string_equal(why.verdicts[2].algorithm, "shm/slices");
    assert_true(why.count > 3);
    for (int i = 0; i < why.count; i++) {
        assert_int_equal(why.verdicts[i].lost == NULL, i == why.chosen);
    }

    play_t play = play_open(&scene, call);
    assert_string_equal(play.plans[1]->unmet_rule, "coll_weft_rules:1");
    play_close(&play);
    scene_close(&scene);
}

static void levels_are_listed_or_left_out(void **state)
{
    (void) state;
    unsigned levels = 0;
    weft_error_t error;
    assert_int_equal(weft_bcol_levels_parse("NUMA, host", &levels, &error), WEFT_OK);
    assert_int_equal(levels, WEFT_BIT(WEFT_LEVEL_NUMA) | WEFT_BIT(WEFT_LEVEL_HOST));
    assert_int_equal(weft_bcol_levels_parse("^cache,package,switch", &levels, &error), WEFT_OK);
    assert_int_equal(levels, WEFT_BIT(WEFT_LEVEL_NUMA) | WEFT_BIT(WEFT_LEVEL_HOST));
    assert_int_equal(weft_bcol_levels_parse("rack", &levels, &error), WEFT_BAD_INPUT);
    assert_non_null(strstr(error.text, "cache,numa,package,host,switch"));
}

static weft_plan_t *get(const scene_t *scene, weft_shape_t shape)
{
    weft_plan_t *plan = NULL;
    assert_int_equal(weft_bcol_planner_get(scene->planner, &shape, &plan), WEFT_OK);
    return plan;
}

static bool is_cached_as(const scene_t *scene, weft_shape_t shape, const weft_plan_t *held)
{
    weft_plan_t *plan = get(scene, shape);
    const bool same = plan == held;
    weft_plan_release(plan);
    return same;
}

static void the_cache_is_exact_and_bounded(void **state)
{
    (void) state;
    scene_t scene = {.size = 2};
    scene_open(&scene);
    weft_block_t blocks[] = {{0, 0, 4}, {1, 4, 4}};
    const weft_shape_t shape = {
        .collective = WEFT_ALLTOALLV, .unit = 1, .sends = {2, blocks}, .receives = {2, blocks}};
    weft_plan_t *held = get(&scene, shape);
    assert_true(is_cached_as(&scene, shape, held));
    blocks[1].offset = 8;
    assert_false(is_cached_as(&scene, shape, held));
    blocks[1].offset = 4;
    assert_true(is_cached_as(&scene, shape, held));

    for (size_t bytes = 1; bytes <= WEFT_CACHE_PLANS; bytes++) {
        weft_plan_release(
            get(&scene, (weft_shape_t){.collective = WEFT_BCAST, .bytes = bytes, .unit = 1}));
    }
    assert_int_equal(held->references, 1);
    scene_close(&scene);
    weft_plan_release(held);
}

/* Ranks keep different plans, so one that resizes must agree with one that builds. */
static void a_resized_plan_is_the_one_that_would_be_built(void **state)
{
    (void) state;
    enum { RANKS = 3 };
    scene_t scene = {.size = RANKS,
                     .sources.rules =
                         "allgatherv bytes=100..200 use bruck; allgatherv bytes=4000.. use tree"};
    scene_open(&scene);
    uint64_t seed = 1;
    int resized = 0;
    for (int i = 0; i < 400; i++) {
        weft_block_t blocks[RANKS];
        weft_shape_t shape = {
            .collective = WEFT_ALLGATHERV, .unit = 1, .receives = {RANKS, blocks}};
        const size_t most = i / 20 % 2 == 0 ? 100 : 2000;
        for (int rank = 0; rank < RANKS; rank++) {
            blocks[rank] = (weft_block_t){rank, shape.bytes, random_below(&seed, most)};
            shape.bytes += blocks[rank].bytes;
        }
        shape.sends = (weft_blocks_t){1, &(weft_block_t){.bytes = blocks[0].bytes}};
        weft_plan_t *got = get(&scene, shape);
        weft_plan_t *built = NULL;
        weft_explanation_t explanation;
        assert_int_equal(weft_bcol_planner_build(scene.planner, 0, &shape, &explanation, &built),
                         WEFT_OK);
        assert_string_equal(got->algorithm, built->algorithm);
        assert_int_equal(got->step_count, built->step_count);
        for (int step = 0; step < got->step_count; step++) {
            const weft_step_t *a = &got->steps[step];
            const weft_step_t *b = &built->steps[step];
            assert_true(a->action == b->action && a->peer == b->peer && a->bytes == b->bytes &&
                        a->multicast == b->multicast &&
                        weft_plan_operands_equal(&a->source, &b->source) &&
                        weft_plan_operands_equal(&a->target, &b->target));
        }
        resized += got->references == 1; /* the cache keeps those that are built */
        weft_plan_release(got);
        weft_plan_release(built);
    }
    assert_true(resized > 50);
    scene_close(&scene);
}

int main(void)
{
    const int file = mkstemp(path);
    if (file < 0) {
        perror(path);
        return EXIT_FAILURE;
    }
    close(file);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_mean_the_same_however_they_are_typed),
        cmocka_unit_test(a_later_table_keeps_the_file_as_it_was),
        cmocka_unit_test(a_bad_rule_gets_its_place_and_cause),
        cmocka_unit_test(too_many_rules_are_refused),
        cmocka_unit_test(the_printed_table_reads_back),
        cmocka_unit_test(conditions_are_half_open_and_the_first_rule_wins),
        cmocka_unit_test(the_bcol_suits_the_group),
        cmocka_unit_test(fragments_stay_within_the_bcols_limits),
        cmocka_unit_test(a_rule_keeps_to_its_entrys_ranges),
        cmocka_unit_test(a_rule_that_cannot_serve_falls_through_and_says_why),
        cmocka_unit_test(levels_are_listed_or_left_out),
        cmocka_unit_test(the_cache_is_exact_and_bounded),
        cmocka_unit_test(a_resized_plan_is_the_one_that_would_be_built),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
