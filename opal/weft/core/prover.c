/* Every rank makes its host's trials, toward the rank in its own place on the far host, since a
 * firewall may admit one process and not the next. It publishes a byte for each trial, and a text
 * on the first that failed. A trial counts as answered if it was for every rank of the host.
 *
 * What size a link carries does not depend on the process, so only a host's first rank follows each
 * echo with a padded probe. */
#include "weft/core/prover.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weft/base/clock.h"
#include "weft/base/words.h"
#include "weft/core/exchange.h"
#include "weft/core/proof.h"
#include "weft/net/ucx/ucx.h"

enum {
    DROP_TIMEOUTS_TO_ANSWER = 4,
    LEAST_PATIENCE_MS = 1000,
    REPEAT_NS = 250 * WEFT_MS,
    NAP_MS = 2,
};

typedef struct probe {
    weft_proof_trial_t trial;
    weft_route_t route;
    weft_port_address_t to;
    weft_port_t *port; /* NULL if either end lacks its port, or a carrier */
    bool padded;       /* the plain probe has been echoed, and a padded one sent */
} probe_t;

typedef struct prover {
    const weft_job_t *job;
    const weft_net_config_t *config;
    weft_net_t *net;
    const bool *unplugged; /* by link */
    weft_proof_t proof;
    weft_records_t records;
    int probe_count;
    probe_t *probes; /* this rank's */
    atomic_bool fenced;
} prover_t;

typedef struct port_name {
    char text[256];
} port_name_t;

/* The end that `arc` leaves, as in a fabric file. */
static port_name_t end_name(const weft_fabric_t *fabric, weft_arc_t arc)
{
    port_name_t name;
    const char *port = weft_fabric_arc_port(fabric, arc);
    snprintf(name.text, sizeof name.text, "%s%s%s",
             fabric->vertices[weft_fabric_arc_tail(fabric, arc)].name, port != NULL ? ":" : "",
             port != NULL ? port : "");
    return name;
}

static int counterpart_on(const weft_job_t *job, int host)
{
    int rank = job->hosts[host].first_rank;
    for (int place = weft_core_job_local_index(job) % job->hosts[host].rank_count; place > 0;) {
        place -= weft_core_host_of(job, ++rank) == host;
    }
    return rank;
}

static weft_status_t plan_probes(prover_t *prover)
{
    const weft_job_t *job = prover->job;
    const weft_net_config_t *config = prover->config;
    const int *first = &prover->proof.first[weft_core_host_of(job, job->rank)];
    prover->probes = calloc((size_t) (first[1] - first[0]) + 1, sizeof *prover->probes);
    weft_status_t status = prover->probes != NULL ? WEFT_OK : WEFT_NO_MEMORY;
    for (int i = first[0]; i < first[1] && status == WEFT_OK; i++) {
        probe_t *probe = &prover->probes[prover->probe_count++];
        probe->trial = prover->proof.trials[i];
        probe->to.rank = counterpart_on(job, weft_fabric_arc_tail(job->fabric, probe->trial.to));
        probe->to.port = config->port_of(config->context, probe->to.rank, probe->trial.to);
        const int port = config->port_of(config->context, job->rank, probe->trial.from);
        if (prover->net != NULL && port >= 0 && probe->to.port >= 0 &&
            !prover->unplugged[probe->trial.from / 2] && !prover->unplugged[probe->trial.to / 2]) {
            probe->port = config->ports[port];
        }
        status = weft_core_proof_route(&prover->proof, probe->trial, &probe->route);
    }
    return status;
}

static weft_answer_t answer_to(const prover_t *prover, const probe_t *probe)
{
    if (probe->port == NULL ||
        !weft_net_proved(prover->net, probe->to.rank, &probe->route, false)) {
        return WEFT_ANSWER_NONE;
    }
    const bool pads = prover->job->rank == weft_core_own_host(prover->job)->first_rank;
    return !pads || weft_net_proved(prover->net, probe->to.rank, &probe->route, true)
               ? WEFT_ANSWER_FULL
               : WEFT_ANSWER_SMALL_ONLY;
}

static void answer_or_nap(weft_net_t *net)
{
    if (weft_net_answer(net) == 0 && weft_net_arm(net) != 0) {
        poll(&(struct pollfd){.fd = weft_net_descriptor(net), .events = POLLIN}, 1, NAP_MS);
    }
}

static int patience_ms(const prover_t *prover)
{
    const long long asked =
        (long long) *prover->config->controls.drop_timeout * DROP_TIMEOUTS_TO_ANSWER;
    return (int) weft_min(weft_max((size_t) asked, LEAST_PATIENCE_MS), INT32_MAX);
}

