/* Trees over a subgroup. The outermost level divides its ranks into parts, such as hosts, whose
 * leaders form a k-nomial tree or a chain. The same is then done inside the part that holds this
 * rank, and so on, so a rank finds its own edges without building the whole tree. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/minmax.h"
#include "weft/bcol/patterns/subgroup.h"

enum { DEFAULT_RADIX = 4 };

typedef struct descent {
    const weft_subgroup_t *subgroup;
    int rotation;    /* picks the leader of a range that has none yet */
    bool multicasts; /* the levels inside a host are one flat level */
    int leader;      /* of the current range, which holds this rank */
    int *starts;     /* of that range's parts; then its end */
    weft_tree_t tree;
    weft_branch_t *children; /* the farthest first */
} descent_t;

int weft_bcol_radix(const weft_call_t *call, uint8_t split)
{
    if (call->reproducible) {
        return 2;
    }
    const size_t knob = split > WEFT_LEVEL_HOST ? call->knobs.radix : call->knobs.host_radix;
    return knob == 0 ? DEFAULT_RADIX : (int) weft_min(knob, weft_max((size_t) call->size, 2));
}

static int part_of(const descent_t *descent, int member)
{
    int part = 0;
    while (descent->starts[part + 1] <= member) {
        part++;
    }
    return part;
}

/* The leader of parts [first, last). */
static int leader_of(const descent_t *descent, int first, int last)
{
    const int start = descent->starts[first];
    const int end = descent->starts[last];
    const bool has_leader = start <= descent->leader && descent->leader < end;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no part is empty
    return has_leader ? descent->leader : start + descent->rotation % (end - start);
}

static weft_branch_t branch(const descent_t *descent, int first, int last)
{
    return (weft_branch_t){descent->subgroup->ranks[leader_of(descent, first, last)],
                           descent->starts[first], descent->starts[last]};
}

static void add_child(descent_t *descent, int first, int last)
{
    if (descent->leader == descent->subgroup->me) {
        descent->children[descent->tree.child_count++] = branch(descent, first, last);
    }
}

/* Enters parts [first, last), whose leader is a child of the member `parent`. */
static void enter_subtree(descent_t *descent, int first, int last, int parent)
{
    descent->tree.parent = descent->subgroup->ranks[parent];
    descent->tree.own = branch(descent, first, last);
    descent->leader = leader_of(descent, first, last);
}

/* Joins aligned blocks of 1, radix, radix^2, ... parts. */
static void descend_knomial(descent_t *descent, int count, int mine, int radix)
{
    int span = 1;
    while (span <= (count - 1) / radix) {
        span *= radix;
    }
    for (int first = 0, last = count; span > 0; span /= radix) {
        const int centre = part_of(descent, descent->leader) / span * span;
        const int own = mine / span * span;
        const int own_end = own + span < last ? own + span : last;
        if (own != centre) {
            enter_subtree(descent, own, own_end, descent->leader);
        } else {
            for (int part = (last - 1) / span * span; part > centre; part -= span) {
                add_child(descent, part, part + span < last ? part + span : last);
            }
            for (int part = first; part < centre; part += span) {
                add_child(descent, part, part + span);
            }
        }
        first = own;
        last = own_end;
    }
}

/* One chain that wraps around. If operands must stay in order, one on each side of the leader. */
static void descend_chain(descent_t *descent, int count, int mine, bool ordered)
{
    const int centre = part_of(descent, descent->leader);
    const bool leftward = ordered && mine < centre;
    if (mine != centre) {
        const int before = leftward ? mine + 1 : (mine > 0 ? mine : count) - 1;
        enter_subtree(descent, mine, mine + 1, leader_of(descent, before, before + 1));
    }
    const int next = ordered || mine + 1 < count ? mine + 1 : 0;
    if (!leftward && next != centre && next < count) {
        add_child(descent, next, next + 1);
    }
    if (ordered && mine <= centre && mine > 0) {
        add_child(descent, mine - 1, mine);
    }
}

static void descend(const weft_call_t *call, descent_t *descent)
{
    const weft_subgroup_t *subgroup = descent->subgroup;
    for (int first = 0, last = subgroup->size; last - first > 1;) {
        const uint8_t split = weft_bcol_outermost_split(subgroup, first, last);
        const bool is_flat = descent->multicasts && split <= WEFT_LEVEL_HOST;
        int count = 0;
        for (int i = first; i < last; i++) {
            if (i == first || is_flat || subgroup->splits[i] == split) {
                descent->starts[count++] = i;
            }
        }
        descent->starts[count] = last;

        const int mine = part_of(descent, subgroup->me);
        const int radix = is_flat ? count : weft_bcol_radix(call, split);
        if (radix == 1) {
            descend_chain(descent, count, mine, call->shape->ordered);
        } else {
            descend_knomial(descent, count, mine, radix);
        }
        first = descent->starts[mine];
        last = descent->starts[mine + 1];
    }
}

