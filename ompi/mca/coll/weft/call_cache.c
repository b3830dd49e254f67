#include "call_cache.h"

#include <stdlib.h>

#include "weft/gpu/host_memory.h"

/* Predefined types and ops are never freed, so their addresses identify them. */
static bool is_plain(const weft_view_t *view, const weft_side_t *side)
{
    return view->count == 0 || (view->buffer.map == NULL && view->buffer.base == side->buffer &&
                                ompi_datatype_is_predefined(side->type));
}

bool weft_coll_call_cache_add(weft_call_cache_t *cache, const weft_mpi_args_t *mpi_args,
                              const weft_layout_t *layout, const weft_run_args_t *args,
                              weft_plan_t *plan)
{
    if (mpi_args->send_lists != NULL || mpi_args->receive_lists != NULL ||
        mpi_args->collective >= WEFT_NEIGHBOR_ALLGATHER || args->reducer.context != NULL ||
        plan->tenure.is_limited || !is_plain(&layout->input, &mpi_args->send) ||
        !is_plain(&layout->result, &mpi_args->receive)) {
        return false;
    }
    weft_cached_call_t **slot = &cache->latest[mpi_args->collective];
    if (*slot == NULL) {
        *slot = calloc(1, sizeof **slot);
    }
    if (*slot != NULL) {
        weft_plan_release((*slot)->plan);
        **slot = (weft_cached_call_t){*mpi_args, *args, weft_plan_retain(plan)};
    }
    return true;
}

void weft_coll_call_cache_clear(weft_call_cache_t *cache)
{
    for (int i = 0; i < WEFT_COLLECTIVE_COUNT; i++) {
        if (cache->latest[i] != NULL) {
            weft_plan_release(cache->latest[i]->plan);
            free(cache->latest[i]);
            cache->latest[i] = NULL;
        }
    }
}

static bool is_on_device(const void *buffer)
{
    weft_gpu_device_t device;
    return buffer != NULL && buffer != MPI_IN_PLACE &&
           weft_gpu_owns(weft_common.runtime.base.gpu, buffer, &device);
}

bool weft_coll_args_touch_device(const weft_mpi_args_t *mpi_args)
{
    return is_on_device(mpi_args->send.buffer) || is_on_device(mpi_args->receive.buffer);
}
