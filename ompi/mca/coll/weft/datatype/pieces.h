/* Elements of an MPI datatype somewhere in memory, and their type maps. */
#ifndef COLL_WEFT_DATATYPE_PIECES_H
#define COLL_WEFT_DATATYPE_PIECES_H

#include "compat.h"
#include "weft/base/status.h"
#include "weft/engine/typemap.h"
#include "weft/plan/shape.h"

typedef struct weft_piece {
    char *buffer;
    size_t count;
    ompi_datatype_t *type; /* not looked at if `count` is 0 */
} weft_piece_t;

static inline size_t weft_coll_type_size(const ompi_datatype_t *type)
{
    return type->super.size;
}

static inline ptrdiff_t weft_coll_type_extent(const ompi_datatype_t *type)
{
    return type->super.ub - type->super.lb;
}

/* Whether `count` elements are packed as they lie, from the type's true lower bound. */
static inline bool weft_coll_type_is_dense(const ompi_datatype_t *type, size_t count)
{
    return (type->super.flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0 &&
           type->super.true_ub - type->super.true_lb == (ptrdiff_t) weft_coll_type_size(type) &&
           (count == 1 || weft_coll_type_extent(type) == (ptrdiff_t) weft_coll_type_size(type));
}

/* Adds bytes to an address that may be MPI_BOTTOM, which C's own arithmetic does not allow. */
static inline char *weft_coll_displace(const void *buffer, ptrdiff_t bytes)
{
    return (char *) ((uintptr_t) buffer + (uintptr_t) bytes); // NOLINT(performance-no-int-to-ptr)
}

/* Makes `map` that of the pieces, each cut to its block's bytes and at its block's offset. The
 * blocks must be end to end. Borrows no type. */
weft_status_t weft_coll_pieces_map(const weft_piece_t *pieces, const weft_block_t *blocks,
                                   int count, weft_typemap_t *map);

#endif
