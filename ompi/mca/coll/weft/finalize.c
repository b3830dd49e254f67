#include "runtime.h"

#include "finalize.h"

#include "hang.h"
#include "module.h"
#include "report.h"

static bool drained(void)
{
    weft_engine_lock(weft_runtime.engine);
    const bool all = weft_net_drained(weft_runtime.path.net);
    weft_engine_unlock(weft_runtime.engine);
    return all;
}

static void drain(void)
{
    while (weft_job.host_count > 1 && !drained()) {
        opal_progress();
    }
}

/* The barrier keeps every rank acknowledging and relaying until none needs it. */
static int finalize(MPI_Comm self, int key, void *value, void *state)
{
    (void) self, (void) key, (void) value, (void) state;
    weft_hang_finalize();
    weft_modules_finalize();
    drain();
    weft_report_write();
    drain();
    if (weft_job.host_count > 1) {
        mca_coll_base_comm_coll_t *world = MPI_COMM_WORLD->c_coll;
        world->coll_barrier(MPI_COMM_WORLD, world->coll_barrier_module);
    }
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes MPI_COMM_SELF's attributes first, and this one, the oldest, last. */
int weft_finalize_hook(void)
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
