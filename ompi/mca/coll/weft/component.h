/* The symbol that Open MPI looks up. */
#ifndef COLL_WEFT_COMPONENT_H
#define COLL_WEFT_COMPONENT_H

#include "compat.h"

OMPI_DECLSPEC extern weft_coll_component_t mca_coll_weft_component;

#endif
