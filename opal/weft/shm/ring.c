/* The system calls of rings and of their segment's front. */
#include "weft/shm/ring.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE /* missing from old headers; kernels before 5.14 refuse it */
#define MADV_POPULATE_WRITE 23
#endif

void weft_shm_ring_populate(weft_ring_t *ring)
{
    const size_t before = (uintptr_t) ring->header % (size_t) sysconf(_SC_PAGESIZE);
    madvise((char *) ring->header - before, before + weft_shm_ring_bytes(ring->size),
            MADV_POPULATE_WRITE);
    ring->populated = true;
}

bool weft_shm_front_sleep(weft_front_t *front, uint64_t ns)
{
    atomic_store(&front->asleep, 1);
    syscall(SYS_futex, &front->asleep, FUTEX_WAIT, 1, &(struct timespec){.tv_nsec = (long) ns});
    return atomic_exchange(&front->asleep, 0) == 0;
}

void weft_shm_front_wake(weft_front_t *front)
{
    if (atomic_exchange(&front->asleep, 0) != 0) {
        syscall(SYS_futex, &front->asleep, FUTEX_WAKE, INT_MAX);
    }
}
