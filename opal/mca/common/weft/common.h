/* The one instance of Weft in a process, which its components share. The coll component
 * registers, opens and closes it, and the first that needs it starts it.
 * Threading: the thread that initializes and finalizes MPI. */
#ifndef COMMON_WEFT_COMMON_H
#define COMMON_WEFT_COMMON_H

#include "mca/common/weft/runtime.h"
#include "weft/diag/hang.h"
#include "weft/diag/report.h"

typedef struct weft_common {
    weft_config_t config;
    weft_stats_t stats; /* these two outlast the rest, since MPI_T may read them at any time */
    weft_context_t context;
    weft_hang_detector_t hang;
    weft_reporter_t reporter;
    weft_ompi_runtime_t runtime;
    const char *rejected; /* the name of a parameter whose value Open MPI refused, or NULL */
    int references;
    bool has_btl; /* the BTL component is open; that comes before the rest */
    void (*btl_ready)(weft_p2p_t *p2p);
    bool started;
    bool joined;
} weft_common_t;

extern weft_common_t weft_common;

/* Registers the parameters. Returns an Open MPI status. */
int weft_common_register(void);

/* Before the start-up fence. Takes a reference, unless Weft is off or was built for another Open
 * MPI: then it returns false. */
bool weft_common_open(void);

/* For the BTL, when it is first asked about peers, which every rank is in MPI_Init. If Weft might
 * carry messages, starts it now, or else as soon as a fence in the background has ended. If it does
 * carry them, `ready` then gets what to send them by, which lasts until the PML has gone. */
void weft_common_start_for_btl(void (*ready)(weft_p2p_t *p2p));

/* Once MPI_COMM_WORLD has its PML: becomes active, unless it is already, or steps aside, as every
 * other rank does. Weft is active while the context has an engine. */
void weft_common_join_world(void);

/* The last call while the PML is whole, after the final barrier: ends the PML's requests. On the
 * UCX path it waits for every rank. */
void weft_common_leave_pml(void);

void weft_common_close(void);

#endif
