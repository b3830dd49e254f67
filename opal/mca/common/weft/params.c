#include "mca/common/weft/compat.h"

#include "mca/common/weft/params.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "weft/base/log.h"
#include "weft/base/words.h"
#include "weft/diag/stats.h"

static const weft_config_t defaults = {
    .enable = true,
    .adapt = true,
    .datagrams = true,
    .path = WEFT_PATH_AUTO,
    .point_to_point = WEFT_P2P_AUTO,
    .progress_polls = 8,
    .reinject = (1 << WEFT_TRAFFIC_COUNT) - 1,
    .reroute_timeout = 250,
    .drop_timeout = 750,
    .hang_timeout = 600000,
    .report_interval = 60,
};

#define AT(field) offsetof(weft_config_t, field)
#define FIXED MCA_BASE_VAR_SCOPE_READONLY
#define ANY_RANK MCA_BASE_VAR_SCOPE_LOCAL
#define ALL_RANKS MCA_BASE_VAR_SCOPE_ALL_EQ

typedef struct parameter {
    const char *name;
    mca_base_var_type_t type;
    size_t offset;              /* in weft_config_t */
    mca_base_var_scope_t scope; /* who may write it through MPI_T, in a running job */
    const char *help;
} parameter_t;

static const parameter_t parameters[] = {
    {"priority", MCA_BASE_VAR_TYPE_INT, AT(priority), FIXED,
     "0 leaves Weft off, and 70 turns it on"},
    {"verbose", MCA_BASE_VAR_TYPE_INT, AT(verbose), FIXED,
     "1 prints a summary from rank 0, and 2 also each distinct choice of algorithm"},
    {"debug", MCA_BASE_VAR_TYPE_STRING, AT(debug), FIXED,
     "The layers that log what they do, such as net,engine, or all"},
    {"require", MCA_BASE_VAR_TYPE_BOOL, AT(require), FIXED,
     "Abort, saying why, rather than step aside"},
    {"enable", MCA_BASE_VAR_TYPE_BOOL, AT(enable), ALL_RANKS,
     "Communicators that are created while this is false go to Open MPI's own components"},
    {"rules", MCA_BASE_VAR_TYPE_STRING, AT(rules), ALL_RANKS,
     "Rules that override the selection table, separated by semicolons"},
    {"rules_file", MCA_BASE_VAR_TYPE_STRING, AT(rules_file), FIXED,
     "A file of such rules, which apply after those in coll_weft_rules"},
    {"bcols", MCA_BASE_VAR_TYPE_STRING, AT(bcols), FIXED,
     "Which of shm, switched and direct may serve, as a list or a ^list to exclude"},
    {"hierarchy", MCA_BASE_VAR_TYPE_STRING, AT(hierarchy), FIXED,
     "Which of the levels cache, numa, package, host and switch to use; by default all"},
    {"fabric", MCA_BASE_VAR_TYPE_STRING, AT(fabric), FIXED,
     "A fabric file; without one, the fabric is worked out from the hosts' interfaces"},
    {"if_include", MCA_BASE_VAR_TYPE_STRING, AT(if_include), FIXED,
     "The only interfaces or subnets to use, as for btl_tcp_if_include"},
    {"if_exclude", MCA_BASE_VAR_TYPE_STRING, AT(if_exclude), FIXED,
     "Interfaces or subnets not to use, as for btl_tcp_if_exclude"},
    {"reproducible", MCA_BASE_VAR_TYPE_BOOL, AT(reproducible), FIXED,
     "Float reductions give the same bits on any placement and fabric"},
    {"adapt", MCA_BASE_VAR_TYPE_BOOL, AT(adapt), FIXED,
     "Measure the links' rates from the job's traffic, and plan by them"},
    {"datagrams", MCA_BASE_VAR_TYPE_BOOL, AT(datagrams), FIXED,
     "Between TCP ports, send small fragments by UDP wherever it gets through"},
    {"progress_threads", MCA_BASE_VAR_TYPE_INT, AT(progress_threads), ANY_RANK,
     "Threads that advance nonblocking collectives. They take turns, so a second adds no "
     "throughput. A running job can only lower it"},
    {"progress_polls", MCA_BASE_VAR_TYPE_INT, AT(progress_polls), FIXED,
     "How often a progress thread polls its data for each look at new calls"},
    {"progress_cpus", MCA_BASE_VAR_TYPE_STRING, AT(progress_cpus), FIXED,
     "The CPUs for progress threads, such as 6,7 or 60-63; by default the rank's own"},
    {"reroute_timeout", MCA_BASE_VAR_TYPE_INT, AT(reroute_timeout), ANY_RANK,
     "Milliseconds without progress on a link before its fragments take another route"},
    {"drop_timeout", MCA_BASE_VAR_TYPE_INT, AT(drop_timeout), ANY_RANK,
     "Milliseconds without progress on a link before it is declared down"},
    {"partition_timeout", MCA_BASE_VAR_TYPE_INT, AT(partition_timeout), ANY_RANK,
     "Milliseconds of silence from a peer before calls fail; 0 for never"},
    {"hang_timeout", MCA_BASE_VAR_TYPE_INT, AT(hang_timeout), ANY_RANK,
     "Milliseconds before a stuck collective is reported; 0 for never"},
    {"report", MCA_BASE_VAR_TYPE_STRING, AT(report), FIXED,
     "The file or directory for a JSON report; %j is the job, %h the host and %t the time"},
    {"report_interval", MCA_BASE_VAR_TYPE_INT, AT(report_interval), FIXED,
     "Seconds between rewrites of a running job's report; 0 for only at the end"},
    {"trace", MCA_BASE_VAR_TYPE_STRING, AT(trace), FIXED,
     "The file or directory for a timeline in the Trace Event format, named as the report is"},
    {"observe", MCA_BASE_VAR_TYPE_BOOL, AT(observe), FIXED,
     "Count and time the calls, but let Open MPI's own components serve them"},
    {"device_reduce_min", MCA_BASE_VAR_TYPE_INT, AT(device_reduce_min), FIXED,
     "The bytes, such as 4M, from which a host's GPUs reduce an allreduce themselves; 0 for never"},
};

