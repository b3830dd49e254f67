/* Runs every collective, in an Open MPI that says it is a release which Weft never fits. */
#include <stdio.h>

#include "support/call.h"

__attribute__((visibility("default"))) int PMPI_Get_library_version(char *version, int *resultlen)
{
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI v3.1.6, package");
    return MPI_SUCCESS;
}

int main(void)
{
    start_mpi(false);
    run_every_collective(MPI_COMM_WORLD, 10);
    return MPI_Finalize();
}
