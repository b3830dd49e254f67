#include "weft/net/pool.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "weft/net/counters.h"

enum {
    MIB = 1024 * 1024,
    RETAINED_BYTES = 16 * MIB,
    RELAYED_BYTES = 8 * MIB,
    REORDER_BYTES = 8 * MIB,
    UPDATE_BYTES = 1 * MIB,
    READ_BYTES = 4 * MIB, /* out of the retained, since a net that reads copies less */
    /* Ports copy smaller payloads anyway, and only relays have to copy larger ones. */
    SMALLEST_IN_SLOT = 4097,
    SLOT_BYTES = WEFT_LARGEST_COPY,
};

_Static_assert(RETAINED_BYTES + RELAYED_BYTES + REORDER_BYTES + UPDATE_BYTES == WEFT_NET_MEMORY_CAP,
               "the budgets make up the cap");

weft_status_t weft_net_pool_reserve(weft_pool_t *pool, bool reads)
{
    const size_t bytes = RETAINED_BYTES + RELAYED_BYTES;
    void *arena = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED) {
        return WEFT_NO_MEMORY;
    }
    pool->arena = arena;
    pool->arena_bytes = bytes;
    pool->limits[WEFT_BUDGET_READ] = reads ? READ_BYTES : 0;
    pool->limits[WEFT_BUDGET_RETAINED] = RETAINED_BYTES - pool->limits[WEFT_BUDGET_READ];
    pool->limits[WEFT_BUDGET_RELAYED] = RELAYED_BYTES;
    pool->limits[WEFT_BUDGET_REORDER] = REORDER_BYTES;
    pool->limits[WEFT_BUDGET_UPDATES] = UPDATE_BYTES;
    return WEFT_OK;
}

void weft_net_pool_clear(weft_pool_t *pool)
{
    for (void *buffer; (buffer = weft_free_list_get(&pool->free_buffers)) != NULL;) {
        free(buffer);
    }
    if (pool->arena != NULL) {
        munmap(pool->arena, pool->arena_bytes);
    }
    *pool = (weft_pool_t){0};
}

bool weft_net_pool_is_low(const weft_pool_t *pool, weft_budget_t budget)
{
    return pool->arena != NULL && pool->used[budget] > pool->limits[budget] / 2;
}

/* The size of the arena's slot for a copy, or 0 if it comes from the heap. */
static size_t slot_bytes(const weft_pool_t *pool, weft_budget_t budget, size_t bytes)
{
    if (budget == WEFT_BUDGET_READ) {
        return WEFT_MAX_PAYLOAD;
    }
    const bool fits = pool->arena != NULL && bytes >= SMALLEST_IN_SLOT && bytes <= SLOT_BYTES;
    return fits && (budget == WEFT_BUDGET_RETAINED || budget == WEFT_BUDGET_RELAYED) ? SLOT_BYTES
                                                                                     : 0;
}

static weft_free_list_t *free_list_of(weft_pool_t *pool, weft_budget_t budget)
{
    return budget == WEFT_BUDGET_READ ? &pool->free_rooms : &pool->free_slots;
}

/* Cannot fail: the budgets fit in the arena. */
static void *allocate_slot(weft_pool_t *pool, weft_budget_t budget, size_t bytes)
{
    void *slot = weft_free_list_get(free_list_of(pool, budget));
    if (slot != NULL) {
        return slot;
    }
    pool->arena_touched += bytes;
    assert(pool->arena_touched <= pool->arena_bytes);
    return pool->arena + pool->arena_touched - bytes;
}

weft_net_buffer_t *weft_net_buffer_create(weft_pool_t *pool, const void *data, size_t bytes)
{
    weft_net_buffer_t *buffer = weft_free_list_get(&pool->free_buffers);
    buffer = buffer != NULL ? buffer : malloc(sizeof *buffer);
    if (buffer != NULL) {
        *buffer = (weft_net_buffer_t){.references = 1, .data = data, .bytes = bytes};
    }
    return buffer;
}

weft_status_t weft_net_buffer_copy(weft_pool_t *pool, weft_budget_t budget, const void *data,
                                   size_t bytes, weft_net_buffer_t **created)
{
    const size_t slot = slot_bytes(pool, budget, bytes);
    const size_t cost = slot != 0 ? slot : bytes + sizeof(weft_net_buffer_t);
    if (pool->arena != NULL && pool->used[budget] + cost > pool->limits[budget]) {
        return WEFT_AGAIN;
    }
    weft_net_buffer_t *buffer = weft_net_buffer_create(pool, NULL, bytes);
    if (buffer == NULL) {
        return WEFT_NO_MEMORY;
    }
    if (bytes > 0) {
        buffer->copy = slot != 0 ? allocate_slot(pool, budget, slot)
                                 : aligned_alloc(WEFT_PAYLOAD_ALIGNMENT,
                                                 weft_round_up(bytes, WEFT_PAYLOAD_ALIGNMENT));
        if (buffer->copy == NULL) {
            weft_net_buffer_release(pool, buffer);
            return WEFT_NO_MEMORY;
        }
        buffer->data = data != NULL ? memcpy(buffer->copy, data, bytes) : buffer->copy;
    }
    buffer->budget = budget;
    buffer->cost = cost;
    pool->used[budget] += cost;
    *created = buffer;
    return WEFT_OK;
}

void weft_net_buffer_release(weft_pool_t *pool, weft_net_buffer_t *buffer)
{
    if (buffer == NULL || --buffer->references > 0) {
        return;
    }
    if (buffer->copy != NULL && slot_bytes(pool, buffer->budget, buffer->bytes) != 0) {
        weft_free_list_put(free_list_of(pool, buffer->budget), buffer->copy);
    } else {
        free(buffer->copy);
    }
    assert(buffer->references == 0 && pool->used[buffer->budget] >= buffer->cost);
    pool->used[buffer->budget] -= buffer->cost;
    weft_free_list_put(&pool->free_buffers, buffer);
}

void weft_net_buffers_release(weft_pool_t *pool, weft_net_buffer_t *first)
{
    while (first != NULL) {
        weft_net_buffer_t *buffer = first;
        first = buffer->next;
        weft_net_buffer_release(pool, buffer);
    }
}
