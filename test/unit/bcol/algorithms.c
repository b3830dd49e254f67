/* Every registered algorithm, and the default choices, under the checker. */
#include <stdlib.h>
#include <string.h>

#include "scenes.h"

enum { EVERY_SIZE_UP_TO = 64, KIB = 1024, MIB = 1024 * KIB };

/* SEED in the environment gives other cases. */
static uint64_t seed;

/* With `plain`, nothing that might make an algorithm step aside. */
static scene_t draw_scene(int size, bool plain)
{
    static const char *const hierarchies[] = {"", "", "", "", "none", "^host", "host", "^numa"};
    scene_t scene = {.size = size, .seed = random_below(&seed, SIZE_MAX)};
    scene.placement = (placement_t) random_below(&seed, PLACEMENT_COUNT + 2);
    scene.placement = scene.placement < PLACEMENT_COUNT ? scene.placement : SHUFFLED;
    scene.hierarchy = plain ? "" : hierarchies[random_below(&seed, LENGTH(hierarchies))];
    scene.cabled = random_below(&seed, 3) == 0;
    scene.crowded = random_below(&seed, 4) == 0;
    scene.source_routed = random_below(&seed, 2) == 0;
    scene.reproducible = !plain && random_below(&seed, 4) == 0;
    return scene;
}

/* From one element, through fewer than there are ranks, to more than a pipe holds. */
static weft_shape_t draw_call(const weft_entry_t *entry, weft_collective_t collective, int size,
                              bool plain)
{
    static const size_t units[] = {1, 4, 12, 256, 1000, 300 * (size_t) KIB};
    const size_t most[] = {3, 2 * (size_t) size, 5000, size <= 12 ? 3 * MIB : 64 * KIB};
    weft_shape_t call = {.collective = collective, .unit = 1};
    call.root = (int) random_below(&seed, (size_t) size);
    const bool refuses_in_place =
        collective == WEFT_ALLTOALL && entry != NULL && !(entry->traits & WEFT_SWAPS_BLOCKS);
    call.in_place = random_below(&seed, 2) == 0 && !(plain && refuses_in_place);
    call.calls = random_below(&seed, 2) == 0 ? 0 : 100;
    if (weft_plan_collective_in(collective, WEFT_REDUCTIONS)) {
        call.unit =
            units[random_below(&seed, plain || size > 12 ? LENGTH(units) - 1 : LENGTH(units))];
        call.ordered = !plain && random_below(&seed, 2) == 0;
        call.inexact = random_below(&seed, 4) != 0;
    }
    const size_t kind = random_below(&seed, plain ? 2 : LENGTH(most));
    call.bytes =
        call.unit * (1 + random_below(&seed, kind < 2 ? most[kind] : most[kind] / call.unit + 1));
    return call;
}

/* Checks one random call, and returns whether `entry` served it. NULL leaves it to the defaults. */
static bool try_entry(const weft_entry_t *entry, weft_collective_t collective, int size, bool plain)
{
    static const char *const radixes[] = {"", "", "radix=1", "radix=2", "radix=3", "radix=8"};
    static const char *const inner[] = {"", "", "host_radix=1", "host_radix=2", "host_radix=5"};
    static const char *const trees[] = {"", "", "", "trees=1", "trees=7"};
    char rule[200] = "";
    if (entry != NULL) {
        const char *radix = radixes[random_below(&seed, LENGTH(radixes))];
        const char *host_radix = inner[random_below(&seed, LENGTH(inner))];
        snprintf(rule, sizeof rule, "%s use %s %s %s %s", weft_plan_collective_name(collective),
                 entry->name, radix, host_radix, trees[random_below(&seed, LENGTH(trees))]);
    }
    scene_t scene = draw_scene(size, plain);
    if (entry != NULL && entry->bcols == WEFT_BIT(WEFT_BCOL_SHM)) {
        scene.placement = scene.seed % 2 == 0 ? ONE_HOST : ONE_DEEP_HOST;
    }
    scene.sources.rules = rule;
    scene_open(&scene);
    play_t play = play_open(&scene, draw_call(entry, collective, size, plain));
    play_check(&play);
    const bool served =
        entry != NULL && strcmp(strchr(play.plans[0]->algorithm, '/') + 1, entry->name) == 0;
    play_close(&play);
    scene_close(&scene);
    return served;
}

