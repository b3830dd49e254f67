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

/* The exit status of a test that cannot run here. */
enum { EXIT_SKIP = 77 };

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails unless `condition` holds. */
void expect(bool condition, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Zeroed memory; never NULL. */
void *allocate(size_t count, size_t size);

/* `base` plus `offset`, where `base` may be MPI_BOTTOM or lie outside any object. */
static inline void *displace(const void *base, MPI_Aint offset)
{
    return (void *) ((uintptr_t) base + (uintptr_t) offset); /* NOLINT(performance-no-int-to-ptr) */
}

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);

/* A whole number that is not negative. */
long parse_number(const char *text);

/* The next number below `limit` in the sequence that `state` seeds. */
int draw(uint64_t *state, int limit);

/* Fills `order` with a permutation of [0, count). */
void shuffle(uint64_t *state, int *order, int count);

#endif
