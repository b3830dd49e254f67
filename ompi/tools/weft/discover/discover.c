/* `weft fabric discover`: from ports that reach each other to the networks that are worth using. */
#include "discover/discover.h"

#include <math.h>

#include "cli/memory.h"
#include "cli/progress.h"
#include "job/component.h"

enum { NAP_MICROSECONDS = 10000 };

/* Management networks are usually ten times slower, or more. The rest is room for error. */
static const double TOO_SLOW = 1.0 / 8;

static struct {
    const char *output;
    weft_filter_t filter;
    double seconds;
    bool json;
} settings;

double weft_tool_lan_rate(const weft_lan_t *lan)
{
    double rate = 0;
    for (int i = 0; i < lan->tomogram.port_count; i++) {
        rate = fmax(rate, lan->tomogram.branches[i].bits_per_second);
    }
    return rate;
}

/* A LAN is a connected component of the ports that reach each other. */
static void find_lans(weft_discovery_t *discovery)
{
    weft_testbed_t *testbed = &discovery->testbed;
    const int total = testbed->port_count;
    int *sets = weft_tool_sets(total);
    int *members = weft_tool_alloc(total, sizeof *members);
    discovery->lans = weft_tool_alloc(total, sizeof *discovery->lans);
    for (int pair = 0; pair < total * total; pair++) {
        if (testbed->reach[pair]) {
            weft_sets_join(sets, pair / total, pair % total);
        }
    }
    for (int first = 0; first < total; first++) {
        int count = 0;
        for (int port = first; port < total; port++) {
            if (weft_sets_find(sets, port) == first) {
                members[count++] = port;
            }
        }
        if (count > 1) {
            weft_tool_tomogram_open(&discovery->lans[discovery->lan_count++].tomogram, members,
                                    count, weft_tool_testbed_experiment, testbed);
            testbed->experiments_expected += count * (count < 4 ? 2 : 4);
        }
    }
}

/* Joins the hosts by the LANs that are in use and faster than `rate`. `sets` has a place for
 * each host. */
static void join_hosts(const weft_discovery_t *discovery, double rate, int *sets)
{
    const weft_testbed_port_t *ports = discovery->testbed.ports;
    weft_sets_reset(sets, discovery->testbed.leaders.size);
    for (int i = 0; i < discovery->lan_count; i++) {
        const weft_tomogram_t *tomogram = &discovery->lans[i].tomogram;
        const bool fast = weft_tool_lan_rate(&discovery->lans[i]) > rate;
        for (int port = 1; fast && port < tomogram->port_count; port++) {
            weft_sets_join(sets, ports[tomogram->branches[0].port].host,
                           ports[tomogram->branches[port].port].host);
        }
    }
}

/* Whether far faster LANs join all of this one's hosts. */
static bool is_too_slow(const weft_discovery_t *discovery, const weft_lan_t *lan, int *sets)
{
    const weft_testbed_port_t *ports = discovery->testbed.ports;
    const weft_tomogram_branch_t *branches = lan->tomogram.branches;
    join_hosts(discovery, weft_tool_lan_rate(lan) / TOO_SLOW, sets);
    for (int port = 1; port < lan->tomogram.port_count; port++) {
        if (weft_sets_find(sets, ports[branches[port].port].host) !=
            weft_sets_find(sets, ports[branches[0].port].host)) {
            return false;
        }
    }
    return true;
}

static weft_exit_t check_connected(const weft_discovery_t *discovery, int *sets)
{
    const weft_testbed_t *testbed = &discovery->testbed;
    join_hosts(discovery, 0, sets);
    for (int host = 1; host < testbed->leaders.size; host++) {
        if (weft_sets_find(sets, host) != 0) {
            return weft_tool_fail(
                "no port of %s leads to %s. Check --if-include and --if-exclude, and "
                "that no firewall stops TCP between the hosts.",
                testbed->hosts[host].name, testbed->hosts[0].name);
        }
    }
    return WEFT_EXIT_OK;
}

