/* Open MPI's internals, and what differs in them between 4.1, 5.0 and 6.0. Only this header
 * includes them, and only files named compat test the version. Include this one first. */
#ifndef COMMON_WEFT_COMPAT_H
#define COMMON_WEFT_COMPAT_H

#include "ompi_config.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "mpi.h"
#include "ompi/attribute/attribute.h"
#include "ompi/communicator/communicator.h"
#include "ompi/constants.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/errhandler/errhandler.h"
#include "ompi/group/group.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/mca/topo/base/base.h"
#include "ompi/mca/topo/topo.h"
#include "ompi/op/op.h"
#include "ompi/proc/proc.h"
#include "ompi/request/request.h"
#include "ompi/runtime/mpiruntime.h"
#include "ompi/runtime/params.h"
#include "ompi/win/win.h"
#include "opal/class/opal_hash_table.h"
#include "opal/datatype/opal_convertor.h"
#include "opal/datatype/opal_datatype_internal.h"
#include "opal/mca/base/mca_base_pvar.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/btl/base/base.h"
#include "opal/mca/hwloc/base/base.h"
#include "opal/memoryhooks/memory.h"
#include "opal/runtime/opal_progress.h"

#include "weft/base/status.h"

/* Variables that one release lacks are weak, so that the component loads far enough under that
 * release to say why it steps aside. Functions are bound only when they are called. */
#if OMPI_MAJOR_VERSION == 4

#include "opal/mca/pmix/pmix.h"
#include "opal/runtime/opal_params.h"

#pragma weak opal_pmix
#pragma weak opal_value_t_class
#pragma weak orte_process_info

#else

#include "mpi-ext.h"
#include "opal/mca/accelerator/base/base.h"
#include "opal/mca/pmix/pmix-internal.h"
#include "opal/mca/smsc/smsc.h"

#pragma weak mca_smsc
#pragma weak ompi_ftmpi_enabled
#pragma weak opal_accelerator
#pragma weak opal_accelerator_base_selected_component

#endif

/* Whether the running Open MPI has the release and the struct layouts that Weft was built for.
 * If not, fills `why` with cause and cure. Safe to call before anything else. */
bool weft_compat_fits(char *why, size_t capacity);

/* Whether the job runs with ULFM fault tolerance. */
bool weft_compat_ulfm(void);

/* Open MPI 5's accelerator framework, if that has found a GPU; or NULL. */
const struct weft_gpu_ops *weft_compat_accelerator(void);

/* Whether the convertor's data is on a device. */
bool weft_compat_convertor_on_device(opal_convertor_t *convertor);

/* Before the PML is selected: whether this one may yet be chosen. */
bool weft_compat_has_pml(const char *name);

/* Where a coll component keeps an integer parameter; or NULL if it has none such. */
int *weft_compat_coll_int(const char *component, const char *name);

/* Whether a coll component's integer or boolean parameter is there, and not zero. */
bool weft_compat_coll_flag(const char *component, const char *name);

/* Whether the start-up fence gives every process all that the others published. */
bool weft_compat_collecting_fence(void);

/* Whether that fence may end only just before MPI_COMM_WORLD selects its collectives. */
bool weft_compat_fence_in_background(void);

/* Once the PML is selected: its name, such as "ob1", "ucx" or "cm". The same in the whole job. */
const char *weft_compat_pml_name(void);

/* Once the PML is selected: whether it is ob1, with a BTL on this host that beats TCP. */
bool weft_compat_has_rdma_btl(void);

/* Reads the memory of a job rank on this host through Open MPI 5's smsc, if its component needs no
 * registration. After one failure it is unavailable. One thread at a time. */
weft_status_t weft_compat_smsc_read(int rank, void *target, const void *source, size_t bytes);
void weft_compat_smsc_close(void);

/* Whether this process has an MPI window. */
bool weft_compat_has_windows(void);

/* Polls the BTLs as opal_progress does, but returns their number of events. */
int weft_compat_btls_progress(void);

/* Whether Open MPI has patched munmap for a registration cache of its own. */
bool weft_compat_hooks_memory(void);

/* Open MPI's own topology, which may be read-only; or NULL. */
hwloc_topology_t weft_compat_topology(void);

/* With its domain, if the host's own name has one. Hosts may share a name. */
const char *weft_compat_hostname(void);

/* Known before the fence. */
static inline bool weft_compat_spans_hosts(void)
{
    return ompi_process_info.num_local_peers + 1 < (int64_t) ompi_process_info.num_procs;
}

/* The lowest job rank that the launcher put on this host. Known before the fence. */
int weft_compat_first_local_rank(void);

/* Whether this is the job's first process. Safe under an Open MPI that Weft does not fit. */
bool weft_compat_is_first_rank(void);

/* The host that the launcher put a job rank on, for the caller to free; or NULL. */
char *weft_compat_host_of(int rank);

/* A communicator with MPI_COMM_WORLD's ranks, on which none of the program's hints changes how
 * messages match; or NULL. It has no collectives, and Open MPI frees it. Making it costs no
 * communication. The first call must come from MPI_Init. */
ompi_communicator_t *weft_compat_private_world(void);

/* Publishes a copy of `data` to the whole job. */
bool weft_compat_modex_put(const char *key, const void *data, size_t bytes);

/* Commits what was put, and starts a fence of the whole job. PMIx's thread calls `ended`
 * with a status that is 0 on success. Where the launcher's component has only a blocking fence,
 * this waits for it and calls `ended` itself. */
bool weft_compat_fence_start(bool collects, void (*ended)(int status, void *context),
                             void *context);

/* After the fence: a copy, for the caller to free, of what a process published; or NULL. Every
 * process gets the same answer, and none waits for a key that is missing. */
void *weft_compat_modex_get(const opal_process_name_t *name, const char *key, size_t *bytes);

#endif
