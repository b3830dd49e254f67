/* The pieces that hierarchical algorithms are made of: subgroups of ranks, trees over a subgroup,
 * and fan-in and fan-out along a tree. For a rank outside the subgroup, they do nothing. */
#ifndef WEFT_BCOL_PATTERNS_SUBGROUP_H
#define WEFT_BCOL_PATTERNS_SUBGROUP_H

#include "weft/bcol/bcol.h"

enum { WEFT_NOBODY = -1 };

typedef struct weft_subgroup {
    int size;
    int me; /* this rank's index in `ranks`, or WEFT_NOBODY */
    const int *ranks;
    const uint8_t *splits; /* as in weft_hierarchy_t */
} weft_subgroup_t;

/* All ranks, in the hierarchy's order. */
weft_subgroup_t weft_bcol_subgroup_all(const weft_call_t *call);

/* The ranks of one of the hierarchy's hosts. */
weft_subgroup_t weft_bcol_subgroup_host(const weft_call_t *call, int host);

/* The group as domains and their leaders. The domains are the hosts. On a single host they are the
 * outermost objects that divide it, such as sockets, or else single ranks. The first rank leads. */
typedef struct weft_tiers {
    weft_subgroup_t leaders;
    weft_subgroup_t domain; /* this rank's */
    int domain_index;
    const int *starts; /* by domain: its first position in the hierarchy; then the group's size */
} weft_tiers_t;

/* False if the builder fails. */
bool weft_bcol_tiers(const weft_call_t *call, weft_builder_t *builder, weft_tiers_t *tiers);

/* The greatest of the splits inside [first, last) of a subgroup. */
uint8_t weft_bcol_outermost_split(const weft_subgroup_t *subgroup, int first, int last);

/* The radix for a level with this split: the call's knob, or else 4; but 2 if reproducible. */
int weft_bcol_radix(const weft_call_t *call, uint8_t split);

/* The ranks at indices [first, last) of a subgroup, reached through `rank`. */
typedef struct weft_branch {
    int rank;
    int first;
    int last;
} weft_branch_t;

/* This rank's part of a tree. */
typedef struct weft_tree {
    int me;            /* as in the subgroup */
    int parent;        /* a rank; WEFT_NOBODY at the root */
    weft_branch_t own; /* this rank and all below it */
    int child_count;
    const weft_branch_t *children; /* the nearest first */
} weft_tree_t;

/* A tree over `subgroup`, rooted at the rank `root`, that enters each object of the hierarchy once.
 * Each level is a k-nomial tree or a chain, as the call's knobs say. It meets WEFT_KEEPS_ORDER and
 * WEFT_REPRODUCES. A branch is a range of the subgroup unless a level is a chain. It lives as long
 * as the builder. */
weft_tree_t weft_bcol_tree(const weft_call_t *call, weft_builder_t *builder,
                           const weft_subgroup_t *subgroup, int root);

/* The same, but the leader of each subtree varies with the root, so that trees with different roots
 * share the work. */
weft_tree_t weft_bcol_spread_tree(const weft_call_t *call, weft_builder_t *builder,
                                  const weft_subgroup_t *subgroup, int root);

/* Below this size a tree beats one multicast to a whole host, though it copies at every level. */
enum { WEFT_FLAT_BYTES = 4096 };

/* weft_bcol_tree for fanning out `bytes`. If they are many, it is flat inside each host, unless a
 * bcast's rule says otherwise. */
weft_tree_t weft_bcol_down_tree(const weft_call_t *call, weft_builder_t *builder,
                                const weft_subgroup_t *subgroup, int root, size_t bytes);

/* weft_bcol_spread_tree for fanning out. With an unbounded `host_radix`, it is flat inside each
 * host. */
weft_tree_t weft_bcol_spread_down_tree(const weft_call_t *call, weft_builder_t *builder,
                                       const weft_subgroup_t *subgroup, int root);

/* Reduces every member's `mine` to the root, and returns where this rank's part of the sum is:
 * `mine` if it has no children, and otherwise `spare`, or a new pipe if `spare` is empty. */
weft_range_t weft_bcol_fan_in(weft_builder_t *builder, const weft_tree_t *tree, weft_range_t mine,
                              weft_range_t spare);

/* Copies the root's `data` to every other member's. */
void weft_bcol_fan_out(weft_builder_t *builder, const weft_tree_t *tree, weft_range_t data);

/* Receives an operand from every other member, and combines them with `mine` into `target` from
 * left to right, so that all who do this get the same bits. */
void weft_bcol_reduce_from_all(weft_builder_t *builder, const weft_subgroup_t *subgroup,
                               weft_range_t target, weft_range_t mine);

/* Moves one block between two ranks, which may be the same; other ranks do nothing. `source`
 * matters only at `from` and `target` only at `to`. Gathers and scatters are loops of this. */
void weft_bcol_move(const weft_call_t *call, weft_builder_t *builder, weft_range_t target, int to,
                    weft_range_t source, int from);

/* In any gather, scatter or alltoall: this rank's block for a peer, where a peer's block
 * goes, and the copy of its own block. */
weft_range_t weft_bcol_block_to(const weft_call_t *call, const weft_builder_t *builder,
                                int receiver);
weft_range_t weft_bcol_block_from(const weft_call_t *call, const weft_builder_t *builder,
                                  int sender);
void weft_bcol_keep_own_block(const weft_call_t *call, weft_builder_t *builder);

#endif
