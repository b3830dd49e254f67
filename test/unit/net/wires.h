/* A simulated cluster: real nets on fake ports, in virtual time. All that happens follows from the
 * seed. A rank is driven only when weft_net_arm says that a sleeping thread would wake. */
#ifndef TEST_NET_WIRES_H
#define TEST_NET_WIRES_H

#include "weft/net/counters.h"
#include "weft/net/port.h"

enum { MAX_RANKS = 40, MAX_LINKS = 1200, MAX_PORTS = 9 };

#define MS UINT64_C(1000000)

/* Chances are in percent. */
typedef struct weather {
    int loss;
    int datagram_loss; /* on top of that */
    int duplication;
    int delay;    /* of up to `longest_delay`, which reorders frames */
    int deferral; /* of a port reading a packet only after `send` has returned */
    uint64_t longest_delay;
    bool queueing;   /* a port holds each packet until its wire is free */
    int unpinnable;  /* of a region */
    bool unreadable; /* every read fails */
    size_t mtu;      /* longer payloads are lost; or 0 */
} weather_t;

typedef struct wires {
    uint64_t random;
    uint64_t now;
    weather_t weather;
    uint64_t rates[MAX_LINKS]; /* in bits per second, if not as the fabric says */
    int stalls[MAX_LINKS]; /* the chance that a frame holds the link up, as a lost packet does TCP
                            */
    bool cut[MAX_LINKS];
    bool jammed[2 * MAX_LINKS];            /* arcs that are cut in their own direction only */
    bool firewalled[MAX_RANKS][MAX_PORTS]; /* nothing reaches the port */
    bool portless[2 * MAX_LINKS];          /* arcs that leave a host through no port */
    bool forwards;                         /* the kernels route datagrams along shortest routes */
    bool failing;                          /* ports hand back the packets that they hold as lost */
    bool proving[MAX_RANKS];               /* the rank only answers probes */
    const char *reason;                    /* that ports give */
    bool writes_late; /* a bug to plant: a read that was reset goes on after it is handed back */
    /* Is told before a read writes to a place that is not in an arena. May be NULL. */
    void (*writing)(const void *place);
    uint64_t stopped_until[MAX_RANKS];
    int reinject;
    int reroute_timeout;
    int drop_timeout;
    int partition_timeout;

    weft_fabric_t *fabric;
    weft_roster_t members; /* as rank 0 sees them */
    int hosts[MAX_RANKS];
    weft_net_t *nets[MAX_RANKS];

    size_t frames;
    size_t resets;             /* of connections */
    size_t carried[MAX_LINKS]; /* payload bytes */
    size_t cancelled_reads;
    int pins;           /* that are held */
    size_t most_memory; /* of any net */
    char log[16384];
    const char *violation; /* the first, or NULL */
} wires_t;

extern wires_t wires;

/* Set before wires_open: the nets measure their links, and ranks poll instead of sleeping. */
extern bool wires_adapt;

/* Likewise: the nets have ports for datagrams too. */
extern bool wires_datagrams;

/* Likewise: the ports pin and read memory. */
extern bool wires_rdma;

/* Likewise: the first port of each odd rank is far from it. */
extern bool wires_far;

/* `fabric` is the text of a fabric file. Without `source_routed`, frames take shortest routes. */
void wires_open(const char *fabric, int ranks_per_host, bool source_routed, uint64_t seed);
void wires_close(void);

/* In [0, bound). */
uint64_t wires_random(uint64_t bound);

/* The first link between the vertices of these names. */
int wires_link(const char *a, const char *b);

/* Cuts or mends every link of the vertex of this name. */
void wires_cut_all(const char *name, bool cut);

void wires_require(bool holds, const char *violation);

/* Moves to the next moment at which something happens, but not past `limit`, and drives the ranks
 * that it wakes. Calls `after` for each one that had events. */
void wires_step(uint64_t limit, void (*after)(int rank));

/* How many times `text` is in the log. */
int wires_said(const char *text);

/* The links that a rank believes to be down, and the first of them, or 0. */
int wires_down_count(int rank, int *first);

#endif
