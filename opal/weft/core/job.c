#include "weft/core/job.h"

#include <stdio.h>
#include <stdlib.h>

static void find_id(weft_job_t *job)
{
    static const char *const variables[] = {"LSB_JOBID", "PBS_JOBID", "SLURM_JOB_ID"};
    snprintf(job->id, sizeof job->id, "%u", (unsigned) job->runtime->job_number);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *id = getenv(variables[i]);
        if (id != NULL) {
            snprintf(job->id, sizeof job->id, "%s", id);
        }
    }
}

void weft_core_job_init(weft_job_t *job, const weft_runtime_t *runtime, const weft_config_t *config,
                        weft_store_t *store)
{
    *job = (weft_job_t){.runtime = runtime,
                        .config = config,
                        .store = store,
                        .size = runtime->size,
                        .rank = runtime->rank};
    find_id(job);
}

int weft_core_job_local_index(const weft_job_t *job)
{
    int index = 0;
    while (job->local_ranks[index].rank != job->rank) {
        index++;
    }
    return index;
}

void weft_core_job_abort(const weft_job_t *job, const char *why)
{
    weft_log("%s: %s", job->runtime->host, why);
    job->runtime->ops->abort(job->runtime);
    abort();
}

void weft_core_job_clear(weft_job_t *job)
{
    weft_fabric_destroy(job->fabric);
    *job = (weft_job_t){0};
}
