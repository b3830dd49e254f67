#include "mca/common/weft/oob.h"

#include <stdlib.h>
#include <string.h>

typedef struct weft_oob_message {
    struct weft_oob_message *next;
    ompi_request_t *request;
    char bytes[];
} message_t;

void weft_common_oob_send(weft_oob_t *oob, int rank, const void *data, size_t bytes)
{
    message_t *message = oob->comm != NULL ? malloc(sizeof *message + bytes) : NULL;
    if (message == NULL) {
        return;
    }
    memcpy(message->bytes, data, bytes);
    if (MCA_PML_CALL(isend(message->bytes, bytes, MPI_BYTE, rank, oob->tag,
                           MCA_PML_BASE_SEND_STANDARD, oob->comm, &message->request)) ==
        OMPI_SUCCESS) {
        message->next = oob->outgoing;
        oob->outgoing = message;
    } else {
        free(message);
    }
}

static void free_sent(weft_oob_t *oob)
{
    for (message_t **place = &oob->outgoing; *place != NULL;) {
        message_t *message = *place;
        if (REQUEST_COMPLETE(message->request)) {
            *place = message->next;
            ompi_request_free(&message->request);
            free(message);
        } else {
            place = &message->next;
        }
    }
}

/* A standing receive from any source would slow the matching of the application's messages. */
static message_t *post_if_probed(const weft_oob_t *oob)
{
    int found = 0;
    ompi_status_public_t status;
    if (MCA_PML_CALL(iprobe(MPI_ANY_SOURCE, oob->tag, oob->comm, &found, &status)) !=
            OMPI_SUCCESS ||
        !found) {
        return NULL;
    }
    const size_t bytes = status._ucount;
    message_t *message = malloc(sizeof *message + bytes);
    if (message != NULL &&
        MCA_PML_CALL(irecv(message->bytes, bytes, MPI_BYTE, status.MPI_SOURCE, oob->tag, oob->comm,
                           &message->request)) != OMPI_SUCCESS) {
        free(message);
        return NULL;
    }
    return message;
}

void *weft_common_oob_receive(weft_oob_t *oob, int *rank)
{
    if (oob->incoming == NULL && oob->comm != NULL) {
        oob->incoming = post_if_probed(oob);
    }
    message_t *message = oob->incoming;
    if (message == NULL || !REQUEST_COMPLETE(message->request)) {
        free_sent(oob);
        return NULL;
    }
    opal_atomic_rmb();
    const ompi_status_public_t status = message->request->req_status;
    ompi_request_free(&message->request);
    *rank = status.MPI_SOURCE;
    oob->incoming = NULL;
    if (status.MPI_ERROR != OMPI_SUCCESS) {
        free(message);
        return NULL;
    }
    return memmove(message, message->bytes, status._ucount);
}

void weft_common_oob_close(weft_oob_t *oob)
{
    while (oob->outgoing != NULL) {
        message_t *message = oob->outgoing;
        oob->outgoing = message->next;
        free(message);
    }
    free(oob->incoming);
    *oob = (weft_oob_t){0};
}
