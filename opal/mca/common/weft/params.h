/* MCA parameters: Weft's own, and those of other components that it heeds. */
#ifndef COMMON_WEFT_PARAMS_H
#define COMMON_WEFT_PARAMS_H

#include "weft/core/config.h"
#include "weft/core/runtime.h"

/* Resets `config` to the defaults, and registers it and *last_algorithm as the coll_weft_*
 * parameters. Open MPI owns the strings. Sets *rejected to the name of a parameter whose value Open
 * MPI refused, or to NULL. Returns an Open MPI status. */
int weft_common_params_register(weft_config_t *config, char **last_algorithm,
                                const char **rejected);

/* Before the PML is selected, which may unload these parameters. The caller frees the lists. */
weft_site_limits_t weft_common_params_site_limits(void);

/* Says which coll_weft_ settings of the command line or the environment name no parameter. */
void weft_common_params_check_names(void);

#endif
