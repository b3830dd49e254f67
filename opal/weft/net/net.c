/* A net's life, its peers, and its progress loop. */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "weft/base/sparse.h"
#include "weft/net/internal.h"

enum {
    MOST_READY = 16,
    POLLS_TO_WAKE_ALL = 64, /* a library may have deferred work that its descriptor does not show */
};

static weft_status_t allocate_fabric_state(weft_net_t *net)
{
    const weft_status_t status = weft_net_links_init(&net->links, net->config.members.fabric);
    return status == WEFT_OK ? weft_net_routing_init(net) : status;
}

static bool add_to_epoll(const weft_net_t *net, int descriptor, weft_port_t *port)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = port};
    return epoll_ctl(net->descriptor, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

/* A thread can sleep on a net if it can on every port. */
static weft_status_t open_descriptor(weft_net_t *net)
{
    const weft_net_config_t *config = &net->config;
    for (int i = 0; i < config->port_count; i++) {
        if (config->ports[i]->descriptor < 0) {
            return WEFT_OK;
        }
    }
    net->descriptor = epoll_create1(EPOLL_CLOEXEC);
    net->timer.alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool ready = add_to_epoll(net, net->timer.alarm, NULL);
    for (int i = 0; ready && i < config->port_count; i++) {
        ready = add_to_epoll(net, config->ports[i]->descriptor, config->ports[i]);
    }
    return ready ? WEFT_OK : WEFT_FAILED;
}

static weft_status_t allocate_state(weft_net_t *net)
{
    net->peers = weft_sparse_alloc(net->config.members.size, sizeof *net->peers);
    net->bounce = aligned_alloc(WEFT_PAYLOAD_ALIGNMENT,
                                net->caps.rendezvous ? WEFT_MAX_RENDEZVOUS : WEFT_MAX_PAYLOAD);
    weft_status_t status = net->peers != NULL && net->bounce != NULL ? WEFT_OK : WEFT_NO_MEMORY;
    if (status == WEFT_OK && net->config.members.fabric != NULL) {
        status = allocate_fabric_state(net);
    }
    if (status == WEFT_OK && net->retransmits) {
        weft_net_rdma_init(net);
        status = weft_net_pool_reserve(&net->pool, net->rdma.reads);
    }
    return status == WEFT_OK ? open_descriptor(net) : status;
}

weft_status_t weft_net_create(const weft_net_config_t *config, weft_net_t **created)
{
    weft_net_t *net = malloc(sizeof *net);
    if (net == NULL) {
        return WEFT_NO_MEMORY;
    }
    assert(config->port_count > 0);
    const weft_port_caps_t caps = config->ports[0]->ops->caps;
    *net = (weft_net_t){.config = *config,
                        .caps = caps,
                        /* A source route may die, and its relays may drop frames. */
                        .retransmits = !caps.reliable || caps.source_routed,
                        .lock.mutex = PTHREAD_MUTEX_INITIALIZER,
                        .monitor.alarm = -1,
                        .timer = {.now = 1, .alarm = -1},
                        .descriptor = -1};
    const weft_status_t status = allocate_state(net);
    if (status != WEFT_OK) {
        net->config.port_count = 0;
        weft_net_destroy(net);
        return status;
    }
    weft_net_timer_read_controls(net);
    weft_net_survey_open(net);
    for (int i = 0; i < config->port_count; i++) {
        weft_port_t *port = config->ports[i];
        port->net = net;
        if (net->retransmits && port->ops->expose != NULL) {
            port->ops->expose(port, net->pool.arena, net->pool.arena_bytes);
        }
    }
    *created = net;
    return WEFT_OK;
}

static void destroy_peers(weft_net_t *net)
{
    while (net->streams != NULL) {
        weft_stream_t *stream = net->streams;
        net->streams = stream->next;
        weft_net_stream_destroy(stream);
    }
    while (net->rxs != NULL) {
        weft_net_rx_t *rx = net->rxs;
        net->rxs = rx->next;
        weft_net_rx_destroy(net, rx);
    }
    while (net->routing.hops != NULL) {
        weft_hop_t *hop = net->routing.hops;
        net->routing.hops = hop->next;
        free(hop);
    }
    for (int rank = 0; net->peers != NULL && rank < net->config.members.size; rank++) {
        if (net->peers[rank] != NULL) {
            free(net->peers[rank]->streams);
            free(net->peers[rank]->rxs);
            free(net->peers[rank]);
        }
    }
    weft_sparse_free(net->peers, net->config.members.size, sizeof *net->peers);
}

void weft_net_destroy(weft_net_t *net)
{
    if (net == NULL) {
        return;
    }
    weft_net_monitor_stop(net);
    for (int i = 0; i < net->config.port_count; i++) {
        net->config.ports[i]->ops->destroy(net->config.ports[i]);
    }
    weft_net_packets_destroy(net);
    weft_net_judge_destroy(net->survey.judge);
    destroy_peers(net);
    weft_net_pool_clear(&net->pool);
    weft_net_routing_clear(&net->routing);
    if (net->descriptor >= 0) {
        close(net->descriptor);
    }
    if (net->timer.alarm >= 0) {
        close(net->timer.alarm);
    }
    weft_net_links_clear(&net->links);
    free(net->bounce);
    free(net);
}

void weft_net_attach(weft_net_t *net, weft_net_client_id_t id, const weft_net_client_t *client)
{
    assert(net->clients[id].arrived == NULL);
    net->clients[id] = *client;
}

weft_peer_t *weft_net_peer_get(weft_net_t *net, int rank)
{
    if (net->peers[rank] == NULL) {
        net->peers[rank] = calloc(1, sizeof(weft_peer_t));
    }
    return net->peers[rank];
}

void weft_net_peer_give_up(weft_net_t *net, int rank, const char *why)
{
    weft_peer_t *peer = weft_net_peer_get(net, rank);
    if (peer != NULL && peer->unreachable) {
        return;
    }
    weft_net_report_unreachable(net, rank, why);
    if (peer != NULL) {
        peer->unreachable = true;
        for (int i = 0; i < peer->stream_count; i++) {
            weft_net_reinject_all(peer->streams[i]); /* so that they measure no round trip */
        }
    }
    net->events++;
    for (int id = 0; id < WEFT_NET_CLIENT_COUNT; id++) {
        if (net->clients[id].unreachable != NULL) {
            net->clients[id].unreachable(net->clients[id].context, rank);
        }
    }
    for (int i = 0; peer != NULL && i < peer->stream_count; i++) {
        weft_net_stream_acknowledge(peer->streams[i], peer->streams[i]->next_psn, UINT16_MAX);
    }
}

bool weft_net_frame_lost(weft_net_t *net, int rank, const char *why)
{
    if (!net->retransmits) {
        weft_net_peer_give_up(net, rank, why);
    }
    return net->retransmits;
}

static void receive_ack(weft_net_t *net, const weft_frame_t *frame)
{
    const weft_peer_t *peer = net->peers[frame->source];
    if (peer == NULL || frame->ack_stream >= peer->stream_count) {
        net->counters[WEFT_NET_FRAMES_REJECTED]++;
        return;
    }
    weft_net_stream_acknowledge(peer->streams[frame->ack_stream], frame->ack_psn, frame->ack_held);
}

/* A NACK or a BUSY, which is about a fragment that left from here. */
static void receive_congestion(weft_net_t *net, const weft_frame_t *frame)
{
    const uint64_t rank = frame->label.words[0];
    const weft_peer_t *peer = rank < (uint64_t) net->config.members.size ? net->peers[rank] : NULL;
    if (peer == NULL || frame->stream >= peer->stream_count) {
        net->counters[WEFT_NET_FRAMES_REJECTED]++;
    } else if (frame->flags & WEFT_FRAME_NACK) {
        weft_net_reinject_nacked(peer->streams[frame->stream], frame->psn);
    } else {
        weft_net_pace_yield(peer->streams[frame->stream]);
    }
}

static void receive_control(weft_net_t *net, const weft_frame_t *frame)
{
    if (frame->flags & WEFT_FRAME_REFUSED) {
        weft_net_peer_give_up(net, frame->source, "it has given up waiting for this rank");
    } else if (frame->flags & (WEFT_FRAME_NACK | WEFT_FRAME_BUSY)) {
        receive_congestion(net, frame);
    } else if (frame->flags & WEFT_FRAME_DATAGRAM) {
        weft_net_datagram_confirm(net, frame);
    } else {
        weft_net_relay_reply(net, frame, 0); /* a query */
    }
}

void weft_net_received(weft_net_t *net, const void *header, size_t header_bytes,
                       const void *payload, size_t bytes)
{
    weft_frame_t frame;
    net->events++;
    if (!weft_net_frame_decode(&net->config.members, net->caps.source_routed, header, header_bytes,
                               bytes, &frame)) {
        net->counters[WEFT_NET_FRAMES_REJECTED]++;
        return;
    }
    if (net->proving && weft_net_proof_defers(net, &frame, payload)) {
        return;
    }
    if (net->retransmits && !weft_net_frame_is_datagram(&frame)) {
        weft_net_liveness_heard(net, &frame, payload);
    }
    if (frame.arcs_done < frame.arc_count) {
        weft_net_relay_forward(net, &frame, payload);
        return;
    }
    if (frame.flags & WEFT_FRAME_HAS_ACK) {
        receive_ack(net, &frame);
    }
    if (frame.kind == WEFT_FRAME_DATA || frame.kind == WEFT_FRAME_OFFER) {
        weft_net_rx_receive(net, &frame, payload);
    } else if (net->retransmits && frame.kind == WEFT_FRAME_PADDED_PROBE &&
               weft_net_frame_is_datagram(&frame)) {
        weft_net_datagram_admit(net, &frame);
    } else if (net->retransmits && frame.flags > WEFT_FRAME_HAS_ACK) {
        receive_control(net, &frame);
    }
}

/* One system call stands for the polls of all the quiet ports. */
static void wake_readable_ports(const weft_net_t *net)
{
    struct epoll_event ready[MOST_READY];
    const int count = epoll_wait(net->descriptor, ready, MOST_READY, 0);
    for (int i = 0; i < count; i++) {
        weft_port_t *port = ready[i].data.ptr;
        if (port != NULL) {
            port->is_quiet = false;
        }
    }
}

/* Datagrams come first, so that a longer frame seldom overtakes them. */
int weft_net_poll_ports(weft_net_t *net)
{
    const bool polls_all = ++net->polls % POLLS_TO_WAKE_ALL == 0;
    bool has_asked = polls_all;
    int events = 0;
    for (int i = net->config.port_count - 1; i >= 0; i--) {
        weft_port_t *port = net->config.ports[i];
        if (port->is_quiet && !has_asked) {
            wake_readable_ports(net);
            has_asked = true;
        }
        if (polls_all || !port->is_quiet) {
            events += port->ops->progress(port);
        }
    }
    return events;
}

int weft_net_progress(weft_net_t *net)
{
    net->events = 0;
    if (net->deferred.first != NULL) {
        weft_net_proof_replay(net);
    }
    const uint64_t polled_ns = net->survey.is_on ? net->config.clock() : 0;
    const int events = weft_net_poll_ports(net);
    if (net->events == 0) {
        net->survey.drained_ns = polled_ns;
    }
    if (net->rdma.readers != NULL && net->events != 0) {
        weft_net_reads_start(net);
    }
    if (net->relayed.first != NULL) {
        weft_net_relay_flush(net);
    }
    if (net->timer.next_tick_ns != 0 || net->pace.expiry_ns != 0) {
        weft_net_timer_run(net);
    }
    for (int id = 0; net->events != 0 && id < WEFT_NET_CLIENT_COUNT; id++) {
        if (net->clients[id].polled != NULL) {
            net->clients[id].polled(net->clients[id].context);
        }
    }
    if (net->acks_due != NULL) {
        for (int id = 0; id < WEFT_NET_CLIENT_COUNT; id++) {
            if (net->clients[id].reply != NULL) {
                net->clients[id].reply(net->clients[id].context);
            }
        }
        weft_net_rx_send_acks(net);
    }
    return events + net->events;
}

/* A net that does not retransmit awaits only the acknowledgements that it asked for, so that none
 * arrives after the port has stopped listening. */
static bool awaits_ack(const weft_stream_t *stream)
{
    for (const weft_net_buffer_t *buffer = stream->oldest; buffer != NULL; buffer = buffer->next) {
        if (buffer->wants_ack || stream->net->retransmits) {
            return true;
        }
    }
    return false;
}

bool weft_net_drained(weft_net_t *net)
{
    if (net->retransmits && !net->draining) {
        net->draining = true;
        weft_net_timer_expedite(net);
    }
    for (const weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        if (!stream->is_internal && (stream->oldest_pending != NULL || awaits_ack(stream))) {
            return false;
        }
    }
    return net->retransmits || net->packets.pending == 0;
}

void weft_net_retire(weft_net_t *net)
{
    atomic_store(&net->report.retired, true);
}

int weft_net_descriptor(const weft_net_t *net)
{
    return net->descriptor;
}
