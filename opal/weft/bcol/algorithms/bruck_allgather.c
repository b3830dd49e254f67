/* Bruck's allgather between domains. Each gathers to its leader; in every round a leader
 * multiplies the blocks that it holds by k; then each domain broadcasts.
 * Cost: for D domains, ceil(log_k D) rounds of k - 1 messages, beside the trees. A block enters
 * each domain once. Every rank stages all blocks, so it suits small ones.
 * Source: Bruck et al., "Efficient algorithms for all-to-all communications in multiport
 * message-passing systems", 1997. */
#include "weft/bcol/patterns/staging.h"

/* The blocks of domains [first, last), where indices wrap around once. */
static weft_range_t domain_blocks(const weft_tiers_t *tiers, const weft_staging_t *staging,
                                  int first, int last)
{
    const int count = tiers->leaders.size;
    const int ranks = tiers->starts[count];
    return weft_bcol_staging_part(staging, first / count * ranks + tiers->starts[first % count],
                                  last / count * ranks + tiers->starts[last % count]);
}

/* For a power of two of domains. Each message has a reply, which carries its TCP ACK. */
static void recursive_doubling(weft_builder_t *builder, const weft_tiers_t *tiers,
                               const weft_staging_t *staging)
{
    const weft_subgroup_t *leaders = &tiers->leaders;
    for (int held = 1; held < leaders->size; held *= 2) {
        const int peer = leaders->ranks[leaders->me ^ held];
        const int mine = leaders->me / held * held;
        const int theirs = mine ^ held;
        weft_plan_send(builder, domain_blocks(tiers, staging, mine, mine + held), peer);
        weft_plan_recv(builder, domain_blocks(tiers, staging, theirs, theirs + held), peer);
    }
}

static void bruck_rounds(weft_builder_t *builder, const weft_tiers_t *tiers,
                         const weft_staging_t *staging, int radix)
{
    const weft_subgroup_t *leaders = &tiers->leaders;
    const int count = leaders->size;
    const int me = leaders->me;
    for (int held = 1, gap = 1; held < count; held = gap) {
        for (int i = 1; i < radix && gap < count; i++, gap += held) {
            const int length = held < count - gap ? held : count - gap;
            weft_plan_send(builder, domain_blocks(tiers, staging, me, me + length),
                           leaders->ranks[(me + count - gap) % count]);
            weft_plan_recv(builder, domain_blocks(tiers, staging, me + gap, me + gap + length),
                           leaders->ranks[(me + gap) % count]);
        }
    }
}

static const char *build_bruck_allgather(const weft_call_t *call, weft_builder_t *builder)
{
    if (!weft_bcol_staging_fits(call)) {
        return WEFT_TOO_LARGE_TO_STAGE;
    }
    weft_tiers_t tiers;
    weft_staging_t staging;
    if (!weft_bcol_tiers(call, builder, &tiers)) {
        return NULL;
    }
    const int count = tiers.leaders.size;
    int radix = weft_bcol_radix(call, weft_bcol_outermost_split(&tiers.leaders, 0, count));
    radix += radix == 1;
    const bool swaps = radix == 2 && (count & (count - 1)) == 0;
    const int first = swaps ? 0 : tiers.starts[tiers.domain_index];
    const weft_tree_t domain =
        weft_bcol_staging_tree(call, builder, &tiers.domain, tiers.domain.ranks[0]);
    if (!weft_bcol_staging_create(call, builder, first, first + call->size, &staging)) {
        return NULL;
    }
    weft_bcol_staging_gather(builder, &domain, &staging);
    if (tiers.leaders.me != WEFT_NOBODY && swaps) {
        recursive_doubling(builder, &tiers, &staging);
    } else if (tiers.leaders.me != WEFT_NOBODY) {
        bruck_rounds(builder, &tiers, &staging, radix);
    }
    weft_bcol_staging_distribute(call, builder, &tiers.domain, &staging);
    return NULL;
}

const weft_entry_t weft_bcol_bruck_allgather = {
    .name = "bruck",
    .collectives = WEFT_ALLGATHERS,
    .bcols = WEFT_ALL_BCOLS,
    .build = build_bruck_allgather,
};
