/* A call's preparation, kept so that it can be repeated with other buffers. A communicator keeps
 * the latest of each collective, once for inline calls and once for the others. */
#ifndef COLL_WEFT_CALL_CACHE_H
#define COLL_WEFT_CALL_CACHE_H

#include "datatype/layout.h"
#include "mca/common/weft/common.h"
#include "weft/engine/engine.h"

typedef struct weft_cached_call {
    weft_mpi_args_t mpi_args;
    weft_run_args_t args;
    weft_plan_t *plan;
} weft_cached_call_t;

typedef struct weft_call_cache {
    weft_cached_call_t *latest[WEFT_COLLECTIVE_COUNT];
} weft_call_cache_t;

/* Returns false, and does nothing, if the call needs more than its args and the user's two
 * addresses. */
bool weft_coll_call_cache_add(weft_call_cache_t *cache, const weft_mpi_args_t *mpi_args,
                              const weft_layout_t *layout, const weft_run_args_t *args,
                              weft_plan_t *plan);

void weft_coll_call_cache_clear(weft_call_cache_t *cache);

static inline bool weft_coll_sides_match(const weft_side_t *a, const weft_side_t *b)
{
    return a->type == b->type && a->count == b->count &&
           (a->buffer == MPI_IN_PLACE) == (b->buffer == MPI_IN_PLACE);
}

static inline bool weft_coll_args_alias(const weft_mpi_args_t *mpi_args)
{
    return mpi_args->send.buffer == mpi_args->receive.buffer;
}

/* An address may have been freed and allocated again, so no answer is kept. */
bool weft_coll_args_touch_device(const weft_mpi_args_t *mpi_args);

/* The cached call that these arguments repeat, with their buffers in its args; or NULL. */
static inline weft_cached_call_t *weft_coll_call_cache_find(const weft_call_cache_t *cache,
                                                            const weft_mpi_args_t *mpi_args)
{
    weft_cached_call_t *cached = cache->latest[mpi_args->collective];
    if (cached == NULL || cached->mpi_args.root != mpi_args->root ||
        cached->mpi_args.op != mpi_args->op ||
        !weft_coll_sides_match(&cached->mpi_args.send, &mpi_args->send) ||
        !weft_coll_sides_match(&cached->mpi_args.receive, &mpi_args->receive) ||
        weft_coll_args_alias(&cached->mpi_args) != weft_coll_args_alias(mpi_args) ||
        (weft_common.context.staging != NULL && weft_coll_args_touch_device(mpi_args))) {
        return NULL;
    }
    cached->args.buffers[WEFT_BUFFER_INPUT].base = (char *) mpi_args->send.buffer;
    cached->args.buffers[WEFT_BUFFER_RESULT].base = (char *) mpi_args->receive.buffer;
    return cached;
}

#endif
