/* Finds out what keeps a hop silent.
 *
 * A hop through switches has several links. Other processes on those switches are probed, which are
 * the indirect probes, and the first link that none of them answers over becomes suspect. That
 * is enough to reroute, but a stopped process or a dead host looks the same. So a link is reported,
 * and declared down, only while the process at the hop's far end is heard on another route.
 *
 * The switch behind a suspect link is suspect too, until any process gets an echo through it. If
 * none does, and several of its links are out, the switch is declared down in their place. */
#include "weft/net/internal.h"

enum {
    TARGETS_PER_SWITCH = 2, /* of indirect probes */
    TARGET_DISTANCE = 3,    /* links from the switch */
    CONFIRMATIONS = 6,      /* round trips: more than a handshake takes */
    HANDSHAKE_MARGIN = 4,   /* times the longest so far */
};

void weft_net_diagnosis_set(weft_net_t *net, weft_hop_t *hop, weft_diagnosis_t diagnosis)
{
    static const char *const names[] = {"none", "probing", "link out", "confirming"};
    weft_hop_liveness_t *live = &hop->liveness;
    if (diagnosis == live->diagnosis) {
        return;
    }
    assert(diagnosis != WEFT_DIAGNOSIS_PROBING || live->diagnosis == WEFT_DIAGNOSIS_NONE);
    assert(diagnosis != WEFT_DIAGNOSIS_CONFIRMING || live->diagnosis == WEFT_DIAGNOSIS_LINK_OUT);
    weft_debug(WEFT_LAYER_NET, "hop to rank %d, port %d: diagnosis %s -> %s", hop->to.rank,
               hop->to.port, names[live->diagnosis], names[diagnosis]);
    live->diagnosis = diagnosis;
    live->diagnosis_since = net->timer.now;
    live->confirmations = 0;
}

static bool crosses(const weft_route_t *route, int link)
{
    for (int i = 0; i < route->length; i++) {
        if (route->arcs[i] / 2 == link) {
            return true;
        }
    }
    return false;
}

/* Probes the hosts that lie `distance` links beyond arcs[length - 1], away from the silent hop,
 * until `wanted` of them count. Returns how many did. One whose link is out does not count, unless
 * this host's own link is out too. */
static int probe_beyond(weft_net_t *net, const weft_route_t *silent, weft_arc_t *arcs, int length,
                        int distance, int wanted)
{
    const weft_roster_t *members = &net->config.members;
    const int at = weft_fabric_arc_head(members->fabric, arcs[length - 1]);
    const weft_route_t route = {length, arcs};
    if (weft_fabric_is_host(members->fabric, at)) {
        const bool usable = distance == 0 && at != members->hosts[members->rank];
        weft_hop_t *hop = usable ? weft_net_hop_toward(net, net->routing.relays[at], &route) : NULL;
        if (hop != NULL && hop->liveness.state == WEFT_HOP_ALIVE) {
            weft_net_liveness_probe(net, hop);
        }
        return hop != NULL;
    }
    const weft_vertex_t *vertex = &members->fabric->vertices[at];
    const bool cut_off = net->links.states[arcs[0] / 2].status != WEFT_LINK_UP;
    int found = 0;
    for (int i = 0; distance > 0 && i < vertex->degree && found < wanted; i++) {
        const int link = vertex->arcs[i] / 2;
        if (!crosses(silent, link) && !crosses(&route, link)) {
            arcs[length] = vertex->arcs[i];
            const int more =
                probe_beyond(net, silent, arcs, length + 1, distance - 1, wanted - found);
            found += net->links.states[link].status == WEFT_LINK_UP || cut_off ? more : 0;
        }
    }
    return found;
}

static void probe_nearest(weft_net_t *net, const weft_route_t *silent, weft_arc_t *arcs, int length)
{
    int wanted = TARGETS_PER_SWITCH;
    for (int distance = 0; distance <= TARGET_DISTANCE && wanted > 0; distance++) {
        wanted -= probe_beyond(net, silent, arcs, length, distance, wanted);
    }
}

/* If another process on the far host answers over the same links, none of them is at fault. */
static void probe_same_host(weft_net_t *net, const weft_hop_t *silent)
{
    const weft_roster_t *members = &net->config.members;
    for (int step = 1; step < members->size && silent->route.length > 0; step++) {
        const int rank = (silent->to.rank + step) % members->size;
        weft_hop_t *hop = members->hosts[rank] == members->hosts[silent->to.rank]
                              ? weft_net_hop_toward(net, rank, &silent->route)
                              : NULL;
        if (hop != NULL && hop->liveness.state == WEFT_HOP_ALIVE) {
            weft_net_liveness_probe(net, hop);
            return;
        }
        if (hop != NULL && weft_net_hop_silence(net, hop) < net->timer.reroute_ns / 2) {
            return; /* its answer may be on the way */
        }
    }
}

