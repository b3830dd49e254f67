/* One rank's part in a test case: its buffers, what they must hold afterwards, and its request. */
#ifndef TEST_CALL_H
#define TEST_CALL_H

#include "spec.h"

typedef struct call {
    spec_t spec;
    MPI_Comm comm;
    int rank;
    int size;
    int root;
    bool in_place; /* on this rank */
    buffer_t send;
    buffer_t receive;
    int *shares; /* the counts of a reduce-scatter */
    MPI_Op op;
    MPI_Request request;
    int round; /* each has new data */
} call_t;

/* Prepares the buffers and the first round's data, without communicating. */
call_t *call_create(const spec_t *spec, MPI_Comm comm);

/* Makes a blocking call, or sets one of the other forms going. */
void call_start(call_t *call);

/* Waits for the call, then checks the result, the input, and every byte around and between them.
 * Destroys it. */
void call_finish(call_t *call);

/* Destroys a completed call without checking it. */
void call_destroy(call_t *call);

/* Has all the calls under way at once, and checks and destroys them. Each rank starts the
 * persistent ones, and waits, in an order of its own. */
void calls_run(call_t **calls, int count);

/* Creates and runs one call. */
void run_case(const spec_t *spec, MPI_Comm comm);

/* Runs each collective once in each form. Stock Open MPI gets these right too. */
void run_every_collective(MPI_Comm parent, int count);

/* For the above: says which blocks the call sends and receives (blocks.c). */
void call_list_blocks(call_t *call);

/* For the above: calls MPI and returns its status (invoke.c). */
int call_invoke(call_t *call);

#endif
