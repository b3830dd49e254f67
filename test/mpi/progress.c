/* Legal programs that hang if a collective waits where it may not, or holds up other work. */
#include <stdlib.h>
#include <unistd.h>

#include "support/call.h"
#include "support/comm.h"
#include "support/scenario.h"
#include "weft/base/clock.h"
#include "weft/base/hash.h"

enum { SMALL = 3, LARGE = 70000 };

/* Runs `body` on every collective, small and large, from form `first` on. Each communicator is
 * new, so that the call also meets any set-up that is put off until first use. */
static void for_each_call(form_t first, void (*body)(call_t *call))
{
    for (collective_t collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        for (form_t form = first; form < FORM_COUNT; form++) {
            MPI_Comm ring = comm_derive(MPI_COMM_WORLD, COMM_RING, 0);
            spec_t spec = spec_plain(collective, form, SMALL);
            body(call_create(&spec, ring));
            spec.on[AXIS_COUNT] = LARGE;
            body(call_create(&spec, ring));
            MPI_Comm_free(&ring);
        }
    }
}

static void await_token(MPI_Comm comm, int from)
{
    MPI_Recv(NULL, 0, MPI_INT, from, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
}

static void pass_token(MPI_Comm comm, int to)
{
    MPI_Ssend(NULL, 0, MPI_INT, to, 0, comm);
}

/* Rank 1 joins only when rank 0, from inside the collective, has taken its message. */
static void receive_during_call(call_t *call)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (call->rank == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, call->comm, &request);
    } else if (call->rank == 1) {
        pass_token(call->comm, 0);
    }
    call_start(call);
    call_finish(call);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void other_traffic(void)
{
    for_each_call(FORM_BLOCKING, receive_during_call);
}

/* Each rank starts only when the one before it has returned from starting. Then each finishes
 * only after the one before it, and meanwhile sits in MPI_Recv. */
static void start_and_finish_in_turn(call_t *call)
{
    MPI_Comm comm = call->comm;
    const int before = call->rank == 0 ? MPI_PROC_NULL : call->rank - 1;
    const int after = call->rank == call->size - 1 ? MPI_PROC_NULL : call->rank + 1;
    await_token(comm, before);
    call_start(call);
    pass_token(comm, after);
    await_token(comm, before);
    call_finish(call);
    pass_token(comm, after);
}

static void in_turn(void)
{
    for_each_call(FORM_NONBLOCKING, start_and_finish_in_turn);
}

/* Even ranks have far more under way on one communicator than any buffer holds, while odd ranks
 * insist on finishing with another first. */
static void backlog(void)
{
    enum { CALLS = 600, LARGE_EVERY = 25 };
    MPI_Comm comm = comm_derive(MPI_COMM_WORLD, COMM_RING, 0);
    const bool is_late = rank_in(comm) % 2 == 1;
    if (is_late) {
        run_every_collective(MPI_COMM_WORLD, LARGE / 10);
    }
    call_t *calls[CALLS];
    for (int i = 0; i < CALLS; i++) {
        const spec_t spec =
            spec_plain(i % COLLECTIVE_COUNT, FORM_NONBLOCKING, i % LARGE_EVERY == 0 ? LARGE : i);
        calls[i] = call_create(&spec, comm);
        call_start(calls[i]);
    }
    if (!is_late) {
        run_every_collective(MPI_COMM_WORLD, LARGE / 10);
    }
    for (int i = CALLS - 1; i >= 0; i--) {
        call_finish(calls[i]);
    }
    MPI_Comm_free(&comm);
}

/* The same with small calls: every queue from an early rank to a late one is full of them when a
 * small blocking call needs to get through. */
static void full_queues(void)
{
    MPI_Comm busy = comm_derive(MPI_COMM_WORLD, COMM_DUPLICATE, 0);
    MPI_Comm ring = comm_derive(MPI_COMM_WORLD, COMM_RING, 0);
    const spec_t filler = spec_plain(ALLTOALL, FORM_NONBLOCKING, 1);
    for (int round = 0; round < 3 * COLLECTIVE_COUNT; round++) {
        const spec_t spec = spec_plain(round / 3, FORM_BLOCKING, SMALL);
        const bool is_late = weft_hash(round, rank_in(ring)) % 2 == 1;
        if (is_late) {
            run_case(&spec, ring);
        }
        call_t *calls[300];
        for (int i = 0; i < LENGTH(calls); i++) {
            calls[i] = call_create(&filler, busy);
            call_start(calls[i]);
        }
        if (!is_late) {
            run_case(&spec, ring);
        }
        for (int i = 0; i < LENGTH(calls); i++) {
            call_finish(calls[i]);
        }
    }
    MPI_Comm_free(&ring);
    MPI_Comm_free(&busy);
}

