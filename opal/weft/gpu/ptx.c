#include "weft/gpu/ptx.h"

#include <stdio.h>

_Static_assert(sizeof(weft_gpu_kernel_args_t) == 280, "as the text has it");

/* Takes the entry's name, the bits of an element, and what combines `next` into `value`. */
#define KERNEL                                                                                     \
    ".version 6.0\n"                                                                               \
    ".target sm_53\n"                                                                              \
    ".address_size 64\n"                                                                           \
    ".visible .entry %1$s(.param .align 8 .b8 args[280]) {\n"                                      \
    "    .reg .pred p;\n"                                                                          \
    "    .reg .b32 block, threads, thread;\n"                                                      \
    "    .reg .b64 at, bound, first, last, rank, address;\n"                                       \
    "    .reg .b%2$zu value, next;\n"                                                              \
    "    mov.u32 block, %%ctaid.x;\n"                                                              \
    "    mov.u32 threads, %%ntid.x;\n"                                                             \
    "    mov.u32 thread, %%tid.x;\n"                                                               \
    "    cvt.u64.u32 at, thread;\n"                                                                \
    "    mad.wide.u32 at, block, threads, at;\n"                                                   \
    "    ld.param.u64 bound, [args];\n"                                                            \
    "    mad.lo.u64 at, at, %2$zu / 8, bound;\n"                                                   \
    "    ld.param.u64 bound, [args + 8];\n"                                                        \
    "    setp.ge.u64 p, at, bound;\n"                                                              \
    "    @p ret;\n"                                                                                \
    "    mov.u64 first, args;\n"                                                                   \
    "    ld.param.u64 last, [args + 16];\n"                                                        \
    "    mad.lo.u64 last, last, 16, first;\n"                                                      \
    "    ld.param.u64 address, [args + 24];\n"                                                     \
    "    add.u64 address, address, at;\n"                                                          \
    "    ld.b%2$zu value, [address];\n"                                                            \
    "    add.u64 rank, first, 16;\n"                                                               \
    "COMBINE:\n"                                                                                   \
    "    ld.param.u64 address, [rank + 24];\n"                                                     \
    "    add.u64 address, address, at;\n"                                                          \
    "    ld.b%2$zu next, [address];\n"                                                             \
    "    %3$s\n"                                                                                   \
    "    add.u64 rank, rank, 16;\n"                                                                \
    "    setp.lt.u64 p, rank, last;\n"                                                             \
    "    @p bra COMBINE;\n"                                                                        \
    "    mov.u64 rank, first;\n"                                                                   \
    "STORE:\n"                                                                                     \
    "    ld.param.u64 address, [rank + 32];\n"                                                     \
    "    add.u64 address, address, at;\n"                                                          \
    "    st.b%2$zu [address], value;\n"                                                            \
    "    add.u64 rank, rank, 16;\n"                                                                \
    "    setp.lt.u64 p, rank, last;\n"                                                             \
    "    @p bra STORE;\n"                                                                          \
    "    ret;\n"                                                                                   \
    "}\n"

bool weft_gpu_has_kernel(weft_gpu_kernel_kind_t kind)
{
    return kind.op <= WEFT_OP_PROD && (kind.width == 4 || kind.width == 8 ||
                                       (kind.width == 2 && kind.number == WEFT_FLOATING));
}

void weft_gpu_ptx_write(weft_gpu_kernel_kind_t kind, weft_ptx_t *ptx)
{
    static const char *const names[] = {[WEFT_OP_MAX] = "max",
                                        [WEFT_OP_MIN] = "min",
                                        [WEFT_OP_SUM] = "sum",
                                        [WEFT_OP_PROD] = "prod"};
    static const char letters[] = {
        [WEFT_SIGNED] = 's', [WEFT_UNSIGNED] = 'u', [WEFT_FLOATING] = 'f'};
    const char letter = letters[kind.number];
    const size_t bits = kind.width * 8;
    char combine[128];
    if (kind.op <= WEFT_OP_MIN) {
        /* The GPU's own max and min treat NaN and -0 otherwise than the host's kernels do. */
        snprintf(combine, sizeof combine,
                 "setp.%s.%c%zu p, next, value; selp.b%zu value, next, value, p;",
                 kind.op == WEFT_OP_MAX ? "gt" : "lt", letter, bits, bits);
    } else {
        const char *product = kind.number == WEFT_FLOATING ? "mul" : "mul.lo";
        snprintf(combine, sizeof combine, "%s.%c%zu value, value, next;",
                 kind.op == WEFT_OP_SUM ? "add" : product, letter, bits);
    }
    snprintf(ptx->name, sizeof ptx->name, "%s_%c%d", names[kind.op], letter, (uint8_t) bits);
    snprintf(ptx->text, sizeof ptx->text, KERNEL, ptx->name, bits, combine);
}
