#include "weft/packing/search.h"

#include <assert.h>
#include <stdlib.h>

#include "weft/base/array.h"
#include "weft/base/clock.h"
#include "weft/base/minmax.h"
#include "weft/base/scale.h"
#include "weft/packing/prices.h"
#include "weft/packing/rails.h"

enum {
    NS_PER_EFFORT = 12,     /* effort is counted in arcs looked at */
    LOOK_NS_PER_LINK = 500, /* for a subgraph and its bound */
    MAX_SPENT_NS = 400 * WEFT_MS,
    /* A try is due when the calls have lost this many times its cost, against the bound. */
    LOSS_PER_COST = 6,

    MAX_PARTS = 64,
    FEW_TERMINALS = 64,
    MIN_TAPERED = 8,
    MAX_TAPERED = 48,
    QUEUED_FRAGMENTS = 3,
};

/* The first is one guess. The others run through rising numbers of trees. */
enum { GUESS_ROUND, TAPERED_ROUND, QUICK_ROUND, THOROUGH_ROUND, ROUND_COUNT };

/* Prices alone favour chains even where a flat tree loads the links no more, so the thorough round
 * also tries higher prices for depth. */
static const uint64_t hop_penalties[] = {0, WEFT_FIXED_ONE / 16, WEFT_FIXED_ONE / 3,
                                         (uint64_t) 2 * WEFT_FIXED_ONE};

uint32_t weft_packing_first_look(const weft_fabric_t *fabric, uint64_t bytes)
{
    const uint64_t stated = fabric->link_count > 0 ? fabric->links[0].bits_per_second : 0;
    const uint64_t call_ns =
        weft_scale(8 * bytes, WEFT_SECOND, stated != 0 ? stated : WEFT_ASSUMED_BITS_PER_SECOND);
    return (uint32_t) weft_min(
        weft_scale(fabric->link_count, (uint64_t) LOSS_PER_COST * LOOK_NS_PER_LINK, call_ns + 1),
        WEFT_NEVER_DUE);
}

/* The predicted time, with two penalties. One is for depth: at each relay a fragment may queue
 * behind a window of others, or wait for a late host. The other is for a thin uplink that few hosts
 * feed, since one host's window seldom fills it. */
static uint64_t score_ns(const weft_profile_t *profile, uint64_t bytes)
{
    const weft_cost_t cost = weft_packing_cost(profile, bytes, 0);
    const uint64_t uplink_ns = weft_min(profile->uplink_ns, profile->peak_ns);
    const uint64_t idle_ns = weft_scale(uplink_ns, uplink_ns, 6 * profile->peak_ns + 1);
    return cost.ns + weft_scale(cost.fill_ns, QUEUED_FRAGMENTS, 1) +
           weft_scale(idle_ns, bytes, WEFT_NOMINAL_BYTES);
}

static uint64_t least_ns(const weft_search_t *search)
{
    return weft_scale(search->bound_ns, search->bytes, WEFT_NOMINAL_BYTES);
}

static uint64_t next_try_ns(const weft_search_t *search)
{
    const uint64_t growths = (uint64_t) search->next.parts * search->next.passes;
    return weft_scale(weft_packing_effort(search->subgraph, search->demand),
                      growths * NS_PER_EFFORT * search->sharers, 1);
}

static void set_next(weft_search_t *search, size_t parts)
{
    static const int passes[ROUND_COUNT] = {2, 1, 3, 12};
    const uint64_t penalty = weft_packing_cost_of_hop(search->subgraph, least_ns(search));
    search->next = (weft_packing_goal_t){
        .parts = (int) weft_min(parts, MAX_PARTS),
        .passes = passes[search->round],
        .tapered = search->round == TAPERED_ROUND,
        .bound_ns = search->bound_ns,
        .hop_penalty = weft_max(hop_penalties[search->variant], penalty),
    };
}

