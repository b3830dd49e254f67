#include "runtime.h"

#include "tally.h"

#include "params.h"

void weft_tally_call(const weft_plan_t *plan, size_t bytes)
{
    (void) bytes;
    static const char *shown;
    if (!ompi_mpi_thread_multiple && plan->algorithm != shown) {
        shown = plan->algorithm;
        weft_params_show_algorithm(shown);
    }
}
