/* `weft info`: its options, and the facts as text and as JSON. */
#include "info/info.h"

#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "cli/output.h"
#include "job/component.h"
#include "weft/fabric/file/units.h"
#include "weft_config.h"

enum { JSON_VERSION = 1, KEY_WIDTH = 12 };

static const char *const PROBE_NAMES[WEFT_PROBE_KINDS] = {"energy", "duration"};

static struct {
    weft_table_sources_t sources;
    bool algorithms;
    bool json;
} settings;

static const char *state_of(const weft_interface_t *port)
{
    if (weft_fabric_interface_usable(port)) {
        return "usable";
    }
    if ((port->flags & WEFT_INTERFACE_DOWN) != 0) {
        return "down";
    }
    if ((port->flags & WEFT_INTERFACE_EXCLUDED) != 0) {
        return "excluded";
    }
    if (weft_fabric_interface_is(port, WEFT_INTERFACE_FOREIGN)) {
        return "PML only";
    }
    if (port->address.family == WEFT_FAMILY_NONE) {
        return "no address";
    }
    return weft_fabric_interface_is(port, WEFT_INTERFACE_BARRED) ? "off limits" : "no wire";
}

static const char *subnet_of(const weft_interface_t *port)
{
    const bool has = port->address.family != WEFT_FAMILY_NONE;
    return has ? weft_tool_format("%s", weft_fabric_subnet_text(&port->address).text) : NULL;
}

static void print_key(const char *key, int line)
{
    printf("%-*s", KEY_WIDTH, line == 0 ? key : "");
}

static void print_status(const weft_host_facts_t *facts)
{
    print_key("Weft", 0);
    puts(WEFT_VERSION ", built for Open MPI " WEFT_OMPI_VERSION " by compiler " __VERSION__);
    print_key("Running on", 0);
    puts(facts->open_mpi);
    print_key("Component", 0);
    printf("%s/" WEFT_COMPONENT_FILE "\n", facts->directory);
    print_key("In a job", 0);
    if (facts->why_not == NULL) {
        puts("Weft would load and be on");
    } else {
        printf("Weft would %s: %s\n", facts->loads ? "load, but not run" : "not load",
               facts->why_not);
    }
    for (int i = 0, line = 0; i < WEFT_SHOWN_PARAMETERS; i++) {
        if (facts->parameters[i] != NULL) {
            print_key("Settings", line++);
            printf("%s = %s\n", weft_tool_parameter_names[i], facts->parameters[i]);
        }
    }
    print_key("UCX", 0);
    printf("%s%s\n", facts->has_ucx ? "" : "unavailable: ", facts->ucx);
}

static void print_facts(const weft_host_facts_t *facts)
{
    print_status(facts);
    for (int i = 0; i < facts->interfaces.count; i++) {
        const weft_interface_t *port = &facts->interfaces.at[i];
        const char *subnet = subnet_of(port);
        print_key("Ports", i);
        printf("%-12s %-11s %-20s rate %s\n", port->name, state_of(port),
               subnet != NULL ? subnet : "-", weft_fabric_rate_text(port->bits_per_second).text);
    }
    for (int level = 0; level < WEFT_LEVEL_HOST; level++) {
        print_key("Levels", level);
        printf("%-12s %d%s\n", weft_fabric_level_name((weft_level_t) level), facts->objects[level],
               facts->objects[level] > 1 ? "" : ", so it splits nothing");
    }
    for (int kind = 0; kind < WEFT_PROBE_KINDS; kind++) {
        const weft_probe_status_t *status = &facts->probes[kind];
        print_key("Probes", kind);
        printf("%-12s %s: %s\n", PROBE_NAMES[kind], weft_probe_state_name(status->state),
               status->detail);
    }
    if (facts->table != NULL) {
        putchar('\n');
        weft_bcol_table_print(stdout, facts->table);
    }
}

/* The lines that weft_bcol_table_print() gives; null for no table. */
static void print_table_json(weft_json_t *json, const weft_table_t *table)
{
    if (table == NULL) {
        weft_json_literal(json, "table", "null");
        return;
    }
    char *text = weft_tool_output_text(weft_bcol_table_print, table);
    weft_json_open(json, "table", '[');
    for (char *rest = text; rest != NULL && *rest != '\0';) {
        weft_json_string(json, NULL, strsep(&rest, "\n"));
    }
    weft_json_close(json, ']');
    free(text);
}