typedef struct registry {
    weft_config_t *config;
    const char *rejected;
} registry_t;

static int register_one(registry_t *registry, const parameter_t *parameter,
                        mca_base_var_enum_t *values)
{
    const int settable = parameter->scope == FIXED ? 0 : MCA_BASE_VAR_FLAG_SETTABLE;
    const int index = mca_base_var_register(
        "ompi", "coll", "weft", parameter->name, parameter->help, parameter->type, values, 0,
        MCA_BASE_VAR_FLAG_DWG | settable, OPAL_INFO_LVL_1, parameter->scope,
        (char *) registry->config + parameter->offset);
    /* Failing here would drop the component without a word, even if it is required. */
    if (index == OPAL_ERR_VALUE_OUT_OF_BOUNDS) {
        registry->rejected = parameter->name;
        return OMPI_SUCCESS;
    }
    return index < 0 ? index : OMPI_SUCCESS;
}

typedef struct choice {
    parameter_t parameter;
    const char *enumeration;
    mca_base_var_enum_value_t values[4]; /* up to one with no name */
} choice_t;

static const choice_t choices[] = {
    {{"path", MCA_BASE_VAR_TYPE_INT, AT(path), FIXED, "What carries data between hosts"},
     "coll_weft_paths",
     {{WEFT_PATH_AUTO, "auto"}, {WEFT_PATH_PML, "pml"}, {WEFT_PATH_UCX, "ucx"}}},
    {{"point_to_point", MCA_BASE_VAR_TYPE_INT, AT(point_to_point), FIXED,
      "Whether Weft carries the program's own messages between hosts"},
     "coll_weft_point_to_point_modes",
     {{WEFT_P2P_OFF, "off"}, {WEFT_P2P_ON, "on"}, {WEFT_P2P_AUTO, "auto"}}},
};

static int register_choice(registry_t *registry, const choice_t *choice)
{
    mca_base_var_enum_t *values = NULL;
    int status = mca_base_var_enum_create(choice->enumeration, choice->values, &values);
    if (status == OMPI_SUCCESS) {
        status = register_one(registry, &choice->parameter, values);
        OBJ_RELEASE(values);
    }
    return status;
}

