/* A job's fabric, from its hosts' interfaces and perhaps a file. */
#include "hosts.h"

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

static void a_ring_runs_on_its_cables(void **state)
{
    (void) state;
    static const char ring[] =
        "link h1:f0 h2:f1\nlink h2:f0 h3:f1\nlink h3:f0 h4:f1\nlink h1:f1 h4:f0\n";
    add_ring();
    expect(NULL, ring, NULL);
    filter.btl_include = "id0,f0,f1";
    expect(NULL, ring, NULL);
    filter.btl_include = "mgmt";
    filter.include = "f0,f1";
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
    filter.btl_include = "id0";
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
    expect(NULL,
           "link h[1-3]:mlx5_0:1 \"fe80::/64\" 100Gb/s\nlink h[1-3]:mlx5_1:1 \"fe80::/64@4\" "
           "100Gb/s\n",
           NULL);
    filter.exclude = "mlx5_0,mlx5_1,ib0";
    expect(NULL, "link h[1-3]:eth0 \"10.1.0.0/24\"\n", NULL);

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
    expect("link h[1-3]:eth9 s", "link h[1-3]:f0 s\n", "gives h1 a port eth9");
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
    assert_false(weft_fabric_filter_unmatched("f0,10.1.2.0/24", hosts, host_count, item));
    assert_true(weft_fabric_filter_unmatched("f0,f", hosts, host_count, item));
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
        assert_int_equal(weft_fabric_filter_apply(&filter, hosts, &error), WEFT_BAD_INPUT);
        assert_has(error.text, cases[i][2]);
    }
}

static const char RAILS[] = "mgmt 10.0.0.#/24,f0 10.1.1.#/24,f1 10.1.2.#/24";
static const char FIRST_RAIL[] = "link h[1-3]:f0 \"10.1.1.0/24\"\n";
static const char BOTH_RAILS[] = "link h[1-3]:f0 \"10.1.1.0/24\"\nlink h[1-3]:f1 \"10.1.2.0/24\"\n";

static void the_sites_limits_bind(void **state)
{
    (void) state;
    static const weft_filter_t limits[] = {
        {.btl_include = "f0"},
        {.btl_include = "\"10.1.1.0/24\"", .btl_exclude = "127.0.0.1/8,sppp"},
        {.btl_include = "f0:alias"},
        {.btl_exclude = "lo,f1"},
        {.btl_exclude = "m,10.1.2.0/24"},
        {.ucx_devices = "f0"},
        {.ucx_devices = "^f1"},
        {.ucx_devices = "f[0-0],mlx5_0:1"},
        {.btl_include = "f0,f1", .ucx_devices = "f0,mgmt"},
    };
    add_hosts(3, RAILS);
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        filter = limits[i];
        filter.launcher = "mgmt";
        expect(NULL, FIRST_RAIL, NULL);
        assert_has(left_out.text, limits[i].ucx_devices != NULL   ? "within UCX_NET_DEVICES: f1."
                                  : limits[i].btl_include != NULL ? "btl_tcp_if_include: f1."
                                                                  : "btl_tcp_if_exclude: f1.");
        assert_has(left_out.text, "coll_weft_if_include");
        expect("link h[1-3]:* s\nlink h[1-3]:* t", "link h[1-3]:f0 s\n", NULL);
        expect("link x:f1 s", FIRST_RAIL, "does not name hosts");
    }
    filter = (weft_filter_t){
        .launcher = "mgmt", .btl_exclude = "127.0.0.1/8,sppp", .ucx_devices = "all"};
    expect(NULL, BOTH_RAILS, NULL);
    assert_string_equal(left_out.text, "");
}

static void named_ports_are_beyond_the_limits(void **state)
{
    (void) state;
    add_hosts(3, RAILS);
    filter.btl_include = filter.ucx_devices = "mgmt";
    expect(NULL, "link h[1-3]:mgmt \"10.0.0.0/24\"\n", NULL);
    expect("link h[1-3]:f1 s\nlink h[1-3]:* t", "link h[1-3]:f1 s\n", NULL);
    filter.exclude = "f1"; /* names nothing to use */
    expect(NULL, "link h[1-3]:mgmt \"10.0.0.0/24\"\n", NULL);
    filter.exclude = NULL;
    filter.include = "f0,f1";
    expect(NULL, BOTH_RAILS, NULL);
    assert_string_equal(left_out.text, "");

    reset(NULL);
    add_ring();
    filter.btl_include = "mgmt";
    expect("link h[1-4]:* h[2-4,1]:*", "link h[1-4]:mgmt \"10.0.0.0/24\"\n", "also uses mgmt");
}

