#include "weft/diag/status.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weft/base/clock.h"

/* The question is the command's to write, and the rest is the rank's. */
static void exchange_page(weft_status_board_t *board)
{
    enum { OWN = offsetof(weft_status_page_t, version) };
    memcpy((char *) board->shown + OWN, (char *) &board->page + OWN, sizeof board->page - OWN);
    board->page.question = __atomic_load_n(&board->shown->question, __ATOMIC_RELAXED);
}

static void map_page(weft_status_board_t *board)
{
    struct rlimit files; /* to pass this would end the process */
    if (getrlimit(RLIMIT_FSIZE, &files) != 0 || files.rlim_cur < sizeof board->page) {
        return;
    }
    const int descriptor = memfd_create(WEFT_STATUS_PAGE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct stat status;
    void *page = MAP_FAILED;
    if (descriptor >= 0 && posix_fallocate(descriptor, 0, sizeof board->page) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && fstat(descriptor, &status) == 0) {
        page = mmap(NULL, sizeof board->page, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    }
    if (page != MAP_FAILED) {
        *board =
            (weft_status_board_t){.shown = page, .descriptor = descriptor, .inode = status.st_ino};
    } else if (descriptor >= 0) {
        close(descriptor);
    }
}

void weft_diag_status_open(weft_status_board_t *board, const weft_job_t *job)
{
    const uint64_t now_ns = weft_coarse_now_ns();
    map_page(board);
    board->page = (weft_status_page_t){.version = WEFT_STATUS_PAGE_VERSION,
                                       .pid = getpid(),
                                       .rank = job->rank,
                                       .size = job->size,
                                       .job_number = job->runtime->job_number,
                                       .updated_ns = now_ns,
                                       .since_ns = now_ns};
    snprintf(board->page.job, sizeof board->page.job, "%s", job->id);
    snprintf(board->page.host, sizeof board->page.host, "%.*s", (int) sizeof board->page.host - 1,
             weft_core_own_host(job)->name);
    if (board->shown != NULL) {
        exchange_page(board);
    }
}

const weft_pending_call_t *weft_diag_status_call(const weft_pending_calls_t *calls)
{
    for (const weft_pending_call_t *pending = calls->at; pending < calls->at + calls->count;
         pending++) {
        if (pending->call.form == WEFT_FORM_BLOCKING) {
            return pending;
        }
    }
    return calls->count > 0 ? calls->at : NULL;
}

void weft_diag_status_update(weft_status_board_t *board, const weft_pending_calls_t *calls,
                             bool finalizing)
{
    weft_status_page_t *page = &board->page;
    const uint64_t gap_ms = (calls->now_ns - page->updated_ns) / WEFT_MS;
    if (board->shown == NULL || gap_ms < WEFT_STATUS_PERIOD_MS) {
        return;
    }
    const weft_pending_call_t *pending = finalizing ? NULL : weft_diag_status_call(calls);
    if (pending != NULL) {
        page->call = pending->call;
        page->since_ns = pending->since_ns;
    } else if (page->in_call || gap_ms > WEFT_STATUS_STALE_MS || finalizing != page->finalizing ||
               calls->total_calls != page->calls) {
        page->since_ns = calls->now_ns;
    }
    page->in_call = pending != NULL;
    page->finalizing = finalizing;
    page->calls = calls->total_calls;
    page->updated_ns = calls->now_ns;
    exchange_page(board);
}

void weft_diag_status_close(weft_status_board_t *board)
{
    if (board->shown == NULL) {
        return;
    }
    /* The program may have closed the descriptor, and have another file there. */
    struct stat status;
    if (fstat(board->descriptor, &status) == 0 && status.st_ino == board->inode) {
        close(board->descriptor);
    }
    munmap(board->shown, sizeof board->page);
    board->shown = NULL;
}
