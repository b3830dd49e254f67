/* Random type maps, against a list of the address of each of their bytes. */
#include "weft/engine/typemap.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "../support/random.h"
#include "weft/engine/memory.h"

enum { MAX_BYTES = 1 << 16, SPACE = 1 << 22 };

static uint64_t seed;
static char memory[SPACE];
static char *addresses[MAX_BYTES];
static size_t address_count;

/* A node that reaches no further than `*extent` from its parent's start, and packs at most `most`.
 */
static weft_typemap_node_t draw_node(weft_typemap_t *map, int depth, size_t most, size_t *extent)
{
    const size_t repetitions = 1 + random_below(&seed, most < 40 ? most : 40);
    weft_typemap_node_t node = {.displacement = (ptrdiff_t) *extent};
    size_t inner = 0;
    if (depth > 0 && most / repetitions >= 3) {
        node.child_count = 1 + (int32_t) random_below(&seed, 3);
        node.first_child = weft_engine_typemap_extend(map, (size_t) node.child_count);
        for (int i = 0; i < node.child_count; i++) {
            weft_typemap_node_t child = draw_node(map, depth - 1, most / repetitions / 3, &inner);
            child.start = node.bytes;
            node.bytes += child.total;
            map->nodes[node.first_child + i] = child;
        }
    } else {
        inner = node.bytes =
            1 + random_below(&seed, most / repetitions < 17 ? most / repetitions : 17);
    }
    node.stride = (ptrdiff_t) (inner + random_below(&seed, 2) * 3);
    node.total = node.bytes * repetitions;
    *extent += (size_t) node.stride * repetitions;
    return node;
}

static void list_addresses(const weft_typemap_t *map, const weft_typemap_node_t *node, char *origin)
{
    for (size_t i = 0; i < node->total / node->bytes; i++) {
        char *start = origin + node->displacement + (ptrdiff_t) i * node->stride;
        for (size_t at = 0; node->child_count == 0 && at < node->bytes; at++) {
            addresses[address_count++] = start + at;
        }
        for (int child = 0; child < node->child_count; child++) {
            list_addresses(map, &map->nodes[node->first_child + child], start);
        }
    }
}

static void copy_part(const weft_typemap_t *map)
{
    static char packed[MAX_BYTES];
    const size_t offset = random_below(&seed, address_count);
    const size_t bytes = 1 + random_below(&seed, address_count - offset);
    for (size_t i = 0; i < address_count; i++) {
        *addresses[i] = (char) (1 + i % 127);
    }
    size_t together = 0;
    const char *piece = weft_engine_typemap_locate(map, offset, &together);
    assert_in_range(together, 1, address_count - offset);
    for (size_t i = 0; i < together; i++) {
        assert_ptr_equal(piece + i, addresses[offset + i]);
    }
    weft_engine_typemap_pack(map, offset, packed, bytes);
    for (size_t i = 0; i < bytes; i++) {
        assert_int_equal(packed[i], 1 + (offset + i) % 127);
        packed[i] = 0;
    }
    weft_engine_typemap_unpack(map, offset, packed, bytes);
    for (size_t i = 0; i < address_count; i++) {
        assert_int_equal(*addresses[i] == 0, offset <= i && i < offset + bytes);
    }
}

static void any_part_is_packed_and_unpacked(void **state)
{
    (void) state;
    for (int turn = 0; turn < 400; turn++) {
        weft_typemap_t map = {.top_count = 1};
        size_t extent = 0;
        assert_int_equal(weft_engine_typemap_extend(&map, 1), 0);
        const weft_typemap_node_t top = draw_node(&map, turn % 4, MAX_BYTES, &extent);
        assert_true(extent <= SPACE);
        address_count = 0;
        list_addresses(&map, &top, memory);
        map.nodes[0] = top;
        map.nodes[0].displacement += (ptrdiff_t) memory;
        for (int i = map.count - 1; i >= 0 && turn % 8 < 4; i--) {
            weft_engine_typemap_simplify(&map, &map.nodes[i]);
        }
        for (int i = 0; i < 4; i++) {
            copy_part(&map);
        }
        free(map.nodes);
    }
}

/* The source has long pieces and then short ones, and the target has pieces of a third length. */
static void any_part_is_copied_between_maps(void **state)
{
    (void) state;
    enum { BYTES = 9000, TARGET = SPACE / 2 };
    const ptrdiff_t base = (ptrdiff_t) memory;
    weft_typemap_node_t sources[] = {
        {.total = 6000, .bytes = 1000, .displacement = base, .stride = 1100},
        {.start = 6000, .total = 3000, .bytes = 10, .displacement = base + 8000, .stride = 20}};
    weft_typemap_node_t targets[] = {
        {.total = BYTES, .bytes = 300, .displacement = base + TARGET, .stride = 301}};
    const weft_typemap_t from = {.top_count = 2, .nodes = sources};
    const weft_typemap_t to = {.top_count = 1, .nodes = targets};
    char packed[BYTES];
    for (size_t i = 0; i < BYTES; i++) {
        packed[i] = (char) (1 + i % 127);
    }
    weft_engine_typemap_unpack(&from, 0, packed, BYTES);
    for (int turn = 0; turn < 100; turn++) {
        const size_t offset = random_below(&seed, BYTES);
        const size_t bytes = 1 + random_below(&seed, BYTES - offset);
        weft_engine_typemap_unpack(&to, 0, (char[BYTES]){0}, BYTES);
        weft_engine_memory_op_perform(&(weft_memory_op_t){
            .target = {.map = &to}, .left = {.map = &from, .offset = offset}, .bytes = bytes});
        weft_engine_typemap_pack(&to, 0, packed, BYTES);
        for (size_t i = 0; i < BYTES; i++) {
            assert_int_equal(packed[i], i < bytes ? 1 + (offset + i) % 127 : 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_part_is_packed_and_unpacked),
                                       cmocka_unit_test(any_part_is_copied_between_maps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
