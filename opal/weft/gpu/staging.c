#include "weft/gpu/staging.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "weft/base/list.h"
#include "weft/base/log.h"
#include "weft/base/minmax.h"

enum {
    SLOT_BYTES =
        256 << 10, /* about 10 us on PCIe 4, which is twice what it costs to queue a copy */
    SLOTS = 128,
    PINNED_BYTES = SLOTS * SLOT_BYTES,
    READ_AHEAD_BYTES = 2 * SLOT_BYTES,
};

/* The packed bytes [start, end) of a buffer. No two slots have the same byte. */
typedef struct slot {
    weft_gpu_buffer_t *owner; /* NULL if it is free */
    size_t start;
    size_t end;
    size_t dirty_start; /* what the device has yet to be given */
    size_t dirty_end;
    void *event; /* of its copy, while that may be under way */
    bool is_loading;
    bool is_spent; /* an input that has been read to its end, and is seldom needed again */
    uint64_t used;
} slot_t;

struct weft_gpu_staging {
    const weft_gpu_ops_t *ops;
    pthread_mutex_t mutex; /* guards the rest */
    char *memory;
    bool is_pinned;
    uint64_t clock;
    int slot_count; /* that have ever been used */
    slot_t slots[SLOTS];
};

weft_gpu_staging_t *weft_gpu_staging_create(const weft_gpu_ops_t *ops)
{
    weft_gpu_staging_t *staging = calloc(1, sizeof *staging);
    if (staging != NULL) {
        staging->ops = ops;
        pthread_mutex_init(&staging->mutex, NULL);
    }
    return staging;
}

/* Memory that the driver will not let go of stays mapped, so that its address is not used again. */
void weft_gpu_staging_destroy(weft_gpu_staging_t *staging)
{
    if (staging == NULL) {
        return;
    }
    if (staging->memory != NULL &&
        (!staging->is_pinned || staging->ops->unpin(staging->memory) == 0)) {
        munmap(staging->memory, PINNED_BYTES);
    }
    staging->ops->close();
    free(staging);
}

static void note_error(weft_gpu_buffer_t *buffer, int error)
{
    if (buffer->error == 0) {
        buffer->error = error;
    }
}

/* Copies to memory that could not be pinned are slower, but as right. */
static bool has_memory(weft_gpu_buffer_t *buffer)
{
    weft_gpu_staging_t *staging = buffer->staging;
    if (staging->memory == NULL) {
        void *memory =
            mmap(NULL, PINNED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) {
            weft_log_no_memory("the staging of GPU buffers");
            note_error(buffer, -ENOMEM);
            return false;
        }
        staging->memory = memory;
        staging->is_pinned = staging->ops->pin(buffer->device, memory, PINNED_BYTES) == 0;
    }
    return true;
}

static char *data_at(const slot_t *slot, size_t offset)
{
    const weft_gpu_staging_t *staging = slot->owner->staging;
    return staging->memory + (slot - staging->slots) * SLOT_BYTES + (offset - slot->start);
}

static void settle(slot_t *slot)
{
    if (slot->event != NULL) {
        note_error(slot->owner, slot->owner->staging->ops->wait(slot->event));
    }
    slot->event = NULL;
    slot->is_loading = false;
}

static void copy_blocks(weft_typemap_proxy_t *proxy, weft_strided_t to, weft_strided_t from,
                        size_t count, size_t bytes)
{
    weft_gpu_buffer_t *buffer = WEFT_OWNER(proxy, weft_gpu_buffer_t, proxy);
    if (buffer->error == 0) {
        note_error(buffer, buffer->staging->ops->copy(buffer->device, to, from, count, bytes,
                                                      buffer->is_loading));
    }
}

/* The slot has no copy under way. */
static void start_copy(slot_t *slot, size_t start, size_t end, bool loads)
{
    weft_gpu_buffer_t *buffer = slot->owner;
    buffer->is_loading = slot->is_loading = loads;
    weft_engine_typemap_delegate(buffer->map, start, data_at(slot, start), end - start, loads);
    note_error(buffer, buffer->staging->ops->record(buffer->device, &slot->event));
}

