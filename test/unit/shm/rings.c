/* Segments, and the rings in them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../support/single_copy.h"
#include "weft/base/hash.h"
#include "weft/shm/hints.h"
#include "weft/shm/rget.h"
#include "weft/shm/segment.h"

static const weft_ring_size_t small = {.cells = 8, .bank_bytes = 2048};

static size_t length_of(weft_ring_size_t size, uint32_t number)
{
    return weft_hash(0, number) % (number % 2 == 0 ? 50 : size.bank_bytes / WEFT_RING_PARTS + 1);
}

/* Returns how often the writer went back to the start of the bank before it had to. */
static int pass_fragments(weft_ring_size_t size, bool past_caches, uint32_t count)
{
    static char data[1 << 18];
    int early_laps = 0;
    weft_segment_t segment;
    assert_int_equal(weft_shm_segment_create(&segment), WEFT_OK);
    weft_ring_t reader = weft_shm_segment_ring(&segment, 1, size);
    weft_ring_t writer;
    assert_int_equal(weft_shm_segment_attach(segment.address, 1, size, &writer), WEFT_OK);

    const uint32_t late = UINT32_MAX - 4095;
    reader.cells_used = reader.cells_freed = writer.cells_used = writer.cells_freed = late;
    reader.bytes_used = reader.bytes_freed = writer.bytes_used = writer.bytes_freed = late;
    reader.header->cells_read = reader.header->bytes_read = late;

    for (uint32_t sent = 0, taken = 0, turn = 0; taken < count; turn++) {
        const bool has_room = weft_shm_ring_has_room(&writer, length_of(size, sent));
        assert_true(has_room || taken < sent);
        if (has_room && weft_hash(1, turn) % 2 == 0) {
            memset(data, (int) sent, length_of(size, sent));
            writer.copier.costs[false] = past_caches ? WEFT_MAX_COPY_COST : 1;
            writer.copier.costs[true] = 1;
            const uint32_t end = weft_shm_ring_bank_end(&writer, length_of(size, sent));
            weft_shm_ring_push(&writer, (weft_key_t){.call = sent}, 0, data, length_of(size, sent));
            early_laps += writer.bytes_used != end;
            if (weft_hash(6, turn) % 2 == 0) { /* which may leave a gap in the bank */
                weft_shm_ring_hint_before_wait(&writer, length_of(size, sent));
            }
            sent++;
            continue;
        }
        const weft_cell_t *cell = weft_shm_ring_peek(&reader);
        assert_true((cell != NULL) == (taken < sent));
        if (cell != NULL) {
            memset(data, (int) taken, length_of(size, taken));
            assert_int_equal(cell->key.call, taken);
            assert_int_equal(cell->bytes, length_of(size, taken));
            assert_memory_equal(weft_shm_ring_payload(&reader, cell->bytes), data, cell->bytes);
            weft_shm_ring_pop(&reader, length_of(size, taken++));
        }
    }
    weft_shm_segment_detach(&writer);
    weft_shm_segment_destroy(&segment);
    return early_laps;
}

static void fragments_keep_their_order_and_bytes_as_the_counts_wrap(void **state)
{
    (void) state;
    const weft_ring_size_t large = {.cells = 8, .bank_bytes = 1 << 20};
    assert_int_equal(pass_fragments(small, true, 20000), 0);
    for (weft_cpu_family_t family = 0; family < WEFT_CPU_FAMILY_COUNT; family++) {
        weft_cpu = weft_cpu_profiles[family];
        assert_int_equal(pass_fragments(large, false, 2000) == 0, !weft_cpu.prefers_short_laps);
    }
    assert_true(pass_fragments(large, true, 4000) > 20);
}

static void a_lap_uses_each_cell_once(void **state)
{
    (void) state;
    static weft_cell_t cells[256];
    for (uint32_t count = 1; count <= sizeof cells / sizeof *cells; count *= 2) {
        const weft_ring_t ring = {.cells = cells, .size.cells = count};
        bool used[sizeof cells / sizeof *cells] = {0};
        for (uint32_t turn = UINT32_MAX - 2, left = count; left > 0; turn++, left--) {
            const ptrdiff_t index = weft_shm_ring_cell_at(&ring, turn) - cells;
            assert_in_range(index, 0, count - 1);
            assert_false(used[index]);
            used[index] = true;
            assert_ptr_equal(weft_shm_ring_cell_at(&ring, turn + count), &cells[index]);
        }
    }
}

static void no_cache_line_has_two_writers(void **state)
{
    (void) state;
    assert_int_equal(sizeof(weft_cell_t), WEFT_CACHE_LINE);
    assert_int_equal(sizeof(weft_ring_header_t) % WEFT_CACHE_LINE, 0);
    assert_true(offsetof(weft_ring_header_t, cells_read) >= WEFT_CACHE_LINE);

    weft_segment_t segment;
    assert_int_equal(weft_shm_segment_create(&segment), WEFT_OK);
    for (int processes = 2; processes <= 200; processes++) {
        const weft_ring_size_t size = weft_shm_segment_ring_size(segment.address, processes);
        const char *end = segment.memory + 1;
        for (int writer = 0; writer < processes; writer++) {
            const char *start = (char *) weft_shm_segment_ring(&segment, writer, size).header;
            assert_true(size.cells > 0 && start >= end && (uintptr_t) start % WEFT_CACHE_LINE == 0);
            end = start + weft_shm_ring_bytes(size);
        }
        assert_true(end <= segment.memory + WEFT_SEGMENT_BYTES);
    }
    weft_shm_segment_destroy(&segment);
}

