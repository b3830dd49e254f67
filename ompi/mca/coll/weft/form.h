/* From an order in the engine back to its call's communicator and form. */
#ifndef COLL_WEFT_FORM_H
#define COLL_WEFT_FORM_H

#include "module.h"
#include "weft/base/form.h"

static inline weft_module_t *weft_module_of(const weft_order_t *order)
{
    return WEFT_OWNER(order->party, weft_module_t, party);
}

/* Of a call that has been given its series. */
static inline weft_form_t weft_form_of(const weft_order_t *order)
{
    for (int i = 0; i < WEFT_SERIES_COUNT; i++) {
        const weft_series_t *series = &weft_module_of(order)->series[i];
        if (order->series == series->name || order->series == weft_series_edge_name(series)) {
            return i == WEFT_BLOCKING_CALLS ? WEFT_FORM_BLOCKING : WEFT_FORM_NONBLOCKING;
        }
    }
    return WEFT_FORM_PERSISTENT;
}

#endif
