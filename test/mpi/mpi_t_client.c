/* mpi_t_client MODE [ARGUMENT]: a client that knows Weft only by the names of its MPI_T variables.
 *
 *   counters     reads and resets them, from before MPI_Init until after MPI_Finalize
 *   threads      counts the calls of several threads
 *   off          expects Weft to have left no counters
 *   classes SET  expects coll_weft_reinject to hold this set of bits
 *   flush FILE   on two hosts: turns a class off, prints a command that cuts its link, waits for
 *                FILE to say that it has been run, and flushes
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/support.h"

enum { MAX_VALUES = 4096, NAME_BYTES = 128, MULTICAST = 1, LINK_DOWN = 2 };

typedef unsigned long long value_t;

typedef struct variable {
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    int count;
} variable_t;

static void ok(int status, const char *what)
{
    expect(status == MPI_SUCCESS, "%s gave error %d", what, status);
}

/* Returns the variable's class, or -1 if it is not Weft's. */
static int describe(int index, char *name)
{
    int name_bytes = NAME_BYTES;
    int class = -1;
    const int status = MPI_T_pvar_get_info(index, name, &name_bytes, NULL, &class, NULL, NULL, NULL,
                                           NULL, NULL, NULL, NULL, NULL);
    return status == MPI_SUCCESS && strncmp(name, "coll_weft_", 10) == 0 ? class : -1;
}

static variable_t open_at(int index)
{
    variable_t variable;
    ok(MPI_T_pvar_session_create(&variable.session), "creating a session");
    ok(MPI_T_pvar_handle_alloc(variable.session, index, NULL, &variable.handle, &variable.count),
       "allocating a handle");
    expect(variable.count <= MAX_VALUES, "%d values are too many", variable.count);
    return variable;
}

static variable_t open_named(const char *name, int class)
{
    int index = 0;
    ok(MPI_T_pvar_get_index(name, class, &index), name);
    return open_at(index);
}

static void read_into(variable_t variable, void *values)
{
    ok(MPI_T_pvar_read(variable.session, variable.handle, values), "reading");
}

static value_t sum_of(variable_t variable)
{
    static value_t values[MAX_VALUES];
    read_into(variable, values);
    value_t sum = 0;
    for (int i = 0; i < variable.count; i++) {
        sum += values[i];
    }
    return sum;
}

static void expect_sum(variable_t variable, value_t sum, const char *what)
{
    expect(sum_of(variable) == sum, "%s: %llu, not %llu", what, sum_of(variable), sum);
}

static void reset(variable_t variable)
{
    ok(MPI_T_pvar_reset(variable.session, variable.handle), "resetting");
}

static void allreduce(MPI_Comm comm, int count)
{
    int *numbers = allocate((size_t) count, sizeof *numbers);
    MPI_Allreduce(MPI_IN_PLACE, numbers, count, MPI_INT, MPI_SUM, comm);
    free(numbers);
}

/* Every variable can be read, and every counter is 0 after a reset. Returns their number. */
static int visit_all(void)
{
    int count = 0;
    int counters = 0;
    ok(MPI_T_pvar_get_num(&count), "counting variables");
    for (int index = 0; index < count; index++) {
        char name[NAME_BYTES];
        const int class = describe(index, name);
        if (class < 0) {
            continue;
        }
        variable_t variable = open_at(index);
        allreduce(MPI_COMM_WORLD, 1);
        sum_of(variable);
        if (class == MPI_T_PVAR_CLASS_COUNTER || class == MPI_T_PVAR_CLASS_AGGREGATE) {
            reset(variable);
            expect_sum(variable, 0, name);
            counters++;
        }
        MPI_T_pvar_session_free(&variable.session);
    }
    return counters;
}

