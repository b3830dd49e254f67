#include "shortcut.h"

#include <stdlib.h>

/* Predefined types and ops are never freed, so their addresses identify them. */
static bool is_plain(const weft_view_t *view, const weft_side_t *side)
{
    return view->count == 0 || (view->stage == NULL && view->base == side->buffer &&
                                ompi_datatype_is_predefined(side->type));
}

void weft_shortcuts_add(weft_shortcuts_t *shortcuts, const weft_arguments_t *arguments,
                        const weft_layout_t *layout, const weft_order_t *order, weft_plan_t *plan)
{
    if (arguments->send_lists != NULL || arguments->receive_lists != NULL ||
        arguments->collective >= WEFT_NEIGHBOR_ALLGATHER || order->reducer.context != NULL ||
        !is_plain(&layout->input, &arguments->send) ||
        !is_plain(&layout->result, &arguments->receive)) {
        return;
    }
    weft_shortcut_t **slot = &shortcuts->latest[arguments->collective];
    if (*slot == NULL) {
        *slot = calloc(1, sizeof **slot);
    }
    if (*slot != NULL) {
        weft_plan_release((*slot)->plan);
        **slot = (weft_shortcut_t){*arguments, *order, weft_plan_retain(plan)};
    }
}

void weft_shortcuts_clear(weft_shortcuts_t *shortcuts)
{
    for (int i = 0; i < WEFT_COLLECTIVE_COUNT; i++) {
        if (shortcuts->latest[i] != NULL) {
            weft_plan_release(shortcuts->latest[i]->plan);
            free(shortcuts->latest[i]);
            shortcuts->latest[i] = NULL;
        }
    }
}
