/* The output of ibnetdiscover: a record for each node, with a line for each cabled port.
 *
 *   Switch 36 "S-0002c9030001"  # "MF0;leaf1:MQM8700/U1" enhanced port 0 lid 3 lmc 0
 *   [1] "H-0002c9030002"[1](2c9030002)  # "node01 mlx5_0" lid 9 4xHDR
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "import/importer.h"
#include "weft/base/array.h"
#include "weft/base/words.h"
#include "weft/fabric/hostlist.h"

enum { MAX_PORTS = 255, WORD_BYTES = 128 };

/* Its strings point into the text. */
typedef struct node {
    const char *id;
    const char *description;
    const char *alias; /* its description on its peers' lines, where --node-name-map applies */
    bool adapter;
    bool has_record;
    char name[WORD_BYTES];   /* of the switch or the host; empty if the description has none */
    char device[WORD_BYTES]; /* of an adapter: "mlx5_0", "HCA-1" or nothing */
} node_t;

typedef struct cable {
    int node[2];
    int port[2];
    uint64_t bits_per_second;
} cable_t;

typedef struct reader {
    weft_import_t *import;
    weft_names_t ids;
    weft_names_t plugged; /* the cable on each "node port" */
    int node_count;
    node_t *nodes;
    int cable_count;
    cable_t *cables;
    int current; /* the node whose record this is, or -1 */
} reader_t;

/* Cuts out the text between the first quotation mark at *at and the next one, or the last. Moves
 * past it. Returns NULL if there is none. */
static const char *take_quoted(char **at, bool to_last)
{
    char *open = strchr(*at, '"');
    char *close = open == NULL ? NULL : to_last ? strrchr(open + 1, '"') : strchr(open + 1, '"');
    if (close == NULL) {
        return NULL;
    }
    *close = '\0';
    *at = close + 1;
    return open + 1;
}

/* Reads "[12]", or returns -1. */
static int port_at(const char *text)
{
    char *end = NULL;
    const long port = *text == '[' ? strtol(text + 1, &end, 10) : -1;
    return port >= 0 && port <= MAX_PORTS && *end == ']' && end > text + 1 ? (int) port : -1;
}

/* Finds a word such as "4xEDR". These are rates of data, after the line code. */
static uint64_t rate_in(const char *comment)
{
    static const struct {
        const char *name;
        uint64_t megabits;
    } lanes[] = {{"xSDR", 2000},    {"xDDR", 4000},   {"xQDR", 8000},
                 {"xFDR10", 10000}, {"xFDR", 13640},  {"xEDR", 25000},
                 {"xHDR", 50000},   {"xNDR", 100000}, {"xXDR", 200000}};
    for (size_t i = 0; i < sizeof lanes / sizeof *lanes; i++) {
        const char *found = strcasestr(comment, lanes[i].name);
        const char *digits = found;
        while (digits != NULL && digits > comment && isdigit((unsigned char) digits[-1])) {
            digits--;
        }
        if (digits != found && found - digits <= 2) {
            return strtoull(digits, NULL, 10) * lanes[i].megabits * 1000000;
        }
    }
    return 0;
}

/* Returns the index of the node, which may be known already. */
static int add_node(reader_t *reader, const char *id, const char *description)
{
    const int index = *weft_tool_intern(&reader->ids, id, reader->node_count);
    if (index == reader->node_count) {
        reader->nodes = weft_tool_need(weft_array_grow(reader->nodes, index, sizeof(node_t)));
        reader->nodes[reader->node_count++] =
            (node_t){.id = id, .adapter = weft_starts_with(id, "H-")};
    }
    if (description != NULL) {
        reader->nodes[index].description = description;
    }
    return index;
}

static weft_status_t read_record(reader_t *reader, char *line, bool adapter)
{
    const char *id = take_quoted(&line, false);
    if (id == NULL || id[0] == '\0') {
        return weft_source_fail(&reader->import->source, "a node's line lacks its quoted \"id\"");
    }
    reader->current = add_node(reader, id, take_quoted(&line, true));
    reader->nodes[reader->current].adapter = adapter;
    reader->nodes[reader->current].has_record = true;
    return WEFT_OK;
}

