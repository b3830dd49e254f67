#include "weft/engine/bypass.h"

#include <string.h>

#include "weft/shm/ring.h"

#ifdef __SSE2__

#include <emmintrin.h>

void weft_bypass_copy(char *target, const char *source, size_t bytes)
{
    const size_t head = weft_min(bytes, -(uintptr_t) target % WEFT_CACHE_LINE);
    const size_t end = head + weft_round_down(bytes - head, WEFT_CACHE_LINE);
    memcpy(target, source, head);
#pragma GCC unroll 4
    for (size_t i = head; i < end; i += sizeof(__m128i)) {
        _mm_stream_si128((__m128i *) (target + i), _mm_loadu_si128((const __m128i *) (source + i)));
    }
    memcpy(target + end, source + end, bytes - end);
    _mm_sfence();
}

#else

void weft_bypass_copy(char *target, const char *source, size_t bytes)
{
    memcpy(target, source, bytes);
}

#endif
