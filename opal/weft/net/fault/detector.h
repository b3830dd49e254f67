/* The failure detector. liveness.c finds the hops that are silent, and diagnose.c finds out why. A
 * probe, plain or padded, always goes over one hop. A query is a request for a sign of life that is
 * relayed to a peer over some other route. */
#ifndef WEFT_NET_FAULT_DETECTOR_H
#define WEFT_NET_FAULT_DETECTOR_H

#include "weft/net/port.h"
#include "weft/net/timer.h"

/* Any frame that arrives over a hop makes it ALIVE. */
typedef enum weft_hop_state {
    WEFT_HOP_ALIVE,   /* to WAITING on sending a frame that needs an answer */
    WEFT_HOP_WAITING, /* to PARKED after drop_timeout */
    WEFT_HOP_PARKED,  /* its connection was reset, and it carries only occasional probes */
} weft_hop_state_t;

/* What is known of why a hop might be silent. */
typedef enum weft_diagnosis {
    /* To PROBING after half a reroute_timeout of silence. */
    WEFT_DIAGNOSIS_NONE,
    /* Indirect probes are out. After as long again a link is suspected, and it is back to NONE. */
    WEFT_DIAGNOSIS_PROBING,
    /* From any state, while a link of the hop is suspect or down, whoever found that. */
    WEFT_DIAGNOSIS_LINK_OUT,
    /* As LINK_OUT, while the peer answers on another route: evidence to declare the link down. */
    WEFT_DIAGNOSIS_CONFIRMING,
} weft_diagnosis_t;

/* Any frame from a peer, on any route, makes it ALIVE. */
typedef enum weft_peer_state {
    WEFT_PEER_ALIVE,   /* to QUERIED when a hop to it is silent or out */
    WEFT_PEER_QUERIED, /* to SILENT after reroute_timeout */
    WEFT_PEER_SILENT,  /* stopped or cut off, so its silence is no evidence against a link */
} weft_peer_state_t;

/* A hop's probes and echoes of one size. */
typedef struct weft_probing {
    bool sent;   /* in the proof */
    bool echoed; /* ever */
    bool owes_echo;
    uint32_t echo_generation; /* from the probe that it answers */
} weft_probing_t;

typedef struct weft_hop_liveness {
    weft_hop_state_t state;
    bool was_heard;
    weft_net_time_t waiting_since; /* unless ALIVE */
    weft_net_time_t last_reset;    /* if PARKED */
    weft_diagnosis_t diagnosis;
    weft_net_time_t diagnosis_since;
    int confirmations; /* queries answered while CONFIRMING */

    weft_net_time_t last_probe;
    weft_net_time_t stuck_since; /* the port has held packets and handed none back; or 0 */
    weft_probing_t plain;
    weft_probing_t padded;
    bool owes_padded_probe;
    uint32_t sent_generation;      /* up to which the last probe carried link updates */
    uint32_t confirmed_generation; /* by an echo */
} weft_hop_liveness_t;

typedef struct weft_peer_liveness {
    weft_peer_state_t state;
    weft_net_time_t queried_at; /* unless ALIVE */
    weft_net_time_t last_heard;
    /* When a process or a switch comes back, its connections return one by one, as address
     * resolution and handshakes are retried. Until then, those that lag are no evidence. */
    weft_net_time_t grace_until;
    bool query_answered; /* since that was last looked at */
} weft_peer_liveness_t;

typedef struct weft_net_detector {
    uint32_t ticked_generation; /* of the link table, at the last tick */
    weft_net_time_t last_retry;
    weft_net_time_t last_wake;     /* of dormant ports */
    weft_net_time_t grace_until;   /* as a peer's, but for all */
    uint64_t longest_handshake_ns; /* that any hop's first answer has taken */
} weft_net_detector_t;

/* liveness.c */

/* Notes a frame that is leaving, and needs an answer. */
void weft_net_liveness_await(weft_net_t *net, weft_hop_t *hop);
/* Notes any frame that has arrived, and handles probes and echoes. */
void weft_net_liveness_heard(weft_net_t *net, const weft_frame_t *frame, const void *payload);
/* Makes the hop ALIVE: no answer is awaited any more. */
void weft_net_liveness_clear(weft_net_t *net, weft_hop_t *hop);
/* Sends the echoes that the hop owes, if any. */
void weft_net_liveness_send_echo(weft_net_t *net, weft_hop_t *hop);
weft_status_t weft_net_liveness_probe_padded(weft_net_t *net, weft_hop_t *hop);
void weft_net_liveness_probe(weft_net_t *net, weft_hop_t *hop);
/* Queries the peer at the far end of a silent hop. */
void weft_net_liveness_query(weft_net_t *net, const weft_hop_t *silent);
/* When a grace period that starts now ends. */
weft_net_time_t weft_net_grace_end(const weft_net_t *net);
/* Returns whether it needs more ticks. */
bool weft_net_liveness_tick(weft_net_t *net);

/* carrier.c */

/* Returns whether it needs more ticks. */
bool weft_net_carrier_tick(weft_net_t *net);

/* Takes the address of another process's port that has woken. */
void weft_net_carrier_learn(weft_net_t *net, weft_port_address_t owner, const void *address,
                            size_t bytes);

/* diagnose.c */

void weft_net_diagnosis_set(weft_net_t *net, weft_hop_t *hop, weft_diagnosis_t diagnosis);
/* Probes other processes over parts of a silent hop, which becomes PROBING. */
void weft_net_diagnose_probe_indirectly(weft_net_t *net, weft_hop_t *hop);
/* Takes a silent hop's diagnosis a step further. */
void weft_net_diagnose_tick(weft_net_t *net, weft_hop_t *hop);
/* Probes over every link of this host, used or not. That spreads link updates round any gap, and
 * tries a suspect link in case the hop that named it stays silent for another reason. */
void weft_net_diagnose_probe_own_links(weft_net_t *net);
/* A neighbour on `host`, or on any other for WEFT_NO_VERTEX, that was heard since then; or -1. */
int weft_net_heard_on_host(const weft_net_t *net, int host, weft_net_time_t since);

#endif
