#include "weft/core/context.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/debug.h"
#include "weft/core/world.h"
#include "weft/engine/settings.h"

static bool shares_memory(const weft_context_t *context)
{
    return weft_bcol_table_allows(context->policy->table, WEFT_BCOL_SHM);
}

static weft_status_t fill_card(weft_context_t *context, weft_card_t *card, weft_error_t *error)
{
    const weft_config_t *config = context->job.config;
    const weft_engine_settings_t settings = {
        .progress_threads = config->progress_threads,
        .progress_polls = config->progress_polls,
        .progress_cpus = config->progress_cpus,
        .reroute_timeout = config->reroute_timeout,
        .drop_timeout = config->drop_timeout,
    };
    weft_status_t status = weft_engine_settings_check(&settings, error);
    if (status == WEFT_OK) {
        status = weft_core_policy_create(config, &context->policy, error);
    }
    if (status == WEFT_OK) {
        status = weft_core_discovery_open(&context->discovery, &context->job, card, error);
    }
    if (status != WEFT_OK) {
        return status;
    }
    card->terms[WEFT_TERM_RULES] = weft_bcol_table_digest(context->policy->table);
    card->terms[WEFT_TERM_HIERARCHY] = context->policy->setting.levels;
    if (shares_memory(context)) {
        weft_core_rings_open(&context->rings);
        card->segment = context->rings.segment.address;
    }
    if (shares_memory(context) && context->job.rank == context->job.runtime->first_local_rank) {
        weft_core_store_create(&context->store);
        card->store = context->store.address;
    }
    return WEFT_OK;
}

void weft_core_context_open(weft_context_t *context, const weft_runtime_t *runtime,
                            const weft_config_t *config, const weft_error_t *objection)
{
    *context = (weft_context_t){.lock = PTHREAD_MUTEX_INITIALIZER};
    weft_core_job_init(&context->job, runtime, config, &context->store);
    weft_lru_init(&context->members.unused);
    weft_node_init(&context->communicators);
    weft_card_t card = {0};
    weft_error_t error;
    if (objection == NULL && fill_card(context, &card, &error) != WEFT_OK) {
        objection = &error;
    }
    weft_core_card_publish(runtime, config, &card, objection);
    free(card.interfaces.at);
}

static void start_threads(weft_context_t *context)
{
    const weft_config_t *config = context->job.config;
    cpu_set_t cpus;
    const bool placed = weft_engine_cpus_parse(config->progress_cpus, &cpus);
    const weft_engine_threads_options_t options = {.progress_threads = context->progress_threads,
                                                   .polls = config->progress_polls,
                                                   .cpus = placed ? &cpus : NULL};
    int failure = weft_engine_threads_start(context->engine, &options, &context->threads);
    if (failure == 0) {
        failure = weft_net_monitor_start(context->path.net);
    }
    if (failure != 0) {
        weft_error_t error;
        weft_error_set(&error, WEFT_FAILED,
                       "cannot start a thread: %s. Check coll_weft_progress_cpus, and the limits "
                       "on processes and descriptors.",
                       strerror(failure));
        weft_core_job_abort(&context->job, error.text);
    }
}

/* Returns false when out of memory. */
static bool open_p2p(weft_context_t *context)
{
    if (context->no_p2p == NULL && context->path.ucx == NULL) {
        context->no_p2p = "the job does not take the UCX path";
    }
    if (context->no_p2p == NULL && weft_core_ucx_ports_any_late_btl(context->path.ucx)) {
        context->no_p2p = "it chose its BTLs before the modex had ended. Unset "
                          "pmix_base_async_modex or mpi_add_procs_cutoff";
    }
    /* Weft copies messages, which such a BTL need not. ob1 crashes if two peers choose unlike. */
    if (context->no_p2p == NULL && context->job.config->point_to_point != WEFT_P2P_ON &&
        weft_core_ucx_ports_any_rdma_btl(context->path.ucx)) {
        context->no_p2p = "it has a BTL with RDMA. Set coll_weft_point_to_point=on to use Weft's";
    }
    if (context->no_p2p != NULL) {
        return true;
    }
    weft_engine_poll_always(context->engine, true);
    const weft_roster_t roster = weft_core_path_roster(&context->job);
    context->p2p = weft_p2p_create(context->path.net, &roster);
    return context->p2p != NULL;
}

/* Why the BTL may not carry this job's messages, alike on all ranks; or NULL. */
static const char *bar_btl(const weft_context_t *context)
{
    const weft_job_t *job = &context->job;
    if (job->config->observe) {
        return "coll_weft_observe is set";
    }
    if (job->config->point_to_point == WEFT_P2P_OFF) {
        return "coll_weft_point_to_point is off";
    }
    if (strcmp(job->runtime->pml, "ob1") != 0) {
        return "only ob1 uses BTLs. Set pml=ob1 to change that";
    }
    if (!context->agreement->all_have_btl) {
        return "some rank lacks btl/weft, or began with a session. If the btl parameter is a "
               "list, add weft to it";
    }
    return NULL;
}