static void the_limits_bind_rdma_ports(void **state)
{
    (void) state;
    add_hosts(3, "f0 10.1.1.#/24,rxe0:1 roce,f1 10.1.2.#/24,rxe1:1 roce");
    static const char first_port[] = "link h[1-3]:rxe0:1 \"10.1.1.0/24\"\n";
    filter.btl_include = "f0";
    expect(NULL, first_port, NULL);
    filter = (weft_filter_t){.ucx_devices = "rxe0:1"};
    expect(NULL, first_port, NULL);
    filter.ucx_devices = "f0";
    expect(NULL, FIRST_RAIL, NULL);
}

static void hosts_publish_only_what_a_job_may_use(void **state)
{
    (void) state;
    add_hosts(2, "v0 10.7.0.#/24 doubtful,dark down,eth1,bond0 10.1.1.#/24 above,f1 10.1.2.#/24");
    filter.btl_exclude = "f1";
    expect(NULL, "link h[1-2]:bond0 \"10.1.1.0/24\"\n", NULL);
    assert_int_equal(published[0].count, 2);
    assert_int_equal(published[0].at[1].wire, 0);
}

static void a_port_that_is_down_does_not_shift_the_rails(void **state)
{
    (void) state;
    static const char both[] = "mlx5_0:1 fe80::a#/64 rdma,mlx5_1:1 fe80::b#/64 rdma";
    add_hosts(2, both);
    add_hosts(1, "mlx5_0:1 fe80::a#/64 rdma down,mlx5_1:1 fe80::b#/64 rdma");
    expect(NULL, "link h[1-3]:mlx5_1:1 \"fe80::/64\"\nlink h[1-2]:mlx5_0:1 \"fe80::/64@4\"\n",
           NULL);
    expect("link h[1-3]:* s\nlink h[1-3]:* t", "link h[1-3]:mlx5_1:1 s\nlink h[1-2]:mlx5_0:1 t\n",
           NULL);

    reset(NULL); /* one rail, cabled to either port */
    add_hosts(1, "mlx5_0:1 fe80::a#/64 rdma,mlx5_1:1 fe80::b#/64 rdma down");
    add_hosts(1, "mlx5_0:1 fe80::a#/64 rdma down,mlx5_1:1 fe80::b#/64 rdma");
    expect(NULL, "link h1:mlx5_0:1 \"fe80::/64\"\nlink h2:mlx5_1:1 \"fe80::/64\"\n", NULL);
}

static void an_unplugged_port_extends_what_is_there(void **state)
{
    (void) state;
    add_hosts(2, "f0 10.1.1.#/24 25G,f1 10.1.2.#/24 10G,spare 10.1.3.#/24 down");
    add_hosts(1, "f0 10.1.1.#/24 25G,f1 10.1.2.#/24 down,spare 10.1.3.#/24 down");
    expect(NULL, "link h[1-3]:f0 \"10.1.1.0/24\" 25Gb/s\nlink h[1-3]:f1 \"10.1.2.0/24\" 10Gb/s\n",
           NULL);
    expect("link h[1-3]:f0 s 25Gb/s", "link h[1-3]:f0 s 25Gb/s\n", NULL);

    reset(NULL);
    add_ring();
    described[0][2].flags |= WEFT_INTERFACE_DOWN;
    described[1][3].flags |= WEFT_INTERFACE_DOWN;
    expect(NULL, "link h2:f0 h3:f1\nlink h3:f0 h4:f1\nlink h1:f1 h4:f0\nlink h1:f0 h2:f1\n", NULL);
    filter.exclude = "10.1.1.0/24";
    expect(NULL, "link h2:f0 h3:f1\nlink h3:f0 h4:f1\nlink h1:f1 h4:f0\n", NULL);
}

