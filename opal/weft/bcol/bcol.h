/* What an algorithm is, and what it is given. See docs/adding-an-algorithm.md. */
#ifndef WEFT_BCOL_BCOL_H
#define WEFT_BCOL_BCOL_H

#include "weft/bcol/group.h"
#include "weft/plan/builder.h"
#include "weft/plan/transport_attr.h"

#define WEFT_UNBOUNDED SIZE_MAX

typedef enum weft_bcol_id {
    WEFT_BCOL_SHM,      /* ranks on one host */
    WEFT_BCOL_DIRECT,   /* hosts of which some are cabled to each other */
    WEFT_BCOL_SWITCHED, /* any ranks that can all reach each other */
    WEFT_BCOL_COUNT
} weft_bcol_id_t;

enum {
    WEFT_NETWORK_BCOLS = WEFT_BIT(WEFT_BCOL_DIRECT) | WEFT_BIT(WEFT_BCOL_SWITCHED),
    WEFT_ALL_BCOLS = WEFT_BIT(WEFT_BCOL_SHM) | WEFT_NETWORK_BCOLS,
};

/* A family of algorithms, and the transport that they are written for. */
typedef struct weft_bcol {
    const char *name;
    const weft_transport_attr_t *transport;
    int boost; /* added to the transport's priority */
} weft_bcol_t;

extern const weft_bcol_t weft_bcol_list[WEFT_BCOL_COUNT];

static inline int weft_bcol_priority(weft_bcol_id_t id)
{
    return weft_bcol_list[id].transport->priority + weft_bcol_list[id].boost;
}

/* The one with the highest priority. `bcols` has a WEFT_BIT for each candidate, and is not 0. */
weft_bcol_id_t weft_bcol_best(unsigned bcols);

/* What a rule can set. 0 leaves a knob to the algorithm. */
typedef struct weft_knobs {
    size_t radix;      /* of trees and exchanges between hosts; 1 makes a tree a chain */
    size_t host_radix; /* the same inside a host */
    size_t trees;
    size_t fragment;
} weft_knobs_t;

typedef enum weft_knob {
    WEFT_KNOB_RADIX,
    WEFT_KNOB_HOST_RADIX,
    WEFT_KNOB_TREES,
    WEFT_KNOB_FRAGMENT,
    WEFT_KNOB_COUNT
} weft_knob_t;

/* As rules spell it. */
const char *weft_bcol_knob_name(weft_knob_t knob);

size_t *weft_bcol_knob(weft_knobs_t *knobs, weft_knob_t knob);

/* One rank's view of a call. Only `rank`, and the shape's `in_place` and block offsets, differ
 * between ranks; so do block sizes, except in allgatherv and reduce_scatter. */
typedef struct weft_call {
    const weft_shape_t *shape;
    weft_group_t *group;
    /* WEFT_BY_RANK if reproducible; WEFT_BY_RUNS for a scan or an op that does not commute; or
     * WEFT_BY_PLACE. */
    const weft_hierarchy_t *hierarchy;
    int size;
    int rank;
    bool reproducible; /* the setting is on, and this is an inexact reduction */
    weft_knobs_t knobs;
    weft_tenure_t *tenure; /* narrowed by whatever depends on the shape's `calls`; or NULL */
} weft_call_t;

/* Whether the call is between hosts, with a fabric and the hierarchy's real hosts. */
static inline bool weft_bcol_spans_fabric(const weft_call_t *call)
{
    const weft_setting_t *setting = call->group->setting;
    return call->group->host_count > 1 && setting->fabric != NULL &&
           (setting->levels & WEFT_BIT(WEFT_LEVEL_HOST));
}

typedef enum weft_trait {
    /* It combines only neighbours in the hierarchy's order, left before right. */
    WEFT_KEEPS_ORDER = 1,
    /* For a reproducible call, it combines aligned blocks of 1, 2, 4, ... ranks in pairs. */
    WEFT_REPRODUCES = 2,
    /* It is offered only calls that span the fabric. */
    WEFT_NEEDS_FABRIC = 4,
    /* Its loads and its time are those of the call's packing: see schedule.h. */
    WEFT_FOLLOWS_PACKING = 8,
    /* In an alltoall, it lists all its sends before its receives, and so can work in place. */
    WEFT_SWAPS_BLOCKS = 16,
} weft_trait_t;

/* The file algorithms/NAME.c defines one of these, called weft_bcol_NAME. */
typedef struct weft_entry {
    const char *name;     /* as rules spell it; no two entries of a collective share one */
    uint32_t collectives; /* a WEFT_BIT for each weft_collective_t */
    unsigned bcols;       /* a WEFT_BIT for each bcol that offers it */
    unsigned traits;
    weft_interval_t ranks; /* in both, a max of 0 means no limit */
    weft_interval_t bytes; /* the shape's */
    /* Writes this rank's steps and returns NULL, or declines and returns why in static text. All
     * ranks must decline alike. Failures go to the builder. */
    const char *(*build)(const weft_call_t *call, weft_builder_t *builder);
} weft_entry_t;

/* The registered algorithms, then NULL. The rule "COLLECTIVE use NAME" forces one. */
extern const weft_entry_t *const weft_bcol_entries[];

/* An entry that may serve a call, and how. */
typedef struct weft_choice {
    const weft_entry_t *entry;
    weft_bcol_id_t bcol;
    weft_knobs_t knobs;
    double predicted_us; /* 0 unless the cost model has priced it */
} weft_choice_t;

/* Builds the plan of call->rank with `choice`, whose knobs replace the call's. Gives
 * WEFT_UNAVAILABLE and sets *declined if the entry declines. */
weft_status_t weft_bcol_choice_build(const weft_choice_t *choice, const weft_call_t *call,
                                     weft_plan_t **plan, const char **declined);

/* Lets the cost model choose, for a call between hosts on a fabric. `choices` are in the table's
 * order, so the first is the default rules' own; a user's rule that applies is offered alone. Sets
 * *best, and may price choices and set knobs that are 0. If the best declines, it is asked again
 * without it. The answer must be the same on every rank. */
weft_status_t weft_bcol_choose_by_cost(const weft_call_t *call, weft_choice_t *choices, int count,
                                       int *best);

#endif
