#include "mca/common/weft/compat.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "weft_config.h"

/* Not ompi_proc_t: it ends in an array that grows with the components that were built. */
static bool has_our_layouts(void)
{
    return OBJ_CLASS(mca_coll_base_module_t)->cls_sizeof == sizeof(mca_coll_base_module_t) &&
           OBJ_CLASS(ompi_communicator_t)->cls_sizeof == sizeof(ompi_communicator_t) &&
           OBJ_CLASS(ompi_group_t)->cls_sizeof == sizeof(ompi_group_t) &&
           OBJ_CLASS(opal_proc_t)->cls_sizeof == sizeof(opal_proc_t) &&
           OBJ_CLASS(ompi_request_t)->cls_sizeof == sizeof(ompi_request_t) &&
           OBJ_CLASS(ompi_datatype_t)->cls_sizeof == sizeof(ompi_datatype_t) &&
           OBJ_CLASS(ompi_op_t)->cls_sizeof == sizeof(ompi_op_t) &&
           OBJ_CLASS(opal_convertor_t)->cls_sizeof == sizeof(opal_convertor_t);
}

bool weft_compat_fits(char *why, size_t capacity)
{
    /* The text starts "Open MPI v4.1.4". MPI allows this call at any time. */
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    char release[32] = "unknown";
    PMPI_Get_library_version(text, &length);
    sscanf(text, "Open MPI v%31[0-9.]", release);

    if (strcmp(release, WEFT_OMPI_VERSION) != 0) {
        snprintf(why, capacity,
                 "Weft was built for Open MPI " WEFT_OMPI_VERSION
                 ", but this job runs on %s. Rebuild it with this Open MPI's mpicc.",
                 release);
        return false;
    }
    if (!has_our_layouts()) {
        snprintf(why, capacity,
                 "Weft was built for an Open MPI " WEFT_OMPI_VERSION
                 " that was configured differently. Rebuild it with this Open MPI's mpicc.");
        return false;
    }
    return true;
}

bool weft_compat_collecting_fence(void)
{
    return opal_pmix_collect_all_data;
}

/* 6.0 runs the fence in the background by default, but ends it before it asks BTLs about peers. */
bool weft_compat_fence_in_background(void)
{
    return OMPI_MAJOR_VERSION < 6 && opal_pmix_base_async_modex;
}

const char *weft_compat_pml_name(void)
{
    return mca_pml_base_selected_component.pmlm_version.mca_component_name;
}

bool weft_compat_has_pml(const char *name)
{
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_pml_base_framework.framework_components,
                      mca_base_component_list_item_t)
    {
        if (strcmp(item->cli_component->mca_component_name, name) == 0) {
            return true;
        }
    }
    return false;
}

static void *coll_storage(const char *component, const char *name, mca_base_var_type_t type)
{
    const int index = mca_base_var_find("ompi", "coll", component, name);
    const mca_base_var_t *variable = NULL;
    return index >= 0 && mca_base_var_get(index, &variable) == OPAL_SUCCESS &&
                   variable->mbv_type == type
               ? variable->mbv_storage
               : NULL;
}

int *weft_compat_coll_int(const char *component, const char *name)
{
    return coll_storage(component, name, MCA_BASE_VAR_TYPE_INT);
}

bool weft_compat_coll_flag(const char *component, const char *name)
{
    const int *number = weft_compat_coll_int(component, name);
    const bool *flag = coll_storage(component, name, MCA_BASE_VAR_TYPE_BOOL);
    return (number != NULL && *number != 0) || (flag != NULL && *flag);
}

bool weft_compat_has_rdma_btl(void)
{
    static const char *const fast[] = {"openib", "ofi", "uct", "ugni", "usnic", "portals4"};
    if (strcmp(weft_compat_pml_name(), "ob1") != 0) {
        return false;
    }
    mca_btl_base_selected_module_t *btl = NULL;
    OPAL_LIST_FOREACH(btl, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t)
    {
        for (size_t i = 0; i < sizeof fast / sizeof *fast; i++) {
            if ((btl->btl_module->btl_flags & MCA_BTL_FLAGS_SEND) != 0 &&
                strcmp(btl->btl_component->btl_version.mca_component_name, fast[i]) == 0) {
                return true;
            }
        }
    }
    return false;
}

bool weft_compat_has_windows(void)
{
    return ompi_mpi_windows.size - ompi_mpi_windows.number_free > 1; /* the first is MPI_WIN_NULL */
}

int weft_compat_btls_progress(void)
{
    int events = 0;
    if (strcmp(weft_compat_pml_name(), "ob1") != 0) {
        return events;
    }
    mca_btl_base_selected_module_t *btl = NULL;
    OPAL_LIST_FOREACH(btl, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t)
    {
        events += btl->btl_component->btl_progress != NULL ? btl->btl_component->btl_progress() : 0;
    }
    return events;
}

