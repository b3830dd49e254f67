/* Each process publishes a record: a byte of flags, a text that says what went wrong, if anything
 * did, and then for each port its name, the length of its address, and the address.
 * Ports for datagrams come last, each under its interface's name, or with none if kernels route to
 * it. */
#include "weft/core/ucx_ports.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/words.h"
#include "weft/core/exchange.h"
#include "weft/core/prover.h"
#include "weft/fabric/discover/filter.h"
#include "weft/fabric/route.h"
#include "weft/net/ucx/ucx.h"
#include "weft/net/udp.h"

enum { DECLINES = 1, HAS_RDMA_BTL = 2, BTL_IS_LATE = 4 };

typedef struct entry {
    const char *name; /* NULL past the last */
    const char *address;
    size_t address_bytes;
} entry_t;

struct weft_ucx_ports {
    const weft_job_t *job;
    weft_ucx_site_t site;
    weft_records_t records;
    weft_port_t **ports; /* in the order of this rank's record */
    int port_count;
    int ucx_count;   /* the ports that are not for datagrams */
    bool *portless;  /* by link: some rank at one of its ends could not open its port */
    bool *unplugged; /* by link: or found it with no carrier */
    bool handed_over;
    char names[256];
};

static char flags_of(const weft_ucx_ports_t *table, int rank)
{
    return *weft_core_record_of(&table->records, rank, &(size_t){0});
}

static const char *complaint_of(const weft_ucx_ports_t *table, int rank)
{
    return weft_core_record_of(&table->records, rank, &(size_t){0}) + 1;
}

/* The ranks have agreed that they run the same build, so a record is well formed. */
static entry_t entry_at(const weft_ucx_ports_t *table, int rank, int index)
{
    size_t bytes = 0;
    const char *record = weft_core_record_of(&table->records, rank, &bytes);
    entry_t entry = {.address = strchr(complaint_of(table, rank), '\0') + 1};
    for (int i = 0; i <= index; i++) {
        entry.name = entry.address + entry.address_bytes;
        if (entry.name == record + bytes) {
            return (entry_t){0};
        }
        const char *after_name = strchr(entry.name, '\0') + 1;
        memcpy(&entry.address_bytes, after_name, sizeof entry.address_bytes);
        entry.address = after_name + sizeof entry.address_bytes;
    }
    return entry;
}

static const void *address_of(void *context, int rank, int port)
{
    const weft_ucx_ports_t *table = context;
    const entry_t entry = entry_at(table, rank, port);
    return entry.address_bytes != 0 ? entry.address : NULL;
}

/* The first from `start` on that has this name, or -1. */
static int find_entry(const weft_ucx_ports_t *table, int rank, const char *wanted, int start)
{
    const char *name = NULL;
    for (int i = start; (name = entry_at(table, rank, i).name) != NULL; i++) {
        if (strcmp(name, wanted) == 0) {
            return i;
        }
    }
    return -1;
}

static int find_port(const weft_ucx_ports_t *table, int rank, weft_arc_t arc)
{
    return find_entry(table, rank, weft_fabric_arc_port(table->job->fabric, arc), 0);
}

/* Whether the kernel would send there through one of this rank's ports. */
static bool is_routed_over_fabric(const weft_ucx_ports_t *table, const weft_udp_address_t *address)
{
    char device[IF_NAMESIZE];
    return if_indextoname((unsigned) weft_fabric_device_toward(&address->host), device) != NULL &&
           find_entry(table, table->job->rank, device, 0) >= 0;
}

static int datagram_port_of(void *context, int rank, weft_arc_t arc)
{
    const weft_ucx_ports_t *table = context;
    if (arc != WEFT_KERNEL_ROUTED) {
        return find_entry(table, rank, weft_fabric_arc_port(table->job->fabric, arc),
                          find_port(table, rank, arc) + 1);
    }
    const int port = find_entry(table, rank, "", 0);
    const bool is_usable =
        port >= 0 &&
        (rank == table->job->rank || is_routed_over_fabric(table, address_of(context, rank, port)));
    return is_usable ? port : -1;
}

static int port_of(void *context, int rank, weft_arc_t arc)
{
    const weft_ucx_ports_t *table = context;
    return table->portless[arc / 2] ? -1 : find_port(table, rank, arc);
}

