/* Allreduce and barrier by recursive k-ing (doubling, for k = 2). Each domain reduces to its
 * leader, the leaders exchange whole sums in groups of k, and each domain broadcasts. A leader
 * that does not fit the groups uses its neighbour as a proxy.
 * Cost: for D domains, about log_k D rounds of k - 1 whole messages from each leader, and two
 * more with proxies. That is half the rounds of a tree and more messages, so it suits small
 * ones.
 * Source: recursive doubling as in Thakur, Rabenseifner and Gropp, "Optimization of collective
 * communication operations in MPICH", 2005; any radix as in UCC's recursive k-nomial. */
#include "weft/bcol/patterns/subgroup.h"

/* The leaders that take part in the rounds. The first `paired` are proxies for a neighbour. */
typedef struct rounds {
    const weft_subgroup_t *leaders;
    int size;
    int paired;
    int radix;
} rounds_t;

static rounds_t plan_rounds(const weft_call_t *call, const weft_subgroup_t *leaders)
{
    int radix = weft_bcol_radix(call, weft_bcol_outermost_split(leaders, 0, leaders->size));
    radix += radix == 1;
    int power = 1;
    while (power <= leaders->size / radix) {
        power *= radix;
    }
    return (rounds_t){leaders, leaders->size / power * power, leaders->size % power, radix};
}

static weft_range_t run_rounds(weft_builder_t *builder, const rounds_t *rounds, int me,
                               weft_range_t sum)
{
    int *peers = weft_plan_builder_alloc(builder, (size_t) rounds->radix, sizeof *peers);
    for (int gap = 1, count = 1; peers != NULL && gap < rounds->size; gap *= count) {
        count = rounds->size / gap < rounds->radix ? rounds->size / gap : rounds->radix;
        const weft_subgroup_t round = {.size = count, .me = me / gap % count, .ranks = peers};
        for (int i = 0; i < count; i++) {
            const int member = me + (i - round.me) * gap;
            peers[i] = rounds->leaders
                           ->ranks[member + (member < rounds->paired ? member : rounds->paired)];
        }
        for (int i = 1; i < count; i++) {
            weft_plan_send(builder, sum, peers[(round.me + i) % count]);
        }
        weft_bcol_reduce_from_all(builder, &round, weft_plan_result(builder), sum);
        sum = weft_plan_result(builder);
    }
    return sum;
}

static void exchange(weft_builder_t *builder, const rounds_t *rounds, weft_range_t sum)
{
    const weft_range_t result = weft_plan_result(builder);
    const int me = rounds->leaders->me;
    if (me >= 2 * rounds->paired) {
        weft_plan_copy(builder, result, run_rounds(builder, rounds, me - rounds->paired, sum));
        return;
    }
    const int peer = rounds->leaders->ranks[me ^ 1];
    if (me % 2 == 1) {
        weft_plan_send(builder, sum, peer);
        weft_plan_recv(builder, result, peer);
    } else {
        weft_plan_recv_reduce(builder, result, sum, peer, false);
        run_rounds(builder, rounds, me / 2, result);
        weft_plan_send(builder, result, peer);
    }
}

static const char *build_recursive(const weft_call_t *call, weft_builder_t *builder)
{
    weft_tiers_t tiers;
    if (!weft_bcol_tiers(call, builder, &tiers)) {
        return NULL;
    }
    const rounds_t rounds = plan_rounds(call, &tiers.leaders);
    if (call->reproducible && rounds.paired > 0) {
        return "it reproduces sums only for a power of two of ranks";
    }
    const weft_tree_t domain = weft_bcol_tree(call, builder, &tiers.domain, tiers.domain.ranks[0]);
    const weft_range_t sum =
        weft_bcol_fan_in(builder, &domain, weft_plan_input(builder), weft_plan_result(builder));
    if (tiers.leaders.me != WEFT_NOBODY) {
        exchange(builder, &rounds, sum);
    }
    const weft_tree_t down = weft_bcol_down_tree(call, builder, &tiers.domain,
                                                 tiers.domain.ranks[0], call->shape->bytes);
    weft_bcol_fan_out(builder, &down, weft_plan_result(builder));
    return NULL;
}

const weft_entry_t weft_bcol_recursive = {
    .name = "recursive",
    .collectives = WEFT_BIT(WEFT_BARRIER) | WEFT_BIT(WEFT_ALLREDUCE),
    .bcols = WEFT_ALL_BCOLS,
    .traits = WEFT_KEEPS_ORDER | WEFT_REPRODUCES,
    .build = build_recursive,
};
