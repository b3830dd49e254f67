#include "progress.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "command.h"

static bool shown;

void weft_progress_show(double done, const char *format, ...)
{
    if (!weft_is_spokesman() || !isatty(STDERR_FILENO)) {
        return;
    }
    char text[72];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%3.0f%% %s\033[K", 100 * fmin(done, 1), text);
    shown = true;
}

void weft_progress_clear(void)
{
    if (shown) {
        fputs("\r\033[K", stderr);
        shown = false;
    }
}