static void start_store(slot_t *slot)
{
    if (slot->dirty_start < slot->dirty_end) {
        start_copy(slot, slot->dirty_start, slot->dirty_end, false);
    }
    slot->dirty_start = slot->dirty_end = 0;
}

/* A free slot, or else the one that was used longest ago: of the spent ones, if those are many. */
static slot_t *take_slot(weft_gpu_buffer_t *buffer, size_t start)
{
    weft_gpu_staging_t *staging = buffer->staging;
    slot_t *oldest = staging->slots;
    slot_t *oldest_spent = NULL;
    int spent = 0;
    for (slot_t *slot = oldest; slot < staging->slots + SLOTS && oldest->owner != NULL; slot++) {
        oldest = slot->used < oldest->used ? slot : oldest;
        if (slot->is_spent && (spent++ == 0 || slot->used < oldest_spent->used)) {
            oldest_spent = slot;
        }
    }
    oldest =
        oldest->owner != NULL && oldest_spent != NULL && spent > SLOTS / 8 ? oldest_spent : oldest;
    if (oldest->owner != NULL) {
        start_store(oldest);
        settle(oldest);
    }
    *oldest = (slot_t){.owner = buffer, .start = start, .end = start, .used = ++staging->clock};
    staging->slot_count = (int) weft_max(staging->slot_count, oldest - staging->slots + 1);
    return oldest;
}

/* What the cache has at and around one offset. */
typedef struct place {
    slot_t *slot;    /* that has it, or NULL */
    slot_t *growing; /* that is being written up to it, and has room; or NULL */
    size_t limit;    /* where the next slot starts */
} place_t;

static place_t look_up(const weft_gpu_buffer_t *buffer, size_t offset)
{
    weft_gpu_staging_t *staging = buffer->staging;
    place_t place = {.limit = SIZE_MAX};
    for (slot_t *slot = staging->slots; slot < staging->slots + staging->slot_count; slot++) {
        if (slot->owner != buffer) {
            continue;
        }
        if (slot->start > offset) {
            place.limit = weft_min(place.limit, slot->start);
        } else if (slot->end > offset) {
            slot->used = ++staging->clock;
            return (place_t){.slot = slot};
        } else if (slot->end == offset && slot->dirty_end == offset &&
                   offset - slot->start < SLOT_BYTES) {
            place.growing = slot;
        }
    }
    return place;
}

/* The slot that has `offset`, or soon will. It is loaded no further than `end`. */
static slot_t *slot_to_read(weft_gpu_buffer_t *buffer, size_t offset, size_t end)
{
    const place_t place = look_up(buffer, offset);
    if (place.slot != NULL) {
        return place.slot;
    }
    slot_t *slot = take_slot(buffer, offset);
    slot->end = weft_min(weft_min(end, place.limit), offset + SLOT_BYTES);
    start_copy(slot, slot->start, slot->end, true);
    return slot;
}

/* The same, but the bytes from `offset` on are about to be written, and so are not loaded. */
static slot_t *slot_to_write(weft_gpu_buffer_t *buffer, size_t offset, size_t end)
{
    const place_t place = look_up(buffer, offset);
    slot_t *slot = place.slot;
    if (slot == NULL) {
        slot = place.growing != NULL ? place.growing : take_slot(buffer, offset);
        slot->end = weft_min(weft_min(end, place.limit), slot->start + SLOT_BYTES);
        slot->used = ++buffer->staging->clock;
    }
    settle(slot);
    slot->dirty_start = slot->dirty_end != 0 ? weft_min(slot->dirty_start, offset) : offset;
    slot->dirty_end = weft_max(slot->dirty_end, weft_min(slot->end, end));
    return slot;
}

static void copy_range(weft_typemap_proxy_t *proxy, size_t offset, char *packed, size_t bytes,
                       bool packs)
{
    weft_gpu_buffer_t *buffer = WEFT_OWNER(proxy, weft_gpu_buffer_t, proxy);
    pthread_mutex_lock(&buffer->staging->mutex);
    for (const size_t end = offset + bytes; offset < end && has_memory(buffer);) {
        slot_t *slot =
            packs ? slot_to_read(buffer, offset, end) : slot_to_write(buffer, offset, end);
        const size_t taken = weft_min(slot->end, end) - offset;
        if (slot->is_loading) {
            settle(slot);
        }
        memcpy(packs ? packed : data_at(slot, offset), packs ? data_at(slot, offset) : packed,
               taken);
        packed += taken;
        offset += taken;
        slot->is_spent = buffer->is_input && offset == slot->end;
    }
    pthread_mutex_unlock(&buffer->staging->mutex);
}

