/* Failed comms and lost peers. Threading: needs the engine's lock. */
#ifndef WEFT_ENGINE_FAILURE_H
#define WEFT_ENGINE_FAILURE_H

#include "weft/engine/engine.h"

typedef enum weft_health {
    WEFT_HEALTHY,          /* nothing has ever failed */
    WEFT_FAILURES_NEW,     /* something has, since the active runs were last checked */
    WEFT_FAILURES_HANDLED, /* every active run is on a sound comm */
} weft_health_t;

typedef struct weft_failures {
    weft_health_t health;
    weft_status_t fatal; /* fails every comm */
    weft_node_t comms;
    weft_node_t notices;   /* still to be sent */
    uint64_t keepalive_ns; /* when weft_engine_keepalive last looked */
} weft_failures_t;

/* Fails a comm, and tells its members. */
void weft_engine_comm_fail(weft_engine_t *engine, const weft_comm_t *comm, weft_status_t status);

/* Records a failure that a peer has reported, and relays it if the notice says so. */
void weft_engine_comm_failed_elsewhere(weft_engine_t *engine, uint64_t name, uint64_t notice);

/* Fails every comm that has this process, now and later. */
void weft_engine_peer_lost(weft_engine_t *engine, int job_rank);

/* Fails every comm, now and later. */
void weft_engine_fail_all(weft_engine_t *engine, weft_status_t status);

/* WEFT_OK, or why the comm's calls fail. */
weft_status_t weft_engine_comm_status(weft_engine_t *engine, const weft_comm_t *comm);

/* Ends the runs of failed comms, and sends the notices. A healthy engine does not need it. */
void weft_engine_failures_handle(weft_engine_t *engine);

/* Now and then, sends a keepalive to each peer that a run has long been waiting for. */
void weft_engine_keepalive(weft_engine_t *engine);

void weft_engine_failures_free(weft_engine_t *engine);

#endif
