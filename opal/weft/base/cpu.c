#include "weft/base/cpu.h"

/* Intel's and AMD's are measured. The others follow from their makers' descriptions: both prefetch
 * long streams of loads and stores in hardware, and have caches that all cores share. */
const weft_cpu_profile_t weft_cpu_profiles[WEFT_CPU_FAMILY_COUNT] = {
    [WEFT_CPU_INTEL] = {.needs_hints = true, .prefers_short_laps = true},
    [WEFT_CPU_AMD] = {.needs_hints = false, .prefers_short_laps = false},
    [WEFT_CPU_ARM] = {.prefers_short_laps = true},
    [WEFT_CPU_POWER] = {.prefers_short_laps = true},
};

weft_cpu_profile_t weft_cpu;

__attribute__((constructor)) static void select_profile(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    weft_cpu = weft_cpu_profiles[__builtin_cpu_is("amd") ? WEFT_CPU_AMD : WEFT_CPU_INTEL];
#elif defined(__powerpc__)
    weft_cpu = weft_cpu_profiles[WEFT_CPU_POWER];
#else
    weft_cpu = weft_cpu_profiles[WEFT_CPU_ARM];
#endif
}
