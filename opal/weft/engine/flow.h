/* The two ends of a flow: see protocol.h. Threading: needs the engine's lock.
 *
 * Each `_turn` does one piece of a task's work. WEFT_OK: it did something. WEFT_PENDING: the task
 * has nothing to do until it is woken. WEFT_AGAIN: the transport has no room. */
#ifndef WEFT_ENGINE_FLOW_H
#define WEFT_ENGINE_FLOW_H

#include "weft/engine/peer.h"
#include "weft/engine/task.h"

/* Whether a program may count on the send to end before its receiver starts. See unexpected.c. */
static inline bool weft_engine_send_is_small(const weft_task_t *task)
{
    const size_t block = task->run->args.bytes; /* a flow may bundle many */
    return task->step->bytes <= WEFT_BUFFERED_BYTES || (block != 0 && block <= WEFT_BUFFERED_BYTES);
}

/* Starts to send, as fragments, what has not moved yet. */
void weft_engine_send_begin(weft_task_t *task);
weft_status_t weft_engine_send_turn(weft_task_t *task);
/* How many of `bytes` go in the next fragment, within the plan's and the transport's limits. */
size_t weft_engine_send_fragment_bytes(const weft_task_t *task, size_t bytes);

/* The flags of the next fragment. */
unsigned weft_engine_send_flags(const weft_task_t *task, size_t bytes);

/* Notes that the transport has taken it. */
void weft_engine_send_moved(weft_task_t *task, size_t bytes);

/* For a receive that `forwards`: reduces a fragment straight into the transport of its send, and
 * advances both. Returns false, and does nothing, unless that send can take all of it now. */
bool weft_engine_send_reduced(weft_task_t *receive, const char *received, size_t bytes);

void weft_engine_send_credited(weft_task_t *task, size_t credit);

/* A transport gives back the oldest fragment that it has borrowed from the task. */
void weft_engine_send_released(weft_task_t *task, size_t bytes);

void weft_engine_receive_begin(weft_task_t *task);
weft_status_t weft_engine_receive_turn(weft_task_t *task);

/* How many more bytes its waits let a receive use. */
size_t weft_engine_receive_usable(const weft_task_t *task);

/* Hands a fragment to its task, or keeps a copy. Unless `may_copy`, it may instead return false and
 * do nothing. */
bool weft_engine_receive(weft_engine_t *engine, weft_engine_peer_t *peer,
                         const weft_arrival_t *arrival, bool may_copy);

/* Where in host memory a fragment at this offset of its flow could be written now, or NULL. Unless
 * `lender` is NULL, the place is lent: *lender is the task, whose `lent` the caller must lower. */
void *weft_engine_receive_landing(weft_engine_peer_t *peer, weft_key_t key, size_t offset,
                                  size_t bytes, void **lender);

/* Joins those sends of the multicast at `first` that can share this process's outbox. Comes before
 * they begin. */
void weft_engine_multicast_begin(weft_task_t *first);

weft_status_t weft_engine_multicast_turn(weft_task_t *task);

/* Starts a send as a single copy, if that suits it. */
bool weft_engine_rget_begin(weft_task_t *task);
weft_status_t weft_engine_rget_expose_turn(weft_task_t *task);
weft_status_t weft_engine_rget_read_turn(weft_task_t *task);
void weft_engine_rget_acknowledged(weft_task_t *task, size_t bytes);

/* A flow that stands still for this long has a late rank or a dead link. Waiting is no help. */
enum { WEFT_LOCKSTEP_TIMEOUT_NS = 50 * 1000 * 1000 };

/* Whether a send whose fragments have this size must wait for slower flows. Never for long. */
bool weft_engine_lockstep_holds(const weft_task_t *task, size_t fragment_bytes);

#endif
