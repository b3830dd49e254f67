/* Multicasts, and sums that pass through outboxes, between real engines. */
#include "world.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "weft/base/clock.h"
#include "weft/engine/state.h"

enum { COUNT = 1 << 20, BYTES = COUNT * sizeof(uint32_t), SMALL_BANK = 2048 };

static void start_all(world_t *world, trial_t *trials, weft_collective_t collective, uint64_t name,
                      int started)
{
    for (int rank = 0; rank < world->size; rank++) {
        trial_create(&trials[rank], world, rank, collective, COUNT, name, 0);
        if (rank < started) {
            weft_engine_start(world->engines[rank], &trials[rank].run);
        }
    }
}

/* Drives the first `driven` ranks in turn, until the trials from `first` to there have ended. */
static void finish(world_t *world, const trial_t *trials, int first, int driven)
{
    const uint64_t start_ns = weft_now_ns();
    for (int rank = first, turn = 0; rank < driven; turn++) {
        assert_true(weft_seconds_since(start_ns) < 60);
        weft_engine_progress(world->engines[turn % driven]);
        if (trials[rank].status != WEFT_PENDING) {
            trial_check(&trials[rank++]);
        }
    }
}

static uint64_t bytes_in_outboxes(const world_t *world)
{
    uint64_t bytes = 0;
    for (int rank = 0; rank < world->size; rank++) {
        bytes += world->engines[rank]->shm.outbox.bytes_written;
    }
    return bytes;
}

static void destroy_all(trial_t *trials, int count)
{
    for (int rank = 0; rank < count; rank++) {
        trial_destroy(&trials[rank]);
    }
}

/* The linker sends the library's calls here. Each takes 500 ns, so no rank is late by chance. */
__typeof__(clock_gettime)
    __wrap_clock_gettime; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int __wrap_clock_gettime(
    clockid_t clock,
    struct timespec *now) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
    (void) clock;
    static uint64_t ns = WEFT_SECOND;
    ns += 500;
    *now = (struct timespec){(time_t) (ns / WEFT_SECOND), (long) (ns % WEFT_SECOND)};
    return 0;
}

static void a_bcast_is_copied_in_once(void **state)
{
    (void) state;
    for (uint32_t bank = SMALL_BANK; bank <= 1 << 20; bank *= 8) {
        world_t world;
        trial_t trials[MAX_RANKS] = {0};
        world_create(&world, MAX_RANKS, 1, bank, false);
        start_all(&world, trials, WEFT_BCAST, 1, MAX_RANKS);
        finish(&world, trials, 0, MAX_RANKS);
        assert_int_equal(bytes_in_outboxes(&world), BYTES);
        world_destroy(&world);
        destroy_all(trials, MAX_RANKS);
    }
}

/* Once as the first operand, and once as the result. A few fragments may outrun their credit. */
static void sums_are_made_where_they_lie(void **state)
{
    (void) state;
    world_t world;
    trial_t trials[MAX_RANKS] = {0};
    world_create(&world, MAX_RANKS, 1, SMALL_BANK, false);
    start_all(&world, trials, WEFT_ALLREDUCE, 1, MAX_RANKS);
    assert_string_equal(trials->plan->algorithm, "shm/shared");
    finish(&world, trials, 0, MAX_RANKS);
    assert_in_range(bytes_in_outboxes(&world), 2 * BYTES, 2 * BYTES + BYTES / 8);
    world_destroy(&world);
    destroy_all(trials, MAX_RANKS);
}

/* The last rank has not started, or has started and then stays away with the outbox in its hands.
 */
static void a_late_reader_holds_up_no_other(void **state)
{
    (void) state;
    enum { SIZE = 4 };
    for (int has_started = 0; has_started < 2; has_started++) {
        world_t world;
        trial_t first[SIZE] = {0};
        trial_t second[SIZE] = {0};
        world_create(&world, SIZE, 1, SMALL_BANK, false);
        start_all(&world, first, WEFT_BCAST, 1, SIZE - 1 + has_started);
        weft_engine_progress(world.engines[SIZE - 1]);
        weft_engine_progress(world.engines[SIZE - 1]);
        start_all(&world, second, WEFT_BCAST, 2, SIZE - 1);
        finish(&world, first, 1, SIZE - 1);
        finish(&world, second, 1, SIZE - 1);
        assert_int_equal(first->status, WEFT_PENDING);

        weft_engine_start(world.engines[SIZE - 1], &second[SIZE - 1].run);
        if (!has_started) {
            weft_engine_start(world.engines[SIZE - 1], &first[SIZE - 1].run);
        }
        finish(&world, second, 0, SIZE);
        finish(&world, first, 0, SIZE);
        world_destroy(&world);
        destroy_all(first, SIZE);
        destroy_all(second, SIZE);
    }
}

