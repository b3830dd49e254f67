/* weft fabric route */
#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "fabric/host_route.h"
#include "fabric/load.h"
#include "weft/fabric/file/file.h"
#include "weft/fabric/file/units.h"
#include "weft/fabric/route.h"

enum { ROUTE_NAME_BYTES = 4096 };

static struct {
    const char *file;
    const char *ends[2];
    const char *topology;
    bool json;
} settings;

static weft_route_end_t find_end(const weft_fabric_t *fabric, const char *text)
{
    weft_route_end_t end = {weft_tool_fabric_lookup(fabric, text), NULL};
    const char *colon = strchr(text, ':');
    if (end.vertex == WEFT_NO_VERTEX && colon != NULL) {
        const char *host = weft_tool_format("%.*s", (int) (colon - text), text);
        end = (weft_route_end_t){weft_tool_fabric_lookup(fabric, host), colon + 1};
    }
    if (end.vertex == WEFT_NO_VERTEX ||
        (end.part != NULL && !weft_fabric_is_host(fabric, end.vertex))) {
        exit(weft_tool_fail("%s has no switch, and no one host, named '%s'", settings.file, text));
    }
    return end;
}

static hwloc_topology_t load_topology(const char *path)
{
    hwloc_topology_t topology = NULL;
    weft_tool_need_ok(hwloc_topology_init(&topology) == 0);
    if (hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) != 0 ||
        (path != NULL && hwloc_topology_set_xml(topology, path) != 0) ||
        hwloc_topology_load(topology) != 0) {
        exit(weft_tool_fail("hwloc cannot load %s. `lstopo FILE.xml` writes a file for --hwloc",
                            path != NULL ? path : "this host's topology"));
    }
    return topology;
}

/* NULL for a part of a host, such as "node01:eth0", whose name includes the port. */
static const char *port_of(const weft_fabric_t *fabric, const weft_host_route_t *found,
                           weft_arc_t arc)
{
    const char *name = found->graph->vertices[weft_fabric_arc_tail(found->graph, arc)].name;
    const bool whole = weft_fabric_find(fabric, name, WEFT_VERTEX_HOST) != WEFT_NO_VERTEX;
    return whole ? weft_fabric_arc_port(found->graph, arc) : NULL;
}

static void print_end(const weft_fabric_t *fabric, const weft_host_route_t *found, weft_arc_t arc)
{
    const char *name = found->graph->vertices[weft_fabric_arc_tail(found->graph, arc)].name;
    if (weft_fabric_arc_port(found->graph, arc) == NULL || port_of(fabric, found, arc) != NULL) {
        weft_fabric_write_end(found->graph, arc, stdout);
        return;
    }
    const int length = (int) strcspn(name, ":");
    weft_fabric_write_name(weft_tool_format("%.*s", length, name), stdout);
    weft_fabric_write_port(name + length + 1, stdout);
}

static void print_route(const weft_fabric_t *fabric, const weft_host_route_t *found,
                        const char *name)
{
    const weft_route_t *route = &found->route;
    printf("route      %s\n", route->length > 0 ? name : "none needed");
    printf("hops       %d\n", route->length);
    if (route->length == 0) {
        return;
    }
    printf("bandwidth  %s\n", weft_fabric_rate_text(found->bits_per_second).text);
    printf("latency    %s\n\n",
           weft_fabric_latency_text(weft_fabric_route_latency_ns(found->graph, route)).text);
    printf("%-6s %-12s %-9s %s\n", "kind", "rate", "latency", "link");
    for (int hop = 0; hop < route->length; hop++) {
        const weft_link_t *link = &found->graph->links[route->arcs[hop] / 2];
        printf("%-6s %-12s %-9s ", weft_fabric_route_hop_kind(found->graph, route, hop),
               weft_fabric_rate_text(link->bits_per_second).text,
               weft_fabric_latency_text(link->latency_ns).text);
        print_end(fabric, found, route->arcs[hop]);
        fputs(" -> ", stdout);
        print_end(fabric, found, weft_fabric_arc_reverse(route->arcs[hop]));
        putchar('\n');
    }
}

static void print_json(const weft_fabric_t *fabric, const weft_host_route_t *found,
                       const char *name)
{
    weft_json_t json = weft_tool_json_begin(stdout, "fabric-route", 1);
    weft_json_string(&json, "name", name);
    weft_json_known(&json, "bits_per_second", found->bits_per_second);
    weft_json_known(&json, "latency_ns", weft_fabric_route_latency_ns(found->graph, &found->route));
    weft_json_open(&json, "hops", '[');
    for (int hop = 0; hop < found->route.length; hop++) {
        const weft_arc_t arc = found->route.arcs[hop];
        const char *const ports[] = {port_of(fabric, found, arc),
                                     port_of(fabric, found, weft_fabric_arc_reverse(arc))};
        weft_tool_json_open_link(&json, found->graph, arc, ports);
        weft_json_string(&json, "kind",
                         weft_fabric_route_hop_kind(found->graph, &found->route, hop));
        weft_json_close(&json, '}');
    }
    weft_json_close(&json, ']');
    weft_json_close(&json, '}');
}

static weft_exit_t run(void)
{
    weft_fabric_t *fabric = weft_tool_fabric_load(settings.file);
    const weft_route_end_t from = find_end(fabric, settings.ends[0]);
    const weft_route_end_t ends[] = {from, find_end(fabric, settings.ends[1])};
    const bool inside = ends[0].part != NULL || ends[1].part != NULL || settings.topology != NULL;
    hwloc_topology_t topology = inside ? load_topology(settings.topology) : NULL;
    weft_host_route_t found;
    weft_error_t error;
    if (weft_tool_host_route_find(fabric, topology, ends, &found, &error) != WEFT_OK) {
        exit(weft_tool_fail("%s: %s", settings.file, error.text));
    }
    char name[ROUTE_NAME_BYTES];
    weft_fabric_route_name(found.graph, &found.route, name, sizeof name);
    (settings.json ? print_json : print_route)(fabric, &found, name);
    weft_tool_host_route_free(&found);
    if (inside) {
        hwloc_topology_destroy(topology);
    }
    weft_fabric_destroy(fabric);
    return WEFT_EXIT_OK;
}

/* clang-format off */
static const weft_option_t options[] = {
    {.value = "FILE", .file = &settings.file, .required = true, .help = "a fabric file"},
    {.value = "FROM", .text = &settings.ends[0], .required = true,
     .help = "a switch, a host, or a part of a host: HOST:PORT or HOST:numaN"},
    {.value = "TO", .text = &settings.ends[1], .required = true, .help = "likewise"},
    {.name = "hwloc", .value = "XML", .file = &settings.topology,
     .help = "the inside of the hosts, from lstopo; by default they are like this one"},
    {.name = "json", .flag = &settings.json, .help = "print JSON"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_fabric_route = {
    .name = "fabric route",
    .summary = "show the shortest route between two points of a fabric",
    .description =
        "Shows the route that small messages take: the one with fewest links, and of those the "
        "fastest. Its bandwidth is that of its thinnest link outside the hosts. Its latency is the "
        "sum of its links', or unknown if one of them is.\n"
        "If an end is a port or a NUMA node, the route also shows its way inside the hosts.",
    .example = "weft fabric route site.fabric node01 node17\n"
               "weft fabric route site.fabric node01:numa1 node17 --hwloc node.xml",
    .options = options,
    .run = run,
};
