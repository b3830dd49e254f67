/* A job's engines in one process: ranks of a host share real rings, and hosts a stand-in net that
 * delays, borrows and lands fragments at random. */
#ifndef TEST_ENGINE_WORLD_H
#define TEST_ENGINE_WORLD_H

#include "weft/bcol/planner.h"
#include "weft/engine/engine.h"
#include "weft/shm/segment.h"

enum { MAX_RANKS = 8 };

typedef struct world {
    int size;
    bool has_ports; /* the nets then claim a descriptor, as on the UCX path */
    bool can_offer;
    size_t offered_bytes;
    int job_ranks[MAX_RANKS];
    weft_table_t *table;
    weft_fabric_t *fabric;
    weft_setting_t setting;
    weft_segment_t segments[MAX_RANKS];
    weft_net_t *nets[MAX_RANKS];
    weft_engine_t *engines[MAX_RANKS];
    weft_planner_t *planners[MAX_RANKS];
} world_t;

/* One rank's allreduce or bcast of 32-bit numbers, from rank 0. */
typedef struct trial {
    weft_run_t run;
    weft_comm_t comm;
    weft_plan_t *plan;
    size_t count;
    uint32_t *input;
    uint32_t *result;
    _Atomic weft_status_t status; /* WEFT_PENDING while it runs */
} trial_t;

uint64_t draw(uint64_t limit);
void seed(uint64_t value);

/* Deals `size` ranks over `hosts` in turn. */
void world_create(world_t *world, int size, int hosts, uint32_t bank_bytes, bool threaded);

/* Two ranks on two hosts, in a job whose other ranks do nothing. */
void world_create_pair(world_t *world, int job_size);
void world_destroy(world_t *world);

/* Makes `rank`'s net report that it has lost `peer`, and release what it had for it. */
void world_lose(world_t *world, int rank, int peer);

/* All the payload that the nets have been given. */
size_t world_net_bytes(const world_t *world);

/* How often `rank`'s net has been polled. */
int world_net_polls(const world_t *world, int rank);

/* Prepares call number `call` of the comm called `name`. */
void trial_create(trial_t *trial, world_t *world, int rank, weft_collective_t collective,
                  size_t count, uint64_t name, uint32_t call);

/* Asserts that the result is right. */
void trial_check(const trial_t *trial);
void trial_destroy(trial_t *trial);

#endif
