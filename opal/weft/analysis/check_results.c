/* Compares what the plans leave in each result with what MPI says should be there. */
#include <stdlib.h>

#include "weft/analysis/checker.h"
#include "weft/base/hash.h"

enum { JUDGED = 0, BATCH = 64 };

/* One rank's result. */
typedef struct review {
    const weft_checker_t *checker;
    const weft_symbols_t *state;
    const uint64_t *contributors; /* by rank: the sum of the hashes of the ranks below it */
    int rank;
    size_t address;
    uint64_t groupings; /* a digest of how each byte was combined */
    weft_status_t status;
} review_t;

static const char *symbol_problem(const review_t *review, const weft_symbol_t *symbol, int first,
                                  int last, ptrdiff_t shift)
{
    if (symbol->count == 0) {
        return "holds junk";
    }
    if (symbol->contributors != review->contributors[last] - review->contributors[first]) {
        return "lacks a contribution, or has one too many";
    }
    if (symbol->shift != shift) {
        return "comes from the wrong part of the input";
    }
    if (review->checker->shapes[review->rank].ordered && !symbol->in_order) {
        return "was combined out of rank order";
    }
    return review->checker->reproducible && !symbol->paired ? "is not reproducible" : NULL;
}

static bool cut_block(review_t *review, weft_block_t block, size_t *first, size_t *last)
{
    const size_t start = review->address + block.offset;
    if (review->status == WEFT_OK &&
        !weft_plan_spans_cut(&review->state->memories[review->rank], start, start + block.bytes,
                             first, last)) {
        review->status = WEFT_NO_MEMORY;
    }
    return review->status == WEFT_OK;
}

static void reject(review_t *review, const weft_span_t *span, const char *problem)
{
    if (review->status == WEFT_OK && problem != NULL) {
        review->status =
            weft_error_set(review->checker->error, WEFT_FAILED, "byte %zu of rank %d's result %s",
                           span->start - review->address, review->rank, problem);
    }
}

/* `block` of the result must combine the inputs of ranks [first, last), from `position` on. */
static void expect_block(review_t *review, weft_block_t block, int first, int last, size_t position)
{
    size_t from = 0;
    size_t to = 0;
    if (!cut_block(review, block, &from, &to)) {
        return;
    }
    const ptrdiff_t shift = (ptrdiff_t) position - (ptrdiff_t) (review->address + block.offset);
    weft_span_t *spans = review->state->memories[review->rank].at;
    for (size_t i = from; i < to; i++) {
        const weft_symbol_t *symbol = &review->state->symbols[spans[i].value];
        reject(review, &spans[i], symbol_problem(review, symbol, first, last, shift));
        /* Over spans that are grouped alike the sum telescopes, so cuts make no difference. */
        review->groupings += weft_hash(symbol->grouping, spans[i + 1].start - review->address) -
                             weft_hash(symbol->grouping, spans[i].start - review->address);
        spans[i].value = JUDGED;
    }
}

/* Where the block that arrives as my block `index` lies in its sender's input. */
static size_t sent_position(const review_t *review, int index, int sender)
{
    const weft_shape_t *mine = &review->checker->shapes[review->rank];
    const weft_shape_t *theirs = &review->checker->shapes[sender];
    if (weft_plan_collective_in(mine->collective, WEFT_ALLTOALLS)) {
        return weft_plan_shape_input_block(theirs, review->rank).offset;
    }
    if (!weft_plan_collective_in(mine->collective, WEFT_NEIGHBOR_COLLECTIVES)) {
        return theirs->sends.count > 0 && !theirs->in_place ? theirs->sends.at[0].offset : 0;
    }
    int earlier = 0;
    for (int i = 0; i < index; i++) {
        earlier += mine->receives.at[i].peer == sender;
    }
    for (int i = 0; i < theirs->sends.count; i++) {
        if (theirs->sends.at[i].peer == review->rank && earlier-- == 0) {
            return theirs->sends.at[i].offset;
        }
    }
    return 0;
}

static void expect_all(review_t *review, weft_block_t whole)
{
    const int rank = review->rank;
    const int size = review->checker->size;
    const weft_shape_t *shape = &review->checker->shapes[rank];
    const weft_collective_t collective = shape->collective;
    if (collective == WEFT_BCAST) {
        expect_block(review, whole, shape->root, shape->root + 1, 0);
    } else if (weft_plan_collective_in(collective, WEFT_SCATTERS)) {
        expect_block(
            review, collective == WEFT_SCATTERV ? shape->receives.at[0] : whole, shape->root,
            shape->root + 1,
            weft_plan_shape_input_block(&review->checker->shapes[shape->root], rank).offset);
    } else if (weft_plan_collective_in(collective, WEFT_REDUCE_SCATTERS)) {
        expect_block(review, whole, 0, size, weft_plan_shape_input_block(shape, rank).offset);
    } else if (collective == WEFT_EXSCAN && rank == 0) {
        expect_block(review, shape->in_place ? whole : (weft_block_t){0}, 0, 1, 0);
    } else if (weft_plan_collective_in(collective, WEFT_SCANS)) {
        expect_block(review, whole, 0, rank + (collective == WEFT_SCAN), 0);
    } else if (weft_plan_collective_in(collective, WEFT_REDUCTIONS)) {
        expect_block(review, whole, 0, size, 0);
    } else {
        const bool listed = weft_plan_collective_in(collective, WEFT_NEIGHBOR_COLLECTIVES);
        for (int i = 0; i < (listed ? shape->receives.count : size); i++) {
            const weft_block_t block = weft_plan_shape_result_block(shape, i);
            expect_block(review, block, block.peer, block.peer + 1,
                         sent_position(review, i, block.peer));
        }
    }
}

