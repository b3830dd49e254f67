/* The caller's ranks on this host, from their status pages. */
#ifndef WEFT_TOOL_STATUS_RANKS_H
#define WEFT_TOOL_STATUS_RANKS_H

#include "weft/diag/status_page.h"

typedef enum weft_rank_doing {
    WEFT_DOING_WORK, /* it is not waiting in MPI */
    WEFT_DOING_COLLECTIVE,
    WEFT_DOING_MPI,
    WEFT_DOING_FINALIZE,
} weft_rank_doing_t;

typedef struct weft_live_rank {
    const char *path; /* of its page */
    weft_status_page_t page;
    weft_rank_doing_t doing;
    double seconds;
    uint64_t question; /* the one that it was asked, or 0 */
} weft_live_rank_t;

/* By job and rank. The caller frees the array. */
typedef struct weft_live_ranks {
    int count;
    weft_live_rank_t *at;
} weft_live_ranks_t;

weft_live_ranks_t weft_tool_live_ranks_find(void);

/* Has one rank of each call that has waited for a second find out whom it waits for. That takes up
 * to some seconds. */
void weft_tool_live_ranks_ask(weft_live_ranks_t *ranks);

static inline bool weft_tool_live_rank_has_answered(const weft_live_rank_t *rank)
{
    return rank->question != 0 && rank->page.answered == rank->question &&
           rank->page.absentees.text[0] != '\0';
}

/* Orders ranks by their jobs alone. */
int weft_tool_live_ranks_compare_jobs(const weft_live_rank_t *a, const weft_live_rank_t *b);

#endif
