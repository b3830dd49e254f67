/* The nets' clients in a simulation: flows of fragments, checked as they arrive and are released.
 */
#ifndef TEST_NET_TRAFFIC_H
#define TEST_NET_TRAFFIC_H

#include "wires.h"

enum { MAX_FLOWS = 1200 };

#define RAILS "version 1\nlink h[0-3]:f0 s0 300Mb/s\nlink h[0-3]:f1 s1 100Mb/s\n"
#define FAST_RAILS "version 1\nlink h[0-2]:f0 s0 100Gb/s\nlink h[0-2]:f1 s1 25Gb/s\n"
#define STAR "version 1\nlink h[0-3]:f0 s0 400Mb/s\n"
#define RING                                                                                       \
    "version 1\nlink h0:f0 h1:f1 200Mb/s\nlink h1:f0 h2:f1 200Mb/s\nlink h2:f0 h3:f1 200Mb/s\n"    \
    "link h3:f0 h4:f1 200Mb/s\nlink h4:f0 h0:f1 200Mb/s\n"
/* Two switches with an uplink, and cables that go round each link. No rate is known. */
#define MIXED                                                                                      \
    "version 1\nlink h[0-2]:f0 s0\nlink h[3-5]:f0 s1\nlink s0 s1\n"                                \
    "link h0:f1 h3:f1\nlink h1:f1 h4:f1\nlink h2:f1 h5:f1\n"

typedef struct flow {
    int source;
    int destination;
    int count;    /* of fragments */
    size_t bytes; /* of each, if the stream takes so many; 0 for a seeded mixture */
    const weft_route_t *route;
    weft_traffic_t traffic;
    bool reduces;               /* its receiver lends no place */
    uint64_t pause;             /* between fragments */
    const struct flow *answers; /* if not NULL, sends a fragment for each that this has delivered */

    weft_stream_t *stream;
    uint64_t next_send;
    int sent;
    int received;
    int lent;
    int last_released;
    size_t bytes_received;
    uint64_t last_arrival;
    uint64_t longest_gap;
    bool refused; /* the destination is unreachable */
} flow_t;

typedef struct traffic {
    int flow_count;
    flow_t flows[MAX_FLOWS];
    uint64_t unreachable_at[MAX_RANKS]; /* when any rank first gave up on this one */
} traffic_t;

extern traffic_t traffic;

/* Opens the wires too. */
void traffic_open(const char *fabric, int ranks_per_host, bool source_routed, uint64_t seed);
void traffic_close(void);

/* Takes the fields before `stream`. */
flow_t *traffic_add(flow_t flow);

/* A small fragment every 10 ms. */
flow_t *traffic_trickle(int source, int destination, int seconds);
void traffic_trickle_between_all(int seconds);

void traffic_run_for(uint64_t duration);

/* Runs until all has arrived and been released. False if that takes longer than `patience`. */
bool traffic_finish(uint64_t patience);

#endif
