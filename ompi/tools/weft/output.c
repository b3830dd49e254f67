#include "output.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char REPLACEMENT[] = "\xef\xbf\xbd";

/* A file being written. */
typedef struct draft {
    char target[PATH_MAX];
    char temporary[PATH_MAX + 8]; /* empty if the target is a device or a pipe */
    FILE *out;
} draft_t;

static bool means_stdout(const char *path)
{
    return path == NULL || strcmp(path, "-") == 0;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* The permissions that the file is to have. Sets errno and returns false if it may not change. */
static bool mode_for(const char *path, mode_t *mode)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        const mode_t mask = umask(0);
        umask(mask);
        *mode = DEFFILEMODE & ~mask;
        return errno == ENOENT;
    }
    *mode = status.st_mode & ACCESSPERMS;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
}

/* Sets errno and leaves draft->out NULL on failure. */
static void open_draft(const char *path, draft_t *draft)
{
    *draft = (draft_t){.out = NULL};
    mode_t mode = 0;
    if (is_stream(path)) {
        draft->out = fopen(path, "we");
        return;
    }
    if (!mode_for(path, &mode)) {
        return;
    }
    if (realpath(path, draft->target) == NULL) {
        snprintf(draft->target, sizeof draft->target, "%s", path);
    }
    snprintf(draft->temporary, sizeof draft->temporary, "%s.XXXXXX", draft->target);
    const int fd = mkstemp(draft->temporary);
    if (fd >= 0 && (fchmod(fd, mode) != 0 || (draft->out = fdopen(fd, "w")) == NULL)) {
        close(fd);
        unlink(draft->temporary);
    }
}

static weft_exit_t cannot_write(const char *path, int error)
{
    return weft_fail("cannot write %s: %s", path, strerror(error));
}

weft_exit_t weft_output_check(const char *path)
{
    if (means_stdout(path) || is_stream(path)) {
        return WEFT_EXIT_OK;
    }
    draft_t draft;
    open_draft(path, &draft);
    if (draft.out == NULL) {
        return cannot_write(path, errno);
    }
    fclose(draft.out);
    unlink(draft.temporary);
    return WEFT_EXIT_OK;
}

weft_exit_t weft_output_save(const char *path, weft_printer_t *print, const void *subject)
{
    if (means_stdout(path)) {
        print(stdout, subject); /* main() checks stdout */
        return WEFT_EXIT_OK;
    }
    draft_t draft;
    open_draft(path, &draft);
    if (draft.out == NULL) {
        return cannot_write(path, errno);
    }
    print(draft.out, subject);
    const bool replaces = draft.temporary[0] != '\0';
    const bool written = fflush(draft.out) == 0 && !ferror(draft.out) &&
                         (!replaces || fsync(fileno(draft.out)) == 0);
    if (fclose(draft.out) == 0 && written &&
        (!replaces || rename(draft.temporary, draft.target) == 0)) {
        return WEFT_EXIT_OK;
    }
    const int error = errno;
    if (replaces) {
        unlink(draft.temporary);
    }
    return cannot_write(path, error);
}

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t decode(const char *text, unsigned *character)
{
    static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *) text;
    *character = byte[0];
    if (byte[0] < 0x80) {
        return 1;
    }
    if (byte[0] < 0xc0 || byte[0] >= 0xf8) {
        return 0;
    }
    const size_t length = 2 + (size_t) (byte[0] >= 0xe0) + (size_t) (byte[0] >= 0xf0);
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((byte[i] & 0xc0) != 0x80) {
            return 0;
        }
        *character = *character << 6 | (byte[i] & 0x3fU);
    }
    const bool surrogate = *character >= 0xd800 && *character < 0xe000;
    return *character >= smallest[length] && *character <= 0x10ffff && !surrogate ? length : 0;
}

json_t *weft_json_text(const char *text)
{
    if (text == NULL) {
        return json_null();
    }
    char *clean = malloc(strlen(text) * strlen(REPLACEMENT) + 1);
    if (clean == NULL) {
        return NULL;
    }
    char *end = clean;
    while (*text != '\0') {
        unsigned character = 0;
        const size_t length = decode(text, &character);
        end = length > 0 ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
        text += length > 0 ? length : 1;
    }
    json_t *string = json_stringn(clean, (size_t) (end - clean));
    free(clean);
    return string;
}

json_t *weft_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void weft_json_append(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

static void print_text(FILE *out, const void *text)
{
    fprintf(out, "%s\n", (const char *) text);
}

weft_exit_t weft_json_save(const char *path, const char *kind, int version, json_t *body)
{
    json_t *document = json_pack("{s:s+, s:i}", "format", "weft-", kind, "version", version);
    char *text = json_object_update(document, body) == 0
                     ? json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(12))
                     : NULL;
    json_decref(body);
    json_decref(document);
    const weft_exit_t code =
        text != NULL ? weft_output_save(path, print_text, text) : weft_fail("out of memory");
    free(text);
    return code;
}

void weft_xml_text(FILE *out, const char *text)
{
    while (*text != '\0') {
        unsigned character = 0;
        const size_t length = decode(text, &character);
        if (length == 0 || character < ' ' || character == 0xfffe || character == 0xffff) {
            fputs(REPLACEMENT, out);
        } else if (length == 1 && strchr("<>&\"'", *text) != NULL) {
            fprintf(out, "&#%u;", character);
        } else {
            fwrite(text, 1, length, out);
        }
        text += length > 0 ? length : 1;
    }
}