void weft_gpu_buffer_attach(weft_gpu_buffer_t *buffer, weft_gpu_staging_t *staging,
                            weft_gpu_device_t device, weft_typemap_t *map, bool is_input)
{
    *buffer = (weft_gpu_buffer_t){.proxy = {copy_range, copy_blocks},
                                  .staging = staging,
                                  .map = map,
                                  .device = device,
                                  .is_input = is_input};
    map->proxy = &buffer->proxy;
}

static weft_gpu_buffer_t *buffer_of(const weft_buffer_desc_t *desc)
{
    return desc->kind == &weft_gpu_memory ? WEFT_OWNER(desc->map->proxy, weft_gpu_buffer_t, proxy)
                                          : NULL;
}

/* What another step has yet to write is not worth loading. */
static void read_ahead(const weft_memory_op_t *op, const weft_buffer_desc_t *source)
{
    weft_gpu_buffer_t *buffer = buffer_of(source);
    if (buffer == NULL) {
        return;
    }
    const size_t end = source->offset + (buffer->is_input ? op->step_bytes : op->ready_bytes);
    pthread_mutex_lock(&buffer->staging->mutex);
    for (size_t at = source->offset;
         at < weft_min(end, source->offset + READ_AHEAD_BYTES) && has_memory(buffer);) {
        at = slot_to_read(buffer, at, end)->end;
    }
    pthread_mutex_unlock(&buffer->staging->mutex);
}

/* Stores the slots whose last byte the operation has written, if they can grow no more. */
static void write_behind(const weft_memory_op_t *op)
{
    weft_gpu_buffer_t *buffer = buffer_of(&op->target);
    if (buffer == NULL || !op->is_last_write) {
        return;
    }
    weft_gpu_staging_t *staging = buffer->staging;
    const size_t end = op->target.offset + op->bytes;
    pthread_mutex_lock(&staging->mutex);
    for (slot_t *slot = staging->slots; slot < staging->slots + staging->slot_count; slot++) {
        if (slot->owner == buffer && slot->end > op->target.offset && slot->end <= end &&
            slot->end - slot->start == SLOT_BYTES) {
            start_store(slot);
        }
    }
    pthread_mutex_unlock(&staging->mutex);
}

static bool has_failed(const weft_buffer_desc_t *desc)
{
    return buffer_of(desc) != NULL && buffer_of(desc)->error != 0;
}

static weft_status_t perform(const weft_memory_op_t *op, void **request)
{
    (void) request;
    read_ahead(op, &op->left);
    read_ahead(op, &op->right);
    weft_engine_memory_op_perform(op);
    write_behind(op);
    return has_failed(&op->target) || has_failed(&op->left) || has_failed(&op->right) ? WEFT_FAILED
                                                                                      : WEFT_OK;
}

const weft_memory_kind_t weft_gpu_memory = {.start = perform};

weft_status_t weft_gpu_buffer_flush(weft_gpu_buffer_t *buffer)
{
    weft_gpu_staging_t *staging = buffer->staging;
    pthread_mutex_lock(&staging->mutex);
    slot_t *const end = staging->slots + staging->slot_count;
    for (slot_t *slot = staging->slots; slot < end; slot++) {
        if (slot->owner == buffer) {
            start_store(slot);
        }
    }
    for (slot_t *slot = staging->slots; slot < end; slot++) {
        if (slot->owner == buffer) {
            settle(slot);
            *slot = (slot_t){0};
        }
    }
    pthread_mutex_unlock(&staging->mutex);

    const int error = atomic_exchange(&buffer->error, 0);
    if (error != 0) {
        weft_log("a copy to or from a GPU buffer failed, with error %d of %s. Check the buffer's "
                 "address and size, and whether an earlier kernel has failed.",
                 error, staging->ops->name);
    }
    return error == 0 ? WEFT_OK : WEFT_FAILED;
}
