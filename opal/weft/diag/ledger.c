#include "weft/diag/ledger.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/array.h"
#include "weft/base/clock.h"
#include "weft/base/hash.h"
#include "weft/base/minmax.h"

enum { CACHED_KINDS = 256 };

/* Saves comparing names in each call. */
typedef struct cached_kind {
    uint64_t kind;
    uint64_t digest; /* of the usage's key */
    int usage;
} cached_kind_t;

struct weft_ledger {
    bool thread_multiple;
    pthread_mutex_t mutex; /* if so, guards the rest. No other lock is taken under it */
    uint64_t started_ns;
    int depth; /* calls that are inside MPI */
    weft_activity_t activity;
    uint64_t entered_ns;
    weft_rank_figures_t own;
    weft_count_t sent[WEFT_SIZE_CLASSES];
    bool lost_usages; /* for lack of memory */
    int usage_count;
    weft_usage_t *usages;
    cached_kind_t cache[CACHED_KINDS];
    uint64_t event_count; /* ever */
    int event_capacity;
    weft_trace_event_t events[]; /* a ring */
};

weft_ledger_t *weft_diag_ledger_create(int rank, bool thread_multiple, int event_capacity)
{
    weft_ledger_t *ledger = calloc(1, sizeof *ledger + event_capacity * sizeof *ledger->events);
    if (ledger != NULL) {
        ledger->thread_multiple = thread_multiple;
        pthread_mutex_init(&ledger->mutex, NULL);
        ledger->started_ns = weft_now_ns();
        ledger->own.rank = rank;
        ledger->event_capacity = event_capacity;
    }
    return ledger;
}

void weft_diag_ledger_destroy(weft_ledger_t *ledger)
{
    if (ledger != NULL) {
        free(ledger->usages);
        free(ledger);
    }
}

static void lock(weft_ledger_t *ledger)
{
    if (ledger->thread_multiple) {
        pthread_mutex_lock(&ledger->mutex);
    }
}

static void unlock(weft_ledger_t *ledger)
{
    if (ledger->thread_multiple) {
        pthread_mutex_unlock(&ledger->mutex);
    }
}

static void add_event(weft_ledger_t *ledger, weft_trace_event_t event)
{
    if (ledger->event_capacity > 0) {
        ledger->events[ledger->event_count++ % (uint64_t) ledger->event_capacity] = event;
    }
}

/* Weft's own polling enters again and again from inside a call, and then needs no clock. */
uint64_t weft_diag_ledger_enter(weft_ledger_t *ledger, weft_activity_t activity)
{
    lock(ledger);
    const bool is_first = ledger->depth++ == 0;
    const uint64_t now_ns = is_first || activity == WEFT_IN_COLLECTIVE ? weft_now_ns() : 0;
    if (is_first) {
        ledger->activity = activity;
        ledger->entered_ns = now_ns;
    }
    unlock(ledger);
    return now_ns;
}

static void end_activity(weft_ledger_t *ledger, uint64_t now_ns)
{
    const weft_activity_t activity = ledger->activity;
    const uint64_t ns = now_ns - ledger->entered_ns;
    ledger->own.ns[activity] += ns;
    if (activity != WEFT_IN_COLLECTIVE && activity != WEFT_IN_TEST) {
        add_event(ledger, (weft_trace_event_t){
                              .activity = activity, .start_ns = ledger->entered_ns, .ns = ns});
    }
}

void weft_diag_ledger_leave(weft_ledger_t *ledger)
{
    lock(ledger);
    if (--ledger->depth == 0) {
        end_activity(ledger, weft_now_ns());
    }
    unlock(ledger);
}

static int find_usage(const weft_ledger_t *ledger, const weft_usage_key_t *key)
{
    int index = 0;
    while (index < ledger->usage_count &&
           memcmp(&ledger->usages[index].key, key, sizeof *key) != 0) {
        index++;
    }
    return index;
}

/* Returns false when out of memory. */
static bool look_up_kind(weft_ledger_t *ledger, const weft_timed_call_t *call, cached_kind_t *found)
{
    weft_usage_key_t key = {.collective = call->collective,
                            .form = call->form,
                            .comm_size = call->comm_size,
                            .size_class = weft_diag_size_class(call->bytes)};
    snprintf(key.algorithm, sizeof key.algorithm, "%s", call->algorithm);
    snprintf(key.communicator, sizeof key.communicator, "%s",
             call->communicator != NULL ? call->communicator : "");
    int index = find_usage(ledger, &key);
    if (index == ledger->usage_count && index >= 4 * WEFT_MAX_USAGES) {
        weft_diag_usage_key_fold(&key);
        index = find_usage(ledger, &key);
    }
    if (index == ledger->usage_count) {
        weft_usage_t *grown = weft_array_grow(ledger->usages, (size_t) index, sizeof *grown);
        if (grown == NULL) {
            return false;
        }
        ledger->usages = grown;
        grown[ledger->usage_count++] = (weft_usage_t){.key = key};
    }
    found->usage = index;
    found->digest = ledger->event_capacity > 0 ? weft_diag_usage_key_digest(&key) : 0;
    return true;
}

