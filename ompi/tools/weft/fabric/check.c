/* weft fabric check */
#include <stdlib.h>

#include "fabric/audit.h"
#include "fabric/load.h"
#include "weft/base/words.h"
#include "weft/fabric/file/file.h"
#include "weft/fabric/file/units.h"

enum { SHOWN_FINDINGS = 8 }; /* of each kind */

static struct {
    const char *file;
    bool json;
} settings;

static int count_of(const weft_audit_t *audit, weft_finding_kind_t kind)
{
    int count = 0;
    for (int i = 0; i < audit->finding_count; i++) {
        count += audit->findings[i].kind == kind;
    }
    return count;
}

static bool concerns_link(const weft_finding_t *finding)
{
    return finding->kind == WEFT_FINDING_SLOW_LINK || finding->kind == WEFT_FINDING_CRITICAL_LINK;
}

static void print_subject(const weft_fabric_t *fabric, const weft_finding_t *finding)
{
    if (concerns_link(finding)) {
        fputs("link ", stdout);
        weft_fabric_write_end(fabric, 2 * finding->link, stdout);
        putchar(' ');
        weft_fabric_write_end(fabric, 2 * finding->link + 1, stdout);
    } else {
        fputs(weft_fabric_is_host(fabric, finding->vertex) ? "host " : "switch ", stdout);
        weft_fabric_write_name(fabric->vertices[finding->vertex].name, stdout);
    }
}

static void print_finding(const weft_fabric_t *fabric, const weft_finding_t *finding)
{
    const weft_quantity_text_t demand = weft_fabric_rate_text((uint64_t) finding->demand);
    const weft_quantity_text_t supply = weft_fabric_rate_text((uint64_t) finding->supply);
    fputs("  ", stdout);
    print_subject(fabric, finding);
    switch (finding->kind) {
    case WEFT_FINDING_ISLAND:
        printf(" is on an island of %d host%s\n", finding->hosts, weft_plural(finding->hosts));
        break;
    case WEFT_FINDING_OVERSUBSCRIBED:
        printf(
            " is oversubscribed %.3g:1: its %d host%s could exchange %s with the rest, over %s\n",
            finding->demand / finding->supply, finding->hosts, weft_plural(finding->hosts),
            demand.text, supply.text);
        break;
    case WEFT_FINDING_SLOW_LINK:
        printf(" has %s, where most beside it have %s\n", supply.text, demand.text);
        break;
    case WEFT_FINDING_CRITICAL_VERTEX:
    case WEFT_FINDING_CRITICAL_LINK:
        printf(": its failure cuts off %d host%s\n", finding->hosts, weft_plural(finding->hosts));
        break;
    }
}

/* Returns how many there are. */
static int print_kind(const weft_fabric_t *fabric, const weft_audit_t *audit,
                      weft_finding_kind_t kind)
{
    int count = 0;
    for (int i = 0; i < audit->finding_count; i++) {
        if (audit->findings[i].kind == kind && count++ < SHOWN_FINDINGS) {
            print_finding(fabric, &audit->findings[i]);
        }
    }
    if (count > SHOWN_FINDINGS) {
        printf("  and %d more, which --json lists\n", count - SHOWN_FINDINGS);
    }
    return count;
}

static void print_audit(const weft_fabric_t *fabric, const weft_audit_t *audit)
{
    printf("hosts     %d\nswitches  %d\nlinks     %d\n", fabric->host_count,
           fabric->vertex_count - fabric->host_count, fabric->link_count);

    puts("\nIslands");
    if (count_of(audit, WEFT_FINDING_ISLAND) > 1) {
        print_kind(fabric, audit, WEFT_FINDING_ISLAND);
    } else {
        puts("  none: everything is connected");
    }

    puts("\nBottlenecks");
    int found = print_kind(fabric, audit, WEFT_FINDING_OVERSUBSCRIBED);
    found += print_kind(fabric, audit, WEFT_FINDING_SLOW_LINK);
    if (audit->unrated_links > 0) {
        printf("  not judged: %d link%s with no rate\n", audit->unrated_links,
               weft_plural(audit->unrated_links));
    } else if (found == 0) {
        puts("  none");
    }

    puts("\nSingle points of failure");
    found = print_kind(fabric, audit, WEFT_FINDING_CRITICAL_VERTEX);
    found += print_kind(fabric, audit, WEFT_FINDING_CRITICAL_LINK);
    if (audit->single_link_hosts > 0) {
        printf("  %d host%s with only one link\n", audit->single_link_hosts,
               weft_plural(audit->single_link_hosts));
    } else if (found == 0) {
        puts("  none");
    }
}

