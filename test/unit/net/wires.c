#include "wires.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../support/random.h"
#include "weft/fabric/file/file.h"
#include "weft/fabric/route.h"
#include "weft/fabric/select.h"

enum { LATENCY_NS = 20000, UNKNOWN_BITS_PER_SECOND = 400000000 };

typedef struct flight {
    struct flight *next;
    uint64_t due;
    size_t header_bytes;
    size_t bytes;
    weft_frame_t frame;
    weft_port_address_t to;
    weft_packet_t *packet; /* while the sender's port holds it */
    bool reset;
    void *place; /* of a read, whose payload is its offer */
    size_t skew; /* misaligns the payload */
    _Alignas(WEFT_PAYLOAD_ALIGNMENT) char payload[];
} flight_t;

typedef struct fake_port {
    weft_port_t base;
    weft_port_address_t self;
    weft_region_t arena;
    flight_t *held;     /* by time due */
    flight_t *arriving; /* by time due */
} fake_port_t;

/* It outlives its registration, so that a stale key can be told. */
typedef struct pin {
    struct pin *next;
    const fake_port_t *port; /* NULL once unpinned */
    weft_region_t region;
} pin_t;

wires_t wires;
bool wires_rdma;
bool wires_far;
bool wires_adapt;
bool wires_datagrams;

static fake_port_t ports[MAX_RANKS][MAX_PORTS];
static weft_port_t *port_lists[MAX_RANKS][MAX_PORTS];
static pin_t *pins;
static uint64_t busy_until[2 * MAX_LINKS];
static weft_router_t *router; /* for frames that are not source-routed */

uint64_t wires_random(uint64_t bound)
{
    return random_below(&wires.random, bound);
}

static bool happens(int percent)
{
    return (int) wires_random(100) < percent;
}

void wires_require(bool holds, const char *violation)
{
    if (!holds && wires.violation == NULL) {
        wires.violation = violation;
    }
}

static int port_of(void *context, int rank, weft_arc_t arc)
{
    (void) context;
    const weft_vertex_t *host = &wires.fabric->vertices[wires.hosts[rank]];
    for (int i = 0; i < host->degree; i++) {
        if (host->arcs[i] == arc) {
            return wires.portless[arc] ? -1 : i;
        }
    }
    return -1;
}

static int degree_of(int rank)
{
    return wires.fabric->vertices[wires.hosts[rank]].degree;
}

/* A rank has a port for each link, then one for each link's datagrams, and then the routed one. */
static int datagram_port_of(void *context, int rank, weft_arc_t arc)
{
    if (arc == WEFT_KERNEL_ROUTED) {
        return wires.forwards ? 2 * degree_of(rank) : -1;
    }
    const int port = port_of(context, rank, arc);
    return port >= 0 ? port + degree_of(rank) : -1;
}

static bool is_on(weft_port_address_t port, weft_arc_t arc)
{
    return port_of(NULL, port.rank, arc) == port.port % degree_of(port.rank);
}

/* The links that a frame crosses on its way from this port. */
static weft_route_t way_of(const fake_port_t *port, const flight_t *flight)
{
    weft_route_t way = {0, NULL};
    if (!port->base.ops->caps.source_routed || port->self.port == 2 * degree_of(port->self.rank)) {
        weft_fabric_router_search(router, wires.hosts[port->self.rank], NULL);
        weft_fabric_router_route(router, wires.hosts[flight->to.rank], &way);
        return way;
    }
    const weft_arc_t *end = flight->frame.arcs + flight->frame.arcs_done;
    for (way.arcs = end; way.arcs > flight->frame.arcs;) {
        way.length++;
        if (weft_fabric_is_host(wires.fabric, weft_fabric_arc_tail(wires.fabric, *--way.arcs))) {
            wires_require(is_on(port->self, *way.arcs) && is_on(flight->to, end[-1] ^ 1),
                          "a frame took a port that is not on its route");
            break;
        }
    }
    return way;
}

static bool is_cut(const weft_route_t *way)
{
    for (int i = 0; i < way->length; i++) {
        if (wires.cut[way->arcs[i] / 2] || wires.jammed[way->arcs[i]]) {
            return true;
        }
    }
    return false;
}

static void schedule(flight_t **list, flight_t *flight, uint64_t due)
{
    while (*list != NULL && (*list)->due <= due) {
        list = &(*list)->next;
    }
    flight->due = due;
    flight->next = *list;
    *list = flight;
}

