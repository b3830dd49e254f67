#include <stdio.h>
#include <string.h>

#include "weft/base/words.h"
#include "weft/fabric/file/units.h"
#include "weft/net/internal.h"

enum {
    UNTHROTTLED_REPORTS = 16, /* of one link; after that, only every power of two */
    MAX_DUMPS = 8,
    LINKS_NAMED = 6, /* in one line */
};

typedef struct phrase {
    char text[384];
} phrase_t;

static weft_link_name_t end_name(const weft_net_t *net, weft_arc_t arc)
{
    return weft_fabric_end_name(net->config.members.fabric, arc);
}

static weft_link_name_t link_name(const weft_net_t *net, int link)
{
    return weft_fabric_link_name(net->config.members.fabric, link);
}

/* The end at which a route arrives. */
static weft_link_name_t last_end_name(const weft_net_t *net, const weft_arc_t *arcs, int length)
{
    return end_name(net, weft_fabric_arc_reverse(arcs[length - 1]));
}

static phrase_t new_route(weft_net_t *net, int peer)
{
    weft_route_t route;
    if (weft_net_route_find(net, peer, &net->links.out, &route) != WEFT_OK || route.length == 0) {
        return (phrase_t){"no other route is left"};
    }
    phrase_t phrase = {"the route is now"};
    for (int i = 0; i < route.length; i++) {
        WEFT_APPEND(phrase.text, " %s", end_name(net, route.arcs[i]).text);
    }
    WEFT_APPEND(phrase.text, " %s", last_end_name(net, route.arcs, route.length).text);
    return phrase;
}

/* Counts an event, and says whether to print it. */
static bool is_unthrottled(weft_net_t *net, weft_record_t *record)
{
    const unsigned reports = ++record->reports;
    return (reports <= UNTHROTTLED_REPORTS || (reports & (reports - 1)) == 0) &&
           !atomic_load(&net->report.retired);
}

/* Notes that the link's present status is being reported, and says whether to print that. */
static bool should_report(weft_net_t *net, weft_record_t *record)
{
    if (record->reported == (weft_link_status_t) record->update.value) {
        return false;
    }
    record->reported = (weft_link_status_t) record->update.value;
    return is_unthrottled(net, record);
}

static const char *flapping(const weft_record_t *record)
{
    return record->reports >= UNTHROTTLED_REPORTS
               ? " It is flapping, so most of its events go unsaid."
               : "";
}

/* NULL if the record is a link's. */
static const weft_vertex_t *switch_of(const weft_net_t *net, const weft_record_t *record)
{
    const int vertex = record->update.subject - net->links.count;
    return vertex >= 0 ? &net->config.members.fabric->vertices[vertex] : NULL;
}

/* A sentence with the port's own words for what is wrong with a hop, if it has any. */
static phrase_t hop_reason(const weft_hop_t *hop)
{
    phrase_t phrase = {""};
    const char *reason = hop->port != NULL && hop->port->ops->reason != NULL
                             ? hop->port->ops->reason(hop->port, hop->to)
                             : NULL;
    if (reason != NULL && *reason != '\0') {
        WEFT_APPEND(phrase.text, " The transport says: %s.", reason);
    }
    return phrase;
}

void weft_net_report_fault(weft_net_t *net, weft_record_t *record, const weft_hop_t *hop)
{
    if (!should_report(net, record)) {
        return;
    }
    const weft_vertex_t *dead = switch_of(net, record);
    if (dead != NULL) {
        net->config.log("switch %s is down: nothing crosses it, though hosts answer on other "
                        "routes; its %d links are out of use. Check the switch and its power.%s%s",
                        dead->name, dead->degree, hop_reason(hop).text, flapping(record));
        return;
    }
    phrase_t ends = {""};
    WEFT_APPEND(ends.text, "%s has not heard from %s", end_name(net, hop->arcs[0]).text,
                last_end_name(net, hop->arcs, hop->route.length).text);
    const bool down = record->update.value == WEFT_LINK_DOWN;
    net->config.log("link %s is %s: %s for %llu ms; %s.%s%s%s",
                    link_name(net, record->update.subject).text, down ? "down" : "suspect",
                    ends.text, (unsigned long long) (weft_net_hop_silence(net, hop) / WEFT_MS),
                    new_route(net, hop->to.rank).text,
                    down ? " Check the cable and the ports at its ends." : "", hop_reason(hop).text,
                    flapping(record));
}

