/* This process's shared memory, and its rings from and to the other ranks of its host. */
#ifndef WEFT_CORE_RINGS_H
#define WEFT_CORE_RINGS_H

#include "weft/core/job.h"
#include "weft/engine/engine.h"

/* Starts as zeros. */
typedef struct weft_rings {
    weft_segment_t segment; /* its address is zeros if it could not be created */
    int error;              /* why not, as an errno value */
    int peers;              /* that this rank reaches through shared memory */
    weft_front_t *first;    /* of the host's first rank, while the engine lives; or NULL */
} weft_rings_t;

/* Before the fence: creates the segment. */
void weft_core_rings_open(weft_rings_t *rings);

/* Gives the engine every ring that can be mapped, and says so once a host if some cannot. */
void weft_core_rings_connect(weft_rings_t *rings, const weft_job_t *job, weft_engine_t *engine);

/* After the engine is destroyed. */
void weft_core_rings_close(weft_rings_t *rings);

#endif