/* `present_ns` is what a call takes without the next try. */
static void schedule_next(weft_search_t *search, uint64_t present_ns)
{
    const uint64_t loss_ns = present_ns - weft_min(present_ns, least_ns(search));
    search->debt +=
        weft_scale(next_try_ns(search), (uint64_t) LOSS_PER_COST * WEFT_FIXED_ONE, loss_ns + 1);
    search->next_due = (uint32_t) weft_min(search->debt / WEFT_FIXED_ONE, WEFT_NEVER_DUE);
}

/* Enough trees to give the thinnest of the first terminal's links one, within reason. An allreduce
 * needs two, since the leaves of one tree send half as much as its other hosts. */
static size_t guess_parts(const weft_search_t *search)
{
    enum { MOST = 8 };
    const weft_subgraph_t *subgraph = search->subgraph;
    const weft_out_arcs_t *ports = &subgraph->out_arcs[subgraph->vertex_of[0]];
    const uint64_t capacity = weft_packing_subgraph_capacity(subgraph, subgraph->vertex_of[0]);
    uint64_t parts = search->demand->pattern == WEFT_PATTERN_ALLREDUCE ? 2 : 1;
    for (int i = 0; i < ports->count; i++) {
        const uint64_t rate = subgraph->rates[ports->arcs[i] / 2];
        parts = weft_max(parts, (capacity + rate / 2) / rate);
    }
    return weft_min(parts, MOST);
}

void weft_packing_search_begin(weft_search_t *search)
{
    search->best_ns = UINT64_MAX;
    search->textbook_ns = weft_packing_cost_of_textbook(search->subgraph, search->demand,
                                                        search->bound_ns, search->bytes);
    set_next(search, search->parts != 0 ? search->parts : guess_parts(search));
    while (search->parts == 0 && search->next.parts > 1 && next_try_ns(search) > MAX_SPENT_NS) {
        search->next.parts /= 2;
    }
    schedule_next(search, search->textbook_ns);
    const bool is_too_slow = weft_packing_takes_paths(search->demand) &&
                             next_try_ns(search) / search->next.parts > MAX_SPENT_NS;
    search->first_due = is_too_slow ? WEFT_NEVER_DUE : weft_min(search->next_due, INT32_MAX);
    search->next_due = search->first_due;
}

/* 1, 2, 3, 4, 6, 8, 12, ...: an even load often needs a multiple of the hosts' degree. */
static int more_parts(int parts)
{
    const bool power_of_two = (parts & (parts - 1)) == 0;
    return parts == 1 ? 2 : parts + parts / (power_of_two ? 2 : 3);
}

/* At the bound, other trees may still be shallower, or have more hosts feed an uplink. An
 * alltoall's paths are short already, and start at every host. */
static bool is_round_done(const weft_search_t *search)
{
    const weft_search_result_t *best = &search->results[search->result_count - 1];
    const bool at_bound = weft_packing_is_at_bound(best->packing, &search->next);
    if (at_bound && ((best->profile.depth == 1 && best->profile.uplink_ns == 0) ||
                     search->demand->pattern == WEFT_PATTERN_ALLTOALL)) {
        return true;
    }
    if (search->round == TAPERED_ROUND) { /* for a group that cannot afford many passes */
        return at_bound || search->subgraph->terminal_count <= FEW_TERMINALS ||
               search->parts != 0 || search->next.parts > MAX_TAPERED;
    }
    return search->misses > (at_bound ? 3 : search->round == QUICK_ROUND ? 5 : MAX_PARTS);
}

/* No later try may make its call slower than a textbook algorithm, or else by over a quarter. */
static bool can_afford_next(const weft_search_t *search)
{
    const uint64_t saving_ns = search->textbook_ns - weft_min(search->textbook_ns, search->best_ns);
    const uint64_t ns = next_try_ns(search);
    return ns <= weft_max(saving_ns, search->best_ns / 4) && search->spent + ns <= MAX_SPENT_NS;
}

