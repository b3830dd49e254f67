#include "fabric/load.h"

#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "weft/fabric/file/file.h"
#include "weft/fabric/hostlist.h"
#include "weft/fabric/select.h"

const char *weft_tool_input_path(const char *operand)
{
    return strcmp(operand, "-") == 0 ? "/dev/stdin" : operand;
}

weft_fabric_t *weft_tool_fabric_load(const char *operand)
{
    weft_fabric_t *fabric = NULL;
    weft_error_t error;
    if (weft_fabric_read(weft_tool_input_path(operand), &fabric, &error) != WEFT_OK) {
        exit(weft_tool_fail("%s", error.text));
    }
    return fabric;
}

int weft_tool_fabric_lookup(const weft_fabric_t *fabric, const char *name)
{
    int vertex = weft_fabric_find(fabric, name, WEFT_VERTEX_SWITCH);
    if (vertex == WEFT_NO_VERTEX) {
        weft_fabric_match_hosts(fabric, &name, 1, &vertex);
    }
    return vertex;
}

typedef struct chooser {
    const weft_fabric_t *site;
    const char *file;
    bool *chosen; /* by vertex */
} chooser_t;

static weft_status_t choose_host(void *context, const char *name)
{
    const chooser_t *chooser = context;
    int host = weft_fabric_find(chooser->site, name, WEFT_VERTEX_HOST);
    host = host != WEFT_NO_VERTEX ? host : weft_tool_fabric_lookup(chooser->site, name);
    if (host == WEFT_NO_VERTEX || !weft_fabric_is_host(chooser->site, host)) {
        exit(weft_tool_fail("%s has no host '%s'", chooser->file, name));
    }
    chooser->chosen[host] = true;
    return WEFT_OK;
}

weft_fabric_t *weft_tool_fabric_load_part(const char *operand, const char *hosts)
{
    weft_fabric_t *site = weft_tool_fabric_load(operand);
    int *vertices = NULL;
    int count = 0;
    if (hosts != NULL) {
        chooser_t chooser = {site, operand, weft_tool_alloc(site->vertex_count, sizeof(bool))};
        weft_fabric_hostlist_expand(hosts, strlen(hosts), choose_host, &chooser);
        vertices = weft_tool_alloc(site->vertex_count, sizeof *vertices);
        for (int v = 0; v < site->vertex_count; v++) {
            vertices[count] = v;
            count += chooser.chosen[v];
        }
    }
    weft_fabric_t *part = NULL;
    weft_tool_need_ok(weft_fabric_select(site, vertices, count, &part) == WEFT_OK);
    weft_fabric_destroy(site);
    return part;
}

int *weft_tool_fabric_islands(const weft_fabric_t *fabric)
{
    int *sets = weft_tool_sets(fabric->vertex_count);
    for (int i = 0; i < fabric->link_count; i++) {
        weft_sets_join(sets, fabric->links[i].vertex[0], fabric->links[i].vertex[1]);
    }
    return sets;
}

weft_fabric_t *weft_tool_fabric_load_job(const char *operand, const char *hosts)
{
    weft_fabric_t *whole = weft_tool_fabric_load_part(operand, hosts);
    int *sets = weft_tool_fabric_islands(whole);
    int *sizes = weft_tool_alloc(whole->vertex_count + 1, sizeof *sizes);
    int largest = whole->vertex_count;
    for (int host = 0; host < whole->host_count; host++) {
        const int island = weft_sets_find(sets, host);
        largest = ++sizes[island] > sizes[largest] ? island : largest;
    }
    if (hosts != NULL || sizes[largest] == whole->host_count) {
        return whole;
    }
    int *members = weft_tool_alloc(whole->host_count, sizeof *members);
    int count = 0;
    for (int host = 0; host < whole->host_count; host++) {
        members[count] = host;
        count += weft_sets_find(sets, host) == largest;
    }
    weft_log("%s does not connect all its %d hosts, so this is for its largest island: the %d with "
             "%s. --hosts chooses others.",
             operand, whole->host_count, count, whole->vertices[members[0]].name);
    weft_fabric_t *island = NULL;
    weft_tool_need_ok(weft_fabric_select(whole, members, count, &island) == WEFT_OK);
    weft_fabric_destroy(whole);
    return island;
}
