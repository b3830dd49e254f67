/* out_of_memory N: runs every collective, while on rank 1 the Nth allocation that Weft makes
 * fails. With N = 0 none fails, and that rank prints how many there were.
 *
 * out_of_memory repeat: that rank prints how many there were in repeats of small calls, and fails
 * if they took a lock.
 * out_of_memory eventfd: on that rank, Weft gets no event descriptor. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/call.h"

#define INTERPOSED __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static bool is_victim;
static bool lacks_descriptors;
static atomic_bool counts_locks;
static long failing;
static atomic_long allocations;
static atomic_long locks;

static bool is_victim_call(const void *caller)
{
    Dl_info library;
    return is_victim && dladdr(caller, &library) != 0 &&
           strstr(library.dli_fname, "_weft.so") != NULL;
}

static bool must_fail(const void *caller)
{
    if (!is_victim_call(caller) || ++allocations != failing) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

INTERPOSED void *malloc(size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

INTERPOSED void *calloc(size_t nmemb, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_calloc(nmemb, size);
}

INTERPOSED void *realloc(void *ptr, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_realloc(ptr, size);
}

INTERPOSED void *aligned_alloc(size_t alignment, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_memalign(alignment, size);
}

INTERPOSED int eventfd(unsigned count, int flags)
{
    if (lacks_descriptors && is_victim_call(__builtin_return_address(0))) {
        errno = EMFILE;
        return -1;
    }
    return (int) syscall(SYS_eventfd2, count, flags);
}

INTERPOSED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    static _Atomic(void *) original;
    if (original == NULL) {
        original = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    }
    locks += counts_locks && is_victim_call(__builtin_return_address(0));
    int (*lock)(pthread_mutex_t *) = NULL;
    *(void **) &lock = original;
    return lock(mutex);
}

/* Neither call is the same as the one before. */
static void vary_small_calls(int round, MPI_Datatype every_other)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    const int counts[] = {1 + (round & 3), 1 + (round >> 2 & 3)};
    const int displacements[] = {counts[1], 0};
    const int mine[] = {round + rank, round + rank, round + rank, round + rank};
    int all[8] = {0};
    MPI_Allgatherv(mine, counts[rank], MPI_INT, all, counts, displacements, MPI_INT,
                   MPI_COMM_WORLD);
    for (int i = 0; i < counts[0] + counts[1]; i++) {
        expect(all[i] == round + (i < counts[1]), "a wrong allgatherv");
    }
    int spaced[] = {-rank, -rank, -rank, -rank};
    const int first = round & 1;
    MPI_Bcast(spaced + first, 1, every_other, 0, MPI_COMM_WORLD);
    for (int i = 0; i < 4; i++) {
        expect(spaced[i] == (i % 2 == first ? 0 : -rank), "a wrong bcast");
    }
}

static void repeat_small_calls(void)
{
    enum { WARM_UP = 3, ROUNDS = 300 };
    double values[3] = {0};
    MPI_Request request = MPI_REQUEST_NULL;
    PERSISTENT(Allreduce)
    (&values[0], &values[1], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Datatype every_other;
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    for (int round = -WARM_UP; round < ROUNDS; round++) {
        if (round == 0) {
            allocations = 0;
            counts_locks = true;
        }
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Bcast(values, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        MPI_Allreduce(&values[0], &values[1], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allgather(&values[0], 1, MPI_DOUBLE, &values[1], 1, MPI_DOUBLE, MPI_COMM_WORLD);
        vary_small_calls(round, every_other);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    }
    counts_locks = false;
    expect(locks == 0, "Weft took %ld locks", (long) locks);
    MPI_Request_free(&request);
    MPI_Type_free(&every_other);
}

static void run_everything(void)
{
    run_every_collective(MPI_COMM_WORLD, 20000);
    for (collective_t collective = 0; collective < NEIGHBOR_ALLGATHER; collective++) {
        spec_t spec = spec_plain(collective, FORM_BLOCKING, 300);
        spec.on[AXIS_OP] = OP_MATRIX;
        spec.on[AXIS_LAYOUT] = LAYOUT_STRIDED;
        spec.on[AXIS_IN_PLACE] = true;
        run_case(&spec, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    expect(argc == 2, "usage: mpirun out_of_memory N|repeat|eventfd");
    const bool repeats = strcmp(argv[1], "repeat") == 0;
    lacks_descriptors = strcmp(argv[1], "eventfd") == 0;
    failing = repeats || lacks_descriptors ? 0 : parse_number(argv[1]);
    is_victim = rank != NULL && strcmp(rank, "1") == 0;

    start_mpi(false);
    if (repeats) {
        repeat_small_calls();
    } else {
        run_everything();
    }
    const long in_calls = allocations;
    MPI_Finalize();
    if (is_victim) {
        printf("%ld allocations\n", repeats ? in_calls : allocations);
    }
    return EXIT_SUCCESS;
}