static weft_tree_t build_tree(const weft_call_t *call, weft_builder_t *builder,
                              const weft_subgroup_t *subgroup, int root, bool spread,
                              bool multicasts)
{
    const weft_tree_t none = {.me = WEFT_NOBODY, .parent = WEFT_NOBODY};
    if (subgroup->me == WEFT_NOBODY) {
        return none;
    }
    int top = 0;
    while (subgroup->ranks[top] != root) {
        top++;
        assert(top < subgroup->size);
    }
    descent_t descent = {
        .subgroup = subgroup,
        .rotation = spread ? top : 0,
        .multicasts = multicasts,
        .leader = top,
        .starts = reallocarray(NULL, (size_t) subgroup->size + 1, sizeof(int)),
        .tree = {.me = subgroup->me, .parent = WEFT_NOBODY, .own = {root, 0, subgroup->size}},
        .children = reallocarray(NULL, (size_t) subgroup->size, sizeof(weft_branch_t)),
    };
    weft_branch_t *children = NULL;
    if (descent.starts == NULL || descent.children == NULL) {
        weft_plan_builder_fail(builder, WEFT_NO_MEMORY);
    } else {
        descend(call, &descent);
        children =
            weft_plan_builder_alloc(builder, (size_t) descent.tree.child_count, sizeof *children);
    }
    for (int i = 0; children != NULL && i < descent.tree.child_count; i++) {
        children[i] = descent.children[descent.tree.child_count - 1 - i];
    }
    free(descent.starts);
    free(descent.children);
    descent.tree.children = children;
    return children == NULL ? none : descent.tree;
}

weft_tree_t weft_bcol_tree(const weft_call_t *call, weft_builder_t *builder,
                           const weft_subgroup_t *subgroup, int root)
{
    return build_tree(call, builder, subgroup, root, false, false);
}

weft_tree_t weft_bcol_spread_tree(const weft_call_t *call, weft_builder_t *builder,
                                  const weft_subgroup_t *subgroup, int root)
{
    return build_tree(call, builder, subgroup, root, true, false);
}

weft_tree_t weft_bcol_down_tree(const weft_call_t *call, weft_builder_t *builder,
                                const weft_subgroup_t *subgroup, int root, size_t bytes)
{
    enum { BYTES_PER_READER = 64 }; /* that take as long to copy as telling one does */
    const size_t least =
        weft_max(WEFT_FLAT_BYTES, (size_t) call->group->ranks_per_host * BYTES_PER_READER);
    const bool is_set = call->knobs.host_radix != 0 && call->shape->collective == WEFT_BCAST;
    return build_tree(call, builder, subgroup, root, false, bytes >= least && !is_set);
}

weft_tree_t weft_bcol_spread_down_tree(const weft_call_t *call, weft_builder_t *builder,
                                       const weft_subgroup_t *subgroup, int root)
{
    return build_tree(call, builder, subgroup, root, true,
                      call->knobs.host_radix == WEFT_UNBOUNDED);
}

weft_range_t weft_bcol_fan_in(weft_builder_t *builder, const weft_tree_t *tree, weft_range_t mine,
                              weft_range_t spare)
{
    if (tree->child_count > 0 && spare.bytes == 0) {
        spare = weft_plan_pipe(builder, mine.bytes);
    }
    weft_range_t sum = mine;
    for (int i = 0; i < tree->child_count; i++) {
        const weft_branch_t *child = &tree->children[i];
        weft_plan_recv_reduce(builder, spare, sum, child->rank, child->first < tree->me);
        sum = spare;
    }
    if (tree->parent != WEFT_NOBODY) {
        weft_plan_send(builder, sum, tree->parent);
    }
    return sum;
}

void weft_bcol_fan_out(weft_builder_t *builder, const weft_tree_t *tree, weft_range_t data)
{
    if (tree->parent != WEFT_NOBODY) {
        weft_plan_recv(builder, data, tree->parent);
    }
    /* The farthest first: they have the most left to do. */
    for (int i = tree->child_count - 1; i >= 0; i--) {
        weft_plan_send(builder, data, tree->children[i].rank);
    }
}
