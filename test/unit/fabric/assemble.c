/* A job's fabric, from its hosts' interfaces and perhaps a file. */
#include "support.h"

#include "weft/fabric/assemble.h"
#include "weft/fabric/filter.h"
#include "weft/fabric/units.h"

enum { MAX_HOSTS = 8, MAX_INTERFACES = 6 };

static weft_interface_t storage[MAX_HOSTS][MAX_INTERFACES];
static weft_interfaces_t hosts[MAX_HOSTS];
static int host_count;
static weft_filter_t filter;
static char warnings[2000];
static int warning_count;

static void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
static void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warnings + strlen(warnings), sizeof warnings - strlen(warnings), format, arguments);
    va_end(arguments);
    warning_count++;
}

/* "NAME [ADDRESS] [RATE] [doubtful] [rdma] [standby] [above]", the last for the wire before. */
static void describe_interface(weft_interfaces_t *host, char *text)
{
    weft_interface_t *interface = &host->at[host->count];
    *interface = (weft_interface_t){.wire = host->count++};
    snprintf(interface->name, sizeof interface->name, "%s", strsep(&text, " "));
    while (text != NULL) {
        const char *word = strsep(&text, " ");
        interface->flags |= (strcmp(word, "doubtful") == 0 ? WEFT_INTERFACE_DOUBTFUL : 0) |
                            (strcmp(word, "rdma") == 0 ? WEFT_INTERFACE_RDMA : 0) |
                            (strcmp(word, "standby") == 0 ? WEFT_INTERFACE_STANDBY : 0);
        if (strcmp(word, "above") == 0) {
            interface->wire = interface[-1].wire;
        } else if (strchr(word, '/') != NULL) {
            assert_true(weft_address_parse(word, &interface->address));
        } else {
            weft_scan_rate(&word, &interface->bits_per_second);
        }
    }
}

/* Adds hosts that have these interfaces, parted by commas. '#' stands for a host's number. */
static void add_hosts(int count, const char *interfaces)
{
    static const char *const names[MAX_HOSTS] = {"h1", "h2", "h3", "h4", "h5", "h6", "h7", "h8"};
    for (; count > 0; count--, host_count++) {
        char text[300];
        snprintf(text, sizeof text, "%s", interfaces);
        for (char *mark = text; (mark = strchr(mark, '#')) != NULL;) {
            *mark = names[host_count][1];
        }
        hosts[host_count] = (weft_interfaces_t){names[host_count], 0, storage[host_count]};
        for (char *rest = text; rest != NULL;) {
            describe_interface(&hosts[host_count], strsep(&rest, ","));
        }
    }
}

static int reset(void **state)
{
    (void) state;
    host_count = 0;
    filter = (weft_filter_t){.launcher = "10.0.0.0/24"};
    return 0;
}

/* `warning` is part of the one that is expected, or NULL for none. */
static void expect(const char *file, const char *links, const char *warning)
{
    weft_fabric_t *site = file != NULL ? fabric_from(file) : NULL;
    for (int h = 0; h < host_count; h++) {
        weft_error_t error;
        assert_true(site == NULL || weft_fabric_vouch(site, &hosts[h]) == WEFT_OK);
        assert_int_equal(weft_filter_apply(&filter, &hosts[h], &error), WEFT_OK);
    }
    warnings[0] = '\0';
    warning_count = 0;
    weft_fabric_t *fabric = NULL;
    assert_int_equal(
        weft_fabric_assemble(&(weft_job_hosts_t){host_count, hosts, site, "FILE", warn}, &fabric),
        WEFT_OK);
    weft_fabric_destroy(site);
    for (int h = 0; h < host_count; h++) {
        assert_int_equal(host_named(fabric, hosts[h].host), h);
    }
    assert_links(fabric, links);
    assert_has(warnings, warning != NULL ? warning : "");
    assert_int_equal(warning_count, warning != NULL);
}

static void subnets_are_switches(void **state)
{
    (void) state;
    add_hosts(2, "mgmt 10.0.0.#/24,f0 10.1.1.#/24");
    expect(NULL, "link h[1-2]:f0 \"10.1.1.0/24\"\n", NULL);
    reset(NULL);
    add_hosts(3, "mgmt 10.0.0.#/24,f0 10.1.1.#/24 25G,f1 fd00::#/64 10G");
    expect(NULL, "link h[1-3]:f0 \"10.1.1.0/24\" 25Gb/s\nlink h[1-3]:f1 \"fd00::/64\" 10Gb/s\n",
           NULL);
}

static void add_ring(void)
{
    add_hosts(1, "mgmt 10.0.0.1/24,id0 10.2.0.1/24 doubtful,f0 10.1.1.1/24,f1 10.1.4.1/24");
    add_hosts(1, "mgmt 10.0.0.2/24,id0 10.2.0.2/24 doubtful,f0 10.1.2.2/24,f1 10.1.1.2/24");
    add_hosts(1, "mgmt 10.0.0.3/24,id0 10.2.0.3/24 doubtful,f0 10.1.3.3/24,f1 10.1.2.3/24");
    add_hosts(1, "mgmt 10.0.0.4/24,id0 10.2.0.4/24 doubtful,f0 10.1.4.4/24,f1 10.1.3.4/24");
}

