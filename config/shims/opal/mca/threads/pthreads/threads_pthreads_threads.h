/* Stands in for a header that Open MPI 5.0 does not install. */
#ifndef WEFT_SHIM_THREADS_PTHREADS_THREADS_H
#define WEFT_SHIM_THREADS_PTHREADS_THREADS_H

#include <sched.h>

static inline void opal_thread_yield(void)
{
    sched_yield();
}

#endif
