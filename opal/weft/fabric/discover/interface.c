#include "weft/fabric/discover/interface.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "weft/base/arena.h"
#include "weft/base/array.h"
#include "weft/base/minmax.h"
#include "weft/base/sets.h"
#include "weft/base/text.h"
#include "weft/base/words.h"

enum { MAX_LAYERS = 8, GID_PREFIX_BITS = 64 };

typedef struct scan {
    const char *root;
    const weft_device_t *devices;
    int device_count;
    int *wires;      /* sets of devices */
    int *first;      /* by device: its first interface, or -1 */
    int *wire_first; /* by the device that stands for a set: the set's first interface, or -1 */
    weft_interfaces_t *interfaces;
} scan_t;

/* What lies under a device. */
typedef struct wire {
    bool real;
    uint64_t bits_per_second;
} wire_t;

/* Whether the hardware behind a directory of sysfs has one of these drivers, or with `or_none`, no
 * driver at all. */
static bool has_driver(const char *directory, const char *device, const char *const *drivers,
                       bool or_none)
{
    char path[2 * PATH_MAX];
    char driver[PATH_MAX] = "";
    snprintf(path, sizeof path, "%s/%s/driver", directory, device);
    return readlink(path, driver, sizeof driver - 1) < 0
               ? or_none
               : weft_matches_any(basename(driver), drivers);
}

/* Virtual NICs report a speed that has nothing to do with their wire. */
static uint64_t hardware_rate(const scan_t *scan, const char *name)
{
    static const char *const virtual_drivers[] = {"virtio_net", "vmxnet3", "hv_netvsc", "mana",
                                                  "vif",        "ena",     "gve",       "e1000",
                                                  "ibmveth",    NULL};

    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s/sys/class/net/%s", scan->root, name);
    if (has_driver(directory, "device", virtual_drivers, true)) {
        return 0;
    }
    const long long megabits = strtoll(weft_text_first_line("%s/speed", directory).text, NULL, 10);
    return megabits > 0 && megabits < INT_MAX ? (uint64_t) megabits * 1000000 : 0;
}

static int device_at(const scan_t *scan, int index)
{
    return weft_fabric_devices_find(scan->devices, scan->device_count, index);
}

static bool has_parent(const weft_device_t *device)
{
    static const char *const kinds[] = {"vlan", "macvlan", "ipvlan", "ipoib", NULL};
    return weft_matches_any(device->kind, kinds) && device->link != 0 &&
           device->link != device->index;
}

static bool is_bond(const weft_device_t *device)
{
    return strcmp(device->kind, "bond") == 0 || strcmp(device->kind, "team") == 0;
}

static bool is_bridge(const weft_device_t *device)
{
    return strcmp(device->kind, "bridge") == 0;
}

static wire_t wire_under(const scan_t *scan, int d, int layers);

/* A bond has the sum of its active members' rates, and a bridge its fastest member's. The veths
 * in a bridge lead to this host's containers. */
static wire_t wire_of_members(const scan_t *scan, const weft_device_t *master, int layers)
{
    wire_t all = {0};
    for (int d = 0; d < scan->device_count; d++) {
        const weft_device_t *member = &scan->devices[d];
        if (member->master != master->index || !member->running || member->standby ||
            (is_bridge(master) && strcmp(member->kind, "veth") == 0)) {
            continue;
        }
        const wire_t one = wire_under(scan, d, layers);
        all.real |= one.real;
        if (is_bond(master)) {
            all.bits_per_second += one.bits_per_second;
        } else if (one.bits_per_second > all.bits_per_second) {
            all.bits_per_second = one.bits_per_second;
        }
    }
    return all;
}

