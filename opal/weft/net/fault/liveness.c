/* The states of hops and peers: probes the hops that go quiet, and retries those that stay silent.
 *
 * A neighbour's net answers a probe whatever its application is doing, so only a fault in the
 * network or a stopped process keeps a hop silent. */
#include "weft/net/internal.h"

enum {
    PROBES_PER_REROUTE = 4,
    GRACE_DROP_TIMEOUTS = 4,
    ECHOES_PER_FAILURE = 3, /* a link that flaps must answer for longer before it is taken back */
    MAX_ECHOES = 48,

    /* A padded probe fills even a jumbo frame. Its echo fits in one, since a virtual switch lets
     * through whatever is yet to be segmented. */
    PADDED_PROBE_BYTES = 16 << 10,
    PADDED_ECHO_BYTES = 8 << 10,

    /* A stopped process must accept every connection that was made to it meanwhile, and may run
     * out of descriptors. So resets back off: a connection is kept for this fraction of its peer's
     * silence. Only the author of a link's record tries often; the others hear from it. */
    AUTHOR_RESETS_PER_SILENCE = 32,
    OTHER_RESETS_PER_SILENCE = 2,
};

/* Every round trip goes from ALIVE to WAITING and back, so only parking is logged. */
static void hop_set_state(weft_hop_t *hop, weft_hop_state_t state)
{
    const weft_hop_state_t old = hop->liveness.state;
    assert(state != WEFT_HOP_WAITING || old == WEFT_HOP_ALIVE);
    assert(state != WEFT_HOP_PARKED || old != WEFT_HOP_ALIVE);
    if ((old == WEFT_HOP_PARKED) != (state == WEFT_HOP_PARKED)) {
        weft_debug(WEFT_LAYER_NET, "hop to rank %d, port %d: %s", hop->to.rank, hop->to.port,
                   state == WEFT_HOP_PARKED ? "waiting -> parked" : "parked -> alive");
    }
    hop->liveness.state = state;
}

static void peer_set_state(weft_net_t *net, int rank, weft_peer_state_t state)
{
    static const char *const names[] = {"alive", "queried", "silent"};
    weft_peer_liveness_t *peer = &net->peers[rank]->liveness;
    assert(state == WEFT_PEER_ALIVE || state == peer->state + 1);
    if (state != peer->state) {
        weft_debug(WEFT_LAYER_NET, "rank %d: %s -> %s", rank, names[peer->state], names[state]);
        peer->state = state;
    }
}

static bool has_link_out(const weft_hop_t *hop)
{
    return hop->liveness.diagnosis == WEFT_DIAGNOSIS_LINK_OUT ||
           hop->liveness.diagnosis == WEFT_DIAGNOSIS_CONFIRMING;
}

weft_net_time_t weft_net_grace_end(const weft_net_t *net)
{
    return net->timer.now + GRACE_DROP_TIMEOUTS * net->timer.drop_ns;
}

void weft_net_liveness_await(weft_net_t *net, weft_hop_t *hop)
{
    if (hop->liveness.state == WEFT_HOP_ALIVE) {
        hop_set_state(hop, WEFT_HOP_WAITING);
        hop->liveness.waiting_since = net->timer.now;
    }
}

void weft_net_liveness_clear(weft_net_t *net, weft_hop_t *hop)
{
    hop_set_state(hop, WEFT_HOP_ALIVE);
    weft_net_diagnosis_set(net, hop,
                           has_link_out(hop) ? WEFT_DIAGNOSIS_LINK_OUT : WEFT_DIAGNOSIS_NONE);
}

/* A hop that is silent gets no link updates, which its port would only hold on to. */
void weft_net_liveness_probe(weft_net_t *net, weft_hop_t *hop)
{
    weft_hop_liveness_t *live = &hop->liveness;
    weft_net_buffer_t *updates = NULL;
    live->last_probe = net->timer.now;
    live->sent_generation = weft_net_hop_silence(net, hop) >= net->timer.reroute_ns
                                ? live->confirmed_generation
                                : weft_net_links_pack(net, live->confirmed_generation, &updates);
    weft_net_hop_send_control(net, hop, WEFT_FRAME_PROBE, live->sent_generation, updates);
    weft_net_buffer_release(&net->pool, updates);
}