static void probe_until_answered(const prover_t *prover)
{
    const uint64_t deadline = weft_now_ns() + (uint64_t) patience_ms(prover) * WEFT_MS;
    uint64_t next_round = 0;
    for (bool waiting = prover->net != NULL; waiting;) {
        const uint64_t now = weft_now_ns();
        const bool repeats = now >= next_round;
        waiting = false;
        for (int i = 0; i < prover->probe_count && now < deadline; i++) {
            probe_t *probe = &prover->probes[i];
            const weft_answer_t answer = answer_to(prover, probe);
            if (probe->port == NULL || answer == WEFT_ANSWER_FULL) {
                continue;
            }
            waiting = true;
            if (repeats || (answer == WEFT_ANSWER_SMALL_ONLY && !probe->padded)) {
                probe->padded = answer == WEFT_ANSWER_SMALL_ONLY;
                weft_net_prove(prover->net, probe->to.rank, &probe->route, probe->padded);
            }
        }
        /* Connecting over a dead RoCE link blocks for a second. The live ones get as long. */
        if (repeats) {
            const uint64_t sent = weft_now_ns();
            next_round = sent + weft_max(REPEAT_NS, sent - now);
        }
        if (waiting) {
            answer_or_nap(prover->net);
        }
    }
}

static void describe_silence(const prover_t *prover, const probe_t *probe, weft_error_t *text)
{
    const weft_fabric_t *fabric = prover->job->fabric;
    const weft_port_ops_t *ops = probe->port->ops;
    const char *reason = ops->reason != NULL ? ops->reason(probe->port, probe->to) : NULL;
    const char *size = answer_to(prover, probe) == WEFT_ANSWER_SMALL_ONLY
                           ? " to large frames, though it did to small ones"
                           : "";
    weft_error_set(text, WEFT_OK, "%s got no answer from %s in %d ms%s%s%s%s",
                   end_name(fabric, probe->trial.from).text, end_name(fabric, probe->trial.to).text,
                   patience_ms(prover), size, reason != NULL ? " (UCX: " : "",
                   reason != NULL ? reason : "", reason != NULL ? ")" : "");
}

static void *answer_until_fenced(void *argument)
{
    prover_t *prover = argument;
    while (!atomic_load(&prover->fenced)) {
        answer_or_nap(prover->net);
    }
    return NULL;
}

/* A lost padded probe blocks the plain ones behind it, so such a trial is the one to describe. */
static bool has_small_only(const char *record, size_t count)
{
    return memchr(record, WEFT_ANSWER_SMALL_ONLY, count) != NULL;
}

/* Other ranks may still be probing, so a thread answers during the fence. A process that cannot
 * start it could not start its monitor either, and so reports no answers. */
static weft_status_t exchange_answers(prover_t *prover, int round)
{
    const weft_job_t *job = prover->job;
    const size_t count = (size_t) prover->probe_count;
    char *record = calloc(count + sizeof(weft_error_t), 1);
    if (record == NULL) {
        return WEFT_NO_MEMORY;
    }
    weft_error_t text = {""};
    for (size_t i = 0; i < count; i++) {
        const probe_t *probe = &prover->probes[i];
        const weft_answer_t answer = answer_to(prover, probe);
        if (answer == WEFT_ANSWER_SMALL_ONLY
                ? !has_small_only(record, i)
                : answer == WEFT_ANSWER_NONE && probe->port != NULL && text.text[0] == '\0') {
            describe_silence(prover, probe, &text);
        }
        record[i] = (char) answer;
    }
    pthread_t thread;
    const bool answers =
        prover->net != NULL && pthread_create(&thread, NULL, answer_until_fenced, prover) == 0;
    if (answers) {
        memcpy(record + count, text.text, strlen(text.text));
    }
    const weft_status_t status = weft_core_exchange(
        job, round, record, answers ? count + strlen(text.text) + 1 : 1, &prover->records);
    free(record);
    if (answers) {
        atomic_store(&prover->fenced, true);
        pthread_join(thread, NULL);
    }
    return status;
}

/* Fills `answers`, by trial. Unless `why` has a cause already, sets it to the first silence. */
static weft_status_t gather_answers(const prover_t *prover, weft_answer_t *answers,
                                    weft_error_t *why)
{
    const weft_job_t *job = prover->job;
    for (int i = 0; i < prover->proof.first[job->host_count]; i++) {
        answers[i] = WEFT_ANSWER_FULL;
    }
    bool settled = why->text[0] != '\0';
    for (int rank = 0; rank < job->size; rank++) {
        const int host = weft_core_host_of(job, rank);
        const int *first = &prover->proof.first[host];
        const size_t count = (size_t) (first[1] - first[0]);
        size_t bytes = 0;
        const char *record = weft_core_record_of(&prover->records, rank, &bytes);
        if (bytes <= count) {
            return weft_error_set(why, WEFT_UNREACHABLE,
                                  "rank %d on %s has no memory or no thread for UCX. Raise its "
                                  "limits (ulimit -v, ulimit -u).",
                                  rank, job->hosts[host].name);
        }
        for (size_t i = 0; i < count; i++) {
            weft_answer_t *answer = &answers[(size_t) first[0] + i];
            *answer = *answer == WEFT_ANSWER_FULL ? (weft_answer_t) record[i] : *answer;
        }
        const bool small_only = has_small_only(record, count);
        if (!settled && record[count] != '\0' && (small_only || why->text[0] == '\0')) {
            settled = small_only;
            weft_error_set(why, WEFT_OK, "%s.", record + count);
        }
    }
    return WEFT_OK;
}