void weft_net_diagnose_probe_indirectly(weft_net_t *net, weft_hop_t *hop)
{
    weft_arc_t arcs[WEFT_MAX_ROUTE];
    for (int length = 1; length < hop->route.length && length + TARGET_DISTANCE <= WEFT_MAX_ROUTE;
         length++) {
        arcs[length - 1] = hop->arcs[length - 1];
        probe_nearest(net, &hop->route, arcs, length);
    }
    probe_same_host(net, hop);
    weft_net_diagnosis_set(net, hop, WEFT_DIAGNOSIS_PROBING);
    hop->liveness.diagnosis_since = net->timer.now; /* even if it was PROBING already */
}

void weft_net_diagnose_probe_own_links(weft_net_t *net)
{
    const weft_roster_t *members = &net->config.members;
    const weft_vertex_t *host = &members->fabric->vertices[members->hosts[members->rank]];
    for (int i = 0; i < host->degree; i++) {
        weft_arc_t arcs[1 + TARGET_DISTANCE] = {host->arcs[i]};
        probe_nearest(net, &(weft_route_t){0, NULL}, arcs, 1);
    }
}

static void suspect_link(weft_net_t *net, weft_arc_t arc)
{
    const weft_fabric_t *fabric = net->config.members.fabric;
    const int behind = weft_fabric_arc_head(fabric, arc);
    if (!weft_fabric_is_host(fabric, behind) &&
        fabric->vertices[behind].degree >= WEFT_LINKS_TO_BLAME_SWITCH &&
        weft_net_switch_status(net, behind) == WEFT_LINK_UP) {
        weft_net_record_publish(net, weft_net_vertex_record(net, behind), WEFT_LINK_SUSPECT);
    }
    weft_net_record_publish(net, &net->links.records[arc / 2], WEFT_LINK_SUSPECT);
}

/* Whether the process at the end of a silent hop is known to be running. */
static bool is_heard_elsewhere(const weft_net_t *net, const weft_hop_t *hop)
{
    const weft_peer_t *peer = net->peers[hop->to.rank];
    return peer->liveness.last_heard >= hop->liveness.waiting_since + net->timer.reroute_ns &&
           peer->liveness.state != WEFT_PEER_SILENT &&
           net->timer.now >= weft_max(peer->liveness.grace_until, net->detector.grace_until);
}

/* The links answer, so the fault lies with the far process, or with the connection to it. */
static void avoid_process(weft_net_t *net, weft_hop_t *hop)
{
    const int host = net->config.members.hosts[hop->to.rank];
    const int running = weft_net_heard_on_host(net, host, hop->liveness.diagnosis_since);
    if (is_heard_elsewhere(net, hop)) {
        weft_net_hop_set_avoided(net, hop, true);
    } else if (weft_net_rank_relays(net, hop->to.rank) && running >= 0 && running != hop->to.rank) {
        weft_net_record_publish(net, weft_net_vertex_record(net, host), running);
    }
}

/* Once the indirect probes have had time to be answered. */
static void locate_fault(weft_net_t *net, weft_hop_t *hop)
{
    int answered = 0;
    while (answered < hop->route.length && net->links.records[hop->arcs[answered] / 2].last_heard >=
                                               hop->liveness.diagnosis_since) {
        answered++;
    }
    if (answered < hop->route.length) {
        suspect_link(net, hop->arcs[answered]);
    } else if (hop->liveness.state == WEFT_HOP_PARKED && answered > 0) {
        avoid_process(net, hop);
    }
    weft_net_diagnosis_set(net, hop, WEFT_DIAGNOSIS_NONE);
}

int weft_net_heard_on_host(const weft_net_t *net, int host, weft_net_time_t since)
{
    for (const weft_hop_t *hop = net->routing.hops; hop != NULL; hop = hop->next) {
        if (hop->route.length > 0 && net->peers[hop->to.rank]->liveness.last_heard >= since &&
            (host == WEFT_NO_VERTEX || host == net->config.members.hosts[hop->to.rank])) {
            return hop->to.rank;
        }
    }
    return -1;
}

static bool has_links_out(const weft_net_t *net, int vertex)
{
    const weft_vertex_t *at = &net->config.members.fabric->vertices[vertex];
    int out = 0;
    for (int i = 0; i < at->degree && out < WEFT_LINKS_TO_BLAME_SWITCH; i++) {
        out += net->links.states[at->arcs[i] / 2].status != WEFT_LINK_UP;
    }
    return out == WEFT_LINKS_TO_BLAME_SWITCH;
}

/* Whether the switch at one end of a link may be the real fault. */
static bool may_be_dead(const weft_net_t *net, int vertex)
{
    const weft_link_status_t status = weft_net_switch_status(net, vertex);
    const uint64_t age = net->timer.now - weft_net_vertex_record(net, vertex)->since;
    return status == WEFT_LINK_DOWN ||
           (status == WEFT_LINK_SUSPECT &&
            (age < 2 * net->timer.drop_ns || has_links_out(net, vertex)));
}

/* On a crowded machine, a new connection takes as long as the processes take to run several times.
 * So the hop must stay silent for several round trips on the other route, however long they are. */
