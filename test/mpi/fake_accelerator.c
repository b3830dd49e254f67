/* A component of Open MPI 5's accelerator framework, over fake_driver.c. Empty for older releases.
 */
#include "mca/common/weft/compat.h"

#include "fake_driver.h"

#if OMPI_MAJOR_VERSION >= 5
/* As with CUDA's component, a thread gets its context by asking about a device address. */
static _Thread_local bool has_context;

static int check_addr(const void *address, int *device, uint64_t *flags)
{
    *device = 0;
    *flags = 0;
    const bool is_device = (uintptr_t) address / DEVICE_BASE == 1;
    has_context |= is_device;
    return is_device;
}

static int get_device(int *device)
{
    *device = 0;
    return has_context ? OPAL_SUCCESS : OPAL_ERROR;
}

static int leave(int error)
{
    cuCtxPopCurrent_v2(&(void *){NULL});
    return error == 0 ? OPAL_SUCCESS : OPAL_ERROR;
}

static void destroy_stream(opal_accelerator_stream_t *stream)
{
    (void) stream;
    if (fake_gpu.was_reset) {
        abort();
    }
}

typedef opal_accelerator_stream_t fake_stream_t;
static OBJ_CLASS_INSTANCE(fake_stream_t, opal_accelerator_stream_t, NULL, destroy_stream);

/* Only the streams that are made once there is a context mind a reset, so ob1's do not. */
static int create_stream(int device, opal_accelerator_stream_t **stream)
{
    (void) device;
    *stream = has_context ? OBJ_NEW(fake_stream_t) : OBJ_NEW(opal_accelerator_stream_t);
    return OPAL_SUCCESS;
}

#if OMPI_MAJOR_VERSION == 5
static int create_event(int device, opal_accelerator_event_t **event)
#else
static int create_event(int device, opal_accelerator_event_t **event,
                        bool __attribute__((unused)) ipc)
#endif
{
    (void) device;
    *event = OBJ_NEW(opal_accelerator_event_t);
    return OPAL_SUCCESS;
}

static int record_event(int device, opal_accelerator_event_t *event,
                        opal_accelerator_stream_t *stream)
{
    (void) device;
    cuCtxPushCurrent_v2(&fake_gpu);
    cuEventCreate(&event->event, 0);
    return leave(cuEventRecord(event->event, stream));
}

/* The first answer is always "not yet". */
static int query_event(int device, opal_accelerator_event_t *event)
{
    (void) device;
    if (event->event == NULL) {
        return OPAL_SUCCESS;
    }
    cuEventSynchronize(event->event);
    cuEventDestroy_v2(event->event);
    event->event = NULL;
    return OPAL_ERR_RESOURCE_BUSY;
}

static void *reachable(const void *address)
{
    return (void *) ((uintptr_t) address % DEVICE_BASE); // NOLINT(performance-no-int-to-ptr)
}

static int mem_copy(int to_device, int from_device, void *to, const void *from, size_t bytes,
                    opal_accelerator_transfer_type_t type)
{
    (void) to_device, (void) from_device, (void) type;
    memmove(reachable(to), reachable(from), bytes);
    return OPAL_SUCCESS;
}

static int mem_copy_async(int to_device, int from_device, void *to, const void *from, size_t bytes,
                          opal_accelerator_stream_t *stream, opal_accelerator_transfer_type_t type)
{
    /* ob1 copies to and from memory that is not pinned. */
    if (fake_gpu.pinned_bytes == 0) {
        return mem_copy(to_device, from_device, to, from, bytes, type);
    }
    cuCtxPushCurrent_v2(&fake_gpu);
    return leave(cuMemcpyAsync(to, from, bytes, stream));
}

static int host_register(int device, void *memory, size_t bytes)
{
    (void) device;
    if (!has_context) {
        return OPAL_ERROR;
    }
    cuCtxPushCurrent_v2(&fake_gpu);
    return leave(cuMemHostRegister_v2(memory, bytes, 1));
}

static int host_unregister(int device, void *memory)
{
    (void) device;
    return cuMemHostUnregister(memory);
}

static opal_accelerator_base_module_t *init(void)
{
    static opal_accelerator_base_module_t module = {.check_addr = check_addr,
                                                    .get_device = get_device,
                                                    .create_stream = create_stream,
                                                    .create_event = create_event,
                                                    .record_event = record_event,
                                                    .query_event = query_event,
                                                    .mem_copy_async = mem_copy_async,
                                                    .mem_copy = mem_copy,
                                                    .mem_move = mem_copy,
                                                    .host_register = host_register,
                                                    .host_unregister = host_unregister};
    return &module;
}

static void finalize(opal_accelerator_base_module_t *module)
{
    (void) module;
}

OPAL_DECLSPEC extern opal_accelerator_base_component_t mca_accelerator_fake_component;
opal_accelerator_base_component_t mca_accelerator_fake_component = {
    .base_version = {OPAL_ACCELERATOR_BASE_VERSION_1_0_0, .mca_component_name = "fake"},
    .accelerator_init = init,
    .accelerator_finalize = finalize};
#endif
