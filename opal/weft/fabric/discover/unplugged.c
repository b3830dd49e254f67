/* Links that no file gives and that have no carrier yet, worked out from their ports' addresses. */
#include "weft/fabric/discover/assembly.h"

static bool is_alike(const weft_interface_t *a, const weft_interface_t *b)
{
    return weft_fabric_subnet_has(&a->address, &b->address) &&
           ((a->flags ^ b->flags) & WEFT_INTERFACE_RDMA) == 0;
}

/* A file that names a host decides on all its ports. */
static bool awaits_link(const weft_assembly_t *assembly, weft_link_end_t end)
{
    return weft_fabric_interface_is_unplugged(end.interface) &&
           !weft_fabric_interface_is(end.interface, WEFT_INTERFACE_SECONDARY) &&
           !assembly->named[end.vertex] && !weft_fabric_assembly_wire(assembly, end)->taken;
}

static bool is_attached(const weft_assembly_t *assembly, int host, int network)
{
    bool any = false;
    for (int i = 0; i < assembly->hosts->at[host].count; i++) {
        any |= assembly->states[host][i].network == network;
    }
    return any;
}

/* To the switch of a data network that has the port's subnet, and lacks its host. */
static void add_uplink(weft_assembly_t *assembly, weft_link_end_t end)
{
    for (int n = 0; n < assembly->networks.count; n++) {
        const weft_network_t *network = &assembly->networks.at[n];
        const weft_link_end_t first = {network->attachments->host, network->attachments->interface};
        const weft_link_t *model = weft_fabric_assembly_uplink(assembly, first);
        if (model != NULL && network->purpose == WEFT_PURPOSE_DATA &&
            is_alike(first.interface, end.interface) && !is_attached(assembly, end.vertex, n)) {
            weft_fabric_assembly_state(assembly, end)->network = n;
            weft_fabric_assembly_add_link(
                assembly, (weft_link_t){.bits_per_second = model->bits_per_second}, end,
                (weft_link_end_t){.vertex = weft_fabric_uplink_switch(model)});
            return;
        }
    }
}

/* To the only other port on its subnet, like the cable `model`. */
static void add_cable(weft_assembly_t *assembly, weft_link_end_t end, weft_link_t model)
{
    weft_link_end_t other = {0};
    int count = 0;
    for (int h = 0; h < assembly->hosts->count && count < 2; h++) {
        const weft_interfaces_t *host = &assembly->hosts->at[h];
        for (const weft_interface_t *port = host->at; port < host->at + host->count; port++) {
            if (port != end.interface && is_alike(end.interface, port)) {
                other = (weft_link_end_t){h, port};
                count++;
            }
        }
    }
    if (count == 1 && other.vertex != end.vertex && awaits_link(assembly, other)) {
        weft_fabric_assembly_add_link(
            assembly, (weft_link_t){.bits_per_second = model.bits_per_second}, end, other);
    }
}

/* The host's first cable of the same kind as this port, or NULL. */
static const weft_link_t *cable_beside(const weft_assembly_t *assembly, weft_link_end_t end)
{
    const weft_interfaces_t *host = &assembly->hosts->at[end.vertex];
    for (int i = 0; i < host->count; i++) {
        const int link = assembly->states[end.vertex][i].link;
        if (link >= 0 && ((host->at[i].flags ^ end.interface->flags) & WEFT_INTERFACE_RDMA) == 0 &&
            weft_fabric_assembly_uplink(assembly, (weft_link_end_t){end.vertex, &host->at[i]}) ==
                NULL) {
            return &assembly->fabric->links[link];
        }
    }
    return NULL;
}

void weft_fabric_assembly_add_unplugged(weft_assembly_t *assembly)
{
    for (int h = 0; h < assembly->hosts->count; h++) {
        const weft_interfaces_t *host = &assembly->hosts->at[h];
        for (const weft_interface_t *port = host->at; port < host->at + host->count; port++) {
            const weft_link_end_t end = {h, port};
            if (!awaits_link(assembly, end)) {
                continue;
            }
            add_uplink(assembly, end);
            const weft_link_t *cable =
                awaits_link(assembly, end) ? cable_beside(assembly, end) : NULL;
            if (cable != NULL) {
                add_cable(assembly, end, *cable);
            }
            if (!awaits_link(assembly, end)) {
                assembly->usage.unplugged = (weft_port_example_t){true, h, port};
            }
        }
    }
}
