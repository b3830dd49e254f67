#include "compat.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct code {
    uintptr_t start;
    size_t bytes; /* 0 if it was not found */
} code_t;

static code_t iallreduce;
static code_t big_iallreduce;

static code_t find_code(void *function)
{
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(function, &place, (void **) &symbol, RTLD_DL_SYMENT) != 0 && symbol != NULL
               ? (code_t){(uintptr_t) place.dli_saddr, symbol->st_size}
               : (code_t){0};
}

static void find_iallreduce(void)
{
    iallreduce = find_code((void *) PMPI_Iallreduce);
#if OMPI_MAJOR_VERSION >= 6
    big_iallreduce = find_code((void *) PMPI_Iallreduce_c);
#endif
}

bool weft_compat_is_in_iallreduce(const void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_iallreduce);
    return (uintptr_t) address - iallreduce.start < iallreduce.bytes ||
           (uintptr_t) address - big_iallreduce.start < big_iallreduce.bytes;
}

static bool is_communicator(const void *address)
{
    for (int i = 0; i < opal_pointer_array_get_size(&ompi_comm_f_to_c_table); i++) {
        if (opal_pointer_array_get_item(&ompi_comm_f_to_c_table, i) == address) {
            return true;
        }
    }
    return false;
}

/* Both buffers lie side by side in a struct that is private to comm_cid.c. It starts with the new
 * communicator, another pointer and the parent; how many ints follow depends on the release. */
ompi_communicator_t *weft_compat_comm_being_made(ompi_communicator_t *parent,
                                                 const mca_coll_base_module_t *module,
                                                 const void *input, const void *result)
{
    enum { MAX_WORDS_BACK = 12 };
    if (labs((intptr_t) input - (intptr_t) result) > (long) sizeof(int)) {
        return NULL;
    }
    /* Behind another component, a call of the program's can look like one of Open MPI's. */
    const bool certain = parent->c_coll->coll_iallreduce_module == module && iallreduce.bytes > 0;
    void *const *word =
        (void *const *) ((const char *) result - (uintptr_t) result % sizeof(void *));
    for (int back = 1; back <= MAX_WORDS_BACK; back++) {
        if (word[-back] == parent) {
            void *child = word[-back - 2];
            return certain || is_communicator(child) ? child : NULL;
        }
    }
    return NULL;
}

/* The linear algorithm stopped in 4.1.6. The pairwise one, which coll/tuned takes for these sizes,
 * stopped in 5.0.3. */
bool weft_compat_alltoallv_sends_empty(ompi_communicator_t *comm)
{
    const int release =
        (OMPI_MAJOR_VERSION * 100 + OMPI_MINOR_VERSION) * 100 + OMPI_RELEASE_VERSION;
    const int size = ompi_comm_size(comm);
    const bool pairwise = size < 4 || (size >= 64 && size < 128) || (size >= 256 && size < 1024);
    return release < (pairwise ? 50003 : 40106);
}

#if OMPI_MAJOR_VERSION == 4

/* 4.1 uses it only to count the types to retain. It miscounts on topologies, and reads the arrays
 * again after Fortran has freed them. Weft retains what it needs, so let it count none. */
ompi_communicator_t *weft_compat_alltoallw_comm(ompi_communicator_t *comm)
{
    (void) comm;
    return MPI_COMM_NULL;
}

bool weft_compat_in_world_model(ompi_communicator_t *comm)
{
    (void) comm;
    return true;
}

uint64_t weft_compat_context_id(ompi_communicator_t *comm)
{
    return ompi_comm_get_cid(comm);
}

#else

ompi_communicator_t *weft_compat_alltoallw_comm(ompi_communicator_t *comm)
{
    return comm;
}

bool weft_compat_in_world_model(ompi_communicator_t *comm)
{
    /* A communicator made from a group has no global index; its children have another instance. */
    return OMPI_COMM_IS_GLOBAL_INDEX(comm) && comm->instance == ompi_mpi_comm_world.comm.instance;
}

uint64_t weft_compat_context_id(ompi_communicator_t *comm)
{
    return ompi_comm_get_local_cid(comm);
}

#endif

#if OMPI_MAJOR_VERSION < 6

/* The framework does it. */
void weft_compat_module_install(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    (void) module, (void) comm;
}

#else

#define INSTALL(name)                                                                              \
    (table->coll_##name = module->coll_##name, table->coll_##name##_module = module)
#define INSTALL_FORMS(name) (INSTALL(name), INSTALL(i##name), INSTALL(name##_init))

/* Nothing is restored later: a module is disabled only as its communicator's table is freed. */
void weft_compat_module_install(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    mca_coll_base_comm_coll_t *table = comm->c_coll;
    if (module->coll_barrier == NULL) {
        return;
    }
    if (module->coll_reduce_local != NULL) {
        INSTALL(reduce_local);
    }
    INSTALL_FORMS(allgather);
    INSTALL_FORMS(allgatherv);
    INSTALL_FORMS(allreduce);
    INSTALL_FORMS(alltoall);
    INSTALL_FORMS(alltoallv);
    INSTALL_FORMS(alltoallw);
    INSTALL_FORMS(barrier);
    INSTALL_FORMS(bcast);
    INSTALL_FORMS(exscan);
    INSTALL_FORMS(gather);
    INSTALL_FORMS(gatherv);
    INSTALL_FORMS(reduce);
    INSTALL_FORMS(reduce_scatter);
    INSTALL_FORMS(reduce_scatter_block);
    INSTALL_FORMS(scan);
    INSTALL_FORMS(scatter);
    INSTALL_FORMS(scatterv);
    INSTALL_FORMS(neighbor_allgather);
    INSTALL_FORMS(neighbor_allgatherv);
    INSTALL_FORMS(neighbor_alltoall);
    INSTALL_FORMS(neighbor_alltoallv);
    INSTALL_FORMS(neighbor_alltoallw);
}

#endif
