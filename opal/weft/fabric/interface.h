/* What a host tells the others of its interfaces and RDMA ports. */
#ifndef WEFT_FABRIC_INTERFACE_H
#define WEFT_FABRIC_INTERFACE_H

#include "weft/base/log.h"
#include "weft/fabric/device.h"

enum { WEFT_PORT_NAME_BYTES = 36 };

enum {
    WEFT_INTERFACE_RDMA = 1 << 0,
    WEFT_INTERFACE_DOWN = 1 << 1,
    WEFT_INTERFACE_STANDBY = 1 << 2,  /* an idle member of a bond */
    WEFT_INTERFACE_DOUBTFUL = 1 << 3, /* no wire is behind it: a dummy, tunnel or local bridge */
    WEFT_INTERFACE_EXCLUDED = 1 << 4,
    WEFT_INTERFACE_LAUNCHER = 1 << 5,  /* the launcher was told to use it */
    WEFT_INTERFACE_TRANSPORT = 1 << 6, /* Open MPI's TCP transport was told to use it */
};

/* One address of an interface, or an interface that has none. Published as it is. */
typedef struct weft_interface {
    char name[WEFT_PORT_NAME_BYTES]; /* "eth0" or "mlx5_0:1" */
    /* The place in the host's list of the first interface on the same wire. A bond shares one
     * with its members, a VLAN with its parent, and an RDMA port with its network device. */
    int32_t wire;
    uint64_t bits_per_second; /* 0 unless it can be trusted */
    uint32_t flags;
    weft_address_t address;
} weft_interface_t;

typedef struct weft_interfaces {
    const char *host;
    int count;
    weft_interface_t *at;
} weft_interfaces_t;

/* Sets the count and the array, which the caller frees, to this host's interfaces. */
weft_status_t weft_interfaces_scan(weft_interfaces_t *interfaces, weft_error_t *error);

/* The same from given devices, with rates and RDMA ports from the sys and dev under `root`. */
weft_status_t weft_interfaces_describe(const weft_device_t *devices, int device_count,
                                       const char *root, weft_interfaces_t *interfaces);

/* Whether a job may send through it. One with no wire needs somebody's word that it works. */
static inline bool weft_interface_usable(const weft_interface_t *interface)
{
    const uint32_t flags = interface->flags;
    return interface->address.family != WEFT_FAMILY_NONE &&
           (flags & (WEFT_INTERFACE_DOWN | WEFT_INTERFACE_EXCLUDED)) == 0 &&
           ((flags & WEFT_INTERFACE_DOUBTFUL) == 0 ||
            (flags & (WEFT_INTERFACE_LAUNCHER | WEFT_INTERFACE_TRANSPORT)) != 0);
}

#endif