static weft_exit_t measure_lans(weft_discovery_t *discovery)
{
    int *host_sets = weft_tool_sets(discovery->testbed.leaders.size);
    find_lans(discovery);
    for (int i = 0; i < discovery->lan_count; i++) {
        weft_tool_tomogram_find_rates(&discovery->lans[i].tomogram);
    }
    for (int i = 0; i < discovery->lan_count; i++) {
        weft_lan_t *lan = &discovery->lans[i];
        lan->too_slow = is_too_slow(discovery, lan, host_sets);
        if (!lan->too_slow) {
            weft_tool_tomogram_find_switches(&lan->tomogram);
        }
    }
    weft_tool_progress_clear();
    weft_exit_t code = check_connected(discovery, host_sets);
    if (code == WEFT_EXIT_OK && discovery->testbed.leaders.rank == 0) {
        code = weft_tool_discovery_save(discovery, settings.output, settings.json);
    }
    return code;
}

static weft_exit_t discover(weft_session_t *session)
{
    if (session->host_count < 2 || session->host_count > WEFT_TESTBED_MAX_HOSTS) {
        return weft_tool_fail_usage("discover needs a job on 2 to %d hosts, and this one is on %d",
                                    WEFT_TESTBED_MAX_HOSTS, session->host_count);
    }
    weft_exit_t code = weft_tool_session_check_output(session, settings.output);
    if (code != WEFT_EXIT_OK) {
        return code;
    }
    MPI_Comm leaders = MPI_COMM_NULL;
    MPI_Comm_split(session->control, session->leads_host ? 0 : MPI_UNDEFINED, 0, &leaders);
    if (session->leads_host) {
        weft_discovery_t discovery = {0};
        code =
            weft_tool_testbed_open(&discovery.testbed, leaders, &settings.filter, settings.seconds);
        if (code == WEFT_EXIT_OK) {
            code = measure_lans(&discovery);
        }
        weft_tool_flow_server_stop(discovery.testbed.server);
        MPI_Comm_free(&leaders);
    }
    weft_tool_session_barrier(session, NAP_MICROSECONDS); /* the others must not take the cores */
    return code;
}

static void read_filter(void)
{
    settings.filter.include = weft_tool_parameter_text("coll_weft_if_include");
    settings.filter.exclude = weft_tool_parameter_text("coll_weft_if_exclude");
}

static weft_exit_t run(void)
{
    const bool given = settings.filter.include != NULL || settings.filter.exclude != NULL;
    return weft_tool_session_run(false, given ? NULL : read_filter, discover);
}

/* clang-format off */
static const weft_option_t options[] = {
    {.name = "output", .letter = 'o', .value = "FILE", .file = &settings.output,
     .help = "write the fabric file there rather than to standard output"},
    {.name = "if-include", .value = "LIST", .text = &settings.filter.include,
     .help = "try only these interfaces or subnets, as for coll_weft_if_include"},
    {.name = "if-exclude", .value = "LIST", .text = &settings.filter.exclude,
     .help = "leave these alone"},
    {.name = "seconds", .value = "SECONDS", .seconds = &settings.seconds, .preset = "0.15",
     .help = "the length of one measurement; there are about four for each port"},
    {.name = "json", .flag = &settings.json, .help = "print JSON; -o still writes a fabric file"},
    {0},
};
/* clang-format on */

const weft_command_t weft_tool_command_fabric_discover = {
    .name = "fabric discover",
    .summary = "measure the wiring between a job's hosts",
    .description =
        "Writes a fabric file from TCP and RDMA transfers between the job's own hosts: which ports "
        "reach "
        "each other, their rates and latencies, and the uplinks that they share. The speed that an "
        "interface reports is never used, and a path through another host is not a cable.\n"
        "Two ports that reach only each other become a cable. Switches appear where an uplink "
        "limits the traffic of the job's hosts. A network is left out if its hosts are also joined "
        "by ones over eight times as fast.\n"
        "A network is measured by RDMA, and its RDMA ports are named, if they join all its hosts.\n"
        "It fills each link in turn, so run it while the network is quiet.",
    .example = "mpirun --map-by ppr:1:node --bind-to none weft fabric discover -o site.fabric",
    .in_job = true,
    .options = options,
    .run = run,
};
