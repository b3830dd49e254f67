/* coll_weft_observe: passes a call on to the component below, and counts and times it. */
#ifndef COLL_WEFT_OBSERVE_H
#define COLL_WEFT_OBSERVE_H

#include "module.h"

/* `request` is NULL for a blocking call. */
int weft_coll_observe(const weft_module_t *module, const weft_mpi_args_t *mpi_args,
                      ompi_request_t **request);

/* Makes a persistent request, whose starts are counted and timed. */
int weft_coll_observe_init(const weft_module_t *module, const weft_mpi_args_t *mpi_args,
                           ompi_request_t **request);

#endif
