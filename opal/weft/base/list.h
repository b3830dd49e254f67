/* An intrusive, circular, doubly linked list. The head is a node that belongs to no item, and a
 * node that is in no list points to itself. */
#ifndef WEFT_BASE_LIST_H
#define WEFT_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct weft_node {
    struct weft_node *next;
    struct weft_node *previous;
} weft_node_t;

/* The `type` whose `member` is at `pointer`. */
#define WEFT_OWNER(pointer, type, member) ((type *) ((char *) (pointer) -offsetof(type, member)))

static inline void weft_node_init(weft_node_t *node)
{
    node->next = node;
    node->previous = node;
}

/* Of a head: whether its list is empty. Of an item's node: whether it is in no list. */
static inline bool weft_node_alone(const weft_node_t *node)
{
    return node->next == node;
}

static inline void weft_node_insert_after(weft_node_t *place, weft_node_t *node)
{
    node->previous = place;
    node->next = place->next;
    place->next->previous = node;
    place->next = node;
}

static inline void weft_list_append(weft_node_t *head, weft_node_t *node)
{
    weft_node_insert_after(head->previous, node);
}

/* Accepts a node that is in no list. */
static inline void weft_node_remove(weft_node_t *node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
    weft_node_init(node);
}

/* Removes and returns the first node, or NULL. */
static inline weft_node_t *weft_list_pop(weft_node_t *head)
{
    weft_node_t *first = head->next;
    if (first == head) {
        return NULL;
    }
    head->next = first->next;
    first->next->previous = head;
    weft_node_init(first);
    return first;
}

/* Makes `to` the head of all that was in `from`, which is left empty. */
static inline void weft_list_move(weft_node_t *from, weft_node_t *to)
{
    weft_node_insert_after(from, to);
    weft_node_remove(from);
}

#endif
