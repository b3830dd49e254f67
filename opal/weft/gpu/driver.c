#include "weft/gpu/driver.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

static const struct {
    const char *name;
    const char *library;
    const char *device; /* where the library alone is common on hosts with no GPU */
} drivers[WEFT_GPU_DRIVER_COUNT] = {
    [WEFT_GPU_NONE] = {"no", NULL, NULL},
    [WEFT_GPU_ROCM] = {"ROCm", NULL, "/dev/kfd"},
    [WEFT_GPU_LEVEL_ZERO] = {"Level Zero", "libze_intel_gpu.so.1", "/dev/dri"},
};

static bool has_library(const char *name)
{
    /* It stays loaded, since drivers do not expect to be unloaded. */
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL) != NULL;
}

weft_gpu_driver_t weft_gpu_find_driver(void)
{
    for (int driver = WEFT_GPU_NONE + 1; driver < WEFT_GPU_DRIVER_COUNT; driver++) {
        if ((drivers[driver].device == NULL || access(drivers[driver].device, F_OK) == 0) &&
            (drivers[driver].library == NULL || has_library(drivers[driver].library))) {
            return (weft_gpu_driver_t) driver;
        }
    }
    return WEFT_GPU_NONE;
}

const char *weft_gpu_driver_name(weft_gpu_driver_t driver)
{
    return drivers[driver].name;
}
