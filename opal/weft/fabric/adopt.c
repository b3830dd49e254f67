/* Takes a job's links from the site's fabric, and finds the interfaces that their ports mean. */
#include "weft/fabric/assembly.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/words.h"
#include "weft/fabric/select.h"

enum { SHOWN_HOSTS = 4, SHOWN_BYTES = 600 };

typedef struct adoption {
    weft_assembly_t *assembly;
    weft_fabric_t *part; /* of the site */
    int *vertices;       /* in the job's fabric, by the part's */
    weft_plug_t *plugs;  /* by the part's arcs */
    bool *dropped;       /* by the part's links */
} adoption_t;

static const weft_interface_t *find_interface(const weft_interfaces_t *host, const char *name)
{
    for (int i = 0; i < host->count; i++) {
        if (strcmp(host->at[i].name, name) == 0) {
            return &host->at[i];
        }
    }
    return NULL;
}

/* A file may name a bond's member or a VLAN's parent, whose address is on another interface. */
static const weft_interface_t *carrier_of(const weft_interfaces_t *host,
                                          const weft_interface_t *port)
{
    const weft_interface_t *carrier = port;
    for (int i = 0; i < host->count && port->address.family == WEFT_FAMILY_NONE; i++) {
        const weft_interface_t *other = &host->at[i];
        if (other->wire == port->wire && other->address.family != WEFT_FAMILY_NONE &&
            (carrier == port ||
             (!weft_interface_usable(carrier) && weft_interface_usable(other)))) {
            carrier = other;
        }
    }
    return carrier;
}

weft_status_t weft_fabric_vouch(const weft_fabric_t *site, weft_interfaces_t *interfaces)
{
    int host = WEFT_NO_VERTEX;
    const weft_status_t status = weft_fabric_match_hosts(site, &interfaces->host, 1, &host);
    for (int a = 0; host != WEFT_NO_VERTEX && a < site->vertices[host].degree; a++) {
        const weft_interface_t *port =
            find_interface(interfaces, weft_arc_port(site, site->vertices[host].arcs[a]));
        for (int i = 0; port != NULL && i < interfaces->count; i++) {
            if (interfaces->at[i].wire == port->wire) {
                interfaces->at[i].flags &= ~(uint32_t) WEFT_INTERFACE_DOUBTFUL;
            }
        }
    }
    return status;
}

static bool is_unknown(const char *port)
{
    return port != NULL && strcmp(port, "*") == 0;
}

static void plug_named_ports(adoption_t *adoption)
{
    const weft_job_hosts_t *hosts = adoption->assembly->hosts;
    bool warned = hosts->warn == NULL;
    for (weft_arc_t arc = 0; arc < 2 * adoption->part->link_count; arc++) {
        weft_plug_t *plug = &adoption->plugs[arc];
        plug->vertex = adoption->vertices[weft_arc_tail(adoption->part, arc)];
        const char *name = weft_arc_port(adoption->part, arc);
        if (name == NULL || is_unknown(name)) {
            continue;
        }
        const weft_interfaces_t *host = &hosts->at[plug->vertex];
        const weft_interface_t *port = find_interface(host, name);
        if (port != NULL) {
            plug->interface = carrier_of(host, port);
            *weft_assembly_taken(adoption->assembly, *plug) = true;
            adoption->dropped[arc / 2] |= (port->flags & WEFT_INTERFACE_STANDBY) != 0 ||
                                          (plug->interface->flags & WEFT_INTERFACE_EXCLUDED) != 0;
        } else if (!warned) {
            hosts->warn("%s gives %s a port %s, which it does not have. Correct the file, or "
                        "write * for a port that is not known",
                        hosts->site_path, host->host, name);
            warned = true;
        }
    }
}

/* The interface with which `plug` is on a network, or could be put on it; or NULL. */
static const weft_interface_t *interface_on(const weft_assembly_t *assembly, weft_plug_t plug,
                                            int network)
{
    const weft_interfaces_t *host = &assembly->hosts->at[plug.vertex];
    for (int i = 0; i < host->count; i++) {
        const weft_plug_t candidate = {plug.vertex, &host->at[i]};
        if (weft_assembly_socket(assembly, candidate)->network == network &&
            (plug.interface != NULL ? plug.interface == candidate.interface : !*weft_assembly_taken(assembly, candidate))) {
            return candidate.interface;
        }
    }
    return NULL;
}

/* Chooses the best network that `mine` is free to join. A cable's must have both its ends, and as
 * few other hosts as possible. */
static void plug_unknown_port(weft_assembly_t *assembly, weft_plug_t *mine, weft_plug_t other)
{
    const bool cable = other.vertex < assembly->hosts->count;
    const weft_interfaces_t *host = &assembly->hosts->at[mine->vertex];
    const weft_interface_t *best = NULL;
    int64_t best_cost = INT64_MAX;
    for (int i = 0; i < host->count; i++) {
        const weft_plug_t candidate = {mine->vertex, &host->at[i]};
        const int network = weft_assembly_socket(assembly, candidate)->network;
        if (network < 0 || *weft_assembly_taken(assembly, candidate) ||
            (cable && interface_on(assembly, other, network) == NULL)) {
            continue;
        }
        const int64_t crowd = cable ? assembly->networks.at[network].count : 0;
        const int64_t cost = crowd * INT_MAX + network;
        if (cost < best_cost) {
            best = candidate.interface;
            best_cost = cost;
        }
    }
    mine->interface = best;
    if (best != NULL) {
        *weft_assembly_taken(assembly, *mine) = true;
    }
}

