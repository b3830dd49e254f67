/* A user's buffer as packed bytes. Where the datatypes are contiguous that is the buffer itself.
 * Otherwise the engine packs and unpacks it through a type map, a fragment at a time; or, if it is
 * small, works on a packed copy: its stage. A device's buffer always has a map. */
#ifndef COLL_WEFT_DATATYPE_VIEW_H
#define COLL_WEFT_DATATYPE_VIEW_H

#include "pieces.h"
#include "weft/engine/memory.h"
#include "weft/gpu/staging.h"

/* Starts as zeros. Some memory is kept from one use to the next. */
typedef struct weft_view {
    weft_buffer_desc_t buffer; /* what the blocks' offsets count from */
    bool loads;                /* a stage is filled before each run */
    bool stores;               /* and emptied after it */
    size_t staged_bytes;       /* 0 unless the buffer is the stage */
    size_t overlay_bytes;
    int count;
    int capacity;
    weft_piece_t *pieces;
    weft_block_t *blocks; /* one for each piece; shorter where less is sent than would fit */
    weft_typemap_t map;
    weft_gpu_buffer_t gpu; /* the map's proxy, if it has one */
    char *stage;
    size_t stage_capacity;
} weft_view_t;

typedef enum weft_placement {
    WEFT_ANYWHERE_IN_BUFFER,
    WEFT_END_TO_END,
    WEFT_STAGED_UNLESS_DENSE,
    WEFT_STAGED,
} weft_placement_t;

/* Makes room for `count` pieces in a view that has none. */
weft_status_t weft_coll_view_reserve(weft_view_t *view, int count);

static inline void weft_coll_view_add(weft_view_t *view, int peer, weft_piece_t piece)
{
    const size_t bytes = piece.count == 0 ? 0 : piece.count * weft_coll_type_size(piece.type);
    view->pieces[view->count] = piece;
    view->blocks[view->count] = (weft_block_t){.peer = peer, .bytes = bytes};
    view->count++;
}

/* Sets the blocks' offsets, and the buffer. The view then borrows no type, and must not move. */
weft_status_t weft_coll_view_place(weft_view_t *view, weft_placement_t placement);

/* For a staged view of two pieces: the second is loaded over the start of the first. */
static inline void weft_coll_view_overlay(weft_view_t *view)
{
    view->overlay_bytes = view->blocks[1].bytes;
    view->staged_bytes -= view->overlay_bytes;
}

static inline void weft_coll_view_load(const weft_view_t *view)
{
    if (view->staged_bytes != 0 && view->loads) {
        weft_engine_typemap_pack(&view->map, 0, view->stage, view->staged_bytes);
        weft_engine_typemap_pack(&view->map, view->staged_bytes, view->stage, view->overlay_bytes);
    }
}

static inline void weft_coll_view_store(const weft_view_t *view)
{
    if (view->staged_bytes != 0 && view->stores) {
        weft_engine_typemap_unpack(&view->map, 0, view->stage, view->staged_bytes);
    }
}

static inline bool weft_coll_view_is_on_device(const weft_view_t *view)
{
    return view->map.proxy != NULL;
}

/* After each run, and after the store if there is one. Returns `status`, or else the device's. */
static inline weft_status_t weft_coll_view_flush(weft_view_t *view, weft_status_t status)
{
    const weft_status_t own =
        weft_coll_view_is_on_device(view) ? weft_gpu_buffer_flush(&view->gpu) : WEFT_OK;
    return status != WEFT_OK ? status : own;
}

/* Drops the pieces. */
void weft_coll_view_clear(weft_view_t *view);

/* Also frees what it keeps. */
void weft_coll_view_free(weft_view_t *view);

#endif
