/* A job's report, as the command reads it. What an older report lacks is NaN, 0 or empty. */
#ifndef WEFT_TOOL_REPORT_JOB_REPORT_H
#define WEFT_TOOL_REPORT_JOB_REPORT_H

#include "weft/base/log.h"
#include "weft/fabric/fabric.h"
#include "weft/plan/shape.h"

/* Calls of one kind. Counts and times are sums over the ranks. */
typedef struct weft_reported_call {
    const char *name;
    weft_collective_t collective; /* WEFT_COLLECTIVE_COUNT for a name that this release lacks */
    const char *form;
    const char *algorithm;
    const char *communicator; /* NULL if the entry is for any, and any size */
    int ranks;
    uint64_t size_class;
    uint64_t calls;
    uint64_t bytes;
    double seconds;
    double waiting_seconds;
    double bound_seconds; /* of one call */
} weft_reported_call_t;

typedef struct weft_reported_rank {
    int rank;
    const char *host;
    double seconds;
    double collective_seconds;
    double message_seconds;
    double finalize_seconds;
    double late_seconds;
    uint64_t messages;
    uint64_t message_bytes;
} weft_reported_rank_t;

typedef struct weft_reported_messages {
    uint64_t size_class;
    uint64_t messages;
    uint64_t bytes;
} weft_reported_messages_t;

typedef struct weft_reported_link {
    uint64_t bytes[2]; /* from each end, by Weft's count or by TCP's, whichever is more */
    uint64_t measured_bits_per_second;
    uint64_t reinjections;
    bool is_slow;
    const char *status;
} weft_reported_link_t;

/* All but the fabric is in the command's bookkeeping memory. */
typedef struct weft_job_report {
    const char *job;
    int ranks;
    double seconds;
    bool observed;
    bool finished;
    bool complete;
    weft_reported_rank_t totals; /* its `rank` is how many ranks they cover */
    int call_count;
    weft_reported_call_t *calls; /* those that took longest first */
    int rank_count;
    weft_reported_rank_t *rank_list; /* those that waited least first */
    int message_class_count;
    weft_reported_messages_t *messages;
    weft_fabric_t *fabric; /* its hosts come first */
    int *host_ranks;       /* how many each has */
    weft_reported_link_t *links;
} weft_job_report_t;

/* The caller destroys the report's fabric, even after a failure. */
weft_status_t weft_tool_job_report_read(const char *path, weft_job_report_t *report,
                                        weft_error_t *error);

/* Sets the bound of the calls that span the whole job, where the links' rates are known. */
void weft_tool_job_report_bound(weft_job_report_t *report);

/* The time in MPI of one rank, or of the totals. */
static inline double weft_tool_rank_mpi_seconds(const weft_reported_rank_t *rank)
{
    return rank->collective_seconds + rank->message_seconds + rank->finalize_seconds;
}

#endif
