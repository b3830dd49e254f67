/* What engines say to each other, over any transport.
 *
 * A send and its receive are a flow, named by a key. The sender may send WEFT_MIN_EAGER bytes or
 * more eagerly. If there is more, its first fragment is also a request to send (RTS), and the rest
 * follows as the receiver gives credit. So bulk data moves only once its receiver has started. */
#ifndef WEFT_ENGINE_PROTOCOL_H
#define WEFT_ENGINE_PROTOCOL_H

#include "weft/base/hash.h"
#include "weft/engine/engine.h"

enum {
    WEFT_MIN_EAGER = 16 << 10,
    WEFT_RGET_THRESHOLD = 64 << 10, /* only a longer flow may take a single copy */
};

enum weft_fragment_flags {
    /* On fragments with data: */
    WEFT_FLAG_LAST = 1,    /* of its flow */
    WEFT_FLAG_RTS = 2,     /* the sender will need credit */
    WEFT_FLAG_RGET = 16,   /* the data is a descriptor, by which to read the whole flow */
    WEFT_FLAG_SMALL = 64,  /* with RTS: credit may be given before the receive has started */
    WEFT_FLAG_BLOCK = 128, /* the flow is one whole block of the call, or its last piece */
    /* Control messages, which have a value and no data: */
    WEFT_FLAG_CREDIT = 4,    /* the flow may go on up to byte `value` */
    WEFT_FLAG_FAILURE = 8,   /* the comm named by the key's sequence failed with status `value` */
    WEFT_FLAG_RGET_ACK = 32, /* `value` bytes have been read, and the sender must send the rest */
};

/* A fragment that has arrived. Its data is in host memory, which the transport owns. */
typedef struct weft_arrival {
    weft_key_t key;
    unsigned flags;
    uint64_t value;
    const char *data;
    size_t bytes;
} weft_arrival_t;

/* The collective is part of the key, so that ranks in different ones never match. */
static inline weft_key_t weft_engine_step_key(const weft_run_args_t *args, const weft_step_t *step)
{
    const uint32_t skew = step->action == WEFT_SEND ? 0 : args->receive_skew;
    return (weft_key_t){args->sequence, args->call + skew,
                        step->tag * WEFT_COLLECTIVE_COUNT + args->plan->collective};
}

static inline weft_collective_t weft_engine_key_collective(weft_key_t key)
{
    return (weft_collective_t) (key.tag % WEFT_COLLECTIVE_COUNT);
}

static inline bool weft_engine_key_equal(weft_key_t a, weft_key_t b)
{
    return a.sequence == b.sequence && a.call == b.call && a.tag == b.tag;
}

static inline uint64_t weft_engine_flow_hash(const void *peer, weft_key_t key)
{
    return weft_hash(key.sequence + (uintptr_t) peer, (uint64_t) key.call << 32 | key.tag);
}

#endif
