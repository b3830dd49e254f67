/* Single copies through the smsc framework, which has XPMEM as well as CMA. */
#include "mca/common/weft/compat.h"

#include <stdlib.h>

#if OMPI_MAJOR_VERSION == 4

weft_status_t weft_compat_smsc_read(int rank, void *target, const void *source, size_t bytes)
{
    (void) rank, (void) target, (void) source, (void) bytes;
    return WEFT_UNAVAILABLE;
}

void weft_compat_smsc_close(void)
{
}

#else

static mca_smsc_endpoint_t **endpoints; /* by job rank */
static bool has_failed;

static mca_smsc_endpoint_t *get_endpoint(int rank)
{
    if (endpoints == NULL) {
        endpoints = calloc(ompi_process_info.num_procs, sizeof(mca_smsc_endpoint_t *));
    }
    if (endpoints != NULL && endpoints[rank] == NULL) {
        opal_proc_t *proc = opal_proc_for_name(
            (opal_process_name_t){.jobid = OMPI_PROC_MY_NAME->jobid, .vpid = (opal_vpid_t) rank});
        endpoints[rank] = proc != NULL ? MCA_SMSC_CALL(get_endpoint, proc) : NULL;
    }
    return endpoints != NULL ? endpoints[rank] : NULL;
}

weft_status_t weft_compat_smsc_read(int rank, void *target, const void *source, size_t bytes)
{
    if (has_failed || mca_smsc == NULL ||
        mca_smsc_base_has_feature(MCA_SMSC_FEATURE_REQUIRE_REGISTRATION)) {
        return WEFT_UNAVAILABLE;
    }
    mca_smsc_endpoint_t *endpoint = get_endpoint(rank);
    has_failed = endpoint == NULL || MCA_SMSC_CALL(copy_from, endpoint, target, (void *) source,
                                                   bytes, NULL) != OPAL_SUCCESS;
    return has_failed ? WEFT_UNAVAILABLE : WEFT_OK;
}

void weft_compat_smsc_close(void)
{
    for (size_t rank = 0; endpoints != NULL && rank < ompi_process_info.num_procs; rank++) {
        if (endpoints[rank] != NULL) {
            MCA_SMSC_CALL(return_endpoint, endpoints[rank]);
        }
    }
    free(endpoints);
    endpoints = NULL;
    has_failed = true; /* the procs are about to go */
}

#endif
