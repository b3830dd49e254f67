/* Slurm's topology.conf, and the output of `scontrol show topology`. */
#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "import/slurm.h"
#include "weft/base/scale.h"
#include "weft/base/words.h"
#include "weft/fabric/file/file.h"

enum { DEEPEST_INCLUDE = 16 };

/* The first four open a record, and are in order of preference. */
typedef enum field {
    SWITCH_NAME,
    BLOCK_NAME,
    RING_NAME,
    TORUS_NAME,
    DIMS,
    PLACEMENT_DIMS,
    ANCHORS,
    NODES,
    SWITCHES,
    LEVEL,
    LINK_SPEED,
    BLOCK_SIZES,
    BLOCK_SIZE,
    BLOCK_INDEX,
    AGGREGATED_BLOCK,
    RING_INDEX,
    RING_SIZE,
    FIELD_COUNT
} field_t;

static const char *const KEYS[FIELD_COUNT] = {
    "SwitchName", "BlockName",  "RingName",        "TorusName", "Dims",      "PlacementDims",
    "Anchors",    "Nodes",      "Switches",        "Level",     "LinkSpeed", "BlockSizes",
    "BlockSize",  "BlockIndex", "AggregatedBlock", "RingIndex", "RingSize"};

static const char *const KINDS[] = {"tree", "block", "ring", "torus"};

typedef struct conf {
    weft_slurm_t slurm;
    field_t kind; /* of the records that are taken */
    bool has_other_kinds;
    int depth;
    weft_names_t speeds; /* each switch's LinkSpeed */
} conf_t;

static char *skip_blanks(char *text)
{
    return text + (weft_skip_blanks(text) - text);
}

static char *word_end(char *text, char stop)
{
    while (*text != '\0' && *text != stop && skip_blanks(text) == text) {
        text++;
    }
    return text;
}

/* Copies a statement to `line`, and moves *text past it. Comments go first, and then a final
 * backslash joins two lines. Returns the number of lines. */
static int take_statement(const char **text, char *line)
{
    for (int lines = 1;; lines++) {
        const char *at = *text;
        const char *start = line;
        char *end = line; /* after the last character that is not blank */
        for (; *at != '\0' && *at != '\n' && *at != '#'; at++) {
            at += at[0] == '\\' && at[1] == '#';
            *line++ = *at;
            end = *at == ' ' || *at == '\t' ? end : line;
        }
        const bool joins = end > start && end[-1] == '\\';
        at = strchrnul(at, '\n');
        *text = at + (*at == '\n');
        line = end - joins;
        *line = '\0';
        if (!joins || **text == '\0') {
            return lines;
        }
    }
}

/* Cuts the value at *at out of its line, and moves past it. Returns NULL if a quote is open. */
static char *take_value(char **at)
{
    char *value = *at + (**at == '"');
    char *end = **at == '"' ? strchr(value, '"') : word_end(value, '\0');
    if (end == NULL) {
        return NULL;
    }
    *at = skip_blanks(end + (**at == '"'));
    *end = '\0';
    return value;
}

static weft_status_t split(const weft_source_t *source, char *at, const char *values[FIELD_COUNT])
{
    while (*at != '\0') {
        const char *key = at;
        const size_t length = (size_t) (word_end(at, '=') - at);
        int field = 0;
        while (field < FIELD_COUNT && !weft_word_is(key, length, KEYS[field])) {
            field++;
        }
        at = skip_blanks(at + length);
        if (field == FIELD_COUNT || *at != '=') {
            return weft_source_fail(source,
                                    "unexpected '%.40s'. A line is like: SwitchName=s1 "
                                    "Nodes=n[01-16], with no spaces in a list",
                                    key);
        }
        if (values[field] != NULL) {
            return weft_source_fail(source, "%s comes twice in one line", KEYS[field]);
        }
        /* In "Nodes= Switches=s1", the nodes are empty. */
        at = skip_blanks(at + 1);
        values[field] = *word_end(at, '=') == '=' && *at != '"' ? "" : take_value(&at);
        if (values[field] == NULL) {
            return weft_source_fail(source, "a quotation mark is not closed");
        }
    }
    return WEFT_OK;
}

static weft_status_t add_switch(conf_t *conf, const char *values[FIELD_COUNT])
{
    /* scontrol repeats all of a switch's descendants as its nodes. */
    const bool repeats =
        values[LEVEL] != NULL && strcmp(values[LEVEL], "0") != 0 && values[SWITCHES] != NULL;
    const weft_status_t status = weft_tool_slurm_add_switch(
        &conf->slurm, values[SWITCH_NAME], repeats ? NULL : values[NODES], values[SWITCHES]);
    const long speed = values[LINK_SPEED] != NULL ? strtol(values[LINK_SPEED], NULL, 10) : 0;
    if (speed > 1 && speed <= INT_MAX) {
        weft_tool_intern(&conf->speeds, values[SWITCH_NAME], (int) speed);
    }
    return status;
}

