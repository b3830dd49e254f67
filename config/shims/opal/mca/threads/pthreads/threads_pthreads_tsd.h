/* Stands in for a header that Open MPI 5.0 does not install. */
#ifndef WEFT_SHIM_THREADS_PTHREADS_TSD_H
#define WEFT_SHIM_THREADS_PTHREADS_TSD_H

#include <pthread.h>

#include "opal/constants.h"

typedef pthread_key_t opal_tsd_key_t;

static inline int opal_tsd_get(opal_tsd_key_t key, void **value)
{
    *value = pthread_getspecific(key);
    return OPAL_SUCCESS;
}

#endif
