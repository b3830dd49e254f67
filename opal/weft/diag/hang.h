/* Detects calls that are stuck for coll_weft_hang_timeout.
 *
 * Calls pay nothing for this: the runtime's progress loop now and then looks at what the engine has
 * not finished (pending.c). One stuck rank of the communicator queries the others, those that are
 * inside MPI reply with what they know (rank_state.c), and it prints one line (hang_report.c). The
 * messages go out of band, since the engine hears only the peers that it waits for.
 * `weft status` can have the same query made at any time, and gets the answer instead of the log.
 * Threading: the application's threads. */
#ifndef WEFT_DIAG_HANG_H
#define WEFT_DIAG_HANG_H

#include "weft/diag/hang_report.h"
#include "weft/diag/pending.h"
#include "weft/diag/status.h"

typedef enum weft_hang_message_kind {
    WEFT_HANG_CLAIM, /* "I am stuck, and mean to report it" */
    WEFT_HANG_QUERY, /* "Where are you?" */
    WEFT_HANG_REPLY,
} weft_hang_message_kind_t;

enum { WEFT_MAX_SIGHTINGS = 32 };

typedef struct weft_peer_sighting {
    int rank; /* in the job */
    weft_sighting_t sighting;
} weft_peer_sighting_t;

typedef struct weft_hang_message {
    weft_hang_message_kind_t kind;
    uint32_t round; /* the asker's count */

    /* Of a claim or a query. */
    int comm_rank; /* the asker's */
    uint64_t
        quiet_ns; /* how long the others may leave the reporting to it; 0 if it will not report */
    weft_call_info_t call;

    /* Of a reply. */
    weft_rank_state_t state;
    int sighting_count;
    weft_peer_sighting_t sightings[WEFT_MAX_SIGHTINGS];
} weft_hang_message_t;

/* One attempt to report a call. */
typedef struct weft_hang_round {
    weft_hang_message_t message; /* the claim, and then the query */
    int *members;                /* their job ranks; NULL between rounds */
    int member_count;
    int asked;
    int answered;
    uint64_t deadline_ns;
    uint64_t question; /* of the status page, if the round is to answer that; else 0 */
    weft_hang_replies_t replies;
} weft_hang_round_t;

/* Starts as zeros, but for the first two. */
typedef struct weft_hang_detector {
    weft_context_t *context;
    const weft_stats_t *stats;
    weft_reported_hangs_t reported;
    _Atomic uint64_t next_tick_ns;

    atomic_flag ticking; /* guards the rest */
    bool finalizing;
    uint64_t now_ns;
    uint32_t rounds;
    unsigned queries;
    uint64_t query_ns;
    weft_hang_round_t round;
    weft_pending_calls_t pending;
    weft_status_board_t status;
} weft_hang_detector_t;

/* Does what is due, if anything. May be called from inside itself or the engine. */
void weft_diag_hang_poll(weft_hang_detector_t *hang);

/* At the start of MPI_Finalize: from now on this process only replies. */
void weft_diag_hang_finalize(weft_hang_detector_t *hang);

void weft_diag_hang_close(weft_hang_detector_t *hang);

#endif
