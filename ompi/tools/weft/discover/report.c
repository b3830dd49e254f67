/* Turns what `weft fabric discover` has measured into a fabric, and writes that. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/memory.h"
#include "cli/output.h"
#include "discover/discover.h"
#include "weft/fabric/file/file.h"
#include "weft/fabric/file/units.h"

enum { JSON_VERSION = 1 };

/* Links whose figures are this close are taken to be alike, so that noise does not make a regular
 * fabric irregular. */
static const double RATE_TOLERANCE = 1.12;
static const double LATENCY_TOLERANCE = 2;

typedef struct report {
    const weft_discovery_t *discovery;
    weft_fabric_t *fabric;
    int switch_count;
} report_t;

static uint64_t two_digits(double value)
{
    const double unit = pow(10, fmax(0, floor(log10(value)) - 1));
    return (uint64_t) (round(value / unit) * unit);
}

/* Adds the link from `branch` of the LAN to its parent in `figures`. */
static void add_link(report_t *report, const weft_tomogram_t *tomogram, int branch,
                     const weft_tomogram_branch_t *figures)
{
    const weft_testbed_t *testbed = &report->discovery->testbed;
    weft_link_t link = {.bits_per_second = (uint64_t) figures->bits_per_second,
                        .latency_ns = (uint64_t) figures->latency_ns};
    for (int end = 0; end < 2; end++, branch = figures->parent) {
        const char *name =
            weft_tool_format("switch%d", report->switch_count + branch - tomogram->port_count + 1);
        weft_vertex_kind_t kind = WEFT_VERTEX_SWITCH;
        if (branch < tomogram->port_count) {
            weft_testbed_port_t *port = &testbed->ports[tomogram->branches[branch].port];
            link.port[end] = port->endpoint.interface.name;
            name = testbed->hosts[port->host].name;
            kind = WEFT_VERTEX_HOST;
        }
        link.vertex[end] = weft_tool_add_vertex(report->fabric, name, kind);
    }
    weft_tool_add_link(report->fabric, link);
}

static void add_lan(report_t *report, const weft_lan_t *lan)
{
    const weft_tomogram_t *tomogram = &lan->tomogram;
    const weft_tomogram_branch_t *branches = tomogram->branches;
    if (tomogram->port_count == 2) {
        const weft_tomogram_branch_t cable = {
            .parent = 1,
            .bits_per_second = weft_tool_lan_rate(lan),
            .latency_ns = branches[0].latency_ns + branches[1].latency_ns,
        };
        add_link(report, tomogram, 0, &cable);
        return;
    }
    for (int i = 0; i < tomogram->branch_count; i++) {
        if (branches[i].parent >= 0) {
            add_link(report, tomogram, i, &branches[i]);
        }
    }
    report->switch_count += tomogram->branch_count - tomogram->port_count;
}

static int by_falling_figure(const void *a, const void *b)
{
    const uint64_t left = **(uint64_t *const *) a;
    const uint64_t right = **(uint64_t *const *) b;
    return (left < right) - (left > right);
}

/* Gives each run of alike figures its rounded median. */
static void snap_to_medians(uint64_t **figures, int count, double tolerance)
{
    qsort((void *) figures, (size_t) count, sizeof *figures, by_falling_figure);
    for (int first = 0; first < count;) {
        int end = first + 1;
        while (end < count && (double) *figures[end] * tolerance >= (double) *figures[first]) {
            end++;
        }
        const int middle = (first + end - 1) / 2;
        const uint64_t median = two_digits((double) *figures[middle]);
        for (; first < end; first++) {
            *figures[first] = median;
        }
    }
}

static void build_fabric(report_t *report)
{
    weft_fabric_t *fabric = report->fabric;
    for (int i = 0; i < report->discovery->lan_count; i++) {
        const weft_lan_t *lan = &report->discovery->lans[i];
        if (!lan->too_slow) {
            add_lan(report, lan);
        }
    }
    uint64_t **figures = weft_tool_alloc(fabric->link_count, sizeof *figures);
    for (int i = 0; i < fabric->link_count; i++) {
        figures[i] = &fabric->links[i].bits_per_second;
    }
    snap_to_medians(figures, fabric->link_count, RATE_TOLERANCE);
    for (int i = 0; i < fabric->link_count; i++) {
        figures[i] = &fabric->links[i].latency_ns;
    }
    snap_to_medians(figures, fabric->link_count, LATENCY_TOLERANCE);
    weft_tool_need_ok(weft_fabric_finish(fabric) == WEFT_OK);
}

static const char *port_name(const weft_discovery_t *discovery, const weft_lan_t *lan)
{
    return discovery->testbed.ports[lan->tomogram.branches[0].port].endpoint.interface.name;
}

static void print_file(FILE *out, const void *subject)
{
    const report_t *report = subject;
    const weft_discovery_t *discovery = report->discovery;
    fprintf(out,
            "# Measured by 'weft fabric discover' on %d hosts. Latencies include the hosts' own.\n",
            discovery->testbed.leaders.size);
    for (int i = 0; i < discovery->lan_count; i++) {
        const weft_lan_t *lan = &discovery->lans[i];
        if (lan->too_slow) { /* the kernel allows no white space in a port's name */
            fprintf(out, "# Left out as too slow: the network of %s, with %d ports at about %s.\n",
                    port_name(discovery, lan), lan->tomogram.port_count,
                    weft_fabric_rate_text(two_digits(weft_tool_lan_rate(lan))).text);
        }
    }
    weft_fabric_write(report->fabric, out);
}

static void print_json(const report_t *report, const char *path)
{
    weft_json_t json = weft_tool_json_begin(stdout, "fabric-discover", JSON_VERSION);
    weft_json_string(&json, "fabric_file", path);
    weft_json_open(&json, "link_list", '[');
    for (int link = 0; link < report->fabric->link_count; link++) {
        weft_tool_json_open_link(&json, report->fabric, 2 * link, NULL);
        weft_json_close(&json, '}');
    }
    weft_json_close(&json, ']');
    weft_json_open(&json, "left_out", '[');
    for (int i = 0; i < report->discovery->lan_count; i++) {
        const weft_lan_t *lan = &report->discovery->lans[i];
        if (lan->too_slow) {
            weft_json_open(&json, NULL, '{');
            weft_json_string(&json, "port", port_name(report->discovery, lan));
            weft_json_count(&json, "bits_per_second", two_digits(weft_tool_lan_rate(lan)));
            weft_json_close(&json, '}');
        }
    }
    weft_json_close(&json, ']');
    weft_json_close(&json, '}');
}

weft_exit_t weft_tool_discovery_save(const weft_discovery_t *discovery, const char *path, bool json)
{
    report_t report = {.discovery = discovery, .fabric = weft_tool_need(weft_fabric_create())};
    build_fabric(&report);
    const weft_exit_t code =
        path != NULL || !json ? weft_tool_output_save(path, print_file, &report) : WEFT_EXIT_OK;
    if (code == WEFT_EXIT_OK && json && (path == NULL || strcmp(path, "-") != 0)) {
        print_json(&report, path);
    }
    weft_fabric_destroy(report.fabric);
    return code;
}
