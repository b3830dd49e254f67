#include "module.h"

#include "finalize.h"
#include "mca/common/weft/monitoring.h"

static bool is_drained(const weft_context_t *context)
{
    weft_engine_lock(context->engine);
    const bool drained = weft_net_drained(context->path.net);
    weft_engine_unlock(context->engine);
    return drained;
}

static void drain(const weft_context_t *context)
{
    while (!is_drained(context)) {
        opal_progress();
    }
}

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
    drain(&weft_common.context);
    barrier();
    weft_diag_ledger_leave(reporter->ledger);
    while (!weft_diag_report_finish(reporter)) {
        opal_progress();
    }
    weft_diag_report_close(reporter);
}

/* The barrier keeps every rank acknowledging and relaying until none needs it. */
static int finalize(MPI_Comm self, int key, void *value, void *state)
{
    (void) self, (void) key, (void) value, (void) state;
    weft_context_t *context = &weft_common.context;
    weft_core_context_say_no_more(context); /* the calls from here on are not the program's */
    weft_diag_hang_finalize(&weft_common.hang);
    if (weft_coll_module_of_world() != NULL) {
        weft_core_comm_finalize(&weft_coll_module_of_world()->comm);
    }
    if (weft_core_measures(&weft_common.config)) {
        write_report(&weft_common.reporter);
    }
    drain(context);
    if (context->job.host_count > 1 || weft_core_measures(&weft_common.config)) {
        barrier();
    }
    /* Open MPI's TCP must not close with an acknowledgement unread: its peer would get SIGPIPE. */
    if (context->path.ucx == NULL) {
        drain(context);
    }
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