/* An entry may turn a call down, so it gets easier ones until it has served one. */
static bool insist(const weft_entry_t *entry, weft_collective_t collective, int size)
{
    const int attempts = entry->traits & WEFT_NEEDS_FABRIC ? 3 : 8;
    bool served = false;
    for (int attempt = 0; attempt < attempts && !served; attempt++) {
        served = try_entry(entry, collective, size, attempt > 0);
    }
    return served;
}

static void every_entry_at_every_size(void **state)
{
    (void) state;
    for (const weft_entry_t *const *entry = weft_bcol_entries; *entry != NULL; entry++) {
        for (weft_collective_t each = 0; each < WEFT_COLLECTIVE_COUNT; each++) {
            if (!weft_plan_collective_in(each, (*entry)->collectives)) {
                continue;
            }
            int served = 0;
            for (int size = 1; size <= EVERY_SIZE_UP_TO; size++) {
                served += insist(*entry, each, size);
            }
            const bool choosy = ((*entry)->traits & WEFT_NEEDS_FABRIC) || (*entry)->ranks.min > 1 ||
                                (*entry)->ranks.max != 0;
            if (served < (choosy ? 1 : EVERY_SIZE_UP_TO)) {
                fail_msg("%s's %s served only %d sizes", weft_plan_collective_name(each),
                         (*entry)->name, served);
            }
        }
    }
}

/* Small groups are cheap, and have most of the corner cases. */
static void every_entry_again_in_small_groups(void **state)
{
    (void) state;
    for (const weft_entry_t *const *entry = weft_bcol_entries; *entry != NULL; entry++) {
        for (weft_collective_t each = 0; each < WEFT_COLLECTIVE_COUNT; each++) {
            for (int i = 0; i < 24 && weft_plan_collective_in(each, (*entry)->collectives); i++) {
                try_entry(*entry, each, 2 + i % 8, false);
            }
        }
    }
}

static void the_defaults_at_every_size(void **state)
{
    (void) state;
    for (weft_collective_t each = 0; each < WEFT_COLLECTIVE_COUNT; each++) {
        for (int size = 1; size <= EVERY_SIZE_UP_TO; size++) {
            try_entry(NULL, each, size, false);
        }
    }
}

/* Where each rank has a step for every other, the checker's work is quadratic. */
static void every_entry_in_large_groups(void **state)
{
    (void) state;
    const uint32_t quadratic = WEFT_ALLGATHERS | WEFT_ALLTOALLS | WEFT_REDUCE_SCATTERS;
    for (const weft_entry_t *const *entry = weft_bcol_entries; *entry != NULL; entry++) {
        for (weft_collective_t each = 0; each < WEFT_COLLECTIVE_COUNT; each++) {
            if (!weft_plan_collective_in(each, (*entry)->collectives &
                                                   ~(uint32_t) WEFT_NEIGHBOR_COLLECTIVES)) {
                continue;
            }
            try_entry(*entry, each, 65 + (int) random_below(&seed, 100), false);
            if (!((*entry)->traits & WEFT_NEEDS_FABRIC)) {
                try_entry(*entry, each, weft_plan_collective_in(each, quadratic) ? 384 : 4096,
                          true);
            }
        }
    }
}

static void memory_does_not_grow_with_the_message(void **state)
{
    (void) state;
    for (placement_t placement = 0; placement < PLACEMENT_COUNT; placement++) {
        scene_t scene = {.size = 37, .placement = placement};
        scene_open(&scene);
        for (int i = 0; i < 2 * WEFT_COLLECTIVE_COUNT; i++) {
            const weft_collective_t each = (weft_collective_t) (i / 2);
            play_t play = play_open(
                &scene,
                (weft_shape_t){.collective = each,
                               .bytes = (size_t) 1 << 34,
                               .ordered = i % 2 && weft_plan_collective_in(each, WEFT_REDUCTIONS),
                               .in_place = true});
            for (int rank = 0; rank < scene.size; rank++) {
                assert_in_range(play.plans[rank]->scratch_bytes, 0, WEFT_PIPE_BUDGET + 64 * KIB);
                assert_in_range(play.plans[rank]->footprint, 0, MIB);
            }
            play_close(&play);
        }
        scene_close(&scene);
    }
}

int main(void)
{
    seed = getenv("SEED") != NULL ? strtoull(getenv("SEED"), NULL, 10) : 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_entry_at_every_size),
        cmocka_unit_test(every_entry_again_in_small_groups),
        cmocka_unit_test(the_defaults_at_every_size),
        cmocka_unit_test(every_entry_in_large_groups),
        cmocka_unit_test(memory_does_not_grow_with_the_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
