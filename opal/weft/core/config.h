/* The values of the coll_weft_* parameters. Strings are borrowed, and may be NULL. */
#ifndef WEFT_CORE_CONFIG_H
#define WEFT_CORE_CONFIG_H

#include <stdbool.h>
#include <stddef.h>

typedef enum weft_path_choice { WEFT_PATH_AUTO, WEFT_PATH_PML, WEFT_PATH_UCX } weft_path_choice_t;

/* Open MPI takes the numbers too, so 0 and 1 mean what users expect. */
typedef enum weft_p2p_choice { WEFT_P2P_OFF, WEFT_P2P_ON, WEFT_P2P_AUTO } weft_p2p_choice_t;

typedef struct weft_config {
    int priority;
    int verbose;
    char *debug;
    bool require;
    bool reproducible;
    bool adapt;
    bool datagrams;
    char *rules_file;
    char *bcols;
    char *hierarchy;
    char *fabric;
    char *if_include;
    char *if_exclude;
    int path;           /* a weft_path_choice_t */
    int point_to_point; /* a weft_p2p_choice_t */
    int progress_polls;
    char *progress_cpus;
    char *report;
    int report_interval; /* in seconds */
    char *trace;
    bool observe;
    int device_reduce_min; /* in bytes; 0 for never */

    /* MPI_T may write these at any time. Timeouts are in milliseconds. */
    bool enable;
    char *rules;
    int progress_threads;
    int reinject; /* a bit for each weft_traffic_t */
    int reroute_timeout;
    int drop_timeout;
    int partition_timeout;
    int hang_timeout;
} weft_config_t;

static inline bool weft_core_is_set(const char *parameter)
{
    return parameter != NULL && parameter[0] != '\0';
}

/* Whether the job times its calls. */
static inline bool weft_core_measures(const weft_config_t *config)
{
    return weft_core_is_set(config->report) || weft_core_is_set(config->trace);
}

#endif