void weft_diag_ledger_add_call(weft_ledger_t *ledger, const weft_timed_call_t *call)
{
    const uint64_t small_parts =
        (uint64_t) weft_diag_size_class(call->bytes) << 16 | call->collective << 8 | call->form;
    const uint64_t kind = weft_hash(call->comm + small_parts, (uintptr_t) call->algorithm) | 1;
    cached_kind_t *cached = &ledger->cache[kind / 2 % CACHED_KINDS];

    lock(ledger);
    const uint64_t now_ns = weft_now_ns();
    if (call->form == WEFT_FORM_BLOCKING && --ledger->depth == 0) {
        end_activity(ledger, now_ns);
    }
    if (cached->kind == kind || look_up_kind(ledger, call, cached)) {
        cached->kind = kind;
        weft_usage_t *usage = &ledger->usages[cached->usage];
        usage->calls++;
        usage->bytes += call->bytes;
        usage->nanoseconds += now_ns - call->started_ns;
        add_event(ledger, (weft_trace_event_t){.collective = call->collective,
                                               .form = call->form,
                                               .usage = cached->digest,
                                               .bytes = call->bytes,
                                               .start_ns = call->started_ns,
                                               .ns = now_ns - call->started_ns});
    } else {
        ledger->lost_usages = true;
    }
    unlock(ledger);
}

void weft_diag_ledger_add_message(weft_ledger_t *ledger, uint64_t bytes)
{
    weft_count_t *count = &ledger->sent[weft_diag_size_class(bytes)];
    lock(ledger);
    count->calls++;
    count->bytes += bytes;
    ledger->own.sent.calls++;
    ledger->own.sent.bytes += bytes;
    unlock(ledger);
}

static void fill_figures(const weft_ledger_t *ledger, weft_figures_t *figures)
{
    const uint64_t now_ns = weft_now_ns();
    figures->is_partial = ledger->lost_usages;
    memcpy(figures->sent, ledger->sent, sizeof figures->sent);

    weft_rank_figures_t *own = weft_diag_figures_part(figures, WEFT_PART_RANKS);
    *own = ledger->own;
    own->elapsed_ns = now_ns - ledger->started_ns;
    own->ns[ledger->activity] += ledger->depth > 0 ? now_ns - ledger->entered_ns : 0;

    weft_usage_t *usages = weft_diag_figures_part(figures, WEFT_PART_USAGES);
    for (int i = 0; i < ledger->usage_count; i++) {
        usages[i] = ledger->usages[i];
        usages[i].least_ns = usages[i].nanoseconds / usages[i].calls;
    }

    const uint64_t to_real_time = weft_clock_ns(CLOCK_REALTIME) - now_ns;
    weft_trace_event_t *events = weft_diag_figures_part(figures, WEFT_PART_EVENTS);
    figures->dropped_events = ledger->event_count - (uint64_t) figures->counts[WEFT_PART_EVENTS];
    for (int i = 0; i < figures->counts[WEFT_PART_EVENTS]; i++) {
        events[i] =
            ledger->events[(figures->dropped_events + i) % (uint64_t) ledger->event_capacity];
        events[i].rank = own->rank;
        events[i].start_ns += to_real_time;
    }
}

weft_figures_t *weft_diag_ledger_read(weft_ledger_t *ledger, int links, int hosts, bool is_final)
{
    lock(ledger);
    const int events =
        is_final ? (int) weft_min(ledger->event_count, (uint64_t) ledger->event_capacity) : 0;
    weft_figures_t *figures =
        weft_diag_figures_create((const int[]){[WEFT_PART_LINKS] = links,
                                               [WEFT_PART_RANKS] = 1,
                                               [WEFT_PART_HOSTS] = hosts,
                                               [WEFT_PART_EVENTS] = events,
                                               [WEFT_PART_USAGES] = ledger->usage_count});
    if (figures != NULL) {
        fill_figures(ledger, figures);
    }
    unlock(ledger);
    return figures;
}
