/* The file is sparse. It has a directory, a pile of deposits for each round, and then the sections.
 * Its locks belong to descriptions, so the kernel drops those of a process that dies. Byte 0's
 * guards the directory. Each round has a byte too, which ranks share until they have deposited. */
#include "weft/core/store.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "weft/base/debug.h"

#define FILE_BYTES (UINT64_C(4) << 30)

enum {
    PAGE_BYTES = 64 << 10, /* a multiple of any machine's */
    PILE_BYTES = 16 << 20,
    ITEM_ALIGNMENT = 8,
    DIRECTORY_LOCK = 0,
    FIRST_ROUND_LOCK = 1,
};

typedef struct extent {
    size_t offset; /* 0 until it is built */
    size_t bytes;
} extent_t;

typedef struct directory {
    uint64_t cookie; /* see shm/segment.h */
    extent_t sections[WEFT_SECTION_COUNT];
    struct pile {
        size_t bytes;
        bool is_collected;
    } piles[WEFT_ROUNDS];
} directory_t;

static size_t pile_offset(int round)
{
    return PAGE_BYTES + (size_t) round * PILE_BYTES;
}

static bool set_lock(const weft_store_t *store, short type, int first_byte, int bytes)
{
    struct flock range = {.l_type = type, .l_start = first_byte, .l_len = bytes};
    int result = 0;
    do {
        result = fcntl(store->descriptor, F_OFD_SETLKW, &range);
    } while (result != 0 && errno == EINTR);
    return result == 0;
}

static bool write_at(const weft_store_t *store, size_t offset, const void *data, size_t bytes)
{
    return pwrite(store->descriptor, data, bytes, (off_t) offset) == (ssize_t) bytes;
}

static bool read_at(const weft_store_t *store, size_t offset, void *data, size_t bytes)
{
    return pread(store->descriptor, data, bytes, (off_t) offset) == (ssize_t) bytes;
}

/* Unlock it even if this fails. */
static bool lock_directory(const weft_store_t *store, short type, directory_t *directory)
{
    return set_lock(store, type, DIRECTORY_LOCK, 1) &&
           read_at(store, 0, directory, sizeof *directory);
}

static void unlock_directory(const weft_store_t *store)
{
    set_lock(store, F_UNLCK, DIRECTORY_LOCK, 1);
}

/* Writing past the limit raises SIGXFSZ. */
static bool may_write_file(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= FILE_BYTES;
}

void weft_core_store_create(weft_store_t *store)
{
    store->is_shared = may_write_file() &&
                       weft_shm_file_create("store.weft", FILE_BYTES, &store->address) == WEFT_OK;
    store->descriptor = store->address.descriptor;
}

void weft_core_store_attach(weft_store_t *store, weft_segment_address_t address)
{
    store->descriptor = address.pid != 0 && may_write_file() ? weft_shm_file_open(address) : -1;
    store->is_shared = store->descriptor >= 0;
    if (store->is_shared) {
        set_lock(store, F_RDLCK, FIRST_ROUND_LOCK, WEFT_ROUNDS);
    }
}

static bool append_section(const weft_store_t *store, directory_t *directory, weft_section_id_t id,
                           weft_section_build_fn *build, const void *argument)
{
    size_t offset = pile_offset(WEFT_ROUNDS);
    for (int i = 0; i < WEFT_SECTION_COUNT; i++) {
        const extent_t *other = &directory->sections[i];
        offset = weft_max(offset, weft_round_up(other->offset + other->bytes, PAGE_BYTES));
    }
    const int descriptor = fcntl(store->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *out = fdopen(descriptor, "w");
    if (out == NULL) {
        close(descriptor);
        return false;
    }
    const bool built = fseeko(out, (off_t) offset, SEEK_SET) == 0 &&
                       build(argument, out) == WEFT_OK && !ferror(out);
    directory->sections[id] = (extent_t){offset, (size_t) ftello(out) - offset};
    return fclose(out) == 0 && built && write_at(store, 0, directory, sizeof *directory);
}

static bool map_section(weft_store_t *store, weft_section_id_t id, weft_section_build_fn *build,
                        const void *argument)
{
    directory_t directory = {0};
    const extent_t *extent = &directory.sections[id];
    /* So that those who wait for a build all wake at once, rather than in turn. */
    bool exists = lock_directory(store, F_RDLCK, &directory) && extent->offset != 0;
    unlock_directory(store);
    if (!exists) {
        exists = lock_directory(store, F_WRLCK, &directory) &&
                 (extent->offset != 0 || append_section(store, &directory, id, build, argument));
        unlock_directory(store);
    }
    const void *at = exists ? mmap(NULL, extent->bytes, PROT_READ, MAP_SHARED, store->descriptor,
                                   (off_t) extent->offset)
                            : MAP_FAILED;
    if (at != MAP_FAILED) {
        store->sections[id] = (weft_section_t){at, extent->bytes, true};
    }
    return at != MAP_FAILED;
}

static bool build_privately(weft_section_t *section, weft_section_build_fn *build,
                            const void *argument)
{
    char *at = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&at, &bytes);
    if (out == NULL) {
        return false;
    }
    const bool built = build(argument, out) == WEFT_OK && !ferror(out);
    const bool closed = fclose(out) == 0;
    *section = (weft_section_t){at, bytes, false};
    return built && closed && at != NULL;
}

