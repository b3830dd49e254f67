#include "module.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "descriptor.h"
#include "mca/common/weft/common.h"
#include "mca/common/weft/progress.h"

enum {
    EAGER_LIMIT = 64 << 10,    /* btl/tcp's default */
    MAX_SEND_SIZE = 256 << 10, /* ob1 keeps three such pieces of a message under way */
    LATENCY_US = 50,           /* below btl/tcp's, since osc/rdma chooses by it */
    PUT_MBPS = 1000000,        /* above any adapter's, or ob1 would weigh puts too low to use */
    EVENTS_PER_TURN = 256,
};

/* All that it says is its place in the array, which is its rank. */
typedef struct mca_btl_base_endpoint_t {
    char unused;
} endpoint_t;

static struct {
    mca_btl_base_module_t module;
    bool asked; /* about peers */
    weft_p2p_t *p2p;
    endpoint_t *endpoints;
} btl;

/* Returns 1 if the descriptor was sent at once and its callback is not to be called. */
static int send_descriptor(mca_btl_base_module_t *module, endpoint_t *endpoint,
                           mca_btl_base_descriptor_t *base, mca_btl_base_tag_t tag)
{
    const uint32_t flags = base->des_flags; /* another thread may complete it */
    const bool needs_callback = (flags & MCA_BTL_DES_SEND_ALWAYS_CALLBACK) != 0;
    weft_message_t *message =
        weft_btl_descriptor_address(base, (int) (endpoint - btl.endpoints), tag);
    if (!weft_p2p_send(btl.p2p, message, needs_callback)) {
        return OPAL_SUCCESS;
    }
    if (flags & MCA_BTL_DES_FLAGS_BTL_OWNERSHIP) {
        weft_btl_descriptor_free(module, base);
    }
    return 1;
}

typedef struct put {
    weft_message_t message; /* first, as weft_p2p_destroy needs */
    mca_btl_base_rdma_completion_fn_t done;
    void *context;
    void *argument;
} put_t;

/* The net registers memory itself, so there are no handles. */
static int start_put(mca_btl_base_module_t *module, endpoint_t *endpoint, void *source,
                     uint64_t target, struct mca_btl_base_registration_handle_t *source_handle,
                     struct mca_btl_base_registration_handle_t *target_handle, size_t bytes,
                     int flags, int order, mca_btl_base_rdma_completion_fn_t done, void *context,
                     void *argument)
{
    (void) module, (void) source_handle, (void) target_handle, (void) flags, (void) order;
    put_t *put = malloc(sizeof *put);
    if (put == NULL) {
        return OPAL_ERR_OUT_OF_RESOURCE;
    }
    *put = (put_t){{.peer = (int) (endpoint - btl.endpoints),
                    .channel = WEFT_CHANNEL_BULK,
                    .data = source,
                    .bytes = bytes,
                    .target = target},
                   done,
                   context,
                   argument};
    weft_p2p_send(btl.p2p, &put->message, true);
    return OPAL_SUCCESS;
}

static void complete_put(put_t *put)
{
    put->done(&btl.module, &btl.endpoints[put->message.peer], (void *) put->message.data, NULL,
              put->context, put->argument, OPAL_SUCCESS);
    free(put);
}

static void complete_send(weft_message_t *message)
{
    mca_btl_base_descriptor_t *base = &WEFT_OWNER(message, weft_btl_descriptor_t, message)->base;
    const bool owned = (base->des_flags & MCA_BTL_DES_FLAGS_BTL_OWNERSHIP) != 0;
    if (base->des_cbfunc != NULL) {
        base->des_cbfunc(&btl.module, &btl.endpoints[message->peer], base, OPAL_SUCCESS);
    }
    if (owned) {
        weft_btl_descriptor_free(&btl.module, base);
    }
}

static void deliver(weft_message_t *message)
{
    mca_btl_base_segment_t segment = {.seg_addr.pval = (void *) message->data,
                                      .seg_len = message->bytes};
    weft_compat_btl_deliver(&btl.module, &btl.endpoints[message->peer], message->tag, &segment);
    free(message);
}

/* ob1 cannot fail a message that it has handed over, and its receiver would wait for ever. */
static _Noreturn void abort_for(const weft_message_t *failure)
{
    const weft_job_t *job = &weft_common.context.job;
    char why[512];
    snprintf(why, sizeof why, "a message between this rank and rank %d on %s is lost, since %s",
             failure->peer, job->hosts[weft_core_host_of(job, failure->peer)].name,
             failure->event == WEFT_P2P_LOST
                 ? "coll_weft_partition_timeout has passed. Set that to 0 to go on waiting."
                 : "memory ran out. Raise this process's limit (ulimit -v).");
    weft_core_job_abort(job, why);
}

/* Only here does Weft call ob1: on an application's thread, and without the net's lock. One thread
 * at a time does, since ob1 cannot put messages in order that overtake each other far. */
