/* A frame is cut into segments that each fit an Ethernet packet, since firewalls drop IP's own
 * fragments. The kernel takes them in one call, and may hand over many in one. */
#include "weft/net/udp.h"

#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef UDP_GRO /* before glibc 2.30 */
#undef UDP_SEGMENT
enum { UDP_SEGMENT = 103, UDP_GRO = 104 };
#endif

typedef struct segment_header {
    _Alignas(WEFT_PAYLOAD_ALIGNMENT) int32_t source;
    uint32_t serial; /* of the frame */
    uint16_t frame_bytes;
    uint16_t offset;
    uint16_t bytes;
} segment_header_t;

enum {
    SEGMENT_BYTES = 1440, /* with its header; 1,500 leaves room for UDP's and IPv6's */
    SEGMENT_DATA = SEGMENT_BYTES - sizeof(segment_header_t),
    FRAME_BYTES = sizeof(weft_frame_t) + WEFT_MAX_DATAGRAM_PAYLOAD,
    MOST_SEGMENTS = FRAME_BYTES / SEGMENT_DATA + 1,

    BATCH = 4, /* reads for each system call */
    READ_BYTES = 64 * 1024,
    SOCKET_BUFFER_BYTES = 4 << 20, /* net.core.rmem_max may allow less */
};

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address_t;

/* A frame whose segments are arriving. One that is out of order loses the frame. */
typedef struct reassembly {
    struct reassembly *next;
    int source;
    uint32_t serial;
    size_t filled;
    _Alignas(WEFT_PAYLOAD_ALIGNMENT) unsigned char frame[FRAME_BYTES];
} reassembly_t;

