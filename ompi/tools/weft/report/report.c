/* weft report */
#include <string.h>

#include "fabric/load.h"
#include "report/explain.h"

enum { MAX_ROWS = 10 };

static struct {
    const char *files[2];
    const char *html;
    bool json;
} settings;

static void print_text(FILE *out, const weft_job_story_t *story)
{
    for (int i = 0; i < story->line_count; i++) {
        fprintf(out, "%s\n", weft_tool_printable(story->lines[i]));
    }
    for (int i = 0; i < story->table_count; i++) {
        weft_tool_table_print(out, &story->tables[i], MAX_ROWS);
    }
}

static weft_exit_t explain(weft_job_report_t *report, const weft_job_report_t *before)
{
    weft_tool_job_report_bound(report);
    weft_job_story_t story = {.report = report, .before = before};
    weft_tool_story_tell(&story);
    if (settings.html != NULL) {
        const weft_exit_t code =
            weft_tool_output_save(settings.html, weft_tool_story_print_html, &story);
        if (code != WEFT_EXIT_OK || strcmp(settings.html, "-") == 0) {
            return code;
        }
    }
    if (settings.json) {
        weft_tool_story_print_json(stdout, &story);
    } else {
        print_text(stdout, &story);
    }
    return WEFT_EXIT_OK;
}

static weft_exit_t run(void)
{
    const int count = settings.files[1] != NULL ? 2 : 1;
    weft_job_report_t reports[2] = {0};
    weft_exit_t code = WEFT_EXIT_OK;
    for (int i = 0; i < count && code == WEFT_EXIT_OK; i++) {
        weft_error_t error;
        if (weft_tool_same_file(settings.files[i], settings.html)) {
            code = weft_tool_fail_usage(
                "--html would replace the report %s. Give the page a name of its own",
                settings.files[i]);
        } else if (weft_tool_job_report_read(weft_tool_input_path(settings.files[i]), &reports[i],
                                             &error) != WEFT_OK) {
            code = weft_tool_fail("%s", error.text);
        }
    }
    if (code == WEFT_EXIT_OK) {
        code = explain(&reports[count - 1], count == 2 ? reports : NULL);
    }
    weft_fabric_destroy(reports[0].fabric);
    weft_fabric_destroy(reports[1].fabric);
    return code;
}

/* clang-format off */
static const weft_option_t options[] = {
    {.value = "FILE", .file = &settings.files[0], .required = true,
     .help = "a job's report, or - for standard input"},
    {.value = "OTHER", .file = &settings.files[1],
     .help = "a second job's, to explain and to compare with the first"},
    {.name = "json", .flag = &settings.json, .help = "print JSON"},
    {.name = "html", .value = "PAGE", .file = &settings.html,
     .help = "also write one self-contained page, with the load drawn on the fabric"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_report = {
    .name = "report",
    .summary = "explain a job: who was late, which link was slow, and what Weft gained",
    .description = "Reads the file that coll_weft_report names, even of a job that is running or "
                   "was killed. It starts with the verdict, and then shows where the time went.\n"
                   "Given two reports, it compares them. If the first job ran with "
                   "coll_weft_observe, that shows what Weft gained.",
    .example = "weft report job.json --html job.html\n"
               "weft report observed.json job.json",
    .options = options,
    .run = run,
};
