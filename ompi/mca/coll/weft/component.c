/* Open MPI calls register, then open, then holds its start-up fence, and then queries us for each
 * communicator, MPI_COMM_WORLD first. */
#include "compat.h"

#include "mca/common/weft/progress.h"
#include "priority.h"
#include "probe.h"
#include "pvars.h"
#include "query.h"
#include "request.h"
#include "wait.h"

/* The symbol that Open MPI looks up. */
OMPI_DECLSPEC extern weft_coll_component_t mca_coll_weft_component;

static bool opened;

static int register_component(void)
{
    const int status = weft_common_register();
    return status == OMPI_SUCCESS ? weft_coll_pvars_register(&mca_coll_weft_component.collm_version)
                                  : status;
}

static int open_component(void)
{
    opened = weft_common_open();
    return opened || weft_common.config.priority <= 0 ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

static int close_component(void)
{
    if (!opened) {
        return OMPI_SUCCESS;
    }
    weft_coll_wait_unhook();
    weft_coll_probe_unhook();
    weft_common_progress.hooks[WEFT_COLL] = NULL;
    weft_common_close();
    weft_coll_requests_close();
    opened = false;
    return OMPI_SUCCESS;
}

static int init_query(bool progress_threads, bool mpi_threads)
{
    (void) progress_threads, (void) mpi_threads;
    if (!opened) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    weft_coll_priority_lift_sync();
    weft_coll_priority_lower_cuda();
    return OMPI_SUCCESS;
}

static void join_world(void)
{
    /* First, so that a report's timers go round them. */
    weft_coll_wait_hook();
    weft_coll_probe_hook();
    weft_common_join_world();
    if (weft_common.context.engine == NULL) {
        weft_coll_wait_unhook();
        weft_coll_probe_unhook();
        return;
    }
    weft_common_progress.hooks[WEFT_COLL] = weft_coll_requests_complete;
    weft_coll_priority_report();
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *priority)
{
    if (comm == MPI_COMM_WORLD) {
        join_world();
    }
    if (weft_common.context.engine == NULL) {
        return NULL;
    }
    *priority = weft_coll_priority_of(comm);
    return weft_coll_query(comm);
}

weft_coll_component_t mca_coll_weft_component = {
    .collm_version =
        {
            WEFT_COLL_BASE_VERSION,
            .mca_component_name = "weft",
            .mca_open_component = open_component,
            .mca_close_component = close_component,
            .mca_register_component_params = register_component,
        },
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};
