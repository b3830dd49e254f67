/* Reinjection: streams go round the links that are out, and send again what may have been lost. */
#ifndef WEFT_NET_FAULT_REINJECT_H
#define WEFT_NET_FAULT_REINJECT_H

#include "weft/net/path.h"
#include "weft/net/pool.h"

typedef struct weft_stream_reinject {
    weft_net_path_t detour;
    uint32_t generation;         /* of the link table that the path was chosen by */
    bool no_route;               /* its path is out, and there is no other */
    bool throttled;              /* the congestion window holds back fragments to be resent */
    bool reads_fail;             /* offers keep timing out on this path, though it answers */
    weft_net_time_t last_ack;    /* or when it last went from idle to busy */
    weft_net_time_t last_resend; /* likewise */
    int resends;                 /* since the last acknowledgement */
} weft_stream_reinject_t;

/* Chooses the stream's path from the present link states. */
void weft_net_reinject_reroute(weft_stream_t *stream);
/* Whether the fragment may leave on the stream's path now. */
bool weft_net_reinject_allows(const weft_stream_t *stream, const weft_net_buffer_t *buffer);
/* Whether coll_weft_reinject keeps one of the stream's fragments off its path. */
bool weft_net_reinject_holds_back(const weft_stream_t *stream);
/* Marks the stream's unacknowledged fragments as lost. The tick sends them. */
void weft_net_reinject_all(weft_stream_t *stream);
/* The same for the one fragment that a NACK names. */
void weft_net_reinject_nacked(weft_stream_t *stream, uint32_t psn);
/* Returns whether the stream needs more ticks. */
bool weft_net_reinject_tick(weft_stream_t *stream);

#endif
