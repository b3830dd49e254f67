/* The kernel's network devices, in this process's network namespace. */
#ifndef WEFT_FABRIC_DISCOVER_DEVICE_H
#define WEFT_FABRIC_DISCOVER_DEVICE_H

#include <net/if.h>

#include "weft/base/status.h"
#include "weft/fabric/discover/address.h"

enum { WEFT_DEVICE_ADDRESSES = 4, WEFT_DEVICE_KIND_BYTES = 16 };

typedef struct weft_device {
    char name[IF_NAMESIZE];
    char kind[WEFT_DEVICE_KIND_BYTES]; /* such as "veth", "bond" or "vlan"; empty for hardware */
    int index;
    int master; /* the index of the bond or bridge that it is in, or 0 */
    int link;   /* the index of its parent or its veth peer, if that is in this namespace; or 0 */
    bool running;
    bool standby; /* a bond's member that carries nothing until another fails */
    int address_count;
    weft_address_t addresses[WEFT_DEVICE_ADDRESSES]; /* IPv4 first; none that is link-local IPv6 */
    weft_address_t reach; /* spans the routes through it, other than to its own subnets */
} weft_device_t;

/* Lists all but the loopback device in order of index, for the caller to free. WEFT_UNAVAILABLE
 * leaves errno set. */
weft_status_t weft_fabric_devices_list(weft_device_t **devices, int *count);

/* The place in such a list of the device that has `index`, or -1. */
int weft_fabric_devices_find(const weft_device_t *devices, int count, int index);

/* The index of the device through which the kernel would send to an IP address, or 0. */
int weft_fabric_device_toward(const weft_address_t *address);

#endif
