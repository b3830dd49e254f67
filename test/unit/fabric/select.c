/* Finding a job's hosts in a site, and the part of the site that they use. */
#include "support.h"

#include "weft/fabric/select.h"

enum { MAX_HOSTS = 8 };

static const char FAT_TREE[] = "link a[1-2]:e leaf1\nlink b[1-2]:e leaf2\nlink c[1-2]:e leaf3\n"
                               "link leaf[1-3] spine1\nlink leaf[1-3] spine2\n"
                               "link d1:e far1\nlink far1 far2\nlink far2 far3\nlink far3 far1\n";

/* `names` ends with NULL. */
static weft_fabric_t *part_of(const char *text, const char *const *names)
{
    weft_fabric_t *site = fabric_from(text);
    int hosts[MAX_HOSTS];
    int count = 0;
    for (; names[count] != NULL; count++) {
        hosts[count] = host_named(site, names[count]);
    }
    weft_fabric_t *part = NULL;
    assert_int_equal(weft_fabric_select(site, hosts, count, &part), WEFT_OK);
    for (int i = 0; i < count; i++) {
        assert_int_equal(host_named(part, names[i]), i);
    }
    weft_fabric_destroy(site);
    return part;
}

static void drops_what_leads_nowhere(void **state)
{
    (void) state;
    assert_links(part_of(FAT_TREE, (const char *[]){"a2", "a1", NULL}), "link a[1-2]:e leaf1\n");
    assert_links(part_of(FAT_TREE, (const char *[]){"c1", "a1", NULL}),
                 "link a1:e leaf1\nlink c1:e leaf3\n"
                 "link leaf[1,3] spine1\nlink leaf[1,3] spine2\n");
    assert_links(part_of("link a:x b:x\nlink b:y c:y", (const char *[]){"a", "c", NULL}), "");
}

static void keeps_switches_that_carry_traffic_through(void **state)
{
    (void) state;
    assert_links(part_of("link h[1-3]:e s[1-3]\nlink s1 s2\nlink s2 s3\nlink s3 s1",
                         (const char *[]){"h1", "h3", NULL}),
                 "link h1:e s1\nlink h3:e s3\nlink s1 s2\nlink s2 s3\nlink s3 s1\n");
    assert_links(part_of("link h[1-3]:e s[1-3]\nlink s[1-2] up\nlink s[2-3] top",
                         (const char *[]){"h1", "h3", NULL}),
                 "link h1:e s1\nlink h3:e s3\nlink s[1-2] up\nlink s[2-3] top\n");
}

static void matches_exactly_then_by_unique_short_name(void **state)
{
    (void) state;
    static const char *const cases[][2] = {
        {"n1.example.org", "n1"},
        {"N2", "n2.example.org"},
        {"n3", NULL},
        {"n3.b", "n3.b"},
        {"n4.a", NULL},
        {"n4.b", NULL},
        {"n5", "n5"},
        {"n5.a", NULL},
        {"10.0.0.2", NULL},
        {"s", NULL},
    };
    enum { COUNT = sizeof cases / sizeof *cases };
    weft_fabric_t *site = fabric_from("link n1,n2.example.org,n3.a,n3.b,n4,n5,10.0.0.1:e s");
    const char *names[COUNT];
    for (int i = 0; i < COUNT; i++) {
        names[i] = cases[i][0];
    }
    int matches[COUNT];
    assert_int_equal(weft_fabric_match_hosts(site, names, COUNT, matches), WEFT_OK);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(matches[i], cases[i][1] ? host_named(site, cases[i][1]) : WEFT_NO_VERTEX);
    }
    weft_fabric_destroy(site);
}

static void a_host_belongs_to_its_fastest_switch(void **state)
{
    (void) state;
    weft_fabric_t *site = fabric_from("link s a:x 1G\nlink t a:y 2G\nlink a:z b:z 9G");
    weft_fabric_t *all = NULL;
    assert_int_equal(weft_fabric_select(site, NULL, 0, &all), WEFT_OK);
    assert_int_equal(host_named(all, "b"), 1);
    assert_int_equal(weft_fabric_switch_of(site, host_named(site, "a")),
                     weft_fabric_find(site, "t", WEFT_VERTEX_SWITCH));
    assert_int_equal(weft_fabric_switch_of(site, host_named(site, "b")), WEFT_NO_VERTEX);
    weft_fabric_destroy(all);
    weft_fabric_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_what_leads_nowhere),
        cmocka_unit_test(keeps_switches_that_carry_traffic_through),
        cmocka_unit_test(matches_exactly_then_by_unique_short_name),
        cmocka_unit_test(a_host_belongs_to_its_fastest_switch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
