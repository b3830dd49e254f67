/* Buffer descriptors, and the function table of a kind of memory.
 *
 * The engine reads and writes host memory itself. It never touches any other kind: each copy or
 * reduction that has an operand there goes to that kind's table, and may finish later. */
#ifndef WEFT_ENGINE_MEMORY_H
#define WEFT_ENGINE_MEMORY_H

#include "weft/base/status.h"
#include "weft/engine/reducer.h"
#include "weft/engine/typemap.h"

enum { WEFT_MAX_MAPPED_UNIT = 8 << 10 }; /* the largest element that is reduced through a map */

/* With only `base` set, it describes contiguous host memory. */
typedef struct weft_buffer_desc {
    char *base;
    const struct weft_memory_kind *kind; /* NULL for host memory */
    void *registration;        /* the engine only passes it on, to the kind and to the transport */
    const weft_typemap_t *map; /* in place of `base`: memory behind a type map, from `offset` on */
    size_t offset;
} weft_buffer_desc_t;

/* target = left op right, or target = left if there is no reducer.  */
typedef struct weft_memory_op {
    weft_buffer_desc_t target;
    weft_buffer_desc_t left;
    weft_buffer_desc_t right;
    size_t bytes;
    const weft_reducer_t *reducer;
    size_t unit; /* of its elements */

    /* Hints for a kind of memory. Both count from the operation's start, and are at least `bytes`.
     */
    size_t step_bytes;  /* that its step has left */
    size_t ready_bytes; /* of those, what its waits allow already */
    bool is_last_write; /* no later step writes the target */
} weft_memory_op_t;

/* Does an operation on host memory. Unless it reduces, an operand must have a map. */
void weft_engine_memory_op_perform(const weft_memory_op_t *op);

/* Threading: called on the application's threads, without the engine's lock, and for one run by one
 * thread at a time. An error fails the communicator, and must leave the operands out of use. */
typedef struct weft_memory_kind {
    /* At least one operand is of this kind. WEFT_OK: done. WEFT_AGAIN: no room, and nothing was
     * done. WEFT_PENDING: it has set *request, and borrows the operands' memory but not `op`. */
    weft_status_t (*start)(const weft_memory_op_t *op, void **request);
    /* WEFT_PENDING until the operation has ended. Any other answer frees the request. */
    weft_status_t (*test)(void *request);
} weft_memory_kind_t;

#endif