/* There are more calls than may ask for room at once, and the late rank is each one's first reader.
 */
static void a_late_reader_holds_up_none_of_many_calls(void **state)
{
    (void) state;
    enum { SIZE = 4, CALLS = 32 };
    world_t world;
    static trial_t trials[CALLS][SIZE];
    world_create(&world, SIZE, 1, SMALL_BANK, false);
    for (int call = 0; call < CALLS; call++) {
        for (int rank = 0; rank < SIZE; rank++) {
            trial_create(&trials[call][rank], &world, rank, WEFT_BCAST, COUNT / 16, 1, call);
        }
    }
    const int late = trials[0][0].plan->steps[0].peer;
    for (int i = 0; i < CALLS * SIZE; i++) {
        if (i % SIZE != late) {
            weft_engine_start(world.engines[i % SIZE], &trials[i / SIZE][i % SIZE].run);
        }
    }
    const uint64_t start_ns = weft_now_ns();
    for (int i = 0; i < CALLS * SIZE; i++) {
        const trial_t *trial = &trials[i / SIZE][i % SIZE];
        for (int turn = 0; i % SIZE != 0 && i % SIZE != late && trial->status == WEFT_PENDING;
             turn++) {
            assert_true(weft_seconds_since(start_ns) < 10);
            weft_engine_progress(world.engines[turn % SIZE != late ? turn % SIZE : 0]);
        }
    }
    for (int call = 0; call < CALLS; call++) {
        weft_engine_start(world.engines[late], &trials[call][late].run);
    }
    for (int call = 0; call < CALLS; call++) {
        finish(&world, trials[call], 0, SIZE);
    }
    world_destroy(&world);
    for (int call = 0; call < CALLS; call++) {
        destroy_all(trials[call], SIZE);
    }
}

static void a_chunk_is_released_however_long_ago_it_was_read(void **state)
{
    (void) state;
    world_t world;
    world_create(&world, 2, 1, SMALL_BANK, false);
    weft_outbox_t *outbox = &world.engines[0]->shm.outbox;
    weft_outbox_reader_t *reader = world.engines[0]->peers[1].shm.reader;
    const char *place = weft_shm_outbox_claim(outbox, reader, 1, WEFT_OUTBOX_CHUNK_BYTES);
    weft_shm_outbox_post(outbox, reader, (weft_key_t){0}, 0, WEFT_OUTBOX_CHUNK_BYTES, true);
    weft_shm_outbox_commit(outbox, WEFT_OUTBOX_CHUNK_BYTES);
    reader->ring->header->cells_read = reader->ring->cells_used += 3U << 30;
    assert_ptr_equal(weft_shm_outbox_claim(outbox, reader, 1, WEFT_OUTBOX_CHUNK_BYTES), place);
    world_destroy(&world);
}

static void set_attached(world_t *world, bool attached)
{
    for (int rank = 0; rank < world->size; rank++) {
        for (int writer = 0; writer < world->size; writer++) {
            world->engines[rank]->shm.outbox.front->attached[writer] = attached;
        }
    }
}

static void attach_and_sum(const weft_reducer_t *reducer, void *target, const void *left,
                           const void *right, size_t bytes)
{
    set_attached(reducer->context, true);
    const weft_reducer_t sum = weft_engine_reducer_kernel(WEFT_OP_SUM, WEFT_UNSIGNED, 4);
    sum.apply(&sum, target, left, right, bytes);
}

/* No barrier follows start-up, so a job's first call may be writing to a ring when its reader
 * attaches, and the outbox becomes the better place. */
static void a_reader_attaches_while_its_fragment_is_written(void **state)
{
    (void) state;
    enum { SIZE = 4 };
    world_t world;
    trial_t trials[SIZE] = {0};
    world_create(&world, SIZE, 1, 1 << 20, false);
    set_attached(&world, false);
    start_all(&world, trials, WEFT_ALLREDUCE, 1, 0);
    for (int rank = 0; rank < SIZE; rank++) {
        trials[rank].run.args.reducer = (weft_reducer_t){attach_and_sum, .context = &world};
        weft_engine_start(world.engines[rank], &trials[rank].run);
    }
    finish(&world, trials, 0, SIZE);
    assert_int_not_equal(bytes_in_outboxes(&world), 0);
    world_destroy(&world);
    destroy_all(trials, SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bcast_is_copied_in_once),
        cmocka_unit_test(sums_are_made_where_they_lie),
        cmocka_unit_test(a_late_reader_holds_up_no_other),
        cmocka_unit_test(a_late_reader_holds_up_none_of_many_calls),
        cmocka_unit_test(a_chunk_is_released_however_long_ago_it_was_read),
        cmocka_unit_test(a_reader_attaches_while_its_fragment_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
