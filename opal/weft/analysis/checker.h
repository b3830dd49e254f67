/* The checker's state. check.c links all ranks' steps, and the other check_ files judge them. */
#ifndef WEFT_ANALYSIS_CHECKER_H
#define WEFT_ANALYSIS_CHECKER_H

#include "weft/analysis/check.h"
#include "weft/base/arena.h"
#include "weft/plan/spans.h"

typedef enum weft_role { WEFT_SOURCE, WEFT_OTHER, WEFT_TARGET, WEFT_ROLE_COUNT } weft_role_t;

/* A step among all ranks' steps. A rank's addresses run through its input, result and scratch, and
 * then through each pipe at its full length. */
typedef struct weft_checked_step {
    const weft_step_t *step;
    int rank;
    int32_t match; /* the other end of a flow */
    size_t address[WEFT_ROLE_COUNT];
} weft_checked_step_t;

typedef struct weft_checker {
    const weft_shape_t *shapes;
    weft_plan_t *const *plans;
    int size;
    bool reproducible;
    weft_error_t *error;
    int32_t step_count;
    int32_t *first_step; /* by rank; then `step_count` */
    weft_checked_step_t *steps;
    int32_t *order;      /* in which the steps can run whole; the progress check finds it */
    weft_arena_t *arena; /* for all the checks */
} weft_checker_t;

/* Fills in a checker that has its first five fields and an arena, and pairs the flows. */
weft_status_t weft_analysis_checker_link(weft_checker_t *checker);

/* The step's operand in this role, or NULL if it has none. */
const weft_operand_t *weft_analysis_step_operand(const weft_step_t *step, weft_role_t role);

/* Reports a fault at one of `steps`, and returns WEFT_FAILED. */
weft_status_t weft_analysis_check_fail(const weft_checker_t *checker, int32_t index,
                                       const char *format, ...)
    __attribute__((format(printf, 3, 4)));

weft_status_t weft_analysis_check_races(const weft_checker_t *checker, int rank);
weft_status_t weft_analysis_check_progress(const weft_checker_t *checker);
weft_status_t weft_analysis_check_results(const weft_checker_t *checker);

/* Symbolic memory: what each byte is made of, rather than its value. */

/* The bytes at one position of some ranks' inputs, combined. With no ranks it is junk. */
typedef struct weft_symbol {
    uint64_t contributors; /* the sum of weft_analysis_rank_hash(rank) */
    uint64_t grouping;     /* a digest of the order and the brackets */
    ptrdiff_t shift;       /* the position in the inputs, less the address */
    int first;             /* the leftmost rank */
    int count;
    bool in_order; /* the ranks are consecutive, and rise */
    bool paired;   /* and they were combined as `reproducible` demands */
} weft_symbol_t;

/* Spans hold indices of `symbols`, where 0 is junk that no step has written. */
typedef struct weft_symbols {
    weft_symbol_t *symbols;
    int32_t count;
    weft_spans_t *memories; /* by rank */
    weft_spans_t *messages; /* by step; a send's bytes, from address 0 */
} weft_symbols_t;

uint64_t weft_analysis_rank_hash(int rank);

/* Runs the steps in the checker's order. False when out of memory. Clear `state` in either case. */
bool weft_analysis_symbols_run(weft_symbols_t *state, const weft_checker_t *checker);

void weft_analysis_symbols_clear(weft_symbols_t *state, const weft_checker_t *checker);

#endif
