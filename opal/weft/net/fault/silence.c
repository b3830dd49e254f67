/* Decides who tells the user that the job is waiting for a silent process, and when.
 *
 * Many processes may wait for the same one. Each claims the next round in a flooded record, and
 * only the one that is still its author at the next check prints. The intervals double. */
#include "weft/net/internal.h"

#define SILENCE_NS (UINT64_C(30) * WEFT_SECOND)

enum {
    CHECK_NS = 500 * WEFT_MS,
    /* Lets the neighbour of a silent relay name it, before the streams through it are reported. */
    STALL_DELAY_NS = 2 * WEFT_SECOND,
    HEAD_START_SHARE = 8, /* of an interval, for the last author, so that it reports again */
};

static bool is_long_silent(const weft_net_t *net, const weft_peer_t *peer)
{
    return peer->liveness.state != WEFT_PEER_ALIVE && !peer->unreachable &&
           net->timer.now - peer->liveness.queried_at >= SILENCE_NS;
}

static bool is_stalled(const weft_stream_t *stream)
{
    return stream->oldest != NULL && !stream->is_internal &&
           stream->net->timer.now - stream->reinject.last_ack >= SILENCE_NS + STALL_DELAY_NS;
}

/* The lowest silent rank, or else a stalled stream. Its `rank` is -1 if there is neither. */
static weft_net_wait_t find_wait(const weft_net_t *net)
{
    weft_net_wait_t wait = {.rank = -1};
    for (const weft_hop_t *hop = net->routing.hops; hop != NULL; hop = hop->next) {
        const weft_peer_t *peer = net->peers[hop->to.rank];
        if (hop == peer->hops && is_long_silent(net, peer) &&
            (wait.silent_count++ == 0 || hop->to.rank < wait.rank)) {
            wait.rank = hop->to.rank;
            wait.since = peer->liveness.queried_at;
        }
    }
    for (const weft_stream_t *at = net->streams; at != NULL && wait.rank < 0; at = at->next) {
        if (is_stalled(at)) {
            wait =
                (weft_net_wait_t){.rank = at->peer, .since = at->reinject.last_ack, .stream = at};
        }
    }
    return wait;
}

static bool is_over(const weft_net_t *net, const weft_net_wait_t *wait)
{
    return wait->stream != NULL ? !is_stalled(wait->stream)
                                : !is_long_silent(net, net->peers[wait->rank]);
}

/* A process that hears no other host always keeps its claim, and in a blackout all of them do. So
 * that they do not all print, they join in gradually: the first ranks of the first two hosts, and
 * then a few more in each round. */
static bool may_report(const weft_net_t *net, const weft_record_t *record)
{
    const weft_roster_t *members = &net->config.members;
    if (weft_net_heard_on_host(net, WEFT_NO_VERTEX, record->since) >= 0) {
        return true;
    }
    const int host = members->hosts[members->rank];
    int place = 0;
    for (int vertex = 0; vertex < host; vertex++) {
        place += weft_fabric_is_host(members->fabric, vertex);
    }
    for (int rank = 0; rank < members->rank; rank++) {
        place += members->hosts[rank] == host;
    }
    return place <= record->update.value;
}

static bool is_time_to_claim(const weft_net_t *net, const weft_record_t *record)
{
    const int round = record->update.value;
    const uint64_t interval = round > 0 ? SILENCE_NS << (round - 1) : SILENCE_NS;
    const bool yields = round > 0 && !weft_net_record_is_mine(net, record);
    return net->timer.now - record->since >= interval + (yields ? interval / HEAD_START_SHARE : 0);
}

static void check_silence(weft_net_t *net, weft_record_t *record)
{
    weft_silence_t *silence = &net->report.silence;
    const int round = record->update.value;
    const bool is_author = round > 0 && weft_net_record_is_mine(net, record);
    const bool returned = silence->reported && is_over(net, &silence->last_reported);
    if (returned && !net->peers[silence->last_reported.rank]->unreachable) {
        weft_net_report_return(net, &silence->last_reported);
    }
    silence->reported &= !returned;

    const weft_net_wait_t wait = find_wait(net);
    const bool won = silence->claimed && is_author;
    silence->claimed = false;
    if (is_author && (returned || wait.rank < 0)) {
        weft_net_record_publish(net, record, 0);
    } else if (won && may_report(net, record)) {
        weft_net_report_wait(net, &wait, record->since);
        silence->last_reported = wait;
        silence->reported = true;
    } else if (wait.rank >= 0 && is_time_to_claim(net, record)) {
        weft_net_record_publish(net, record, round + 1 < WEFT_SILENCE_ROUNDS ? round + 1 : round);
        silence->claimed = true;
    }
}

bool weft_net_silence_tick(weft_net_t *net)
{
    weft_record_t *record = weft_net_silence_record(net);
    if (net->timer.now - net->report.silence.checked >= CHECK_NS) {
        net->report.silence.checked = net->timer.now;
        check_silence(net, record);
    }
    return net->report.silence.reported ||
           (record->update.value > 0 && weft_net_record_is_mine(net, record));
}
