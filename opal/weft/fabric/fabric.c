#include "weft/fabric/fabric.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/array.h"
#include "weft/base/hash.h"
#include "weft/base/names.h"
#include "weft/base/words.h"

struct weft_fabric_index {
    weft_names_t names[2]; /* by kind; they own the vertices' names */
    weft_names_t ports;    /* a site has many links, and few names for their ports */
    weft_arc_t *arcs;
};

weft_fabric_t *weft_fabric_create(void)
{
    weft_fabric_t *fabric = calloc(1, sizeof *fabric);
    struct weft_fabric_index *index = calloc(1, sizeof *index);
    if (fabric == NULL || index == NULL) {
        free(fabric);
        free(index);
        return NULL;
    }
    fabric->index = index;
    return fabric;
}

weft_status_t weft_fabric_add_vertex(weft_fabric_t *fabric, const char *name,
                                     weft_vertex_kind_t kind, int *vertex)
{
    weft_vertex_t *vertices =
        weft_array_grow(fabric->vertices, (size_t) fabric->vertex_count, sizeof *vertices);
    if (vertices == NULL) {
        return WEFT_NO_MEMORY;
    }
    fabric->vertices = vertices;

    const weft_name_t *entry =
        weft_names_add(&fabric->index->names[kind], name, fabric->vertex_count);
    if (entry == NULL) {
        return WEFT_NO_MEMORY;
    }
    if (entry->value == fabric->vertex_count) {
        vertices[fabric->vertex_count++] = (weft_vertex_t){.name = entry->text, .kind = kind};
        fabric->host_count += kind == WEFT_VERTEX_HOST;
    }
    *vertex = entry->value;
    return WEFT_OK;
}

weft_status_t weft_fabric_add_link(weft_fabric_t *fabric, const weft_link_t *link)
{
    assert(fabric->index->arcs == NULL); /* not finished */
    weft_link_t copy = *link;
    for (int end = 0; end < 2; end++) {
        assert(link->vertex[end] >= 0 && link->vertex[end] < fabric->vertex_count);
        copy.port[end] = NULL;
        if (weft_fabric_is_host(fabric, link->vertex[end])) {
            const char *port = link->port[end] != NULL ? link->port[end] : "*";
            const weft_name_t *entry = weft_names_add(&fabric->index->ports, port, 0);
            if (entry == NULL) {
                return WEFT_NO_MEMORY;
            }
            copy.port[end] = entry->text;
        }
    }

    weft_link_t *links = weft_array_grow(fabric->links, (size_t) fabric->link_count, sizeof *links);
    if (links == NULL) {
        return WEFT_NO_MEMORY;
    }
    fabric->links = links;
    links[fabric->link_count++] = copy;
    return WEFT_OK;
}

weft_status_t weft_fabric_finish(weft_fabric_t *fabric)
{
    const int arc_count = 2 * fabric->link_count;
    weft_arc_t *arcs = malloc(((size_t) arc_count + 1) * sizeof *arcs);
    if (arcs == NULL) {
        return WEFT_NO_MEMORY;
    }
    fabric->index->arcs = arcs;

    for (weft_arc_t arc = 0; arc < arc_count; arc++) {
        fabric->vertices[weft_fabric_arc_tail(fabric, arc)].degree++;
    }
    const weft_arc_t *next = arcs;
    for (int v = 0; v < fabric->vertex_count; v++) {
        fabric->vertices[v].arcs = next;
        next += fabric->vertices[v].degree;
        fabric->vertices[v].degree = 0;
    }
    for (weft_arc_t arc = 0; arc < arc_count; arc++) {
        weft_vertex_t *tail = &fabric->vertices[weft_fabric_arc_tail(fabric, arc)];
        arcs[tail->arcs - arcs + tail->degree++] = arc;
    }
    return WEFT_OK;
}

void weft_fabric_destroy(weft_fabric_t *fabric)
{
    if (fabric == NULL) {
        return;
    }
    weft_names_clear(&fabric->index->names[WEFT_VERTEX_HOST]);
    weft_names_clear(&fabric->index->names[WEFT_VERTEX_SWITCH]);
    weft_names_clear(&fabric->index->ports);
    free(fabric->index->arcs);
    free(fabric->index);
    free(fabric->links);
    free(fabric->vertices);
    free(fabric);
}

int weft_fabric_find(const weft_fabric_t *fabric, const char *name, weft_vertex_kind_t kind)
{
    const weft_name_t *entry = weft_names_find(&fabric->index->names[kind], name);
    return entry != NULL ? entry->value : WEFT_NO_VERTEX;
}

static uint64_t hash_text(uint64_t digest, const char *text)
{
    return weft_hash_bytes(digest, text, text != NULL ? strlen(text) : 0);
}

uint64_t weft_fabric_digest(const weft_fabric_t *fabric)
{
    uint64_t digest = weft_hash(0, (uint64_t) fabric->vertex_count);
    for (int v = 0; v < fabric->vertex_count; v++) {
        digest = weft_hash(hash_text(digest, fabric->vertices[v].name), fabric->vertices[v].kind);
    }
    for (int i = 0; i < fabric->link_count; i++) {
        const weft_link_t *link = &fabric->links[i];
        for (int end = 0; end < 2; end++) {
            digest = weft_hash(hash_text(digest, link->port[end]), (uint64_t) link->vertex[end]);
        }
        digest = weft_hash(weft_hash(digest, link->bits_per_second), link->latency_ns);
    }
    return digest;
}

weft_link_name_t weft_fabric_end_name(const weft_fabric_t *fabric, weft_arc_t arc)
{
    const char *port = weft_fabric_arc_port(fabric, arc);
    weft_link_name_t name = {""};
    WEFT_APPEND(name.text, "%s%s%s", fabric->vertices[weft_fabric_arc_tail(fabric, arc)].name,
                port != NULL ? ":" : "", port != NULL ? port : "");
    return name;
}

weft_link_name_t weft_fabric_link_name(const weft_fabric_t *fabric, int link)
{
    weft_link_name_t name = weft_fabric_end_name(fabric, 2 * link);
    WEFT_APPEND(name.text, " - %s", weft_fabric_end_name(fabric, 2 * link + 1).text);
    return name;
}
