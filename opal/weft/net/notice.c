/* The lines that tell users of faults. */
#include <stdio.h>
#include <string.h>

#include "weft/base/words.h"
#include "weft/net/state.h"

enum {
    FREE_REPORTS = 16, /* of one link; after that, only every power of two */
    MAX_DUMPS = 8,
};

typedef struct phrase {
    char text[384];
} phrase_t;

/* The end that `arc` leaves, as in a fabric file. */
static void append_end(phrase_t *phrase, const weft_net_t *net, weft_arc_t arc)
{
    const weft_fabric_t *fabric = net->config.members.fabric;
    WEFT_APPEND(phrase->text, "%s", fabric->vertices[weft_arc_tail(fabric, arc)].name);
    if (weft_arc_port(fabric, arc) != NULL) {
        WEFT_APPEND(phrase->text, ":");
        WEFT_APPEND(phrase->text, "%s", weft_arc_port(fabric, arc));
    }
}

static void append_ends(phrase_t *phrase, const weft_net_t *net, weft_arc_t first, weft_arc_t last,
                        const char *between)
{
    append_end(phrase, net, first);
    WEFT_APPEND(phrase->text, "%s", between);
    append_end(phrase, net, weft_arc_reverse(last));
}

static phrase_t link_name(const weft_net_t *net, int link)
{
    phrase_t name = {""};
    append_ends(&name, net, 2 * link, 2 * link, " - ");
    return name;
}

static phrase_t new_route(weft_net_t *net, int peer)
{
    weft_route_t route;
    if (weft_net_route(net, peer, &net->out, &route) != WEFT_OK || route.length == 0) {
        return (phrase_t){"no other route is left"};
    }
    phrase_t phrase = {"the route is now"};
    for (int i = 0; i < route.length; i++) {
        WEFT_APPEND(phrase.text, " ");
        append_end(&phrase, net, route.arcs[i]);
    }
    WEFT_APPEND(phrase.text, " ");
    append_end(&phrase, net, weft_arc_reverse(route.arcs[route.length - 1]));
    return phrase;
}

/* Notes that the link's present status is being reported, and says whether to print that. */
static bool is_worth_a_line(weft_net_t *net, weft_link_state_t *link)
{
    if (link->reported == (weft_link_status_t) link->news.status) {
        return false;
    }
    link->reported = (weft_link_status_t) link->news.status;
    const unsigned reports = ++link->reports;
    return (reports <= FREE_REPORTS || (reports & (reports - 1)) == 0) &&
           !atomic_load(&net->retired);
}

static const char *flapping(const weft_link_state_t *link)
{
    return link->reports >= FREE_REPORTS ? " It is flapping, so most of its events go unsaid." : "";
}

void weft_notice_fault(weft_net_t *net, int link, const weft_hop_t *hop)
{
    weft_link_state_t *state = &net->links[link];
    if (!is_worth_a_line(net, state)) {
        return;
    }
    phrase_t ends = {""};
    append_ends(&ends, net, hop->arcs[0], hop->arcs[hop->route.length - 1], " has not heard from ");
    const bool down = state->news.status == WEFT_LINK_DOWN;
    net->config.log("link %s is %s: %s for %llu ms; %s.%s%s", link_name(net, link).text,
                    down ? "down" : "suspect", ends.text,
                    (unsigned long long) ((net->moment - hop->asked) / WEFT_MS),
                    new_route(net, hop->to.rank).text,
                    down ? " Check the cable and the ports at its ends." : "", flapping(state));
}

void weft_notice_healed(weft_net_t *net, int link)
{
    weft_link_state_t *state = &net->links[link];
    if (is_worth_a_line(net, state)) {
        net->config.log("link %s is up: it answers again, and is back in use.%s",
                        link_name(net, link).text, flapping(state));
    }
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
    for (int i = 0; i < net->out.count; i++) {
        WEFT_APPEND(phrase.text, "%s", i > 0 ? ", " : "");
        WEFT_APPEND(phrase.text, "%s", link_name(net, net->out.links[i]).text);
    }
    return net->out.count > 0 ? phrase : (phrase_t){"none"};
}

static const char *cure(weft_net_t *net, int peer)
{
    weft_route_t route;
    if (!net->config.steerable) {
        return "See Open MPI's own messages.";
    }
    if (weft_net_route(net, peer, &net->out, &route) != WEFT_OK) {
        return "Mend those links, or raise coll_weft_partition_timeout to wait longer.";
    }
    return "A route is left: check that the process and its relays are running, and that "
           "coll_weft_reinject allows another route.";
}

void weft_notice_unreachable(weft_net_t *net, int peer, const char *why)
{
    if (++net->dumps > MAX_DUMPS || atomic_load(&net->retired)) {
        return;
    }
    size_t fragments = 0;
    size_t bytes = 0;
    const weft_peer_t *known = net->peers[peer];
    for (int i = 0; known != NULL && i < known->stream_count; i++) {
        fragments += known->streams[i]->sequence - known->streams[i]->acknowledged;
        bytes += known->streams[i]->in_flight;
    }
    const int rank = net->config.members.rank;
    net->config.log("rank %d on %s cannot reach rank %d on %s: %s. Fragments outstanding: %zu, of "
                    "%zu bytes. Links out: %s. %s",
                    rank, host_of(net, rank), peer, host_of(net, peer), why, fragments, bytes,
                    links_out(net).text, cure(net, peer));
}
