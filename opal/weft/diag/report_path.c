#include "weft/diag/report_path.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A name from the environment must not lead into another directory. */
static void print_name(FILE *out, const char *name)
{
    for (const char *at = name; *at != '\0'; at++) {
        fputc(*at == '/' || (*at == '.' && at == name) || (unsigned char) *at < ' ' ? '_' : *at,
              out);
    }
}

static void expand(FILE *out, const weft_job_t *job, const char *pattern)
{
    char now[32] = "";
    struct tm utc;
    if (gmtime_r(&(time_t){time(NULL)}, &utc) != NULL) {
        strftime(now, sizeof now, "%Y%m%dT%H%M%SZ", &utc);
    }
    static const char letters[] = "jht%";
    const char *const values[] = {job->id, weft_core_own_host(job)->name, now, "%"};
    for (const char *at = pattern; *at != '\0'; at++) {
        const char *letter = at[0] == '%' && at[1] != '\0' ? strchr(letters, at[1]) : NULL;
        if (letter != NULL) {
            print_name(out, values[letter - letters]);
            at++;
        } else {
            fputc(*at, out);
        }
    }
}

/* The application may change its directory. A spawned job inherits its parent's parameters, and
 * must not take its file too. */
char *weft_diag_report_path(const weft_job_t *job, const char *given, const char *ending)
{
    char *path = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&path, &length);
    if (out == NULL) {
        return NULL;
    }
    char directory[PATH_MAX];
    if (given[0] != '/' && getcwd(directory, sizeof directory) != NULL) {
        fprintf(out, "%s/", directory);
    }
    expand(out, job, given);

    struct stat status;
    const bool has_slash = given[strlen(given) - 1] == '/';
    if (fflush(out) == 0 && (has_slash || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))) {
        /* The steps of a batch job share its id. */
        expand(out, job, has_slash ? "weft-%j-%t" : "/weft-%j-%t");
        fprintf(out, "-%d%s", (int) getpid(), ending);
    } else if (job->runtime->spawned) {
        fprintf(out, ".%u", (unsigned) job->runtime->job_number);
    }
    const bool failed = ferror(out) != 0;
    if (fclose(out) != 0 || failed) {
        free(path);
        return NULL;
    }
    return path;
}