static void addresses_correct_a_files_cables(void **state)
{
    (void) state;
    static const char ring[] = "link h1:f0 h2:f1 1Gb/s\nlink h2:f0 h3:f1 1Gb/s\n"
                               "link h3:f0 h4:f1 1Gb/s\nlink h4:f0 h1:f1 1Gb/s\n";
    add_ring();
    filter.btl_include = "mgmt";
    expect(ring, ring, NULL);
    expect("link h1:f0 h2:f0 1G\nlink h2:f1 h3:f1 1G\nlink h[3-4]:f0 h[4,1]:f1 1G", ring,
           "FILE links h1:f0, which is on 10.1.1.0/24, to h2:f0, which is not");
    expect("link h[1-4]:f1 h[2-4,1]:f0 1G", ring, "wrong about 7 more ports");
    expect("link h[1,3,2,4]:f0 h[3,2,4,1]:f1 1G",
           "link h3:f1 h2:f0 1Gb/s\nlink h4:f0 h1:f1 1Gb/s\n"
           "link h1:f0 h2:f1 1Gb/s\nlink h3:f0 h4:f1 1Gb/s\n",
           "FILE links h1:f0");
    filter.btl_include = NULL;
    expect("link h[1-3]:f0 h[2-4]:f1 1G\nlink h4:eth9 h1:f1 1G", ring, "gives h4 a port eth9");

    host_count = 2;
    expect("link h1:f0 h2:f0 1G\nlink h2:f1 h3:f1", "link h1:f0 h2:f1 1Gb/s\n", "FILE links");
}

static void addresses_correct_a_files_rails(void **state)
{
    (void) state;
    static const char rails[] = "link h[1-3]:f0 s 3G\nlink h[1-3]:f1 t 1G";
    static const char swapped[] = "mgmt 10.0.0.#/24,f0 10.1.2.#/24,f1 10.1.1.#/24";
    add_hosts(1, swapped);
    add_hosts(2, RAILS);
    expect(
        rails,
        "link h1:f1 s 3Gb/s\nlink h[2-3]:f0 s 3Gb/s\nlink h1:f0 t 1Gb/s\nlink h[2-3]:f1 t 1Gb/s\n",
        "FILE links h1:f0, which is on 10.1.2.0/24, to s, which is not");
    host_count = 2;
    expect(rails,
           "link h1:f0 s 3Gb/s\nlink h2:f1 s 3Gb/s\nlink h1:f1 t 1Gb/s\nlink h2:f0 t 1Gb/s\n",
           "FILE links h2:f0");

    reset(NULL); /* a host that has one rail, and not the one that the file gives it */
    add_hosts(2, RAILS);
    add_hosts(1, "mgmt 10.0.0.#/24,f0 10.1.2.#/24");
    expect("link h[1-3]:f0 s 3G\nlink h[1-2]:f1 t 1G",
           "link h[1-2]:f0 s 3Gb/s\nlink h[1-2]:f1 t 1Gb/s\nlink h3:f0 t 1Gb/s\n", "links h3:f0");
    expect(rails, "link h[1-2]:f0 s 3Gb/s\nlink h[1-2]:f1 t 1Gb/s\nlink h3:f0 t 1Gb/s\n",
           "gives h3 a port f1");
}

static void a_file_of_routed_subnets_is_left_alone(void **state)
{
    (void) state;
    static const char racks[] = "link h[1-2]:f0 s\nlink h[3-4]:f0 t\nlink s t\n";
    add_hosts(2, "mgmt 10.0.0.#/24,f0 10.1.1.#/24");
    add_hosts(2, "mgmt 10.0.0.#/24,f0 10.1.2.#/24");
    expect(racks, racks, NULL);

    reset(NULL);
    static const char joined_rails[] = "link h[1-3]:f0 s\nlink h[1-3]:f1 t\nlink s t\n";
    add_hosts(3, RAILS);
    expect(joined_rails, joined_rails, NULL);

    reset(NULL);
    static const char unnumbered[] = "link h1:f0 h2:f1\nlink h2:f0 h3:f1\n";
    add_hosts(3, "mgmt 10.0.0.#/24,f0 10.1.1.#/32,f1 10.1.2.#/32");
    expect(unnumbered, unnumbered, NULL);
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
        cmocka_unit_test_setup(the_sites_limits_bind, reset),
        cmocka_unit_test_setup(named_ports_are_beyond_the_limits, reset),
        cmocka_unit_test_setup(the_limits_bind_rdma_ports, reset),
        cmocka_unit_test_setup(hosts_publish_only_what_a_job_may_use, reset),
        cmocka_unit_test_setup(a_port_that_is_down_does_not_shift_the_rails, reset),
        cmocka_unit_test_setup(an_unplugged_port_extends_what_is_there, reset),
        cmocka_unit_test_setup(addresses_correct_a_files_cables, reset),
        cmocka_unit_test_setup(addresses_correct_a_files_rails, reset),
        cmocka_unit_test_setup(a_file_of_routed_subnets_is_left_alone, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
