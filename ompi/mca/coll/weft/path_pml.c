/* A frame is one message. The port never calls opal_progress, since it may be running inside it. */
#include "compat.h"

#include "path_pml.h"

#include <stdlib.h>
#include <string.h>

enum {
    RECEIVES = 4, /* few, so that their buffers stay in the cache */
    FRAME_BYTES = WEFT_PML_FRAGMENT + 128,
};

typedef struct message {
    struct message *next;
    ompi_request_t *request; /* NULL while the PML does not have it */
    weft_packet_t *packet;
    _Alignas(WEFT_PAYLOAD_ALIGNMENT) char bytes[FRAME_BYTES];
} message_t;

typedef struct pml_port {
    weft_port_t base;
    int tag;
    bool left;
    message_t *spare;   /* for the next send */
    message_t *sending; /* in any order */
    int oldest;         /* of the receives */
    message_t receives[RECEIVES];
} pml_port_t;

static bool has_ended(const message_t *message)
{
    if (!REQUEST_COMPLETE(message->request)) {
        return false;
    }
    opal_atomic_rmb();
    return true;
}

static weft_status_t finish(message_t *message)
{
    const int error = message->request->req_status.MPI_ERROR;
    ompi_request_free(&message->request);
    message->request = NULL;
    return error == OMPI_SUCCESS ? WEFT_OK : WEFT_FAILED;
}

static weft_status_t send_packet(weft_port_t *base, weft_port_address_t to, weft_packet_t *packet)
{
    pml_port_t *port = (pml_port_t *) base;
    if (port->left) {
        return WEFT_UNAVAILABLE;
    }
    if (port->spare == NULL && (port->spare = malloc(sizeof *port->spare)) == NULL) {
        return WEFT_NO_MEMORY;
    }
    message_t *message = port->spare;
    const size_t header_bytes = weft_frame_header_bytes(0);
    memcpy(message->bytes, &packet->frame, header_bytes);
    if (packet->frame.bytes > 0) {
        memcpy(message->bytes + header_bytes, packet->payload, packet->frame.bytes);
    }
    if (MCA_PML_CALL(isend(message->bytes, header_bytes + packet->frame.bytes, MPI_BYTE, to.rank,
                           port->tag, MCA_PML_BASE_SEND_STANDARD, MPI_COMM_WORLD,
                           &message->request)) != OMPI_SUCCESS) {
        return WEFT_FAILED;
    }
    if (has_ended(message)) {
        return finish(message);
    }
    message->packet = packet;
    message->next = port->sending;
    port->sending = message;
    port->spare = NULL;
    return WEFT_PENDING;
}

static void reap_sends(pml_port_t *port)
{
    for (message_t **place = &port->sending; *place != NULL;) {
        message_t *message = *place;
        if (!has_ended(message)) {
            place = &message->next;
            continue;
        }
        *place = message->next;
        weft_net_sent(port->base.net, message->packet, finish(message));
        free(port->spare);
        port->spare = message;
    }
}

/* If that fails, it is tried again at the next poll. */
static void post(const pml_port_t *port, message_t *message)
{
    if (MCA_PML_CALL(irecv(message->bytes, sizeof message->bytes, MPI_BYTE, MPI_ANY_SOURCE,
                           port->tag, MPI_COMM_WORLD, &message->request)) != OMPI_SUCCESS) {
        message->request = NULL;
    }
}

static void take(const pml_port_t *port, message_t *message)
{
    const size_t received = message->request->req_status._ucount;
    const size_t bytes = finish(message) == WEFT_OK ? received : 0;
    const size_t header_bytes = weft_min(bytes, weft_frame_header_bytes(0));
    weft_net_received(port->base.net, message->bytes, header_bytes, message->bytes + header_bytes,
                      bytes - header_bytes);
}

/* Receives are taken in the order in which they were posted, but one that waits for its sender to
 * come back to MPI does not hold up the others. */
static int progress(weft_port_t *base)
{
    pml_port_t *port = (pml_port_t *) base;
    if (port->left) {
        return 0;
    }
    reap_sends(port);
    const int first = port->oldest;
    for (int i = first; i < first + RECEIVES; i++) {
        message_t *message = &port->receives[i % RECEIVES];
        if (message->request != NULL && has_ended(message)) {
            take(port, message);
            port->oldest = (i + 1) % RECEIVES;
        }
        if (message->request == NULL) {
            post(port, message);
        }
    }
    return 0; /* the net counts the events itself */
}

/* The buffers stay until the port is destroyed, since the PML may still use them. */
void weft_pml_leave(weft_port_t *base)
{
    pml_port_t *port = (pml_port_t *) base;
    if (port->left) {
        return;
    }
    port->left = true;
    for (int i = 0; i < RECEIVES; i++) {
        if (port->receives[i].request != NULL) {
            ompi_request_cancel(port->receives[i].request);
            ompi_request_free(&port->receives[i].request);
        }
    }
    for (message_t *message = port->sending; message != NULL; message = message->next) {
        ompi_request_free(&message->request);
    }
}

static void destroy(weft_port_t *base)
{
    pml_port_t *port = (pml_port_t *) base;
    while (port->sending != NULL) {
        message_t *message = port->sending;
        port->sending = message->next;
        free(message);
    }
    free(port->spare);
    free(port);
}

weft_port_t *weft_pml_open(int tag)
{
    static const weft_port_ops_t ops = {
        .send = send_packet, .progress = progress, .destroy = destroy};
    pml_port_t *port = calloc(1, sizeof *port);
    if (port == NULL) {
        return NULL;
    }
    port->base = (weft_port_t){.ops = &ops, .descriptor = -1};
    port->tag = tag;
    return &port->base;
}
