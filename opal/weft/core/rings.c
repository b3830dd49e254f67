#include "weft/core/rings.h"

#include <errno.h>
#include <string.h>

void weft_core_rings_open(weft_rings_t *rings)
{
    rings->error = weft_shm_segment_create(&rings->segment) == WEFT_OK ? 0 : errno;
}

/* Returns an errno value. */
static int attach(weft_segment_address_t address, int writer, int processes, weft_ring_t *ring)
{
    const weft_ring_size_t size = weft_shm_segment_ring_size(address, processes);
    if (size.cells == 0) {
        return address.pid == 0 ? ENOENT : EFBIG;
    }
    return weft_shm_segment_attach(address, writer, size, ring) == WEFT_OK ? 0 : errno;
}

void weft_core_rings_connect(weft_rings_t *rings, const weft_job_t *job, weft_engine_t *engine)
{
    const weft_host_t *host = weft_core_own_host(job);
    const weft_ring_size_t size =
        weft_shm_segment_ring_size(rings->segment.address, host->rank_count);
    const int mine = weft_core_job_local_index(job);

    if (job->places[job->rank].at[WEFT_LEVEL_NUMA] != WEFT_ANYWHERE) {
        weft_shm_segment_place_here(&rings->segment);
    }
    rings->first = mine == 0 ? (weft_front_t *) rings->segment.memory : NULL;
    int error = rings->error;
    for (int theirs = 0; theirs < host->rank_count; theirs++) {
        const weft_local_rank_t *local = &job->local_ranks[theirs];
        if (theirs != mine) {
            weft_ring_t to = {0};
            const int failure = attach(local->segment, mine, host->rank_count, &to);
            rings->first = theirs == 0 ? to.front : rings->first;
            rings->peers += failure == 0;
            error = error != 0 ? error : failure;
            weft_engine_connect(engine, local->rank,
                                weft_shm_segment_ring(&rings->segment, theirs, size), to);
        }
    }
    if (!job->crowded) {
        weft_engine_assume_cores(engine, job->runtime->ops->read_peer);
    }
    if (error != 0 && host->rank_count > 1 && job->rank == host->first_rank) {
        weft_log("%s: cannot share memory between all of its ranks: %s. They use the network's "
                 "transport instead, which is slower. %s",
                 host->name, strerror(error),
                 error == EFBIG
                     ? "Raise `ulimit -f`, or run fewer ranks on a host."
                     : "Run them as one user in one PID namespace, with descriptors to spare.");
    }
}

void weft_core_rings_close(weft_rings_t *rings)
{
    weft_shm_segment_destroy(&rings->segment);
}
