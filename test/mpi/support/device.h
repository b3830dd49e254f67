/* The fake GPU's memory. Any host memory is also there, at an address that the processor cannot
 * use. */
#ifndef TEST_DEVICE_H
#define TEST_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

#define DEVICE_BASE ((uintptr_t) 1 << 55)

static inline void *on_device(const void *host)
{
    return (void *) ((uintptr_t) host + DEVICE_BASE); // NOLINT(performance-no-int-to-ptr)
}

/* The driver exports one as `fake_gpu`. */
typedef struct fake_gpu {
    uint64_t bytes_to_host;
    uint64_t bytes_to_device;
    uint64_t pinned_bytes;
    uint64_t events;       /* that exist */
    uint64_t retained;     /* references to the primary context */
    uint64_t copies_left;  /* if not 0, the last of so many fails, and all after it */
    uint64_t mappings;     /* of peers' memory, that are open */
    uint64_t kernels;      /* that have run */
    uint64_t host_queries; /* about addresses that are not the device's */
    bool lacks_peer_access;
    bool kernels_fail;
    bool is_on_second; /* the program has made a GPU current that has none of its buffers */
    bool was_reset;
} fake_gpu_t;

#endif
