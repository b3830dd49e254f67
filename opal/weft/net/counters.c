#include "weft/net/counters.h"

#include "weft/net/internal.h"

const weft_net_counter_info_t weft_net_counter_infos[WEFT_NET_COUNTER_COUNT] = {
    [WEFT_NET_BYTES_SENT] = {"bytes_sent", "Payload bytes sent, not counting reinjections"},
    [WEFT_NET_BYTES_RECEIVED] = {"bytes_received", "Payload bytes received, each once"},
    [WEFT_NET_ZERO_COPY_BYTES] = {"zero_copy_bytes",
                                  "The part of bytes_received that RDMA put where it belongs"},
    [WEFT_NET_BYTES_RELAYED] = {"bytes_relayed", "Payload bytes passed on for other hosts"},
    [WEFT_NET_MESSAGE_BYTES_SENT] = {"message_bytes_sent",
                                     "The part of bytes_sent that is point-to-point messages"},
    [WEFT_NET_FRAGMENTS_SENT] = {"fragments_sent", "Fragments sent, not counting reinjections"},
    [WEFT_NET_ACKS_SENT] = {"acks_sent", "Acknowledgements sent in frames of their own"},
    [WEFT_NET_DATAGRAMS_SENT] = {"datagrams_sent", "Fragments sent or relayed as UDP datagrams"},
    [WEFT_NET_STREAMS] = {"streams", "Streams opened"},
    [WEFT_NET_REINJECTIONS] = {"reinjections", "Fragments sent again"},
    [WEFT_NET_ROUTE_CHANGES] = {"route_changes", "Times that a stream changed its route"},
    [WEFT_NET_LINK_FAILURES] = {"link_failures", "Times that a link was known to go down"},
    [WEFT_NET_DUPLICATES] = {"duplicates", "Fragments dropped because they had arrived before"},
    [WEFT_NET_FRAMES_SHED] = {"frames_shed",
                              "Frames dropped for want of room or of a way on, to be sent again"},
    [WEFT_NET_FRAMES_REJECTED] = {"frames_rejected",
                                  "Frames dropped as truncated, oversized or from another job"},
};

uint64_t weft_net_counter(const weft_net_t *net, weft_net_counter_t counter)
{
    return net->counters[counter];
}

weft_link_counters_t weft_net_link_counters(const weft_net_t *net, int link)
{
    return net->links.states[link].counters;
}

weft_link_status_t weft_net_link_status(const weft_net_t *net, int link)
{
    return net->links.states[link].status;
}

uint64_t weft_net_link_rate(const weft_net_t *net, int link)
{
    const uint64_t measured = weft_net_link_measured(net, link);
    return measured != 0 ? measured * WEFT_KILOBIT
                         : net->config.members.fabric->links[link].bits_per_second;
}

bool weft_net_peer_is_silent(const weft_net_t *net, int rank)
{
    return net->peers[rank] != NULL && net->peers[rank]->liveness.state == WEFT_PEER_SILENT;
}

const char *weft_net_link_status_name(weft_link_status_t status)
{
    static const char *const names[WEFT_LINK_STATUS_COUNT] = {"up", "suspect", "down"};
    return names[status];
}

size_t weft_net_memory(const weft_net_t *net)
{
    size_t bytes = 0;
    for (int budget = 0; budget < WEFT_BUDGET_COUNT; budget++) {
        bytes += net->pool.used[budget];
    }
    return bytes;
}
