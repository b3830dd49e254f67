/* What every process knows of the job, from the start-up fence. Constant once Weft is active. */
#ifndef WEFT_CORE_JOB_H
#define WEFT_CORE_JOB_H

#include "weft/bcol/group.h"
#include "weft/core/card.h"
#include "weft/core/store.h"

typedef struct weft_host {
    char name[WEFT_HOST_NAME_BYTES + 16]; /* unique in the job */
    int first_rank;                       /* the lowest */
    int rank_count;
    int interface_count;
} weft_host_t;

/* A rank of this host. */
typedef struct weft_local_rank {
    int rank;
    weft_segment_address_t segment;
} weft_local_rank_t;

/* Its arrays are in the store. */
typedef struct weft_job {
    const weft_runtime_t *runtime;
    const weft_config_t *config;
    weft_store_t *store;
    char id[256]; /* the batch system's, or else the launcher's */
    int size;
    int rank;
    int host_count;
    const weft_host_t *hosts;             /* by first rank; host i is vertex i of the fabric */
    const weft_interface_t *interfaces;   /* of one host after another */
    const int *host_of;                   /* by rank */
    const weft_place_t *places;           /* by rank */
    const weft_local_rank_t *local_ranks; /* in order, this rank among them */
    weft_group_t world;                   /* see world.h */
    weft_fabric_t *fabric;                /* NULL on one host */
    uint64_t key;                         /* random, and the same in the whole job */
    bool crowded; /* some host has more ranks than CPUs, or than quota, for them */
} weft_job_t;

/* Sets what is known before the start-up fence, and borrows the three. census.h has the rest. */
void weft_core_job_init(weft_job_t *job, const weft_runtime_t *runtime, const weft_config_t *config,
                        weft_store_t *store);

/* This rank's index among those of its host. */
int weft_core_job_local_index(const weft_job_t *job);

void weft_core_job_clear(weft_job_t *job);

/* Ends the job, for a fault that the other ranks cannot be told of. */
_Noreturn void weft_core_job_abort(const weft_job_t *job, const char *why);

static inline int weft_core_link_count(const weft_job_t *job)
{
    return job->fabric != NULL ? job->fabric->link_count : 0;
}

static inline int weft_core_host_of(const weft_job_t *job, int rank)
{
    return job->host_of[rank];
}

static inline const weft_host_t *weft_core_own_host(const weft_job_t *job)
{
    return &job->hosts[weft_core_host_of(job, job->rank)];
}

#endif
