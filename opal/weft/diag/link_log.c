#include "weft/diag/link_log.h"

#include <stdbool.h>
#include <stdlib.h>

#include "weft/base/clock.h"

weft_link_log_t *weft_diag_link_log_create(int link_count)
{
    weft_link_log_t *log = calloc(1, sizeof *log + (size_t) link_count * sizeof *log->links);
    for (; log != NULL && log->link_count < link_count; log->link_count++) {
        log->links[log->link_count] = (weft_link_record_t){WEFT_AS_DESCRIBED, WEFT_AS_DESCRIBED};
    }
    return log;
}

void weft_diag_link_log_update(weft_link_log_t *log, const weft_epoch_t *epoch)
{
    if (weft_fabric_epoch_id(epoch) == log->epoch_id) {
        return;
    }
    log->epoch_id = weft_fabric_epoch_id(epoch);
    for (int link = 0, next = 0; link < log->link_count; link++) {
        const bool is_listed =
            next < weft_fabric_epoch_count(epoch) && epoch->links[next].link == link;
        const uint32_t rate =
            is_listed ? epoch->links[next++].kilobits_per_second : WEFT_AS_DESCRIBED;
        weft_link_record_t *record = &log->links[link];
        if (rate != record->latest && log->event_count < WEFT_MAX_LINK_EVENTS) {
            log->events[log->event_count++] =
                (weft_link_event_t){weft_clock_ns(CLOCK_REALTIME), {link, rate}};
        }
        record->latest = rate;
        record->lowest = rate != 0 && rate < record->lowest ? rate : record->lowest;
    }
}
