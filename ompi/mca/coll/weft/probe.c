#include "compat.h"

#include "mca/common/weft/progress.h"
#include "probe.h"

atomic_bool weft_coll_probes_may_lag;

static mca_pml_base_module_iprobe_fn_t next_iprobe;
static mca_pml_base_module_improbe_fn_t next_improbe;

/* Polls if a probe that failed may have missed a message, and returns whether it did. Tags below
 * MPI_ANY_TAG are not the program's. */
static bool catch_up(int error, int matched, int tag)
{
    if (!atomic_load_explicit(&weft_coll_probes_may_lag, memory_order_relaxed) ||
        error != OMPI_SUCCESS || matched || tag < MPI_ANY_TAG) {
        return false;
    }
    weft_coll_probes_may_lag = false; /* first, since another thread's call may end meanwhile */
    weft_common_progress_catch_up();
    return true;
}

/* More may follow a message that came late. */
static void note_late(int matched)
{
    if (matched) {
        weft_coll_probes_may_lag = true;
    }
}

static int iprobe(int source, int tag, ompi_communicator_t *comm, int *matched,
                  ompi_status_public_t *status)
{
    int error = next_iprobe(source, tag, comm, matched, status);
    if (catch_up(error, *matched, tag)) {
        error = next_iprobe(source, tag, comm, matched, status);
        note_late(*matched);
    }
    return error;
}

static int improbe(int source, int tag, ompi_communicator_t *comm, int *matched,
                   struct ompi_message_t **message, ompi_status_public_t *status)
{
    int error = next_improbe(source, tag, comm, matched, message, status);
    if (catch_up(error, *matched, tag)) {
        error = next_improbe(source, tag, comm, matched, message, status);
        note_late(*matched);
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
