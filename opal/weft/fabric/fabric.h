/* The wiring between hosts: a graph of hosts and switches, joined by full-duplex links.
 * Threading: once finished, a fabric is immutable and any thread may read it. */
#ifndef WEFT_FABRIC_FABRIC_H
#define WEFT_FABRIC_FABRIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft/base/status.h"

enum { WEFT_NO_VERTEX = -1 };

typedef enum weft_vertex_kind { WEFT_VERTEX_HOST, WEFT_VERTEX_SWITCH } weft_vertex_kind_t;

/* One direction of a link: 2 * link leaves the link's end 0, and 2 * link + 1 its end 1. */
typedef int32_t weft_arc_t;

typedef struct weft_vertex {
    char *name;
    weft_vertex_kind_t kind;
    int degree;
    const weft_arc_t *arcs; /* those that leave it, in rising order */
} weft_vertex_t;

typedef struct weft_link {
    int vertex[2];
    char *port[2];            /* a host's interface or device, or "*"; NULL at a switch */
    uint64_t bits_per_second; /* each way; 0 if unknown */
    uint64_t latency_ns;      /* 0 if unknown */
} weft_link_t;

typedef struct weft_fabric {
    int vertex_count;
    int host_count; /* among the vertices */
    int link_count;
    weft_vertex_t *vertices;
    weft_link_t *links;
    struct weft_fabric_index *index; /* private */
} weft_fabric_t;

/* Arcs that lead from one host to another. Hosts in between relay. */
typedef struct weft_route {
    int length;
    const weft_arc_t *arcs;
} weft_route_t;

/* A set of links, such as those that are down. It borrows its array. */
typedef struct weft_link_set {
    int count;
    const int32_t *links; /* in rising order */
} weft_link_set_t;

/* Returns an empty fabric, or NULL when out of memory. */
weft_fabric_t *weft_fabric_create(void);

/* Sets *vertex to the vertex of this name and kind, adding it if it is new. Copies `name`. */
weft_status_t weft_fabric_add_vertex(weft_fabric_t *fabric, const char *name,
                                     weft_vertex_kind_t kind, int *vertex);

/* Copies `link` and its port names. */
weft_status_t weft_fabric_add_link(weft_fabric_t *fabric, const weft_link_t *link);

/* Fills in the vertices' arcs. Nothing may be added afterwards. */
weft_status_t weft_fabric_finish(weft_fabric_t *fabric);

/* Accepts NULL. */
void weft_fabric_destroy(weft_fabric_t *fabric);

/* The vertex of exactly this name and kind, or WEFT_NO_VERTEX. */
int weft_fabric_find(const weft_fabric_t *fabric, const char *name, weft_vertex_kind_t kind);

/* Equal for fabrics that are equal and numbered alike. */
uint64_t weft_fabric_digest(const weft_fabric_t *fabric);

typedef struct weft_link_name {
    char text[1024];
} weft_link_name_t;

/* The end that `arc` leaves, as in a fabric file: "n1:eth0", or "leaf" at a switch. */
weft_link_name_t weft_fabric_end_name(const weft_fabric_t *fabric, weft_arc_t arc);

/* Both ends, for a message: "n1:eth0 - leaf". */
weft_link_name_t weft_fabric_link_name(const weft_fabric_t *fabric, int link);

/* Accepts NULL as the empty set. */
static inline bool weft_fabric_link_set_has(const weft_link_set_t *set, int link)
{
    int low = 0;
    int high = set != NULL ? set->count : 0;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (set->links[middle] == link) {
            return true;
        }
        if (set->links[middle] < link) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return false;
}

static inline bool weft_fabric_is_host(const weft_fabric_t *fabric, int vertex)
{
    return fabric->vertices[vertex].kind == WEFT_VERTEX_HOST;
}

/* The port through which an arc leaves a host, or NULL if it leaves a switch. */
static inline const char *weft_fabric_arc_port(const weft_fabric_t *fabric, weft_arc_t arc)
{
    return fabric->links[arc / 2].port[arc % 2];
}

static inline int weft_fabric_arc_tail(const weft_fabric_t *fabric, weft_arc_t arc)
{
    return fabric->links[arc / 2].vertex[arc % 2];
}

static inline int weft_fabric_arc_head(const weft_fabric_t *fabric, weft_arc_t arc)
{
    return fabric->links[arc / 2].vertex[1 - arc % 2];
}

static inline weft_arc_t weft_fabric_arc_reverse(weft_arc_t arc)
{
    return arc ^ 1;
}

#endif
