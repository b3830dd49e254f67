/* Open MPI as the core's runtime. */
#ifndef COMMON_WEFT_RUNTIME_H
#define COMMON_WEFT_RUNTIME_H

#include "mca/common/weft/oob.h"
#include "weft/core/context.h"

typedef struct weft_ompi_runtime {
    weft_runtime_t base;
    const weft_context_t *context;
    weft_oob_t oob[WEFT_OOB_TOPIC_COUNT];
} weft_ompi_runtime_t;

/* Before the start-up fence, and before the PML is selected. */
void weft_common_runtime_open(weft_ompi_runtime_t *runtime, const weft_context_t *context);

/* After both: adds the facts that are known then. */
void weft_common_runtime_start(weft_ompi_runtime_t *runtime);

/* Once Weft is active and MPI_COMM_WORLD has its PML: gives a communicator to what needs one. */
void weft_common_runtime_join_world(weft_ompi_runtime_t *runtime);

/* Waits for the whole job, through the launcher and without opal_progress. */
void weft_common_runtime_fence(bool collects);

/* Once the PML is gone. */
void weft_common_runtime_close(weft_ompi_runtime_t *runtime);

#endif
