/* Programs send, pass a barrier, and expect MPI_Iprobe to find what was sent. On stock it does,
 * since the barrier's own messages queue behind those. Weft's calls may end without polling the
 * PML, so a probe that finds nothing after one polls, and looks again. */
#ifndef COLL_WEFT_PROBE_H
#define COLL_WEFT_PROBE_H

#include <stdatomic.h>

typedef enum weft_probe_lag {
    WEFT_PROBES_CURRENT,
    WEFT_PROBES_MAY_LAG, /* from a blocking call until a probe has twice found nothing */
    WEFT_PROBES_CATCHING_UP,
} weft_probe_lag_t;

extern _Atomic weft_probe_lag_t weft_coll_probe_lag;

/* Both need the only thread that is in MPI. */
void weft_coll_probe_hook(void);
/* Does nothing if the probes are not hooked. */
void weft_coll_probe_unhook(void);

#endif