/* Charges the links, and returns when the last byte has crossed them. */
static uint64_t cross(const weft_route_t *way, const flight_t *flight)
{
    uint64_t start = wires.now;
    uint64_t due = wires.now;
    for (int i = 0; i < way->length; i++) {
        const weft_arc_t arc = way->arcs[i];
        const uint64_t rate = wires.rates[arc / 2] != 0
                                  ? wires.rates[arc / 2]
                                  : wires.fabric->links[arc / 2].bits_per_second;
        /* Each link is charged now, so that a frame in one queue holds up no other. */
        busy_until[arc] = weft_max(wires.now, busy_until[arc]);
        if (wires.stalls[arc / 2] != 0 && happens(wires.stalls[arc / 2])) {
            busy_until[arc] += wires_random(20 * MS);
        }
        const uint64_t bits = 8 * (flight->header_bytes + flight->bytes);
        const uint64_t ns = bits * 1000 * MS / (rate != 0 ? rate : UNKNOWN_BITS_PER_SECOND);
        start = weft_max(start, busy_until[arc]); /* switches forward before a frame has ended */
        busy_until[arc] += ns;
        due = weft_max(due, start + ns);
        wires.carried[arc / 2] += flight->bytes;
    }
    return due;
}

static uint64_t random_delay(void)
{
    return happens(wires.weather.delay) ? wires_random(wires.weather.longest_delay) : 0;
}

static void launch(const fake_port_t *port, const flight_t *flight)
{
    const weft_route_t way = way_of(port, flight);
    const bool too_long = wires.weather.mtu != 0 && flight->bytes > wires.weather.mtu;
    if (is_cut(&way) || too_long || wires.firewalled[flight->to.rank][flight->to.port] ||
        happens(wires.weather.loss)) {
        return;
    }
    const uint64_t due = cross(&way, flight);
    const size_t size = sizeof *flight + flight->skew + flight->bytes;
    for (int copies = 1 + happens(wires.weather.duplication); copies > 0; copies--) {
        flight_t *copy = malloc(size);
        assert(copy != NULL);
        schedule(&ports[flight->to.rank][flight->to.port].arriving, memcpy(copy, flight, size),
                 due + LATENCY_NS + random_delay());
    }
}

static uint64_t wire_free_time(const fake_port_t *port, const flight_t *flight)
{
    const weft_route_t way = way_of(port, flight);
    return wires.weather.queueing && way.length > 0 ? busy_until[way.arcs[0]] : 0;
}

static void *pin(weft_port_t *base, weft_region_t region)
{
    if (happens(wires.weather.unpinnable)) {
        return NULL;
    }
    pin_t *created = malloc(sizeof *created);
    assert(created != NULL);
    *created = (pin_t){pins, (fake_port_t *) base, region};
    wires.pins++;
    return pins = created;
}

static void unpin(weft_port_t *base, void *held)
{
    wires_require(((pin_t *) held)->port == (fake_port_t *) base, "a region was not pinned there");
    ((pin_t *) held)->port = NULL;
    wires.pins--;
}

static bool write_key(weft_port_t *base, void *held, weft_offer_t *offer)
{
    (void) base;
    memcpy(offer->key, &held, sizeof held);
    return true;
}

static bool contains(weft_region_t region, uintptr_t start, size_t bytes)
{
    return start >= (uintptr_t) region.base &&
           start + bytes <= (uintptr_t) region.base + region.bytes;
}

/* The data crosses the links that its offer did. */
static weft_status_t start_read(fake_port_t *port, weft_port_address_t from, weft_port_read_t *read)
{
    flight_t *flight = calloc(1, sizeof *flight + sizeof read->offer);
    assert(flight != NULL);
    flight->frame = read->packet.frame;
    flight->to = from;
    flight->packet = &read->packet;
    flight->place = read->place;
    memcpy(flight->payload, &read->offer, sizeof read->offer);
    flight->bytes = read->offer.bytes;
    const uint64_t due =
        cross(&(weft_route_t){flight->frame.arc_count, flight->frame.arcs}, flight);
    schedule(&port->held, flight, due + 2 * LATENCY_NS + random_delay());
    return WEFT_PENDING;
}

static bool is_in_arena(const fake_port_t *port, const flight_t *read)
{
    return contains(port->arena, (uintptr_t) read->place, read->bytes);
}