static wire_t wire_under(const scan_t *scan, int d, int layers)
{
    static const char *const unwired_kinds[] = {"dummy",  "tun",    "wireguard", "vxlan", "geneve",
                                                "gre",    "gretap", "ipip",      "sit",   "ifb",
                                                "ip6tnl", "vrf",    NULL};
    if (d < 0 || layers == 0) {
        return (wire_t){0};
    }
    const weft_device_t *device = &scan->devices[d];
    if (has_parent(device)) {
        return wire_under(scan, device_at(scan, device->link), layers - 1);
    }
    if (is_bond(device) || is_bridge(device)) {
        return wire_of_members(scan, device, layers - 1);
    }
    if (strcmp(device->kind, "veth") == 0) {
        return (wire_t){.real = device->link == 0};
    }
    return (wire_t){!weft_matches_any(device->kind, unwired_kinds),
                    hardware_rate(scan, device->name)};
}

static void join_wires(scan_t *scan)
{
    for (int d = 0; d < scan->device_count; d++) {
        const weft_device_t *device = &scan->devices[d];
        const int parent = has_parent(device) ? device_at(scan, device->link) : -1;
        const int master = device_at(scan, device->master);
        if (parent >= 0) {
            weft_sets_join(scan->wires, d, parent);
        }
        if (master >= 0 && (is_bond(&scan->devices[master]) || is_bridge(&scan->devices[master]))) {
            weft_sets_join(scan->wires, d, master);
        }
    }
}

static weft_status_t append_interface(weft_interfaces_t *interfaces,
                                      const weft_interface_t *interface)
{
    weft_interface_t *at = weft_array_grow(interfaces->at, (size_t) interfaces->count, sizeof *at);
    if (at == NULL) {
        return WEFT_NO_MEMORY;
    }
    interfaces->at = at;
    memcpy(&at[interfaces->count++], interface, sizeof *at); /* with its cleared padding */
    return WEFT_OK;
}

/* Whether a job could use the device, or a fabric file name it. */
static bool is_worth_publishing(const scan_t *scan, const weft_device_t *device)
{
    const int master = device_at(scan, device->master);
    return device->address_count > 0 || device->kind[0] == '\0' || is_bond(device) ||
           has_parent(device) || strcmp(device->kind, "ipoib") == 0 ||
           (master >= 0 && is_bond(&scan->devices[master]));
}

static weft_status_t add_device(scan_t *scan, int d)
{
    const weft_device_t *device = &scan->devices[d];
    const wire_t wire = wire_under(scan, d, MAX_LAYERS);
    int *wire_first = &scan->wire_first[weft_sets_find(scan->wires, d)];
    scan->first[d] = scan->interfaces->count;
    *wire_first = *wire_first >= 0 ? *wire_first : scan->first[d];

    weft_interface_t interface;
    memset(&interface, 0, sizeof interface);
    snprintf(interface.name, sizeof interface.name, "%s", device->name);
    interface.wire = *wire_first;
    interface.bits_per_second = wire.bits_per_second;
    interface.reach = device->reach;
    interface.flags = (device->running ? 0 : WEFT_INTERFACE_DOWN) |
                      (device->standby ? WEFT_INTERFACE_STANDBY : 0) |
                      (wire.real ? 0 : WEFT_INTERFACE_DOUBTFUL);

    weft_status_t status = WEFT_OK;
    for (int i = 0; (i == 0 || i < device->address_count) && status == WEFT_OK; i++) {
        interface.address = device->addresses[i];
        interface.flags |= i > 0 ? WEFT_INTERFACE_SECONDARY : 0;
        status = append_interface(scan->interfaces, &interface);
    }
    return status;
}

/* The first interface of the network device on an RDMA port, or NULL. A RoCE port names it. An
 * InfiniBand port shares its PCI function with it. */
static const weft_interface_t *device_on_port(const scan_t *scan, const char *port_directory)
{
    const weft_line_t named = weft_text_first_line("%s/gid_attrs/ndevs/0", port_directory);
    const long port = strtol(basename(port_directory), NULL, 10);
    for (int d = 0; d < scan->device_count; d++) {
        if (scan->first[d] < 0) {
            continue;
        }
        const char *name = scan->devices[d].name;
        const weft_line_t number =
            weft_text_first_line("%s/../../device/net/%s/dev_port", port_directory, name);
        const bool shares = number.text[0] != '\0' && strtol(number.text, NULL, 10) == port - 1;
        if (named.text[0] != '\0' ? strcmp(named.text, name) == 0 : shares) {
            return &scan->interfaces->at[scan->first[d]];
        }
    }
    return NULL;
}

