/* A net and its peers. Each part of their state is declared in the header of its owner.
 *
 * A fragment leaves through a stream (stream.c) as the windows allow (pace.c), crosses one hop
 * after another (path.c, packet.c, relay.c), and is put in order and acknowledged (rx.c). fault/ is
 * at work only in a net that retransmits. */
#ifndef WEFT_NET_INTERNAL_H
#define WEFT_NET_INTERNAL_H

#include <assert.h>

#include "weft/base/debug.h"
#include "weft/net/fault/report.h"
#include "weft/net/packet.h"
#include "weft/net/rate/survey.h"
#include "weft/net/rdma.h"
#include "weft/net/stream.h"

typedef struct weft_peer {
    int stream_count;
    int rx_count;
    weft_stream_t **streams; /* by id */
    weft_net_rx_t **rxs;     /* by id; NULL where nothing has arrived */
    weft_stream_t *shortest[WEFT_NET_CLIENT_COUNT];
    weft_hop_t *hops;
    weft_peer_liveness_t liveness;
    weft_datagram_path_t datagrams; /* by the kernels' routes */
    bool sends_datagrams;           /* it was admitted */
    bool unreachable;               /* given up, for good */
} weft_peer_t;

struct weft_net {
    weft_net_config_t config;
    weft_port_caps_t caps; /* of all its ports */
    /* Frames may be lost. If not, the net keeps no copies, and has no tick and no detector. */
    bool retransmits;
    weft_net_client_t clients[WEFT_NET_CLIENT_COUNT];
    weft_net_lock_t lock;
    weft_net_thread_t monitor; /* its alarm is -1 unless it runs */
    int descriptor;
    unsigned polls;

    weft_peer_t **peers; /* by rank; NULL until met */
    weft_stream_t *streams;
    weft_net_rx_t *rxs;
    weft_net_rx_t *acks_due;      /* to send before progress returns */
    weft_packet_queue_t relayed;  /* likewise */
    weft_packet_queue_t deferred; /* arrived during the proof */
    bool proving;
    bool draining;
    void *bounce; /* aligns a payload */
    int events;
    uint64_t counters[WEFT_NET_COUNTER_COUNT];

    weft_pool_t pool;
    weft_net_packets_t packets;
    weft_net_routing_t routing;
    weft_net_datagrams_t datagrams;
    weft_net_pace_t pace;
    weft_net_rdma_t rdma;
    weft_net_timer_t timer;
    weft_link_table_t links;
    weft_net_detector_t detector;
    weft_net_report_t report;
    weft_net_survey_t survey;
};

/* Streams start at a random number, so that wrapping is nothing special. */
static inline uint32_t weft_net_first_psn(const weft_net_t *net)
{
    return (uint32_t) net->config.members.key;
}

static inline weft_record_t *weft_net_vertex_record(const weft_net_t *net, int vertex)
{
    return &net->links.records[net->links.count + vertex];
}

static inline weft_record_t *weft_net_rate_record(const weft_net_t *net, int link)
{
    return weft_net_vertex_record(net, net->config.members.fabric->vertex_count + link);
}

/* In kilobits per second, or 0 if the link is as described. */
static inline uint32_t weft_net_link_measured(const weft_net_t *net, int link)
{
    return net->links.states[link].measured;
}

static inline weft_arc_sample_t *weft_net_arc_sample(const weft_net_t *net, weft_arc_t arc)
{
    return &net->links.states[arc / 2].samples[arc % 2];
}

static inline weft_record_t *weft_net_silence_record(const weft_net_t *net)
{
    return &net->links.records[net->links.record_count - 1];
}

static inline bool weft_net_record_is_mine(const weft_net_t *net, const weft_record_t *record)
{
    return record->update.author == net->config.members.rank;
}

/* How long an answer over the hop has been awaited. */
static inline uint64_t weft_net_hop_silence(const weft_net_t *net, const weft_hop_t *hop)
{
    return hop->liveness.state != WEFT_HOP_ALIVE ? net->timer.now - hop->liveness.waiting_since : 0;
}

/* Returns NULL when out of memory. */
weft_peer_t *weft_net_peer_get(weft_net_t *net, int rank);
/* Tells the clients that the peer is unreachable, and then releases all that was sent to it. */
void weft_net_peer_give_up(weft_net_t *net, int rank, const char *why);
/* A frame to or from `rank` is lost. Returns whether that will be repaired; if not, gives up. */
bool weft_net_frame_lost(weft_net_t *net, int rank, const char *why);
/* Returns the ports' own count of events. */
int weft_net_poll_ports(weft_net_t *net);

/* fault/proof.c: keeps a frame that is not part of the proof, and says whether it was one. */
bool weft_net_proof_defers(weft_net_t *net, const weft_frame_t *frame, const void *payload);
/* Receives the frames that were kept. */
void weft_net_proof_replay(weft_net_t *net);

#endif
