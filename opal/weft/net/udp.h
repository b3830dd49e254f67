/* Ports on UDP sockets, for the net's datagrams. */
#ifndef WEFT_NET_UDP_H
#define WEFT_NET_UDP_H

#include "weft/fabric/discover/address.h"
#include "weft/net/port.h"
#include "weft/net/ucx/ucx.h"

/* What others need to reach such a port. */
typedef struct weft_udp_address {
    weft_address_t host;
    uint8_t number[2]; /* in network order */
} weft_udp_address_t;

/* Opens a port for `rank` on one of this host's IP addresses, with a number from the site's range.
 * Copies `site`, whose `address_of` must give a weft_udp_address_t. NULL if that cannot be done. */
weft_port_t *weft_net_udp_open(const weft_address_t *host, int rank, const weft_ucx_site_t *site);

/* It lives as long as the port. */
const weft_udp_address_t *weft_net_udp_address(const weft_port_t *port);

#endif
