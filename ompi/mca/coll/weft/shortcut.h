/* A call's preparation, kept so that it can be repeated with other buffers. A communicator keeps
 * the latest of each collective, once for straight calls and once for the others. */
#ifndef COLL_WEFT_SHORTCUT_H
#define COLL_WEFT_SHORTCUT_H

#include "layout.h"
#include "weft/engine/engine.h"

typedef struct weft_shortcut {
    weft_arguments_t arguments;
    weft_order_t order;
    weft_plan_t *plan;
} weft_shortcut_t;

typedef struct weft_shortcuts {
    weft_shortcut_t *latest[WEFT_COLLECTIVE_COUNT];
} weft_shortcuts_t;

/* Does nothing if the call needs more than its order and the user's two addresses. */
void weft_shortcuts_add(weft_shortcuts_t *shortcuts, const weft_arguments_t *arguments,
                        const weft_layout_t *layout, const weft_order_t *order, weft_plan_t *plan);

void weft_shortcuts_clear(weft_shortcuts_t *shortcuts);

static inline bool weft_sides_match(const weft_side_t *a, const weft_side_t *b)
{
    return a->type == b->type && a->count == b->count &&
           (a->buffer == MPI_IN_PLACE) == (b->buffer == MPI_IN_PLACE);
}

/* The shortcut for a call, with the call's buffers in its order; or NULL. */
static inline weft_shortcut_t *weft_shortcuts_find(const weft_shortcuts_t *shortcuts,
                                                   const weft_arguments_t *arguments)
{
    weft_shortcut_t *shortcut = shortcuts->latest[arguments->collective];
    if (shortcut == NULL || shortcut->arguments.root != arguments->root ||
        shortcut->arguments.op != arguments->op ||
        !weft_sides_match(&shortcut->arguments.send, &arguments->send) ||
        !weft_sides_match(&shortcut->arguments.receive, &arguments->receive)) {
        return NULL;
    }
    shortcut->order.buffers[WEFT_BUFFER_INPUT] = (char *) arguments->send.buffer;
    shortcut->order.buffers[WEFT_BUFFER_RESULT] = (char *) arguments->receive.buffer;
    return shortcut;
}

#endif
