/* Whether `weft fabric discover` measures a network by RDMA or by TCP. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "discover/testbed.h"

enum { HOSTS = 3, PORTS = 2 * HOSTS };

/* Each host has an interface and an RDMA port on one wire. `lans` has a character for each, host by
 * host: ports with the same letter reach each other, and one with '-' could not be opened. Those
 * that are not in `expected` must end up reaching nothing. */
static void assert_measured(const char *lans, const char *expected)
{
    weft_testbed_host_t hosts[HOSTS] = {{"h0"}, {"h1"}, {"h2"}};
    weft_testbed_port_t ports[PORTS];
    unsigned char reach[PORTS * PORTS];
    for (int a = 0; a < PORTS; a++) {
        ports[a] = (weft_testbed_port_t){
            .host = a / 2,
            .endpoint = {.interface.flags = a % 2 == 1 ? WEFT_INTERFACE_RDMA : 0,
                         .is_open = lans[a] != '-'}};
        for (int b = 0; b < PORTS; b++) {
            reach[a * PORTS + b] = a != b && lans[a] == lans[b] && lans[a] != '-';
        }
    }
    weft_tool_testbed_choose_transports(
        &(weft_testbed_t){.hosts = hosts, .port_count = PORTS, .ports = ports, .reach = reach});
    for (int a = 0; a < PORTS; a++) {
        for (int b = 0; b < PORTS; b++) {
            assert_int_equal(reach[a * PORTS + b],
                             a != b && expected[a] == expected[b] && expected[a] != '-');
        }
    }
}

static void rdma_is_taken_where_it_joins_every_wire(void **state)
{
    (void) state;
    assert_measured("trtrtr", "-r-r-r");
    assert_measured("-r-r-r", "-r-r-r"); /* InfiniBand with no IP */
    assert_measured("trtrur", "-r-r-r"); /* or with several subnets of it */
}

static void tcp_is_taken_where_rdma_leaves_a_wire_out(void **state)
{
    (void) state;
    assert_measured("trtrt-", "t-t-t-");
    assert_measured("t-trtr", "t-t-t-");
    assert_measured("trtrts", "t-t-t-");
}

static void a_host_on_another_network_changes_nothing(void **state)
{
    (void) state;
    assert_measured("trtru-", "-r-r--");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rdma_is_taken_where_it_joins_every_wire),
        cmocka_unit_test(tcp_is_taken_where_rdma_leaves_a_wire_out),
        cmocka_unit_test(a_host_on_another_network_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
