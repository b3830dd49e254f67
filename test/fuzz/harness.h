/* A libFuzzer harness. `make check` runs each under mutate.c, from the files in seeds/NAME. For a
 * real campaign, in a build tree of its own:
 *
 *   ../configure CC=clang CFLAGS='-g -O1 -fsanitize=address,undefined,fuzzer-no-link'
 *   make test/fuzz/NAME LDFLAGS=-fsanitize=fuzzer
 *   test/fuzz/NAME -max_total_time=600 "$(mktemp -d)" ../test/fuzz/seeds/NAME
 */
#ifndef WEFT_TEST_FUZZ_HARNESS_H
#define WEFT_TEST_FUZZ_HARNESS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "It is not true that %s.\n", what);
        abort();
    }
}

/* The input as a string for the caller to free; or NULL if it seems to have a range of thousands of
 * hosts, which would only take time. */
static inline char *text_from(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *) data, size);
    for (const char *dash = text; dash != NULL && (dash = strchr(dash, '-')) != NULL; dash++) {
        const size_t digits = strspn(dash + 1, "0123456789");
        if (digits >= 4 && digits <= 6) {
            free(text);
            return NULL;
        }
    }
    return text;
}

#endif
