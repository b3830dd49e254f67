/* What Weft assumes of processors. */
#ifndef WEFT_BASE_CPU_H
#define WEFT_BASE_CPU_H

#include <stdbool.h>
#include <string.h>

enum {
    WEFT_CACHE_LINE = 64,
    WEFT_PREFETCH_BYTES = 1024, /* how far ahead of a long loop its hints go */
};

/* Compiles a function for each width of vector. The loader picks the widest that the CPU has, and
 * does so before ThreadSanitizer can run. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define WEFT_FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WEFT_FOR_EACH_CPU
#endif

/* How a family of processors likes its memory to be touched. Only speed may depend on it. */
typedef struct weft_cpu_profile {
    /* Its prefetchers stop at each page, and never take a line for writing. Those that run ahead
     * by themselves are only slowed by hints in a long loop. */
    bool needs_hints;
    /* Taking a line back from its reader is cheap, so a ring should reuse its warm start. */
    bool prefers_short_laps;
    /* Its string instruction writes whole lines without first fetching them from their reader. */
    bool prefers_string_copies;
} weft_cpu_profile_t;

typedef enum weft_cpu_family {
    WEFT_CPU_INTEL,
    WEFT_CPU_AMD,
    WEFT_CPU_AMD_ZEN5, /* and later */
    WEFT_CPU_ARM,
    WEFT_CPU_POWER,
    WEFT_CPU_FAMILY_COUNT
} weft_cpu_family_t;

extern const weft_cpu_profile_t weft_cpu_profiles[WEFT_CPU_FAMILY_COUNT];

/* This processor's, from when the library is loaded. Tests may replace it. */
extern weft_cpu_profile_t weft_cpu;

/* The compiler would emit x86's instruction only for a build that is tied to newer processors. The
 * older ones ignore it. */
static inline void weft_cpu_prefetch_to_write(const void *address)
{
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Moves a line from this core's caches to the shared one, on the processors that can. */
static inline void weft_cpu_demote(const void *address)
{
#ifdef __x86_64__
    __asm__ volatile("cldemote (%0)" : : "r"(address) : "memory");
#else
    (void) address;
#endif
}

/* By x86's string instruction, which the C library uses only for some sizes and processors. */
static inline void weft_cpu_copy_string(void *target, const void *source, size_t bytes)
{
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(bytes) : : "memory");
#else
    memcpy(target, source, bytes);
#endif
}

/* Holds back the instructions that follow, for some tens of nanoseconds. */
static inline void weft_cpu_pause(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* `yield` does nothing on a core with one thread */
#endif
}

#endif
