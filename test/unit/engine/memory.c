/* Real plans on a kind of memory that faults when it is touched, and whose operations end late. */
#include "world.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

/* The registration of a buffer whose addresses are not readable. */
typedef struct mapping {
    char *base;
    char *contents;
    size_t bytes;
} mapping_t;

typedef struct request {
    weft_memory_op_t op;
    uint64_t tests_left;
} request_t;

typedef struct rank {
    trial_t trial;
    mapping_t mappings[2];
} rank_t;

static int in_flight;
static bool is_stuck;
static weft_status_t outcome;

static char *contents_of(weft_buffer_desc_t desc, size_t bytes)
{
    if (desc.kind == NULL) {
        return desc.base;
    }
    const mapping_t *mapping = desc.registration;
    assert_true(desc.base >= mapping->base && desc.base + bytes <= mapping->base + mapping->bytes);
    return mapping->contents + (desc.base - mapping->base);
}

/* The work is done only at the end, so an operand that was reused too soon gives a wrong result. */
static weft_status_t device_test(void *argument)
{
    request_t *request = argument;
    if (is_stuck || request->tests_left-- > 0) {
        return WEFT_PENDING;
    }
    const weft_memory_op_t *op = &request->op;
    char *target = contents_of(op->target, op->bytes);
    const char *left = contents_of(op->left, op->bytes);
    if (op->reducer != NULL) {
        op->reducer->apply(op->reducer, target, left, contents_of(op->right, op->bytes), op->bytes);
    } else {
        memcpy(target, left, op->bytes);
    }
    free(request);
    in_flight--;
    return outcome;
}

static weft_status_t device_start(const weft_memory_op_t *op, void **request)
{
    if (draw(8) == 0) {
        return WEFT_AGAIN;
    }
    request_t *made = malloc(sizeof *made);
    *made = (request_t){*op, draw(6)};
    *request = made;
    in_flight++;
    return device_test(made);
}

static const weft_memory_kind_t device = {.start = device_start, .test = device_test};

static void move_to_device(rank_t *rank, weft_buffer_t buffer)
{
    weft_buffer_desc_t *desc = &rank->trial.run.args.buffers[buffer];
    mapping_t *mapping = &rank->mappings[buffer];
    const size_t bytes = rank->trial.count * sizeof(uint32_t);
    *mapping = (mapping_t){mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                           desc->base, bytes};
    assert_true(mapping->base != MAP_FAILED);
    *desc = (weft_buffer_desc_t){.base = mapping->base, .kind = &device, .registration = mapping};
}

static void create_ranks(world_t *world, rank_t *ranks, weft_collective_t collective, size_t count,
                         uint32_t call)
{
    for (int i = 0; i < world->size; i++) {
        ranks[i] = (rank_t){0};
        trial_create(&ranks[i].trial, world, i, collective, count, 1, call);
    }
}

static void start_ranks(world_t *world, rank_t *ranks)
{
    for (int i = 0; i < world->size; i++) {
        weft_engine_start(world->engines[i], &ranks[i].trial.run);
    }
}

static void finish_ranks(world_t *world, const rank_t *ranks)
{
    for (int i = 0, turns = 0; i < world->size; i++) {
        while (ranks[i].trial.status == WEFT_PENDING) {
            assert_true(turns++ < 5000000);
            weft_engine_progress(world->engines[draw((uint64_t) world->size)]);
        }
    }
    assert_int_equal(in_flight, 0);
}

static void destroy_ranks(rank_t *ranks, int count)
{
    for (int i = 0; i < count; i++) {
        for (int buffer = 0; buffer < 2; buffer++) {
            if (ranks[i].mappings[buffer].base != NULL) {
                munmap(ranks[i].mappings[buffer].base, ranks[i].mappings[buffer].bytes);
            }
        }
        trial_destroy(&ranks[i].trial);
    }
}

static void create_random_world(world_t *world, uint64_t number)
{
    seed(number);
    const int size = 2 + (int) draw(MAX_RANKS - 1);
    world_create(world, size, 1 + (int) draw((uint64_t) size), 2048U << draw(10), false);
}

