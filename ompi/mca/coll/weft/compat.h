/* What differs between Open MPI's releases in the coll framework and in communicators. Include this
 * one first. */
#ifndef COLL_WEFT_COMPAT_H
#define COLL_WEFT_COMPAT_H

#include "mca/common/weft/compat.h"

/* Initializes the versions in a component's struct. */
#define WEFT_COLL_BASE_VERSION                                                                     \
    WEFT_COLL_API_VERSION, MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION,                    \
                                                 OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION)

#if OMPI_MAJOR_VERSION == 4
#define WEFT_COLL_API_VERSION MCA_COLL_BASE_VERSION_2_0_0
typedef mca_coll_base_component_2_0_0_t weft_coll_component_t;
typedef MPI_Comm_internal_copy_attr_function weft_attr_copy_fn_t;
#elif OMPI_MAJOR_VERSION == 5
#define WEFT_COLL_API_VERSION MCA_COLL_BASE_VERSION_2_4_0
typedef mca_coll_base_component_2_4_0_t weft_coll_component_t;
typedef MPI_Comm_copy_attr_function weft_attr_copy_fn_t;
#else
#define WEFT_COLL_API_VERSION MCA_COLL_BASE_VERSION_3_0_0
typedef mca_coll_base_component_3_0_0_t weft_coll_component_t;
typedef MPI_Comm_copy_attr_function weft_attr_copy_fn_t;
#endif

/* Open MPI's own component for reductions of device buffers. */
#define WEFT_STAGING_COMPONENT (OMPI_MAJOR_VERSION < 6 ? "cuda" : "accelerator")

/* Counts and displacements as the framework passes them. From 6.0 they may be big, and an array
 * knows the width of its elements. Addresses are the displacements of neighbor_alltoallw. */
#if OMPI_MAJOR_VERSION < 6

typedef int weft_mpi_count_t;
typedef const int *weft_mpi_counts_t;
typedef const int *weft_mpi_displacements_t;
typedef const MPI_Aint *weft_mpi_addresses_t;

static inline size_t weft_compat_count_at(weft_mpi_counts_t counts, int index)
{
    return (size_t) counts[index];
}

static inline ptrdiff_t weft_compat_displacement_at(weft_mpi_displacements_t array, int index)
{
    return array[index];
}

static inline ptrdiff_t weft_compat_address_at(weft_mpi_addresses_t array, int index)
{
    return array[index];
}

#else

typedef size_t weft_mpi_count_t;
typedef ompi_count_array_t weft_mpi_counts_t;
typedef ompi_disp_array_t weft_mpi_displacements_t;
typedef ompi_disp_array_t weft_mpi_addresses_t;

static inline size_t weft_compat_count_at(weft_mpi_counts_t counts, int index)
{
    return ompi_count_array_get(counts, (size_t) index);
}

static inline ptrdiff_t weft_compat_displacement_at(weft_mpi_displacements_t array, int index)
{
    return ompi_disp_array_get(array, (size_t) index);
}

static inline ptrdiff_t weft_compat_address_at(weft_mpi_addresses_t array, int index)
{
    return ompi_disp_array_get(array, (size_t) index);
}

#endif

/* Whether a predefined type is IEEE 754's binary16. Open MPI has one from 5.0, if its compiler did.
 */
static inline bool weft_compat_type_is_half(const ompi_datatype_t *type)
{
#ifdef MPIX_C_FLOAT16
    return ompi_op_ddt_map[type->id] == OMPI_OP_BASE_TYPE_SHORT_FLOAT;
#else
    (void) type;
    return false;
#endif
}

/* At the end of a module's enable: makes its functions, which are all or none, the communicator's.
 * It may lack reduce_local. */
void weft_compat_module_install(mca_coll_base_module_t *module, ompi_communicator_t *comm);

/* False for communicators that come from Sessions. Alike on all members. */
bool weft_compat_in_world_model(ompi_communicator_t *comm);

/* Equal on all members of a communicator in the world model. Ids recur. */
uint64_t weft_compat_context_id(ompi_communicator_t *comm);

/* Whether a code address is in a binding of MPI_Iallreduce. */
bool weft_compat_is_in_iallreduce(const void *address);

/* Given the buffers of an allreduce with which Open MPI agrees on a context id on `parent`, the
 * communicator that the id is for. NULL if that cannot be told. `module` was handed the call. */
ompi_communicator_t *weft_compat_comm_being_made(ompi_communicator_t *parent,
                                                 const mca_coll_base_module_t *module,
                                                 const void *input, const void *result);

/* Whether Open MPI's blocking alltoallv, when not in place, sends a message for an empty block. */
bool weft_compat_alltoallv_sends_empty(ompi_communicator_t *comm);

/* What to store as the communicator of an alltoallw's request. */
ompi_communicator_t *weft_compat_alltoallw_comm(ompi_communicator_t *comm);

#endif