void weft_net_report_healed(weft_net_t *net, weft_record_t *record)
{
    if (should_report(net, record)) {
        const weft_vertex_t *healed = switch_of(net, record);
        net->config.log("%s %s is up: it answers again, and is back in use.%s",
                        healed != NULL ? "switch" : "link",
                        healed != NULL ? healed->name : link_name(net, record->update.subject).text,
                        flapping(record));
    }
}

static uint64_t to_two_digits(uint64_t value)
{
    uint64_t unit = 1;
    while (value / unit >= 100) {
        unit *= 10;
    }
    return (value + unit / 2) / unit * unit;
}

void weft_net_report_rate(weft_net_t *net, int link)
{
    const uint64_t stated = net->config.members.fabric->links[link].bits_per_second;
    weft_record_t *record = weft_net_rate_record(net, link);
    if (stated == 0 || !is_unthrottled(net, record)) {
        return;
    }
    if (weft_net_link_measured(net, link) == 0) {
        net->config.log("link %s has recovered, and is used at its stated %s again.%s",
                        link_name(net, link).text, weft_fabric_rate_text(stated).text,
                        flapping(record));
        return;
    }
    net->config.log(
        "link %s is slow: stated at %s, it carries %s, and is now used at that rate. "
        "Check the cable, its ports and other traffic on it, or correct the fabric file.%s",
        link_name(net, link).text, weft_fabric_rate_text(stated).text,
        weft_fabric_rate_text(to_two_digits(weft_net_link_rate(net, link))).text, flapping(record));
}

static const char *host_of(const weft_net_t *net, int rank)
{
    const weft_roster_t *members = &net->config.members;
    return members->fabric != NULL ? members->fabric->vertices[members->hosts[rank]].name
                                   : "this host";
}

static phrase_t links_out(const weft_net_t *net)
{
    phrase_t phrase = {""};
    for (int i = 0; i < net->links.out.count && i < LINKS_NAMED; i++) {
        WEFT_APPEND(phrase.text, "%s%s", weft_comma(phrase.text),
                    link_name(net, net->links.out.links[i]).text);
    }
    if (net->links.out.count > LINKS_NAMED) {
        WEFT_APPEND(phrase.text, " and %d more", net->links.out.count - LINKS_NAMED);
    }
    return net->links.out.count > 0 ? phrase : (phrase_t){"none"};
}

static phrase_t peer_reason(const weft_net_t *net, int rank)
{
    phrase_t reason = {""};
    const weft_hop_t *hop = net->peers[rank] != NULL ? net->peers[rank]->hops : NULL;
    for (; hop != NULL && reason.text[0] == '\0'; hop = hop->sibling) {
        reason = hop->liveness.state != WEFT_HOP_ALIVE ? hop_reason(hop) : reason;
    }
    return reason;
}

static phrase_t why_silent(const weft_net_t *net, const weft_net_wait_t *wait,
                           weft_net_time_t probed)
{
    phrase_t why = {""};
    const char *host = host_of(net, wait->rank);
    if (wait->silent_count > 1) {
        WEFT_APPEND(why.text, ", nor from %d other rank%s", wait->silent_count - 1,
                    weft_plural(wait->silent_count - 1));
    }
    if (weft_net_heard_on_host(net, net->config.members.hosts[wait->rank], probed) >= 0) {
        WEFT_APPEND(why.text,
                    ". Other ranks on %s answer, so it may be stopped, as in a debugger, or a "
                    "firewall may block its ports.",
                    host);
    } else if (wait->silent_count > 1 && weft_net_heard_on_host(net, WEFT_NO_VERTEX, probed) < 0) {
        WEFT_APPEND(why.text,
                    ". No other host answers: the network may be down, this host may be "
                    "cut off or behind a firewall, or they are stopped, as in a debugger.");
    } else {
        WEFT_APPEND(why.text,
                    ". It may be stopped, as in a debugger, or %s may be down, cut off or behind a "
                    "firewall.",
                    host);
    }
    return why;
}

