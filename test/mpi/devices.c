/* devices SCENARIO...: what only device buffers have. It needs fake_driver.c as libcuda.so.1. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/device.h"
#include "support/scenario.h"
#include "support/support.h"

static fake_gpu_t *gpu(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    expect(driver != NULL, "there is no fake driver");
    return dlsym(driver, "fake_gpu");
}

static int *numbers(int count)
{
    int *made = allocate(count, sizeof *made);
    const int rank = rank_in(MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        made[i] = i % 1009 + rank;
    }
    return made;
}

static void expect_sums(const int *sums, int count)
{
    const int size = size_of(MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        if (sums[i] != i % 1009 * size + size * (size - 1) / 2) {
            fail("sum %d of %d is %d", i, count, sums[i]);
        }
    }
}

/* The last size is twice what is pinned. A sum that waits long for a peer may then be loaded again.
 */
static void each_byte_crosses_once(void)
{
    for (int count = 4; count <= 16 << 20; count *= count < 1 << 20 ? 8 : 16) {
        for (int in_place = 0; in_place < 2; in_place++) {
            int *input = numbers(count);
            int *result = numbers(count);
            gpu()->bytes_to_host = gpu()->bytes_to_device = 0;
            MPI_Allreduce(in_place ? MPI_IN_PLACE : on_device(input), on_device(result), count,
                          MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            expect_sums(result, count);
            const double off = (double) gpu()->bytes_to_host / (count * 4.0);
            const double back = (double) gpu()->bytes_to_device / (count * 4.0);
            expect(count < 16 << 20 ? off == 1 && back == 1 : off < 2 && back < 2,
                   "%d ints, in place %d: %.4f times off the device and %.4f back", count, in_place,
                   off, back);
            free(input);
            free(result);
        }
    }
    expect(gpu()->pinned_bytes <= 32 << 20 && gpu()->events == 0,
           "too much is pinned, or events are left");
}

static void a_repeated_call_looks_at_its_buffers_again(void)
{
    int *input = numbers(2);
    int *result = numbers(2);
    for (int i = 0; i < 8; i++) {
        result[0] = result[1] = -1;
        MPI_Allreduce(i & 1 ? on_device(input) : input, i & 2 ? on_device(result) : result, 2,
                      MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        expect_sums(result, 2);
    }
    const int before = result[1];
    MPI_Reduce_local(on_device(input), on_device(result), 2, MPI_INT, MPI_SUM);
    expect(result[1] == before + input[1], "MPI_Reduce_local gave %d", result[1]);
    free(input);
    free(result);
}

/* The heap grows after MPI_Init. What is mapped elsewhere may be the driver's. */
static void the_heap_and_stack_need_no_query(void)
{
    int on_stack[2] = {rank_in(MPI_COMM_WORLD), rank_in(MPI_COMM_WORLD) + 1};
    int *on_heap = sbrk(4096);
    int *mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 4; i++) {
        int *result = i < 2 ? on_heap : mapped;
        gpu()->host_queries = 0;
        MPI_Allreduce(on_stack, result, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        expect_sums(result, 2);
        expect((gpu()->host_queries > 0) == (result == mapped), "call %d made %d queries", i,
               (int) gpu()->host_queries);
    }
    munmap(mapped, 4096);
}

/* A small call loads its input at the start, and a large one as it goes. */
static void a_failed_copy_fails_the_call_on_every_rank(void)
{
    for (int large = 0; large < 2; large++) {
        const int count = large ? 1 << 21 : 2;
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        int *data = numbers(count);
        gpu()->copies_left = rank_in(comm) != 1 ? 0 : count == 2 ? 1 : 3;
        expect(MPI_Allreduce(MPI_IN_PLACE, on_device(data), count, MPI_INT, MPI_SUM, comm) !=
                   MPI_SUCCESS,
               "a call of %d ints succeeded", count);
        MPI_Comm_free(&comm);
        free(data);
    }
}

/* Reductions on the device */

enum { PAGE = 4096, MAX_COUNT = 100003 };

/* The fake driver takes odd pages for plain device memory, and even ones for managed memory. */
typedef enum memory { PLAIN, MANAGED, HOST } memory_t;

static int *placed(int *space, memory_t memory)
{
    const uintptr_t page = (uintptr_t) space / PAGE + 1;
    const uintptr_t start = (page + (page % 2 != (memory == PLAIN))) * PAGE;
    return space + (start - (uintptr_t) space) / sizeof(int) + rank_in(MPI_COMM_WORLD);
}

/* Rank 1 has its input in `memory`. Returns whether the sum was reduced on the device. */
static bool sum_with(memory_t memory, int count, bool in_place)
{
    memory = rank_in(MPI_COMM_WORLD) == 1 ? memory : PLAIN;
    int *spaces[] = {numbers(count + PAGE), numbers(count + PAGE), numbers(count)};
    int *input = memcpy(placed(spaces[0], memory), spaces[2], (size_t) count * sizeof(int));
    int *result = in_place ? input : placed(spaces[1], PLAIN);
    const int guard = result[count];
    const fake_gpu_t before = *gpu();
    void *source = memory == HOST ? input : on_device(input);
    MPI_Allreduce(in_place ? MPI_IN_PLACE : source, in_place ? source : on_device(result), count,
                  MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect_sums(result, count);
    const bool used_kernel = gpu()->kernels > before.kernels;
    expect(result[count] == guard && gpu()->mappings == 0, "an overrun, or a mapping is left");
    expect(!used_kernel || gpu()->bytes_to_host == before.bytes_to_host, "data left the device");
    for (size_t i = 0; i < LENGTH(spaces); i++) {
        free(spaces[i]);
    }
    return used_kernel;
}

/* Needs coll_weft_device_reduce_min=1024. */
static void large_sums_stay_on_the_device_if_all_ranks_can(void)
{
    for (int in_place = 0; in_place < 2; in_place++) {
        expect(!sum_with(PLAIN, 255, in_place), "a small sum took a kernel");
        expect(sum_with(PLAIN, 256, in_place) && sum_with(PLAIN, MAX_COUNT, in_place),
               "a sum was staged");
        expect(!sum_with(MANAGED, MAX_COUNT, in_place) && !sum_with(HOST, 256, in_place) &&
                   !sum_with(HOST, 256, in_place),
               "a kernel was given memory that cannot be shared");
        gpu()->lacks_peer_access = rank_in(MPI_COMM_WORLD) == 1;
        expect(!sum_with(PLAIN, MAX_COUNT, in_place), "a kernel ran though a mapping failed");
        gpu()->lacks_peer_access = false;
    }
}

static void a_failed_kernel_fails_the_call_on_every_rank(void)
{
    int *space = numbers(MAX_COUNT + PAGE);
    gpu()->kernels_fail = rank_in(MPI_COMM_WORLD) == 1;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    expect(MPI_Allreduce(MPI_IN_PLACE, on_device(placed(space, PLAIN)), MAX_COUNT, MPI_INT, MPI_SUM,
                         MPI_COMM_WORLD) != MPI_SUCCESS,
           "the call succeeded");
    free(space);
}

static void no_sum_takes_a_kernel(void)
{
    expect(!sum_with(PLAIN, MAX_COUNT, false), "a sum took a kernel");
}

/* Only where Open MPI itself knows device buffers. */
static void messages(void)
{
    enum { COUNT = 1 << 20 };
    const int rank = rank_in(MPI_COMM_WORLD);
    int *input = numbers(COUNT);
    int *result = numbers(COUNT);
    for (int count = 1; count <= COUNT; count *= 32) {
        MPI_Sendrecv(on_device(input), count, MPI_INT, rank ^ 1, 0, on_device(result), count,
                     MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect(result[count - 1] == (count - 1) % 1009 + (rank ^ 1),
               "a message of %d ints is wrong", count);
    }
    free(input);
    free(result);
}

static void *wait_for(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

static void another_thread_makes_the_copies(void)
{
    enum { COUNT = 1 << 20 };
    int *data = numbers(COUNT);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, on_device(data), COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                   &request);
    pthread_t thread;
    expect(pthread_create(&thread, NULL, wait_for, &request) == 0 &&
               pthread_join(thread, NULL) == 0,
           "there is no thread");
    expect_sums(data, COUNT);
    expect(gpu()->pinned_bytes != 0, "nothing was pinned");
    free(data);
}

static void pool_memory_is_copied_on_its_own_gpu(void)
{
    gpu()->is_on_second = true;
    sum_with(MANAGED, MAX_COUNT, false);
}

static void reset_before_finalize(void)
{
    gpu()->was_reset = true;
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"once", each_byte_crosses_once},
        {"repeats", a_repeated_call_looks_at_its_buffers_again},
        {"unasked", the_heap_and_stack_need_no_query},
        {"other_thread", another_thread_makes_the_copies},
        {"second_gpu", pool_memory_is_copied_on_its_own_gpu},
        {"reset", reset_before_finalize},
        {"failure", a_failed_copy_fails_the_call_on_every_rank},
        {"kernels", large_sums_stay_on_the_device_if_all_ranks_can},
        {"kernel_failure", a_failed_kernel_fails_the_call_on_every_rank},
        {"no_kernels", no_sum_takes_a_kernel},
        {"messages", messages}};
    (void) argc;
    const int status = run_scenarios(scenarios, sizeof scenarios / sizeof *scenarios, argv);
    if (gpu()->retained != 0) {
        fputs("the primary context is still retained after MPI_Finalize\n", stderr);
        return EXIT_FAILURE;
    }
    return status;
}
