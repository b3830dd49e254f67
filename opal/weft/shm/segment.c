#include "weft/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "weft/base/debug.h"

enum {
    /* Not the page size: with 64 KiB pages, the padding of 256 rings would fill the segment. */
    RING_ALIGNMENT = 4096,
    MAX_CELLS = 256,
    MIN_BANK_BYTES = 2048,
    BANK_BYTES_PER_CELL = 128,
    /* A whole lap outlasts an AMD core's private cache, from which the writer would have to take
     * each line back. And where ranks take turns on a core, a writer gets far in one turn. */
    MAX_BANK_BYTES = 1 << 20,
    /* Rings shrink to keep within this much on a host, or else this much in each segment. */
    HOST_RING_BYTES = 72 << 20,
    SEGMENT_RING_BYTES = 9 << 17,
    MIN_SEGMENT_FOR_OUTBOX = 4 << 20,
};

static size_t outbox_bytes(weft_segment_address_t address)
{
    return address.bytes >= MIN_SEGMENT_FOR_OUTBOX ? WEFT_OUTBOX_BYTES : 0;
}

static size_t padded_bytes(weft_ring_size_t size)
{
    return weft_round_up(weft_shm_ring_bytes(size), RING_ALIGNMENT);
}

/* A segment has a page with its cookie and flags, then its outbox, and then the rings. */
static size_t ring_offset(weft_segment_address_t address, int writer, weft_ring_size_t size)
{
    return WEFT_FRONT_BYTES + outbox_bytes(address) + (size_t) writer * padded_bytes(size);
}

static void close_keeping_errno(int descriptor)
{
    const int error = errno;
    close(descriptor);
    errno = error;
}

static void *map_shared(int descriptor, size_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
}

/* Growing a file past the limit raises SIGXFSZ. */
static size_t allowed_bytes(void)
{
    struct rlimit limit;
    const bool limited =
        getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < WEFT_SEGMENT_BYTES;
    return limited ? weft_round_down(limit.rlim_cur, RING_ALIGNMENT) : WEFT_SEGMENT_BYTES;
}

