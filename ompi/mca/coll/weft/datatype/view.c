#include "view.h"

#include <stdlib.h>

#include "mca/common/weft/common.h"
#include "weft/base/log.h"
#include "weft/base/minmax.h"
#include "weft/gpu/host_memory.h"

/* Up to this size, one pass before the call and one after it beat packing in fragments. */
enum { SMALL_BYTES = 8 << 10, MAX_KEPT_NODES = 1024 };

weft_status_t weft_coll_view_reserve(weft_view_t *view, int count)
{
    if (count <= view->capacity) {
        return WEFT_OK;
    }
    free(view->pieces);
    free(view->blocks);
    view->capacity = 0;
    view->pieces = malloc((size_t) count * sizeof *view->pieces);
    view->blocks = malloc((size_t) count * sizeof *view->blocks);
    if (view->pieces == NULL || view->blocks == NULL) {
        weft_log_no_memory("a call's list of blocks");
        return WEFT_NO_MEMORY;
    }
    view->capacity = count;
    return WEFT_OK;
}

static weft_status_t use_stage(weft_view_t *view, size_t bytes)
{
    if (bytes > view->stage_capacity) {
        free(view->stage);
        view->stage = malloc(bytes);
        view->stage_capacity = view->stage != NULL ? bytes : 0;
    }
    if (bytes > view->stage_capacity) {
        weft_log("cannot allocate %zu KiB to pack a buffer that is noncontiguous or in place. Free "
                 "memory, or split the call.",
                 bytes >> 10);
        return WEFT_NO_MEMORY;
    }
    view->buffer = (weft_buffer_desc_t){.base = view->stage};
    view->staged_bytes = bytes;
    view->overlay_bytes = 0;
    return WEFT_OK;
}

__attribute__((noinline)) static weft_status_t place_packed(weft_view_t *view, bool staged)
{
    size_t bytes = 0;
    for (int i = 0; i < view->count; i++) {
        view->blocks[i].offset = bytes;
        bytes += view->blocks[i].bytes;
    }
    view->buffer = (weft_buffer_desc_t){
        .map = &view->map, .kind = weft_coll_view_is_on_device(view) ? &weft_gpu_memory : NULL};
    const weft_status_t status =
        weft_coll_pieces_map(view->pieces, view->blocks, view->count, &view->map);
    return status == WEFT_OK && (staged || bytes <= SMALL_BYTES) ? use_stage(view, bytes) : status;
}

static char *first_byte(weft_piece_t piece)
{
    return weft_coll_displace(piece.buffer, piece.type->super.true_lb);
}

/* All of a buffer is taken to be where its first byte is. A padded input has pieces of two buffers.
 */
__attribute__((noinline)) static bool attach_if_on_device(weft_view_t *view, bool has_two_buffers)
{
    for (int i = 0; i < view->count; i++) {
        weft_gpu_device_t device;
        if (view->blocks[i].bytes == 0) {
            continue;
        }
        if (weft_gpu_owns(weft_common.runtime.base.gpu, first_byte(view->pieces[i]), &device)) {
            weft_gpu_buffer_attach(&view->gpu, weft_common.context.staging, device, &view->map,
                                   view->loads && !view->stores);
            return true;
        }
        if (!has_two_buffers) {
            break;
        }
    }
    return false;
}

weft_status_t weft_coll_view_place(weft_view_t *view, weft_placement_t placement)
{
    const bool is_on_device =
        weft_common.context.staging != NULL &&
        attach_if_on_device(view, placement == WEFT_STAGED && view->count == 2);
    bool is_dense = placement != WEFT_STAGED && !is_on_device;
    uintptr_t lowest = UINTPTR_MAX;
    uintptr_t end = 0;
    for (int i = 0; i < view->count; i++) {
        const weft_piece_t piece = view->pieces[i];
        if (view->blocks[i].bytes == 0) {
            continue;
        }
        const uintptr_t start = (uintptr_t) first_byte(piece);
        is_dense &= weft_coll_type_is_dense(piece.type, piece.count) &&
                    (placement == WEFT_ANYWHERE_IN_BUFFER || end == 0 || end == start);
        end = start + view->blocks[i].bytes;
        if (start < lowest) {
            view->buffer.base = first_byte(piece);
            lowest = start;
        }
    }
    if (!is_dense) {
        return place_packed(view, placement >= WEFT_STAGED_UNLESS_DENSE);
    }
    for (int i = 0; i < view->count; i++) {
        if (view->blocks[i].bytes != 0) {
            view->blocks[i].offset = (uintptr_t) first_byte(view->pieces[i]) - lowest;
        }
    }
    return WEFT_OK;
}

__attribute__((noinline)) static void free_packing(weft_view_t *view)
{
    free(view->stage);
    free(view->map.nodes);
    view->stage = NULL;
    view->stage_capacity = 0;
    view->map = (weft_typemap_t){0};
}

void weft_coll_view_clear(weft_view_t *view)
{
    if (view->stage_capacity > SMALL_BYTES || view->map.capacity > MAX_KEPT_NODES) {
        free_packing(view);
    }
    view->buffer = (weft_buffer_desc_t){0};
    view->map.proxy = NULL;
    view->staged_bytes = 0;
    view->count = 0;
}

void weft_coll_view_free(weft_view_t *view)
{
    free_packing(view);
    free(view->pieces);
    free(view->blocks);
    *view = (weft_view_t){0};
}
