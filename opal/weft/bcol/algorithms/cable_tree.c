/* Reduce, bcast, or one after the other, along a tree of shortest routes from the root's host. Each
 * host combines what it passes on, so no message is relayed by a member and each cable carries one.
 * In an allreduce, the root and its deepest child exchange their sums, which saves a hop.
 * Cost: for H hosts, H - 1 messages in each phase, and as many hops as the fabric's radius. It
 * suits small messages on rings, meshes and tori, where the partners of a textbook algorithm are
 * many hops apart.
 * Source: the breadth-first spanning tree. */
#include "weft/base/minmax.h"
#include "weft/bcol/patterns/subgroup.h"
#include "weft/fabric/epoch.h"
#include "weft/fabric/route.h"

enum { MAX_CHILDREN = 8, NO_HOST = -1 };

typedef struct host {
    int parent;
    int child_count;
    int reach; /* the links between the root and its farthest descendant */
} host_t;

static int leader_of(const weft_call_t *call, int host)
{
    const int root = call->shape->root;
    return call->hierarchy->host_of[root] == host ? root
                                                  : weft_bcol_rank_on(call->hierarchy, host, 0);
}

/* Hangs a host below the last member on its route from the root. `member_at` is by vertex, and has
 * 1 + the host there, or 0. */
static void attach_host(const weft_fabric_t *fabric, const int *member_at, weft_route_t route,
                        host_t *hosts, int host)
{
    for (int i = 0; i < route.length; i++) {
        const int member = member_at[weft_fabric_arc_tail(fabric, route.arcs[i])] - 1;
        if (member != NO_HOST) {
            hosts[host].parent = member;
            hosts[member].reach = (int) weft_max(hosts[member].reach, route.length);
        }
    }
}

/* Small calls do not follow later epochs. The net takes their messages round what fails then. */
static weft_link_set_t down_at_start(const weft_call_t *call, weft_builder_t *builder)
{
    const weft_epoch_t *epoch = call->group->setting->first_epoch;
    const int count = weft_fabric_epoch_count(epoch);
    int32_t *links = weft_plan_builder_alloc(builder, count, sizeof *links);
    weft_link_set_t down = {.links = links};
    for (; links != NULL && down.count < count; down.count++) {
        links[down.count] = epoch->links[down.count].link;
    }
    return down;
}

/* Returns why there is no such tree, or NULL. */
static const char *span_hosts(const weft_call_t *call, weft_link_set_t down, weft_router_t *router,
                              int *member_at, host_t *hosts)
{
    const weft_hierarchy_t *hierarchy = call->hierarchy;
    const int top = hierarchy->host_of[call->shape->root];
    for (int host = 0; host < hierarchy->host_count; host++) {
        member_at[hierarchy->host_vertex[host]] = 1 + host;
        hosts[host].parent = NO_HOST;
    }
    weft_fabric_router_search(router, hierarchy->host_vertex[top], &down);
    for (int host = 0; host < hierarchy->host_count; host++) {
        weft_route_t route;
        if (weft_fabric_router_route(router, hierarchy->host_vertex[host], &route) != WEFT_OK) {
            return "the fabric does not connect these hosts";
        }
        attach_host(call->group->setting->fabric, member_at, route, hosts, host);
        if (host != top && ++hosts[hosts[host].parent].child_count > MAX_CHILDREN) {
            return "too many hosts are one hop from another";
        }
    }
    return NULL;
}

/* Fills `children` with those of a host, the deepest last, and returns their number. */
static int list_children(const weft_call_t *call, const host_t *hosts, int parent,
                         weft_branch_t *children)
{
    int count = 0;
    int reaches[MAX_CHILDREN];
    for (int host = 0; host < call->hierarchy->host_count; host++) {
        if (hosts[host].parent != parent) {
            continue;
        }
        int place = count++;
        for (; place > 0 && reaches[place - 1] > hosts[host].reach; place--) {
            children[place] = children[place - 1];
            reaches[place] = reaches[place - 1];
        }
        children[place] = (weft_branch_t){.rank = leader_of(call, host)};
        reaches[place] = hosts[host].reach;
    }
    return count;
}

/* Cuts the edge between the root and its deepest child. Returns this rank's partner across it. */
static int split_at_top(const weft_call_t *call, const host_t *hosts, weft_tree_t *tree)
{
    const int root = call->shape->root;
    weft_branch_t children[MAX_CHILDREN] = {{0}};
    const int count = list_children(call, hosts, call->hierarchy->host_of[root], children);
    if (call->rank == root) {
        return children[--tree->child_count].rank;
    }
    if (count == 0 || call->rank != children[count - 1].rank) {
        return WEFT_NOBODY;
    }
    tree->parent = WEFT_NOBODY;
    return root;
}

static void follow_tree(const weft_call_t *call, weft_builder_t *builder, const host_t *hosts)
{
    const weft_collective_t collective = call->shape->collective;
    const int host = call->hierarchy->host_of[call->rank];
    const weft_subgroup_t local = weft_bcol_subgroup_host(call, host);
    const weft_tree_t inside = weft_bcol_tree(call, builder, &local, leader_of(call, host));
    weft_branch_t children[MAX_CHILDREN];
    weft_tree_t between = {.parent = WEFT_NOBODY, .children = children};
    if (call->rank == leader_of(call, host)) {
        between.child_count = list_children(call, hosts, host, children);
        if (hosts[host].parent != NO_HOST) {
            between.parent = leader_of(call, hosts[host].parent);
        }
    }
    const bool both_ways = collective != WEFT_BCAST && collective != WEFT_REDUCE;
    const int partner = both_ways ? split_at_top(call, hosts, &between) : WEFT_NOBODY;

    const weft_range_t result = weft_plan_result(builder);
    if (collective != WEFT_BCAST) {
        weft_range_t sum = weft_bcol_fan_in(builder, &inside, weft_plan_input(builder), result);
        sum = weft_bcol_fan_in(builder, &between, sum, result);
        if (partner != WEFT_NOBODY) {
            weft_plan_send(builder, sum, partner);
            weft_plan_recv_reduce(builder, result, sum, partner, partner == call->shape->root);
        }
    }
    if (collective != WEFT_REDUCE) {
        weft_bcol_fan_out(builder, &between, result);
        weft_bcol_fan_out(builder, &inside, result);
    }
}

static const char *build_cable_tree(const weft_call_t *call, weft_builder_t *builder)
{
    if (!weft_bcol_spans_fabric(call)) {
        return "it needs a fabric, and the host level";
    }
    const weft_fabric_t *fabric = call->group->setting->fabric;
    int *member_at = weft_plan_builder_alloc(builder, fabric->vertex_count, sizeof *member_at);
    host_t *hosts = weft_plan_builder_alloc(builder, call->hierarchy->host_count, sizeof *hosts);
    weft_router_t *router = weft_fabric_router_create(fabric);
    const char *declined = NULL;
    if (member_at == NULL || hosts == NULL || router == NULL) {
        weft_plan_builder_fail(builder, WEFT_NO_MEMORY);
    } else if ((declined = span_hosts(call, down_at_start(call, builder), router, member_at,
                                      hosts)) == NULL) {
        follow_tree(call, builder, hosts);
    }
    weft_fabric_router_destroy(router);
    return declined;
}

const weft_entry_t weft_bcol_cable_tree = {
    .name = "cables",
    .collectives = WEFT_BIT(WEFT_BARRIER) | WEFT_WHOLE_VECTOR,
    .bcols = WEFT_BIT(WEFT_BCOL_DIRECT),
    .ranks = {.min = 2},
    .build = build_cable_tree,
};
