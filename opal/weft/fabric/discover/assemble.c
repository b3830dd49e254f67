#include "weft/fabric/discover/assembly.h"

#include <stdio.h>

#include "weft/base/debug.h"
#include "weft/base/sets.h"
#include "weft/fabric/hostlist.h"

weft_interface_state_t *weft_fabric_assembly_state(const weft_assembly_t *assembly,
                                                   weft_link_end_t link_end)
{
    return &assembly->states[link_end.vertex]
                            [link_end.interface - assembly->hosts->at[link_end.vertex].at];
}

weft_interface_state_t *weft_fabric_assembly_wire(const weft_assembly_t *assembly,
                                                  weft_link_end_t link_end)
{
    return &assembly->states[link_end.vertex][link_end.interface->wire];
}

const weft_link_t *weft_fabric_assembly_uplink(const weft_assembly_t *assembly,
                                               weft_link_end_t link_end)
{
    const int index =
        link_end.interface != NULL ? weft_fabric_assembly_state(assembly, link_end)->link : -1;
    const weft_link_t *link = index >= 0 ? &assembly->fabric->links[index] : NULL;
    return link != NULL && (link->port[0] == NULL || link->port[1] == NULL) ? link : NULL;
}

int weft_fabric_assembly_add_vertex(weft_assembly_t *assembly, const char *name,
                                    weft_vertex_kind_t kind)
{
    weft_fabric_t *fabric = assembly->fabric;
    char other_name[2 * WEFT_NAME_BYTES];
    const char *unique = name;
    for (int n = fabric->vertex_count; weft_fabric_find(fabric, unique, kind) >= 0; n++) {
        snprintf(other_name, sizeof other_name, "%.*s@%d", WEFT_NAME_BYTES, name, n);
        unique = other_name;
    }
    int vertex = 0;
    if (assembly->status == WEFT_OK) {
        assembly->status = weft_fabric_add_vertex(fabric, unique, kind, &vertex);
    }
    return vertex;
}

static void note_example(weft_port_example_t *example, bool fits, weft_link_end_t link_end)
{
    if (fits && !example->found) {
        *example = (weft_port_example_t){true, link_end.vertex, link_end.interface};
    }
}

static void note_usage(weft_port_usage_t *usage, weft_link_end_t link_end)
{
    note_example(&usage->missing, link_end.interface == NULL, link_end);
    if (link_end.interface != NULL) {
        const uint32_t flags = link_end.interface->flags;
        note_example(&usage->rdma, (flags & WEFT_INTERFACE_RDMA) != 0, link_end);
        note_example(&usage->tcp, (flags & WEFT_INTERFACE_RDMA) == 0, link_end);
        note_example(&usage->secondary, (flags & WEFT_INTERFACE_SECONDARY) != 0, link_end);
        note_example(&usage->many_devices, (flags & WEFT_INTERFACE_MANY_DEVICES) != 0, link_end);
    }
}

void weft_fabric_assembly_add_link(weft_assembly_t *assembly, weft_link_t link, weft_link_end_t a,
                                   weft_link_end_t b)
{
    if (assembly->status != WEFT_OK) {
        return;
    }
    const weft_link_end_t link_ends[2] = {a, b};
    const bool rated = link.bits_per_second != 0;
    for (int end = 0; end < 2; end++) {
        const weft_interface_t *interface = link_ends[end].interface;
        link.vertex[end] = link_ends[end].vertex;
        link.port[end] = interface != NULL ? (char *) interface->name : NULL;
        if (link_ends[end].vertex < assembly->hosts->count) {
            note_usage(&assembly->usage, link_ends[end]);
        }
        if (interface == NULL || rated) {
            continue;
        }
        uint64_t rate = weft_fabric_assembly_wire(assembly, link_ends[end])->bits_per_second;
        if (rate == 0 && !assembly->networks.outrun) {
            rate = interface->bits_per_second;
        }
        if (rate != 0 && (link.bits_per_second == 0 || rate < link.bits_per_second)) {
            link.bits_per_second = rate;
        }
    }
    assembly->status = weft_fabric_add_link(assembly->fabric, &link);
    for (int end = 0; end < 2 && assembly->status == WEFT_OK; end++) {
        if (link_ends[end].interface != NULL) {
            weft_fabric_assembly_state(assembly, link_ends[end])->link =
                assembly->fabric->link_count - 1;
            weft_fabric_assembly_wire(assembly, link_ends[end])->taken = true;
        }
    }
    weft_sets_join(assembly->islands, a.vertex, b.vertex);
}

