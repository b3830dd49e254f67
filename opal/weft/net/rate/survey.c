#include <assert.h>
#include <string.h>

#include "weft/base/clock.h"
#include "weft/base/debug.h"
#include "weft/base/minmax.h"
#include "weft/base/scale.h"
#include "weft/net/internal.h"

enum {
    JUDGE = 0,
    MIN_REPORTED_BYTES = 16 << 10,
    MIN_REPORTED_QUEUE_NS = 20 * WEFT_MS,
    MAX_REPORT_BYTES = WEFT_LARGEST_COPY
};

/* The first word of a label. The second is the nanoseconds that a report covers, or the port that
 * has an address. */
typedef enum message_kind { REPORT, TRIAL_ORDER, FILLER, TRIAL_RESULT, ADDRESS } message_kind_t;

static uint32_t kilobits_per_second(uint64_t bytes, uint64_t ns)
{
    return (uint32_t) weft_min(weft_scale(8 * bytes, WEFT_SECOND / WEFT_KILOBIT, ns + 1),
                               INT32_MAX);
}

static weft_judge_t *get_judge(weft_net_t *net)
{
    if (net->survey.judge == NULL) {
        net->survey.judge = weft_net_judge_create(net);
    }
    return net->survey.judge;
}

static void arrived(void *context, int peer, const weft_label_t *label, const void *data,
                    size_t bytes)
{
    weft_net_t *net = context;
    const uint64_t kind = label->words[0];
    weft_trial_spec_t trial;
    if (kind == ADDRESS) {
        weft_net_carrier_learn(net, (weft_port_address_t){peer, (int) label->words[1]}, data,
                               bytes);
    }
    if (kind == TRIAL_ORDER && bytes == sizeof trial) {
        memcpy(&net->survey.ordered, data, bytes);
    }
    if ((kind != REPORT && kind != TRIAL_RESULT) || get_judge(net) == NULL) {
        return;
    }
    if (kind == REPORT) {
        weft_net_judge_take_report(net->survey.judge, peer, label->words[1], data, bytes);
    } else if (bytes == sizeof trial) {
        weft_net_judge_take_trial(net->survey.judge, peer, memcpy(&trial, data, bytes));
    }
    weft_net_timer_start(net);
}

/* Drops the message if the one before it is still on its way. */
static void send_message(weft_net_t *net, int rank, weft_label_t label, const void *data,
                         size_t bytes)
{
    weft_stream_t *stream = NULL;
    if (rank == net->config.members.rank) {
        arrived(net, rank, &label, data, bytes);
    } else if (weft_net_stream_get(net, WEFT_NET_CLIENT_SURVEY, rank, NULL, &stream) == WEFT_OK &&
               (label.words[0] != REPORT || weft_net_stream_is_idle(stream))) {
        weft_net_stream_send(
            stream,
            &(weft_fragment_t){
                .label = label, .data = data, .bytes = bytes, .urgent = true, .copied = true});
    }
}

void weft_net_survey_tell_address(weft_net_t *net, int rank, int port, const void *address,
                                  size_t bytes)
{
    send_message(net, rank, (weft_label_t){{ADDRESS, (uint64_t) port}}, address, bytes);
}

static void start_trial(weft_net_t *net, const weft_trial_spec_t *spec)
{
    const weft_route_t route = {spec->length, spec->arcs};
    const int host = weft_fabric_arc_head(net->config.members.fabric, spec->arcs[spec->length - 1]);
    weft_trial_t trial = {
        .unsent = spec->bytes, .window = spec->window, .started_ns = net->config.clock()};
    if (weft_net_stream_get(net, WEFT_NET_CLIENT_SURVEY, net->routing.relays[host], &route,
                            &trial.stream) != WEFT_OK) {
        return;
    }
    /* Its own first round trip may wait behind other streams. */
    trial.stream->sample =
        (weft_stream_sample_t){.since_ns = trial.started_ns,
                               .min_rtt_ns = weft_net_arc_sample(net, route.arcs[0])->min_rtt_ns};
    for (int i = 0; i < route.length; i++) {
        trial.bytes_before[i] = weft_net_arc_sample(net, route.arcs[i])->bytes;
    }
    net->survey.trial = trial;
}

/* What this process's other streams moved meanwhile counts too. */
static void end_trial(weft_net_t *net, const weft_trial_t *trial)
{
    const weft_route_t *route = &trial->stream->preferred.route;
    const weft_stream_sample_t *sample = &trial->stream->sample;
    const uint64_t ns = net->config.clock() - trial->started_ns;
    weft_trial_spec_t result = {
        .length = route->length,
        .queued_percent = (uint32_t) weft_scale(sample->queued_ns, 100, sample->round_trip_ns + 1)};
    for (int i = 0; i < route->length; i++) {
        const uint64_t bytes =
            weft_net_arc_sample(net, route->arcs[i])->bytes - trial->bytes_before[i];
        result.arcs[i] = route->arcs[i];
        result.kilobits_per_second[i] = kilobits_per_second(bytes, ns);
    }
    send_message(net, JUDGE, (weft_label_t){{TRIAL_RESULT}}, &result, sizeof result);
}

