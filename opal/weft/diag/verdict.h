/* From a job's figures to its late ranks and slow links. docs/reports.md has the rules. */
#ifndef WEFT_DIAG_VERDICT_H
#define WEFT_DIAG_VERDICT_H

#include "weft/diag/figures.h"
#include "weft/diag/link_log.h"
#include "weft/fabric/fabric.h"

uint64_t weft_diag_rank_mpi_ns(const weft_rank_figures_t *rank);

/* Puts first the ranks that spent the greatest share of their time outside MPI. */
void weft_diag_ranks_sort(weft_rank_figures_t *ranks, int count);

/* Of sorted ranks: for how long the others waited for this one, or 0 if it was not late. */
double weft_diag_rank_late_seconds(const weft_rank_figures_t *ranks, int count, int index);

typedef struct weft_link_verdict {
    uint64_t bits_per_second; /* as measured; 0 if it was not */
    bool is_slow;
} weft_link_verdict_t;

/* Fills `verdicts`, which like `links` has an entry for each link. */
void weft_diag_links_judge(const weft_fabric_t *fabric, const weft_link_figures_t *links,
                           const weft_link_log_t *log, weft_link_verdict_t *verdicts);

#endif