/* The LinkSpeed of the switch above a link, which Slurm's lists make its second end; or 0. */
static int speed_of(const conf_t *conf, const weft_link_t *link)
{
    const weft_name_t *speed =
        weft_names_find(&conf->speeds, conf->slurm.import->fabric->vertices[link->vertex[1]].name);
    return speed != NULL ? speed->value : 0;
}

/* LinkSpeed has no unit. With --rate, that is for the slowest hosts and the others are in
 * proportion. Without, it is believed only if every value is a whole number of Gb/s, in Mb/s. */
static void apply_speeds(const conf_t *conf)
{
    weft_import_t *import = conf->slurm.import;
    weft_fabric_t *fabric = import->fabric;
    int slowest = INT_MAX;
    bool in_megabits = import->hints.host_rate == 0;
    for (const weft_link_t *link = fabric->links; link < fabric->links + fabric->link_count;
         link++) {
        const int speed = speed_of(conf, link);
        in_megabits &= speed % 1000 == 0;
        slowest = speed != 0 && speed < slowest && weft_fabric_is_host(fabric, link->vertex[0])
                      ? speed
                      : slowest;
    }
    bool is_used = false;
    for (weft_link_t *link = fabric->links; link < fabric->links + fabric->link_count; link++) {
        const int speed = speed_of(conf, link);
        const uint64_t before = link->bits_per_second;
        if (in_megabits && before == 0) {
            link->bits_per_second = (uint64_t) speed * 1000000;
        } else if (speed != 0 && weft_fabric_is_host(fabric, link->vertex[0])) {
            link->bits_per_second = weft_scale(before, (uint64_t) speed, (uint64_t) slowest);
        }
        is_used |= link->bits_per_second != before;
    }
    weft_tool_import_note(
        import, "LinkSpeed has no unit, so %s.",
        !is_used      ? "it is not used"
        : in_megabits ? "it is taken to be in Mb/s. --rate sets another scale"
                      : "--rate is for the slowest hosts, and the others are in proportion");
}

/* scontrol follows a torus with lines for the shapes that jobs may take in it. */
static weft_status_t add_torus(conf_t *conf, const char *values[FIELD_COUNT])
{
    if (values[PLACEMENT_DIMS] != NULL) {
        return WEFT_OK;
    }
    weft_region_t whole = {.nodes = values[NODES]};
    const char *at = values[DIMS] != NULL ? values[DIMS] : "";
    for (int axis = 0; axis < 3; axis++) {
        char *end = NULL;
        const long length = strtol(at, &end, 10);
        whole.dims[axis] = length > 0 && length <= WEFT_FABRIC_MAX_VERTICES ? (int) length : 0;
        at = end + (*end == 'x');
    }
    return weft_tool_slurm_add_torus(&conf->slurm, whole.dims, &whole, 1);
}

static weft_status_t read_record(conf_t *conf, char *line)
{
    weft_import_t *import = conf->slurm.import;
    const char *values[FIELD_COUNT] = {NULL};
    if (split(&import->source, line, values) != WEFT_OK) {
        return WEFT_BAD_INPUT;
    }
    if (conf->kind == TORUS_NAME && values[TORUS_NAME] != NULL) {
        return add_torus(conf, values);
    }
    if (values[conf->kind] != NULL) {
        return conf->kind == SWITCH_NAME ? add_switch(conf, values)
               : conf->kind == BLOCK_NAME
                   ? weft_tool_slurm_add_block(&conf->slurm, values[BLOCK_NAME], values[NODES])
                   : weft_tool_slurm_add_ring(&conf->slurm, values[NODES]);
    }
    if (values[SWITCH_NAME] != NULL || values[BLOCK_NAME] != NULL || values[RING_NAME] != NULL ||
        values[TORUS_NAME] != NULL) {
        conf->has_other_kinds = true;
        return WEFT_OK;
    }
    if (values[BLOCK_SIZES] == NULL && values[AGGREGATED_BLOCK] == NULL) {
        return weft_source_fail(&import->source,
                                "this line has no SwitchName, BlockName or RingName. To go on with "
                                "the line before, end that with a backslash");
    }
    return WEFT_OK;
}

static weft_status_t read_text(conf_t *conf, const char *text);

static weft_status_t read_file(conf_t *conf, const char *path)
{
    weft_import_t *import = conf->slurm.import;
    const weft_source_t includer = import->source;
    char *text = NULL;
    weft_error_t fault;
    if (weft_text_read(path, WEFT_FABRIC_MAX_MIB, &text, &fault) != WEFT_OK) {
        return weft_source_fail(&includer, "Include: %s", fault.text);
    }
    import->source.path = path;
    conf->depth++;
    const weft_status_t status = read_text(conf, text);
    conf->depth--;
    import->source = includer;
    free(text);
    return status;
}

