/* Described hosts, and the fabric that a job on them gets. */
#ifndef WEFT_TEST_FABRIC_HOSTS_H
#define WEFT_TEST_FABRIC_HOSTS_H

#include "support.h"

#include "weft/fabric/discover/assemble.h"
#include "weft/fabric/discover/filter.h"
#include "weft/fabric/file/units.h"

enum { MAX_HOSTS = 8, MAX_INTERFACES = 20 };

static weft_interface_t described[MAX_HOSTS][MAX_INTERFACES];
static weft_interfaces_t hosts[MAX_HOSTS];
static int host_count;
static weft_filter_t filter;
static bool without_rdma;

/* Set by assemble. */
static weft_interfaces_t published[MAX_HOSTS];
static weft_port_usage_t usage;
static weft_error_t left_out; /* on the first host; empty if nothing is */
static char warnings[2000];
static int warning_count;

static inline void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
static inline void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warnings + strlen(warnings), sizeof warnings - strlen(warnings), format, arguments);
    va_end(arguments);
    warning_count++;
}

static inline uint32_t flag_named(const char *word)
{
    static const struct {
        const char *word;
        uint32_t flag;
    } flags[] = {{"doubtful", WEFT_INTERFACE_DOUBTFUL},   {"rdma", WEFT_INTERFACE_RDMA},
                 {"standby", WEFT_INTERFACE_STANDBY},     {"down", WEFT_INTERFACE_DOWN},
                 {"foreign", WEFT_INTERFACE_FOREIGN},     {"second", WEFT_INTERFACE_SECONDARY},
                 {"crowded", WEFT_INTERFACE_MANY_DEVICES}};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        if (strcmp(word, flags[i].word) == 0) {
            return flags[i].flag;
        }
    }
    return 0;
}

/* "NAME [ADDRESS] [>REACH] [RATE] [FLAG...] [above] [roce]". "above" is on the wire of the one
 * before, and "roce" is that one's RDMA port. An address in fe80::/64 is a GID. */
static inline void describe_interface(weft_interfaces_t *host, char *text)
{
    weft_interface_t *interface = &host->at[host->count];
    *interface = (weft_interface_t){.wire = host->count++};
    const char *name = strsep(&text, " ");
    while (text != NULL) {
        const char *word = strsep(&text, " ");
        if (flag_named(word) != 0) {
            interface->flags |= flag_named(word);
        } else if (strcmp(word, "above") == 0) {
            interface->wire = interface[-1].wire;
        } else if (strcmp(word, "roce") == 0) {
            *interface = interface[-1];
            interface->flags |= WEFT_INTERFACE_RDMA;
        } else if (word[0] == '>') {
            assert_true(weft_fabric_address_parse(word + 1, &interface->reach));
        } else if (strchr(word, '/') != NULL) {
            assert_true(weft_fabric_address_parse(word, &interface->address));
            if (strncmp(word, "fe80:", strlen("fe80:")) == 0) {
                interface->address.family = WEFT_FAMILY_INFINIBAND;
            }
        } else {
            weft_fabric_scan_rate(&word, &interface->bits_per_second);
        }
    }
    snprintf(interface->name, sizeof interface->name, "%s", name);
}

/* Adds hosts that have these interfaces, parted by commas. '#' stands for a host's number. */
static inline void add_hosts(int count, const char *interfaces)
{
    static const char *const names[MAX_HOSTS] = {"h1", "h2", "h3", "h4", "h5", "h6", "h7", "h8"};
    for (; count > 0; count--, host_count++) {
        char text[800];
        snprintf(text, sizeof text, "%s", interfaces);
        for (char *mark = text; (mark = strchr(mark, '#')) != NULL;) {
            *mark = names[host_count][1];
        }
        hosts[host_count] = (weft_interfaces_t){names[host_count], 0, described[host_count]};
        for (char *rest = text; rest != NULL;) {
            describe_interface(&hosts[host_count], strsep(&rest, ","));
        }
    }
}

static inline int reset(void **state)
{
    (void) state;
    host_count = 0;
    without_rdma = false;
    filter = (weft_filter_t){.launcher = "10.0.0.0/24"};
    return 0;
}

/* Does what the hosts do as a job starts. `file` may be NULL. */
static inline weft_fabric_t *assemble(const char *file)
{
    static weft_interface_t copies[MAX_HOSTS][MAX_INTERFACES];
    weft_fabric_t *site = file != NULL ? fabric_from(file) : NULL;
    for (int h = 0; h < host_count; h++) {
        published[h] = hosts[h];
        published[h].at = memcpy(copies[h], hosts[h].at, sizeof copies[h]);
        weft_error_t error;
        assert_true(site == NULL || weft_fabric_trust_site_ports(site, &published[h]) == WEFT_OK);
        assert_int_equal(weft_fabric_filter_apply(&filter, &published[h], &error), WEFT_OK);
        if (h == 0 && !weft_fabric_filter_left_out(&filter, &published[h], &left_out)) {
            left_out.text[0] = '\0';
        }
        assert_int_equal(weft_fabric_interfaces_trim(&published[h]), WEFT_OK);
        if (without_rdma) {
            weft_fabric_interfaces_forgo_rdma(&published[h]);
        }
    }
    warnings[0] = '\0';
    warning_count = 0;
    const weft_job_hosts_t job = {host_count, published, site, "FILE", warn, &usage, false};
    weft_fabric_t *fabric = NULL;
    assert_int_equal(weft_fabric_assemble(&job, &fabric), WEFT_OK);
    weft_fabric_destroy(site);
    return fabric;
}

/* `warning` is part of the one that is expected, or NULL for none. */
static inline void expect(const char *file, const char *links, const char *warning)
{
    weft_fabric_t *fabric = assemble(file);
    for (int h = 0; h < host_count; h++) {
        assert_int_equal(host_named(fabric, hosts[h].host), h);
    }
    assert_links(fabric, links);
    assert_has(warnings, warning != NULL ? warning : "");
    assert_int_equal(warning_count, warning != NULL);
}

static inline void add_ring(void)
{
    add_hosts(1, "mgmt 10.0.0.1/24,id0 10.2.0.1/24 doubtful,f0 10.1.1.1/24,f1 10.1.4.1/24");
    add_hosts(1, "mgmt 10.0.0.2/24,id0 10.2.0.2/24 doubtful,f0 10.1.2.2/24,f1 10.1.1.2/24");
    add_hosts(1, "mgmt 10.0.0.3/24,id0 10.2.0.3/24 doubtful,f0 10.1.3.3/24,f1 10.1.2.3/24");
    add_hosts(1, "mgmt 10.0.0.4/24,id0 10.2.0.4/24 doubtful,f0 10.1.4.4/24,f1 10.1.3.4/24");
}

#endif
