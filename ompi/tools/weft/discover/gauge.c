/* The end of a gauge that asks, receives and measures. */
#include <endian.h>
#include <errno.h>
#include <math.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include "discover/gauge_socket.h"
#include "weft/base/clock.h"

enum {
    PATIENCE_MS = 2500, /* enough to send a lost SYN or ARP request again */
    PINGS = 16,
    MIN_WINDOW = 4096,
    /* TCP with timestamps, IPv4 and Ethernet, with its preamble and gap. */
    HEADER_BYTES = 90,
};

/* A gauge asks ahead for as much as it has received in about this time. That keeps a wire full,
 * but not a slow one's queue, which would take seconds to empty. */
static const double WINDOW_SECONDS = 0.02;
static const double RUN_UP_SECONDS = 0.05;

typedef struct tally {
    double asked; /* and not yet received */
    double recent;
    double counted;
} tally_t;

static double now(void)
{
    return 1e-9 * (double) weft_now_ns();
}

static void hang_up(weft_gauge_t *gauge)
{
    if (gauge->fd >= 0) {
        close(gauge->fd);
    }
    gauge->fd = -1;
}

static bool send_word(weft_gauge_t *gauge, uint64_t word)
{
    word = htobe64(word);
    if (send(gauge->fd, &word, sizeof word, MSG_NOSIGNAL) != sizeof word) {
        hang_up(gauge);
    }
    return gauge->fd >= 0;
}

/* Takes all that has come, and counts it. The kernel drops it without touching the buffer. */
static size_t receive(weft_gauge_t *gauge)
{
    static char unused[WEFT_GAUGE_CHUNK];
    size_t total = 0;
    ssize_t got = 0;
    while ((got = recv(gauge->fd, unused, sizeof unused, MSG_TRUNC)) > 0) {
        total += (size_t) got;
    }
    if (got == 0 || errno != EAGAIN) {
        hang_up(gauge);
    }
    return total;
}

static void dial(weft_gauge_t *gauge)
{
    const weft_socket_address_t there =
        weft_socket_address(&gauge->far->interface.address, gauge->far->tcp_port);
    gauge->fd = weft_gauge_socket(&gauge->near->interface);
    if (gauge->fd < 0) {
        return;
    }
    /* A kernel that forwards drops what has only one hop to live, so its routes are not seen. */
    const int hops = gauge->routed ? -1 : 1;
    const bool v4 = there.any.sa_family == AF_INET;
    if (setsockopt(gauge->fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TTL : IPV6_UNICAST_HOPS,
                   &hops, sizeof hops) != 0 ||
        (connect(gauge->fd, &there.any, sizeof there) != 0 && errno != EINPROGRESS)) {
        hang_up(gauge);
    }
}

/* Sends the key once connected, and then takes its answer. Returns whether there is more to do. */
static bool greet(weft_gauge_t *gauge, struct pollfd *wait)
{
    if (wait->events == POLLOUT) {
        wait->events = POLLIN;
        return send_word(gauge, gauge->far->key);
    }
    return receive(gauge) == 0 && gauge->fd >= 0;
}

void weft_gauges_connect(weft_gauge_t *gauges, int count)
{
    struct pollfd waits[WEFT_MAX_GAUGES];
    int waiting = 0;
    for (int i = 0; i < count; i++) {
        dial(&gauges[i]);
        waits[i] = (struct pollfd){gauges[i].fd, POLLOUT, 0};
        waiting += gauges[i].fd >= 0;
    }
    while (waiting > 0 && poll(waits, (nfds_t) count, PATIENCE_MS) != 0) {
        for (int i = 0; i < count; i++) {
            if (waits[i].revents != 0 && !greet(&gauges[i], &waits[i])) {
                waits[i].fd = -1;
                waiting--;
            }
        }
    }
    for (int i = 0; i < count; i++) {
        if (waits[i].fd >= 0) {
            hang_up(&gauges[i]);
        }
    }
}

void weft_gauges_ping(weft_gauge_t *gauges, int count)
{
    for (weft_gauge_t *gauge = gauges; gauge < gauges + count; gauge++) {
        double shortest = INFINITY;
        for (int i = 0; i < PINGS && gauge->fd >= 0; i++) {
            struct pollfd wait = {gauge->fd, POLLIN, 0};
            const double start = now();
            if (send_word(gauge, 1) && (poll(&wait, 1, PATIENCE_MS) <= 0 || receive(gauge) == 0)) {
                hang_up(gauge);
            }
            shortest = fmin(shortest, now() - start);
        }
        gauge->latency_ns = gauge->fd >= 0 ? 1e9 * shortest / 2 : 0;
    }
}

static void ask_ahead(weft_gauge_t *gauge, tally_t *tally)
{
    const double window = fmax(MIN_WINDOW, tally->recent);
    const double more = floor(window - tally->asked);
    if (gauge->fd >= 0 && more >= window / 8 && send_word(gauge, (uint64_t) more)) {
        tally->asked += more;
    }
}

static double with_headers(const weft_gauge_t *gauge, double bytes)
{
    int payload = 0;
    socklen_t length = sizeof payload;
    getsockopt(gauge->fd, IPPROTO_TCP, TCP_MAXSEG, &payload, &length);
    return payload > 0 ? bytes * (payload + HEADER_BYTES) / payload : 0;
}

/* Waits for what has been asked for. Returns false if nothing is, or nothing comes. */
static bool await(const weft_gauge_t *gauges, const tally_t *tallies, int count,
                  struct pollfd *waits)
{
    bool expected = false;
    for (int i = 0; i < count; i++) {
        waits[i] = (struct pollfd){tallies[i].asked > 0 ? gauges[i].fd : -1, POLLIN, 0};
        expected = expected || waits[i].fd >= 0;
    }
    /* A core that sleeps may wake late, by milliseconds in a virtual machine. */
    for (const double start = now(); expected && now() - start < 1e-3 * PATIENCE_MS;
         sched_yield()) {
        if (poll(waits, (nfds_t) count, 0) > 0) {
            return true;
        }
    }
    return false;
}

void weft_gauges_draw(weft_gauge_t *gauges, int count, double seconds)
{
    tally_t tallies[WEFT_MAX_GAUGES] = {{0}};
    struct pollfd waits[WEFT_MAX_GAUGES];
    double before = now();
    const double begin = before + RUN_UP_SECONDS;
    const double end = begin + seconds;
    for (;;) {
        for (int i = 0; i < count && before < end; i++) {
            ask_ahead(&gauges[i], &tallies[i]);
        }
        if (!await(gauges, tallies, count, waits)) {
            break;
        }
        /* What has come is taken to have come evenly since the last look. */
        const double after = now();
        const double inside = fmax(0, fmin(after, end) - fmax(before, begin)) / (after - before);
        const double fading = exp((before - after) / WINDOW_SECONDS);
        for (int i = 0; i < count; i++) {
            const double got = waits[i].revents != 0 ? (double) receive(&gauges[i]) : 0;
            tallies[i].asked -= got;
            tallies[i].recent = tallies[i].recent * fading + got;
            tallies[i].counted += got * inside;
        }
        before = after;
    }
    for (int i = 0; i < count; i++) {
        gauges[i].bits_per_second = 8 * with_headers(&gauges[i], tallies[i].counted) / seconds;
    }
}

void weft_gauges_close(weft_gauge_t *gauges, int count)
{
    for (int i = 0; i < count; i++) {
        hang_up(&gauges[i]);
    }
}
