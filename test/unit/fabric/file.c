/* The fabric file: what it takes, what it refuses, and that what is written reads back. */
#include "support.h"

#include <unistd.h>

static weft_error_t error;

static void assert_refused(const char *text, const char *message)
{
    weft_fabric_t *fabric = NULL;
    assert_int_equal(weft_fabric_parse("f", text, &fabric, &error), WEFT_BAD_INPUT);
    assert_null(fabric);
    assert_has(error.text, message);
}

static weft_link_t link_with(const char *properties)
{
    char text[100];
    snprintf(text, sizeof text, "link a:eth0 s %s", properties);
    weft_fabric_t *fabric = fabric_from(text);
    const weft_link_t link = fabric->links[0];
    weft_fabric_destroy(fabric);
    return link;
}

static void reads_hosts_switches_and_parallel_cables(void **state)
{
    (void) state;
    weft_fabric_t *fabric = fabric_from("version 1\n"
                                        "link node[01-16]:eth0 leaf1 25Gb/s # a rack\n\n"
                                        "link leaf1 spine 100Gb/s latency=1us\n"
                                        "link leaf1 spine\n"
                                        "link node01:mlx5_0:1 node02:*");
    assert_int_equal(fabric->vertex_count, 18);
    assert_int_equal(fabric->link_count, 19);
    assert_int_equal(fabric->vertices[host_named(fabric, "node02")].degree, 2);
    assert_int_equal(fabric->links[16].latency_ns, 1000);
    assert_null(fabric->links[16].port[0]);
    assert_int_equal(fabric->links[17].bits_per_second, 0);
    assert_string_equal(fabric->links[18].port[0], "mlx5_0:1");
    assert_string_equal(fabric->links[18].port[1], "*");
    weft_fabric_destroy(fabric);
}

static void takes_the_usual_spellings(void **state)
{
    (void) state;
    static const char *const rates[] = {"25Gb/s",    "25Gbps",      "25 Gbit/s",   "25G",
                                        "25g",       "25gb/S",      "25GBIT/S",    "25GbE",
                                        "25000Mb/s", "2.5e+04Mb/s", ".025Tbps",    "25\tGbits/sec",
                                        "3.125GB/s", "3125 MBps",   "3.125GByte/s"};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        assert_int_equal(link_with(rates[i]).bits_per_second, 25000000000);
    }
    assert_int_equal(link_with("1GiB/s").bits_per_second, 8ULL << 30);

    static const char *const latencies[] = {"latency=1.5us", "LATENCY = 1500 NS", "latency 1.5µs",
                                            "latency=0.0015ms 1G", "1 G latency=1.5e-6s"};
    for (size_t i = 0; i < sizeof latencies / sizeof *latencies; i++) {
        assert_int_equal(link_with(latencies[i]).latency_ns, 1500);
    }
    assert_links(fabric_from("\tVERSION\t1\n  Link\u00a0a:eth0\ts\t1G  \n"),
                 "link a:eth0 s 1Gb/s\n");
}

static void expands_host_lists(void **state)
{
    (void) state;
    assert_links(fabric_from("link n[008-011,20],gpu7:e s"),
                 "link n[008-011,20]:e s\nlink gpu7:e s\n");
    assert_links(fabric_from("link r[1-2]n[9-10]-ib:e s"),
                 "link r1n[9-10]-ib:e s\nlink r2n[9-10]-ib:e s\n");
    assert_links(fabric_from("link n[1-3]:a n[2-3,1]:b"),
                 "link n1:a n2:b\nlink n2:a n3:b\nlink n3:a n1:b\n");
    assert_links(fabric_from("link n:a s[1-2]"), "link n:a s1\nlink n:a s2\n");
}

static void merges_short_and_qualified_names(void **state)
{
    (void) state;
    assert_links(fabric_from("link N1:a s\nlink N1.example.org:b t"),
                 "link N1.example.org:a s\nlink N1.example.org:b t\n");
    assert_refused("link n1,n1.a,n1.b:e s", "f: 'n1' is short for several hosts");
}

