#include "weft/bcol/planner.h"

#include <stdlib.h>

#include "weft/base/debug.h"
#include "weft/base/minmax.h"
#include "weft/bcol/cache.h"

struct weft_planner {
    weft_group_t group;
    int rank;
    weft_cache_t cache;
};

/* The choice of an algorithm for one call. */
typedef struct selection {
    weft_call_t call;
    unsigned bcols; /* those that may serve the group */
    size_t facts[WEFT_FACT_COUNT];
    weft_explanation_t *explanation;
    weft_plan_t *plan;
} selection_t;

weft_status_t weft_bcol_planner_create(const weft_setting_t *setting, const weft_place_t *places,
                                       int size, int rank, weft_planner_t **planner)
{
    weft_planner_t *made = calloc(1, sizeof *made);
    if (made == NULL || weft_bcol_group_init(&made->group, setting, places, size) != WEFT_OK) {
        free(made);
        return WEFT_NO_MEMORY;
    }
    made->rank = rank;
    weft_lru_init(&made->cache.plans);
    *planner = made;
    return WEFT_OK;
}

weft_status_t weft_bcol_planner_create_like(const weft_setting_t *setting,
                                            const weft_group_t *model, int rank,
                                            weft_planner_t **planner)
{
    weft_planner_t *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return WEFT_NO_MEMORY;
    }
    weft_bcol_group_init_like(&made->group, setting, model);
    made->rank = rank;
    weft_lru_init(&made->cache.plans);
    *planner = made;
    return WEFT_OK;
}

weft_group_t *weft_bcol_planner_group(weft_planner_t *planner)
{
    return &planner->group;
}

static unsigned serving_bcols(const weft_group_t *group)
{
    const bool suits[WEFT_BCOL_COUNT] = {
        [WEFT_BCOL_SHM] = group->host_count == 1,
        [WEFT_BCOL_DIRECT] = group->host_count > 1 && weft_bcol_group_is_cabled(group),
        [WEFT_BCOL_SWITCHED] = true,
    };
    unsigned bcols = 0;
    for (weft_bcol_id_t bcol = 0; bcol < WEFT_BCOL_COUNT; bcol++) {
        bcols |=
            suits[bcol] && weft_bcol_table_allows(group->setting->table, bcol) ? WEFT_BIT(bcol) : 0;
    }
    return bcols;
}

bool weft_bcol_planner_serves(weft_planner_t *planner)
{
    return serving_bcols(&planner->group) != 0;
}

/* Why a rule that fits the call cannot serve it, or NULL. */
static const char *why_rule_cannot_serve(const selection_t *selection, const weft_rule_t *rule)
{
    const weft_call_t *call = &selection->call;
    const unsigned traits = rule->entry->traits;
    if ((rule->bcols & selection->bcols) == 0) {
        return "its bcol does not serve this group";
    }
    if (call->shape->ordered && !(traits & WEFT_KEEPS_ORDER)) {
        return "the op does not commute, and it reorders operands";
    }
    if (call->reproducible && !(traits & WEFT_REPRODUCES)) {
        return "its sums are not reproducible";
    }
    if (call->shape->in_place && !(traits & WEFT_SWAPS_BLOCKS) &&
        weft_plan_collective_in(call->shape->collective, WEFT_ALLTOALLS)) {
        return "it cannot work in place";
    }
    if ((traits & WEFT_NEEDS_FABRIC) && !weft_bcol_spans_fabric(call)) {
        return "it needs a fabric, and the host level";
    }
    return NULL;
}

/* Returns NULL if there is no room, which happens only when dozens of the user's rules fail. */
static weft_verdict_t *add_verdict(selection_t *selection, const weft_rule_t *rule, int room)
{
    weft_explanation_t *explanation = selection->explanation;
    if (explanation->count >= room) {
        return NULL;
    }
    const unsigned serving = rule->bcols & selection->bcols;
    const weft_bcol_id_t best = weft_bcol_best(serving ? serving : rule->bcols);
    weft_verdict_t *verdict = &explanation->verdicts[explanation->count++];
    *verdict = (weft_verdict_t){
        .choice = {rule->entry, best, rule->knobs, 0},
        .origin = rule->origin,
        .lost = why_rule_cannot_serve(selection, rule),
    };
    verdict->algorithm =
        weft_bcol_table_algorithm(selection->call.group->setting->table, &verdict->choice);
    return verdict;
}

/* Sets *best to one of the verdicts from `first` on that have not lost, or to -1. */
static weft_status_t pick_verdict(selection_t *selection, int first, int *best)
{
    weft_verdict_t *verdicts = selection->explanation->verdicts;
    weft_choice_t choices[WEFT_MAX_VERDICTS];
    int indices[WEFT_MAX_VERDICTS];
    int count = 0;
    for (int i = first; i < selection->explanation->count; i++) {
        if (verdicts[i].lost == NULL) {
            indices[count] = i;
            choices[count++] = verdicts[i].choice;
        }
    }
    int choice = 0;
    weft_status_t status = WEFT_OK;
    if (count > 0 && weft_bcol_spans_fabric(&selection->call)) {
        status = weft_bcol_choose_by_cost(&selection->call, choices, count, &choice);
    }
    for (int i = 0; i < count; i++) {
        verdicts[indices[i]].choice = choices[i];
    }
    *best = choice < count ? indices[choice] : -1;
    return status;
}