static void counters(void)
{
    const variable_t calls = open_named("coll_weft_allreduce_calls", MPI_T_PVAR_CLASS_COUNTER);
    const variable_t bytes = open_named("coll_weft_allreduce_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    const variable_t others = open_named("coll_weft_allreduce_calls", MPI_T_PVAR_CLASS_COUNTER);
    MPI_Init(NULL, NULL);
    for (int i = 0; i < 5; i++) {
        allreduce(MPI_COMM_WORLD, 3);
    }
    allreduce(MPI_COMM_WORLD, 100000);
    expect_sum(calls, 6, "blocking calls");
    expect_sum(bytes, (5 * 3 + 100000) * sizeof(int), "their bytes");

    reset(calls);
    reset(bytes);
    expect_sum(calls, 0, "calls after a reset");
    double number = 1;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &number, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    PERSISTENT(Allreduce)
    (MPI_IN_PLACE, &number, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    expect_sum(calls, 3, "nonblocking and persistent calls");
    expect_sum(bytes, 3 * sizeof number, "their bytes");
    expect_sum(others, 9, "another session's calls");

    expect(visit_all() > 44, "counters are missing");
    const value_t last = sum_of(calls);
    MPI_Finalize();
    expect_sum(calls, last, "calls after MPI_Finalize");
}

enum { THREADS = 4, CALLS_PER_THREAD = 2000 };

static void *call_often(void *comm)
{
    for (int i = 0; i < CALLS_PER_THREAD; i++) {
        allreduce(*(MPI_Comm *) comm, 2);
    }
    return NULL;
}

static void threads(void)
{
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    expect(level == MPI_THREAD_MULTIPLE, "no MPI_THREAD_MULTIPLE");
    MPI_Comm comms[THREADS];
    pthread_t running[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    }
    const variable_t calls = open_named("coll_weft_allreduce_calls", MPI_T_PVAR_CLASS_COUNTER);
    const variable_t bytes = open_named("coll_weft_allreduce_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    for (int i = 0; i < THREADS; i++) {
        expect(pthread_create(&running[i], NULL, call_often, &comms[i]) == 0, "no thread");
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(running[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
    expect_sum(calls, (value_t) THREADS * CALLS_PER_THREAD, "calls");
    expect_sum(bytes, 2 * sizeof(int) * THREADS * CALLS_PER_THREAD, "bytes");
}

/* Takes `without` out of the classes that are reinjected, and returns those that are left. */
static int classes(int without)
{
    int index = 0;
    int count = 0;
    int set = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    ok(MPI_T_cvar_get_index("coll_weft_reinject", &index), "finding the classes");
    ok(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), "allocating a handle");
    ok(MPI_T_cvar_read(handle, &set), "reading the classes");
    ok(MPI_T_cvar_write(handle, &(int){set & ~without}), "writing the classes");
    ok(MPI_T_cvar_read(handle, &set), "reading the classes");
    MPI_T_cvar_handle_free(&handle);
    return set;
}

/* Drives MPI, and returns whether rank 1 has said that it has the broadcast. */
static bool delivered(void)
{
    int found = 0;
    MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    return found;
}

/* Asks for a cut of the first link that the counters show in use, and returns its number. */
static int cut_used_link(variable_t forward)
{
    static value_t bytes[MAX_VALUES];
    static char names[MAX_VALUES];
    read_into(forward, bytes);
    read_into(open_named("coll_weft_link_names", MPI_T_PVAR_CLASS_GENERIC), names);
    char *rest = names;
    for (int link = 0; link < forward.count; link++) {
        const char *host = strsep(&rest, ":");
        strsep(&rest, " ");
        const char *far_end = strsep(&rest, "\n");
        if (bytes[link] > 0) {
            char command[NAME_BYTES];
            snprintf(command, sizeof command, "cluster cut %s %s", host, far_end);
            printf("%s\n", command);
            fflush(stdout);
            return link;
        }
    }
    fail("no link has carried anything");
}

static void await_down(int link)
{
    static int statuses[MAX_VALUES];
    const variable_t status = open_named("coll_weft_link_status", MPI_T_PVAR_CLASS_STATE);
    do {
        expect(!delivered(), "a class that is off went round the link");
        read_into(status, statuses);
    } while (statuses[link] != LINK_DOWN);
}

static void flush(const char *cut_file)
{
    expect((classes(MULTICAST) & MULTICAST) == 0, "the class is still on");
    const variable_t forward =
        open_named("coll_weft_link_bytes_forward", MPI_T_PVAR_CLASS_AGGREGATE);
    const variable_t waiting = open_named("coll_weft_net_waiting", MPI_T_PVAR_CLASS_LEVEL);
    const variable_t again = open_named("coll_weft_net_reinjections", MPI_T_PVAR_CLASS_COUNTER);
    const variable_t lever = open_named("coll_weft_net_flush", MPI_T_PVAR_CLASS_GENERIC);
    int number = 0;
    MPI_Bcast(&number, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 1) {
        MPI_Bcast(&number, 1, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Send(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        return;
    }
    const int link = cut_used_link(forward);
    while (remove(cut_file) != 0) {
        delivered();
    }
    MPI_Bcast(&(int){42}, 1, MPI_INT, 0, MPI_COMM_WORLD);
    await_down(link);
    expect(sum_of(waiting) > 0 && !delivered(), "nothing waits");
    reset(again);
    ok(MPI_T_pvar_write(lever.session, lever.handle, &(value_t){1}), "flushing");
    MPI_Recv(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect(number == 42 && sum_of(again) > 0, "%d arrived, in %llu reinjections", number,
           sum_of(again));
}

int main(int argc, char **argv)
{
    int level = 0;
    ok(MPI_T_init_thread(MPI_THREAD_SINGLE, &level), "starting MPI_T");
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "counters") == 0) {
        counters();
        return 0; /* Open MPI 4.1 crashes in an MPI_T_finalize that follows MPI_Finalize */
    }
    if (strcmp(mode, "threads") == 0) {
        threads();
    } else {
        MPI_Init(NULL, NULL);
    }
    if (strcmp(mode, "off") == 0) {
        expect(visit_all() == 0, "there are counters");
    } else if (strcmp(mode, "classes") == 0 && argc > 2) {
        expect(classes(0) == parse_number(argv[2]), "the classes are %d", classes(0));
    } else if (strcmp(mode, "flush") == 0 && argc > 2) {
        flush(argv[2]);
    } else {
        expect(strcmp(mode, "threads") == 0, "there is no mode '%s'", mode);
    }
    MPI_T_finalize();
    return MPI_Finalize();
}
