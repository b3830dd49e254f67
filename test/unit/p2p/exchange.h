/* Messages between the ranks of a simulated cluster. Each is checked as it arrives: once, whole,
 * and in its channel's order. */
#ifndef TEST_P2P_EXCHANGE_H
#define TEST_P2P_EXCHANGE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../net/wires.h"
#include "weft/p2p/p2p.h"

enum { KIB = 1024, MIB = 1024 * KIB };

typedef struct member {
    weft_p2p_t *p2p;
    bool computes; /* it takes no events, though its net is driven */
    int received;
    int lent;      /* messages that it has yet to get back */
    int lost_peer; /* of the failure event, or -1 */
} member_t;

extern member_t members[MAX_RANKS];

/* Opens the wires too. */
void exchange_open(const char *fabric, int ranks_per_host, uint64_t seed);
void exchange_close(void);

/* `bytes` includes `head_bytes`. Every other message wants an event. */
void exchange_send(int source, int destination, weft_channel_t channel, size_t head_bytes,
                   size_t bytes);

/* It is checked as soon as its sender has it back. */
void exchange_put(int source, int destination, size_t bytes);

/* In pieces of 256 KiB, as ob1 would. */
void exchange_send_bulk(int source, int destination, size_t bytes);

void exchange_run_for(uint64_t duration);

/* Runs until every message has arrived and been handed back. Returns how long that took. */
uint64_t exchange_finish(void);

#endif
