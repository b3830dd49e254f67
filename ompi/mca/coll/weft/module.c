#include "module.h"

#include <string.h>

static weft_module_t *world;

static void construct(weft_module_t *module)
{
    memset((char *) module + sizeof module->super, 0, sizeof *module - sizeof module->super);
}

/* MPI_COMM_WORLD is destroyed after all that may still call a collective, and before the PML.
 * Before 6.0, this runs once for each function that the module holds, which may be none. */
static int disable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    (void) comm;
    if (world != NULL && module == &world->super) {
        world = NULL;
        weft_common_leave_pml();
    }
    return OMPI_SUCCESS;
}

/* A communicator's table has a function and its module for each collective. */
typedef struct slot {
    void (*function)(void);
    mca_coll_base_module_t *module;
} slot_t;

static void hold_modules(const mca_coll_base_comm_coll_t *table, bool holds)
{
    const size_t end = offsetof(mca_coll_base_comm_coll_t, coll_reduce_local);
    for (size_t offset = 0; offset < end; offset += sizeof(slot_t)) {
        slot_t slot;
        memcpy(&slot, (const char *) table + offset, sizeof slot);
        if (slot.module != NULL && holds) {
            OBJ_RETAIN(slot.module);
        } else if (slot.module != NULL) {
            OBJ_RELEASE(slot.module);
        }
    }
}

bool weft_coll_module_observe(weft_module_t *module)
{
    module->observed = malloc(sizeof *module->observed);
    if (module->observed == NULL) {
        return false;
    }
    *module->observed = *module->ompi_comm->c_coll;
    hold_modules(module->observed, true);
    return true;
}

static void destruct(weft_module_t *module)
{
    if (module->observed != NULL) {
        hold_modules(module->observed, false);
        free(module->observed);
    }
    disable(&module->super, module->ompi_comm);
    weft_coll_call_cache_clear(&module->inline_calls);
    weft_coll_shape_cache_clear(&module->inline_shapes);
    weft_coll_call_cache_clear(&module->engine_calls);
    weft_core_comm_close(&module->comm);
}

static OBJ_CLASS_INSTANCE(weft_module_t, mca_coll_base_module_t, construct, destruct);

weft_module_t *weft_coll_module_create(ompi_communicator_t *comm)
{
    weft_module_t *module = OBJ_NEW(weft_module_t);
    if (module == NULL) {
        weft_core_job_abort(&weft_common.context.job,
                            "out of memory while creating a communicator.");
    }
    module->ompi_comm = comm;
    if (comm == MPI_COMM_WORLD) {
        module->super.coll_module_disable = disable;
        world = module;
    }
    return module;
}

weft_module_t *weft_coll_module_of_world(void)
{
    return world;
}