/* One that fails still writes half of its place, at the last moment. */
static bool perform_read(const fake_port_t *port, const flight_t *flight)
{
    weft_offer_t offer;
    const pin_t *key = NULL;
    memcpy(&offer, flight->payload, sizeof offer);
    memcpy(&key, offer.key, sizeof key);
    if (wires.writing != NULL && !is_in_arena(port, flight)) {
        wires.writing(flight->place);
    }
    if (flight->reset || key->port == NULL || happens(wires.weather.loss)) {
        memset(flight->place, UINT8_MAX, offer.bytes / 2);
        return false;
    }
    wires_require(key->port == &ports[flight->to.rank][flight->to.port] &&
                      contains(key->region, offer.address, offer.bytes),
                  "a read had the wrong key");
    memcpy(flight->place,
           (const char *) key->region.base + (offer.address - (uintptr_t) key->region.base),
           offer.bytes);
    return true;
}

static void finish_read(fake_port_t *port, flight_t *flight)
{
    weft_packet_t *packet = flight->packet;
    flight->reset |= wires.failing;
    if (is_cut(&(weft_route_t){flight->frame.arc_count, flight->frame.arcs}) && !flight->reset) {
        schedule(&port->held, flight, wires.now + 100 * MS);
        return;
    }
    const bool has_read = !wires.weather.unreadable && perform_read(port, flight);
    wires.cancelled_reads += flight->reset;
    if (wires.writes_late && flight->reset && packet != NULL && !is_in_arena(port, flight)) {
        flight->packet = NULL;
        schedule(&port->held, flight, wires.now + MS);
    } else {
        free(flight);
    }
    if (packet != NULL) {
        weft_net_sent(port->base.net, packet, has_read ? WEFT_OK : WEFT_UNREACHABLE);
    }
}

static weft_status_t send_packet(weft_port_t *base, weft_port_address_t to, weft_packet_t *packet)
{
    fake_port_t *port = (fake_port_t *) base;
    if (packet->frame.kind == WEFT_FRAME_READ) {
        return start_read(port, to, (weft_port_read_t *) packet);
    }
    const size_t bytes = packet->frame.bytes;
    flight_t *flight = calloc(1, sizeof *flight + bytes + 1);
    assert(flight != NULL);
    flight->header_bytes = weft_net_frame_header_bytes(packet->frame.arc_count);
    flight->bytes = bytes;
    flight->to = to;
    flight->skew = wires_random(2);
    memcpy(&flight->frame, &packet->frame, flight->header_bytes);
    if (bytes > 0) {
        memcpy(flight->payload + flight->skew, packet->payload, bytes);
    }
    wires.frames++;
    if (port->self.port >= degree_of(port->self.rank)) {
        if (!happens(wires.weather.datagram_loss)) {
            launch(port, flight);
        }
        free(flight);
        return WEFT_OK;
    }
    const bool deferred = happens(wires.weather.deferral);
    if (deferred || wire_free_time(port, flight) > wires.now) {
        flight->packet = packet;
        schedule(&port->held, flight,
                 deferred ? wires.now + wires_random(MS) : wire_free_time(port, flight));
        return WEFT_PENDING;
    }
    launch(port, flight);
    free(flight);
    return WEFT_OK;
}

/* Like a full socket, a port holds a packet for as long as its link is cut. */
static void finish_send(fake_port_t *port, flight_t *flight)
{
    const weft_route_t way = way_of(port, flight);
    flight->reset |= wires.failing;
    if (wire_free_time(port, flight) > wires.now && !flight->reset) {
        schedule(&port->held, flight, wire_free_time(port, flight));
        return;
    }
    if (is_cut(&way) && !flight->reset) {
        schedule(&port->held, flight, wires.now + 100 * MS);
        return;
    }
    const weft_packet_t *packet = flight->packet;
    wires_require(port->base.ops->caps.reliable || flight->bytes == 0 ||
                      memcmp(packet->payload, flight->payload + flight->skew, flight->bytes) == 0,
                  "a port read a buffer that had been handed back");
    if (!flight->reset) {
        launch(port, flight);
    }
    weft_net_sent(port->base.net, flight->packet, flight->reset ? WEFT_UNREACHABLE : WEFT_OK);
    free(flight);
}

static flight_t *take_due(flight_t **list)
{
    flight_t *flight = *list;
    if (flight == NULL || flight->due > wires.now) {
        return NULL;
    }
    *list = flight->next;
    return flight;
}