static void print_hardware_json(weft_json_t *json, const weft_host_facts_t *facts)
{
    weft_json_open(json, "ports", '[');
    for (int i = 0; i < facts->interfaces.count; i++) {
        const weft_interface_t *port = &facts->interfaces.at[i];
        weft_json_open(json, NULL, '{');
        weft_json_string(json, "name", port->name);
        weft_json_string(json, "state", state_of(port));
        weft_json_string(json, "subnet", subnet_of(port));
        weft_json_known(json, "bits_per_second", port->bits_per_second);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
    weft_json_open(json, "levels", '[');
    for (weft_level_t level = 0; level < WEFT_LEVEL_HOST; level++) {
        weft_json_open(json, NULL, '{');
        weft_json_string(json, "name", weft_fabric_level_name(level));
        weft_json_count(json, "objects", facts->objects[level]);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
    weft_json_open(json, "probes", '[');
    for (int kind = 0; kind < WEFT_PROBE_KINDS; kind++) {
        const weft_probe_status_t *status = &facts->probes[kind];
        weft_json_open(json, NULL, '{');
        weft_json_string(json, "name", PROBE_NAMES[kind]);
        weft_json_string(json, "state", weft_probe_state_name(status->state));
        weft_json_string(json, "detail", status->detail);
        weft_json_close(json, '}');
    }
    weft_json_close(json, ']');
}

static void print_facts_json(const weft_host_facts_t *facts)
{
    weft_json_t json = weft_tool_json_begin(stdout, "info", JSON_VERSION);
    weft_json_string(&json, "weft_version", WEFT_VERSION);
    weft_json_string(&json, "built_for", WEFT_OMPI_VERSION);
    weft_json_string(&json, "mpi", facts->open_mpi);
    weft_json_string(&json, "component_directory", facts->directory);
    weft_json_bool(&json, "loads", facts->loads);
    weft_json_bool(&json, "on", facts->why_not == NULL);
    weft_json_string(&json, "why_not", facts->why_not);
    weft_json_open(&json, "parameters", '[');
    for (int i = 0; i < WEFT_SHOWN_PARAMETERS; i++) {
        weft_tool_json_pair(&json, "name", weft_tool_parameter_names[i], "value",
                            facts->parameters[i]);
    }
    weft_json_close(&json, ']');
    weft_json_open(&json, "ucx", '{');
    weft_json_bool(&json, "available", facts->has_ucx);
    weft_json_string(&json, "detail", facts->ucx);
    weft_json_close(&json, '}');
    print_hardware_json(&json, facts);
    print_table_json(&json, facts->table);
    weft_json_close(&json, '}');
}

static void show_algorithms(void)
{
    weft_json_t json;
    if (settings.json) {
        json = weft_tool_json_begin(stdout, "algorithms", JSON_VERSION);
        weft_json_open(&json, "algorithms", '[');
    }
    for (weft_collective_t collective = 0; collective < WEFT_COLLECTIVE_COUNT; collective++) {
        const char *name = weft_plan_collective_name(collective);
        for (const weft_entry_t *const *entry = weft_bcol_entries; *entry != NULL; entry++) {
            if (!weft_plan_collective_in(collective, (*entry)->collectives)) {
                continue;
            }
            if (settings.json) {
                weft_tool_json_pair(&json, "collective", name, "algorithm", (*entry)->name);
            } else {
                printf("%s %s\n", name, (*entry)->name);
            }
        }
    }
    if (settings.json) {
        weft_json_close(&json, ']');
        weft_json_close(&json, '}');
    }
}

static weft_exit_t show_rules(void)
{
    weft_table_t *table = NULL;
    weft_error_t error;
    if (weft_bcol_table_create(&settings.sources, &table, &error) != WEFT_OK) {
        return weft_tool_fail("%s", error.text);
    }
    if (settings.json) {
        weft_json_t json = weft_tool_json_begin(stdout, "table", JSON_VERSION);
        print_table_json(&json, table);
        weft_json_close(&json, '}');
    } else {
        weft_bcol_table_print(stdout, table);
    }
    weft_bcol_table_destroy(table);
    return WEFT_EXIT_OK;
}

static weft_exit_t run(void)
{
    const bool has_rules = settings.sources.rules != NULL || settings.sources.rules_file != NULL;
    if (settings.algorithms && has_rules) {
        return weft_tool_fail_usage("--algorithms does not go with --rules or --rules-file");
    }
    if (has_rules) {
        return show_rules();
    }
    if (settings.algorithms) {
        show_algorithms();
    } else {
        weft_host_facts_t facts;
        weft_tool_host_facts_gather(&facts);
        (settings.json ? print_facts_json : print_facts)(&facts);
        free(facts.interfaces.at);
        weft_bcol_table_destroy(facts.table);
    }
    return WEFT_EXIT_OK;
}

/* clang-format off */
static const weft_option_t options[] = {
    {.name = "rules-file", .value = "FILE", .file = &settings.sources.rules_file,
     .help = "only check this file, and show the selection table that it gives"},
    {.name = "rules", .value = "RULES", .text = &settings.sources.rules,
     .help = "the same for rules as in coll_weft_rules"},
    {.name = "algorithms", .flag = &settings.algorithms,
     .help = "only list each collective's algorithms, as lines of COLLECTIVE NAME"},
    {.name = "json", .flag = &settings.json, .help = "print JSON"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_info = {
    .name = "info",
    .summary = "show the build, this host, and whether Weft would run",
    .description =
        "Shows the build and the Open MPI that it fits, whether a job started from this "
        "environment would run on Weft and why not, UCX, the host's ports, levels and probes, and "
        "the selection table. It starts no job, and takes parameters from Open MPI's files and "
        "from the environment.",
    .example = "OMPI_MCA_coll_weft_priority=70 weft info\n"
               "weft info --rules-file site.rules",
    .options = options,
    .run = run,
};
