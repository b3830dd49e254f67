/* What the fabric-aware algorithms share: from a call to its schedule. Terminal i of the subgraph
 * is host i of the call's hierarchy, which must have the host level. */
#ifndef WEFT_BCOL_SCHEDULE_H
#define WEFT_BCOL_SCHEDULE_H

#include "weft/bcol/patterns/subgroup.h"
#include "weft/packing/schedule.h"

/* A smaller block gains less from a second route than the extra messages cost. */
enum { WEFT_MIN_SPREAD_BYTES = 32 * 1024 };

/* The size of the call's whole vector, as in packing/demand.h. A guess, if ranks do not know it. */
uint64_t weft_bcol_vector_bytes(const weft_call_t *call);

/* The bytes in the blocks of one host's ranks, in an allgather or a reduce-scatter. */
size_t weft_bcol_host_bytes(const weft_call_t *call, int host);

/* Equal for calls of one group that share a schedule, or finer. Equal on all ranks. */
uint32_t weft_bcol_call_kind(const weft_shape_t *shape, int size);

/* Notes that the plan holds only while the shape's `calls` is in [first, end). */
void weft_bcol_limit_tenure(const weft_call_t *call, uint32_t first, uint32_t end);

/* weft_packing_schedule_get for a call, from its group's cache. Gives WEFT_UNAVAILABLE if the
 * collective has no pattern. */
weft_status_t weft_bcol_schedule_get(const weft_call_t *call, bool packed,
                                     const weft_schedule_t **schedule);

/* The start of an algorithm that follows a packing: gets it, and sets the plan's fragment size.
 * Returns NULL if the plan has failed, or with *declined set if there is no packing. */
const weft_schedule_t *weft_bcol_schedule_begin(const weft_call_t *call, weft_builder_t *builder,
                                                const char **declined);

static inline weft_range_t weft_bcol_extent_of(weft_range_t range, weft_extent_t piece)
{
    return weft_plan_subrange(range, piece.offset, piece.bytes);
}

/* Copies a route into the plan, or the way back along it, and returns its index. */
int32_t weft_bcol_add_route(weft_builder_t *builder, weft_route_t route, bool backwards);

#endif
