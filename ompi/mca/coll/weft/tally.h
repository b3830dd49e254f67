/* Counts of the calls that Weft has served in this process. */
#ifndef COLL_WEFT_TALLY_H
#define COLL_WEFT_TALLY_H

#include "weft/plan/plan.h"

/* Counts a call that is starting. `bytes` is its shape's. */
void weft_tally_call(const weft_plan_t *plan, size_t bytes);

#endif