static void print_finding_json(weft_json_t *json, const weft_fabric_t *fabric,
                               const weft_finding_t *finding)
{
    if (concerns_link(finding)) {
        weft_tool_json_open_link(json, fabric, 2 * finding->link, NULL);
    } else {
        weft_json_open(json, NULL, '{');
        weft_json_string(json, weft_fabric_is_host(fabric, finding->vertex) ? "host" : "switch",
                         fabric->vertices[finding->vertex].name);
    }
    if (finding->kind == WEFT_FINDING_OVERSUBSCRIBED) {
        weft_json_known(json, "bits_per_second", (uint64_t) finding->supply);
    }
    if (finding->supply == 0) {
        weft_json_count(json, "hosts", finding->hosts);
    } else {
        weft_tool_json_real(json, "ratio", finding->demand / finding->supply);
    }
    weft_json_close(json, '}');
}

static void print_json(const weft_fabric_t *fabric, const weft_audit_t *audit)
{
    weft_json_t json = weft_tool_json_begin(stdout, "fabric-check", 1);
    weft_json_count(&json, "hosts", fabric->host_count);
    weft_json_count(&json, "switches", fabric->vertex_count - fabric->host_count);
    weft_json_count(&json, "links", fabric->link_count);
    weft_json_count(&json, "links_without_rate", audit->unrated_links);
    weft_json_count(&json, "hosts_with_one_link", audit->single_link_hosts);
    static const struct {
        const char *key;
        weft_finding_kind_t last;
    } lists[] = {{"islands", WEFT_FINDING_ISLAND},
                 {"bottlenecks", WEFT_FINDING_SLOW_LINK},
                 {"single_points_of_failure", WEFT_FINDING_CRITICAL_LINK}};
    int next = count_of(audit, WEFT_FINDING_ISLAND) == 1; /* one island is no finding */
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        weft_json_open(&json, lists[i].key, '[');
        while (next < audit->finding_count && audit->findings[next].kind <= lists[i].last) {
            print_finding_json(&json, fabric, &audit->findings[next++]);
        }
        weft_json_close(&json, ']');
    }
    weft_json_close(&json, '}');
}

static weft_exit_t run(void)
{
    weft_fabric_t *fabric = weft_tool_fabric_load(settings.file);
    const weft_audit_t audit = weft_tool_audit_fabric(fabric);
    (settings.json ? print_json : print_audit)(fabric, &audit);
    free(audit.findings);
    weft_fabric_destroy(fabric);
    return WEFT_EXIT_OK;
}

/* clang-format off */
static const weft_option_t options[] = {
    {.value = "FILE", .file = &settings.file, .required = true,
     .help = "a fabric file, or - for standard input"},
    {.name = "json", .flag = &settings.json, .help = "print JSON, with every finding"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_fabric_check = {
    .name = "fabric check",
    .summary = "check a fabric file, and point out its weak places",
    .description =
        "Counts the hosts, switches and links. Then lists islands, which no link joins; "
        "bottlenecks, which are oversubscribed racks and pods, and links much slower than those "
        "beside them; and the switches, hosts and links whose failure would cut hosts off.\n"
        "It fails only if a job could not read the file.",
    .example = "weft fabric check site.fabric",
    .options = options,
    .run = run,
};