/* Each cable is listed from both its ends. Returns its index. */
static int cable_on(reader_t *reader, int node, int port, int index_if_new)
{
    char key[WORD_BYTES];
    snprintf(key, sizeof key, "%d %d", node, port);
    return *weft_tool_intern(&reader->plugged, key, index_if_new);
}

static void plug(reader_t *reader, cable_t cable)
{
    const int index = cable_on(reader, cable.node[0], cable.port[0], reader->cable_count);
    cable_on(reader, cable.node[1], cable.port[1], index);
    if (index == reader->cable_count) {
        reader->cables = weft_tool_need(weft_array_grow(reader->cables, index, sizeof cable));
        reader->cables[reader->cable_count++] = cable;
    } else if (reader->cables[index].bits_per_second == 0) {
        reader->cables[index].bits_per_second = cable.bits_per_second;
    }
}

static weft_status_t read_port(reader_t *reader, char *line)
{
    cable_t cable = {.node = {reader->current}, .port = {port_at(line)}};
    const char *peer = take_quoted(&line, false);
    cable.port[1] = port_at(line);
    if (reader->current < 0 || peer == NULL || cable.port[0] < 0 || cable.port[1] < 0) {
        return weft_source_fail(&reader->import->source,
                                "expected [PORT] \"PEER\"[PORT], under a Switch or Ca line. Is the "
                                "file cut short?");
    }
    const char *alias = take_quoted(&line, true);
    cable.node[1] = add_node(reader, peer, NULL);
    node_t *node = &reader->nodes[cable.node[1]];
    node->alias = alias != NULL ? alias : node->alias;
    node->description = node->description != NULL ? node->description : alias;
    cable.bits_per_second = rate_in(line);
    plug(reader, cable);
    return WEFT_OK;
}

/* Takes "CA 5 1 0x00000000000000a1", one end of a line of `ibnetdiscover -p`. */
static bool read_end(reader_t *reader, const char *text, const char *description, cable_t *cable,
                     int end)
{
    char kind[3];
    char port[4];
    char guid[20];
    if (sscanf(text, " %2s %*s %3[0-9] 0x%16s", kind, port, guid) != 3) {
        return false;
    }
    cable->port[end] = (int) strtol(port, NULL, 10);
    cable->node[end] = add_node(
        reader, weft_tool_format("%s-%s", strcmp(kind, "CA") == 0 ? "H" : "S", guid), description);
    reader->nodes[cable->node[end]].has_record = true;
    return true;
}

/* CA 5 1 0x00000000000000a1 4x HDR - SW 2 1 0x00000000000000f0 ( 'n1 mlx5_0' - 'leaf' ) */
static weft_status_t read_port_line(reader_t *reader, char *line)
{
    char *names = strchr(line, '\'');
    char *dash = strstr(line, " - ");
    if (names != NULL && (dash == NULL || dash > names)) {
        return WEFT_OK; /* a port with no cable */
    }
    char *between = names != NULL ? strstr(names, "' - '") : NULL;
    char *last = strrchr(line, '\'');
    const bool has_names = between != NULL && between > names && last > between + strlen("' - ");
    char width[4] = "";
    char speed[8] = "";
    sscanf(line, "%*s %*s %*s %*s %3s %7s", width, speed);
    cable_t cable = {.bits_per_second = rate_in(weft_tool_format("%s%s", width, speed))};
    if (has_names) {
        *between = *last = '\0';
    }
    if (!has_names || !read_end(reader, line, names + 1, &cable, 0) ||
        !read_end(reader, dash + strlen(" - "), between + strlen("' - '"), &cable, 1)) {
        return weft_source_fail(&reader->import->source,
                                "expected two ports and their quoted names, as `ibnetdiscover -p` "
                                "prints them. Is the file cut short?");
    }
    plug(reader, cable);
    return WEFT_OK;
}

static bool opens_with(const char *line, const char *word)
{
    const char *rest = line + strlen(word);
    return weft_starts_with(line, word) && weft_skip_blanks(rest) != rest &&
           isdigit((unsigned char) *weft_skip_blanks(rest));
}

