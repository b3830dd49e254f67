#include "weft/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_CELLS = 256,
    MIN_BANK_BYTES = 2048,
    BANK_BYTES_PER_CELL = 256,
    /* A whole lap outlasts an AMD core's private cache, from which the writer would have to take
     * each line back. And where ranks take turns on a core, a writer gets far in one turn. */
    MAX_BANK_BYTES = 1 << 20,
};

static size_t page_bytes(void)
{
    return (size_t) sysconf(_SC_PAGESIZE);
}

/* The first page holds the cookie. */
static size_t ring_offset(int writer, weft_ring_size_t size)
{
    return page_bytes() + (size_t) writer * weft_round_up(weft_ring_bytes(size), page_bytes());
}

static void close_keeping_errno(int descriptor)
{
    const int error = errno;
    close(descriptor);
    errno = error;
}

static void *map(int descriptor, size_t offset, size_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t) offset);
}

weft_status_t weft_segment_create(weft_segment_t *segment)
{
    *segment = (weft_segment_t){0};
    weft_segment_address_t address = {.pid = getpid(),
                                      .descriptor = memfd_create("weft", MFD_CLOEXEC)};
    if (address.descriptor < 0) {
        return WEFT_UNAVAILABLE;
    }
    void *memory = MAP_FAILED;
    if (fchmod(address.descriptor, S_IRUSR | S_IWUSR) == 0 &&
        ftruncate(address.descriptor, WEFT_SEGMENT_BYTES) == 0 &&
        getrandom(&address.cookie, sizeof address.cookie, 0) >= 0 &&
        pwrite(address.descriptor, &address.cookie, sizeof address.cookie, 0) >= 0) {
        memory = map(address.descriptor, 0, WEFT_SEGMENT_BYTES);
    }
    if (memory == MAP_FAILED) {
        close_keeping_errno(address.descriptor);
        return WEFT_NO_MEMORY;
    }
    *segment = (weft_segment_t){address, memory};
    return WEFT_OK;
}

void weft_segment_destroy(weft_segment_t *segment)
{
    if (segment->memory != NULL) {
        munmap(segment->memory, WEFT_SEGMENT_BYTES);
        close(segment->address.descriptor);
    }
    *segment = (weft_segment_t){0};
}

weft_ring_t weft_segment_ring(const weft_segment_t *segment, int writer, weft_ring_size_t size)
{
    if (segment->memory == NULL) {
        return (weft_ring_t){0};
    }
    return weft_ring_at(segment->memory + ring_offset(writer, size), size);
}

weft_ring_size_t weft_segment_ring_size(int processes)
{
    for (uint32_t bank = MAX_BANK_BYTES; bank >= MIN_BANK_BYTES; bank /= 2) {
        const weft_ring_size_t size = {
            .cells = (uint32_t) weft_min(MAX_CELLS, bank / BANK_BYTES_PER_CELL),
            .bank_bytes = bank};
        if (ring_offset(processes, size) <= WEFT_SEGMENT_BYTES) {
            return size;
        }
    }
    return (weft_ring_size_t){0};
}

/* Returns a descriptor, or -1. Only the owner's user can open another process's descriptors. */
static int open_segment(weft_segment_address_t address)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", address.pid, address.descriptor);

    /* Opening some other kind of file could block, or have effects. */
    struct stat status;
    if (stat(path, &status) != 0) {
        return -1;
    }
    if (!S_ISREG(status.st_mode) || status.st_size != WEFT_SEGMENT_BYTES) {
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

weft_status_t weft_segment_attach(weft_segment_address_t address, int writer, weft_ring_size_t size,
                                  weft_ring_t *ring)
{
    const int descriptor = open_segment(address);
    if (descriptor < 0) {
        return WEFT_UNAVAILABLE;
    }
    void *memory = map(descriptor, ring_offset(writer, size), weft_ring_bytes(size));
    close_keeping_errno(descriptor);
    if (memory == MAP_FAILED) {
        return WEFT_NO_MEMORY;
    }
    *ring = weft_ring_at(memory, size);
    return WEFT_OK;
}

void weft_segment_detach(weft_ring_t *ring)
{
    if (ring->header != NULL) {
        munmap(ring->header, weft_ring_bytes(ring->size));
        ring->header = NULL;
    }
}
