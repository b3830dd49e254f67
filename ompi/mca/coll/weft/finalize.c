#include "module.h"

#include "finalize.h"
#include "mca/common/weft/monitoring.h"
#include "mca/common/weft/progress.h"

static void barrier(void)
{
    const mca_coll_base_comm_coll_t *world = MPI_COMM_WORLD->c_coll;
    world->coll_barrier(MPI_COMM_WORLD, world->coll_barrier_module);
}

/* The wait for the last rank is a part of the job's time. */
static void write_report(weft_reporter_t *reporter)
{
    weft_common_monitoring_stop();
    weft_diag_stats_set_ledger(&weft_common.stats, NULL);
    weft_diag_ledger_enter(reporter->ledger, WEFT_IN_FINALIZE);
    weft_common_progress_drain(UINT64_MAX);
    barrier();
    weft_diag_ledger_leave(reporter->ledger);
    while (!weft_diag_report_finish(reporter)) {
        opal_progress();
    }
    weft_diag_report_close(reporter);
}

/* Open MPI skips this on a rank where an earlier callback fails. So it is left to Open MPI's own
 * fence to keep the ranks relaying and answering, unless there is none, or a report is due. */
static int finalize(MPI_Comm self, int key, void *value, void *state)
{
    (void) self, (void) key, (void) value, (void) state;
    weft_context_t *context = &weft_common.context;
    const bool reports = weft_core_measures(&weft_common.config);
    const bool waits = reports || (ompi_async_mpi_finalize && context->job.host_count > 1);
    weft_core_context_say_no_more(context); /* the calls from here on are not the program's */
    weft_diag_hang_finalize(&weft_common.hang);
    if (waits && weft_coll_module_of_world() != NULL) {
        weft_core_comm_finalize(&weft_coll_module_of_world()->comm);
    }
    if (reports) {
        write_report(&weft_common.reporter);
    }
    weft_common_progress_drain(UINT64_MAX);
    if (waits) {
        barrier();
    }
    /* The fence sleeps between its polls, so the monitor is the better relay. */
    weft_engine_poll_always(context->engine, false);
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes MPI_COMM_SELF's attributes first, and this one, the oldest, last. */
int weft_coll_finalize_hook(void)
{
    const ompi_attribute_fn_ptr_union_t copy = {
        .attr_communicator_copy_fn =
            (weft_attr_copy_fn_t *) (void (*)(void)) MPI_COMM_NULL_COPY_FN};
    const ompi_attribute_fn_ptr_union_t delete = {.attr_communicator_delete_fn = finalize};
    int key = MPI_KEYVAL_INVALID;
    int status = ompi_attr_create_keyval(COMM_ATTR, copy, delete, &key, NULL, 0, NULL);
    if (status == OMPI_SUCCESS) {
        status =
            ompi_attr_set_c(COMM_ATTR, MPI_COMM_SELF, &MPI_COMM_SELF->c_keyhash, key, NULL, false);
        ompi_attr_free_keyval(COMM_ATTR, &key, false);
    }
    return status;
}