/* Fills `names`, which has room for the host's degree, and returns their number. */
static int list_ports(const weft_fabric_t *fabric, const weft_vertex_t *host, const char **names)
{
    int count = 0;
    for (int i = 0; i < host->degree; i++) {
        names[count] = weft_fabric_arc_port(fabric, host->arcs[i]);
        int first = 0;
        while (strcmp(names[first], names[count]) != 0) {
            first++;
        }
        count += first == count && strcmp(names[count], "*") != 0;
    }
    return count;
}

/* Leaves in `names` those that opened. Returns false if this process has no UCX. */
static bool open_ports(weft_ucx_ports_t *table, const char **names, int count,
                       weft_error_t *complaint)
{
    if (weft_net_ucx_check_limits(names, count, &table->site, complaint) != WEFT_OK) {
        return true;
    }
    bool has_rdma = false;
    for (int i = 0; i < count; i++) {
        has_rdma |= !weft_net_ucx_is_tcp(names[i]);
    }
    /* A second hook would replace Open MPI's, which its own registration cache needs. */
    if (weft_net_ucx_load(has_rdma && !table->job->runtime->hooks_memory, complaint) != WEFT_OK) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        if (weft_net_ucx_open(names[i], &table->site, &table->ports[table->port_count],
                              complaint) == WEFT_OK) {
            if (table->ports[table->port_count]->is_dormant) {
                weft_error_set(complaint, WEFT_UNAVAILABLE, "%s has no carrier.", names[i]);
            }
            WEFT_APPEND(table->names, "%s%s", table->port_count > 0 ? "," : "", names[i]);
            names[table->port_count++] = names[i];
        }
    }
    return true;
}

static void open_datagram_port(weft_ucx_ports_t *table, const weft_interface_t *interface,
                               const char *name, const char **names)
{
    const uint8_t family = interface->address.family;
    if (weft_fabric_interface_is(interface, WEFT_INTERFACE_RDMA | WEFT_INTERFACE_SECONDARY) ||
        (family != WEFT_FAMILY_IPV4 && family != WEFT_FAMILY_IPV6)) {
        return;
    }
    table->ports[table->port_count] =
        weft_net_udp_open(&interface->address, table->job->rank, &table->site);
    if (table->ports[table->port_count] != NULL) {
        names[table->port_count++] = name;
    }
}

static bool has_cable(const weft_fabric_t *fabric, const weft_vertex_t *host)
{
    bool any = false;
    for (int i = 0; i < host->degree; i++) {
        any |= weft_fabric_is_host(fabric, weft_fabric_arc_head(fabric, host->arcs[i]));
    }
    return any;
}

/* One beside each TCP port. And where hosts are cabled to each other, one on the interface that
 * Open MPI's own transport was told to use, since that is where a site's routes lead. */
static void open_datagram_ports(weft_ucx_ports_t *table, const weft_vertex_t *host,
                                const char **names)
{
    weft_interfaces_t interfaces = {.host = table->job->runtime->host};
    const weft_filter_t filter = {.btl_include = table->job->runtime->site.btl_include};
    weft_error_t ignored;
    if (weft_fabric_interfaces_scan(&interfaces, &ignored) != WEFT_OK) {
        return;
    }
    weft_fabric_filter_apply(&filter, &interfaces, &ignored);
    const weft_interface_t *routed = NULL;
    for (int i = 0; i < interfaces.count; i++) {
        const weft_interface_t *interface = &interfaces.at[i];
        for (int port = 0; port < table->ucx_count; port++) {
            if (strcmp(interface->name, names[port]) == 0) {
                open_datagram_port(table, interface, names[port], names);
            }
        }
        if (routed == NULL && weft_fabric_interface_is(interface, WEFT_INTERFACE_TRANSPORT)) {
            routed = interface;
        }
    }
    if (routed != NULL && table->port_count > table->ucx_count &&
        has_cable(table->job->fabric, host)) {
        open_datagram_port(table, routed, "", names);
    }
    free(interfaces.at);
}

