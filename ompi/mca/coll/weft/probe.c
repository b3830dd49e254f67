#include "compat.h"

#include "mca/common/weft/progress.h"
#include "probe.h"

_Atomic weft_probe_lag_t weft_coll_probe_lag;

static mca_pml_base_module_iprobe_fn_t next_iprobe;
static mca_pml_base_module_improbe_fn_t next_improbe;

/* Polls if a probe that failed may have missed a message, and returns whether it did. Tags below
 * MPI_ANY_TAG are not the program's. */
static bool catch_up(int error, int matched, int tag)
{
    if (atomic_load_explicit(&weft_coll_probe_lag, memory_order_relaxed) == WEFT_PROBES_CURRENT ||
        error != OMPI_SUCCESS || matched || tag < MPI_ANY_TAG) {
        return false;
    }
    weft_coll_probe_lag = WEFT_PROBES_CATCHING_UP;
    weft_common_progress_catch_up();
    return true;
}

/* More may follow a message that came late, and another thread's call may have ended meanwhile. */
static void end_catching_up(int matched)
{
    weft_probe_lag_t expected = WEFT_PROBES_CATCHING_UP;
    atomic_compare_exchange_strong(&weft_coll_probe_lag, &expected,
                                   matched ? WEFT_PROBES_MAY_LAG : WEFT_PROBES_CURRENT);
}

static int iprobe(int source, int tag, ompi_communicator_t *comm, int *matched,
                  ompi_status_public_t *status)
{
    int error = next_iprobe(source, tag, comm, matched, status);
    if (catch_up(error, *matched, tag)) {
        error = next_iprobe(source, tag, comm, matched, status);
        end_catching_up(*matched);
    }
    return error;
}

static int improbe(int source, int tag, ompi_communicator_t *comm, int *matched,
                   struct ompi_message_t **message, ompi_status_public_t *status)
{
    int error = next_improbe(source, tag, comm, matched, message, status);
    if (catch_up(error, *matched, tag)) {
        error = next_improbe(source, tag, comm, matched, message, status);
        end_catching_up(*matched);
    }
    return error;
}

void weft_coll_probe_hook(void)
{
    next_iprobe = mca_pml.pml_iprobe;
    next_improbe = mca_pml.pml_improbe;
    mca_pml.pml_iprobe = iprobe;
    mca_pml.pml_improbe = improbe;
}

void weft_coll_probe_unhook(void)
{
    if (mca_pml.pml_iprobe == iprobe) {
        mca_pml.pml_iprobe = next_iprobe;
        mca_pml.pml_improbe = next_improbe;
    }
}