static bool is_dead_switch(const weft_fabric_t *fabric, int vertex, const bool *down)
{
    const weft_vertex_t *found = &fabric->vertices[vertex];
    bool all = !weft_fabric_is_host(fabric, vertex) && found->degree > 1;
    for (int i = 0; all && i < found->degree; i++) {
        all = down[found->arcs[i] / 2];
    }
    return all;
}

/* One line, however many links there are. */
static void report_down_links(const weft_fabric_t *fabric, const bool *down, const char *cause,
                              const char *cure)
{
    int first = 0;
    int count = 0;
    for (int link = fabric->link_count - 1; link >= 0; link--) {
        first = down[link] ? link : first;
        count += down[link];
    }
    if (count == 0) {
        return;
    }
    char what[600] = "";
    for (int vertex = 0; vertex < fabric->vertex_count && what[0] == '\0'; vertex++) {
        if (is_dead_switch(fabric, vertex, down)) {
            WEFT_APPEND(what, "switch %s", fabric->vertices[vertex].name);
            count -= fabric->vertices[vertex].degree;
        }
    }
    if (what[0] == '\0') {
        WEFT_APPEND(what, "link %s - %s", end_name(fabric, 2 * first).text,
                    end_name(fabric, 2 * first + 1).text);
        count--;
    }
    char others[48] = "";
    if (count > 0) {
        WEFT_APPEND(others, ", with %d more link%s", count, weft_plural(count));
    }
    weft_log("%s is down at the start%s, and the job goes round it: %s%s", what, others, cause,
             cure);
}

static bool any_trial(const prover_t *prover, const weft_answer_t *answers, weft_answer_t answer)
{
    bool found = false;
    for (int i = 0; i < prover->proof.first[prover->job->host_count]; i++) {
        found |= answers[i] == answer;
    }
    return found;
}

static weft_status_t agree_on_links(const prover_t *prover, weft_answer_t *answers, bool *down,
                                    weft_error_t *why)
{
    const weft_job_t *job = prover->job;
    const bool all_opened = why->text[0] == '\0';
    int apart = WEFT_NO_VERTEX;
    weft_status_t status = gather_answers(prover, answers, why);
    if (status == WEFT_OK) {
        status = weft_core_proof_judge(&prover->proof, answers, down, &apart);
    }
    if (status != WEFT_OK) {
        return status;
    }
    const char *cure =
        " Check the cables, and that they are as the fabric says; or else a firewall.";
    if (!all_opened) {
        cure = "";
    } else if (any_trial(prover, answers, WEFT_ANSWER_SMALL_ONLY)) {
        cure = " An MTU mismatch is likely. Give the switches' ports at least the hosts' MTU.";
    } else if (!any_trial(prover, answers, WEFT_ANSWER_FULL) &&
               weft_net_ucx_is_tcp(
                   weft_fabric_arc_port(job->fabric, prover->proof.trials[0].from))) {
        cure = " Nothing answered, so a firewall is likely. Open a range of TCP ports, and name it "
               "in btl_tcp_port_min_v4 and btl_tcp_port_range_v4, or in UCX_TCP_PORT_RANGE.";
    }
    if (apart != WEFT_NO_VERTEX) {
        const weft_error_t cause = *why;
        return weft_error_set(why, WEFT_UNREACHABLE, "no working link leads from %s to %s: %s%s",
                              job->hosts[0].name, job->hosts[apart].name, cause.text, cure);
    }
    if (job->rank == 0) {
        report_down_links(job->fabric, down, why->text, cure);
    }
    weft_net_begin(prover->net, down);
    return WEFT_OK;
}

weft_status_t weft_core_prove_links(const weft_job_t *job, const weft_net_config_t *config,
                                    weft_net_t *net, const bool *unplugged, int round,
                                    weft_error_t *why)
{
    prover_t prover = {.job = job, .config = config, .net = net, .unplugged = unplugged};
    if (weft_core_proof_plan(job->fabric, job->host_count, &prover.proof) != WEFT_OK) {
        return WEFT_NO_MEMORY;
    }
    weft_answer_t *answers =
        calloc((size_t) prover.proof.first[job->host_count] + 1, sizeof *answers);
    bool *down = calloc((size_t) job->fabric->link_count, sizeof *down);
    weft_status_t status = answers != NULL && down != NULL ? plan_probes(&prover) : WEFT_NO_MEMORY;
    if (status == WEFT_OK) {
        probe_until_answered(&prover);
        status = exchange_answers(&prover, round);
    }
    if (status == WEFT_OK) {
        status = agree_on_links(&prover, answers, down, why);
    }
    for (int i = 0; i < prover.probe_count; i++) {
        free((void *) prover.probes[i].route.arcs);
    }
    free(prover.probes);
    free(answers);
    free(down);
    weft_core_proof_clear(&prover.proof);
    return status;
}
