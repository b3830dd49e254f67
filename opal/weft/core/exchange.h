/* A round of the modex, in which each rank gives a record and gets those of all. A host's first
 * rank publishes its host's records as one bundle, and one rank of each host looks the bundles up.
 */
#ifndef WEFT_CORE_EXCHANGE_H
#define WEFT_CORE_EXCHANGE_H

#include "weft/core/job.h"

/* A bundle is a run of these, unaligned, each with its record after it. */
typedef struct weft_exchange_entry {
    int32_t rank;
    uint32_t bytes;
} weft_exchange_entry_t;

/* They last as long as the job's store. */
typedef struct weft_records {
    const char *entries;
    const uint32_t *offsets; /* by rank */
} weft_records_t;

/* All ranks call this together, at most once for each `round` below WEFT_ROUNDS. A `record` may be
 * NULL. Fails only for lack of memory. */
weft_status_t weft_core_exchange(const weft_job_t *job, int round, const void *record, size_t bytes,
                                 weft_records_t *records);

/* A rank's record, unaligned; or NULL, with no bytes, if the runtime did not pass it on. Those
 * after the first that is missing may be missing too. Any thread. */
const char *weft_core_record_of(const weft_records_t *records, int rank, size_t *bytes);

#endif
