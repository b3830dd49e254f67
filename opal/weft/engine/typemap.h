/* A noncontiguous buffer as a run of packed bytes, any part of which can be copied in or out.
 * Threading: any thread may copy by a map that is not being changed. */
#ifndef WEFT_ENGINE_TYPEMAP_H
#define WEFT_ENGINE_TYPEMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Repetitions of a block of bytes or, if it has children, of a list of nodes. Repetition i lies
 * displacement + i * stride from the start of its parent's. At the top, that is an address. */
typedef struct weft_typemap_node {
    size_t start; /* among the packed bytes of its list */
    size_t total; /* its packed bytes, which may end inside a repetition. Not 0 */
    size_t bytes; /* of one repetition */
    ptrdiff_t displacement;
    ptrdiff_t stride;
    int32_t first_child;
    int32_t child_count;
} weft_typemap_node_t;

/* One end of a copy of equal blocks. */
typedef struct weft_strided {
    char *at;
    ptrdiff_t stride;
} weft_strided_t;

/* What stands in for the processor, where that cannot touch a map's memory. */
typedef struct weft_typemap_proxy {
    /* Does all of a pack or an unpack. */
    void (*copy)(struct weft_typemap_proxy *proxy, size_t offset, char *packed, size_t bytes,
                 bool packs);
    /* For weft_engine_typemap_delegate. */
    void (*copy_blocks)(struct weft_typemap_proxy *proxy, weft_strided_t to, weft_strided_t from,
                        size_t count, size_t bytes);
} weft_typemap_proxy_t;

/* Starts as zeros. The owner frees `nodes`. */
typedef struct weft_typemap {
    int32_t top_count; /* the first nodes */
    int32_t count;
    int32_t capacity;
    weft_typemap_node_t *nodes;
    weft_typemap_proxy_t *proxy; /* NULL for host memory */
} weft_typemap_t;

/* Appends a list of nodes for the caller to fill in, and returns the index of its first; or -1 when
 * out of memory. The nodes may move. */
int32_t weft_engine_typemap_extend(weft_typemap_t *map, size_t count);

/* Makes a node that is filled in, with all below it, as shallow as it can be. */
void weft_engine_typemap_simplify(const weft_typemap_t *map, weft_typemap_node_t *node);

/* Copy the packed bytes [offset, offset + bytes). */
void weft_engine_typemap_pack(const weft_typemap_t *map, size_t offset, void *packed, size_t bytes);
void weft_engine_typemap_unpack(const weft_typemap_t *map, size_t offset, const void *packed,
                                size_t bytes);

/* Where packed byte `offset` lies. Sets how many lie next to each other from there. */
const char *weft_engine_typemap_locate(const weft_typemap_t *map, size_t offset, size_t *bytes);

/* For a proxy: has its `copy_blocks` make each copy of a pack or an unpack. */
void weft_engine_typemap_delegate(const weft_typemap_t *map, size_t offset, char *packed,
                                  size_t bytes, bool packs);

#endif
