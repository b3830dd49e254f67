/* Halves are calculated as floats, which have enough digits for the result to be rounded as if
 * once. Compilers do not vectorize the conversions, so they are written out. */
#include "weft/engine/halves.h"

#include <string.h>

#if defined(__x86_64__)

#include <immintrin.h>

#define CONVERTS __attribute__((target("f16c")))
/* Every processor with AVX2 has F16C, which older compilers cannot ask about. */
#define CAN_CONVERT __builtin_cpu_supports("avx2")

typedef __m128i halves_t;

CONVERTS static inline halves_t combine(weft_op_t op, halves_t left, halves_t right)
{
    const __m256 a = _mm256_cvtph_ps(left);
    const __m256 b = _mm256_cvtph_ps(right);
    __m256 result = a + b;
    if (op == WEFT_OP_PROD) {
        result = a * b;
    } else if (op == WEFT_OP_MAX) {
        result = _mm256_max_ps(b, a);
    } else if (op == WEFT_OP_MIN) {
        result = _mm256_min_ps(b, a);
    }
    return _mm256_cvtps_ph(result, _MM_FROUND_CUR_DIRECTION);
}

#elif defined(__aarch64__)

#include <arm_neon.h>

#define CONVERTS
#define CAN_CONVERT true

typedef float16x4_t halves_t;

static inline halves_t combine(weft_op_t op, halves_t left, halves_t right)
{
    const float32x4_t a = vcvt_f32_f16(left);
    const float32x4_t b = vcvt_f32_f16(right);
    float32x4_t result = a + b;
    if (op == WEFT_OP_PROD) {
        result = a * b;
    } else if (op != WEFT_OP_SUM) {
        result = vbslq_f32(op == WEFT_OP_MAX ? vcgtq_f32(b, a) : vcltq_f32(b, a), b, a);
    }
    return vcvt_f16_f32(result);
}

#endif

#ifdef CAN_CONVERT

/* Up to one vector's bytes. */
CONVERTS static inline void reduce_vector(weft_op_t op, char *target, const char *left,
                                          const char *right, size_t bytes)
{
    halves_t a = {0};
    halves_t b = {0};
    memcpy(&a, left, bytes);
    memcpy(&b, right, bytes);
    const halves_t result = combine(op, a, b);
    memcpy(target, &result, bytes);
}

CONVERTS static void reduce_halves(const weft_reducer_t *reducer, void *target, const void *left,
                                   const void *right, size_t bytes)
{
    const weft_op_t op = reducer->op;
    char *out = target;
    const char *a = left;
    const char *b = right;
    size_t at = 0;
    for (; at + sizeof(halves_t) <= bytes; at += sizeof(halves_t)) {
        reduce_vector(op, out + at, a + at, b + at, sizeof(halves_t));
    }
    if (at < bytes) {
        reduce_vector(op, out + at, a + at, b + at, bytes - at);
    }
}

#endif

weft_reduce_fn *weft_engine_halves_kernel(void)
{
#ifdef CAN_CONVERT
    return CAN_CONVERT ? reduce_halves : NULL;
#else
    return NULL;
#endif
}
