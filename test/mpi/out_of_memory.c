/* out_of_memory N: runs every collective, while on rank 1 the Nth allocation that Weft makes
 * fails. With N = 0 none fails, and that rank prints how many there were. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/call.h"

#define INTERPOSED __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static bool is_victim;
static long doomed;
static atomic_long allocations;

static bool must_fail(const void *caller)
{
    Dl_info library;
    if (!is_victim || dladdr(caller, &library) == 0 ||
        strstr(library.dli_fname, "mca_coll_weft") == NULL || ++allocations != doomed) {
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

int main(int argc, char **argv)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    expect(argc == 2, "usage: mpirun out_of_memory N");
    doomed = parse_number(argv[1]);
    is_victim = rank != NULL && strcmp(rank, "1") == 0;

    start_mpi(false);
    run_every_collective(MPI_COMM_WORLD, 20000);
    for (collective_t collective = 0; collective < NEIGHBOR_ALLGATHER; collective++) {
        spec_t spec = spec_plain(collective, FORM_BLOCKING, 300);
        spec.on[AXIS_OP] = OP_MATRIX;
        spec.on[AXIS_LAYOUT] = LAYOUT_STRIDED;
        spec.on[AXIS_IN_PLACE] = true;
        run_case(&spec, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    if (is_victim) {
        printf("%ld allocations\n", (long) allocations);
    }
    return EXIT_SUCCESS;
}
