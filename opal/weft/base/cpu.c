#include "weft/base/cpu.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Intel's and AMD's are measured. The others follow from their makers' descriptions: both prefetch
 * long streams of loads and stores in hardware, and have caches that all cores share. */
const weft_cpu_profile_t weft_cpu_profiles[WEFT_CPU_FAMILY_COUNT] = {
    [WEFT_CPU_INTEL] = {.needs_hints = true, .prefers_short_laps = true},
    [WEFT_CPU_AMD] = {.needs_hints = false, .prefers_short_laps = false},
    [WEFT_CPU_AMD_ZEN5] = {.prefers_string_copies = true},
    [WEFT_CPU_ARM] = {.prefers_short_laps = true},
    [WEFT_CPU_POWER] = {.prefers_short_laps = true},
};

weft_cpu_profile_t weft_cpu;

static weft_cpu_family_t own_family(void)
{
#if defined(__x86_64__)
    enum { ZEN5 = 0x1a };
    __builtin_cpu_init();
    if (!__builtin_cpu_is("amd")) {
        return WEFT_CPU_INTEL;
    }
    unsigned signature = 0;
    unsigned unused = 0;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    const unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    return family >= ZEN5 ? WEFT_CPU_AMD_ZEN5 : WEFT_CPU_AMD;
#elif defined(__powerpc__)
    return WEFT_CPU_POWER;
#else
    return WEFT_CPU_ARM;
#endif
}

__attribute__((constructor)) static void select_profile(void)
{
    weft_cpu = weft_cpu_profiles[own_family()];
}
