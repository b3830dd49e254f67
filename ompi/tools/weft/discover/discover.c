/* `weft fabric discover`: from ports that reach each other to the networks that are worth using. */
#include "discover/discover.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "job/component.h"
#include "progress.h"
#include "weft/base/sets.h"

enum { NAP_MICROSECONDS = 10000 };

/* Management networks are usually ten times slower, or more. The rest is room for error. */
static const double TOO_SLOW = 1.0 / 8;

static struct {
    const char *output;
    weft_filter_t filter;
    double seconds;
    bool json;
} settings;

/* Owns the filter's lists, if they come from MCA parameters. */
static struct {
    char *include;
    char *exclude;
} parameters;

double weft_lan_rate(const weft_lan_t *lan)
{
    double rate = 0;
    for (int i = 0; i < lan->tomogram.port_count; i++) {
        rate = fmax(rate, lan->tomogram.branches[i].bits_per_second);
    }
    return rate;
}

/* `sets` and `members` have a place for each port. Returns false when out of memory. */
static bool find_lans(weft_discovery_t *discovery, int *sets, int *members)
{
    weft_scout_t *scout = &discovery->scout;
    const int total = scout->port_count;
    for (int pair = 0; pair < total * total; pair++) {
        if (scout->reach[pair]) {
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
        if (count > 1 && !weft_tomogram_open(&discovery->lans[discovery->lan_count++].tomogram,
                                             members, count, weft_scout_experiment, scout)) {
            return false;
        }
        scout->experiments_foreseen += count > 1 ? count * (count < 4 ? 2 : 4) : 0;
    }
    return true;
}

/* Joins the hosts by the LANs that are in use and faster than `rate`. `sets` has a place for
 * each host. */
static void join_hosts(const weft_discovery_t *discovery, double rate, int *sets)
{
    const weft_scout_port_t *ports = discovery->scout.ports;
    for (int host = 0; host < discovery->scout.hosts_only.size; host++) {
        sets[host] = host;
    }
    for (int i = 0; i < discovery->lan_count; i++) {
        const weft_tomogram_t *tomogram = &discovery->lans[i].tomogram;
        const bool fast = weft_lan_rate(&discovery->lans[i]) > rate;
        for (int port = 1; fast && port < tomogram->port_count; port++) {
            weft_sets_join(sets, ports[tomogram->branches[0].port].host,
                           ports[tomogram->branches[port].port].host);
        }
    }
}

/* Whether far faster LANs join all of this one's hosts. */
static bool is_too_slow(const weft_discovery_t *discovery, const weft_lan_t *lan, int *sets)
{
    const weft_scout_port_t *ports = discovery->scout.ports;
    const weft_tomogram_branch_t *branches = lan->tomogram.branches;
    join_hosts(discovery, weft_lan_rate(lan) / TOO_SLOW, sets);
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
    const weft_scout_t *scout = &discovery->scout;
    join_hosts(discovery, 0, sets);
    for (int host = 1; host < scout->hosts_only.size; host++) {
        if (weft_sets_find(sets, host) != 0) {
            return weft_fail("no port of %s leads to %s. Check --if-include and --if-exclude, and "
                             "that no firewall stops TCP between the hosts.",
                             scout->hosts[host].name, scout->hosts[0].name);
        }
    }
    return WEFT_EXIT_OK;
}

static weft_exit_t examine(weft_discovery_t *discovery, int *host_sets)
{
    for (int i = 0; i < discovery->lan_count; i++) {
        weft_tomogram_find_rates(&discovery->lans[i].tomogram);
    }
    for (int i = 0; i < discovery->lan_count; i++) {
        weft_lan_t *lan = &discovery->lans[i];
        lan->too_slow = is_too_slow(discovery, lan, host_sets);
        if (!lan->too_slow) {
            weft_tomogram_find_switches(&lan->tomogram);
        }
    }
    weft_progress_clear();
    const weft_exit_t code = check_connected(discovery, host_sets);
    if (code != WEFT_EXIT_OK || discovery->scout.hosts_only.rank != 0) {
        return code;
    }
    return weft_discovery_save(discovery, settings.output, settings.json);
}

static weft_exit_t explore(weft_discovery_t *discovery)
{
    const weft_scout_t *scout = &discovery->scout;
    int *port_sets = weft_sets_create(scout->port_count);
    int *host_sets = weft_sets_create(scout->hosts_only.size);
    int *members = calloc((size_t) scout->port_count + 1, sizeof *members);
    discovery->lans = calloc((size_t) scout->port_count + 1, sizeof *discovery->lans);
    const bool allocated = port_sets != NULL && host_sets != NULL && members != NULL &&
                           discovery->lans != NULL && find_lans(discovery, port_sets, members);
    weft_exit_t code = weft_session_allocated(&scout->hosts_only, allocated);
    if (code == WEFT_EXIT_OK) {
        code = examine(discovery, host_sets);
    }
    for (int i = 0; i < discovery->lan_count; i++) {
        weft_tomogram_close(&discovery->lans[i].tomogram);
    }
    free(discovery->lans);
    free(members);
    free(host_sets);
    free(port_sets);
    return code;
}

/* Ranks that do not lead their host must not take its cores. */
static void sleep_until_all_are_done(const weft_session_t *session)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(session->control, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        usleep(NAP_MICROSECONDS);
    }
}

