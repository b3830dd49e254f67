/* weft fabric import */
#include <stdlib.h>
#include <string.h>

#include "fabric/load.h"
#include "import/importer.h"
#include "weft/fabric/file/file.h"

enum { MAX_INCLUDES = 1000 };

static const struct {
    const char *name;
    weft_importer_t *importer;
} formats[] = {
    {"slurm", weft_tool_import_slurm},
    {"slurm-yaml", weft_tool_import_slurm_yaml},
    {"ibnetdiscover", weft_tool_import_ibnetdiscover},
    {"dot", weft_tool_import_dot},
    {NULL, NULL},
};

static struct {
    int format;
    const char *file;
    const char *output;
    weft_import_hints_t hints;
} settings = {.hints.most_includes = MAX_INCLUDES};

static const char *format_name(int index)
{
    return formats[index].name;
}

static weft_exit_t check_hints(void)
{
    weft_import_hints_t *hints = &settings.hints;
    weft_importer_t *importer = formats[settings.format].importer;
    if (hints->hosts != NULL && importer != weft_tool_import_dot) {
        return weft_tool_fail_usage("--hosts is only for --from dot");
    }
    if (hints->topology != NULL && importer != weft_tool_import_slurm &&
        importer != weft_tool_import_slurm_yaml) {
        return weft_tool_fail_usage("--topology is only for Slurm's files");
    }
    if (hints->port != NULL && hints->port[0] == '\0') {
        return weft_tool_fail_usage("--port needs a name, such as eth0 or mlx5_0:1");
    }
    return WEFT_EXIT_OK;
}

/* The assumptions are the comments at the top, which a user who redirects them would not see. */
static void repeat_notes(const char *text)
{
    for (; *text == '#'; text = strchr(text, '\n') + 1) {
        weft_log("%.*s", (int) strcspn(text + 2, "\n"), text + 2);
    }
}

static weft_exit_t run(void)
{
    weft_exit_t code = check_hints();
    if (code != WEFT_EXIT_OK) {
        return code;
    }
    const char *path = weft_tool_input_path(settings.file);
    char *text = NULL;
    char *result = NULL;
    weft_error_t error;
    if (weft_text_read(path, WEFT_FABRIC_MAX_MIB, &text, &error) != WEFT_OK ||
        weft_tool_import_run(formats[settings.format].importer, &settings.hints, path, text,
                             &result, &error) != WEFT_OK) {
        code = weft_tool_fail("%s", error.text);
    } else {
        repeat_notes(result);
        code = weft_tool_output_save(settings.output, weft_tool_print_text, result);
    }
    free(result);
    free(text);
    return code;
}

/* clang-format off */
static const weft_option_t options[] = {
    {.name = "from", .value = "FORMAT", .choice = &settings.format, .choices = format_name,
     .required = true, .help = "what kind of file it is"},
    {.value = "FILE", .file = &settings.file, .required = true,
     .help = "the file, or - for standard input"},
    {.name = "output", .letter = 'o', .value = "FILE", .file = &settings.output,
     .help = "write there instead of to standard output"},
    {.name = "port", .value = "NAME", .text = &settings.hints.port,
     .help = "the hosts' port where the file names none, such as eth0 or mlx5_0:1"},
    {.name = "rate", .value = "RATE", .rate = &settings.hints.host_rate,
     .help = "the rate of the hosts' links where the file gives none, such as 25Gb/s"},
    {.name = "uplink-rate", .value = "RATE", .rate = &settings.hints.uplink_rate,
     .help = "likewise between switches; for Slurm, the sum over a trunk's cables"},
    {.name = "topology", .value = "NAME", .text = &settings.hints.topology,
     .help = "which topology to take: its name in topology.yaml, or tree, block, ring or torus"},
    {.name = "hosts", .value = "LIST", .hosts = &settings.hints.hosts,
     .help = "which nodes of a DOT graph are hosts, such as 'node[01-16]'"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_fabric_import = {
    .name = "fabric import",
    .summary = "write a fabric file from a file that the site already has",
    .description =
        "Reads Slurm's topology.conf or the output of `scontrol show topology` (slurm), Slurm's "
        "topology.yaml (slurm-yaml), the output of ibnetdiscover, or a DOT graph such as Cumulus "
        "PTM's topology.dot (dot).\n"
        "What it had to assume goes to standard error, and into comments in the fabric file.",
    .example =
        "weft fabric import --from slurm /etc/slurm/topology.conf --rate 25Gb/s -o site.fabric\n"
        "ibnetdiscover | weft fabric import --from ibnetdiscover - > site.fabric",
    .options = options,
    .run = run,
};
