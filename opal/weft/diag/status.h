/* A rank's end of its status page. Threading: one thread at a time. */
#ifndef WEFT_DIAG_STATUS_H
#define WEFT_DIAG_STATUS_H
#include <sys/types.h>

#include "weft/diag/pending.h"
#include "weft/diag/status_page.h"

/* Starts as zeros, and then nothing is shown. */
typedef struct weft_status_board {
    weft_status_page_t *shown; /* the file, mapped */
    int descriptor;
    ino_t inode;
    weft_status_page_t page;
} weft_status_board_t;

/* A process that may have no such file is simply not shown. */
void weft_diag_status_open(weft_status_board_t *board, const weft_job_t *job);

/* The call to show: a blocking one, or else the oldest; or NULL. */
const weft_pending_call_t *weft_diag_status_call(const weft_pending_calls_t *calls);

/* Rewrites the page and reads its question, if that is due. */
void weft_diag_status_update(weft_status_board_t *board, const weft_pending_calls_t *calls,
                             bool finalizing);

void weft_diag_status_close(weft_status_board_t *board);

#endif
