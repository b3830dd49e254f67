/* `weft tune`: its options, and the points that they ask for. */
#include "tune/tune.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "cli/memory.h"
#include "cli/output.h"
#include "job/component.h"
#include "job/tasks.h"
#include "report/job_report.h"
#include "weft/base/minmax.h"

enum {
    FIRST_BYTES = 8,
    LAST_BYTES = 2 << 20,
    MAX_BUFFER_BYTES = 512 << 20,
    MAX_SIZES = 32,    /* doubling from one byte passes the largest buffer sooner */
    SEARCH_STRIDE = 3, /* in doublings */
    MAX_REPORTED_POINTS = 24,
};

enum { GOAL_TIME, GOAL_ENERGY };

static struct {
    const char *collectives;
    const char *from;
    const char *output;
    double budget;
    int goal;
    weft_size_range_t sizes;
    bool json;
} settings = {.sizes.max = SIZE_MAX};

static weft_tasks_t tasks;

static void list_points(weft_tuner_t *tuner, weft_tool_task_t task)
{
    const size_t last =
        settings.sizes.max == SIZE_MAX ? LAST_BYTES : weft_min(settings.sizes.max, INT_MAX);
    task.element = WEFT_ELEMENT_FLOAT;
    task.bytes = task.collective == WEFT_BARRIER ? 0 : weft_max(settings.sizes.min, FIRST_BYTES);
    int count = 0;
    for (; task.bytes <= last && (count == 0 || task.bytes > 0) &&
           weft_tool_task_buffer_bytes(&task, tuner->session->size) <= MAX_BUFFER_BYTES;
         task.bytes *= 2) {
        tuner->points[tuner->point_count++] = (weft_point_t){
            .task = task, .searched = count++ % SEARCH_STRIDE == 0, .before = NAN, .after = NAN};
    }
    if (count > 0) {
        tuner->points[tuner->point_count - 1].searched = true;
    }
}

static weft_tool_task_t task_of(const weft_reported_call_t *call, int ranks)
{
    const size_t bytes = call->bytes / call->calls;
    const size_t scaled = call->collective == WEFT_ALLGATHERV             ? bytes / call->ranks
                          : call->collective == WEFT_REDUCE_SCATTER_BLOCK ? bytes * ranks
                                                                          : bytes;
    return (weft_tool_task_t){
        .collective = call->collective, .element = WEFT_ELEMENT_FLOAT, .bytes = scaled};
}

/* Adds a point in its order, unless one stands for much the same call. */
static void add_point(weft_tuner_t *tuner, weft_tool_task_t task)
{
    int place = 0;
    for (int i = 0; i < tuner->point_count; i++) {
        const weft_tool_task_t *other = &tuner->points[i].task;
        const bool is_kin = other->collective == task.collective;
        if (is_kin && 3 * other->bytes <= 4 * task.bytes && 3 * task.bytes <= 4 * other->bytes) {
            return;
        }
        place += is_kin ? other->bytes < task.bytes : other->collective < task.collective;
    }
    memmove(&tuner->points[place + 1], &tuner->points[place],
            (size_t) (tuner->point_count++ - place) * sizeof *tuner->points);
    tuner->points[place] =
        (weft_point_t){.task = task, .searched = true, .before = NAN, .after = NAN};
}

static bool is_tunable(weft_collective_t collective)
{
    return collective < WEFT_COLLECTIVE_COUNT &&
           !weft_plan_collective_in(collective, WEFT_SIZELESS & ~WEFT_BIT(WEFT_BARRIER));
}