/* Every set of traffic classes, by a name that lists them, and "all" and "none". */
enum { CLASS_SETS = 1 << WEFT_TRAFFIC_COUNT, CLASS_LIST_BYTES = 64 };

static const char *const class_names[WEFT_TRAFFIC_COUNT] = {
    [WEFT_TRAFFIC_MULTICAST] = "multicast",
    [WEFT_TRAFFIC_FIXED_ROUTE] = "fixed_route",
    [WEFT_TRAFFIC_NEIGHBOR] = "neighbor",
    [WEFT_TRAFFIC_POINT_TO_POINT] = "point_to_point",
};

static void name_classes(int set, char *name)
{
    name[0] = '\0';
    for (int i = 0; i < WEFT_TRAFFIC_COUNT; i++) {
        if ((set & 1 << i) != 0) {
            weft_append(name, CLASS_LIST_BYTES, "%s%s", name[0] == '\0' ? "" : ",", class_names[i]);
        }
    }
    if (set == 0 || set == CLASS_SETS - 1) {
        snprintf(name, CLASS_LIST_BYTES, "%s", set == 0 ? "none" : "all");
    }
}

static mca_base_var_enum_vfs_fn_t parse_one_name;

/* Open MPI's own lists of flags have no "all" or "none", so an enumeration is taught lists. */
static int parse_classes(mca_base_var_enum_t *values, const char *text, int *set)
{
    *set = 0;
    for (text += strspn(text, ", "); *text != '\0'; text += strspn(text, ", ")) {
        char word[CLASS_LIST_BYTES];
        const size_t length = strcspn(text, ", ");
        snprintf(word, sizeof word, "%.*s", (int) length, text);
        int classes = 0;
        const int status = parse_one_name(values, word, &classes);
        if (status != OPAL_SUCCESS) {
            return status;
        }
        *set |= classes;
        text += length;
    }
    return OPAL_SUCCESS;
}

static int register_reinject(registry_t *registry)
{
    static char names[CLASS_SETS][CLASS_LIST_BYTES];
    mca_base_var_enum_value_t sets[CLASS_SETS + 1] = {{0}};
    for (int set = 0; set < CLASS_SETS; set++) {
        name_classes(set, names[set]);
        sets[set] = (mca_base_var_enum_value_t){set, names[set]};
    }
    mca_base_var_enum_t *values = NULL;
    int status = mca_base_var_enum_create("coll_weft_traffic_classes", sets, &values);
    if (status == OMPI_SUCCESS) {
        parse_one_name = values->value_from_string;
        values->value_from_string = parse_classes;
        status = register_one(
            registry,
            &(parameter_t){"reinject", MCA_BASE_VAR_TYPE_INT, AT(reinject), ANY_RANK,
                           "The traffic classes whose fragments may take another route"},
            values);
        OBJ_RELEASE(values);
    }
    return status;
}

/* Open MPI frees the string, so it is swapped for one with room for any name. */
static int register_last_algorithm(char **name)
{
    *name = NULL;
    const int index = mca_base_var_register(
        "ompi", "coll", "weft", "last_algorithm",
        "The algorithm of this process's latest call, unless it has threads in MPI",
        MCA_BASE_VAR_TYPE_STRING, NULL, 0, MCA_BASE_VAR_FLAG_DWG | MCA_BASE_VAR_FLAG_DEFAULT_ONLY,
        OPAL_INFO_LVL_4, MCA_BASE_VAR_SCOPE_READONLY, (void *) name);
    free(*name);
    *name = calloc(WEFT_ALGORITHM_NAME_BYTES, 1);
    return index < 0 ? index : OMPI_SUCCESS;
}