/* Returns false when out of memory. */
static bool activate(weft_context_t *context)
{
    weft_job_t *job = &context->job;
    context->no_p2p = bar_btl(context);
    const bool for_btl = context->no_p2p == NULL && job->config->point_to_point == WEFT_P2P_ON;
    if (weft_core_path_connect(&context->path, job, &context->discovery, for_btl) != WEFT_OK) {
        return false;
    }
    if (job->fabric != NULL && weft_core_measures(job->config) &&
        weft_core_discovery_addresses(&context->discovery, job->fabric,
                                      &context->path.port_addresses) != WEFT_OK) {
        return false;
    }
    weft_debug(WEFT_LAYER_CORE, "%d hosts; path: %s", job->host_count, context->path.summary);
    weft_setting_t *setting = &context->policy->setting;
    setting->fabric = job->fabric;
    setting->first_epoch = weft_net_first_epoch(context->path.net);
    setting->source_routed = context->path.ucx != NULL;
    setting->crowded = job->crowded;
    setting->reproducible = job->config->reproducible;
    if (weft_core_world_open(job, setting) != WEFT_OK) {
        return false;
    }

    const bool has_threads = context->path.ucx != NULL || job->config->progress_threads > 0;
    context->progress_threads = job->config->progress_threads;
    context->threaded = has_threads || job->runtime->thread_multiple;
    context->engine =
        weft_engine_create(job->size, job->rank, context->path.net, context->threaded);
    if (context->engine == NULL || !open_p2p(context)) {
        return false;
    }
    if (job->runtime->gpu != NULL &&
        (context->staging = weft_gpu_staging_create(job->runtime->gpu)) == NULL) {
        return false;
    }
    if (shares_memory(context)) {
        weft_core_rings_connect(&context->rings, job, context->engine);
    }
    if (context->rings.first != NULL && context->path.ucx != NULL) {
        weft_net_share_windows(context->path.net, context->rings.first->link_senders,
                               WEFT_SHARED_LINKS);
    }
    if (has_threads) {
        start_threads(context);
    }
    return true;
}

static _Noreturn void abort_for_memory(const weft_context_t *context)
{
    weft_core_job_abort(&context->job,
                        "out of memory while starting. Raise this process's limit (ulimit -v).");
}

static const weft_agreement_t *read_cards(weft_context_t *context)
{
    if (context->agreement == NULL) {
        context->agreement = weft_core_census_take(&context->job);
    }
    if (context->agreement == NULL) {
        abort_for_memory(context);
    }
    return context->agreement;
}

bool weft_core_context_wants_btl(weft_context_t *context)
{
    return read_cards(context)->agreed && bar_btl(context) == NULL;
}

bool weft_core_context_start(weft_context_t *context, int *speaker, weft_error_t *why_not)
{
    assert(context->engine == NULL);
    const weft_agreement_t *agreement = read_cards(context);
    if (agreement->agreed && !activate(context)) {
        abort_for_memory(context);
    }
    *speaker = agreement->speaker;
    *why_not = agreement->why_not;
    weft_core_discovery_clear(&context->discovery);
    return agreement->agreed;
}

void weft_core_context_close(weft_context_t *context)
{
    weft_net_monitor_stop(context->path.net);
    weft_engine_threads_stop(context->threads);
    weft_core_members_table_clear(&context->members);
    weft_core_path_close(&context->path);
    weft_p2p_destroy(context->p2p);
    weft_engine_destroy(context->engine);
    weft_gpu_staging_destroy(context->staging);
    weft_core_rings_close(&context->rings);
    weft_core_discovery_clear(&context->discovery);
    weft_core_policy_release(context->policy);
    weft_core_job_clear(&context->job);
    weft_core_store_close(&context->store);
    *context = (weft_context_t){0};
}

void weft_core_context_shed_threads(weft_context_t *context)
{
    /* Not the context's lock, which a thread that is being joined may need. */
    static pthread_mutex_t shedding = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&shedding);
    context->progress_threads = context->job.config->progress_threads;
    if (context->threads != NULL) {
        weft_engine_threads_shrink(context->threads, context->progress_threads);
    }
    pthread_mutex_unlock(&shedding);
}

bool weft_core_context_say_once(weft_context_t *context, uint64_t digest)
{
    for (int i = 0; i < context->said_count; i++) {
        if (context->said[i] == digest) {
            return false;
        }
    }
    if (context->said_count == WEFT_MAX_SAID) {
        return false;
    }
    context->said[context->said_count++] = digest;
    return true;
}