/* sysfs has the signalling rate, of which the oldest links spend a fifth on their line code. */
static uint64_t rdma_rate(const char *port_directory, bool infiniband)
{
    const weft_line_t rate = weft_text_first_line("%s/rate", port_directory);
    const long long gigabits = strtoll(rate.text, NULL, 10);
    const bool coded =
        infiniband &&
        weft_matches_any(rate.text, (const char *const[]){"*SDR*", "* DDR*", "*QDR*", NULL});
    return gigabits > 0 ? (uint64_t) gigabits * (coded ? 800000000 : 1000000000) : 0;
}

/* RoCE is addressed through its network device, and InfiniBand by GID. */
static weft_status_t add_rdma_port(scan_t *scan, const char *directory, const char *device_name)
{
    static const char *const foreign_drivers[] = {"hfi1", "ib_qib", "efa", "usnic_verbs", NULL};
    if (strstr(weft_text_first_line("%s/../../node_type", directory).text, "RNIC") != NULL) {
        return WEFT_OK; /* iWARP, which UCX refuses: only its interface is of use */
    }
    const bool infiniband =
        strcmp(weft_text_first_line("%s/link_layer", directory).text, "InfiniBand") == 0;
    const weft_interface_t *device = device_on_port(scan, directory);

    weft_interface_t port;
    memset(&port, 0, sizeof port);
    const int length = snprintf(port.name, sizeof port.name, "%.*s:%s",
                                (int) strcspn(device_name, "/"), device_name, basename(directory));
    port.wire = device != NULL ? device->wire : scan->interfaces->count;
    /* An Ethernet port's own rate is rounded to InfiniBand's, and Soft-RoCE makes one up. */
    port.bits_per_second =
        !infiniband && device != NULL ? device->bits_per_second : rdma_rate(directory, infiniband);
    port.flags = WEFT_INTERFACE_RDMA;
    if (has_driver(directory, "../../device", foreign_drivers, false)) {
        port.flags |= WEFT_INTERFACE_FOREIGN;
    }
    if (strcmp(weft_text_first_line("%s/state", directory).text, "4: ACTIVE") != 0) {
        port.flags |= WEFT_INTERFACE_DOWN;
    }
    if (infiniband && inet_pton(AF_INET6, weft_text_first_line("%s/gids/0", directory).text,
                                port.address.bytes) == 1) {
        port.address.family = WEFT_FAMILY_INFINIBAND;
        port.address.prefix = GID_PREFIX_BITS;
    }
    for (int i = 0; port.address.family == WEFT_FAMILY_NONE && i < scan->interfaces->count; i++) {
        if (scan->interfaces->at[i].wire == port.wire) {
            port.address = scan->interfaces->at[i].address;
            port.reach = scan->interfaces->at[i].reach;
        }
    }
    return length < (int) sizeof port.name ? append_interface(scan->interfaces, &port) : WEFT_OK;
}

static weft_status_t add_rdma_ports(scan_t *scan)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/dev/infiniband", scan->root);
    if (access(path, X_OK) != 0) {
        return WEFT_OK; /* a container may see ports in sysfs that it cannot open */
    }
    snprintf(path, sizeof path, "%s/sys/class/infiniband/*/ports/*", scan->root);
    const size_t name_offset = strlen(path) - strlen("*/ports/*");

    glob_t ports = {0};
    weft_status_t status = glob(path, 0, NULL, &ports) == GLOB_NOSPACE ? WEFT_NO_MEMORY : WEFT_OK;
    for (size_t i = 0; i < ports.gl_pathc && status == WEFT_OK; i++) {
        status = add_rdma_port(scan, ports.gl_pathv[i], ports.gl_pathv[i] + name_offset);
    }
    globfree(&ports);
    return status;
}