/* Moves on within the round, and returns false at its end. */
static bool step_in_round(weft_search_t *search)
{
    const int variants =
        search->round == THOROUGH_ROUND && search->subgraph->terminal_count <= FEW_TERMINALS
            ? sizeof hop_penalties / sizeof *hop_penalties
            : 1;
    if (++search->variant < variants) {
        set_next(search, search->next.parts);
        return true;
    }
    search->variant = 0;
    search->misses++;
    if (search->round == GUESS_ROUND || search->parts != 0 || search->next.parts == MAX_PARTS) {
        return false;
    }
    set_next(search, search->round == TAPERED_ROUND ? search->next.parts * 5 / 2 - 1
                                                    : more_parts(search->next.parts));
    return true;
}

static void choose_next(weft_search_t *search)
{
    bool found = step_in_round(search) && !is_round_done(search) && can_afford_next(search);
    while (!found && ++search->round < ROUND_COUNT) {
        const size_t fewest = search->round == TAPERED_ROUND ? MIN_TAPERED : 1;
        search->variant = search->misses = 0;
        set_next(search, search->parts != 0 ? search->parts : fewest);
        found = !is_round_done(search) && can_afford_next(search);
    }
    if (found) {
        schedule_next(search, search->best_ns);
    } else {
        search->next_due = WEFT_NEVER_DUE;
    }
}

/* Takes `packing`, and keeps it if it is the best so far. */
static weft_status_t judge_packing(weft_search_t *search, weft_packing_t *packing)
{
    weft_search_result_t result = {.due = search->next_due, .packing = packing};
    weft_status_t status = weft_packing_profile(search->subgraph, packing, &result.profile);
    uint64_t ns = status == WEFT_OK ? score_ns(&result.profile, search->bytes) : UINT64_MAX;
    if (status == WEFT_OK && packing->is_rings) { /* nothing queues, and nothing collides */
        ns = weft_scale(weft_packing_cost(&result.profile, search->bytes, 0).ns, 7, 8);
    }
    /* A later try must be 0.5% better: the model is no more precise than that. */
    if (ns < search->best_ns - search->best_ns / 200) {
        weft_search_result_t *results =
            weft_array_grow(search->results, search->result_count, sizeof *results);
        if (results != NULL) {
            search->results = results;
            results[search->result_count++] = result;
            search->best_ns = ns;
            search->misses = -1;
            result.packing = NULL;
        }
        status = results != NULL ? WEFT_OK : WEFT_NO_MEMORY;
    }
    weft_packing_destroy(result.packing);
    return status;
}

static weft_status_t try_next(weft_search_t *search)
{
    weft_packing_t *packing = NULL;
    weft_status_t status = WEFT_OK;
    if (search->round == GUESS_ROUND && search->parts == 0) {
        status = weft_packing_rails_create(search->subgraph, search->demand, &packing);
        status = packing != NULL ? judge_packing(search, packing) : status;
    }
    if (status == WEFT_OK) {
        status = weft_packing_create(search->subgraph, search->demand, &search->next, &packing);
    }
    if (status == WEFT_OK) {
        status = judge_packing(search, packing);
    }
    if (status == WEFT_OK) {
        search->spent += next_try_ns(search);
        choose_next(search);
    }
    return status;
}

weft_status_t weft_packing_search_result(weft_search_t *search, uint32_t calls,
                                         const weft_search_result_t **result, uint32_t *end)
{
    assert(search->first_due != WEFT_NEVER_DUE);
    while (search->result_count == 0 ||
           (search->next_due <= calls && search->next_due != WEFT_NEVER_DUE)) {
        const weft_status_t status = try_next(search);
        if (status != WEFT_OK) {
            return status;
        }
    }
    int index = search->result_count - 1;
    *end = search->next_due;
    for (; index > 0 && search->results[index].due > calls; index--) {
        *end = search->results[index].due;
    }
    *result = &search->results[index];
    return WEFT_OK;
}

void weft_packing_search_clear(weft_search_t *search)
{
    for (int i = 0; i < search->result_count; i++) {
        weft_packing_destroy(search->results[i].packing);
    }
    free(search->results);
}
