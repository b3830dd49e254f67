/* UDP ports on the loopback interface. */
#include <arpa/inet.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "../support/random.h"
#include "weft/net/udp.h"

enum { RANKS = 3, TAP = 2, MOST_SEGMENTS = 4 };

typedef struct segments {
    int count;
    ssize_t lengths[MOST_SEGMENTS];
    unsigned char bytes[MOST_SEGMENTS][1500];
} segments_t;

static const weft_address_t loopback = {WEFT_FAMILY_IPV4, 8, {127, 0, 0, 1}};
static weft_port_t *ports[TAP];
static int tap; /* a plain socket in the place of the last rank, which sees single segments */
static weft_udp_address_t tap_address;
static int received;
static size_t received_bytes;

static unsigned char byte_at(int source, size_t index)
{
    return (unsigned char) ((size_t) source + index + index / 251);
}

__typeof__(weft_net_received) __wrap_weft_net_received;

void __wrap_weft_net_received(weft_net_t *net, const void *header, size_t header_bytes,
                              const void *payload, size_t bytes)
{
    (void) net;
    weft_frame_t frame = {0};
    memcpy(&frame, header, weft_min(header_bytes, sizeof frame));
    bool intact = frame.bytes == bytes;
    for (size_t i = 0; i < bytes; i++) {
        intact &= ((const unsigned char *) payload)[i] == byte_at(frame.source, i);
    }
    received++;
    received_bytes += intact ? bytes : 0;
}

static const void *address_of(void *context, int rank, int port)
{
    (void) context, (void) port;
    return rank == TAP ? &tap_address : weft_net_udp_address(ports[rank]);
}

static struct sockaddr_in loopback_at(const uint8_t number[2])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    memcpy(&address.sin_port, number, sizeof address.sin_port);
    return address;
}

static int open_ports(void **state)
{
    (void) state;
    const weft_ucx_site_t site = {.size = RANKS, .address_of = address_of};
    for (int rank = 0; rank < TAP; rank++) {
        ports[rank] = weft_net_udp_open(&loopback, rank, &site);
    }
    tap = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = loopback_at((uint8_t[2]){0});
    socklen_t length = sizeof address;
    const bool is_bound = bind(tap, (struct sockaddr *) &address, length) == 0 &&
                          getsockname(tap, (struct sockaddr *) &address, &length) == 0;
    tap_address.host = loopback;
    memcpy(tap_address.number, &address.sin_port, sizeof address.sin_port);
    received = 0;
    received_bytes = 0;
    return !is_bound || ports[0] == NULL || ports[1] == NULL;
}

static int close_ports(void **state)
{
    (void) state;
    for (int rank = 0; rank < TAP; rank++) {
        ports[rank]->ops->destroy(ports[rank]);
    }
    return close(tap);
}

static void send_frame(int source, int destination, uint8_t arc_count, size_t bytes)
{
    unsigned char payload[WEFT_MAX_DATAGRAM_PAYLOAD];
    for (size_t i = 0; i < bytes; i++) {
        payload[i] = byte_at(source, i);
    }
    weft_packet_t packet = {
        .payload = bytes > 0 ? payload : NULL,
        .frame = {.source = source, .arc_count = arc_count, .bytes = (uint32_t) bytes}};
    assert_int_equal(
        ports[source]->ops->send(ports[source], (weft_port_address_t){destination, 0}, &packet),
        WEFT_OK);
}

static void drain(void)
{
    while (ports[1]->ops->progress(ports[1]) > 0) {
    }
    assert_true(ports[1]->is_quiet);
}

static segments_t segments_from(int source)
{
    send_frame(source, TAP, 1, WEFT_MAX_DATAGRAM_PAYLOAD);
    segments_t segments = {0};
    while (segments.count < MOST_SEGMENTS &&
           (segments.lengths[segments.count] =
                recv(tap, segments.bytes[segments.count], sizeof *segments.bytes, 0)) > 0) {
        segments.count++;
    }
    assert_int_equal(segments.count, 3);
    return segments;
}

static void pass_on(const segments_t *segments, int index)
{
    const struct sockaddr_in to = loopback_at(weft_net_udp_address(ports[1])->number);
    assert_true(sendto(tap, segments->bytes[index], (size_t) segments->lengths[index], 0,
                       (const struct sockaddr *) &to, sizeof to) >= 0);
    drain();
}

static void frames_of_every_length_arrive_whole(void **state)
{
    (void) state;
    size_t sent = 0;
    for (size_t bytes = 0; bytes <= WEFT_MAX_DATAGRAM_PAYLOAD; bytes++) {
        send_frame(0, 1, bytes % 2 ? 1 : WEFT_MAX_ROUTE, bytes);
        sent += bytes;
        drain();
    }
    assert_int_equal(received, WEFT_MAX_DATAGRAM_PAYLOAD + 1);
    assert_int_equal(received_bytes, sent);
}

static void two_senders_segments_may_alternate(void **state)
{
    (void) state;
    const segments_t both[] = {segments_from(0), segments_from(1)};
    for (int i = 0; i < 6; i++) {
        pass_on(&both[i % 2], i / 2);
    }
    assert_int_equal(received_bytes, 2 * WEFT_MAX_DATAGRAM_PAYLOAD);
}

static void a_lost_segment_loses_only_its_frame(void **state)
{
    (void) state;
    const segments_t frames[] = {segments_from(0), segments_from(0), segments_from(0)};
    pass_on(&frames[0], 0);
    pass_on(&frames[0], 2);
    pass_on(&frames[1], 1);
    pass_on(&frames[1], 2);
    assert_int_equal(received, 0);
    for (int i = 0; i < 3; i++) {
        pass_on(&frames[2], i);
    }
    assert_int_equal(received, 1);
    assert_int_equal(received_bytes, WEFT_MAX_DATAGRAM_PAYLOAD);
}

static void damaged_segments_leave_the_port_working(void **state)
{
    (void) state;
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        segments_t segments = segments_from(0);
        const int index = round % 3;
        segments.bytes[index][random_below(&seed, 32)] = (unsigned char) random_below(&seed, 256);
        segments.lengths[index] -= round % 5 == 0 ? (ssize_t) random_below(&seed, 1000) : 0;
        for (int i = 0; i < 3; i++) {
            pass_on(&segments, i);
        }
    }
    received_bytes = 0;
    send_frame(0, 1, 1, WEFT_MAX_DATAGRAM_PAYLOAD);
    drain();
    assert_int_equal(received_bytes, WEFT_MAX_DATAGRAM_PAYLOAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(frames_of_every_length_arrive_whole, open_ports,
                                        close_ports),
        cmocka_unit_test_setup_teardown(two_senders_segments_may_alternate, open_ports,
                                        close_ports),
        cmocka_unit_test_setup_teardown(a_lost_segment_loses_only_its_frame, open_ports,
                                        close_ports),
        cmocka_unit_test_setup_teardown(damaged_segments_leave_the_port_working, open_ports,
                                        close_ports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
