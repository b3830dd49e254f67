#include "weft/shm/rget.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "weft/base/clock.h"
#include "weft/base/debug.h"

enum { TRIAL_INTERVAL = 16 };

_Static_assert(sizeof(weft_rget_desc_t) <= WEFT_CELL_PAYLOAD, "a descriptor travels in one cell");

static weft_copy_cost_t load_cost(const _Atomic weft_copy_cost_t *cost)
{
    return atomic_load_explicit(cost, memory_order_relaxed);
}

/* Both ends weigh both directions, so that they choose alike: if only one exposed its data, the
 * other would have to both copy and read. Reading a ring is taken to cost half as much again as
 * writing it. */
bool weft_shm_rget_pays(weft_ring_t *to, const weft_ring_t *from)
{
    const weft_copy_cost_t read_cost =
        load_cost(&to->header->rget_cost) + load_cost(&from->header->rget_cost);
    const weft_copy_cost_t copy_cost =
        load_cost(&to->header->copy_cost) + load_cost(&from->header->copy_cost);
    const bool wins = read_cost < copy_cost * 5 / 2;
    return wins != (++to->rget_candidates % TRIAL_INTERVAL == 0);
}

void weft_shm_rget_expose(weft_rget_desc_t *desc, const char *data, size_t bytes)
{
    *desc = (weft_rget_desc_t){desc, data, bytes, weft_now_ns(), getpid()};
}

void weft_shm_rget_withdraw(weft_rget_desc_t *desc)
{
    __atomic_store_n(&desc->bytes, 0, __ATOMIC_SEQ_CST);
}

/* The original is read after the data. If it is unchanged, so was the data, and the process that
 * goes by this number here is the sender. */
static bool read_remote(weft_remote_reader_t reader, const weft_rget_desc_t *desc, size_t at,
                        char *target, size_t bytes)
{
    weft_rget_desc_t original;
    if (reader.read != NULL &&
        reader.read(reader.job_rank, target, desc->data + at, bytes) == WEFT_OK &&
        reader.read(reader.job_rank, &original, desc->original, sizeof original) == WEFT_OK) {
        return memcmp(&original, desc, sizeof original) == 0;
    }

    const struct iovec here[] = {{target, bytes}, {&original, sizeof original}};
    const struct iovec there[] = {{(void *) (desc->data + at), bytes},
                                  {(void *) desc->original, sizeof original}};
    return process_vm_readv((pid_t) desc->pid, here, 2, there, 2, 0) ==
               (ssize_t) (bytes + sizeof original) &&
           memcmp(&original, desc, sizeof original) == 0;
}

bool weft_shm_rget_read(weft_ring_t *ring, weft_remote_reader_t reader,
                        const weft_rget_desc_t *desc, size_t at, char *target, size_t bytes)
{
    _Atomic weft_copy_cost_t *cost = &ring->header->rget_cost;
    const uint64_t start = weft_now_ns();
    errno = ESTALE; /* unless the kernel has another reason */
    if (!read_remote(reader, desc, at, target, bytes)) {
        weft_debug(WEFT_LAYER_SHM, "no single copy from process %d: %s", (int) desc->pid,
                   strerror(errno));
        atomic_store_explicit(cost, WEFT_MAX_COPY_COST, memory_order_relaxed);
        return false;
    }
    if (at == 0) {
        /* The first read finds nothing warm, so it must not settle the matter. */
        const weft_copy_cost_t before =
            load_cost(cost) != 0 ? load_cost(cost) : load_cost(&ring->header->copy_cost);
        atomic_store_explicit(cost, weft_shm_copy_cost_after(before, weft_now_ns() - start, bytes),
                              memory_order_relaxed);
    }
    return true;
}
