/* Links that no file gives, worked out from the networks that the hosts are on. */
#include "weft/fabric/discover/assembly.h"

#include "weft/base/sets.h"

static weft_link_end_t link_end_of(const weft_attachment_t *attachment)
{
    return (weft_link_end_t){attachment->host, attachment->interface};
}

static weft_link_end_t at_switch(int vertex)
{
    return (weft_link_end_t){.vertex = vertex};
}

/* Adds a switch that is named for a network's subnet. */
static int add_switch(weft_assembly_t *assembly, const weft_network_t *network)
{
    return weft_fabric_assembly_add_vertex(
        assembly, weft_fabric_subnet_text(&network->attachments->subnet).text, WEFT_VERTEX_SWITCH);
}

static bool is_free(const weft_assembly_t *assembly, const weft_attachment_t *attachment)
{
    return !weft_fabric_assembly_wire(assembly, link_end_of(attachment))->taken;
}

/* A file that names a host decides on all its ports, even those that it leaves out. */
static bool is_decided_by_file(const weft_assembly_t *assembly, const weft_attachment_t *attachment)
{
    return assembly->named[attachment->host] &&
           !weft_fabric_assembly_wire(assembly, link_end_of(attachment))->misplaced;
}

static bool is_on_another_pair(const weft_assembly_t *assembly, const weft_attachment_t *attachment)
{
    const weft_interfaces_t *host = &assembly->hosts->at[attachment->host];
    for (int i = 0; i < host->count; i++) {
        const int n = assembly->states[attachment->host][i].network;
        if (n >= 0 && host->at[i].wire != attachment->interface->wire &&
            assembly->networks.at[n].purpose == WEFT_PURPOSE_DATA &&
            assembly->networks.at[n].count == 2) {
            return true;
        }
    }
    return false;
}

/* Two hosts alone on a subnet may as well be on a switch, unless one has more such subnets. */
static bool is_cable(const weft_assembly_t *assembly, const weft_network_t *network)
{
    return network->count == 2 && (is_on_another_pair(assembly, &network->attachments[0]) ||
                                   is_on_another_pair(assembly, &network->attachments[1]));
}

/* Puts the network's undecided attachments on the switch of `uplink`, with links like it. */
static void attach_beside(weft_assembly_t *assembly, const weft_network_t *network,
                          weft_link_t uplink)
{
    const weft_link_t like = {.bits_per_second = uplink.bits_per_second,
                              .latency_ns = uplink.latency_ns};
    for (const weft_attachment_t *m = network->attachments;
         m < network->attachments + network->count; m++) {
        if (!is_decided_by_file(assembly, m) && is_free(assembly, m)) {
            weft_fabric_assembly_add_link(assembly, like, link_end_of(m),
                                          at_switch(weft_fabric_uplink_switch(&uplink)));
        }
    }
}

static void infer_network(weft_assembly_t *assembly, const weft_network_t *network)
{
    const weft_attachment_t *attachments = network->attachments;
    int free_count = 0;
    int named_count = 0;
    for (int i = 0; i < network->count; i++) {
        const weft_link_t *uplink =
            weft_fabric_assembly_uplink(assembly, link_end_of(&attachments[i]));
        if (uplink != NULL) {
            attach_beside(assembly, network, *uplink);
            return;
        }
        free_count += is_free(assembly, &attachments[i]);
        named_count += is_decided_by_file(assembly, &attachments[i]);
    }

    /* A file that leaves out a network of its own hosts does not want it used. */
    if (free_count < 2 || named_count > 1) {
        return;
    }
    if (is_cable(assembly, network)) {
        weft_fabric_assembly_add_link(assembly, (weft_link_t){0}, link_end_of(&attachments[0]),
                                      link_end_of(&attachments[1]));
        return;
    }
    const int hub = add_switch(assembly, network);
    for (int i = 0; i < network->count; i++) {
        if (is_free(assembly, &attachments[i])) {
            weft_fabric_assembly_add_link(assembly, (weft_link_t){0}, link_end_of(&attachments[i]),
                                          at_switch(hub));
        }
    }
}

void weft_fabric_assembly_infer(weft_assembly_t *assembly)
{
    for (int n = 0; n < assembly->networks.count; n++) {
        if (assembly->networks.at[n].purpose == WEFT_PURPOSE_DATA) {
            infer_network(assembly, &assembly->networks.at[n]);
        }
    }
}

