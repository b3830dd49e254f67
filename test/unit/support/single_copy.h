/* qemu-user lacks the system call that a single copy is made with. */
#ifndef TEST_SINGLE_COPY_H
#define TEST_SINGLE_COPY_H

#include <errno.h>
#include <stdbool.h>
#include <sys/uio.h>
#include <unistd.h>

static inline bool kernel_lacks_single_copy(void)
{
    return process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0 && errno == ENOSYS;
}

#endif