/* Builds the best of the verdicts from `first` on, unless all decline. */
static weft_status_t build_best(selection_t *selection, int first)
{
    for (;;) {
        int best = -1;
        weft_status_t status = pick_verdict(selection, first, &best);
        if (status != WEFT_OK || best < 0) {
            return status;
        }
        weft_verdict_t *verdict = &selection->explanation->verdicts[best];
        status = weft_bcol_choice_build(&verdict->choice, &selection->call, &selection->plan,
                                        &verdict->lost);
        if (verdict->lost == NULL) {
            selection->explanation->chosen = best;
            return status;
        }
        if (status != WEFT_UNAVAILABLE) {
            return status;
        }
    }
}

static bool is_listed(const weft_explanation_t *explanation, int first, const weft_entry_t *entry)
{
    bool listed = false;
    for (int i = first; i < explanation->count; i++) {
        listed |= explanation->verdicts[i].choice.entry == entry;
    }
    return listed;
}

static void explain_losers(weft_explanation_t *explanation, bool forced)
{
    const double best_us = explanation->verdicts[explanation->chosen].choice.predicted_us;
    for (int i = 0; i < explanation->count; i++) {
        weft_verdict_t *verdict = &explanation->verdicts[i];
        if (i == explanation->chosen || verdict->lost != NULL) {
            continue;
        }
        if (forced) {
            verdict->lost = "the user's rule comes first";
        } else if (i < explanation->chosen || verdict->choice.predicted_us > best_us) {
            verdict->lost = "the cost model expects it to be slower";
        } else {
            verdict->lost = "it comes later in the table";
        }
    }
}

/* The user's rules are tried one by one. Then every entry competes, under its first rule. */
static weft_status_t select_plan(selection_t *selection)
{
    const weft_call_t *call = &selection->call;
    const weft_rules_t rules =
        weft_bcol_table_rules(call->group->setting->table, call->shape->collective);
    weft_explanation_t *explanation = selection->explanation;
    weft_status_t status = WEFT_OK;
    int users = 0;
    bool defaulted = false;
    for (int i = 0; i < rules.count && status == WEFT_OK; i++) {
        const weft_rule_t *rule = &rules.at[i];
        if (!weft_bcol_rule_applies(rule, selection->facts)) {
            continue;
        }
        if (rule->entry == &weft_bcol_default_entry) {
            defaulted = true;
        } else if (!rule->from_user && !is_listed(explanation, users, rule->entry)) {
            add_verdict(selection, rule, WEFT_MAX_VERDICTS);
        } else if (rule->from_user && !defaulted && selection->plan == NULL &&
                   add_verdict(selection, rule, WEFT_MAX_VERDICTS / 2) != NULL) {
            status = build_best(selection, users++);
        }
    }
    const bool forced = selection->plan != NULL;
    if (status == WEFT_OK && !forced) {
        status = build_best(selection, users);
    }
    if (selection->plan == NULL) {
        return status != WEFT_OK ? status : WEFT_UNAVAILABLE;
    }
    if (users > 0 && explanation->chosen > 0) {
        selection->plan->unmet_rule = explanation->verdicts[0].origin;
        selection->plan->unmet_because = explanation->verdicts[0].lost;
    }
    explain_losers(explanation, forced);
    return WEFT_OK;
}

static void list_facts(const weft_group_t *group, size_t bytes, size_t facts[WEFT_FACT_COUNT])
{
    facts[WEFT_FACT_RANKS] = (size_t) group->size;
    facts[WEFT_FACT_HOSTS] = (size_t) group->host_count;
    facts[WEFT_FACT_RANKS_PER_HOST] = (size_t) group->ranks_per_host;
    facts[WEFT_FACT_CROWDED] = group->setting->crowded;
    facts[WEFT_FACT_BYTES] = bytes;
}

weft_status_t weft_bcol_planner_build(weft_planner_t *planner, int rank, const weft_shape_t *shape,
                                      weft_explanation_t *explanation, weft_plan_t **plan)
{
    weft_group_t *group = &planner->group;
    *plan = NULL;
    const bool reproducible = group->setting->reproducible && shape->inexact &&
                              weft_plan_collective_in(shape->collective, WEFT_REDUCTIONS);
    const bool keeps_order =
        shape->ordered || weft_plan_collective_in(shape->collective, WEFT_SCANS);
    const weft_arrangement_t by_order = keeps_order ? WEFT_BY_RUNS : WEFT_BY_PLACE;
    const weft_hierarchy_t *hierarchy =
        weft_bcol_group_hierarchy(group, reproducible ? WEFT_BY_RANK : by_order);
    if (hierarchy == NULL) {
        return WEFT_NO_MEMORY;
    }
    weft_tenure_t tenure = {.last = UINT32_MAX};
    selection_t selection = {
        .call = {shape, group, hierarchy, group->size, rank, .reproducible = reproducible,
                 .tenure = &tenure},
        .bcols = serving_bcols(group),

        .explanation = explanation,
    };
    list_facts(group, shape->bytes, selection.facts);
    explanation->count = 0;
    explanation->chosen = 0;
    const weft_status_t status = select_plan(&selection);
    *plan = selection.plan;
    if (*plan != NULL) {
        (*plan)->tenure = tenure;
    }
    return status;
}