/* With more links than free wires, a second "*" must not land on the management network. */
static bool is_spare(const adoption_t *adoption, weft_arc_t arc)
{
    const weft_assembly_t *assembly = adoption->assembly;
    const weft_plug_t plug = adoption->plugs[arc];
    if (plug.interface != NULL &&
        assembly->networks.at[weft_assembly_socket(assembly, plug)->network].purpose ==
            WEFT_PURPOSE_DATA) {
        return false;
    }
    const weft_vertex_t *host = &adoption->part->vertices[weft_arc_tail(adoption->part, arc)];
    for (int i = 0; i < host->degree; i++) {
        const weft_arc_t other = host->arcs[i];
        if (other != arc && adoption->plugs[other].interface != NULL &&
            !adoption->dropped[other / 2]) {
            return true;
        }
    }
    return false;
}

static void add_links(adoption_t *adoption)
{
    const weft_fabric_t *part = adoption->part;
    weft_plug_t *plugs = adoption->plugs;
    plug_named_ports(adoption);
    for (weft_arc_t arc = 0; arc < 2 * part->link_count; arc++) {
        if (is_unknown(weft_arc_port(part, arc)) && !adoption->dropped[arc / 2]) {
            plug_unknown_port(adoption->assembly, &plugs[arc], plugs[weft_arc_reverse(arc)]);
            adoption->dropped[arc / 2] = is_spare(adoption, arc);
        }
    }
    for (weft_arc_t arc = 0; arc < 2 * part->link_count; arc += 2) {
        if (!adoption->dropped[arc / 2]) {
            weft_assembly_add_link(adoption->assembly, part->links[arc / 2], plugs[arc],
                                   plugs[arc + 1]);
        }
    }
}

static void add_part(adoption_t *adoption)
{
    weft_assembly_t *assembly = adoption->assembly;
    const weft_fabric_t *part = adoption->part;
    adoption->vertices = calloc((size_t) part->vertex_count + 1, sizeof *adoption->vertices);
    adoption->plugs = calloc(2 * (size_t) part->link_count + 1, sizeof *adoption->plugs);
    adoption->dropped = calloc((size_t) part->link_count + 1, sizeof *adoption->dropped);
    if (adoption->vertices == NULL || adoption->plugs == NULL || adoption->dropped == NULL) {
        assembly->status = WEFT_NO_MEMORY;
        return;
    }

    int v = 0;
    for (int h = 0; h < assembly->hosts->count; h++) {
        if (assembly->named[h]) {
            adoption->vertices[v++] = h;
        }
    }
    for (; v < part->vertex_count; v++) {
        adoption->vertices[v] =
            weft_assembly_add_vertex(assembly, part->vertices[v].name, WEFT_VERTEX_SWITCH);
    }
    if (assembly->status == WEFT_OK) {
        add_links(adoption);
    }
}

static void warn_of_strangers(const weft_assembly_t *assembly)
{
    const weft_job_hosts_t *hosts = assembly->hosts;
    char names[SHOWN_BYTES] = "";
    int count = 0;
    for (int h = 0; h < hosts->count; h++) {
        if (!assembly->named[h] && count++ < SHOWN_HOSTS) {
            WEFT_APPEND(names, "%s%s", weft_comma(names), hosts->at[h].host);
        }
    }
    if (count > SHOWN_HOSTS) {
        WEFT_APPEND(names, " and %d more", count - SHOWN_HOSTS);
    }
    if (count > 0 && hosts->warn != NULL) {
        hosts->warn("%s does not name %s %s, so Weft places %s interfaces. Add %s to the file, as "
                    "`hostname` prints %s",
                    hosts->site_path, count > 1 ? "hosts" : "host", names,
                    count > 1 ? "them from their" : "it from its", count > 1 ? "them" : "it",
                    count > 1 ? "them" : "it");
    }
}

/* Sets which hosts are named, and *part to what the site has between them. */
static weft_status_t select_part(weft_assembly_t *assembly, weft_fabric_t **part)
{
    const weft_job_hosts_t *hosts = assembly->hosts;
    const char **names = calloc((size_t) hosts->count, sizeof(const char *));
    int *matches = calloc((size_t) hosts->count, sizeof *matches);
    weft_status_t status = WEFT_NO_MEMORY;
    if (names != NULL && matches != NULL) {
        for (int h = 0; h < hosts->count; h++) {
            names[h] = hosts->at[h].host;
        }
        status = weft_fabric_match_hosts(hosts->site, names, hosts->count, matches);
    }
    if (status == WEFT_OK) {
        int count = 0;
        for (int h = 0; h < hosts->count; h++) {
            assembly->named[h] = matches[h] != WEFT_NO_VERTEX;
            matches[count] = matches[h];
            count += assembly->named[h];
        }
        status = weft_fabric_select(hosts->site, matches, count, part);
    }
    free(matches);
    free((void *) names);
    return status;
}

void weft_assembly_adopt_site(weft_assembly_t *assembly)
{
    adoption_t adoption = {.assembly = assembly};
    assembly->status = select_part(assembly, &adoption.part);
    if (assembly->status == WEFT_OK) {
        warn_of_strangers(assembly);
        add_part(&adoption);
    }
    free(adoption.dropped);
    free(adoption.plugs);
    free(adoption.vertices);
    weft_fabric_destroy(adoption.part);
}