static size_t resident_bytes(const weft_segment_t *segment)
{
    struct stat status;
    assert_int_equal(fstat(segment->address.descriptor, &status), 0);
    return (size_t) status.st_blocks * 512;
}

static void rings_take_memory_at_first_use_and_never_much(void **state)
{
    (void) state;
    for (int processes = 64; processes <= 256; processes *= 2) {
        weft_segment_t segment;
        assert_int_equal(weft_shm_segment_create(&segment), WEFT_OK);
        const weft_ring_size_t size = weft_shm_segment_ring_size(segment.address, processes);
        weft_ring_t rings[256];
        for (int writer = 0; writer < processes; writer++) {
            assert_int_equal(weft_shm_segment_attach(segment.address, writer, size, &rings[writer]),
                             WEFT_OK);
        }
        assert_in_range(resident_bytes(&segment), 1, sysconf(_SC_PAGESIZE));
        memset(weft_shm_outbox_of(rings->front), 1, WEFT_OUTBOX_BYTES);
        for (int writer = 0; writer < processes; writer++) {
            memset(rings[writer].header, 1, weft_shm_ring_bytes(size));
            weft_shm_segment_detach(&rings[writer]);
        }
        assert_in_range(resident_bytes(&segment), WEFT_OUTBOX_BYTES, (2 << 20) - 1);
        weft_shm_segment_destroy(&segment);
    }
}

static void only_the_right_segment_is_attached(void **state)
{
    (void) state;
    weft_segment_t segment;
    assert_int_equal(weft_shm_segment_create(&segment), WEFT_OK);
    weft_segment_address_t wrong[] = {segment.address, segment.address, {0}};
    wrong[0].cookie++;
    wrong[1].descriptor = 0;
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        weft_ring_t ring = {0};
        assert_int_equal(weft_shm_segment_attach(wrong[i], 0, small, &ring), WEFT_UNAVAILABLE);
        assert_null(ring.header);
    }
    assert_int_equal(weft_shm_segment_ring_size(segment.address, 100000).cells, 0);
    weft_shm_segment_destroy(&segment);
}

static void every_way_of_copying_moves_just_its_bytes(void **state)
{
    (void) state;
    enum { SPACE = 3 * WEFT_LONG_COPY_BYTES };
    static char source[SPACE];
    for (size_t i = 0; i < SPACE; i++) {
        source[i] = (char) (1 + weft_hash(2, i) % 255);
    }
    weft_copier_t copier = {0};
    for (size_t turn = 0; turn < 3000; turn++) {
        weft_cpu = weft_cpu_profiles[turn % WEFT_CPU_FAMILY_COUNT];
        const size_t from = weft_hash(3, turn) % 130;
        const size_t to = weft_hash(4, turn) % 130;
        const size_t bytes = 1 + weft_hash(5, turn) % (turn % 2 == 0 ? 130 : SPACE - 130);
        char target[SPACE] = {0};
        char expected[SPACE] = {0};
        memcpy(expected + to, source + from, bytes);
        if (turn % 3 == 0) {
            weft_shm_copy_bytes(target + to, source + from, bytes);
        } else if (turn % 3 == 1) {
            weft_shm_copy_past_caches(target + to, source + from, bytes);
        } else {
            weft_shm_copy_adaptively(&copier, target + to, source + from, bytes);
        }
        assert_memory_equal(target, expected, SPACE);
    }
}

static void a_descriptor_holds_until_it_is_withdrawn(void **state)
{
    (void) state;
    if (kernel_lacks_single_copy()) {
        skip();
    }
    weft_ring_header_t header = {0};
    weft_ring_t ring = {.header = &header};
    weft_rget_desc_t original;
    weft_shm_rget_expose(&original, "warp and weft", 13);
    const weft_rget_desc_t copy = original;
    char target[5] = "";
    assert_true(weft_shm_rget_read(&ring, (weft_remote_reader_t){0}, &copy, 9, target, 4));
    assert_string_equal(target, "weft");
    weft_shm_rget_withdraw(&original);
    assert_false(weft_shm_rget_read(&ring, (weft_remote_reader_t){0}, &copy, 9, target, 4));
}

static void both_ends_choose_the_cheaper_way_and_try_the_other(void **state)
{
    (void) state;
    for (weft_copy_cost_t rget_cost = 100; rget_cost <= 1000; rget_cost *= 10) {
        weft_ring_header_t headers[] = {{.copy_cost = 50, .rget_cost = 200},
                                        {.copy_cost = 150, .rget_cost = rget_cost}};
        weft_ring_t rings[] = {{.header = &headers[0]}, {.header = &headers[1]}};
        int single_copies = 0;
        for (int flow = 0; flow < 100; flow++) {
            const bool pays = weft_shm_rget_pays(&rings[0], &rings[1]);
            assert_int_equal(weft_shm_rget_pays(&rings[1], &rings[0]), pays);
            single_copies += pays;
        }
        assert_in_range(rget_cost == 100 ? single_copies : 100 - single_copies, 90, 99);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fragments_keep_their_order_and_bytes_as_the_counts_wrap),
        cmocka_unit_test(a_lap_uses_each_cell_once),
        cmocka_unit_test(no_cache_line_has_two_writers),
        cmocka_unit_test(every_way_of_copying_moves_just_its_bytes),
        cmocka_unit_test(a_descriptor_holds_until_it_is_withdrawn),
        cmocka_unit_test(both_ends_choose_the_cheaper_way_and_try_the_other),
        cmocka_unit_test(rings_take_memory_at_first_use_and_never_much),
        cmocka_unit_test(only_the_right_segment_is_attached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
