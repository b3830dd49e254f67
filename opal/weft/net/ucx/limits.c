/* Whether the machine's limits leave room for UCX ports. Past them UCX fails late, or never
 * returns: it retries for ever when it can pin no memory, or finds no free TCP port. */
#include <glob.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "weft/base/cpu_share.h"
#include "weft/base/minmax.h"
#include "weft/net/ucx/ucx.h"

enum {
    SHARED_DESCRIPTORS = 32, /* UCX's thread, the net's, and a few for the program */
    DESCRIPTORS_PER_PORT = 24,
    SOCKETS_PER_PEER = 3, /* on each TCP port: one each way, and Open MPI's own */
    LISTENERS_PER_PORT = 2,
    PINNED_MIB_PER_PORT = 48,      /* the net's arena of 24 MiB, and two workers' buffers */
    PINNED_MIB_FOR_OPEN_MPI = 128, /* pml/ucx takes 106 for two ports */
    /* A host's ranks may pin this fraction of its memory, or on a small host a little more. */
    PINNED_SHARE = 8,
    SMALL_HOST_PINNED_SHARE = 3,
    SMALL_HOST_PINNED_MIB = 1024,
};

bool weft_net_ucx_is_tcp(const char *device)
{
    return strchr(device, ':') == NULL || if_nametoindex(device) != 0;
}

static weft_status_t check_descriptors(size_t needed, weft_error_t *error)
{
    glob_t open = {0};
    glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &open);
    needed += open.gl_pathc;
    globfree(&open);

    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        return weft_error_set(error, WEFT_UNAVAILABLE,
                              "UCX's ports may need %zu descriptors, and the limit is %llu. Raise "
                              "ulimit -n.",
                              needed, (unsigned long long) limit.rlim_cur);
    }
    return WEFT_OK;
}

/* A privileged process may exceed the limit, so the kernel is asked. No page is touched. */
static bool may_pin(size_t bytes, struct rlimit *limit)
{
    if (getrlimit(RLIMIT_MEMLOCK, limit) != 0 || limit->rlim_cur >= bytes) {
        return true;
    }
    const size_t past = limit->rlim_cur + 1;
    void *range = mmap(NULL, past, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const bool allowed = range != MAP_FAILED && mlock2(range, past, MLOCK_ONFAULT) == 0;
    if (range != MAP_FAILED) {
        munmap(range, past);
    }
    return allowed;
}

/* Each port's registration of a page counts, so no finite limit is sure to do. */
bool weft_net_ucx_may_pin_all(void)
{
    struct rlimit limit;
    return may_pin(SIZE_MAX, &limit);
}

static weft_status_t check_pinning(size_t mebibytes, weft_error_t *error)
{
    struct rlimit limit;
    return may_pin(mebibytes << 20, &limit)
               ? WEFT_OK
               : weft_error_set(error, WEFT_UNAVAILABLE,
                                "RDMA needs %zu MiB of locked memory, and the limit is %llu "
                                "KiB. Raise ulimit -l (memlock), best to unlimited.",
                                mebibytes, (unsigned long long) limit.rlim_cur >> 10);
}

/* Pinned pages are lost to the program, which may need nearly all that the host has. */
static weft_status_t check_memory(size_t ports, int ranks, weft_error_t *error)
{
    const size_t needed = PINNED_MIB_PER_PORT * ports * (size_t) ranks;
    const size_t memory = (size_t) (weft_memory_limit_read("") >> 20);
    const size_t allowed = weft_max(
        memory / PINNED_SHARE, weft_min(memory / SMALL_HOST_PINNED_SHARE, SMALL_HOST_PINNED_MIB));
    if (needed <= allowed) {
        return WEFT_OK;
    }
    return weft_error_set(error, WEFT_UNAVAILABLE,
                          "RDMA would pin %zu MiB, and Weft takes at most %zu of the %zu MiB that "
                          "the job has there. Run fewer ranks on a host, or name fewer ports in "
                          "coll_weft_if_include.",
                          needed, allowed, memory);
}

static bool can_bind(const char *device, int number)
{
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", device);
    struct sockaddr_in address = {.sin_family = AF_INET};
    if (ioctl(fd, SIOCGIFADDR, &request) == 0) {
        memcpy(&address, &request.ifr_addr, sizeof address);
    }
    address.sin_port = htons((uint16_t) number);
    const bool free = bind(fd, (const struct sockaddr *) &address, sizeof address) == 0;
    close(fd);
    return free;
}

weft_port_range_t weft_net_ucx_port_range(const weft_ucx_site_t *site)
{
    const char *own = getenv("UCX_TCP_PORT_RANGE");
    if (own == NULL) {
        return (weft_port_range_t){site->first_tcp_port, site->last_tcp_port};
    }
    char *end = NULL;
    const int first = (int) strtol(own, &end, 10);
    return (weft_port_range_t){first, *end == '-' ? (int) strtol(end + 1, NULL, 10) : first};
}

static weft_status_t check_listeners(const char *device, const weft_ucx_site_t *site,
                                     weft_error_t *error)
{
    const weft_port_range_t range = weft_net_ucx_port_range(site);
    const int needed = LISTENERS_PER_PORT * site->local_ranks;
    int found = 0;
    for (int number = range.last; number >= range.first && found < needed; number--) {
        found += can_bind(device, number);
    }
    if (range.last == 0 || found == needed) {
        return WEFT_OK;
    }
    return weft_error_set(error, WEFT_UNAVAILABLE,
                          "UCX needs %d free TCP ports on %s, and %d to %d has %d. Widen %s.",
                          needed, device, range.first, range.last, found,
                          getenv("UCX_TCP_PORT_RANGE") != NULL ? "UCX_TCP_PORT_RANGE"
                                                               : "btl_tcp_port_range_v4");
}

weft_status_t weft_net_ucx_check_limits(const char *const *devices, int count,
                                        const weft_ucx_site_t *site, weft_error_t *error)
{
    size_t tcp = 0;
    for (int i = 0; i < count; i++) {
        tcp += weft_net_ucx_is_tcp(devices[i]);
    }
    const size_t rdma = (size_t) count - tcp;
    const size_t remote_ranks = (size_t) (site->size - site->local_ranks);
    weft_status_t status =
        check_descriptors(SHARED_DESCRIPTORS + DESCRIPTORS_PER_PORT * (size_t) count +
                              SOCKETS_PER_PEER * tcp * remote_ranks,
                          error);
    if (status == WEFT_OK && rdma > 0) {
        status = check_memory(rdma, site->local_ranks, error);
    }
    if (status == WEFT_OK && rdma > 0) {
        status = check_pinning(PINNED_MIB_PER_PORT * rdma + PINNED_MIB_FOR_OPEN_MPI, error);
    }
    for (int i = 0; status == WEFT_OK && i < count; i++) {
        status =
            weft_net_ucx_is_tcp(devices[i]) ? check_listeners(devices[i], site, error) : WEFT_OK;
    }
    return status;
}
