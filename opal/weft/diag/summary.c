#include "weft/diag/summary.h"

#include "weft/base/words.h"
#include "weft_config.h"

/* Whether a level tells apart two ranks that the next one up does not. */
static bool splits(const weft_job_t *job, weft_level_t level)
{
    for (int rank = 1; rank < job->size; rank++) {
        const int first =
            level < WEFT_LEVEL_HOST ? job->hosts[weft_core_host_of(job, rank)].first_rank : 0;
        if (job->places[rank].at[level] != job->places[first].at[level]) {
            return true;
        }
    }
    return false;
}

static void print_messages(const weft_context_t *context)
{
    if (context->p2p != NULL) {
        weft_log("sends and receives: over Weft's links");
    } else {
        weft_log("sends and receives: left to Open MPI, since %s", context->no_p2p);
    }
}

void weft_diag_summary_print(const weft_context_t *context)
{
    const weft_job_t *job = &context->job;
    const weft_config_t *config = job->config;
    if (job->rank != 0) {
        return;
    }
    if (config->verbose < 1) {
        if (config->point_to_point == WEFT_P2P_ON && job->host_count > 1 && context->p2p == NULL) {
            print_messages(context);
        }
        return;
    }
    char levels[256] = "";
    for (weft_level_t level = 0; level < WEFT_LEVEL_COUNT; level++) {
        if ((context->policy->setting.levels & 1U << level) != 0 && splits(job, level)) {
            WEFT_APPEND(levels, "%s%s", weft_comma(levels), weft_fabric_level_name(level));
        }
    }
    weft_log("version %s is active on %d rank%s and %d host%s%s; levels: %s; shared memory: %s",
             WEFT_VERSION, job->size, weft_plural(job->size), job->host_count,
             weft_plural(job->host_count), job->crowded ? ", crowded" : "",
             levels[0] != '\0' ? levels : "flat", context->rings.peers > 0 ? "on" : "unused");
    if (job->runtime->gpu != NULL) {
        weft_log("GPU buffers: staged through %s", job->runtime->gpu->name);
    }
    if (config->observe) {
        weft_log("it only observes: Open MPI's own components serve the calls");
    }
    if (job->host_count > 1) {
        weft_log("path: %s", context->path.summary);
        print_messages(context);
        weft_log("fabric: %d links, from %s", job->fabric->link_count,
                 weft_core_is_set(config->fabric) ? config->fabric : "the hosts' interfaces");
    }
    if (weft_core_is_set(config->rules_file)) {
        weft_log("rules: %s", config->rules_file);
    }
}
