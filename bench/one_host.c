#include "one_host.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "weft/core/exchange.h"
#include "weft/net/ucx/ucx.h"

enum {
    ADDRESS_BYTES = 256, /* of a port: assumed, for an RDMA adapter with several transports */
    MAX_FENCES = 3,      /* a rank publishes at most one record before each */
    MAX_RECORD_BYTES = 128 << 10,
    MAX_ECHOES = 16,
};

typedef struct record {
    size_t bytes;
    char data[MAX_RECORD_BYTES];
} record_t;

typedef struct modex {
    pthread_barrier_t barrier;
    record_t records[RANKS_PER_HOST][MAX_FENCES];
    atomic_int lookups[][MAX_FENCES]; /* by rank of the job */
} modex_t;

typedef struct echo_port {
    weft_port_t base;
    int echo_count;
    weft_frame_t echoes[MAX_ECHOES];
} echo_port_t;

static modex_t *modex;
static int job_size;
static int rail_count;
static int fences; /* that this rank has passed */

void require(bool holds, const char *violation)
{
    if (!holds) {
        fprintf(stderr, "startup: %s\n", violation);
        _exit(2);
    }
}

void *one_host_share(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "out of memory");
    return memory;
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    require(memory != NULL, "out of memory");
    return memory;
}

static weft_address_t address_of(int host, int rail)
{
    return (weft_address_t){
        WEFT_FAMILY_IPV4,
        16,
        {10, (uint8_t) rail, (uint8_t) ((host + 1) >> 8), (uint8_t) (host + 1)}};
}

static void publish(const weft_runtime_t *runtime, const char *key, const void *data, size_t bytes)
{
    (void) key;
    require(fences < MAX_FENCES && bytes <= MAX_RECORD_BYTES, "the modex is full");
    record_t *record = &modex->records[runtime->rank][fences];
    record->bytes = bytes;
    memcpy(record->data, data, bytes);
}

static void fence(const weft_runtime_t *runtime)
{
    (void) runtime;
    pthread_barrier_wait(&modex->barrier);
    fences++;
}

static char *host_of(const weft_runtime_t *runtime, int rank)
{
    (void) runtime;
    char *name = NULL;
    require(asprintf(&name, "node%04d", rank / RANKS_PER_HOST) > 0, "out of memory");
    return name;
}

/* The layout is in core/card.h. All names are of one length. */
static void move_card(char *packed, size_t bytes, int host)
{
    const size_t names = (size_t) sprintf(packed, "node%04d", host) + 2;
    const size_t unsent = offsetof(weft_card_t, terms);
    const int32_t first_rank = host * RANKS_PER_HOST;
    memcpy(packed + names + (offsetof(weft_card_t, place.at[WEFT_LEVEL_HOST]) - unsent),
           &first_rank, sizeof first_rank);
    char *interface = packed + names + (sizeof(weft_card_t) - unsent);
    for (int rail = 0; interface < packed + bytes; rail++, interface += sizeof(weft_interface_t)) {
        const weft_address_t address = address_of(host, rail);
        memcpy(interface + offsetof(weft_interface_t, address), &address, sizeof address);
    }
}

/* Returns its length, which is less on a last host that is not full. */
static size_t move_bundle(char *bundle, size_t bytes, int host)
{
    size_t kept = 0;
    weft_exchange_entry_t entry;
    for (size_t at = 0; at < bytes; at += sizeof entry + entry.bytes) {
        memcpy(&entry, bundle + at, sizeof entry);
        entry.rank += host * RANKS_PER_HOST;
        if (entry.rank < job_size) {
            memmove(bundle + kept, bundle + at, sizeof entry + entry.bytes);
            memcpy(bundle + kept, &entry, sizeof entry);
            kept += sizeof entry + entry.bytes;
        }
    }
    return kept;
}

static void *lookup(const weft_runtime_t *runtime, int rank, const char *key, size_t *bytes)
{
    (void) runtime, (void) key;
    const record_t *record = &modex->records[rank % RANKS_PER_HOST][fences - 1];
    modex->lookups[rank][fences - 1]++;
    *bytes = record->bytes;
    if (*bytes == 0) {
        return NULL;
    }
    char *copy = memcpy(allocate(*bytes), record->data, *bytes);
    if (fences == 1) {
        move_card(copy, *bytes, rank / RANKS_PER_HOST);
    } else {
        *bytes = move_bundle(copy, *bytes, rank / RANKS_PER_HOST);
    }
    return copy;
}

/* Anything but a probe is lost. */
static weft_status_t send_packet(weft_port_t *base, weft_port_address_t to, weft_packet_t *packet)
{
    (void) to;
    echo_port_t *port = (echo_port_t *) base;
    const weft_frame_t *probe = &packet->frame;
    if ((probe->kind != WEFT_FRAME_PROBE && probe->kind != WEFT_FRAME_PADDED_PROBE) ||
        port->echo_count == MAX_ECHOES) {
        return WEFT_OK;
    }
    weft_frame_t *echo = &port->echoes[port->echo_count++];
    *echo = (weft_frame_t){.key = probe->key,
                           .kind = probe->kind == WEFT_FRAME_PROBE ? WEFT_FRAME_ECHO
                                                                   : WEFT_FRAME_PADDED_ECHO,
                           .arc_count = probe->arc_count,
                           .arcs_done = probe->arc_count,
                           .source = probe->destination,
                           .destination = probe->source,
                           .psn = probe->psn};
    for (int i = 0; i < probe->arc_count; i++) {
        echo->arcs[i] = weft_fabric_arc_reverse(probe->arcs[probe->arc_count - 1 - i]);
    }
    return WEFT_OK;
}

