#include "weft/base/save.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weft/base/clock.h"
#include "weft/base/hash.h"

/* A file being written. */
typedef struct draft {
    char target[PATH_MAX];
    char temporary[PATH_MAX + 16]; /* empty if the target is a device or a pipe */
    FILE *out;
    bool heeds_umask;
} draft_t;

bool weft_save_is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* Not mkstemp, since its mode could only be made the usual one by changing the process's umask. */
static int open_temporary(draft_t *draft, const struct stat *old)
{
    snprintf(draft->temporary, sizeof draft->temporary, "%s.%08" PRIx32, draft->target,
             (uint32_t) weft_hash(weft_now_ns(), (uint64_t) getpid()));
    draft->out = fopen(draft->temporary, "wxe");
    if (draft->out == NULL) {
        return errno;
    }
    struct stat created = {.st_mode = ACCESSPERMS};
    if (old != NULL &&
        ((draft->heeds_umask && fstat(fileno(draft->out), &created) != 0) ||
         fchmod(fileno(draft->out), old->st_mode & created.st_mode & ACCESSPERMS) != 0)) {
        const int error = errno;
        fclose(draft->out);
        unlink(draft->temporary);
        draft->out = NULL;
        return error;
    }
    return 0;
}

/* Leaves draft->out NULL on failure. */
static int open_draft(const char *path, draft_t *draft)
{
    if (weft_save_is_stream(path)) {
        draft->out = fopen(path, "we");
        return errno;
    }
    struct stat old;
    if (stat(path, &old) != 0) {
        const int error = errno;
        snprintf(draft->target, sizeof draft->target, "%s", path);
        return error == ENOENT ? open_temporary(draft, NULL) : error;
    }
    if (S_ISDIR(old.st_mode)) {
        return EISDIR;
    }
    if (access(path, W_OK) != 0 || realpath(path, draft->target) == NULL) {
        return errno;
    }
    return open_temporary(draft, &old);
}

int weft_save_check(const char *path)
{
    if (weft_save_is_stream(path)) {
        return 0;
    }
    draft_t draft = {0};
    const int error = open_draft(path, &draft);
    if (draft.out == NULL) {
        return error;
    }
    fclose(draft.out);
    unlink(draft.temporary);
    return 0;
}

static int save(const char *path, weft_printer_t *print, const void *subject, bool heeds_umask)
{
    draft_t draft = {.heeds_umask = heeds_umask};
    int error = open_draft(path, &draft);
    if (draft.out == NULL) {
        return error;
    }
    print(draft.out, subject);
    const bool replaces = draft.temporary[0] != '\0';
    const bool written = fflush(draft.out) == 0 && !ferror(draft.out) &&
                         (!replaces || fsync(fileno(draft.out)) == 0);
    if (fclose(draft.out) == 0 && written &&
        (!replaces || rename(draft.temporary, draft.target) == 0)) {
        return 0;
    }
    error = errno != 0 ? errno : EIO;
    if (replaces) {
        unlink(draft.temporary);
    }
    return error;
}

int weft_save(const char *path, weft_printer_t *print, const void *subject)
{
    return save(path, print, subject, false);
}

int weft_save_in_job(const char *path, weft_printer_t *print, const void *subject)
{
    sigset_t fatal;
    sigset_t before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGXFSZ);
    sigaddset(&fatal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    const int error = save(path, print, subject, true);
    while (error != 0 && sigtimedwait(&fatal, NULL, &(struct timespec){0}) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
