/* Ordered, exactly-once streams of fragments between the processes of a job, over any ports.
 * Threading: callers hold the net's lock, unless a function says otherwise or only one thread ever
 * uses the net. None waits. */
#ifndef WEFT_NET_NET_H
#define WEFT_NET_NET_H

#include <stddef.h>

#include "weft/base/wait_queue.h"
#include "weft/fabric/epoch.h"
#include "weft/fabric/fabric.h"
#include "weft/net/thread.h"

typedef struct weft_net weft_net_t;
typedef struct weft_stream weft_stream_t;

typedef enum weft_traffic {
    WEFT_TRAFFIC_MULTICAST,
    WEFT_TRAFFIC_FIXED_ROUTE,
    WEFT_TRAFFIC_NEIGHBOR,
    WEFT_TRAFFIC_POINT_TO_POINT,
    WEFT_TRAFFIC_COUNT
} weft_traffic_t;

/* The client's header, which travels with a fragment and means nothing to the net. */
typedef struct weft_label {
    uint64_t words[4];
} weft_label_t;

/* The whole buffer that a fragment lies in. An adapter registers it at once, since a registration
 * cache that is given one piece after another registers all the earlier ones again each time. */
typedef struct weft_region {
    const void *base;
    size_t bytes;
} weft_region_t;

/* A place that a client lends for a fragment. */
typedef struct weft_net_loan {
    void *token; /* for `released`; or NULL if the client need not be told */
    weft_region_t region;
} weft_net_loan_t;

typedef struct weft_fragment {
    weft_label_t label;
    const void *data;
    size_t bytes; /* may be 0 */
    /* If not NULL, the fragment is copied, and this writes the copy's bytes. */
    void (*fill)(const struct weft_fragment *fragment, void *copy);
    weft_traffic_t traffic;
    bool urgent; /* it waits for no window or credit, and may always detour */
    bool copied; /* whatever its size, so that it is never pending in a net that retransmits */
    /* It takes only capacity that other fragments leave unused, at the source and at relays. */
    bool scavenges;
    /* Around `data`, or empty. Only where weft_net_can_offer: the receiver's adapter may then read
     * the fragment where it lies, and it is pending until it has arrived. */
    weft_region_t region;
    void *token; /* for `released` */
} weft_fragment_t;

/* A fragment goes to the client with its sender's id. Each client has streams of its own, so one
 * cannot block another, but all share the links' windows. */
typedef enum weft_net_client_id {
    WEFT_NET_CLIENT_COLL,
    WEFT_NET_CLIENT_P2P,
    WEFT_NET_CLIENT_SURVEY, /* the net's own: see rate/survey.h */
    WEFT_NET_CLIENT_COUNT
} weft_net_client_id_t;

/* Called with the lock held, by whichever thread drives the net, for whichever client. Only
 * `polled`, `reply` and `background` may call the net. */
typedef struct weft_net_client {
    void *context;
    /* Its traffic is the net's own, and not the job's. That is left out of the counters, is
     * acknowledged at once and may always detour; nobody waits for it, or gives up over it. */
    bool is_internal;
    /* Takes the next fragment of one of `peer`'s streams. `data` is aligned to 16 bytes and valid
     * during the call, or is what `landing` returned. */
    void (*arrived)(void *context, int peer, const weft_label_t *label, const void *data,
                    size_t bytes);
    /* Where the fragment that is about to arrive belongs, or NULL if it has no place. Without a
     * `loan`, the net is about to copy it there. With one, a port is still to receive it, and may
     * fail to. The place is then the port's until it is released, before the fragment arrives. */
    void *(*landing)(void *context, int peer, const weft_label_t *label, size_t bytes,
                     weft_net_loan_t *loan);
    /* Returns a fragment that was WEFT_PENDING, in its stream's order; or a place that was lent. */
    void (*released)(void *context, void *token, size_t bytes);
    /* `peer` has acknowledged nothing for partition_timeout, or a reliable port has failed. Sends
     * to it fail from now on. Fragments that may not have arrived are released only after this
     * call, as the ports let go of them. */
    void (*unreachable)(void *context, int peer);
    /* A poll has had events, so windows may have opened. May be NULL. */
    void (*polled)(void *context);
    /* Acknowledgements are about to leave. Fragments that are sent now carry them for nothing.
     * May be NULL. */
    void (*reply)(void *context);
    /* The client's own work on the monitor thread, after each weft_net_progress there. It may
     * release the lock for a while, and must then return 0. Returns how many nanoseconds the
     * monitor may sleep. May be NULL. */
    uint64_t (*background)(void *context, int net_events);
} weft_net_client_t;

/* The proof of a source-routed net's links, which is optional. It comes before the first
 * weft_net_progress, and needs no client. Nothing is judged or printed, and no timer runs. */

/* Sends a probe to process `rank` over one hop: `route` crosses switches only. Calling again
 * repeats it, on a new connection if the last one failed. WEFT_UNREACHABLE if either end lacks its
 * port, or if the port refused the probe. */
weft_status_t weft_net_prove(weft_net_t *net, int rank, const weft_route_t *route, bool padded);

/* Whether that probe's echo has come. */
bool weft_net_proved(const weft_net_t *net, int rank, const weft_route_t *route, bool padded);

