/* A rank that cannot leave its entry in the host's store publishes it
 * as a bundle of one. The section has all the bundles, and then where each rank's record begins. */
#include "weft/core/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/sparse.h"

typedef struct round {
    const weft_runtime_t *runtime;
    char key[32];
} round_t;

static void publish_bundle(const weft_job_t *job, int round, const char *key, const void *record,
                           size_t record_bytes)
{
    const bool collects = job->store->address.pid != 0;
    char *bundle = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&bundle, &bytes);
    if (out != NULL && record != NULL) {
        fwrite(&(weft_exchange_entry_t){job->rank, (uint32_t) record_bytes},
               sizeof(weft_exchange_entry_t), 1, out);
        fwrite(record, 1, record_bytes, out);
    }
    if (out != NULL && collects) {
        weft_core_store_collect(job->store, round, out);
    }
    const bool written = out != NULL && !ferror(out);
    const bool whole = out != NULL && fclose(out) == 0 && written && bundle != NULL;
    bytes = whole ? bytes : 0;
    if ((collects || !weft_core_store_deposit(job->store, round, bundle, bytes)) && bytes > 0) {
        job->runtime->ops->publish(job->runtime, key, bundle, bytes);
    }
    free(bundle);
}

/* The ranks have agreed that they run the same build, so a bundle is well formed. */
static void index_bundle(const char *bundle, size_t bytes, size_t offset, uint32_t *offsets)
{
    weft_exchange_entry_t entry;
    for (size_t at = 0; at < bytes; at += sizeof entry + entry.bytes) {
        memcpy(&entry, bundle + at, sizeof entry);
        offsets[entry.rank] = (uint32_t) (offset + at + sizeof entry);
    }
}

/* A host's first rank is its lowest, so its bundle comes before the ranks that it speaks for. */
static weft_status_t gather_bundles(const void *argument, FILE *out)
{
    const round_t *round = argument;
    const weft_runtime_t *runtime = round->runtime;
    uint32_t *offsets = weft_sparse_alloc(runtime->size, sizeof *offsets);
    if (offsets == NULL) {
        return WEFT_NO_MEMORY;
    }
    size_t written = 0;
    for (int rank = 0; rank < runtime->size && (rank == 0 || offsets[rank - 1] != 0); rank++) {
        size_t bytes = 0;
        char *bundle =
            offsets[rank] == 0 ? runtime->ops->lookup(runtime, rank, round->key, &bytes) : NULL;
        if (bundle != NULL) {
            index_bundle(bundle, bytes, written, offsets);
            written += fwrite(bundle, 1, bytes, out);
        }
        free(bundle);
    }
    fwrite(&(uint32_t){0}, 1, weft_round_up(written, sizeof *offsets) - written, out);
    fwrite(offsets, sizeof *offsets, (size_t) runtime->size, out);
    weft_sparse_free(offsets, runtime->size, sizeof *offsets);
    return written <= UINT32_MAX ? WEFT_OK : WEFT_NO_MEMORY;
}

weft_status_t weft_core_exchange(const weft_job_t *job, int round, const void *record, size_t bytes,
                                 weft_records_t *records)
{
    round_t argument = {.runtime = job->runtime};
    snprintf(argument.key, sizeof argument.key, "weft.round.%d", round);
    publish_bundle(job, round, argument.key, record, bytes);
    job->runtime->ops->fence(job->runtime);
    const weft_section_t *section = weft_core_store_get(
        job->store, WEFT_SECTION_FIRST_ROUND + round, gather_bundles, &argument);
    if (section == NULL) {
        return WEFT_NO_MEMORY;
    }
    const uint32_t *end = (const uint32_t *) (section->at + section->bytes);
    *records = (weft_records_t){section->at, end - job->size};
    return WEFT_OK;
}

const char *weft_core_record_of(const weft_records_t *records, int rank, size_t *bytes)
{
    const uint32_t offset = records->offsets[rank];
    weft_exchange_entry_t entry = {0};
    if (offset != 0) {
        memcpy(&entry, records->entries + offset - sizeof entry, sizeof entry);
    }
    *bytes = entry.bytes;
    return offset != 0 ? records->entries + offset : NULL;
}