bool weft_compat_hooks_memory(void)
{
    return (opal_mem_hooks_support_level() & OPAL_MEMORY_MUNMAP_SUPPORT) != 0;
}

hwloc_topology_t weft_compat_topology(void)
{
    return opal_hwloc_base_get_topology() == OPAL_SUCCESS ? opal_hwloc_topology : NULL;
}

static char full_hostname[256];

static void find_full_hostname(void)
{
    gethostname(full_hostname, sizeof full_hostname - 1);
}

/* Open MPI's name for the host may be the launcher's, or the host's own less its domain. */
const char *weft_compat_hostname(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_full_hostname);
    const char *name = ompi_process_info.nodename;
    const size_t length = strlen(name);
    const bool was_cut = strncmp(full_hostname, name, length) == 0 && full_hostname[length] == '.';
    return was_cut ? full_hostname : name;
}

/* The job ranks on this host, separated by commas, for the caller to free; or NULL. */
static char *local_peers(void);

int weft_compat_first_local_rank(void)
{
    long first = (long) OMPI_PROC_MY_NAME->vpid;
    char *peers = local_peers();
    for (char *rest = peers; rest != NULL && *rest != '\0';) {
        const long rank = strtol(strsep(&rest, ","), NULL, 10);
        first = rank >= 0 && rank < first ? rank : first;
    }
    free(peers);
    return (int) first;
}

bool weft_compat_is_first_rank(void)
{
    const char *rank = getenv("PMIX_RANK");
    return rank == NULL || strcmp(rank, "0") == 0;
}

/* Has MPI_COMM_WORLD's group and this context id, and is not yet known to the PML; or NULL. */
static ompi_communicator_t *copy_world(int context_id);

/* Only ob1 acts on hints. The context id is fixed, so that the ranks need not agree on one, and
 * high, since Sessions may have taken low ones. ob1 keeps what comes before the id is in use. */
ompi_communicator_t *weft_compat_private_world(void)
{
    enum { CONTEXT_ID = 4095 };
    static ompi_communicator_t *own;
    if (strcmp(weft_compat_pml_name(), "ob1") != 0) {
        return MPI_COMM_WORLD;
    }
    if (own != NULL) {
        return own;
    }
    ompi_communicator_t *comm = copy_world(CONTEXT_ID);
    if (comm == NULL ||
        !opal_pointer_array_test_and_set_item(&ompi_mpi_communicators, CONTEXT_ID, comm) ||
        MCA_PML_CALL(add_comm(comm)) != OMPI_SUCCESS) {
        return NULL;
    }
    OMPI_COMM_SET_PML_ADDED(comm);
    own = comm;
    return own;
}

static opal_process_name_t name_of(int rank)
{
    return (opal_process_name_t){.jobid = OMPI_PROC_MY_NAME->jobid, .vpid = (opal_vpid_t) rank};
}

#if OMPI_MAJOR_VERSION == 4

static ompi_communicator_t *copy_world(int context_id)
{
    ompi_communicator_t *world = MPI_COMM_WORLD;
    ompi_communicator_t *comm = NULL;
    if (ompi_comm_set(&comm, world, ompi_comm_size(world), NULL, 0, NULL, NULL,
                      world->error_handler, false, world->c_local_group, NULL) != OMPI_SUCCESS) {
        return NULL;
    }
    comm->c_contextid = (uint32_t) context_id;
    return comm;
}

/* Returns a value of this type, for the caller to release; or NULL. Open MPI's macros for this
 * crash when out of memory. */
static opal_value_t *get_with(const char *directive, const opal_process_name_t *name,
                              const char *key, opal_data_type_t type)
{
    opal_list_t directives;
    opal_value_t flag;
    OBJ_CONSTRUCT(&directives, opal_list_t);
    OBJ_CONSTRUCT(&flag, opal_value_t);
    flag.key = (char *) directive;
    flag.type = OPAL_BOOL;
    flag.data.flag = true;
    opal_list_append(&directives, &flag.super);
    opal_value_t *value = NULL;
    if (opal_pmix.get(name, key, &directives, &value) != OPAL_SUCCESS || value == NULL) {
        return NULL;
    }
    if (value->type != type) {
        OBJ_RELEASE(value);
        return NULL;
    }
    return value;
}

static char *get_string(const char *directive, opal_process_name_t name, const char *key)
{
    opal_value_t *value = get_with(directive, &name, key, OPAL_STRING);
    if (value == NULL) {
        return NULL;
    }
    char *text = value->data.string;
    value->data.string = NULL;
    OBJ_RELEASE(value);
    return text;
}

char *weft_compat_host_of(int rank)
{
    return get_string(OPAL_PMIX_OPTIONAL, name_of(rank), OPAL_PMIX_HOSTNAME);
}

static char *local_peers(void)
{
    const opal_process_name_t job = {.jobid = OMPI_PROC_MY_NAME->jobid, .vpid = OPAL_VPID_WILDCARD};
    return get_string(OPAL_PMIX_IMMEDIATE, job, OPAL_PMIX_LOCAL_PEERS);
}

