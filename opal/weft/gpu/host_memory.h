/* Knows most small host buffers without the driver, whose answer would slow a small call.
 * Threading: weft_gpu_host_memory_find comes first; then any thread. */
#ifndef WEFT_GPU_HOST_MEMORY_H
#define WEFT_GPU_HOST_MEMORY_H

#include <stdint.h>

#include "weft/gpu/gpu.h"

/* The kernel maps nothing this close below the main thread's stack, unless it is told to. */
enum { WEFT_GPU_STACK_BYTES = 8 << 20 };

/* All zero while unknown. */
typedef struct weft_gpu_host_memory {
    uintptr_t heap_start;
    uintptr_t stack_top;
} weft_gpu_host_memory_t;

extern weft_gpu_host_memory_t weft_gpu_host_memory;

/* The end of glibc's heap. UCX's hook on sbrk(0) would set it too, and undo another thread's move.
 */
extern void *__curbrk; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void weft_gpu_host_memory_find(void);

/* As gpu->owns. */
static inline bool weft_gpu_owns(const weft_gpu_ops_t *gpu, const void *address,
                                 weft_gpu_device_t *device)
{
    const weft_gpu_host_memory_t *host = &weft_gpu_host_memory;
    const uintptr_t at = (uintptr_t) address;
    const bool is_host =
        host->heap_start != 0 &&
        (host->stack_top - at < WEFT_GPU_STACK_BYTES ||
         (at >= host->heap_start && at < (uintptr_t) __atomic_load_n(&__curbrk, __ATOMIC_RELAXED)));
    return !is_host && gpu->owns(address, device);
}

#endif
