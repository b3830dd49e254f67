/* The group of all the job's ranks, with its hierarchies, as a section of the host's store. So
 * MPI_COMM_WORLD and its copies cost a rank nothing that grows with the job. */
#ifndef WEFT_CORE_WORLD_H
#define WEFT_CORE_WORLD_H

#include "weft/core/job.h"

/* Once the job's fabric is final: sets job->world, and gives job->places their switches. Borrows
 * `setting`. Fails only for lack of memory. */
weft_status_t weft_core_world_open(weft_job_t *job, const weft_setting_t *setting);

#endif