static int progress(weft_port_t *base)
{
    echo_port_t *port = (echo_port_t *) base;
    const int count = port->echo_count;
    for (const weft_frame_t *echo = port->echoes; echo < port->echoes + count; echo++) {
        weft_net_received(base->net, echo, weft_net_frame_header_bytes(echo->arc_count), "", 0);
    }
    port->echo_count = 0;
    return count;
}

static void reset(weft_port_t *base, weft_port_address_t to)
{
    (void) base, (void) to;
}

static bool arm(weft_port_t *base)
{
    return ((echo_port_t *) base)->echo_count == 0;
}

static void expose(weft_port_t *base, void *memory, size_t bytes)
{
    (void) base, (void) memory, (void) bytes;
}

static weft_port_t *open_port(const weft_port_ops_t *ops, int descriptor)
{
    weft_port_t *port = allocate(sizeof(echo_port_t));
    *port = (weft_port_t){.ops = ops, .descriptor = descriptor};
    return port;
}

static weft_port_t *open_pml(const weft_runtime_t *runtime)
{
    (void) runtime;
    static const weft_port_ops_t ops = {.caps = {.reliable = true, .max_payload = 32 << 10},
                                        .send = send_packet,
                                        .progress = progress};
    return open_port(&ops, -1);
}

static void abort_job(const weft_runtime_t *runtime)
{
    (void) runtime;
    require(false, "the job was aborted");
}

const weft_runtime_t *one_host_join(int rank)
{
    static const weft_runtime_ops_t ops = {.publish = publish,
                                           .fence = fence,
                                           .lookup = lookup,
                                           .host_of = host_of,
                                           .open_pml = open_pml,
                                           .abort = abort_job};
    static weft_runtime_t runtime = {.ops = &ops,
                                     .spans_hosts = true,
                                     .host = "node0000",
                                     .build = "this build",
                                     .has_btl = true,
                                     .pml = "ob1"};
    runtime.rank = rank;
    runtime.size = job_size;
    return &runtime;
}

void one_host_end_with(pid_t parent)
{
    require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent, "the parent has gone");
}

static size_t modex_bytes(void)
{
    return sizeof *modex + (size_t) job_size * sizeof *modex->lookups;
}

void one_host_open(int size, int rails)
{
    job_size = size;
    rail_count = rails;
    modex = one_host_share(modex_bytes());
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&modex->barrier, &attributes, RANKS_PER_HOST);
    unsetenv("UCX_NET_DEVICES");
}

one_host_lookups_t one_host_close(void)
{
    one_host_lookups_t lookups = {0};
    for (int rank = 0; rank < job_size; rank++) {
        for (int i = 0; i < MAX_FENCES; i++) {
            const int count = modex->lookups[rank][i];
            const int seekers = rank == 0 && i == 0 ? RANKS_PER_HOST - 1 : 0;
            lookups.total += count;
            lookups.most = count - seekers > lookups.most ? count - seekers : lookups.most;
        }
    }
    munmap(modex, modex_bytes());
    return lookups;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(weft_fabric_interfaces_scan) __wrap_weft_fabric_interfaces_scan;
__typeof__(weft_net_ucx_load) __wrap_weft_net_ucx_load;
__typeof__(weft_net_ucx_version) __wrap_weft_net_ucx_version;
__typeof__(weft_net_ucx_check_limits) __wrap_weft_net_ucx_check_limits;
__typeof__(weft_net_ucx_open) __wrap_weft_net_ucx_open;
__typeof__(weft_net_ucx_address) __wrap_weft_net_ucx_address;

weft_status_t __wrap_weft_fabric_interfaces_scan(weft_interfaces_t *interfaces, weft_error_t *error)
{
    (void) error;
    interfaces->count = rail_count;
    interfaces->at = allocate((size_t) rail_count * sizeof *interfaces->at);
    for (int i = 0; i < rail_count; i++) {
        interfaces->at[i] = (weft_interface_t){.name = {'e', 't', 'h', (char) ('0' + i)},
                                               .wire = i,
                                               .bits_per_second = 100000000000,
                                               .address = address_of(0, i)};
    }
    return WEFT_OK;
}

weft_status_t __wrap_weft_net_ucx_load(bool may_hook, weft_error_t *error)
{
    (void) may_hook, (void) error;
    return WEFT_OK;
}

const char *__wrap_weft_net_ucx_version(void)
{
    return "0.0";
}

weft_status_t __wrap_weft_net_ucx_check_limits(const char *const *devices, int count,
                                               const weft_ucx_site_t *site, weft_error_t *error)
{
    (void) devices, (void) count, (void) site, (void) error;
    return WEFT_OK;
}

weft_status_t __wrap_weft_net_ucx_open(const char *device, const weft_ucx_site_t *site,
                                       weft_port_t **opened, weft_error_t *error)
{
    (void) device, (void) site, (void) error;
    static const weft_port_ops_t ops = {
        .caps = {.source_routed = true, .max_payload = WEFT_MAX_PAYLOAD},
        .send = send_packet,
        .progress = progress,
        .reset = reset,
        .arm = arm,
        .expose = expose};
    *opened = open_port(&ops, eventfd(0, EFD_NONBLOCK));
    return WEFT_OK;
}

const void *__wrap_weft_net_ucx_address(const weft_port_t *port, size_t *bytes)
{
    (void) port;
    static const char address[ADDRESS_BYTES];
    *bytes = sizeof address;
    return address;
}
// NOLINTEND(bugprone-reserved-identifier)
