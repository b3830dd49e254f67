/* GPUs of any vendor, through Open MPI 5's accelerator framework. */
#include "mca/common/weft/compat.h"

#include <string.h>

#include "weft/gpu/gpu.h"

#if OMPI_MAJOR_VERSION == 4
const weft_gpu_ops_t *weft_compat_accelerator(void)
{
    return NULL;
}

/* Such a convertor says that it needs buffers. */
bool weft_compat_convertor_on_device(opal_convertor_t *convertor)
{
    (void) convertor;
    return false;
}
#else
/* The framework works on the calling thread's device. */
enum { CURRENT = MCA_ACCELERATOR_NO_DEVICE_ID };

/* By device. Each is made when it is first needed, under the staging's lock. */
static opal_accelerator_stream_t *streams[WEFT_GPU_MAX_DEVICES];

static int current_stream(opal_accelerator_stream_t **stream)
{
    int device = 0;
    int error = opal_accelerator.get_device(&device);
    if (error != OPAL_SUCCESS || device < 0 || device >= WEFT_GPU_MAX_DEVICES) {
        return OPAL_ERROR;
    }
    if (streams[device] == NULL) {
        error = opal_accelerator.create_stream(CURRENT, &streams[device]);
    }
    *stream = streams[device];
    return error;
}

static bool owns(const void *address, weft_gpu_device_t *device)
{
    uint64_t flags = 0;
    *device = (weft_gpu_device_t){.context = (void *) address};
    return address != NULL && opal_accelerator.check_addr(address, &device->number, &flags) > 0;
}

/* Any thread in MPI may pin or copy. Asking about the buffer gives it a context. */
static void enter_context(weft_gpu_device_t device)
{
    owns(device.context, &device);
}

static int pin(weft_gpu_device_t device, void *memory, size_t bytes)
{
    enter_context(device);
    return opal_accelerator.host_register(CURRENT, memory, bytes);
}

static int unpin(void *memory)
{
    const int error = opal_accelerator.host_unregister(CURRENT, memory);
    if (error != OPAL_SUCCESS) { /* the program has reset its GPU, and the streams are gone too */
        memset((void *) streams, 0, sizeof streams);
    }
    return error;
}

static void release_streams(void)
{
    for (int device = 0; device < WEFT_GPU_MAX_DEVICES; device++) {
        if (streams[device] != NULL) {
            OBJ_RELEASE(streams[device]);
        }
        streams[device] = NULL;
    }
}

static int copy(weft_gpu_device_t device, weft_strided_t to, weft_strided_t from, size_t count,
                size_t bytes, bool to_host)
{
    enter_context(device);
    opal_accelerator_stream_t *stream = NULL;
    int error = current_stream(&stream);
    for (ptrdiff_t i = 0; i < (ptrdiff_t) count && error == OPAL_SUCCESS; i++) {
        error = opal_accelerator.mem_copy_async(
            CURRENT, CURRENT, to.at + i * to.stride, from.at + i * from.stride, bytes, stream,
            to_host ? MCA_ACCELERATOR_TRANSFER_DTOH : MCA_ACCELERATOR_TRANSFER_HTOD);
    }
    return error;
}

static int create_event(opal_accelerator_event_t **event)
{
#if OMPI_MAJOR_VERSION == 5
    return opal_accelerator.create_event(CURRENT, event);
#else
    return opal_accelerator.create_event(CURRENT, event, false); /* not for IPC */
#endif
}

static int record(weft_gpu_device_t device, void **event)
{
    (void) device;
    opal_accelerator_event_t *created = NULL;
    opal_accelerator_stream_t *stream = NULL;
    int error = current_stream(&stream);
    error = error == OPAL_SUCCESS ? create_event(&created) : error;
    if (error != OPAL_SUCCESS) {
        return error;
    }
    *event = created;
    return opal_accelerator.record_event(CURRENT, created, stream);
}

static int await(void *event)
{
    opal_accelerator_event_t *recorded = event;
    int error = OPAL_ERR_RESOURCE_BUSY;
    while (error == OPAL_ERR_RESOURCE_BUSY) {
        error = opal_accelerator.query_event(CURRENT, recorded);
    }
    OBJ_RELEASE(recorded);
    return error;
}

const weft_gpu_ops_t *weft_compat_accelerator(void)
{
    static const weft_gpu_ops_t ops = {
        "Open MPI's accelerator", owns, pin, unpin, copy, record, await, release_streams};
    const char *name = opal_accelerator_base_selected_component.base_version.mca_component_name;
    return strcmp(name, "null") != 0 ? &ops : NULL;
}

bool weft_compat_convertor_on_device(opal_convertor_t *convertor)
{
    return opal_convertor_on_device(convertor);
}
#endif
