/* Out-of-band messages through the PML. Threading: one thread at a time. */
#ifndef COMMON_WEFT_OOB_H
#define COMMON_WEFT_OOB_H

#include "mca/common/weft/compat.h"

/* Starts as zeros, but for the first two. With no `comm`, nothing is sent or received. */
typedef struct weft_oob {
    ompi_communicator_t *comm;
    int tag;
    struct weft_oob_message *outgoing;
    struct weft_oob_message *incoming;
} weft_oob_t;

/* Copies the message, and drops it if it cannot be sent. */
void weft_common_oob_send(weft_oob_t *oob, int rank, const void *data, size_t bytes);

/* Returns a message for the caller to free, or NULL. May call opal_progress. */
void *weft_common_oob_receive(weft_oob_t *oob, int *rank);

/* Once the PML is gone. */
void weft_common_oob_close(weft_oob_t *oob);

#endif
