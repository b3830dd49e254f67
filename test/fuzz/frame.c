/* libFuzzer harness: bytes from the wire, through the frame decoder and into a live net.
 * The input is a sequence of records: options, the header's length in words, the payload's length,
 * and then the header and the payload. */
#include <stdlib.h>
#include <string.h>

#include "../unit/net/traffic.h"
#include "harness.h"
#include "weft/base/hash.h"

enum { KNOWS_KEY = 1, TIME_PASSES = 2, RECORD_PREFIX = 3, TARGET = 1 };

static void arrived(void *context, int peer, const weft_label_t *label, const void *data,
                    size_t bytes)
{
    (void) context, (void) label;
    if (peer < 0 || peer >= wires.members.size) {
        abort();
    }
    wires.random = weft_hash_bytes(wires.random, data, bytes); /* reads every byte */
}

static void *landing(void *context, int peer, const weft_label_t *label, size_t bytes,
                     weft_net_loan_t *loan)
{
    (void) loan;
    (void) context, (void) peer, (void) label, (void) bytes;
    return NULL;
}

static void released(void *context, void *token, size_t bytes)
{
    (void) context, (void) token, (void) bytes;
}

static void unreachable(void *context, int peer)
{
    (void) context, (void) peer;
}

static void do_nothing(int rank)
{
    (void) rank;
}

/* The target has a fragment outstanding, so that acknowledgements have something to act on. */
static void open_cluster(void)
{
    wires_open(MIXED, 1, true, 0);
    for (int rank = 0; rank < wires.members.size; rank++) {
        weft_net_attach(wires.nets[rank], WEFT_NET_CLIENT_COLL,
                        &(weft_net_client_t){.arrived = arrived,
                                             .landing = landing,
                                             .released = released,
                                             .unreachable = unreachable});
    }
    weft_stream_t *stream = NULL;
    if (weft_net_stream_get(wires.nets[TARGET], WEFT_NET_CLIENT_COLL, 0, NULL, &stream) !=
            WEFT_OK ||
        weft_net_stream_send(stream, &(weft_fragment_t){.data = "x", .bytes = 1}) != WEFT_OK) {
        abort();
    }
}

/* The header has a block of its own, so that a read past its end shows. */
static void receive(uint8_t options, const uint8_t *bytes, size_t header_bytes,
                    size_t payload_bytes)
{
    uint8_t *header = malloc(weft_max(header_bytes, 1));
    if (header == NULL) {
        abort();
    }
    memcpy(header, bytes, header_bytes);
    if (options & KNOWS_KEY) {
        memcpy(header, &wires.members.key, weft_min(header_bytes, sizeof wires.members.key));
    }
    weft_net_received(wires.nets[TARGET], header, header_bytes, bytes + header_bytes,
                      payload_bytes);
    free(header);
    weft_net_progress(wires.nets[TARGET]);
    for (int i = 0; (options & TIME_PASSES) && i < 20; i++) {
        wires_step(wires.now + 100 * MS, do_nothing);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    open_cluster();
    for (size_t at = 0; at + RECORD_PREFIX <= size;) {
        const uint8_t *record = data + at;
        at += RECORD_PREFIX;
        const size_t header_bytes = weft_min(record[1] * sizeof(uint64_t), size - at);
        const size_t payload_bytes = weft_min(record[2], size - at - header_bytes);
        receive(record[0], data + at, header_bytes, payload_bytes);
        at += header_bytes + payload_bytes;
    }
    wires_close();
    return 0;
}
