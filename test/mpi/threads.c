/* What stock Open MPI keeps to one thread while others poll. Two ranks. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/scenario.h"
#include "support/support.h"

#define WORLD MPI_COMM_WORLD

enum { POLLERS = 2, ROUNDS = 100, COUNT = 1 << 16, MATCH_HEADER = 0x41 };

static atomic_bool stops;

static void *poll_mpi(void *unused)
{
    for (int found = 0; !stops;) {
        MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &found, MPI_STATUS_IGNORE);
    }
    return unused;
}

static void while_others_poll(void (*round)(int number))
{
    pthread_t pollers[POLLERS];
    stops = false;
    for (int i = 0; i < POLLERS; i++) {
        expect(pthread_create(&pollers[i], NULL, poll_mpi, NULL) == 0, "no thread");
    }
    for (int number = 0; number < ROUNDS; number++) {
        round(number);
    }
    stops = true;
    for (int i = 0; i < POLLERS; i++) {
        pthread_join(pollers[i], NULL);
    }
}

/* A blocking call's op */

static _Thread_local bool is_caller;
static MPI_Op op;

static void add_on_caller(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    expect(is_caller, "the op ran on another thread");
    for (int i = 0; i < *count; i++) {
        ((int *) right)[i] += ((const int *) left)[i];
    }
}

static void reduce_by_op(int number)
{
    static int values[COUNT];
    values[COUNT - 1] = number;
    MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, op, WORLD);
    expect(values[COUNT - 1] == 2 * number, "the sum is %d", values[COUNT - 1]);
}

static void user_op(void)
{
    is_caller = true;
    MPI_Op_create(add_on_caller, 1, &op);
    while_others_poll(reduce_by_op);
    MPI_Op_free(&op);
}

/* A BTL's deliveries, which ob1's 16-bit sequence numbers cannot put in order from far apart */

typedef void callback_fn(void *, void *, void *, void *); /* Open MPI 5.0 uses only two */

static callback_fn *match;
static atomic_int delivering;
static atomic_int delivered;

static void match_slowly(void *a, void *b, void *c, void *d)
{
    expect(delivering++ == 0, "two threads deliver at once");
    usleep(1000);
    delivered++;
    match(a, b, c, d);
    delivering--;
}

static void pass_number(int number)
{
    int passed = number;
    if (rank_in(WORLD) == 0) {
        MPI_Send(&passed, 1, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Recv(&passed, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        expect(passed == number, "message %d came in place of %d", passed, number);
    }
}

static void delivery(void)
{
    struct {
        callback_fn *function;
        void *data;
    } *triggers = dlsym(RTLD_DEFAULT, "mca_btl_base_active_message_trigger");
    if (triggers == NULL) {
        fail("Open MPI has no table of callbacks");
    }
    match = triggers[MATCH_HEADER].function;
    triggers[MATCH_HEADER].function = match_slowly;
    MPI_Barrier(WORLD);
    while_others_poll(pass_number);
    expect(rank_in(WORLD) == 0 || delivered > ROUNDS / 2, "only %d were seen", delivered);
}

int main(int argc, char **argv)
{
    (void) argc;
    static const scenario_t scenarios[] = {{"user_op", user_op}, {"delivery", delivery}};
    start_mpi(true);
    return run_scenarios(scenarios, LENGTH(scenarios), argv);
}