static void a_ring_runs_on_its_cables(void **state)
{
    (void) state;
    static const char ring[] =
        "link h1:f0 h2:f1\nlink h2:f0 h3:f1\nlink h3:f0 h4:f1\nlink h1:f1 h4:f0\n";
    add_ring();
    filter.transport = "mgmt";
    expect(NULL, ring, NULL);
    filter.transport = "id0";
    expect(NULL, ring, NULL);
    expect("link h[1-3,1]:* h[2-4,4]:*", ring, NULL);
    expect("link h[1-2]:f0 h[2-3]:f1", ring, "FILE does not name host h4,");
}

static void hosts_that_are_not_wired_together_take_a_detour(void **state)
{
    (void) state;
    static const char file[] = "link h[1-4]:f0 h[2-4,1]:f1";
    add_ring();
    hosts[1] = hosts[2];
    host_count = 2;
    expect(file, "link h[1,3]:mgmt \"10.0.0.0/24\"\n", "FILE has no route from h1 to h3");
    filter.transport = "id0";
    expect(file, "link h[1,3]:id0 \"10.2.0.0/24\"\n", "also uses id0");
}

static void the_launchers_network_is_a_last_resort(void **state)
{
    (void) state;
    add_hosts(2, "eth0 10.0.0.#/24");
    expect(NULL, "link h[1-2]:eth0 \"10.0.0.0/24\"\n", NULL);

    reset(NULL);
    add_hosts(2, "eth0 10.0.0.#/24,ib0 10.1.0.#/24");
    add_hosts(1, "eth0 10.0.0.#/24");
    expect(NULL, "link h[1-2]:ib0 \"10.1.0.0/24\"\nlink h[1-3]:eth0 \"10.0.0.0/24\"\n",
           "no route from h1 to h3");
}

static void known_rates_overrule_guesses(void **state)
{
    (void) state;
    add_hosts(3, "ib0 10.0.0.#/24 100G,eth0 10.1.0.#/24 1G");
    expect(NULL, "link h[1-3]:ib0 \"10.0.0.0/24\" 100Gb/s\n", NULL);
}

static void interfaces_that_only_look_connected_are_not_used(void **state)
{
    (void) state;
    add_hosts(2, "docker0 172.17.0.1/16,x 192.168.0.#/24,br0 10.9.0.#/24 doubtful,e 10.1.0.#/24");
    add_hosts(1, "docker0 172.17.0.1/16,x 192.168.0.1/24,br0 10.9.0.#/24 doubtful,e 10.1.0.#/24");
    expect(NULL, "link h[1-3]:e \"10.1.0.0/24\"\n", NULL);
}

static void a_wire_counts_once_and_rdma_comes_first(void **state)
{
    (void) state;
    add_hosts(3, "eth0 10.1.0.#/24,eth0.7 10.7.0.#/24 above,ib0 10.2.0.#/24,"
                 "mlx5_0:1 fe80::a#/64 rdma above 100G,mlx5_1:1 fe80::b#/64 rdma 100G");
    expect(
        NULL,
        "link h[1-3]:mlx5_0:1 \"fe80::/64\" 100Gb/s\nlink h[1-3]:mlx5_1:1 \"fe80::/64@4\" 100Gb/s\n"
        "link h[1-3]:eth0 \"10.1.0.0/24\"\n",
        NULL);

    reset(NULL);
    add_hosts(2, "eth0 10.1.0.#/24,mlx5_0:1 10.1.0.#/24 rdma above");
    add_hosts(1, "eth0 10.1.0.#/24");
    expect(NULL, "link h[1-3]:eth0 \"10.1.0.0/24\"\n", NULL);
}

static void separate_subnets_are_taken_to_be_routed(void **state)
{
    (void) state;
    add_hosts(2, "docker0 172.17.0.1/16,eth0 10.1.0.#/24");
    add_hosts(1, "docker0 172.17.0.1/16,eth0 10.2.0.#/32");
    add_hosts(1, "docker0 172.17.0.1/16");
    expect(NULL,
           "link h[1-2]:eth0 \"10.1.0.0/24\"\nlink \"10.1.0.0/24\" routers\n"
           "link h3:eth0 routers\nlink h4:* routers\n",
           "no shared subnet leads from h1 to h3");
}

