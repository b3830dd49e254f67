#include "weft/engine/typemap.h"

#include <stdlib.h>
#include <string.h>

#include "weft/base/cpu.h"
#include "weft/base/minmax.h"
#include "weft/shm/copy.h"

/* Small repetitions are copied a member at a time, in batches that stay in the cache. So are the
 * columns of a matrix, which share their cache lines. */
enum { SMALL_REPETITION = 128, BATCH = 128, COLUMN_BATCH = 16 };

int32_t weft_engine_typemap_extend(weft_typemap_t *map, size_t count)
{
    const size_t needed = (size_t) map->count + count;
    if (needed > (size_t) map->capacity) {
        const size_t capacity = weft_max(needed, 2 * (size_t) map->capacity);
        weft_typemap_node_t *nodes =
            capacity <= INT32_MAX ? reallocarray(map->nodes, capacity, sizeof *nodes) : NULL;
        if (nodes == NULL) {
            return -1;
        }
        map->nodes = nodes;
        map->capacity = (int32_t) capacity;
    }
    map->count = (int32_t) needed;
    return (int32_t) (needed - count);
}

void weft_engine_typemap_simplify(const weft_typemap_t *map, weft_typemap_node_t *node)
{
    if (node->child_count == 1) {
        const weft_typemap_node_t *child = &map->nodes[node->first_child];
        const bool repeats_once = node->total <= node->bytes;
        if (repeats_once || child->total == child->bytes) {
            node->stride = repeats_once ? child->stride : node->stride;
            node->bytes = child->bytes;
            node->displacement += child->displacement;
            node->child_count = child->child_count;
            node->first_child = child->first_child;
        }
    }
    if (node->child_count == 0 && node->stride == (ptrdiff_t) node->bytes) {
        node->bytes = node->total;
    }
}

__attribute__((always_inline)) static inline void copy_sized(weft_strided_t to, weft_strided_t from,
                                                             size_t count, size_t bytes)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t) count; i++) {
        memcpy(to.at + i * to.stride, from.at + i * from.stride, bytes);
    }
}

/* For blocks of at least `half` bytes and at most twice that: two moves, which may overlap. */
__attribute__((always_inline)) static inline void
copy_halves(weft_strided_t to, weft_strided_t from, size_t count, size_t bytes, size_t half)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t) count; i++) {
        char *target = to.at + i * to.stride;
        const char *source = from.at + i * from.stride;
        memcpy(target, source, half);
        memcpy(target + bytes - half, source + bytes - half, half);
    }
}

static void copy_any_size(weft_strided_t to, weft_strided_t from, size_t count, size_t bytes)
{
    if (bytes >= WEFT_LONG_COPY_BYTES) {
        for (ptrdiff_t i = 0; i < (ptrdiff_t) count; i++) {
            weft_shm_copy_long(to.at + i * to.stride, from.at + i * from.stride, bytes);
        }
    } else if (bytes < 16 || bytes > 128) {
        copy_sized(to, from, count, bytes);
    } else if (bytes <= 32) {
        copy_halves(to, from, count, bytes, 16);
    } else if (bytes <= 64) {
        copy_halves(to, from, count, bytes, 32);
    } else {
        copy_halves(to, from, count, bytes, 64);
    }
}

/* The common sizes get loops of their own, with no call for each block. */
static void copy_blocks(const weft_typemap_t *map, weft_strided_t memory, weft_strided_t packed,
                        size_t count, size_t bytes, bool packs)
{
    const weft_strided_t to = packs ? packed : memory;
    const weft_strided_t from = packs ? memory : packed;
    if (map->proxy != NULL) {
        map->proxy->copy_blocks(map->proxy, to, from, count, bytes);
        return;
    }
    switch (bytes) {
    case 1:
        copy_sized(to, from, count, 1);
        break;
    case 2:
        copy_sized(to, from, count, 2);
        break;
    case 4:
        copy_sized(to, from, count, 4);
        break;
    case 8:
        copy_sized(to, from, count, 8);
        break;
    case 12:
        copy_sized(to, from, count, 12);
        break;
    case 16:
        copy_sized(to, from, count, 16);
        break;
    default:
        copy_any_size(to, from, count, bytes);
    }
}

static char *address_of(const weft_typemap_node_t *node, uintptr_t origin, size_t repetition)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the origin may be MPI_BOTTOM
    return (char *) (origin + (uintptr_t) node->displacement + repetition * (size_t) node->stride);
}

/* Copies one whole node of each of `count` repetitions of its parent. */
static void copy_member(const weft_typemap_t *map, const weft_typemap_node_t *node,
                        weft_strided_t memory, weft_strided_t packed, size_t count, bool packs)
{
    for (size_t i = 0, done = 0; done < node->total; i++, done += node->bytes) {
        const weft_strided_t part = {address_of(node, (uintptr_t) memory.at, i), memory.stride};
        const weft_strided_t packed_part = {packed.at + node->start + done, packed.stride};
        if (node->child_count == 0) {
            copy_blocks(map, part, packed_part, count, node->bytes, packs);
        }
        for (int child = 0; child < node->child_count; child++) {
            copy_member(map, &map->nodes[node->first_child + child], part, packed_part, count,
                        packs);
        }
    }
}