/* Other lines are comments, GUIDs, chassis headings, and warnings from the same run. */
static weft_status_t read_line(reader_t *reader, char *line)
{
    line += weft_skip_blanks(line) - line;
    if (line[0] == '[' && isdigit((unsigned char) line[1])) {
        return read_port(reader, line);
    }
    const bool adapter = opens_with(line, "Ca") || opens_with(line, "Hca");
    if (adapter || opens_with(line, "Switch") || opens_with(line, "Rt")) {
        return read_record(reader, line, adapter);
    }
    if (opens_with(line, "SW") || opens_with(line, "CA") || opens_with(line, "RT")) {
        return read_port_line(reader, line);
    }
    if (line[0] != '#' && strstr(line, "guid=") != NULL) {
        reader->current = -1; /* so that a garbled record's ports do not go to the one before */
    }
    return WEFT_OK;
}

static const char *take_word(const char *text, const char *stops, char word[WORD_BYTES])
{
    text += strspn(text, " \t");
    const size_t length = strcspn(text, stops);
    snprintf(word, WORD_BYTES, "%.*s", (int) length, text);
    return text + length;
}

static bool is_device(const char *word)
{
    return islower((unsigned char) word[0]) && isdigit((unsigned char) word[strlen(word) - 1]);
}

/* "node01 mlx5_0", "node01 HCA-1" and "node01" name a host. A vendor's own string does not. */
static void name_adapter(node_t *node)
{
    const char *text = node->description != NULL          ? node->description
                       : weft_starts_with(node->id, "H-") ? ""
                                                          : node->id;
    take_word(take_word(text, " \t", node->name), " \t", node->device);
    char short_name[WEFT_NAME_BYTES];
    weft_fabric_short_name(node->name, short_name);
    if ((node->device[0] != '\0' && !is_device(node->device) &&
         !weft_starts_with(node->device, "HCA-")) ||
        strcmp(short_name, "localhost") == 0 || node->name[0] == '(') {
        node->name[0] = '\0';
    }
}

/* A managed switch is "MF0;leaf1:model/U1", and others have their vendor's string or a name. */
static void name_switch(node_t *node)
{
    const char *text = node->description != NULL ? node->description : "";
    const bool managed = weft_starts_with(text, "MF0;");
    take_word(text + (managed ? strlen("MF0;") : 0), managed ? ":" : "", node->name);
    if (node->name[0] == '\0') {
        take_word(node->id, "", node->name);
    }
}

/* Switches that share a description, as in a chassis, are told apart by their GUIDs. */
static void name_nodes(reader_t *reader)
{
    weft_names_t counts = {0};
    for (node_t *node = reader->nodes; node < reader->nodes + reader->node_count; node++) {
        (node->adapter ? name_adapter : name_switch)(node);
        if (node->name[0] == '\0' && node->alias != NULL) {
            node->description = node->alias;
            name_adapter(node);
        }
        *weft_tool_intern(&counts, node->name, 0) += !node->adapter;
    }
    for (node_t *node = reader->nodes; node < reader->nodes + reader->node_count; node++) {
        if (!node->adapter && weft_names_find(&counts, node->name)->value > 1) {
            char word[WORD_BYTES];
            take_word(node->name, " \t", word);
            snprintf(node->name, sizeof node->name, "%.60s-%.60s", word,
                     node->id + (weft_starts_with(node->id, "S-") ? strlen("S-") : 0));
        }
    }
    weft_names_clear(&counts);
}

/* Hosts' links first, rail by rail, which is the order in which a job fills in a "*". */
static int by_rail(const void *left, const void *right, void *context)
{
    const node_t *nodes = context;
    const cable_t *a = left;
    const cable_t *b = right;
    const node_t *x = &nodes[a->node[0]];
    const node_t *y = &nodes[b->node[0]];
    const int orders[] = {y->adapter - x->adapter,
                          strverscmp(x->device, y->device),
                          x->adapter ? a->port[0] - b->port[0] : 0,
                          strverscmp(nodes[a->node[1]].name, nodes[b->node[1]].name),
                          strverscmp(x->name, y->name),
                          a->port[1] - b->port[1]};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        if (orders[i] != 0) {
            return orders[i];
        }
    }
    return 0;
}

