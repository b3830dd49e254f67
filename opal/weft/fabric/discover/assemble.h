/* A job's fabric, from what a site's fabric says of its hosts and from their interfaces. */
#ifndef WEFT_FABRIC_DISCOVER_ASSEMBLE_H
#define WEFT_FABRIC_DISCOVER_ASSEMBLE_H

#include "weft/fabric/discover/interface.h"
#include "weft/fabric/fabric.h"

/* The first end of a link that is of some kind. `port` points into its host's interfaces. */
typedef struct weft_port_example {
    bool found;
    int host;
    const weft_interface_t *port;
} weft_port_example_t;

/* The kinds of port that a fabric's links are on. */
typedef struct weft_port_usage {
    weft_port_example_t rdma;
    weft_port_example_t tcp;
    weft_port_example_t secondary;    /* in a subnet that is not its interface's first */
    weft_port_example_t many_devices; /* on a host with more than WEFT_MANY_DEVICES */
    weft_port_example_t unplugged;    /* that no file names, and that has no carrier */
    weft_port_example_t missing;      /* "*"; its `port` is NULL */
} weft_port_usage_t;

typedef struct weft_job_hosts {
    int count;
    const weft_interfaces_t *at;
    const weft_fabric_t *site; /* or NULL */
    const char *site_path;
    void (*warn)(const char *format, ...) __attribute__((format(printf, 1, 2))); /* or NULL */
    weft_port_usage_t *usage; /* is filled in, unless NULL */
    bool without_unplugged;   /* no link could be marked as down, so none is to be guessed */
} weft_job_hosts_t;

/* Makes a finished and connected fabric in which host i is vertex i. Equal input gives an equal
 * fabric. A port is "*" where a host has no usable interface for it. Fails only for lack of
 * memory. */
weft_status_t weft_fabric_assemble(const weft_job_hosts_t *hosts, weft_fabric_t **fabric);

/* Marks the ports that the site's file gives this host as usable. Call before filtering. */
weft_status_t weft_fabric_trust_site_ports(const weft_fabric_t *site,
                                           weft_interfaces_t *interfaces);

#endif
