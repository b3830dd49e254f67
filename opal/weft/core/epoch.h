/* Fabric epochs: how the ranks of a communicator switch schedules at the same call.
 *
 * Beside its data, each bulk call broadcasts the epoch as rank 0 knows it, if that has changed, and
 * the next bulk call of its sequence plans by it. The first call of a sequence plans around the
 * links that were down when the job began.
 *
 * Threading: one thread at a time starts the calls of a sequence. The callbacks come on any thread
 * that drives the engine, and perhaps inside weft_core_epoch_update_start. */
#ifndef WEFT_CORE_EPOCH_H
#define WEFT_CORE_EPOCH_H

#include "weft/engine/engine.h"
#include "weft/fabric/epoch.h"

typedef struct weft_aged_epoch {
    weft_epoch_t *epoch;
    uint32_t age; /* the sequence's earlier calls in it */
} weft_aged_epoch_t;

/* What a sequence hands on from one bulk call to the next. Starts as zeros. */
typedef struct weft_epoch_chain {
    bool begun;
    uint64_t announced_id;             /* on rank 0 */
    weft_aged_epoch_t next;            /* for the next call, unless `pending` has yet to learn it */
    struct weft_epoch_update *pending; /* the latest call's, while it runs */
} weft_epoch_chain_t;

enum { WEFT_EPOCH_PAGE_LINKS = 15 };

/* An epoch travels in pages of one size, so that one plan serves any number of links. */
typedef struct weft_epoch_page {
    int32_t count; /* of links, in all the pages; or -1 for the same epoch as before */
    weft_link_rate_t links[WEFT_EPOCH_PAGE_LINKS];
} weft_epoch_page_t;

/* One bulk call's broadcast of the epoch. Starts as zeros, and may be used any number of times. */
typedef struct weft_epoch_update {
    /* Each is called once for each start, in this order. `launch` must start the call's own run,
     * on a plan for the epoch, which is valid during the call. */
    void (*launch)(struct weft_epoch_update *update, weft_aged_epoch_t epoch);
    void (*finished)(struct weft_epoch_update *update, weft_status_t status);

    /* The rest is private. */
    weft_engine_t *engine;
    weft_run_t run;
    weft_epoch_page_t page;
    weft_aged_epoch_t inherited;
    weft_epoch_t *announced;
    atomic_int awaited; /* of the launch and the last page */
    weft_status_t status;
    int links_done; /* those in the pages so far */
    weft_epoch_chain_t *chain;
    struct weft_epoch_update *successor; /* waits for this one's epoch */
} weft_epoch_update_t;

/* Gives the caller a reference to the epoch as this process knows it. Takes the engine's lock. */
weft_epoch_t *weft_core_epoch_current(weft_engine_t *engine, weft_net_t *net);

/* The call that broadcasts a page. */
weft_shape_t weft_core_epoch_shape(void);

/* Borrows `comm`, and `plan`, which is this rank's for that shape. */
weft_status_t weft_core_epoch_update_prepare(weft_epoch_update_t *update, const weft_comm_t *comm,
                                             const weft_plan_t *plan);

/* Starts the update of the call that `args` names. Borrows `chain` until `finished`.
 * Never waits, but takes the engine's lock. */
void weft_core_epoch_update_start(weft_epoch_update_t *update, weft_epoch_chain_t *chain,
                                  weft_engine_t *engine, weft_net_t *net,
                                  const weft_run_args_t *args);

/* The update that a run belongs to, or NULL if it is another kind of run. */
const weft_epoch_update_t *weft_core_epoch_update_of(const weft_run_t *run);

/* Frees the memory of an update that is not running. */
void weft_core_epoch_update_free(weft_epoch_update_t *update);

/* Frees what a chain keeps, once none of its calls is running. */
void weft_core_epoch_chain_clear(weft_epoch_chain_t *chain);

#endif
