/* A job inside one process: on each rank a real context, over a fake runtime. The ranks start on a
 * thread each, since they fence. After that, one thread may drive them all. */
#ifndef TEST_CORE_RANKS_H
#define TEST_CORE_RANKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ports.h"
#include "weft/core/call.h"
#include "weft/diag/hang.h"

enum { ABORTED = 9 }; /* the exit status if the runtime is asked to abort */

typedef struct rank {
    /* A test may change these before ranks_start. */
    weft_runtime_t runtime;
    weft_config_t config;
    const weft_error_t *objection;
    bool lacks_weft;
    bool lacks_pml;
    bool lacks_store; /* it cannot open its host's, as in a container of its own */
    int lost_fence;   /* what it publishes for this fence is lost; the runtime's own is the first */

    bool active;
    int speaker;
    weft_error_t why_not;
    int fences;
    int lookups;
    weft_context_t context;
    weft_communicator_t world; /* open if it is active */
    weft_stats_t stats;
    weft_hang_detector_t hang;
} rank_t;

extern rank_t ranks[MAX_RANKS];
extern int rank_count;

/* Whether fences after the first pass on nothing between hosts. */
extern bool ranks_fence_locally;

/* The hosts are n0, n1 and so on, and the parameters have their defaults, but for a long
 * drop_timeout. */
void ranks_create(int count, int per_host);
void ranks_start(void);

/* A cmocka teardown. */
int ranks_destroy(void **state);

#define JOB_TEST(name) cmocka_unit_test_teardown(name, ranks_destroy)

/* As weft_core_comm_open, for the job ranks in `members`, where 'x' is in another job. */
const char *ranks_open_comm(rank_t *rank, weft_communicator_t *comm, const char *members,
                            uint64_t context_id, const char *label);

/* How many of the lines that any rank has printed contain `text`. */
int ranks_said(const char *text);

#define assert_said(times, text) assert_int_equal(ranks_said(text), times)

/* One rank's part in an allreduce, made as the component makes it. */
typedef struct allreduce {
    weft_core_call_t call;
    weft_shape_t shape;
    rank_t *rank;
    uint32_t *input;
    uint32_t *result;
    uint64_t started;
    bool finished_in_background;
    atomic_bool finished;
} allreduce_t;

void allreduce_prepare(allreduce_t *allreduce, weft_communicator_t *comm, size_t words);
void allreduce_start(allreduce_t *allreduce, weft_sequence_t *sequence);

/* Once it has finished: counts it, and requires that a success has the right sums. */
weft_status_t allreduce_end(allreduce_t *allreduce);

/* Drives every rank until it has finished, and ends it. */
weft_status_t allreduce_wait(allreduce_t *allreduce);

void allreduce_free(allreduce_t *allreduce);

/* A whole allreduce on every rank's world, which must succeed. */
void ranks_allreduce(weft_sequence_id_t sequence, size_t words);

#endif
