/* What `weft tune` has found, as a rules file and as a summary. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/output.h"
#include "job/tasks.h"
#include "tune/tune.h"
#include "weft/base/text.h"
#include "weft/bcol/rules/table.h"

enum { JSON_VERSION = 1 };

typedef struct rules_file {
    const weft_tuner_t *tuner;
    weft_table_t *given_rules;
    char *given_file; /* its text, or NULL */
} rules_file_t;

/* A point's size as rules count it. */
static size_t rule_bytes(const weft_tuner_t *tuner, const weft_tool_task_t *task)
{
    const int ranks = tuner->session->size;
    const bool summed =
        task->collective == WEFT_ALLGATHERV || task->collective == WEFT_REDUCE_SCATTER;
    return weft_tool_task_block_bytes(task, ranks) * (summed ? (size_t) ranks : 1);
}

/* Points from a report may be far apart, and say nothing of the sizes between them. */
static bool continues_series(const weft_tuner_t *tuner, int index)
{
    return index > 0 && index < tuner->point_count &&
           tuner->points[index].task.collective == tuner->points[index - 1].task.collective &&
           tuner->points[index].task.bytes <= 2 * tuner->points[index - 1].task.bytes;
}

/* The least size that a point covers. */
static size_t lower_end(const weft_tuner_t *tuner, int index)
{
    const size_t bytes = rule_bytes(tuner, &tuner->points[index].task);
    return continues_series(tuner, index)
               ? (bytes + rule_bytes(tuner, &tuner->points[index - 1].task)) / 2
               : bytes * 3 / 4;
}

/* The points from `first` up to `end` share a config. Each covers the sizes nearest to it. */
static void print_rule(FILE *out, const weft_tuner_t *tuner, int first, int end)
{
    const weft_point_t *point = &tuner->points[first];
    const size_t hosts = (size_t) tuner->session->host_count;
    const size_t local = (size_t) tuner->session->most_on_a_host;
    weft_rule_t rule = weft_bcol_rule_always();
    rule.collective = point->task.collective;
    rule.entry = point->config.entry;
    rule.bcols = rule.entry->bcols;
    rule.knobs = point->config.knobs;
    rule.when[WEFT_FACT_HOSTS] = (weft_interval_t){hosts, hosts + 1};
    rule.when[WEFT_FACT_RANKS_PER_HOST] = (weft_interval_t){local, local + 1};

    weft_interval_t *bytes = &rule.when[WEFT_FACT_BYTES];
    const bool bounded = !tuner->open_ended && rule.collective != WEFT_BARRIER;
    if (continues_series(tuner, first) || bounded) {
        bytes->min = lower_end(tuner, first);
    }
    if (continues_series(tuner, end)) {
        bytes->max = lower_end(tuner, end);
    } else if (bounded) {
        bytes->max = rule_bytes(tuner, &tuner->points[end - 1].task) * 3 / 2;
    }
    weft_rule_t narrowed = rule;
    /* Sizes under one element for each rank are all alike, so the range may be empty. */
    if (weft_bcol_rule_narrow(&narrowed)) {
        weft_bcol_rule_print(&rule, out);
        fputc('\n', out);
    }
}

static void print_given_rules(FILE *out, const weft_table_t *table)
{
    fputs("\n# From coll_weft_rules.\n", out);
    for (weft_collective_t each = 0; each < WEFT_COLLECTIVE_COUNT; each++) {
        const weft_rules_t rules = weft_bcol_table_rules(table, each);
        for (int i = 0; i < rules.count && rules.at[i].from_user; i++) {
            weft_bcol_rule_print(&rules.at[i], out);
            fputc('\n', out);
        }
    }
}

/* Copies the text, so that its comments survive, but not the statement that gives its version. */
static void print_given_file(FILE *out, const char *text)
{
    fputs("\n# The earlier rules file, for all other calls.\n", out);
    while (*text != '\0') {
        if (strncasecmp(weft_skip_blanks(text), "version", strlen("version")) == 0) {
            text += strcspn(text, ";#\n");
            text += *text == ';';
        }
        const int length = (int) strcspn(text, "\n");
        fprintf(out, "%.*s\n", length, text);
        text += length + (text[length] == '\n');
    }
}

