/* Netlink rather than sysfs, which cannot say whether a veth's peer is in this namespace, and in a
 * container may show another namespace's devices. */
#include "weft/fabric/discover/device.h"

#include <errno.h>
#include <linux/if_bonding.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "weft/base/array.h"
#include "weft/base/minmax.h"

enum { REPLY_BYTES = 32 * 1024 };

typedef struct listing {
    weft_device_t *devices;
    int count;
} listing_t;

typedef struct bytes {
    const char *at; /* NULL for an attribute that is absent */
    size_t length;
} bytes_t;

static bytes_t find_attribute(bytes_t attributes, int type)
{
    for (size_t offset = 0; offset + sizeof(struct rtattr) <= attributes.length;) {
        const struct rtattr *attribute = (const struct rtattr *) (attributes.at + offset);
        if (attribute->rta_len < sizeof *attribute) {
            break;
        }
        if ((attribute->rta_type & NLA_TYPE_MASK) == type) {
            return (bytes_t){RTA_DATA(attribute), RTA_PAYLOAD(attribute)};
        }
        offset += RTA_ALIGN(attribute->rta_len);
    }
    return (bytes_t){0};
}

/* Copies an attribute, if it is there. */
static void get_attribute(bytes_t attributes, int type, void *value, size_t capacity)
{
    const bytes_t found = find_attribute(attributes, type);
    if (found.at != NULL) {
        memcpy(value, found.at, weft_min(found.length, capacity));
    }
}

static bytes_t attributes_of(const struct nlmsghdr *message, size_t header_bytes)
{
    return (bytes_t){(const char *) message + NLMSG_SPACE(header_bytes),
                     NLMSG_PAYLOAD(message, header_bytes)};
}

static weft_status_t take_device(listing_t *listing, const struct nlmsghdr *message)
{
    const struct ifinfomsg *info = NLMSG_DATA(message);
    if ((info->ifi_flags & IFF_LOOPBACK) != 0) {
        return WEFT_OK;
    }
    weft_device_t device = {.index = info->ifi_index,
                            .running = (info->ifi_flags & IFF_RUNNING) != 0};
    const bytes_t attributes = attributes_of(message, sizeof *info);
    get_attribute(attributes, IFLA_IFNAME, device.name, sizeof device.name - 1);
    get_attribute(attributes, IFLA_MASTER, &device.master, sizeof device.master);
    if (find_attribute(attributes, IFLA_LINK_NETNSID).at == NULL) {
        get_attribute(attributes, IFLA_LINK, &device.link, sizeof device.link);
    }

    const bytes_t details = find_attribute(attributes, IFLA_LINKINFO);
    get_attribute(details, IFLA_INFO_KIND, device.kind, sizeof device.kind - 1);
    char master_kind[WEFT_DEVICE_KIND_BYTES] = "";
    get_attribute(details, IFLA_INFO_SLAVE_KIND, master_kind, sizeof master_kind - 1);
    uint8_t state = BOND_STATE_ACTIVE;
    get_attribute(find_attribute(details, IFLA_INFO_SLAVE_DATA), IFLA_BOND_SLAVE_STATE, &state,
                  sizeof state);
    device.standby = strcmp(master_kind, "bond") == 0 && state == BOND_STATE_BACKUP;

    weft_device_t *devices =
        weft_array_grow(listing->devices, (size_t) listing->count, sizeof *devices);
    if (devices == NULL) {
        return WEFT_NO_MEMORY;
    }
    listing->devices = devices;
    devices[listing->count++] = device;
    return WEFT_OK;
}

static int by_index(const void *left, const void *right)
{
    return ((const weft_device_t *) left)->index - ((const weft_device_t *) right)->index;
}

static weft_device_t *device_with(const weft_device_t *devices, int count, int index)
{
    const weft_device_t key = {.index = index};
    return count > 0 ? bsearch(&key, devices, (size_t) count, sizeof key, by_index) : NULL;
}

int weft_fabric_devices_find(const weft_device_t *devices, int count, int index)
{
    const weft_device_t *found = device_with(devices, count, index);
    return found != NULL ? (int) (found - devices) : -1;
}

static void take_address(const listing_t *listing, const struct nlmsghdr *message)
{
    const struct ifaddrmsg *info = NLMSG_DATA(message);
    const bool v4 = info->ifa_family == AF_INET;
    if (!v4 && (info->ifa_family != AF_INET6 || info->ifa_scope != RT_SCOPE_UNIVERSE)) {
        return;
    }
    weft_address_t address = {v4 ? WEFT_FAMILY_IPV4 : WEFT_FAMILY_IPV6, info->ifa_prefixlen, {0}};
    const bytes_t attributes = attributes_of(message, sizeof *info);
    get_attribute(attributes, v4 ? IFA_LOCAL : IFA_ADDRESS, address.bytes, sizeof address.bytes);

    weft_device_t *device = device_with(listing->devices, listing->count, (int) info->ifa_index);
    if (device != NULL && device->address_count < WEFT_DEVICE_ADDRESSES) {
        device->addresses[device->address_count++] = address;
    }
}

static void extend_reach(const listing_t *listing, int index, const weft_address_t *destination)
{
    weft_device_t *device = device_with(listing->devices, listing->count, index);
    if (device != NULL && device->addresses[0].family == destination->family) {
        weft_fabric_subnet_widen(&device->reach, destination);
    }
}