static weft_status_t exchange_records(weft_ucx_ports_t *table, int round, bool declines,
                                      const char *complaint, const char *const *names)
{
    char *record = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&record, &bytes);
    if (out == NULL) {
        return weft_core_exchange(table->job, round, NULL, 0, &table->records);
    }
    fputc(declines * DECLINES | table->job->runtime->has_rdma_btl * HAS_RDMA_BTL |
              table->job->runtime->btl_is_late * BTL_IS_LATE,
          out);
    fwrite(complaint, strlen(complaint) + 1, 1, out);
    for (int i = 0; i < table->port_count; i++) {
        size_t length = sizeof(weft_udp_address_t);
        const void *address = i < table->ucx_count ? weft_net_ucx_address(table->ports[i], &length)
                                                   : weft_net_udp_address(table->ports[i]);
        fwrite(names[i], strlen(names[i]) + 1, 1, out);
        fwrite(&length, sizeof length, 1, out);
        fwrite(address != NULL ? address : "", length, 1, out);
    }
    const bool written = !ferror(out);
    const bool whole = fclose(out) == 0 && written;
    const weft_status_t status =
        weft_core_exchange(table->job, round, whole ? record : NULL, bytes, &table->records);
    free(record);
    return status;
}

static weft_status_t open_and_exchange(weft_ucx_ports_t *table, int round,
                                       const weft_error_t *objection)
{
    const weft_job_t *job = table->job;
    const int host = weft_core_host_of(table->job, job->rank);
    const weft_vertex_t *vertex = &job->fabric->vertices[host];
    const size_t most_ports = 2 * (size_t) vertex->degree + 1;
    const char **names = calloc(most_ports, sizeof(const char *));
    table->ports = calloc(most_ports, sizeof(weft_port_t *));
    table->portless = calloc((size_t) job->fabric->link_count, sizeof *table->portless);
    table->unplugged = calloc((size_t) job->fabric->link_count, sizeof *table->unplugged);
    if (names == NULL || table->ports == NULL || table->portless == NULL ||
        table->unplugged == NULL) {
        free((void *) names);
        return WEFT_NO_MEMORY;
    }
    weft_error_t complaint = objection != NULL ? *objection : (weft_error_t){""};
    const bool declines =
        objection != NULL ||
        !open_ports(table, names, list_ports(job->fabric, vertex, names), &complaint);
    table->ucx_count = table->port_count;
    if (job->config->datagrams && !declines) {
        open_datagram_ports(table, vertex, names);
    }
    const weft_status_t status = exchange_records(table, round, declines, complaint.text, names);
    free((void *) names);
    return status;
}

static const char *host_name_of(const weft_ucx_ports_t *table, int rank)
{
    return table->job->hosts[weft_core_host_of(table->job, rank)].name;
}

/* Sets `complaint` to the first that any rank has, if none of them ends the attempt. A launcher
 * that passes on nothing after its own fence leaves each rank with only some of the records. */
static weft_status_t check_records(const weft_ucx_ports_t *table, weft_error_t *complaint)
{
    weft_status_t status = WEFT_OK;
    complaint->text[0] = '\0';
    for (int rank = 0; rank < table->job->size; rank++) {
        if (weft_core_record_of(&table->records, rank, &(size_t){0}) == NULL) {
            return weft_error_set(complaint, WEFT_UNAVAILABLE,
                                  "the launcher did not pass on the addresses of %s's ports. Under "
                                  "Slurm, use srun --mpi=pmix.",
                                  host_name_of(table, rank));
        }
        const char *text = complaint_of(table, rank);
        if (flags_of(table, rank) & DECLINES) {
            return weft_error_set(complaint, WEFT_UNAVAILABLE, "on %s, %s",
                                  host_name_of(table, rank), text);
        }
        const bool portless = entry_at(table, rank, 0).name == NULL;
        if (status == WEFT_OK && (portless || (*text != '\0' && complaint->text[0] == '\0'))) {
            status = weft_error_set(complaint, portless ? WEFT_UNREACHABLE : WEFT_OK, "on %s, %s",
                                    host_name_of(table, rank),
                                    *text != '\0' ? text : "the fabric names no port for UCX.");
        }
    }
    return status;
}

static void find_idle_links(weft_ucx_ports_t *table)
{
    for (int rank = 0; rank < table->job->size; rank++) {
        const weft_vertex_t *host =
            &table->job->fabric->vertices[weft_core_host_of(table->job, rank)];
        for (int i = 0; i < host->degree; i++) {
            const int port = find_port(table, rank, host->arcs[i]);
            table->portless[host->arcs[i] / 2] |= port < 0;
            table->unplugged[host->arcs[i] / 2] |=
                port >= 0 && address_of(table, rank, port) == NULL;
        }
    }
}