static int progress(weft_port_t *base)
{
    fake_port_t *port = (fake_port_t *) base;
    for (flight_t *flight; (flight = take_due(&port->held)) != NULL;) {
        (flight->place != NULL ? finish_read : finish_send)(port, flight);
    }
    for (flight_t *flight; (flight = take_due(&port->arriving)) != NULL;) {
        weft_net_received(base->net, &flight->frame, flight->header_bytes,
                          flight->payload + flight->skew, flight->bytes);
        free(flight);
    }
    return 0;
}

static void reset(weft_port_t *base, weft_port_address_t to)
{
    wires.resets++;
    for (flight_t *flight = ((fake_port_t *) base)->held; flight != NULL; flight = flight->next) {
        flight->reset |= flight->to.rank == to.rank && flight->to.port == to.port;
    }
}

static bool arm(weft_port_t *base)
{
    (void) base;
    return true;
}

static void expose(weft_port_t *base, void *memory, size_t bytes)
{
    ((fake_port_t *) base)->arena = (weft_region_t){memory, bytes};
    wires_require(memory != NULL && bytes <= WEFT_NET_MEMORY_CAP, "the arena is past the cap");
}

static const char *reason(weft_port_t *base, weft_port_address_t to)
{
    (void) base, (void) to;
    return wires.reason;
}

static void free_flights(flight_t *flight)
{
    while (flight != NULL) {
        flight_t *next = flight->next;
        free(flight);
        flight = next;
    }
}

static void destroy(weft_port_t *base)
{
    free_flights(((fake_port_t *) base)->held);
    free_flights(((fake_port_t *) base)->arriving);
}

static uint64_t read_clock(void)
{
    return wires.now;
}

__attribute__((format(printf, 1, 2))) static void log_line(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    const size_t at = strlen(wires.log);
    snprintf(wires.log + at, sizeof wires.log - at, "%s\n", line);
}

static const void *wake(weft_port_t *port, size_t *bytes)
{
    port->is_dormant = false;
    *bytes = 1;
    return "";
}

static void open_net(int rank, bool source_routed)
{
    static weft_port_ops_t ops = {.send = send_packet,
                                  .progress = progress,
                                  .destroy = destroy,
                                  .reset = reset,
                                  .arm = arm,
                                  .expose = expose,
                                  .reason = reason,
                                  .wake = wake,
                                  .pin = pin,
                                  .unpin = unpin,
                                  .write_key = write_key};
    ops.caps = (weft_port_caps_t){.reliable = !source_routed,
                                  .source_routed = source_routed,
                                  .max_payload = WEFT_MAX_PAYLOAD};
    weft_net_config_t config = {
        .members = wires.members,
        .port_count = source_routed ? degree_of(rank) : 1,
        .ports = port_lists[rank],
        .port_of = port_of,
        .controls = {&wires.reinject, &wires.reroute_timeout, &wires.drop_timeout,
                     &wires.partition_timeout},
        .adapts = wires_adapt,
        .clock = read_clock,
        .log = log_line,
    };
    config.members.rank = rank;
    if (wires_datagrams) {
        config.port_count = 2 * degree_of(rank) + 1;
        config.datagram_port_of = datagram_port_of;
    }
    for (int i = 0; i < config.port_count; i++) {
        ports[rank][i] = (fake_port_t){
            .base = {.ops = &ops, .descriptor = -1, .buffer_bytes = 416 << 10}, .self = {rank, i}};
        ports[rank][i].base.reads = ports[rank][i].base.pins =
            wires_rdma && source_routed && i < degree_of(rank);
        ports[rank][i].base.is_far = wires_far && i == 0 && rank % 2 == 1;
        port_lists[rank][i] = &ports[rank][i].base;
    }
    wires_require(weft_net_create(&config, &wires.nets[rank]) == WEFT_OK, "no net");
}

