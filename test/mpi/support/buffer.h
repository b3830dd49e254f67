/* One side of a call: blocks of items, laid out by datatypes in memory that is otherwise poisoned.
 * The tests work out every address themselves, without MPI's datatype engine. */
#ifndef TEST_BUFFER_H
#define TEST_BUFFER_H

#include "item.h"

typedef enum layout {
    LAYOUT_PLAIN,      /* the predefined type itself */
    LAYOUT_CONTIGUOUS, /* each element is a group of items */
    LAYOUT_STRIDED,    /* with a hole after each item */
    LAYOUT_SPACED,     /* with a hole after each element */
    LAYOUT_SHIFTED,    /* dense, but starting before the buffer's address */
    LAYOUT_REVERSED,   /* dense, with each element's items in descending order */
    LAYOUT_BACKWARDS,  /* a negative extent */
    LAYOUT_ABSOLUTE,   /* addresses from MPI_BOTTOM */
    LAYOUT_EMPTY,      /* several elements of size zero */
    LAYOUT_MIXED,      /* any of these, differing between ranks, sides and blocks */
    LAYOUT_COUNT
} layout_t;

extern const char *const layout_names[LAYOUT_COUNT];

/* Items [first, first + items) of the sequence `stream`, reduced over ranks [from, until).
 * With no ranks, the block has its place in the buffer but must stay untouched. */
typedef struct content {
    size_t items;
    size_t first;
    int stream;
    int from;
    int until;
} content_t;

typedef struct block {
    content_t content;
    layout_t layout;
    MPI_Aint offset; /* of its first element, from the buffer's origin */
} block_t;

/* Which items the streams hold. */
typedef struct filling {
    op_t op;
    uint64_t key;
} filling_t;

typedef struct buffer {
    const item_type_t *type;
    int group; /* items in an element of a derived type */
    int block_count;
    block_t *blocks;

    unsigned char *memory; /* NULL if this rank has no such buffer */
    size_t bytes;
    unsigned char *origin;
    unsigned char poison;

    /* The arguments for MPI. A rank without this buffer passes NULL, and nonsense by value. */
    void *address;
    int count;
    MPI_Datatype datatype;
    int *counts;
    int *displacements;
    MPI_Aint *offsets;
    MPI_Datatype *datatypes;
} buffer_t;

typedef enum placement {
    PLACE_IN_ORDER,
    PLACE_SCATTERED, /* last block first, with gaps */
    PLACE_BY_BYTES,  /* likewise, for blocks that have their own layouts */
} placement_t;

/* Gives the blocks their offsets, and allocates memory for them. */
void buffer_place(buffer_t *buffer, placement_t placement);

/* Works out the arguments for MPI. Absolute datatypes hold the address `anchor`. */
void buffer_describe(buffer_t *buffer, placement_t placement, const void *anchor);

void buffer_write(const buffer_t *buffer, const block_t *block, filling_t filling);

/* Returns NULL if the block is right, and otherwise says what is wrong, in per-thread memory. */
const char *buffer_compare(const buffer_t *buffer, const block_t *block, filling_t filling);

/* Poisons the block's items. With all blocks erased, buffer_find_damage checks the rest. */
void buffer_erase(const buffer_t *buffer, const block_t *block);
const char *buffer_find_damage(const buffer_t *buffer);

void buffer_free_datatypes(buffer_t *buffer);
void buffer_free(buffer_t *buffer);

#endif
