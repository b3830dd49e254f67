/* Stands in for libFuzzer: gives a harness its seeds, and the same few thousand mutants of them in
 * every run. */
#include <errno.h>
#include <glob.h>
#include <limits.h>

#include "harness.h"
#include "weft/base/hash.h"
#include "weft/base/minmax.h"

enum { MAX_BYTES = 4096, MUTANTS = 1000, MAX_CHANGES = 4, LONGEST_PIECE = 24 };

typedef struct input {
    uint8_t data[MAX_BYTES];
    size_t size;
} input_t;

static size_t roll(size_t sides)
{
    static uint64_t count;
    return weft_hash(0, count++) % sides;
}

/* Replaces a piece of the input with nothing, with one random byte, or with a piece of the seed. */
static void change(input_t *input, const input_t *seed)
{
    const size_t at = roll(input->size + 1);
    const size_t removed = weft_min(roll(2) * roll(LONGEST_PIECE), input->size - at);
    const size_t from = roll(seed->size);
    const size_t lengths[] = {0, 1, weft_min(roll(LONGEST_PIECE), seed->size - from)};
    const size_t added = weft_min(lengths[roll(3)], MAX_BYTES - input->size);

    memmove(input->data + at + added, input->data + at + removed, input->size - at - removed);
    memcpy(input->data + at, seed->data + from, added);
    if (added == 1) {
        input->data[at] = (uint8_t) roll(UINT8_MAX + 1);
    }
    input->size += added - removed;
}

static void run_mutants(const char *path)
{
    input_t seed;
    FILE *file = fopen(path, "re");
    require(file != NULL, "a seed can be opened");
    seed.size = fread(seed.data, 1, sizeof seed.data, file);
    fclose(file);
    require(seed.size > 0, "a seed has bytes");

    LLVMFuzzerTestOneInput(seed.data, seed.size);
    for (int i = 0; i < MUTANTS; i++) {
        input_t mutant = seed;
        for (size_t changes = 1 + roll(MAX_CHANGES); changes > 0; changes--) {
            change(&mutant, &seed);
        }
        LLVMFuzzerTestOneInput(mutant.data, mutant.size);
    }
}

int main(void)
{
    const char *sources = getenv("srcdir");
    require(sources != NULL, "$srcdir names the source tree, as it does in make check");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/test/fuzz/seeds/%s/*", sources,
             program_invocation_short_name);
    glob_t seeds;
    require(glob(pattern, 0, NULL, &seeds) == 0, "the harness has seeds");
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        run_mutants(seeds.gl_pathv[i]);
    }
    globfree(&seeds);
    return 0;
}
