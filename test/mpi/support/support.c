#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "weft/base/hash.h"

static _Noreturn void fail_with(const char *format, va_list arguments)
{
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    fprintf(stderr, "FAILED on rank %s: %s\n", rank != NULL ? rank : "0", message);
    _exit(EXIT_FAILURE); /* mpirun ends the others */
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail_with(format, arguments);
}

void expect(bool condition, const char *format, ...)
{
    if (!condition) {
        va_list arguments;
        va_start(arguments, format);
        fail_with(format, arguments);
    }
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL) {
        fail("the test itself is out of memory");
    }
    return memory;
}

int rank_in(MPI_Comm comm)
{
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int size_of(MPI_Comm comm)
{
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

long parse_number(const char *text)
{
    char *end = NULL;
    const long number = strtol(text, &end, 10);
    expect(end != text && *end == '\0' && number >= 0, "'%s' is not a whole number", text);
    return number;
}

int draw(uint64_t *state, int limit)
{
    *state = weft_hash(*state, 0);
    return (int) (*state % (uint64_t) limit);
}

void shuffle(uint64_t *state, int *order, int count)
{
    for (int i = 0; i < count; i++) {
        const int other = draw(state, i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}
