/* Rates and latencies as people write them. The locale has no say. */
#ifndef WEFT_FABRIC_FILE_UNITS_H
#define WEFT_FABRIC_FILE_UNITS_H

#include <stdint.h>

/* Each reads a number and its unit, such as "25 Gbit/s" or "1.5us", and moves *text past them.
 * Returns NULL, or the cause and cure of a fault. */
const char *weft_fabric_scan_rate(const char **text, uint64_t *bits_per_second);
const char *weft_fabric_scan_latency(const char **text, uint64_t *ns);

typedef struct weft_quantity_text {
    char text[40];
} weft_quantity_text_t;

/* Exact spellings, such as "54.56Gb/s" and "1.5us"; "unknown" for 0.  */
weft_quantity_text_t weft_fabric_rate_text(uint64_t bits_per_second);
weft_quantity_text_t weft_fabric_latency_text(uint64_t ns);

#endif
