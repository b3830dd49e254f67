/* Messages. Each is one line on stderr that starts "weft:", written at once. Any thread. */
#ifndef WEFT_BASE_LOG_H
#define WEFT_BASE_LOG_H

#include "weft/base/status.h"

/* Control characters in the result become '?', so that users' text cannot break the line. */
void weft_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says that there is no memory for `purpose`, such as "a request". */
void weft_log_no_memory(const char *purpose);

/* The cause and cure of a fault, for code that many ranks run and only one should report. */
typedef struct weft_error {
    char text[1024];
} weft_error_t;

/* Fills `error` and returns `status`. */
weft_status_t weft_error_set(weft_error_t *error, weft_status_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
