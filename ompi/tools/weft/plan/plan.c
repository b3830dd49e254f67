/* weft plan */
#include <math.h>

#include "cli/memory.h"
#include "fabric/load.h"
#include "plan/preview.h"
#include "weft/base/size.h"
#include "weft/base/words.h"
#include "weft/fabric/file/file.h"
#include "weft/fabric/file/units.h"

enum { BUSIEST = 8, PATH_UCX = 0, PATH_PML = 1, PATH_AUTO = 2 };

static struct {
    const char *fabric;
    const char *hosts;
    weft_preview_request_t request;
    int path;
    bool json;
} settings;

static const char *path_name(int index)
{
    static const char *const names[] = {
        [PATH_UCX] = "ucx", [PATH_PML] = "pml", [PATH_AUTO] = "auto", NULL};
    return names[index];
}

static double microseconds(uint64_t ns)
{
    return (double) ns / 1000;
}

static const char *time_label(double us)
{
    return us < 1e3 ? weft_tool_format("%.1f us", us) : weft_tool_format("%.1f ms", us / 1e3);
}

/* Fills `arcs` with those that are busy longest, from the busiest down, and returns how many. */
static int find_busiest(const weft_fabric_t *fabric, const uint64_t *busy_ns,
                        weft_arc_t arcs[BUSIEST + 1])
{
    int count = 0;
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count; arc++) {
        int place = count;
        for (; place > 0 && busy_ns[arcs[place - 1]] < busy_ns[arc]; place--) {
            arcs[place] = arcs[place - 1];
        }
        arcs[place] = arc;
        count += count < BUSIEST && busy_ns[arc] > 0;
    }
    return count;
}

/* The file and line of the rule that named the algorithm, or NULL if the cost model chose it. */
static const char *rule_of(const weft_preview_t *preview)
{
    const char *origin = weft_tool_preview_choice(preview)->origin;
    return origin[0] != '\0' ? origin : NULL;
}

/* Why the algorithm was chosen, or NULL if a rule named it. */
static const char *reason_of(const weft_preview_t *preview)
{
    const char *text = "cost model";
    for (const weft_verdict_t *rival = preview->forecast.explanation.verdicts;
         rival < weft_tool_preview_choice(preview); rival++) {
        if (rival->choice.predicted_us > 0) {
            text = weft_tool_format("cost model, in place of %s (%s)", rival->algorithm,
                                    rival->origin);
        }
    }
    return rule_of(preview) == NULL ? text : NULL;
}

static void print_links(const weft_fabric_t *fabric, const weft_forecast_t *forecast)
{
    weft_arc_t arcs[BUSIEST + 1];
    const int count = find_busiest(fabric, forecast->busy_ns, arcs);
    printf("\nbusiest links\n  %5s %14s  %-10s %s\n", "busy", "bytes", "rate", "link");
    for (int i = 0; i < count; i++) {
        printf("  %4.0f%% %14ju  %-10s ",
               100 * (double) forecast->busy_ns[arcs[i]] / (double) forecast->predicted_ns,
               (uintmax_t) forecast->loads[arcs[i]],
               weft_fabric_rate_text(fabric->links[arcs[i] / 2].bits_per_second).text);
        weft_fabric_write_end(fabric, arcs[i], stdout);
        fputs(" -> ", stdout);
        weft_fabric_write_end(fabric, weft_fabric_arc_reverse(arcs[i]), stdout);
        putchar('\n');
    }
}

static void print_rivals(const weft_explanation_t *explanation)
{
    const char *heading = "\nnot chosen\n";
    for (int i = 0; i < explanation->count; i++) {
        const weft_verdict_t *verdict = &explanation->verdicts[i];
        if (verdict->lost == NULL) {
            continue;
        }
        printf("%s  %-32s %s", heading, verdict->algorithm, verdict->lost);
        if (verdict->choice.predicted_us > 0) {
            printf(" (about %s)", time_label(verdict->choice.predicted_us));
        }
        putchar('\n');
        heading = "";
    }
}

static void print_plan(const weft_fabric_t *fabric, const weft_preview_t *preview)
{
    const weft_forecast_t *forecast = &preview->forecast;
    printf("call       %s", weft_tool_preview_collective(settings.request.collective));
    if (settings.request.bytes > 0) {
        printf(" of %s", weft_size_text(settings.request.bytes, " ").text);
    }
    printf(", %d ranks on %d hosts, %s path\n", preview->ranks, fabric->host_count,
           path_name(settings.path));
    if (preview->rule_bytes != 0 && preview->rule_bytes != settings.request.bytes) {
        printf("rules see  bytes=%zu\n", preview->rule_bytes);
    }
    printf("algorithm  %s\nrule       %s\n", weft_tool_preview_choice(preview)->algorithm,
           rule_of(preview) != NULL ? rule_of(preview) : reason_of(preview));
    if (forecast->trees > 0) {
        printf("trees      %d, up to %d hop%s deep\n", forecast->trees, forecast->depth,
               weft_plural(forecast->depth));
    }
    if (forecast->fragment > 0) {
        printf("fragment   at most %s\n", weft_size_text(forecast->fragment, " ").text);
    }
    printf("predicted  %s%s\n", time_label(microseconds(forecast->predicted_ns)),
           forecast->rated ? "" : ", if the links are 10Gb/s; the file gives no rates");
    if (forecast->bound_ns > 0) {
        printf("bound      %s, which is %.0f%% of that\n",
               time_label(microseconds(forecast->bound_ns)),
               100 * (double) forecast->bound_ns / (double) forecast->predicted_ns);
    }
    print_links(fabric, forecast);
    print_rivals(&forecast->explanation);
}