static bool is_confirmed(weft_net_t *net, weft_hop_t *hop)
{
    weft_peer_t *peer = net->peers[hop->to.rank];
    if (peer->liveness.query_answered && hop->liveness.confirmations < CONFIRMATIONS) {
        peer->liveness.query_answered = false;
        hop->liveness.confirmations++;
        weft_net_liveness_query(net, hop);
    }
    return hop->liveness.confirmations == CONFIRMATIONS;
}

/* The author of a suspicion declares the fault, so that one process reports it. If it does not,
 * those that have the evidence compete to become the author. */
static void declare_down_if_confirmed(weft_net_t *net, weft_hop_t *hop, weft_record_t *record)
{
    const weft_net_timer_t *timer = &net->timer;
    if (!weft_net_record_is_mine(net, record)) {
        if (net->timer.now - weft_max(record->since, hop->liveness.diagnosis_since) >=
            2 * timer->drop_ns) {
            weft_net_record_publish(net, record, WEFT_LINK_SUSPECT);
        }
    } else if (is_confirmed(net, hop) && weft_net_hop_silence(net, hop) >= timer->drop_ns &&
               net->timer.now - record->since >= timer->reroute_ns) {
        weft_net_record_publish(net, record, WEFT_LINK_DOWN);
    }
}

static void diagnose_link(weft_net_t *net, weft_hop_t *hop, int link)
{
    const int *ends = net->config.members.fabric->links[link].vertex;
    weft_record_t *record = &net->links.records[link];
    if (record->update.value != WEFT_LINK_SUSPECT || may_be_dead(net, ends[0]) ||
        may_be_dead(net, ends[1])) {
        return;
    }
    declare_down_if_confirmed(net, hop, record);
    const bool uncontested = net->timer.now - record->since >= 2 * net->timer.tick_ns;
    if (record->update.value == WEFT_LINK_DOWN ||
        (uncontested && weft_net_record_is_mine(net, record) &&
         hop->liveness.confirmations == CONFIRMATIONS)) {
        weft_net_report_fault(net, record, hop);
    }
}

/* So many processes suspect a switch at once that the report waits for rival updates to arrive. */
static void diagnose_switch(weft_net_t *net, weft_hop_t *hop, int vertex)
{
    weft_record_t *record = weft_net_vertex_record(net, vertex);
    const weft_link_status_t status = weft_net_switch_status(net, vertex);
    if (status == WEFT_LINK_SUSPECT && has_links_out(net, vertex)) {
        declare_down_if_confirmed(net, hop, record);
    } else if (status == WEFT_LINK_DOWN && weft_net_record_is_mine(net, record) &&
               net->timer.now - record->since >= net->timer.reroute_ns) {
        weft_net_report_fault(net, record, hop);
    }
}

/* Declares and reports the faults on a hop that has a link out, as the evidence comes. */
static void gather_evidence(weft_net_t *net, weft_hop_t *hop)
{
    const bool running = is_heard_elsewhere(net, hop);
    weft_net_diagnosis_set(net, hop, running ? WEFT_DIAGNOSIS_CONFIRMING : WEFT_DIAGNOSIS_LINK_OUT);
    /* A process that was only late answers on all its hops within two ticks. */
    if (!running || net->timer.now - hop->liveness.diagnosis_since < 2 * net->timer.tick_ns) {
        return;
    }
    for (int i = 0; i < hop->route.length; i++) {
        diagnose_link(net, hop, hop->arcs[i] / 2);
        diagnose_switch(net, hop, weft_fabric_arc_head(net->config.members.fabric, hop->arcs[i]));
    }
}

/* A hop's first answer waits for a handshake in each direction. On busy hosts those are slow, and a
 * false suspicion floods updates, which make them slower still. */
static bool may_be_connecting(const weft_net_t *net, const weft_hop_t *hop)
{
    const uint64_t patience = weft_min(HANDSHAKE_MARGIN * net->detector.longest_handshake_ns,
                                       net->timer.drop_ns - net->timer.reroute_ns);
    return !hop->liveness.was_heard && weft_net_hop_silence(net, hop) < patience;
}

void weft_net_diagnose_tick(weft_net_t *net, weft_hop_t *hop)
{
    switch (hop->liveness.diagnosis) {
    case WEFT_DIAGNOSIS_NONE:
        /* A hop that has long been parked is probed indirectly only when it is retried. */
        if (!may_be_connecting(net, hop) && (hop->liveness.state != WEFT_HOP_PARKED ||
                                             weft_net_hop_silence(net, hop) < net->timer.drop_ns)) {
            weft_net_diagnose_probe_indirectly(net, hop);
        }
        break;
    case WEFT_DIAGNOSIS_PROBING:
        if (net->timer.now - hop->liveness.diagnosis_since >= net->timer.reroute_ns / 2) {
            locate_fault(net, hop);
        }
        break;
    case WEFT_DIAGNOSIS_LINK_OUT:
    case WEFT_DIAGNOSIS_CONFIRMING:
        gather_evidence(net, hop);
        break;
    }
}
