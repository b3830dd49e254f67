#include "support.h"

#include <malloc.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "weft/base/hash.h"

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void); /* gcc has no header for it */
#endif

_Thread_local char activity[ACTIVITY_BYTES];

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

/* mpirun passes on the signal that ends a job which has run out of time. */
static void name_activity(int signal_number)
{
    char line[ACTIVITY_BYTES + sizeof "ended in: \n"];
    const char *end = stpcpy(stpcpy(stpcpy(line, "ended in: "), activity), "\n");
    const bool said = write(STDERR_FILENO, line, (size_t) (end - line)) > 0;
    _exit(said ? 128 + signal_number : EXIT_FAILURE);
}

void start_mpi(bool threaded)
{
    const int wanted = threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided = 0;
    MPI_Init_thread(NULL, NULL, wanted, &provided);
    expect(provided >= wanted, "this Open MPI lacks MPI_THREAD_MULTIPLE");
    signal(SIGTERM, name_activity);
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

const char *value_of(const char *argument, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(argument, name, length) == 0 && argument[length] == '=' ? argument + length + 1
                                                                           : NULL;
}

size_t heap_in_use(void)
{
#ifdef __SANITIZE_ADDRESS__
    return __sanitizer_get_current_allocated_bytes();
#else
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#endif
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
