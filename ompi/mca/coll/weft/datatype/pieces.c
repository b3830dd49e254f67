/* Open MPI describes a type as a program: strided elements, and loops around them. */
#include "pieces.h"

#include "weft/base/log.h"

static const dt_elem_desc_t *next_item(const dt_elem_desc_t *item)
{
    return item + 1 + (item->elem.common.type == OPAL_DATATYPE_LOOP ? item->loop.items : 0);
}

/* Gives a node the items in [first, end) as its children, and sets its `bytes`. */
static bool add_children(weft_typemap_t *map, weft_typemap_node_t *parent,
                         const dt_elem_desc_t *first, const dt_elem_desc_t *end)
{
    size_t items = 0;
    for (const dt_elem_desc_t *item = first; item < end; item = next_item(item)) {
        items++;
    }
    parent->first_child = weft_engine_typemap_extend(map, items);
    parent->bytes = 0;
    for (const dt_elem_desc_t *item = first; parent->first_child >= 0 && item < end;
         item = next_item(item)) {
        weft_typemap_node_t node = {.start = parent->bytes};
        if (item->elem.common.type != OPAL_DATATYPE_LOOP) {
            node.bytes = item->elem.blocklen * BASIC_DDT_FROM_ELEM(*item)->size;
            node.total = node.bytes * item->elem.count;
            node.displacement = item->elem.disp;
            node.stride = item->elem.extent;
        } else if (add_children(map, &node, item + 1, item + item->loop.items)) {
            node.total = node.bytes * item->loop.loops;
            node.stride = item->loop.extent;
        } else {
            return false;
        }
        if (node.total != 0) {
            weft_engine_typemap_simplify(map, &node);
            map->nodes[parent->first_child + parent->child_count++] = node;
            parent->bytes += node.total;
        }
    }
    return parent->first_child >= 0;
}

/* Sets *element to a node for any number of the type's elements at address 0. */
static bool describe_type(weft_typemap_t *map, const ompi_datatype_t *type,
                          weft_typemap_node_t *element)
{
    *element = (weft_typemap_node_t){.bytes = weft_coll_type_size(type),
                                     .stride = weft_coll_type_extent(type)};
    if (weft_coll_type_is_dense(type, 1)) {
        element->displacement = type->super.true_lb;
        return true;
    }
    const dt_type_desc_t *program = &type->super.opt_desc;
    return add_children(map, element, program->desc, program->desc + program->used);
}

weft_status_t weft_coll_pieces_map(const weft_piece_t *pieces, const weft_block_t *blocks,
                                   int count, weft_typemap_t *map)
{
    map->count = map->top_count = 0;
    bool fits = weft_engine_typemap_extend(map, (size_t) count) >= 0;
    const ompi_datatype_t *type = NULL;
    weft_typemap_node_t element = {0};
    for (int i = 0; fits && i < count; i++) {
        if (blocks[i].bytes == 0) {
            continue;
        }
        fits = pieces[i].type == type || describe_type(map, pieces[i].type, &element);
        type = pieces[i].type;
        if (fits) {
            weft_typemap_node_t *node = &map->nodes[map->top_count++];
            *node = element;
            node->start = blocks[i].offset;
            node->total = blocks[i].bytes;
            node->displacement += (ptrdiff_t) pieces[i].buffer;
            weft_engine_typemap_simplify(map, node);
        }
    }
    if (!fits) {
        weft_log_no_memory("the description of a datatype");
    }
    return fits ? WEFT_OK : WEFT_NO_MEMORY;
}