int weft_common_params_register(weft_config_t *config, char **last_algorithm, const char **rejected)
{
    registry_t registry = {.config = config};
    *config = defaults;
    int status = register_last_algorithm(last_algorithm);
    for (size_t i = 0; i < sizeof parameters / sizeof *parameters && status == OMPI_SUCCESS; i++) {
        status = register_one(&registry, &parameters[i], NULL);
    }
    /* Enumerations are objects, whose layout may differ in another Open MPI. */
    if (status == OMPI_SUCCESS && weft_compat_fits(NULL, 0)) {
        status = register_reinject(&registry);
        for (size_t i = 0; i < sizeof choices / sizeof *choices && status == OMPI_SUCCESS; i++) {
            status = register_choice(&registry, &choices[i]);
        }
    }
    *rejected = registry.rejected;
    return status;
}

void weft_common_params_check_names(void)
{
    static const char prefix[] = "OMPI_MCA_coll_weft_";
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (!weft_starts_with(*entry, prefix)) {
            continue;
        }
        char name[64];
        const char *rest = *entry + strlen(prefix);
        snprintf(name, sizeof name, "%.*s", (int) strcspn(rest, "="), rest);
        if (mca_base_var_find("ompi", "coll", "weft", name) < 0) {
            weft_log("coll_weft_%s is not a parameter, and has no effect. `ompi_info --param coll "
                     "weft` lists them.",
                     name);
        }
    }
}

/* Replaces *value, the default, with a parameter of the tcp component of `framework`. A string is
 * copied. The component may not be loaded, and Open MPI looks in the environment and the parameter
 * files only for what is registered. So a missing parameter is registered for a moment. Its
 * flags last: if MPI_T loads the component later, the parameter must still go when that does. */
static void read_tcp_parameter(const char *project, const char *framework, const char *name,
                               mca_base_var_type_t type, mca_base_var_storage_t *value)
{
    mca_base_var_storage_t storage = *value;
    int index = mca_base_var_find(NULL, framework, "tcp", name);
    const bool is_missing = index < 0;
    if (is_missing) {
        index = mca_base_var_register(project, framework, "tcp", name, NULL, type, NULL, 0,
                                      MCA_BASE_VAR_FLAG_DWG, OPAL_INFO_LVL_9,
                                      MCA_BASE_VAR_SCOPE_READONLY, &storage);
    }
    const void *found = NULL;
    if (mca_base_var_get_value(index, &found, NULL, NULL) == OPAL_SUCCESS && found != NULL) {
        if (type == MCA_BASE_VAR_TYPE_STRING) {
            const char *text = *(char *const *) found;
            value->stringval = text != NULL ? strdup(text) : NULL;
        } else {
            value->intval = *(const int *) found;
        }
    }
    if (is_missing) {
        mca_base_var_deregister(index);
    }
}

static char *copy_tcp_list(const char *project, const char *framework, const char *name)
{
    mca_base_var_storage_t value = {.stringval = NULL};
    read_tcp_parameter(project, framework, name, MCA_BASE_VAR_TYPE_STRING, &value);
    return value.stringval;
}

static int btl_tcp_int(const char *name, int otherwise)
{
    mca_base_var_storage_t value = {.intval = otherwise};
    read_tcp_parameter("opal", "btl", name, MCA_BASE_VAR_TYPE_INT, &value);
    return value.intval;
}

static char *copy_launcher_list(void)
{
    char *list = copy_tcp_list("orte", "oob", "if_include");
    /* PRRTE passes on what it is given in the environment. */
    const char *given = getenv("PRTE_MCA_oob_tcp_if_include");
    given = given != NULL ? given : getenv("PRTE_MCA_prte_if_include");
    return list == NULL && given != NULL ? strdup(given) : list;
}

weft_site_limits_t weft_common_params_site_limits(void)
{
    enum { FIRST = 1024, LAST = 65535 }; /* the BTL's default range of TCP ports */
    weft_site_limits_t site = {.btl_include = copy_tcp_list("opal", "btl", "if_include"),
                               .btl_exclude = copy_tcp_list("opal", "btl", "if_exclude"),
                               .launcher_include = copy_launcher_list()};
    const int first = btl_tcp_int("port_min_v4", FIRST);
    const int count = btl_tcp_int("port_range_v4", LAST - FIRST);
    if (first > 0 && first <= LAST && count > 0 && (first != FIRST || count < LAST - FIRST)) {
        site.first_tcp_port = first;
        site.last_tcp_port = count > LAST - first ? LAST : first + count - 1;
    }
    return site;
}