/* On rank 0: the calls that took at least a hundredth of the time of the longest. */
static weft_exit_t list_reported_points(weft_tuner_t *tuner)
{
    const weft_session_t *session = tuner->session;
    weft_job_report_t report;
    weft_error_t error;
    const weft_status_t status = weft_tool_job_report_read(settings.from, &report, &error);
    const int hosts = status == WEFT_OK ? report.fabric->host_count : 0;
    weft_fabric_destroy(report.fabric);
    if (status != WEFT_OK) {
        return weft_tool_fail("%s", error.text);
    }
    if (weft_tool_same_file(settings.from, settings.output)) {
        return weft_tool_fail("the rules would replace the report. Give them a name of their own");
    }
    if (report.ranks != session->size || hosts != session->host_count) {
        weft_log("the report is of %d ranks on %d hosts, but the rules will hold for this job's %d "
                 "on %d.",
                 report.ranks, hosts, session->size, session->host_count);
    }
    double longest = 0;
    for (weft_reported_call_t *call = report.calls; call < report.calls + report.call_count;
         call++) {
        call->ranks = call->ranks != 0 ? call->ranks : report.ranks;
        const weft_tool_task_t task = task_of(call, session->size);
        if (is_tunable(task.collective) && 100 * call->seconds >= longest &&
            tuner->point_count < MAX_REPORTED_POINTS && task.bytes >= settings.sizes.min &&
            task.bytes <= weft_min(settings.sizes.max, MAX_BUFFER_BYTES) &&
            weft_tool_task_buffer_bytes(&task, session->size) <= MAX_BUFFER_BYTES) {
            longest = fmax(longest, call->seconds);
            add_point(tuner, task);
        }
    }
    return tuner->point_count > 0
               ? WEFT_EXIT_OK
               : weft_tool_fail("%s has no call that rules can tune", settings.from);
}

static weft_exit_t share_reported_points(weft_tuner_t *tuner)
{
    const weft_session_t *session = tuner->session;
    const weft_exit_t code = weft_tool_session_agree(
        session, session->rank == 0 ? list_reported_points(tuner) : WEFT_EXIT_OK);
    MPI_Bcast(&tuner->point_count, 1, MPI_INT, 0, session->control);
    MPI_Bcast(tuner->points, tuner->point_count * (int) sizeof *tuner->points, MPI_BYTE, 0,
              session->control);
    return code;
}

static weft_exit_t require_energy(weft_session_t *session)
{
    weft_probe_status_t status;
    weft_tool_session_meter(session, &status);
    return status.state == WEFT_PROBE_READY
               ? WEFT_EXIT_OK
               : weft_tool_fail("cannot tune for energy: %s", status.detail);
}

static weft_exit_t search_and_save(weft_tuner_t *tuner)
{
    if (settings.from != NULL && share_reported_points(tuner) != WEFT_EXIT_OK) {
        return WEFT_EXIT_FAILURE;
    }
    for (int i = 0; settings.from == NULL && i < tasks.count; i++) {
        if (is_tunable(tasks.at[i].collective)) {
            list_points(tuner, tasks.at[i]);
        } else {
            weft_tool_fail("%s is left out: rules cannot tell its sizes apart",
                           weft_tool_task_name(&tasks.at[i]));
        }
    }
    if (tuner->point_count == 0) {
        return weft_tool_fail_usage(
            "nothing is left to tune. Sizes go from %d bytes to buffers of %d MiB.", FIRST_BYTES,
            MAX_BUFFER_BYTES >> 20);
    }
    if (!weft_tool_session_all(tuner->session,
                               weft_tool_cvar_write("coll_weft_rules", "barrier use default"))) {
        return weft_tool_fail(
            "cannot set coll_weft_rules. Is it fixed in openmpi-mca-params-override.conf?");
    }
    tuner->barrier_comm = weft_tool_session_ring(tuner->session, WEFT_LIBRARY_WEFT);
    weft_tool_tuner_search(tuner, settings.budget);
    MPI_Comm_free(&tuner->barrier_comm);
    if (tuner->failed) {
        return WEFT_EXIT_FAILURE;
    }
    return tuner->session->rank == 0 ? weft_tool_tuner_save(tuner, settings.output, settings.json)
                                     : WEFT_EXIT_OK;
}

