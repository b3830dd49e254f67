#include "weft/shm/copy.h"

#include <stdbool.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "weft/base/clock.h"
#include "weft/base/cpu.h"
#include "weft/base/minmax.h"

enum {
    TIMING_INTERVAL = 8,  /* one copy in so many is timed */
    TRIAL_INTERVAL = 128, /* and one in so many goes the slower way */
    MAX_NS_PER_MIB = 1 << 22,
};

/* The bytes before the target's first whole cache line. */
static size_t head_of(const char *target, size_t bytes)
{
    return weft_min(bytes, -(uintptr_t) target % WEFT_CACHE_LINE);
}

WEFT_FOR_EACH_CPU static void copy_lines(char *target, const char *source, size_t bytes)
{
    typedef char line_t __attribute__((vector_size(WEFT_CACHE_LINE), aligned(1), may_alias));
    for (size_t i = 0; i < bytes; i += WEFT_CACHE_LINE) {
        *(line_t *) (target + i) = *(const line_t *) (source + i);
    }
}

void weft_copy_long(char *target, const char *source, size_t bytes)
{
    const size_t head = head_of(target, bytes);
    const size_t end = head + weft_round_down(bytes - head, WEFT_CACHE_LINE);
    memcpy(target, source, head);
    copy_lines(target + head, source + head, end - head);
    memcpy(target + end, source + end, bytes - end);
}

void weft_copy_past_caches(char *target, const char *source, size_t bytes)
{
#ifdef __SSE2__
    const size_t head = head_of(target, bytes);
    const size_t end = head + weft_round_down(bytes - head, WEFT_CACHE_LINE);
    memcpy(target, source, head);
#pragma GCC unroll 4
    for (size_t i = head; i < end; i += sizeof(__m128i)) {
        _mm_stream_si128((__m128i *) (target + i), _mm_loadu_si128((const __m128i *) (source + i)));
    }
    memcpy(target + end, source + end, bytes - end);
    _mm_sfence();
#else
    weft_copy_long(target, source, bytes);
#endif
}

void weft_copy_adaptively(weft_copier_t *copier, char *target, const char *source, size_t bytes)
{
    uint32_t *cost = copier->ns_per_mib;
    const uint32_t number = copier->copies++;
    /* Going through memory also slows the reader, so it has to win by half. */
    const bool memory_wins = cost[false] > cost[true] + cost[true] / 2;
    const bool past = memory_wins != (number % TRIAL_INTERVAL == 0);

    const bool timed = number % TIMING_INTERVAL == 0;
    const uint64_t start = timed ? weft_now_ns() : 0;
    if (past) {
        weft_copy_past_caches(target, source, bytes);
    } else {
        weft_copy_long(target, source, bytes);
    }
    if (timed) {
        /* Good news counts at once. Bad news may be a page fault or a lost time slice. */
        const uint64_t took = ((weft_now_ns() - start) << 20) / bytes;
        cost[past] = (uint32_t) weft_min(weft_min(took, MAX_NS_PER_MIB),
                                         cost[past] == 0 ? MAX_NS_PER_MIB : cost[past] * 2UL);
    }
}
