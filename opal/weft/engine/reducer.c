/* Weft's own kernels. Unlike Open MPI's, they take three operands, so that a fragment is reduced
 * straight out of the transport, and their unsigned arithmetic is right. */
#include "weft/engine/reducer.h"

#include <stdint.h>

#include "weft/base/minmax.h"
#include "weft/engine/halves.h"

#define ELEMENT int8_t
#define KERNEL reduce_int8
#include "weft/engine/kernel_template.h"

#define ELEMENT int16_t
#define KERNEL reduce_int16
#include "weft/engine/kernel_template.h"

#define ELEMENT int32_t
#define KERNEL reduce_int32
#include "weft/engine/kernel_template.h"

#define ELEMENT int64_t
#define KERNEL reduce_int64
#include "weft/engine/kernel_template.h"

#define ELEMENT uint8_t
#define KERNEL reduce_uint8
#define ARITHMETIC uint32_t
#define BITWISE
#include "weft/engine/kernel_template.h"

#define ELEMENT uint16_t
#define KERNEL reduce_uint16
#define ARITHMETIC uint32_t
#define BITWISE
#include "weft/engine/kernel_template.h"

#define ELEMENT uint32_t
#define KERNEL reduce_uint32
#define ARITHMETIC uint32_t
#define BITWISE
#include "weft/engine/kernel_template.h"

#define ELEMENT uint64_t
#define KERNEL reduce_uint64
#define ARITHMETIC uint64_t
#define BITWISE
#include "weft/engine/kernel_template.h"

#define ELEMENT float
#define KERNEL reduce_float
#define ARITHMETIC float
#include "weft/engine/kernel_template.h"

#define ELEMENT double
#define KERNEL reduce_double
#define ARITHMETIC double
#include "weft/engine/kernel_template.h"

#define ELEMENT int16_t
#define KERNEL locate_int16
#include "weft/engine/location_template.h"

#define ELEMENT int32_t
#define KERNEL locate_int32
#include "weft/engine/location_template.h"

#define ELEMENT int64_t
#define KERNEL locate_int64
#include "weft/engine/location_template.h"

#define ELEMENT float
#define KERNEL locate_float
#include "weft/engine/location_template.h"

#define ELEMENT double
#define KERNEL locate_double
#include "weft/engine/location_template.h"

weft_reducer_t weft_engine_reducer_kernel(weft_op_t op, weft_number_t number, size_t width)
{
    enum { MAX_WIDTH = 8 };
    static weft_reduce_fn *const kernels[][MAX_WIDTH + 1] = {
        [WEFT_SIGNED] =
            {[1] = reduce_int8, [2] = reduce_int16, [4] = reduce_int32, [8] = reduce_int64},
        [WEFT_UNSIGNED] =
            {[1] = reduce_uint8, [2] = reduce_uint16, [4] = reduce_uint32, [8] = reduce_uint64},
        [WEFT_FLOATING] = {[4] = reduce_float, [8] = reduce_double},
    };

    static weft_reduce_fn *const locators[][MAX_WIDTH + 1] = {
        [WEFT_SIGNED] = {[2] = locate_int16, [4] = locate_int32, [8] = locate_int64},
        [WEFT_FLOATING] = {[4] = locate_float, [8] = locate_double},
    };
    if (width <= MAX_WIDTH && op >= WEFT_OP_MAXLOC) {
        return (weft_reducer_t){.apply = locators[number][width], .op = op};
    }
    if (width > MAX_WIDTH || (number == WEFT_FLOATING && op > WEFT_OP_PROD)) {
        return (weft_reducer_t){0};
    }
    if (number == WEFT_FLOATING && width == 2) {
        return (weft_reducer_t){.apply = weft_engine_halves_kernel(), .op = op};
    }
    if (number == WEFT_SIGNED && op > WEFT_OP_MIN) {
        number = WEFT_UNSIGNED; /* the bits are the same, and overflow is defined */
    }
    return (weft_reducer_t){.apply = kernels[number][width], .op = op};
}

void weft_engine_reducer_apply_long(const weft_reducer_t *reducer, char *target, const char *left,
                                    const char *right, size_t bytes)
{
    enum { TURN_BYTES = 4 * WEFT_CACHE_LINE };
    for (size_t at = 0, ahead = 0; at < bytes; at += TURN_BYTES) {
        const size_t horizon = weft_min(at + TURN_BYTES + WEFT_PREFETCH_BYTES, bytes);
        for (; ahead < horizon; ahead += WEFT_CACHE_LINE) {
            __builtin_prefetch(left + ahead);
            __builtin_prefetch(right + ahead);
            weft_cpu_prefetch_to_write(target + ahead);
        }
        reducer->apply(reducer, target + at, left + at, right + at,
                       weft_min(TURN_BYTES, bytes - at));
    }
}

static void reduce_nothing(const weft_reducer_t *reducer, void *target, const void *left,
                           const void *right, size_t bytes)
{
    (void) reducer, (void) target, (void) left, (void) right, (void) bytes;
}

weft_reducer_t weft_engine_reducer_nothing(void)
{
    return (weft_reducer_t){.apply = reduce_nothing};
}
