#include "query.h"

#include "dups.h"
#include "entry/install.h"
#include "finalize.h"
#include "module.h"
#include "weft/base/debug.h"

/* The communicator, if any, for which this thread is selecting again without Weft. */
static _Thread_local ompi_communicator_t *given_back;

/* An intercommunicator agrees on its children's context ids through a private communicator of its
 * local group, in calls whose order depends on timing. Weft cannot tell that communicator from
 * others when it is made, so it gives it back to Open MPI now, before its first call. */
static void give_back_local_comm(ompi_communicator_t *inter)
{
    ompi_communicator_t *local = inter->c_local_comm;
    if (local == NULL || local->c_coll == NULL || !weft_compat_in_world_model(local)) {
        return;
    }
    mca_coll_base_comm_unselect(local);
    given_back = local;
    if (mca_coll_base_comm_select(local) != OMPI_SUCCESS) {
        weft_core_job_abort(&weft_common.context.job,
                            "none of Open MPI's own components serves an intercommunicator. Leave "
                            "basic and libnbc in the coll parameter.");
    }
    given_back = NULL;
}

static int job_rank_of(void *group, int rank)
{
    const opal_process_name_t name = ompi_group_get_proc_name(group, rank);
    return name.jobid == OMPI_PROC_MY_NAME->jobid ? (int) name.vpid : -1;
}

/* Returns the kind of communicator that this is, if Weft does not serve it; or NULL. */
static const char *open_comm(weft_module_t *module)
{
    ompi_communicator_t *comm = module->ompi_comm;
    if (!weft_common.config.enable) {
        return "communicators created while coll_weft_enable is false";
    }
    if (OMPI_COMM_IS_INTER(comm)) {
        return "intercommunicators";
    }
    if (!weft_compat_in_world_model(comm)) {
        return "communicators from sessions";
    }
    const weft_rank_map_t ranks = {ompi_comm_size(comm), ompi_comm_rank(comm), job_rank_of,
                                   comm->c_local_group};
    return weft_core_comm_open(&module->comm, &weft_common.context, &ranks,
                               weft_compat_context_id(comm), comm->c_name);
}

static void say_declined(const char *kind)
{
    weft_context_t *context = &weft_common.context;
    weft_debug(WEFT_LAYER_COLL, "declining one of the %s", kind);
    weft_core_lock(context);
    if (weft_common.config.verbose >= 1 && context->job.rank == 0 &&
        weft_core_context_say_once(context, (uintptr_t) kind)) {
        weft_log("%s go to Open MPI's own components", kind);
    }
    weft_core_unlock(context);
}

static int enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    weft_module_t *own = (weft_module_t *) module;
    if (weft_common.config.observe && own->comm.context != NULL) {
        module->coll_reduce_local = NULL;
        if (!weft_coll_module_observe(own)) {
            return OMPI_ERR_OUT_OF_RESOURCE;
        }
    }
    const int error = comm == MPI_COMM_WORLD ? weft_coll_finalize_hook() : OMPI_SUCCESS;
    if (error == OMPI_SUCCESS) {
        weft_compat_module_install(module, comm);
    }
    return error;
}

mca_coll_base_module_t *weft_coll_query(ompi_communicator_t *comm)
{
    if (comm == given_back) {
        return NULL;
    }
    if (OMPI_COMM_IS_INTER(comm)) {
        give_back_local_comm(comm);
    }
    if (weft_compat_in_world_model(comm) && !weft_coll_dups_track(comm)) {
        weft_core_job_abort(&weft_common.context.job,
                            "out of memory while creating a communicator.");
    }
    weft_module_t *module = weft_coll_module_create(comm);
    module->super.coll_module_enable = enable;
    const char *declined = open_comm(module);
    if (declined == NULL) {
        weft_coll_install_rooted(&module->super);
        weft_coll_install_exchanges(&module->super);
        weft_coll_install_reductions(&module->super);
        weft_coll_install_neighbors(&module->super);
        return &module->super;
    }
    say_declined(declined);
    if (comm == MPI_COMM_WORLD) {
        return &module->super;
    }
    OBJ_RELEASE(module);
    return NULL;
}
