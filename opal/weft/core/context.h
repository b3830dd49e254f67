/* All that Weft keeps for a process. Its life: open, the runtime's start-up fence, start, close.
 * Threading: one thread calls these. */
#ifndef WEFT_CORE_CONTEXT_H
#define WEFT_CORE_CONTEXT_H

#include <pthread.h>

#include "weft/core/census.h"
#include "weft/core/members.h"
#include "weft/core/path.h"
#include "weft/core/rings.h"
#include "weft/engine/threads.h"
#include "weft/gpu/staging.h"
#include "weft/p2p/p2p.h"

enum { WEFT_MAX_SAID = 1024 };

typedef struct weft_context {
    weft_engine_t *engine; /* NULL unless Weft is active */
    bool threaded;         /* by the application's threads or by Weft's */
    atomic_int progress_threads;
    weft_engine_threads_t *threads;
    weft_store_t store;
    weft_job_t job;
    weft_discovery_t discovery;
    weft_path_t path;
    weft_rings_t rings;
    weft_gpu_staging_t *staging;       /* NULL without a GPU's driver */
    weft_p2p_t *p2p;                   /* NULL unless it carries the program's messages */
    const char *no_p2p;                /* why not, in a job on several hosts */
    const weft_agreement_t *agreement; /* NULL until the cards are read */

    pthread_mutex_t lock;  /* if threaded, guards the rest; may be taken under the engine's */
    weft_policy_t *policy; /* for new communicators */
    weft_members_table_t members;
    weft_node_t communicators;
    int said_count;
    uint64_t said[WEFT_MAX_SAID];
} weft_context_t;

/* Reads the files, and publishes this process's card. If it cannot run Weft, for a reason of its
 * own or for the caller's `objection`, the card says why. Borrows `runtime` and `config`. */
void weft_core_context_open(weft_context_t *context, const weft_runtime_t *runtime,
                            const weft_config_t *config, const weft_error_t *objection);

/* Whether all ranks run Weft and have its BTL, so that it must start before their first message. */
bool weft_core_context_wants_btl(weft_context_t *context);

/* Becomes active, or returns false as every other rank does; *speaker is then the one rank that
 * should say why. Aborts the job if only this rank fails. */
bool weft_core_context_start(weft_context_t *context, int *speaker, weft_error_t *why_not);

/* Accepts a context that is zeros or closed. */
void weft_core_context_close(weft_context_t *context);

/* Stops progress threads, down to the number that the config now has. Any thread. */
void weft_core_context_shed_threads(weft_context_t *context);

/* For lines that are printed once: whether `digest` is new. After WEFT_MAX_SAID, none is. Needs
 * the lock. */
bool weft_core_context_say_once(weft_context_t *context, uint64_t digest);

/* From now on no such line is new. */
static inline void weft_core_context_say_no_more(weft_context_t *context)
{
    context->said_count = WEFT_MAX_SAID;
}

static inline void weft_core_lock(weft_context_t *context)
{
    if (context->threaded) {
        pthread_mutex_lock(&context->lock);
    }
}

static inline void weft_core_unlock(weft_context_t *context)
{
    if (context->threaded) {
        pthread_mutex_unlock(&context->lock);
    }
}

#endif
