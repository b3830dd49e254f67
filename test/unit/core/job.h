/* A whole job in the simulator: on each rank a planner, an engine, epochs and the real net. */
#ifndef TEST_CORE_JOB_H
#define TEST_CORE_JOB_H

#include "../net/wires.h"
#include "weft/plan/shape.h"

enum { MAX_CALLS = 24 };

/* A call that every rank makes. A success with wrong data is a violation of the wires. */
typedef struct call {
    weft_collective_t collective; /* bcast, allreduce, allgather or alltoall */
    size_t bytes;                 /* a multiple of 4 */
    int root;
    bool overlaps;  /* it is nonblocking: the rank goes on to its next call */
    uint64_t delay; /* from the start of the call before */
    bool rounds;    /* an allreduce of floats, the same in every call, whose sums are inexact */

    weft_status_t statuses[MAX_RANKS]; /* WEFT_PENDING until it has finished */
    bool launched;                     /* as a bulk call, on some rank */
    int links_avoided;
    uint64_t epoch_digest;
    uint64_t result_digests[MAX_RANKS];
} call_t;

/* Opens the wires too. */
void job_open(const char *fabric, int ranks_per_host, bool source_routed, uint64_t seed);
void job_close(void);

/* Sets `reproducible`. Must come before the first call. */
void job_reproduce(void);

/* Takes the fields before `statuses`. */
const call_t *job_add(call_t call);

/* Runs for so long. Returns whether every call has finished on every rank. */
bool job_run_for(uint64_t duration);

/* The same, but stops as soon as they have. */
bool job_finish(uint64_t patience);

/* How many times a call has ended in an error, on any rank. */
int job_errors(void);

#endif
