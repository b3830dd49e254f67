/* A process's business card: the one record that it publishes before the start-up fence. From the
 * cards alone, every rank reaches the same decision on whether Weft runs, and the same picture of
 * the job. */
#ifndef WEFT_CORE_CARD_H
#define WEFT_CORE_CARD_H

#include "weft/base/cpu_share.h"
#include "weft/core/config.h"
#include "weft/core/runtime.h"
#include "weft/fabric/discover/interface.h"
#include "weft/fabric/place.h"
#include "weft/gpu/driver.h"
#include "weft/shm/segment.h"

/* What must be the same on all ranks. */
typedef enum weft_term {
    WEFT_TERM_BUILD,
    WEFT_TERM_PRIORITY,
    WEFT_TERM_RULES,
    WEFT_TERM_HIERARCHY,
    WEFT_TERM_FABRIC,
    WEFT_TERM_PATH,
    WEFT_TERM_POINT_TO_POINT,
    WEFT_TERM_THREADS,
    WEFT_TERM_REPRODUCIBLE,
    WEFT_TERM_ADAPT,
    WEFT_TERM_REPORT,
    WEFT_TERM_OBSERVE,
    WEFT_TERM_DEVICE_REDUCE,
    WEFT_TERM_COUNT
} weft_term_t;

enum { WEFT_HOST_NAME_BYTES = 128 };

/* It travels as the two names, each with its NUL; all from `terms` on; and then an objection or the
 * interfaces. The host's name stays first in every release, so that any build can say where another
 * runs. */
typedef struct weft_card {
    char host[WEFT_HOST_NAME_BYTES];
    char node[WEFT_HOST_NAME_BYTES]; /* the launcher's name for the host, if that is another */
    bool exists;
    weft_interfaces_t interfaces; /* only on the first rank of each of several hosts */

    uint64_t terms[WEFT_TERM_COUNT];
    uint64_t random;
    weft_segment_address_t segment;
    weft_segment_address_t store; /* only on a host's first rank */
    weft_cpu_share_t cpus;
    weft_place_t place;    /* its host is the lowest rank that the launcher put there */
    weft_gpu_driver_t gpu; /* looked for only if some component may take device pointers */
    bool has_ucc;
    bool has_btl;
    bool objects; /* it cannot run Weft */
} weft_card_t;

/* Completes `card`, in which the caller has set the segment, the store, the interfaces and the
 * terms that come from files, and publishes it with `objection`, which may be NULL. */
void weft_core_card_publish(const weft_runtime_t *runtime, const weft_config_t *config,
                            weft_card_t *card, const weft_error_t *objection);

/* WEFT_UNAVAILABLE if the rank has no card, or objects. Of another build's card, only the names are
 * read, and the rest is zeros. In any case the caller frees the card's interfaces. */
weft_status_t weft_core_card_fetch(const weft_runtime_t *runtime, int rank, weft_card_t *card,
                                   weft_error_t *error);

/* WEFT_UNAVAILABLE unless the card of `rank` has the terms of rank 0's. */
weft_status_t weft_core_card_compare(const weft_card_t *card, int rank, const weft_card_t *first,
                                     weft_error_t *error);

/* WEFT_UNAVAILABLE if its process may be given GPU buffers that Weft cannot serve. */
weft_status_t weft_core_card_check_gpu(const weft_runtime_t *runtime, const weft_card_t *card,
                                       weft_error_t *error);

#endif
