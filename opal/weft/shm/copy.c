#include "weft/shm/copy.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "weft/base/clock.h"
#include "weft/base/cpu.h"
#include "weft/base/minmax.h"

enum {
    TIMING_INTERVAL = 8,  /* one copy in so many is timed */
    TRIAL_INTERVAL = 128, /* and one in so many goes the slower way */
};

/* The bytes before the target's first whole cache line. */
static size_t head_of(const char *target, size_t bytes)
{
    return weft_min(bytes, -(uintptr_t) target % WEFT_CACHE_LINE);
}

/* Prefetches nothing past the end, where another core may be at work. */
WEFT_FOR_EACH_CPU static void copy_lines(char *target, const char *source, size_t bytes)
{
    typedef char line_t __attribute__((vector_size(WEFT_CACHE_LINE), aligned(1), may_alias));
    size_t at = 0;
    const size_t prefetched = weft_cpu.needs_hints ? bytes : 0;
    for (size_t ahead = 0; ahead < prefetched; ahead += WEFT_CACHE_LINE) {
        __builtin_prefetch(source + ahead);
        weft_cpu_prefetch_to_write(target + ahead);
        if (ahead >= WEFT_PREFETCH_BYTES) {
            *(line_t *) (target + at) = *(const line_t *) (source + at);
            at += WEFT_CACHE_LINE;
        }
    }
    for (; at < bytes; at += WEFT_CACHE_LINE) {
        *(line_t *) (target + at) = *(const line_t *) (source + at);
    }
}

void weft_shm_copy_long(char *target, const char *source, size_t bytes)
{
    if (weft_cpu.prefers_string_copies) {
        weft_cpu_copy_string(target, source, bytes);
        return;
    }
    const size_t head = head_of(target, bytes);
    const size_t end = head + weft_round_down(bytes - head, WEFT_CACHE_LINE);
    memcpy(target, source, head);
    copy_lines(target + head, source + head, end - head);
    memcpy(target + end, source + end, bytes - end);
}

#ifdef __SSE2__
/* Reads a whole line before it writes any. Where source and target lie alike in their pages, a load
 * between the stores has Intel's cores flush each part of the line alone, at a tenth of the speed.
 */
static void stream_line(__m128i *target, const __m128i *source)
{
    const __m128i parts[] = {_mm_loadu_si128(source), _mm_loadu_si128(source + 1),
                             _mm_loadu_si128(source + 2), _mm_loadu_si128(source + 3)};
    _mm_stream_si128(target, parts[0]);
    _mm_stream_si128(target + 1, parts[1]);
    _mm_stream_si128(target + 2, parts[2]);
    _mm_stream_si128(target + 3, parts[3]);
}
#endif

void weft_shm_copy_past_caches(char *target, const char *source, size_t bytes)
{
#ifdef __SSE2__
    const size_t head = head_of(target, bytes);
    const size_t end = head + weft_round_down(bytes - head, WEFT_CACHE_LINE);
    memcpy(target, source, head);
    for (size_t i = head; i < end; i += WEFT_CACHE_LINE) {
        __builtin_prefetch(source + weft_min(i + 2 * (size_t) WEFT_PREFETCH_BYTES, end - 1));
        stream_line((__m128i *) (target + i), (const __m128i *) (source + i));
    }
    memcpy(target + end, source + end, bytes - end);
    _mm_sfence();
#else
    weft_shm_copy_long(target, source, bytes);
#endif
}

/* A faster timing is believed at once. A slower one may be a page fault or a lost time slice, so
 * it raises the estimate by a quarter at most. */
weft_copy_cost_t weft_shm_copy_cost_after(weft_copy_cost_t cost, uint64_t ns, size_t bytes)
{
    const size_t most = cost == 0 ? WEFT_MAX_COPY_COST : cost + cost / 4 + 1;
    return (weft_copy_cost_t) weft_min((ns << 20) / bytes, weft_min(most, WEFT_MAX_COPY_COST));
}

void weft_shm_copy_adaptively(weft_copier_t *copier, char *target, const char *source, size_t bytes)
{
    const uint32_t number = copier->copies++;
    const bool past = weft_shm_copier_prefers_memory(copier) != (number % TRIAL_INTERVAL == 0);
    const bool timed = number % TIMING_INTERVAL == 0;
    const uint64_t start = timed ? weft_now_ns() : 0;
    if (past) {
        weft_shm_copy_past_caches(target, source, bytes);
    } else {
        weft_shm_copy_long(target, source, bytes);
    }
    if (timed) {
        copier->costs[past] =
            weft_shm_copy_cost_after(copier->costs[past], weft_now_ns() - start, bytes);
    }
}

weft_copy_cost_t weft_shm_copier_cost(const weft_copier_t *copier)
{
    return copier->costs[weft_shm_copier_prefers_memory(copier)];
}