/* Polls the ports and echoes probes. Other frames are kept for the first weft_net_progress.
 * Returns the number of events. */
int weft_net_answer(weft_net_t *net);

/* Ends the proof, and forgets the probes that got no answer. `down` is by link, and equal on all
 * ranks. Those links start as down, without a line, and are taken back if they answer later. */
void weft_net_begin(weft_net_t *net, const bool *down);

/* Copies `client`. Attach before the first weft_net_progress: frames for an absent client are
 * rejected, and a reliable port does not send them again. */
void weft_net_attach(weft_net_t *net, weft_net_client_id_t id, const weft_net_client_t *client);

/* Replaces a shortest route by one from a near port, if that is as short and as fast. */
void weft_net_route_prefer_near(weft_net_t *net, int peer, weft_route_t *route);

/* Lets the host's processes divide the windows of its RDMA links among those that are sending. Each
 * passes the same `count` counters, which start at 0, before it sends. They must outlive the net.
 */
void weft_net_share_windows(weft_net_t *net, atomic_int *senders, int count);

/* Any thread. It lives as long as the net. */
weft_net_lock_t *weft_net_get_lock(weft_net_t *net);

/* Starts the monitor thread, unless only the application's threads may drive this net. Returns an
 * errno value. Neither this nor the next two needs the lock. */
int weft_net_monitor_start(weft_net_t *net);

/* Makes the monitor, if there is one, call `background` soon. */
void weft_net_monitor_wake(weft_net_t *net);

/* Must come before any client is freed, and without the lock. Accepts NULL. */
void weft_net_monitor_stop(weft_net_t *net);

/* The client's stream to job rank `peer` that prefers `route`, or a shortest one if that is NULL.
 * Asking again is cheap and gives the same stream; the net owns it. `peer` may be on this host. */
weft_status_t weft_net_stream_get(weft_net_t *net, weft_net_client_id_t client, int peer,
                                  const weft_route_t *route, weft_stream_t **stream);

/* The most bytes to put in the stream's next fragment. At least WEFT_MAX_FUSED_UNIT, 256. */
size_t weft_net_stream_fragment_bytes(const weft_stream_t *stream);

/* How many of `ready` bytes would go better as one long fragment, or 0. Such a one is not copied,
 * but leaves only when the peer calls MPI. */
size_t weft_net_stream_rendezvous_bytes(const weft_stream_t *stream, size_t ready);

/* Any thread: whether some port can send a fragment from its region without a copy. */
bool weft_net_can_offer(const weft_net_t *net);

/* Whether its fragments pass through another host. */
bool weft_net_stream_is_relayed(const weft_stream_t *stream);

/* An estimate of the seconds until what is in flight, and `bytes` more, would have arrived. */
double weft_net_stream_delay(const weft_stream_t *stream, size_t bytes);

/* Whether no link of the route that the stream prefers is suspect or down. */
bool weft_net_stream_is_live(const weft_stream_t *stream);

/* Whether a link of that route has been measured to be below its stated rate. */
bool weft_net_stream_is_slowed(const weft_stream_t *stream);

/* For the client's senders that the stream has refused. It is unlinked when the net is destroyed.
 */
weft_wait_queue_t *weft_net_stream_wait_queue(weft_stream_t *stream);

/* Whether all that the stream has sent is acknowledged. May be called from `unreachable`. */
bool weft_net_stream_is_idle(const weft_stream_t *stream);

/* WEFT_OK: the fragment needs nothing more of the caller, who may leave MPI.
 * WEFT_PENDING: the caller must keep its data, and keep driving, until `released`.
 * WEFT_AGAIN: a link's window or the stream's credit is used up, and nothing was taken.
 * While a stream has a fragment pending, so are its later ones, unless urgent or copied. */
weft_status_t weft_net_stream_send(weft_stream_t *stream, const weft_fragment_t *fragment);

/* Polls the ports and runs the timers. Returns the number of events. */
int weft_net_progress(weft_net_t *net);

/* Whether all that was sent is acknowledged or given up. Hurries the acknowledgements. */
bool weft_net_drained(weft_net_t *net);

/* Any thread, when the job is ending: peers may close now, so their silence is not reported. */
void weft_net_retire(weft_net_t *net);

/* The links that this process believes to be down, or has measured rates for. Valid until the net
 * is next driven, unless it is retained. Short of memory, it may be out of date. */
weft_epoch_t *weft_net_epoch(weft_net_t *net);

/* Any thread: the links that weft_net_begin was given, which never change. */
weft_epoch_t *weft_net_first_epoch(const weft_net_t *net);

/* Prepares to sleep: returns how many nanoseconds may pass before the timers need
 * weft_net_progress, or 0 if there is work now. Until then, work makes the descriptor readable. */
#define WEFT_NET_NO_TIMEOUT UINT64_C(3600000000000) /* an hour: there is nothing to time */
uint64_t weft_net_arm(weft_net_t *net);

/* The descriptor to sleep on, or -1 if only the application's threads may drive this net. */
int weft_net_descriptor(const weft_net_t *net);

/* Accepts NULL. */
void weft_net_destroy(weft_net_t *net);

#endif