static void log_selection(const weft_group_t *group, const weft_shape_t *shape,
                          const weft_explanation_t *explanation)
{
    for (int i = 0; weft_debug_is_on(WEFT_LAYER_BCOL) && i < explanation->count; i++) {
        const weft_verdict_t *verdict = &explanation->verdicts[i];
        weft_debug(WEFT_LAYER_BCOL, "%s of %zu bytes, %d ranks on %d hosts: %s (%s) %s%s",
                   weft_plan_collective_name(shape->collective), shape->bytes, group->size,
                   group->host_count, verdict->algorithm,
                   *verdict->origin != '\0' ? verdict->origin : "no rule",
                   verdict->lost == NULL ? "is chosen" : "is not: ",
                   verdict->lost == NULL ? "" : verdict->lost);
    }
}

/* The sizes around this one for which the same rules fit, up to the first that must serve. */
static weft_interval_t span_of_rules(const weft_group_t *group, weft_collective_t collective,
                                     size_t bytes)
{
    weft_interval_t span = {0, SIZE_MAX};
    const weft_rules_t rules = weft_bcol_table_rules(group->setting->table, collective);
    for (const weft_rule_t *rule = rules.at; rule < rules.at + rules.count; rule++) {
        const weft_interval_t sizes = rule->when[WEFT_FACT_BYTES];
        size_t facts[WEFT_FACT_COUNT];
        list_facts(group, sizes.min, facts);
        if (!weft_bcol_rule_applies(rule, facts)) {
            continue;
        }
        if (bytes < sizes.min) {
            span.max = weft_min(span.max, sizes.min);
        } else if (bytes >= sizes.max) {
            span.min = weft_max(span.min, sizes.max);
        } else {
            span = (weft_interval_t){weft_max(span.min, sizes.min), weft_min(span.max, sizes.max)};
            if (rule->entry != &weft_bcol_default_entry &&
                (rule->bcols & WEFT_BIT(WEFT_BCOL_SHM)) != 0) {
                break;
            }
        }
    }
    return span;
}

/* On one host, building a plan would take longer than a small call does. */
static bool is_resizable(const weft_planner_t *planner, weft_collective_t collective)
{
    enum {
        RESIZABLE = WEFT_BIT(WEFT_GATHERV) | WEFT_BIT(WEFT_SCATTERV) | WEFT_BIT(WEFT_ALLGATHERV) |
                    WEFT_BIT(WEFT_ALLTOALLV) | WEFT_BIT(WEFT_ALLTOALLW)
    };
    return planner->group.host_count == 1 && weft_plan_collective_in(collective, RESIZABLE);
}

/* Returns NULL unless the latest plan of the collective can be given the new counts. */
static weft_plan_t *resize_latest(weft_planner_t *planner, const weft_shape_t *shape)
{
    const weft_shape_t *old = NULL;
    weft_plan_t *latest = is_resizable(planner, shape->collective)
                              ? weft_bcol_cache_latest(&planner->cache, shape->collective, &old)
                              : NULL;
    return latest != NULL ? weft_plan_resize(weft_plan_retain(latest), planner->rank, old, shape)
                          : NULL;
}

weft_status_t weft_bcol_planner_get(weft_planner_t *planner, const weft_shape_t *shape,
                                    weft_plan_t **plan)
{
    weft_plan_t *cached = weft_bcol_cache_find(&planner->cache, shape);
    if (cached != NULL) {
        *plan = weft_plan_retain(cached);
        return WEFT_OK;
    }
    if ((*plan = resize_latest(planner, shape)) != NULL) {
        return WEFT_OK;
    }
    weft_explanation_t explanation;
    const weft_status_t status =
        weft_bcol_planner_build(planner, planner->rank, shape, &explanation, plan);
    if (status == WEFT_OK) {
        if (is_resizable(planner, shape->collective) && (*plan)->unmet_rule == NULL) {
            (*plan)->resizable = span_of_rules(&planner->group, shape->collective, shape->bytes);
        }
        log_selection(&planner->group, shape, &explanation);
        weft_bcol_cache_add(&planner->cache, shape, *plan);
    }
    return status;
}

void weft_bcol_planner_destroy(weft_planner_t *planner)
{
    if (planner != NULL) {
        weft_bcol_cache_clear(&planner->cache);
        weft_bcol_group_clear(&planner->group);
        free(planner);
    }
}
