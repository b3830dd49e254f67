/* The closed form for hosts on parallel switches: on each rail, data goes round a ring of the
 * hosts. A port then hears from one neighbour, or two. Trees that load the links as evenly but meet
 * at random leave them idle for a sixth of the time, since windows are short. */
#ifndef WEFT_PACKING_RAILS_H
#define WEFT_PACKING_RAILS_H

#include "weft/packing/packing.h"

/* Sets *packing to NULL unless the subgraph is a few hosts on several rails, and the demand is one
 * for spanning trees. */
weft_status_t weft_packing_rails_create(const weft_subgraph_t *subgraph,
                                        const weft_demand_t *demand, weft_packing_t **packing);

#endif
