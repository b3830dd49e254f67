#include "status/ranks.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/memory.h"
#include "weft/base/array.h"
#include "weft/base/clock.h"
#include "weft/base/minmax.h"
#include "weft/base/words.h"

enum { ANSWER_POLLS = 60, POLL_US = 50000 };

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

/* The rank may be writing it. Returns false if it is gone, or of another release. */
static bool read_page(const char *path, weft_status_page_t *page)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    const bool whole = read(descriptor, page, sizeof *page) == sizeof *page;
    close(descriptor);
    TERMINATE(page->job);
    TERMINATE(page->host);
    TERMINATE(page->call.communicator);
    TERMINATE(page->absentees.text);
    for (int i = 0; i < WEFT_MAX_ABSENT; i++) {
        TERMINATE(page->absentees.at[i].host);
    }
    return whole && page->version == WEFT_STATUS_PAGE_VERSION &&
           (unsigned) page->call.collective < WEFT_COLLECTIVE_COUNT &&
           (unsigned) page->call.form < WEFT_FORM_COUNT;
}

static void interpret(weft_live_rank_t *rank)
{
    const weft_status_page_t *page = &rank->page;
    const uint64_t now_ns = weft_max(weft_coarse_now_ns(), page->updated_ns);
    const bool is_stale = (now_ns - page->updated_ns) / WEFT_MS > WEFT_STATUS_STALE_MS;
    rank->doing = page->finalizing ? WEFT_DOING_FINALIZE
                  : is_stale       ? WEFT_DOING_WORK
                  : page->in_call  ? WEFT_DOING_COLLECTIVE
                                   : WEFT_DOING_MPI;
    rank->seconds =
        (double) (now_ns - (rank->doing == WEFT_DOING_WORK ? page->updated_ns : page->since_ns)) /
        WEFT_SECOND;
}

int weft_tool_live_ranks_compare_jobs(const weft_live_rank_t *a, const weft_live_rank_t *b)
{
    const int order = strcmp(a->page.job, b->page.job);
    return order != 0 ? order
                      : (a->page.job_number > b->page.job_number) -
                            (a->page.job_number < b->page.job_number);
}

static int by_job_and_rank(const void *left, const void *right)
{
    const weft_live_rank_t *a = left;
    const weft_live_rank_t *b = right;
    const int order = weft_tool_live_ranks_compare_jobs(a, b);
    return order != 0 ? order : a->page.rank - b->page.rank;
}

static bool is_own_page(const char *path, struct stat *status)
{
    char target[64] = "";
    return readlink(path, target, sizeof target - 1) > 0 &&
           weft_starts_with(target, "/memfd:" WEFT_STATUS_PAGE_NAME " ") &&
           stat(path, status) == 0 && status->st_uid == geteuid();
}

weft_live_ranks_t weft_tool_live_ranks_find(void)
{
    weft_live_ranks_t ranks = {0};
    weft_names_t seen = {0}; /* a rank's children have its descriptors too */
    glob_t found = {0};
    weft_tool_need_ok(glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &found) != GLOB_NOSPACE);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        weft_live_rank_t rank = {0};
        if (!is_own_page(found.gl_pathv[i], &status) || !read_page(found.gl_pathv[i], &rank.page) ||
            *weft_tool_intern(&seen, weft_tool_format("%ju", (uintmax_t) status.st_ino),
                              ranks.count) != ranks.count) {
            continue;
        }
        rank.path = weft_tool_format("%s", found.gl_pathv[i]);
        interpret(&rank);
        ranks.at = weft_tool_need(weft_array_grow(ranks.at, (size_t) ranks.count, sizeof rank));
        ranks.at[ranks.count++] = rank;
    }
    globfree(&found);
    weft_names_clear(&seen);
    if (ranks.count > 0) {
        qsort(ranks.at, (size_t) ranks.count, sizeof *ranks.at, by_job_and_rank);
    }
    return ranks;
}

/* The number is new at each try, and the same for two commands that ask at once. */
static void ask(weft_live_rank_t *rank)
{
    const uint64_t question = rank->page.answered + 1;
    struct stat status;
    const int descriptor =
        is_own_page(rank->path, &status) ? open(rank->path, O_WRONLY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        rank->question =
            write(descriptor, &question, sizeof question) == sizeof question ? question : 0;
        close(descriptor);
    }
}

static bool is_first_in_its_call(const weft_live_ranks_t *ranks, const weft_live_rank_t *rank)
{
    for (const weft_live_rank_t *other = ranks->at; other < rank; other++) {
        if (other->question != 0 && weft_tool_live_ranks_compare_jobs(other, rank) == 0 &&
            other->page.call.sequence == rank->page.call.sequence &&
            other->page.call.number == rank->page.call.number) {
            return false;
        }
    }
    return true;
}

void weft_tool_live_ranks_ask(weft_live_ranks_t *ranks)
{
    if (ranks->count == 0) {
        return;
    }
    weft_live_rank_t *const end = ranks->at + ranks->count;
    bool waits = false;
    for (weft_live_rank_t *rank = ranks->at; rank < end; rank++) {
        if (rank->doing == WEFT_DOING_COLLECTIVE && rank->seconds >= 1 &&
            is_first_in_its_call(ranks, rank)) {
            ask(rank);
            waits = true;
        }
    }
    for (int polls = 0; waits && polls < ANSWER_POLLS; polls++) {
        usleep(POLL_US);
        waits = false;
        for (weft_live_rank_t *rank = ranks->at; rank < end; rank++) {
            weft_status_page_t page;
            if (rank->question != 0 && read_page(rank->path, &page)) {
                rank->page.answered = page.answered;
                rank->page.absentees = page.absentees;
                waits |= page.answered != rank->question;
            }
        }
    }
}