static void ranks_may_mix_kinds_of_memory(void **state)
{
    (void) state;
    for (uint64_t number = 0; number < 60; number++) {
        world_t world;
        create_random_world(&world, number);
        rank_t ranks[MAX_RANKS];
        create_ranks(&world, ranks, number % 2 == 0 ? WEFT_BCAST : WEFT_ALLREDUCE,
                     1 + draw(number % 3 == 0 ? 1U << 20 : 1U << draw(18)), 0);
        for (int i = 0; i < 2 * world.size; i++) {
            if (draw(3) != 0) {
                move_to_device(&ranks[i / 2], (weft_buffer_t) (i % 2));
            }
        }
        start_ranks(&world, ranks);
        finish_ranks(&world, ranks);
        for (int i = 0; i < world.size; i++) {
            trial_check(&ranks[i].trial);
        }
        world_destroy(&world);
        destroy_ranks(ranks, world.size);
    }
}

static void triple_left_and_add(const weft_reducer_t *reducer, void *target, const void *left,
                                const void *right, size_t bytes)
{
    (void) reducer;
    for (size_t i = 0; i < bytes / sizeof(uint32_t); i++) {
        ((uint32_t *) target)[i] = 3 * ((const uint32_t *) left)[i] + ((const uint32_t *) right)[i];
    }
}

static void operands_are_in_the_same_order_as_on_the_host(void **state)
{
    (void) state;
    for (uint64_t number = 0; number < 20; number++) {
        rank_t ranks[2][MAX_RANKS];
        world_t world;
        for (int on_device = 0; on_device < 2; on_device++) {
            create_random_world(&world, number);
            create_ranks(&world, ranks[on_device], WEFT_ALLREDUCE, 1 + draw(1U << draw(17)), 0);
            for (int i = 0; i < world.size; i++) {
                ranks[on_device][i].trial.run.args.reducer =
                    (weft_reducer_t){.apply = triple_left_and_add, .context = &world};
                if (on_device) {
                    move_to_device(&ranks[1][i], WEFT_BUFFER_INPUT);
                    move_to_device(&ranks[1][i], WEFT_BUFFER_RESULT);
                }
            }
            start_ranks(&world, ranks[on_device]);
            finish_ranks(&world, ranks[on_device]);
            world_destroy(&world);
        }
        for (int i = 0; i < world.size; i++) {
            assert_int_equal(ranks[1][i].trial.status, WEFT_OK);
            assert_memory_equal(ranks[0][i].trial.result, ranks[1][i].trial.result,
                                ranks[0][i].trial.count * sizeof(uint32_t));
        }
        destroy_ranks(ranks[0], world.size);
        destroy_ranks(ranks[1], world.size);
    }
}

static void start_with_rank_0_on_device(world_t *world, rank_t ranks[3], int hosts)
{
    world_create(world, 3, hosts, 4096, false);
    memset(ranks, 0, 3 * sizeof *ranks);
    create_ranks(world, ranks, WEFT_ALLREDUCE, 100000, 0);
    move_to_device(&ranks[0], WEFT_BUFFER_INPUT);
    move_to_device(&ranks[0], WEFT_BUFFER_RESULT);
    start_ranks(world, ranks);
}

static void expect_failure(world_t *world, rank_t ranks[3], weft_status_t status)
{
    finish_ranks(world, ranks);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(ranks[i].trial.status, status);
    }
    world_destroy(world);
    destroy_ranks(ranks, 3);
}

static void a_failed_run_is_not_handed_back_while_an_operation_is_in_flight(void **state)
{
    (void) state;
    for (int hosts = 1; hosts <= 3; hosts++) {
        world_t world;
        rank_t ranks[3];
        is_stuck = true;
        start_with_rank_0_on_device(&world, ranks, hosts);
        for (int turn = 0; turn < 3000; turn++) {
            weft_engine_progress(world.engines[turn % 3]);
            if (turn == 1500) {
                assert_true(in_flight > 0);
                weft_engine_fail(world.engines[0], &ranks[0].trial.comm, WEFT_NO_MEMORY);
            }
        }
        assert_int_equal(ranks[0].trial.status, WEFT_PENDING);
        is_stuck = false;
        expect_failure(&world, ranks, WEFT_NO_MEMORY);
    }
}

static void an_operation_that_fails_fails_every_rank(void **state)
{
    (void) state;
    outcome = WEFT_UNAVAILABLE;
    for (int hosts = 1; hosts <= 3; hosts++) {
        world_t world;
        rank_t ranks[3];
        start_with_rank_0_on_device(&world, ranks, hosts);
        expect_failure(&world, ranks, WEFT_UNAVAILABLE);
    }
    outcome = WEFT_OK;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_may_mix_kinds_of_memory),
        cmocka_unit_test(operands_are_in_the_same_order_as_on_the_host),
        cmocka_unit_test(a_failed_run_is_not_handed_back_while_an_operation_is_in_flight),
        cmocka_unit_test(an_operation_that_fails_fails_every_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