static phrase_t why_stalled(const weft_net_t *net, const weft_stream_t *stream)
{
    phrase_t why = {""};
    if (weft_net_reinject_holds_back(stream)) {
        WEFT_APPEND(why.text,
                    ". Its route is out, and coll_weft_reinject allows its fragments no other. "
                    "Mend the route, or set that to all. Links out: %s.",
                    links_out(net).text);
    } else if (stream->reinject.no_route) {
        WEFT_APPEND(why.text, ". No route is left: a process on the way may be stopped, as in a "
                              "debugger, or a host may be down, cut off or behind a firewall.");
    } else {
        WEFT_APPEND(why.text, ". Its route answers probes: a process on it may be stopped, or a "
                              "link may lose large frames, as when MTUs differ.");
    }
    return why;
}

static unsigned long long seconds_since(const weft_net_t *net, weft_net_time_t moment)
{
    return (net->timer.now - moment) / WEFT_SECOND;
}

void weft_net_report_wait(weft_net_t *net, const weft_net_wait_t *wait, weft_net_time_t probed)
{
    if (atomic_load(&net->report.retired)) {
        return;
    }
    const int rank = net->config.members.rank;
    const bool stalled = wait->stream != NULL;
    net->config.log(
        "rank %d on %s has %s from rank %d on %s for %llu s%s%s Weft goes on waiting%s.", rank,
        host_of(net, rank), stalled ? "had no acknowledgement" : "heard nothing", wait->rank,
        host_of(net, wait->rank), seconds_since(net, wait->since),
        stalled ? why_stalled(net, wait->stream).text : why_silent(net, wait, probed).text,
        peer_reason(net, wait->rank).text,
        net->timer.partition_ns == 0
            ? "; coll_weft_partition_timeout would make the call fail instead"
            : " until coll_weft_partition_timeout");
}

void weft_net_report_return(weft_net_t *net, const weft_net_wait_t *wait)
{
    if (!atomic_load(&net->report.retired)) {
        net->config.log("rank %d on %s answers again, after %llu s.", wait->rank,
                        host_of(net, wait->rank), seconds_since(net, wait->since));
    }
}

static const char *advice(weft_net_t *net, int peer)
{
    weft_route_t route;
    if (!net->retransmits) {
        return "See Open MPI's own messages.";
    }
    if (weft_net_route_find(net, peer, &net->links.out, &route) != WEFT_OK) {
        return "Check that the process is running and that its host is up and connected, or raise "
               "coll_weft_partition_timeout to wait longer.";
    }
    return "A route is left: check that the process and its relays are running, and that "
           "coll_weft_reinject allows another route, or raise coll_weft_partition_timeout.";
}

void weft_net_report_unreachable(weft_net_t *net, int peer, const char *why)
{
    if (++net->report.dumps > MAX_DUMPS || atomic_load(&net->report.retired)) {
        return;
    }
    size_t fragments = 0;
    size_t bytes = 0;
    const weft_peer_t *known = net->peers[peer];
    for (int i = 0; known != NULL && i < known->stream_count; i++) {
        fragments += known->streams[i]->next_psn - known->streams[i]->acked_psn;
        bytes += known->streams[i]->pace.in_flight;
    }
    const int rank = net->config.members.rank;
    net->config.log("rank %d on %s cannot reach rank %d on %s: %s. Fragments outstanding: %zu, of "
                    "%zu bytes. Links out: %s.%s %s",
                    rank, host_of(net, rank), peer, host_of(net, peer), why, fragments, bytes,
                    links_out(net).text, peer_reason(net, peer).text, advice(net, peer));
}
