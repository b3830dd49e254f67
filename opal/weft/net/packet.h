/* Packets: frames on their way into a port, whether this process wrote them or relays them. */
#ifndef WEFT_NET_PACKET_H
#define WEFT_NET_PACKET_H

#include "weft/net/pool.h"
#include "weft/net/port.h"

typedef struct weft_net_packets {
    weft_packet_t *all;
    weft_free_list_t free;
    int pending; /* how many the ports hold */
} weft_net_packets_t;

/* A packet that leaves from this process along `route`, whose first hop is `hop`. It holds a
 * reference to `payload`, which may be NULL. NULL without memory, or if `hop` is. */
weft_packet_t *weft_net_packet_create(weft_net_t *net, weft_hop_t *hop, weft_frame_kind_t kind,
                                      int destination, const weft_route_t *route,
                                      weft_net_buffer_t *payload);
/* A packet with a copy of a frame that has arrived. NULL without room in the budget. */
weft_packet_t *weft_net_packet_copy(weft_net_t *net, weft_hop_t *hop, weft_budget_t budget,
                                    const weft_frame_t *frame, const void *payload);
void weft_net_packet_recycle(weft_net_t *net, weft_packet_t *packet);
/* Takes the packet. WEFT_OK if its port has sent it or will. */
weft_status_t weft_net_packet_send(weft_net_t *net, weft_packet_t *packet);
/* Sends a probe or an echo. Returns likewise. */
weft_status_t weft_net_hop_send_control(weft_net_t *net, weft_hop_t *hop, weft_frame_kind_t kind,
                                        uint32_t generation, weft_net_buffer_t *payload);
/* Frees every packet, once the ports are gone. */
void weft_net_packets_destroy(weft_net_t *net);

/* relay.c. A port's callbacks may not send, so packets are queued until weft_net_relay_flush. */

void weft_net_relay_forward(weft_net_t *net, const weft_frame_t *frame, const void *payload);
/* Answers the source of a frame with an ACK frame, back along the links that it has crossed. */
void weft_net_relay_reply(weft_net_t *net, const weft_frame_t *frame, uint8_t flags);
void weft_net_relay_flush(weft_net_t *net);
/* Makes `rank` the only relay of its host. */
void weft_net_relay_appoint(weft_net_t *net, int rank);

#endif