static void review_rank(review_t *review)
{
    const weft_checker_t *checker = review->checker;
    const weft_shape_t *shape = &checker->shapes[review->rank];
    size_t offset = 0;
    if (!weft_plan_shape_input_in_result(shape, review->rank, &offset)) {
        review->address = weft_plan_shape_input_bytes(shape, checker->size, review->rank);
    }
    const weft_block_t whole = {
        .bytes = weft_plan_shape_result_bytes(shape, checker->size, review->rank)};
    if (whole.bytes > 0) {
        expect_all(review, whole);
    }

    if (shape->in_place && weft_plan_collective_in(shape->collective, WEFT_ALLTOALLS)) {
        return; /* what lies between the blocks counts as input */
    }
    size_t first = 0;
    size_t last = 0;
    cut_block(review, whole, &first, &last);
    for (size_t i = first; i < last; i++) {
        const weft_span_t *span = &review->state->memories[review->rank].at[i];
        reject(review, span, span->value != JUDGED ? "is written, but belongs to no block" : NULL);
    }
}

static weft_status_t review_ranks(const weft_checker_t *checker, const weft_symbols_t *state,
                                  uint64_t *contributors)
{
    for (int rank = 0; rank < checker->size; rank++) {
        contributors[rank + 1] = contributors[rank] + weft_analysis_rank_hash(rank);
    }
    uint64_t groupings = 0;
    for (int rank = 0; rank < checker->size; rank++) {
        review_t review = {checker, state, contributors, .rank = rank};
        review_rank(&review);
        if (review.status != WEFT_OK) {
            return review.status;
        }
        groupings = rank == 0 ? review.groupings : groupings;
        if (checker->shapes->collective == WEFT_ALLREDUCE && review.groupings != groupings) {
            return weft_error_set(checker->error, WEFT_FAILED,
                                  "ranks 0 and %d group the operands differently", rank);
        }
    }
    return WEFT_OK;
}

/* Sets a bit in `heard` for each rank from `base` on whose arrival a step's end implies. */
static void spread_arrivals(const weft_checker_t *checker, int base, uint64_t *heard)
{
    for (int32_t i = 0; i < checker->step_count; i++) {
        const int32_t index = checker->order[i];
        const weft_checked_step_t *checked = &checker->steps[index];
        const int bit = checked->rank - base;
        uint64_t ranks = bit >= 0 && bit < BATCH ? UINT64_C(1) << bit : 0;
        for (int32_t w = 0; w < checked->step->wait_count; w++) {
            const int32_t awaited =
                checker->first_step[checked->rank] + checked->step->waits[w].step;
            ranks |= awaited < index ? heard[awaited] : 0;
        }
        heard[index] = ranks | (weft_plan_step_receives(checked->step) ? heard[checked->match] : 0);
    }
}

static weft_status_t review_barrier(const weft_checker_t *checker, uint64_t *heard)
{
    for (int base = 0; base < checker->size && checker->size > 1; base += BATCH) {
        spread_arrivals(checker, base, heard);
        for (int rank = 0; rank < checker->size; rank++) {
            uint64_t missing = checker->size - base >= BATCH
                                   ? UINT64_MAX
                                   : (UINT64_C(1) << (checker->size - base)) - 1;
            for (int32_t i = checker->first_step[rank]; i < checker->first_step[rank + 1]; i++) {
                missing &= ~heard[i];
            }
            if (missing != 0) {
                return weft_error_set(checker->error, WEFT_FAILED,
                                      "rank %d may leave before rank %d has arrived", rank,
                                      base + __builtin_ctzll(missing));
            }
        }
    }
    return WEFT_OK;
}

weft_status_t weft_analysis_check_results(const weft_checker_t *checker)
{
    const bool barrier = checker->shapes->collective == WEFT_BARRIER;
    uint64_t *sums =
        calloc((size_t) (barrier ? checker->step_count : checker->size) + 1, sizeof *sums);
    weft_symbols_t state = {0};
    weft_status_t status = WEFT_NO_MEMORY;
    if (sums != NULL && barrier) {
        status = review_barrier(checker, sums);
    } else if (sums != NULL && weft_analysis_symbols_run(&state, checker)) {
        status = review_ranks(checker, &state, sums);
    }
    weft_analysis_symbols_clear(&state, checker);
    free(sums);
    return status;
}
