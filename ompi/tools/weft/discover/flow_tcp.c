/* The receiving end of TCP flows. */
#include <endian.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "discover/flow.h"

/* TCP with timestamps, IPv4 and Ethernet, with its preamble and gap. */
enum { HEADER_BYTES = 90 };

static weft_socket_address_t socket_address(const weft_address_t *address, uint16_t tcp_port)
{
    weft_socket_address_t made = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(tcp_port)}};
    if (address->family == WEFT_FAMILY_IPV4) {
        made.v4.sin_family = AF_INET;
        memcpy(&made.v4.sin_addr, address->bytes, sizeof made.v4.sin_addr);
    } else {
        memcpy(&made.v6.sin6_addr, address->bytes, sizeof made.v6.sin6_addr);
    }
    return made;
}

int weft_tool_flow_socket(const weft_interface_t *interface)
{
    const weft_socket_address_t here = socket_address(&interface->address, 0);
    const int fd = socket(here.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -1;
    }
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* Before Linux 5.7 only root may do this, and the address alone picks the interface. */
    setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, interface->name,
               (socklen_t) strlen(interface->name));
    if (bind(fd, &here.any, sizeof here) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static bool open_flow(weft_tool_flow_t *flow)
{
    const weft_socket_address_t there =
        socket_address(&flow->far->interface.address, flow->far->tcp.port);
    flow->fd = weft_tool_flow_socket(&flow->near->interface);
    flow->sent_key = false;
    /* A kernel that forwards drops what has only one hop to live, so its routes are not seen. */
    const int hops = flow->routed ? -1 : 1;
    const bool v4 = there.any.sa_family == AF_INET;
    return flow->fd >= 0 &&
           setsockopt(flow->fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TTL : IPV6_UNICAST_HOPS,
                      &hops, sizeof hops) == 0 &&
           (connect(flow->fd, &there.any, sizeof there) == 0 || errno == EINPROGRESS);
}

static bool send_word(const weft_tool_flow_t *flow, uint64_t word)
{
    word = htobe64(word);
    return send(flow->fd, &word, sizeof word, MSG_NOSIGNAL) == sizeof word;
}

static bool request(weft_tool_flow_t *flow, size_t bytes)
{
    return send_word(flow, bytes);
}

/* The kernel drops what has come without touching the buffer. */
static bool collect(weft_tool_flow_t *flow, size_t *bytes)
{
    static char unused[WEFT_FLOW_CHUNK];
    if (!flow->sent_key) {
        flow->sent_key = send_word(flow, flow->far->tcp.key);
        return flow->sent_key || errno == EAGAIN;
    }
    ssize_t got = 0;
    while ((got = recv(flow->fd, unused, sizeof unused, MSG_TRUNC)) > 0) {
        *bytes += (size_t) got;
    }
    return got < 0 && errno == EAGAIN;
}

static double overhead(const weft_tool_flow_t *flow)
{
    int payload = 0;
    socklen_t length = sizeof payload;
    getsockopt(flow->fd, IPPROTO_TCP, TCP_MAXSEG, &payload, &length);
    return payload > 0 ? (double) (payload + HEADER_BYTES) / payload : 0;
}

static void close_flow(weft_tool_flow_t *flow)
{
    if (flow->fd >= 0) {
        close(flow->fd);
    }
}

const weft_flow_ops_t weft_tool_flow_tcp = {
    .timeout_seconds = 2.5, /* enough to send a lost SYN or ARP request again */
    .open = open_flow,
    .request = request,
    .collect = collect,
    .overhead = overhead,
    .close = close_flow,
};
