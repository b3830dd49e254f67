/* What a gauge's two ends share. */
#ifndef WEFT_TOOL_DISCOVER_GAUGE_SOCKET_H
#define WEFT_TOOL_DISCOVER_GAUGE_SOCKET_H

#include <netinet/in.h>

#include "discover/gauge.h"

enum { WEFT_GAUGE_CHUNK = 256 * 1024 };

typedef union weft_socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} weft_socket_address_t;

weft_socket_address_t weft_socket_address(const weft_address_t *address, uint16_t tcp_port);

/* A nonblocking TCP socket on the interface and its address; or -1. */
int weft_gauge_socket(const weft_interface_t *interface);

#endif
