/* What Weft assumes of processors. */
#ifndef WEFT_BASE_CPU_H
#define WEFT_BASE_CPU_H

enum { WEFT_CACHE_LINE = 64 };

/* Compiles a function for each width of vector. The loader picks the widest that the CPU has, and
 * does so before ThreadSanitizer can run. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define WEFT_FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WEFT_FOR_EACH_CPU
#endif

#endif