static void copy_list(const weft_typemap_t *map, const weft_typemap_node_t *first, int32_t count,
                      uintptr_t origin, size_t offset, char *packed, size_t bytes, bool packs);

static void copy_node(const weft_typemap_t *map, const weft_typemap_node_t *node, uintptr_t origin,
                      size_t offset, char *packed, size_t bytes, bool packs)
{
    const weft_typemap_node_t *children = &map->nodes[node->first_child];
    const bool is_small = node->bytes <= SMALL_REPETITION;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no node is empty
    size_t repetition = offset < node->bytes ? 0 : offset / node->bytes;
    for (offset -= repetition * node->bytes; bytes > 0; offset = 0) {
        const weft_strided_t memory = {address_of(node, origin, repetition), node->stride};
        const weft_strided_t rows = {packed, (ptrdiff_t) node->bytes};
        size_t count = offset == 0 && bytes > node->bytes ? bytes / node->bytes : 1;
        size_t taken = weft_min(bytes, count * node->bytes - offset);
        if (node->child_count == 0) {
            copy_blocks(map, (weft_strided_t){memory.at + offset, memory.stride}, rows, count,
                        count > 1 ? node->bytes : taken, packs);
        } else if (count > 1 && (is_small || labs(node->stride) < WEFT_CACHE_LINE)) {
            count = map->proxy != NULL ? count : weft_min(count, is_small ? BATCH : COLUMN_BATCH);
            taken = count * node->bytes;
            for (int i = 0; i < node->child_count; i++) {
                copy_member(map, &children[i], memory, rows, count, packs);
            }
        } else {
            count = 1;
            taken = weft_min(taken, node->bytes);
            copy_list(map, children, node->child_count, (uintptr_t) memory.at, offset, packed,
                      taken, packs);
        }
        repetition += count;
        packed += taken;
        bytes -= taken;
    }
}

/* The node of a list that has its packed byte `offset`. */
static const weft_typemap_node_t *find_node(const weft_typemap_node_t *first, int32_t count,
                                            size_t offset)
{
    const weft_typemap_node_t *node = first;
    for (int32_t left = offset != 0 ? count : 1; left > 1; left -= left / 2) {
        node += node[left / 2].start <= offset ? left / 2 : 0;
    }
    return node;
}

static void copy_list(const weft_typemap_t *map, const weft_typemap_node_t *first, int32_t count,
                      uintptr_t origin, size_t offset, char *packed, size_t bytes, bool packs)
{
    const weft_typemap_node_t *node = find_node(first, count, offset);
    for (offset -= node->start; bytes > 0; node++, offset = 0) {
        const size_t taken = weft_min(bytes, node->total - offset);
        copy_node(map, node, origin, offset, packed, taken, packs);
        packed += taken;
        bytes -= taken;
    }
}

const char *weft_engine_typemap_locate(const weft_typemap_t *map, size_t offset, size_t *bytes)
{
    const weft_typemap_node_t *node = find_node(map->nodes, map->top_count, offset);
    *bytes = SIZE_MAX;
    for (uintptr_t origin = 0;;) {
        offset -= node->start;
        *bytes = weft_min(*bytes, node->total - offset);
        const char *repetition = address_of(node, origin, offset / node->bytes);
        offset %= node->bytes;
        if (node->child_count == 0) {
            *bytes = weft_min(*bytes, node->bytes - offset);
            return repetition + offset;
        }
        origin = (uintptr_t) repetition;
        node = find_node(&map->nodes[node->first_child], node->child_count, offset);
    }
}

void weft_engine_typemap_delegate(const weft_typemap_t *map, size_t offset, char *packed,
                                  size_t bytes, bool packs)
{
    copy_list(map, map->nodes, map->top_count, 0, offset, packed, bytes, packs);
}

static void copy_range(const weft_typemap_t *map, size_t offset, char *packed, size_t bytes,
                       bool packs)
{
    if (map->proxy != NULL) {
        map->proxy->copy(map->proxy, offset, packed, bytes, packs);
    } else if (bytes > 0) {
        weft_engine_typemap_delegate(map, offset, packed, bytes, packs);
    }
}

void weft_engine_typemap_pack(const weft_typemap_t *map, size_t offset, void *packed, size_t bytes)
{
    copy_range(map, offset, packed, bytes, true);
}

void weft_engine_typemap_unpack(const weft_typemap_t *map, size_t offset, const void *packed,
                                size_t bytes)
{
    copy_range(map, offset, (char *) packed, bytes, false);
}
