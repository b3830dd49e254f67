/* A job's fabric, from what a site's fabric says of its hosts and from their interfaces. */
#ifndef WEFT_FABRIC_ASSEMBLE_H
#define WEFT_FABRIC_ASSEMBLE_H

#include "weft/fabric/fabric.h"
#include "weft/fabric/interface.h"

typedef struct weft_job_hosts {
    int count;
    const weft_interfaces_t *at;
    const weft_fabric_t *site; /* or NULL */
    const char *site_path;
    void (*warn)(const char *format, ...) __attribute__((format(printf, 1, 2))); /* or NULL */
} weft_job_hosts_t;

/* Makes a finished and connected fabric in which host i is vertex i. Equal input gives an equal
 * fabric. A port is "*" where a host has no usable interface for it, and keeps the site's name
 * where the host has no such interface. Fails only for lack of memory. */
weft_status_t weft_fabric_assemble(const weft_job_hosts_t *hosts, weft_fabric_t **fabric);

/* Takes the site's word that the ports which it gives this host work. Call before publishing. */
weft_status_t weft_fabric_vouch(const weft_fabric_t *site, weft_interfaces_t *interfaces);

#endif