static weft_status_t send_padded(weft_net_t *net, weft_hop_t *hop, weft_frame_kind_t kind,
                                 uint32_t generation)
{
    static char padding[PADDED_PROBE_BYTES]; /* not const, so that a device can register it */
    const size_t bytes = kind == WEFT_FRAME_PADDED_PROBE ? PADDED_PROBE_BYTES : PADDED_ECHO_BYTES;
    weft_net_buffer_t *buffer = weft_net_buffer_create(&net->pool, padding, bytes);
    const weft_status_t status = buffer != NULL
                                     ? weft_net_hop_send_control(net, hop, kind, generation, buffer)
                                     : WEFT_NO_MEMORY;
    weft_net_buffer_release(&net->pool, buffer);
    return status;
}

weft_status_t weft_net_liveness_probe_padded(weft_net_t *net, weft_hop_t *hop)
{
    hop->liveness.owes_padded_probe = false;
    return send_padded(net, hop, WEFT_FRAME_PADDED_PROBE, net->links.generation);
}

void weft_net_liveness_send_echo(weft_net_t *net, weft_hop_t *hop)
{
    weft_hop_liveness_t *live = &hop->liveness;
    if (live->plain.owes_echo) {
        live->plain.owes_echo = false;
        weft_net_hop_send_control(net, hop, WEFT_FRAME_ECHO, live->plain.echo_generation, NULL);
    }
    if (live->padded.owes_echo) {
        live->padded.owes_echo = false;
        send_padded(net, hop, WEFT_FRAME_PADDED_ECHO, live->padded.echo_generation);
    }
}

/* Only the answer to a padded probe that left after a link or a switch went out shows that it is
 * back. One is sent for each plain echo, so none is wasted on a dead link. */
static void count_echo(weft_net_t *net, weft_hop_t *hop, weft_record_t *record,
                       const weft_frame_t *echo)
{
    record->last_heard = net->timer.now;
    if (record->update.value == WEFT_LINK_UP) {
        return;
    }
    if (echo->kind == WEFT_FRAME_ECHO) {
        hop->liveness.owes_padded_probe = true;
        weft_net_timer_expedite(net);
        return;
    }
    if (echo->psn < record->generation) {
        return;
    }
    record->echoes++;
    if (record->update.value == WEFT_LINK_SUSPECT || record->echoes >= MAX_ECHOES ||
        record->echoes >= ECHOES_PER_FAILURE * record->failures) {
        weft_net_record_publish(net, record, WEFT_LINK_UP);
    }
}

static void receive_echo(weft_net_t *net, weft_hop_t *hop, const weft_frame_t *echo)
{
    const bool padded = echo->kind == WEFT_FRAME_PADDED_ECHO;
    const uint32_t generation = echo->psn;
    (padded ? &hop->liveness.padded : &hop->liveness.plain)->echoed = true;
    if (!padded && generation > hop->liveness.confirmed_generation &&
        generation <= net->links.generation) {
        hop->liveness.confirmed_generation = generation;
        if (generation != net->links.generation) {
            weft_net_timer_expedite(net); /* there are more updates to send */
        }
    }
    for (int i = 0; i < hop->route.length; i++) {
        count_echo(net, hop, &net->links.records[hop->arcs[i] / 2], echo);
        if (i > 0) {
            const int between = weft_fabric_arc_tail(net->config.members.fabric, hop->arcs[i]);
            count_echo(net, hop, weft_net_vertex_record(net, between), echo);
        }
    }
}

static void peer_heard(weft_net_t *net, const weft_frame_t *frame)
{
    weft_peer_liveness_t *peer = &net->peers[frame->source]->liveness;
    peer->query_answered |= frame->kind == WEFT_FRAME_ACK && frame->flags == 0;
    if (peer->state == WEFT_PEER_SILENT) {
        peer->grace_until = weft_net_grace_end(net);
    }
    peer->last_heard = net->timer.now;
    peer_set_state(net, frame->source, WEFT_PEER_ALIVE);
}