typedef struct udp_port {
    weft_port_t base;
    weft_ucx_site_t site;
    int rank;
    weft_udp_address_t address;
    reassembly_t *reassemblies; /* as many as have been unfinished at once */
    struct mmsghdr messages[BATCH];
    struct iovec vectors[BATCH];
    _Alignas(WEFT_PAYLOAD_ALIGNMENT) unsigned char reads[BATCH][READ_BYTES];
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

/* Returns the length of all the segments. */
static size_t write_segments(int source, const weft_packet_t *packet, unsigned char *segments)
{
    static atomic_uint serials;
    const size_t header_bytes = weft_net_frame_header_bytes(packet->frame.arc_count);
    segment_header_t header;
    memset(&header, 0, sizeof header);
    header.source = source;
    header.serial = atomic_fetch_add_explicit(&serials, 1, memory_order_relaxed);
    header.frame_bytes = (uint16_t) (header_bytes + packet->frame.bytes);

    unsigned char *at = segments;
    for (; header.offset < header.frame_bytes; header.offset += header.bytes) {
        header.bytes = (uint16_t) weft_min(header.frame_bytes - header.offset, SEGMENT_DATA);
        at = mempcpy(at, &header, sizeof header);
        const size_t lead = header.offset == 0 ? header_bytes : 0; /* it fits the first segment */
        at = mempcpy(at, &packet->frame, lead);
        if (header.bytes > lead) {
            at = mempcpy(at, (const char *) packet->payload + (header.offset + lead - header_bytes),
                         header.bytes - lead);
        }
    }
    return (size_t) (at - segments);
}

static weft_status_t send_frame(weft_port_t *base, weft_port_address_t to, weft_packet_t *packet)
{
    const udp_port_t *port = (udp_port_t *) base;
    const socket_address_t address =
        socket_address_of(port->site.address_of(port->site.context, to.rank, to.port));
    unsigned char segments[MOST_SEGMENTS * SEGMENT_BYTES];
    const size_t bytes = write_segments(port->rank, packet, segments);
    return sendto(base->descriptor, segments, bytes, 0, &address.any, sizeof address) >= 0
               ? WEFT_OK
               : WEFT_UNREACHABLE;
}

static void deliver(const udp_port_t *port, const unsigned char *frame, size_t bytes)
{
    const size_t header =
        weft_min(weft_net_frame_header_bytes(frame[offsetof(weft_frame_t, arc_count)]), bytes);
    weft_net_received(port->base.net, frame, header, frame + header, bytes - header);
}

/* The one that the source has begun, or else an idle one. NULL without memory. */
static reassembly_t *find_reassembly(udp_port_t *port, int source)
{
    reassembly_t *idle = NULL;
    for (reassembly_t *at = port->reassemblies; at != NULL; at = at->next) {
        if (at->source == source) {
            return at;
        }
        idle = at->filled == 0 ? at : idle;
    }
    if (idle == NULL && (idle = calloc(1, sizeof *idle)) != NULL) {
        idle->next = port->reassemblies;
        port->reassemblies = idle;
    }
    return idle;
}

static void reassemble(udp_port_t *port, const segment_header_t *header, const unsigned char *data)
{
    reassembly_t *whole = find_reassembly(port, header->source);
    if (whole == NULL) {
        return;
    }
    if (header->offset == 0) {
        whole->source = header->source;
        whole->serial = header->serial;
    } else if (header->serial != whole->serial || header->offset != whole->filled) {
        return;
    }
    memcpy(whole->frame + header->offset, data, header->bytes);
    whole->filled = (size_t) header->offset + header->bytes;
    if (whole->filled == header->frame_bytes) {
        whole->filled = 0;
        deliver(port, whole->frame, header->frame_bytes);
    }
}

/* Anyone may have sent these bytes. */
static void read_segments(udp_port_t *port, const unsigned char *at, size_t length)
{
    for (segment_header_t header; length > sizeof header;) {
        memcpy(&header, at, sizeof header);
        const size_t bytes = sizeof header + header.bytes;
        if (bytes > length || header.source < 0 || header.source >= port->site.size ||
            header.frame_bytes < weft_net_frame_header_bytes(0) ||
            header.frame_bytes > FRAME_BYTES || header.offset + header.bytes > header.frame_bytes) {
            return;
        }
        if (header.bytes == header.frame_bytes) {
            deliver(port, at + sizeof header, header.bytes);
        } else {
            reassemble(port, &header, at + sizeof header);
        }
        at += bytes;
        length -= bytes;
    }
}

static int receive_frames(weft_port_t *base)
{
    udp_port_t *port = (udp_port_t *) base;
    const int count = recvmmsg(base->descriptor, port->messages, BATCH, 0, NULL);
    for (int i = 0; i < count; i++) {
        read_segments(port, port->reads[i], port->messages[i].msg_len);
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
    udp_port_t *port = (udp_port_t *) base;
    while (port->reassemblies != NULL) {
        reassembly_t *next = port->reassemblies->next;
        free(port->reassemblies);
        port->reassemblies = next;
    }
    if (base->descriptor >= 0) {
        close(base->descriptor);
    }
    free(port);
}

static const weft_port_ops_t ops = {
    .caps = {.reliable = false, .source_routed = true, .max_payload = WEFT_MAX_DATAGRAM_PAYLOAD},
    .send = send_frame,
    .progress = receive_frames,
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

/* A kernel that refuses one only makes the port slower. */
static void set_option(const udp_port_t *port, int level, int name, int value)
{
    setsockopt(port->base.descriptor, level, name, &value, sizeof value);
}

weft_port_t *weft_net_udp_open(const weft_address_t *host, int rank, const weft_ucx_site_t *site)
{
    udp_port_t *port = calloc(1, sizeof *port);
    if (port == NULL) {
        return NULL;
    }
    port->base.ops = &ops;
    port->base.descriptor = socket(host->family == WEFT_FAMILY_IPV4 ? AF_INET : AF_INET6,
                                   SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    port->site = *site;
    port->rank = rank;
    port->address.host = *host;
    if (port->base.descriptor < 0 || !bind_in_range(port)) {
        destroy(&port->base);
        return NULL;
    }
    set_option(port, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
    int granted = 0;
    getsockopt(port->base.descriptor, SOL_SOCKET, SO_RCVBUF, &granted,
               &(socklen_t){sizeof granted});
    port->base.buffer_bytes = (size_t) granted;
    set_option(port, IPPROTO_UDP, UDP_SEGMENT, SEGMENT_BYTES);
    set_option(port, IPPROTO_UDP, UDP_GRO, 1);
    for (int i = 0; i < BATCH; i++) {
        port->vectors[i] = (struct iovec){port->reads[i], READ_BYTES};
        port->messages[i].msg_hdr = (struct msghdr){.msg_iov = &port->vectors[i], .msg_iovlen = 1};
    }
    return &port->base;
}

const weft_udp_address_t *weft_net_udp_address(const weft_port_t *port)
{
    return &((const udp_port_t *) port)->address;
}
