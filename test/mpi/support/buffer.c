#include "buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "weft/base/hash.h"

enum {
    GUARD_BYTES = 256,
    EMPTY_ELEMENTS = 5,
    /* Streams repeat, so that large blocks are cheap to check. No fragment is a multiple of this.
     */
    PERIOD = 509,
};

const char *const layout_names[LAYOUT_COUNT] = {
    "plain",    "contiguous", "strided",  "spaced", "shifted",
    "reversed", "backwards",  "absolute", "empty",  "mixed",
};

/* Item i of element e is at first + e * extent + i * step. */
typedef struct geometry {
    MPI_Aint items;
    MPI_Aint first;
    MPI_Aint step;
    MPI_Aint extent;
} geometry_t;

typedef struct span {
    MPI_Aint low;
    MPI_Aint high;
} span_t;

static _Thread_local char complaint[256];

static geometry_t geometry_of(const buffer_t *buffer, const block_t *block)
{
    const MPI_Aint item = (MPI_Aint) buffer->type->extent;
    const MPI_Aint group = buffer->group;
    switch (block->layout) {
    case LAYOUT_PLAIN:
        return (geometry_t){1, 0, item, item};
    case LAYOUT_STRIDED:
        return (geometry_t){group, 0, 2 * item, 2 * group * item};
    case LAYOUT_SPACED:
        return (geometry_t){group, item, item, (group + 2) * item};
    case LAYOUT_SHIFTED:
        return (geometry_t){group, -3 * item, item, group * item};
    case LAYOUT_REVERSED:
        return (geometry_t){group, (group - 1) * item, -item, group * item};
    case LAYOUT_BACKWARDS:
        return (geometry_t){group, 0, item, -group * item};
    case LAYOUT_EMPTY:
        return (geometry_t){0};
    default:
        return (geometry_t){group, 0, item, group * item};
    }
}

static int elements_in(const buffer_t *buffer, const block_t *block)
{
    const size_t items = geometry_of(buffer, block).items;
    return items == 0 ? EMPTY_ELEMENTS : (int) (block->content.items / items);
}

static span_t extend(span_t span, MPI_Aint reach)
{
    return reach < 0 ? (span_t){span.low + reach, span.high}
                     : (span_t){span.low, span.high + reach};
}

/* The bytes that a block covers, from its offset. */
static span_t span_of(const buffer_t *buffer, const block_t *block)
{
    if (block->content.items == 0) {
        return (span_t){0, 0};
    }
    const geometry_t geometry = geometry_of(buffer, block);
    const span_t item = {geometry.first, geometry.first + (MPI_Aint) buffer->type->extent};
    const span_t element = extend(item, (geometry.items - 1) * geometry.step);
    return extend(element, (elements_in(buffer, block) - 1) * geometry.extent);
}

void buffer_place(buffer_t *buffer, placement_t placement)
{
    span_t whole = {0, 0};
    MPI_Aint next = 0;
    for (int i = 0; i < buffer->block_count; i++) {
        const bool in_order = placement == PLACE_IN_ORDER;
        block_t *block = &buffer->blocks[in_order ? i : buffer->block_count - 1 - i];
        const span_t span = span_of(buffer, block);
        if (placement == PLACE_BY_BYTES) {
            block->offset = next - span.low;
            next += span.high - span.low + (MPI_Aint) buffer->type->extent * (i % 2);
        } else {
            const MPI_Aint extent = geometry_of(buffer, block).extent;
            block->offset = next + (in_order ? 0 : extent);
            next = block->offset + elements_in(buffer, block) * extent;
        }
        whole.low = MIN(whole.low, block->offset + span.low);
        whole.high = MAX(whole.high, block->offset + span.high);
    }

    /* Buffers are aligned as their items need, and often no better. */
    const size_t lead = GUARD_BYTES + buffer->type->extent * (buffer->poison % 4);
    buffer->bytes = lead + (size_t) (whole.high - whole.low) + GUARD_BYTES;
    buffer->memory = allocate(buffer->bytes, 1);
    buffer->origin = buffer->memory + lead - whole.low;
    memset(buffer->memory, buffer->poison, buffer->bytes);
}

