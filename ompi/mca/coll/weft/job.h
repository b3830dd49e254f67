/* What every process knows of the job, from the start-up fence. Constant once Weft is active. */
#ifndef COLL_WEFT_JOB_H
#define COLL_WEFT_JOB_H

#include <stddef.h>

#include "weft/fabric/fabric.h"
#include "weft/fabric/place.h"

typedef struct weft_host {
    char *name;
    int first_rank; /* the lowest */
    int rank_count;
} weft_host_t;

typedef struct weft_job {
    int size;
    int rank;
    int host_count;
    weft_host_t *hosts;    /* by first rank; host i is vertex i of the fabric */
    weft_place_t *places;  /* by rank */
    weft_fabric_t *fabric; /* NULL on one host */
    uint64_t key;          /* random, and the same in the whole job */
} weft_job_t;

extern weft_job_t weft_job;

#endif
