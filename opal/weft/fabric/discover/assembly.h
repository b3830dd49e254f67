/* A job's fabric while it is being assembled. Private to assemble.c and its steps. */
#ifndef WEFT_FABRIC_DISCOVER_ASSEMBLY_H
#define WEFT_FABRIC_DISCOVER_ASSEMBLY_H

#include "weft/fabric/discover/assemble.h"
#include "weft/fabric/discover/network.h"

/* How one interface is being used. */
typedef struct weft_interface_state {
    int network; /* the best that it is on, or -1 */
    int link;    /* a link that uses it, or -1 */

    /* For the first interface on a wire. */
    bool taken;               /* a link has claimed the wire */
    bool misplaced;           /* the file is wrong about where it leads */
    uint64_t bits_per_second; /* if so, the rate that the file gives it */
} weft_interface_state_t;

typedef struct weft_assembly {
    const weft_job_hosts_t *hosts;
    weft_networks_t networks;
    weft_interface_state_t **states; /* by host, then by interface */
    bool *named;                     /* by host: whether the site has it */
    weft_fabric_t *fabric;
    weft_port_usage_t usage;
    int *islands;         /* sets of vertices, with room for all that may be added */
    weft_arena_t arena;   /* for all the steps */
    weft_status_t status; /* the first failure, after which nothing is added */
} weft_assembly_t;

/* One end of a link that is being added. */
typedef struct weft_link_end {
    int vertex;
    const weft_interface_t *interface; /* NULL at a switch, or where there is none */
} weft_link_end_t;

weft_interface_state_t *weft_fabric_assembly_state(const weft_assembly_t *assembly,
                                                   weft_link_end_t link_end);

/* The state of the first interface on that end's wire. */
weft_interface_state_t *weft_fabric_assembly_wire(const weft_assembly_t *assembly,
                                                  weft_link_end_t link_end);

/* The link from `link_end` to a switch, or NULL. */
const weft_link_t *weft_fabric_assembly_uplink(const weft_assembly_t *assembly,
                                               weft_link_end_t link_end);

static inline int weft_fabric_uplink_switch(const weft_link_t *uplink)
{
    return uplink->vertex[uplink->port[0] != NULL];
}

/* Adds a vertex, under another name if `name` is in use. Returns 0 after a failure. */
int weft_fabric_assembly_add_vertex(weft_assembly_t *assembly, const char *name,
                                    weft_vertex_kind_t kind);

/* Adds `link` between two ends, whose interfaces fill in its ports and a rate that it lacks. */
void weft_fabric_assembly_add_link(weft_assembly_t *assembly, weft_link_t link, weft_link_end_t a,
                                   weft_link_end_t b);

/* The steps, in order. */

/* Adds what the site has between the job's hosts, on the interfaces that its ports mean. */
void weft_fabric_assembly_add_site(weft_assembly_t *assembly);

/* Attaches the hosts that the site does not name to the data networks. */
void weft_fabric_assembly_infer(weft_assembly_t *assembly);

/* Connects whatever islands are left. */
void weft_fabric_assembly_connect(weft_assembly_t *assembly);

/* Adds the links of ports with no carrier, where they would extend what is there. They start as
 * down, and nothing else was chosen by them, so a wrong guess costs no more than a message. */
void weft_fabric_assembly_add_unplugged(weft_assembly_t *assembly);

#endif