/* Open MPI 4.1 takes a stride of -1 to mean none, so descending items are listed. */
static MPI_Datatype create_items(MPI_Datatype item, geometry_t geometry)
{
    MPI_Datatype items = MPI_DATATYPE_NULL;
    if (geometry.step > 0) {
        MPI_Type_create_hvector((int) geometry.items, 1, geometry.step, item, &items);
        return items;
    }
    MPI_Aint *offsets = allocate(geometry.items, sizeof *offsets);
    for (MPI_Aint i = 0; i < geometry.items; i++) {
        offsets[i] = i * geometry.step;
    }
    MPI_Type_create_hindexed_block((int) geometry.items, 1, offsets, item, &items);
    free(offsets);
    return items;
}

static MPI_Datatype create_datatype(const buffer_t *buffer, const block_t *block, MPI_Aint anchor)
{
    MPI_Datatype datatype = buffer->type->handle;
    const geometry_t geometry = geometry_of(buffer, block);
    if (block->layout == LAYOUT_PLAIN) {
        return datatype;
    }
    if (block->layout == LAYOUT_CONTIGUOUS || block->layout == LAYOUT_EMPTY) {
        MPI_Type_contiguous((int) geometry.items, datatype, &datatype);
    } else {
        const MPI_Aint first = anchor + geometry.first;
        MPI_Datatype items = create_items(datatype, geometry);
        MPI_Datatype moved = MPI_DATATYPE_NULL;
        MPI_Type_create_hindexed_block(1, 1, &first, items, &moved);
        MPI_Type_create_resized(moved, anchor, geometry.extent, &datatype);
        MPI_Type_free(&items);
        MPI_Type_free(&moved);
    }
    MPI_Type_commit(&datatype);
    return datatype;
}

void buffer_describe(buffer_t *buffer, placement_t placement, const void *anchor)
{
    const int count = buffer->block_count;
    buffer->counts = allocate(count, sizeof(int));
    buffer->displacements = allocate(count, sizeof(int));
    buffer->offsets = allocate(count, sizeof(MPI_Aint));
    buffer->datatypes = allocate(count, sizeof(MPI_Datatype));
    buffer->address = buffer->origin;
    buffer->datatype = buffer->type->handle;
    if (count == 0) {
        return;
    }

    const MPI_Aint base = buffer->blocks[0].layout == LAYOUT_ABSOLUTE ? (MPI_Aint) anchor : 0;
    for (int i = 0; i < count; i++) {
        const block_t *block = &buffer->blocks[i];
        const bool by_bytes = placement == PLACE_BY_BYTES;
        const MPI_Aint unit = by_bytes ? 1 : geometry_of(buffer, block).extent;
        buffer->counts[i] = elements_in(buffer, block);
        buffer->displacements[i] = unit == 0 ? 0 : (int) (block->offset / unit);
        buffer->offsets[i] = block->offset;
        buffer->datatypes[i] =
            i == 0 || by_bytes ? create_datatype(buffer, block, base) : buffer->type->handle;
    }
    buffer->address = displace(buffer->origin, -base);
    buffer->count = buffer->counts[0];
    buffer->datatype = buffer->datatypes[0];
}

/* Items of a block that lie side by side, with nothing between them, as they do in the pattern. */
typedef struct run {
    size_t index;
    size_t items;
    unsigned char *at;
} run_t;

/* Moves on from a zeroed run to the first, and so on. False at the end. */
static bool next_run(const buffer_t *buffer, const block_t *block, run_t *run)
{
    run->index += run->items;
    const geometry_t geometry = geometry_of(buffer, block);
    const bool holds_items = geometry.items > 0 && block->content.from < block->content.until;
    if (!holds_items || run->index >= block->content.items) {
        return false;
    }
    const MPI_Aint element = (MPI_Aint) run->index / geometry.items;
    const MPI_Aint item = (MPI_Aint) run->index % geometry.items;
    run->at = buffer->origin +
              (block->offset + geometry.first + element * geometry.extent + item * geometry.step);
    run->items = MIN(block->content.items - run->index, PERIOD - run->index % PERIOD);
    if (geometry.step != (MPI_Aint) buffer->type->extent || item_is_padded(buffer->type)) {
        run->items = 1;
    } else if (geometry.extent != geometry.items * geometry.step) {
        run->items = MIN(run->items, (size_t) (geometry.items - item));
    }
    return true;
}

