#include "import/importer.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "cli/output.h"
#include "fabric/load.h"
#include "weft/base/words.h"
#include "weft/fabric/file/file.h"
#include "weft/fabric/hostlist.h"

enum { NOTE_BYTES = 600 };

void weft_tool_import_note(weft_import_t *import, const char *format, ...)
{
    char note[NOTE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    weft_mask_controls(note);

    char line[NOTE_BYTES + 3];
    snprintf(line, sizeof line, "# %s\n", note);
    if (strstr(import->notes, line) == NULL) {
        import->notes = weft_tool_format("%s%s", import->notes, line);
    }
}

weft_status_t weft_tool_import_vertex(weft_import_t *import, const char *name,
                                      weft_vertex_kind_t kind, int *vertex)
{
    if (name[0] == '\0' || strlen(name) >= WEFT_NAME_BYTES) {
        return weft_source_fail(&import->source, "a name must have 1 to 255 bytes, unlike '%.60s'",
                                name);
    }
    *vertex = weft_tool_add_vertex(import->fabric, name, kind);
    if (import->fabric->vertex_count > WEFT_FABRIC_MAX_VERTICES) {
        return weft_source_fail(&import->source, "more than the limit of %d hosts and switches",
                                WEFT_FABRIC_MAX_VERTICES);
    }
    return WEFT_OK;
}

weft_status_t weft_tool_import_link(weft_import_t *import, weft_link_t link)
{
    if (link.vertex[0] == link.vertex[1]) {
        weft_tool_import_note(import, "Links from a device to itself are left out.");
        return WEFT_OK;
    }
    if (import->fabric->link_count == WEFT_FABRIC_MAX_LINKS) {
        return weft_source_fail(&import->source, "more than the limit of %d links",
                                WEFT_FABRIC_MAX_LINKS);
    }
    const weft_import_hints_t *hints = &import->hints;
    if (link.bits_per_second == 0) {
        const bool uplink = !weft_fabric_is_host(import->fabric, link.vertex[0]) &&
                            !weft_fabric_is_host(import->fabric, link.vertex[1]);
        link.bits_per_second = uplink ? hints->uplink_rate : hints->host_rate;
    }
    return weft_fabric_add_link(import->fabric, &link);
}

static bool leaves_by(const weft_fabric_t *fabric, weft_arc_t arc, const char *port)
{
    return weft_fabric_arc_port(fabric, arc) != NULL &&
           strcmp(weft_fabric_arc_port(fabric, arc), port) == 0;
}

/* A port has one cable, so the hint names one link of each host at most. */
static void name_ports(weft_import_t *import)
{
    weft_fabric_t *fabric = import->fabric;
    const char *hint = import->hints.port != NULL ? import->hints.port : "*";
    bool *named = weft_tool_alloc(fabric->vertex_count, sizeof *named);
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count; arc++) {
        named[weft_fabric_arc_tail(fabric, arc)] |= leaves_by(fabric, arc, hint);
    }
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count; arc++) {
        if (!named[weft_fabric_arc_tail(fabric, arc)] && leaves_by(fabric, arc, "*")) {
            named[weft_fabric_arc_tail(fabric, arc)] = true;
            fabric->links[arc / 2].port[arc % 2] = (char *) hint;
        }
    }
}

static void note_unknowns(weft_import_t *import)
{
    const weft_fabric_t *fabric = import->fabric;
    int ports = 0;
    int rates[2] = {0}; /* of hosts' links, and between switches */
    for (weft_arc_t arc = 0; arc < 2 * fabric->link_count; arc++) {
        const weft_link_t *link = &fabric->links[arc / 2];
        ports += leaves_by(fabric, arc, "*");
        rates[link->port[0] == NULL && link->port[1] == NULL] +=
            arc % 2 == 0 && link->bits_per_second == 0;
    }
    if (ports > 0) {
        weft_tool_import_note(import,
                              "No name is given for %d port%s. For each *, a job takes the "
                              "host's best free port; --port names one on each host.",
                              ports, weft_plural(ports));
    }
    for (int i = 0; i < 2; i++) {
        if (rates[i] > 0) {
            weft_tool_import_note(import, "No rate is given for %d link%s %s; %s sets one.",
                                  rates[i], weft_plural(rates[i]),
                                  i == 0 ? "of hosts" : "between switches",
                                  i == 0 ? "--rate" : "--uplink-rate");
        }
    }
}

