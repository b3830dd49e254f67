/* Max, min, sum and product of IEEE 754's binary16. */
#ifndef WEFT_ENGINE_HALVES_H
#define WEFT_ENGINE_HALVES_H

#include "weft/engine/reducer.h"

/* NULL if this processor has no vector instructions to convert them. */
weft_reduce_fn *weft_engine_halves_kernel(void);

#endif