static bool connected(const weft_assembly_t *assembly, int a, int b)
{
    return weft_sets_find(assembly->islands, a) == weft_sets_find(assembly->islands, b);
}

/* Connects an interface to `hub`: through the switch that it is on already, if there is one. */
static void join_hub(weft_assembly_t *assembly, weft_link_end_t link_end, int hub)
{
    const weft_link_t *uplink = weft_fabric_assembly_uplink(assembly, link_end);
    if (uplink == NULL) {
        weft_fabric_assembly_add_link(assembly, (weft_link_t){0}, link_end, at_switch(hub));
    } else if (!connected(assembly, weft_fabric_uplink_switch(uplink), hub)) {
        weft_fabric_assembly_add_link(assembly, (weft_link_t){0},
                                      at_switch(weft_fabric_uplink_switch(uplink)), at_switch(hub));
    }
}

/* The first attachment that is cut off from the network's first, or NULL. */
static const weft_attachment_t *first_apart(const weft_assembly_t *assembly,
                                            const weft_network_t *network)
{
    for (int i = 1; i < network->count; i++) {
        if (!connected(assembly, network->attachments[0].host, network->attachments[i].host)) {
            return &network->attachments[i];
        }
    }
    return NULL;
}

static weft_link_end_t best_link_end(const weft_assembly_t *assembly, int host)
{
    weft_link_end_t best = {.vertex = host};
    int best_network = assembly->networks.count;
    for (int i = 0; i < assembly->hosts->at[host].count; i++) {
        const int network = assembly->states[host][i].network;
        if (network >= 0 && network < best_network) {
            best.interface = &assembly->hosts->at[host].at[i];
            best_network = network;
        }
    }
    return best;
}

/* The last resort: the launcher reached every host, so something routes between their subnets. */
static void assume_routers(weft_assembly_t *assembly)
{
    const weft_job_hosts_t *hosts = assembly->hosts;
    int apart = 1;
    while (apart < hosts->count && connected(assembly, 0, apart)) {
        apart++;
    }
    if (apart >= hosts->count || assembly->status != WEFT_OK) {
        return;
    }
    /* A host with no usable port sends through the PML, whose wiring is not Weft's concern. */
    if (hosts->warn != NULL && best_link_end(assembly, 0).interface != NULL &&
        best_link_end(assembly, apart).interface != NULL) {
        hosts->warn("no shared subnet leads from %s to %s, so Weft assumes that routers join the "
                    "hosts. Describe their wiring in a fabric file (coll_weft_fabric)",
                    hosts->at[0].host, hosts->at[apart].host);
    }
    const int hub = weft_fabric_assembly_add_vertex(assembly, "routers", WEFT_VERTEX_SWITCH);
    for (int h = 0; h < hosts->count; h++) {
        join_hub(assembly, best_link_end(assembly, h), hub);
    }
}

/* Warns if the fabric file, or the data networks, did not connect the hosts. */
static bool warn_of_detour(const weft_assembly_t *assembly, const weft_network_t *network,
                           const weft_attachment_t *apart)
{
    const weft_job_hosts_t *hosts = assembly->hosts;
    const weft_attachment_t *first = network->attachments;
    const bool described = assembly->named[first->host] && assembly->named[apart->host];
    if (hosts->warn == NULL || (!described && (network->purpose == WEFT_PURPOSE_DATA ||
                                               assembly->fabric->link_count == 0))) {
        return false;
    }
    hosts->warn("%s has no route from %s to %s within this job's hosts, so Weft also uses %s, "
                "which may be slow. Run on hosts that are wired together, or add the missing links",
                described ? hosts->site_path : "the data network", hosts->at[first->host].host,
                hosts->at[apart->host].host, first->interface->name);
    return true;
}

void weft_fabric_assembly_connect(weft_assembly_t *assembly)
{
    bool warned = false;
    for (int n = 0; n < assembly->networks.count && assembly->status == WEFT_OK; n++) {
        const weft_network_t *network = &assembly->networks.at[n];
        const weft_attachment_t *apart = first_apart(assembly, network);
        if (apart == NULL) {
            continue;
        }
        warned = warned || warn_of_detour(assembly, network, apart);
        const int hub = add_switch(assembly, network);
        for (int i = 0; i < network->count; i++) {
            join_hub(assembly, link_end_of(&network->attachments[i]), hub);
        }
    }
    assume_routers(assembly);
}
