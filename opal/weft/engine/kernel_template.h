/* The kernel for one type. Define ELEMENT and KERNEL, its name, before each inclusion; also
 * ARITHMETIC, the type to calculate in, for sums and products, and BITWISE for the other ops. */

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one plain loop for each op
WEFT_FOR_EACH_CPU static void KERNEL(const weft_reducer_t *reducer, void *target, const void *left,
                                     const void *right, size_t bytes)
{
    typedef ELEMENT __attribute__((aligned(1), may_alias)) element_t;
    element_t *out = target;
    const element_t *a = left;
    const element_t *b = right;
    const size_t count = bytes / sizeof(element_t);

    switch (reducer->op) {
    case WEFT_OP_MAX:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = (element_t) (b[i] > a[i] ? b[i] : a[i]);
        }
        break;
    case WEFT_OP_MIN:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = (element_t) (b[i] < a[i] ? b[i] : a[i]);
        }
        break;
#ifdef ARITHMETIC
    case WEFT_OP_SUM:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = (element_t) ((ARITHMETIC) a[i] + b[i]);
        }
        break;
    case WEFT_OP_PROD:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = (element_t) ((ARITHMETIC) a[i] * b[i]);
        }
        break;
#endif
#ifdef BITWISE
    case WEFT_OP_LAND:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = (a[i] != 0) & (b[i] != 0);
        }
        break;
    case WEFT_OP_LOR:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = (a[i] | b[i]) != 0;
        }
        break;
    case WEFT_OP_LXOR:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = (a[i] != 0) != (b[i] != 0);
        }
        break;
    case WEFT_OP_BAND:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = a[i] & b[i];
        }
        break;
    case WEFT_OP_BOR:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = a[i] | b[i];
        }
        break;
    case WEFT_OP_BXOR:
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            out[i] = a[i] ^ b[i];
        }
        break;
#endif
    default:
        break;
    }
}

#undef ELEMENT
#undef KERNEL
#undef ARITHMETIC
#undef BITWISE
