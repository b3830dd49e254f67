/* What a rank shows to `weft status`: a file in memory, which the command finds among the
 * descriptors in /proc. So only the rank's owner can read it, and it goes with the process. */
#ifndef WEFT_DIAG_STATUS_PAGE_H
#define WEFT_DIAG_STATUS_PAGE_H

#include "weft/diag/call_info.h"

#define WEFT_STATUS_PAGE_NAME "mpi-weft-status"

enum {
    WEFT_STATUS_PAGE_VERSION = 1, /* rises with any change to the layout */
    WEFT_STATUS_PERIOD_MS = 100,  /* between updates, while the rank waits in MPI */
    WEFT_STATUS_STALE_MS = 500,   /* with none for this long, it is outside */
    WEFT_MAX_ABSENT = 16,
};

/* Whom a call waits for. */
typedef struct weft_absentees {
    int count; /* of which the first few are listed */
    struct weft_absentee {
        int rank;
        char host[64];
    } at[WEFT_MAX_ABSENT];
    char text[2048]; /* as in a hang report */
} weft_absentees_t;

/* Times are the coarse monotonic clock's. */
typedef struct weft_status_page {
    /* The command writes a new number here, to have the rank find out whom its call waits for. */
    uint64_t question;

    int version;
    int pid;
    int rank;
    int size;
    uint32_t job_number;
    char job[256];
    char host[128];
    uint64_t updated_ns;
    uint64_t since_ns; /* it has been in this call, or else in and out of MPI */
    uint64_t calls;    /* the collectives that it has started */
    bool finalizing;
    bool in_call;
    weft_call_info_t call;
    uint64_t answered; /* the question that `absentees` answers */
    weft_absentees_t absentees;
} weft_status_page_t;

#endif