static void advance_trial(void *context)
{
    static const char filler[WEFT_LARGEST_COPY];
    weft_net_t *net = context;
    weft_trial_t *trial = &net->survey.trial;
    if (net->survey.ordered.length != 0 && trial->stream == NULL) {
        start_trial(net, &net->survey.ordered);
    }
    net->survey.ordered.length = 0;
    if (trial->stream == NULL) {
        return;
    }
    weft_status_t status =
        weft_net_stream_is_live(trial->stream) && !net->draining ? WEFT_OK : WEFT_UNAVAILABLE;
    const size_t bytes = weft_min(trial->window / 4, sizeof filler);
    while (status == WEFT_OK && trial->unsent > 0 &&
           trial->stream->pace.in_flight < trial->window) {
        status = weft_net_stream_send(trial->stream, &(weft_fragment_t){.label = {{FILLER}},
                                                                        .data = filler,
                                                                        .bytes = bytes,
                                                                        .urgent = true,
                                                                        .copied = true});
        trial->unsent -= status == WEFT_OK ? weft_min(bytes, trial->unsent) : 0;
    }
    if (status == WEFT_OK && weft_net_stream_is_idle(trial->stream)) {
        end_trial(net, trial);
        trial->stream = NULL;
    } else if (status != WEFT_OK && status != WEFT_AGAIN) {
        trial->stream = NULL;
    }
}

/* Returns the bytes written, which are 0 if there is too little to say. */
static size_t write_flow(weft_net_t *net, const weft_stream_t *stream, uint64_t span_ns, char *out,
                         size_t room)
{
    const weft_stream_sample_t *sample = &stream->sample;
    const weft_route_t *route = &stream->path->route;
    const size_t bytes = weft_net_flow_report_bytes(route->length);
    const bool matters = sample->bytes >= MIN_REPORTED_BYTES ||
                         (sample->bytes > 0 && sample->queued_ns >= MIN_REPORTED_QUEUE_NS);
    if (!matters || sample->since_ns < net->links.changed_ns || route->length == 0 ||
        bytes > room) {
        return 0;
    }
    weft_flow_report_t *flow = (weft_flow_report_t *) out;
    flow->kilobits_per_second = kilobits_per_second(sample->bytes, span_ns);
    flow->queued_us = (uint32_t) (sample->queued_ns / sample->count / WEFT_US);
    flow->is_trial = stream->is_internal;
    flow->queued_percent = (uint16_t) weft_scale(sample->queued_ns, 100, sample->round_trip_ns + 1);
    flow->length = route->length;
    for (int i = 0; i < route->length; i++) {
        const uint64_t busy_ns = weft_net_arc_sample(net, route->arcs[i])->busy.ns;
        flow->links[i] =
            (weft_arc_report_t){route->arcs[i], (uint32_t) weft_min(busy_ns / WEFT_US, UINT32_MAX)};
    }
    return bytes;
}

static void report(weft_net_t *net, uint64_t span_ns)
{
    size_t bytes = 0;
    for (const weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        bytes += write_flow(net, stream, span_ns, (char *) net->bounce + bytes,
                            MAX_REPORT_BYTES - bytes);
    }
    for (weft_stream_t *stream = net->streams; stream != NULL; stream = stream->next) {
        for (int i = 0; stream->sample.count > 0 && i < stream->path->route.length; i++) {
            weft_net_arc_sample(net, stream->path->route.arcs[i])->busy.ns = 0;
        }
        stream->sample.bytes = 0;
        if (stream != net->survey.trial.stream) {
            stream->sample.count = 0;
            stream->sample.round_trip_ns = stream->sample.queued_ns = 0;
        }
    }
    if (bytes > 0) {
        send_message(net, JUDGE, (weft_label_t){{REPORT, span_ns}}, net->bounce, bytes);
    }
}

void weft_net_survey_order_trial(weft_net_t *net, const weft_trial_spec_t *trial)
{
    const int host = weft_fabric_arc_tail(net->config.members.fabric, trial->arcs[0]);
    send_message(net, net->routing.relays[host], (weft_label_t){{TRIAL_ORDER}}, trial,
                 sizeof *trial);
    advance_trial(net);
}

void weft_net_survey_tick(weft_net_t *net)
{
    weft_net_survey_t *survey = &net->survey;
    if (!survey->is_on || net->draining) {
        return;
    }
    const uint64_t now_ns = net->config.clock();
    const uint64_t span_ns = now_ns - weft_max(survey->reported_ns, net->links.changed_ns);
    if (span_ns >= weft_net_survey_period_ns(net->config.members.size)) {
        survey->reported_ns = now_ns;
        report(net, span_ns);
    }
    if (survey->judge != NULL) {
        weft_net_judge_tick(survey->judge);
    }
}

static void *no_landing(void *context, int peer, const weft_label_t *label, size_t bytes,
                        weft_net_loan_t *loan)
{
    (void) context, (void) peer, (void) label, (void) bytes, (void) loan;
    return NULL;
}

void weft_net_survey_open(weft_net_t *net)
{
    net->survey.is_on = net->config.adapts && net->caps.source_routed;
    net->survey.reported_ns = net->config.clock();
    if (net->caps.source_routed) {
        weft_net_attach(net, WEFT_NET_CLIENT_SURVEY,
                        &(weft_net_client_t){.context = net,
                                             .is_internal = true,
                                             .arrived = arrived,
                                             .landing = no_landing,
                                             .polled = advance_trial});
    }
}
