#include "weft/base/save.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weft/base/clock.h"
#include "weft/base/hash.h"

enum { READER_PATIENCE_MS = 5000 };

/* A file being written. */
typedef struct draft {
    char target[PATH_MAX];
    char temporary[PATH_MAX + 16]; /* empty if the target is a device or a pipe */
    FILE *out;
    bool in_job;
    int stream;       /* in a job, the descriptor of a device or a pipe */
    int stream_error; /* after which nothing more is written to it */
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
        ((draft->in_job && fstat(fileno(draft->out), &created) != 0) ||
         fchmod(fileno(draft->out), old->st_mode & created.st_mode & ACCESSPERMS) != 0)) {
        const int error = errno;
        fclose(draft->out);
        unlink(draft->temporary);
        draft->out = NULL;
        return error;
    }
    return 0;
}

/* Signals do not renew the patience. */
static bool becomes_writable(int stream)
{
    const uint64_t deadline = weft_now_ns() + (uint64_t) READER_PATIENCE_MS * WEFT_MS;
    for (uint64_t now = 0; (now = weft_now_ns()) < deadline;) {
        if (poll(&(struct pollfd){stream, POLLOUT, 0}, 1, (int) ((deadline - now) / WEFT_MS) + 1) >
            0) {
            return true;
        }
    }
    return false;
}

static ssize_t write_stream(void *cookie, const char *data, size_t bytes)
{
    draft_t *draft = cookie;
    size_t done = 0;
    while (done < bytes && draft->stream_error == 0) {
        const ssize_t written = write(draft->stream, data + done, bytes - done);
        if (written >= 0) {
            done += (size_t) written;
        } else if (errno != EAGAIN) {
            draft->stream_error = errno;
        } else if (!becomes_writable(draft->stream)) {
            draft->stream_error = ETIMEDOUT;
        }
    }
    return (ssize_t) done;
}

static int close_stream(void *cookie)
{
    const draft_t *draft = cookie;
    close(draft->stream);
    errno = draft->stream_error;
    return errno == 0 ? 0 : EOF;
}

/* A job does not wait for a pipe's reader to come, nor long for it to read. */
static int open_stream_in_job(const char *path, draft_t *draft)
{
    draft->stream = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (draft->stream < 0) {
        return errno;
    }
    draft->out = fopencookie(draft, "w",
                             (cookie_io_functions_t){.write = write_stream, .close = close_stream});
    if (draft->out == NULL) {
        close(draft->stream);
        return ENOMEM;
    }
    return 0;
}

/* Leaves draft->out NULL on failure. */
static int open_draft(const char *path, draft_t *draft)
{
    if (weft_save_is_stream(path)) {
        if (draft->in_job) {
            return open_stream_in_job(path, draft);
        }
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

static int save(const char *path, weft_printer_t *print, const void *subject, bool in_job)
{
    draft_t draft = {.in_job = in_job};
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
