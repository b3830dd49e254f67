/* Stands in for a header that Open MPI's op.h includes, and that Open MPI does not install. */
#ifndef WEFT_SHIM_FINT_2_INT_H
#define WEFT_SHIM_FINT_2_INT_H

#define OMPI_INT_2_FINT(value) ((MPI_Fint) (value))
#define OMPI_FINT_2_INT(value) ((int) (value))

#endif