static void note_handshake(weft_net_t *net, weft_hop_t *hop)
{
    if (!hop->liveness.was_heard && !has_link_out(hop)) {
        net->detector.longest_handshake_ns =
            weft_max(net->detector.longest_handshake_ns, weft_net_hop_silence(net, hop));
    }
    hop->liveness.was_heard = true;
}

void weft_net_liveness_heard(weft_net_t *net, const weft_frame_t *frame, const void *payload)
{
    weft_arc_t arcs[WEFT_MAX_ROUTE];
    const weft_route_t back = weft_net_route_back(frame, arcs);
    weft_hop_t *hop = weft_net_hop_between(net, frame->destination, frame->source, &back);
    if (hop == NULL) {
        return;
    }
    if (hop->liveness.state == WEFT_HOP_PARKED) {
        weft_net_hop_set_avoided(net, hop, false);
        weft_net_timer_expedite(net); /* fragments may be waiting for it */
    }
    note_handshake(net, hop);
    weft_net_liveness_clear(net, hop);
    for (int i = 0; i < hop->route.length; i++) {
        net->links.records[hop->arcs[i] / 2].last_heard = net->timer.now;
    }
    if (net->peers[frame->source] != NULL) {
        peer_heard(net, frame);
    }
    if (frame->kind == WEFT_FRAME_ECHO || frame->kind == WEFT_FRAME_PADDED_ECHO) {
        receive_echo(net, hop, frame);
    } else if (frame->kind == WEFT_FRAME_PROBE || frame->kind == WEFT_FRAME_PADDED_PROBE) {
        const bool padded = frame->kind == WEFT_FRAME_PADDED_PROBE;
        if (!padded && !weft_net_links_merge(net, payload, frame->bytes)) {
            net->counters[WEFT_NET_FRAMES_REJECTED]++;
            return;
        }
        if (hop->route.length == 0) {
            hop->peer_link = (uint16_t) frame->label.words[0];
        }
        weft_probing_t *probing = padded ? &hop->liveness.padded : &hop->liveness.plain;
        probing->owes_echo = true;
        probing->echo_generation = frame->psn;
        weft_net_timer_expedite(net);
    }
}

/* A query also brings other hops into use, and link updates travel only over hops in use. */
void weft_net_liveness_query(weft_net_t *net, const weft_hop_t *silent)
{
    const int rank = silent->to.rank;
    if (net->peers[rank]->liveness.state == WEFT_PEER_ALIVE) {
        peer_set_state(net, rank, WEFT_PEER_QUERIED);
        net->peers[rank]->liveness.queried_at = net->timer.now;
    }
    weft_route_t route;
    if (weft_net_route_around(net, rank, silent, &route) != WEFT_OK) {
        return;
    }
    weft_hop_t *hop = weft_net_hop_toward(net, rank, &route);
    if (hop == NULL || hop->liveness.state == WEFT_HOP_PARKED) {
        return;
    }
    weft_packet_t *packet = weft_net_packet_create(net, hop, WEFT_FRAME_ACK, rank, &route, NULL);
    if (packet != NULL) {
        packet->frame.flags = WEFT_FRAME_WANTS_ACK;
        weft_net_packet_send(net, packet);
    }
}

/* A connection that has long been cut is slow to notice that the wire is back, and holds on to the
 * buffers of its sends. So it is closed, and the next probe makes a new one. All the silent hops
 * that share it are parked. */
static void reset_connection(weft_net_t *net, weft_hop_t *hop)
{
    if (hop->port != NULL) {
        hop->port->ops->reset(hop->port, hop->to);
    }
    for (weft_hop_t *other = net->peers[hop->to.rank]->hops; other != NULL;
         other = other->sibling) {
        if (other->liveness.state != WEFT_HOP_ALIVE && other->port == hop->port &&
            other->to.port == hop->to.port) {
            hop_set_state(other, WEFT_HOP_PARKED);
            other->liveness.last_reset = net->timer.now;
        }
    }
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        if (stream->path->first_hop == hop) {
            weft_net_reinject_all(stream);
        }
    }
    weft_net_hop_move(net, hop, hop->peer_link != hop->link ? hop->peer_link : hop->link + 1);
}

