/* Every block goes directly from the rank that has it to the rank that needs it. Rank r starts
 * with r + 1, so that ranks do not all send to one peer at once.
 * Cost: one message for each block, all in flight together, and each byte is sent once. No rank
 * needs to know another's sizes.
 * Source: the linear gather and scatter, and the pairwise exchange of Thakur, Rabenseifner and
 * Gropp, "Optimization of collective communication operations in MPICH", 2005. */
#include "weft/bcol/patterns/subgroup.h"

static void gather(const weft_call_t *call, weft_builder_t *builder)
{
    const weft_range_t mine = weft_bcol_block_to(call, builder, call->shape->root);
    if (call->rank != call->shape->root) {
        weft_plan_send(builder, mine, call->shape->root);
        return;
    }
    for (int i = 0; i < call->size; i++) {
        const int from = (call->rank + i) % call->size;
        weft_bcol_move(call, builder, weft_plan_result_block(builder, from), call->rank, mine,
                       from);
    }
}

static void scatter(const weft_call_t *call, weft_builder_t *builder)
{
    if (call->rank != call->shape->root) {
        weft_plan_recv(builder, weft_bcol_block_from(call, builder, call->shape->root),
                       call->shape->root);
        return;
    }
    for (int i = 1; i < call->size; i++) {
        const int to = (call->rank + i) % call->size;
        weft_plan_send(builder, weft_plan_input_block(builder, to), to);
    }
    weft_bcol_keep_own_block(call, builder);
}

static void alltoall(const weft_call_t *call, weft_builder_t *builder)
{
    const int me = call->rank;
    weft_plan_copy(builder, weft_plan_result_block(builder, me),
                   weft_plan_input_block(builder, me));
    for (int i = 1; i < call->size; i++) {
        const int to = (me + i) % call->size;
        weft_plan_send(builder, weft_plan_input_block(builder, to), to);
    }
    for (int i = 1; i < call->size; i++) {
        const int from = (me + call->size - i) % call->size;
        weft_plan_recv(builder, weft_plan_result_block(builder, from), from);
    }
}

static void neighbors(const weft_call_t *call, weft_builder_t *builder)
{
    const weft_blocks_t *sends = &call->shape->sends;
    const weft_blocks_t *receives = &call->shape->receives;
    for (int i = 0; i < sends->count; i++) {
        if (sends->at[i].peer != call->rank) {
            weft_plan_send(builder, weft_plan_input_block(builder, i), sends->at[i].peer);
        }
    }
    for (int i = 0, own = 0; i < receives->count; i++) {
        if (receives->at[i].peer != call->rank) {
            weft_plan_recv(builder, weft_plan_result_block(builder, i), receives->at[i].peer);
            continue;
        }
        while (own < sends->count && sends->at[own].peer != call->rank) {
            own++;
        }
        if (own == sends->count || sends->at[own].bytes != receives->at[i].bytes) {
            weft_plan_builder_fail(builder, WEFT_MISMATCH);
            return;
        }
        weft_plan_copy(builder, weft_plan_result_block(builder, i),
                       weft_plan_input_block(builder, own++));
    }
}

static const char *build_pairwise(const weft_call_t *call, weft_builder_t *builder)
{
    const weft_collective_t collective = call->shape->collective;
    if (weft_plan_collective_in(collective, WEFT_GATHERS)) {
        gather(call, builder);
    } else if (weft_plan_collective_in(collective, WEFT_SCATTERS)) {
        scatter(call, builder);
    } else if (weft_plan_collective_in(collective, WEFT_ALLTOALLS)) {
        alltoall(call, builder);
    } else {
        neighbors(call, builder);
    }
    return NULL;
}

const weft_entry_t weft_bcol_pairwise = {
    .name = "pairwise",
    .collectives = WEFT_GATHERS | WEFT_SCATTERS | WEFT_ALLTOALLS | WEFT_NEIGHBOR_COLLECTIVES,
    .bcols = WEFT_ALL_BCOLS,
    .traits = WEFT_SWAPS_BLOCKS,
    .build = build_pairwise,
};
