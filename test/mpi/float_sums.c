/* float_sums [ROUNDS]: sums doubles whose rounding shows how they were grouped.
 *
 * An allreduce must give every rank the same bits, in every round. Rank 0 prints a digest of each
 * round's results from all the reductions, for comparing rounds and runs. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/call.h"
#include "weft/base/hash.h"

static double operand(int rank, size_t index)
{
    static const double values[] = {1e16, 1, -1e16, 0.1, 3};
    return values[weft_hash(index % 1021, rank) % LENGTH(values)];
}

static void check_roughly(const content_t *content, const double *sums)
{
    for (size_t i = 0; i < content->items; i += 1 + i / 64) {
        long double sum = 0;
        for (int rank = content->from; rank < content->until; rank++) {
            sum += operand(rank, content->first + i);
        }
        const long double rounding = 4.0 * content->until * content->until;
        expect(fabsl(sums[i] - sum) <= rounding, "%s: sum %zu is %g, not %Lg", activity, i, sums[i],
               sum);
    }
}

static uint64_t digest_of_sums(const spec_t *spec)
{
    call_t *call = call_create(spec, MPI_COMM_WORLD);
    double *input = (double *) call->send.origin;
    for (size_t i = 0; i < call->send.blocks[0].content.items; i++) {
        input[i] = operand(call->rank, i);
    }
    call_start(call);
    MPI_Wait(&call->request, MPI_STATUS_IGNORE);

    uint64_t digest = 0;
    const block_t *result = call->receive.blocks;
    if (result != NULL && result->content.until > 0) {
        check_roughly(&result->content, (const double *) call->receive.origin);
        const uint64_t *bits = (const uint64_t *) call->receive.origin;
        for (size_t i = 0; i < result->content.items; i++) {
            digest = weft_hash(digest, bits[i]);
        }
    }
    call_destroy(call);
    return digest;
}

static uint64_t fold_in_ranks(uint64_t digest, const spec_t *spec)
{
    const int size = size_of(MPI_COMM_WORLD);
    const uint64_t mine = digest_of_sums(spec);
    uint64_t *all = allocate(size, sizeof *all);
    MPI_Allgather(&mine, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    for (int rank = 0; rank < size; rank++) {
        expect(spec->on[AXIS_COLLECTIVE] != ALLREDUCE || all[rank] == mine,
               "%s: rank %d has other bits", activity, rank);
        digest = weft_hash(digest, all[rank]);
    }
    free(all);
    return digest;
}

static uint64_t run_round(void)
{
    static const int counts[] = {3, 2001, 70001};
    int type = 0;
    while (item_types[type].handle != MPI_DOUBLE) {
        type++;
    }
    uint64_t digest = 0;
    for (collective_t collective = REDUCE; collective <= EXSCAN; collective++) {
        for (form_t form = 0; form < FORM_COUNT; form++) {
            for (int i = 0; i < LENGTH(counts); i++) {
                spec_t spec = spec_plain(collective, form, counts[i]);
                spec.on[AXIS_TYPE] = type;
                spec.on[AXIS_ROOT] = form;
                digest = fold_in_ranks(digest, &spec);
            }
        }
    }
    return digest;
}

int main(int argc, char **argv)
{
    start_mpi(false);
    for (long rounds = argc > 1 ? parse_number(argv[1]) : 1; rounds > 0; rounds--) {
        const uint64_t digest = run_round();
        if (rank_in(MPI_COMM_WORLD) == 0) {
            printf("digest %016" PRIx64 "\n", digest);
            fflush(stdout);
        }
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
