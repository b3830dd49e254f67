#include "mca/common/weft/common.h"

#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

#include "mca/common/weft/monitoring.h"
#include "mca/common/weft/params.h"
#include "mca/common/weft/pml_port.h"
#include "mca/common/weft/progress.h"
#include "weft/base/clock.h"
#include "weft/base/debug.h"
#include "weft/diag/summary.h"

weft_common_t weft_common;

int weft_common_register(void)
{
    return weft_common.references > 0
               ? OMPI_SUCCESS
               : weft_common_params_register(&weft_common.config, &weft_common.stats.last_algorithm,
                                             &weft_common.rejected);
}

static void say_why_not(const weft_error_t *why)
{
    weft_log("%s: %s", weft_common.config.require ? "required, but cannot run" : "stepping aside",
             why->text);
}

/* What only this process may know. The others learn it from its card. */
static weft_status_t check_process(weft_error_t *error)
{
    if (weft_common.rejected != NULL) {
        return weft_error_set(
            error, WEFT_BAD_INPUT,
            "coll_weft_%s has a bad value. Give one of those that Open MPI lists.",
            weft_common.rejected);
    }
    if (weft_compat_ulfm()) {
        return weft_error_set(error, WEFT_UNAVAILABLE, "Weft does not serve jobs under ULFM.");
    }
    const char *layers = weft_common.config.debug;
    return weft_debug_select(layers != NULL ? layers : "", weft_common.runtime.base.rank, error);
}

bool weft_common_open(void)
{
    /* Unless Weft was turned off by name: it may be the priority that is misspelt. */
    if ((weft_common.config.priority > 0 || getenv("OMPI_MCA_coll_weft_priority") == NULL) &&
        weft_compat_is_first_rank()) {
        weft_common_params_check_names();
    }
    if (weft_common.config.priority <= 0) {
        return false;
    }
    weft_error_t error;
    if (!weft_compat_fits(error.text, sizeof error.text)) {
        if (weft_compat_is_first_rank() || weft_common.config.require) {
            say_why_not(&error);
        }
        if (weft_common.config.require) {
            exit(EXIT_FAILURE);
        }
        return false;
    }
    if (weft_common.references++ == 0) {
        weft_common_runtime_open(&weft_common.runtime, &weft_common.context);
        /* A program that starts with a session may never pass the point where Weft drains. */
        weft_common.runtime.base.has_btl =
            weft_common.has_btl && ompi_mpi_state == OMPI_MPI_STATE_INIT_STARTED;
        weft_core_context_open(&weft_common.context, &weft_common.runtime.base, &weft_common.config,
                               check_process(&error) == WEFT_OK ? NULL : &error);
    }
    return true;
}

static void step_aside(int speaker, const weft_error_t *why)
{
    const bool speaks = weft_common.runtime.base.rank == speaker;
    if (speaks) {
        say_why_not(why);
    }
    if (weft_common.config.require) {
        /* The others give the speaker time to be heard. */
        sleep(speaks ? 0 : 5);
        ompi_mpi_abort(MPI_COMM_WORLD, 1);
    }
    weft_core_context_close(&weft_common.context);
}

static bool start(void)
{
    weft_common.started = true;
    weft_error_t why_not = {"the start-up fence collects no data, so the ranks cannot agree. Unset "
                            "pmix_base_collect_data."};
    int speaker = 0;
    if (!weft_compat_collecting_fence() ||
        !weft_core_context_start(&weft_common.context, &speaker, &why_not)) {
        step_aside(speaker, &why_not);
        return false;
    }
    weft_common_progress_start(&weft_common.context);
    if (weft_common.context.p2p != NULL && weft_common.btl_ready != NULL) {
        weft_common.btl_ready(weft_common.context.p2p);
    }
    return true;
}

void weft_common_start_for_btl(void (*ready)(weft_p2p_t *p2p))
{
    weft_common.btl_ready = ready;
    if (weft_common.references == 0 || weft_common.started || weft_compat_fence_in_background()) {
        return;
    }
    weft_common_runtime_start(&weft_common.runtime);
    if (weft_compat_collecting_fence() && weft_core_context_wants_btl(&weft_common.context)) {
        start();
    }
}

void weft_common_join_world(void)
{
    weft_context_t *context = &weft_common.context;
    if (weft_common.joined) {
        return;
    }
    weft_common.joined = true;
    weft_common_runtime_start(&weft_common.runtime);
    if (!weft_common.started && !start()) {
        return;
    }
    if (weft_diag_report_open(&weft_common.reporter, context, &weft_common.stats) != WEFT_OK) {
        weft_core_job_abort(&context->job, "out of memory while starting.");
    }
    weft_common_runtime_join_world(&weft_common.runtime);
    weft_common.hang.context = context;
    weft_common.hang.stats = &weft_common.stats;
    weft_diag_status_open(&weft_common.hang.status, &context->job);
    weft_common_progress.hang = &weft_common.hang;
    weft_common_progress.reporter = &weft_common.reporter;
    if (weft_common.reporter.ledger != NULL) {
        weft_common_monitoring_start(weft_common.reporter.ledger);
    }
    weft_diag_summary_print(context);
}

void weft_common_leave_pml(void)
{
    const weft_context_t *context = &weft_common.context;
    weft_common_progress.hooks[WEFT_BTL] = NULL;
    /* Open MPI communicates after its own last fence, as it frees what the program has left. So
     * the monitor must go on relaying and retransmitting until every rank has got this far. And
     * Open MPI's TCP must not close with an acknowledgement unread: its peer would get SIGPIPE. */
    if (context->path.ucx != NULL) {
        weft_common_runtime_fence(false);
    } else {
        weft_common_progress_drain(10 * (uint64_t) WEFT_SECOND); /* the peer may be gone */
    }
    weft_engine_lock(context->engine);
    weft_compat_smsc_close();
    weft_net_retire(context->path.net);
    if (context->path.pml != NULL) {
        weft_common_pml_leave(context->path.pml);
    }
    weft_engine_unlock(context->engine);
}

void weft_common_close(void)
{
    assert(weft_common.references > 0);
    if (--weft_common.references > 0) {
        return;
    }
    if (weft_common.context.engine != NULL) {
        weft_common_progress_stop();
    }
    weft_diag_hang_close(&weft_common.hang);
    weft_common_monitoring_stop();
    weft_diag_stats_set_ledger(&weft_common.stats, NULL);
    weft_diag_report_close(&weft_common.reporter);
    weft_core_context_close(&weft_common.context);
    weft_common_runtime_close(&weft_common.runtime);
    weft_common.started = false;
    weft_common.joined = false;
}