static weft_status_t add_cable(const reader_t *reader, const cable_t *cable)
{
    weft_link_t link = {.bits_per_second = cable->bits_per_second};
    char ports[2][WEFT_NAME_BYTES];
    for (int end = 0; end < 2; end++) {
        const node_t *node = &reader->nodes[cable->node[end]];
        if (node->name[0] == '\0') {
            return WEFT_OK;
        }
        snprintf(ports[end], sizeof ports[end], "%s:%d", node->device, cable->port[end]);
        link.port[end] = is_device(node->device) ? ports[end] : NULL;
        const weft_status_t status = weft_tool_import_vertex(
            reader->import, node->name, node->adapter ? WEFT_VERTEX_HOST : WEFT_VERTEX_SWITCH,
            &link.vertex[end]);
        if (status != WEFT_OK) {
            return status;
        }
    }
    return weft_tool_import_link(reader->import, link);
}

static weft_status_t add_cables(reader_t *reader)
{
    for (cable_t *c = reader->cables; c < reader->cables + reader->cable_count; c++) {
        if (reader->nodes[c->node[1]].adapter && !reader->nodes[c->node[0]].adapter) {
            *c = (cable_t){{c->node[1], c->node[0]}, {c->port[1], c->port[0]}, c->bits_per_second};
        }
    }
    qsort_r(reader->cables, (size_t) reader->cable_count, sizeof *reader->cables, by_rail,
            reader->nodes);
    weft_status_t status = WEFT_OK;
    for (int i = 0; i < reader->cable_count && status == WEFT_OK; i++) {
        status = add_cable(reader, &reader->cables[i]);
    }
    return status;
}

static weft_status_t note_omissions(const reader_t *reader)
{
    static const char cure[] = "Run rdma-ndd on the hosts, or ibnetdiscover with --node-name-map";
    const char *example = NULL;
    int named = 0;
    int nameless = 0;
    int unrecorded = 0;
    for (const node_t *node = reader->nodes; node < reader->nodes + reader->node_count; node++) {
        const char *text = node->description != NULL ? node->description : node->id;
        unrecorded += !node->has_record;
        named += node->adapter && node->name[0] != '\0';
        /* An aggregation node is a part of its switch. */
        if (node->name[0] == '\0' && strstr(text, "Aggregation Node") == NULL && nameless++ == 0) {
            example = text;
        }
    }
    if (named == 0) {
        return weft_source_fail(&reader->import->source,
                                "no adapter's description names a host. %s", cure);
    }
    if (nameless > 0) {
        weft_tool_import_note(reader->import,
                              "Left out: %d adapter%s whose description names no host, such as "
                              "\"%s\". %s.",
                              nameless, weft_plural(nameless), example, cure);
    }
    if (unrecorded > 0) {
        weft_tool_import_note(reader->import,
                              "The file may be cut short: it has no record for %d cabled node%s.",
                              unrecorded, weft_plural(unrecorded));
    }
    return WEFT_OK;
}

weft_status_t weft_tool_import_ibnetdiscover(weft_import_t *import, char *text)
{
    reader_t reader = {.import = import, .current = -1};
    weft_status_t status = WEFT_OK;
    while (text != NULL && status == WEFT_OK) {
        import->source.line++;
        status = read_line(&reader, strsep(&text, "\n"));
    }
    import->source.line = 0;
    if (status == WEFT_OK && reader.cables == NULL) {
        status = weft_source_fail(&import->source, "it lists no cabled port. Is it the output of "
                                                   "ibnetdiscover, on a host whose link is up?");
    } else if (status == WEFT_OK) {
        name_nodes(&reader);
        status = note_omissions(&reader);
        status = status == WEFT_OK ? add_cables(&reader) : status;
    }
    weft_names_clear(&reader.ids);
    weft_names_clear(&reader.plugged);
    free(reader.nodes);
    free(reader.cables);
    return status;
}
