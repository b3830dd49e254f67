/* The transport interface: how the engine moves fragments to and from a peer. To add a transport,
 * define one of these tables in transport_NAME.c, and list it in peer.c.
 *
 * A transport delivers each flow's fragments once and in order, by calling weft_engine_receive.
 * Threading: every function is called under the engine's lock. None waits. */
#ifndef WEFT_ENGINE_TRANSPORT_H
#define WEFT_ENGINE_TRANSPORT_H

#include "weft/base/wait_queue.h"
#include "weft/engine/protocol.h"
#include "weft/plan/transport_attr.h"

typedef struct weft_engine_peer weft_engine_peer_t;
typedef struct weft_task weft_task_t;

typedef enum weft_direction { WEFT_TO_PEER, WEFT_FROM_PEER } weft_direction_t;

typedef struct weft_transport {
    const char *name;
    const weft_transport_attr_t *attr;
    bool (*reaches)(const weft_engine_peer_t *peer, weft_direction_t direction);

    /* The most that a send should start with, before it has credit. 0 makes it wait for credit. */
    size_t (*eager_limit)(const weft_task_t *task);
    /* Comes before each `send`, and sets the best size for that fragment, which could have up to
     * `ready` bytes. WEFT_AGAIN: not now. */
    weft_status_t (*prepare)(weft_task_t *task, size_t ready, size_t *fragment_bytes);
    /* Sends the fragment that starts at task->moved. It may have a map.
     * WEFT_AGAIN: no room, and nothing was taken.
     * WEFT_PENDING, only with `user_buffers`: it borrows the data until weft_engine_send_released.
     */
    weft_status_t (*send)(weft_task_t *task, unsigned flags, const weft_buffer_desc_t *data,
                          size_t bytes);
    /* In place of `prepare` and `send`, for a fragment that the engine writes itself; or NULL.
     * `claim` gives NULL if there is no room for all of it. */
    char *(*claim)(weft_task_t *task, size_t bytes);
    void (*publish)(weft_task_t *task, const char *place, unsigned flags, size_t bytes);

    /* With those: whether the engine may write over `data`, which is arriving for `receive`, and
     * then have it sent on where it lies. */
    bool (*can_pass_on)(const weft_task_t *receive, weft_task_t *send, const char *data,
                        size_t bytes);
    void (*pass_on)(const weft_task_t *receive, weft_task_t *send, unsigned flags);

    /* WEFT_AGAIN: no room. */
    weft_status_t (*send_control)(weft_engine_t *engine, weft_engine_peer_t *peer, weft_key_t key,
                                  unsigned flags, uint64_t value);
    /* Where a task waits that `prepare`, `send` or `send_control` has refused; or NULL. */
    weft_wait_queue_t *(*wait_queue)(weft_task_t *task);

    /* Finds out whether a silent peer is lost. NULL if the transport cannot lose one. */
    void (*keepalive)(weft_engine_t *engine, weft_engine_peer_t *peer);

    /* For a transport whose fragments wait in a queue for each peer until the engine polls it. All
     * are NULL in one that delivers them as they come. */
    /* Passes the oldest to weft_engine_receive. Returns whether there was one, and it was taken. */
    bool (*poll)(weft_engine_t *engine, weft_engine_peer_t *peer, bool may_copy);
    /* Sets the key and flags of the index-th oldest, unless there are fewer. */
    bool (*peek)(const weft_engine_peer_t *peer, uint32_t index, weft_arrival_t *arrival);
    /* Counts the fragments that have left the queue. It wraps. */
    uint32_t (*consumed)(const weft_engine_peer_t *peer);
    /* Whether the peer has rung the doorbell, since it cannot go on until the queue is read. */
    bool (*is_blocked)(const weft_engine_peer_t *peer);
    /* Clears that, and takes up to a full queue. Returns the number of fragments. */
    int (*drain)(weft_engine_t *engine, weft_engine_peer_t *peer);

    /* Single copy, or NULL. */
    /* Lets the peer read all of `data`, and fills in task->rget; unless sending is cheaper. */
    bool (*rget_expose)(weft_task_t *task, const weft_buffer_desc_t *data);
    /* Afterwards the peer takes nothing from the data's memory. */
    void (*rget_withdraw)(weft_task_t *task);
    /* Reads from byte task->done on. WEFT_AGAIN: there is no room for the acknowledgement.
     * WEFT_UNAVAILABLE: it cannot, and the sender has to send the rest. */
    weft_status_t (*rget_read)(weft_task_t *task, const weft_buffer_desc_t *target, size_t bytes);
} weft_transport_t;

extern const weft_transport_t weft_transport_shm;
extern const weft_transport_t weft_transport_net;

/* Whether the rings to and from the peer are both mapped at both ends. */
bool weft_transport_shm_is_attached(const weft_engine_peer_t *peer);

/* Whether it can be sent fragments in this process's outbox. */
bool weft_transport_shm_reads_outbox(const weft_engine_peer_t *peer);

/* Whether readers have kept the outbox full for so long that they must be late. */
bool weft_transport_shm_outbox_is_stuck(const weft_engine_t *engine);

/* Decides whether the net must be driven: unless every peer has attached, it must. */
void weft_transport_shm_confirm(weft_engine_t *engine);

void weft_transport_shm_disconnect(weft_engine_t *engine);

/* Makes the engine a client of its net. */
void weft_transport_net_attach(weft_engine_t *engine);

#endif