/* Any two hosts must be within a frame's longest route of each other. */
static weft_status_t check_distances(const weft_job_t *job, weft_error_t *why_not)
{
    weft_router_t *router = weft_fabric_router_create(job->fabric);
    if (router == NULL) {
        return WEFT_NO_MEMORY;
    }
    weft_fabric_router_search(router, 0, NULL);
    weft_status_t status = WEFT_OK;
    for (int host = 1; status == WEFT_OK && host < job->host_count; host++) {
        if (weft_fabric_router_distance(router, host) > WEFT_MAX_ROUTE / 2) {
            status = weft_error_set(why_not, WEFT_UNAVAILABLE, "%s is more than %d links from %s",
                                    job->hosts[host].name, WEFT_MAX_ROUTE / 2, job->hosts[0].name);
        }
    }
    weft_fabric_router_destroy(router);
    return status;
}

static weft_status_t create_and_prove(weft_ucx_ports_t *table, weft_net_config_t config, int round,
                                      weft_net_t **net, weft_error_t *complaint)
{
    config.port_count = table->port_count;
    config.ports = table->ports;
    config.port_of = port_of;
    config.datagram_port_of = table->port_count > table->ucx_count ? datagram_port_of : NULL;
    config.context = table;
    weft_net_t *created = NULL;
    table->handed_over = weft_net_create(&config, &created) == WEFT_OK;
    const weft_status_t status =
        weft_core_prove_links(table->job, &config, created, table->unplugged, round, complaint);
    if (status == WEFT_OK) {
        *net = created;
    } else {
        weft_net_destroy(created);
    }
    return status;
}

weft_status_t weft_core_ucx_ports_connect(const weft_job_t *job, const weft_net_config_t *config,
                                          int attempt, const weft_error_t *objection,
                                          weft_ucx_ports_t **connected, weft_net_t **net,
                                          weft_error_t *why_not)
{
    weft_ucx_ports_t *table = calloc(1, sizeof *table);
    if (table == NULL) {
        return WEFT_NO_MEMORY;
    }
    table->job = job;
    table->site = (weft_ucx_site_t){.size = job->size,
                                    .local_ranks = weft_core_own_host(job)->rank_count,
                                    .address_of = address_of,
                                    .context = table,
                                    .first_tcp_port = job->runtime->site.first_tcp_port,
                                    .last_tcp_port = job->runtime->site.last_tcp_port};
    weft_status_t status = check_distances(job, why_not);
    if (status == WEFT_OK) {
        status = open_and_exchange(table, 2 * attempt, objection);
    }
    if (status == WEFT_OK) {
        status = check_records(table, why_not);
    }
    if (status == WEFT_OK) {
        find_idle_links(table);
        status = create_and_prove(table, *config, 2 * attempt + 1, net, why_not);
    }
    if (status == WEFT_OK) {
        *connected = table;
    } else {
        weft_core_ucx_ports_close(table);
    }
    return status;
}

const char *weft_core_ucx_ports_names(const weft_ucx_ports_t *table)
{
    return table->names;
}

static bool any_rank_has(const weft_ucx_ports_t *table, char flag)
{
    bool any = false;
    for (int rank = 0; rank < table->job->size; rank++) {
        any |= (flags_of(table, rank) & flag) != 0;
    }
    return any;
}

bool weft_core_ucx_ports_any_rdma_btl(const weft_ucx_ports_t *table)
{
    return any_rank_has(table, HAS_RDMA_BTL);
}

bool weft_core_ucx_ports_any_late_btl(const weft_ucx_ports_t *table)
{
    return any_rank_has(table, BTL_IS_LATE);
}

void weft_core_ucx_ports_close(weft_ucx_ports_t *table)
{
    if (table == NULL) {
        return;
    }
    for (int i = 0; !table->handed_over && i < table->port_count; i++) {
        table->ports[i]->ops->destroy(table->ports[i]);
    }
    free(table->portless);
    free(table->unplugged);
    free((void *) table->ports);
    free(table);
}
