/* Each host is a process and each rank a thread. Links are a process of their own. */
#include "weft/diag/trace.h"

#include "weft/base/clock.h"
#include "weft/base/json.h"
#include "weft/base/words.h"

enum { MAX_EVENTS = 1 << 16, MAX_RANKS = 256, MAX_NAMED_USAGES = 2 * WEFT_MAX_USAGES };

typedef struct writer {
    weft_json_t json;
    const weft_job_t *job;
    uint64_t origin_ns;
    int usage_count;
    const weft_usage_t *usages;
    uint64_t digests[MAX_NAMED_USAGES];
} writer_t;

static int stride_of(const weft_job_t *job)
{
    return (job->size + MAX_RANKS - 1) / MAX_RANKS;
}

int weft_diag_trace_capacity(const weft_job_t *job)
{
    const int traced = (job->size + stride_of(job) - 1) / stride_of(job);
    return weft_core_is_set(job->config->trace) && job->rank % stride_of(job) == 0
               ? MAX_EVENTS / traced
               : 0;
}

/* Viewers treat the id 0 as the kernel's, so hosts and ranks count from 1. A `rank` of -1 is for
 * links. */
static void open_event(writer_t *writer, const char *name, const char *phase, int rank)
{
    const weft_job_t *job = writer->job;
    weft_json_open(&writer->json, NULL, '{');
    weft_json_string(&writer->json, "name", name);
    weft_json_string(&writer->json, "ph", phase);
    weft_json_count(&writer->json, "pid",
                    1 + (uint64_t) (rank < 0 ? job->host_count : weft_core_host_of(job, rank)));
    weft_json_count(&writer->json, "tid",
                    1 + (uint64_t) job->host_count + (rank < 0 ? 0 : 1 + (uint64_t) rank));
}

static void print_time(writer_t *writer, uint64_t real_ns)
{
    weft_json_amount(&writer->json, "ts",
                     real_ns > writer->origin_ns ? (double) (real_ns - writer->origin_ns) / WEFT_US
                                                 : 0);
}

static void print_label(writer_t *writer, const char *kind, int rank, const char *text)
{
    open_event(writer, kind, "M", rank);
    weft_json_open(&writer->json, "args", '{');
    weft_json_string(&writer->json, "name", text);
    weft_json_close(&writer->json, '}');
    weft_json_close(&writer->json, '}');
}

static void print_arguments(writer_t *writer, const weft_trace_event_t *event)
{
    weft_json_t *json = &writer->json;
    weft_json_open(json, "args", '{');
    weft_json_count(json, "bytes", event->bytes);
    for (int i = 0; i < writer->usage_count; i++) {
        if (writer->digests[i] == event->usage) {
            weft_json_string(json, "communicator", writer->usages[i].key.communicator);
            weft_json_string(json, "algorithm", writer->usages[i].key.algorithm);
        }
    }
    weft_json_close(json, '}');
}

/* Calls that do not block may overlap, so each is a pair of asynchronous events. */
static void print_call(writer_t *writer, const weft_trace_event_t *event, int index)
{
    static const char *const names[WEFT_ACTIVITY_COUNT] = {
        [WEFT_IN_SEND] = "send", [WEFT_IN_RECEIVE] = "recv",      [WEFT_IN_PROBE] = "probe",
        [WEFT_IN_WAIT] = "wait", [WEFT_IN_FINALIZE] = "finalize", [WEFT_IN_REPORT] = "report"};
    weft_json_t *json = &writer->json;
    const bool is_collective = event->activity == WEFT_IN_COLLECTIVE;
    const bool blocks = !is_collective || event->form == WEFT_FORM_BLOCKING;
    const char *name =
        is_collective ? weft_plan_collective_name(event->collective) : names[event->activity];
    for (int end = 0; end < (blocks ? 1 : 2); end++) {
        open_event(writer, name, blocks ? "X" : end == 0 ? "b" : "e", event->rank);
        weft_json_string(json, "cat", is_collective ? weft_form_name(event->form) : "mpi");
        print_time(writer, event->start_ns + (uint64_t) end * event->ns);
        if (blocks) {
            weft_json_amount(json, "dur", (double) event->ns / WEFT_US);
        } else {
            weft_json_count(json, "id", (uint64_t) index + 1);
        }
        if (is_collective && end == 0) {
            print_arguments(writer, event);
        }
        weft_json_close(json, '}');
    }
}

static void print_link_event(writer_t *writer, const weft_link_event_t *event)
{
    const weft_fabric_t *fabric = writer->job->fabric;
    const weft_link_t *link = &fabric->links[event->rate.link];
    const uint32_t rate = event->rate.kilobits_per_second;
    weft_link_name_t name = weft_fabric_link_name(fabric, event->rate.link);
    WEFT_APPEND(name.text, " %s",
                rate == 0                   ? "is down"
                : rate == WEFT_AS_DESCRIBED ? "is back"
                                            : "has a new rate");
    open_event(writer, name.text, "i", -1);
    weft_json_string(&writer->json, "cat", "link");
    print_time(writer, event->time_ns);
    weft_json_open(&writer->json, "args", '{');
    weft_json_count(&writer->json, "bits_per_second",
                    rate == WEFT_AS_DESCRIBED ? link->bits_per_second
                                              : (uint64_t) rate * WEFT_KILOBIT);
    weft_json_close(&writer->json, '}');
    weft_json_close(&writer->json, '}');
}

void weft_diag_trace_print(FILE *out, const void *report)
{
    const weft_report_t *whole = report;
    const weft_figures_t *figures = whole->figures;
    const weft_job_t *job = &whole->context->job;
    writer_t writer = {.json.out = out,
                       .job = job,
                       .origin_ns = weft_clock_ns(CLOCK_REALTIME) - whole->elapsed_ns,
                       .usages = weft_diag_figures_part(figures, WEFT_PART_USAGES)};
    for (int i = 0; i < figures->counts[WEFT_PART_USAGES] && i < MAX_NAMED_USAGES; i++) {
        writer.digests[writer.usage_count++] = weft_diag_usage_key_digest(&writer.usages[i].key);
    }

    weft_json_open(&writer.json, NULL, '{');
    weft_json_open(&writer.json, "traceEvents", '[');
    for (int rank = 0; rank < job->size; rank += stride_of(job)) {
        char name[32] = "";
        WEFT_APPEND(name, "rank %d", rank);
        print_label(&writer, "process_name", rank, job->hosts[weft_core_host_of(job, rank)].name);
        print_label(&writer, "thread_name", rank, name);
    }
    print_label(&writer, "process_name", -1, "links");
    const weft_trace_event_t *events = weft_diag_figures_part(figures, WEFT_PART_EVENTS);
    for (int i = 0; i < figures->counts[WEFT_PART_EVENTS]; i++) {
        print_call(&writer, &events[i], i);
    }
    for (int i = 0; i < whole->link_log->event_count; i++) {
        print_link_event(&writer, &whole->link_log->events[i]);
    }
    weft_json_close(&writer.json, ']');
    weft_json_open(&writer.json, "otherData", '{');
    weft_json_string(&writer.json, "job", job->id);
    weft_json_count(&writer.json, "dropped_events", figures->dropped_events);
    weft_json_close(&writer.json, '}');
    weft_json_close(&writer.json, '}');
}