/* From the slurm.conf in `directory`, or else from a job's environment; or NULL. */
static const char *cluster_name(const char *directory)
{
    const char *name = getenv("SLURM_CLUSTER_NAME");
    char *text = NULL;
    weft_error_t unread;
    if (weft_text_read(weft_tool_format("%sslurm.conf", directory), WEFT_FABRIC_MAX_MIB, &text,
                       &unread) != WEFT_OK) {
        return name;
    }
    for (char *rest = text; rest != NULL;) {
        char key[16];
        char value[256];
        if (sscanf(strsep(&rest, "\n"), " %15[A-Za-z] = %255[^ \t#]", key, value) == 2 &&
            strcasecmp(key, "ClusterName") == 0) {
            for (char *at = value; *at != '\0'; at++) {
                *at = (char) tolower((unsigned char) *at); /* as Slurm does */
            }
            const char *start = value + (value[0] == '"');
            name = weft_tool_format("%.*s", (int) strcspn(start, "\""), start);
        }
    }
    free(text);
    return name;
}

/* Fills in each %c. If the cluster's name is not known, the one file that could fit will do. */
static weft_status_t fill_in_cluster(const weft_source_t *source, const char *directory,
                                     const char **path)
{
    const char *name = cluster_name(directory);
    const char *filled = "";
    const char *rest = *path;
    for (const char *mark; (mark = strstr(rest, "%c")) != NULL; rest = mark + 2) {
        filled = weft_tool_format("%s%.*s%s", filled, (int) (mark - rest), rest,
                                  name != NULL ? name : "*");
    }
    filled = weft_tool_format("%s%s", filled, rest);
    glob_t files = {0};
    const bool is_known =
        name != NULL || (glob(filled, 0, NULL, &files) == 0 && files.gl_pathc == 1);
    globfree(&files);
    if (!is_known) {
        return weft_source_fail(source, "%%c needs the cluster's name. Put slurm.conf beside this "
                                        "file, or set SLURM_CLUSTER_NAME");
    }
    *path = filled;
    return WEFT_OK;
}

static weft_status_t include(conf_t *conf, char *operand)
{
    weft_import_t *import = conf->slurm.import;
    const char *name = take_value(&operand);
    if (name == NULL || name[0] == '\0' || *operand != '\0') {
        return weft_source_fail(&import->source, "Include takes one path");
    }
    if (conf->depth == DEEPEST_INCLUDE || import->hints.most_includes-- <= 0) {
        return weft_source_fail(&import->source, "too many Includes. Does a file include itself?");
    }
    const char *includer = import->source.path;
    const char *directory =
        weft_tool_format("%.*s", (int) (basename(includer) - includer), includer);
    const char *pattern = weft_tool_format("%s%s", name[0] == '/' ? "" : directory, name);
    const bool has_cluster = strstr(name, "%c") != NULL;
    if (has_cluster && fill_in_cluster(&import->source, directory, &pattern) != WEFT_OK) {
        return WEFT_BAD_INPUT;
    }
    if (strchr(has_cluster ? pattern : name, '*') == NULL) {
        return read_file(conf, pattern);
    }

    glob_t files = {0};
    weft_status_t status =
        glob(pattern, GLOB_NOCHECK, NULL, &files) == 0 ? WEFT_OK : WEFT_NO_MEMORY;
    for (size_t i = 0; i < files.gl_pathc && status == WEFT_OK; i++) {
        status = read_file(conf, files.gl_pathv[i]);
    }
    globfree(&files);
    return status;
}

static weft_status_t read_text(conf_t *conf, const char *text)
{
    char *line = weft_tool_need(strdup(text));
    weft_status_t status = WEFT_OK;
    for (int number = 1; *text != '\0' && status == WEFT_OK;) {
        conf->slurm.import->source.line = number;
        number += take_statement(&text, line);
        char *start = skip_blanks(line);
        char *end = word_end(start, '\0');
        if (weft_word_is(start, (size_t) (end - start), "include")) {
            status = include(conf, skip_blanks(end));
        } else if (*start != '\0') {
            status = read_record(conf, start);
        }
    }
    free(line);
    return status;
}

/* A file may hold several kinds of topology, of which Slurm reads one. */
weft_status_t weft_tool_import_slurm(weft_import_t *import, char *text)
{
    const char *wanted = import->hints.topology;
    for (field_t kind = SWITCH_NAME; kind <= TORUS_NAME; kind++) {
        if (wanted != NULL && strcasecmp(wanted, KINDS[kind]) != 0) {
            continue;
        }
        conf_t conf = {.slurm.import = import, .kind = kind};
        const weft_status_t status = weft_tool_slurm_end(&conf.slurm, read_text(&conf, text));
        if (status == WEFT_OK && conf.speeds.count > 0 && import->fabric->link_count > 0) {
            apply_speeds(&conf);
        }
        weft_names_clear(&conf.speeds);
        if (status != WEFT_OK) {
            return status;
        }
        if (import->fabric->vertex_count > 0) {
            if (conf.has_other_kinds && wanted == NULL) {
                weft_tool_import_note(import,
                                      "The file has several kinds of topology. Its %s is taken; "
                                      "--topology takes another.",
                                      KINDS[kind]);
            }
            return WEFT_OK;
        }
    }
    import->source.line = 0;
    return wanted == NULL
               ? weft_source_fail(&import->source, "it has no SwitchName, BlockName or RingName")
               : weft_source_fail(
                     &import->source,
                     "it has no '%s' topology. The kinds are tree, block, ring and torus", wanted);
}
