/* What the kernel knows of this process's TCP connections over the fabric's links. That covers
 * traffic that Weft never sees, such as the PML's, and a late receiver does not distort it.
 * Threading: one thread at a time. */
#ifndef WEFT_DIAG_TCP_FLOWS_H
#define WEFT_DIAG_TCP_FLOWS_H

#include "weft/core/context.h"
#include "weft/diag/figures.h"

/* Starts as zeros. */
typedef struct weft_tcp_flows {
    uint64_t sampled_ns;
    uint64_t due_ns;
    int capacity;
    uint64_t *backlog_ns; /* by descriptor */
} weft_tcp_flows_t;

/* Looks for connections that have a backlog, if that is due. It takes under 0.5% of the time. */
void weft_diag_tcp_flows_sample(weft_tcp_flows_t *flows);

/* Adds each connection that has carried bulk data to the links of its shortest route. */
void weft_diag_tcp_flows_read(const weft_tcp_flows_t *flows, const weft_context_t *context,
                              weft_link_figures_t *links);

void weft_diag_tcp_flows_clear(weft_tcp_flows_t *flows);

#endif