static void print_lists_json(weft_json_t *json, const weft_fabric_t *fabric,
                             const weft_forecast_t *forecast)
{
    weft_arc_t arcs[BUSIEST + 1];
    const int count = find_busiest(fabric, forecast->busy_ns, arcs);
    weft_json_open(json, "busiest_links", '[');
    for (int i = 0; i < count; i++) {
        weft_tool_json_open_link(json, fabric, arcs[i], NULL);
        weft_json_count(json, "bytes", forecast->loads[arcs[i]]);
        weft_tool_json_real(json, "busy_us", microseconds(forecast->busy_ns[arcs[i]]));
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
    weft_json_open(json, "not_chosen", '[');
    for (int i = 0; i < forecast->explanation.count; i++) {
        const weft_verdict_t *verdict = &forecast->explanation.verdicts[i];
        if (verdict->lost != NULL) {
            weft_tool_json_pair(json, "algorithm", verdict->algorithm, "reason", verdict->lost);
        }
    }
    weft_json_close(json, ']');
}

static void print_json(const weft_fabric_t *fabric, const weft_preview_t *preview)
{
    const weft_forecast_t *forecast = &preview->forecast;
    weft_json_t json = weft_tool_json_begin(stdout, "plan", 1);
    weft_json_string(&json, "collective",
                     weft_tool_preview_collective(settings.request.collective));
    weft_json_count(&json, "bytes", settings.request.bytes);
    weft_json_count(&json, "rule_bytes", preview->rule_bytes);
    weft_json_count(&json, "hosts", fabric->host_count);
    weft_json_count(&json, "ranks", preview->ranks);
    weft_json_string(&json, "path", path_name(settings.path));
    weft_json_string(&json, "algorithm", weft_tool_preview_choice(preview)->algorithm);
    weft_json_string(&json, "rule", rule_of(preview));
    weft_json_string(&json, "reason", reason_of(preview));
    weft_json_known(&json, "trees", forecast->trees);
    weft_json_known(&json, "depth", forecast->depth);
    weft_json_known(&json, "fragment_bytes", forecast->fragment);
    weft_json_bool(&json, "rates_known", forecast->rated);
    weft_tool_json_real(&json, "predicted_us", microseconds(forecast->predicted_ns));
    weft_tool_json_real(&json, "bound_us",
                        forecast->bound_ns > 0 ? microseconds(forecast->bound_ns) : NAN);
    print_lists_json(&json, fabric, forecast);
    weft_json_close(&json, '}');
}

static weft_exit_t run(void)
{
    weft_fabric_t *fabric = weft_tool_fabric_load_job(settings.fabric, settings.hosts);
    weft_preview_t preview;
    if (settings.path == PATH_AUTO) {
        settings.path = weft_tool_preview_takes_ucx(fabric) ? PATH_UCX : PATH_PML;
    }
    settings.request.pml = settings.path == PATH_PML;
    weft_tool_preview(fabric, &settings.request, &preview);
    (settings.json ? print_json : print_plan)(fabric, &preview);
    weft_tool_preview_clear(&preview);
    weft_fabric_destroy(fabric);
    return WEFT_EXIT_OK;
}

/* clang-format off */
static const weft_option_t options[] = {
    {.name = "fabric", .value = "FILE", .file = &settings.fabric, .required = true,
     .help = "a fabric file, or - for standard input"},
    {.name = "collective", .value = "NAME", .choice = &settings.request.collective,
     .choices = weft_tool_preview_collective, .required = true, .help = "the collective"},
    {.name = "bytes", .value = "N", .size = &settings.request.bytes,
     .help = "the whole vector: bcast's buffer, allgather's result, one rank's alltoall input"},
    {.name = "ranks-per-host", .value = "N", .count = &settings.request.ranks_per_host,
     .preset = "1", .least = 1, .help = "ranks on each host"},
    {.name = "root", .value = "RANK", .count = &settings.request.root, .preset = "0",
     .help = "the root; ranks fill the hosts in the file's order"},
    {.name = "hosts", .value = "LIST", .hosts = &settings.hosts,
     .help = "plan for a job on only these hosts, such as 'node[01-16]'"},
    {.name = "path", .value = "PATH", .choice = &settings.path, .choices = path_name,
     .preset = "auto", .help = "what carries the data; auto is ucx for several ports or RDMA"},
    {.name = "rules", .value = "RULES", .text = &settings.request.sources.rules,
     .help = "rules, as for coll_weft_rules"},
    {.name = "rules-file", .value = "FILE", .file = &settings.request.sources.rules_file,
     .help = "a rules file, as for coll_weft_rules_file"},
    {.name = "json", .flag = &settings.json, .help = "print JSON"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_plan = {
    .name = "plan",
    .summary = "show how a collective would run on a fabric, and how fast",
    .description =
        "Plans one call as a job would, without starting one. Shows the algorithm and the rule "
        "that chose it, the busiest links, the predicted time, and the bound: the least time in "
        "which the links could carry the call. Reductions are taken to be sums of floats, and the "
        "blocks of the v and w forms to be equal.\n"
        "The prediction covers the links and the messages between hosts. It leaves out copies and "
        "arithmetic inside a host, so it is too low where those are the limit.",
    .example = "weft plan --fabric site.fabric --collective allreduce --bytes 4MiB\n"
               "weft plan --fabric site.fabric --hosts 'node[01-08]' --ranks-per-host 32 "
               "--collective alltoall --bytes 64MiB --json",
    .options = options,
    .run = run,
};
