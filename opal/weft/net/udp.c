/* A frame is one datagram, which IP may cut into fragments. */
#include "weft/net/udp.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BATCH = 8,                     /* datagrams for each system call */
    SOCKET_BUFFER_BYTES = 4 << 20, /* net.core.rmem_max may allow less */
    SLOT_BYTES = sizeof(weft_frame_t) + WEFT_MAX_DATAGRAM_PAYLOAD,
};

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address_t;

typedef struct slot {
    _Alignas(WEFT_PAYLOAD_ALIGNMENT) unsigned char bytes[SLOT_BYTES];
} slot_t;

typedef struct udp_port {
    weft_port_t base;
    weft_ucx_site_t site;
    weft_udp_address_t address;
    struct mmsghdr messages[BATCH];
    struct iovec vectors[BATCH];
    slot_t slots[BATCH];
} udp_port_t;

static socket_address_t socket_address_of(const weft_udp_address_t *address)
{
    socket_address_t made = {.v6.sin6_family = AF_INET6};
    if (address->host.family == WEFT_FAMILY_IPV4) {
        made.v4.sin_family = AF_INET;
        memcpy(&made.v4.sin_addr, address->host.bytes, sizeof made.v4.sin_addr);
    } else {
        memcpy(&made.v6.sin6_addr, address->host.bytes, sizeof made.v6.sin6_addr);
    }
    memcpy(&made.v4.sin_port, address->number, sizeof address->number); /* also IPv6's place */
    return made;
}

static weft_status_t send_datagram(weft_port_t *base, weft_port_address_t to, weft_packet_t *packet)
{
    const udp_port_t *port = (udp_port_t *) base;
    socket_address_t address =
        socket_address_of(port->site.address_of(port->site.context, to.rank, to.port));
    struct iovec parts[] = {
        {&packet->frame, weft_net_frame_header_bytes(packet->frame.arc_count)},
        {(void *) packet->payload, packet->frame.bytes},
    };
    const struct msghdr message = {
        .msg_name = &address, .msg_namelen = sizeof address, .msg_iov = parts, .msg_iovlen = 2};
    return sendmsg(base->descriptor, &message, 0) >= 0 ? WEFT_OK : WEFT_UNREACHABLE;
}

static int receive_datagrams(weft_port_t *base)
{
    udp_port_t *port = (udp_port_t *) base;
    const int count = recvmmsg(base->descriptor, port->messages, BATCH, 0, NULL);
    for (int i = 0; i < count; i++) {
        const unsigned char *bytes = port->slots[i].bytes;
        const size_t length = port->messages[i].msg_len;
        const size_t header =
            weft_min(length, weft_net_frame_header_bytes(bytes[offsetof(weft_frame_t, arc_count)]));
        weft_net_received(base->net, bytes, header, bytes + header, length - header);
    }
    base->is_quiet = count < BATCH;
    return count > 0;
}

static bool arm(weft_port_t *base)
{
    (void) base;
    return true;
}

static void destroy(weft_port_t *base)
{
    if (base->descriptor >= 0) {
        close(base->descriptor);
    }
    free(base);
}

static const weft_port_ops_t ops = {
    .caps = {.reliable = false, .source_routed = true, .max_payload = WEFT_MAX_DATAGRAM_PAYLOAD},
    .send = send_datagram,
    .progress = receive_datagrams,
    .destroy = destroy,
    .arm = arm,
};

static bool bind_in_range(udp_port_t *port)
{
    const weft_port_range_t range = weft_net_ucx_port_range(&port->site);
    socket_address_t address = socket_address_of(&port->address);
    socklen_t length = sizeof address;
    for (int number = range.first; number <= range.last; number++) {
        address.v4.sin_port = htons((uint16_t) number);
        if (bind(port->base.descriptor, &address.any, length) == 0 &&
            getsockname(port->base.descriptor, &address.any, &length) == 0) {
            memcpy(port->address.number, &address.v4.sin_port, sizeof port->address.number);
            return true;
        }
    }
    return false;
}

weft_port_t *weft_net_udp_open(const weft_address_t *host, const weft_ucx_site_t *site)
{
    udp_port_t *port = calloc(1, sizeof *port);
    if (port == NULL) {
        return NULL;
    }
    port->base.ops = &ops;
    port->base.descriptor = socket(host->family == WEFT_FAMILY_IPV4 ? AF_INET : AF_INET6,
                                   SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    port->site = *site;
    port->address.host = *host;
    if (port->base.descriptor < 0 || !bind_in_range(port)) {
        destroy(&port->base);
        return NULL;
    }
    setsockopt(port->base.descriptor, SOL_SOCKET, SO_RCVBUF, &(int){SOCKET_BUFFER_BYTES},
               sizeof(int));
    for (int i = 0; i < BATCH; i++) {
        port->vectors[i] = (struct iovec){port->slots[i].bytes, SLOT_BYTES};
        port->messages[i].msg_hdr = (struct msghdr){.msg_iov = &port->vectors[i], .msg_iovlen = 1};
    }
    return &port->base;
}

const weft_udp_address_t *weft_net_udp_address(const weft_port_t *port)
{
    return &((const udp_port_t *) port)->address;
}
