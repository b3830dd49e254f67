/* Files that Weft writes. One that exists is replaced only by a complete new one, which keeps its
 * permissions. A device or a pipe is simply written to. Any thread. */
#ifndef WEFT_BASE_SAVE_H
#define WEFT_BASE_SAVE_H

#include <stdbool.h>
#include <stdio.h>

typedef void weft_printer_t(FILE *out, const void *subject);

/* Returns an errno value, or 0. */
int weft_save(const char *path, weft_printer_t *print, const void *subject);

/* The same in a user's process: it keeps only those permissions that the umask allows, and a limit
 * on files or a closed pipe raises no signal. A pipe gives ENXIO if it has no reader, and
 * ETIMEDOUT if that takes nothing for five seconds. */
int weft_save_in_job(const char *path, weft_printer_t *print, const void *subject);

/* Whether it is a device or a pipe. */
bool weft_save_is_stream(const char *path);

/* What weft_save would return if it could not even start. Changes nothing. */
int weft_save_check(const char *path);

#endif
