/* Weft's rank among the coll components. */
#ifndef COLL_WEFT_PRIORITY_H
#define COLL_WEFT_PRIORITY_H

#include "compat.h"

int weft_coll_priority_of(ompi_communicator_t *comm);

/* coll/sync puts barriers around the calls of the components below it. If it is set to, this raises
 * it above Weft. */
void weft_coll_priority_lift_sync(void);

/* On rank 0, names the settings of other components that Weft overrides and, with `verbose`, the
 * components that outrank it. */
void weft_coll_priority_report(void);

/* Before any communicator is made: puts coll/cuda, which copies whole buffers to the host, below
 * Weft. */
void weft_coll_priority_lower_cuda(void);

#endif
