/* Blocking allreduces that GPUs may reduce themselves, under coll_weft_device_reduce_min. */
#ifndef COLL_WEFT_DEVICE_REDUCE_H
#define COLL_WEFT_DEVICE_REDUCE_H

#include "datatype/mpi_args.h"

/* As weft_coll_blocking, to which it passes the calls that the devices cannot take. */
int weft_coll_device_allreduce(mca_coll_base_module_t *module, const weft_mpi_args_t *mpi_args);

#endif