weft_status_t weft_fabric_interfaces_describe(const weft_device_t *devices, int device_count,
                                              const char *root, weft_interfaces_t *interfaces)
{
    weft_interfaces_t found = {.host = interfaces->host};
    weft_arena_t arena = {0};
    scan_t scan = {.root = root,
                   .devices = devices,
                   .device_count = device_count,
                   .wires = weft_arena_alloc(&arena, device_count, sizeof *scan.wires),
                   .first = weft_arena_alloc(&arena, device_count, sizeof *scan.first),
                   .wire_first = weft_arena_alloc(&arena, device_count, sizeof *scan.wire_first),
                   .interfaces = &found};
    weft_status_t status = WEFT_NO_MEMORY;
    if (!arena.failed) {
        weft_sets_reset(scan.wires, device_count);
        for (int d = 0; d < device_count; d++) {
            scan.first[d] = scan.wire_first[d] = -1;
        }
        join_wires(&scan);
        status = WEFT_OK;
    }
    for (int d = 0; d < device_count && status == WEFT_OK; d++) {
        status = is_worth_publishing(&scan, &devices[d]) ? add_device(&scan, d) : WEFT_OK;
    }
    if (status == WEFT_OK) {
        status = add_rdma_ports(&scan);
    }
    for (int i = 0; device_count > WEFT_MANY_DEVICES && i < found.count; i++) {
        found.at[i].flags |= WEFT_INTERFACE_MANY_DEVICES;
    }
    weft_arena_clear(&arena);
    if (status != WEFT_OK) {
        free(found.at);
        return status;
    }
    *interfaces = found;
    return WEFT_OK;
}

weft_status_t weft_fabric_interfaces_scan(weft_interfaces_t *interfaces, weft_error_t *error)
{
    weft_device_t *devices = NULL;
    int count = 0;
    weft_status_t status = weft_fabric_devices_list(&devices, &count);
    if (status == WEFT_OK) {
        status = weft_fabric_interfaces_describe(devices, count, "", interfaces);
    }
    if (status != WEFT_OK) {
        weft_error_set(error, status, "cannot list the network interfaces: %s", strerror(errno));
    }
    free(devices);
    return status;
}

weft_status_t weft_fabric_interfaces_trim(weft_interfaces_t *interfaces)
{
    struct {
        bool kept;
        int place;
    } *wires = calloc((size_t) interfaces->count + 1, sizeof *wires);
    if (wires == NULL) {
        return WEFT_NO_MEMORY;
    }
    weft_interface_t *at = interfaces->at;
    uint64_t fastest = 0;
    for (int i = 0; i < interfaces->count; i++) {
        fastest = weft_fabric_interface_usable(&at[i]) ? weft_max(fastest, at[i].bits_per_second)
                                                       : fastest;
    }
    for (int i = 0; i < interfaces->count; i++) {
        wires[at[i].wire].kept |= weft_fabric_interface_usable(&at[i]) ||
                                  weft_fabric_interface_is_unplugged(&at[i]) ||
                                  weft_fabric_interface_is(&at[i], WEFT_INTERFACE_NAMED) ||
                                  weft_fabric_interface_may_outrun(&at[i], fastest);
    }
    int count = 0;
    for (int i = 0; i < interfaces->count; i++) {
        const int wire = at[i].wire;
        if (wires[wire].kept) {
            wires[i].place = count;
            memmove(&at[count], &at[i], sizeof *at); /* with its cleared padding */
            at[count++].wire = wires[wire].place;
        }
    }
    interfaces->count = count;
    free(wires);
    return WEFT_OK;
}

void weft_fabric_interfaces_forgo_rdma(weft_interfaces_t *interfaces)
{
    for (int i = 0; i < interfaces->count; i++) {
        if (weft_fabric_interface_is(&interfaces->at[i], WEFT_INTERFACE_RDMA)) {
            interfaces->at[i].flags |= WEFT_INTERFACE_FOREIGN;
        }
    }
}