static weft_status_t init_states(weft_assembly_t *assembly)
{
    const weft_job_hosts_t *hosts = assembly->hosts;
    assembly->states =
        weft_arena_alloc(&assembly->arena, hosts->count, sizeof(weft_interface_state_t *));
    if (assembly->states == NULL) {
        return WEFT_NO_MEMORY;
    }
    for (int h = 0; h < hosts->count; h++) {
        assembly->states[h] = weft_arena_alloc(&assembly->arena, (size_t) hosts->at[h].count,
                                               sizeof(weft_interface_state_t));
        if (assembly->states[h] == NULL) {
            return WEFT_NO_MEMORY;
        }
        for (int i = 0; i < hosts->at[h].count; i++) {
            assembly->states[h][i] = (weft_interface_state_t){.network = -1, .link = -1};
        }
    }
    for (int n = assembly->networks.count - 1; n >= 0; n--) {
        const weft_network_t *network = &assembly->networks.at[n];
        for (const weft_attachment_t *m = network->attachments;
             m < network->attachments + network->count; m++) {
            weft_fabric_assembly_state(assembly, (weft_link_end_t){m->host, m->interface})
                ->network = n;
        }
    }
    return WEFT_OK;
}

static weft_status_t begin_assembly(weft_assembly_t *assembly)
{
    const weft_job_hosts_t *hosts = assembly->hosts;
    if (weft_fabric_networks_find(hosts->at, hosts->count, &assembly->arena, &assembly->networks) !=
        WEFT_OK) {
        return WEFT_NO_MEMORY;
    }
    /* Each network may add a switch in each of two steps, and the last resort adds one. */
    const int most_vertices = hosts->count + (hosts->site != NULL ? hosts->site->vertex_count : 0) +
                              2 * assembly->networks.count + 1;
    assembly->islands = weft_sets_reset(
        weft_arena_alloc(&assembly->arena, most_vertices, sizeof(int)), most_vertices);
    assembly->named = weft_arena_alloc(&assembly->arena, hosts->count, sizeof *assembly->named);
    assembly->fabric = weft_fabric_create();
    if (assembly->arena.failed || assembly->fabric == NULL) {
        return WEFT_NO_MEMORY;
    }
    for (int h = 0; h < hosts->count; h++) {
        weft_fabric_assembly_add_vertex(assembly, hosts->at[h].host, WEFT_VERTEX_HOST);
    }
    return assembly->status == WEFT_OK ? init_states(assembly) : assembly->status;
}

static void log_fabric(const weft_assembly_t *assembly)
{
    static const char *const purposes[] = {"data", "slow", "routed", "management"};
    for (int n = 0; n < assembly->networks.count; n++) {
        const weft_network_t *network = &assembly->networks.at[n];
        weft_debug(WEFT_LAYER_FABRIC, "%s network %s has %d hosts, the first by %s",
                   purposes[network->purpose],
                   weft_fabric_subnet_text(&network->attachments->subnet).text, network->count,
                   network->attachments->interface->name);
    }
    const weft_fabric_t *fabric = assembly->fabric;
    for (int i = 0; i < fabric->link_count; i++) {
        const weft_link_t *link = &fabric->links[i];
        weft_debug(WEFT_LAYER_FABRIC, "link %d joins %s (%s) and %s (%s), stated rate %.0f Mb/s", i,
                   fabric->vertices[link->vertex[0]].name,
                   link->port[0] != NULL ? link->port[0] : "switch",
                   fabric->vertices[link->vertex[1]].name,
                   link->port[1] != NULL ? link->port[1] : "switch",
                   (double) link->bits_per_second / 1e6);
    }
}

weft_status_t weft_fabric_assemble(const weft_job_hosts_t *hosts, weft_fabric_t **fabric)
{
    weft_assembly_t assembly = {.hosts = hosts};
    assembly.status = begin_assembly(&assembly);
    if (assembly.status == WEFT_OK && hosts->site != NULL) {
        weft_fabric_assembly_add_site(&assembly);
    }
    if (assembly.status == WEFT_OK) {
        weft_fabric_assembly_infer(&assembly);
        weft_fabric_assembly_connect(&assembly);
    }
    if (assembly.status == WEFT_OK && !hosts->without_unplugged) {
        weft_fabric_assembly_add_unplugged(&assembly);
    }
    if (assembly.status == WEFT_OK && weft_debug_is_on(WEFT_LAYER_FABRIC)) {
        log_fabric(&assembly);
    }
    weft_arena_clear(&assembly.arena);

    if (assembly.status != WEFT_OK || weft_fabric_finish(assembly.fabric) != WEFT_OK) {
        weft_fabric_destroy(assembly.fabric);
        return WEFT_NO_MEMORY;
    }
    *fabric = assembly.fabric;
    if (hosts->usage != NULL) {
        *hosts->usage = assembly.usage;
    }
    return WEFT_OK;
}