static void a_file_says_which_ports_are_used(void **state)
{
    (void) state;
    add_hosts(3, "mgmt 10.0.0.#/24,f0 10.1.1.#/24,f1 10.1.2.#/24");
    expect("link h[1-9].example.org:f1 s 1G", "link h[1-3]:f1 s 1Gb/s\n", NULL);
    expect("link h[1-3]:* s\nlink h[1-3]:* t\nlink h[1-3]:* u",
           "link h[1-3]:f0 s\nlink h[1-3]:f1 t\n", NULL);
    expect("link h[1-3]:eth9 s", "link h[1-3]:eth9 s\n", "gives h1 a port eth9");
    expect("link h[1-2]:f1 s 1G", "link h[1-3]:f1 s 1Gb/s\n", "does not name host h3,");
    expect("link h[1-2]:f0 s\nlink h3:f0 t\nlink h3:f1 h2:f1",
           "link h[1-2]:f0 s\nlink h3:f1 h2:f1\n", NULL);
    filter.exclude = "f0";
    expect("link h[1-3]:f0 s\nlink h[1-3]:f1 t", "link h[1-3]:f1 t\n", NULL);
}

static void islands_of_a_file_are_joined_by_their_switches(void **state)
{
    (void) state;
    add_hosts(4, "mgmt 10.0.0.#/24,f0 10.1.1.#/24");
    expect("link h[1-2]:* s\nlink h[3-4]:* t",
           "link h[1-2]:f0 s\nlink h[3-4]:f0 t\nlink s \"10.1.1.0/24\"\nlink t \"10.1.1.0/24\"\n",
           "FILE has no route from h1 to h3");
    expect("link x[1-2]:* s", "link h[1-4]:f0 \"10.1.1.0/24\"\n", "hosts h1, h2, h3, h4,");
}

static void a_file_may_name_the_members_of_a_bond(void **state)
{
    (void) state;
    add_hosts(2, "eth1,eth2 standby above,bond0 10.1.0.#/24 above");
    expect("link h[1-2]:eth1 s 25G\nlink h[1-2]:eth2 t 25G", "link h[1-2]:bond0 s 25Gb/s\n", NULL);
}

static void lists_choose_interfaces(void **state)
{
    (void) state;
    static const char interfaces[] =
        "mgmt 10.0.0.#/24,f0 10.1.1.#/24,f1 10.1.2.#/24,wg0 10.8.0.#/24 doubtful";
    static const char *const cases[][3] = {
        {"f1", NULL, "link h[1-3]:f1 \"10.1.2.0/24\"\n"},
        {"\"10.1.2.9/23, none\"", "", "link h[1-3]:f1 \"10.1.2.0/24\"\n"},
        {"wg0", NULL, "link h[1-3]:wg0 \"10.8.0.0/24\"\n"},
        {NULL, "lo,10.1.0.0/16", "link h[1-3]:mgmt \"10.0.0.0/24\"\n"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        reset(NULL);
        add_hosts(3, interfaces);
        filter.include = cases[i][0];
        filter.exclude = cases[i][1];
        expect(NULL, cases[i][2], NULL);
    }
    char item[WEFT_FILTER_ITEM_BYTES];
    assert_false(weft_filter_unmatched("f0,10.1.2.0/24", hosts, host_count, item));
    assert_true(weft_filter_unmatched("f0,f", hosts, host_count, item));
    assert_string_equal(item, "f");
}

static void bad_lists_are_explained(void **state)
{
    (void) state;
    static const char *const cases[][3] = {
        {"f0", "f1", "both set"},
        {"10.1.1.0", NULL, "coll_weft_if_include: '10.1.1.0' is neither"},
        {NULL, "f0,10.1.1.0/33", "coll_weft_if_exclude: '10.1.1.0/33'"},
        {"^f0", NULL, "is neither"},
        {"eth0", NULL, "leaves h1 no working interface. It has: f0 (10.1.1.0/24)"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        reset(NULL);
        add_hosts(1, "f0 10.1.1.#/24");
        weft_error_t error;
        filter = (weft_filter_t){.include = cases[i][0], .exclude = cases[i][1]};
        assert_int_equal(weft_filter_apply(&filter, hosts, &error), WEFT_BAD_INPUT);
        assert_has(error.text, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(subnets_are_switches, reset),
        cmocka_unit_test_setup(a_ring_runs_on_its_cables, reset),
        cmocka_unit_test_setup(hosts_that_are_not_wired_together_take_a_detour, reset),
        cmocka_unit_test_setup(the_launchers_network_is_a_last_resort, reset),
        cmocka_unit_test_setup(known_rates_overrule_guesses, reset),
        cmocka_unit_test_setup(interfaces_that_only_look_connected_are_not_used, reset),
        cmocka_unit_test_setup(a_wire_counts_once_and_rdma_comes_first, reset),
        cmocka_unit_test_setup(separate_subnets_are_taken_to_be_routed, reset),
        cmocka_unit_test_setup(a_file_says_which_ports_are_used, reset),
        cmocka_unit_test_setup(islands_of_a_file_are_joined_by_their_switches, reset),
        cmocka_unit_test_setup(a_file_may_name_the_members_of_a_bond, reset),
        cmocka_unit_test_setup(lists_choose_interfaces, reset),
        cmocka_unit_test_setup(bad_lists_are_explained, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
