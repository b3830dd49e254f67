#include "weft/base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "weft/base/words.h"

enum { LINE_BYTES = 4000 }; /* under PIPE_BUF, so that ranks' lines do not interleave */

void weft_log(const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    weft_mask_controls(line);
    fprintf(stderr, "weft: %s\n", line);
}

void weft_log_no_memory(const char *purpose)
{
    weft_log("there is no memory for %s. Free memory, or raise the job's limit.", purpose);
}

weft_status_t weft_error_set(weft_error_t *error, weft_status_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return status;
}