static weft_status_t note_islands(weft_import_t *import)
{
    const weft_fabric_t *fabric = import->fabric;
    int *sets = weft_tool_fabric_islands(fabric);
    int islands = 0;
    int unlinked = 0;
    for (int v = 0, first = WEFT_NO_VERTEX; v < fabric->vertex_count; v++) {
        if (weft_fabric_is_host(fabric, v) && fabric->vertices[v].degree == 0) {
            unlinked++;
        } else if (weft_fabric_is_host(fabric, v)) {
            first = first == WEFT_NO_VERTEX ? v : first;
            islands += v == first || weft_sets_join(sets, first, v);
        }
    }

    if (islands == 0) {
        return weft_source_fail(&import->source, "it describes no link to a host");
    }
    if (unlinked > 0) {
        weft_tool_import_note(import, "Left out: %d host%s with no link.", unlinked,
                              weft_plural(unlinked));
    }
    if (islands > 1) {
        weft_tool_import_note(
            import,
            "The hosts are on %d islands, and no link is assumed between them. Add "
            "the links if there are any.",
            islands);
    }
    return WEFT_OK;
}

/* A fabric file cannot have a host and a switch of one name. */
static void rename_namesakes(weft_import_t *import)
{
    const weft_fabric_t *old = import->fabric;
    weft_fabric_t *renamed = weft_tool_need(weft_fabric_create());
    for (int v = 0; v < old->vertex_count; v++) {
        const weft_vertex_t *vertex = &old->vertices[v];
        const char *name = vertex->name;
        for (int n = v; vertex->kind == WEFT_VERTEX_SWITCH &&
                        (weft_fabric_find(old, name, WEFT_VERTEX_HOST) != WEFT_NO_VERTEX ||
                         weft_fabric_find(renamed, name, WEFT_VERTEX_SWITCH) != WEFT_NO_VERTEX);
             n++) {
            name = weft_tool_format("%.200s-switch%d", vertex->name, n);
            weft_tool_import_note(import, "Switches that have a host's name are renamed.");
        }
        weft_tool_add_vertex(renamed, name, vertex->kind);
    }
    for (int i = 0; i < old->link_count; i++) {
        weft_tool_add_link(renamed, old->links[i]);
    }
    weft_tool_need_ok(weft_fabric_finish(renamed) == WEFT_OK);
    weft_fabric_destroy(import->fabric);
    import->fabric = renamed;
}

static void print_file(FILE *out, const void *subject)
{
    const weft_import_t *import = subject;
    fputs(import->notes, out);
    weft_fabric_write(import->fabric, out);
}

static weft_status_t write_checked(const weft_import_t *import, char **result)
{
    char *text = weft_tool_output_text(print_file, import);

    weft_fabric_t *fabric = NULL;
    weft_error_t fault;
    const weft_status_t status = weft_fabric_parse("its fabric file", text, &fabric, &fault);
    weft_fabric_destroy(fabric);
    if (status != WEFT_OK) {
        free(text);
        return status == WEFT_BAD_INPUT ? weft_source_fail(&import->source, "%s", fault.text)
                                        : status;
    }
    *result = text;
    return WEFT_OK;
}

weft_status_t weft_tool_import_run(weft_importer_t *importer, const weft_import_hints_t *hints,
                                   const char *path, char *text, char **result, weft_error_t *error)
{
    const weft_source_t whole_file = {.path = path, .error = error};
    weft_import_t import = {.hints = *hints,
                            .source = whole_file,
                            .fabric = weft_tool_need(weft_fabric_create()),
                            .notes = ""};
    weft_status_t status = importer(&import, text);
    import.source = whole_file;
    if (status == WEFT_OK) {
        name_ports(&import);
        rename_namesakes(&import);
        status = note_islands(&import);
    }
    if (status == WEFT_OK) {
        note_unknowns(&import);
        status = write_checked(&import, result);
    }

    weft_fabric_destroy(import.fabric);
    weft_tool_need_ok(status != WEFT_NO_MEMORY);
    return status;
}
