#include "weft/engine/memory.h"

#include <assert.h>

#include "weft/base/cpu.h"
#include "weft/base/minmax.h"
#include "weft/engine/perform.h"

/* Where bytes [at, at + bytes) of an operand can be read: in place, or packed in `room`. */
static const char *readable(const weft_buffer_desc_t *desc, size_t at, size_t bytes, char *room)
{
    if (desc->map == NULL) {
        return desc->base + at;
    }
    weft_engine_typemap_pack(desc->map, desc->offset + at, room, bytes);
    return room;
}

/* Between two maps, unpacks straight from the source for as long as its pieces are long. Returns
 * the bytes copied. */
static size_t copy_long_pieces(const weft_memory_op_t *op)
{
    enum { LONG_PIECE = 512 };
    size_t at = 0;
    while (at < op->bytes) {
        size_t bytes = 0;
        const char *piece = weft_engine_typemap_locate(op->left.map, op->left.offset + at, &bytes);
        if (bytes < LONG_PIECE && at > 0) { /* the first may be the tail of a long one */
            break;
        }
        bytes = weft_min(bytes, op->bytes - at);
        weft_engine_typemap_unpack(op->target.map, op->target.offset + at, piece, bytes);
        at += bytes;
    }
    return at;
}

void weft_engine_memory_op_perform(const weft_memory_op_t *op)
{
    const weft_buffer_desc_t *target = &op->target;
    if (op->reducer == NULL && target->map == NULL) {
        weft_engine_typemap_pack(op->left.map, op->left.offset, target->base, op->bytes);
        return;
    }
    _Alignas(WEFT_CACHE_LINE) char rooms[2][WEFT_MAX_MAPPED_UNIT];
    const bool needs_room = op->left.map != NULL || op->right.map != NULL ||
                            (op->reducer != NULL && target->map != NULL);
    const size_t most =
        needs_room ? weft_round_down(sizeof *rooms, op->reducer != NULL ? op->unit : 1) : op->bytes;
    assert(most > 0);
    const bool is_direct = op->reducer == NULL && op->left.map != NULL &&
                           op->left.map->proxy == NULL && target->map->proxy == NULL;
    for (size_t at = is_direct ? copy_long_pieces(op) : 0; at < op->bytes; at += most) {
        const size_t bytes = weft_min(most, op->bytes - at);
        const char *data = readable(&op->left, at, bytes, rooms[0]);
        if (op->reducer != NULL) {
            char *sum = target->map != NULL ? rooms[0] : target->base + at;
            weft_engine_reducer_apply(op->reducer, sum, data,
                                      readable(&op->right, at, bytes, rooms[1]), bytes);
            data = sum;
        }
        if (target->map != NULL) {
            weft_engine_typemap_unpack(target->map, target->offset + at, data, bytes);
        }
    }
}

bool weft_engine_step_perform_mapped(const weft_run_args_t *args, const weft_step_t *step,
                                     size_t at, size_t bytes, const char *received)
{
    const weft_memory_op_t op = weft_engine_step_op(args, step, at, bytes, received);
    const bool is_mapped = op.target.map != NULL || op.left.map != NULL || op.right.map != NULL;
    if (is_mapped) {
        weft_engine_memory_op_perform(&op);
    }
    return is_mapped;
}