static void print_rules_file(FILE *out, const void *subject)
{
    const rules_file_t *file = subject;
    const weft_tuner_t *tuner = file->tuner;
    fprintf(out, "version 1\n\n# Found by 'weft tune' for least %s with %d ranks.\n",
            tuner->for_energy ? "energy" : "time", tuner->session->size);
    for (int first = 0, end = 1; first < tuner->point_count; first = end++) {
        while (continues_series(tuner, end) &&
               weft_tool_configs_equal(&tuner->points[end].config, &tuner->points[first].config)) {
            end++;
        }
        if (tuner->points[first].config.entry != NULL) {
            print_rule(out, tuner, first, end);
        }
    }
    if (tuner->given_rules[0] != '\0') {
        print_given_rules(out, file->given_rules);
    }
    if (file->given_file != NULL) {
        print_given_file(out, file->given_file);
    }
}

static void print_summary(const weft_tuner_t *tuner, const char *path)
{
    const char *unit = tuner->for_energy ? "uJ" : "us";
    int counts[3] = {0}; /* changed, kept, not reached */
    for (const weft_point_t *point = tuner->points; point < tuner->points + tuner->point_count;
         point++) {
        if (!point->searched) {
            continue;
        }
        if (point->config.entry == NULL) {
            counts[isnan(point->before) ? 2 : 1]++;
            continue;
        }
        if (counts[0]++ == 0) {
            printf("%-22s%10s  Before(%s)   After(%s)    Gain  Use\n", "# Collective", "Size", unit,
                   unit);
        }
        printf("%-22s%10zu %11.2f %11.2f %7.2f  %s\n", weft_tool_task_name(&point->task),
               point->task.bytes, 1e6 * point->before, 1e6 * point->after,
               point->before / point->after, weft_tool_config_text(&point->config));
    }
    printf("# Sizes changed: %d. Left alone, with no gain beyond the noise: %d.\n", counts[0],
           counts[1]);
    if (counts[2] > 0) {
        printf("# Not reached within the budget: %d.\n", counts[2]);
    }
    printf("# To use the rules: --mca coll_weft_rules_file %s%s\n", path,
           tuner->given_rules[0] != '\0' ? ", and unset coll_weft_rules" : "");
}

static void print_json(const weft_tuner_t *tuner, const char *path)
{
    const double to_us = tuner->for_energy ? NAN : 1e6;
    const double to_microjoules = tuner->for_energy ? 1e6 : NAN;
    weft_json_t json = weft_tool_json_begin(stdout, "tune", JSON_VERSION);
    weft_json_string(&json, "rules_file", path);
    weft_json_count(&json, "ranks", tuner->session->size);
    weft_json_count(&json, "hosts", tuner->session->host_count);
    weft_json_string(&json, "goal", tuner->for_energy ? "energy" : "time");
    weft_json_open(&json, "points", '[');
    for (const weft_point_t *point = tuner->points; point < tuner->points + tuner->point_count;
         point++) {
        if (point->searched) {
            const char *use = weft_tool_config_text(&point->config);
            weft_json_open(&json, NULL, '{');
            weft_json_string(&json, "collective",
                             weft_plan_collective_name(point->task.collective));
            weft_json_count(&json, "bytes", point->task.bytes);
            weft_json_string(&json, "use", point->config.entry != NULL ? use : NULL);
            weft_tool_json_real(&json, "before_us", point->before * to_us);
            weft_tool_json_real(&json, "after_us", point->after * to_us);
            weft_tool_json_real(&json, "before_microjoules", point->before * to_microjoules);
            weft_tool_json_real(&json, "after_microjoules", point->after * to_microjoules);
            weft_json_close(&json, '}');
        }
    }
    weft_json_close(&json, ']');
    weft_json_close(&json, '}');
}

weft_exit_t weft_tool_tuner_save(const weft_tuner_t *tuner, const char *path, bool json)
{
    rules_file_t file = {.tuner = tuner};
    weft_error_t error;
    const weft_table_sources_t sources = {.rules = tuner->given_rules};
    weft_status_t status = weft_bcol_table_create(&sources, &file.given_rules, &error);
    if (status == WEFT_OK && tuner->given_rules_file[0] != '\0') {
        status =
            weft_text_read(tuner->given_rules_file, WEFT_RULES_MAX_MIB, &file.given_file, &error);
    }
    const weft_exit_t code = status == WEFT_OK
                                 ? weft_tool_output_save(path, print_rules_file, &file)
                                 : weft_tool_fail("%s", error.text);
    weft_bcol_table_destroy(file.given_rules);
    free(file.given_file);
    if (code == WEFT_EXIT_OK && strcmp(path, "-") != 0) {
        (json ? print_json : print_summary)(tuner, path);
    }
    return code;
}
