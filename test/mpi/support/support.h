/* What every test program needs. A test that cannot go on ends the job. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <mpi.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(name) MPI_##name##_init
#else
#include <mpi-ext.h>
#define PERSISTENT(name) MPIX_##name##_init
#endif

#define LENGTH(array) ((int) (sizeof(array) / sizeof((array)[0])))

enum { ACTIVITY_BYTES = 256 };

/* What this thread is doing, to be printed if the job is ended from outside. */
extern _Thread_local char activity[ACTIVITY_BYTES];

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails unless `condition` holds. */
void expect(bool condition, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Zeroed memory; never NULL. */
void *allocate(size_t count, size_t size);

/* `base` plus `offset`, where `base` may be MPI_BOTTOM or lie outside any object. */
static inline void *displace(const void *base, MPI_Aint offset)
{
    return (void *) ((uintptr_t) base + (uintptr_t) offset);
}

/* Starts MPI with MPI_THREAD_MULTIPLE if `threaded`. */
void start_mpi(bool threaded);

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);

/* A whole number that is not negative. */
long parse_number(const char *text);

/* What follows "NAME=" in `argument`, or NULL. */
const char *value_of(const char *argument, const char *name);

/* The bytes that this process has allocated and not freed. */
size_t heap_in_use(void);

/* The next number below `limit` in the sequence that `state` seeds. */
int draw(uint64_t *state, int limit);

/* Fills `order` with a permutation of [0, count). */
void shuffle(uint64_t *state, int *order, int count);

#endif