static void names_the_line_and_the_cause(void **state)
{
    (void) state;
    static const char *const cases[][2] = {
        {"", "f: it names no host"},
        {"link a b", "f: it names no host"},
        {"\nversion 2", "f:2: this Weft reads version 1, not '2'"},
        {"SwitchName=s0 Nodes=n1", "f:1: unknown statement"},
        {"link a:e", "needs two ends"},
        {"link a:e 25Gb/s", "needs two ends"},
        {"link a:e latency=1us", "unexpected '='"},
        {"link a: s", "comes a port"},
        {"link a:eth[0-1] s", "unexpected '['"},
        {"link a:e s t", "unexpected 't'"},
        {"link a:e s 1G 2G", "unexpected '2G'"},
        {"link a:e s 25", "bad rate '25': it needs a unit"},
        {"link a:e s 25GB/S", "bits or bytes"},
        {"link a:e s 25GB", "bits or bytes"},
        {"link a:e s 2,5G", "without commas"},
        {"link a:e s 0G", "from 1b/s"},
        {"link a:e s 1e999G", "from 1b/s"},
        {"link a:e s -1G", "positive number"},
        {"link a:e s latency=1", "bad latency '1'"},
        {"link a:e a:f", "linked to itself"},
        {"link a:e s\nlink a t", "f:2: 'a' appears both with a port"},
        {"link n[1-2:e s", "not closed"},
        {"link n[1, 2]:e s", "no spaces"},
        {"link n1, n2:e s", "ends in a comma"},
        {"link n[2-1]:e s", "backwards"},
        {"link n[a-b]:e s", "numbers and ranges"},
        {"link n[1-2]:e m[1-3]:e", "2 and 3 names"},
        {"link s[1-2] t[1-2]", "each to each"},
        {"link \"a:e s", "not closed"},
        {"link \"a\\x00\":e s", "backslash"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_refused(cases[i][0], cases[i][1]);
    }
}

static void refuses_what_is_past_the_limits(void **state)
{
    (void) state;
    assert_refused("link n[0-999999999999]:e s", "limit of 1,000,000 names");
    assert_refused("link r[1-9999]n[1-9999]:e s", "limit of 1,000,000 names");

    char text[1000] = "";
    for (int i = 0; i < 9; i++) {
        snprintf(text + strlen(text), sizeof text - strlen(text), "link n[1-999999]:e s\n");
    }
    assert_refused(text, "f:9: more than the limit of 8000000 links");
    snprintf(text, sizeof text, "link n%0255d:e s", 1);
    assert_refused(text, "255 bytes");
}

static void writes_any_name_as_text(void **state)
{
    (void) state;
    static const char *const names[] = {"a b", "a#b", "a:b",  "n[1-2]", "a,b", "\"",
                                        "a\\", "25G", "a\nb", "\xff",   "a=b", "link"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        weft_fabric_t *fabric = weft_fabric_create();
        weft_link_t link = {.port = {(char *) names[i]}, 54560000000, 1001};
        assert_int_equal(weft_fabric_add_vertex(fabric, names[i], WEFT_VERTEX_HOST, link.vertex),
                         0);
        assert_int_equal(weft_fabric_add_vertex(fabric, "s", WEFT_VERTEX_SWITCH, link.vertex + 1),
                         0);
        assert_int_equal(weft_fabric_add_link(fabric, &link), WEFT_OK);

        char text[200];
        FILE *out = fmemopen(text, sizeof text, "w");
        weft_fabric_write(fabric, out);
        fclose(out);
        weft_fabric_t *again = fabric_from(text);
        assert_int_equal(weft_fabric_digest(again), weft_fabric_digest(fabric));
        weft_fabric_destroy(again);
        weft_fabric_destroy(fabric);
    }
}

static weft_status_t read_bytes(const char *bytes, size_t count, weft_fabric_t **fabric)
{
    char path[] = "/tmp/weft-test-XXXXXX";
    const int fd = mkstemp(path);
    assert_int_equal(write(fd, bytes, count), count);
    close(fd);
    const weft_status_t status = weft_fabric_read(path, fabric, &error);
    unlink(path);
    return status;
}

static void reads_files_as_they_are_saved(void **state)
{
    (void) state;
    static const char windows[] = "\xef\xbb\xbfversion 1\r\n# x\rlink a:e s 1G\r\n";
    weft_fabric_t *fabric = NULL;
    assert_int_equal(read_bytes(windows, strlen(windows), &fabric), WEFT_OK);
    assert_links(fabric, "link a:e s 1Gb/s\n");

    assert_int_equal(read_bytes("\xff\xfev\0e\0", 6, &fabric), WEFT_BAD_INPUT);
    assert_has(error.text, "UTF-16");
    assert_int_equal(weft_fabric_read("/no/such/file", &fabric, &error), WEFT_BAD_INPUT);
    assert_has(error.text, "/no/such/file: cannot open it");
    assert_int_equal(weft_fabric_read("/", &fabric, &error), WEFT_BAD_INPUT);
    assert_has(error.text, "cannot read it");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_hosts_switches_and_parallel_cables),
        cmocka_unit_test(takes_the_usual_spellings),
        cmocka_unit_test(expands_host_lists),
        cmocka_unit_test(merges_short_and_qualified_names),
        cmocka_unit_test(names_the_line_and_the_cause),
        cmocka_unit_test(refuses_what_is_past_the_limits),
        cmocka_unit_test(writes_any_name_as_text),
        cmocka_unit_test(reads_files_as_they_are_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