const weft_section_t *weft_core_store_get(weft_store_t *store, weft_section_id_t id,
                                          weft_section_build_fn *build, const void *argument)
{
    weft_section_t *section = &store->sections[id];
    assert(section->at == NULL);
    if (!(store->is_shared && map_section(store, id, build, argument)) &&
        !build_privately(section, build, argument)) {
        return NULL;
    }
    weft_debug(WEFT_LAYER_CORE, "section %d of the host's store: %zu bytes, %s", id, section->bytes,
               section->is_mapped ? "shared" : "private");
    return section;
}

void weft_core_section_put(FILE *out, const void *items, int count, size_t item_bytes)
{
    static const char padding[ITEM_ALIGNMENT];
    const size_t bytes = (size_t) count * item_bytes;
    if (bytes > 0) {
        fwrite(items, 1, bytes, out);
        fwrite(padding, 1, weft_round_up(bytes, ITEM_ALIGNMENT) - bytes, out);
    }
}

const void *weft_core_section_take(const char **cursor, int count, size_t item_bytes)
{
    const char *items = *cursor;
    *cursor += weft_round_up((size_t) count * item_bytes, ITEM_ALIGNMENT);
    return items;
}

bool weft_core_store_deposit(weft_store_t *store, int round, const void *data, size_t bytes)
{
    if (!store->is_shared) {
        return false;
    }
    directory_t directory = {0};
    struct pile *pile = &directory.piles[round];
    bool left = lock_directory(store, F_WRLCK, &directory) && !pile->is_collected &&
                pile->bytes + bytes <= PILE_BYTES &&
                write_at(store, pile_offset(round) + pile->bytes, data, bytes);
    pile->bytes += bytes;
    left = left && write_at(store, 0, &directory, sizeof directory);
    unlock_directory(store);
    set_lock(store, F_UNLCK, FIRST_ROUND_LOCK + round, 1);
    return left;
}

void weft_core_store_collect(weft_store_t *store, int round, FILE *out)
{
    set_lock(store, F_WRLCK, FIRST_ROUND_LOCK + round, 1);
    set_lock(store, F_UNLCK, FIRST_ROUND_LOCK + round, 1);

    directory_t directory = {0};
    struct pile *pile = &directory.piles[round];
    if (lock_directory(store, F_WRLCK, &directory)) {
        pile->is_collected = true;
        write_at(store, 0, &directory, sizeof directory);
    }
    unlock_directory(store);
    char *deposits = malloc(pile->bytes + 1);
    if (deposits != NULL && read_at(store, pile_offset(round), deposits, pile->bytes)) {
        fwrite(deposits, 1, pile->bytes, out);
    }
    free(deposits);
}

void weft_core_store_close(weft_store_t *store)
{
    for (int id = 0; id < WEFT_SECTION_COUNT; id++) {
        const weft_section_t *section = &store->sections[id];
        if (section->is_mapped) {
            munmap((void *) section->at, section->bytes);
        } else {
            free((void *) section->at);
        }
    }
    if (store->is_shared) {
        close(store->descriptor);
    }
    *store = (weft_store_t){0};
}
