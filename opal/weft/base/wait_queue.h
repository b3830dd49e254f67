/* Those who wait for room in one place, of whom only a few need keep asking. */
#ifndef WEFT_BASE_WAIT_QUEUE_H
#define WEFT_BASE_WAIT_QUEUE_H

#include "weft/base/list.h"

typedef struct weft_wait_queue {
    weft_node_t node;   /* in its user's list, while anyone is asking or parked */
    weft_node_t parked; /* in turn */
    int asking;
} weft_wait_queue_t;

static inline void weft_wait_queue_init(weft_wait_queue_t *queue)
{
    weft_node_init(&queue->node);
    weft_node_init(&queue->parked);
    queue->asking = 0;
}

/* Lets the queue be freed. Those that are parked may still be removed. */
static inline void weft_wait_queue_unlink(weft_wait_queue_t *queue)
{
    weft_node_remove(&queue->node);
    weft_node_remove(&queue->parked);
}

#endif