/* Ranks that need nothing from the last one run far ahead of it. */
static void running_ahead(void)
{
    static const collective_t one_way[] = {BCAST, SCATTER, GATHER, REDUCE, SCAN};
    const int last = size_of(MPI_COMM_WORLD) - 1;
    for (int i = 0; i < LENGTH(one_way); i++) {
        if (rank_in(MPI_COMM_WORLD) == last) {
            usleep(30000);
        }
        for (int round = 0; round < 1500; round++) {
            spec_t spec = spec_plain(one_way[i], FORM_BLOCKING, 1 + round % 40);
            spec.on[AXIS_ROOT] = one_way[i] == GATHER || one_way[i] == REDUCE ? last : 0;
            spec.on[AXIS_SEED] = round;
            run_case(&spec, MPI_COMM_WORLD);
        }
    }
}

/* Nobody leaves before the last rank has entered. All hosts of a test share one clock. */
static void barrier_waits(void)
{
    for (form_t form = 0; form < FORM_COUNT; form++) {
        for (int late = 0; late < size_of(MPI_COMM_WORLD); late++) {
            if (rank_in(MPI_COMM_WORLD) == late) {
                usleep(10000);
            }
            const spec_t spec = spec_plain(BARRIER, form, 0);
            call_t *call = call_create(&spec, MPI_COMM_WORLD);
            uint64_t entered = weft_now_ns();
            call_start(call);
            call_finish(call);
            const uint64_t left = weft_now_ns();
            MPI_Bcast(&entered, 1, MPI_UINT64_T, late, MPI_COMM_WORLD);
            expect(left >= entered, "left a %s barrier before rank %d entered it",
                   axis_value_name(AXIS_FORM, form), late);
        }
    }
}

/* MPI_Comm_idup makes collective calls of its own on the parent, whenever each rank gets to it. */
static void duplicate_during_call(call_t *call)
{
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(call->comm, &copy, &request);
    int done = 0;
    for (int polls = 0; polls < call->rank * 7 % 20; polls++) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    const spec_t spec = call->spec;
    call_start(call);
    call_finish(call);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    run_case(&spec, copy);
    MPI_Comm_free(&copy);
}

/* Open MPI agrees on a context id by just such calls, which here only rank 0 makes first. */
static void duplicate_during_lookalike(MPI_Op op)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    const int size = size_of(MPI_COMM_WORLD);
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Request requests[2];
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &requests[0]);
    for (int turn = 0, done = 0; rank == 0 && turn < 100; turn++) {
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    }
    int value = 1000 + rank;
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    expect(value == (op == MPI_MAX ? 999 + size : 1000), "the reduction gave %d", value);
    MPI_Comm_free(&copy);
}

static void duplicating(void)
{
    for_each_call(FORM_BLOCKING, duplicate_during_call);
    duplicate_during_lookalike(MPI_MAX);
    duplicate_during_lookalike(MPI_MIN);
}

/* The next communicator is likely to get the context id of the one that was freed. */
static void freed_communicator(void)
{
    for (collective_t collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        for (form_t form = FORM_NONBLOCKING; form < FORM_COUNT; form++) {
            const spec_t spec = spec_plain(collective, form, LARGE);
            call_t *calls[2];
            for (int i = 0; i < LENGTH(calls); i++) {
                MPI_Comm ring = comm_derive(MPI_COMM_WORLD, COMM_RING, 0);
                calls[i] = call_create(&spec, ring);
                call_start(calls[i]);
                MPI_Comm_free(&ring);
            }
            call_finish(calls[1]);
            call_finish(calls[0]);
        }
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"other_traffic", other_traffic},
        {"in_turn", in_turn},
        {"backlog", backlog},
        {"full_queues", full_queues},
        {"running_ahead", running_ahead},
        {"barrier_waits", barrier_waits},
        {"duplicating", duplicating},
        {"freed_communicator", freed_communicator},
    };
    (void) argc;
    return run_scenarios(scenarios, LENGTH(scenarios), argv);
}
