/* The cost model's choice among algorithms between hosts. */
#include "weft/bcol/bcol.h"

weft_status_t weft_choose_by_cost(const weft_call_t *call, weft_choice_t *choices, int count,
                                  int *best)
{
    (void) call;
    (void) choices;
    (void) count;
    *best = 0;
    return WEFT_OK;
}