typedef struct pattern {
    unsigned char bytes[PERIOD * MAX_ITEM_EXTENT];
} pattern_t;

static void compute_pattern(const item_type_t *type, const content_t *content, filling_t filling,
                            pattern_t *pattern)
{
    const uint64_t stream = weft_hash(filling.key, content->stream);
    for (size_t i = 0; i < MIN(content->items, PERIOD) && content->from < content->until; i++) {
        item_compute(type, filling.op, weft_hash(stream, (content->first + i) % PERIOD),
                     content->from, content->until, &pattern->bytes[i * type->extent]);
    }
}

static void write_pattern(const buffer_t *buffer, const block_t *block, const pattern_t *pattern)
{
    const item_type_t *type = buffer->type;
    for (run_t run = {0}; next_run(buffer, block, &run);) {
        const unsigned char *items = &pattern->bytes[run.index % PERIOD * type->extent];
        if (item_is_padded(type)) {
            item_copy(type, run.at, items);
        } else {
            memcpy(run.at, items, run.items * type->extent);
        }
    }
}

void buffer_write(const buffer_t *buffer, const block_t *block, filling_t filling)
{
    pattern_t pattern = {0};
    compute_pattern(buffer->type, &block->content, filling, &pattern);
    write_pattern(buffer, block, &pattern);
}

void buffer_erase(const buffer_t *buffer, const block_t *block)
{
    pattern_t pattern;
    memset(&pattern, buffer->poison, MIN(block->content.items, PERIOD) * buffer->type->extent);
    write_pattern(buffer, block, &pattern);
}

static const char *complain_of_item(const buffer_t *buffer, const block_t *block, size_t index,
                                    const unsigned char *found, const unsigned char *expected)
{
    char hex[2][2 * MAX_ITEM_EXTENT + 1];
    for (size_t i = 0; i < buffer->type->extent; i++) {
        snprintf(&hex[0][2 * i], 3, "%02x", found[i]);
        snprintf(&hex[1][2 * i], 3, "%02x", expected[i]);
    }
    snprintf(complaint, sizeof complaint,
             "item %zu of %zu in block %td (%s) has the bytes %s, not %s; untouched is %02x", index,
             block->content.items, block - buffer->blocks, layout_names[block->layout], hex[0],
             hex[1], buffer->poison);
    return complaint;
}

const char *buffer_compare(const buffer_t *buffer, const block_t *block, filling_t filling)
{
    const item_type_t *type = buffer->type;
    pattern_t pattern = {0};
    compute_pattern(type, &block->content, filling, &pattern);
    for (run_t run = {0}; next_run(buffer, block, &run);) {
        const unsigned char *items = &pattern.bytes[run.index % PERIOD * type->extent];
        if (!item_is_padded(type) && memcmp(run.at, items, run.items * type->extent) == 0) {
            continue;
        }
        for (size_t i = 0; i < run.items; i++) {
            const size_t at = i * type->extent;
            if (!item_equal(type, run.at + at, items + at)) {
                return complain_of_item(buffer, block, run.index + i, run.at + at, items + at);
            }
        }
    }
    return NULL;
}

const char *buffer_find_damage(const buffer_t *buffer)
{
    const unsigned char *byte = buffer->memory;
    if (byte == NULL ||
        (*byte == buffer->poison && memcmp(byte, byte + 1, buffer->bytes - 1) == 0)) {
        return NULL;
    }
    while (*byte == buffer->poison) {
        byte++;
    }
    snprintf(complaint, sizeof complaint,
             "byte %td, which holds no item, was overwritten with %02x", byte - buffer->origin,
             *byte);
    return complaint;
}

void buffer_free_datatypes(buffer_t *buffer)
{
    for (int i = 0; buffer->datatypes != NULL && i < buffer->block_count; i++) {
        /* A copy is freed, since a call that is under way may still read the array. */
        MPI_Datatype datatype = buffer->datatypes[i];
        if (datatype != buffer->type->handle) {
            MPI_Type_free(&datatype);
        }
    }
}

void buffer_free(buffer_t *buffer)
{
    free(buffer->blocks);
    free(buffer->memory);
    free(buffer->counts);
    free(buffer->displacements);
    free(buffer->offsets);
    free(buffer->datatypes);
}