static void reconnect(weft_net_t *net, weft_hop_t *hop)
{
    reset_connection(net, hop);
    weft_net_liveness_probe(net, hop);
}

static void retry_parked_hop(weft_net_t *net, weft_hop_t *hop, bool is_author)
{
    weft_hop_liveness_t *live = &hop->liveness;
    const weft_net_time_t last_heard = net->peers[hop->to.rank]->liveness.last_heard;
    const uint64_t silence = net->timer.now - weft_max(live->waiting_since, last_heard);
    const uint64_t lifetime =
        silence / (is_author ? AUTHOR_RESETS_PER_SILENCE : OTHER_RESETS_PER_SILENCE);
    if (net->timer.now - live->last_reset >= weft_max(lifetime, net->timer.drop_ns)) {
        reconnect(net, hop);
    } else if (hop->pending == 0) {
        weft_net_liveness_probe(net, hop);
    }
    live->last_probe = net->timer.now; /* even if none was sent, it has had its turn */
    weft_net_liveness_query(net, hop);
}

/* The parked hops behind one link take turns, so the cost does not grow with their number. */
static void retry_parked_hops(weft_net_t *net)
{
    weft_link_table_t *links = &net->links;
    for (weft_hop_t *hop = net->routing.hops; hop != NULL; hop = hop->next) {
        if (hop->liveness.state != WEFT_HOP_ALIVE &&
            net->peers[hop->to.rank]->liveness.state == WEFT_PEER_SILENT) {
            weft_net_liveness_query(net, hop);
        }
        if (hop->liveness.state != WEFT_HOP_PARKED) {
            continue;
        }
        const int link = weft_net_route_first_fault(net, &hop->route, WEFT_LINK_SUSPECT);
        if (link == WEFT_NO_LINK) {
            retry_parked_hop(net, hop, false);
            weft_net_diagnose_probe_indirectly(net, hop);
            continue;
        }
        weft_hop_t **next = &links->states[link].next_retry;
        if (*next == NULL || hop->liveness.last_probe < (*next)->liveness.last_probe) {
            *next = hop;
        }
    }
    for (int i = 0; i < links->out.count; i++) {
        const int link = links->out.links[i];
        weft_hop_t **next = &links->states[link].next_retry;
        if (*next != NULL) {
            retry_parked_hop(net, *next, weft_net_record_is_mine(net, &links->records[link]));
            *next = NULL;
        }
    }
}

/* Echoes must come without a break to count. */
static void forget_echoes(weft_net_t *net, const weft_hop_t *hop)
{
    for (int i = 0; i < hop->route.length; i++) {
        const int behind = weft_fabric_arc_head(net->config.members.fabric, hop->arcs[i]);
        weft_record_t *records[] = {&net->links.records[hop->arcs[i] / 2],
                                    weft_net_vertex_record(net, behind)};
        for (int j = 0; j < 2; j++) {
            if (records[j]->last_heard <= hop->liveness.waiting_since) {
                records[j]->echoes = 0;
            }
        }
    }
}

static void check_silent_hop(weft_net_t *net, weft_hop_t *hop)
{
    const weft_net_timer_t *timer = &net->timer;
    const uint64_t silence = weft_net_hop_silence(net, hop);
    if (hop->liveness.state == WEFT_HOP_WAITING && silence >= timer->drop_ns) {
        reset_connection(net, hop);
        if (!has_link_out(hop)) {
            weft_net_liveness_probe(net, hop);
        }
        if (net->peers[hop->to.rank]->liveness.last_heard <
            hop->liveness.waiting_since + timer->reroute_ns) {
            weft_net_liveness_query(net, hop);
        }
    }
    if (silence >= timer->reroute_ns / 2) {
        if (has_link_out(hop)) {
            forget_echoes(net, hop);
        }
        weft_net_diagnose_tick(net, hop);
    }
}

/* Each direction has its own connection, so a hop that is ALIVE may still be unable to send. */
static void check_stuck_sends(weft_net_t *net, weft_hop_t *hop)
{
    weft_hop_liveness_t *live = &hop->liveness;
    if (live->stuck_since != 0 && live->state == WEFT_HOP_ALIVE &&
        net->timer.now - live->stuck_since >= net->timer.drop_ns) {
        live->stuck_since = 0;
        reconnect(net, hop);
    }
    if (live->stuck_since == 0 && hop->pending > 0) {
        live->stuck_since = net->timer.now;
    }
}

