/* Device buffers, through a cache in pinned memory.
 *
 * The engine packs and unpacks a device buffer as it does a noncontiguous one, and here that reads
 * and writes slots of the cache. A slot is loaded ahead of the step that reads it, and stored
 * behind the last that writes it. So copies overlap wires and reductions, and a sum that is also
 * sent on crosses the bus once. Threading: the application's threads, without the engine's lock.
 * They may wait for the GPU. */
#ifndef WEFT_GPU_STAGING_H
#define WEFT_GPU_STAGING_H

#include <stdatomic.h>

#include "weft/engine/memory.h"
#include "weft/gpu/gpu.h"

/* There is one in a process. It pins its 32 MiB when it meets the first device buffer. */
typedef struct weft_gpu_staging weft_gpu_staging_t;

/* One of a call's buffers. It must not move. */
typedef struct weft_gpu_buffer {
    weft_typemap_proxy_t proxy;
    weft_gpu_staging_t *staging;
    const weft_typemap_t *map;
    weft_gpu_device_t device;
    bool is_input;    /* nothing writes it */
    bool is_loading;  /* in the copy that is being queued */
    atomic_int error; /* the driver's first, since the last flush */
} weft_gpu_buffer_t;

/* The kind of every descriptor whose map has been attached. */
extern const weft_memory_kind_t weft_gpu_memory;

/* NULL when out of memory. */
weft_gpu_staging_t *weft_gpu_staging_create(const weft_gpu_ops_t *ops);

/* Accepts NULL. */
void weft_gpu_staging_destroy(weft_gpu_staging_t *staging);

/* Makes `buffer` the proxy of `map`, which it borrows. */
void weft_gpu_buffer_attach(weft_gpu_buffer_t *buffer, weft_gpu_staging_t *staging,
                            weft_gpu_device_t device, weft_typemap_t *map, bool is_input);

/* After each run, whatever its outcome: waits until the device has all that was written, and
 * empties the buffer's slots. Fails, and says why, if any of its copies has. */
weft_status_t weft_gpu_buffer_flush(weft_gpu_buffer_t *buffer);

#endif
