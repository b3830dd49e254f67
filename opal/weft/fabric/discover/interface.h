/* What a host tells the others of its interfaces and RDMA ports. */
#ifndef WEFT_FABRIC_DISCOVER_INTERFACE_H
#define WEFT_FABRIC_DISCOVER_INTERFACE_H

#include "weft/base/log.h"
#include "weft/fabric/discover/device.h"

enum { WEFT_PORT_NAME_BYTES = 36 };

/* To open one port, UCX lists all network devices once or twice for each of them. That takes a
 * tenth of a second with this many, and seconds on a host of containers. */
enum { WEFT_MANY_DEVICES = 64 };

enum {
    WEFT_INTERFACE_RDMA = 1 << 0,
    WEFT_INTERFACE_DOWN = 1 << 1,
    WEFT_INTERFACE_STANDBY = 1 << 2,    /* an idle member of a bond */
    WEFT_INTERFACE_DOUBTFUL = 1 << 3,   /* no wire is behind it: a dummy, tunnel or local bridge */
    WEFT_INTERFACE_EXCLUDED = 1 << 4,   /* by coll_weft_if_include or coll_weft_if_exclude */
    WEFT_INTERFACE_LAUNCHER = 1 << 5,   /* the launcher was told to use it */
    WEFT_INTERFACE_TRANSPORT = 1 << 6,  /* Open MPI's TCP transport was told to use it */
    WEFT_INTERFACE_NAMED = 1 << 7,      /* by the fabric file or coll_weft_if_include */
    WEFT_INTERFACE_BTL_BARRED = 1 << 8, /* not named, and outside the lists of btl/tcp */
    WEFT_INTERFACE_UCX_BARRED = 1 << 9, /* not named, and outside UCX_NET_DEVICES */
    /* An RDMA port that is not for Weft to open: Omni-Path and EFA have libraries of their own. */
    WEFT_INTERFACE_FOREIGN = 1 << 10,
    WEFT_INTERFACE_SECONDARY = 1 << 11,    /* not its interface's first address */
    WEFT_INTERFACE_MANY_DEVICES = 1 << 12, /* its host has more than WEFT_MANY_DEVICES */

    WEFT_INTERFACE_BARRED = WEFT_INTERFACE_BTL_BARRED | WEFT_INTERFACE_UCX_BARRED,
};

/* One address of an interface, or an interface that has none. Published as it is. */
typedef struct weft_interface {
    char name[WEFT_PORT_NAME_BYTES]; /* "eth0" or "mlx5_0:1" */
    /* A wire is a physical port, known by the index of its first interface in the host's list. A
     * bond shares one with its members, a VLAN with its parent, and an RDMA port with its network
     * device. */
    int32_t wire;
    uint64_t bits_per_second; /* 0 unless it can be trusted */
    uint32_t flags;
    weft_address_t address;
    weft_address_t reach; /* spans the subnets to which it has routes; of family NONE if none */
} weft_interface_t;

typedef struct weft_interfaces {
    const char *host;
    int count;
    weft_interface_t *at;
} weft_interfaces_t;

/* Sets the count and the array, which the caller frees, to this host's interfaces. Virtual devices
 * without an address, such as containers' veths, are left out. An interface's addresses are next to
 * each other, and RDMA ports come last. */
weft_status_t weft_fabric_interfaces_scan(weft_interfaces_t *interfaces, weft_error_t *error);

/* The same from given devices, with rates and RDMA ports from the sys and dev under `root`. */
weft_status_t weft_fabric_interfaces_describe(const weft_device_t *devices, int device_count,
                                              const char *root, weft_interfaces_t *interfaces);

/* Removes the wires of which other hosts need not know: those with no port that is usable, is
 * unplugged, is named, or may outrun the usable ones. Fails only for lack of memory. */
weft_status_t weft_fabric_interfaces_trim(weft_interfaces_t *interfaces);

/* Makes the RDMA ports unusable, so that a job takes their interfaces. */
void weft_fabric_interfaces_forgo_rdma(weft_interfaces_t *interfaces);

static inline bool weft_fabric_interface_is(const weft_interface_t *interface,
                                            uint32_t any_of_flags)
{
    return (interface->flags & any_of_flags) != 0;
}

/* Whether a PML that is not bound by Weft's limits might beat TCP at this rate through the port. */
static inline bool weft_fabric_interface_may_outrun(const weft_interface_t *port,
                                                    uint64_t bits_per_second)
{
    return !weft_fabric_interface_is(port, WEFT_INTERFACE_DOWN) &&
           (weft_fabric_interface_is(port, WEFT_INTERFACE_RDMA) ||
            (port->address.family != WEFT_FAMILY_NONE && port->bits_per_second > bits_per_second));
}

/* Whether a job may send through it. One with no wire counts only if Open MPI is set to use it. */
static inline bool weft_fabric_interface_usable(const weft_interface_t *interface)
{
    const uint32_t flags = interface->flags;
    return interface->address.family != WEFT_FAMILY_NONE &&
           (flags & (WEFT_INTERFACE_DOWN | WEFT_INTERFACE_EXCLUDED | WEFT_INTERFACE_BARRED |
                     WEFT_INTERFACE_FOREIGN)) == 0 &&
           ((flags & WEFT_INTERFACE_DOUBTFUL) == 0 ||
            (flags & (WEFT_INTERFACE_LAUNCHER | WEFT_INTERFACE_TRANSPORT)) != 0);
}

/* Whether it lacks only a carrier to be usable. An IP address shows that a cable is meant to be
 * there, while any InfiniBand port has a GID. */
static inline bool weft_fabric_interface_is_unplugged(const weft_interface_t *interface)
{
    weft_interface_t plugged = *interface;
    plugged.flags &= ~(uint32_t) WEFT_INTERFACE_DOWN;
    return plugged.flags != interface->flags && plugged.address.family != WEFT_FAMILY_INFINIBAND &&
           weft_fabric_interface_usable(&plugged);
}

#endif