bool weft_compat_ulfm(void)
{
    return false;
}

bool weft_compat_modex_put(const char *key, const void *data, size_t bytes)
{
    int result = OPAL_ERROR;
    OPAL_MODEX_SEND_STRING(result, OPAL_PMIX_GLOBAL, (char *) key, data, bytes);
    return result == OPAL_SUCCESS;
}

bool weft_compat_fence_start(bool collects, void (*ended)(int status, void *context), void *context)
{
    if (opal_pmix.commit() != OPAL_SUCCESS) {
        return false;
    }
    if (opal_pmix.fence_nb == NULL) {
        ended(opal_pmix.fence(NULL, collects), context);
        return true;
    }
    return opal_pmix.fence_nb(NULL, collects, ended, context) == OPAL_SUCCESS;
}

void *weft_compat_modex_get(const opal_process_name_t *name, const char *key, size_t *bytes)
{
    opal_value_t *value = get_with(OPAL_PMIX_IMMEDIATE, name, key, OPAL_BYTE_OBJECT);
    if (value == NULL) {
        return NULL;
    }
    void *data = value->data.bo.bytes;
    *bytes = (size_t) value->data.bo.size;
    value->data.bo = (opal_byte_object_t){0};
    OBJ_RELEASE(value);
    return data;
}

#else

static ompi_communicator_t *copy_world(int context_id)
{
    ompi_communicator_t *world = MPI_COMM_WORLD;
    ompi_communicator_t *comm = NULL;
    if (ompi_comm_set(&comm, world, 0, NULL, 0, NULL, NULL, world->error_handler,
                      world->c_local_group, NULL, 0) != OMPI_SUCCESS) {
        return NULL;
    }
    comm->c_flags |= OMPI_COMM_GLOBAL_INDEX;
    comm->c_index = (uint32_t) context_id;
    comm->c_contextid = (ompi_comm_extended_cid_t){.cid_sub.u64 = comm->c_index};
    return comm;
}

char *weft_compat_host_of(int rank)
{
    opal_process_name_t name = name_of(rank);
    char *host = NULL;
    int result = PMIX_ERROR;
    OPAL_MODEX_RECV_VALUE_OPTIONAL(result, PMIX_HOSTNAME, &name, &host, PMIX_STRING);
    return result == PMIX_SUCCESS ? host : NULL;
}

static char *local_peers(void)
{
    opal_process_name_t job = {.jobid = OMPI_PROC_MY_NAME->jobid, .vpid = OPAL_VPID_WILDCARD};
    char *peers = NULL;
    int result = PMIX_ERROR;
    OPAL_MODEX_RECV_VALUE(result, PMIX_LOCAL_PEERS, &job, &peers, PMIX_STRING);
    return result == PMIX_SUCCESS ? peers : NULL;
}

bool weft_compat_ulfm(void)
{
#if OPAL_ENABLE_FT_MPI
    return ompi_ftmpi_enabled;
#else
    return false;
#endif
}

bool weft_compat_modex_put(const char *key, const void *data, size_t bytes)
{
    int result = PMIX_ERROR;
    OPAL_MODEX_SEND_STRING(result, PMIX_GLOBAL, key, data, bytes);
    return result == PMIX_SUCCESS;
}

bool weft_compat_fence_start(bool collects, void (*ended)(int status, void *context), void *context)
{
    static pmix_info_t collect; /* PMIx reads it until the fence ends */
    PMIx_Info_load(&collect, PMIX_COLLECT_DATA, NULL, PMIX_BOOL);
    return PMIx_Commit() == PMIX_SUCCESS && PMIx_Fence_nb(NULL, 0, collects ? &collect : NULL,
                                                          collects, ended, context) == PMIX_SUCCESS;
}

static void *get_with(const char *directive, const opal_process_name_t *name, const char *key,
                      size_t *bytes)
{
    pmix_proc_t process;
    pmix_info_t info;
    pmix_value_t *value = NULL;
    OPAL_PMIX_CONVERT_NAME(&process, name);
    PMIx_Info_load(&info, directive, NULL, PMIX_BOOL);
    if (PMIx_Get(&process, key, &info, 1, &value) != PMIX_SUCCESS || value == NULL) {
        return NULL;
    }
    void *data = value->data.bo.bytes;
    *bytes = value->data.bo.size;
    value->data.bo.bytes = NULL;
    PMIX_VALUE_RELEASE(value);
    return data;
}

/* Under 5.0's mpirun, the fence may leave the server without the data of other hosts. A refresh
 * fetches all that the peer committed, and unlike a plain get does not wait for a missing key. */
void *weft_compat_modex_get(const opal_process_name_t *name, const char *key, size_t *bytes)
{
    void *data = get_with(PMIX_IMMEDIATE, name, key, bytes);
    return data != NULL ? data : get_with(PMIX_GET_REFRESH_CACHE, name, key, bytes);
}

#endif
