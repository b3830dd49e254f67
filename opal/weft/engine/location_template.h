/* MAXLOC and MINLOC for packed pairs of a value and an int. Define ELEMENT and KERNEL, its name,
 * before each inclusion. */

static void KERNEL(const weft_reducer_t *reducer, void *target, const void *left, const void *right,
                   size_t bytes)
{
    typedef struct __attribute__((packed, may_alias)) {
        ELEMENT value;
        int index;
    } pair_t;
    pair_t *out = target;
    const pair_t *a = left;
    const pair_t *b = right;
    const bool wants_max = reducer->op == WEFT_OP_MAXLOC;
    for (size_t i = 0; i < bytes / sizeof(pair_t); i++) {
        const bool left_wins = wants_max ? a[i].value > b[i].value : a[i].value < b[i].value;
        const bool left_is_first = (a[i].value == b[i].value) & (a[i].index < b[i].index);
        out[i] =
            (pair_t){(left_wins ? a : b)[i].value, ((left_wins | left_is_first) ? a : b)[i].index};
    }
}

#undef ELEMENT
#undef KERNEL
