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
    for (size_t at = 0; at < op->bytes; at += most) {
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