static weft_exit_t discover(weft_session_t *session)
{
    if (session->host_count < 2 || session->host_count > WEFT_SCOUT_MAX_HOSTS) {
        return weft_misuse("discover needs a job on 2 to %d hosts, and this one is on %d",
                           WEFT_SCOUT_MAX_HOSTS, session->host_count);
    }
    weft_exit_t code = weft_session_check_output(session, settings.output);
    if (code != WEFT_EXIT_OK) {
        return code;
    }
    MPI_Comm leaders = MPI_COMM_NULL;
    MPI_Comm_split(session->control, session->leads_host ? 0 : MPI_UNDEFINED, 0, &leaders);
    if (session->leads_host) {
        weft_discovery_t discovery = {0};
        code = weft_scout_open(&discovery.scout, leaders, &settings.filter, settings.seconds);
        if (code == WEFT_EXIT_OK) {
            code = explore(&discovery);
        }
        weft_scout_close(&discovery.scout);
        MPI_Comm_free(&leaders);
    }
    sleep_until_all_are_done(session);
    return code;
}

static void read_filter(void)
{
    settings.filter.include = parameters.include = weft_parameter_text("coll_weft_if_include");
    settings.filter.exclude = parameters.exclude = weft_parameter_text("coll_weft_if_exclude");
}

static weft_exit_t run(void)
{
    const bool given = settings.filter.include != NULL || settings.filter.exclude != NULL;
    const weft_exit_t code = weft_session_run(false, given ? NULL : read_filter, discover);
    free(parameters.include);
    free(parameters.exclude);
    return code;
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

const weft_command_t weft_command_fabric_discover = {
    .name = "fabric discover",
    .summary = "measure the wiring between a job's hosts",
    .description =
        "Writes a fabric file from TCP transfers between the job's own hosts: which ports reach "
        "each other, their rates and latencies, and the uplinks that they share. The speed that an "
        "interface reports is never used, and a path through another host is not a cable.\n"
        "Two ports that reach only each other become a cable. Switches appear where an uplink "
        "limits the traffic of the job's hosts. A network is left out if its hosts are also joined "
        "by ones over eight times as fast.\n"
        "It fills each link in turn, so run it while the network is quiet. Ports with no IP "
        "address are not seen, and TCP may not fill a very fast one: for InfiniBand, use 'weft "
        "fabric import'.",
    .example = "mpirun --map-by ppr:1:node --bind-to none weft fabric discover -o site.fabric",
    .in_job = true,
    .options = options,
    .run = run,
};
