#include "rings.h"

#include <errno.h>
#include <string.h>

#include "job.h"

static weft_segment_t segment;
static int segment_error;

weft_segment_address_t weft_rings_open(void)
{
    segment_error = weft_segment_create(&segment) == WEFT_OK ? 0 : errno;
    return segment.address;
}

static bool is_local(int rank)
{
    return weft_job_host_of(rank) == weft_job_host_of(weft_job.rank);
}

int weft_rings_connect(weft_engine_t *engine, const weft_card_t *cards)
{
    const weft_host_t *host = &weft_job.hosts[weft_job_host_of(weft_job.rank)];
    const weft_ring_size_t size = weft_segment_ring_size(host->rank_count);
    int mine = 0;
    for (int rank = 0; rank < weft_job.rank; rank++) {
        mine += is_local(rank);
    }

    int reached = 0;
    int error = size.cells == 0 ? E2BIG : segment_error;
    for (int rank = 0, theirs = 0; rank < weft_job.size && size.cells != 0; rank++) {
        if (is_local(rank) && rank != weft_job.rank) {
            weft_ring_t to = {0};
            if (weft_segment_attach(cards[rank].segment, mine, size, &to) == WEFT_OK) {
                reached++;
            } else if (error == 0) {
                error = errno;
            }
            weft_engine_connect(engine, rank, weft_segment_ring(&segment, theirs, size), to);
        }
        theirs += is_local(rank);
    }
    if (!weft_job.crowded) {
        weft_engine_allow_offers(engine);
    }
    if (error != 0 && host->rank_count > 1 && weft_job.rank == host->first_rank) {
        weft_log("%s: cannot share memory between all of its ranks: %s. They use the network's "
                 "transport instead, which is slower. Run them as one user in one PID namespace, "
                 "with descriptors to spare.",
                 host->name, strerror(error));
    }
    return reached;
}

void weft_rings_close(void)
{
    weft_segment_destroy(&segment);
}