static int handle_events(void)
{
    static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    const bool takes_turn = opal_using_threads();
    if (takes_turn && pthread_mutex_trylock(&turn) != 0) {
        return 0;
    }
    int count = 0;
    for (weft_message_t *message;
         count < EVENTS_PER_TURN && (message = weft_p2p_next_event(btl.p2p)) != NULL; count++) {
        if (message->event == WEFT_P2P_RECEIVED) {
            deliver(message);
        } else if (message->event == WEFT_P2P_SENT && message->target != 0) {
            complete_put(WEFT_OWNER(message, put_t, message));
        } else if (message->event == WEFT_P2P_SENT) {
            complete_send(message);
        } else {
            abort_for(message);
        }
    }
    if (takes_turn) {
        pthread_mutex_unlock(&turn);
    }
    return count;
}

/* Programs count on sends below the limit that their site has set to end without a receive. */
static void match_eager_limit_of_tcp(void)
{
    mca_btl_base_selected_module_t *other = NULL;
    OPAL_LIST_FOREACH(other, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t)
    {
        if (strcmp(other->btl_component->btl_version.mca_component_name, "tcp") == 0) {
            const size_t limit =
                weft_min(other->btl_module->btl_eager_limit, WEFT_MAX_MESSAGE_BYTES);
            btl.module.btl_eager_limit = weft_max(btl.module.btl_eager_limit, limit);
            btl.module.btl_max_send_size = weft_max(btl.module.btl_max_send_size, limit);
        }
    }
}

/* ob1 then puts a long message that is contiguous at both ends. With no size from which it would
 * pipeline, it asks for a put only of a sender that has offered one, as not every rank may. */
static void offer_puts(void)
{
    btl.module.btl_flags |= MCA_BTL_FLAGS_PUT;
    btl.module.btl_put = start_put;
    btl.module.btl_put_limit = WEFT_MAX_MESSAGE_BYTES;
    btl.module.btl_rdma_pipeline_frag_size = WEFT_MAX_MESSAGE_BYTES;
    btl.module.btl_min_rdma_pipeline_size = SIZE_MAX;
    btl.module.btl_bandwidth = PUT_MBPS;
}

static void start(weft_p2p_t *p2p)
{
    btl.p2p = p2p;
    btl.endpoints = calloc((size_t) weft_common.context.job.size, sizeof *btl.endpoints);
    if (btl.endpoints == NULL) {
        weft_core_job_abort(&weft_common.context.job, "out of memory while starting.");
    }
    match_eager_limit_of_tcp();
    if (weft_p2p_can_put(btl.p2p)) {
        offer_puts();
    }
    weft_common_progress.hooks[WEFT_BTL] = handle_events;
}

static bool reaches(opal_process_name_t name)
{
    const weft_job_t *job = &weft_common.context.job;
    return btl.p2p != NULL && name.jobid == job->runtime->job_number &&
           weft_core_host_of(job, (int) name.vpid) != weft_core_host_of(job, job->rank);
}

/* ob1 asks first in MPI_Init, about this process at least. A peer's BTLs are fixed from then on. */
static int add_procs(mca_btl_base_module_t *module, size_t count, opal_proc_t **procs,
                     endpoint_t **endpoints, opal_bitmap_t *reachable)
{
    (void) module;
    if (!btl.asked) {
        btl.asked = true;
        weft_common_start_for_btl(start);
    }
    for (size_t i = 0; i < count; i++) {
        const opal_process_name_t name = procs[i]->proc_name;
        if (!weft_common.started && !OPAL_PROC_ON_LOCAL_NODE(procs[i]->proc_flags)) {
            weft_common.runtime.base.btl_is_late = true;
        }
        endpoints[i] = reaches(name) ? &btl.endpoints[name.vpid] : NULL;
        if (endpoints[i] != NULL && reachable != NULL) {
            opal_bitmap_set_bit(reachable, (int) i);
        }
    }
    return OPAL_SUCCESS;
}

static int del_procs(mca_btl_base_module_t *module, size_t count, opal_proc_t **procs,
                     endpoint_t **endpoints)
{
    (void) module, (void) count, (void) procs, (void) endpoints;
    return OPAL_SUCCESS;
}

static int finalize(mca_btl_base_module_t *module)
{
    (void) module;
    weft_common_progress.hooks[WEFT_BTL] = NULL;
    free(btl.endpoints);
    btl.endpoints = NULL;
    return OPAL_SUCCESS;
}

mca_btl_base_module_t *weft_btl_module_init(mca_btl_base_component_t *component)
{
    btl.asked = false;
    btl.p2p = NULL;
    btl.module = (mca_btl_base_module_t){
        .btl_component = component,
        .btl_eager_limit = EAGER_LIMIT,
        .btl_rndv_eager_limit = EAGER_LIMIT,
        .btl_max_send_size = MAX_SEND_SIZE,
        /* Above every BTL for a network, so that none takes a share of the data unprotected. */
        .btl_exclusivity = MCA_BTL_EXCLUSIVITY_HIGH + 1,
        .btl_latency = LATENCY_US,
        .btl_flags = MCA_BTL_FLAGS_SEND | MCA_BTL_FLAGS_SEND_INPLACE,
        .btl_add_procs = add_procs,
        .btl_del_procs = del_procs,
        .btl_finalize = finalize,
        .btl_alloc = weft_btl_descriptor_alloc,
        .btl_free = weft_btl_descriptor_free,
        .btl_prepare_src = weft_btl_descriptor_prepare,
        .btl_send = send_descriptor,
        .btl_dump = mca_btl_base_dump,
    };
    return &btl.module;
}
