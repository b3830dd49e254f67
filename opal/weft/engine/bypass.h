/* Writing results that are too large for the caches. */
#ifndef WEFT_ENGINE_BYPASS_H
#define WEFT_ENGINE_BYPASS_H

#include <stddef.h>

/* A range this long does not stay in a core's share of the caches. */
enum { WEFT_BYPASS_BYTES = 4 << 20 };

/* As memcpy, but without first reading the target into the caches, where the CPU can. */
void weft_bypass_copy(char *target, const char *source, size_t bytes);

#endif