/* Takes routes from all tables, since hosts with several rails often have a table for each. */
static void take_route(const listing_t *listing, const struct nlmsghdr *message)
{
    const struct rtmsg *info = NLMSG_DATA(message);
    const bool v4 = info->rtm_family == AF_INET;
    if ((!v4 && info->rtm_family != AF_INET6) || info->rtm_type != RTN_UNICAST ||
        info->rtm_protocol == RTPROT_KERNEL) {
        return;
    }
    weft_address_t destination = {v4 ? WEFT_FAMILY_IPV4 : WEFT_FAMILY_IPV6, info->rtm_dst_len, {0}};
    const bytes_t attributes = attributes_of(message, sizeof *info);
    get_attribute(attributes, RTA_DST, destination.bytes, sizeof destination.bytes);
    int index = 0;
    get_attribute(attributes, RTA_OIF, &index, sizeof index);
    extend_reach(listing, index, &destination);

    const bytes_t hops = find_attribute(attributes, RTA_MULTIPATH);
    for (size_t offset = 0; offset + sizeof(struct rtnexthop) <= hops.length;) {
        const struct rtnexthop *hop = (const struct rtnexthop *) (hops.at + offset);
        extend_reach(listing, hop->rtnh_ifindex, &destination);
        offset += weft_max((size_t) RTNH_ALIGN(hop->rtnh_len), sizeof *hop);
    }
}

/* WEFT_PENDING until the last message of a dump. */
static weft_status_t take_message(listing_t *listing, const struct nlmsghdr *message)
{
    switch (message->nlmsg_type) {
    case NLMSG_DONE:
        return WEFT_OK;
    case NLMSG_ERROR:
        errno = -((const struct nlmsgerr *) NLMSG_DATA(message))->error;
        return WEFT_UNAVAILABLE;
    case RTM_NEWLINK:
        return take_device(listing, message) == WEFT_OK ? WEFT_PENDING : WEFT_NO_MEMORY;
    case RTM_NEWADDR:
        take_address(listing, message);
        return WEFT_PENDING;
    case RTM_NEWROUTE:
        take_route(listing, message);
        return WEFT_PENDING;
    default:
        return WEFT_PENDING;
    }
}

static weft_status_t netlink_dump(int netlink, uint16_t type, listing_t *listing)
{
    const struct {
        struct nlmsghdr header;
        struct rtgenmsg body;
        char padding[3];
    } request = {.header = {.nlmsg_len = sizeof request,
                            .nlmsg_type = type,
                            .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
    if (send(netlink, &request, sizeof request, 0) < 0) {
        return WEFT_UNAVAILABLE;
    }

    _Alignas(struct nlmsghdr) char reply[REPLY_BYTES];
    weft_status_t status = WEFT_PENDING;
    while (status == WEFT_PENDING) {
        const ssize_t got = recv(netlink, reply, sizeof reply, 0);
        if (got <= 0 && errno != EINTR) {
            return WEFT_UNAVAILABLE;
        }
        for (ssize_t offset = 0; offset < got && status == WEFT_PENDING;) {
            const struct nlmsghdr *message = (const struct nlmsghdr *) (reply + offset);
            status =
                NLMSG_OK(message, got - offset) ? take_message(listing, message) : WEFT_UNAVAILABLE;
            offset += NLMSG_ALIGN(message->nlmsg_len);
        }
    }
    return status;
}

weft_status_t weft_fabric_devices_list(weft_device_t **devices, int *count)
{
    const int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (netlink < 0) {
        return WEFT_UNAVAILABLE;
    }
    listing_t listing = {0};
    weft_status_t status = netlink_dump(netlink, RTM_GETLINK, &listing);
    if (status == WEFT_OK && listing.count > 0) {
        qsort(listing.devices, (size_t) listing.count, sizeof *listing.devices, by_index);
        status = netlink_dump(netlink, RTM_GETADDR, &listing);
    }
    if (status == WEFT_OK) {
        netlink_dump(netlink, RTM_GETROUTE, &listing); /* if a sandbox refuses, there are none */
    }
    close(netlink);
    if (status != WEFT_OK) {
        free(listing.devices);
        return status;
    }
    *devices = listing.devices;
    *count = listing.count;
    return WEFT_OK;
}

int weft_fabric_device_toward(const weft_address_t *address)
{
    const bool v4 = address->family == WEFT_FAMILY_IPV4;
    const size_t length = v4 ? 4 : WEFT_ADDRESS_BYTES;
    struct {
        struct nlmsghdr header;
        struct rtmsg body;
        struct rtattr attribute;
        uint8_t destination[WEFT_ADDRESS_BYTES];
    } request = {.header = {.nlmsg_len = (uint32_t) (sizeof request - WEFT_ADDRESS_BYTES + length),
                            .nlmsg_type = RTM_GETROUTE,
                            .nlmsg_flags = NLM_F_REQUEST},
                 .body.rtm_family = v4 ? AF_INET : AF_INET6,
                 .attribute = {.rta_len = (uint16_t) RTA_LENGTH(length), .rta_type = RTA_DST}};
    memcpy(request.destination, address->bytes, length);

    const int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (netlink < 0) {
        return 0;
    }
    _Alignas(struct nlmsghdr) char reply[1024];
    const struct nlmsghdr *message = (const struct nlmsghdr *) reply;
    const ssize_t got = send(netlink, &request, request.header.nlmsg_len, 0) > 0
                            ? recv(netlink, reply, sizeof reply, 0)
                            : 0;
    close(netlink);
    int index = 0;
    if (NLMSG_OK(message, got) && message->nlmsg_type == RTM_NEWROUTE) {
        get_attribute(attributes_of(message, sizeof(struct rtmsg)), RTA_OIF, &index, sizeof index);
    }
    return index;
}