weft_status_t weft_shm_file_create(const char *name, size_t bytes, weft_segment_address_t *created)
{
    weft_segment_address_t address = {
        .pid = getpid(), .descriptor = memfd_create(name, MFD_CLOEXEC), .bytes = bytes};
    if (address.descriptor < 0) {
        return WEFT_UNAVAILABLE;
    }
    if (fchmod(address.descriptor, S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(address.descriptor, (off_t) address.bytes) != 0 ||
        getrandom(&address.cookie, sizeof address.cookie, 0) < 0 ||
        pwrite(address.descriptor, &address.cookie, sizeof address.cookie, 0) < 0) {
        close_keeping_errno(address.descriptor);
        return WEFT_NO_MEMORY;
    }
    *created = address;
    return WEFT_OK;
}

weft_status_t weft_shm_segment_create(weft_segment_t *segment)
{
    *segment = (weft_segment_t){0};
    const size_t bytes = allowed_bytes();
    if (bytes == 0) {
        errno = EFBIG;
        return WEFT_UNAVAILABLE;
    }
    weft_segment_address_t address;
    const weft_status_t status = weft_shm_file_create("weft", bytes, &address);
    if (status != WEFT_OK) {
        return status;
    }
    void *memory = map_shared(address.descriptor, address.bytes);
    if (memory == MAP_FAILED) {
        close_keeping_errno(address.descriptor);
        return WEFT_NO_MEMORY;
    }
    ((weft_front_t *) memory)->has_outbox = outbox_bytes(address) != 0;
    *segment = (weft_segment_t){address, memory};
    return WEFT_OK;
}

void weft_shm_segment_place_here(const weft_segment_t *segment)
{
    unsigned node = 0;
    unsigned long nodes[1024 / LONG_BIT] = {0};
    if (segment->memory != NULL && syscall(SYS_getcpu, NULL, &node, NULL) == 0 &&
        node < CHAR_BIT * sizeof nodes) {
        nodes[node / LONG_BIT] = 1UL << node % LONG_BIT;
        syscall(SYS_mbind, segment->memory, segment->address.bytes, MPOL_PREFERRED, nodes,
                CHAR_BIT * sizeof nodes, 0);
    }
}

void weft_shm_segment_destroy(weft_segment_t *segment)
{
    if (segment->memory != NULL) {
        munmap(segment->memory, segment->address.bytes);
        close(segment->address.descriptor);
    }
    *segment = (weft_segment_t){0};
}

weft_ring_t weft_shm_segment_ring(const weft_segment_t *segment, int writer, weft_ring_size_t size)
{
    if (size.cells == 0) {
        return (weft_ring_t){0};
    }
    weft_ring_header_t *header =
        (weft_ring_header_t *) (segment->memory + ring_offset(segment->address, writer, size));
    weft_cell_t *cells = (weft_cell_t *) (header + 1);
    return (weft_ring_t){.header = header,
                         .cells = cells,
                         .bank = (char *) (cells + size.cells),
                         .front = (weft_front_t *) segment->memory,
                         .writer = writer,
                         .size = size};
}

weft_ring_size_t weft_shm_segment_ring_size(weft_segment_address_t address, int processes)
{
    const size_t budget = weft_max(HOST_RING_BYTES / (size_t) processes, SEGMENT_RING_BYTES);
    for (uint32_t bank = MAX_BANK_BYTES; bank >= MIN_BANK_BYTES && processes <= WEFT_MAX_WRITERS;
         bank /= 2) {
        const weft_ring_size_t size = {
            .cells = (uint32_t) weft_min(MAX_CELLS, bank / BANK_BYTES_PER_CELL),
            .bank_bytes = bank};
        if (ring_offset(address, processes, size) <= address.bytes &&
            ((size_t) processes * padded_bytes(size) <= budget || bank == MIN_BANK_BYTES)) {
            return size;
        }
    }
    return (weft_ring_size_t){0};
}

/* Only the owner's user can open another process's descriptors. */
int weft_shm_file_open(weft_segment_address_t address)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", address.pid, address.descriptor);

    /* Opening some other kind of file could block, or have effects. */
    struct stat status;
    if (stat(path, &status) != 0) {
        return -1;
    }
    if (!S_ISREG(status.st_mode) || status.st_size != (off_t) address.bytes) {
        errno = ESRCH;
        return -1;
    }

    const int descriptor = open(path, O_RDWR | O_CLOEXEC);
    uint64_t cookie = 0;
    if (descriptor >= 0 &&
        (pread(descriptor, &cookie, sizeof cookie, 0) < 0 || cookie != address.cookie)) {
        close(descriptor);
        errno = ESRCH;
        return -1;
    }
    return descriptor;
}

weft_status_t weft_shm_segment_attach(weft_segment_address_t address, int writer,
                                      weft_ring_size_t size, weft_ring_t *ring)
{
    const int descriptor = weft_shm_file_open(address);
    if (descriptor < 0) {
        return WEFT_UNAVAILABLE;
    }
    char *memory =
        map_shared(descriptor, ring_offset(address, writer, size) + weft_shm_ring_bytes(size));
    close_keeping_errno(descriptor);
    if (memory == MAP_FAILED) {
        return WEFT_NO_MEMORY;
    }
    *ring = weft_shm_segment_ring(&(weft_segment_t){address, memory}, writer, size);
    atomic_store(&ring->front->attached[writer], true);
    weft_debug(WEFT_LAYER_SHM, "attached to process %d: %u cells and a bank of %u KiB", address.pid,
               size.cells, size.bank_bytes >> 10);
    return WEFT_OK;
}

void weft_shm_segment_detach(weft_ring_t *ring)
{
    if (ring->header != NULL) {
        char *front = (char *) ring->front;
        munmap(front, (size_t) (ring->bank + ring->size.bank_bytes - front));
        ring->header = NULL;
    }
}