/* Moves the diagnosis into and out of LINK_OUT, as the link table says. */
static void check_links(weft_net_t *net, weft_hop_t *hop)
{
    const bool out = !weft_net_route_is_live(net, &hop->route);
    if (out == has_link_out(hop)) {
        return;
    }
    weft_net_diagnosis_set(net, hop, out ? WEFT_DIAGNOSIS_LINK_OUT : WEFT_DIAGNOSIS_NONE);
    if (out) {
        weft_net_liveness_query(net, hop);
    } else if (hop->liveness.state != WEFT_HOP_ALIVE) {
        /* Another hop found the link healed. This one starts afresh before it suspects it again. */
        const bool stale = hop->liveness.state == WEFT_HOP_PARKED ||
                           weft_net_hop_silence(net, hop) >= net->timer.reroute_ns;
        hop->liveness.waiting_since = net->timer.now;
        if (stale) {
            reconnect(net, hop);
        }
    }
}

static bool needs_probe(const weft_net_t *net, const weft_hop_t *hop)
{
    const weft_hop_liveness_t *live = &hop->liveness;
    const uint64_t interval = net->timer.reroute_ns / PROBES_PER_REROUTE;
    const uint64_t silence = weft_net_hop_silence(net, hop);
    const bool interval_passed = net->timer.now - live->last_probe >= interval;
    if (live->state == WEFT_HOP_PARKED && silence >= net->timer.drop_ns) {
        return false; /* left to retry_parked_hops */
    }
    if (silence >= interval) {
        return interval_passed && hop->pending == 0;
    }
    /* Updates that come while a probe is on its way share the next one. */
    if (live->confirmed_generation != net->links.generation) {
        return interval_passed || live->confirmed_generation == live->sent_generation;
    }
    /* A packet that is stuck in a port, even one that needs no answer, may mean a dead link. */
    return interval_passed && (has_link_out(hop) || live->stuck_since != 0);
}

static bool hop_tick(weft_net_t *net, weft_hop_t *hop)
{
    /* With no port at one end, only another process can find that a link is back. */
    if (hop->port == NULL &&
        weft_net_route_first_fault(net, &hop->route, WEFT_LINK_DOWN) != WEFT_NO_LINK) {
        weft_net_liveness_clear(net, hop);
        return false;
    }
    if (hop->peer_link != hop->link) {
        reset_connection(net, hop);
    }
    check_stuck_sends(net, hop);
    weft_net_liveness_send_echo(net, hop);
    if (hop->liveness.owes_padded_probe) {
        weft_net_liveness_probe_padded(net, hop);
    }
    check_links(net, hop);
    check_silent_hop(net, hop);
    if (needs_probe(net, hop)) {
        weft_net_liveness_probe(net, hop);
    }
    return hop->liveness.state != WEFT_HOP_ALIVE || has_link_out(hop) || hop->pending > 0 ||
           hop->liveness.confirmed_generation != net->links.generation;
}

bool weft_net_liveness_tick(weft_net_t *net)
{
    weft_net_detector_t *detector = &net->detector;
    if (detector->ticked_generation != net->links.generation) {
        detector->ticked_generation = net->links.generation;
        weft_net_diagnose_probe_own_links(net);
    }
    bool busy = false;
    for (weft_hop_t *hop = net->routing.hops; hop != NULL; hop = hop->next) {
        const weft_peer_liveness_t *peer = &net->peers[hop->to.rank]->liveness;
        if (peer->state == WEFT_PEER_QUERIED &&
            net->timer.now - peer->queried_at >= net->timer.reroute_ns) {
            peer_set_state(net, hop->to.rank, WEFT_PEER_SILENT);
        }
        busy |= hop_tick(net, hop);
    }
    if (net->timer.now - detector->last_retry >= net->timer.drop_ns) {
        detector->last_retry = net->timer.now;
        retry_parked_hops(net);
    }
    return busy;
}
