/* Weft's own kernels: long ranges, and halves. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "weft/base/hash.h"
#include "weft/engine/reducer.h"

static void a_long_reduction_covers_just_its_elements(void **state)
{
    (void) state;
    enum { SPACE = 3 * WEFT_LONG_REDUCTION_BYTES / sizeof(uint16_t) };
    const weft_reducer_t sum =
        weft_engine_reducer_kernel(WEFT_OP_SUM, WEFT_UNSIGNED, sizeof(uint16_t));
    for (size_t turn = 0; turn < 300; turn++) {
        const size_t first = weft_hash(0, turn) % 70;
        const size_t count = weft_hash(1, turn) % (SPACE - first);
        uint16_t in_place[SPACE];
        uint16_t other[SPACE];
        uint16_t expected[SPACE];
        for (size_t i = 0; i < SPACE; i++) {
            expected[i] = in_place[i] = (uint16_t) weft_hash(2, turn + i);
            other[i] = (uint16_t) weft_hash(3, turn + i);
        }
        for (size_t i = 0; i < count; i++) {
            expected[first + i] += other[i];
        }
        char *target = (char *) &in_place[first];
        weft_engine_reducer_apply_long(&sum, target, target, (char *) other,
                                       count * sizeof(uint16_t));
        assert_memory_equal(in_place, expected, sizeof expected);
    }
}

static double value_of(uint16_t half)
{
    const int exponent = half >> 10 & 31;
    const int fraction = half & 1023;
    const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(fraction + 1024, exponent - 25);
    return half >> 15 ? -size : size;
}

/* A double holds any sum or product of two halves exactly. */
static double expected_half(weft_op_t op, double a, double b)
{
    const double exact = op == WEFT_OP_SUM                     ? a + b
                         : op == WEFT_OP_PROD                  ? a * b
                         : (op == WEFT_OP_MAX ? b > a : b < a) ? b
                                                               : a;
    const double unit = ldexp(1, (int) fmin(fmax(logb(exact), -14), 16) - 10);
    const double rounded = nearbyint(exact / unit) * unit;
    return fabs(rounded) > 65504 ? copysign(INFINITY, exact) : rounded;
}

static void halves_are_rounded_once(void **state)
{
    (void) state;
    enum { SPACE = 37 };
    for (uint64_t turn = 0; turn < 20000; turn++) {
        const weft_reducer_t reducer =
            weft_engine_reducer_kernel((weft_op_t) (turn % 4), WEFT_FLOATING, 2);
        if (reducer.apply == NULL) {
            skip();
        }
        uint16_t left[SPACE];
        uint16_t right[SPACE];
        uint16_t result[SPACE];
        for (size_t i = 0; i < SPACE; i++) {
            result[i] = left[i] = (uint16_t) weft_hash(turn, i);
            right[i] = (uint16_t) weft_hash(turn, SPACE + i);
        }
        const size_t count = turn % SPACE;
        reducer.apply(&reducer, result, result, right, count * sizeof *result);
        for (size_t i = 0; i < count; i++) {
            const double expected =
                expected_half(reducer.op, value_of(left[i]), value_of(right[i]));
            assert_true(isnan(expected) ? isnan(value_of(result[i]))
                                        : value_of(result[i]) == expected);
        }
        assert_memory_equal(result + count, left + count, (SPACE - count) * sizeof *result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_reduction_covers_just_its_elements),
        cmocka_unit_test(halves_are_rounded_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