static weft_exit_t tune(weft_session_t *session)
{
    if (session->size < 2) {
        return weft_tool_fail_usage("tune needs two ranks or more, as in 'mpirun -n 2 weft tune'");
    }
    if (weft_tool_session_check_output(session, settings.output) != WEFT_EXIT_OK ||
        weft_tool_session_require_weft(session) != WEFT_EXIT_OK ||
        (settings.goal == GOAL_ENERGY && require_energy(session) != WEFT_EXIT_OK)) {
        return WEFT_EXIT_FAILURE;
    }
    weft_tuner_t tuner = {
        .session = session,
        .for_energy = settings.goal == GOAL_ENERGY,
        .open_ended =
            settings.from == NULL && settings.sizes.min == 0 && settings.sizes.max == SIZE_MAX,
        .given_rules = weft_tool_need(weft_tool_cvar_text("coll_weft_rules")),
        .given_rules_file = weft_tool_need(weft_tool_cvar_text("coll_weft_rules_file")),
        .points = weft_tool_alloc((size_t) tasks.count * MAX_SIZES, sizeof *tuner.points),
    };
    return search_and_save(&tuner);
}

static weft_exit_t run(void)
{
    if (weft_tool_tasks_parse(settings.collectives, 1U << WEFT_FORM_BLOCKING, &tasks) !=
        WEFT_EXIT_OK) {
        return WEFT_EXIT_USAGE;
    }
    for (int i = 0; i < tasks.count; i++) {
        if (tasks.at[i].form != WEFT_FORM_BLOCKING) {
            return weft_tool_fail_usage("rules are the same for every form: name %s, not %s",
                                        weft_plan_collective_name(tasks.at[i].collective),
                                        weft_tool_task_name(&tasks.at[i]));
        }
    }
    return weft_tool_session_run(true, NULL, tune);
}

static const char *goal_choice(int index)
{
    static const char *const words[] = {[GOAL_TIME] = "time", [GOAL_ENERGY] = "energy", NULL};
    return words[index];
}

/* clang-format off */
static const weft_option_t options[] = {
    {.value = "COLLECTIVE,...", .text = &settings.collectives, .choices = weft_tool_task_choice,
     .preset = WEFT_COMMON_COLLECTIVES, .help = "what to tune"},
    {.name = "output", .letter = 'o', .value = "FILE", .file = &settings.output, .required = true,
     .help = "the rules file to write; it is replaced only when all has gone well"},
    {.name = "from", .value = "REPORT", .file = &settings.from,
     .help = "tune the calls and sizes on which that job spent its time, and no others"},
    {.name = "budget", .value = "SECONDS", .seconds = &settings.budget, .preset = "60",
     .help = "how long to search"},
    {.name = "goal", .value = "GOAL", .choice = &settings.goal, .choices = goal_choice,
     .preset = "time", .help = "what to make least"},
    {.name = "message-size", .letter = 'm', .value = "[MIN:]MAX", .range = &settings.sizes,
     .help = "tune only these sizes; otherwise 8 to 2M, whose winners go on beyond them"},
    {.name = "json", .flag = &settings.json, .help = "print the gains as JSON"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_tune = {
    .name = "tune",
    .summary = "search for the best rules for this job's hosts",
    .description =
        "Searches algorithms, their radixes, trees and fragment sizes, and the sizes at which to "
        "change between them, and writes a file for coll_weft_rules_file. Run it as the "
        "application will run: the rules hold for this number of hosts and of ranks on a host.\n"
        "It starts from the rules that are in force, and copies them to the end of the file, so "
        "one file can gather the results of several runs. A change is kept only if it gains 5% or "
        "more in three of four alternating rounds.",
    .example = "mpirun weft tune --budget 120 -o site.rules\n"
               "mpirun weft tune --from job.json -o site.rules\n"
               "mpirun --mca coll_weft_priority 70 --mca coll_weft_rules_file site.rules ./app",
    .in_job = true,
    .options = options,
    .run = run,
};