void wires_open(const char *fabric, int ranks_per_host, bool source_routed, uint64_t seed)
{
    wires = (wires_t){.random = seed,
                      .now = MS,
                      .reinject = (1 << WEFT_TRAFFIC_COUNT) - 1,
                      .reroute_timeout = 250,
                      .drop_timeout = 750,
                      .partition_timeout = 60000};
    memset(ports, 0, sizeof ports);
    memset(busy_until, 0, sizeof busy_until);
    weft_fabric_t *site = NULL;
    weft_error_t error;
    if (weft_fabric_parse("test", fabric, &site, &error) != WEFT_OK ||
        weft_fabric_select(site, NULL, 0, &wires.fabric) != WEFT_OK) {
        abort();
    }
    weft_fabric_destroy(site);
    router = weft_fabric_router_create(wires.fabric);

    /* Sequence and transaction numbers start from the key, so these wrap almost at once. */
    const uint64_t key = wires_random(UINT64_MAX) | (UINT32_MAX & ~UINT64_C(7));
    wires.members = (weft_roster_t){.key = key, .fabric = wires.fabric, .hosts = wires.hosts};
    for (int host = 0; host < wires.fabric->vertex_count; host++) {
        for (int i = 0; i < ranks_per_host && weft_fabric_is_host(wires.fabric, host); i++) {
            wires.hosts[wires.members.size++] = host;
        }
    }
    for (int rank = 0; rank < wires.members.size; rank++) {
        open_net(rank, source_routed);
    }
}

void wires_close(void)
{
    for (int rank = 0; rank < wires.members.size; rank++) {
        weft_net_destroy(wires.nets[rank]);
    }
    while (pins != NULL) {
        pin_t *first = pins;
        pins = first->next;
        free(first);
    }
    weft_fabric_router_destroy(router);
    weft_fabric_destroy(wires.fabric);
}

int wires_link(const char *a, const char *b)
{
    for (weft_arc_t arc = 0; arc < 2 * wires.fabric->link_count; arc++) {
        if (strcmp(wires.fabric->vertices[weft_fabric_arc_tail(wires.fabric, arc)].name, a) == 0 &&
            strcmp(wires.fabric->vertices[weft_fabric_arc_head(wires.fabric, arc)].name, b) == 0) {
            return arc / 2;
        }
    }
    abort();
}

void wires_cut_all(const char *name, bool cut)
{
    for (weft_arc_t arc = 0; arc < 2 * wires.fabric->link_count; arc++) {
        if (strcmp(wires.fabric->vertices[weft_fabric_arc_tail(wires.fabric, arc)].name, name) ==
            0) {
            wires.cut[arc / 2] = cut;
        }
    }
}

static uint64_t wake_time(int rank)
{
    uint64_t time =
        wires.now + (wires.proving[rank] ? WEFT_NET_NO_TIMEOUT : weft_net_arm(wires.nets[rank]));
    for (const fake_port_t *port = ports[rank]; port < ports[rank] + MAX_PORTS; port++) {
        time = port->held != NULL ? weft_min(time, port->held->due) : time;
        time = port->arriving != NULL ? weft_min(time, port->arriving->due) : time;
    }
    return weft_max(time, wires.stopped_until[rank]);
}

void wires_step(uint64_t limit, void (*after)(int rank))
{
    const int size = wires.members.size;
    uint64_t times[MAX_RANKS];
    for (int rank = 0; rank < size; rank++) {
        times[rank] = wake_time(rank);
        limit = weft_min(limit, times[rank]);
    }
    if (wires_adapt && limit > wires.now + 1000) { /* as ranks that wait in MPI do */
        wires.now = limit - 1000;
        for (int rank = 0; rank < size; rank++) {
            if (wires.now >= wires.stopped_until[rank]) {
                weft_net_progress(wires.nets[rank]);
            }
        }
    }
    wires.now = weft_max(limit, wires.now + 1000);
    for (int rank = 0; rank < size; rank++) {
        if (wires.proving[rank]) {
            weft_net_answer(wires.nets[rank]);
        } else if (times[rank] <= wires.now && weft_net_progress(wires.nets[rank]) > 0) {
            after(rank);
            wires.most_memory = weft_max(wires.most_memory, weft_net_memory(wires.nets[rank]));
        }
    }
}

int wires_said(const char *text)
{
    int count = 0;
    for (const char *at = wires.log; (at = strstr(at, text)) != NULL; at++) {
        count++;
    }
    return count;
}

int wires_down_count(int rank, int *first)
{
    const weft_epoch_t *epoch = weft_net_epoch(wires.nets[rank]);
    int count = 0;
    int lowest = 0;
    for (int i = 0; i < weft_fabric_epoch_count(epoch); i++) {
        if (epoch->links[i].kilobits_per_second == 0 && count++ == 0) {
            lowest = epoch->links[i].link;
        }
    }
    if (first != NULL) {
        *first = lowest;
    }
    return count;
}
