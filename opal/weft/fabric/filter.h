/* Which interfaces a job may use. A list is as for btl_tcp_if_include: names and subnets, parted by
 * commas. What names an interface also names the RDMA port on its wire. */
#ifndef WEFT_FABRIC_FILTER_H
#define WEFT_FABRIC_FILTER_H

#include "weft/fabric/interface.h"

/* Any list may be NULL or empty. */
typedef struct weft_filter {
    const char *include; /* coll_weft_if_include */
    const char *exclude; /* coll_weft_if_exclude */
    const char *launcher;
    const char *transport;
} weft_filter_t;

enum { WEFT_FILTER_ITEM_BYTES = 64 };

/* Sets the interfaces' flags. Fails if `include` or `exclude` is malformed, or leaves no port. */
weft_status_t weft_filter_apply(const weft_filter_t *filter, weft_interfaces_t *interfaces,
                                weft_error_t *error);

/* Whether an item of `list` matches nothing on any of the hosts; if so, copies it to `item`. */
bool weft_filter_unmatched(const char *list, const weft_interfaces_t *hosts, int host_count,
                           char item[WEFT_FILTER_ITEM_BYTES]);

#endif
