/* Lower bounds that are tighter than cuts where cuts cannot be attained, for small fabrics. */
#ifndef WEFT_TEST_OPTIMUM_H
#define WEFT_TEST_OPTIMUM_H

#include "weft/fabric/demand.h"
#include "weft/fabric/wires.h"

enum { OPTIMUM_MAX_VERTICES = 16 };

/* No schedule meets `demand` in fewer nanoseconds than this. */
double optimum_ns(const weft_wires_t *wires, const weft_demand_t *demand);

#endif
