/* Scan and exscan by recursive doubling. In round r, aligned groups of 2^r ranks pair up, and
 * the right one puts the left one's total before its prefixes. Between hosts, only their leaders
 * do that, with their hosts' totals. Each then hands its ranks what came before them.
 * Cost: for N ranks, ceil(log2 N) rounds, each with a whole message and up to two reductions. A
 * host sends one message in a round, however many ranks it has. It suits small messages. Source:
 * MPICH's recursive-doubling scan. */
#include "weft/bcol/patterns/subgroup.h"

typedef struct scan {
    weft_range_t result;
    weft_range_t total;  /* of my group, while a later round needs it */
    weft_range_t prefix; /* empty until an exscan has received something */
} scan_t;

static void take_left(weft_builder_t *builder, scan_t *scan, int peer, bool keep_total)
{
    const weft_range_t result = scan->result;
    if (keep_total) {
        const weft_range_t left = weft_plan_pipe(builder, result.bytes);
        const weft_range_t total = weft_plan_pipe(builder, result.bytes);
        weft_plan_send(builder, scan->total, peer);
        weft_plan_recv(builder, left, peer);
        weft_plan_reduce(builder, total, left, scan->total);
        scan->total = total;
        if (scan->prefix.bytes == 0) {
            weft_plan_copy(builder, result, left);
        } else {
            weft_plan_reduce(builder, result, left, scan->prefix);
        }
    } else if (scan->prefix.bytes == 0) {
        weft_plan_recv(builder, result, peer);
    } else {
        weft_plan_recv_reduce(builder, result, scan->prefix, peer, true);
    }
    scan->prefix = result;
}

static void give_right(weft_builder_t *builder, scan_t *scan, int peer, bool keep_total)
{
    weft_plan_send(builder, scan->total, peer);
    if (keep_total) {
        const weft_range_t total = weft_plan_pipe(builder, scan->total.bytes);
        weft_plan_recv_reduce(builder, total, scan->total, peer, false);
        scan->total = total;
    }
}

/* Leaves this rank's prefix over the subgroup in `result`. Returns false if there is none. */
static bool scan_subgroup(weft_builder_t *builder, const weft_subgroup_t *subgroup,
                          weft_range_t mine, weft_range_t result, bool inclusive)
{
    scan_t scan = {.result = result, .total = mine, .prefix = inclusive ? mine : (weft_range_t){0}};
    for (int gap = 1; gap < subgroup->size; gap *= 2) {
        const int peer = subgroup->me ^ gap;
        const bool ranks_beyond = (subgroup->me | gap | (gap - 1)) < subgroup->size - 1;
        if (peer < subgroup->me) {
            take_left(builder, &scan, subgroup->ranks[peer], ranks_beyond);
        } else if (peer < subgroup->size) {
            give_right(builder, &scan, subgroup->ranks[peer], ranks_beyond);
        }
    }
    if (scan.prefix.bytes > 0) {
        weft_plan_copy(builder, result, scan.prefix);
    }
    return scan.prefix.bytes > 0;
}

static void scan_by_hosts(const weft_call_t *call, weft_builder_t *builder,
                          const weft_tiers_t *tiers)
{
    const weft_range_t input = weft_plan_input(builder);
    const weft_range_t result = weft_plan_result(builder);
    const weft_tree_t tree = weft_bcol_tree(call, builder, &tiers->domain, tiers->domain.ranks[0]);
    const bool is_first = tiers->domain_index == 0;
    const bool is_last = tiers->domain_index == tiers->leaders.size - 1;
    const weft_range_t total =
        is_last ? input : weft_bcol_fan_in(builder, &tree, input, (weft_range_t){0});
    const weft_range_t before = is_first ? (weft_range_t){0} : weft_plan_pipe(builder, input.bytes);
    if (tiers->leaders.me != WEFT_NOBODY) {
        scan_subgroup(builder, &tiers->leaders, total, before, false);
    }
    const bool has_prefix =
        scan_subgroup(builder, &tiers->domain, input, result, call->shape->collective == WEFT_SCAN);
    if (is_first) {
        return;
    }
    weft_bcol_fan_out(builder, &tree, before);
    if (has_prefix) {
        weft_plan_reduce(builder, result, before, result);
    } else {
        weft_plan_copy(builder, result, before);
    }
}

static const char *build_recursive_scan(const weft_call_t *call, weft_builder_t *builder)
{
    const int hosts = call->hierarchy->host_count;
    weft_tiers_t tiers;
    if (hosts == 1 || hosts == call->size) {
        const weft_subgroup_t all = weft_bcol_subgroup_all(call);
        scan_subgroup(builder, &all, weft_plan_input(builder), weft_plan_result(builder),
                      call->shape->collective == WEFT_SCAN);
    } else if (weft_bcol_tiers(call, builder, &tiers)) {
        scan_by_hosts(call, builder, &tiers);
    }
    return NULL;
}

const weft_entry_t weft_bcol_recursive_scan = {
    .name = "recursive",
    .collectives = WEFT_SCANS,
    .bcols = WEFT_ALL_BCOLS,
    .traits = WEFT_KEEPS_ORDER | WEFT_REPRODUCES,
    .build = build_recursive_scan,
};
